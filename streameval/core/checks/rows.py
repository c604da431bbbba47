"""From a table's cells to the series of one rate at one look."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.ageing import Ageing, ageing_of
from streameval.core.checks.check import Subject
from streameval.core.checks.forecast import hour_of_week
from streameval.core.checks.panel import Scene, with_forerunners
from streameval.core.checks.series import Sample, Series, Weights
from streameval.core.checks.table import StepTable
from streameval.core.confusion import Confusion
from streameval.core.tally import COUNT, SQUARED_WEIGHT, WEIGHT
from streameval.core.timeline.cells import Cell
from streameval.core.types import HOUR, Floats, Ints, Mask

_CERTAIN = 1.25
"""A step is learned from once its age leaves less doubt than this factor on its odds."""


class RateRows:
    """A panel's series, with the steps that may not be judged left empty.

    For a macro average a row is a version, whose classes are weighted to count alike.
    """

    def __init__(
        self, scene: Scene, wholes: StepTable, pattern: Floats | None, *, is_macro: bool
    ) -> None:
        self.scene, self._wholes, self._pattern, self._is_macro = scene, wholes, pattern, is_macro
        self._panel, self._table = scene.panel, scene.panel.table
        self._watch, self._look = scene.watch, scene.look

    @cached_property
    def series(self) -> Series:
        swing = None
        if self._pattern is not None:
            edges = self.scene.edges
            swing = np.where(np.diff(edges) <= HOUR, self._pattern[:, hour_of_week(edges[:-1])], 1)
        if (low := self.ageing.low) is not None:
            swing = low * np.ones((len(self.scene.subjects), 1)) if swing is None else low * swing
        return self._series(self.scene, self._balanced() if self._is_macro else self._steps, swing)

    @cached_property
    def classes(self) -> Series:
        """For a macro average, the table's own rows."""
        return self._series(Scene(self._panel, self._look, self._table.subjects), self._steps, None)

    @cached_property
    def ageing(self) -> Ageing:
        """That of all whole versions together, for this table's steps."""
        rules, edges, now = self._panel.policy.rules, self.scene.edges, self._look.now
        if self._is_final_only:
            return Ageing(delay=rules.label_wait)
        steps = self._wholes.steps_until(now)
        found = ageing_of(self._wholes, self._watch, steps, now, rules.label_wait)
        if found.low is None or found.high is None or self._table is self._wholes:
            return found
        own = self._wholes.edges[: steps + 1]
        first = own.searchsorted(edges[:-1], side="right").clip(1, steps) - 1
        last = own.searchsorted(edges[1:]).clip(1, steps) - 1
        low = np.minimum(found.low[first], found.low[last])
        return Ageing(low, np.maximum(found.high[first], found.high[last]), found.delay)

    @cached_property
    def doubt(self) -> Floats | None:
        """For each step, the factor by which its age may flatter it more than its swing says."""
        low, high, _ = self.ageing
        return None if low is None or high is None else np.maximum(high / low, 1)

    @property
    def is_certain(self) -> Mask:
        return np.ones(self.scene.steps, np.bool_) if self.doubt is None else self.doubt < _CERTAIN

    def rate(self, row: int, start: int, end: int) -> float:
        """The share of hits, or for a macro average the mean of the classes' shares."""
        if not self._is_macro:
            return float(self.series.own.between(row, start, end).rate)
        rates = self.classes.own.between(self.class_rows(row), start, end).rate
        return float(ratio(np.nansum(rates), float(np.count_nonzero(~np.isnan(rates)))))

    def class_rows(self, slot: int) -> Ints:
        return slot * len(self._table.parts) + np.flatnonzero(self._is_class)

    def segment_rows(self, whole: Subject) -> Iterator[Ints]:
        """For each segment, the rows of its values in one version."""
        rows: dict[str, list[int]] = {}
        for row, subject in enumerate(self.scene.subjects):
            if subject[:2] == whole[:2] and subject.segment is not None:
                rows.setdefault(subject.segment, []).append(row)
        return map(np.array, rows.values())

    def _series(self, scene: Scene, steps: Sample, swing: Floats | None) -> Series:
        models = [slot.name[0] for slot in self._table.slots]
        has_forerunners = len(set(models)) < len(models)
        lineage = Sample(with_forerunners(self._panel, steps.sums)) if has_forerunners else steps
        least = Weights(np.ones(len(scene.subjects)), np.ones(len(scene.subjects)))
        if steps.is_weighted:
            least = self._least_weights.of(scene.slot_of)
        return Series(
            scene.edges,
            steps,
            lineage,
            scene.is_usual & self.is_certain,
            scene.level_since,
            swing,
            least,
        )

    @cached_property
    def _steps(self) -> Sample:
        is_open: Mask = self.scene.is_sound
        if self._is_final_only:
            is_open = is_open & (self.scene.edges[1:] <= self._look.now - self.ageing.delay)
        hits, misses = (
            self._summed(own) * is_open for own in (self._watch.hits, self._watch.misses)
        )
        if len(hits) == 1:
            return Sample(np.concatenate([hits, misses]))
        # Taking weights back leaves rounding behind, which only the counts can tell from outcomes.
        hits, misses = (np.maximum(each, 0) * (each[COUNT] > 0) for each in (hits, misses))
        squared = hits[SQUARED_WEIGHT], misses[SQUARED_WEIGHT]
        return Sample(
            np.array([hits[WEIGHT], misses[WEIGHT], *squared, hits[COUNT] + misses[COUNT]])
        )

    def _summed(self, cells: Mapping[Cell, float]) -> Floats:
        is_plain = {*self._watch.hits.values(), *self._watch.misses.values()} == {1}
        found = []
        for cell, times in cells.items():
            sums = self._table.rows(cell, self.scene.steps)
            found.append(sums if is_plain else sums * np.array([1, times, times**2])[:, None, None])
        return np.asarray(sum(found[1:], found[0]))

    def _balanced(self) -> Sample:
        steps = self._steps
        shape = len(self._table.slots), len(self._table.parts), -1
        totals = with_forerunners(self._panel, steps.weight[None])[0].sum(axis=1).reshape(shape)
        totals = totals * self._is_class[:, None]
        mean = ratio(totals.sum(axis=1, keepdims=True), (totals > 0).sum(axis=1, keepdims=True))
        factor = np.nan_to_num(ratio(mean, totals))

        sums = (
            steps.sums if steps.is_weighted else np.array([*steps.sums, *steps.sums, steps.count])
        )
        scales = np.array([factor, factor, factor**2, factor**2, np.sign(factor)])
        return Sample((sums.reshape(len(sums), *shape) * scales).sum(axis=2))

    @cached_property
    def _least_weights(self) -> Weights:
        """By slot, the weights that the confidence bounds allow for even in an empty cell."""
        found = np.zeros((2, len(self._table.slots)))
        cells = [min(own) for own in (self._watch.hits, self._watch.misses)]
        if self._panel.policy.is_weighted and max(cells) <= Cell.TP and not self._is_macro:
            places = {slot.codes: n for n, slot in enumerate(self._wholes.slots)}
            for place, slot in enumerate(self._table.slots):
                matrix = _as_sampled(self._wholes.sampling[..., places.get(slot.codes, 0)])
                found[:, place] = [matrix.weighted_sum(cell).typical for cell in cells]
        return Weights(*np.nan_to_num(found))

    @property
    def _is_class(self) -> Mask:
        return np.array([name is not None for *_, name in self._table.parts])

    @property
    def _is_final_only(self) -> bool:
        """Where no label means negative, a false alarm is known only once its wait is over."""
        policy = self._panel.policy
        waits = policy.rules.missing_is_negative and not policy.single_look
        return waits and self._watch.needs_negatives


def _as_sampled(sums: Floats) -> Confusion:
    def by_decision(passed: Cell) -> Confusion:
        return Confusion(sums[:, [passed, passed, passed + 1, passed + 1]] * [1, 0, 1, 0])

    made, observable = by_decision(Cell.PASSED), by_decision(Cell.OBSERVABLE_PASSED)
    return Confusion(sums[:, :4]).sampled_like(observable if observable.sums.any() else made, made)
