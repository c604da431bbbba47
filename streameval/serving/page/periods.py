"""`/api/v1/view` of a past period, `/api/v1/cohorts` and `/api/v1/timeline`."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from starlette.responses import Response

from streameval.config.alerts import limits
from streameval.core.confusion import FN, TP
from streameval.core.timeline.figures import Figures
from streameval.core.types import SECOND
from streameval.engine.past.charts import Chart
from streameval.engine.past.cohorts import cohorts_of
from streameval.engine.past.formats import WRITERS, rows_of
from streameval.engine.past.period import InValue, Period, predictions_of
from streameval.engine.past.spans import Past, RequestError, Span
from streameval.engine.past.subjects import Part, part_named
from streameval.engine.past.table import TableRequest, timeline_table
from streameval.engine.report import Report
from streameval.serving.catalogue.money import money_numbers
from streameval.serving.page.confusions import describe_confusions
from streameval.serving.page.overview import Document
from streameval.serving.page.quality import compact, describe_matrices, describe_quality
from streameval.serving.page.selection import (
    NoSuchViewError,
    select_past_segment,
    select_report,
    select_span,
    select_subject,
)
from streameval.serving.page.trend import describe_chart

MOST_SERVED_ROWS = 50_000
"""A longer table would hold up counting for over a second. `export` has no such neighbour."""
OF_WINDOWS = ("curve", "scores", "calibration", "signals", "confident")
_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_LONGEST_NAME_PART = 24
"""Users' names are cut to this many letters, since a file's name has a limit."""


def describe_period(period: Period, place: int | None, part: tuple[str, str] | None) -> Document:
    """A period beside the one before it."""
    report, past, subject = period.report, period.past, period.subject
    chart = Chart.read(past, subject, period.span, period.part(part, place), period.places)
    span = past.before(period.span)
    before = None if span is None else Period(report, subject, span, shown=part)
    return describe_beside(period, before, chart, place, part)


def describe_beside(
    period: Period,
    before: Period | None,
    chart: Chart,
    place: int | None,
    part: tuple[str, str] | None,
) -> Document:
    """The keys of a window's view, with `period` and `before`. What needs scores is null."""
    report = period.report
    return {
        "evaluation": report.name,
        "model": period.model,
        "version": period.version,
        "window": None,
        "fill_ratio": 1,
        **describe_figures(period, place, part),
        **dict.fromkeys(OF_WINDOWS),
        **describe_confusions(period, place, part),
        "floors": _floors(period.report) if part is None and period.is_binary else {},
        "short_thresholds": [],
        "advice": {},
        "trend": describe_chart(report, period.subject, chart),
        "before": before and _before(before, period, place, part),
    }


def describe_figures(period: Period, place: int | None, part: tuple[str, str] | None) -> Document:
    """`describe_quality`, with the period's volume and maturity, and money for segment values."""
    if part and place is not None and not period.is_binary:
        raise RequestError("a past period has no class within a segment value; give one of the two")
    document = describe_quality(period, place, part)
    chosen = period.part(part, place)
    if len(period.thresholds) > 1:
        document["threshold"] = None
    if part and period.is_binary:
        document["money"] = money_numbers(InValue(period, *part))
    for segment in document["segments"]:
        figures = period.by_value[segment["name"]][1]
        segment["fill_ratio"] = period.segment_fill_ratio(segment["name"])
        if period.settings.has_amounts:
            segment["amount_missed"] = compact(figures.amounts.weight(FN))
    return document | {"period": describe_span(period, period.figures(chosen), chosen.group)}


def describe_span(period: Period, own: Figures, group: int) -> Document:
    matured, is_settled = period.ripe
    made, flagged = predictions_of(period.past, own, period.whole, group)
    return in_seconds(period.span) | {
        "predictions": compact(made),
        "flagged": compact(flagged),
        "matured": matured,
        "settled": is_settled,
    }


def in_seconds(span: Span) -> Document:
    return {"from": span.start // SECOND, "to": span.end // SECOND}


def _floors(report: Report) -> Document:
    """For the charts. A verdict is given only on one version, as it is now."""
    floors = limits(report.settings.alerts)
    return {
        rate: {"floor": floors[objective], "standing": None}
        for rate, objective in (("recall", "min_recall"), ("precision", "min_precision"))
        if objective in floors
    }


def _before(
    before: Period, period: Period, place: int | None, part: tuple[str, str] | None
) -> Document | None:
    """None if it lacks the class that is at `place` in the later period."""
    if place is not None and not period.is_binary:
        place = before.place_of(period.classes[place])
        if place is None:
            return None
    return {"version": before.version, **describe_figures(before, place, part)}


def answer_cohorts(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    report = select_report(reports, query)
    past, span = Past.of(report), select_span(report, query)
    subject, part = select_subject(report, query), _select_part(past, query)
    step = TableRequest(query["step"]).checked_step() if "step" in query else None
    cohorts = cohorts_of(past, subject, span, part, step)
    at_age = cohorts.at_age
    return {
        "evaluation": report.name,
        "model": subject.name[0],
        "version": subject.name[1],
        "step": cohorts.step,
        "start": (cohorts.edges[:-1] // SECOND).tolist(),
        "end": (cohorts.edges[1:] // SECOND).tolist(),
        "predictions": compact(cohorts.predictions),
        "positives": compact(cohorts.so_far.weight(TP, FN)),
        **{key: own for key, own in describe_matrices(cohorts.so_far).items() if _is_rate(key)},
        "matured": cohorts.ripe.matured.tolist(),
        "settled": cohorts.ripe.settled.tolist(),
        "at_age": [
            {
                "age_seconds": age / SECOND,
                "predictions": compact(cohorts.old_enough[:, place]),
                "positives": compact(at_age[place].weight(TP, FN)),
                **{k: own for k, own in describe_matrices(at_age[place]).items() if "recall" in k},
            }
            for place, age in enumerate(cohorts.ages.tolist())
        ],
    }


def _is_rate(key: str) -> bool:
    return key.startswith(("recall", "precision"))


def _select_part(past: Past, query: Mapping[str, str]) -> Part:
    chosen, name = select_past_segment(past, query), query.get("class")
    if name is None or past.settings.task == "binary":
        return part_named(past, *chosen) if chosen else Part()
    if chosen:
        raise RequestError("a past period has no class within a segment value; give one of the two")
    if not (part := part_named(past, None, name)).codes:
        raise NoSuchViewError(f"no class {name!r}; the view without `class` lists them")
    return part


def answer_timeline(reports: Sequence[Report], query: Mapping[str, str]) -> Document | Response:
    """An empty parameter is one that is left out."""
    given = {key: value for key, value in query.items() if value}
    report, kind = select_report(reports, given), given.get("format", "json")
    if kind not in ("json", *WRITERS):
        raise RequestError(f"no `format` {kind!r}; choose from json, {', '.join(WRITERS)}")
    request = TableRequest(
        given.get("step"), [given.get("by", "")], given.get("from"), given.get("to")
    )
    table = timeline_table(Past.of(report), request, MOST_SERVED_ROWS)
    if kind == "json":
        rows = rows_of(table, lambda time: time // SECOND)
        return {"rows": [dict(zip(table, row, strict=True)) for row in rows]}
    name = file_name([report.name, "by", request.checked_step(), *request.by], kind)
    return download(WRITERS[kind](table), name)


def file_name(parts: Sequence[str], ending: str) -> str:
    words = (re.sub(r"\W+", "-", part)[:_LONGEST_NAME_PART].strip("-") for part in parts)
    return f"{'-'.join(filter(None, words))}.{ending}"


def download(content: bytes, name: str) -> Response:
    headers = {
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}",
    }
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
