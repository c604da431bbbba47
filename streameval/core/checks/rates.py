"""The checks of a share of hits: bounds, drops, decay and changes of the flag rate."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from streameval.core.checks.band import Expectation
from streameval.core.checks.check import (
    Form,
    Incident,
    Objective,
    Policy,
    Reason,
    Status,
    Subject,
    Watch,
)
from streameval.core.checks.course import course_of, likeliest_start
from streameval.core.checks.evidence import LONGEST_DECAY, Evidence, Falls
from streameval.core.checks.figures import IncidentFigures
from streameval.core.checks.forecast import Forecast, learn_dispersion, learn_pattern
from streameval.core.checks.panel import (
    NEW_NORMAL_AFTER,
    Look,
    Panel,
    Scene,
    Statuses,
    first_reason,
    latest_outcomes,
)
from streameval.core.checks.rows import RateRows
from streameval.core.checks.series import odds, share_of
from streameval.core.checks.table import StepTable
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, HOUR, Ints, Mask

_YOUNG_FOR = 2 * DAY
"""It takes two nights to tell a night from a fall."""
_CLEARLY_WORSE = 0.2
"""A further drop by this much is a new incident, which pages again."""
_STRONGEST = 200
"""Of a row's falls, this many are held against its parts."""
_FEWEST_RECENT = 3
"""With fewer recent outcomes, old ones say nothing of how the model is doing now."""


class RatePanel(Panel):
    """The checks of one `Watch`. With several classes, a whole version's is their macro average."""

    def __init__(
        self,
        watch: Watch,
        wholes: StepTable,
        parts: StepTable | None,
        policy: Policy,
        *,
        of_parts: bool,
    ) -> None:
        self.is_macro = policy.rules.task != "binary" and not of_parts
        table = parts if parts and (of_parts or self.is_macro) else wholes
        super().__init__(watch, table, policy, of_parts=of_parts)
        self.wholes, self.parts = wholes, parts
        self.forecast = Forecast.none(len(self.subjects))

    @property
    def subjects(self) -> list[Subject]:
        return self.table.subjects[:: len(self.table.parts) if self.is_macro else 1]

    def learn(self, look: Look) -> Forecast:
        """From the table as it is."""
        rows = self.rows(look, Forecast.none(len(self.subjects)))
        if rows.scene.is_too_early:
            return Forecast.none(len(self.subjects))
        may_recur = rows.scene.is_comparable & rows.is_certain
        pattern = learn_pattern(rows.series, may_recur, rows.ageing.low)
        forecast = replace(Forecast.none(len(self.subjects)), pattern=pattern)
        series = rows.series if pattern is None else self.rows(look, forecast).series
        is_used = series.past.steps.count > 0
        first = series.edges[is_used.argmax(axis=1)]
        last = series.edges[series.end - is_used[:, ::-1].argmax(axis=1)]
        is_young = (last - first < _YOUNG_FOR) | ~is_used.any(axis=1)
        return Forecast(pattern, learn_dispersion(series, self.table.step), is_young)

    def judge(self, look: Look) -> list[Incident]:
        rows = self.rows(look)
        return [] if rows.scene.is_too_early else list(_Judging(self, rows).incidents())

    def findings(self, look: Look) -> tuple[Statuses, Expectation]:
        judging = _Judging(self, self.rows(look))
        return judging.statuses(), Expectation(
            judging.series, judging.dispersion, judging.scene.row_of
        )

    def rows(self, look: Look, forecast: Forecast | None = None) -> RateRows:
        scene, pattern = Scene(self, look, self.subjects), (forecast or self.forecast).pattern
        return RateRows(scene, self.wholes, pattern, is_macro=self.is_macro)


class _Judging:
    """One look of a `RatePanel`."""

    def __init__(self, panel: RatePanel, rows: RateRows) -> None:
        self.panel, self.rows, self.scene = panel, rows, rows.scene
        self.series, self.watch, self.policy = rows.series, panel.watch, panel.policy
        self.dispersion = panel.forecast.dispersion
        self.figures = IncidentFigures(rows, panel.watch, panel.policy)

    def incidents(self) -> Iterator[Incident]:
        scene = self.scene
        for incident in scene.own:
            if incident.resolved_at is None:
                yield from self._follow(incident)
            elif (revised := self.figures.revised(incident)) != incident:
                yield revised
        is_free = self._is_judgeable.copy()
        for objective, form in self.watch.objectives.items():
            is_free &= ~self._is_covered(objective, form)
            for fall in self._strongest_falls(objective, np.flatnonzero(is_free)):
                incident = self._open(*self._through_bound(objective, fall))
                # Otherwise the next look would disprove it, and the one after open it again.
                if self.figures.stands(incident):
                    is_free[fall.row] = False
                    yield incident

    def statuses(self) -> Statuses:
        scene, series, found = self.scene, self.series, Statuses()
        rows, counts = np.arange(len(scene.subjects)), series.own.running_counts
        start = latest_outcomes(counts)
        start = np.maximum(start, series.level_start(rows, series.end - 1))
        is_whole = np.array([subject.is_whole for subject in scene.subjects])
        is_listed = ~self._is_replaced & (is_whole | (counts[:, -1] > 0))
        failing = {(each.subject, each.objective) for each in scene.open}
        for objective, form in self.watch.objectives.items():
            evidence, limits = self._evidence(objective), scene.limits[objective]
            end = np.full(len(rows), series.end)
            weighed = evidence.weigh(Falls(rows, start, end, limits, *evidence.usual(rows, start)))
            is_covered, is_waiting = self._is_covered(objective, form), self._is_waiting(objective)
            for row in np.flatnonzero(is_listed & ~np.isnan(limits)).tolist():
                subject, is_bound = scene.subjects[row], form is Form.BOUND
                reasons: Mapping[Reason, object] = {
                    "incident": (subject, objective) in failing,
                    "covered": is_covered[row],
                    "withheld": scene.is_withheld,
                    "waiting": is_waiting[row],
                    "too_few": not self._has_enough[row],
                    "stale": self._is_stale[row],
                    "unproven": is_bound
                    and not self._holds_on_the_whole(objective, row, start[row]),
                }
                observed = weighed.sample.rate[row]
                if self.panel.is_macro:
                    observed = self.rows.rate(row, start[row], series.end)
                found[subject, objective] = Status(
                    reason=first_reason(reasons),
                    observed=self.watch.shown(float(observed)),
                    expected=float(
                        limits[row] if is_bound else self.watch.shown(weighed.usual[row])
                    ),
                    outcomes=float(weighed.sample.count[row]),
                    since=scene.time_of(start[row]) if counts[row, -1] else None,
                )
        return found

    def _strongest_falls(self, objective: Objective, rows: Ints) -> Iterator[Falls]:
        """For each of the rows that has a proven fall, the strongest."""
        limits, evidence = self._limits(objective), self._evidence(objective)
        rows = rows[~np.isnan(limits[rows]) & ~self._is_waiting(objective)[rows]]
        if self.policy.single_look and not self._is_bound(objective):
            return
        if not (len(rows) and len(self.scene.periods.start)):
            return
        falls = evidence.candidates(
            rows, limits[rows], self.scene.earliest[rows], self.scene.periods
        )
        strength = evidence.strength(falls) if len(falls) else falls.limit
        for row in np.unique(falls.row[strength >= 0]).tolist():
            own = np.flatnonzero((falls.row == row) & (strength >= 0))
            strongest = falls[own[np.argsort(-strength[own], kind="stable")[:_STRONGEST]]]
            if len(proven := self._held_against_parts(evidence, strongest, row)):
                yield proven[np.array([0])]

    def _held_against_parts(self, evidence: Evidence, falls: Falls, row: int) -> Falls:
        """Those that neither the rest of the version nor a change in the mix of parts explains."""
        subject, rows = self.scene.subjects[row], self.rows
        if not subject.is_whole:
            # A class's floor is asked for by name, so it holds however the others do.
            if subject.class_name and evidence.form is Form.BOUND:
                return falls
            whole = self.scene.row_of[Subject(subject.model, subject.version)]
            return falls[evidence.is_worse_than_rest(falls, np.full(len(falls), whole))]
        if self.panel.is_macro:
            falls = falls[evidence.is_average_under(falls, rows.classes, rows.class_rows(row))]
        elif self._parts and evidence.form in (Form.DROP, Form.DECAY):
            for segment in self._parts.segment_rows(subject):
                falls = evidence.with_mix_explained(falls, self._parts.series, segment)
            falls = falls[evidence.strength(falls) >= 0]
        return falls

    def _through_bound(self, objective: Objective, fall: Falls) -> tuple[Objective, Falls]:
        """The objective that a fall fails. A drop that goes through a floor is the floor's."""
        first, row = next(iter(self.watch.objectives)), int(fall.row[0])
        bounded = replace(fall, limit=self._limits(first)[fall.row])
        if first == objective or np.isnan(bounded.limit[0]) or self._is_waiting(first)[row]:
            return objective, fall
        is_under = self._evidence(first).is_clearly_under(bounded)[0]
        is_under &= self.rows.rate(row, int(fall.start[0]), int(fall.end[0])) < bounded.limit[0]
        return (first, bounded) if is_under else (objective, fall)

    def _open(self, objective: Objective, fall: Falls) -> Incident:
        """A fall that is over when it is found is listed, and was never open."""
        evidence, row, end = self._evidence(objective), int(fall.row[0]), int(fall.end[0])
        start = int(fall.start[0])
        if evidence.form is not Form.DECAY:
            start = likeliest_start(evidence, fall, int(self.scene.earliest[row]))
        weighed, usual = evidence.weigh(fall), float(share_of(fall.usual_odds[0]))
        level = float(share_of(odds(weighed.target[0]) / weighed.swing[0]))
        incident = self.scene.opened(
            row,
            objective,
            start,
            end,
            observed=np.nan,
            usual=None,
            target=np.nan,
            sample_size=0,
            target_level=level,
            usual_level=usual if usual > level else None,
        )
        return self._carried_on(self.figures.measured(incident, row, start, end), row)

    def _follow(self, incident: Incident) -> Iterator[Incident]:
        scene, form = self.scene, self.watch.objectives[incident.objective]
        if ending := scene.outside_ending(incident, self._is_replaced, self._is_silent):
            yield scene.ended(incident, ending)
            return
        if form is not Form.BOUND and scene.is_accepted(incident):
            yield scene.ended(incident, "new_normal")
            return
        row = scene.row_of[incident.subject]
        incident = self._carried_on(incident, row)
        lasted = scene.look.now - incident.detected_at
        if incident.ending:
            yield incident
        elif worse := self._worse_fall(incident, row):
            yield scene.ended(
                self.figures.until(incident, row, worse.since), "worsened", worse.since
            )
            yield worse
        elif form in (Form.DROP, Form.FACTOR) and lasted >= NEW_NORMAL_AFTER:
            yield scene.ended(incident, "new_normal")
        else:
            yield incident

    def _carried_on(self, incident: Incident, row: int) -> Incident:
        """With its start and figures brought up to date, and ended if its outcomes say so."""
        scene, form = self.scene, self.watch.objectives[incident.objective]
        start, proven = self.figures.edges_of(incident.since, incident.proven_until)
        level = incident.target_level
        if form is Form.DECAY:
            level += incident.limit / 2
        strays = float(self.dispersion.factor(row, HOUR))
        course = course_of(self.series, row, start, level, self.rows.doubt, strays)
        if form is not Form.DECAY and not incident.worsenings and incident.usual_level:
            fall = self._fall(incident.objective, row, start, proven, incident.usual_level)
            evidence = self._evidence(incident.objective)
            moved = likeliest_start(evidence, fall, int(scene.earliest[row]), known=start)
            if moved != start:
                start, incident = moved, replace(incident, since=scene.time_of(moved))
        for end in (max(course.end, start + 1), proven):
            measured = self.figures.measured(incident, row, start, end)
            if self.figures.stands(measured):
                is_over = course.has_recovered and not self.policy.single_look
                if form is Form.DECAY:
                    latest = scene.touched(scene.look.now - LONGEST_DECAY, scene.look.now).start
                    is_over &= self.rows.rate(row, latest, self.series.end) >= level
                return (
                    scene.ended(measured, "recovered", scene.time_of(end)) if is_over else measured
                )
        if incident.detected_at == scene.look.now:
            return incident
        if self.figures.stood(measured, incident):
            # Its outcomes are as they were, but a pattern that was learned since explains them.
            return scene.ended(incident, "recovered", incident.proven_until)
        measured = self.figures.measured(incident, row, start, self.series.end)
        return scene.ended(measured, "disproved")

    def _worse_fall(self, incident: Incident, row: int) -> Incident | None:
        """A later period that is clearly under the incident's own level until then."""
        if self.watch.objectives[incident.objective] not in (Form.BOUND, Form.DROP):
            return None
        series, periods = self.series, self.scene.periods
        since, proven = self.figures.edges_of(incident.since, incident.proven_until)
        start, end = (edges[periods.start >= proven] for edges in periods)
        so_far = series.level(series.own, row, since, start)
        falls = Falls(
            np.full(len(start), row), start, end, np.full(len(start), _CLEARLY_WORSE), *so_far
        )
        evidence = replace(self._evidence(incident.objective), form=Form.DROP)
        strength = evidence.strength(falls) if len(falls) else falls.limit
        if not (strength >= 0).any():
            return None
        fall = falls[np.array([strength.argmax()])]
        first, last = likeliest_start(evidence, fall, proven), int(fall.end[0])
        kept = ("observed", "usual", "target", "sample_size", "target_level", "usual_level")
        figures = {name: getattr(incident, name) for name in kept}
        worse = self.scene.opened(row, incident.objective, first, last, **figures)
        worse = self.figures.measured(
            replace(worse, worsenings=incident.worsenings + 1), row, first, last
        )
        return worse if self.figures.stands(worse) else None

    def _fall(
        self, objective: Objective, row: int, start: int, end: int, usual: float | None = None
    ) -> Falls:
        rows, starts = np.array([row]), np.array([start])
        level, size = self._evidence(objective).usual(rows, starts)
        level = level if usual is None else odds(np.array([usual]))
        return Falls(rows, starts, np.array([end]), self._limits(objective)[rows], level, size)

    def _holds_on_the_whole(self, objective: Objective, row: int, latest: int) -> bool:
        """Whether the rate is within its bound since its last incident, in the longest window and
        at least a day, or else since the edge `latest`."""
        counts = self.series.own.running_counts[row]
        last = self.scene.time_of(int(counts.searchsorted(counts[-1])))
        start = self.scene.touched(last - max(self.policy.longest_window, DAY), last).start
        start = min(max(start, int(self.scene.earliest[row])), latest)
        return bool(self.rows.rate(row, start, self.series.end) >= self._limits(objective)[row])

    def _limits(self, objective: Objective) -> np.ndarray:
        limits = self.scene.limits[objective]
        return 1 - limits if self._is_bound(objective) and self.watch.is_ceiling else limits

    def _is_bound(self, objective: Objective) -> bool:
        return self.watch.objectives[objective] is Form.BOUND

    def _evidence(self, objective: Objective) -> Evidence:
        return Evidence(
            series=self.series,
            form=self.watch.objectives[objective],
            dispersion=self.dispersion,
            is_young=self.panel.forecast.is_young,
            accepted_since=self.scene.accepted_since,
            rivals=max(len(self.panel.table.parts) - 1, 1) if self.panel.of_parts else 1,
            step=self.policy.step,
            misses_are_positives=not self.watch.cells.isdisjoint({Cell.FN, Cell.FN_AMOUNT}),
            single_look=self.policy.single_look,
        )

    def _is_covered(self, objective: Objective, form: Form) -> Mask:
        """For each row, whether an open incident already tells what this check would."""
        covered = np.zeros(len(self.scene.subjects), np.bool_)
        for incident in self.scene.related if form is Form.DECAY else self.scene.open:
            tells = form is not Form.BOUND or incident.objective == objective
            if tells and incident.resolved_at is None and incident.subject in self.scene.row_of:
                covered[self.scene.row_of[incident.subject]] = True
        return covered

    def _is_waiting(self, objective: Objective) -> Mask:
        """A bound on precision waits for a version's labels, as one class often gets them first."""
        policy, slots = self.policy, self.panel.table.slots
        waits = self.watch.needs_negatives and not (policy.already_joined or policy.single_look)
        waits &= self._is_bound(objective) or policy.rules.missing_is_negative
        ready_at = np.array([slot.first_seen for slot in slots]) + policy.rules.label_wait
        return np.asarray(waits & (self.scene.look.now < ready_at[self.scene.slot_of]))

    @cached_property
    def _parts(self) -> RateRows | None:
        parts = self.panel.parts
        if parts is None or not self.watch.cells <= parts.sums.keys():
            return None
        panel = RatePanel(self.watch, self.panel.wholes, parts, self.policy, of_parts=True)
        return panel.rows(self.scene.look)

    @cached_property
    def _is_judgeable(self) -> Mask:
        is_judgeable = self._has_enough & ~self._is_stale & ~self._is_replaced
        return np.asarray(is_judgeable & (not self.scene.is_withheld))

    @cached_property
    def _has_enough(self) -> Mask:
        return np.asarray(self.series.steps.count.sum(axis=1) >= max(self.policy.min_outcomes, 1))

    @cached_property
    def _is_replaced(self) -> Mask:
        return self.scene.is_replaced(self.rows.ageing.delay)

    @cached_property
    def _is_stale(self) -> Mask:
        return self.scene.is_silent(
            self.series.steps.count, self.rows.ageing.delay, windows=1, fewest=_FEWEST_RECENT
        )

    @cached_property
    def _is_silent(self) -> Mask:
        delay = self.rows.ageing.delay + LONGEST_DECAY * self.watch.is_slow
        return self.scene.is_silent(self.series.steps.count, delay, windows=2)
