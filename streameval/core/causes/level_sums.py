"""Two periods' cases, summed by the levels of their columns, so that any slice is quickly read."""

import numpy as np

from streameval.core.causes.conditions import Conditions, conditions_on
from streameval.core.causes.contrast import Contrast, Periods, Standard, Sums, straying_of
from streameval.core.causes.slices import Condition, Trials
from streameval.core.types import Floats

_BLOCKS = 14
"""The stretches of the earlier period, whose rates show how much the stream strays."""


class LevelSums:
    """The sums of the slices of a period and of an earlier one."""

    def __init__(
        self, now: Trials, before: Trials, rates: tuple[Floats, Floats] | None = None
    ) -> None:
        """`rates` are those to expect of each period's cases, by default the same for all."""
        self.now, self.before = now, before
        self.usual = Sums.total(before if len(before) else now).rate
        self._offsets = np.cumsum([0, *(column.size for column in now.columns)])
        of_now, of_before = rates or (self.usual, self.usual)
        self._mix = now.weight * of_now, before.weight * of_before, now.weight * of_now**2
        mix = np.array([[each.sum()] for each in self._mix])
        self.whole = Periods(Sums.total(now), Sums.total(before), mix)
        self.standard = Standard(straying=self._straying())
        self._running = self._running_sums(None)

    def of(self, conditions: Conditions, within: Conditions | None = None) -> Periods:
        """Of the cases that meet each of some conditions, and another one too."""
        running = self._running if within is None else self._running_sums(within)
        return running[conditions.stop] - running[conditions.start]

    def contrast(self, part: Periods, prior: Floats | float = 0) -> Contrast:
        return Contrast(part, self.whole, prior, self.standard)

    def conditions(self, place: int, *, is_fine: bool = False) -> Conditions:
        """Those to try on one column."""
        return conditions_on(self.now.columns, place, self._running.now.cases, is_fine=is_fine)

    def spelled(self, condition: Conditions) -> Condition:
        place = int(condition.column[0])
        column, offset = self.now.columns[place], self._offsets[place]
        return column.condition(int(condition.start[0] - offset), int(condition.stop[0] - offset))

    def _running_sums(self, within: Conditions | None) -> Periods:
        """The sums of all levels before each, of the cases that meet a condition."""
        size, columns, tables, places = int(self._offsets[-1]) + 1, len(self.now.columns), [], []
        for trials in (self.now, self.before):
            rows = np.arange(len(trials))
            if within is not None:
                level = trials.levels[:, within.column[0]] + self._offsets[within.column[0]]
                rows = rows[(level >= within.start) & (level < within.stop)]
            keys = (trials.levels[rows] + self._offsets[:-1] + 1).ravel()
            is_miss, weight = trials.is_miss[rows], trials.weight[rows]
            sums = Sums.by_group(keys, size, is_miss.repeat(columns), weight.repeat(columns))
            tables.append(Sums(sums.table.cumsum(axis=1)))
            places.append((keys, rows))
        mix = [
            np.bincount(keys, np.repeat(each[rows], columns), size)
            for (keys, rows), each in zip((*places, places[0]), self._mix, strict=True)
        ]
        return Periods(tables[0], tables[1], np.cumsum(mix, axis=1, dtype=np.float64))

    def _straying(self) -> float:
        if not len(before := self.before):
            return 0
        since = before.made_at - before.made_at.min()
        block = since * _BLOCKS // (since.max() + 1)
        blocks = Sums.by_group(block, _BLOCKS, before.is_miss, before.weight)
        expected = np.bincount(block, self._mix[1], _BLOCKS).astype(np.float64)
        return straying_of(blocks, expected, self.whole.before)
