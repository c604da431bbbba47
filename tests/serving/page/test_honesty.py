"""Numbers and words on the page that a reader could take for something else."""

import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.serving.page.conftest import watched_page
from tests.serving.page.hosting import amend, shown_matrix, shown_ratio
from tests.serving.page.test_classes import routing
from tests.serving.page.test_incidents import reports  # noqa: F401
from tests.serving.page.traffic import SETTINGS, events, live
from tests.support.evaluating import report_of

DAY = 86400


def test_unmatched_labels_are_counted_at_the_top(site, page):
    predictions = [{"id": n, "score": 0.9, "queue": "a"} for n in range(600)]

    def labels(matching, others, label=1):
        ids = [*range(matching), *(f"x{n}" for n in range(others))]
        return [{"id": id, "label": label} for id in ids]

    top = page.locator("#notices, #headline, #overall")
    classes = {"task": "multiclass", "predictions": {"decision": "value.queue"}}
    for given, settings, words in [
        (labels(1, 500), {}, "500 of 501 labels are unmatched"),
        (labels(0, 249), {"missing_label": "negative"}, "249 of 249 labels are unmatched"),
        (labels(90, 10), {}, "10 of 100 labels are unmatched"),
        (labels(90, 10, "a"), classes, "10 of 100 labels are unmatched"),
    ]:
        site.show(page, live(report_of(predictions, given, **settings)))
        expect(top.get_by_text(words).first).to_be_in_viewport()
        expect(page.locator("main")).not_to_contain_text("until the wait is over")
    site.show(page, live(report_of(predictions, labels(99, 1))))
    expect(page.locator("#headline")).not_to_contain_text("unmatched")


def test_examples_say_how_many_they_leave_out_and_drop_a_stale_filter(site, page):
    site.show(page, live(report_of(*events(600), **SETTINGS, examples=5)), window="1h", actual="a")
    expect(page).not_to_have_url(re.compile("actual"))
    matrix = site.api("view", window="1h")["production"]
    expect(page.locator("#examples .extent")).to_have_text(
        [f"The newest 5 of {matrix[cell]}" for cell in ("fn", "fp")]
    )
    for title, name in [
        ("Missed positives", f"misses-newest-5-of-{matrix['fn']}"),
        ("False alarms", f"false-alarms-newest-5-of-{matrix['fp']}"),
    ]:
        with page.expect_download() as download:
            page.get_by_role("link", name=f"{title} as CSV").click()
        assert download.value.suggested_filename == f"fraud-champion-7-1h-{name}.csv"

    page.locator("#right-by").select_option("challenger@8")
    expect(page.locator("#examples .extent").first).to_contain_text("there may be more")
    page.get_by_label("Model", exact=True).select_option("challenger")
    expect(page).to_have_url(re.compile(r"\?window=1h&model=challenger$"))
    expect(page.locator("#examples tbody tr")).to_have_count(10)


def test_the_total_of_a_class_s_examples(site):
    site.reports = [routing()]
    view = site.api("view", window="1h", **{"class": "billing"})
    worst = view["confusions"][0]
    assert site.api("examples", **{"class": "billing"})["total"] == view["production"]["fn"]
    assert site.api("examples", predicted="billing")["total"] == view["production"]["fp"]
    pair = {side: worst[side] for side in ("actual", "predicted")}
    assert site.api("examples", **pair)["total"] == worst["weight"]
    assert site.api("examples", **pair, segment="plan", segment_value="free")["total"] is None


def test_a_typed_accuracy_finds_the_largest_share_that_meets_it(site, page):
    site.show(page, routing())
    curve = site.api("view")["confident"]
    share = max(r for r, a in zip(curve["ratio"], curve["accuracy"], strict=True) if a >= 0.9)
    target, figures = (
        page.get_by_label("Type a target accuracy"),
        page.locator("#automation strong"),
    )
    target.press_sequentially("90")
    expect(page).not_to_have_url(re.compile("accuracy"))
    target.press("Enter")
    expect(figures.first).to_have_text(f"{share:.1%}")
    expect(figures.nth(1)).to_have_text(re.compile(r"^90\.\d\d%$"))
    target.fill("high")
    expect(page.locator("#automation")).to_contain_text("“high” is not an accuracy")
    page.get_by_role("slider").fill("1000")
    expect(figures.first).to_have_text("100%")
    expect(target).to_have_value("")


def test_each_number_says_its_period_and_whether_it_is_an_average(site, page, reports):  # noqa: F811
    site.show(page, reports[1], replace(routing(), name="tickets"))
    (incident,) = site.api("incidents")["incidents"]
    expect(page.locator("#recall .standing")).to_contain_text(f"{incident['observed']:.1%} since 0")
    expect(page.locator("#recall .period")).to_contain_text("in the last day")
    fraud, tickets = page.locator("#overview li").all()
    expect(fraud).to_contain_text(re.compile(r"Since 0\d:\d\d: Recall.*over 1 day"))
    expect(fraud).not_to_contain_text("macro")
    expect(tickets).to_contain_text("macro averages · over 5 minutes")


def test_an_empty_or_unknown_part_gives_the_true_cause_and_one_click_back(site, page):
    rows = [{"id": 1, "shop": "old", "at": -900}, {"id": 2, "shop": "new"}]
    rows = [row | {"score": 0.9, "label": 1} for row in rows]
    mapped = {"segments": {"shop": "value.shop"}}
    report = live(report_of(rows, rows, at=250, predictions=mapped, windows=["5m", "1h"]))
    site.show(page, report, segment="shop", segment_value="old")
    expect(page.locator("h1")).to_contain_text("has no outcomes where shop is old")
    expect(page.locator("#notices")).to_contain_text("1 outcome in this window, but none with this")
    page.get_by_role("link", name="Look in the window 1h").click()
    expect(page.locator("h1")).to_contain_text("caught 1 of 1 positive where shop is old")

    for shown, query, cause in [
        (report, {"segment": "shop", "segment_value": "x"}, "The segment “shop” has no value “x”"),
        (report, {"segment": "city", "segment_value": "old"}, "There is no segment “city”"),
        (report, {"segment": "shop"}, "The address names only half of a segment value"),
        (routing(), {"segment": "plan", "segment_value": "free", "class": "x"}, "no class “x”"),
    ]:
        site.show(page, shown, **query)
        expect(page.locator("#notices h2")).to_contain_text(cause)
        page.get_by_role("link", name="Show the whole model").click()
        expect(page.locator("#recall")).to_be_visible()


@pytest.mark.parametrize(
    ("rule", "end", "costs", "chip", "cells"),
    [
        (">", 0, {"fp": 1, "fn": 200}, "-0.001", {"tp": 4, "fp": 6, "fn": 0, "tn": 0}),
        (">=", 1, {"fp": 200, "fn": 1}, "1.001", {"tp": 0, "fp": 0, "fn": 4, "tn": 6}),
    ],
)
def test_flagging_everything_or_nothing_is_a_candidate(site, page, rule, end, costs, chip, cells):
    rows = [{"id": n, "score": 0.6 if n % 2 else end, "label": n < 4} for n in range(10)]
    site.show(page, live(report_of(rows, rows, costs=costs, positive_when=rule)))
    page.get_by_role("button", name=f"Lowest cost {chip}").click()
    expect(page.locator("#remark")).to_contain_text("every score, so it flags")
    assert shown_matrix(page) == cells
    least = cells["fp"] + cells["fn"]
    assert site.api("view")["money"]["best_threshold_cost"] == least
    assert shown_ratio(page, "Cost")[1] == str(least)


def test_weights_are_not_called_outcomes_and_rounding_is_no_change(site, page):
    rows = [
        {"id": n, "score": n / 10, "queue": "a", "label": "ab"[n % 2], "w": 7} for n in range(10)
    ]
    mapped = {"decision": "value.queue", "score": "value.score", "weight": "value.w"}
    site.show(page, live(report_of(rows, rows, task="multiclass", predictions=mapped)))
    expect(page.locator("#automation")).to_contain_text("weighted outcomes in this window")
    expect(page.locator("#commonest thead")).to_contain_text("Weight")

    def added_in_another_order(view):
        view["money"]["cost"] *= 1 + 1e-15
        view["production"]["tp"] *= 1 + 1e-15

    rows = [{"id": n, "score": n / 10, "flag": n > 4, "label": n % 2} for n in range(10)]
    mapped = {"decision": "value.flag", "score": "value.score"}
    amend(page, "view", added_in_another_order)
    site.show(page, live(report_of(rows, rows, predictions=mapped, costs={"fp": 1, "fn": 4})))
    assert shown_ratio(page, "Cost") == ["10", "10", ""]
    expect(page.locator("#comparison")).not_to_contain_text(re.compile("[\N{MINUS SIGN}+]"))


def test_a_date_stays_that_date_in_los_angeles(site, browser):
    def report(offset):
        times = offset - DAY * np.arange(20)
        rows = [{"id": int(at), "at": int(at), "score": 0.1, "label": 1} for at in times]
        return report_of(rows, rows, windows="30d", max_lateness="60d", examples=3, at=offset + 400)

    with watched_page(browser, timezone_id="America/Los_Angeles") as page:
        first = page.locator("#examples tbody td").first
        site.show(page, report(-DAY))
        expect(first).to_have_text("4 Jan")
        site.show(page, report(-DAY + 60))
        expect(first).to_have_text("3 Jan, 16:01:00")
