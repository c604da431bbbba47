"""What needs score bins: other thresholds, curves, advice and calibration. Only windows have it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from streameval.config.alerts import Objectives as Floors
from streameval.core.advice import Advice, Objectives, advise
from streameval.core.aggregates.amounts import AmountsByScore
from streameval.core.aggregates.classes import ClassScores
from streameval.core.aggregates.groups import Groups
from streameval.core.aggregates.scores import Scores
from streameval.core.classes import ClassPlaces
from streameval.core.confusion import Confusion
from streameval.core.histogram import Histogram
from streameval.core.types import Floats
from streameval.engine.quality import cost_of
from streameval.engine.report import Counts, Kind, ModelVersion, Report


class WindowScores:
    """The scores of one model version's outcomes in one window."""

    def __init__(
        self, report: Report, subject: ModelVersion, window: str, places: ClassPlaces
    ) -> None:
        self._report, self._subject, self._window, self._places = report, subject, window, places
        self._settings = settings = report.settings
        self._is_binary = settings.task == "binary"
        own = settings.production.threshold_of(subject.name)
        added = [own] if self._is_binary and own is not None else []
        self.thresholds = sorted({*settings.thresholds, *added})
        """The candidates, and a binary model's threshold in production."""
        self.are_chances = settings.score_range[0] >= 0 and settings.score_range[1] <= 1

    @cached_property
    def histogram(self) -> Histogram:
        """Each outcome's one score. It has the longest history, so it may lack a new threshold.

        For multiclass, that is the confidence in the predicted class, and positive means right.
        """
        return self._counts.aggregate.histogram(self._counts.cells)

    @cached_property
    def sweep(self) -> Histogram:
        return swept(self.histogram)

    @cached_property
    def design_effects(self) -> tuple[float, float]:
        """Those of recall and of precision in production, which stand for every threshold."""
        if not (found := self._report.find_all(Groups, self._window)):
            return 1, 1
        counts = found[0].of(self._subject)
        return counts.aggregate.design_effects(counts.cells, is_binary=self._is_binary)

    @cached_property
    def by_threshold(self) -> Confusion:
        """The matrix of `histogram` at each of `thresholds`."""
        matrices = self.histogram.at(self.thresholds)
        for threshold in short_thresholds(self._report, self._window).keys() & self.thresholds:
            counts = self.with_edge(threshold)
            own = counts.aggregate.histogram(counts.cells).at([threshold])
            matrices.sums[..., self.thresholds.index(threshold)] = own.sums[..., 0]
        return replace(matrices, design_effects=self.design_effects)

    def with_edge(self, threshold: float) -> Counts[Scores]:
        """The counts with the longest history that are exact at a threshold."""
        counts = self._report.find(Scores, self._window, lambda a: a.grid.has_edge(threshold))
        return counts.of(self._subject)

    def class_histograms(self, places: slice = slice(None)) -> Iterator[Histogram]:
        """The scores of each class against the rest. `__other__` has none."""
        if self._is_binary:
            return iter([self.histogram])
        counts = self._find(ClassScores)
        return counts.aggregate.histograms(counts.cells, self._named_codes[places])

    @cached_property
    def candidates(self) -> Confusion:
        """The matrix of each named class, on the last axis, at each of `thresholds`."""
        if self._is_binary:
            return self.by_threshold[np.newaxis]
        sums = np.zeros((4, 4, len(self.thresholds), self._places.named))
        # The longest history that has a threshold's edge is the last to write it.
        for counts in reversed(self._report.find_all(ClassScores, self._window)):
            aggregate, cells = counts.aggregate, counts.of(self._subject).cells
            exact = [aggregate.grid.has_edge(threshold) for threshold in self.thresholds]
            for place, histogram in enumerate(aggregate.histograms(cells, self._named_codes)):
                sums[:, :, exact, place] = histogram.at(self.thresholds).sums[:, :, exact]
        return Confusion(sums)

    @cached_property
    def ranking(self) -> dict[str, Floats]:
        """How well each class's scores rank it above the rest."""
        areas = np.full((2, len(self._places)), np.nan)
        for place, histogram in enumerate(self.class_histograms()):
            areas[:, place] = histogram.roc_auc, histogram.average_precision
        return {"roc_auc": areas[0], "average_precision": areas[1]}

    @cached_property
    def advice(self) -> dict[str, Advice]:
        """The best thresholds of a binary model. Empty if it has no scores."""
        if not self._settings.has_score:
            return {}
        return self.advice_on(self.sweep, self._settings.alerts)

    def advice_on(self, histogram: Histogram, floors: Floors | None) -> dict[str, Advice]:
        """The best thresholds of one class, given its `swept` scores and its floors."""
        recall, precision = (floors.min_recall, floors.min_precision) if floors else (None, None)
        objectives = Objectives(self._settings.betas, recall, precision, self.cost_curve)
        return advise(histogram, objectives)

    @cached_property
    def cost_curve(self) -> Floats | None:
        """What the errors would cost at each edge of `sweep`. NaN where amounts lack it."""
        if (costs := self._settings.costs) is None or not self._settings.has_score:
            return None
        if "amount" not in (costs.fp, costs.fn):
            return cost_of(costs, self.sweep.curve(), None)
        counts, edges = self._find(AmountsByScore), self.sweep.bins.edges
        by_amount = counts.aggregate.histogram(counts.cells).open_ended()
        curve = cost_of(costs, self.sweep.curve(), by_amount.at(edges.tolist()))
        return np.where(np.isin(edges, by_amount.bins.edges), curve, np.nan)

    @property
    def least_cost(self) -> float | None:
        """What the errors would have cost at the cheapest threshold."""
        return None if self.cost_curve is None else float(np.nanmin(self.cost_curve))

    @property
    def log_loss(self) -> float:
        counts = self._counts if self._is_binary else self._find(ClassScores)
        return counts.aggregate.log_loss(counts.cells) if self.are_chances else math.nan

    @property
    def brier_score(self) -> float:
        counts = self._counts
        return counts.aggregate.brier_score(counts.cells) if self.are_chances else math.nan

    @property
    def calibration_error(self) -> float:
        return self.histogram.calibration_error if self.are_chances else math.nan

    @cached_property
    def _counts(self) -> Counts[Scores]:
        return self._find(Scores)

    @property
    def _named_codes(self) -> list[int]:
        codes: list[int] = self._places.codes[: self._places.named].tolist()
        return codes

    def _find(self, kind: type[Kind]) -> Counts[Kind]:
        return self._report.find(kind, self._window).of(self._subject)


def swept(histogram: Histogram) -> Histogram:
    """The scores with every edge that is worth trying, so that flagging all or none is one."""
    return histogram.open_ended() if histogram.touches_closed_end else histogram


def short_thresholds(report: Report, window: str) -> dict[float, float]:
    """The fill ratio of each threshold that was added later than the window's other counts."""
    found = report.find_all(Scores, window)
    return {
        threshold: counts.fill_ratio
        for counts in reversed(found[1:])
        for threshold in counts.aggregate.grid.off_grid
        if threshold in report.settings.all_thresholds
        and threshold not in found[0].aggregate.grid.off_grid
    }
