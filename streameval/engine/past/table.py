"""The timeline as a table: a row for each step and model, and for each value of `by`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from streameval.core.dictionary import Term
from streameval.core.tally import MODEL, Tally, number_cells
from streameval.core.timeline.calendar import STEPS, Step, calendar_edges
from streameval.core.timeline.cells import BY_CLASS, WHOLE, Cells
from streameval.core.timeline.figures import Figures, at_any_age
from streameval.core.types import Array, Ints
from streameval.engine.past.period import predictions_of, quality_of
from streameval.engine.past.ripeness import ripeness_of
from streameval.engine.past.spans import Past, RequestError
from streameval.engine.past.subjects import names_of

MOST_ROWS = 250_000
"""They are worked out all at once, which takes about a kilobyte a row."""
TIME_COLUMNS = ("start", "end")
_RATES = [f"{rate}{end}" for rate in ("recall", "precision") for end in ("", "_lower", "_upper")]
_COUNTS = ("tp", "fp", "fn", "tn")
_OWN_COLUMNS = {
    *(*TIME_COLUMNS, "model", "version", "class", "predictions", "flagged", "matured"),
    *(f"{prefix}{name}" for prefix in ("", "amount_") for name in (*_COUNTS, *_RATES)),
}

Table = dict[str, Array]
"""Columns by name: times in microseconds, names as objects, and numbers with NaN for undefined."""


@dataclass(frozen=True)
class TableRequest:
    """What is asked for, as the user spelled it."""

    step: str | None = None
    by: Sequence[str] = ()
    """Each may list several names, with commas."""
    start: str | None = None
    end: str | None = None
    prefix: str = ""
    """What stands before a parameter's name in a message."""

    def checked_step(self) -> Step:
        for step in STEPS:
            if step == (self.step or "day"):
                return step
        raise RequestError(f"no `{self.prefix}step` {self.step!r}; choose from {', '.join(STEPS)}")

    def checked_by(self, task: str, segments: Collection[str]) -> list[str]:
        known = ["version", *["class"] * (task != "binary"), *map(_column_of, segments)]
        given = (n for text in self.by for n in ([text] if text in segments else text.split(",")))
        names = [*dict.fromkeys(filter(None, map(str.strip, given)))]
        names = [_column_of(n) if n in segments and n not in known else n for n in names]
        if unknown := [name for name in names if name not in known]:
            choices = ", ".join(known)
            raise RequestError(f"no `{self.prefix}by` {unknown[0]!r}; choose from {choices}")
        if len(parts := [name for name in names if name != "version"]) > 1:
            raise RequestError(
                f"{parts[0]!r} and {parts[1]!r} are counted apart, so `{self.prefix}by` "
                "takes only one of them, with or without version"
            )
        return names


def _column_of(segment: str) -> str:
    """A segment that has the name of another column is told from it."""
    return f"segments.{segment}" if segment in _OWN_COLUMNS else segment


def timeline_table(past: Past, request: TableRequest, most_rows: int = MOST_ROWS) -> Table:
    """The rows that have a prediction or an outcome, in order. Raises `RequestError`."""
    legend, step = past.legend, request.checked_step()
    by = request.checked_by(past.settings.task, legend.segments)
    groups = {"class": BY_CLASS} | {_column_of(n): group for n, group in legend.segments.items()}
    group = next((groups[name] for name in by if name in groups), WHOLE)
    edges_by_step = {each: _edges(past, request, each, group) for each in STEPS}
    sizes = {s: _most_rows(past, e, group, "version" in by) for s, e in edges_by_step.items()}
    if sizes[step] > most_rows:
        fitting = next((each for each in STEPS if sizes[each] <= most_rows), None)
        cure = f"the step {fitting} would fit" if fitting else "ask for a shorter period"
        raise RequestError(
            f"that is up to {sizes[step]:,} rows, and the limit is {most_rows:,}; {cure}"
        )

    edges = edges_by_step[step]
    wholes = _read(past, edges, WHOLE, by_version="version" in by)
    cells = wholes if group == WHOLE else _read(past, edges, group, by_version="version" in by)
    names = {"model": names_of(legend.models, cells.model)}
    for name in by:
        is_version = name == "version"
        terms = legend.models if is_version else legend.values[group]
        names[name] = names_of(terms, cells.model if is_version else cells.code, int(is_version))
    row, first = number_cells([cells.period, *(place for _, place in names.values())])
    period, model = cells.period[first], cells.model[first]
    table: Table = {"start": edges[period], "end": edges[period + 1]}
    for name, (words, place) in names.items():
        spelled = past.settings.class_names if name == "class" else {}
        table[name] = np.array([spelled.get(word, word) for word in words], object)[place[first]]

    own = Figures.of(cells, (row, len(first)))
    whole = own if group == WHOLE else _wholes_of(wholes, period, model)
    numbers = _numbers(past, own, whole, group)
    matured = _matured(past, table, model, by_version="version" in by)
    amounts = {name: numbers.pop(name) for name in [*numbers] if name.startswith("amount_")}
    return table | numbers | {"matured": matured} | amounts


def _edges(past: Past, request: TableRequest, step: Step, group: int) -> Ints:
    """Whole steps, except where `from`, `to` or the start of what is kept cuts one."""
    span = past.span(request.start, request.end, prefix=request.prefix)
    assert past.held is not None
    edges = calendar_edges(past.timeline, *span, step, of_parts=group != WHOLE)
    start = span.start if span.start > past.held.start else past.kept_from
    return np.unique(edges.clip(start, span.end if span.end < past.held.end else None))


def _most_rows(past: Past, edges: Ints, group: int, by_version: bool) -> int:
    """An upper bound, from when each name was in use, that takes no reading of cells."""

    def uses(terms: Collection[Term], words: int) -> Ints:
        """For each step, how many names were in use."""
        spans: dict[tuple[str, ...], Term] = {}
        for term in terms:
            name = term.name[:words]
            spans[name] = spans.get(name, term).spanning(term.first_seen, term.last_seen)
        begun = np.sort([term.first_seen for term in spans.values()]).searchsorted(edges[1:])
        ended = np.sort([term.last_seen for term in spans.values()]).searchsorted(edges[:-1])
        return np.asarray(begun - ended)

    rows = uses(past.legend.models.values(), 1 + by_version)
    if group == BY_CLASS:  # A class may be named only by a label, at another time.
        return int(rows.sum()) * len(past.legend.values[group])
    return int(
        (rows * (1 if group == WHOLE else uses(past.legend.values[group].values(), 1))).sum()
    )


def _shared_codes(past: Past, *, by_version: bool) -> dict[int, int]:
    """For each code of a model version, the first code that goes in the same rows."""
    first: dict[tuple[str, ...], int] = {}
    terms = past.legend.models.items()
    return {code: first.setdefault(term.name[: 1 + by_version], code) for code, term in terms}


def _read(past: Past, edges: Ints, group: int, *, by_version: bool) -> Cells:
    shared = _shared_codes(past, by_version=by_version)

    def merged(cells: Cells) -> Cells:
        own = cells.take((cells.group == group) & (cells.model != 0)).tally
        codes, inverse = np.unique(own.keys[MODEL], return_inverse=True)
        keys = own.keys.copy()
        keys[MODEL] = np.array([shared.get(code, -1) for code in codes.tolist()], np.int64)[inverse]
        return Cells(Tally(keys, own.sums))

    return at_any_age(map(merged, past.timeline.over(edges, of_parts=group != WHOLE)))


def _wholes_of(wholes: Cells, period: Ints, model: Ints) -> Figures:
    """For each row, the figures of its whole model in its step."""
    keys = [np.append(wholes.period, period), np.append(wholes.model, model)]
    place, distinct = number_cells(keys)
    return Figures.of(wholes, (place[: len(wholes)], len(distinct)))[place[len(wholes) :]]


def _numbers(past: Past, own: Figures, whole: Figures, group: int) -> Table:
    made, flagged = predictions_of(past, own, whole, group)
    matrices = quality_of(past, own, whole, group).pooled
    kinds = {"": matrices}
    if past.settings.has_amounts:
        kinds["amount_"] = matrices.by_amount(own.amounts)
    numbers: Table = {"predictions": made, "flagged": flagged}
    for prefix, each in kinds.items():
        (recall_lower, recall_upper), (lower, upper) = each.recall_bounds, each.precision_bounds
        columns = each.cells | {"recall": each.recall, "precision": each.precision}
        columns |= {"recall_lower": recall_lower, "recall_upper": recall_upper}
        columns |= {"precision_lower": lower, "precision_upper": upper}
        numbers |= {prefix + name: column for name, column in columns.items()}
    if past.settings.task != "binary" and group != BY_CLASS:
        numbers["tn"] = np.full_like(made, np.nan)
    return numbers


def _matured(past: Past, table: Table, model: Ints, *, by_version: bool) -> Array:
    shared, matured = _shared_codes(past, by_version=by_version), np.ones(len(model))
    is_young = table["end"] + past.settings.label_wait > past.timeline.now
    is_young |= not past.has_predictions
    for code in np.unique(model[is_young]).tolist():
        rows, codes = is_young & (model == code), (*(c for c in shared if shared[c] == code),)
        matured[rows] = (
            ripeness_of(past).of(codes, table["start"][rows], table["end"][rows]).matured
        )
    return matured
