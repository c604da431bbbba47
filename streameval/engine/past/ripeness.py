"""How much of a period's labels should have come by now, going by how earlier ones came."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.tally import COUNT, FAMILY, Tally
from streameval.core.timeline.cells import Cell, Cells
from streameval.core.timeline.maturity import Maturity
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import DAY, Floats, Ints, Mask
from streameval.engine.past.spans import Past

SETTLED_SHARE = 0.98
"""With this share of each kind of outcome in, the rest cannot move a rate by a point."""
_USUAL_SHARE = 0.95
_RECENT_STEPS = 48
"""Of each tier. A step's age is then known to within a few percent."""
_LEARNED_FROM = 56 * DAY
"""Before the wait. Labels may have come at another pace longer ago."""
_OUTCOMES = (Cell.TN, Cell.FN, Cell.FP, Cell.TP)


class Ripe(NamedTuple):
    """For each of some periods."""

    matured: Floats
    """The share of its eventual labels that should have come. NaN if that cannot be known."""
    settled: Mask
    """Whether its rates are as good as final. Misses can lag when most labels are in."""


class Ripeness:
    """What a timeline says of the pace of its labels. All model versions share the labels."""

    def __init__(self, past: Past) -> None:
        settings, timeline = past.settings, past.timeline
        self._rules, self._now = settings.rules, timeline.now
        self._has_predictions = past.has_predictions
        self._waits = past.has_predictions and settings.labels is not None and bool(past.held)
        if past.held and self._waits:
            self._edges = _ageing_edges(timeline, past.held.start)
            found = (cells.tally.without(FAMILY) for cells in timeline.over(self._edges))
            self._cells = Cells(Tally.sum(found).occupied())

    def of(self, models: tuple[int, ...], starts: Ints, ends: Ints) -> Ripe:
        """For periods of the predictions of some model versions."""
        is_final = ends + self._rules.label_wait <= self._now
        if not self._waits:
            matured = np.full(len(starts), 1.0 if self._has_predictions else np.nan)
            return Ripe(
                matured, is_final | self._has_predictions | (not self._rules.missing_is_negative)
            )
        cells = self._cells.where(model=models)
        made = self._by_step(cells, Cell.PASSED, Cell.FLAGGED)
        # No more labels can come than there are predictions without one.
        least = np.nan_to_num(ratio(self._by_step(cells, *self._label_kinds), made)).clip(max=1)

        def share(by_step: Floats) -> Floats:
            missing = made * (1 - np.maximum(by_step, least))
            found = 1 - ratio(self._within(missing, starts, ends), self._within(made, starts, ends))
            unweighted = np.interp((starts + ends) / 2, self._middles, by_step)
            return np.where(is_final, 1, np.where(np.isnan(found), unweighted, found)).clip(0, 1)

        overall, slowest = self._shares
        return Ripe(share(overall), share(slowest) >= SETTLED_SHARE)

    @property
    def usual_delay(self) -> int:
        """How long after a prediction its outcome has nearly always entered the windows."""
        if not (self._waits and self._rules.dated_by_label):
            return self._rules.shortest_delay
        return self._maturity(*self._label_kinds).age_with(_USUAL_SHARE)

    @property
    def _label_kinds(self) -> tuple[Cell, ...]:
        """The cells that one label adds to. Where none means negative, only positives have one."""
        if self._rules.missing_is_negative:
            return Cell.FN, Cell.TP
        return _OUTCOMES if self._rules.task == "binary" else (Cell.OUTCOME,)

    @cached_property
    def _middles(self) -> Ints:
        return np.asarray((self._edges[:-1] + np.minimum(self._edges[1:], self._now)) // 2)

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """For each step: of all labels, and of the kind of outcome that is furthest behind."""
        ages = self._now - self._middles
        overall = self._maturity(*self._label_kinds).at(ages)
        rules = self._rules
        kinds = (Cell.FN, Cell.TP) if rules.missing_is_negative else (Cell.FN, Cell.TP, Cell.FP)
        seen = (kind for kind in kinds if (self._cells.cell == kind).any())
        return overall, np.min([overall, *(self._maturity(kind).at(ages) for kind in seen)], axis=0)

    def _maturity(self, *kinds: Cell) -> Maturity:
        wait, ages = self._rules.label_wait, self._now - self._middles
        cells = self._cells.where(cell=kinds)
        if not len(cells):
            # Until one has come, labels are taken to come evenly through the wait.
            return Maturity(np.array([wait]), np.array([0.0, 1.0]))
        youngest = max(ages[cells.period.max()], wait)
        cells = cells.take(ages[cells.period] <= youngest + _LEARNED_FROM)
        oldest = self._now - self._edges[self._cells.period.min()]
        return Maturity.of(cells, kinds, ages, wait).seen_up_to(int(oldest), wait)

    def _by_step(self, cells: Cells, *kinds: Cell) -> Floats:
        own = cells.where(cell=kinds)
        return np.bincount(own.period, own.sums[COUNT], len(self._edges) - 1).astype(np.float64)

    def _within(self, by_step: Floats, starts: Ints, ends: Ints) -> Floats:
        totals = np.append(0, by_step.cumsum())
        return np.asarray(
            np.interp(ends, self._edges, totals) - np.interp(starts, self._edges, totals)
        )


_KNOWN: WeakKeyDictionary[Timeline, Ripeness] = WeakKeyDictionary()


def ripeness_of(past: Past) -> Ripeness:
    """It is worked out once for all the readers of one report."""
    if (known := _KNOWN.get(past.timeline)) is None:
        known = _KNOWN[past.timeline] = Ripeness(past)
    return known


def _ageing_edges(timeline: Timeline, start: int) -> Ints:
    """Days, and steps that shorten toward the present."""
    steps = sorted({tier.step for tier in timeline.held_from})
    recent = {step: max(start, timeline.now - _RECENT_STEPS * step) for step in steps}
    pieces = [
        timeline.edges(since, timeline.now, step) for step, since in (recent | {DAY: start}).items()
    ]
    edges = np.unique(np.concatenate([[start], *pieces]))
    return edges[(edges >= start) & (edges <= timeline.now)]
