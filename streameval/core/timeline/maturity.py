"""How a period's outcomes come in as it ages, learned from the periods that are old enough.

It is the actuaries' chain ladder: each band of label ages multiplies a count by a factor.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.tally import COUNT
from streameval.core.timeline.cells import AGE_LIMITS, Cells
from streameval.core.types import Floats, Ints

_FEWEST_OUTCOMES = 100
"""Until periods with this many have passed through a band, the oldest stand in for them."""


@dataclass(frozen=True, eq=False)
class Maturity:
    """For some kind of outcome, the share of a period's eventual count that each age has seen."""

    limits: Ints
    """The age at which each band is complete, which is never over `label_wait`."""
    shares: Floats
    """At the age 0 and then at each of `limits`."""

    @classmethod
    def of(cls, cells: Cells, kinds: Collection[int], ages: Ints, wait: int) -> "Maturity":
        """Of some kinds of cell. `ages` has that of the end of each period that was read."""
        cells = cells.where(cell=kinds)
        by_age = cells.tally.table((cells.period, len(ages)), (cells.age, len(AGE_LIMITS)))[COUNT]
        return cls.learn(by_age, by_age.sum(axis=1), ages, wait)

    @classmethod
    def learn(cls, counts: Floats, everything: Floats, ages: Ints, wait: int) -> "Maturity":
        """From counts by period and band, and each period's outcomes of any kind and its age."""
        limits, by_age = np.minimum(AGE_LIMITS, wait), counts.cumsum(axis=1)
        is_among_oldest = everything.cumsum() - everything < _FEWEST_OUTCOMES
        has_passed = (ages[:, None] >= limits[1:]) | is_among_oldest[:, None]
        before, after = (
            (part * has_passed).sum(axis=0) for part in (by_age[:, :-1], by_age[:, 1:])
        )
        kept = np.nan_to_num(ratio(before, after), nan=1)
        return cls(limits, np.concatenate([[0], kept[::-1].cumprod()[::-1], [1]]))

    def seen_up_to(self, oldest: int, wait: int) -> "Maturity":
        """The same of a history that is younger than the wait, and so has not seen every label.

        Labels are taken to go on at the pace of its second half, for as long again at most.
        """
        if not 0 < oldest < wait:
            return self
        seen = Maturity(np.minimum(self.limits, oldest), self.shares)
        end = min(2 * oldest, wait)
        unseen = (1 - seen.at(oldest // 2)) * 2 * (end - oldest) / oldest
        shares = np.append(self.shares, 1 + unseen) / (1 + unseen)
        return Maturity(np.append(seen.limits, end), shares)

    def band(self, age: Ints | int) -> Ints:
        """How many bands are complete at each age."""
        return np.searchsorted(self.limits, age, side="right")

    def at(self, age: Ints | int) -> Floats:
        """The share that should have come by each age."""
        limits, first = np.unique(np.append(0, self.limits)[::-1], return_index=True)
        return np.asarray(np.interp(age, limits, self.shares[::-1][first]))

    def age_with(self, share: float) -> int:
        """The age by which this share has come."""
        return int(self.limits[np.searchsorted(self.shares[1:], share)])
