"""The metrics of several classes. They agree with scikit-learn's at `zero_division=nan`.

Nothing here is as large as the square of the classes: each class has its matrix against the
rest, and the full confusion matrix is a list of its occupied cells.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streameval.core.confusion import FN, FP, TN, TP, Z_95, Confusion, ratio
from streameval.core.dictionary import OTHER
from streameval.core.tally import COUNT, WEIGHT, number_cells
from streameval.core.types import Floats, Ints, Mask

AVERAGES = ("macro", "micro", "weighted")
NO_CODE, NO_CLASS = 0, -1
"""The code and the place that stand for no class."""
_NEVER_COUNTED = -2


@dataclass(frozen=True, eq=False)
class ClassPlaces:
    """The classes that are shown, in order. `__other__`, if there is one, is the last.

    >>> places = ClassPlaces.listing(["b", "a", "__other__"], [7, 3, None])
    >>> places.of(np.array([3, 7, 5, NO_CODE])).tolist()
    [1, 0, 2, -1]
    """

    names: Sequence[str]
    codes: Ints

    @classmethod
    def listing(cls, names: Sequence[str], codes: Sequence[int | None]) -> "ClassPlaces":
        return cls(names, np.array([code or _NEVER_COUNTED for code in codes], np.int64))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def named(self) -> int:
        """How many are shown under their own names."""
        return len(self) - (OTHER in self.names[-1:])

    def of(self, codes: Ints) -> Ints:
        """Each code's place. Without `__other__`, a class that is not shown has `NO_CLASS`."""
        known = np.append(self.codes, NO_CODE)
        order = np.argsort(known)
        place = order[np.searchsorted(known[order], codes).clip(max=len(self))]
        place = np.where(known[place] == codes, place, self.named)
        return np.where(place == len(self), NO_CLASS, place)


@dataclass(frozen=True, eq=False)
class ClassCells:
    """Occupied cells of a confusion matrix, whose classes are numbered from 0.

    A miss or a false alarm on its own has `NO_CLASS` on its other side. The cell that has it on
    both sides counts the outcomes, since a multilabel outcome may be in any number of others.
    """

    actual: Ints
    predicted: Ints
    right: Mask
    """Not the same as `actual == predicted`, since several classes may share `__other__`."""
    sums: Floats
    """Indexed by the rows of `Tally.sums`, then by cell."""

    def by_class(self, classes: int) -> "ByClass":
        return self.grouped(classes, np.zeros(len(self.actual), np.int64), 1)[0]

    def grouped(self, classes: int, group: Ints, groups: int) -> "ByClass":
        """Keeps groups of cells apart, such as the steps of a window."""

        def total(cells: Mask, place: Ints, size: int) -> Floats:
            sums = [np.bincount(place[cells], row[cells], groups * size) for row in self.sums]
            return np.array(sums, np.float64).reshape(4, groups, size)

        is_actual, is_predicted = self.actual != NO_CLASS, self.predicted != NO_CLASS
        sums = np.zeros((4, 4, groups, classes))
        sums[:, TP] = total(self.right, group * classes + self.actual, classes)
        sums[:, FN] = total(is_actual & ~self.right, group * classes + self.actual, classes)
        sums[:, FP] = total(is_predicted & ~self.right, group * classes + self.predicted, classes)
        outcomes = total(~is_actual & ~is_predicted, group, 1)
        sums[:, TN] = remainder(outcomes, sums.sum(axis=1))
        return ByClass(Confusion(sums), outcomes[..., 0])

    def matrix(self) -> tuple[Ints, Ints, Floats]:
        """The actual class, predicted class and weight of each occupied cell, in that order."""
        both = (self.actual != NO_CLASS) & (self.predicted != NO_CLASS)
        actual, predicted = self.actual[both], self.predicted[both]
        cell, examples = number_cells([actual, predicted])
        weight = np.bincount(cell, self.sums[WEIGHT, both]).astype(np.float64)
        return actual[examples], predicted[examples], weight

    def confusions(self) -> tuple[Ints, Ints, Floats]:
        """Like `matrix`, of the errors alone and the commonest first."""
        wrong = ~self.right
        errors = ClassCells(
            self.actual[wrong], self.predicted[wrong], self.right[wrong], self.sums[:, wrong]
        )
        actual, predicted, weight = errors.matrix()
        order = np.argsort(-weight, kind="stable")
        return actual[order], predicted[order], weight[order]


@dataclass(frozen=True, eq=False)
class ByClass:
    """Each class against the rest, for one set of outcomes or an array of them."""

    classes: Confusion
    """Its last axis is the classes."""
    outcomes: Floats
    """Indexed by the rows of `Tally.sums`, then by set."""

    def __getitem__(self, index: int) -> "ByClass":
        classes = Confusion(self.classes.sums[:, :, index], None, self.classes.design_effects)
        return ByClass(classes, self.outcomes[:, index])

    def grouped(self, design_effects: tuple[float, float]) -> "ByClass":
        """The same, with bounds that allow for outcomes that come in groups."""
        return ByClass(replace(self.classes, design_effects=design_effects), self.outcomes)

    def emptied(self) -> "ByClass":
        """The same classes with no outcomes."""
        return ByClass(Confusion(np.zeros_like(self.classes.sums)), np.zeros_like(self.outcomes))

    @cached_property
    def support(self) -> Floats:
        """The weight of the outcomes that are of each class."""
        return self.classes.weight(TP, FN)

    @cached_property
    def pooled(self) -> Confusion:
        """The classes' matrices added up, which micro averages are read from."""
        return Confusion(self.classes.sums.sum(axis=-1), None, self.classes.design_effects)

    def precision(self, average: str) -> Floats:
        return self._average(average, lambda matrix: matrix.precision)

    def recall(self, average: str) -> Floats:
        return self._average(average, lambda matrix: matrix.recall)

    def f_score(self, average: str, beta: float) -> Floats:
        return self._average(average, lambda matrix: matrix.f_score(beta))

    @property
    def recall_bounds(self) -> tuple[Floats, Floats]:
        """The 95% interval of macro recall."""
        return _macro_bounds(self.classes.recall, self.classes.recall_sample_size)

    @property
    def precision_bounds(self) -> tuple[Floats, Floats]:
        return _macro_bounds(self.classes.precision, self.classes.precision_sample_size)

    @property
    def accuracy(self) -> Floats:
        """Like the two below, it needs every outcome to have exactly one class."""
        return self.pooled.recall

    @property
    def cohen_kappa(self) -> Floats:
        by_chance = (self.support * self._not_predicted).sum(axis=-1)
        return 1 - ratio(self.pooled.weight(FN) * self.outcomes[WEIGHT], by_chance)

    @property
    def matthews_correlation(self) -> Floats:
        cells = self.classes.cells
        covariance = (cells["tp"] * cells["tn"] - cells["fp"] * cells["fn"]).sum(axis=-1)
        actual = (self.support * self.classes.weight(TN, FP)).sum(axis=-1)
        predicted = (self.classes.weight(TP, FP) * self._not_predicted).sum(axis=-1)
        return ratio(covariance, np.sqrt(actual * predicted))

    @property
    def _not_predicted(self) -> Floats:
        return self.classes.weight(TN, FN)

    def _average(self, average: str, read: Callable[[Confusion], Floats]) -> Floats:
        """A class whose ratio is undefined is left out."""
        if average == "micro":
            return read(self.pooled)
        shares = read(self.classes)
        defined = ~np.isnan(shares)
        macro = ratio(np.nansum(shares, axis=-1), defined.sum(axis=-1))
        if average == "macro":
            return macro
        support = (self.support * defined).sum(axis=-1)
        weighted = ratio(np.nansum(shares * self.support, axis=-1), support)
        return np.where(support > 0, weighted, macro)


class OneClass(ByClass):
    """A binary model: its positive class against the rest. Every average is that class's number.

    >>> screen = OneClass(Confusion.of(tp=10, fp=22, fn=8, tn=60))
    >>> float(screen.precision("macro")), float(screen.accuracy)
    (0.3125, 0.7)
    """

    def __init__(self, matrices: Confusion) -> None:
        super().__init__(matrices[np.newaxis], matrices.sums.sum(axis=1))

    def __getitem__(self, index: int) -> "OneClass":
        return OneClass(self.pooled[index])

    def grouped(self, design_effects: tuple[float, float]) -> "OneClass":
        return OneClass(replace(self.pooled, design_effects=design_effects))

    def emptied(self) -> "OneClass":
        return OneClass(super().emptied().pooled)

    @cached_property
    def pooled(self) -> Confusion:
        return self.classes[0]

    @property
    def recall_bounds(self) -> tuple[Floats, Floats]:
        return self.pooled.recall_bounds

    @property
    def precision_bounds(self) -> tuple[Floats, Floats]:
        return self.pooled.precision_bounds

    @property
    def accuracy(self) -> Floats:
        return self.pooled.accuracy

    @property
    def cohen_kappa(self) -> Floats:
        return self.with_negatives().cohen_kappa

    @property
    def matthews_correlation(self) -> Floats:
        return self.with_negatives().matthews_correlation

    def with_negatives(self) -> ByClass:
        """The same outcomes as two classes, the negative one first."""
        sums = self.pooled.sums
        both = np.stack([sums[:, [TP, FP, FN, TN]], sums], axis=-1)
        return ByClass(Confusion(both), self.outcomes)


class Pooled(ByClass):
    """Several classes of which only the sum is known, so that every average is the micro one."""

    def __init__(self, matrices: Confusion, outcomes: Floats) -> None:
        super().__init__(matrices[np.newaxis], outcomes)

    def __getitem__(self, index: int) -> "Pooled":
        return Pooled(self.pooled[index], self.outcomes[:, index])

    def grouped(self, design_effects: tuple[float, float]) -> "Pooled":
        return Pooled(replace(self.pooled, design_effects=design_effects), self.outcomes)

    @property
    def recall_bounds(self) -> tuple[Floats, Floats]:
        return self.pooled.recall_bounds

    @property
    def precision_bounds(self) -> tuple[Floats, Floats]:
        return self.pooled.precision_bounds


def macro_average(shares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean of the defined shares on the last axis, and its standard error.

    Each variance is taken with a hit and a miss added, or a small class that happens to be all
    right would seem certain.
    """
    defined = np.count_nonzero(~np.isnan(shares), axis=-1)
    smoothed = (shares * sizes + 1) / (sizes + 2)
    variance = np.nansum(ratio(smoothed * (1 - smoothed), sizes), axis=-1)
    return ratio(np.nansum(shares, axis=-1), defined), ratio(np.sqrt(variance), defined)


def _macro_bounds(shares: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    mean, error = macro_average(shares, sizes)
    return np.maximum(mean - Z_95 * error, 0), np.minimum(mean + Z_95 * error, 1)


def remainder(whole: Floats, part: Floats) -> Floats:
    """One set of `Tally.sums` less another. Where no event is left, neither is any rounding."""
    left = whole - part
    return np.where(left[COUNT] > 0, left.clip(min=0), 0)
