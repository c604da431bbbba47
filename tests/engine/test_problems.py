"""The judgement of the data: faults that must be named, and healthy streams that must not be."""

import itertools
import re

import numpy as np
import pytest

from streameval.core.types import SECOND
from streameval.engine.problems import PROBLEM_NAMES, problems_of
from streameval.engine.view import views
from tests.support.evaluating import instant, report_of

MINUTE, HOUR, DAY = 60, 3600, 86400
NEGATIVE = {"missing_label": "negative", "label_wait": "10m"}


class Traffic:
    """Seeded events, which an engine reads in order of time. A fifth are positive."""

    def __init__(self, engine):
        self.engine, self.rng, self.ids = engine, np.random.default_rng(7), itertools.count()
        self.predictions, self.labels, self.seen = [], [], set()

    def add(self, start, stop, per_hour=600, *, delay=5, logged=1, labelled=None, label=dict):
        """`labelled` gives the chance of a label, and `label` changes one."""
        rng, only_positives = self.rng, self.engine.settings.get("missing_label") == "negative"
        for at in np.sort(rng.uniform(start, stop, round((stop - start) * per_hour / HOUR))):
            name, positive = f"t{next(self.ids)}", bool(rng.random() < 0.2)
            flagged = bool(rng.random() < (0.9 if positive else 0.05))
            score = rng.uniform(0, 0.5) + 0.5 * flagged
            if rng.random() < logged:
                self.predictions.append({"id": name, "score": score, "at": at})
            chance = labelled(flagged) if labelled else 1
            if rng.random() < chance and (positive or not only_positives):
                after = delay(flagged) if callable(delay) else delay
                event = {"id": name, "label": int(positive), "at": at + after, "w": 1 / chance}
                self.labels.append(label(event))
        return self

    def play(self, until, every=10 * MINUTE):
        """Gives the problems at the end, by name. `seen` has all that were raised on the way."""
        watermark = self.engine.evaluator.watermark.time
        start = 0 if watermark is None else (watermark - instant(0)) / SECOND
        is_checked = "alerts" in self.engine.settings
        for now in [*np.arange(start + every, until, every), until]:
            streams = (self.predictions, self.labels)
            self.engine.feed(*([e for e in s if start <= e["at"] < now] for s in streams))
            # Checks are judged only while there is a wall clock.
            self.engine.evaluator.position.wall = instant(now) if is_checked else None
            start = now
            found = messages(self.engine.advance(now).commit().report())
            self.seen |= found.keys()
        return found


@pytest.fixture
def traffic(engine_with):
    return lambda **settings: Traffic(engine_with(**{"windows": ["6h"]} | settings))


def messages(report):
    return {problem.name: problem.message for problem in problems_of(report)}


def prefixed(event):
    return event | {"id": f"T-{event['id']}"}


def renumbered(event):
    return event | {"id": f"{event['id']}0000000"}


def test_ids_of_another_form_are_named_at_once_and_withhold_precision(traffic):
    stream = traffic(**NEGATIVE, alerts={"min_precision": 0.5, "min_positives": 1})
    found = stream.add(0, HOUR, 3000, label=prefixed).play(HOUR, every=5 * MINUTE)
    assert stream.seen == {"labels_not_matching"}
    assert re.search("'A-a9+'.*'a9+'", found["labels_not_matching"])
    verdicts = stream.engine.report().verdicts
    assert (verdicts.incidents, verdicts.withheld) == ((), {"precision"})
    gauge = {s.labels["problem"]: s.value for s in stream.engine.scrape().series("problem")}
    assert gauge == {name: name == "labels_not_matching" for name in PROBLEM_NAMES}


@pytest.mark.parametrize("settings", [NEGATIVE, {"label_wait": "10m"}])
def test_three_matches_in_four_hundred_are_a_mismatch_and_no_biased_sample(settings):
    predictions = [{"id": f"t{n}", "score": n % 2, "at": n} for n in range(400)]
    labels = [{"id": f"t{n + 397}", "label": 1, "at": n + 200} for n in range(400)]
    found = messages(report_of(predictions, labels, at=20 * MINUTE, **settings))
    assert [*found] == ["predictions_stopped", "labels_not_matching"]
    assert found["labels_not_matching"].startswith("Only 3 of ")


@pytest.mark.parametrize("respell", [prefixed, renumbered])
@pytest.mark.parametrize("settings", [NEGATIVE, {"label_wait": "1d"}])
def test_a_change_of_format_is_seen_and_so_is_its_repair(traffic, settings, respell):
    stream = traffic(**settings).add(0, 3 * HOUR, 1500).add(4 * HOUR, 5 * HOUR, 1500)
    stream.add(3 * HOUR, 4 * HOUR, 1500, label=respell)
    assert not stream.play(3 * HOUR, every=HOUR)
    assert "where 100% did before" in stream.play(3.25 * HOUR)["labels_not_matching"]
    assert not stream.play(4.25 * HOUR)
    assert stream.seen == {"labels_not_matching"}


def test_the_mismatch_outlives_the_windows_and_a_restart(traffic):
    stream = traffic(windows=["5m"]).add(0, 10 * MINUTE, label=prefixed)
    stream.play(3 * HOUR, every=HOUR)
    report = stream.engine.restart().report()
    assert report.labels("5m") == (0, 0)
    assert "labels_not_matching" in messages(report)


def test_rejected_labels_are_named_with_the_cure_until_it_is_applied(traffic):
    stream = traffic().add(0, 2 * HOUR, label=lambda event: event | {"label": "fraud"})
    message = stream.play(HOUR)["many_rejections"]
    assert message.startswith("All of the latest")
    assert "neither `positive` nor `negative`" in message
    stream.engine.restart(positive=["fraud"])
    assert not stream.play(1.5 * HOUR)


def test_late_labels_are_called_late_with_a_wait_that_holds_them(traffic):
    stream = traffic(label_wait="10m").add(0, 2 * HOUR, delay=25 * MINUTE)
    message = stream.play(2 * HOUR)["labels_too_late"]
    assert stream.seen == {"labels_too_late"}
    wait = re.search(r"`label_wait: (\d+)m` would hold them", message)[1]
    assert 25 <= int(wait) <= 30


def test_a_label_that_is_sent_again_after_the_wait_is_not_late(traffic):
    stream = traffic(label_wait="10m").add(0, HOUR)
    stream.labels += [label | {"at": label["at"] + 20 * MINUTE} for label in stream.labels]
    stream.play(HOUR)
    assert not stream.seen


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({"labelled": lambda _: 0}, "labels_stopped"), ({"logged": 0}, "predictions_stopped")],
)
def test_a_stream_that_stops(traffic, changes, problem):
    stream = traffic().add(0, HOUR).add(HOUR, 2 * HOUR, **changes).add(2 * HOUR, 3 * HOUR)
    assert not stream.play(HOUR + 4 * MINUTE)
    assert [*stream.play(HOUR + 7 * MINUTE)] == [problem]
    assert not stream.play(2.5 * HOUR)
    assert stream.seen == {problem}


def test_lost_records_are_a_problem_for_an_hour(traffic):
    stream = traffic().add(0, 2 * HOUR)
    stream.play(10 * MINUTE)
    stream.engine.evaluator.position.lost_records += 12
    assert "12 so far" in stream.play(HOUR)["records_lost"]
    assert not stream.play(1.5 * HOUR)


def test_reviews_of_the_flagged_alone_are_a_biased_sample_that_withholds_nothing(traffic):
    stream = traffic().add(0, HOUR, labelled=lambda flagged: 1 if flagged else 0.05)
    assert "recall reads too high" in stream.play(HOUR)["label_coverage_biased"]
    assert not stream.engine.report().verdicts.withheld


@pytest.mark.parametrize("settings", [NEGATIVE, {}])
def test_flagged_items_that_get_no_label_ask_for_a_holdout(traffic, settings):
    stream = traffic(**settings, alerts={"min_recall": 0.8})
    found = stream.add(0, HOUR, 3000, labelled=lambda flagged: not flagged).play(HOUR)
    assert "`outcome_weight`" in found["label_coverage_biased"]
    assert stream.seen == {"label_coverage_biased"}
    assert not stream.engine.report().verdicts.open


def test_a_model_that_begins_to_miss_everything_is_an_incident_and_no_problem(traffic):
    stream = traffic(**NEGATIVE, alerts={"min_recall": 0.8}).add(0, 4 * HOUR)
    for prediction in stream.predictions:
        prediction["score"] = (
            1 - prediction["score"] if prediction["at"] > HOUR else prediction["score"]
        )
    stream.play(4 * HOUR, every=HOUR / 2)
    assert not stream.seen
    assert stream.engine.report().verdicts.open


WAIT, END = 3 * HOUR, 7 * HOUR
HEALTHY = {
    "slow labels": ({}, lambda t: t.add(0, END, 100, delay=0.95 * WAIT)),
    "slow labels, some past the wait": (
        {},
        lambda t: t.add(0, END, 100, delay=lambda _: t.rng.exponential(WAIT / 2)),
    ),
    "labels for predictions from before the start": (
        {},
        lambda t: t.add(-WAIT, END, 100, delay=0.9 * WAIT),
    ),
    "low traffic": ({}, lambda t: t.add(0, END, 1)),
    "rare positives": (NEGATIVE, lambda t: t.add(0, END, 25)),
    "sampled predictions": ({}, lambda t: t.add(0, END, 400, logged=0.04)),
    "sampled reviews with weights": (
        {"labels": {"weight": "value.w"}},
        lambda t: t.add(0, END, 300, labelled=lambda flagged: 1 if flagged else 0.05),
    ),
}


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_stream_raises_nothing(traffic, case):
    settings, fill = HEALTHY[case]
    stream = fill(traffic(**{"label_wait": "3h", "windows": ["1d"]} | settings))
    stream.play(END, every=HOUR)
    assert not stream.seen


def test_a_fresh_start_raises_nothing(traffic):
    stream = traffic()
    stream.add(-HOUR, HOUR, 2000, delay=lambda _: stream.rng.exponential(HOUR))
    stream.play(12 * MINUTE, every=2 * MINUTE)
    assert not stream.seen


@pytest.mark.parametrize("labels_go_on", [False, True])
def test_the_echo_of_an_outage_in_slow_labels_raises_nothing(traffic, labels_go_on):
    stream = traffic(label_wait="4h").add(0, 5 * HOUR, 300, delay=2 * HOUR)
    stream.add(5 * HOUR, 6 * HOUR, 300 * labels_go_on, delay=2 * HOUR, logged=0)
    stream.add(6 * HOUR, 9 * HOUR, 300, delay=2 * HOUR).play(4 * HOUR, every=HOUR)
    stream.play(9 * HOUR, every=HOUR / 2)
    assert stream.seen == {"predictions_stopped"}


def test_an_outage_of_ours_is_no_silence_of_theirs(traffic):
    stream = traffic().add(0, 6 * HOUR, 200)
    stream.play(HOUR)
    stream.engine.restart().commit()
    assert not stream.play(6 * HOUR, every=2 * HOUR)
    assert not stream.seen


def scored(scores, rng, **settings):
    positive = rng.random(len(scores)) < np.argsort(np.argsort(scores)) / len(scores)
    events = [
        {"id": n, "score": score, "label": int(label)}
        for n, (score, label) in enumerate(zip(scores.tolist(), positive, strict=True))
    ]
    return report_of(events, labels=None, predictions={"label": "value.label"}, **settings)


def test_crowded_scores_name_a_range_that_cures_them():
    scores = np.random.default_rng(1).uniform(0.499, 0.501, 3000)
    crowded = scored(scores, np.random.default_rng(2))
    named = re.search(r"score_range: \[(.+?), (.+?)\]", messages(crowded)["scores_crowded"])
    cured = scored(scores, np.random.default_rng(2), score_range=[*map(float, named.groups())])
    assert not messages(cured)
    assert cured.streams["predictions"].events == len(scores)
    before, after = (next(views(report)).scores.histogram.roc_auc for report in (crowded, cured))
    assert after > before + 0.05


@pytest.mark.parametrize("values", [[0, 1], [0.1234, 0.3, 0.77777], np.linspace(0, 0.05, 999) ** 2])
def test_equal_or_small_scores_are_not_crowded(values):
    rng = np.random.default_rng(3)
    assert not messages(scored(rng.choice(values, 3000), rng))


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ({"predictions": {"model": "value.name"}}, "max_models"),
        ({"predictions": {"segments": {"shop": "value.name"}}}, "max_segment_values"),
        ({"task": "multiclass", "predictions": {"decision": "value.name"}}, "max_classes"),
    ],
)
def test_overflowing_names_name_their_limit(settings, limit):
    events = [{"id": n, "score": 0.9, "name": f"n{n}", "label": f"n{n}"} for n in range(4)]
    labels = events if "task" in settings else [event | {"label": 1} for event in events]
    assert not messages(report_of(events, labels, limits={limit: 4}, **settings))
    found = messages(report_of(events, labels, limits={limit: 3}, **settings))
    assert f"`limits.{limit}`" in found["names_overflowing"]
