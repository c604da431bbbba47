"""Logged decisions, amounts and holdouts, on small cases. Brute force has the large ones."""

import math

import pytest

from streameval.errors import ConfigError
from tests.support.evaluating import config_of, scrape_of

DECIDED = {"decision": "value.action"}
ACTIONS = {"flagged": ["block", "review"], "passed": ["allow"], "windows": "5m"}


def cases(*rows, keys=("action", "label")):
    return [{"id": n, **dict(zip(keys, row, strict=True))} for n, row in enumerate(rows)]


def rejected(scrape):
    return {s.labels["reason"]: s.value for s in scrape.series("rejected_events_total") if s.value}


def test_with_no_score_only_what_was_decided_is_exported():
    events = cases(("block", 1), (" Review", 0), ("allow", 1), ("allow", 1), ("allow", 0))
    scrape = scrape_of(events, events, predictions=DECIDED, **ACTIONS)
    assert scrape.confusion("decision") == (1, 1, 2, 1)
    assert {s.labels["threshold"] for s in scrape.samples if "threshold" in s.labels} == {
        "decision"
    }
    assert scrape.value("production_threshold_info") == 1
    assert scrape.value("recall_lower") < 1 / 3 < scrape.value("recall_upper")
    assert scrape.value("predicted_positive_ratio") == 2 / 5
    for name in ("roc_auc", "log_loss", "mean_score", "best_threshold", "estimated_recall"):
        assert not scrape.series(name)


def test_a_bad_decision_is_rejected_and_a_bad_amount_costs_only_the_amount():
    rows = [("hold", 1), (None, 1), *(("block", a) for a in (-1, "inf", "many", True, None, "", 8))]
    events = cases(*rows, keys=("action", "amount"))
    labels = [{"id": event["id"], "label": 1} for event in events]
    scrape = scrape_of(events, labels, predictions=DECIDED | {"amount": "value.amount"}, **ACTIONS)
    assert rejected(scrape) == {"bad_decision": 1, "missing_field": 1}
    assert scrape.confusion("decision") == (7, 0, 0, 0)
    assert scrape.value("amount_confusion", cell="tp") == 8
    assert scrape.value("outcomes_without_amount") == 6


def test_the_cheapest_threshold_is_cheapest_in_money():
    rows = [(0.2, 1, 1000), (0.6, 1, 1), *[(0.4, 0, 50)] * 10, (0.1, 0, 50)]
    events = cases(*rows, keys=("score", "label", "amount"))

    def cheapest(**costs):
        scrape = scrape_of(
            events, events, labels={"amount": "value.amount"}, costs=costs, windows="5m"
        )
        return scrape.value("best_threshold", objective="cost"), scrape.value("best_threshold_cost")

    assert cheapest(fp=5, fn=20) == (0.4, 20)
    assert cheapest(fp=5, fn="amount") == (0.1, 50)


def test_equal_amounts_give_the_bounds_of_no_amounts():
    events = cases(*[(0.9, 1)] * 20, *[(0.1, 1)] * 3, *[(0.9, 0)] * 7, keys=("score", "label"))
    scrape = scrape_of(events, events, predictions={"amount": "`37.5`"}, windows="5m")
    for name in ("recall_lower", "recall_upper", "precision_lower", "precision_upper"):
        assert scrape.value(f"amount_{name}") == pytest.approx(scrape.value(name))


@pytest.mark.parametrize("key", ["weight", "outcome_weight"])
def test_a_holdout_with_no_report_yet_is_weak_evidence_against_recall(key):
    events = cases(*[(0.1, 1)] * 30, *[(0.9, 100)] * 5, keys=("score", "weight"))
    chargebacks = [{"id": n, "label": 1} for n in range(30)]
    settings = {"missing_label": "negative", "label_wait": "60d", "windows": "5m"}
    scrape = scrape_of(events, chargebacks, predictions={key: "value.weight"}, **settings)
    assert scrape.value("provisional_recall") == 0
    assert scrape.value("provisional_recall_sample_size") < 1


def test_segments_of_several_fields_and_of_ranges():
    rows = [("DE", "ios", 5), ("DE", "web", 10), (None, "web", 100)]
    events = [c | {"score": 0.9, "label": 1} for c in cases(*rows, keys=("country", "os", "sum"))]
    segments = {"geo": ["value.country", "value.os"], "size": "bucket(value.sum, `[10, 100]`)"}
    scrape = scrape_of(events, events, predictions={"segments": segments}, windows="5m")
    assert {series.labels["segment_value"] for series in scrape.series("segment_recall")} == {
        *("DE:ios", "DE:web", "__missing__:web"),
        *("<10", "10-100", ">=100"),
    }


def test_estimates_learn_what_a_rule_knows_beyond_the_score():
    """All scores are alike, and the rule blocks nine in ten positives."""
    rows = [("block", 1)] * 90 + [("allow", 1)] * 10 + [("block", 0)] * 30 + [("allow", 0)] * 370
    events = [case | {"score": 0.2} for case in cases(*rows)]
    scrape = scrape_of(events, events, predictions=DECIDED | {"score": "value.score"}, **ACTIONS)
    assert scrape.value("estimated_recall") == pytest.approx(0.9)
    assert scrape.value("estimated_precision") == pytest.approx(0.75)
    assert scrape.value("recall", threshold="0.5") == 0


def test_predictions_from_before_decisions_were_read_lower_the_fill_ratio(engine_with):
    engine = engine_with(windows="5m").advance(-300).feed([{"id": 0, "score": 0.9}]).commit()
    engine.restart(predictions=DECIDED | {"score": "value.score"}, **ACTIONS)
    later = [{"id": n, "score": 0.9, "action": "allow"} for n in (1, 2, 3)]
    scrape = engine.feed(later, [{"id": n, "label": 1} for n in range(4)]).advance(0).scrape()
    assert scrape.confusion("decision") == (1, 0, 3, 0)
    assert scrape.value("window_fill_ratio") == 0.75


def test_predictions_with_no_score_stay_out_of_the_scores_once_there_are_some(engine_with):
    events = cases(("block", 1))
    engine = engine_with(predictions=DECIDED, **ACTIONS).feed(events, events).advance(0).commit()
    scrape = engine.restart(predictions=DECIDED | {"score": "value.score"}).scrape()
    assert scrape.confusion("decision") == (1, 0, 0, 0)
    assert math.isnan(scrape.value("recall", threshold="0.5"))


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"predictions": DECIDED | {"threshold": "value.cutoff"}}, "set either"),
        ({"flagged": "block"}, "set `predictions.decision`"),
        ({"predictions": DECIDED, "flagged": "no", "passed": "no"}, "in both"),
        ({"predictions": DECIDED, "threshold": {"challenger": 0.6}}, "set `predictions.score`"),
        ({"costs": {"fp": 5, "fn": "amount"}}, "set `predictions.amount`"),
        ({"costs": {"fp": 5, "fn": "price"}}, "or the word amount"),
    ],
)
def test_keys_that_contradict_each_other_are_refused_with_the_fix(settings, fix):
    with pytest.raises(ConfigError, match=fix):
        config_of(**settings)
