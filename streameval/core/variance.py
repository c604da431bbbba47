"""Variance that allows for outcomes that come in groups: one user, one attack, one storm.

A statistic is a sum of one linearised term for each outcome. Summed within blocks that keep the
groups whole, the terms vary between the blocks as much as the groups make them. The *design
effect* is that variance over the one that independent outcomes would have.
"""

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.confusion import FN, FP, TP, Confusion
from streameval.core.tally import SQUARED_WEIGHT, WEIGHT
from streameval.core.types import Floats, Ints

BLOCKS = 64
"""Entities and instants are hashed into this many, which gives a variance within about 18%."""
FEWEST_BLOCKS = 8
"""Fewer say next to nothing of the variance between them."""
_TIME_BLOCKS = 24
_LONG_TAIL = 1.15
"""A sum of few groups has a longer tail than its variance says, so an effect is raised to this."""
_Z_999 = 3.09
"""Bounds are widened only where independence is rejected at 0.001."""


def time_blocks(periods: Ints) -> Ints:
    """Each period's block, of at most 24 that have equally many of the periods that occur.

    >>> time_blocks(np.array([7, 7, 9, 30])).tolist()
    [0, 0, 1, 2]
    """
    distinct, place = np.unique(periods, return_inverse=True)
    return np.asarray(place * min(_TIME_BLOCKS, len(distinct)) // max(len(distinct), 1))


def design_effect(terms: Floats, independent: Floats, sizes: Floats) -> float:
    """From each block's sum of terms, its variance if outcomes were independent, and its size.

    The terms must add up to 0. It is NaN with too few blocks, and else never under 1.
    """
    if np.count_nonzero(sizes) < FEWEST_BLOCKS:
        return np.nan
    # A block pulls the statistic toward itself, which hides its own share of its variance.
    expected = independent.sum() * (1 - ((sizes / sizes.sum()) ** 2).sum())
    return float(np.fmax(ratio((terms**2).sum(), expected), 1) ** _LONG_TAIL)


def clear_design_effect(terms: Floats, independent: Floats, heaviest: float) -> float:
    """The same where a chi-square test rejects independence, and else 1.

    `heaviest` is the squared term of one rare outcome, which gives sparse blocks a long tail.
    """
    effect = design_effect(terms, independent, sizes=independent)
    if np.isnan(effect):
        return 1
    freedom = 2 * independent.sum() ** 2 / (2 * independent**2 + heaviest * independent).sum()
    # Wilson and Hilferty's approximation of the chi-square's quantile.
    chance = (1 - 2 / (9 * freedom) + _Z_999 * np.sqrt(2 / (9 * freedom))) ** 3
    return effect if effect > chance**_LONG_TAIL else 1


def share_effects(blocks: Confusion) -> tuple[float, float]:
    """The design effects of recall and of precision, from a matrix for each block."""
    found = []
    for miss in (FN, FP):
        (hits, misses), squared = blocks.sums[WEIGHT, [TP, miss]], blocks.sums[SQUARED_WEIGHT]
        rate = float(np.nan_to_num(ratio(hits.sum(), hits.sum() + misses.sum())))
        own = squared[TP].sum() * (1 - rate) ** 2 + squared[miss].sum() * rate**2
        # What a block would vary by goes with its size, and not with the misses that it drew.
        independent = np.nan_to_num(own * ratio(hits + misses, (hits + misses).sum()))
        typical = np.nan_to_num(
            ratio(squared[[TP, miss]].sum(axis=1), np.array([hits.sum(), misses.sum()]))
        )
        heaviest = float(np.max((typical * [1 - rate, rate]) ** 2))
        found.append(clear_design_effect(hits * (1 - rate) - misses * rate, independent, heaviest))
    return found[0], found[1]
