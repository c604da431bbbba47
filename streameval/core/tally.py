"""Cells of counts: sparse sums that can be added and retracted."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from streameval.core.types import Array, Floats, Ints
from streameval.core.windows import Window

# The rows of `Tally.keys`. MODEL is a model version's code; FAMILY and SLOT are the aggregate's.
STEP, FAMILY, MODEL, SLOT = range(4)
# The rows of `Tally.sums`. MEASURE is weight times a quantity that depends on the family.
COUNT, WEIGHT, SQUARED_WEIGHT, MEASURE = range(4)

_CELLS_PER_SUM = 250_000


@dataclass(frozen=True, eq=False)
class Tally:
    """A set of cells, one a column, sorted by key.

    COUNT is whole and so exact. It alone says whether a cell is empty, so that the rounding of
    retracted weights never leaves a ratio defined that should be NaN.
    """

    keys: Ints
    sums: Floats

    @classmethod
    def empty(cls) -> "Tally":
        return cls(np.empty((4, 0), np.int64), np.empty((4, 0)))

    @classmethod
    def sum(cls, tallies: Iterable["Tally"]) -> "Tally":
        """Holds only a bounded number of the addends at a time."""
        held, unsummed = [cls.empty()], 0
        for tally in tallies:
            held.append(tally)
            unsummed += len(tally)
            if unsummed > max(_CELLS_PER_SUM, len(held[0])):
                held, unsummed = [_merged(held)], 0
        return _merged(held) if len(held) > 1 or len(held[0]) else held[0]

    @classmethod
    def concatenate(cls, tallies: Sequence["Tally"]) -> "Tally":
        """The cells of them all, neither summed nor sorted."""
        if len(tallies) <= 1:
            return tallies[0] if tallies else cls.empty()
        keys = np.concatenate([tally.keys for tally in tallies], axis=1)
        return cls(keys, np.concatenate([tally.sums for tally in tallies], axis=1))

    @classmethod
    def of_rows(cls, keys: Sequence[Array | int], sums: Sequence[Array | None]) -> "Tally":
        """Sums rows that each have the four keys, and add to the four sums.

        A key can be one number for all. A sum that is None is 1 a row for the count, the count
        for either weight, and 0 for the measure.
        """
        columns = [np.asarray(key) for key in keys]
        cell, examples = number_cells([key for key in columns if key.ndim])
        distinct = [key[examples] if key.ndim else np.full(len(examples), key) for key in columns]
        count = np.bincount(cell, sums[COUNT])
        others = [
            default if given is None else np.bincount(cell, given)
            for given, default in zip(sums[1:], (count, count, 0 * count), strict=True)
        ]
        return cls(np.array(distinct, np.int64), np.array([count, *others], np.float64))

    def __len__(self) -> int:
        return int(self.keys.shape[1])

    def __neg__(self) -> "Tally":
        return Tally(self.keys, -self.sums)

    def take(self, cells: Array | slice) -> "Tally":
        if isinstance(cells, slice):
            return Tally(self.keys[:, cells], self.sums[:, cells])
        places = np.flatnonzero(cells) if cells.dtype == np.bool_ else cells
        return Tally(self.keys.take(places, axis=1), self.sums.take(places, axis=1))

    def family(self, family: int) -> "Tally":
        return self.take(self.keys[FAMILY] == family)

    def of_models(self, codes: Sequence[int]) -> "Tally":
        """The cells of some model versions, summed as if they were one."""
        if len(codes) == 1:
            return self.by_model.get(codes[0]) or Tally.empty()
        cells = self.take(np.isin(self.keys[MODEL], codes))
        cells.keys[MODEL] = 0
        return Tally.sum([cells])

    @cached_property
    def models(self) -> list[int]:
        codes: list[int] = np.unique(self.keys[MODEL]).tolist()
        return codes

    @cached_property
    def by_model(self) -> dict[int, "Tally"]:
        cells = self.take(np.argsort(self.keys[MODEL], kind="stable"))
        return dict(cells.split(cells.keys[MODEL]))

    def table(self, *axes: tuple[Array, int]) -> Floats:
        """The sums as a dense array, indexed by their row and then by each axis.

        An axis is each cell's place on it, and its size. A cell at place -1 is left out.
        """
        sizes = [size for _, size in axes]
        places = np.array([place for place, _ in axes], np.int64)
        kept = (places >= 0).all(axis=0)
        flat = np.ravel_multi_index(tuple(places[:, kept]), np.maximum(sizes, 1))
        sums = [np.bincount(flat, row[kept], math.prod(sizes)) for row in self.sums]
        return np.array(sums, np.float64).reshape(len(sums), *sizes)

    def occupied(self) -> "Tally":
        return self.take(self.sums[COUNT] != 0)

    def at_steps(self, steps: Ints | int) -> "Tally":
        """The same cells at other steps. Cells that now share a key need a `sum`."""
        keys = self.keys.copy()
        keys[STEP] = steps
        return Tally(keys, self.sums)

    def without(self, key: int) -> "Tally":
        """The same cells with one of their keys at 0. Those that are now alike need a `sum`."""
        keys = self.keys.copy()
        keys[key] = 0
        return Tally(keys, self.sums)

    def split(self, sorted_values: Ints) -> Iterable[tuple[int, "Tally"]]:
        """The cells of each distinct value, given a value for each cell."""
        values, starts = np.unique(sorted_values, return_index=True)
        bounds = [*starts.tolist(), len(self)]
        for index, value in enumerate(values.tolist()):
            yield value, self.take(slice(bounds[index], bounds[index + 1]))


@dataclass(frozen=True)
class Entries:
    """Rows that each add one event to a cell, given as columns."""

    family: int | Ints
    time: Ints
    model: Array
    slot: Array | None = None
    weight: Floats | None = None
    measure: Floats | None = None
    count: Floats | None = None
    """How many alike events each row stands for, if not one."""
    squared_weight: Floats | None = None
    """Its mean, where the events of a row differ in weight. `weight` is then a mean too."""

    def tally(self, steps: Window) -> Tally:
        if not len(self.time):
            return Tally.empty()
        slot = 0 if self.slot is None else self.slot
        keys = steps.step_of(self.time), self.family, self.model, slot
        sums = weighing(self.weight, self.count, self.measure)
        if self.count is not None and self.squared_weight is not None:
            sums[SQUARED_WEIGHT] = self.count * self.squared_weight
        return Tally.of_rows(keys, sums)


def weighing(
    weight: Floats | None, count: Floats | None = None, measure: Floats | None = None
) -> list[Array | None]:
    """What rows add to the four sums, where each stands for `count` events of its weight."""

    def times(*factors: Floats | None) -> Array | None:
        given = [factor for factor in (count, *factors) if factor is not None]
        return reduce(np.multiply, given) if given else None

    weights = [None, None] if weight is None else [times(weight), times(weight, weight)]
    return [count, *weights, None if measure is None else times(measure, weight)]


def places_in(groups: Sequence[Sequence[int]], codes: Ints) -> Ints:
    """For each code, the index of the group that holds it, or -1.

    >>> places_in([[4], [9, 2]], np.array([2, 4, 5])).tolist()
    [1, 0, -1]
    """
    place = {code: index for index, group in enumerate(groups) for code in group}
    return np.array([place.get(code, -1) for code in codes.tolist()], np.int64)


def _merged(tallies: Sequence[Tally]) -> Tally:
    joined = Tally.concatenate(tallies)
    keys, sums = joined.keys, joined.sums
    cell, examples = number_cells(list(keys))
    total = np.array([np.bincount(cell, row, len(examples)) for row in sums], np.float64)
    changed = np.flatnonzero(total.any(axis=0))
    return Tally(keys.take(examples[changed], axis=1), total.take(changed, axis=1))


def number_cells(keys: Sequence[Array]) -> tuple[Ints, Ints]:
    """Numbers the distinct keys in order. Gives each row's number, and one row for each number.

    >>> [part.tolist() for part in number_cells([np.array([7, 2, 7]), np.array([1, 9, 1])])]
    [[1, 0, 1], [1, 2]]
    """
    rows = len(keys[0])
    flat, size = np.zeros(rows, np.int64), 1
    if not rows:
        return flat, flat
    for key in keys:
        lowest = key.min()
        span = int(key.max()) - int(lowest) + 1
        if span == 1:
            continue
        # Sorting is many times slower than a table, so first try to keep the range small.
        if not _fits_a_table(size * span, rows) and lowest >= 0:
            if squeezed := _without_fixed_bits(key, span):
                (key, span), lowest = squeezed, 0
            if size > 1 and _fits_a_table(size, rows):
                flat, size = _ranks(flat, size)
        if size * span >= 2**63:
            flat, size = _ranks(flat, size)
        flat *= span
        flat += key - lowest
        size *= span
    cell, cells = _ranks(flat, size)
    examples = np.empty(cells, np.int64)
    examples[cell] = np.arange(rows)
    return cell, examples


def _fits_a_table(size: int, rows: int) -> bool:
    return size <= 8 * rows + 4096


def _ranks(values: Ints, size: int) -> tuple[Ints, int]:
    """Each value's rank among the distinct ones, and how many those are. All are below `size`."""
    if not _fits_a_table(size, len(values)):
        distinct, ranks = np.unique(values, return_inverse=True)
        return ranks, len(distinct)
    used = np.zeros(size, np.bool_)
    used[values] = True
    distinct, numbers = np.flatnonzero(used), np.empty(size, np.int64)
    numbers[distinct] = np.arange(len(distinct))
    return numbers.take(values), len(distinct)


def _without_fixed_bits(key: Array, span: int) -> tuple[Ints, int] | None:
    """A key in the same order, less the bits that never vary, and its span if that is smaller.

    A slot packs several small numbers far apart, so most of its bits are fixed.

    >>> _without_fixed_bits(np.array([0x300, 0x101, 0x100]), span=513)
    (array([2, 1, 0]), 4)
    """
    varying = int(np.bitwise_or.reduce(key) ^ np.bitwise_and.reduce(key))
    if 2 ** varying.bit_count() >= span:
        return None
    wide, squeezed, width = key.astype(np.int64, copy=False), np.zeros(len(key), np.int64), 0
    for run in re.finditer("1+", f"{varying:b}"[::-1]):
        squeezed |= wide >> (run.start() - width) & (2 ** len(run[0]) - 1) << width
        width += len(run[0])
    return squeezed, 2**width
