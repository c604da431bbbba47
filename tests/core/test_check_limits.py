"""Both sides of the limits that the docs give for checks, on counts with no chance in them."""

import numpy as np
import pytest

from benchmarks.alert_streams import A_DAY, AN_HOUR, STEP, Stream, judged, spells
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, HOUR, MINUTE


def even(per_step, hit, miss, *rates):
    """Each of `rates` is a segment value's pairs of hours and a share of hits."""
    share = np.array([spells(*pairs) for pairs in rates])
    totals = np.round(per_step * share).astype(int)
    return Stream({hit: totals, miss: per_step - totals})


def failing(made, **alerts):
    found = judged(made, alerts=alerts).verdicts.incidents
    return [(each.objective, each.subject.segment_value) for each in found]


@pytest.mark.parametrize(
    ("objective", "hit", "miss", "limit", "inside", "outside"),
    [
        ("min_recall", Cell.TP, Cell.FN, 0.8, 0.81, 0.79),
        ("min_precision", Cell.TP, Cell.FP, 0.8, 0.81, 0.79),
        ("min_f1", Cell.TP, Cell.FN, 0.8, 0.68, 0.65),
        ("max_false_positive_rate", Cell.TN, Cell.FP, 0.2, 0.81, 0.79),
    ],
)
def test_a_bound_fails_just_outside_it(objective, hit, miss, limit, inside, outside):
    for share, expected in ((inside, []), (outside, [(objective, None)])):
        assert failing(even(100, hit, miss, [(3, share)]), **{objective: limit}) == expected


@pytest.mark.parametrize(("precision", "fails"), [(0.72, False), (0.68, True)])
def test_precision_may_drop_by_a_fifth(precision, fails):
    assert bool(failing(even(100, Cell.TP, Cell.FP, [(6, 0.9), (2, precision)]))) == fails


@pytest.mark.parametrize(("recall", "fails"), [(0.72, False), (0.68, True)])
def test_a_segment_value_may_lose_a_fifth(recall, fails):
    made = even(100, Cell.TP, Cell.FN, [(8, 0.9)], [(6, 0.9), (2, recall)])
    assert failing(made, max_recall_drop=False) == [("max_recall_drop", "2")] * fails


@pytest.mark.parametrize(("recall", "incidents"), [(0.52, 1), (0.48, 2)])
def test_a_worse_fall_is_one_of_a_further_fifth(recall, incidents):
    made = even(100, Cell.TP, Cell.FN, [(6, 0.95), (2, 0.7), (2, recall)])
    assert len(failing(made)) == incidents


@pytest.mark.parametrize(("days_since", "usual"), [(14, 0.88), (29, 0.86)])
def test_the_usual_rate_is_that_of_four_weeks(days_since, usual):
    made = even(50, Cell.TP, Cell.FN, [(14 * 24, 0.9), (days_since * 24, 0.86), (1, 0.2)])
    (incident,) = judged(made).verdicts.incidents
    assert incident.usual == pytest.approx(usual, abs=0.003)


@pytest.mark.parametrize(("outcomes", "reason"), [(2, "stale"), (3, "holds")])
def test_a_check_passes_only_on_three_recent_outcomes(outcomes, reason):
    hits = np.repeat([1, 0], [4 * AN_HOUR, 2 * A_DAY])
    hits[-AN_HOUR:][:outcomes] = 1
    statuses = judged(Stream({Cell.TP: hits}), alerts={"min_recall": 0.8}).verdicts.statuses
    assert {s.reason for (_, check), s in statuses.items() if check == "min_recall"} == {reason}


def with_scores(time, is_same):
    score = np.where(is_same, 0.7, np.random.default_rng(0).random(len(time)))
    return Stream({Cell.PASSED: np.bincount(time // STEP)}, scores=(time, score))


@pytest.mark.parametrize(("equal", "fails"), [(26, False), (36, True)])
def test_it_takes_about_thirty_equal_scores(equal, fails):
    time = np.arange(1200 + equal) * MINUTE
    assert bool(failing(with_scores(time, time >= 1200 * MINUTE))) == fails


@pytest.mark.parametrize(("dusk", "dawn"), [(21, 24), (19.4, 22.7)])
def test_scores_that_are_stuck_every_night_are_normal_from_the_third(dusk, dawn):
    time = np.arange((4 * DAY + 6 * HOUR) // MINUTE) * MINUTE
    is_night = (time % DAY >= dusk * HOUR) & (time % DAY < dawn * HOUR)
    assert len(failing(with_scores(time, is_night))) == 2
    assert len(failing(with_scores(time, is_night | (time > 3.4 * DAY)))) == 3


@pytest.mark.parametrize(("swing", "is_clear"), [(3, False), (4, True), (6, True)])
def test_bursts_count_once_they_are_clear_and_with_a_margin(swing, is_clear):
    """Of 100 positives in five minutes, 10 misses have a variance of 9 by chance."""
    misses = np.zeros((24 * 12, 10), int)
    misses[:, 0] = 10 + swing * (-1) ** np.arange(len(misses))
    hits = np.where(misses > 0, 100 - misses, 0)
    made = Stream({Cell.TP: hits.ravel(), Cell.FN: misses.ravel()})
    dispersion = judged(made).verdicts.expectations["recall"].dispersion
    found = dispersion.factor(0, 5 * MINUTE)
    assert 1.05 < found / (swing**2 / 9) < 1.15 if is_clear else found == 1


def flagging(*pairs):
    """Of 25 predictions a step, one is flagged in this share of the steps."""
    flagged = np.diff(np.floor(spells(*pairs).cumsum()), prepend=0).astype(int)
    return Stream({Cell.FLAGGED: flagged, Cell.PASSED: 25 - flagged})


@pytest.mark.parametrize(("minutes_with_none", "fails"), [(8, False), (60, True)])
def test_a_few_minutes_with_no_flag_are_no_usual_rate(minutes_with_none, fails):
    assert bool(failing(flagging((minutes_with_none / 60, 0), (0.3, 0.7)))) == fails


def test_a_backlog_finds_a_fall_on_the_day_that_a_rise_became_usual():
    made = flagging((2, 0.05), (7 * 24 + 2, 0.9), (4, 0.2))
    assert [each.is_rise for each in judged(made).verdicts.incidents] == [True, False]


def test_a_fall_in_easy_hours_is_one_incident_whose_rate_is_under_the_floor():
    """The hours before it are far under their own target, and still above the floor."""
    days = [(12, 0.75), (12, 0.98)] * 4
    made = even(100, Cell.TP, Cell.FN, [*days, (12, 0.75), (3, 0.73), (0.5, 0.65), (1, 0.98)])
    found = judged(made, alerts={"min_recall": 0.7, "max_recall_drop": False}).verdicts.incidents
    assert [(each.observed < 0.7, each.ending) for each in found] == [(True, "recovered")]


@pytest.mark.parametrize(("latest", "fails"), [([0, 1, 0, 0] * 4, False), ([0] * 9, True)])
def test_weather_excuses_a_bad_hour_and_no_collapse(latest, fails):
    recall = spells(*[(24, 0.6), (24, 0.92), (24, 0.85), (24, 0.5), (24, 0.8)] * 2)[::10]
    is_hit = np.append(np.diff(np.floor(recall.cumsum()), prepend=0), latest)
    every_five_minutes = np.arange(10) == 0
    hits, misses = (np.outer(each, every_five_minutes).ravel() for each in (is_hit, 1 - is_hit))
    assert bool(failing(Stream({Cell.TP: hits, Cell.FN: misses}))) == fails
