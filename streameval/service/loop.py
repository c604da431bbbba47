"""One evaluation's cycle: read, count, commit, report."""

import logging
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import ClassVar, Protocol

from streameval.config.root import Config
from streameval.core.types import MILLISECOND, SECOND
from streameval.engine.evaluator import Evaluator, Join, Parts
from streameval.engine.findings.log import FindingLog
from streameval.engine.join import EventJoin
from streameval.engine.report import Report, SourceStatus
from streameval.engine.system_clock import monotonic_now, resume_clock, wall_now
from streameval.errors import UnavailableError
from streameval.flink.reader import CountsReader
from streameval.sources.protocol import Batch, Bookmark, Source
from streameval.state.store import Store

logger = logging.getLogger(__name__)

COMMIT_INTERVAL_S = 0.75
"""While catching up. Otherwise each batch is committed as it comes."""
_BATCH_RECORDS, _BATCH_EVENTS, _FIRST_BATCH_OF_ROWS = 64_000, 200_000, 100
# Every cycle has a fixed cost, so cycles get longer with the number of evaluations.
_CYCLE_S, _CYCLE_S_PER_LOOP, _LONGEST_CYCLE_S = 0.4, 0.016, 2
_IDLE_AFTER_S, _IDLE_COMMIT_S_PER_LOOP = 2, 0.4
_SHORTEST_IDLE_COMMIT_S, _LONGEST_IDLE_COMMIT_S = 1.5, 40
_RELEASE_FILES_S = 8
_CONNECTING = "connecting to Kafka"


class OpenSource(Protocol):
    def __call__(
        self,
        evaluation: str,
        topics: Sequence[str],
        bookmark: Bookmark | None,
        *,
        with_keys: bool,
        with_headers: bool,
    ) -> Source: ...


class Loop:
    """An evaluator and its source. The constructor blocks while an edit is recounted."""

    _open: ClassVar[set["Loop"]] = set()

    def __init__(self, config: Config, name: str, store: Store, open_source: OpenSource) -> None:
        settings = config.evaluations[name]
        make_join: Callable[[Parts], Join] = CountsReader if settings.flink else EventJoin
        self._name, self._evaluator = name, Evaluator(config, name, store, make_join)
        join, position = self._evaluator.join, self._evaluator.position
        self._wall = resume_clock(position.wall, settings)
        self._source = open_source(
            name,
            join.topics,
            position.bookmark,
            with_keys=join.needs_keys,
            with_headers=join.needs_headers,
        )
        self._undecoded: Batch | None = None
        self._status = SourceStatus(_CONNECTING)
        self._was_skewed = False
        self._findings = FindingLog(name)
        self._has_rows = not settings.flink and any(s.rows for s in settings.streams.values())
        self._max_records = _FIRST_BATCH_OF_ROWS if self._has_rows else _BATCH_RECORDS
        self._idle_batch: Batch | None = None
        """The latest batch, if it would only move the clocks and so can wait for a commit."""
        self._report: Report | None = None
        self._changed_at = self._committed_at = time.monotonic()
        # Threads that work at once spend much of their time asking for the interpreter.
        self._jitter = random.uniform(0.5, 1)
        self._open.add(self)

    def read_for(self, seconds: float) -> None:
        """Counts what arrives, until it has caught up or the time is over.

        That is durable, and shown, only after the next `commit`.
        """
        deadline = time.monotonic() + seconds
        cycle_s = min(_CYCLE_S + _CYCLE_S_PER_LOOP * len(self._open), _LONGEST_CYCLE_S)
        while True:
            batch = self._undecoded or self._source.poll(cycle_s, self._max_records)
            self._check_clock(batch)
            try:
                self._absorb(batch)
            except UnavailableError as error:
                self._undecoded = batch
                self._note(replace(self._status, problem=str(error)))
                time.sleep(max(deadline - time.monotonic(), 0))
                return
            self._undecoded = None
            problem = batch.problem or (None if batch.progress else _CONNECTING)
            self._note(SourceStatus(problem, batch.progress or self._status.progress))
            if time.monotonic() >= deadline or not any(at.lag for at in batch.progress.values()):
                return

    def commit(self) -> Report:
        """Makes what was read durable, and reports it.

        While nothing arrives, a commit only moves the clock. Most of those are left out, the more
        so among many evaluations, and the last report is given again.
        """
        now = time.monotonic()
        pause_s = max(_IDLE_COMMIT_S_PER_LOOP * len(self._open), _SHORTEST_IDLE_COMMIT_S)
        pause_s = min(pause_s, _LONGEST_IDLE_COMMIT_S)
        is_idle = now > self._changed_at + _IDLE_AFTER_S
        was_idle = self._committed_at > self._changed_at + _IDLE_AFTER_S
        if self._report and was_idle and now < self._committed_at + pause_s * self._jitter:
            return self._report
        if self._idle_batch:
            self._evaluator.absorb(self._idle_batch, self._wall)
        self._idle_batch, self._committed_at = None, now
        self._evaluator.position.wall = self._wall.at(monotonic_now())
        self._evaluator.commit()
        status = replace(self._status, clock_skew_seconds=self._wall.skew / SECOND)
        self._report = replace(self._evaluator.report(), source=status)
        self._findings.write_notes(self._report)
        if is_idle and pause_s >= _RELEASE_FILES_S:
            self._evaluator.store.db.release()
        return self._report

    def close(self) -> None:
        self._open.discard(self)
        self._source.close()

    def _absorb(self, batch: Batch) -> None:
        has_moved = batch.bookmark not in (None, self._evaluator.position.bookmark)
        if batch.records or batch.lost_records or has_moved:
            self._idle_batch, self._changed_at = None, time.monotonic()
            before = self._events_seen()
            self._evaluator.absorb(batch, self._wall)
            if records := sum(map(len, batch.records)):
                # A record can hold many events. The next may hold more, so growth is gradual.
                fitting = _BATCH_EVENTS * records // max(self._events_seen() - before, 1)
                self._max_records = max(min(fitting, 4 * self._max_records, _BATCH_RECORDS), 1)
        else:
            self._idle_batch = batch

    def _events_seen(self) -> int:
        if not self._has_rows:
            return 0
        streams = self._evaluator.join.totals().streams.values()
        return sum(totals.events + sum(totals.rejected.values()) for totals in streams)

    def _check_clock(self, batch: Batch) -> None:
        stamps = [records.timestamps_ms[-1] for records in batch.records if records.timestamps_ms]
        newest = max((stamp * MILLISECOND for stamp in stamps if stamp is not None), default=None)
        self._wall.check(wall_now(), monotonic_now(), newest)
        if self._wall.skew and not self._was_skewed:
            logger.warning(
                "%s: the wall clock moved by %+d s; ignoring that until a record agrees",
                *(self._name, self._wall.skew // SECOND),
            )
        if bool(self._wall.skew) != self._was_skewed:
            self._changed_at = time.monotonic()
        self._was_skewed = bool(self._wall.skew)

    def _note(self, status: SourceStatus) -> None:
        if status.problem is None and self._status.problem is not None:
            topics = ", ".join(self._evaluator.join.topics)
            logger.info("%s: reading %d partitions of %s", self._name, len(status.progress), topics)
        elif status.problem not in (self._status.problem, _CONNECTING):
            logger.warning("%s: %s; retrying", self._name, status.problem)
        if status.problem != self._status.problem:
            self._changed_at = time.monotonic()
        self._status = status
