"""Confusion matrices and their ratios. An undefined ratio is NaN, never 0."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streameval.core.bounds import Z_95, WeightedSum, ratio, sample_size, share_bounds, wilson
from streameval.core.tally import COUNT, SQUARED_WEIGHT, WEIGHT
from streameval.core.types import Array, Floats

__all__ = ["FN", "FP", "TN", "TP", "Z_95", "Confusion", "ratio", "wilson"]

# The cells in the order 2 * predicted + actual.
TN, FN, FP, TP = range(4)
# For each cell, the other one with its decision, which is sampled alike, and the other one with
# its label, whose amounts are alike.
_SAME_DECISION = [FN, TN, TP, FP]
_SAME_LABEL = [FP, TP, TN, FN]
# A sample of skewed amounts usually lacks its largest, so it understates their spread.
_TAIL = 1.5
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Confusion:
    """One confusion matrix, or an array of them. Every property has the shape of that array.

    >>> screen = Confusion.of(tp=10, fp=22, fn=8, tn=60)
    >>> float(screen.precision), float(screen.f_score(1))
    (0.3125, 0.4)
    """

    sums: Floats
    """Indexed by the rows of `Tally.sums`, then by cell, then by matrix."""
    spread: Floats | None = None
    """Each cell's typical and unseen weight, where more is known of them than `sums` tell."""
    design_effects: tuple[float, float] = (1, 1)
    """For recall and for precision, how many outcomes say as much as one independent one."""

    @classmethod
    def of(cls, *, tp: float, fp: float, fn: float, tn: float) -> "Confusion":
        return cls(np.array([[tn, fn, fp, tp]] * 4, np.float64))

    def __getitem__(self, matrices: Array | int | list[int] | None) -> "Confusion":
        spread = None if self.spread is None else self.spread[..., matrices]
        return Confusion(self.sums[..., matrices], spread, self.design_effects)

    def sampled_like(self, observable: "Confusion", made: "Confusion") -> "Confusion":
        """These matrices, with bounds that know how their outcomes were sampled.

        `made` holds all predictions. `observable` holds those that can become outcomes, with
        their outcome weights. Only their decisions are read, and one matrix serves a whole array.
        They tell what an outcome would weigh in a cell that has none yet.
        """
        drawn, everything = self._by_decision(observable), self._by_decision(made)
        mean, typical = _mean_and_typical(drawn)
        # Until a held-out item stands for the hidden ones, they could all be in either cell.
        represented = typical > _mean_and_typical(everything)[1] * (1 + _ROUNDING)
        hides = (everything[COUNT] > drawn[COUNT]) & ~represented
        hidden = np.where(hides, everything[WEIGHT] - drawn[WEIGHT], np.nan)
        own = _mean_and_typical(self.sums)[1]
        # What labels add to the weights is seen in the outcomes of the other decision.
        expected = np.fmax(typical, hidden) * np.fmax(ratio(own, typical), 1)[_SAME_LABEL]
        spread = [
            _first_known(own, np.fmax(own[_SAME_DECISION], expected), self._spread[0]),
            np.fmax(self._spread[1], np.fmax(typical - mean, hidden)),
        ]
        return replace(self, spread=np.array(spread))

    def by_amount(self, amounts: "Confusion") -> "Confusion":
        """`amounts`, the same outcomes with each weight times its amount, with honest bounds.

        A cell takes its sampling weight from these matrices, and its amounts also from the other
        cell of its label. So equal amounts give the bounds of no amounts.
        """
        weight, unseen = self._spread
        own = _mean_and_typical(amounts.sums)[1]
        mean = ratio(amounts.sums[WEIGHT], self.sums[WEIGHT])
        large = np.maximum(ratio(own, weight), mean)
        events = ratio(self.sums[WEIGHT], weight)
        moments = np.nan_to_num(np.array([events, events * mean, events * mean * large]))
        pooled = moments + moments[:, _SAME_LABEL]
        pooled = np.where(pooled[1] > 0, pooled, moments.sum(axis=1, keepdims=True))
        pooled_mean, pooled_large = ratio(pooled[1], pooled[0]), ratio(pooled[2], pooled[1])
        excess = np.fmax(np.fmax(large - mean, pooled_large - pooled_mean), 0)
        spread = [
            _first_known(own, weight * np.fmax(pooled_large, large[_SAME_DECISION])),
            unseen * np.fmax(large, pooled_large) + weight * excess * _TAIL,
        ]
        return Confusion(amounts.sums, np.array(spread), self.design_effects)

    def weight(self, *cells: int) -> Floats:
        return np.asarray(self.sums[WEIGHT, list(cells)].sum(axis=0))

    def count(self, *cells: int) -> Floats:
        """Events, whatever their weights."""
        return np.asarray(self.sums[COUNT, list(cells)].sum(axis=0))

    @property
    def cells(self) -> dict[str, Floats]:
        named = {"tp": TP, "fp": FP, "fn": FN, "tn": TN}
        return {name: self.weight(cell) for name, cell in named.items()}

    @cached_property
    def precision(self) -> Floats:
        return self._share(TP, FP)

    @cached_property
    def recall(self) -> Floats:
        return self._share(TP, FN)

    @property
    def specificity(self) -> Floats:
        return self._share(TN, FP)

    @property
    def negative_predictive_value(self) -> Floats:
        return self._share(TN, FN)

    @property
    def false_positive_rate(self) -> Floats:
        return self._share(FP, TN)

    @property
    def false_negative_rate(self) -> Floats:
        return self._share(FN, TP)

    @property
    def accuracy(self) -> Floats:
        return ratio(self.weight(TP, TN), self.weight(TP, FP, FN, TN))

    @property
    def error_rate(self) -> Floats:
        return ratio(self.weight(FP, FN), self.weight(TP, FP, FN, TN))

    @property
    def predicted_positive_ratio(self) -> Floats:
        return ratio(self.weight(TP, FP), self.weight(TP, FP, FN, TN))

    def f_score(self, beta: float) -> Floats:
        hits = (1 + beta**2) * self.weight(TP)
        return ratio(hits, hits + beta**2 * self.weight(FN) + self.weight(FP))

    @cached_property
    def precision_sample_size(self) -> Floats:
        return sample_size(*self._hits_and(FP))

    @cached_property
    def recall_sample_size(self) -> Floats:
        return sample_size(*self._hits_and(FN))

    @cached_property
    def precision_bounds(self) -> tuple[Floats, Floats]:
        return share_bounds(*self._hits_and(FP))

    @cached_property
    def recall_bounds(self) -> tuple[Floats, Floats]:
        return share_bounds(*self._hits_and(FN))

    def weighted_sum(self, cell: int) -> WeightedSum:
        typical, unseen = self._spread[:, cell]
        return WeightedSum(self.weight(cell), typical, unseen, np.fmin.reduce(self._spread[0]))

    def _hits_and(self, misses: int) -> tuple[WeightedSum, WeightedSum]:
        effect = self.design_effects[misses == FP]
        return self.weighted_sum(TP).in_groups(effect), self.weighted_sum(misses).in_groups(effect)

    def _share(self, cell: int, other: int) -> Floats:
        return ratio(self.weight(cell), self.weight(cell, other))

    def _by_decision(self, other: "Confusion") -> Floats:
        """For each cell, the sums of its decision in `other`, shaped to go with these matrices."""
        sums = other.sums + other.sums[:, _SAME_DECISION]
        return sums.reshape(sums.shape + (1,) * (self.sums.ndim - sums.ndim))

    @cached_property
    def _spread(self) -> Floats:
        """Each cell's typical and unseen weight. A cell borrows from one that is sampled alike:
        no miss among rarely reviewed items is weak evidence that there are none."""
        if self.spread is not None:
            return self.spread
        mean, typical = _mean_and_typical(self.sums)
        excess = np.nan_to_num(typical - mean)
        typical = _first_known(typical, typical[_SAME_DECISION], typical[_SAME_LABEL])
        return np.array([typical, np.maximum(excess, excess[_SAME_DECISION])])


def _mean_and_typical(sums: Floats) -> tuple[Floats, Floats]:
    """The mean weight of each cell, and the mean by weight. Both are NaN in an empty cell."""
    mean = ratio(sums[WEIGHT], sums[COUNT])
    # It is never below the mean, though retracting a huge weight can round it there.
    return mean, np.maximum(ratio(sums[SQUARED_WEIGHT], sums[WEIGHT]), mean)


def _first_known(values: Floats, *stand_ins: Floats) -> Floats:
    for stand_in in stand_ins:
        values = np.where(np.isnan(values), stand_in, values)
    return values
