"""`/api/v1/examples`: the newest errors of one model version, as JSON or CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest
from urllib.parse import quote

from starlette.responses import Response

from streameval.config.values import instant_text
from streameval.core.comparison.pairing import is_among
from streameval.core.confusion import FN, FP
from streameval.core.dictionary import OTHER, Term
from streameval.core.examples import Example
from streameval.core.tally import COUNT
from streameval.core.types import LONG_AGO, SECOND
from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.page.overview import Document, is_timeless
from streameval.serving.page.selection import (
    NoSuchViewError,
    choose,
    select_report,
    select_segment,
    select_view,
)

_CELLS = {"fn": (1, 0), "fp": (0, 1)}
_FORMULA_STARTS = ("=", "+", "-", "@")
_CELL_WORDS = {"fn": "misses", "fp": "false-alarms"}
# Users' names are cut to this many letters, since a file's name has a limit.
_LONGEST_NAME_PART = 24
_CSV_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def answer_examples(reports: Sequence[Report], query: Mapping[str, str]) -> Document | Response:
    """With no `window` it is the longest, so that an incident's link finds its cases."""
    report = select_report(reports, query)
    view = select_view([report], {"window": report.longest_window, **query})
    tests = [*_tests(view, query)]
    found = (key for key, each in report.examples.items() if all(test(each) for test in tests))
    newest = [report.examples[key] for key in nlargest(report.settings.examples, found)]
    total = _total(view, query)
    if choose(query, "format", ["json", "csv"]) == "csv":
        name = quote(_file_name(view, query, len(newest), total))
        headers = _CSV_HEADERS | {"Content-Disposition": f"attachment; filename*=utf-8''{name}"}
        return Response(_as_csv(report, newest), headers=headers, media_type="text/csv")
    return {
        "evaluation": report.name,
        "model": view.model,
        "version": view.version,
        "window": view.window,
        "limit": report.settings.examples,
        "total": total,
        "examples": [_described(report, each, lambda time: time / SECOND) for each in newest],
    }


def _tests(view: View, query: Mapping[str, str]) -> Iterator[Callable[[Example], bool]]:
    report, start = view.report, _window_start(view)
    yield lambda example: example.model in view.subject.codes and example.outcome_time > start
    if report.settings.task == "binary":
        cell = _CELLS[choose(query, "cell", [*_CELLS])]
        yield lambda example: (example.actual, example.predicted) == cell
    else:
        yield from _class_tests(report, query)
    if chosen := select_segment(report, query):
        segment = report.segments[chosen[0]]
        values = {(segment.number, code) for code in segment.values[chosen[1]]}
        yield lambda example: not values.isdisjoint(example.segments)
    if (name := query.get("right_by")) is not None:
        codes = {code for m in report.models if is_among(m.name, [name]) for code in m.codes}
        if not codes:
            raise NoSuchViewError(f"no model {name!r}; give MODEL or MODEL@VERSION")
        yield lambda example: not codes.isdisjoint(example.right_by)


def _total(view: View, query: Mapping[str, str]) -> int | None:
    """How many such errors the window has, kept or not. None where no count tells."""
    if "right_by" in query:
        return None
    part = select_segment(view.report, query)
    counts = view.in_segment_value(*part) if part else view.by_class
    if view.is_binary:
        return int(counts.pooled.count(FN if query.get("cell", "fn") == "fn" else FP))
    places = {side: view.place_of(name) for side, name in _sides(query).items()}
    match [*places.items()]:
        case []:
            return int(counts.pooled.count(FN))
        case [(side, int(place))]:
            return int(counts.classes[place].count(FN if side == "actual" else FP))
        case [(_, int()), (_, int())] if not part:
            cells = view.cells
            chosen = (cells.actual == places["actual"]) & (cells.predicted == places["predicted"])
            return int(cells.sums[COUNT, chosen & ~cells.right].sum())
    return None


def _file_name(view: View, query: Mapping[str, str], rows: int, total: int | None) -> str:
    """Says which errors the file has, and whether it has them all."""
    parts = [*dict.fromkeys([view.report.name, view.model]), view.version, view.window]
    if view.is_binary:
        parts.append(_CELL_WORDS[query.get("cell", "fn")])
    else:
        parts += ["errors", *(word for side in _sides(query).items() for word in side)]
    parts += [query.get("segment", ""), query.get("segment_value", "")]
    parts += ["right-by", query["right_by"]] if "right_by" in query else []
    if rows != total:
        parts.append(f"newest-{rows}" if total is None else f"newest-{rows}-of-{total}")
    words = (re.sub(r"\W+", "-", part)[:_LONGEST_NAME_PART].strip("-") for part in parts)
    return f"{'-'.join(filter(None, words))}.csv"


def _sides(query: Mapping[str, str]) -> dict[str, str]:
    """The actual and predicted class that are asked for. A class's misses are actually of it."""
    sides = {side: query[side] for side in ("actual", "predicted") if side in query}
    if "class" in query:
        is_missed = choose(query, "cell", [*_CELLS]) == "fn"
        sides["actual" if is_missed else "predicted"] = query["class"]
    return sides


def _class_tests(report: Report, query: Mapping[str, str]) -> Iterator[Callable[[Example], bool]]:
    sides = _sides(query)
    code_of = {term.name[0]: code for code, term in report.classes.items()}
    wanted = {
        side: code_of.get(report.settings.class_keys.of(name)) for side, name in sides.items()
    }
    yield lambda example: all(getattr(example, side) == code for side, code in wanted.items())


def _window_start(view: View) -> int:
    report = view.report
    if report.watermark is None or report.lengths[view.window] is None:
        return LONG_AGO
    window = report.in_window(view.window)[0].window
    return window.end_of(window.steps_at(report.watermark).start - 1)


def _described(report: Report, example: Example, as_time: Callable[[int], object]) -> Document:
    codes, has_times = dict(example.segments), not is_timeless(report)
    document: Document = {
        "id": example.id,
        "score": example.score,
        "time": as_time(example.time) if has_times else None,
        "prediction_time": as_time(example.prediction_time) if has_times else None,
    }
    if report.settings.task != "binary":
        for side in ("actual", "predicted"):
            name = _name(report.classes.get(getattr(example, side))) or OTHER
            document[side] = report.settings.class_names.get(name, name)
    values = {name: s.terms.get(codes.get(s.number, 0)) for name, s in report.segments.items()}
    return document | {"segments": {name: _name(term) for name, term in values.items()}}


def _name(term: Term | None) -> str | None:
    return term.name[0] if term else None


def _as_csv(report: Report, examples: Sequence[Example]) -> bytes:
    """With a byte order mark, without which Excel does not take it for UTF-8."""
    columns = ["id", "score", "time", "prediction_time"]
    columns += [] if report.settings.task == "binary" else ["actual", "predicted"]
    rows: list[list[object]] = [[*columns, *(f"segments.{name}" for name in report.segments)]]
    for example in examples:
        described = _described(report, example, instant_text)
        rows.append([*(described[name] for name in columns), *described["segments"].values()])
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> object:
    """A spreadsheet shows what follows an apostrophe, and does not run it."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell
