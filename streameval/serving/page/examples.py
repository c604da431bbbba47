"""`/api/v1/examples`: the newest errors of one model version, as JSON or CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest

from starlette.responses import Response

from streameval.config.values import instant_text
from streameval.core.comparison.pairing import is_among
from streameval.core.confusion import FN, FP
from streameval.core.dictionary import OTHER, Term
from streameval.core.examples import Example
from streameval.core.tally import COUNT
from streameval.core.timeline.cells import BY_CLASS
from streameval.core.types import LONG_AGO, SECOND
from streameval.engine.past.formats import csv_of
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Past
from streameval.engine.past.subjects import part_named
from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.page.incident import incident_period, narrowing_of, select_incident
from streameval.serving.page.overview import Document, is_timeless
from streameval.serving.page.periods import download, file_name, in_seconds
from streameval.serving.page.selection import (
    NoSuchViewError,
    choose,
    select_part,
    select_quality,
    select_report,
)

_CELLS = {"fn": (1, 0), "fp": (0, 1)}
_CELL_WORDS = {"fn": "misses", "fp": "false-alarms"}


def answer_examples(reports: Sequence[Report], query: Mapping[str, str]) -> Document | Response:
    """With no `window` it is the longest, so that an incident's link finds its cases."""
    view, query = _select(reports, query)
    report = view.report
    tests = [*_tests(view, query)]
    found = (key for key, each in report.examples.items() if all(test(each) for test in tests))
    newest = [report.examples[key] for key in nlargest(report.settings.examples, found)]
    total = _total(view, query)
    if choose(query, "format", ["json", "csv"]) == "csv":
        return download(_as_csv(report, newest), _file_name(view, query, len(newest), total))
    return {
        "evaluation": report.name,
        "model": view.model,
        "version": view.version,
        "window": view.window if isinstance(view, View) else None,
        "period": None if isinstance(view, View) else in_seconds(view.span),
        "limit": report.settings.examples,
        "total": total,
        "examples": [_described(report, each, lambda time: time / SECOND) for each in newest],
    }


def _select(
    reports: Sequence[Report], query: Mapping[str, str]
) -> tuple[View | Period, Mapping[str, str]]:
    """An incident stands for its version and period, and by default its segment value or class."""
    if "incident" not in query:
        report = select_report(reports, query)
        return select_quality([report], {"window": report.longest_window, **query}), query
    report, incident = select_incident(reports, query)
    if (found := incident_period(report, incident, query)) is None:
        raise NoSuchViewError("the timeline has no counts of this incident")
    own = {} if "actual" in query else narrowing_of(incident, query)
    return found[0], {**query, **own}


def _tests(view: View | Period, query: Mapping[str, str]) -> Iterator[Callable[[Example], bool]]:
    report, models = view.report, {*view.subject.codes}
    yield lambda example: example.model in models
    if isinstance(view, View):
        start = _window_start(view)
        yield lambda example: example.outcome_time > start
    else:
        span = view.span
        yield lambda example: span.start <= example.prediction_time < span.end
    if report.settings.task == "binary":
        cell = _CELLS[choose(query, "cell", [*_CELLS])]
        yield lambda example: (example.actual, example.predicted) == cell
    else:
        yield from _class_tests(report, query)
    if chosen := select_part(view, query):
        segment = report.segments[chosen[0]]
        own = segment.values[chosen[1]] if isinstance(view, View) else view.part(chosen, None).codes
        values = {(segment.number, code) for code in own}
        yield lambda example: not values.isdisjoint(example.segments)
    if (name := query.get("right_by")) is not None:
        codes = {code for m in report.models if is_among(m.name, [name]) for code in m.codes}
        if not codes:
            raise NoSuchViewError(f"no model {name!r}; give MODEL or MODEL@VERSION")
        yield lambda example: not codes.isdisjoint(example.right_by)


def _total(view: View | Period, query: Mapping[str, str]) -> int | None:
    """How many such errors the view has, kept or not. None where no count tells."""
    if "right_by" in query:
        return None
    part = select_part(view, query)
    counts = view.in_segment_value(*part) if part else view.by_class
    if view.is_binary:
        return int(counts.pooled.count(FN if query.get("cell", "fn") == "fn" else FP))
    places = {side: view.place_of(name) for side, name in _sides(query).items()}
    match [*places.items()]:
        case []:
            return int(counts.pooled.count(FN))
        case [(side, int(place))] if not part or view.has_classes_by_segment:
            return int(counts.classes[place].count(FN if side == "actual" else FP))
        case [(_, int()), (_, int())] if not part:
            cells = view.cells
            chosen = (cells.actual == places["actual"]) & (cells.predicted == places["predicted"])
            return int(cells.sums[COUNT, chosen & ~cells.right].sum())
    return None


def _file_name(view: View | Period, query: Mapping[str, str], rows: int, total: int | None) -> str:
    """Says which errors the file has, and whether it has them all."""
    parts = [*dict.fromkeys([view.report.name, view.model]), view.version]
    parts += [view.window] if isinstance(view, View) else map(instant_text, view.span)
    if view.is_binary:
        parts.append(_CELL_WORDS[query.get("cell", "fn")])
    else:
        parts += ["errors", *(word for side in _sides(query).items() for word in side)]
    parts += [query.get("segment", ""), query.get("segment_value", "")]
    parts += ["right-by", query["right_by"]] if "right_by" in query else []
    if rows != total:
        parts.append(f"newest-{rows}" if total is None else f"newest-{rows}-of-{total}")
    return file_name(parts, "csv")


def _sides(query: Mapping[str, str]) -> dict[str, str]:
    """The actual and predicted class that are asked for. A class's misses are actually of it."""
    sides = {side: query[side] for side in ("actual", "predicted") if side in query}
    if "class" in query:
        is_missed = choose(query, "cell", [*_CELLS]) == "fn"
        sides["actual" if is_missed else "predicted"] = query["class"]
    return sides


def _class_tests(report: Report, query: Mapping[str, str]) -> Iterator[Callable[[Example], bool]]:
    sides = _sides(query)
    past = Past(report.settings, legend=report.legend)
    wanted = {side: part_named(past, None, name).codes for side, name in sides.items()}
    yield lambda example: all(getattr(example, side) in codes for side, codes in wanted.items())


def _window_start(view: View) -> int:
    report = view.report
    if report.watermark is None or report.lengths[view.window] is None:
        return LONG_AGO
    window = report.in_window(view.window)[0].window
    return window.end_of(window.steps_at(report.watermark).start - 1)


def _described(report: Report, example: Example, as_time: Callable[[int], object]) -> Document:
    codes, has_times = dict(example.segments), not is_timeless(report)
    terms, groups = report.legend.values, report.legend.segments
    document: Document = {
        "id": example.id,
        "score": example.score,
        "time": as_time(example.time) if has_times else None,
        "prediction_time": as_time(example.prediction_time) if has_times else None,
    }
    if report.settings.task != "binary":
        for side in ("actual", "predicted"):
            name = _name(terms[BY_CLASS].get(getattr(example, side))) or OTHER
            document[side] = report.settings.class_names.get(name, name)
    segments = report.segments.items()
    values = {name: terms[groups[name]].get(codes.get(s.number, 0)) for name, s in segments}
    return document | {"segments": {name: _name(term) for name, term in values.items()}}


def _name(term: Term | None) -> str | None:
    return term.name[0] if term else None


def _as_csv(report: Report, examples: Sequence[Example]) -> bytes:
    columns = ["id", "score", "time", "prediction_time"]
    columns += [] if report.settings.task == "binary" else ["actual", "predicted"]
    header, rows = [*columns, *(f"segments.{name}" for name in report.segments)], []
    for example in examples:
        described = _described(report, example, instant_text)
        rows.append([*(described[name] for name in columns), *described["segments"].values()])
    return csv_of(header, rows)
