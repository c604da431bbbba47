import math
from contextlib import closing

import pytest

from streameval.core.aggregates.comparisons import Pairs, Periods
from streameval.core.comparison.pairing import ANCHORS
from streameval.engine.comparison import comparisons
from streameval.errors import ConfigError
from streameval.serving.comparison import describe_comparison
from tests.support.evaluating import Engine, config_of, report_of, scrape_of
from tests.support.rivals import BY_MODEL, rivals, together


def compared(stream, predictions=BY_MODEL, **settings):
    report = report_of(*stream, predictions=predictions, **{"windows": ["1h"]} | settings)
    return [describe_comparison(comparison) for comparison in comparisons(report)]


@pytest.mark.parametrize(
    ("recall", "verdict"), [(0.9, "better"), (0.8, "no_worse"), (0.7, "worse"), (0.79, "undecided")]
)
def test_the_verdict_and_its_gauges(recall, verdict):
    stream = rivals(4000, {"fraud@9": 0.8, "fraud@10": recall})
    scrape = scrape_of(*stream, predictions=BY_MODEL, windows=["5m", "1h"])
    names = {"model": "fraud", "model_version": "10"}
    (series,) = scrape.series("comparison_verdict")
    assert series.labels == names | {
        "evaluation": "fraud",
        "baseline_model": "fraud",
        "baseline_version": "9",
        "verdict": verdict,
    }
    old, new = (
        scrape.value("recall", model_version=version, window="1h", threshold="0.5")
        for version in ("9", "10")
    )
    lower, difference, upper = (
        scrape.value(f"difference{end}", metric="recall", **names)
        for end in ("_lower", "", "_upper")
    )
    assert lower < difference == pytest.approx(new - old) and difference < upper


def test_twenty_outcomes_are_undecided_though_the_models_agree():
    (found,) = compared(rivals(20, {"a": 1, "b": 1}), compare={"margin": 0.9})
    assert (found["verdict"], found["paired"]) == ("undecided", True)
    assert found["reason"] == "20 outcomes are too few; it takes 30"


def test_an_undecided_one_says_how_many_more_outcomes_it_needs():
    (found,) = compared(rivals(200, {"a": 0.8, "b": 0.8}))
    assert f"about {found['more_outcomes']:,} more outcomes" in found["summary"]
    for share, verdict in (0.7, "undecided"), (1.3, "no_worse"):
        cases = int(share * (200 + found["more_outcomes"]))
        assert compared(rivals(cases, {"a": 0.8, "b": 0.8}))[0]["verdict"] == verdict


def test_pairing_sees_a_gain_that_a_split_of_as_many_outcomes_does_not():
    recalls = {"a": 0.8, "b": 0.83}
    (paired,), (split,) = (
        compared(rivals(3000, recalls)),
        compared(rivals(6000, recalls, split=True)),
    )
    assert (paired["paired"], paired["verdict"]) == (True, "better")
    assert (split["paired"], split["verdict"]) == (False, "undecided")
    assert paired["only"]["caught"]["baseline"] == 0 < paired["only"]["caught"]["candidate"]


def test_each_model_is_judged_at_its_own_threshold():
    (found,) = compared(rivals(2000, {"a": 0.8, "b": 0.8}), threshold={"b": 0.55})
    assert found["verdict"] == "worse"
    same = found["same_volume"]
    assert (same["threshold"], same["recall"]) == (0.5, same["baseline_recall"])


@pytest.mark.parametrize("window", ["1h", "all"])
def test_a_canary_is_compared_only_over_the_time_that_both_served(window):
    before = rivals(4000, {"a": 0.2}, seconds=1010)
    during = rivals(4000, {"a": 0.9, "b": 0.7}, split=True, start=1010, seconds=900, first_id=4000)
    # The earlier predictions' labels come while the canary serves.
    late = before[0], [label | {"at": 1500} for label in before[1]]
    (found,) = compared(together(late, during), windows=[window])
    assert (found["paired"], found["verdict"]) == (False, "worse")
    assert found["recall"]["baseline"] == pytest.approx(0.9, abs=0.03)


def test_a_canary_that_grows_as_the_traffic_gets_easier_is_not_better():
    hard = rivals(6000, {"a": 0.5}, seconds=900)
    few = rivals(300, {"b": 0.5}, seconds=900, first_id=6000)
    easy = rivals(6000, {"a": 0.9, "b": 0.9}, split=True, start=900, seconds=900, first_id=7000)
    (found,) = compared(together(hard, few, easy))
    assert abs(found["recall"]["difference"]) < 0.03


def test_models_that_never_served_together_are_undecided():
    stream = together(rivals(900, {"a": 0.5}), rivals(900, {"b": 0.9}, start=201, first_id=900))
    (found,) = compared(stream)
    assert (found["verdict"], found["reason"]) == ("undecided", "they never served together")
    assert math.isnan(found["recall"]["difference"])


def test_the_default_baseline_is_the_longest_serving_that_still_predicts_and_is_no_shadow():
    stream = together(
        rivals(9, {"retired": 1}),
        rivals(9, {"a": 1}, start=10, seconds=2000),
        rivals(9, {"z": 1}, start=20, seconds=2000),
        rivals(9, {"b": 1}, start=30, seconds=2000),
    )

    def baselines(**settings):
        return {c["baseline_model"] for c in compared(stream, windows=["5m", "1h"], **settings)}

    assert baselines() == {"a"}
    assert baselines(shadow=["a"]) == {"z"}
    assert baselines(compare={"baseline": "b"}) == {"b"}
    assert baselines(compare={"baseline": "absent"}) == set()


def test_a_version_that_has_stopped_is_no_candidate():
    canary = rivals(2000, {"m@1": 0.7, "m@2": 0.9})
    assert [each["verdict"] for each in compared(canary, windows=["5m", "1h"])] == ["better"]
    for serving in ("m@1", "m@2"):
        afterwards = rivals(900, {serving: 0.9}, start=200, seconds=400, first_id=2000)
        assert compared(together(canary, afterwards), windows=["5m", "1h"]) == []


def test_equal_volume_counts_the_predictions_that_have_no_label_yet():
    predictions, labels = rivals(2000, {"a": 0.8, "b": 0.9})
    waiting = [p | {"score": 0.01} for p in rivals(100, {"a": 0, "b": 0}, first_id=2000)[0]]
    (before,), (after,) = (compared((predictions + more, labels)) for more in ([], waiting))
    flagged = 2000 * before["same_volume"]["flagged_ratio"]
    assert after["same_volume"]["flagged_ratio"] == pytest.approx(flagged / 2100)
    assert after["same_volume"]["recall"] == before["same_volume"]["recall"]


def test_segments_where_the_candidate_is_worse():
    stream = together(
        rivals(3000, {"a": 0.8, "b": 0.9}, shop="web"),
        rivals(900, {"a": 0.8, "b": 0.6}, first_id=3000, shop="app"),
    )
    (found,) = compared(stream, BY_MODEL | {"segments": {"shop": "value.shop"}})
    assert {(w["segment"], w["value"]) for w in found["worse_segments"]} == {("shop", "app")}
    assert found["worse_segments"][0]["metric"] == "recall"


def test_many_versions_are_each_paired_with_the_baseline_at_a_linear_cost():
    stream = rivals(40, {f"m@{n}": 0.8 for n in range(60)})
    report = report_of(*stream, predictions=BY_MODEL, compare={"baseline": "m@59"})
    assert [comparison.paired for comparison in comparisons(report)] == [True] * 59
    assert report.find(Pairs, None).cells.sums[0].sum() < 40 * 60 * ANCHORS


def test_an_evaluation_that_names_no_model_counts_nothing_for_comparisons():
    report = report_of(*rivals(9, {"a": 1}))
    assert not report.find_all(Pairs, None) and not report.find_all(Periods, None)


def test_promoting_the_candidate_turns_the_comparison_round(tmp_path):
    with closing(Engine(tmp_path, predictions=BY_MODEL, windows=["1h"], shadow=["b"])) as engine:
        engine.feed(*rivals(2000, {"a": 0.7, "b": 0.9})).advance(300).commit()
        (before,) = comparisons(engine.report())
        (after,) = comparisons(engine.restart(shadow=["a"]).report())
    assert (before.candidate.model, str(before.verdict)) == ("b", "better")
    assert (after.candidate.model, str(after.verdict), after.paired) == ("a", "worse", True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"compare": {"margin": 1}}, "one point is 0.01"),
        ({"compare": {"metrics": ["auc"]}}, "'f1' or 'accuracy'"),
        ({"compare": {"baseline": "a"}, "predictions": {}}, "predictions.model"),
    ],
)
def test_bad_settings_say_the_fix(settings, message):
    with pytest.raises(ConfigError, match=message):
        config_of(**{"predictions": BY_MODEL} | settings)
