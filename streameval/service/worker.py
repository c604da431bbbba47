"""The thread that runs one evaluation's loop."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from streameval.config.root import Config
from streameval.engine.report import Report
from streameval.errors import ConfigError, StreamevalError
from streameval.service.export import Export
from streameval.service.loop import COMMIT_INTERVAL_S, Loop, OpenSource
from streameval.service.open_files import file_shortage
from streameval.serving.exposition import Lines
from streameval.serving.status import Status
from streameval.state.claims import Claims
from streameval.state.directory import evaluation_folder
from streameval.state.disk import explaining_failures
from streameval.state.store import Store

logger = logging.getLogger(__name__)

STUCK_AFTER_S = 120
_LOADING = "loading the state"
_LENT = "another streameval command is writing its state"


@dataclass(frozen=True)
class Feeds:
    """How evaluations get their records, and who hears how far they have read."""

    opener: Callable[[Config], OpenSource]
    on_commit: Callable[[Report], None] = lambda report: None
    forget: Callable[[str], None] = lambda evaluation: None
    """Takes back what `on_commit` has heard of an evaluation."""


class Worker(threading.Thread):
    """One evaluation under one configuration, until `stop` or a fault. A fault ends no other.

    It starts when its predecessor has ended, and shows that one's report or fault until it has
    its own, so that neither an edit nor another try leaves a gap in the metrics.
    """

    def __init__(
        self, config: Config, name: str, feeds: Feeds, claims: Claims, predecessor: "Worker | None"
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.config = config
        self.report: Report | None = predecessor.report if predecessor else None
        """What the last commit holds. None before the first, and while there is a fault."""
        self.lines: Lines | None = predecessor.lines if predecessor else None
        """For a scrape, of that report or a recent one."""
        self.fault: str | None = predecessor.fault if predecessor else None
        self.failed_at: float | None = None
        self.is_misconfigured = False
        self._feeds, self._claims, self._predecessor = feeds, claims, predecessor
        self._export = Export()
        self._stopping = threading.Event()
        self._waiting_for: str | None = _LOADING
        self._committed_at: float | None = None

    def stop(self) -> None:
        """Asks it to end after the next commit."""
        self._stopping.set()

    @property
    def stuck(self) -> bool:
        """Whether commits have ceased. Loading never counts: a large recount must not be killed."""
        if (predecessor := self._predecessor) is not None:
            return predecessor.stuck
        last = self._committed_at
        return last is not None and time.monotonic() - last > STUCK_AFTER_S

    def status(self) -> Status:
        stuck, fault = self.stuck, self.fault
        # The probes need no password, so they do not tell the fault, which may name paths.
        why_unready = "stopped on a fault; see the log" if fault else self._waiting_for
        if stuck:
            why_unready = f"no commit for {STUCK_AFTER_S} s"
        tags = self.config.evaluations[self.name].tags
        return Status(self.name, tags, why_unready, fault, stuck)

    def run(self) -> None:
        if self._predecessor is not None:
            self._predecessor.join()
            self._predecessor = None
            self._feeds.forget(self.name)  # Its topics may have changed.
        try:
            while not self._stopping.is_set():
                if not self._claims.is_wanted(self.name) and self._claims.take(self.name):
                    self._count()
                    continue
                if self._waiting_for != _LENT:
                    logger.info("%s: waiting while %s", self.name, _LENT)
                self._waiting_for = _LENT
                self._stopping.wait(COMMIT_INTERVAL_S)
        except Exception as error:
            self._fail(error)

    def _count(self) -> None:
        """Reads and commits until it is stopped, or another process asks for the state."""
        folder = evaluation_folder(self.config.state_dir, self.name)
        open_source = self._feeds.opener(self.config)
        self._waiting_for = _LOADING
        try:
            with (
                explaining_failures(folder),
                closing(Store(folder)) as store,
                closing(Loop(self.config, self.name, store, open_source)) as loop,
            ):
                remembered = sum(file.rows for file in store.index.files)
                logger.info("%s: %d events remembered in %s", self.name, remembered, folder)
                self._publish(loop.commit())
                while not (self._stopping.is_set() or self._claims.is_wanted(self.name)):
                    loop.read_for(COMMIT_INTERVAL_S)
                    self._publish(loop.commit())
        finally:
            self._committed_at = None
            self._claims.release(self.name)

    def _publish(self, report: Report) -> None:
        self._committed_at = time.monotonic()
        problem = report.source.problem if report.source else None
        # Lost records are found only once Kafka answers, so until then a fault may still hold.
        if not (self.fault and problem):
            self.lines, self.report = self._export.lines(report), report
            self._feeds.on_commit(report)
            if self.fault:
                logger.info("%s: running again", self.name)
                self.fault = None
        self._waiting_for = problem  # Last, so that a ready evaluation is in the scrape.

    def _fail(self, error: Exception) -> None:
        if shortage := file_shortage():
            error = StreamevalError(shortage)
        is_known = isinstance(error, StreamevalError)
        fault = str(error) if is_known else f"an unexpected {type(error).__name__}; see the log"
        logger.error("%s: stopped: %s", self.name, fault, exc_info=None if is_known else error)
        # Old numbers would look like current ones.
        self.report, self.lines, self.fault = None, None, fault
        self.is_misconfigured = isinstance(error, ConfigError)
        self.failed_at = time.monotonic()
