"""`/api/v1/incidents/ID`: the numbers during an incident, against the usual ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.check import Incident
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.timeline.excerpt import Excerpt, IncidentCounts
from streameval.core.timeline.figures import Figures
from streameval.core.types import Floats
from streameval.engine.past.charts import Chart
from streameval.engine.past.incidents import counts_of, part_of
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Past, Span
from streameval.engine.past.subjects import EVERY_VERSION, Part, model_versions
from streameval.engine.report import Report
from streameval.serving.incidents import describe_incidents
from streameval.serving.page.overview import Document
from streameval.serving.page.periods import describe_beside, describe_figures
from streameval.serving.page.selection import NoSuchViewError, select_class, select_past_segment

_NARROWING = ("segment", "segment_value", "class")


def answer_incident(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """The incident's fields, and those of a period's view if the timeline has its counts."""
    report, incident = select_incident(reports, query)
    (described,) = describe_incidents(report, [incident])
    if (found := incident_period(report, incident, query)) is None:
        lacking = ("period", "production", "money", "before", "extra", "trend")
        return described | dict.fromkeys(lacking) | {"segments": []}
    during, counts = found
    wanted = narrowing_of(incident, query)
    part, place = select_past_segment(during.past, wanted), select_class(during, wanted)
    chosen, before = during.part(part, place), _before(during, counts.before, part)
    document = describe_beside(
        during, before, _chart(during, counts, incident, chosen), place, part
    )
    usual = before.figures(chosen) if before else None
    document["extra"] = _extra(during, during.figures(chosen), usual)
    document["segments"] = describe_figures(during, select_class(during, {}), None)["segments"]
    if before:
        for segment in document["segments"]:
            segment |= _against_usual(during, before, segment["name"])
    return described | document


def select_incident(reports: Sequence[Report], query: Mapping[str, str]) -> tuple[Report, Incident]:
    for report in reports:
        for incident in report.verdicts.incidents:
            if incident.id == query["incident"] and query.get("evaluation") in (None, report.name):
                return report, incident
    raise NoSuchViewError(
        f"no incident {query['incident'][:80]!r}; it is misspelled, is another replica's, "
        "or is older than `keep_timeline`"
    )


def narrowing_of(incident: Incident, query: Mapping[str, str]) -> dict[str, str]:
    """The segment value or class that is asked for, which by default is the incident's own."""
    own = dict(zip(_NARROWING, incident.subject[2:], strict=True))
    given = {key: query[key] for key in _NARROWING if key in query}
    return given or {key: name for key, name in own.items() if name is not None}


def incident_period(
    report: Report, incident: Incident, query: Mapping[str, str]
) -> tuple[Period, IncidentCounts] | None:
    past = Past.of(report)
    subject = model_versions(past).get(incident.subject[:2])
    counts = report.verdicts.counts.get(incident.id) or counts_of(
        past, incident, report.verdicts.incidents
    )
    if counts is None or subject is None or part_of(past, incident) is None:
        return None
    shown = select_past_segment(past, narrowing_of(incident, query))
    cells = counts.during.read(past.timeline)
    return Period(report, subject, Span(*counts.during.edges), cells, shown), counts


def _before(during: Period, excerpt: Excerpt | None, part: tuple[str, str] | None) -> Period | None:
    if excerpt is None:
        return None
    subject = during.subject
    if not {*subject.codes}.issuperset(excerpt.models):
        subject = replace(subject, name=(during.model, EVERY_VERSION), codes=excerpt.models)
    span, cells = Span(excerpt.edges[0], excerpt.edges[-1]), excerpt.read(during.past.timeline)
    return Period(during.report, subject, span, cells, part) if len(cells) else None


def _chart(during: Period, counts: IncidentCounts, incident: Incident, chosen: Part) -> Chart:
    """The saved one for the incident's own subject, and the timeline's for another."""
    past, edges = during.past, np.array(counts.chart.edges)
    own = part_of(past, incident)
    edges = edges[: max(int(edges.searchsorted(past.timeline.now)), 1) + 1]
    if own and own.group == chosen.group and not {*own.codes}.isdisjoint(chosen.codes):
        cells = counts.chart.read(past.timeline)
        return Chart.of(
            past, cells.take(cells.period < len(edges) - 1), edges, chosen, during.places
        )
    span = Span(max(int(edges[0]), past.kept_from), max(int(edges[-1]), past.kept_from + 1))
    return Chart.read(past, during.subject, span, chosen, during.places)


def _beyond_usual(own: Confusion, usual: Confusion, error: int, right: int) -> Floats:
    """The errors of one kind, less those that the usual rate would have given."""
    expected = own.weight(error, right) * ratio(usual.weight(error), usual.weight(error, right))
    return np.where(own.weight(error, right) > 0, own.weight(error) - expected, 0)


def _extra(during: Period, own: Figures, usual: Figures | None) -> Document | None:
    """What the incident added to the errors. Of several classes, every error is a miss."""
    if usual is None:
        return None
    pairs = {"": (own.matrices, usual.matrices), "amount": (own.amounts, usual.amounts)}
    misses = {kind: float(_beyond_usual(*pair, FN, TP)) for kind, pair in pairs.items()}
    alarms = {kind: float(_beyond_usual(*pair, FP, TN)) for kind, pair in pairs.items()}
    settings, cost = during.settings, None
    if costs := settings.costs:
        charged = ((misses, costs.fn), (alarms, costs.fp))
        cost = sum(e["amount"] if isinstance(p, str) else p * e[""] for e, p in charged)
    return {
        "misses": misses[""],
        "false_alarms": alarms[""] if during.is_binary else None,
        "amount_missed": misses["amount"] if settings.has_amounts else None,
        "cost": cost,
    }


def _against_usual(during: Period, before: Period, segment: str) -> Document:
    """For each value. One that had no positives before is held against the whole."""
    values, own = during.by_value[segment]
    earlier, by_value = before.by_value[segment]
    known = np.concatenate([by_value.sums, before.whole.sums[..., None]], axis=-1)
    has_positives = by_value.matrices.count(TP, FN) > 0
    places = {value: place for place, value in enumerate(earlier) if has_positives[place]}
    usual = Figures(known)[np.array([places.get(value, -1) for value in values], np.int64)]
    found = {
        "usual_recall": usual.matrices.recall,
        "extra_misses": _beyond_usual(own.matrices, usual.matrices, FN, TP),
    }
    if during.settings.has_amounts:
        found["extra_amount_missed"] = _beyond_usual(own.amounts, usual.amounts, FN, TP)
    return {key: column.tolist() for key, column in found.items()}
