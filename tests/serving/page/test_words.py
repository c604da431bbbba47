"""What the page says when a number is missing, or should not be trusted."""

from dataclasses import replace

from playwright.sync_api import expect

from tests.serving.page.hosting import amend
from tests.serving.page.traffic import busy_report, live
from tests.support.evaluating import report_of

YEAR = 365 * 86_400
HIT, POSITIVE = {"id": 1, "score": 0.9}, {"id": 1, "label": 1}


def test_each_empty_state_explains_itself(site, page):
    waiting = {"missing_label": "negative", "label_wait": "30d"}
    site.show(page)
    expect(page.locator(".notice.empty")).to_contain_text("Loading the saved state")
    for explanation, report in {
        "No events yet": report_of(),
        "Every prediction was rejected": report_of([{"id": 1, "score": 7}]),
        "Labels, but no predictions yet": report_of([], [POSITIVE]),
        "Predictions, but no labels yet": report_of([HIT]),
        "No label matches a prediction": report_of([HIT], [{"id": "01", "label": 1}]),
        "counts 30 days after it was made": report_of([HIT], [POSITIVE], **waiting),
        "A longer window may have some": report_of([HIT], [POSITIVE], at=600),
        "Nothing in any window": report_of([HIT], [POSITIVE], at=300_000),
        "The Flink job has sent no counts": replace(report_of(), joined_here=False),
    }.items():
        site.refresh(page, live(report))
        expect(page.locator(".notice.empty")).to_contain_text(explanation)
        expect(page.get_by_role("slider")).to_be_hidden()
        expect(page.locator("body")).not_to_contain_text("NaN")


def test_provisional_recall_is_there_before_the_wait_is_over(site, page):
    predictions, labels = [HIT, {"id": 2, "score": 0.1}], [POSITIVE, {"id": 2, "label": 1}]
    site.show(page, live(report_of(predictions, labels, missing_label="negative")))
    expect(page.locator("#recall dl")).to_have_text("Provisional50.0%")


def test_an_undefined_ratio_is_explained_and_a_zero_is_a_zero(site, page):
    site.show(page, live(report_of([HIT], [{"id": 1, "label": 0}])))
    expect(page.locator("#recall")).to_contain_text("Undefined: no actual positives")
    expect(page.locator("#precision strong")).to_have_text("0%")
    expect(page.locator("#curves")).to_contain_text("outcomes of both classes")


def test_a_source_that_is_down_is_named_above_the_last_numbers(site, page):
    site.show(page, live(busy_report(), problem="no broker answers at kafka:9092"))
    expect(page.get_by_role("status")).to_have_text("Source down")
    expect(page.locator("#notices")).to_contain_text("no broker answers at kafka:9092")
    expect(page.get_by_role("slider")).to_be_visible()


def test_windows_that_end_in_the_past_are_not_passed_off_as_current(site, page):
    site.show(page, live(report_of([HIT | {"at": -YEAR}], [POSITIVE | {"at": -YEAR}])))
    expect(page.locator("#notices")).to_contain_text("not current")
    expect(page.get_by_role("status")).to_have_text("Behind")
    expect(page.locator("h1")).to_contain_text("in the 5 minutes up to 5 Jan 2025")
    expect(page.locator("#pipeline")).to_contain_text("Behind by")


def test_selective_review_is_called_biased_unless_it_is_weighted(site, page):
    predictions = [{"id": n, "score": 0.9 if n < 100 else 0.1} for n in range(1000)]
    labels = [{"id": n, "label": 1, "weight": 1 if n < 100 else 90} for n in range(110)]
    site.show(page, live(report_of(predictions, labels)))
    expect(page.locator("#notices")).to_contain_text("against 1.1% of the others")
    site.show(page, live(report_of(predictions, labels, labels={"weight": "value.weight"})))
    expect(page.locator("#recall strong")).to_have_text("10.0%")
    expect(page.locator("#notices")).not_to_contain_text("biased")


def test_segments_go_from_worst_to_best_by_the_top_of_their_intervals(site, page):
    caught = {f"shop {n}": 9 - n for n in range(9)}
    joined = [
        {"shop": shop, "score": int(n < 10 * hits), "label": 1}
        for shop, hits in caught.items()
        for n in range(100)
    ]
    joined += [{"score": 1, "label": 0}] * 50 + [{"shop": "one miss", "score": 0, "label": 1}]
    fields = {"label": "value.label", "segments": {"shop": "value.shop"}}
    site.show(page, live(report_of(joined, predictions=fields, labels=None)))
    shops, worst_first = page.locator(".ranking tbody th"), list(reversed(caught))
    worst_first.insert(7, "one miss")  # Its recall may be 79%, which is more than 70 of 100 allow.
    expect(shops).to_have_text(worst_first[:8])
    page.get_by_role("button", name="Show all values").click()
    expect(shops).to_have_text([*worst_first, "(missing)"])
    page.locator(".ranking").get_by_role("button", name="Precision").click()
    expect(shops.first).to_have_text("(missing)")


def test_counts_from_flink_leave_out_what_is_not_known(site, page):
    report = busy_report()
    timeline = replace(report.timeline, has_predictions=False)
    site.show(page, replace(report, joined_here=False, timeline=timeline))
    expect(page.locator("#pipeline")).to_contain_text("Flink joins the events")
    expect(page.locator(".ranking")).to_be_visible()
    for unknown in ("Estimated", "duplicate", "can still get", "have a label"):
        expect(page.locator("main")).not_to_contain_text(unknown)


def test_a_bad_segment_value_with_few_outcomes_is_not_folded_away(site, page):
    outcomes = {f"shop {n}": (200 - 4 * n, 4 * n, 0) for n in range(10)} | {"small": (5, 6, 28)}
    joined = [
        {"shop": shop, "score": score, "label": label}
        for shop, counts in outcomes.items()
        for (score, label), count in zip([(1, 1), (0, 1), (0, 0)], counts, strict=True)
        for _ in range(count)
    ]
    fields = {"label": "value.label", "segments": {"shop": "value.shop"}}
    site.show(page, live(report_of(joined, predictions=fields, labels=None)))
    shops = page.locator(".ranking tbody th")
    expect(shops).to_have_text(["small", *(f"shop {n}" for n in range(9, 2, -1))])


def test_a_gap_to_the_estimate_is_explained_in_plain_sight(site, page):
    def estimating(gap):
        def change(view):
            view["signals"]["estimated_recall"] = view["production"]["recall"] + gap

        amend(page, "view", change)

    estimating(0.01)
    site.show(page, busy_report())
    expect(page.locator("#recall").get_by_text("The estimate needs no new labels")).to_be_visible()
    estimating(0.2)
    site.refresh(page, busy_report())
    expect(page.locator("#recall").get_by_text("estimate is 20 points higher")).to_be_visible()
    expect(page.locator("#recall")).to_contain_text("misses a broken feature")
