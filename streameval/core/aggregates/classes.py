"""The counts of a model with several classes: in production, by segment and by score.

Each holds only occupied cells, so a class costs nothing until it occurs. A reader gives `places`,
which has for each class's code its place among the classes that are shown.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import Aggregate, OnGrid, Setup
from streameval.core.aggregates.layouts import BY_SCORE, BySegment
from streameval.core.axes import Axes
from streameval.core.cases import LEAST_LIKELIHOOD, Cases
from streameval.core.class_outcomes import (
    ClassOutcomes,
    ClassRule,
    actual_classes,
    in_cells,
    keyed,
    keys_in,
)
from streameval.core.classes import NO_CLASS, NO_CODE, ByClass, ClassCells, ClassPlaces, remainder
from streameval.core.confusion import FN, FP, TN, TP, ratio
from streameval.core.events import segment_numbers
from streameval.core.histogram import Histogram
from streameval.core.rules import SEVERAL_CLASSES
from streameval.core.tally import (
    COUNT,
    FAMILY,
    MEASURE,
    SLOT,
    WEIGHT,
    Entries,
    Tally,
)
from streameval.core.types import Ints

_MATRIX_SLOTS = Axes(predicted=None, right=2)
_AGAINST_REST = Axes(code=None, cell=4)
_BY_SEGMENT = BySegment(Axes(segment=None, value=2**32))


class OfClasses(Aggregate, frozen=True):
    """An aggregate of the classes that production gave."""

    tasks: ClassVar = SEVERAL_CLASSES
    rule: ClassRule | None = None
    """None where the classes are decided in the events."""

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.class_rule)]


class ClassMatrix(OfClasses, frozen=True):
    """The confusion matrix. The family is the actual class, and the slot has the predicted one."""

    kind: ClassVar = "classes/1"
    keeps_models_live: ClassVar = True

    def entries(self, cases: Cases) -> Iterable[Entries]:
        rows = ClassOutcomes.of(cases, self.rule)
        slot = _MATRIX_SLOTS.pack(predicted=rows.predicted, right=rows.right)
        yield cases.outcomes.take(rows.outcome).entries(rows.actual, slot)
        yield cases.outcomes.entries(NO_CODE)

    def class_codes(self, cells: Tally) -> Ints:
        return np.concatenate(self.sides(cells))

    def count(self, cells: Tally) -> float:
        """The outcomes."""
        cells = _MATRIX_SLOTS.where(cells.family(NO_CODE), predicted=NO_CODE, right=False)
        return float(cells.sums[COUNT].sum())

    def sides(self, cells: Tally) -> tuple[Ints, Ints]:
        """The code of each cell's actual class, and of its predicted one."""
        return cells.keys[FAMILY], _MATRIX_SLOTS.of(cells, "predicted")

    def read(self, cells: Tally, places: ClassPlaces) -> ClassCells:
        actual, predicted = map(places.of, self.sides(cells))
        return ClassCells(actual, predicted, _MATRIX_SLOTS.of(cells, "right") == 1, cells.sums)


class AgainstRest(OfClasses, frozen=True):
    """An aggregate of each class against the rest. The family is its code and the cell.

    True negatives are left out, since most outcomes are one for most classes. In their stead every
    outcome is counted once, under `NO_CODE`.
    """

    def class_codes(self, cells: Tally) -> Ints:
        return _AGAINST_REST.read("code", cells.keys[FAMILY])

    def rows(self, cases: Cases) -> tuple[Ints, Ints]:
        """Each row's outcome and family."""
        outcome, code, cell = ClassOutcomes.of(cases, self.rule).against_rest()
        every = np.arange(len(cases.outcomes.rows))
        family = _AGAINST_REST.pack(code=code, cell=cell)
        of_every = np.full_like(every, _AGAINST_REST.pack(code=NO_CODE, cell=TN))
        return np.append(outcome, every), np.append(family, of_every)

    def grouped(self, cells: Tally, places: ClassPlaces, group: Ints, groups: int) -> ByClass:
        """A cell whose group is -1 is left out."""
        code, cell = (_AGAINST_REST.read(axis, cells.keys[FAMILY]) for axis in ("code", "cell"))
        place = places.of(code)
        kept = (group >= 0) & ((place != NO_CLASS) | (code == NO_CODE))
        place, cell = place[kept], cell[kept]
        actual, predicted = (np.where(cell == side, NO_CLASS, place) for side in (FP, FN))
        found = ClassCells(actual, predicted, cell == TP, cells.sums[:, kept])
        return found.grouped(len(places), group[kept], groups)


class ClassSegments(AgainstRest, frozen=True):
    """Each segment value. The slot is the segment's number and the value's code."""

    kind: ClassVar = "class segments/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return super().wanted(setup) if setup.has_segments else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcome, family = self.rows(cases)
        outcomes = cases.outcomes.take(outcome)
        for number, column in segment_numbers(cases.predictions.events).items():
            yield outcomes.entries(
                family, _BY_SEGMENT.slots.pack(segment=number, value=outcomes[column])
            )

    def by_value(
        self, cells: Tally, places: ClassPlaces, number: int, values: Sequence[Sequence[int]]
    ) -> ByClass:
        """For each value of a segment. A value is given as the codes that it sums."""
        cells, place = _BY_SEGMENT.among(cells, number, values)
        return self.grouped(cells, places, place, len(values))


class ClassScores(OnGrid, frozen=True):
    """A histogram of each class's scores. A class that an event leaves out is in the lowest bin.

    | family | slot | measure |
    |---|---|---|
    | a class's code | score bin, positive | the score |
    | `NO_CODE`, for each outcome | none | the log loss, for multiclass |

    Negatives that were left out have no cell: they are the outcomes that no other cell has.
    """

    kind: ClassVar = "class scores/1"
    tasks: ClassVar = SEVERAL_CLASSES

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.grid)] if setup.has_class_scores else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcomes, events, actual = cases.outcomes, cases.predictions.events, actual_classes(cases)
        scored, scores = (events.lists_of(name)[outcomes.rows] for name in ("scored", "scores"))
        # A prediction can have a decision and no scores, as one from before `scores` was set has.
        is_multiclass = cases.rules.task == "multiclass"
        known = np.flatnonzero(scored.lengths if is_multiclass else outcomes["scores_unknown"] == 0)
        outcomes, actual = outcomes.take(known), actual[known]
        scored, scores = scored[known], scores[known]
        row, code, score = scored.rows, scored.flat, scores.flat.astype(np.float64, copy=False)
        loss = None
        if is_multiclass:
            positive = code == actual.flat[row]
            likelihood = np.bincount(row[positive], score[positive], len(actual))
            loss = -np.log(likelihood.clip(LEAST_LIKELIHOOD, 1 - LEAST_LIKELIHOOD))
        else:
            positive = keys_in(keyed(scored), keyed(actual))
        left_out = ~keys_in(keyed(actual), row[positive] << 32 | code[positive])

        slot = BY_SCORE.pack(score_bin=self.grid.bins.of(score), positive=positive)
        yield outcomes.take(row).entries(in_cells(code), slot, score)
        missed = outcomes.take(actual.rows[left_out])
        lowest = BY_SCORE.pack(score_bin=np.zeros_like(missed.rows), positive=True)
        yield missed.entries(in_cells(actual.flat[left_out]), lowest)
        yield outcomes.entries(NO_CODE, measure=loss)

    def class_codes(self, cells: Tally) -> Ints:
        codes: Ints = cells.keys[FAMILY]
        return codes

    def histograms(self, cells: Tally, codes: Iterable[int]) -> Iterator[Histogram]:
        """One for each class."""
        outcomes = cells.family(NO_CODE).sums.sum(axis=1)
        for code in codes:
            own = cells.take(slice(*np.searchsorted(cells.keys[FAMILY], [code, code + 1])))
            own = own.take(own.keys[SLOT] > 0)
            lowest = remainder(outcomes, own.sums.sum(axis=1))
            lowest[MEASURE] = lowest[WEIGHT] * self.grid.score_range[0]
            slots = np.append(0, own.keys[SLOT])
            score_bin, positive = (BY_SCORE.read(axis, slots) for axis in ("score_bin", "positive"))
            yield Histogram(
                self.grid.bins, score_bin, positive, np.column_stack([lowest, own.sums])
            )

    def log_loss(self, cells: Tally) -> float:
        sums = cells.family(NO_CODE).sums.sum(axis=1)
        return float(ratio(sums[MEASURE], sums[WEIGHT]))
