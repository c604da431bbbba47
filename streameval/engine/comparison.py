"""A candidate model version against a baseline, over a report's longest window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streameval.core.aggregates.activity import Activity
from streameval.core.aggregates.paired_scores import PairedScores
from streameval.core.comparison.differences import (
    FEWEST_OUTCOMES,
    RISK,
    ComparedOutcomes,
    Difference,
    Verdict,
    growth_to_decide,
    verdicts,
)
from streameval.core.comparison.pairing import is_among, label_of, name_order
from streameval.core.comparison.periods import Span
from streameval.core.comparison.tables import MetricName, Table
from streameval.core.comparison.volume import SameVolume, Sweep, same_volume, share_above
from streameval.core.dictionary import OTHER
from streameval.engine.comparable import Comparable
from streameval.engine.incumbency import is_serving
from streameval.engine.problems import problems_of
from streameval.engine.report import ModelVersion, Report
from streameval.engine.view import View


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
    def shared(self) -> Comparable:
        return Comparable(self.baseline, self.candidate)

    @property
    def evidence(self) -> ComparedOutcomes:
        return self.shared.evidence

    @property
    def is_binary(self) -> bool:
        return self.shared.report.settings.task == "binary"

    @property
    def paired(self) -> bool:
        return self.shared.paired

    @cached_property
    def differences(self) -> dict[MetricName, Difference]:
        return self.evidence.differences(self.shared.report.settings.compared_metrics)

    @cached_property
    def verdict(self) -> Verdict:
        if self.obstacle:
            return Verdict.UNDECIDED
        return self._by_bounds

    @cached_property
    def obstacle(self) -> str | None:
        """Why there can be no verdict, whatever the bounds say."""
        return self._lack_of_evidence or self._open_to_unanswered()

    @cached_property
    def _lack_of_evidence(self) -> str | None:
        # Biased labels only flatter a rate, so checks go on. But they favour the model that acts.
        problems = problems_of(self.shared.report)
        if unsafe := [p.name for p in problems if p.unsafe or p.name == "label_coverage_biased"]:
            return f"the data has a problem, {unsafe[0]}"
        if not self.paired and not self.shared.shared_periods:
            if Span.overlaps(*self.shared.spans):
                return "they have not served together for long enough"
            return "they never served together"
        if self.evidence.outcomes < FEWEST_OUTCOMES:
            return f"{self.evidence.outcomes:.0f} outcomes are too few; it takes {FEWEST_OUTCOMES}"
        return None

    @property
    def assumption(self) -> str | None:
        """What the bounds take for granted, where the outcomes cannot show whether it holds."""
        if self.evidence.can_show_groups or self.evidence.outcomes < FEWEST_OUTCOMES:
            return None
        spell = self.shared.report.settings.spell
        lacks = "have no times" if self.shared.report.watermark is None else "span too little time"
        return (
            f"The outcomes {lacks}, so they are assumed to be independent. If one user or event "
            f"has many, name it with {spell('predictions.entity')}."
        )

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
        if self.obstacle or not (self.shared.report.segments and (self.paired or self.is_binary)):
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
        old, new = self.shared.views
        if not (new.has_scores and self.is_binary) or self._lack_of_evidence:
            return None
        if self.paired:
            counts = self.shared.counts(PairedScores)[0].of(new.subject)
            return counts.aggregate.at_volume_of(counts.cells, rival=old.subject.codes[0])
        histogram = new.scores.histogram
        if self.shared.report.has_predictions:
            # Unlabelled predictions count too: they are as much work for whoever reviews them.
            made = new.find(Activity)
            edges, wanted = made.aggregate.grid.bins.edges, old.made.flagged_ratio
            mass = made.aggregate.score_weights(made.cells, -np.inf).sum(axis=0)
        else:
            edges, wanted = histogram.bins.edges, float(old.production.predicted_positive_ratio)
            mass = histogram.weights.sum(axis=0)
        sweep = Sweep(edges, share_above(mass), histogram.at(edges.tolist()).recall)
        return same_volume(sweep, wanted, float(old.production.recall))

    @cached_property
    def _by_bounds(self) -> Verdict:
        return Verdict(int(verdicts(self.differences.values(), self.margin)))

    def _open_to_unanswered(self) -> str | None:
        """Whether the cases that the winner gave no answer for could undo its win.

        They are taken to be as bad for it as they can be, since a model may skip what is hard.
        """
        if self._by_bounds == Verdict.UNDECIDED:
            return None
        is_worse = self._by_bounds == Verdict.WORSE
        winner, other = self.shared.views if is_worse else self.shared.views[::-1]
        if not (skipped := self.shared.unanswered(winner)):
            return None
        table, moved = self.evidence.baseline if is_worse else self.evidence.candidate, []
        for metric, found in self.differences.items():
            at_stake = skipped * max(float(table.heavy_weight("accuracy")), 1)
            if self.paired and self.is_binary and metric == "recall":
                at_stake = min(at_stake, self.shared.unpaired_positives(other))
            shift = at_stake * table.linearised(metric).steepest
            moved.append(
                replace(found, candidate=found.candidate + (shift if is_worse else -shift))
            )
        if verdicts(moved, self.margin) == self._by_bounds:
            return None
        name = label_of(winner.subject.name)
        return f"{name} gave no usable answer for {skipped:,.0f} cases, which could change it"

    def _segment_evidence(self) -> Iterator[tuple[str, list[str], ComparedOutcomes]]:
        """Unpaired, a segment's counts are of the whole window."""
        for name, segment in self.shared.report.segments.items():
            if self.paired:
                values = [*segment.values]
                old, new = self.shared.segment_tables(segment.number, [*segment.values.values()])
            else:
                own = [view.segments[name] for view in self.shared.views]
                values = sorted(set(own[0][0]) & set(own[1][0]))
                old, new = (
                    Table.of(m.pooled[[names.index(v) for v in values]]) for names, m in own
                )
            yield name, values, replace(self.evidence, baseline=old, candidate=new)
