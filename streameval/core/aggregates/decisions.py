"""What production did, where no one threshold can tell: logged decisions, and hidden outcomes."""

from collections.abc import Iterable
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.activity import Made
from streameval.core.aggregates.base import InProduction, Setup
from streameval.core.bins import Grid
from streameval.core.cases import Cases
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, SLOT, WEIGHT, Entries, Tally
from streameval.core.types import Floats
from streameval.core.windows import Window

_OUTCOME, _UNLOGGED, _MADE, _OBSERVABLE, _PROVISIONAL = range(5)


class Decisions(InProduction, frozen=True):
    """The outcomes by what was decided.

    | family | counts | slot |
    |---|---|---|
    | outcome | all | 4 * score bin + the matrix's cell |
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
        slot = 4 * outcomes.score_bins(self.grid) + outcomes.matrix_cell(self.production)
        yield outcomes.entries(_OUTCOME, slot)
        logged = self.production.is_logged_in(outcomes.predictions.events)[outcomes.rows]
        yield outcomes.take(~logged).entries(_UNLOGGED)

    def matrix(self, cells: Tally) -> Confusion:
        cells = cells.family(_OUTCOME)
        return Confusion(cells.table((cells.keys[SLOT] % 4, 4)))

    def unlogged(self, cells: Tally) -> float:
        return float(cells.family(_UNLOGGED).sums[COUNT].sum())

    def histogram(self, cells: Tally, *, flagged: bool) -> Histogram:
        """The scores of the flagged outcomes, or of the passed ones."""
        cells = cells.family(_OUTCOME)
        cells = cells.take(cells.keys[SLOT] // 2 % 2 == flagged)
        return Histogram(self.grid.bins, cells.keys[SLOT] // 4, cells.keys[SLOT] % 2, cells.sums)


class Actions(InProduction, frozen=True):
    """Predictions by what was decided, before their outcomes are in.

    | family | counts | slot |
    |---|---|---|
    | made | predictions | 4 * score bin + 2 * flagged + labelled |
    | observable | those that can become outcomes, with their outcome weight | 2 * flagged |
    | provisional | positives, when first reported | the matrix's cell |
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
        predictions, events = cases.predictions, cases.matches.predictions
        time, model, flagged = events["time"], events["model"], predictions.flagged(self.production)
        slot = 4 * predictions.score_bins(self.grid) + 2 * flagged + cases.matches.labelled
        yield Entries(_MADE, time, model, slot, events["weight"])

        weight = events["weight"] * events["outcome_weight"]
        rows = np.flatnonzero(weight)
        yield Entries(_OBSERVABLE, time[rows], model[rows], 2 * flagged[rows], weight[rows])

        if cases.rules.missing_is_negative:
            reported = cases.provisional
            yield reported.entries(_PROVISIONAL, reported.matrix_cell(self.production))

    def made(self, cells: Tally) -> Made:
        cells = cells.family(_MADE)
        flagged, labelled = divmod(cells.keys[SLOT] % 4, 2)
        return Made(cells.table((flagged, 2), (labelled, 2)))

    def score_weights(self, cells: Tally) -> Floats:
        """The weight of the predictions, indexed by flagged and then by score bin."""
        cells = cells.family(_MADE)
        score_bin, flagged = divmod(cells.keys[SLOT] // 2, 2)
        weights: Floats = cells.table((flagged, 2), (score_bin, len(self.grid.bins)))[WEIGHT]
        return weights.clip(min=0)

    def observable(self, cells: Tally) -> Confusion:
        """A matrix of which only the decisions mean something."""
        return _matrix(cells.family(_OBSERVABLE))

    def provisional(self, cells: Tally) -> Confusion:
        return _matrix(cells.family(_PROVISIONAL))


def _matrix(cells: Tally) -> Confusion:
    return Confusion(cells.table((cells.keys[SLOT], 4)))
