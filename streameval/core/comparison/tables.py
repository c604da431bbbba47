"""A model's outcomes by actual and predicted class, and how each moves a metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.tally import COUNT, SQUARED_WEIGHT, WEIGHT
from streameval.core.types import Floats, Ints, Mask

MetricName = Literal["recall", "precision", "f1", "accuracy"]

# A class's score is its hits over a blend of its actual and its predicted weight.
_SHARE_OF_ACTUAL = {"recall": 1.0, "precision": 0.0, "f1": 0.5}


class Linearised(NamedTuple):
    """A metric, and its slopes."""

    value: Floats
    gradient: Floats
    """By row: how far one more unit of weight there would move the value."""
    leverage: Floats
    """The square of how far one unit of weight can move it, summed over the classes."""
    steepest: Floats
    """How far one unit of weight can move it, in the class where that is most."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of outcomes that share an actual and a predicted class. A pair of them may recur.

    >>> table = Table.of(Confusion.of(tp=9, fp=3, fn=1, tn=7))
    >>> float(table.linearised("recall").value), float(table.linearised("accuracy").value)
    (0.9, 0.8)
    """

    actual: Ints
    predicted: Ints
    sums: Floats
    """Indexed by the rows of `Tally.sums`, then by row. Further axes make an array of tables."""
    binary: bool = True
    """Whether the metrics are those of class 1. Otherwise they are macro averages."""

    @classmethod
    def of(cls, matrix: Confusion) -> "Table":
        cells = np.arange(4)
        return cls(cells & 1, cells >> 1, matrix.sums)

    @property
    def count(self) -> Floats:
        return np.asarray(self.sums[COUNT].sum(axis=0))

    def take(self, rows: Mask) -> "Table":
        return Table(self.actual[rows], self.predicted[rows], self.sums[:, rows], self.binary)

    def reweighted(self, factors: Floats) -> "Table":
        """With the weights of each row times its factor. At 0 its outcomes no longer count."""
        scales = np.array([factors > 0, factors, factors**2, factors])
        return replace(self, sums=self.sums * scales)

    def linearised(self, metric: MetricName) -> Linearised:
        weight = self.sums[WEIGHT]
        right = (self.actual == self.predicted).reshape(-1, *[1] * (weight.ndim - 1))
        if metric == "accuracy":
            slope = ratio(1, weight.sum(axis=0))
            value = ratio((weight * right).sum(axis=0), weight.sum(axis=0))
            return Linearised(value, (right - value) * slope, slope**2, slope)

        share = _SHARE_OF_ACTUAL[metric]
        sizes = share * self._by_class(self.actual, weight)
        sizes += (1 - share) * self._by_class(self.predicted, weight)
        if self.binary:
            sizes[0] = 0
        classes = (sizes > 0).sum(axis=0)
        scores = np.nan_to_num(ratio(self._by_class(self.actual, weight * right), sizes))
        slopes = np.nan_to_num(ratio(1, sizes * classes))
        gradient = (right - share * scores[self.actual]) * slopes[self.actual]
        gradient -= (1 - share) * (scores * slopes)[self.predicted]
        value = ratio(scores.sum(axis=0), classes)
        return Linearised(value, gradient, (slopes**2).sum(axis=0), slopes.max(axis=0))

    def heavy_weight(self, metric: MetricName) -> Floats:
        """The typical weight of the heaviest kind of outcome that the metric counts."""
        if not self.binary:
            typical = ratio(self.sums[SQUARED_WEIGHT], self.sums[WEIGHT])
            return np.asarray(np.fmax.reduce(typical, initial=0))
        cells = {"recall": [TP, FN], "precision": [TP, FP]}.get(metric, [TP, FP, FN, TN])
        return np.asarray(np.fmax.reduce([self._matrix.weighted_sum(c).typical for c in cells]))

    @cached_property
    def _matrix(self) -> Confusion:
        cell = 2 * self.predicted + self.actual
        return Confusion(np.stack([self.sums[:, cell == n].sum(axis=1) for n in range(4)], axis=1))

    def _by_class(self, classes: Ints, values: Floats) -> Floats:
        size = max(self.actual.max(initial=1), self.predicted.max(initial=1)) + 1
        total = np.zeros((size, *values.shape[1:]))
        np.add.at(total, classes, values)
        return total
