"""What the checks of one rate share: which rows and steps they judge, and how incidents end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from streameval.core.checks.band import Expectation
from streameval.core.checks.check import (
    NEVER,
    Blackout,
    Ending,
    Incident,
    Objective,
    Policy,
    Reason,
    Status,
    Subject,
    Watch,
)
from streameval.core.checks.periods import Periods
from streameval.core.checks.table import StepTable
from streameval.core.dictionary import Name
from streameval.core.tally import COUNT
from streameval.core.timeline.counting import Era, pairwise_eras
from streameval.core.types import DAY, LONG_AGO, MINUTE, Floats, Ints, Mask

NEW_NORMAL_AFTER = 7 * DAY
_REPLACED_AFTER = 15 * MINUTE
_LATEST_OUTCOMES = 100
"""A status shows the rate of at least this many, if there are."""
_GAPS_IN_A_SILENCE = 10
"""Where outcomes are rare, they have stopped only after this many of their usual gaps."""
_UNPROVEN: tuple[Ending, ...] = ("removed", "withheld", "disproved")
"""After these endings the period is judged afresh, as it is for floors after `new_normal`."""

Statuses = dict[tuple[Subject, Objective], Status]


@dataclass(frozen=True, eq=False)
class Look:
    """One instant of judging."""

    now: int
    last_look: int
    blackouts: Sequence[Blackout]
    eras: Sequence[Era]
    incidents: Sequence[Incident]
    """Of every panel, as they were before this look."""
    stopped_at: Mapping[Name, int]
    """For each version that another has outlasted, the time of its last prediction."""


class Panel:
    """The checks of one rate on the rows of one table."""

    def __init__(self, watch: Watch, table: StepTable, policy: Policy, *, of_parts: bool) -> None:
        self.watch, self.table, self.policy, self.of_parts = watch, table, policy, of_parts

    def owns(self, incident: Incident) -> bool:
        is_own = incident.objective in self.watch.objectives
        is_own &= incident.is_rise == self.watch.is_ceiling
        return is_own and incident.subject.is_whole != self.of_parts

    def judge(self, look: Look) -> list[Incident]:
        """The incidents that this look opens or changes."""
        raise NotImplementedError

    def findings(self, look: Look) -> tuple[Statuses, Expectation | None]:
        """How each of its checks stands, and what it expects of a rate."""
        raise NotImplementedError


class Scene:
    """A panel's rows at one look, with what decides which of their steps may be judged."""

    def __init__(self, panel: Panel, look: Look, subjects: Sequence[Subject]) -> None:
        self.panel, self.look, self.subjects = panel, look, subjects
        self.watch, self.policy = panel.watch, panel.policy
        self.steps = panel.table.steps_until(look.now)
        self.edges = panel.table.edges[: self.steps + 1]
        self.row_of = {subject: row for row, subject in enumerate(subjects)}
        self.slot_of = np.arange(len(subjects)) // (len(subjects) // len(panel.table.slots))
        # In a second import, incidents can lie ahead of the look.
        known = [each for each in look.incidents if each.detected_at <= look.now]
        self.related = [each for each in known if each.rate == self.watch.rate]
        self.own = [each for each in self.related if panel.owns(each)]
        self.open = [each for each in self.own if each.resolved_at is None]

    @cached_property
    def limits(self) -> dict[Objective, Floats]:
        """Each row's limit, or NaN where it has no such check."""
        slots, of_parts = self.panel.table.slots, self.panel.of_parts
        found = [
            self.policy.limits(subject)
            if slots[slot].is_judged and subject.is_whole != of_parts
            else {}
            for subject, slot in zip(self.subjects, self.slot_of.tolist(), strict=True)
        ]
        return {o: np.array([own.get(o, np.nan) for own in found]) for o in self.watch.objectives}

    @cached_property
    def is_sound(self) -> Mask:
        """For each step, whether no blackout touches it."""
        sound = np.ones(self.steps, np.bool_)
        for blackout in self._blackouts:
            sound[self.touched(blackout.start, blackout.end)] = False
        return sound

    @property
    def is_withheld(self) -> bool:
        return any(blackout.is_current for blackout in self._blackouts)

    @cached_property
    def is_comparable(self) -> Mask:
        """By row and step, whether it is outside the eras of edits that were undone."""
        comparable = np.ones((len(self.subjects), self.steps), np.bool_)
        for slot, (_, undone) in enumerate(self._edits):
            for start, end in undone:
                comparable[self.slot_of == slot, self.touched(start, end)] = False
        return comparable

    @cached_property
    def accepted_since(self) -> Ints:
        """For each row, the edge of `usual_since`, or of the edit that gave its settings."""
        times = [max(since, self.policy.usual_since) for since, _ in self._edits]
        return np.minimum(self.edges.searchsorted(times), self.steps)[self.slot_of]

    @cached_property
    def level_since(self) -> Ints | None:
        """By row and edge, the last edge at which a new level was accepted, if any ever was."""
        lasting = [each for each in self.related if each.ending == "new_normal"]
        if not (lasting or self.accepted_since.any()):
            return None
        since = np.zeros((len(self.subjects), self.steps + 1), np.int64)
        since[np.arange(len(since)), self.accepted_since] = self.accepted_since
        for incident in lasting:
            edge = self.nearest_edge(incident.since)
            since[self._kin(incident), edge] = edge
        return np.maximum.accumulate(since, axis=1)

    @cached_property
    def _edits(self) -> list[tuple[int, list[tuple[int, int]]]]:
        """For each slot, when its present settings first applied, and the eras of others since."""
        eras = [pair for pair in pairwise_eras(self.look.eras) if pair[0].since <= self.look.now]
        found = []
        for slot in self.panel.table.slots:
            unlike = [
                (e.since, end) for e, end in eras[:-1] if not e.is_like(eras[-1][0], slot.name)
            ]
            alike = (era.since for era, end in eras if (era.since, end) not in unlike)
            since = next(alike, LONG_AGO) if unlike else LONG_AGO
            found.append((since, [period for period in unlike if period[0] > since]))
        return found

    @cached_property
    def is_usual(self) -> Mask:
        """By row and step, whether it is comparable and in no incident. Decay is too slow to spoil
        a level, and lasts too long to be left out of one."""
        usual = self.is_comparable.copy()
        for incident in self.related:
            is_fall = incident.objective != "max_recall_decay" and incident.end > self.edges[0]
            if is_fall and incident.ending not in (*_UNPROVEN, "new_normal"):
                usual[self._kin(incident), self.touched(incident.since, incident.end)] = False
        return usual

    @cached_property
    def earliest(self) -> Ints:
        """For each row, the first edge at which a new fall may begin."""
        earliest = np.zeros(len(self.subjects), np.int64)
        later = [e for e in self.look.incidents if e.detected_at > self.look.now]
        for incident in (*self.own, *filter(self.panel.owns, later)):
            row = self.row_of.get(incident.subject)
            if row is None or incident.ending in _UNPROVEN:
                continue
            if incident.detected_at > self.look.now and incident.since < self.look.now:
                earliest[row] = self.steps
            elif incident.ending and incident.detected_at <= self.look.now:
                time = incident.since if incident.ending == "new_normal" else incident.end
                earliest[row] = max(earliest[row], self.edges.searchsorted(time))
        return earliest

    @cached_property
    def periods(self) -> Periods:
        if self.policy.single_look:
            return Periods(np.array([0]), np.array([self.steps]))
        rules, changeable = self.policy.rules, self.policy.max_lateness
        changeable += rules.label_wait if self.watch.depends_on else 0
        return self.panel.table.periods.between(self.look.last_look, self.edges[-1], changeable)

    @property
    def is_too_early(self) -> bool:
        """Whether there is no incident to follow, and no row has enough outcomes to open one."""
        sums = self.panel.table.sums
        counts = np.sum([sums[cell][COUNT].sum(axis=2) for cell in self.watch.cells], axis=0)
        most = counts[:, int(self.panel.of_parts) :].max(initial=0)
        return not self.own and most < max(self.policy.min_outcomes, 1)

    def is_accepted(self, incident: Incident) -> bool:
        """Whether `usual_since` was moved on after it opened, or has come to pass within it."""
        usual_since = self.policy.usual_since
        return usual_since > incident.usual_since or incident.since < usual_since <= self.look.now

    def touched(self, start: int, end: int) -> slice:
        """The steps that have part of a period."""
        first = max(int(self.edges.searchsorted(start, side="right")) - 1, 0)
        return slice(first, int(self.edges.searchsorted(end)))

    def nearest_edge(self, time: int) -> int:
        after = min(max(int(self.edges.searchsorted(time)), 1), self.steps)
        return after - int(time - self.edges[after - 1] < self.edges[after] - time)

    def time_of(self, edge: int) -> int:
        return min(int(self.edges[edge]), self.look.now)

    def is_replaced(self, delay: int) -> Mask:
        """For each row, whether its version has stopped, and its labels have had time to come."""
        grace = delay + self.policy.shortest_window + _REPLACED_AFTER
        stopped = [self.look.stopped_at.get(slot.name, NEVER) for slot in self.panel.table.slots]
        return np.asarray((self.look.now >= np.array(stopped) + grace)[self.slot_of])

    def is_silent(self, counts: Floats, delay: int, windows: int, fewest: int = 1) -> Mask:
        """For each row, whether that many of the longest window have had too few outcomes."""
        is_used = counts > 0
        first = self.edges[is_used.argmax(axis=1)]
        last = self.edges[self.steps - is_used[:, ::-1].argmax(axis=1)]
        total = counts.sum(axis=1)
        usual_gap = np.where(total >= _GAPS_IN_A_SILENCE, (last - first) / np.maximum(total, 1), 0)
        patience = np.maximum(windows * self.policy.longest_window, _GAPS_IN_A_SILENCE * usual_gap)
        is_recent = self.edges[1:] > (self.look.now - delay - patience)[:, None]
        recent = total if self.policy.single_look else (counts * is_recent).sum(axis=1)
        return np.asarray(recent < np.clip(total, 1, fewest))

    def outside_ending(
        self, incident: Incident, is_replaced: Mask, is_silent: Mask
    ) -> Ending | None:
        """Why an open incident ends, if that is for something other than its own outcomes."""
        row = self.row_of.get(incident.subject)
        if row is None or self.limits[incident.objective][row] != incident.limit:
            is_checked = self.policy.limits(incident.subject).get(incident.objective)
            return "no_outcomes" if row is None and is_checked == incident.limit else "removed"
        proof = self.touched(incident.since, incident.proven_until)
        is_excluded = not self.is_sound[proof].any() and proof.start < proof.stop
        endings: dict[Ending, Any] = {
            "withheld": self.is_withheld,
            "removed": is_excluded,
            "replaced": is_replaced[row],
            "no_outcomes": is_silent[row],
        }
        return next((ending for ending, applies in endings.items() if applies), None)

    def opened(
        self, row: int, objective: Objective, start: int, end: int, **figures: Any
    ) -> Incident:
        subject, since = self.subjects[row], self.time_of(start)
        key = (self.policy.evaluation, tuple(subject), objective, since, self.look.now)
        return Incident(
            id=incident_id(key),
            subject=subject,
            objective=objective,
            limit=float(self.limits[objective][row]),
            since=since,
            proven_until=self.time_of(end),
            detected_at=self.look.now,
            is_rise=self.watch.is_ceiling,
            usual_since=self.policy.usual_since,
            **figures,
        )

    def ended(self, incident: Incident, ending: Ending, until: int | None = None) -> Incident:
        return replace(incident, ending=ending, until=until, resolved_at=self.look.now)

    @cached_property
    def _blackouts(self) -> list[Blackout]:
        return [
            blackout
            for blackout in (*self.look.blackouts, *self.policy.excluded)
            if blackout.rates is None or {*blackout.rates} & {*self.watch.depends_on}
        ]

    def _kin(self, incident: Incident) -> Mask:
        """The rows that learn from the outcomes of an incident: its model's, or its part's."""
        models, parts = self._kin_numbers
        is_kin = models == self._numbers.get(incident.subject.model, -1)
        if not incident.subject.is_whole:
            is_kin &= parts == self._numbers.get(incident.subject[2:], -1)
        return np.asarray(is_kin)

    @cached_property
    def _numbers(self) -> dict[object, int]:
        names = (name for subject in self.subjects for name in (subject.model, subject[2:]))
        return {name: number for number, name in enumerate(dict.fromkeys(names))}

    @cached_property
    def _kin_numbers(self) -> Ints:
        return np.array([(self._numbers[s.model], self._numbers[s[2:]]) for s in self.subjects]).T


def latest_outcomes(counts: Floats) -> Ints:
    """From running counts by row and edge, the edge since which each row has had its latest few."""
    before = np.maximum(counts[:, -1:] - _LATEST_OUTCOMES, 0)
    return np.asarray(np.minimum((counts <= before).sum(axis=1) - 1, counts.shape[1] - 2))


def first_reason(reasons: Mapping[Reason, object]) -> Reason:
    """The first that applies. With none, the check holds."""
    found = [reason for reason, applies in reasons.items() if applies]
    return found[0] if found else "holds"


def incident_id(key: tuple[object, ...]) -> str:
    return xxhash.xxh3_64_hexdigest(repr(key).encode())[:12]


def with_forerunners(panel: Panel, steps: Floats) -> Floats:
    """Sums by row and step, with each row's earlier versions added to it."""
    models = [slot.name[0] for slot in panel.table.slots]
    pooled = steps.reshape(len(steps), len(models), -1, steps.shape[-1]).copy()
    for slot in range(1, len(models)):
        if models[slot] == models[slot - 1]:
            pooled[:, slot] += pooled[:, slot - 1]
    return pooled.reshape(steps.shape)
