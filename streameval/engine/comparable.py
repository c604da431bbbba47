"""The outcomes on which two model versions can be compared, and the cases that they left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from streameval.core.aggregates.base import InProduction
from streameval.core.aggregates.comparisons import PairBlocks, Pairs, Periods
from streameval.core.aggregates.groups import Grouping, Groups
from streameval.core.checks.check import Blackout
from streameval.core.comparison.differences import Blocks, ComparedOutcomes
from streameval.core.comparison.periods import Span, balance, shared_periods
from streameval.core.comparison.tables import Table
from streameval.core.confusion import TP
from streameval.core.tally import COUNT, WEIGHT
from streameval.core.timeline.cells import Cell, Cells
from streameval.core.types import MINUTE, Ints, Mask
from streameval.core.variance import FEWEST_BLOCKS, time_blocks
from streameval.engine.report import Counts, ModelVersion, Report
from streameval.engine.view import View

Decided = TypeVar("Decided", bound=InProduction)
Dated = TypeVar("Dated", Periods, PairBlocks)


@dataclass(frozen=True, eq=False)
class Comparable:
    """What a baseline and a candidate share in the longest window: ids, or a time of serving.

    Periods that are excluded, or whose data was at fault, are left out.
    """

    baseline: View
    candidate: View

    @property
    def paired(self) -> bool:
        """Whether most of either one's outcomes are of ids that the other scored too.

        Columns of one table always are, since a row that one of them lacks is no random split.
        """
        return self._pairs is not None

    @cached_property
    def evidence(self) -> ComparedOutcomes:
        blocks, is_whole = self._by_period
        tables = blocks.baseline, blocks.candidate
        if self._pairs is not None and is_whole:
            # These can reach further back than the blocks do, as after an upgrade.
            pairs, anchor = self._pairs, self._anchor_and_partner[0].codes[0]
            tables = self._in_order(*pairs.aggregate.tables(pairs.cells, anchor))
        groupings = [blocks, *self._by_hash(Grouping.ENTITY)]
        if len(np.unique(blocks.of_candidate)) < 2 * FEWEST_BLOCKS:
            groupings += self._by_hash(Grouping.INSTANT)
        return ComparedOutcomes(*tables, self.paired, self._hidden_weight, groupings)

    @property
    def leaves_periods_out(self) -> bool:
        return not self._by_period[1]

    @property
    def spans(self) -> list[Span]:
        return [Span(view.subject.first_seen, view.subject.last_seen) for view in self.views]

    @cached_property
    def shared_periods(self) -> range:
        return shared_periods(self.spans[0], self.spans[1], self._finest(Periods).aggregate.period)

    def unanswered(self, view: View) -> float:
        """The predictions of one of the two that were rejected for their answer alone."""
        cells, is_sound = self._unanswered
        return float(cells.sums[WEIGHT, is_sound & np.isin(cells.model, view.subject.codes)].sum())

    def unpaired_positives(self, view: View) -> float:
        """The weight of one model's positives in no pair, which the other may have skipped."""
        _, table = self._periods_of(view)
        paired = self.evidence.baseline
        weights = (t.sums[WEIGHT, t.actual == 1].sum() for t in (table, paired))
        return max(float(next(weights) - next(weights)), 0)

    def segment_tables(self, number: int, values: Sequence[Sequence[int]]) -> tuple[Table, Table]:
        """If they are paired, the two tables by a segment's values."""
        assert self._pairs is not None
        pairs, anchor = self._pairs, self._anchor_and_partner[0].codes[0]
        return self._in_order(*pairs.aggregate.segment_tables(pairs.cells, anchor, number, values))

    def counts(self, kind: type[Decided]) -> list[Counts[Decided]]:
        """Those that judge both versions as production does, the longest history first."""
        production, names = self.report.settings.production, [v.subject.name for v in self.views]
        return [
            counts
            for counts in self.report.find_all(kind, None)
            if all(counts.aggregate.production.agrees(production, name) for name in names)
        ]

    @property
    def report(self) -> Report:
        return self.candidate.report

    @property
    def views(self) -> tuple[View, View]:
        return self.baseline, self.candidate

    @cached_property
    def _by_period(self) -> tuple[Blocks, bool]:
        """The tables of the sound periods in blocks of time, and whether those are all."""
        if self.paired:
            anchor, partner = self._anchor_and_partner
            counts = self._finest(PairBlocks).of(partner)
            period, *both = counts.aggregate.blocks(counts.cells, anchor.codes[0], Grouping.PERIOD)
            periods, tables, length = (
                [period, period],
                self._in_order(*both),
                counts.aggregate.period,
            )
        else:
            length = self._finest(Periods).aggregate.period
            old, new = (self._periods_of(view, self.shared_periods) for view in self.views)
            periods, tables = [old[0], new[0]], (old[1], new[1])
        sound = [self._is_sound(own * length, (own + 1) * length) for own in periods]
        periods = [own[kept] for own, kept in zip(periods, sound, strict=True)]
        kept = [table.take(rows) for table, rows in zip(tables, sound, strict=True)]
        if not self.paired:
            factors = balance(periods, [table.sums[COUNT] for table in kept])
            kept = [table.reweighted(own) for table, own in zip(kept, factors, strict=True)]
        blocks = np.split(time_blocks(np.concatenate(periods)), [len(periods[0])])
        return Blocks(kept[0], kept[1], blocks[0], blocks[1]), all(rows.all() for rows in sound)

    def _by_hash(self, grouping: Grouping) -> Iterator[Blocks]:
        if self.paired:
            anchor, partner = self._anchor_and_partner
            counts = next(c for c in self.counts(PairBlocks) if c.aggregate.reach is None).of(
                partner
            )
            block, *tables = counts.aggregate.blocks(counts.cells, anchor.codes[0], grouping)
            yield Blocks(*self._in_order(*tables), block, block)
            return
        found = (view.find(Groups) for view in self.views)
        old, new = (counts.aggregate.table(counts.cells, grouping) for counts in found)
        yield Blocks(old[1], new[1], old[0], new[0])

    def _periods_of(self, view: View, periods: range | None = None) -> tuple[Ints, Table]:
        counts = self._finest(Periods).of(view.subject)
        return counts.aggregate.table(counts.cells, periods)

    def _finest(self, kind: type[Dated]) -> Counts[Dated]:
        """The counts with the shortest periods that reach back to when the later one began."""
        age = (self.report.watermark or 0) - max(span.first for span in self.spans)
        reaching = (c for c in self.counts(kind) if age < (c.aggregate.reach or np.inf))
        return min(reaching, key=lambda counts: counts.aggregate.period)

    def _is_sound(self, starts: Ints, ends: Ints) -> Mask:
        """For periods of predictions. Rows with no times lie in none."""
        report, is_sound = self.report, np.ones(len(starts), np.bool_)
        blackouts = [Blackout(period.start, period.end) for period in report.settings.exclude]
        blackouts += [fault.blackout for fault in report.verdicts.faults if fault.until is not None]
        for blackout in blackouts if report.watermark is not None else ():
            is_sound &= (ends <= blackout.start) | (starts >= blackout.end)
        return is_sound

    @cached_property
    def _unanswered(self) -> tuple[Cells, Mask]:
        report, timeline = self.report, self.report.timeline
        since = max(span.first for span in self.spans)
        if length := report.lengths[self.candidate.window]:
            delay = report.labelling.usual_delay if report.labelling else 0
            since = max(
                since, timeline.now - length - max(delay, report.settings.rules.shortest_delay)
            )
        edges = timeline.edges(min(since, timeline.now - 1), timeline.now, 5 * MINUTE)
        cells = Cells.joined(each.where(cell=Cell.UNANSWERED) for each in timeline.over(edges))
        # One in a step that a blackout only touches may be outside it, and so still counts.
        starts, ends = edges[cells.period], edges[cells.period + 1]
        return cells, self._is_sound(starts, starts + 1) | self._is_sound(ends - 1, ends)

    @cached_property
    def _hidden_weight(self) -> float:
        if not (self.report.settings.weighted and self.candidate.is_binary):
            return 0
        return float(np.fmax(*(view.production.weighted_sum(TP).heaviest for view in self.views)))

    @cached_property
    def _anchor_and_partner(self) -> Sequence[ModelVersion]:
        ranking = self.report.settings.ranking
        assert ranking is not None
        return sorted((view.subject for view in self.views), key=lambda m: ranking.key(m.name))

    def _in_order(self, of_anchor: Table, of_partner: Table) -> tuple[Table, Table]:
        """The baseline's and then the candidate's."""
        is_anchor = self._anchor_and_partner[0] == self.baseline.subject
        return (of_anchor, of_partner) if is_anchor else (of_partner, of_anchor)

    @cached_property
    def _pairs(self) -> Counts[Pairs] | None:
        anchor, partner = self._anchor_and_partner
        whole = next(c for c in self.counts(Periods) if c.aggregate.reach is None)
        fewer = min(whole.of(view.subject).cells.sums[COUNT].sum() for view in self.views)
        for counts in (counts.of(partner) for counts in self.counts(Pairs)):
            shared = counts.aggregate.tables(counts.cells, anchor.codes[0])[0].count
            if shared > fewer / 2 or self.report.models_are_columns:
                return counts
        return None
