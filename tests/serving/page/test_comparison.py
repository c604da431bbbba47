import pytest
from playwright.sync_api import expect

from tests.serving.page.test_accessibility import violations
from tests.support.evaluating import report_of
from tests.support.rivals import BY_MODEL, rivals, together

MARKUP = "<b>m</b>"


@pytest.fixture(scope="module")
def report():
    """Version 3 is good on the web and bad in the app."""
    stream = together(
        rivals(3000, {"m@1": 0.8, "m@2": 0.9, f"{MARKUP}@3": 0.9}, shop="web"),
        rivals(900, {"m@1": 0.8, "m@2": 0.9, f"{MARKUP}@3": 0.6}, first_id=3000, shop="app"),
    )
    predictions = BY_MODEL | {"segments": {"shop": "value.shop"}}
    return report_of(*stream, predictions=predictions, shadow=[MARKUP])


def test_the_api_compares_any_two_versions_at_any_margin(site, report):
    site.reports = [report]
    found = site.api("compare", evaluation="fraud", candidate="m", baseline="", margin="")
    names = [found[key] for key in ("model", "model_version", "baseline_model", "baseline_version")]
    assert (names, found["paired"], found["verdict"]) == (["m", "2", "m", "1"], True, "better")
    turned = site.api("compare", candidate="m@1", baseline="m@2")
    assert (turned["paired"], turned["verdict"]) == (True, "worse")
    assert turned["recall"]["upper"] == pytest.approx(-found["recall"]["lower"])
    assert site.api("compare", candidate="m@1", baseline="m@2", margin=0.2)["verdict"] == "no_worse"
    assert site.api("compare", candidate="m@2", baseline=MARKUP)["paired"]


def test_the_api_says_what_is_wrong_with_a_query(site, report):
    site.reports = [report]
    known = f"choose from '{MARKUP}@3', 'm@1', 'm@2'"
    assert site.api("compare", 404, candidate="x")["error"] == f"no candidate 'x'; {known}"
    assert site.api("compare", 404, baseline="m@9")["error"] == f"no baseline 'm@9'; {known}"
    assert "the baseline itself" in site.api("compare", 404, candidate="m@1")["error"]
    for margin in ("1%", "nan", "-0.1", "5"):
        assert "such as 0.01" in site.api("compare", 400, margin=margin)["error"]
    site.reports = [report_of(*rivals(9, {"m": 1}))]
    assert "no versions to compare" in site.api("compare", 404)["error"]


def test_the_card_shows_the_chosen_candidate(site, page, report, axe):
    site.show(page, report, candidate="m@2")
    card, found = page.locator("#verdict"), site.api("compare", candidate="m@2")
    expect(card.locator(".sentence")).to_have_text(found["summary"])
    expect(card.locator(".differences").get_by_role("row", name="Recall")).to_contain_text(
        f"+{100 * found['recall']['difference']:.1f}"
    )
    caught = card.get_by_role("row", name="Positives caught").locator("td")
    expect(caught).to_have_text(["0", f"{found['only']['caught']['candidate']:.0f}"])
    expect(card.locator("path.line")).to_have_count(2)

    card.get_by_label("Candidate").select_option(f"{MARKUP}@3")
    expect(card.locator(".sentence")).to_contain_text(f"{MARKUP}@3 is")
    expect(card.get_by_role("rowheader", name="Recall, shop app")).to_be_visible()
    assert violations(page, axe) == []


def test_the_card_judges_the_model_on_view_and_one_table_shows_them_all(site, page, axe):
    stream = rivals(3000, {"a": 0.8, "bad": 0.6, "good": 0.9})
    site.show(page, report_of(*stream, predictions=BY_MODEL), candidate="good")
    card = page.locator("#verdict")
    expect(card.locator("header")).to_contain_text("Should good be promoted?Better")
    page.get_by_label("Model", exact=True).select_option("bad")
    expect(card.locator("header")).to_contain_text("Should it be promoted?Worse")

    page.emulate_media(media="print")
    rows = card.get_by_role("group", name="All models").locator("tbody tr")
    expect(rows).to_contain_text(["aBaseline", "badWorse", "goodBetter"], use_inner_text=False)
    expect(rows.last).to_be_visible()
    page.emulate_media(media="screen")
    assert violations(page, axe) == []
    card.get_by_role("link", name="good").click()
    expect(card.locator("header")).to_contain_text("Should it be promoted?Better")


def test_a_finished_rollout_asks_nothing_about_the_retired_version(site, page):
    stream = together(
        rivals(2000, {"m@1": 0.7, "m@2": 0.9}),
        rivals(900, {"m@2": 0.9}, start=200, seconds=400, first_id=2000),
    )
    site.show(page, report_of(*stream, predictions=BY_MODEL, windows=["5m", "1h"]), version="1")
    expect(page.locator("#verdict")).to_have_text("Not a candidateThis version has stopped.")
    page.get_by_label("Version").select_option("2")
    expect(page.locator("#verdict")).to_be_hidden()
    assert "has stopped" in site.api("compare", 404)["error"]
    assert site.api("compare", candidate="m@1")["verdict"] == "worse"


def test_an_unknown_candidate_can_be_reset_and_one_model_has_no_card(site, page, report):
    site.show(page, report, candidate="gone")
    page.get_by_role("button", name="Reset the candidate").click()
    expect(page.locator("#verdict .sentence")).to_be_visible()
    site.refresh(page, report_of(*rivals(9, {"m": 1})))
    expect(page.locator("#verdict")).to_be_hidden()
