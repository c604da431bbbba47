"""What an incident says stays true: through corrections, weights and an upgrade."""

import random
from contextlib import closing

import pytest

from streameval.serving.incidents import describe_incidents
from streameval.state.archive import restore_from
from streameval.state.directory import evaluation_folder
from tests.state.story import SAVED
from tests.support.evaluating import Engine, instant

HOUR = 3600
FLOOR = {"min_recall": 0.8, "max_flag_rate_change": False, "scores_stuck": False}


def positives(start, hours, recall, per_hour=300, weight=lambda is_caught: 1):
    chance, predictions, labels = random.Random(start), [], []
    for number in range(round(start * per_hour), round((start + hours) * per_hour)):
        is_caught, case = chance.random() < recall, {"id": number, "at": number * HOUR / per_hour}
        predictions.append(case | {"score": 0.1 + 0.8 * is_caught})
        labels.append(case | {"label": 1, "w": weight(is_caught)})
    return predictions, labels


def incidents(engine, hour):
    report = engine.advance(hour * HOUR).commit().report()
    of_recall = [each for each in report.verdicts.incidents if each.rate == "recall"]
    return describe_incidents(report, of_recall)


@pytest.mark.parametrize("corrected_at", [7, 12], ids=["while open", "after its end"])
def test_corrections_that_undo_a_fall_disprove_it(engine_with, corrected_at):
    engine, fall = engine_with(label_wait="1d", alerts=FLOOR), positives(6, 1, 0.3)
    engine.feed(*positives(0, 6, 0.95)).feed(*fall).feed(*positives(7, corrected_at - 7, 0.95))
    (before,) = incidents(engine, corrected_at)
    assert before["ending"] == (None if corrected_at == 7 else "recovered")

    missed = [each["id"] for each in fall[0] if each["score"] < 0.5]
    engine.feed(labels=[{"id": n, "label": 0, "at": corrected_at * HOUR + 60} for n in missed])
    (after,) = incidents(engine.feed(*positives(corrected_at, 1, 0.95)), corrected_at + 1)
    assert (after["id"], after["ending"]) == (before["id"], "disproved")
    assert after["observed"] > 0.8 and "below the floor" not in after["message"]


@pytest.mark.parametrize(("heavy_misses", "count"), [(1, 0), (25, 1)])
def test_one_heavy_miss_is_one_outcome_and_many_are_a_fall(engine_with, heavy_misses, count):
    """The passed are reviewed at 1 in 50, so each miss that is found stands for 50."""
    engine = engine_with(labels={"weight": "value.w"}, alerts=FLOOR)
    engine.feed(*positives(0, 24, 0.998, weight=lambda is_caught: 1 if is_caught else 50))
    predictions, labels = positives(24, 2, 1)
    for place in range(heavy_misses):
        predictions[20 * place]["score"], labels[20 * place]["w"] = 0.1, 50
    assert len(incidents(engine.feed(predictions, labels), 26)) == count


def test_an_incident_that_format_2_had_open_stays_the_same_one_and_then_recovers(tmp_path):
    """The saved state has 20 hours at a recall of 0.9, and then half an hour at 0.3."""
    restore_from(SAVED / "format-2-incident.tar", tmp_path)
    settings = {"alerts": {"min_recall": 0.8}}
    with closing(Engine(evaluation_folder(tmp_path, "fraud"), **settings)) as engine:
        (before,) = engine.report().verdicts.open
        assert before.since == pytest.approx(instant(20 * HOUR), abs=instant(180) - instant(0))
        assert engine.scrape().value("check_failing", check="min_recall") == 1

        (going_on,) = incidents(engine.feed(*positives(20.5, 1, 0.3)), 21.5)
        assert (going_on["id"], going_on["ending"]) == (before.id, None)
        (ended,) = incidents(engine.restart().feed(*positives(21.5, 2, 0.95)), 23.5)
        assert (ended["id"], ended["ending"]) == (before.id, "recovered")
        assert ended["observed"] == pytest.approx(0.3, abs=0.05)


def test_a_batch_of_labels_is_judged_a_step_after_it_pauses(engine_with):
    engine, (predictions, labels) = engine_with(label_wait="2d", alerts=FLOOR), positives(0, 2, 0.5)
    engine.feed(predictions, [label | {"at": 24 * HOUR + 1} for label in labels])
    assert not incidents(engine, 24 + 30 / HOUR)
    assert incidents(engine, 24 + 60 / HOUR)


def test_a_fall_in_a_batch_is_judged_before_anything_is_learned_from_it(engine_with):
    engine = engine_with(windows=["1m", "1d"], alerts=FLOOR | {"min_recall": None})
    healthy, fallen = positives(0, 20, 0.9, per_hour=15), positives(20, 2, 0.1, per_hour=15)
    engine.feed([*healthy[0], *fallen[0]]).advance(22 * HOUR).commit()
    engine.feed(labels=[*healthy[1], *fallen[1]])
    assert not incidents(engine, 22 + 3 / HOUR)
    assert incidents(engine, 22.1)


def test_predictions_from_before_all_that_is_held_are_judged_when_they_come(engine_with):
    engine = engine_with(label_wait="9d", max_lateness="9d", alerts=FLOOR)
    assert not incidents(engine.feed(*positives(72, 1, 0.9, per_hour=60)), 73)
    assert incidents(engine.feed(*positives(60, 6, 0.3)), 73.1)
