"""The figures that an incident of a rate states, and whether they still show a fall."""

from dataclasses import replace

import numpy as np

from streameval.core.checks.check import Form, Incident, Policy, Watch
from streameval.core.checks.evidence import UNDER_TARGET
from streameval.core.checks.rows import RateRows
from streameval.core.checks.series import divergence, odds, share_of


class IncidentFigures:
    """Measures incidents on the rows of one look."""

    def __init__(self, rows: RateRows, watch: Watch, policy: Policy) -> None:
        self.rows, self.scene, self.series = rows, rows.scene, rows.series
        self.watch, self.policy = watch, policy

    def revised(self, incident: Incident) -> Incident:
        """An ended incident, with the labels and corrections that have come since."""
        row, until = self.scene.row_of.get(incident.subject), incident.until
        final = self.policy.rules.final_before(self.scene.look.last_look, self.policy.max_lateness)
        if row is None or until is None or until < final or incident.ending == "disproved":
            return incident
        start, end = self.edges_of(incident.since, until)
        error = abs(self.scene.time_of(start) - incident.since) + abs(
            self.scene.time_of(end) - until
        )
        if 10 * error > until - incident.since:
            return incident
        revised = self.measured(incident, row, start, end)
        if (revised.observed, revised.sample_size) == (incident.observed, incident.sample_size):
            return incident
        if self.stands(revised):
            return revised
        is_changed = not self.stands(replace(revised, target=incident.target, usual=incident.usual))
        return replace(revised, ending="disproved") if is_changed else incident

    def until(self, incident: Incident, row: int, time: int) -> Incident:
        measured = self.measured(incident, row, *self.edges_of(incident.since, time))
        return measured if self.is_failing(measured) else incident

    def measured(self, incident: Incident, row: int, start: int, end: int) -> Incident:
        sample, shown = self.series.own.between(row, start, end), self.watch.shown
        if not sample.count:
            return incident
        swing = self.series.swing_of(self.series.own, row, start, end, sample.weight)
        swing = np.ones(()) if self.watch.is_slow else swing
        usual, target = (
            level and shown(float(share_of(odds(level) * swing)))
            for level in (incident.usual_level, incident.target_level)
        )
        is_bound = self.watch.objectives[incident.objective] is Form.BOUND
        return replace(
            incident,
            observed=shown(self.rows.rate(row, start, end)),
            usual=usual,
            target=incident.limit if is_bound else target or 0,
            sample_size=float(sample.size(sample.rate, self.series.weights.of(row))),
        )

    def is_failing(self, incident: Incident) -> bool:
        return self.watch.shown(incident.observed) < self.watch.shown(incident.target)

    def stands(self, incident: Incident) -> bool:
        """Whether its figures still show a fall. Corrections may leave a few misses that do not."""
        healthy = np.array(incident.usual or incident.target)
        evidence = incident.sample_size * divergence(np.array(incident.observed), healthy)
        is_clear = self.policy.single_look or evidence >= UNDER_TARGET
        return self.is_failing(incident) and bool(is_clear)

    def stood(self, measured: Incident, before: Incident) -> bool:
        """Whether new figures show a fall by what was expected before."""
        return self.stands(replace(measured, target=before.target, usual=before.usual))

    def edges_of(self, since: int, until: int) -> tuple[int, int]:
        start = min(self.scene.nearest_edge(since), self.series.end - 1)
        return start, max(self.scene.nearest_edge(until), start + 1)
