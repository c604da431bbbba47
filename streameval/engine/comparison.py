"""A candidate model version against a baseline, over a report's longest window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from streameval.core.aggregates.activity import Activity
from streameval.core.aggregates.base import InProduction
from streameval.core.aggregates.comparisons import Pairs, Periods
from streameval.core.aggregates.paired_scores import PairedScores
from streameval.core.comparison.differences import (
    FEWEST_OUTCOMES,
    RISK,
    Difference,
    Evidence,
    Verdict,
    growth_to_decide,
    verdicts,
)
from streameval.core.comparison.pairing import is_among, name_order
from streameval.core.comparison.periods import Span, balance, shared_periods
from streameval.core.comparison.tables import MetricName, Table
from streameval.core.comparison.volume import SameVolume, Sweep, same_volume, share_above
from streameval.core.confusion import TP
from streameval.core.dictionary import OTHER
from streameval.core.tally import COUNT
from streameval.engine.incumbency import is_serving
from streameval.engine.problems import problems_of
from streameval.engine.report import Counts, ModelVersion, Report
from streameval.engine.view import View

Decided = TypeVar("Decided", bound=InProduction)


def contenders(report: Report) -> list[ModelVersion]:
    """The versions that can be compared, the longest-serving first."""
    models = [model for model in report.models if model.name[0] != OTHER]
    models.sort(key=lambda model: (model.first_seen, name_order(model.name)))
    return models if report.settings.ranking else []


def baseline_of(report: Report, spelling: str | None = None) -> ModelVersion | None:
    """The longest-serving version that still predicts, of those that `spelling` or the settings
    name. A shadow must be named, and even then gives way to a version that is none."""
    spelling = spelling or report.settings.compare.baseline
    named = [m for m in contenders(report) if spelling is None or is_among(m.name, [spelling])]
    acting = [model for model in named if not is_among(model.name, report.settings.shadow)]
    models = acting or (named if spelling else [])
    latest = max(models, key=lambda model: model.last_seen, default=None)
    return next((model for model in models if is_serving(report, model)), latest)


def candidates(report: Report, baseline: ModelVersion) -> list[ModelVersion]:
    """The versions that could replace the baseline, in order of name. A stopped one cannot.

    A file's end is no reason to pass over a challenger that stopped before it, so in files only a
    version that the baseline has replaced is left out.
    """

    def is_candidate(model: ModelVersion) -> bool:
        if report.models_are_columns or is_serving(report, model):
            return True
        is_shadow = is_among(model.name, report.settings.shadow)
        return report.has_ended and (is_shadow or model.first_seen >= baseline.first_seen)

    return [m for m in report.models if m != baseline and m.name[0] != OTHER and is_candidate(m)]


def comparisons(report: Report) -> list["Comparison"]:
    """Every candidate against the baseline. None while there is no baseline."""
    baseline = baseline_of(report)
    if baseline is None:
        return []
    view, margin = View(report, baseline, report.longest_window), report.settings.compare.margin
    others = candidates(report, baseline)
    return [Comparison(View(report, model, view.window), view, margin) for model in others]


@dataclass(frozen=True)
class WorseSegment:
    """A segment value in which a metric of the candidate is under the baseline's."""

    segment: str
    value: str
    metric: MetricName
    difference: Difference


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two versions' differences, and the verdict on them. It is worked out when first asked."""

    candidate: View
    baseline: View
    margin: float

    @cached_property
    def evidence(self) -> Evidence:
        tables = self._paired_tables() if self.paired else self._period_tables()
        return Evidence(*tables, self.paired, self._hidden_weight)

    @property
    def is_binary(self) -> bool:
        return self._report.settings.task == "binary"

    @property
    def paired(self) -> bool:
        """Whether most of either one's outcomes are of ids that the other scored too.

        Columns of one table always are, since a row that one of them lacks is no random split.
        """
        return self._pairs is not None

    @cached_property
    def differences(self) -> dict[MetricName, Difference]:
        return self.evidence.differences(self._report.settings.compared_metrics)

    @cached_property
    def verdict(self) -> Verdict:
        if self.obstacle:
            return Verdict.UNDECIDED
        return Verdict(int(verdicts(self.differences.values(), self.margin)))

    @cached_property
    def obstacle(self) -> str | None:
        """Why there can be no verdict, whatever the bounds say."""
        # Biased labels only flatter a rate, so checks go on. But they favour the model that acts.
        problems = problems_of(self._report)
        if unsafe := [p.name for p in problems if p.unsafe or p.name == "label_coverage_biased"]:
            return f"the data has a problem, {unsafe[0]}"
        if not self.paired and not self._shared_periods[1]:
            if self._spans[0].overlaps(self._spans[1]):
                return "they have not served together for long enough"
            return "they never served together"
        if self.evidence.outcomes < FEWEST_OUTCOMES:
            return f"{self.evidence.outcomes:.0f} outcomes are too few; it takes {FEWEST_OUTCOMES}"
        return None

    @cached_property
    def more_outcomes(self) -> float | None:
        """About how many more of the candidate's would decide, if the differences stay."""
        if self.verdict != Verdict.UNDECIDED or self.obstacle:
            return None
        growth = growth_to_decide(self.differences.values(), self.margin)
        return growth and (growth - 1) * float(self.evidence.candidate.count)

    def worse_segments(self) -> list[WorseSegment] | None:
        """Those with an upper bound under the margin, the worst first. They share the risk.

        Several classes are judged by accuracy, and only when paired. None if none is judged.
        """
        if self.obstacle or not (self._report.segments and (self.paired or self.is_binary)):
            return None
        metrics: Sequence[MetricName] = [*self.differences] if self.is_binary else ["accuracy"]
        segments, found = list(self._segment_evidence()), []
        risk = RISK / max(sum(len(values) for _, values, _ in segments), 1)
        for name, values, evidence in segments:
            for metric, each in evidence.differences(metrics, risk).items():
                worse = np.flatnonzero(each.bounds[1] < -self.margin)
                found += [WorseSegment(name, values[n], metric, each[n]) for n in worse.tolist()]
        return sorted(found, key=lambda worse: float(worse.difference.bounds[1]))

    @cached_property
    def same_volume(self) -> SameVolume | None:
        """The candidate at the threshold that flags as large a share as the baseline does.

        If they are paired, it is of the ids that both scored.
        """
        old, new = self._views
        if not (new.has_scores and self.is_binary) or self.obstacle:
            return None
        if self.paired:
            counts = self._counts(PairedScores)[0].of(new.subject)
            return counts.aggregate.at_volume_of(counts.cells, rival=old.subject.codes[0])
        histogram = new.scores.histogram
        if self._report.joined_here:
            # Unlabelled predictions count too: they are as much work for whoever reviews them.
            made = new.find(Activity)
            edges, wanted = made.aggregate.grid.bins.edges, old.made.flagged_ratio
            mass = made.aggregate.score_weights(made.cells, -np.inf).sum(axis=0)
        else:
            edges, wanted = histogram.bins.edges, float(old.production.predicted_positive_ratio)
            mass = histogram.weights.sum(axis=0)
        sweep = Sweep(edges, share_above(mass), histogram.at(edges.tolist()).recall)
        return same_volume(sweep, wanted, float(old.production.recall))

    @property
    def _report(self) -> Report:
        return self.candidate.report

    @property
    def _views(self) -> tuple[View, View]:
        return self.baseline, self.candidate

    @cached_property
    def _hidden_weight(self) -> float:
        if not (self._report.settings.weighted and self.is_binary):
            return 0
        return float(np.fmax(*(view.production.weighted_sum(TP).heaviest for view in self._views)))

    def _counts(self, kind: type[Decided]) -> list[Counts[Decided]]:
        """Those that judge both versions as production does, the longest history first."""
        production, names = self._report.settings.production, [v.subject.name for v in self._views]
        return [
            counts
            for counts in self._report.find_all(kind, None)
            if all(counts.aggregate.production.agrees(production, name) for name in names)
        ]

    @cached_property
    def _anchor_and_partner(self) -> Sequence[ModelVersion]:
        ranking = self._report.settings.ranking
        assert ranking is not None
        return sorted((view.subject for view in self._views), key=lambda m: ranking.key(m.name))

    @cached_property
    def _pairs(self) -> Counts[Pairs] | None:
        anchor, partner = self._anchor_and_partner
        whole = next(c for c in self._counts(Periods) if c.aggregate.reach is None)
        fewer = min(whole.of(view.subject).cells.sums[COUNT].sum() for view in self._views)
        for counts in (counts.of(partner) for counts in self._counts(Pairs)):
            shared = counts.aggregate.tables(counts.cells, anchor.codes[0])[0].count
            if shared > fewer / 2 or self._report.models_are_columns:
                return counts
        return None

    def _paired_tables(self, *segment: Any) -> tuple[Table, Table]:
        assert self._pairs is not None
        pairs, (anchor, _) = self._pairs.aggregate, self._anchor_and_partner
        read = pairs.segment_tables if segment else pairs.tables
        one, other = read(self._pairs.cells, anchor.codes[0], *segment)
        return (one, other) if anchor == self.baseline.subject else (other, one)

    @property
    def _spans(self) -> list[Span]:
        return [Span(view.subject.first_seen, view.subject.last_seen) for view in self._views]

    @cached_property
    def _shared_periods(self) -> tuple[Counts[Periods], range]:
        """The counts with the shortest periods that reach back to when the later one began."""
        age = (self._report.watermark or 0) - max(span.first for span in self._spans)
        reaching = (c for c in self._counts(Periods) if age < (c.aggregate.reach or np.inf))
        counts = min(reaching, key=lambda counts: counts.aggregate.period)
        return counts, shared_periods(self._spans[0], self._spans[1], counts.aggregate.period)

    def _period_tables(self) -> tuple[Table, Table]:
        counts, shared = self._shared_periods
        periods, tables = zip(
            *(counts.aggregate.table(counts.of(v.subject).cells, shared) for v in self._views),
            strict=True,
        )
        old, new = balance(periods, [table.sums[COUNT] for table in tables])
        return tables[0].reweighted(old), tables[1].reweighted(new)

    def _segment_evidence(self) -> Iterator[tuple[str, list[str], Evidence]]:
        """Unpaired, a segment's counts are of the whole window."""
        for name, segment in self._report.segments.items():
            if self.paired:
                values = [*segment.values]
                old, new = self._paired_tables(segment.number, [*segment.values.values()])
            else:
                own = [view.segments[name] for view in self._views]
                values = sorted(set(own[0][0]) & set(own[1][0]))
                old, new = (
                    Table.of(m.pooled[[names.index(v) for v in values]]) for names, m in own
                )
            yield name, values, replace(self.evidence, baseline=old, candidate=new)
