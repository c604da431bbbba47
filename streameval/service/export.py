"""Keeps an evaluation's lines ready, on its own thread, so that a scrape has only to send them."""

import logging
import math
import time
from typing import ClassVar

from streameval.config.root import DEFAULT_MAX_SERIES
from streameval.engine.report import Report
from streameval.serving.budget import Budget
from streameval.serving.detail import dropped_series_warning
from streameval.serving.exposition import Lines
from streameval.serving.rendering import Rendering

logger = logging.getLogger(__name__)

RENDERING_S = 3
"""The CPU time of one rendering. It grows with a `limits.max_series` above the default."""
SHARE = 1 / 3
"""Of the interpreter's time, for the evaluations whose counts are changing, between them."""
IDLE_SHARE, IDLE_PAUSE_S = 0.01, 2
"""For one whose counts stand still, and the least pause while it gets no events either."""
BURST_S = 0.5
LONGEST_PAUSE_S = 120
"""Well under the 5 minutes after which the alerts no longer believe an evaluation."""
BACKLOG_RECORDS, BACKLOG_PAUSE_S = 50_000, 10
"""The numbers of a backlog are old anyway, and the time is better spent on counting it."""
_BUSY_FOR_S = 60


class Export:
    """The lines of an evaluation's latest report, or of a recent one if rendering is costly.

    They are always of one report, so `window_end_timestamp_seconds` says how old all of them are.
    """

    _counted_at: ClassVar[dict[str, float]] = {}
    """When each evaluation of the process last had new counts."""

    def __init__(self) -> None:
        self._budget = Budget(burst_s=BURST_S)
        self._report: Report | None = None
        self._rendering: Rendering | None = None
        self._rendered_at = -math.inf
        self._has_warned = False

    def lines(self, report: Report) -> Lines:
        """Renders the report, if that is due. Call it after every commit."""
        if self._rendering is None or self._is_due(report, self._rendering):
            started = time.thread_time()
            self._rendering = Rendering(report, self._rendering, _budget_s(report))
            self._budget.spend(time.thread_time() - started)
            self._report, self._rendered_at = report, time.monotonic()
            if (dropped := self._rendering.dropped) and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "%s: %s", report.name, dropped_series_warning(dropped, report.max_series)
                )
        return self._rendering.lines

    def _is_due(self, report: Report, last: Rendering) -> bool:
        if self._report is None or _condition(report) != _condition(self._report):
            return True
        now = time.monotonic()
        if report is self._report or (
            _is_behind(report) and now < self._rendered_at + BACKLOG_PAUSE_S
        ):
            return False
        if not last.lacks_counts_of(report):
            can_wait = (
                report.streams == self._report.streams and now < self._rendered_at + IDLE_PAUSE_S
            )
            return not (can_wait or self._budget.wait_s(IDLE_SHARE, LONGEST_PAUSE_S))
        self._counted_at[report.name] = now
        busy = sum(now - at < _BUSY_FOR_S for at in [*self._counted_at.values()])
        return not self._budget.wait_s(SHARE / busy, LONGEST_PAUSE_S)


def _budget_s(report: Report) -> float:
    return RENDERING_S * max((report.max_series or math.inf) / DEFAULT_MAX_SERIES, 1)


def _condition(report: Report) -> object:
    """What must show at once when it changes, whatever that costs."""
    is_down = bool(report.source and report.source.problem)
    return is_down, _is_behind(report), bool(report.verdicts.open), report.watermark is None


def _is_behind(report: Report) -> bool:
    return bool(report.source and sum(report.source.lags.values()) > BACKLOG_RECORDS)
