"""The numbers of one model version in one window. Nothing is worked out until someone asks."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from streameval.core.aggregates.activity import Activity, Made
from streameval.core.aggregates.amounts import Amounts
from streameval.core.aggregates.base import InProduction, OnGrid
from streameval.core.aggregates.classes import ClassMatrix, ClassSegments
from streameval.core.aggregates.decisions import Actions, Decisions
from streameval.core.aggregates.segments import PredictionSegments, ProvisionalSegments, Segments
from streameval.core.classes import ByClass, ClassCells, ClassPlaces, OneClass
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.estimation import Calibration, estimate
from streameval.engine.classes import shown_classes
from streameval.engine.quality import Quality, Segmented
from streameval.engine.report import Counts, Kind, ModelVersion, Report
from streameval.engine.scores import WindowScores

Binned = TypeVar("Binned", bound=OnGrid)
Decided = TypeVar("Decided", bound=InProduction)


class View(Quality):
    """One model version in one window of a report, for any task.

    It is the window's `Quality`, and also has its `scores` and what is known before the labels.
    """

    def __init__(
        self, report: Report, subject: ModelVersion, window: str, shared: "AllWindows | None" = None
    ) -> None:
        self._production = report.settings.production
        super().__init__(report.settings, self._production.threshold_of(subject.name))
        self.report, self.subject, self.window = report, subject, window
        self.model, self.version = subject.name
        self._shared = shared or AllWindows(report, subject)
        self.has_scores = (
            self.settings.has_score
            if self.is_binary
            else self.settings.predictions.scores is not None
        )
        """Whether each class has a score."""
        self.has_confidence = self.is_multiclass and self.settings.has_score
        """Whether the predicted one of several classes has a score."""

    def find(self, kind: type[Kind], where: Callable[[Kind], bool] | None = None) -> Counts[Kind]:
        """This model version's cells of an aggregate, in this window."""
        return self.report.find(kind, self.window, where).of(self.subject)

    def at_threshold(self, kind: type[Binned], threshold: float) -> Counts[Binned]:
        return self.find(kind, lambda aggregate: aggregate.grid.has_edge(threshold))

    def in_production(self, kind: type[Decided]) -> Counts[Decided]:
        return self.find(kind, lambda a: a.production.agrees(self._production, self.subject.name))

    @property
    def places(self) -> ClassPlaces:
        return self._shared.places

    @property
    def classes(self) -> Sequence[str]:
        return self.places.names

    @property
    def segment_values(self) -> Mapping[str, Collection[str]]:
        """The values that `segments` has, without the work of their matrices."""
        return self._shared.segment_values

    @property
    def made_values(self) -> Mapping[str, Collection[str]]:
        """Likewise those of `made_segments`."""
        return self._shared.made_values

    @cached_property
    def scores(self) -> WindowScores:
        return WindowScores(self.report, self.subject, self.window, self.places)

    @cached_property
    def cells(self) -> ClassCells:
        """Which of several classes was taken for which."""
        counts = self.find(ClassMatrix)
        return counts.aggregate.read(counts.cells, self.places)

    @cached_property
    def by_class(self) -> ByClass:
        if not self.is_binary:
            return self.cells.by_class(len(self.places)).grouped(self.scores.design_effects)
        if self.threshold is None:
            counts = self.in_production(Decisions)
            matrix = counts.aggregate.matrix(counts.cells)
        else:
            matrix = self.scores.by_threshold[self.scores.thresholds.index(self.threshold)]
        return OneClass(self._as_sampled(matrix)).grouped(self.scores.design_effects)

    @cached_property
    def segments(self) -> Segmented:
        """For each segment, the values that any window has, and the classes within each."""
        if self.is_binary:
            return self._by_segment(Segments, self._as_sampled)
        found = {}
        for name, values in self._shared.segment_values.items():
            counts, number = self.find(ClassSegments), self.report.segments[name].number
            codes = [*values.values()]
            by_value = counts.aggregate.by_value(counts.cells, self.places, number, codes)
            found[name] = [*values], by_value.grouped(self.scores.design_effects)
        return found

    @cached_property
    def by_amount(self) -> Confusion | None:
        if not self.settings.has_amounts:
            return None
        counts = self.in_production(Amounts)
        return self.production.by_amount(counts.aggregate.matrix(counts.cells))

    @property
    def without_amount(self) -> float:
        counts = self.in_production(Amounts)
        return counts.aggregate.without_amount(counts.cells)

    @cached_property
    def made(self) -> Made:
        if not self.is_binary:
            activity = self.find(Activity)
            return activity.aggregate.made(activity.cells, -math.inf)
        if self.threshold is None:
            return self._actions.aggregate.made(self._actions.cells)
        counts = self.at_threshold(Activity, self.threshold)
        return counts.aggregate.made(counts.cells, self.threshold)

    @cached_property
    def provisional(self) -> Confusion:
        """The matrix of the positives reported in the window, under `missing_label: negative`."""
        if self.threshold is None:
            matrix = self._actions.aggregate.provisional(self._actions.cells)
        else:
            counts = self.at_threshold(Activity, self.threshold)
            matrix = counts.aggregate.provisional(counts.cells).at([self.threshold])[0]
        return self._shared.sampled(matrix)

    @cached_property
    def provisional_segments(self) -> Segmented:
        """`provisional` for each segment value."""
        return self._by_segment(ProvisionalSegments, self._shared.sampled)

    @cached_property
    def made_segments(self) -> Segmented:
        """Each segment value's predictions, in matrices where only the decisions mean anything."""
        found, kind = {}, PredictionSegments
        for name, values in self._shared.made_values.items():
            found[name] = [*values], OneClass(self._by_value(kind, name, values))
        return found

    @property
    def outcome_count(self) -> float:
        """The window's outcomes, by the counts that have the longest history."""
        if not self.is_binary:
            counts = self.find(ClassMatrix)
            return counts.aggregate.count(counts.cells)
        if self.threshold is not None:
            return self.scores.histogram.count
        return float(self.production.count(TP, FP, FN, TN))

    @property
    def fill_ratio(self) -> float:
        """How much of the window `production` has observed."""
        if not self.is_binary:
            return self.find(ClassMatrix).fill_ratio
        if self.threshold is not None:
            return self.scores.with_edge(self.threshold).fill_ratio
        counts, outcomes = (
            self.in_production(Decisions),
            float(self.production.count(TP, FP, FN, TN)),
        )
        return min(
            counts.fill_ratio, 1 - counts.aggregate.unlogged(counts.cells) / max(outcomes, 1)
        )

    def segmented(self, segment: str) -> float:
        """How many of the window's outcomes a segment has counted. An edit can leave it short."""
        counts = self._segments
        return counts.aggregate.count(counts.cells, self.report.segments[segment].number)

    @cached_property
    def estimates(self) -> tuple[float, float]:
        """Precision and recall of the predictions made in the window, labelled or not."""
        if self.threshold is None:
            grid, cells = self._actions.aggregate.grid, self._actions.cells
            mass = self._actions.aggregate.score_weights(cells)
        else:
            counts = self.at_threshold(Activity, self.threshold)
            grid = counts.aggregate.grid
            mass = counts.aggregate.score_weights(counts.cells, self.threshold)
        return estimate(self._shared.calibrations, grid.bins, mass)

    @property
    def label_coverage(self) -> dict[str, float]:
        """By what was predicted, the share of the window's predictions that have a label."""
        return self.made.label_coverage if self.is_binary else {"any": self.made.labelled_ratio}

    def label_delay_seconds(self, share: float) -> float:
        counts = self.find(Activity)
        return counts.aggregate.label_delay_seconds(counts.cells, share)

    @property
    def predictions(self) -> float:
        counts = self.find(Activity)
        return counts.aggregate.made(counts.cells, -math.inf).count

    @cached_property
    def _actions(self) -> Counts[Actions]:
        return self.in_production(Actions)

    @cached_property
    def _segments(self) -> Counts[Segments]:
        return self.in_production(Segments)

    def _by_segment(
        self, kind: type[Segments], sampled: Callable[[Confusion], Confusion]
    ) -> Segmented:
        found = {}
        for name, values in self._shared.segment_values.items():
            matrices = sampled(self._by_value(kind, name, values))
            found[name] = [*values], OneClass(matrices).grouped(self.scores.design_effects)
        return found

    def _by_value(
        self, kind: type[Segments], segment: str, values: Mapping[str, list[int]]
    ) -> Confusion:
        counts, number = self.in_production(kind), self.report.segments[segment].number
        return counts.aggregate.matrices(counts.cells, number, [*values.values()])

    def _as_sampled(self, matrices: Confusion) -> Confusion:
        hides_outcomes = self.settings.predictions.outcome_weight is not None
        return self._shared.sampled(matrices) if hides_outcomes else matrices


class AllWindows:
    """What the views of one model version share."""

    def __init__(self, report: Report, subject: ModelVersion) -> None:
        self._report, self._subject = report, subject

    @cached_property
    def places(self) -> ClassPlaces:
        return shown_classes(self._report, self._subject)

    def sampled(self, matrices: Confusion) -> Confusion:
        """The matrices, with bounds that know what an outcome would weigh in an empty cell."""
        return (
            matrices.sampled_like(*self._sampling) if self._report.settings.weighted else matrices
        )

    @cached_property
    def calibrations(self) -> list[Calibration]:
        """Of the passed and of the flagged. A logged decision can know more than the score."""
        view = self._view(self._report.longest_window)
        if view.threshold is not None:
            histogram = view.scores.histogram
            return [Calibration.learn(histogram, histogram.at([view.threshold])[0])] * 2
        counts = view.in_production(Decisions)
        own = (counts.aggregate.histogram(counts.cells, flagged=one) for one in (False, True))
        return [Calibration.learn(histogram, view.production) for histogram in own]

    @cached_property
    def segment_values(self) -> dict[str, dict[str, list[int]]]:
        """For each segment, the values that any window has, with their codes."""
        return self._values_in(Segments, *[ProvisionalSegments] * self._report.has_provisional)

    @cached_property
    def made_values(self) -> dict[str, dict[str, list[int]]]:
        """Likewise the values of the predictions, whose outcomes may be months away."""
        return self._values_in(PredictionSegments) if self._report.has_predictions else {}

    def _values_in(self, *kinds: type[Segments]) -> dict[str, dict[str, list[int]]]:
        windows = self._report.settings.windows if self._report.segments else ()
        counts = [self._view(window).in_production(kind) for window in windows for kind in kinds]
        found = {}
        for name, segment in self._report.segments.items():
            codes = [c.aggregate.segment_codes(c.cells, segment.number) for c in counts]
            seen = set(np.concatenate(codes).tolist())
            found[name] = {v: own for v, own in segment.values.items() if not seen.isdisjoint(own)}
        return found

    @cached_property
    def _sampling(self) -> tuple[Confusion, Confusion]:
        view = self._view(self._report.longest_window)
        if self._report.settings.predictions.outcome_weight is None:
            return view.made.by_decision, view.made.by_decision
        counts = view.in_production(Actions)
        actions, cells = counts.aggregate, counts.cells
        return actions.observable(cells), actions.made(cells).by_decision

    def _view(self, window: str) -> View:
        return View(self._report, self._subject, window, self)


def views(report: Report) -> Iterator[View]:
    """One for each live model version and window."""
    for model in report.models:
        shared = AllWindows(report, model)
        yield from (View(report, model, window, shared) for window in report.settings.windows)


def fill_ratio(report: Report, window: str) -> float:
    """How much of a window has been observed, by the shortest of its counts in production."""
    shares = [View(report, model, window).fill_ratio for model in report.models]
    shares = shares or [counts.fill_ratio for counts in report.in_window(window)[:1]]
    return min([*shares, *segment_fill_ratios(report, window).values()])


def segment_fill_ratios(report: Report, window: str) -> dict[str, float]:
    """For each segment, the share of the window's outcomes that it has counted."""
    models = report.models if report.segments else ()
    versions = [View(report, model, window) for model in models]
    whole = sum(view.outcome_count for view in versions)
    parts = {name: sum(view.segmented(name) for view in versions) for name in report.segments}
    return {name: min(part / whole, 1) if whole else 1.0 for name, part in parts.items()}
