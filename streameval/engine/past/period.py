"""How production did on the predictions of a period, with every label that has come since."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from streameval.core.classes import (
    NO_CLASS,
    ByClass,
    ClassCells,
    ClassPlaces,
    OneClass,
    Pooled,
    remainder,
)
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.dictionary import OTHER
from streameval.core.tally import COUNT, WEIGHT, Tally
from streameval.core.timeline.cells import BY_CLASS, BY_CONFUSION, CONFUSIONS, WHOLE, Cell, Cells
from streameval.core.timeline.counting import pairwise_eras
from streameval.core.timeline.figures import Figures, at_any_age
from streameval.core.types import Floats
from streameval.core.variance import share_effects, time_blocks
from streameval.engine.classes import binary_places, ranked_classes
from streameval.engine.past.ripeness import ripeness_of
from streameval.engine.past.spans import Past, Span, chart_edges
from streameval.engine.past.subjects import Part, cells_over, class_terms, names_of
from streameval.engine.quality import Quality, Segmented
from streameval.engine.report import ModelVersion, Report


def quality_of(past: Past, own: Figures, whole: Figures, group: int = WHOLE) -> ByClass:
    """The matrices of a class against the rest, or else of all classes added up."""
    if group == BY_CLASS:
        return OneClass(_against_rest(own.matrices, whole.sums[:, Cell.OUTCOME]))
    if past.settings.task != "binary":
        return Pooled(own.matrices, own.sums[:, Cell.OUTCOME])
    hides_outcomes = past.settings.predictions.outcome_weight is not None
    return OneClass(own.sampled_like(whole) if hides_outcomes else own.matrices)


def _against_rest(own: Confusion, outcomes: Floats) -> Confusion:
    """Classes' matrices with their true negatives, which are the outcomes that are left."""
    sums = own.sums.copy()
    sums[:, TN] = remainder(outcomes, sums[:, [TP, FP, FN]].sum(axis=1))
    return Confusion(sums)


def classes_by_period(past: Past, cells: Cells, places: ClassPlaces, whole: Figures) -> ByClass:
    """Each class against the rest, in each of the periods that `whole` has."""
    own, outcomes = cells.where(group=BY_CLASS, cell=(TP, FP, FN)), whole.sums[:, Cell.OUTCOME]
    place = places.of(class_terms(past)[1](own.code))
    matrices = own.matrices((own.period, outcomes.shape[1]), (place, len(places)))
    return ByClass(_against_rest(matrices, outcomes[..., None]), outcomes)


def predictions_of(past: Past, own: Figures, whole: Figures, group: int) -> tuple[Floats, Floats]:
    """The weight of the predictions, and of those that were flagged. NaN where it has no meaning.

    A class is flagged by the predictions that give it, out of all the model's.
    """
    made = (whole if group == BY_CLASS else own).total(WEIGHT, Cell.PASSED, Cell.FLAGGED)
    unknown = np.full_like(made, np.nan)
    if not past.has_predictions:
        return unknown, unknown
    has_flags = past.settings.task == "binary" or group == BY_CLASS
    return made, own.total(WEIGHT, Cell.FLAGGED) if has_flags else unknown


class Period(Quality):
    """One model version, or all of a model's, on the predictions of a span of time."""

    has_classes_by_segment = False

    def __init__(
        self,
        report: Report,
        subject: ModelVersion,
        span: Span,
        cells: Cells | None = None,
        shown: tuple[str, str] | None = None,
    ) -> None:
        """`cells` stand in for the timeline's. The segment value `shown` is never `__other__`."""
        self.report, self.past, self.subject, self.span = report, Past.of(report), subject, span
        self.model, self.version = subject.name
        self._shown, self._is_saved = shown, cells is not None
        if cells is None:
            cells = at_any_age(cells_over(self.past, subject, np.array(span)))
        self._cells = Cells(cells.tally.at_steps(0))
        eras = pairwise_eras(self.past.timeline.eras)
        self._eras = [era for era, until in eras if span.overlaps(era.since, until)]
        super().__init__(report.settings, self.thresholds[-1])

    @cached_property
    def thresholds(self) -> list[float | None]:
        """Those that were in force, the latest last. None is a logged decision."""
        terms = self.past.legend.models
        versions = [terms[code] for code in self.subject.codes if code in terms]
        found = [
            era.production.threshold_of(term.name)
            for era in self._eras
            for term in versions
            if self.span.overlaps(term.first_seen, term.last_seen + 1)
        ]
        return [*dict.fromkeys(found)] or [
            self.past.settings.production.threshold_of(self.subject.name)
        ]

    @property
    def own_thresholds(self) -> Mapping[str, float]:
        rule = self._eras[-1].class_rule if self._eras else None
        return dict(rule.own) if rule else {}

    @cached_property
    def ripe(self) -> tuple[float, bool]:
        """The share of its labels that should have come, and whether its rates are settled."""
        matured, settled = ripeness_of(self.past).of(
            self.subject.codes, *np.array(self.span)[:, None]
        )
        return float(matured[0]), bool(settled[0])

    @cached_property
    def whole(self) -> Figures:
        return Figures.of(self._cells.where(group=WHOLE))

    @cached_property
    def design_effects(self) -> tuple[float, float]:
        """Of recall and precision, from how much they vary between blocks of the period's time.

        Saved cells have no steps, and their outcomes are taken as independent.
        """
        if self._is_saved:
            return 1, 1
        edges = chart_edges(self.past, self.span, of_parts=False)
        cells = at_any_age(cells_over(self.past, self.subject, edges, {WHOLE}))
        block = time_blocks(cells.period)
        return share_effects(cells.matrices((block, int(block.max(initial=0)) + 1)))

    @cached_property
    def places(self) -> ClassPlaces:
        if self.is_binary:
            return binary_places()
        terms, as_latest = class_terms(self.past)
        own = self._cells.where(group=BY_CLASS, cell=(TP, FP, FN))
        codes, place = np.unique(as_latest(own.code), return_inverse=True)
        matrices = own.matrices((place, len(codes)))
        sides = zip(matrices.count(TP, FN).tolist(), matrices.count(TP, FP).tolist(), strict=True)
        return ranked_classes(self.report, terms, dict(zip(codes.tolist(), sides, strict=True)))

    @property
    def classes(self) -> Sequence[str]:
        return self.places.names

    @cached_property
    def by_class(self) -> ByClass:
        if self.is_binary:
            return self.quality(self.whole)
        whole = Figures(self.whole.sums[..., None])
        return classes_by_period(self.past, self._cells, self.places, whole)[0].grouped(
            self.design_effects
        )

    @cached_property
    def cells(self) -> ClassCells:
        """Which of several classes was taken for which."""
        hits = self._cells.where(group=BY_CLASS, cell=Cell.TP)
        errors = self._cells.where(group=BY_CONFUSION)
        as_latest = class_terms(self.past)[1]
        actual, predicted = (
            self.places.of(as_latest(np.append(hits.code, CONFUSIONS.read(side, errors.code) - 1)))
            for side in ("actual", "predicted")
        )
        sums = Tally.concatenate([hits.tally, errors.tally]).sums
        right, known = np.arange(len(actual)) < len(hits), actual != NO_CLASS
        return ClassCells(actual[known], predicted[known], right[known], sums[:, known])

    @cached_property
    def by_value(self) -> dict[str, tuple[list[str], Figures]]:
        """For each segment, the values that the period has, with their figures."""
        return {name: self._values_of(name)[:2] for name in self.past.legend.segments}

    @cached_property
    def segments(self) -> Segmented:
        return {
            name: (values, self.quality(figures))
            for name, (values, figures) in self.by_value.items()
        }

    def in_segment_value(self, segment: str, value: str) -> ByClass:
        return self.quality(self.figures(self.part((segment, value), None)))

    def segment_fill_ratio(self, segment: str) -> float:
        """The share of the outcomes that a segment has. It is short if it was added since."""
        counted, outcomes = self.segments[segment][1].outcomes[COUNT], self.by_class.outcomes[COUNT]
        return min(float(counted.sum() / outcomes), 1) if outcomes else 1

    def part(self, segment_value: tuple[str, str] | None, place: int | None) -> Part:
        """A segment value, or else the class at a place, or else the whole."""
        if segment_value:
            segment, value = segment_value
            return Part(
                self.past.legend.segments[segment], self._values_of(segment)[2].get(value, ())
            )
        if place is None or self.is_binary:
            return Part()
        codes = np.unique(self._cells.where(group=BY_CLASS).code)
        is_own = self.places.of(class_terms(self.past)[1](codes)) == place
        return Part(BY_CLASS, tuple(codes[is_own].tolist()))

    def quality(self, own: Figures) -> ByClass:
        """The matrices of the whole or of segment values, with any classes added up."""
        return quality_of(self.past, own, self.whole).grouped(self.design_effects)

    def figures(self, part: Part) -> Figures:
        return Figures.of(part.of(self._cells))

    @property
    def by_amount(self) -> Confusion | None:
        return self.amounts_of(self.whole)

    @property
    def without_amount(self) -> float:
        return self.lacking_amount(self.whole)

    def amounts_of(self, own: Figures) -> Confusion | None:
        if not self.settings.has_amounts:
            return None
        return self.quality(own).pooled.by_amount(own.amounts)

    def lacking_amount(self, own: Figures) -> float:
        """Outcomes from before `amount` was set have none either."""
        if all(era.has_amounts for era in self._eras):
            return float(own.total(COUNT, Cell.NO_AMOUNT))
        return float(own.matrices.count(TP, FP, FN, TN) - own.amounts.count(TP, FP, FN, TN))

    def _values_of(self, segment: str) -> tuple[list[str], Figures, dict[str, tuple[int, ...]]]:
        """The values, their figures and their codes. Past the limit, the smallest are one."""
        group = self.past.legend.segments[segment]
        own = self._cells.where(group=group)
        names, place = names_of(self.past.legend.values[group], own.code)
        sizes = np.bincount(place, own.sums[COUNT] * (own.cell <= Cell.TP), len(names))
        largest = np.argsort(-sizes, kind="stable")[: self.report.segments[segment].limit]
        kept = {names[index] for index in largest.tolist()}
        folded = [n if n in kept or (segment, n) == self._shown else OTHER for n in names]
        places = {name: index for index, name in enumerate(sorted(set(folded)))}
        place = np.array([places[name] for name in folded], np.int64)[place]
        codes: dict[str, tuple[int, ...]] = {}
        distinct, first = np.unique(own.code, return_index=True)
        values = [*places]
        for code, index in zip(distinct.tolist(), place[first].tolist(), strict=True):
            codes[values[index]] = (*codes.get(values[index], ()), code)
        return values, Figures.of(own, (place, len(values))), codes


class InValue(Quality):
    """A period within one segment value, which has money of its own."""

    def __init__(self, period: Period, segment: str, value: str) -> None:
        super().__init__(period.settings, period.threshold)
        self._period, self._own = period, period.figures(period.part((segment, value), None))

    @property
    def classes(self) -> Sequence[str]:
        return binary_places().names

    @property
    def by_class(self) -> ByClass:
        return self._period.quality(self._own)

    @property
    def segments(self) -> Segmented:
        return {}

    @property
    def by_amount(self) -> Confusion | None:
        return self._period.amounts_of(self._own)

    @property
    def without_amount(self) -> float:
        return self._period.lacking_amount(self._own)
