"""How well a field tells the labels, and whether that could be chance."""

from collections import Counter
from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from streameval.core.types import Floats, Mask

_BEYOND_CHANCE = 4
"""In standard errors. One useless field in 30,000 passes, and hundreds may be tried."""


class Separation(NamedTuple):
    strength: float = 0
    """1 for a field that always tells the label, and 0 for one that is no better than chance."""
    error: float = inf
    """The standard error of the strength of a useless field."""

    @property
    def evidence(self) -> float:
        """The strength less its error, or 0 if it may be chance."""
        return self.strength - self.error if self.strength >= _BEYOND_CHANCE * self.error else 0

    @property
    def auc(self) -> float:
        return (self.strength + 1) / 2


def ranking(numbers: Floats, is_positive: Mask) -> Separation:
    """Whether the positives have the higher numbers. NaN is left out.

    >>> ranking(np.array([0.1, 0.4, 0.4, 0.9]), np.array([False, False, True, True])).auc
    0.875
    """
    known = np.isfinite(numbers)
    positives, negatives = numbers[known & is_positive], np.sort(numbers[known & ~is_positive])
    if not (pairs := len(positives) * len(negatives)):
        return Separation()
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return Separation(float(below.sum() / pairs - 1), sqrt((known.sum() + 1) / (3 * pairs)))


def agreement(given: Sequence[str | None], actual: Sequence[str | None]) -> Separation:
    """Cohen's kappa: how much more often than by chance two fields name the same class.

    >>> agreement("aabb", "aaba").strength
    0.5
    """
    pairs = [(one, other) for one, other in zip(given, actual, strict=True) if one and other]
    if not pairs:
        return Separation()
    first, second = (Counter(side) for side in zip(*pairs, strict=True))
    chance = sum(count * second[name] for name, count in first.items()) / len(pairs) ** 2
    if not 0 < chance < 1:
        return Separation()
    agreed = sum(one == other for one, other in pairs) / len(pairs)
    return Separation((agreed - chance) / (1 - chance), sqrt(chance / (1 - chance) / len(pairs)))
