"""Incidents in the API and on the page."""

from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from scripts import runbook_page
from streameval.core.causes.findings import Findings, Searched
from streameval.core.causes.slices import Explanation
from tests.engine.test_verdicts import FLOOR, MAPPED, Live
from tests.serving.page.traffic import live
from tests.support.evaluating import START
from tests.support.service import fetch

SHOP = "<img src=x onerror=alert(1)> =1+1 & co"


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Healthy, then with a fall everywhere, then with that over and one shop fallen."""
    # Every case is a positive, so the flag rate would only repeat what recall says.
    unflagged = {"max_flag_rate_change": False}
    alerts = FLOOR | unflagged | {"segments": unflagged}
    settings = {"predictions": MAPPED, "alerts": alerts, "windows": "1d", "tags": {"team": "<b>"}}
    with closing(Live(tmp_path_factory.mktemp("incidents"), **settings)) as engine:
        found = []
        for start, hours, most, few in [(0, 6, 19, 9), (6, 1, 3, 3), (7, 6, 10, 9), (13, 2, 10, 1)]:
            engine.play(start, hours, most).play(start, hours, few, per_hour=15, shop=SHOP)
            engine.judge(start + hours)
            found.append(live(engine.report()))
        return found[0], found[1], found[3]


def test_the_api_lists_the_open_incidents_first(site, reports):
    site.reports = reports[-1:]
    shop, everywhere = site.api("incidents")["incidents"]
    assert (shop["segment"], shop["segment_value"], shop["class"]) == ("shop", SHOP, None)
    assert (shop["resolved_at"], shop["severity"]) == (None, "warning")
    assert shop["since"] == pytest.approx(START + 13 * 3600, abs=1200)
    assert everywhere["resolved_at"] > everywhere["detected_at"] > everywhere["since"]
    (evaluation,) = site.api("evaluations")["evaluations"]
    assert (evaluation["incidents"], evaluation["tags"]) == ([shop], {"team": "<b>"})
    assert "nope" in site.api("incidents", 404, evaluation="nope")["error"]


def test_only_an_incident_puts_a_rate_below_its_floor(site, page, reports):
    site.show(page, reports[0])
    expect(page.locator("#recall .badge")).to_have_text("Above the 87% floor")
    expect(page.locator("#incidents")).to_be_empty()
    site.refresh(page, reports[1])
    expect(page.locator("#recall .badge")).to_have_text("Below the 87% floor")
    expect(page.locator("#incidents")).to_contain_text("below the floor of 87%")
    expect(page.locator("#recall rect.incident-period")).to_have_count(1)
    expect(page.locator("#precision rect.incident-period")).to_have_count(0)


def test_an_incident_names_its_start_and_leads_to_its_segment(site, page, reports):
    site.show(page, reports[2])
    expect(page.locator("#incidents h2")).to_contain_text(f"Recall of xgb 1 for shop = {SHOP} is")
    # The shop's last outcome before 13:00 was a miss too.
    expect(page.locator("#incidents time").first).to_have_text("12:55")
    expect(page.locator("#past-incidents li")).to_contain_text("It recovered.")
    page.locator("#incidents a").click()
    expect(page.locator("#post-mortem h2")).to_contain_text(f"for shop = {SHOP} is")
    expect(page.locator("#headline")).to_contain_text(f"where shop is {SHOP}")


def test_a_failing_model_stands_above_a_later_warning(site, page, reports):
    (failing,), (warning,) = reports[1].verdicts.open, reports[2].verdicts.open
    both = replace(reports[2].verdicts, incidents=(failing, warning))
    site.show(page, replace(reports[2], verdicts=both))
    expect(page.locator("#incidents .badge")).to_have_text(["Failing", "Warning"])


def test_the_runbook_is_served_as_the_docs_have_it(site):
    status, text = fetch(f"{site.url}runbook")
    assert (status, text) == (200, runbook_page.generated()), "run python -m scripts.runbook_page"
    assert 'id="segment"' in text


@pytest.mark.parametrize(("finding", "paragraphs"), [("everywhere", 2), ("too_few", 1)])
def test_a_notice_is_silent_on_a_search_that_told_nothing(site, page, reports, finding, paragraphs):
    (incident,) = reports[2].verdicts.open
    searched = {incident.id: Searched(0, Explanation(finding))}
    site.show(page, replace(reports[2], findings=Findings(searched)))
    expect(page.locator("#incidents .incident p")).to_have_count(paragraphs)
