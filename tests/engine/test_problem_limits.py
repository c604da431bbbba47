"""Both sides of the limits that the docs give for problems."""

import pytest

from streameval.core.types import SECOND
from streameval.engine.problems import problems_of
from tests.support.evaluating import instant, report_of

MINUTE, HOUR, DAY = 60, 3600, 86400


def names(report):
    return {problem.name for problem in problems_of(report)}


def predicted(times):
    return [{"id": n, "score": 0.1 + n % 80 / 100, "at": at} for n, at in enumerate(times)]


def labelled(predictions, delay=1, label=1):
    return [{"id": each["id"], "label": label, "at": each["at"] + delay} for each in predictions]


@pytest.mark.parametrize(("late_of_100", "is_raised"), [(25, False), (30, True)])
def test_clearly_over_a_quarter_of_the_labels_must_be_late(late_of_100, is_raised):
    made = predicted(range(0, 2 * HOUR, 2))
    late, prompt = ([p for p in made if (p["id"] % 100 < late_of_100) == k] for k in (True, False))
    labels = [*labelled(late, 6 * MINUTE), *labelled(prompt)]
    labels = [label for label in labels if label["at"] < 2 * HOUR]
    assert ("labels_too_late" in names(report_of(made, labels, label_wait="5m"))) == is_raised


@pytest.mark.parametrize(
    ("labels", "corrections", "is_raised"),
    [(400, 9, False), (400, 10, True), (4000, 19, False), (4000, 21, True)],
)
def test_late_corrections_are_named_from_ten_and_half_a_percent(labels, corrections, is_raised):
    made = predicted([n * HOUR / labels for n in range(labels)])
    late = labelled(made[:corrections], 15 * MINUTE, label=0)
    report = report_of(made, [*labelled(made), *late], label_wait="10m")
    found = [each for each in problems_of(report) if each.name == "labels_too_late"]
    assert [(each.message.split()[0], each.unsafe) for each in found] == [
        (str(corrections), ())
    ] * is_raised


@pytest.mark.parametrize(
    ("hours", "pauses", "is_raised"),
    [(30, 2.8, False), (30, 3.2, True), (10, 5.8, False), (10, 6.2, True)],
)
def test_a_stop_is_three_of_the_longest_pauses_and_six_on_the_first_day(hours, pauses, is_raised):
    made = predicted(range(0, hours * HOUR + 1, 10 * MINUTE))
    report = report_of(made, labelled(made, 0), at=hours * HOUR + pauses * 10 * MINUTE)
    assert ("predictions_stopped" in names(report)) == is_raised


@pytest.mark.parametrize(
    ("events", "rejected", "is_raised"),
    [
        (400, 20, False),
        (400, 21, True),
        (60, 9, False),
        (60, 10, True),
        (2, 2, False),
        (3, 3, True),
    ],
)
def test_many_rejections_are_over_a_twentieth_and_ten_or_all_and_three(events, rejected, is_raised):
    made = predicted([n / 10 for n in range(events)])
    made[:rejected] = [each | {"score": "high"} for each in made[:rejected]]
    assert ("many_rejections" in names(report_of(made))) == is_raised


@pytest.mark.parametrize(("missing_label", "reach"), [("negative", 2 * HOUR), ("ignore", 0)])
def test_an_outage_of_labels_spoils_every_prediction_that_waited(engine_with, missing_label, reach):
    made = predicted(range(0, 12 * HOUR, 10))
    labels = [each for each in labelled(made[::2]) if not 6 * HOUR <= each["at"] < 9 * HOUR]
    engine = engine_with(missing_label=missing_label, label_wait="2h")
    (fault,) = engine.feed(made, labels).advance(12 * HOUR).commit().report().verdicts.faults
    spoiled = [(time - instant(0)) / SECOND for time in fault.blackout[:2]]
    assert spoiled == pytest.approx([6 * HOUR - reach, 9 * HOUR], abs=10 * MINUTE)
