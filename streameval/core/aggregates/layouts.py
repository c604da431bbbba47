"""The layouts of cells that several aggregates share. Saved counts depend on every number here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streameval.core.axes import Axes
from streameval.core.bins import Grid
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.tally import Tally, places_in
from streameval.core.types import Ints

BY_SCORE = Axes(score_bin=None, positive=2)
MATRIX = Axes(flagged=2, positive=2)
"""Its slots are TN, FN, FP and TP. A layout that ends in these two axes holds a matrix."""


def histogram_of(cells: Tally, grid: Grid, slots: Axes = BY_SCORE) -> Histogram:
    """Takes cells of which no two have the same score bin and class."""
    return Histogram(
        grid.bins, slots.of(cells, "score_bin"), slots.of(cells, "positive"), cells.sums
    )


def matrix_of(cells: Tally) -> Confusion:
    return Confusion(MATRIX.table(cells, "flagged", "positive").reshape(-1, 4))


@dataclass(frozen=True)
class BySegment:
    """Where cells have a segment's number, and the code of its `value`."""

    slots: Axes
    first_family: int | None = None
    """That of the segment 0, if each has a family. Otherwise the slots have an axis `segment`."""

    def of(self, cells: Tally, number: int) -> tuple[Tally, Ints]:
        """One segment's cells, and the code of each one's value."""
        if self.first_family is None:
            cells = self.slots.where(cells, segment=number)
        else:
            cells = cells.family(self.first_family + number)
        return cells, self.slots.of(cells, "value")

    def among(
        self, cells: Tally, number: int, values: Sequence[Sequence[int]]
    ) -> tuple[Tally, Ints]:
        """One segment's cells, and each one's place among the values, or -1.

        A value is given as the codes that it sums.
        """
        cells, code = self.of(cells, number)
        codes, code_of_cell = np.unique(code, return_inverse=True)
        return cells, places_in(values, codes)[code_of_cell]
