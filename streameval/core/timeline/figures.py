"""The timeline's cells as dense arrays, from which readers take matrices and volumes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from streameval.core.confusion import FP, TN, Confusion
from streameval.core.tally import FAMILY, SLOT, Tally
from streameval.core.timeline.cells import SLOTS, Cell, Cells
from streameval.core.types import Array, Floats

_KINDS = Cell.NO_AMOUNT + 1
"""Later kinds of cell are left out here. Read those with `Cells.where`."""


def at_any_age(found: Iterable[Cells]) -> Cells:
    """The cells that `Figures` reads, summed within each period whatever their labels' age."""

    def ageless(cells: Cells) -> Tally:
        cells = cells.take(cells.cell < _KINDS)
        tally = cells.tally.without(FAMILY)
        tally.keys[SLOT] -= SLOTS.pack(age=cells.age)
        return tally

    return Cells(Tally.sum(map(ageless, found)).occupied())


@dataclass(frozen=True, eq=False)
class Figures:
    """Every count of some predictions, or of an array of sets of them."""

    sums: Floats
    """Indexed by the rows of `Tally.sums`, then by `Cell`, then by set."""

    @classmethod
    def of(cls, cells: Cells, *axes: tuple[Array, int]) -> "Figures":
        """Along these axes, as `Tally.table` takes them."""
        kind = np.where(cells.cell < _KINDS, cells.cell, -1)
        return cls(cells.tally.table((kind, _KINDS), *axes))

    def __getitem__(self, sets: Array | int | slice) -> "Figures":
        return Figures(self.sums[:, :, sets])

    @property
    def matrices(self) -> Confusion:
        """With several classes they have no true negatives."""
        return Confusion(self.sums[:, Cell.TN : Cell.TP + 1])

    @property
    def amounts(self) -> Confusion:
        return Confusion(self.sums[:, Cell.TN_AMOUNT : Cell.TP_AMOUNT + 1])

    @property
    def made(self) -> Confusion:
        """The predictions, as matrices of which only the decisions mean something."""
        return self._by_decision(Cell.PASSED, Cell.FLAGGED)

    def sampled_like(self, whole: "Figures") -> Confusion:
        """`matrices`, with bounds that know how the whole version's outcomes were sampled."""
        observable = whole._by_decision(Cell.OBSERVABLE_PASSED, Cell.OBSERVABLE_FLAGGED)
        return self.matrices.sampled_like(observable, whole.made)

    def total(self, row: int, *kinds: Cell) -> Floats:
        """One of the four sums, over some kinds of cell."""
        return np.asarray(self.sums[row, list(kinds)].sum(axis=0))

    def _by_decision(self, passed: Cell, flagged: Cell) -> Confusion:
        sums = np.zeros_like(self.matrices.sums)
        sums[:, TN], sums[:, FP] = self.sums[:, passed], self.sums[:, flagged]
        return Confusion(sums)
