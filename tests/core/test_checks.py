"""The judge on made-up counts. benchmarks/alert_simulation.py measures its error rates."""

import numpy as np
import pytest

from benchmarks import alert_simulation as simulation
from benchmarks.alert_streams import (
    A_DAY,
    AN_HOUR,
    START,
    STEP,
    Stream,
    judged,
    pages,
    positives,
    spells,
)
from streameval.config.values import instant_text
from streameval.core.checks.check import Subject
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, HOUR, MINUTE
from streameval.state.timeline_store import ChangeQueue

FLOOR = {"min_recall": 0.87}
MODEL = Subject("model", "")


def rng():
    return np.random.default_rng(0)


def stream(*pairs, per_hour=300):
    """Each pair is hours and a recall."""
    return positives(rng(), per_hour, spells(*pairs))


def incidents(made, **alerts):
    return judged(made, alerts=alerts).verdicts.incidents


def near(time, hours, minutes=10):
    return abs(time - START - hours * HOUR) <= minutes * MINUTE


def at(hours):
    return instant_text(START + round(hours * HOUR))


def steady(steps, **every):
    """For each cell, one outcome in every so many steps."""
    return Stream({Cell[name]: (np.arange(steps) % gap == 0) * 1 for name, gap in every.items()})


def test_a_fall_through_the_floor_is_one_incident_with_its_start_and_its_end():
    (incident,) = incidents(stream((24, 0.9), (3, 0.3), (6, 0.9)), **FLOOR)
    assert (incident.objective, incident.target) == ("min_recall", 0.87)
    assert (incident.ending, incident.worsenings) == ("recovered", 0)
    assert near(incident.since, 24, 3) and near(incident.until, 27, 5)
    assert near(incident.detected_at, 24) and near(incident.resolved_at, 27.5, 30)
    assert incident.observed == pytest.approx(0.3, abs=0.05)
    assert incident.sample_size == pytest.approx(900, rel=0.15)


def test_a_model_that_was_never_above_its_floor_fails():
    (incident,) = incidents(stream((2, 0.7)), **FLOOR)
    assert (incident.objective, incident.resolved_at) == ("min_recall", None)
    assert near(incident.since, 0)


def test_a_drop_through_a_low_floor_is_the_floors_incident_and_no_later_for_it():
    history = stream((24, 0.97), (3, 0.6))
    (drop,), (floor,) = incidents(history), incidents(history, min_recall=0.85)
    assert (drop.objective, drop.usual) == ("max_recall_drop", pytest.approx(0.97, abs=0.01))
    assert (floor.objective, floor.detected_at) == ("min_recall", drop.detected_at)


@pytest.mark.parametrize(("recall", "fails"), [(0.87, False), (0.83, True)])
def test_a_drop_must_be_over_its_limit(recall, fails):
    assert bool(incidents(stream((50, 0.9), (12, recall), per_hour=3000))) == fails


@pytest.mark.parametrize(("hours", "recall", "fails"), [(20, 0.8, 0), (20, 0.7, 1), (60, 0.8, 1)])
def test_only_a_large_drop_pages_until_two_days_are_known(hours, recall, fails):
    assert len(incidents(stream((hours, 0.92), (8, recall)))) == fails


def test_false_turns_a_check_off():
    assert not incidents(stream((24, 0.9), (3, 0.3)), max_recall_drop=False)


@pytest.mark.parametrize("alerts", [{}, {"min_recall": 0.8}])
def test_a_recall_that_is_lower_every_night_is_expected_and_a_bad_night_is_not(alerts):
    day = [(16, 0.93), (8, 0.7)]
    found = incidents(stream(*day * 8, (16, 0.93), (8, 0.45)), **alerts)
    (incident,) = (each for each in found if each.detected_at > START + 3 * DAY)
    assert near(incident.since, 8 * 24 + 16, 20)
    assert incident.usual == pytest.approx(0.7, abs=0.03)


def test_a_model_with_good_days_that_is_under_its_floor_on_the_whole_stays_failing():
    found = incidents(stream(*[(12, 0.7), (12, 0.88)] * 8), min_recall=0.85)
    assert found[-1].resolved_at is None and found[-1].detected_at < START + 4 * DAY


def test_one_bad_hour_is_no_pattern():
    first, second = incidents(stream((18, 0.9), (1, 0.3), (23, 0.9), (1, 0.3), (1, 0.9)))
    assert first.usual == pytest.approx(0.9, abs=0.02) == second.usual


def test_weekends_page_no_more_after_the_second():
    found = pages(judged(simulation.weekends(rng(), 300, 28 * A_DAY)))
    assert found and all(each.detected_at < START + 14 * DAY for each in found)


def test_the_band_follows_the_pattern_and_holds_healthy_hours():
    made = stream(*[(16, 0.93), (8, 0.7)] * 8)
    hours = np.arange(6 * 24, 8 * 24)
    starts = START + hours * HOUR
    band = judged(made).verdicts.band(MODEL, "recall", starts, starts + HOUR)
    assert band.expected == pytest.approx(np.where(hours % 24 < 16, 0.93, 0.7), abs=0.03)
    hits, misses = (
        made.cells[c].reshape(-1, AN_HOUR).sum(axis=1)[hours] for c in (Cell.TP, Cell.FN)
    )
    is_inside = (band.lower <= hits / (hits + misses)) & (hits / (hits + misses) <= band.upper)
    assert is_inside.mean() > 0.85 and (band.upper - band.lower).max() < 0.2


@pytest.mark.parametrize(("then", "endings"), [(0.2, ["worsened", None]), (0.6, [None])])
def test_a_clearly_worse_fall_is_a_new_incident(then, endings):
    found = incidents(stream((24, 0.95), (6, 0.7), (3, then)))
    assert [each.ending for each in found] == endings
    assert [each.worsenings for each in found] == [*range(len(endings))]
    assert near(found[-1].since, 30 if len(found) > 1 else 24)


def test_a_partial_recovery_is_the_same_incident():
    (incident,) = incidents(stream((24, 0.9), (2, 0.2), (6, 0.7)))
    assert incident.resolved_at is None


def test_a_lasting_drop_becomes_the_usual_rate_after_a_week():
    history = stream((72, 0.9), (9 * 24, 0.7), (3, 0.3), per_hour=60)
    lasting, next_one = incidents(history, max_recall_decay=False)
    assert (lasting.ending, lasting.resolved_at - lasting.detected_at) == ("new_normal", 7 * DAY)
    assert next_one.usual == pytest.approx(0.7, abs=0.02)


def test_an_incident_is_not_learned_as_usual():
    _, second = incidents(stream((6, 0.9), (24, 0.2), (2, 0.9), (3, 0.6)))
    assert second.usual == pytest.approx(0.9, abs=0.02)


def test_falls_that_repeat_are_not_learned_as_bursts():
    history = stream((3, 0.9), *[(0.2, 0.4), (0.6, 0.9)] * 8, per_hour=3000)
    assert len(incidents(history, **FLOOR)) == 8


def test_an_excluded_period_proves_nothing_and_is_not_usual():
    history = stream((6, 0.9), (24, 0.2), (6, 0.9), (3, 0.6))
    (incident,) = judged(history, exclude=[{"from": at(6), "to": at(30)}]).verdicts.incidents
    assert near(incident.since, 36) and incident.usual == pytest.approx(0.9, abs=0.02)


def test_nothing_before_usual_since_is_usual():
    (incident,) = incidents(stream((24, 0.95), (24, 0.6), (3, 0.3)), usual_since=at(24))
    assert near(incident.since, 48) and incident.usual == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(("weekly", "warnings"), [(0.02, 1), (0.008, 0)])
def test_slow_decay_is_one_warning_and_no_page(weekly, warnings):
    weeks = np.arange(9 * 7 * A_DAY) / (7 * A_DAY)
    report = judged(positives(rng(), 60, 0.92 - weekly * weeks), alerts={"max_recall_drop": False})
    found = [(each.objective, each.resolved_at) for each in pages(report, "warning")]
    assert (found, pages(report)) == ([("max_recall_decay", None)] * warnings, [])


def test_decay_is_judged_on_the_hour_wherever_a_backlog_ends():
    """So a replica that has caught up gives the same figures as one that was never behind."""
    made = stream((28 * 24, 0.92), (14 * 24, 0.8), per_hour=60)

    def until(minutes_before_the_end):
        steps = made.steps - minutes_before_the_end * MINUTE // STEP
        cut = Stream({cell: counts[:steps] for cell, counts in made.cells.items()})
        (incident,) = incidents(cut, max_recall_drop=False)
        return incident

    assert until(60) == until(20) != until(0)


def test_a_few_positives_a_day_are_judged_with_no_setting():
    (incident,) = incidents(stream((30 * 24, 0.9), (9 * 24, 0.2), per_hour=0.12))
    assert incident.detected_at - START < 38 * DAY and near(incident.since, 30 * 24, 48 * 60)


@pytest.mark.parametrize(("misses", "fails"), [(29, False), (30, True)])
def test_a_check_waits_for_exactly_its_least_outcomes(misses, fails):
    assert bool(incidents(steady(misses, FN=1), **FLOOR)) == fails


@pytest.mark.parametrize(("misses", "fails"), [(7, False), (8, True)])
def test_a_drop_takes_more_than_a_handful_of_misses(misses, fails):
    made = steady(A_DAY + 40, TP=1, FN=A_DAY)
    made.cells[Cell.TP][A_DAY:], made.cells[Cell.FN][A_DAY:] = 0, np.arange(40) < misses
    assert bool(incidents(made)) == fails


@pytest.mark.parametrize(("minutes", "fails"), [(10, False), (60, True)])
def test_extra_misses_beside_the_usual_hits_are_one_attack_unless_they_go_on(minutes, fails):
    made = stream((26, 0.9))
    made.cells[Cell.FN][24 * AN_HOUR :][: 2 * minutes] += 10
    assert bool(incidents(made)) == fails


@pytest.mark.parametrize("traffic", [simulation.bursts, simulation.daily_batch])
def test_bursts_and_sorted_batches_page_nobody_and_a_real_fall_still_shows(traffic):
    made = traffic(rng(), 300, 5 * A_DAY + AN_HOUR)
    hits, misses = (made.cells[cell][3 * A_DAY :] for cell in (Cell.TP, Cell.FN))
    misses += hits - hits // 2
    hits //= 2
    (incident,) = (each for each in incidents(made) if each.detected_at > START + 2 * HOUR)
    assert near(incident.since, 72, 30)


def test_rare_attacks_among_steady_traffic_are_learned_as_bursts():
    made = simulation.attacks(np.random.default_rng(5), 300, 60 * A_DAY, share=0.2)
    assert not pages(judged(made))


def test_a_backlog_is_held_in_memory_a_stride_at_a_time(monkeypatch):
    held, load = [], ChangeQueue.load

    def noting(queue, *arguments):
        reached = load(queue, *arguments)
        held.append(sum(map(len, queue.loaded)))
        return reached

    monkeypatch.setattr(ChangeQueue, "load", noting)
    judged(steady(20 * A_DAY, TP=1, FN=1))
    assert max(held) < 4 * 2 * A_DAY


def late(made, **days):
    """Each cell's labels take from the first to the second of its days."""
    chance = rng()
    for name, (least, most) in days.items():
        made.delays[Cell[name]] = lambda step, span=(least * DAY, most * DAY): chance.uniform(
            *span, len(step)
        ).astype(int)
    return made


@pytest.mark.parametrize("most", [5, 13])
def test_late_labels_do_not_move_a_fall(most):
    made = late(
        stream((20 * 24, 0.9), (48, 0.27), (15 * 24, 0.9), per_hour=60), TP=(1, most), FN=(1, most)
    )
    (incident,) = judged(made, label_wait="14d").verdicts.incidents
    assert near(incident.since, 20 * 24, 120) and near(incident.until, 22 * 24, 120)
    assert incident.observed == pytest.approx(0.27, abs=0.03)
    assert START + 21 * DAY < incident.detected_at < START + 23 * DAY


@pytest.mark.parametrize("slow", ["TP", "FN"])
def test_one_kind_of_label_that_comes_later_invents_no_fall_and_hides_none(slow):
    made = stream((18 * 24, 0.9), (48, 0.4), (9 * 24, 0.9), per_hour=60)
    made = late(made, **{"TP": (0, 0.04), "FN": (0, 0.04)} | {slow: (4, 7)})
    (incident,) = judged(made, label_wait="14d").verdicts.incidents
    assert near(incident.since, 18 * 24, 180)


def falling(after, **cells):
    """A day of these cells an hour, and then three hours in which some have other counts."""
    hourly = {
        name: spells((24, count), (3, after.get(name, count))) for name, count in cells.items()
    }
    return Stream({Cell[name]: rng().poisson(count / AN_HOUR) for name, count in hourly.items()})


@pytest.mark.parametrize(
    ("alerts", "after", "objective", "observed"),
    [
        ({}, {"FP": 360}, "max_precision_drop", 0.2),
        ({"min_f1": 0.8, "max_precision_drop": False}, {"FP": 170}, "min_f1", 0.5),
        ({"max_false_positive_rate": 0.02}, {"FP": 30}, "max_false_positive_rate", 0.06),
        ({}, {"FLAGGED": 15}, "max_flag_rate_change", 0.015),
        ({}, {"FLAGGED": 400}, "max_flag_rate_change", 0.29),
    ],
)
def test_each_rate_has_its_check(alerts, after, objective, observed):
    made = falling(after, TP=90, FN=10, FP=5, TN=500, FLAGGED=100, PASSED=1000)
    (incident,) = incidents(made, **alerts)
    assert (incident.objective, incident.observed) == (objective, pytest.approx(observed, rel=0.3))
    assert incident.is_rise == (incident.observed > incident.target)


@pytest.mark.parametrize(("flagged", "limit", "fails"), [(170, 2, 0), (260, 2, 1), (260, 3, 0)])
def test_the_flag_rate_may_change_by_its_factor(flagged, limit, fails):
    made = falling({"FLAGGED": 10 * flagged}, FLAGGED=1000, PASSED=10_000)
    assert len(incidents(made, max_flag_rate_change=limit)) == fails


def scored(before, during, minutes=60, per_minute=4):
    """Six hours of scores, some minutes of others, and then an hour of the first again."""
    time = np.arange((420 + minutes) * per_minute) * MINUTE // per_minute
    is_inside = (time >= 6 * HOUR) & (time < 6 * HOUR + minutes * MINUTE)
    chance = rng()
    score = np.where(is_inside, during(chance, len(time)), before(chance, len(time)))
    return Stream({Cell.PASSED: np.bincount(time // STEP)}, scores=(time, score))


def varied(chance, count):
    return chance.random(count)


def mostly(share):
    return lambda chance, count: np.where(chance.random(count) < share, 0.7, chance.random(count))


def test_stuck_scores_page_with_no_label_and_resolve_when_they_vary():
    report = judged(scored(varied, mostly(1)))
    (incident,) = pages(report)
    assert (incident.objective, incident.ending) == ("scores_stuck", "recovered")
    assert near(incident.since, 6, 1) and near(incident.until, 7, 1)
    assert near(incident.detected_at, 6.1, 5) and near(incident.resolved_at, 7.1, 6)


@pytest.mark.parametrize(
    ("made", "fails"),
    [
        (scored(varied, mostly(0.96)), True),
        (scored(varied, mostly(0.6)), False),
        (scored(mostly(0.5), mostly(1)), True),
        (scored(mostly(1), mostly(1)), False),
        (scored(varied, mostly(1), minutes=3, per_minute=60), False),
        (scored(varied, mostly(1), minutes=7, per_minute=60), True),
    ],
)
def test_scores_are_stuck_only_if_one_has_taken_over_for_a_while(made, fails):
    assert bool(incidents(made)) == fails


def of_segments(shares, *by_value):
    recall = np.array([spells(*pairs) for pairs in by_value])
    found = incidents(positives(rng(), np.array(shares)[:, None], recall))
    return [incident for incident in found if not incident.subject.is_whole]


def test_a_small_segment_that_falls_is_named():
    (incident,) = of_segments([285, 15], [(27, 0.9)], [(24, 0.9), (3, 0.1)])
    assert incident.subject.segment_value == "2"
    assert near(incident.since, 24, 30)


def test_a_fall_everywhere_names_no_segment_not_even_one_that_was_always_worse():
    assert not of_segments([3000, 3000], [(24, 0.95), (3, 0.6)], [(24, 0.7), (3, 0.3)])


def test_a_change_of_mix_alone_is_no_drop():
    share = spells((24, 0.1), (3, 0.9))
    made = positives(rng(), 3000 * np.array([1 - share, share]), np.array([[0.95], [0.6]]))
    assert incidents(Stream({cell: counts.sum(axis=0) for cell, counts in made.cells.items()}))
    assert not incidents(made)


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        (steady(29, TP=1), "too_few"),
        (steady(A_DAY, TP=1, FN=20), "holds"),
        (steady(100, TP=1, FN=6), "unproven"),
        (steady(A_DAY, TP=1, FN=2), "incident"),
        (Stream({Cell.TP: np.repeat([1, 0], [200, A_DAY + AN_HOUR])}), "stale"),
    ],
)
def test_a_check_says_why_it_stands_as_it_does(made, reason):
    verdicts = judged(made, alerts=FLOOR).verdicts
    assert verdicts.statuses[MODEL, "min_recall"].reason == reason
    assert (verdicts.standing == "passing") == (reason == "holds")


def test_an_incident_ends_when_its_outcomes_stop():
    made = stream((9, 0.9), (3, 0.2))
    made.cells = {cell: np.pad(counts, (0, 3 * A_DAY)) for cell, counts in made.cells.items()}
    (incident,) = incidents(made)
    assert incident.ending == "no_outcomes" and near(incident.resolved_at, 12 + 48, 60)
