"""The service's printer of findings."""

import logging
import math
import time
from collections.abc import Hashable, Iterable
from dataclasses import replace

from streameval.engine.admission import Arrival
from streameval.engine.findings import findings_of
from streameval.engine.findings.remarks import Remarks, offset_of
from streameval.engine.problems.problem import Finding, Problem
from streameval.engine.report import Report
from streameval.sources.files.messages import printable

logger = logging.getLogger(__name__)

_QUIET_S = 3600
"""How long the same thing is not logged again."""
_JUDGE_EVERY_S = 60


class FindingLog:
    """Logs one evaluation's notes. Its problems have a gauge, and are left out."""

    def __init__(self, evaluation: str) -> None:
        self._evaluation = evaluation
        self._done_at: dict[Hashable, float] = {}

    def write_remarks(self, arrival: Arrival) -> None:
        # A decoder has only a few doubts, and tells each once.
        if due := [r for r in arrival.decoded.remarks if not r.events or self._is_due(r[:2])]:
            remarks = Remarks(offset_of)
            remarks.add(replace(arrival, decoded=replace(arrival.decoded, remarks=due)))
            self._write(remarks.findings())

    def write_notes(self, report: Report) -> None:
        if report.models and self._is_due(None, _JUDGE_EVERY_S):
            notes = [note for note in findings_of(report) if not isinstance(note, Problem)]
            due = [name for name in {note.name for note in notes} if self._is_due(name)]
            self._write(note for note in notes if note.name in due)

    def _is_due(self, subject: Hashable, pause_s: float = _QUIET_S) -> bool:
        now = time.monotonic()
        if is_due := now - self._done_at.get(subject, -math.inf) >= pause_s:
            self._done_at[subject] = now
        return is_due

    def _write(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            logger.warning("%s: %s", self._evaluation, printable(str(finding)))
