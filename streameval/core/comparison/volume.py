"""A candidate at the threshold at which it flags as much as the baseline does."""

from typing import NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.types import Floats

# Of the baseline's volume. A larger gap in volume would explain a difference in recall by itself.
_TOLERANCE = 0.05


class Sweep(NamedTuple):
    """What a candidate would do at each of many thresholds."""

    thresholds: Floats
    flagged_ratio: Floats
    recall: Floats


class SameVolume(NamedTuple):
    threshold: float
    flagged_ratio: float
    """The baseline's."""
    is_matched: bool
    """Whether the candidate flags about as much there. Many tied scores can prevent it."""
    recall: float
    baseline_recall: float


def same_volume(candidate: Sweep, flagged_ratio: float, recall: float) -> SameVolume | None:
    """Takes the baseline's numbers. None if it flags nothing, or if there is no positive.

    >>> sweep = Sweep(np.array([0.25, 0.5]), np.array([0.4, 0.2]), np.array([0.75, 0.5]))
    >>> found = same_volume(sweep, flagged_ratio=0.38, recall=0.5)
    >>> found.threshold, found.recall
    (0.25, 0.75)
    """
    thresholds, flagged, caught = candidate
    if not flagged_ratio > 0 or np.isnan([flagged[0], caught[0], recall]).any():
        return None
    misfit, edges = np.abs(flagged - flagged_ratio), thresholds.tolist()
    # Of thresholds that flag the same items, the one with the fewest digits.
    best = min(
        np.flatnonzero(misfit == misfit.min()).tolist(),
        key=lambda edge: len(f"{edges[edge]:.15f}".rstrip("0")),
    )
    return SameVolume(
        threshold=edges[best],
        flagged_ratio=flagged_ratio,
        is_matched=bool(misfit[best] <= _TOLERANCE * flagged_ratio),
        recall=float(caught[best]),
        baseline_recall=recall,
    )


def share_above(by_bin: Floats) -> Floats:
    """The share of the weight that lies above each edge between two score bins."""
    above = np.cumsum(by_bin[::-1])[::-1]
    return ratio(above[1:], above[0])
