"""What each check says of itself, and when an evaluation is measured."""

from contextlib import closing

import pytest

from streameval.serving.checks import list_checks, unjudged_periods, why_not_measured
from streameval.serving.page.selection import NoSuchViewError
from streameval.serving.rendering import render
from tests.support.evaluating import START, report_of, scrape_of
from tests.support.scrape import Scrape
from tests.support.screening import HOUR, MAPPED, Screening, cases

DEFAULTS = {
    *("max_recall_drop", "max_precision_drop", "max_recall_decay"),
    *("max_flag_rate_change", "scores_stuck"),
}


@pytest.fixture
def start(tmp_path):
    engines = []

    def start(**settings):
        engines.append(Screening(tmp_path, **settings))
        return engines[-1]

    yield start
    engines[0].close()


def checks_of(report, value=None, **query):
    listed = list_checks([report], query)["checks"]
    return {each["check"]: each for each in listed if each["segment_value"] == value}


def words(report, value=None):
    return {name: f"{c['standing']}: {c['reason']}" for name, c in checks_of(report, value).items()}


def test_every_configured_check_is_listed_before_any_event():
    report = report_of(alerts={"min_recall": 0.8})
    why = "No model has predictions in any window."
    assert words(report) == dict.fromkeys({*DEFAULTS, "min_recall"}, f"undecided: {why}")
    assert checks_of(report)["min_recall"]["expected"] == 0.8
    assert why_not_measured(report) == why


def test_without_labels_only_the_checks_that_need_none_pass(start):
    report = start(label_wait="60d", alerts={"min_precision": 0.7}).play(3, labelled=False)
    said = words(report)
    assert said["max_recall_drop"] == "undecided: It has seen no actual positives, and needs 30."
    assert said["min_precision"].startswith("undecided: It waits until the version is 60d old")
    assert said["scores_stuck"].startswith("passing: The share of the commonest score is ")
    assert said["max_flag_rate_change"].startswith("passing: The flag rate is ")
    assert words(report, "a")["max_recall_drop"] == said["max_recall_drop"]
    assert why_not_measured(report) == "It has seen no actual positives, and needs 30."
    assert Scrape(render([report])).value("measured") == 0


def test_a_healthy_model_passes_with_its_figures_and_decay_waits_for_its_month(start):
    alerts = {"min_recall": 0.8, "max_false_positive_rate": 0.1}
    report = start(alerts=alerts, label_wait="1h").play(6)
    checks = checks_of(report)
    drop, decay = checks["max_recall_drop"], checks.pop("max_recall_decay")
    assert {each["standing"] for each in checks.values()} == {"passing"}
    assert (drop["observed"], drop["expected"]) == pytest.approx((0.9, 0.9), abs=0.06)
    assert drop["reason"].startswith(f"Recall is {drop['observed']:.1%} over the latest 10")
    assert drop["reason"].endswith(f"{drop['expected']:.1%}. No drop of over 5 points is proven.")
    assert checks["min_recall"]["reason"].endswith("which meets the floor of 80%.")
    assert checks["max_false_positive_rate"]["reason"].endswith("which meets the limit of 10%.")
    assert (decay["standing"], "first 28 days are not over" in decay["reason"]) == ("undecided", 1)
    assert why_not_measured(report) is None
    assert Scrape(render([report])).value("measured") == 1


def test_a_failing_check_gives_its_incident_and_whom_it_follows(start):
    engine = start(alerts={"min_recall": 0.8})
    engine.play(6)
    checks = checks_of(engine.play(1, stuck_at=0.0))
    floor, stuck = checks["min_recall"], checks["scores_stuck"]
    assert (floor["standing"], floor["expected"], floor["follows"]) == ("failing", 0.8, None)
    assert floor["observed"] < 0.05 and floor["since"] == pytest.approx(START + 6 * HOUR, abs=120)
    assert (stuck["standing"], stuck["follows"]) == ("failing", floor["incident"])
    assert "the same fault as the incident of `min_recall`" in stuck["reason"]
    assert checks["max_recall_decay"]["standing"] == "undecided"
    assert "while `min_recall` has an open incident" in checks["max_recall_drop"]["reason"]


@pytest.mark.parametrize("outcomes", [0, 1])
def test_old_outcomes_and_one_new_one_are_not_measured(start, outcomes):
    engine = start(predictions=MAPPED | {"label": "value.label"}, labels=None)
    assert why_not_measured(engine.play(6)) is None
    at = 200 * HOUR
    engine.feed([*cases(at - 30, at, label=False, stuck_at=0.1)])
    engine.feed([*cases(at - 30, at, per_hour=120 * outcomes, label=True, stuck_at=0.9)])
    report = engine.advance(at + 60).commit().report()
    assert why_not_measured(report) == "There are too few recent actual positives to judge."


def test_one_outcome_is_not_measured(start):
    event = [{"id": 1, "score": 0.9, "label": 1}]
    report = start(predictions={}).feed(event, event).advance(100).commit().report()
    assert why_not_measured(report) == "It has seen 1 actual positive, and needs 30."


def test_a_new_version_or_a_shadow_leaves_its_evaluation_measured_but_a_new_model_does_not(start):
    engine = start(shadow=["trial"])
    engine.play(3)
    for fields, is_measured in [
        ({"version": "2"}, 1),
        ({"model": "trial"}, 1),
        ({"model": "b"}, 0),
    ]:
        engine.feed([*cases(engine.hour * HOUR, (engine.hour + 0.02) * HOUR, **fields)])
        report = engine.play(0.02)
        assert (why_not_measured(report) is None) == is_measured
    assert why_not_measured(report).startswith("b@1: It has seen no actual positives")
    assert {c["model_version"] for c in checks_of(report, version="2").values()} == {"2"}
    with pytest.raises(NoSuchViewError, match="no version '2'"):
        checks_of(report, model="b", version="2")


def test_what_people_have_said_is_listed():
    period = {"from": "2026-01-05T01:00Z", "to": "2026-01-05T02:00Z", "reason": "a broken job"}
    report = report_of(exclude=[period], alerts={"usual_since": "2026-01-05T03:00Z"})
    answer = list_checks([report], {})
    assert answer["excluded"] == [period | {"from": START + HOUR, "to": START + 2 * HOUR}]
    assert answer["usual_since"] == START + 3 * HOUR
    assert [*unjudged_periods(report)] == [
        "Excluded from 2026-01-05T01:00:00Z to 2026-01-05T02:00:00Z: a broken job",
        "A new level was accepted from 2026-01-05T03:00:00Z.",
    ]


@pytest.mark.parametrize("missing_label", ["ignore", "negative"])
def test_predictions_and_the_flag_rate_are_exported_by_segment_before_any_label(missing_label):
    rows = [("a", 0.9, 3), ("a", 0.1, 1), ("a", 0.1, 1), ("b", 0.1, 1)]
    made = [{"id": n, "shop": s, "score": p, "w": w} for n, (s, p, w) in enumerate(rows)]
    paths = {"segments": MAPPED["segments"], "weight": "value.w"}
    scrape = scrape_of(made * 2, predictions=paths, windows=["1h"], missing_label=missing_label)
    for value, expected in {"a": (3, 0.6), "b": (1, 0)}.items():
        names = ("segment_predictions", "segment_predicted_positive_ratio")
        assert tuple(scrape.value(name, segment_value=value) for name in names) == expected
    assert not scrape.series("segment_recall")


def test_several_classes_have_predictions_by_segment_and_checks_by_class(tmp_path):
    paths = {"decision": "value.label", "segments": MAPPED["segments"]}
    with closing(Screening(tmp_path, task="multiclass", predictions=paths)) as engine:
        report = engine.play(1)
    scrape = Scrape(render([report]))
    assert scrape.value("segment_predictions", window="1d", segment_value="a") == 600
    assert not scrape.series("segment_predicted_positive_ratio")
    said = {(c["class"], c["segment_value"]): c for c in list_checks([report], {})["checks"]}
    assert said["true", None]["reason"].startswith("Recall is 100.0% over the latest")
    assert said[None, "a"]["reason"].startswith("Micro recall is 100.0% over the latest")
