"""Label delays in bins that are 4% wide, so a quantile is within 2%, or 1 ms, of exact."""

import math

import numpy as np

from streameval.core.types import MILLISECOND, SECOND, Floats, Ints

GROWTH = 1.04


def delay_bins(delay: Ints) -> Ints:
    """Each delay's bin. Bin 0 holds delays under a millisecond, and labels that came first."""
    growths = np.log(np.maximum(delay / MILLISECOND, 1)) / math.log(GROWTH)
    return growths.astype(np.int64) + (delay >= MILLISECOND)


def delay_quantile_seconds(bins: Ints, counts: Floats, share: float) -> float:
    """The delay that this share of the counted ones stays under.

    >>> round(delay_quantile_seconds(delay_bins(np.array([60 * SECOND])), np.ones(1), 0.5), -1)
    60.0
    """
    if not len(bins):
        return math.nan
    reached = np.cumsum(counts)
    found = int(bins[np.searchsorted(reached, share * reached[-1])])
    return float(GROWTH ** (found - 0.5)) * MILLISECOND / SECOND if found else 0.0
