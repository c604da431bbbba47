"""One rate's hits and misses by step, and their sums over any period."""

from dataclasses import dataclass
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


def _inside(share: Floats | float) -> Floats:
    """Kept off 0 and 1, whose odds have no logarithm."""
    return np.asarray(np.minimum(np.maximum(share, TINY), 1 - TINY))


def odds(share: Floats | float) -> Floats:
    share = _inside(share)
    return np.asarray(share / (1 - share))


def share_of(odds: Floats | float) -> Floats:
    return np.asarray(odds / (1 + odds))


def divergence(observed: Floats, rate: Floats) -> Floats:
    """The Kullback-Leibler divergence: the evidence against `rate` in each outcome."""
    observed, rate = _inside(observed), _inside(rate)
    hits, misses = np.log(observed / rate), np.log((1 - observed) / (1 - rate))
    return np.asarray(observed * hits + (1 - observed) * misses)


class Weights(NamedTuple):
    """What a hit and a miss typically weigh: the sum of squared weights over their sum."""

    hit: Floats
    miss: Floats

    def of(self, rows: Array | int) -> "Weights":
        return Weights(self.hit[rows], self.miss[rows])


class Allowance(NamedTuple):
    """How far a period's rate may stray by more than chance."""

    bursts: Floats | float = 1
    """How many outcomes it takes to say as much as one independent outcome."""
    wander: Floats | float = 0
    """The variance of its true log odds around those that were expected."""


_CHANCE_ALONE = Allowance()
_HALVINGS = 12


@dataclass(frozen=True, eq=False)
class Sample:
    """The outcomes of an array of periods."""

    sums: Floats
    """The hits and the misses. With weights, their squared weights and their count follow."""

    def __sub__(self, part: "Sample") -> "Sample":
        return Sample(np.maximum(self.sums - part.sums, 0))

    @property
    def is_weighted(self) -> bool:
        return len(self.sums) > 2

    @property
    def hits(self) -> Floats:
        return np.asarray(self.sums[0])

    @property
    def misses(self) -> Floats:
        return np.asarray(self.sums[1])

    @cached_property
    def weight(self) -> Floats:
        return self.hits + self.misses

    @property
    def count(self) -> Floats:
        return np.asarray(self.sums[4]) if self.is_weighted else self.weight

    @cached_property
    def rate(self) -> Floats:
        """The share of hits. NaN with no outcomes."""
        return ratio(
            self.hits, self.weight * (self.count > 0.5) if self.is_weighted else self.weight
        )

    def weights(self, least: Weights) -> Weights:
        """A sample without misses says nothing of their weight, which `least` then gives."""
        if not self.is_weighted:
            return least
        hit = np.fmax(ratio(self.sums[2], self.hits), least.hit)
        miss = np.fmax(ratio(self.sums[3], self.misses), least.miss)
        return Weights(np.where(hit > 0, hit, miss), np.where(miss > 0, miss, hit))

    def size(self, rate: Floats, least: Weights) -> Floats:
        """How many outcomes of weight 1 would vary as much, if `rate` were true."""
        if not self.is_weighted:
            return self.weight
        hit, miss = self.weights(least)
        return np.nan_to_num(ratio(self.weight, (1 - rate) * hit + rate * miss))

    def evidence(self, rate: Floats, least: Weights, allowed: Allowance = _CHANCE_ALONE) -> Floats:
        """The log-likelihood ratio that the true rate is under `rate`, or 0 if it is not under.

        Hits and misses count as events of their typical weights, so one heavy miss is one miss.
        Where the level wanders, the likeliest wandering is granted, at the price of its own odds.
        """
        hit, miss = self.weights(least)
        hits, misses = (
            ratio(w, typical * allowed.bursts)
            for w, typical in ((self.hits, hit), (self.misses, miss))
        )
        size, expected = hits + misses, odds(rate) * ratio(miss, hit)
        observed, price = ratio(hits, size), np.zeros(())
        if np.any(allowed.wander):
            low, high = np.zeros_like(size), np.maximum(np.log(expected / odds(observed)), 0)
            for _ in range(_HALVINGS):
                shift = (low + high) / 2
                pays = allowed.wander * (size * share_of(expected * np.exp(-shift)) - hits) > shift
                low, high = np.where(pays, shift, low), np.where(pays, high, shift)
            expected, price = expected * np.exp(-low), low**2 / np.maximum(2 * allowed.wander, TINY)
        return np.where(
            self.rate < rate, size * divergence(observed, share_of(expected)) + price, 0
        )


class Totals:
    """Running totals of a sample by row and step, with the hits that a forecast expects."""

    def __init__(self, steps: Sample, forecast: Floats | None) -> None:
        self.steps, self._totals = steps, running(steps.sums)
        self._expected = None if forecast is None else running((steps.weight * forecast)[None])

    def between(self, rows: Array | int, start: Array | int, end: Array | int) -> Sample:
        """Of the steps from edge `start` to edge `end`. The three broadcast together."""
        sums = between(self._totals, rows, start, end)
        return Sample(np.maximum(sums, 0) if self.steps.is_weighted else sums)

    def expected_odds(
        self, rows: Array | int, start: Array | int, end: Array | int, weight: Floats
    ) -> Floats | None:
        """Of the periods with this weight. None where there is no forecast."""
        if self._expected is None:
            return None
        return odds(between(self._expected, rows, start, end)[0] / np.maximum(weight, TINY))

    @cached_property
    def running_counts(self) -> Floats:
        """By row and edge."""
        return Sample(self._totals).count


def running(steps: Floats) -> Floats:
    """The totals up to each edge, of sums by row and step."""
    totals = np.zeros((*steps.shape[:2], steps.shape[2] + 1))
    np.cumsum(steps, axis=2, out=totals[..., 1:])
    return totals


def between(totals: Floats, rows: Array | int, start: Array | int, end: Array | int) -> Floats:
    """The sums of some periods, from their `running` totals."""
    flat, length = totals.reshape(len(totals), -1), end - start
    # By way of the length, both places have the shape of all three arguments.
    first = rows * totals.shape[2] + end - length
    return np.asarray(flat.take(first + length, axis=1) - flat.take(first, axis=1))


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
        level_since: Ints | None,
        swing: Floats | None,
        least: Weights,
    ) -> None:
        """`lineage` has each row with its forerunners. Only steps that are usual are learned.

        If a level was ever set anew, `level_since` has by row and edge where that last happened.
        """
        self.edges, self.steps, self.lineage = edges, steps, lineage
        self.is_usual, self.level_since, self.swing = is_usual, level_since, swing
        whole = Sample(lineage.sums.sum(axis=2, dtype=np.float64))
        self.weights = whole.weights(least)
        self._mean_odds = odds((whole.hits + 0.5) / (whole.weight + 1))
        self._forecast = None if swing is None else share_of(self._mean_odds[:, None] * swing)
        self.own = Totals(steps, self._forecast)

    @cached_property
    def past(self) -> Totals:
        """The usual steps of each row and its forerunners."""
        if self.lineage is self.steps:
            return self.own_past
        return Totals(Sample(self.lineage.sums * self.is_usual), self._forecast)

    @cached_property
    def own_past(self) -> Totals:
        if self.is_usual.all():
            return self.own
        return Totals(Sample(self.steps.sums * self.is_usual), self._forecast)

    @cached_property
    def everything(self) -> Totals:
        """All the steps of each row and its forerunners."""
        return self.own if self.lineage is self.steps else Totals(self.lineage, self._forecast)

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
        since = np.maximum(since, self.level_start(rows, start))
        pooled = self.level(self.past, rows, since, start)
        if self.own_past is self.past:
            return pooled
        own = self.level(self.own_past, rows, since, start)
        rate = share_of(pooled.odds)
        error = np.sqrt(ratio(rate * (1 - rate), own.size))
        is_better = share_of(own.odds) > rate + _CLEARLY_BETTER * error
        return Usual(*(np.where(is_better, a, b) for a, b in zip(own, pooled, strict=True)))

    def level_start(self, rows: Array | int, edge: Array | int) -> Array | int:
        """The first edge from which the level at another one may be learned."""
        return 0 if self.level_since is None else np.asarray(self.level_since[rows, edge])

    def first_weeks(self, rows: Ints, usual_since: Ints) -> tuple[Usual, Ints]:
        """The level of each row's own first four weeks from an edge on, and where they end."""
        is_used = (self.steps.count[rows] > 0) & (
            np.arange(self.end) >= np.reshape(usual_since, (-1, 1))
        )
        start = np.where(is_used.any(axis=1), is_used.argmax(axis=1), self.end)
        end = np.minimum(self.edges.searchsorted(self.edges[start] + LEVEL_FROM), self.end)
        return self.level(self.own, rows, start, end), end
