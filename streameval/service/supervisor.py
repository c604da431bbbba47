"""Keeps one worker running for each evaluation of the current configuration."""

import logging
import time
from collections.abc import Iterable
from pathlib import Path

from streameval.config.root import Config
from streameval.engine.report import Report
from streameval.errors import ConfigError, StateError, StreamevalError
from streameval.service.worker import Feeds, Worker
from streameval.serving.exposition import Lines
from streameval.serving.status import ConfigStatus, Status
from streameval.state.claims import Claims
from streameval.state.directory import evaluation_folder
from streameval.state.store import erase_ids

logger = logging.getLogger(__name__)

RETRY_AFTER_S = 60


class Supervisor:
    """The workers, by evaluation. One thread changes them, and any may read their results."""

    def __init__(self, feeds: Feeds, claims: Claims) -> None:
        self.config_status = ConfigStatus()
        self._feeds, self._claims = feeds, claims
        # Replaced whole, never changed, since other threads read it.
        self._workers: dict[str, Worker] = {}
        self._removed: dict[str, Worker] = {}
        self._abandoned: set[Path] = set()
        """The states that no evaluation uses, and that may still hold ids."""

    def reports(self) -> list[Report]:
        reports = (worker.report for worker in self._workers.values())
        return [report for report in reports if report is not None]

    def lines(self) -> list[Lines]:
        return [lines for worker in self._workers.values() if (lines := worker.lines)]

    def statuses(self) -> list[Status]:
        return [worker.status() for worker in self._workers.values()]

    def apply(self, config: Config) -> dict[str, list[str]]:
        """Starts what is new, changed or stopped, and ends what is gone. Gives their names."""
        changes: dict[str, list[str]] = {"added": [], "changed": [], "retried": [], "removed": []}
        workers = {}
        for name in config.evaluations:
            old = self._workers.get(name)
            if old is None:
                changes["added"].append(name)
            elif _settings(old.config, name) != _settings(config, name):
                changes["changed"].append(name)
            elif old.failed_at is not None:
                changes["retried"].append(name)
            else:
                workers[name] = old
                continue
            workers[name] = self._start(config, name, old or self._removed.pop(name, None))
        for name in sorted(self._workers.keys() - workers.keys()):
            changes["removed"].append(name)
            self._removed[name] = self._workers[name]
            self._removed[name].stop()
        self._workers = workers
        self._abandoned -= {evaluation_folder(config.state_dir, name) for name in workers}
        return {change: names for change, names in changes.items() if names}

    def abandon(self, folders: Iterable[Path]) -> None:
        """Has the ids in these states erased, as soon as their workers have ended."""
        self._abandoned = set(folders)

    def tend(self) -> None:
        """Tries stopped evaluations again in time. Raises their faults if no other is left."""
        for name, worker in list(self._removed.items()):
            if not worker.is_alive():
                self._feeds.forget(name)
                del self._removed[name]
        in_use = {evaluation_folder(w.config.state_dir, w.name) for w in self._removed.values()}
        self._abandoned = {f for f in self._abandoned if f in in_use or not _erased_ids(f)}
        failed = {w: w.failed_at for w in self._workers.values() if w.failed_at is not None}
        if len(failed) == len(self._workers):
            kind = ConfigError if all(w.is_misconfigured for w in failed) else StreamevalError
            raise kind("\n".join(f"{worker.name}: {worker.fault}" for worker in failed))
        self._workers = self._workers | {
            worker.name: self._start(worker.config, worker.name, worker)
            for worker, failed_at in failed.items()
            if time.monotonic() - failed_at >= RETRY_AFTER_S
        }

    def stop(self, timeout_s: float) -> None:
        """Blocks until every evaluation has made its last commit, or the time is up."""
        deadline = time.monotonic() + timeout_s
        for worker in self._workers.values():
            worker.stop()
        for worker in (*self._workers.values(), *self._removed.values()):
            worker.join(max(deadline - time.monotonic(), 0))

    def _start(self, config: Config, name: str, predecessor: Worker | None) -> Worker:
        if predecessor is not None:
            predecessor.stop()
        # With the others' settings, each worker could keep another whole configuration alive.
        own = config.model_copy(update={"evaluations": {name: config.evaluations[name]}})
        worker = Worker(own, name, self._feeds, self._claims, predecessor)
        worker.start()
        return worker


def _erased_ids(folder: Path) -> bool:
    """False if it must be tried again, since a backup is reading the state."""
    try:
        return erase_ids(folder)
    except StateError as error:
        logger.warning("the ids of a removed evaluation could not be erased: %s", error)
        return True


def _settings(config: Config, name: str) -> object:
    """All that one evaluation depends on. Leaving a key out can differ from giving its default."""
    shared = config.model_dump(exclude={"evaluations"})
    return shared, config.evaluations[name].model_dump(exclude_unset=True)
