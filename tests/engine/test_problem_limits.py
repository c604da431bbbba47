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


@pytest.mark.parametrize(
    ("label_wait", "silence", "is_raised"),
    [("1d", 290, False), ("1d", 310, True), ("4m", 110, False), ("4m", 130, True)],
)
def test_a_stop_is_at_least_five_minutes_or_half_the_wait(label_wait, silence, is_raised):
    made = predicted(range(601))
    report = report_of(made, labelled(made, 0), at=600 + silence, label_wait=label_wait)
    assert ("predictions_stopped" in names(report)) == is_raised


@pytest.mark.parametrize(("events", "patience"), [(30, HOUR), (29, DAY)])
@pytest.mark.parametrize("is_raised", [False, True])
def test_a_stream_with_no_rhythm_gets_an_hour_or_with_few_events_a_day(events, patience, is_raised):
    made = predicted([0] * events)
    report = report_of(made, labelled(made, 0), at=patience + (60 if is_raised else -60))
    assert ("predictions_stopped" in names(report)) == is_raised


@pytest.mark.parametrize(
    ("predictions", "hours", "is_raised"), [(100, 2.1, True), (99, 2.1, False), (100, 1.9, False)]
)
def test_first_labels_are_due_after_the_wait_and_a_hundred_predictions(
    engine_with, predictions, hours, is_raised
):
    made = predicted([n * hours * HOUR / (predictions - 1) for n in range(predictions)])
    engine = engine_with(label_wait="2h").feed(made[:1]).advance(0).commit()
    report = engine.feed(made[1:]).advance(hours * HOUR).commit().report()
    assert ("labels_stopped" in names(report)) == is_raised


def strangers(labels):
    """With ids of the same form, which no prediction has."""
    return [each | {"id": each["id"] + 100_000} for each in labels]


def numbered_from(first, predictions):
    return [each | {"id": each["id"] + first} for each in predictions]


@pytest.mark.parametrize(
    ("labels", "matches", "is_raised"),
    [(29, 0, False), (30, 0, True), (200, 10, True), (200, 11, False)],
)
def test_hardly_any_is_a_twentieth_of_at_least_thirty_labels(labels, matches, is_raised):
    made = numbered_from(100_000, predicted(range(0, HOUR, 5)))
    own = labelled(made[100 : 100 + labels])
    matching = own[::18][:matches]
    others = strangers(each for each in own if each not in matching)
    report = report_of(made, [*matching, *others], label_wait="10m")
    assert ("labels_not_matching" in names(report)) == is_raised


@pytest.mark.parametrize(
    ("matching_of_20", "minutes", "is_raised"),
    [(11, 20, False), (8, 20, True), (0, 1.9, False), (0, 4, True)],
)
def test_far_fewer_is_under_half_for_two_minutes(matching_of_20, minutes, is_raised):
    made = numbered_from(100_000, predicted(range(int((30 + minutes) * MINUTE))))
    before, since = labelled(made[: 30 * MINUTE], 0), labelled(made[30 * MINUTE :], 0)
    matching, others = (
        [each for each in since if (each["id"] % 20 < matching_of_20) == kind]
        for kind in (True, False)
    )
    report = report_of(made, [*before, *matching, *strangers(others)])
    assert ("labels_not_matching" in names(report)) == is_raised


@pytest.mark.parametrize(
    ("flagged_of_100", "passed_of_100", "withholds"),
    [(100, 52, None), (100, 42, ()), (11, 100, ()), (9, 100, ("precision", "recall"))],
)
def test_bias_is_twice_as_often_and_withholds_from_a_tenth(
    flagged_of_100, passed_of_100, withholds
):
    made = [{"id": n, "score": 0.1 + n % 2 * 0.8, "at": n} for n in range(2000)]
    shares = (passed_of_100, flagged_of_100)
    reviewed = [each for each in made if each["id"] // 2 % 100 < shares[each["id"] % 2]]
    found = {each.name: each.unsafe for each in problems_of(report_of(made, labelled(reviewed)))}
    assert found.get("label_coverage_biased") == withholds


@pytest.mark.parametrize(("positives", "is_raised"), [(9, False), (10, True)])
def test_hidden_outcomes_take_ten_positives_with_none_flagged(positives, is_raised):
    made = [{"id": n, "score": 0.1 + n % 2 * 0.8, "at": n} for n in range(200)]
    report = report_of(made, labelled(made[::2][:positives]), missing_label="negative")
    assert ("label_coverage_biased" in names(report)) == is_raised


@pytest.mark.parametrize(("outcomes", "is_raised"), [(19, False), (20, True)])
def test_classes_that_do_not_match_take_twenty_outcomes(outcomes, is_raised):
    made = [{"id": n, "given": f"LABEL_{n % 2}", "label": n % 2} for n in range(outcomes)]
    report = report_of(made, made, task="multiclass", predictions={"decision": "value.given"})
    assert ("classes_not_matching" in names(report)) == is_raised


@pytest.mark.parametrize(("crowded_of_100", "is_raised"), [(31, False), (32, True)])
def test_scores_are_crowded_from_a_tenth_of_the_pairs(crowded_of_100, is_raised):
    """The share of the pairs is the square of the share of each class."""
    made = [
        {"id": 2 * n + label, "label": label, "score": crowded if n < crowded_of_100 else apart}
        for n in range(100)
        for label, crowded, apart in ((0, 0.450001, 0.1), (1, 0.450002, 0.9))
    ]
    assert ("scores_crowded" in names(report_of(made, made))) == is_raised
