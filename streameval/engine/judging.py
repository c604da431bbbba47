"""Takes an evaluation's judge through its timeline as the watermark passes, and saves incidents.

It is the one route, for a live service, a backlog, an import and a backtest.
"""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from streameval.core.checks.check import NEVER, Incident, Policy
from streameval.core.checks.judge import Judge, end_of_stride
from streameval.core.checks.learning import Forecasts
from streameval.core.tally import STEP
from streameval.core.timeline.cells import Cell, Cells
from streameval.core.timeline.tiers import floor
from streameval.core.types import DAY, LONG_AGO, SECOND
from streameval.engine.faults import FaultLog
from streameval.engine.health import HealthLog
from streameval.engine.past.spans import Past
from streameval.engine.recorder import Recorder
from streameval.engine.report import Report
from streameval.engine.verdicts import Fault, Verdicts
from streameval.state.incident_table import IncidentTable
from streameval.state.store import Store

logger = logging.getLogger(__name__)

_IDLE_STEPS = 10
"""With no new count and no open incident, only the passing of time can matter, and seldom does."""
_SILENCE_BEFORE_BATCH, _LONGEST_BATCH = 240, 16
"""In steps. Outcomes that end two hours of silence may be a batch that is sorted by score, so
they are judged only once they pause, or after eight minutes."""


@dataclass
class SavedJudging:
    faults: list[Fault] = field(default_factory=list)
    last_change_at: int = LONG_AGO
    last_outcome_at: int | None = None
    """Or before any, when the first prediction was made."""
    batch_since: int = LONG_AGO


class Judging:
    """An evaluation's verdicts. Its incidents are saved in the same commit as their counts."""

    def __init__(
        self,
        store: Store,
        policy: Policy,
        recorder: Recorder,
        health: HealthLog,
        report: Callable[[int | None], Report],
        on_stride: Callable[[int, Collection[Incident]], None],
    ) -> None:
        """`on_stride` is told each time that has been judged, with the incidents as of then."""
        self._on_stride = on_stride
        self._saved, self._table = store.section("judging", SavedJudging), IncidentTable(store.db)
        self._policy, self._recorder, self._report = policy, recorder, report
        self._faults = FaultLog(self._saved.faults, health, lambda: report(None))
        self._incidents = {incident.id: incident for incident in self._table.all()}
        self._judge: Judge | None = None
        self._has_looked = False
        """Until it has, an objective may be new, and so fail with no new count."""
        self._forecasts = Forecasts()
        counts = recorder.incident_counts.by_incident
        self.verdicts = Verdicts(self._in_order(), faults=tuple(self._saved.faults), counts=counts)

    def keep_up(self, watermark: int, *, has_ended: bool = False) -> None:
        """Judges the steps that are complete. If no more can come, the last one is too."""
        step, recorder = self._policy.step, self._recorder
        now = floor(watermark, step) + step * has_ended
        if recorder.saved.passed is None:
            if (first := recorder.next_change()) is None or first > now:
                return
            recorder.pass_to(first - step)
        if self._is_idle(now) and not has_ended:
            return
        report = self._report(self._passed - 1)
        while self._passed < now:
            self._skip_empty_days(now)
            self._stride(now, report, has_ended=has_ended)
        judge = self._judge = self._judge or self._new_judge(recorder.upcoming(now)[0], report)
        self._save(judge, kept_from=now - report.settings.keep_timeline)
        statuses, expectations = judge.findings()
        faults, counts = (*self._saved.faults,), recorder.incident_counts.by_incident
        self.verdicts = Verdicts(self._in_order(), statuses, faults, expectations, counts)

    @property
    def _passed(self) -> int:
        assert self._recorder.saved.passed is not None
        return self._recorder.saved.passed

    @property
    def _next_change(self) -> int:
        time = self._recorder.next_change()
        return NEVER if time is None else time

    @property
    def _is_calm(self) -> bool:
        has_fault = any(fault.until is None for fault in self._saved.faults)
        return not has_fault and all(each.ending for each in self._incidents.values())

    def _is_idle(self, now: int) -> bool:
        if self._judge is None or now <= self._passed:
            return self._judge is not None
        is_soon = now < self._passed + _IDLE_STEPS * self._policy.step
        # The look at the last change may have been put off, as a batch could have gone on.
        has_looked = self._has_looked and self._passed > self._saved.last_change_at
        return has_looked and is_soon and self._is_calm and self._next_change > now

    def _skip_empty_days(self, now: int) -> None:
        """Once every wait is over and nothing is open, nothing happens until the next change."""
        policy = self._policy
        wait = 0 if policy.already_joined else policy.rules.label_wait
        if self._is_calm and self._passed >= self._saved.last_change_at + wait:
            wake_at = min(self._next_change, now) - policy.step
            if (day := floor(wake_at, DAY)) > self._passed:
                self._recorder.upcoming(day)
                self._recorder.pass_to(day)
                self._judge = None

    def _stride(self, now: int, report: Report, *, has_ended: bool) -> None:
        policy, start = self._policy, self._passed
        until = now if policy.single_look else min(now, end_of_stride(start, policy.step))
        changes, until = self._recorder.upcoming(until, whole=policy.single_look)
        if self._judge is None or not self._judge.can_take(changes):
            self._judge = self._new_judge(changes, report)
        self._faults.watch(
            start, self._recorder.timeline(until - 1), report, is_present=until == now
        )
        batches = self._batches(changes, until)
        if has_ended:
            batches = [(since, min(end, now)) for since, end in batches]
        blackouts = [fault.blackout for fault in self._saved.faults]
        self._judge.advance(until, changes, report.legend, blackouts, batches)
        self._has_looked = True
        self._save(self._judge)
        if not policy.single_look:
            past = Past(report.settings, self._recorder.timeline(until - 1), report.legend)
            self._recorder.incident_counts.follow(self._incidents, past)
        self._on_stride(until, self._incidents.values())
        self._recorder.pass_to(until)

    def _new_judge(self, coming: Cells, report: Report) -> Judge:
        timeline = self._recorder.timeline(self._passed - 1)
        incidents = self._incidents.values()
        return Judge(self._policy, timeline, report.legend, coming, incidents, self._forecasts)

    def _batches(self, changes: Cells, until: int) -> list[tuple[int, int]]:
        """The periods in which a batch of labels may be only partly in."""
        saved, step, known = self._saved, self._policy.step, changes.tally.keys[STEP] * SECOND
        if len(known):
            saved.last_change_at = int(known[-1])
            if saved.last_outcome_at is None:
                saved.last_outcome_at = int(known[0])
        if saved.last_outcome_at is None:
            return []
        is_reported = changes.cell % 2 == 1 if self._policy.rules.missing_is_negative else True
        times = np.append(
            saved.last_outcome_at,
            np.unique(known[(changes.cell <= Cell.TP) & is_reported]),
        )
        gaps = np.diff(times, prepend=times[0])
        firsts = [saved.batch_since, *times[gaps >= _SILENCE_BEFORE_BATCH * step].tolist()]
        lasts = times[np.append(gaps[1:] > step, True)]
        saved.last_outcome_at = int(times[-1])
        saved.batch_since = firsts[-1]
        ends = lasts.take(lasts.searchsorted(firsts), mode="clip").tolist()
        return [
            (first - step, min(last + step, first + _LONGEST_BATCH * step))
            for first, last in zip(firsts, ends, strict=True)
        ]

    def _save(self, judge: Judge, kept_from: int = LONG_AGO) -> None:
        changed = [new for key, new in judge.incidents.items() if self._incidents.get(key) != new]
        self._table.put(changed)
        for incident in changed:
            self._log(self._incidents.get(incident.id), incident)
            self._incidents[incident.id] = incident
        expired = [key for key, incident in self._incidents.items() if incident.end < kept_from]
        self._table.delete(expired)
        for key in expired:
            del self._incidents[key], judge.incidents[key]

    def _in_order(self) -> tuple[Incident, ...]:
        return tuple(sorted(self._incidents.values(), key=lambda i: (i.detected_at, i.since, i.id)))

    def _log(self, before: Incident | None, incident: Incident) -> None:
        was_open = before is not None and before.resolved_at is None
        if was_open != (incident.resolved_at is None):
            change = f"ended ({incident.ending})" if was_open else "opened"
            parts = incident.subject._asdict().items()
            about = ", ".join(f"{key} {value!r}" for key, value in parts if value)
            name = self._policy.evaluation
            logger.info("%s: incident %s: %s of %s", name, change, incident.objective, about)
