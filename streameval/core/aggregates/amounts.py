"""Outcomes by value: each counts with its weight times its amount."""

from collections.abc import Iterable
from typing import ClassVar, Self

from streameval.core.aggregates.base import InProduction, OnGrid, Setup
from streameval.core.aggregates.layouts import BY_SCORE, histogram_of, matrix_of
from streameval.core.cases import Cases
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, Entries, Tally

_VALUED, _UNKNOWN = range(2)


class Amounts(InProduction, frozen=True):
    """The confusion matrix in production by value, and the outcomes that have no amount."""

    kind: ClassVar = "amounts/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.production)] if "amount" in setup.fields else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        valued = cases.by_value
        yield valued.entries(_VALUED, valued.matrix_cell(self.production))
        yield cases.without_amount.entries(_UNKNOWN)

    def matrix(self, cells: Tally) -> Confusion:
        return matrix_of(cells.family(_VALUED))

    def without_amount(self, cells: Tally) -> float:
        return float(cells.family(_UNKNOWN).sums[COUNT].sum())


class AmountsByScore(OnGrid, frozen=True):
    """The value of the outcomes in each score bin, by class, which prices every threshold."""

    kind: ClassVar = "amounts by score/1"

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.grid)] if "amount" in setup.fields and setup.has_scores else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        valued = cases.by_value.scored()
        slot = BY_SCORE.pack(score_bin=valued.score_bins(self.grid), positive=valued.positive)
        yield valued.entries(_VALUED, slot)

    def histogram(self, cells: Tally) -> Histogram:
        return histogram_of(cells, self.grid)
