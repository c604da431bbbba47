"""The confusion matrix in production, for each value of each segment."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.aggregates.layouts import BySegment
from streameval.core.axes import Axes
from streameval.core.cases import Cases, Outcomes
from streameval.core.confusion import Confusion
from streameval.core.rules import ALL_TASKS
from streameval.core.tally import COUNT, Entries, Tally
from streameval.core.types import Ints
from streameval.core.windows import Window

_FIRST_FAMILY = 16
_SLOTS = Axes(value=None, cell=4)
_LAYOUT = BySegment(_SLOTS, _FIRST_FAMILY)


class Segments(InProduction, frozen=True):
    """Each segment has a family, whose slots are the value's code and the matrix's cell."""

    kind: ClassVar = "segments/1"
    tasks: ClassVar = ALL_TASKS

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.production)] if setup.has_segments else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        for number, outcomes, codes in self._outcomes(cases).by_segment():
            slot = _SLOTS.pack(value=codes, cell=outcomes.matrix_cell(self.production))
            yield outcomes.entries(_FIRST_FAMILY + number, slot)

    def segment_codes(self, cells: Tally, number: int) -> Ints:
        return _LAYOUT.of(cells, number)[1]

    def count(self, cells: Tally, number: int) -> float:
        """The outcomes that have a value in a segment."""
        cells, codes = _LAYOUT.of(cells, number)
        return float(cells.sums[COUNT, codes > 0].sum())

    def matrices(self, cells: Tally, number: int, values: Sequence[Sequence[int]]) -> Confusion:
        """One matrix for each value of a segment. A value is given as the codes that it sums."""
        cells, place = _LAYOUT.among(cells, number, values)
        return Confusion(cells.table((_SLOTS.of(cells, "cell"), 4), (place, len(values))))

    def _outcomes(self, cases: Cases) -> Outcomes:
        return cases.outcomes


class ProvisionalSegments(Segments, frozen=True):
    """The same for the positives as they are reported, under `missing_label: negative`."""

    kind: ClassVar = "provisional segments/1"
    tasks: ClassVar = ("binary",)

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return super().wanted(setup) if setup.rules.missing_is_negative else []

    def windows(self, setup: Setup) -> Iterable[Window]:
        return setup.windows(eager=True)

    def _outcomes(self, cases: Cases) -> Outcomes:
        return cases.provisional


class PredictionSegments(Segments, frozen=True):
    """The same for the predictions as they are made, labelled or not. Each is a TN or an FP."""

    kind: ClassVar = "prediction segments/1"

    def windows(self, setup: Setup) -> Iterable[Window]:
        return setup.windows(eager=True)

    def _outcomes(self, cases: Cases) -> Outcomes:
        return replace(cases.made, positive=np.zeros_like(cases.made.positive))
