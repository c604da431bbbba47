"""How far slices fell beyond the rest of the cases, and how sure that is."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.causes.slices import Trials
from streameval.core.types import Array, Floats, Ints, Mask

_PRIOR_CASES = 5
"""A slice's usual rate leans on a wider one as if that came from so many of its own cases."""
_FEW_CASES = 10
"""With about this many earlier cases, a slice's usual rate is at its most misleading."""
_NEARLY_NONE = 1e-3
_FEWEST_BLOCKS, _CLEAR_DISPERSION = 5, 2
_MOST_STRAYING = 0.1
"""That of a stream that follows the weather. More would hide even a collapse."""
_STRAYING_IN_RANKING = 0.15
"""In full it would favour the worst corner of a broken slice over the slice."""
_LEAST_NOISE = 0.5
"""However well the mix foretells hits, it was learned from other days."""
_SUREST = 1e-4
_TINY, _ROUNDING = 1e-12, 1e-12


@dataclass(frozen=True, eq=False)
class Sums:
    """The weights of some slices' cases in one period."""

    table: Floats
    """By hits, misses, and the squared weights of each; then by slice."""

    @classmethod
    def by_group(cls, group: Ints, groups: int, is_miss: Mask, weight: Floats) -> "Sums":
        """Of slices that do not overlap, given the number of each case's."""
        keys = group + groups * is_miss
        sums = [np.bincount(keys, each, 2 * groups) for each in (weight, weight**2)]
        return cls(np.reshape(sums, (4, groups)).astype(np.float64))

    @classmethod
    def total(cls, trials: Trials) -> "Sums":
        return cls.by_group(np.zeros(len(trials), np.int64), 1, trials.is_miss, trials.weight)

    def __sub__(self, other: "Sums") -> "Sums":
        left = self.table - other.table
        return Sums(left * (left > _ROUNDING * self.table))

    def __getitem__(self, slices: Array | slice) -> "Sums":
        return Sums(self.table[:, slices])

    @property
    def hits(self) -> Floats:
        return np.asarray(self.table[0])

    @property
    def misses(self) -> Floats:
        return np.asarray(self.table[1])

    @cached_property
    def cases(self) -> Floats:
        return self.hits + self.misses

    @cached_property
    def rate(self) -> Floats:
        return self.hits / (self.cases + _TINY)

    @cached_property
    def units(self) -> Floats:
        """What one sampled hit, and one sampled miss, stands for."""
        units = self.table[2:] / (self.table[:2] + _TINY)
        return np.where((self.table[:2] > 0) & (units > 0), units, units.max(axis=0) + _TINY)

    @cached_property
    def size(self) -> Floats:
        """How many sampled cases its weights are worth."""
        return np.asarray((self.table[:2] / self.units).sum(axis=0))

    def usual_rate(self, prior: Floats) -> Floats:
        """Its rate, drawn toward another as far as it has few cases."""
        rate = (self.rate * self.size + prior * _PRIOR_CASES) / (self.size + _PRIOR_CASES)
        return np.asarray(rate.clip(_SUREST, 1 - _SUREST))

    def deviance(self, rate: Floats, whole: "Sums") -> Floats:
        """From a rate. Hits and misses are sampled apart, which shifts the odds in the sample."""
        units = (self.table[2:] + whole.units**2) / (self.table[:2] + whole.units)
        counts = self.table[:2] / units
        rate = rate.clip(_SUREST, 1 - _SUREST)
        shares = np.stack([rate / units[0], (1 - rate) / units[1]])
        expected = shares * (counts.sum(axis=0) / shares.sum(axis=0))
        return np.asarray(2 * (counts * np.log((counts + _TINY) / (expected + _TINY))).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Periods:
    """Some slices' sums in the period that is explained, and in the earlier one."""

    now: Sums
    before: Sums
    mix: Floats
    """By slice, the sums of the rates that its cases are expected to have: now, before, and the
    squares of those now."""

    def __sub__(self, other: "Periods") -> "Periods":
        return Periods(self.now - other.now, self.before - other.before, self.mix - other.mix)

    def __getitem__(self, slices: Array | slice) -> "Periods":
        return Periods(self.now[slices], self.before[slices], self.mix[:, slices])

    def advantage(self, prior: Floats | float) -> Floats:
        """How much better than its mix each slice used to do, in log odds, drawn toward a prior."""
        by_mix = (self.mix[1] + _TINY / 2) / (self.before.cases + _TINY)
        usual = self.before.usual_rate(shifted(by_mix, prior))
        return log_odds(usual) - log_odds(by_mix)

    def usual_rate(self, advantage: Floats) -> Floats:
        """What slices with some advantages should have now."""
        rate = shifted(self.mix[0] / (self.now.cases + _TINY), advantage)
        return rate.clip(_SUREST, 1 - _SUREST)

    def noise(self, rate: Floats) -> Floats:
        """The variance of a slice's hits at some rate, against that of cases that are all alike."""
        cases = self.now.cases + _TINY
        mean = np.maximum(self.mix[0] / cases, _SUREST)
        between = (self.mix[2] / cases - mean**2) * np.minimum(rate / mean, 1) ** 2
        return np.asarray((1 - between / (rate * (1 - rate) + _TINY)).clip(_LEAST_NOISE, 1))


class Standard(NamedTuple):
    """What the slices of a whole are held to."""

    advantage: Floats | float = 0
    """That of the whole."""
    straying: float = 0
    """The variance of a rate's log odds from day to day, beyond chance, with nothing broken."""


class Contrast:
    """Slices against the rest of a whole that they are part of.

    With no earlier cases, both are expected to have the `prior`, so the rest is the standard.
    """

    def __init__(
        self, part: Periods, whole: Periods, prior: Floats | float, standard: Standard
    ) -> None:
        self.part, self.whole, self.rest = part, whole, whole - part
        self.advantage = part.advantage(prior)
        self.usual = part.usual_rate(self.advantage)
        self.rest_usual = self.rest.usual_rate(self.rest.advantage(standard.advantage))
        self._straying = standard.straying

    @cached_property
    def loss(self) -> Floats:
        """The share of its usual hits that each slice has lost."""
        return 1 - self.part.now.rate / self.usual

    @cached_property
    def rest_loss(self) -> Floats:
        return 1 - self.rest.now.rate / self.rest_usual

    @cached_property
    def greatest_rest_loss(self) -> Floats:
        """The most that the rest may really have lost: two standard errors more."""
        rest, usual = self.rest.now, self.rest_usual
        variance = (1 - usual) * (1 / (rest.size * usual + _TINY) + (1 - usual) * self._straying)
        return np.asarray(self.rest_loss + 2 * np.sqrt(variance))

    @cached_property
    def share_of_expected_hits(self) -> Floats:
        return np.asarray(self._expected_hits[0] / (np.add(*self._expected_hits) + _TINY))

    @cached_property
    def extra_misses(self) -> Floats:
        return self.part.now.cases * self.usual - self.part.now.hits

    @cached_property
    def rest_extra_misses(self) -> Floats:
        return self.rest.now.cases * self.rest_usual - self.rest.now.hits

    @cached_property
    def misses_by_growth(self) -> Floats:
        """The extra misses that each slice's larger share would bring at the usual rates."""
        usual_share = self.part.before.cases / (self.whole.before.cases + _TINY)
        gained = self.part.now.cases - self.whole.now.cases * usual_share
        return gained * (self.rest_usual - self.usual)

    @cached_property
    def concentration(self) -> Floats:
        """How unevenly the hits were lost, on the scale of a deviance.

        Unlike `deviance`, it does not favour the part of a broken slice that used to be perfect.
        """
        now, expected = self.whole.now, np.stack(self._expected_hits)
        # A rise elsewhere is no sign of a fall here.
        hits = np.stack([self.part.now.hits, np.minimum(self.rest.now.hits, expected[1])])
        even = expected * hits.sum(axis=0) / (expected.sum(axis=0) + _TINY)
        found = 2 * (hits * np.log((hits + _TINY) / (even + _TINY))).sum(axis=0)
        missed = (1 - now.rate).clip(0.01)
        noise = missed * (now.rate * now.units[1] + missed * now.units[0])
        noise = noise * (1 + _STRAYING_IN_RANKING * (self.spread - 1))
        return np.asarray(found / noise * (self.loss > self.rest_loss))

    @cached_property
    def deviance(self) -> Floats:
        """From a fall that is everywhere, be it the same share of hits or the same in log odds."""
        usual = np.stack([self.usual, self.rest_usual])
        cases = np.stack([self.part.now.cases, self.rest.now.cases])
        by_odds = usual
        for _ in range(3):
            expected = (cases * by_odds).sum(axis=0) / (self.whole.now.cases + _TINY)
            by_odds = shifted(by_odds, log_odds(self.whole.now.rate) - log_odds(expected))
        by_share = usual * np.minimum(self._kept, 1)
        # Where the whole has risen, only a slice's own fall counts.
        has_not_risen = self._kept < 1 + _NEARLY_NONE
        found = [
            self._deviance(self.part, usual[0], own)
            + self._deviance(self.rest, usual[1], others) * has_not_risen
            for own, others in (by_odds, by_share)
        ]
        is_worse = self.part.now.rate < np.minimum(by_odds[0], by_share[0])
        return np.asarray(np.minimum(*found) * is_worse)

    @cached_property
    def spread(self) -> Floats:
        """How many times its chance variance a slice of this size varies by."""
        sizes = self.part.now.size, self.rest.now.size
        size = sizes[0] * sizes[1] / (sizes[0] + sizes[1] + _TINY)
        return 1 + size * self._straying / 4

    def _deviance(self, side: Periods, usual: Floats, rate: Floats) -> Floats:
        """Of both periods, if a slice's true rate had only moved as `usual` does to `rate`.

        Its earlier rate may have been luck. With no earlier case, `usual` is taken as known.
        """
        earlier = (side.before.size + _FEW_CASES) ** 2 / (side.before.size + _NEARLY_NONE)
        moved = log_odds(rate) - log_odds(usual)
        share = side.now.size / (side.now.size + earlier)
        true = usual + share * (shifted(side.now.rate, -moved) - usual)
        luck = usual * np.log(usual / true) + (1 - usual) * np.log((1 - usual) / (1 - true))
        found = side.now.deviance(shifted(true, moved), self.whole.now) + 2 * earlier * luck
        return np.asarray(found / side.noise(rate))

    @cached_property
    def _expected_hits(self) -> tuple[Floats, Floats]:
        return self.part.now.cases * self.usual, self.rest.now.cases * self.rest_usual

    @cached_property
    def _kept(self) -> Floats:
        """The share of its expected hits that the whole has."""
        return self.whole.now.hits / (np.add(*self._expected_hits) + _TINY)


def straying_of(blocks: Sums, expected: Floats, whole: Sums) -> float:
    """`Standard.straying`, from the sums and the expected hits of some stretches of time.

    It is 0 unless it is clear.
    """
    blocks, expected = blocks[blocks.cases > 0], expected[blocks.cases > 0]
    # The worst stretch may be a fault, so it counts as the next worst.
    deviances = np.sort(blocks.deviance(expected / blocks.cases, whole))
    if len(deviances) < _FEWEST_BLOCKS:
        return 0
    dispersion = (deviances[:-1].sum() + deviances[-2]) / (len(deviances) - 1)
    hits, misses = whole.table[:2, 0] / whole.units[:, 0]
    information = hits * misses / (hits + misses) / len(deviances)
    is_clear = dispersion > _CLEAR_DISPERSION
    return float(min((dispersion - 1) / information, _MOST_STRAYING)) if is_clear else 0


def log_odds(rate: Floats) -> Floats:
    rate = np.clip(rate, _SUREST, 1 - _SUREST)
    return np.asarray(np.log(rate / (1 - rate)))


def shifted(rate: Floats, by: Floats | float) -> Floats:
    """Rates moved in log odds."""
    return np.asarray(1 / (1 + np.exp(-log_odds(rate) - by)))
