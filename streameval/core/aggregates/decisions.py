"""What production did, where no one threshold can tell: logged decisions, and hidden outcomes."""

from collections.abc import Iterable
from typing import ClassVar, Self

from streameval.core.aggregates.activity import Made
from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.aggregates.layouts import MATRIX, histogram_of, matrix_of
from streameval.core.axes import Axes
from streameval.core.bins import Grid
from streameval.core.cases import Cases
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, WEIGHT, Entries, Tally
from streameval.core.types import Floats
from streameval.core.windows import Window

_OUTCOME, _UNLOGGED, _MADE, _OBSERVABLE, _PROVISIONAL, _LABELLED_APART = range(6)
_OUTCOME_SLOTS = Axes(score_bin=None, flagged=2, positive=2)
_MADE_SLOTS = Axes(score_bin=None, flagged=2, labelled=2)


class Decisions(InProduction, frozen=True):
    """The outcomes by what was decided.

    | family | counts | slot |
    |---|---|---|
    | outcome | all | score bin, flagged, positive |
    | unlogged | those read before decisions were | none |
    """

    kind: ClassVar = "decisions/1"
    keeps_models_live: ClassVar = True
    grid: Grid

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.production, setup.grid.plain)] if setup.production.is_logged else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcomes = cases.outcomes
        slot = _OUTCOME_SLOTS.pack(
            score_bin=outcomes.score_bins(self.grid),
            flagged=outcomes.flagged(self.production),
            positive=outcomes.positive,
        )
        yield outcomes.entries(_OUTCOME, slot)
        logged = self.production.is_logged_in(outcomes.predictions.events)[outcomes.rows]
        yield outcomes.take(~logged).entries(_UNLOGGED)

    def matrix(self, cells: Tally) -> Confusion:
        return matrix_of(cells.family(_OUTCOME))

    def unlogged(self, cells: Tally) -> float:
        return float(cells.family(_UNLOGGED).sums[COUNT].sum())

    def histogram(self, cells: Tally, *, flagged: bool) -> Histogram:
        """The scores of the flagged outcomes, or of the passed ones."""
        cells = _OUTCOME_SLOTS.where(cells.family(_OUTCOME), flagged=flagged)
        return histogram_of(cells, self.grid, _OUTCOME_SLOTS)


class Actions(InProduction, frozen=True):
    """Predictions by what was decided, before their outcomes are in.

    | family | counts | slot |
    |---|---|---|
    | made | predictions | score bin, flagged, labelled |
    | labelled apart | `Cases.labelled_apart` | flagged |
    | observable | those that can become outcomes, with their outcome weight | flagged |
    | provisional | positives, when first reported | flagged, positive |
    """

    kind: ClassVar = "actions/1"
    grid: Grid

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        needed = setup.production.is_logged or "outcome_weight" in setup.fields
        return [cls(setup.production, setup.grid.plain)] if needed else []

    def windows(self, setup: Setup) -> Iterable[Window]:
        return setup.windows(eager=True)

    def entries(self, cases: Cases) -> Iterable[Entries]:
        made, observable = cases.made, cases.observable
        slot = _MADE_SLOTS.pack(
            score_bin=made.score_bins(self.grid),
            flagged=made.flagged(self.production),
            labelled=made.positive,
        )
        yield made.entries(_MADE, slot)
        if (apart := cases.labelled_apart) is not None:
            yield apart.entries(
                _LABELLED_APART, MATRIX.pack(flagged=apart.flagged(self.production))
            )
        slot = MATRIX.pack(flagged=observable.flagged(self.production))
        yield observable.entries(_OBSERVABLE, slot)

        if cases.rules.missing_is_negative:
            reported = cases.provisional
            yield reported.entries(_PROVISIONAL, reported.matrix_cell(self.production))

    def made(self, cells: Tally) -> Made:
        sums = _MADE_SLOTS.table(cells.family(_MADE), "flagged", "labelled")
        return Made.of(sums, MATRIX.table(cells.family(_LABELLED_APART), "flagged"))

    def score_weights(self, cells: Tally) -> Floats:
        """The weight of the predictions, indexed by flagged and then by score bin."""
        slots = _MADE_SLOTS.sized(score_bin=len(self.grid.bins))
        weights: Floats = slots.table(cells.family(_MADE), "flagged", "score_bin")[WEIGHT]
        return weights.clip(min=0)

    def observable(self, cells: Tally) -> Confusion:
        """A matrix of which only the decisions mean something."""
        return matrix_of(cells.family(_OBSERVABLE))

    def provisional(self, cells: Tally) -> Confusion:
        return matrix_of(cells.family(_PROVISIONAL))
