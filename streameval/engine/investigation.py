"""Keeps an evaluation's sample in step with its counts, and has it searched beside the counting."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.core.cases import Cases
from streameval.core.causes.findings import Findings, Searched, investigated
from streameval.core.causes.inquiry import Inquiry, Material
from streameval.core.causes.patrol import FailingSlice
from streameval.core.causes.sample import Design, drawn, known_at, made_at
from streameval.core.causes.slices import VERSION, Cause, Explanation
from streameval.core.checks.check import Incident, Policy
from streameval.core.events import Events, segment_column
from streameval.core.timeline.cells import Cell, Legend
from streameval.core.timeline.counting import pairwise_eras
from streameval.core.timeline.tiers import floor
from streameval.core.types import DAY, HOUR, LONG_AGO
from streameval.engine.fields import Fields
from streameval.engine.names import Names
from streameval.engine.recorder import Recorder
from streameval.engine.report import Report
from streameval.engine.verdicts import Verdicts
from streameval.state.sample_store import SampleStore, drop_sample
from streameval.state.store import Store
from streameval.state.value_table import ValueTable, drop_values

logger = logging.getLogger(__name__)

SAMPLE_KEPT = 35 * DAY
"""Beyond `label_wait`: three weeks that can be explained, and the two before them."""
_STEPS_A_ROUND = 120
_TIMELESS_SCALE = 50
"""A table with no times is all one round, so that gets more room."""
_STRIDE = 7 * DAY
"""Of one background task, so that one evaluation's backlog does not keep the others waiting."""
_MANY_LATE = 50
"""Outcomes that are dated in past hours, as in a daily dump. Fewer wait for the next look."""
_SEARCHER = ThreadPoolExecutor(1, thread_name_prefix="search")


@dataclass
class SavedSample:
    design: Design | None = None
    patrolled_until: int = LONG_AGO
    late_since: int | None = None
    """The earliest outcome that came after its hour was looked at, until that is done again."""


@dataclass(frozen=True)
class SavedFinding:
    searched: Searched | None = None
    failing: FailingSlice | None = None


def open_investigation(
    store: Store, settings: Evaluation, policy: Policy, names: Names, recorder: Recorder
) -> "Investigation | None":
    """None where there is nothing to slice by, or where another system has the events."""
    predictions = settings.predictions
    if (predictions.fields or predictions.segments) and settings.flink is None:
        return Investigation(store, settings, policy, names, recorder)
    forget_sample(store)
    for table in ("field_values", "causes"):
        drop_values(store.db, table)
    return None


def forget_sample(store: Store) -> None:
    """The next evaluator draws it afresh, and looks for failing slices from its start."""
    if store.manifest.sections.pop("sample", None) is not None:
        drop_sample(store.db)


class Investigation:
    """The one writer of the fields, the sample and the findings, in the open transaction."""

    def __init__(
        self, store: Store, settings: Evaluation, policy: Policy, names: Names, recorder: Recorder
    ) -> None:
        self._settings, self._policy, self._names, self._recorder = (
            settings,
            policy,
            names,
            recorder,
        )
        self.fields = Fields(store, settings)
        self._saved = saved = store.section("sample", SavedSample)
        self.is_new = saved.design is None
        scale = _TIMELESS_SCALE if policy.single_look else 1
        self._design = saved.design = saved.design or Design(_STEPS_A_ROUND * policy.step, scale)
        self._sample = SampleStore(store.db, self._design)
        self._table = ValueTable(store.db, "causes", SavedFinding)
        rows = self._table.read()
        self.findings = found = Findings(
            searched={key: row.searched for key, row in rows.items() if row.searched},
            slices={key: row.failing for key, row in rows.items() if row.failing},
            patrolled_until=saved.patrolled_until,
        )
        self._keep(lambda key: all(map(self._is_configured, _causes(found, key))))
        self._search: Future[Findings] | None = None
        self._late = 0 if saved.late_since is None else _MANY_LATE

    def count(self, added: Cases, retracted: Cases | None = None) -> None:
        """Samples each prediction under the era in which it was made, if that has these rules."""
        segments = (self._names.segments[name] for name in self._settings.predictions.segments)
        columns = [segment_column(each.number) for each in segments]
        for era, until in pairwise_eras(self._recorder.saved.eras):
            for cases in filter(None, (retracted, added) if era.rules == added.rules else ()):
                is_retracted = cases is retracted
                own, fields = ([], []) if is_retracted else (columns, self.fields.numbers)
                for rows in drawn(cases, era, own, fields, self._design, self._sample.limits):
                    flag = {"is_retracted": np.full(len(rows), is_retracted, np.uint8)}
                    in_era = (made_at(rows) >= era.since) & (made_at(rows) < until)
                    rows = Events(rows.columns | flag)
                    self._sample.add(rows if in_era.all() else rows.take(in_era))
                    if not is_retracted:
                        self._note_late(rows)

    def keep_up(self, verdicts: Verdicts, *, wait: bool) -> None:
        """Takes the results of the last search, and begins one that is due.

        With `wait`, it blocks until all is searched as far as the judge has come.
        """
        if self._search and (wait or self._search.done()):
            search, self._search = self._search, None
            self._take(search.result())
        now, found, policy = self._recorder.saved.passed, self.findings, self._policy
        if self._search is None and now is not None:
            patrols = found.is_behind(now) or self._late >= _MANY_LATE
            if patrols or any(found.due(verdicts.incidents, now, policy.step)):
                again_from = self._saved.late_since if patrols else None
                self._late = 0 if patrols else self._late
                inquiry = Inquiry(self._material(verdicts, self._names.legend()))
                task = partial(
                    investigated, found, inquiry, policy, verdicts.incidents, now, again_from
                )
                if wait:
                    self._take(task())
                else:
                    instead = _passed_over(found, verdicts.incidents, now, policy.step)
                    self._search = _SEARCHER.submit(self._guarded, task, instead)
        self.fields.save()
        self._sample.save()

    def expire(self, watermark: int, verdicts: Verdicts) -> None:
        """Forgets old rounds, the values that nothing has now, and what old incidents found."""
        settings, found = self._settings, self.findings
        before = min(watermark, found.patrolled_until) - settings.label_wait - SAMPLE_KEPT
        self._sample.forget(before)
        self.fields.expire(before - self._design.page - settings.label_wait - settings.max_lateness)
        self.fields.save()
        kept = {incident.id for incident in verdicts.incidents}
        oldest = watermark - settings.keep_timeline
        kept |= {key for key, each in found.slices.items() if each.incident.end >= oldest}
        self._keep(kept.__contains__)

    def _material(self, verdicts: Verdicts, legend: Legend) -> Material:
        return Material(
            sample=self._sample.snapshot(),
            fields=self.fields.columns(),
            left_out=self.fields.left_out(),
            legend=legend,
            eras=tuple(self._recorder.saved.eras),
            blackouts=(*self._policy.excluded, *(fault.blackout for fault in verdicts.faults)),
            usual_since=self._policy.usual_since,
        )

    def added_to(self, report: Report) -> Report:
        """With the findings, and with the incidents of slices among the judge's."""
        verdicts, material = report.verdicts, self._material(report.verdicts, report.legend)
        if slices := [each.incident for each in self.findings.slices.values()]:
            every = sorted([*verdicts.incidents, *slices], key=lambda each: each.detected_at)
            verdicts = replace(verdicts, incidents=tuple(every))
        return replace(report, verdicts=verdicts, findings=self.findings, material=material)

    def _note_late(self, rows: Events) -> None:
        looked_at, known = floor(self._recorder.saved.passed or LONG_AGO, HOUR), known_at(rows)
        late = known[
            (known < looked_at) & (known > looked_at - _STRIDE) & (rows["cell"] <= Cell.TP)
        ]
        if len(late):
            self._late += len(late)
            self._saved.late_since = min(int(late.min()), self._saved.late_since or looked_at)

    def _guarded(self, task: Callable[[int], Findings], instead: Findings) -> Findings:
        try:
            return task(_STRIDE)
        except Exception:
            # Counting and the checks matter more than a cause, and go on.
            logger.exception("%s: the search for causes failed", self._policy.evaluation)
            return instead

    def _take(self, found: Findings) -> None:
        known, self.findings = self.findings, found
        self._saved.patrolled_until = found.patrolled_until
        self._saved.late_since = self._saved.late_since if self._late else None
        for key, searched in found.searched.items():
            if known.searched.get(key) != searched:
                self._table.put(key, SavedFinding(searched=searched))
        for key, failing in found.slices.items():
            if (before := known.slices.get(key)) != failing:
                self._table.put(key, SavedFinding(failing=failing))
                self._log(before.incident if before else None, failing.incident)

    def _keep(self, is_wanted: Callable[[str], bool]) -> None:
        found = self.findings
        if gone := {key for key in (*found.searched, *found.slices) if not is_wanted(key)}:
            for key in gone:
                self._table.delete(key)
            searched = {key: each for key, each in found.searched.items() if key not in gone}
            slices = {key: each for key, each in found.slices.items() if key not in gone}
            self.findings = replace(found, searched=searched, slices=slices)

    def _is_configured(self, cause: Cause) -> bool:
        predictions = self._settings.predictions
        if isinstance(predictions.fields, str):
            return True
        known = {VERSION, *predictions.segments, *(predictions.fields or ())}
        return known.issuperset(condition.field for condition in cause.where)

    def _log(self, before: Incident | None, incident: Incident) -> None:
        """The log names the fields, and not their values."""
        if (before is not None and before.ending is None) != (incident.ending is None):
            change = f"ended ({incident.ending})" if incident.ending else "opened"
            about = f"{incident.objective} of a slice of {incident.subject.segment!r}"
            logger.info("%s: incident %s: %s", self._policy.evaluation, change, about)


def _causes(found: Findings, key: str) -> Iterable[Cause]:
    return (
        found.slices[key].causes if key in found.slices else found.searched[key].explanation.causes
    )


def _passed_over(found: Findings, incidents: Iterable[Incident], now: int, step: int) -> Findings:
    """As if the searches that are due had found nothing."""
    nothing = Searched(now, Explanation("too_few"))
    due = {incident.id: nothing for incident in found.due([*incidents], now, step)}
    return replace(found, searched={**found.searched, **due}, patrolled_until=now)
