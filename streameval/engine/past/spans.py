"""Periods of predictions: what the timeline holds, and which period answers a request."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.config.values import instant_text
from streameval.core.timeline.cells import Legend
from streameval.core.timeline.tiers import Tier, ceil, floor
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import DAY, HOUR, LONG_AGO, MINUTE, SECOND, Ints
from streameval.decoding.times import parse_time
from streameval.engine.report import Report
from streameval.errors import ConfigError

_ROUND_STEPS = (
    *(count * SECOND for count in (1, 2, 3, 5, 6, 10, 15, 30, 60, 100, 120)),
    *(count * MINUTE for count in (5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
)
_MOST_STEPS, _MOST_DAYS = 120, 400
_OFFSET_WITH_LOST_PLUS = re.compile(r"(T[\d:.]+) (\d\d:?\d\d)$")


class RequestError(ConfigError):
    """A request cannot be answered as it stands. The message says what could be."""


class Span(NamedTuple):
    """The predictions made from `start` up to, but not at, `end`."""

    start: int
    end: int

    def __str__(self) -> str:
        return f"{instant_text(self.start)} to {instant_text(self.end)}"

    @property
    def length(self) -> int:
        return self.end - self.start

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@dataclass(frozen=True, eq=False)
class Past:
    """An evaluation's timeline, with what it takes to read it."""

    settings: Evaluation
    timeline: Timeline = field(default_factory=Timeline)
    """Empty for files with no times."""
    legend: Legend = field(default_factory=Legend)

    @classmethod
    def of(cls, report: Report) -> "Past":
        if report.watermark is None:
            return cls(report.settings)
        return cls(report.settings, report.timeline, report.legend)

    @property
    def has_parts(self) -> bool:
        """Whether it has segments or classes, which are held in longer steps than the whole."""
        return bool(self.legend.segments) or self.settings.task != "binary"

    @property
    def has_predictions(self) -> bool:
        return self.timeline.has_predictions

    @cached_property
    def kept_from(self) -> int:
        """The first edge after which nothing is forgotten, or missing since an upgrade."""
        timeline = self.timeline
        step = timeline.step_at(timeline.complete_from, of_parts=self.has_parts)
        kept = timeline.held_from.get(Tier(DAY, of_parts=False), LONG_AGO)
        return max(kept, ceil(timeline.complete_from, step))

    @cached_property
    def held(self) -> Span | None:
        """From the first prediction that is kept to the present. None if there is none."""
        timeline, seen = self.timeline, (term.first_seen for term in self.legend.models.values())
        first = min(seen, default=None) if self.has_predictions else timeline.first
        if first is None or max(first, self.kept_from) >= timeline.now:
            return None
        return self.rounded(max(first, self.kept_from), timeline.now)

    def rounded(self, start: int, end: int) -> Span:
        """The shortest period of held steps that covers this one."""
        return Span(*self.timeline.rounded(start, end, of_parts=self.has_parts))

    def span(self, start: str | None, end: str | None, *, prefix: str = "") -> Span:
        """The period that `from` and `to` mean, within what is held. One left out has no limit.

        Raises `RequestError`, in which `prefix` stands before the two names.
        """
        if (held := self.held) is None:
            raise RequestError("the timeline is empty: no prediction with a time has been counted")

        def refusal(problem: str) -> RequestError:
            return RequestError(f"{problem}; the timeline holds {held}")

        def instant(name: str, text: str) -> int:
            try:
                return parse_time(_OFFSET_WITH_LOST_PLUS.sub(r"\1+\2", text))
            except ValueError as error:
                raise refusal(f"`{prefix}{name}` {text[:80]!r} {error}") from None

        since = LONG_AGO if start is None else instant("from", start)
        until = -LONG_AGO if end is None else instant("to", end)
        if since >= until:
            raise refusal(f"`{prefix}from` must be earlier than `{prefix}to`")
        if not held.overlaps(since, until):
            raise refusal("that period is outside what is kept")
        return self.rounded(max(since, held.start), min(until, held.end))

    def before(self, span: Span) -> Span | None:
        """The period of the same length that ends where this one begins, as far as it is held."""
        if self.held is None or span.start <= self.held.start:
            return None
        start = max(span.start - span.length, self.held.start)
        step = self.timeline.step_at(start, of_parts=self.has_parts)
        return Span(floor(start, step), span.start)


def chart_edges(past: Past, span: Span, *, of_parts: bool) -> Ints:
    """Held edges that cover a span, a round step apart. The first and last may be closer."""
    timeline = past.timeline
    start, end = timeline.rounded(*span, of_parts=of_parts)
    fitting = (
        step
        for step in _ROUND_STEPS
        if step * _MOST_STEPS >= end - start
        and step % timeline.step_at(start, of_parts=of_parts) == 0
    )
    step = next(fitting, ceil(span.length, _MOST_DAYS * DAY) // _MOST_DAYS)
    return np.unique(np.arange(floor(start, step), ceil(end, step) + 1, step).clip(start, end))
