"""Random streams, interleavings, batch sizes and restarts give what the rules say."""

import math
import random
from dataclasses import dataclass

import pytest

from streameval.engine.view import views
from tests.support import brute_force
from tests.support.evaluating import records_of

WINDOWS = {"1m": 60, "2m": 120, "all": math.inf}
THRESHOLDS = {"b": 0.3, "b@2": 0.123456789}
CANDIDATES = [0, 0.3, 0.5, 0.123456789, 1]
DURATION = 600


@dataclass
class Case:
    wait: int
    lateness: int
    missing_label: str
    window_by: str
    inclusive: bool
    weighted: bool
    joined: bool
    logged: str | None
    """The key by which events say what production did."""
    amounts: bool
    holdout: bool

    @classmethod
    def draw(cls, chance):
        missing_label, window_by = chance.choice(
            [("ignore", "outcome"), ("ignore", "prediction"), ("negative", "outcome")]
        )
        flags = (chance.random() < share for share in (0.5, 0.3, 0.15))
        waits = chance.choice([3, 12, 30, 120]), chance.choice([0, 5, 40])
        flags, logged = [*flags], chance.choice([None, None, "decision", "threshold"])
        return cls(*waits, missing_label, window_by, *flags, logged, *chance.choices([0, 1], k=2))

    @property
    def settings(self):
        weight = {"weight": "value.weight"} if self.weighted else {}
        paths = {"model": "value.model", "version": "value.version", "id": "value.id"}
        label = {"label": "value.label"} if self.joined else {}
        weight |= {"amount": "value.amount"} if self.amounts else {}
        paths |= (
            {self.logged: f"value.{self.logged}", "score": "value.score"} if self.logged else {}
        )
        paths |= {"outcome_weight": "value.outcome_weight"} if self.holdout else {}
        return {
            "predictions": paths | weight | label | {"segments": {"shop": "value.shop"}},
            "labels": None if self.joined else weight,
            "label_wait": f"{self.wait}s",
            "max_lateness": f"{self.lateness}s",
            "missing_label": self.missing_label,
            "window_by": self.window_by,
            "positive_when": ">=" if self.inclusive else ">",
            "windows": list(WINDOWS),
            "threshold": THRESHOLDS,
            "thresholds": CANDIDATES,
            "flagged": ["block", "review"] if self.logged == "decision" else None,
            "costs": {"fp": 2, "fn": "amount" if self.amounts else 7},
        }

    def flags(self, prediction):
        """Whether production flagged it."""
        name = "{model}@{version}".format(**prediction)
        own = THRESHOLDS.get(name, THRESHOLDS.get(prediction["model"]))
        if own is None and self.logged == "decision":
            return prediction["decision"] != "allow"
        threshold = own or prediction.get("threshold", 0.5)
        return brute_force.above(threshold, self.inclusive)(prediction)


def deliveries(case, chance):
    """Events with the watermark at which each is read: early, on time, or as late as is allowed."""
    ids = chance.choice([4, 30, 150])
    # Coarse times make ties, which the partitions must break.
    stream, tick = [], chance.choice([0.5, 10])
    for _ in range(500):
        event = {"id": chance.randrange(ids), "at": chance.randrange(int(DURATION / tick)) * tick}
        event["partition"] = chance.randrange(3)
        if case.amounts:
            event["amount"] = chance.choice([None, 0, 0.25, 19.99, 5000])
        if case.weighted:
            event["weight"] = chance.choice([0.1, 1, 2.5, 217])
        is_prediction = case.joined or chance.random() < 0.5
        if is_prediction:
            event["score"] = chance.choice([*CANDIDATES, chance.random(), chance.random()])
            event |= {"model": chance.choice("ab"), "version": chance.choice("12")}
            event["shop"] = chance.choice("xyz")
            if case.holdout:
                event["outcome_weight"] = chance.choice([0, 1, 4])
            # A model with a threshold of its own may log nothing.
            if case.logged and (event["model"] == "a" or chance.random() < 0.5):
                logged = ["allow", "block", "review"] if case.logged == "decision" else CANDIDATES
                event[case.logged] = chance.choice(logged)
        if case.joined or not is_prediction:
            event["label"] = chance.randrange(2)
        delay = chance.choice([0, case.lateness, chance.uniform(-50, case.lateness)])
        stream.append((event["at"] + delay, is_prediction, event))
    return sorted(stream, key=lambda delivery: delivery[0])


@pytest.mark.parametrize("seed", range(60))
def test_the_engine_equals_brute_force(engine_with, seed):
    chance = random.Random(seed)
    case = Case.draw(chance)
    engine, unread = engine_with(**case.settings), deliveries(case, chance)
    predictions, labels = [], []
    # Even instants are on the edge of a step of every window, where counts are exact.
    for now in [*sorted(chance.sample(range(0, DURATION, 2), 14)), DURATION + 60, DURATION + 400]:
        due = [delivery for delivery in unread if delivery[0] <= now]
        unread = unread[len(due) :]
        while due:
            size = chance.choice([1, 7, 50, 500])
            batch, due = due[:size], due[size:]
            new = [
                [event for _, kind, event in batch if kind is wanted] for wanted in (True, False)
            ]
            records = [
                records_of(topic, own, partition)
                for topic, events in zip(("predictions", "labels"), new, strict=True)
                for partition in chance.sample(range(3), 3)
                if (own := [event for event in events if event["partition"] == partition])
            ]
            join = engine.advance(batch[0][0] - 0.001).evaluator.join
            join.count(join.decode(records))
            predictions += new[0]
            labels += new[0] if case.joined else new[1]
        engine.advance(now).commit()
        if chance.random() < 0.15:
            engine.restart()
        assert_equal(engine.report(), case, predictions, labels, now)
    assert engine.recountable_from > 0, "nothing expired"


def assert_equal(report, case, predictions, labels, now):
    if case.joined:
        labels = [label | {"weight": 1} for label in labels]
    outcomes = brute_force.outcomes(
        predictions, labels, case.wait, case.missing_label, case.window_by
    )
    counted = brute_force.labelled(predictions, labels, case.wait)
    by_name = {(view.model, view.version, view.window): view for view in views(report)}
    assert not any(totals.rejected for totals in report.streams.values())

    reported = brute_force.provisional(predictions, labels, case.wait)

    for window, length in WINDOWS.items():
        for name in ("a1", "a2", "b1", "b2"):

            def holds(prediction, at, name=name, length=length):
                is_own = prediction["model"] + prediction["version"] == name
                return is_own and brute_force.in_window(at, now, length)

            own = [outcome for outcome in outcomes if holds(outcome.prediction, outcome.at)]
            made = [(p, bool(its_labels)) for p, its_labels in counted if holds(p, p["at"])]
            if (view := by_name.get((*name, window))) is None:
                assert not own and not made
                continue
            assert_outcomes_equal(view, own, case)
            assert_predictions_equal(view, made, case)
            firsts = [(p, max(p["at"], its[0]["at"])) for p, its in counted if its]
            assert_delays_equal(view, [at - p["at"] for p, at in firsts if holds(p, at)])
            if case.missing_label == "negative":
                early = [outcome for outcome in reported if holds(outcome.prediction, outcome.at)]
                assert_matrices_equal(view.provisional, view.provisional_segments, early, case)

        dated = [label for label in labels if brute_force.in_window(label["at"], now, length)]
        scored = brute_force.by_id(predictions)
        unmatched = sum(
            all(abs(p["at"] - label["at"]) > case.wait for p in scored[label["id"]])
            for label in dated
        )
        assert report.labels(window) == (len(dated), unmatched)

    waiting = [
        p for p, own in counted if not own and brute_force.in_window(p["at"], now, case.wait)
    ]
    assert report.pending_predictions == len(waiting)
    assert report.streams["predictions"].duplicates == len(predictions) - len(counted)


def cells(matrix):
    return pytest.approx([float(cell) for cell in matrix.cells.values()], rel=1e-9, abs=0)


def assert_outcomes_equal(view, outcomes, case):
    assert_matrices_equal(view.production, view.segments, outcomes, case)
    for threshold in CANDIDATES:
        expected = brute_force.confusion(outcomes, threshold, case.inclusive)
        assert expected == cells(view.scores.by_threshold[view.scores.thresholds.index(threshold)])

    def cost(flags):
        _, false_alarms, misses, _ = brute_force.confusion_by(flags, outcomes)
        missed_value = brute_force.confusion_by(flags, outcomes, by_amount=True)[2]
        return pytest.approx(2 * false_alarms + (missed_value if case.amounts else 7 * misses))

    assert view.cost == cost(case.flags)
    at_edge = view.scores.cost_curve[view.scores.sweep.bins.edge_index(0.3)]
    assert at_edge == cost(brute_force.above(0.3, case.inclusive))
    if case.amounts:
        expected = brute_force.confusion_by(case.flags, outcomes, by_amount=True)
        assert [*map(float, view.by_amount.cells.values())] == pytest.approx(expected, rel=1e-6)
        assert view.without_amount == sum(outcome.amount is None for outcome in outcomes)


def assert_matrices_equal(whole, segments, outcomes, case):
    assert brute_force.confusion_by(case.flags, outcomes) == cells(whole)
    shops, matrices = segments["shop"]
    assert {outcome.prediction["shop"] for outcome in outcomes} <= set(shops)
    for index, shop in enumerate(shops):
        own = [outcome for outcome in outcomes if outcome.prediction["shop"] == shop]
        assert brute_force.confusion_by(case.flags, own) == cells(matrices[index].pooled)


def assert_predictions_equal(view, made, case):
    def share(part, whole):
        return pytest.approx(part / whole if whole else math.nan, nan_ok=True)

    assert view.predictions == len(made)
    weights = [(case.flags(p), p.get("weight", 1)) for p, _ in made]
    flagged_weight = sum(weight for flagged, weight in weights if flagged)
    assert view.made.flagged_ratio == share(flagged_weight, sum(weight for _, weight in weights))
    for predicted, flagged in (("positive", True), ("negative", False)):
        has_label = [labelled for p, labelled in made if case.flags(p) == flagged]
        assert view.made.label_coverage[predicted] == share(sum(has_label), len(has_label))


def assert_delays_equal(view, delays):
    for share in (0.5, 0.95):
        exact = sorted(delays)[math.ceil(share * len(delays)) - 1] if delays else math.nan
        assert view.label_delay_seconds(share) == pytest.approx(exact, rel=0.02, nan_ok=True)
