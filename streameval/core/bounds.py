"""Confidence bounds of a share of weight, such as recall: hits over hits and misses."""

from typing import NamedTuple

import numpy as np

from streameval.core.types import Array, Floats

Z_95 = 1.959963984540054


def ratio(numerator: Array | float, denominator: Array | float) -> Floats:
    """NaN where the denominator is not positive."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def wilson(share: Floats, sample_size: Floats, z: float = Z_95) -> tuple[Floats, Floats]:
    """The lower and upper confidence bound of a share."""
    spread = ratio(z * z, sample_size)
    centre = share + spread / 2
    margin = np.sqrt(share * (1 - share) * spread + spread**2 / 4)
    lower, upper = (centre - margin) / (1 + spread), (centre + margin) / (1 + spread)
    return np.where(share == 0, 0, lower), np.where(share == 1, 1, upper)


class WeightedSum(NamedTuple):
    """A sum of weighted events, with what is known of how much it could have differed."""

    weight: Floats
    typical: Floats
    """The sum of squared weights over the sum of weights. The sum varies as if it were made of
    events of this one weight."""
    unseen: Floats
    """The weight of one heavy event that the sample may have missed. 0 if weights are equal."""
    lightest: Floats
    """The lowest typical weight among this sum and those that were sampled with it."""

    @property
    def heaviest(self) -> Floats:
        return np.fmax(self.typical, self.unseen)

    @property
    def events(self) -> Floats:
        return ratio(self.weight, self.typical)

    @property
    def fewest_events(self) -> Floats:
        """`events` with a continuity correction, of up to half an event. Wilson's bound trusts
        a count of one or two too much, and sampling makes such counts common."""
        return np.maximum(self.events - (1 - ratio(self.lightest, self.typical)) / 2, 0)

    def in_groups(self, size: float) -> "WeightedSum":
        """The same sum, if its events come in groups of this size that each count as one."""
        return WeightedSum(
            self.weight, size * self.typical, size * self.unseen, size * self.lightest
        )

    def with_unseen(self) -> "WeightedSum":
        weight = self.weight + self.unseen
        typical = ratio(self.weight * self.typical + self.unseen**2, weight)
        return self._replace(weight=weight, typical=np.fmax(typical, self.typical))


def sample_size(hits: WeightedSum, misses: WeightedSum) -> Floats:
    """r(1 - r) over the share's linearised variance, in a form that holds at r = 0 and 1."""
    spread = misses.weight * hits.typical + hits.weight * misses.typical
    return np.nan_to_num(ratio((hits.weight + misses.weight) ** 2, spread))


def share_bounds(hits: WeightedSum, misses: WeightedSum) -> tuple[Floats, Floats]:
    """The 95% bounds of the hits' share. With equal weights they are Wilson's.

    Each sum is taken as a count of events of its typical weight. Wilson's bound for those
    counts is then weighted back. Each bound allows for the unseen event that would move it.
    """
    defined = hits.weight + misses.weight > 0
    lower = _bound(hits, misses.with_unseen(), upper=False)
    upper = _bound(hits.with_unseen(), misses, upper=True)
    return np.where(defined, lower, np.nan), np.where(defined, upper, np.nan)


def _bound(hits: WeightedSum, misses: WeightedSum, *, upper: bool) -> Floats:
    hit_count = hits.events if upper else hits.fewest_events
    miss_count = misses.fewest_events if upper else misses.events
    share = wilson(ratio(hit_count, hit_count + miss_count), hit_count + miss_count)[upper]
    return ratio(share * hits.typical, share * hits.typical + (1 - share) * misses.typical)
