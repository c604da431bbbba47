"""One rate's hits and misses by step, and their sums over any period."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.types import DAY, Array, Floats, Ints, Mask

TINY = 1e-9
LEVEL_FROM = 28 * DAY
"""The usual level is that of the four weeks before a period."""
_FEWEST_FOR_LEVEL = 100
"""With fewer outcomes in those weeks, it is that of all that came before."""
_CLEARLY_BETTER = 3.0
"""Standard errors by which a version must beat its forerunners to be held to its own level."""


def odds(share: Floats | float) -> Floats:
    share = np.clip(share, TINY, 1 - TINY)
    return np.asarray(share / (1 - share))


def share_of(odds: Floats | float) -> Floats:
    return np.asarray(odds / (1 + odds))


def divergence(observed: Floats, rate: Floats) -> Floats:
    """The Kullback-Leibler divergence: the evidence against `rate` in each outcome."""
    observed, rate = np.clip(observed, TINY, 1 - TINY), np.clip(rate, TINY, 1 - TINY)
    hits, misses = np.log(observed / rate), np.log((1 - observed) / (1 - rate))
    return np.asarray(observed * hits + (1 - observed) * misses)


class Weights(NamedTuple):
    """What a hit and a miss typically weigh: the sum of squared weights over their sum."""

    hit: Floats
    miss: Floats

    def of(self, rows: Array | int) -> "Weights":
        return Weights(self.hit[rows], self.miss[rows])


@dataclass(frozen=True, eq=False)
class Sample:
    """The outcomes of an array of periods. Without weights, the last three are None."""

    hits: Floats
    misses: Floats
    squared_hits: Floats | None = None
    squared_misses: Floats | None = None
    outcomes: Floats | None = None

    def apply(self, change: "Change") -> "Sample":
        """With the same change to each of its arrays."""
        arrays = (getattr(self, each.name) for each in fields(self))
        return Sample(*(None if array is None else change(array) for array in arrays))  # type: ignore[arg-type]

    def __getitem__(self, periods: Array | tuple[Array | slice | int, ...]) -> "Sample":
        return self.apply(lambda array: array[periods])

    def __sub__(self, part: "Sample") -> "Sample":
        pairs = ((getattr(self, each.name), getattr(part, each.name)) for each in fields(self))
        return Sample(*(None if a is None else np.maximum(a - b, 0) for a, b in pairs))  # type: ignore[arg-type]

    @cached_property
    def weight(self) -> Floats:
        return self.hits + self.misses

    @property
    def count(self) -> Floats:
        return self.weight if self.outcomes is None else self.outcomes

    @cached_property
    def rate(self) -> Floats:
        """The share of hits. NaN with no outcomes."""
        return ratio(self.hits, self.weight * (self.count > 0.5))

    def weights(self, least: Weights) -> Weights:
        """A sample without misses says nothing of their weight, which `least` then gives."""
        if self.squared_hits is None or self.squared_misses is None:
            return least
        hit = np.fmax(ratio(self.squared_hits, self.hits), least.hit)
        miss = np.fmax(ratio(self.squared_misses, self.misses), least.miss)
        return Weights(np.where(hit > 0, hit, miss), np.where(miss > 0, miss, hit))

    def size(self, rate: Floats, least: Weights) -> Floats:
        """How many outcomes of weight 1 would vary as much, if `rate` were true."""
        hit, miss = self.weights(least)
        return np.nan_to_num(ratio(self.weight, (1 - rate) * hit + rate * miss))

    def evidence(self, rate: Floats, least: Weights) -> Floats:
        """The log-likelihood ratio that the true rate is under `rate`, or 0 if it is not under.

        Hits and misses count as events of their typical weights, so one heavy miss is one miss.
        """
        hit, miss = self.weights(least)
        hits, misses = ratio(self.hits, hit), ratio(self.misses, miss)
        expected = share_of(odds(rate) * ratio(miss, hit))
        found = (hits + misses) * divergence(ratio(hits, hits + misses), expected)
        return np.where(self.rate < rate, found, 0)


Change = Callable[[Floats], Floats]


class Totals:
    """Running totals of a sample by row and step, with the hits that a forecast expects."""

    def __init__(self, steps: Sample, forecast: Floats | None) -> None:
        self.steps, self._totals = steps, steps.apply(_running)
        self._expected = None if forecast is None else _running(steps.weight * forecast)

    def between(self, rows: Array | int, start: Array | int, end: Array | int) -> Sample:
        """Of the steps from edge `start` to edge `end`. The three broadcast together."""
        return self._totals.apply(lambda total: _between(total, rows, start, end))

    def expected_odds(
        self, rows: Array | int, start: Array | int, end: Array | int, weight: Floats
    ) -> Floats | None:
        """Of the periods with this weight. None where there is no forecast."""
        if self._expected is None:
            return None
        return odds(
            np.nan_to_num(ratio(_between(self._expected, rows, start, end), weight), nan=0.5)
        )

    def running_count(self, row: int) -> Floats:
        return self._totals[row, :].count


def _running(steps: Floats) -> Floats:
    total = np.zeros((len(steps), steps.shape[1] + 1))
    np.cumsum(steps, axis=1, out=total[:, 1:])
    return total


def _between(total: Floats, rows: Array | int, start: Array | int, end: Array | int) -> Floats:
    flat, first = total.reshape(-1), rows * total.shape[1]
    return np.asarray(np.maximum(flat.take(first + end) - flat.take(first + start), 0))


class Usual(NamedTuple):
    """A usual level, with the pattern of the week taken out, and how many outcomes showed it."""

    odds: Floats
    size: Floats


class Series:
    """The rows of a table for one rate, at one look.

    A step's swing is the factor on its odds that its hour, its weekday and the age of its labels
    explain. A level is a rate with that taken out.
    """

    def __init__(
        self,
        edges: Ints,
        steps: Sample,
        lineage: Sample,
        is_usual: Mask,
        swing: Floats | None,
        least: Weights,
    ) -> None:
        """`lineage` has each row with its forerunners. Only steps that are usual are learned."""
        self.edges, self.steps, self.lineage = edges, steps, lineage
        self.is_usual, self.swing = is_usual, swing
        whole = lineage.apply(lambda array: array.sum(axis=1, dtype=np.float64))
        self.weights = whole.weights(least)
        self._mean_odds = odds((whole.hits + 0.5) / (whole.weight + 1))
        forecast = None if swing is None else share_of(self._mean_odds[:, None] * swing)
        self.own = Totals(steps, forecast)
        self.past = Totals(lineage.apply(lambda array: array * is_usual), forecast)
        self._own_past = self.past
        if lineage is not steps:
            self._own_past = Totals(steps.apply(lambda array: array * is_usual), forecast)

    @property
    def end(self) -> int:
        """The last edge."""
        return len(self.edges) - 1

    def swing_of(
        self,
        totals: Totals,
        rows: Array | int,
        start: Array | int,
        end: Array | int,
        weight: Floats,
    ) -> Floats:
        """That of whole periods, which have this weight."""
        expected = totals.expected_odds(rows, start, end, weight)
        return np.ones_like(weight) if expected is None else expected / self._mean_odds[rows]

    def level(
        self, totals: Totals, rows: Array | int, start: Array | int, end: Array | int
    ) -> Usual:
        """NaN with no outcomes. Half a miss is added, so a run of hits is no perfect model."""
        sample = totals.between(rows, start, end)
        size = sample.size(sample.rate, self.weights.of(rows))
        smoothed = odds((size * sample.rate + 0.5) / (size + 1))
        return Usual(smoothed / self.swing_of(totals, rows, start, end, sample.weight), size)

    def usual_before(self, rows: Array | int, start: Array | int) -> Usual:
        """The level of the weeks before each edge, in the row and its forerunners."""
        since = self.edges.searchsorted(self.edges[start] - LEVEL_FROM)
        since = since * (self.past.between(rows, since, start).count >= _FEWEST_FOR_LEVEL)
        pooled = self.level(self.past, rows, since, start)
        if self._own_past is self.past:
            return pooled
        own = self.level(self._own_past, rows, since, start)
        rate = share_of(pooled.odds)
        error = np.sqrt(ratio(rate * (1 - rate), own.size))
        is_better = share_of(own.odds) > rate + _CLEARLY_BETTER * error
        return Usual(*(np.where(is_better, a, b) for a, b in zip(own, pooled, strict=True)))

    def first_weeks(self, rows: Ints) -> tuple[Usual, Ints]:
        """The level of each row's own first four usual weeks, and the edge at which they end."""
        start = (self._own_past.steps.count[rows] > 0).argmax(axis=1)
        end = np.minimum(self.edges.searchsorted(self.edges[start] + LEVEL_FROM), self.end)
        return self.level(self._own_past, rows, start, end), end
