"""From the join's cases to changes of the timeline's cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np
from msgspec import Struct

from streameval.core.cases import Cases, Outcomes
from streameval.core.class_outcomes import ClassOutcomes, ClassRule, given_classes
from streameval.core.dictionary import Name
from streameval.core.events import Events, segment_numbers, starts_of_runs
from streameval.core.matching import Matches
from streameval.core.production import Production
from streameval.core.rules import Rules, known_at
from streameval.core.tally import Tally, weighing
from streameval.core.timeline.cells import (
    BY_CLASS,
    BY_CONFUSION,
    CONFUSIONS,
    SLOTS,
    WHOLE,
    Cell,
    band_and_position,
    segment_group,
)
from streameval.core.types import LONG_AGO, SECOND, Array, Floats, Ints, Mask

LATE_BINS_PER_DOUBLING = 4
"""A late label's bin is by its delay as a multiple of `label_wait`."""
SPHERE_POINTS, SPHERE_GRAIN, GOLDEN_ANGLE = 2**12, 256, float(np.pi * (3 - np.sqrt(5)))
HASH_PRIME, HASH_OFFSET = 2**31 - 1, 1_013_904_223
"""A score's hash code is squared twice modulo this prime, which never overflows 64 bits."""


class Era(Struct, frozen=True, omit_defaults=True):
    """The settings under which the predictions from some time on are counted, for good."""

    rules: Rules
    production: Production
    class_rule: ClassRule | None = None
    since: int = LONG_AGO
    has_amounts: bool = False
    hides_outcomes: bool = False
    """Whether `outcome_weight` is set."""

    def is_like(self, other: "Era", model: Name) -> bool:
        """Whether a model version's hits and misses mean the same in both."""

        def meaning(era: Era) -> tuple[object, ...]:
            rules, by_class = era.rules, era.class_rule and era.class_rule.own
            return rules.positive, rules.negative, rules.missing_is_negative, by_class

        return meaning(self) == meaning(other) and self.production.agrees(other.production, model)


def pairwise_eras(eras: Sequence[Era]) -> list[tuple[Era, int]]:
    """Each era, with the time at which it ends."""
    return list(zip(eras, [*(era.since for era in eras[1:]), -LONG_AGO], strict=False))


@dataclass(frozen=True, eq=False)
class Rows:
    """Events that each add to one cell of the timeline, as columns."""

    made_at: Ints
    known_at: Ints
    """When the service could first know of it, had each event come at its own time."""
    model: Array
    cell: Array | int
    sums: Sequence[Array | None]
    """What each adds to the four sums, as `Tally.of_rows` takes them. Unless `known_at` is the very
    array `made_at`, the measure is replaced by the label's position in its band of age."""
    segments: Sequence[tuple[int, Array]] = ()
    """Each segment's number, with each row's code in it. The code 0 is no value."""
    group: int = WHOLE
    code: Array | int = 0
    age: Ints | None = None
    """The band of each one's age, for rows that are sums. Their measure is then as it is given."""

    def changes(self, step: int, since: int = LONG_AGO, until: int = -LONG_AGO) -> Iterator[Tally]:
        """Their cells in steps of this length, for the predictions of `since` to `until`."""
        if not len(self.made_at):
            return
        seconds = step // SECOND
        known, made = (self.known_at // step + 1) * seconds, self.made_at // step * seconds
        age: Ints | int = 0 if self.age is None else self.age
        own_sums = self.sums
        if self.age is None and self.known_at is not self.made_at:
            age, position = band_and_position(self.known_at - self.made_at)
            own_sums = [
                *self.sums[:3],
                position if self.sums[0] is None else position * self.sums[0],
            ]
        in_era = (self.made_at >= since) & (self.made_at < until)
        groups = [(self.group, self.code, in_era)]
        groups += [(segment_group(n), codes, in_era & (codes > 0)) for n, codes in self.segments]
        for group, code, wanted in groups:
            slot = SLOTS.pack(code=code, group=group, age=age, cell=self.cell)
            keys, sums = [known, made, self.model, slot], own_sums
            if not wanted.all():
                keys = [np.broadcast_to(key, wanted.shape)[wanted] for key in keys]
                sums = [None if column is None else column[wanted] for column in sums]
            yield Tally.of_rows(keys, sums)


@runtime_checkable
class SummedRows(Protocol):
    """Cases that another system has already summed by the timeline's axes."""

    def timeline_rows(self, era: Era) -> Iterator[Rows]: ...


def rows_of(cases: Cases, era: Era) -> Iterator[Rows]:
    """All that the cases add to the timeline. It follows from each id's own events alone."""
    if isinstance(cases, SummedRows):
        yield from cases.timeline_rows(era)
        return
    yield from _predictions(cases, era)
    yield from _outcomes(cases, era)
    yield from _labels(cases.matches, cases.rules)


def directions(score: Floats) -> Floats:
    """A point on the unit sphere for each score, which is as good as random but the same for
    equal scores. The mean of many is near 0 unless one score has a large share.

    A Flink job finds the same point: it starts from Java's hash code of the score.
    """
    halves = np.ascontiguousarray(score + 0.0, np.float64).view(np.int32)
    mixed = (halves[::2] ^ halves[1::2]).astype(np.int64)
    for _ in range(2):
        mixed = mixed * mixed + HASH_OFFSET
        mixed -= mixed // HASH_PRIME * HASH_PRIME  # numpy divides much faster than it takes `%`.
    return np.asarray(_SPHERE.take(mixed & SPHERE_POINTS - 1, axis=1))


def _fibonacci_sphere(points: int) -> Floats:
    """Evenly spread points. They are rounded so that their sums are exact in any order."""
    height = 1 - (2 * np.arange(points) + 1) / points
    angle, radius = GOLDEN_ANGLE * np.arange(points), np.sqrt(1 - height**2)
    exact = np.array([radius * np.cos(angle), radius * np.sin(angle), height])
    return np.asarray(np.round(exact * SPHERE_GRAIN) / SPHERE_GRAIN)


_SPHERE = _fibonacci_sphere(SPHERE_POINTS)


def _predictions(cases: Cases, era: Era) -> Iterator[Rows]:
    events, is_binary = cases.predictions.events, cases.rules.task == "binary"
    time, weight = events["time"], events.columns.get("weight")
    flagged = cases.predictions.flagged(era.production) if is_binary else 0
    made = Rows(time, time, events["model"], flagged + Cell.PASSED, weighing(weight))
    made = replace(made, segments=_segments(events))
    yield made
    if era.hides_outcomes:
        observable = events["weight"] * events["outcome_weight"]
        sums = weighing(observable, count=(observable > 0).astype(np.float64))
        yield replace(made, cell=flagged + Cell.OBSERVABLE_PASSED, sums=sums, segments=())
    score, is_scored = _one_score(events)
    if is_scored.any():
        sums = [is_scored, *(directions(score) * is_scored)]
        yield replace(made, cell=Cell.SCORE_DIRECTION, sums=sums)
    if not is_binary:
        row, code = given_classes(cases, era.class_rule)
        when, sums = time[row], weighing(None if weight is None else weight[row])
        yield Rows(when, when, made.model[row], Cell.FLAGGED, sums, group=BY_CLASS, code=code)


def _one_score(events: Events) -> tuple[Floats, Mask]:
    """A number that stands for all of each prediction's scores, and whether it has any."""
    scores = events.lists_of("scores")
    by_class = scores.flat * np.sqrt(events.lists_of("scored").flat + 1.0)
    score = events["score"] + np.bincount(scores.rows, by_class, len(events))
    return score.astype(np.float64), (events["unscored"] == 0) | (scores.lengths > 0)


def _outcomes(cases: Cases, era: Era) -> Iterator[Rows]:
    outcomes = cases.outcomes
    known = class_known_at(cases.matches, cases.rules)

    def rows(of: Outcomes, cell: Array | int) -> Rows:
        segments = _segments(of.predictions.events, of.rows)
        return Rows(of["time"], known[of.rows], of.model, cell, weighing(of.weight), segments)

    if cases.rules.task == "binary":
        yield rows(outcomes, outcomes.matrix_cell(era.production))
        if era.has_amounts:
            valued, unknown = cases.by_value, cases.without_amount
            yield rows(valued, valued.matrix_cell(era.production) + Cell.TN_AMOUNT)
            yield rows(unknown, Cell.NO_AMOUNT)
        return
    yield rows(outcomes, Cell.OUTCOME)
    classes = ClassOutcomes.of(cases, era.class_rule)
    place, code, cell = classes.against_rest()
    yield (pooled := rows(outcomes.take(place), cell))
    yield replace(pooled, group=BY_CLASS, code=code, segments=())
    if cases.rules.task == "multiclass":
        wrong = np.flatnonzero(~classes.right)
        pair = CONFUSIONS.pack(actual=classes.actual + 1, predicted=classes.predicted + 1)[wrong]
        errors = rows(outcomes.take(wrong), Cell.FN)
        yield replace(errors, group=BY_CONFUSION, code=pair, segments=())


def class_known_at(matches: Matches, rules: Rules) -> Ints:
    """When each prediction's present class became known. A repeated label changes nothing.

    Where no label means negative, a prediction is a negative from the start until a label says
    otherwise. Readers know that such counts are not mature before `label_wait`.
    """
    made_at = matches.predictions["time"]
    if not matches.labelled.any():
        return made_at
    label_at = np.where(
        matches.is_corrected, matches.events["time"][matches.latest_label], matches.first_label_time
    )
    is_known_later = matches.labelled
    if rules.missing_is_negative and rules.task == "binary":
        is_known_later, label_at = matches.positive, matches.first_positive_time
    return np.where(is_known_later, known_at(made_at, label_at), made_at)


def _segments(events: Events, rows: Ints | slice = slice(None)) -> list[tuple[int, Array]]:
    return [(number, events[column][rows]) for number, column in segment_numbers(events).items()]


def _labels(matches: Matches, rules: Rules) -> Iterator[Rows]:
    """How the labels met their predictions. Already joined records have nothing to tell."""
    events, label = matches.events, matches.label_rows
    counted = events["model"][label] == 0
    cell = np.where(matches.label_matched, Cell.MATCHED_LABEL, Cell.UNMATCHED_LABEL)
    code = np.zeros(len(label), np.int64)
    if len(matches.prediction_rows) and not matches.label_matched.all():
        late, prediction = _late_labels(matches)
        time, wait = events["time"], rules.label_wait
        delay = time[label[late]] - time[prediction]
        code[late] = LATE_BINS_PER_DOUBLING * np.log2(delay / wait)
        following = np.minimum(prediction + 1, len(time) - 1)
        had_label = (events["label"][following] != 0) & (time[following] - time[prediction] <= wait)
        cell[late] = np.where(had_label, Cell.LATE_CORRECTION, Cell.LATE_LABEL)
        meaning = rules.meaning_of(events["label"])
        is_repeat = had_label & (meaning[label[late]] == meaning[label[late] - 1])
        counted[late[is_repeat]] = False
    time = matches.label_time[counted]
    yield Rows(time, time, np.zeros_like(time), cell[counted], weighing(None), code=code[counted])


def _late_labels(matches: Matches) -> tuple[Ints, Ints]:
    """The places of the unmatched labels that follow a prediction of their id, and its row."""
    events, lonely = matches.events, np.flatnonzero(~matches.label_matched)
    ids, label = np.cumsum(starts_of_runs(events["id_high"], events["id_low"])), matches.label_rows
    before = np.maximum(np.searchsorted(matches.prediction_rows, label[lonely]) - 1, 0)
    prediction = matches.prediction_rows[before]
    follows = (prediction < label[lonely]) & (ids[prediction] == ids[label[lonely]])
    return lonely[follows], prediction[follows]
