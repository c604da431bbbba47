"""A report as an evaluation's lines: as many as `limits.max_series` and the time allow.

The lines are made tier by tier, in blocks. A block that will not fit is never read, so the work
follows the limit and not what the evaluation holds.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from streameval.config.root import DEFAULT_MAX_SERIES
from streameval.engine.report import Report
from streameval.serving.catalogue import SECTIONS
from streameval.serving.catalogue.metric import EVALUATION, WINDOW, Metric, Scope
from streameval.serving.catalogue.pipeline import DROPPED_SERIES
from streameval.serving.detail import (
    Part,
    Tier,
    expected_series,
    part_places,
    parts_by_use,
    tier_of,
)
from streameval.serving.exposition import Lines, label_text, scrape_pieces, text_of

_MOST_READ_PER_KEPT = 10
"""To keep part of a block, all of it must be read. That is not worth it for a smaller share."""
_MOST_READ_IN_VAIN = 10_000
"""Only reading a small block gives its exact size. After so many series too many, none is read."""

_Subjects = Sequence[tuple[str, Any]]
"""Each after its labels as text."""


def render(reports: Sequence[Report]) -> bytes:
    """A whole scrape, however long it takes."""
    return b"".join(scrape_pieces([Rendering(report).lines for report in reports]))


@dataclass
class _Layer:
    """The lines of one tier in one scope."""

    room: float
    lines: dict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))
    series: int = 0
    dropped: int = 0

    @property
    def free(self) -> float:
        return self.room - self.series

    def holds_for(self, room: float) -> bool:
        return room == self.room or (not self.dropped and self.series <= room)


class Rendering:
    """One report's lines. What an earlier rendering has of unchanged counts is not made again.

    After `budget_s` of CPU time, it adds only essential lines.
    """

    def __init__(
        self, report: Report, earlier: "Rendering | None" = None, budget_s: float = math.inf
    ) -> None:
        self._counted = _what_is_counted(report)
        kept = {} if earlier is None or earlier.lacks_counts_of(report) else earlier._layers
        reader, limit = (
            _Reader(report, time.thread_time() + budget_s),
            report.max_series or math.inf,
        )
        self._layers: dict[tuple[Tier, Scope[Any]], _Layer] = {}
        self.series = int(report.max_series is not None)  # One says how many were dropped.
        for tier, scope in _BLOCKS:
            if report.settings.export == "minimal" and tier not in (Tier.ESSENTIAL, Tier.CLASSES):
                continue
            most = max(limit, DEFAULT_MAX_SERIES) if tier is Tier.ESSENTIAL else limit
            room = max(most - self.series, 0)
            layer = None if scope.follows_clock else kept.get((tier, scope))
            if not (layer and layer.holds_for(room)):
                layer = reader.layer(tier, scope, room)
            self._layers[tier, scope] = layer
            self.series += layer.series
        self.dropped = sum(layer.dropped for layer in self._layers.values())
        self.lines = self._gathered(report)

    def lacks_counts_of(self, report: Report) -> bool:
        return self._counted != _what_is_counted(report)

    def _gathered(self, report: Report) -> Lines:
        lines: dict[str, list[bytes]] = {}
        for layer in self._layers.values():
            for name, pieces in layer.lines.items():
                lines.setdefault(name, []).extend(pieces)
        if report.max_series is not None:
            identity = label_text(dict(zip(EVALUATION.labels, [report.name], strict=True)))
            samples = DROPPED_SERIES.read(self.dropped)
            lines[DROPPED_SERIES.name] = [text_of(DROPPED_SERIES, identity, samples)]
        return lines


def _what_is_counted(report: Report) -> object:
    """All that a scope which does not follow the clock may read. Cells compare by identity."""
    segments = [segment.terms for segment in report.segments.values()]
    cells = [counts.cells for counts in report.counts]
    return cells, report.models, segments, report.classes, report.settings


class _Reader:
    """Reads the layers of one report. Its views share their work, and are dropped with it."""

    def __init__(self, report: Report, deadline: float) -> None:
        self._report, self._deadline = report, deadline
        self._owners: dict[Scope[Any], list[_Subjects]] = {}

    def layer(self, tier: Tier, scope: Scope[Any], room: float) -> _Layer:
        layer, joined_here = _Layer(room), self._report.joined_here
        tables = [
            [metric for metric in metrics if joined_here or not metric.needs_events]
            for metrics in _BLOCKS[tier, scope]
        ]
        for subjects in self._subjects_by_owner(scope):
            blocks = [_Block(self._report, metrics, subjects) for metrics in tables]
            for block in sorted(blocks, key=lambda b: b.size) if tier is Tier.DETAIL else blocks:
                if tier is not Tier.ESSENTIAL and time.thread_time() > self._deadline:
                    layer.dropped += block.size
                elif tier >= Tier.CLASSES:
                    block.add_most_used_to(layer)
                elif layer.dropped < _MOST_READ_IN_VAIN:
                    block.add_to(layer)
                else:
                    layer.dropped += block.size
        return layer

    def _subjects_by_owner(self, scope: Scope[Any]) -> list[_Subjects]:
        """A model version's windows go together, and the version with the most outcomes first."""
        if scope not in self._owners:
            by_version = groupby(scope.of(self._report), key=lambda found: found[1][:3])
            owners: list[_Subjects] = [
                [
                    (label_text(dict(zip(scope.labels, identity, strict=True))), subject)
                    for _, identity, subject in own
                ]
                for _, own in by_version
            ]
            if scope is WINDOW and len(owners) > 1:
                owners.sort(key=lambda views: -sum(view.outcome_count for _, view in views))
            self._owners[scope] = owners
        return self._owners[scope]


@dataclass
class _Block:
    """Series that go together: some metrics of one table, for one model version in all windows."""

    report: Report
    metrics: Sequence[Metric[Any]]
    subjects: _Subjects

    @cached_property
    def size(self) -> int:
        return sum(
            expected_series(m, subject) for _, subject in self.subjects for m in self.metrics
        )

    def add_to(self, layer: _Layer, parts: Set[Part] | None = None) -> int:
        """Adds all its series, or those of `parts`, or none if they do not fit. Says how many."""
        texts = [*self._texts(parts)]
        series = sum(text.count(b"\n") for _, text in texts)
        if series > layer.free:
            layer.dropped += series
            return series
        for name, text in texts:
            layer.lines[name].append(text)
        layer.series += series
        return series

    def add_most_used_to(self, layer: _Layer) -> None:
        """Adds all, or else the classes or segment values with the most outcomes that fit."""
        if self.size <= layer.free:
            self.add_to(layer)
            return
        views, read = [view for _, view in self.subjects], 0
        if layer.free * _MOST_READ_PER_KEPT >= self.size:
            metric = next(m for m in self.metrics if m.applies(views[0]))
            parts = parts_by_use(metric, views)
            if fitting := parts[: int(layer.free * len(parts) // self.size)]:
                read = self.add_to(layer, set(fitting))
        layer.dropped += max(self.size - read, 0)

    def _texts(self, parts: Set[Part] | None) -> Iterator[tuple[str, bytes]]:
        for metric in self.metrics:
            tags = label_text(self.report.settings.tags) if metric.tagged else ""
            places, texts = part_places(metric) if parts else (), []
            for identity, subject in self.subjects:
                samples = metric.read(subject)
                if parts:
                    samples = (s for s in samples if tuple(s[at] for at in places) in parts)
                texts.append(text_of(metric, identity + tags, samples))
            if text := b"".join(texts):
                yield metric.name, text


def _blocks() -> dict[tuple[Tier, Scope[Any]], list[list[Metric[Any]]]]:
    """The metrics of each table, by tier and scope, in the order in which they get their room."""
    found = defaultdict(list)
    for tier in Tier:
        # The evaluation's own lines are few, and the alerts read them.
        for section in sorted(SECTIONS, key=lambda section: section.scope is not EVALUATION):
            is_by_window = section.scope is WINDOW
            if own := [m for m in section.metrics if tier_of(m, is_by_window=is_by_window) is tier]:
                found[tier, section.scope].append(own)
    return dict(found)


_BLOCKS = _blocks()
