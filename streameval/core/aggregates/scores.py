"""Outcomes by score and class, which give the confusion matrix at every threshold."""

from collections.abc import Iterable
from typing import ClassVar, Self

from streameval.core.aggregates.base import OnGrid, Setup
from streameval.core.aggregates.layouts import BY_SCORE, histogram_of
from streameval.core.cases import Cases
from streameval.core.confusion import ratio
from streameval.core.histogram import Histogram
from streameval.core.rules import ALL_TASKS
from streameval.core.tally import MEASURE, WEIGHT, Entries, Tally

_OUTCOME, _LOG_LOSS, _BRIER = range(3)


class Scores(OnGrid, frozen=True):
    """A histogram of the outcomes' scores for each class, and the sums of their losses.

    | family | slot | measure |
    |---|---|---|
    | outcome | score bin, positive | the score |
    | log loss, Brier | none | the loss |
    """

    kind: ClassVar = "scores/1"
    tasks: ClassVar = ALL_TASKS
    keeps_models_live: ClassVar = True

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.grid)] if setup.has_scores else []

    def entries(self, cases: Cases) -> Iterable[Entries]:
        outcomes = cases.outcomes.scored()
        score, log_loss, squared_error = outcomes.score_and_losses()
        slot = BY_SCORE.pack(score_bin=outcomes.score_bins(self.grid), positive=outcomes.positive)
        yield outcomes.entries(_OUTCOME, slot, score)
        yield outcomes.entries(_LOG_LOSS, measure=log_loss)
        yield outcomes.entries(_BRIER, measure=squared_error)

    def histogram(self, cells: Tally) -> Histogram:
        return histogram_of(cells.family(_OUTCOME), self.grid)

    def log_loss(self, cells: Tally) -> float:
        return _mean(cells.family(_LOG_LOSS))

    def brier_score(self, cells: Tally) -> float:
        return _mean(cells.family(_BRIER))


def _mean(cells: Tally) -> float:
    sums = cells.sums.sum(axis=1)
    return float(ratio(sums[MEASURE], sums[WEIGHT]))
