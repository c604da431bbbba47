"""The counts of each incident, which are saved as it ends, before its steps merge into days."""

from collections.abc import Collection, Mapping

import numpy as np

from streameval.core.checks.check import Incident
from streameval.core.examples import IncidentErrors
from streameval.core.tally import Tally
from streameval.core.timeline.cells import BY_CLASS, WHOLE, Cells, segment_group
from streameval.core.timeline.excerpt import LEFT_OUT, Excerpt, IncidentCounts
from streameval.core.timeline.tiers import ceil
from streameval.core.types import DAY
from streameval.engine.past.charts import chart_groups
from streameval.engine.past.spans import Past, Span, chart_edges
from streameval.engine.past.subjects import Part, every_version, model_versions, part_named
from streameval.state.database import Database
from streameval.state.incident_notes import IncidentNotes

_USUAL = 7 * DAY
"""A whole week has every hour and weekday. A longer incident is held against as many as it took."""
_CHART_BEFORE, _CHART_AFTER = 2, 1
"""In lengths of the incident."""
_SHORTEST_CHART_UNIT = 6
"""In steps, so that the chart of a brief incident still has a line."""


def part_of(past: Past, incident: Incident) -> Part | None:
    """The incident's own segment value or class, or the whole. None if its segment is gone."""
    _, _, segment, value, class_name = incident.subject
    if segment is not None and value is not None:
        return part_named(past, segment, value) if segment in past.legend.segments else None
    return Part() if class_name is None else part_named(past, None, class_name)


def errors_of(past: Past, incident: Incident) -> IncidentErrors | None:
    """None if its segment is gone."""
    if (part := part_of(past, incident)) is None:
        return None
    terms = past.legend.models.items()
    models = {code for code, term in terms if term.name == incident.subject[:2]}
    errors = IncidentErrors(incident.id, incident.since, incident.end, models)
    if part.group == BY_CLASS:
        return errors._replace(classes={*part.codes})
    number = part.group - segment_group(0)
    values = None if part.group == WHOLE else {(number, code) for code in part.codes}
    return errors._replace(values=values)


def counts_of(
    past: Past, incident: Incident, others: Collection[Incident]
) -> IncidentCounts | None:
    """From the timeline as it stands. None if that lacks the incident, as after an upgrade."""
    name, held, part = incident.subject[:2], past.held, part_of(past, incident)
    subject, end = model_versions(past).get(name), min(incident.end, past.timeline.now)
    if held is None or subject is None or part is None or incident.since < past.kept_from:
        return None
    span = past.rounded(incident.since, max(end, incident.since + 1))
    # A version that failed from its start is held against those before it.
    is_new = subject.first_seen + span.length > span.start
    usual = every_version(past, name[0]).codes if is_new else subject.codes

    groups = (*sorted(chart_groups(past, part)),)
    unit = max(span.length, _SHORTEST_CHART_UNIT * past.timeline.step_at(span.start))
    around = Span(
        max(span.start - _CHART_BEFORE * unit, held.start), span.end + _CHART_AFTER * unit
    )
    edges = chart_edges(past, around, of_parts=groups != (WHOLE,)).tolist()
    codes = None if part.group == WHOLE else part.codes
    chart = Excerpt(subject.codes, (*edges,), (*range(len(edges) - 1),), groups, codes)
    before = _before(past, span, usual, _spoiled(past, incident, others))
    return IncidentCounts(
        since=incident.since,
        until=incident.end,
        during=Excerpt(subject.codes, (*span,), (0,)).filled(past.timeline),
        before=before and before.filled(past.timeline),
        chart=chart.filled(past.timeline),
    )


def _spoiled(past: Past, incident: Incident, others: Collection[Incident]) -> list[Span]:
    """The periods that say nothing of what is usual for the incident's subject."""
    subject = incident.subject
    earlier = (
        Span(other.since, other.end)
        for other in others
        if other.subject.model == subject.model
        and (other.subject.is_whole or other.subject[2:] == subject[2:])
        and other.ending not in ("disproved", "removed", "new_normal")
    )
    return [*earlier, *(Span(each.start, each.end) for each in past.settings.exclude)]


def _before(past: Past, span: Span, models: tuple[int, ...], spoiled: list[Span]) -> Excerpt | None:
    whole = past.before(Span(span.start, span.start + ceil(span.length, _USUAL)))
    if whole is None:
        return None
    gaps = [
        past.rounded(max(each.start, whole.start), min(each.end, whole.end))
        for each in spoiled
        if each.overlaps(*whole)
    ]
    edges = np.unique([*whole, *(edge for gap in gaps for edge in gap)]).clip(*whole)
    edges = np.unique(edges).tolist()
    periods = [LEFT_OUT if any(g.overlaps(t, t + 1) for g in gaps) else 0 for t in edges[:-1]]
    return Excerpt(models, (*edges,), (*periods,)) if 0 in periods else None


class SavedCounts:
    """Keeps the counts of the incidents that have ended, in the store's open transaction."""

    def __init__(self, db: Database) -> None:
        self._notes = IncidentNotes(db, "counts/1", IncidentCounts)

    @property
    def by_incident(self) -> Mapping[str, IncidentCounts]:
        return self._notes.by_incident

    def follow(self, incidents: Mapping[str, Incident], past: Past) -> None:
        """Call it once the timeline has been judged up to its `now`, and before that ages."""
        self._notes.keep_only(incidents)
        for incident in incidents.values():
            saved = self.by_incident.get(incident.id)
            if not incident.ending or (saved and saved.until == incident.end):
                continue
            if counts := counts_of(past, incident, incidents.values()):
                self._notes.put(incident.id, counts)

    def add(self, changes: Tally) -> None:
        """Takes the changes that are entering the timeline's pages."""
        cells = Cells(changes)
        oldest = cells.made_at.min(initial=np.iinfo(np.int64).max)
        for incident, saved in self.by_incident.items():
            if saved.chart.edges[-1] > oldest and (counts := saved.changed(cells)) != saved:
                self._notes.put(incident, counts)
