"""An evaluation's checks, and the series that they judge, from its settings and its counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from streameval.config.alerts import limits
from streameval.config.root import Limits
from streameval.core.aggregates.base import Setup
from streameval.core.aggregates.checks import (
    PROVISIONAL_TP,
    WHOLE,
    CheckCounts,
    StepCells,
    judges_provisionally,
    timescale_of,
)
from streameval.core.aggregates.class_checks import BY_CLASS
from streameval.core.checks.check import NEVER, Check, Objective, Rate, Subject, rate_of
from streameval.core.checks.history import History
from streameval.core.checks.timescale import Timescale
from streameval.core.confusion import FN, FP, TP
from streameval.core.dictionary import Dictionary
from streameval.core.tally import COUNT, SQUARED_WEIGHT, WEIGHT, places_in
from streameval.core.types import LONG_AGO, MINUTE, Floats, Ints
from streameval.engine.class_checks import balanced, judged_classes, objectives_of
from streameval.engine.names import Names
from streameval.engine.report import Counts, ModelVersion, Report, Segment
from streameval.engine.view import View

# A version's usual rate is learned from itself and this many before it.
_PREDECESSORS = 5
_MOST_PAST_VERSIONS = 1000
_REPLACED_AFTER = 15 * MINUTE


@dataclass(frozen=True)
class Inputs:
    """What is judged."""

    report: Report
    names: Names
    limits: Limits
    counts: Sequence[Counts[Any]]
    """Those of the aggregates that no report holds."""

    def cells(self, scale: Timescale, now: int) -> StepCells:
        own = [counts for counts in self.counts if isinstance(counts.aggregate, CheckCounts)]
        if not own:
            return StepCells.empty()
        own.sort(key=lambda counts: counts.window.step)
        aggregate: CheckCounts = own[0].aggregate
        return aggregate.read([counts.cells for counts in own], scale, now)


class CheckList:
    """Builds the checks of an evaluation, and the `History` of their series.

    They cover every name that is known, whether or not a window still shows it.
    """

    def __init__(self, inputs: Inputs, setup: Setup, cells: StepCells) -> None:
        report, names = inputs.report, inputs.names
        self._report, self._setup = report, setup
        self._models = _versions(inputs, setup)
        self._segments = {
            name: _with_every_value(segment, names.segments[name].values)
            for name, segment in report.segments.items()
        }
        self._settings, self._scale = report.settings, timescale_of(setup)
        place = places_in([model.codes for model in self._models], cells.model)
        self._rows: list[tuple[Ints, Ints, Floats]] = [(place[:0], place[:0], np.zeros((0, 5)))]
        self._sums: dict[int, list[tuple[int, float]]] = {}
        self._count = 0
        self.checks: list[Check] = []

        order = np.argsort(place, kind="stable")
        bounds = np.searchsorted(place[order], np.arange(len(self._models) + 1))
        own = [cells.take(order[a:b]) for a, b in pairwise(bounds)]
        for rate in ("recall", "precision"):
            earlier: dict[Subject, list[int]] = {}
            for index in np.argsort([model.first_seen for model in self._models], kind="stable"):
                self._add_version(self._models[index], rate, own[index], earlier)

    @property
    def history(self) -> History:
        columns = (np.concatenate(column) for column in zip(*self._rows, strict=True))
        return History(*columns).with_sums(self._sums)

    def add_series(self, cells: StepCells, rate: Rate, part: Ints, parts: int) -> range:
        """Numbers a series for each of `parts`, given each cell's part, or -1."""
        is_early = rate == "recall" and judges_provisionally(self._setup)
        hit = cells.cell == (PROVISIONAL_TP if is_early else TP)
        miss = cells.cell == (FN if rate == "recall" else FP)
        weight, squared, count = cells.sums[[WEIGHT, SQUARED_WEIGHT, COUNT]]
        sums = np.stack([hit * weight, miss * weight, hit * squared, miss * squared, count], axis=1)
        kept = (hit | miss) & (part >= 0)
        self._rows.append((self._count + part[kept], cells.step[kept], sums[kept]))
        self._count += parts
        return range(self._count - parts, self._count)

    def add_sum(self, terms: Sequence[tuple[int, float]]) -> int:
        """Numbers a series that is the sum of added ones, each with its weights times a factor."""
        self._sums[self._count] = list(terms)
        self._count += 1
        return self._count - 1

    def _add_version(
        self, model: ModelVersion, rate: Rate, cells: StepCells, earlier: dict[Subject, list[int]]
    ) -> None:
        alerts, subject = self._settings.alerts, Subject(*model.name)
        own, of_parts = (_of_rate(limits(each), rate) for each in (alerts, alerts.segments))
        has_classes = self._settings.task != "binary"
        if not (own or of_parts or has_classes):
            return
        (whole,) = self.add_series(cells, rate, np.where(cells.group == WHOLE, 0, -1), 1)
        steps = self._rows[-1][1]
        template = Check(
            *(subject, "min_recall", 0, whole, whole),
            least_weights=self._least_weights(model, rate),
            min_outcomes=alerts.min_positives,
            serving_since=NEVER if self._setup.timeless else model.first_seen,
            judged_from=self._judged_from(model, rate),
            replaced_at=self._replaced_at(model, int(steps.max(initial=0)) * self._scale.step),
        )

        def add(check: Check, objectives: Mapping[Objective, float]) -> Check:
            lineage = earlier.setdefault(check.subject._replace(version=""), [])
            lineage.append(check.series)
            if (objectives or check.subject.class_name) and len(lineage) > 1:
                pooled = [(series, 1.0) for series in lineage[-_PREDECESSORS - 1 :]]
                check = replace(check, baseline=self.add_sum(pooled))
            for objective, limit in objectives.items():
                # A class's floor is asked for by name, so it holds however the others do.
                is_alone = check.subject.class_name and objective != "max_recall_drop"
                whole = None if is_alone else check.whole
                self.checks.append(replace(check, objective=objective, limit=limit, whole=whole))
            return check

        mixes = []
        for name, segment in self._segments.items():
            some = cells.take(cells.group == segment.number)
            value = places_in(list(segment.values.values()), some.code)
            numbers = self.add_series(some, rate, value, len(segment.values))
            present = np.unique(value[value >= 0]).tolist()
            mixes.append(tuple(numbers[index] for index in present))
            values = list(segment.values)
            for index in present:
                part = subject._replace(segment=name, segment_value=values[index])
                series = numbers[index]
                add(
                    replace(template, subject=part, series=series, baseline=series, whole=whole),
                    of_parts,
                )
        if has_classes:
            template = self._add_classes(template, rate, cells, add)
        add(replace(template, mixes=tuple(filter(None, mixes))), own)

    def _add_classes(
        self,
        pooled: Check,
        rate: Rate,
        cells: StepCells,
        add: Callable[[Check, Mapping[Objective, float]], Check],
    ) -> Check:
        """Adds each class's checks. Gives the one of their macro average, from the pooled one."""
        miss = FN if rate == "recall" else FP
        cells = cells.take((cells.group == BY_CLASS) & np.isin(cells.cell, (TP, miss)))
        if not len(cells.step):
            return pooled
        report = self._report
        places = judged_classes(cells, report.classes, self._settings, report.max_classes)
        place, averages = places.of(cells.code), []
        numbers = self.add_series(cells, rate, place, len(places))
        for name, series in zip(places.names, numbers, strict=True):
            subject = pooled.subject._replace(class_name=name)
            check = replace(
                pooled, subject=subject, series=series, baseline=series, whole=pooled.series
            )
            check = add(check, _of_rate(limits(objectives_of(self._settings, name)), rate))
            averages.append((check.series, check.baseline))
        (macro,) = self.add_series(balanced(cells, place), rate, np.zeros_like(place), 1)
        return replace(
            pooled, series=macro, baseline=macro, averages=tuple(averages), least_weights=(0, 0)
        )

    def _judged_from(self, model: ModelVersion, rate: Rate) -> int:
        """Precision waits for a version's labels, since those of one class often come first."""
        if rate == "recall" or self._setup.already_joined or self._setup.timeless:
            return LONG_AGO
        return model.first_seen + self._settings.label_wait

    def _replaced_at(self, model: ModelVersion, last_outcome: int) -> int:
        """A while after its last prediction and outcome, if another version has gone on."""
        shortest = min(filter(None, self._setup.steps), default=0)
        versions = (other for other in self._models if other.name[0] == model.name[0])
        if max(other.last_seen for other in versions) <= model.last_seen + shortest:
            return NEVER
        return max(model.last_seen, last_outcome) + shortest + _REPLACED_AFTER

    def _least_weights(self, model: ModelVersion, rate: Rate) -> tuple[float, float]:
        """The weights that the confidence bounds allow for, even in a cell that is still empty."""
        if not self._settings.weighted:
            return 0, 0
        view = View(self._report, model, self._report.longest_window)
        is_early = rate == "recall" and judges_provisionally(self._setup)
        matrix = view.provisional if is_early and view.is_binary else view.production
        hit, miss = (
            matrix.weighted_sum(cell).typical for cell in (TP, FN if rate == "recall" else FP)
        )
        return float(np.nan_to_num(hit)), float(np.nan_to_num(miss))


def _versions(inputs: Inputs, setup: Setup) -> list[ModelVersion]:
    """The report's, and the latest of those that have left it."""
    shown = list(inputs.report.models)
    codes = {code for model in shown for code in model.codes}
    names = {model.name for model in shown}
    gone = [
        ModelVersion(term.name, (code,), term.first_seen, term.last_seen)
        for code, term in inputs.names.models.terms.items()
        if code not in codes and term.name not in names
    ]
    gone.sort(key=lambda model: -model.last_seen)
    return shown + gone[: _MOST_PAST_VERSIONS if setup.backtest else inputs.limits.max_models]


def _with_every_value(segment: Segment, values: Dictionary) -> Segment:
    return replace(segment, terms=segment.terms | values.ranked(values.terms, LONG_AGO))


def _of_rate(objectives: Mapping[Objective, float], rate: Rate) -> dict[Objective, float]:
    return {name: limit for name, limit in objectives.items() if rate_of(name) == rate}
