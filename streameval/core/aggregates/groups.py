"""The outcomes in blocks that keep their groups whole, for the variance between those."""

from collections.abc import Collection, Iterable, Iterator
from enum import IntEnum
from typing import Any, ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.axes import Axes
from streameval.core.cases import Cases
from streameval.core.comparison.tables import Table
from streameval.core.confusion import Confusion
from streameval.core.dictionary import Name
from streameval.core.tally import FAMILY, SLOT, Entries, Tally
from streameval.core.types import SECOND, Array, Ints
from streameval.core.variance import BLOCKS, share_effects
from streameval.core.windows import Window


class Grouping(IntEnum):
    """What the outcomes of one block have in common."""

    PERIOD = 1
    """The stretch of time in which they were predicted."""
    INSTANT = 2
    """The second in which they were. It shows groups before there are many periods."""
    ENTITY = 3


_FAMILIES = Axes(grouping=None, block=BLOCKS)


def blocks_of(made_at: Ints, entity: Array | None, ids: Array) -> Iterator[tuple[Grouping, Ints]]:
    """Each outcome's block by its instant, and by its entity. With none it is a group by itself."""
    yield Grouping.INSTANT, _hashed(made_at // SECOND)
    if entity is not None:
        yield Grouping.ENTITY, np.where(entity != 0, entity % BLOCKS, ids % BLOCKS).astype(np.int64)


def _hashed(numbers: Ints) -> Ints:
    """Fibonacci hashing, which spreads events that come at a regular pace over all the blocks."""
    mixed = numbers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - BLOCKS.bit_length() + 1)).astype(np.int64)


class Groups(InProduction, frozen=True):
    """The confusion matrix of each block. A multiclass outcome is a TP if right, and else an FN."""

    kind: ClassVar = "groups/1"
    tasks: ClassVar = ("binary", "multiclass")
    period: int
    """The step of its window. Periods take the blocks in turn."""
    by_entity: bool = False

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        by_entity = "entity" in setup.fields
        return [cls(setup.production, step, by_entity) for step in {*setup.steps.values()}]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return [window for window in setup.windows() if window.step == self.period]

    def answers(self, wanted: Self, models: Collection[Name]) -> set[Any]:
        """Nothing is lost while new counts fill, since blocks only ever widen bounds."""
        return set()

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcomes = cases.outcomes
        made_at, entity = outcomes["time"], outcomes["entity"] if self.by_entity else None
        is_binary = cases.rules.task == "binary"
        cell = outcomes.matrix_cell(self.production) if is_binary else 2 * outcomes.positive + 1
        by_period = Grouping.PERIOD, made_at // self.period % BLOCKS
        for grouping, block in (by_period, *blocks_of(made_at, entity, outcomes["id_low"])):
            yield outcomes.entries(_FAMILIES.pack(grouping=grouping, block=block), cell)

    def design_effects(self, cells: Tally, *, is_binary: bool) -> tuple[float, float]:
        """Of recall and of precision: the largest that any grouping shows."""
        found = np.max([share_effects(self.matrices(cells, each)) for each in Grouping], axis=0)
        return float(found[0]), float(found[1 if is_binary else 0])

    def table(self, cells: Tally, grouping: Grouping) -> tuple[Ints, Table]:
        """The outcomes as a binary table, and the block of each of its rows."""
        cells = cells.take(_FAMILIES.read("grouping", cells.keys[FAMILY]) == grouping)
        flagged, positive = divmod(cells.keys[SLOT], 2)
        return _FAMILIES.read("block", cells.keys[FAMILY]), Table(positive, flagged, cells.sums)

    def matrices(self, cells: Tally, grouping: Grouping) -> Confusion:
        """One for each block."""
        is_own = _FAMILIES.read("grouping", cells.keys[FAMILY]) == grouping
        block = np.where(is_own, _FAMILIES.read("block", cells.keys[FAMILY]), -1)
        return Confusion(cells.table((cells.keys[SLOT], 4), (block, BLOCKS)))
