"""Outcomes by value: each counts with its weight times its amount."""

from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, Self

from streameval.core.aggregates.base import InProduction, OnGrid, Setup
from streameval.core.cases import Cases, Outcomes
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, SLOT, Entries, Tally

_VALUED, _UNKNOWN = range(2)


class Amounts(InProduction, frozen=True):
    """The confusion matrix in production by value, and the outcomes that have no amount."""

    kind: ClassVar = "amounts/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.production)] if "amount" in setup.fields else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        valued = _by_value(cases)
        yield valued.entries(_VALUED, valued.matrix_cell(self.production))
        yield cases.outcomes.take(~cases.amounts[1]).entries(_UNKNOWN)

    def matrix(self, cells: Tally) -> Confusion:
        cells = cells.family(_VALUED)
        return Confusion(cells.table((cells.keys[SLOT], 4)))

    def without_amount(self, cells: Tally) -> float:
        return float(cells.family(_UNKNOWN).sums[COUNT].sum())


class AmountsByScore(OnGrid, frozen=True):
    """The value of the outcomes in each score bin, by class, which prices every threshold."""

    kind: ClassVar = "amounts by score/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.grid)] if "amount" in setup.fields and setup.has_scores else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        valued = _by_value(cases).scored()
        yield valued.entries(_VALUED, 2 * valued.score_bins(self.grid) + valued.positive)

    def histogram(self, cells: Tally) -> Histogram:
        score_bin, positive = divmod(cells.keys[SLOT], 2)
        return Histogram(self.grid.bins, score_bin, positive, cells.sums)


def _by_value(cases: Cases) -> Outcomes:
    outcomes, (amount, _) = cases.outcomes, cases.amounts
    value = amount if outcomes.weight is None else amount * outcomes.weight
    return replace(outcomes, weight=value).take(value > 0)
