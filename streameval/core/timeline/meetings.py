"""How labels and predictions met, read from the timeline for the problems of the join."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streameval.core.health import REMEMBERED_DAYS
from streameval.core.rules import Rules
from streameval.core.tally import COUNT
from streameval.core.timeline.cells import AGE_LIMITS, Cell, Cells
from streameval.core.timeline.counting import LATE_BINS_PER_DOUBLING
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import DAY, HOUR, MINUTE, Array, Floats, Ints

_BY_THE_MINUTE = 2 * HOUR
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class Meetings:
    """The predictions and labels of each occupied step, at their own times, the oldest first."""

    starts: Ints
    ends: Ints
    predictions: Floats
    matched: Floats
    unmatched: Floats
    """The labels whose id no remembered prediction has."""
    late_corrections: Floats
    """Those that came after `label_wait`, and differ from the label that counts."""
    late_by_delay: Floats
    """By the bin of its delay and then by step, each first label that came after `label_wait`."""

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, steps: slice) -> "Meetings":
        return Meetings(*(column[..., steps] for column in vars(self).values()))

    @property
    def late(self) -> Floats:
        return np.asarray(self.late_by_delay.sum(axis=0))

    def waits_to_hold(self, share: float) -> float:
        """How many times longer `label_wait` must be for this share of the late labels to count."""
        reached = np.cumsum(self.late_by_delay.sum(axis=1))
        late_bin = int(np.searchsorted(reached, share * reached[-1]))
        return float(2 ** ((late_bin + 1) / LATE_BINS_PER_DOUBLING))


@dataclass(frozen=True, eq=False)
class Labelling:
    """The recent past of a timeline, as the problems read it. Nothing is read until they ask."""

    timeline: Timeline
    rules: Rules
    coverage_window: int | None
    """How far back `coverage` goes. None is as far as `meetings`."""
    shadows: Collection[int]
    """The codes of the models that take no action, and so have no bearing on the labels."""
    since: int | None = None
    """The earliest instant that it will be read `as_of`, if that is before the timeline's."""
    is_whole_history: bool = False

    @cached_property
    def meetings(self) -> Meetings:
        cells, edges = self._cells, self._edges
        step = (cells.period, len(edges) - 1)
        by_cell = cells.tally.table((cells.cell, len(Cell)), step)[COUNT].clip(min=0)
        late = cells.where(cell=Cell.LATE_LABEL)
        bins = (late.code, int(late.code.max(initial=0)) + 1)
        columns: tuple[Array, ...] = (
            *(edges[:-1], edges[1:], by_cell[Cell.PASSED] + by_cell[Cell.FLAGGED]),
            *by_cell[[Cell.MATCHED_LABEL, Cell.UNMATCHED_LABEL, Cell.LATE_CORRECTION]],
            late.tally.table(bins, (late.period, step[1]))[COUNT].clip(min=0),
        )
        is_used = by_cell[Cell.PASSED : Cell.FLAGGED + 1].any(0) | by_cell[
            Cell.MATCHED_LABEL :
        ].any(0)
        return Meetings(*(column[..., is_used] for column in columns))

    def as_of(self, time: int) -> Meetings:
        """Those that a service had at an earlier instant."""
        bounds = self.meetings.ends.searchsorted([time - self._memory, time], side="right")
        return self.meetings[slice(*bounds)]

    def coverage(self, *, settled: bool = False) -> Floats:
        """The predictions by whether they were flagged, and then by whether they have a label.

        Where no label means negative, only a positive is a label. `settled` takes the
        predictions whose wait is over.
        """
        end = self.timeline.now - self.rules.label_wait * settled
        is_inside = self._edges[:-1] < end
        if self.coverage_window and not self.is_whole_history:
            is_inside &= self._edges[1:] > end - self.coverage_window
        counts = self._by_cell[:, is_inside].sum(axis=1)
        labelled = counts[[Cell.FN, Cell.TP]]
        if not self.rules.missing_is_negative:
            labelled = labelled + counts[[Cell.TN, Cell.FP]]
        return np.array([counts[[Cell.PASSED, Cell.FLAGGED]] - labelled, labelled]).T.clip(min=0)

    @cached_property
    def usual_delay(self) -> int:
        """The age by which nearly all labels have come."""
        outcomes = self._cells.take(self._cells.cell <= Cell.TP)
        reached = np.bincount(outcomes.age, outcomes.sums[COUNT], len(AGE_LIMITS)).cumsum()
        return int(
            min(AGE_LIMITS[reached.searchsorted(_NEARLY_ALL * reached[-1])], self.rules.label_wait)
        )

    @cached_property
    def _by_cell(self) -> Floats:
        cells = self._cells.take(~np.isin(self._cells.model, list(self.shadows)))
        steps = (cells.period, len(self._edges) - 1)
        return np.asarray(cells.tally.table((cells.cell, len(Cell)), steps)[COUNT])

    @cached_property
    def _cells(self) -> Cells:
        return Cells.joined(self.timeline.over(self._edges))

    @property
    def _memory(self) -> int:
        return max(REMEMBERED_DAYS * DAY, 2 * self.rules.label_wait)

    @cached_property
    def _edges(self) -> Ints:
        timeline, now = self.timeline, self.timeline.now
        since, first = now if self.since is None else self.since, min(timeline.first_day, now - 1)
        reach = max(self._memory, (self.coverage_window or 0) + self.rules.label_wait)
        start = first if self.is_whole_history else max(since - reach, first)
        hours = timeline.edges(start, now, HOUR)
        minutes = timeline.edges(max(since - _BY_THE_MINUTE, start), now, MINUTE)
        return np.union1d(hours[hours < minutes[-1]], minutes)
