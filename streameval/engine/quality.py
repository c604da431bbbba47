"""What is read from the confusion matrices of production alone, whatever the task."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from streameval.config.evaluation import Costs, Evaluation
from streameval.core.classes import ByClass, ClassCells
from streameval.core.confusion import FN, FP, Confusion
from streameval.core.types import Floats

Segmented = Mapping[str, tuple[list[str], ByClass]]
"""For each segment, its values, and one set of outcomes for each value."""


class Quality(ABC):
    """How production did on some outcomes, with each class judged against the rest.

    A binary model has one class, the positive one. Nothing here needs score bins, so whatever
    holds the four cells can be a `Quality`, and its readers will describe it.
    """

    has_classes_by_segment = True
    """If not, a segment value has its classes added up, and so only micro averages."""

    def __init__(self, settings: Evaluation, threshold: float | None) -> None:
        self.settings = settings
        self.threshold = threshold
        """None where the events say what was decided."""
        self.is_binary = settings.task == "binary"
        self.is_multiclass = settings.task == "multiclass"

    @property
    @abstractmethod
    def classes(self) -> Sequence[str]:
        """The name of each class of `by_class`."""

    @property
    @abstractmethod
    def by_class(self) -> ByClass:
        """The matrix of each class. A binary model gives a `OneClass`."""

    @property
    @abstractmethod
    def segments(self) -> Segmented:
        """The matrix of each class within each segment value."""

    @property
    def cells(self) -> ClassCells:
        """Which class was taken for which. Only a multiclass model has that."""
        raise NotImplementedError

    @property
    @abstractmethod
    def by_amount(self) -> Confusion | None:
        """The matrix of the outcomes' values, if amounts are set."""

    @property
    @abstractmethod
    def without_amount(self) -> float:
        """The outcomes that have no amount."""

    @property
    def production(self) -> Confusion:
        """The matrix of a binary model, or the matrices of several classes added up."""
        return self.by_class.pooled

    @property
    def cost(self) -> float | None:
        """What the errors cost, if `costs` is set."""
        costs = self.settings.costs
        return float(cost_of(costs, self.production, self.by_amount)) if costs else None

    @property
    def own_thresholds(self) -> Mapping[str, float]:
        """Of the classes that have one, by their label text."""
        return self.settings.class_thresholds

    @cached_property
    def class_thresholds(self) -> list[float | None]:
        """The threshold of each class. None where the events say what was decided."""
        if self.threshold is None:
            return [None] * len(self.classes)
        spelled = self.settings.class_names
        own = {spelled.get(name, name): t for name, t in self.own_thresholds.items()}
        return [own.get(name, self.threshold) for name in self.classes]

    def place_of(self, name: str) -> int | None:
        """Where a class is in `classes`, under any spelling. None if it is not shown."""
        key_of = self.settings.class_keys.of
        return {key_of(shown): place for place, shown in enumerate(self.classes)}.get(key_of(name))

    def in_segment_value(self, segment: str, value: str) -> ByClass:
        """The matrices of one segment value, which are empty if these outcomes lack it."""
        values, by_value = self.segments[segment]
        return by_value[values.index(value)] if value in values else self.by_class.emptied()


def cost_of(costs: Costs, matrices: Confusion, by_amount: Confusion | None) -> Floats:
    """What the errors of each matrix cost. An error is charged its price, or else its amount."""

    def of_cell(cell: int, price: float | str) -> Floats:
        if isinstance(price, str):
            assert by_amount is not None
            return by_amount.weight(cell)
        return price * matrices.weight(cell)

    return np.asarray(of_cell(FP, costs.fp) + of_cell(FN, costs.fn))
