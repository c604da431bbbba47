"""Scores by class and bin, and everything that follows from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from streameval.core.bins import Bins
from streameval.core.confusion import Confusion, ratio
from streameval.core.tally import COUNT, MEASURE, WEIGHT
from streameval.core.types import Floats, Ints

_CALIBRATION_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Histogram:
    """The outcomes in each score bin, by class. Only occupied cells are held."""

    bins: Bins
    score_bin: Ints
    positive: Ints
    cell_sums: Floats
    """Indexed by the rows of `Tally.sums`, then by cell."""

    @property
    def sums(self) -> Floats:
        """Indexed by the rows of `Tally.sums`, then by class, then by bin."""
        dense = np.zeros((4, 2, len(self.bins)))
        dense[:, self.positive, self.score_bin] = self.cell_sums
        return dense

    @property
    def count(self) -> float:
        return float(self.cell_sums[COUNT].sum())

    @cached_property
    def weights(self) -> Floats:
        """Of the negatives and of the positives, by bin."""
        return np.asarray(self.sums[WEIGHT]).clip(min=0)

    @property
    def touches_closed_end(self) -> bool:
        """Whether some scores lie where no edge can flag them, or none can let them pass."""
        end = len(self.bins) - 1 if self.bins.inclusive else 0
        return bool(self.cell_sums[COUNT, self.score_bin == end].sum() > 0)

    def open_ended(self) -> "Histogram":
        """With one more edge, just outside the range, which flags everything or nothing.

        `score > 0` does not flag a score of 0, and `score >= 1` does not let a score of 1 pass.
        """
        edges, inclusive = self.bins.edges, self.bins.inclusive
        low, high = (Decimal(repr(float(end))) for end in edges[[0, -1]])
        step = (high - low) / 1000
        if inclusive:
            return replace(self, bins=Bins(np.append(edges, float(high + step)), inclusive))
        bins = Bins(np.append(float(low - step), edges), inclusive)
        return replace(self, bins=bins, score_bin=self.score_bin + 1)

    def curve(self) -> Confusion:
        """The confusion matrix at every edge."""
        return _at_each_cut(self.sums)

    def at(self, thresholds: Sequence[float]) -> Confusion:
        """Exact at each threshold. They must be edges, in rising order."""
        cuts = np.searchsorted(self.bins.edges, thresholds)
        group = self.positive * (len(cuts) + 1) + np.searchsorted(cuts, self.score_bin)
        sums = [np.bincount(group, row, 2 * (len(cuts) + 1)) for row in self.cell_sums]
        return _at_each_cut(np.array(sums, np.float64).reshape(4, 2, -1))

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve. Scores in one bin are tied, as in `average_precision`."""
        negatives, positives = self.weights
        outranked = np.cumsum(negatives) - negatives / 2
        return float(ratio((positives * outranked).sum(), positives.sum() * negatives.sum()))

    @property
    def average_precision(self) -> float:
        negatives, positives = self.weights[:, ::-1]
        precision = ratio(np.cumsum(positives), np.cumsum(positives + negatives))
        return float(ratio(np.nansum(positives * precision), positives.sum()))

    @property
    def positive_ratio(self) -> float:
        return float(ratio(self.weights[1].sum(), self.weights.sum()))

    @property
    def mean_score(self) -> float:
        return float(ratio(self.cell_sums[MEASURE].sum(), self.weights.sum()))

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """Weight, mean score and share of positives, in up to ten groups of equal mass.

        A bin is never split, so many equal scores make fewer and larger groups.
        """
        mass = self.weights.sum(axis=0)
        middle = np.nan_to_num(ratio(np.cumsum(mass) - mass / 2, mass.sum()))
        group = np.minimum(middle * _CALIBRATION_GROUPS, _CALIBRATION_GROUPS - 1).astype(np.int64)
        weight, scores, positives = (
            np.bincount(group, values)
            for values in (mass, self.sums[MEASURE].sum(axis=0), self.weights[1])
        )
        used = weight > 0
        return (
            weight[used].astype(np.float64),
            ratio(scores, weight)[used],
            ratio(positives, weight)[used],
        )

    @property
    def calibration_error(self) -> float:
        weight, score, observed = self.reliability()
        if not len(weight):
            return math.nan
        return float(np.average(np.abs(score - observed), weights=weight))


def _at_each_cut(sums: Floats) -> Confusion:
    """Takes sums by class and by rising score, and cuts between each two neighbours."""
    below = np.cumsum(sums, axis=2)[..., :-1]
    above = np.cumsum(sums[..., ::-1], axis=2)[..., -2::-1]
    return Confusion(np.concatenate([below, above], axis=1))
