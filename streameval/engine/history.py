"""Which saved counts answer a configuration, and how far back they reach.

Counts that an edit asks for and the state lacks are begun afresh, from the events that are still
remembered. Older ones go on answering whatever they can, and the rest are kept up for the grace, so
that undoing the edit brings them back whole. Only those that nothing can keep up go at once.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from streameval.config.evaluation import Evaluation
from streameval.config.values import format_duration
from streameval.core.aggregates.base import EVERYTHING, KINDS, Aggregate, Answer, Setup
from streameval.core.comparison.pairing import label_of
from streameval.core.dictionary import Name
from streameval.core.rules import GRACE, Rules
from streameval.core.types import DAY, HOUR, LONG_AGO, MINUTE, SECOND
from streameval.core.windows import Window
from streameval.engine.watermark import Watermark
from streameval.errors import ConfigError
from streameval.state.manifest import Manifest

_MOST_NAMED = 4


@dataclass(eq=False)
class Series:
    """The record of one aggregate's counts, under one set of rules, in one window."""

    number: int
    """Stands for it in the table of chunks."""
    kind: str
    fields: dict[str, Any]
    rules: Rules
    window: Window
    complete_from: int
    """The time from which it has every outcome."""
    retired_at: int | None = None
    """The watermark when it stopped answering the configuration."""

    @cached_property
    def aggregate(self) -> Aggregate:
        return msgspec.convert(self.fields, KINDS[self.kind])

    def is_like(self, kind: str, rules: Rules, window: Window) -> bool:
        """Whether it differs in its aggregate's fields at most. A series keeps its own step."""
        own = (self.kind, self.rules, self.window.length, self.window.eager)
        return own == (kind, rules, window.length, window.eager)


@dataclass
class SavedHistory:
    series: list[Series] = field(default_factory=list)
    last_number: int = 0
    recountable_from: int = LONG_AGO
    """The join still has everything that bears on the predictions from this time on."""
    counts_topic: str | None = None
    """Where the counts come from, if another system makes them."""


class _StandIns(NamedTuple):
    """The older series that answer in place of a short one, and what none of them answers."""

    series: list[Series]
    unanswered: set[Answer]


class History:
    """An evaluation's series, matched with those that its configuration wants."""

    def __init__(self, manifest: Manifest, settings: Evaluation, setup: Setup) -> None:
        self.saved = saved = manifest.section("history", SavedHistory)
        self._watermark = manifest.section("watermark", Watermark)
        self._settings, self._setup = settings, setup

        if earlier := {series.rules.task for series in saved.series} - {settings.task}:
            raise ConfigError(
                f"`task` is {settings.task}, but was {min(earlier)} for the saved counts, which "
                "cannot be converted; give the evaluation a new name, or run `streameval reset`"
            )
        topic = settings.flink.counts_topic if settings.flink else None
        keeps = topic == saved.counts_topic
        self.discarded = [s for s in saved.series if not (keeps and s.kind in KINDS)]
        """Counts that nothing can keep up: of another source, or in a layout that is gone."""
        saved.series = [series for series in saved.series if series not in self.discarded]
        saved.counts_topic = topic

        self._known_kinds = {series.kind for series in saved.series}
        self.new: list[Series] = []
        """The series that have yet to be counted."""
        self._wanted = [
            self._find_or_begin(aggregate, window)
            for kind in KINDS.values()
            if settings.task in kind.tasks
            for aggregate in kind.wanted(setup)
            for window in aggregate.windows(setup)
        ]

    def serving(self, models: Collection[Name]) -> list[Series]:
        """The series that a report reads, those with the longest history first."""
        older = [
            found for series in self._wanted for found in self._stand_ins(series, models).series
        ]
        return sorted([*self._wanted, *older], key=lambda series: series.complete_from)

    def retire(self, models: Collection[Name]) -> list[Series]:
        """Notes which series no longer serve. Removes and returns those whose grace is over."""
        serving, now, over = self.serving(models), self._watermark.time, []
        for series in self.saved.series:
            if series in serving:
                series.retired_at = None
            elif series.retired_at is None and now is not None:
                series.retired_at = now
            elif now is None or now >= (series.retired_at or 0) + GRACE:
                over.append(series)
        self.saved.series = [series for series in self.saved.series if series not in over]
        return over

    def fill_ratio(self, series: Series) -> float:
        """How much of its window the series has observed."""
        if self._watermark.time is None:
            return 0.0
        held, observed = self._held_and_observed(series)
        whole = series.window.length or observed
        return 1.0 if series.window.length is None and held == observed else held / whole

    def shortfalls(self, models: Collection[Name]) -> Iterator[str]:
        """A sentence for each window in which this configuration has less history than was seen."""
        # If only new kinds of count begin, as after an upgrade, there was no history to lose.
        replaces = any(series.kind in self._known_kinds for series in self.new)
        begun = [series for series in self.new if replaces and self._is_short(series)]
        for name, length in self._settings.window_lengths.items():
            short = [series for series in begun if series.window.length == length]
            lacking = {answer for s in short for answer in self._stand_ins(s, models).unanswered}
            if lacking:
                held, observed = self._held_and_observed(short[0])
                yield (
                    f"window {name}: this edit leaves at most {_about(held)} of "
                    f"{_about(observed)} of history for {_listed(lacking)}. Undo it within "
                    f"{format_duration(GRACE)} and the earlier counts return"
                )

    def _find_or_begin(self, aggregate: Aggregate, window: Window) -> Series:
        saved, rules = self.saved, self._setup.rules
        for series in saved.series:
            if series.is_like(aggregate.kind, rules, window) and series.aggregate == aggregate:
                return series
        saved.last_number += 1
        delay = rules.longest_delay(already_joined=self._setup.already_joined)
        fields = msgspec.to_builtins(aggregate)
        series = Series(
            saved.last_number, aggregate.kind, fields, rules, window, saved.recountable_from + delay
        )
        saved.series.append(series)
        self.new.append(series)
        return series

    def _stand_ins(self, wanted: Series, models: Collection[Name]) -> _StandIns:
        if not self._is_short(wanted):
            return _StandIns([], set())
        found, lacking = [], wanted.aggregate.answers(wanted.aggregate, models)
        for series in sorted(self.saved.series, key=lambda series: series.complete_from):
            is_older = series.complete_from < wanted.complete_from
            if is_older and series.is_like(wanted.kind, wanted.rules, wanted.window):
                answered = lacking & series.aggregate.answers(wanted.aggregate, models)
                found += [series] if answered else []
                lacking -= answered
        return _StandIns(found, lacking)

    def _is_short(self, series: Series) -> bool:
        """Whether it lacks outcomes that its window would hold, had it always been counted."""
        now, length = self._watermark.time, series.window.length
        if now is None or series.complete_from <= LONG_AGO // 2:
            return False
        return length is None or series.complete_from > now - length - series.window.step

    def _held_and_observed(self, series: Series) -> tuple[int, int]:
        """How much of its window a series holds, and how much the evaluation has observed."""
        now, started = self._watermark.time, self._watermark.started
        assert now is not None and started is not None
        observed = max(now - started - series.rules.shortest_delay, 0)
        observed = min(observed, series.window.length or observed)
        return min(max(now - series.complete_from, 0), observed), observed


def _about(duration: int) -> str:
    """A duration, rounded down to a unit of which it has at least two.

    >>> _about(50 * HOUR), _about(30 * HOUR + 1), _about(0)
    ('2d', '30h', '0s')
    """
    unit = next((unit for unit in (DAY, HOUR, MINUTE) if duration >= 2 * unit), SECOND)
    return format_duration(duration - duration % unit) if duration >= SECOND else "0s"


def _listed(answers: Collection[Answer]) -> str:
    if EVERYTHING in answers:
        return "all counts"
    named, more = sorted(map(_in_words, answers))[:_MOST_NAMED], len(answers) - _MOST_NAMED
    return ", ".join(named) + (f" and {more} more" if more > 0 else "")


def _in_words(answer: Answer) -> str:
    if answer.subject is None:
        return f"threshold {answer.threshold!r}"
    return (
        answer.subject if answer.model is None else f"{answer.subject} of {label_of(answer.model)}"
    )
