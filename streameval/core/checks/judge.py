"""The one way to judge: look by look, as the watermark passes, knowing only what had come by then.

A service that is up to date looks at every step. A backlog takes strides of up to a day, and halves
any stride in which an incident opens or ends, down to the step at which it did.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from streameval.core.checks.band import Expectation
from streameval.core.checks.check import NEVER, WATCHES, Blackout, Incident, Policy, Rate, Watch
from streameval.core.checks.learning import Forecasts
from streameval.core.checks.panel import Look, Panel, Statuses
from streameval.core.checks.rates import RatePanel
from streameval.core.checks.stuck import StuckPanel
from streameval.core.checks.table import MOST_ROWS, Slot, StepTable, part_keys, slots_for
from streameval.core.dictionary import Name
from streameval.core.tally import COUNT, STEP
from streameval.core.timeline.cells import Cell, Cells, Legend
from streameval.core.timeline.tiers import HOURS_KEPT, PARTS_STEP, ceil, floor
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import DAY, HOUR, LONG_AGO, MINUTE, SECOND, Ints

_STEPS_A_TABLE = 2880
"""A day of half minutes. Then the tables are made afresh, with their past in longer steps."""
_FINE_PAST = 120
"""In steps: how far back a new table has its finest steps, and its next finest."""
_MEMORY, _PARTS_MEMORY, _PARTS_HOURS = 400 * DAY, 120 * DAY, 29 * DAY
_PARTS_LAST = 3 * DAY
"""A segment value or class with no prediction for this long, and its wait, gives up its row."""
_REPLACED_LASTS = DAY
"""A replaced version keeps its row this long after its wait, by when its checks have ended."""
_FEW_ROWS = 64
"""A table of parts with more is looked at only as each of its own steps ends."""


class Judge:
    """Carries incidents forward from `start` to at most `until`, on tables that it then drops."""

    def __init__(
        self,
        policy: Policy,
        timeline: Timeline,
        legend: Legend,
        coming: Cells,
        incidents: Iterable[Incident],
        forecasts: Forecasts,
    ) -> None:
        """The timeline holds what is judged already, and `coming` the first changes after it."""
        self._policy, self._eras, self.now = policy, timeline.eras, timeline.now
        self.until = end_of_stride(self.now, policy.step)
        self.incidents = {incident.id: incident for incident in incidents}
        self._blackouts: Sequence[Blackout] = ()
        self._forecasts, self._last_look = forecasts, self.now
        self._changes, self._added = coming, 0

        self._first = min(timeline.first_day, self.now, self._first_day_of(coming))
        edges = self._edges(timeline, of_parts=False)
        past = Cells.joined(timeline.over(edges))
        self._active = {*self._in_use(past, edges, legend), *np.unique(coming.model).tolist(), 0}
        failing = {each.subject[:2] for each in self.incidents.values() if not each.ending}
        self._active |= {code for code, term in legend.models.items() if term.name in failing}
        slots = slots_for(legend, self._active, policy.max_models)
        slots = slots or [Slot(("", ""), (), self.now, is_judged=False)]

        of_wholes, of_parts = _watches(policy, of_parts=False), _watches(policy, of_parts=True)
        cells = {Cell.PASSED, Cell.FLAGGED}.union(*(w.cells for w in (*of_wholes, *of_parts)))
        self._wholes = StepTable(edges, slots, legend, policy, cells, with_parts=False)
        self._wholes.add(past, past.period)
        self._parts = None
        if legend.segments or policy.rules.task != "binary":
            mixed = [watch for watch in of_wholes if watch.depends_on]
            self._parts = self._table_of_parts(timeline, legend, slots, [*of_parts, *mixed])
        self._panels = [
            *(self._panel(watch, of_parts=False) for watch in of_wholes),
            *(self._panel(watch, of_parts=True) for watch in of_parts if self._parts),
        ]
        for incident in self.incidents.values():
            if not (incident.ending or any(panel.owns(incident) for panel in self._panels)):
                self._note([replace(incident, ending="removed", resolved_at=self.now)])

    def can_take(self, changes: Cells) -> bool:
        """Whether its tables have a place for their versions and their times."""
        has_place = self._active.issuperset(np.unique(changes.model).tolist())
        return self.now < self.until and has_place and self._first <= self._first_day_of(changes)

    def advance(
        self,
        until: int,
        changes: Cells,
        legend: Legend,
        blackouts: Sequence[Blackout],
        unsettled: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Judges up to a time, given the changes that became known by then, in that order.

        No look falls within an `unsettled` period.
        """
        self._changes, self._known = changes, changes.tally.keys[STEP] * SECOND
        self._blackouts, self._unsettled, self._added = blackouts, unsettled, 0
        if self._parts:
            self._parts.legend = legend
            self._parts.admit([changes])
        if self._policy.single_look:
            self._seek(until)
            self.now = self._last_look = until
            self._forecast()
            self._walk(until, until, self._panels)
        while self.now < until:
            end = self._stop_by(min(until, self._forecast()))
            self._walk(self.now, end, self._panels)
            self._seek(end)
            self.now = end

    def findings(self) -> tuple[Statuses, dict[Rate, Expectation]]:
        """How each check stands, and what is expected of the whole versions' rates."""
        look, statuses = self._look(self.now, self.now), Statuses()
        expectations: dict[Rate, Expectation] = {}
        self._forecast()
        for panel in self._panels:
            found, expectation = panel.findings(look)
            for check, status in found.items():
                # Of the flag rate's two directions, the one that fails speaks.
                if check not in statuses or status.reason == "incident":
                    statuses[check] = status
            if expectation and not (panel.of_parts or panel.watch.is_ceiling):
                expectations.setdefault(panel.watch.rate, expectation)
        return statuses, expectations

    def _first_day_of(self, changes: Cells) -> int:
        """Predictions can be read long after they were made, and before any that is held."""
        first = int(changes.made_at.min(initial=NEVER))
        return floor(max(first, self.now - _MEMORY), DAY)

    def _in_use(self, past: Cells, edges: Ints, legend: Legend) -> set[int]:
        """The codes of the versions that were lately seen. One with a successor goes sooner."""
        policy, last = self._policy, np.full(past.model.max(initial=0) + 1, LONG_AGO)
        np.maximum.at(last, past.model, edges[past.period + 1])
        changeable = self.now - policy.rules.label_wait - policy.max_lateness
        recent = np.flatnonzero(last > changeable - 2 * policy.longest_window).tolist()
        model = {code: legend.models[code].name[0] for code in recent if code in legend.models}
        newest = {model[code]: last[code] for code in sorted(model, key=last.item)}
        grace = policy.shortest_window + _REPLACED_LASTS
        return {
            code
            for code, name in model.items()
            if last[code] + grace > min(newest[name], changeable)
        }

    def _stop_by(self, end: int) -> int:
        """A walk stops where a slow panel is last due, which is where a live service looks."""
        due = (floor(end, _interval(panel)) for panel in self._panels if self._is_slow(panel))
        return min((time for time in due if time > self.now), default=end)

    def _walk(self, start: int, end: int, panels: Sequence[Panel]) -> None:
        self._seek(end)
        step = self._policy.step
        is_unsettled = any(since < end < until for since, until in self._unsettled)
        look, eventful = self._look(end, min(start, self._last_look)), list[Panel]()
        # The two directions of the flag rate learn from each other's incidents, so go together.
        for _, group in groupby(panels, lambda panel: (panel.watch.objectives, panel.of_parts)):
            own = list(group)
            is_due = not self._is_slow(own[0]) or floor(end, _interval(own[0])) > start
            if is_unsettled or not (is_due or self._policy.single_look):
                eventful += own if is_due and self._is_worth_halving(start, end) else []
                continue
            found = [incident for panel in own for incident in panel.judge(look)]
            if end - start > step and any(map(self._is_event, found)):
                eventful += own
            else:
                self._note(found)
        if not eventful:
            self._last_look = self._last_look if is_unsettled else end
            return
        middle = start + (end - start) // step // 2 * step
        self._walk(start, middle, eventful)
        self._walk(middle, end, eventful)

    def _is_worth_halving(self, start: int, end: int) -> bool:
        """Whether a stride that ends in an unsettled period has a settled look before that."""
        first = start + self._policy.step
        return not any(since < first and end < until for since, until in self._unsettled)

    def _is_event(self, incident: Incident) -> bool:
        known = self.incidents.get(incident.id)
        return known is None or known.resolved_at != incident.resolved_at

    def _is_slow(self, panel: Panel) -> bool:
        has_many_rows = len(panel.table.slots) * len(panel.table.parts) > _FEW_ROWS
        return panel.watch.is_slow or (panel.of_parts and has_many_rows)

    def _note(self, incidents: Iterable[Incident]) -> None:
        self.incidents |= {incident.id: incident for incident in incidents}

    def _seek(self, time: int) -> None:
        """Makes the tables hold just what was known by a time."""
        wanted = int(self._known.searchsorted(time, side="right"))
        if wanted != self._added:
            cells = self._changes.take(slice(*sorted((wanted, self._added))))
            for table in filter(None, (self._wholes, self._parts)):
                table.add(cells, table.step_of(cells), 1 if wanted > self._added else -1)
            self._added = wanted

    def _forecast(self) -> int:
        """Gives each panel its forecast, and says when the next is to be learned."""
        panels = [panel for panel in self._panels if isinstance(panel, RatePanel)]
        coming = self._changes.take(slice(self._added, None))
        look = self._look(self.now, self._last_look)
        return self._forecasts.supply(panels, look, coming, self._policy.step)

    def _look(self, now: int, last_look: int) -> Look:
        oldest = self._wholes.edges[0]
        incidents = [each for each in self.incidents.values() if each.end > oldest]
        return Look(now, last_look, self._blackouts, self._eras, incidents, self._stopped_at())

    def _stopped_at(self) -> dict[Name, int]:
        """The versions that another of their model has outlasted by the shortest window."""
        table = self._wholes
        if len(table.slots) == 1:
            return {}
        made = table.sums[Cell.PASSED][COUNT, :, 0] + table.sums[Cell.FLAGGED][COUNT, :, 0]
        if not made.any():  # Another system's join may send only outcomes.
            made = np.sum([sums[COUNT, :, 0] for sums in table.sums.values()], axis=0)
        last = {
            slot.name: int(table.edges[used[-1] + 1])
            for slot, used in zip(table.slots, map(np.flatnonzero, made), strict=True)
            if slot.is_judged and len(used)
        }
        newest: dict[str, int] = {}
        for name, time in last.items():
            newest[name[0]] = max(newest.get(name[0], time), time)
        window = self._policy.shortest_window
        return {name: time for name, time in last.items() if newest[name[0]] > time + window}

    def _edges(self, timeline: Timeline, *, of_parts: bool) -> Ints:
        """Days, then hours, and steps that shorten toward the present."""
        step, now = self._policy.step * (PARTS_STEP if of_parts else 1), self.now
        needs_first_weeks = not of_parts or "max_recall_decay" in self._policy.part_objectives
        pasts = {each: _FINE_PAST * each for each in (step, PARTS_STEP * self._policy.step)}
        pasts |= {
            5 * MINUTE: _FINE_PAST * 5 * MINUTE,
            HOUR: _PARTS_HOURS if of_parts else HOURS_KEPT,
        }
        pasts[DAY] = _MEMORY if needs_first_weeks else _PARTS_MEMORY
        pieces = [
            timeline.edges(
                floor(max(now - past, self._first), length), now, length, of_parts=of_parts
            )
            for length, past in pasts.items()
        ]
        coming = np.arange(ceil(now, step), ceil(self.until, step) + 1, step)
        edges = np.unique(np.concatenate([*pieces, coming]))
        # An open incident's figures must stay those of the period that it names.
        for incident in self.incidents.values():
            if not incident.ending and incident.since > edges[0]:
                own = timeline.rounded(incident.since, incident.since, of_parts=of_parts)
                edges = np.union1d(edges, own)
        return np.asarray(edges[edges <= coming[-1]])

    def _table_of_parts(
        self, timeline: Timeline, legend: Legend, slots: list[Slot], watches: list[Watch]
    ) -> StepTable:
        edges = self._edges(timeline, of_parts=True)
        reach = self._policy.rules.label_wait + max(2 * self._policy.longest_window, _PARTS_LAST)
        days = np.array([floor(self.now - reach, DAY), floor(self.now, DAY) + DAY])
        recent = [*timeline.over(days, of_parts=True), self._changes]
        parts = len({key for cells in recent for key in part_keys(cells)[0]}) + 1
        # With too many rows, the newest versions keep theirs, and at least two do.
        room = max(MOST_ROWS // parts, 2)
        if len(slots) > room:
            newest = sorted(slots, key=lambda slot: (slot.first_seen, slot.is_judged))[-room:]
            slots = [slot for slot in slots if slot in newest]
        cells = set[Cell]().union(*(watch.cells for watch in watches))
        table = StepTable(edges, slots, legend, self._policy, cells, with_parts=True)
        table.admit(recent)
        for of_parts in (False, True):
            for found in timeline.over(edges, of_parts=of_parts):
                table.add(found, found.period)
        return table

    def _panel(self, watch: Watch, *, of_parts: bool) -> Panel:
        if watch.rate != "same_score":
            return RatePanel(watch, self._wholes, self._parts, self._policy, of_parts=of_parts)
        table = self._parts if of_parts and self._parts else self._wholes
        return StuckPanel(watch, table, self._policy, of_parts=of_parts)


def end_of_stride(time: int, step: int) -> int:
    """The time up to which a judge that is made at another one can go."""
    return floor(time, _STEPS_A_TABLE * step) + _STEPS_A_TABLE * step


def _interval(panel: Panel) -> int:
    return HOUR if panel.watch.is_slow else panel.table.step


def _watches(policy: Policy, *, of_parts: bool) -> list[Watch]:
    objectives = policy.part_objectives if of_parts else policy.objectives
    return [watch for watch in WATCHES if not objectives.isdisjoint(watch.objectives)]
