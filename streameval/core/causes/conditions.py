"""The conditions that a search tries: each value of each column, and ranges of its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streameval.core.causes.slices import Column
from streameval.core.types import Floats, Ints, Mask

_QUANTILES = np.array([0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98])
"""Where a range with two edges may have them, until it has won."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """Runs of adjacent levels, numbered through all columns."""

    column: Ints
    start: Ints
    stop: Ints
    cost: Floats
    """The deviance that the best of its kind reaches by chance."""

    @property
    def is_range(self) -> Mask:
        return self.stop - self.start > 1

    def __getitem__(self, wanted: Ints | Mask | slice) -> "Conditions":
        return Conditions(*(array[wanted] for array in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Conditions"]) -> "Conditions":
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def leading(self, promise: Floats) -> list[int]:
        """The places of the most promising, in order. Neighbouring ranges are much alike, so each
        column has only its best, and the next that shares no level with it."""
        order, found = np.argsort(-promise, kind="stable"), []
        for column in np.unique(self.column):
            own = order[self.column[order] == column]
            start, stop = self.start[own], self.stop[own]
            found += [int(own[0]), *own[(start >= stop[0]) | (stop <= start[0])][:1].tolist()]
        return sorted(found, key=lambda place: -promise[place])


def conditions_on(
    columns: Sequence[Column], place: int, running: Floats, *, is_fine: bool
) -> Conditions:
    """Those on one column. `running` has the cases of all levels before each."""
    column, offset, parts = columns[place], sum(each.size for each in columns[:place]), []
    own = running[offset : offset + column.size]
    for start, stop, distinct in _runs(column, own - own[0], is_fine=is_fine):
        cost = np.full(len(start), 2 * np.log(len(columns) * max(distinct, 1)))
        parts.append(Conditions(np.full(len(start), place), start + offset, stop + offset, cost))
    return Conditions.joined(parts)


def _runs(column: Column, running: Floats, *, is_fine: bool) -> Iterator[tuple[Ints, Ints, int]]:
    """A column's values, its ranges with one edge and those with two, as their first levels and
    those after their last. With each kind, how many really different ones it has."""
    used, numbers = np.flatnonzero(np.diff(running) > 0), len(column.numbers)
    values = used[used >= numbers] if column.is_rounded else used
    yield values, values + 1, len(values)
    if not len(edges := used[used < numbers]) or (len(edges) < 3 and not column.is_rounded):
        return
    edges, kinds = edges[1:], min(len(edges), len(_QUANTILES))
    # Any number at all, against the nulls and the texts.
    whole = np.zeros(int(len(used) > len(edges) + 1), np.int64)
    start = np.concatenate([np.zeros_like(edges), edges, whole])
    stop = np.concatenate([edges, np.full(len(edges) + len(whole), numbers)])
    yield start, stop, 4 * kinds
    if not is_fine and len(edges) > len(_QUANTILES):
        places = running[edges].searchsorted(_QUANTILES * running[numbers])
        edges = np.unique(edges.take(places, mode="clip"))
    low, high = np.triu_indices(len(edges), 1)
    yield edges[low], edges[high], 2 * kinds**2
