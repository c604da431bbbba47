"""What a saved report holds: the view that it opens on, its answers, and its timeline's steps."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import chain

import numpy as np

from streameval.core.confusion import FN, FP, TN, TP
from streameval.core.tally import COUNT, WEIGHT
from streameval.core.timeline.calendar import calendar_edges
from streameval.core.timeline.cells import BY_CLASS, WHOLE, Cell, Cells
from streameval.core.timeline.figures import Figures, at_any_age
from streameval.core.types import DAY, HOUR, MINUTE, SECOND, Floats, Ints
from streameval.engine.incumbency import incumbents_first, is_serving
from streameval.engine.past.ripeness import ripeness_of
from streameval.engine.past.spans import Past, Span
from streameval.engine.past.subjects import EVERY_VERSION, model_versions, names_of
from streameval.engine.quality import Quality
from streameval.engine.report import ModelVersion, Report
from streameval.engine.view import views
from streameval.serving.page.confusions import commonest_confusions
from streameval.serving.page.incident import incident_period
from streameval.serving.page.overview import Document
from streameval.serving.page.quality import compact
from streameval.serving.page.selection import select_quality
from streameval.serving.page.trend import describe_marks

Query = Mapping[str, str]
Asked = tuple[str, Query]
"""An endpoint's name, and a query."""

_SAVED_VALUES, _SAVED_CLASSES, _SAVED_OF_INCIDENT = 12, 30, 2
_ALL_ALONG = 0.9
"""Versions that each ran for this share of the time are rivals, and not a history."""
_MOST_STEPS, _MOST_NUMBERS = 2000, 700_000
"""Of a report's timeline. A number takes about three bytes."""
_KINDS = {
    "tp": Cell.TP,
    "fp": Cell.FP,
    "fn": Cell.FN,
    "tn": Cell.TN,
    "passed": Cell.PASSED,
    "flagged": Cell.FLAGGED,
    "outcome": Cell.OUTCOME,
    "amount_tp": Cell.TP_AMOUNT,
    "amount_fp": Cell.FP_AMOUNT,
    "amount_fn": Cell.FN_AMOUNT,
    "amount_tn": Cell.TN_AMOUNT,
}


def opening(report: Report, chosen: Span | None = None) -> dict[str, str]:
    """The query of the view that a report opens on: all of its time, and all of its versions."""
    past, models = Past.of(report), incumbents_first(report)
    names = [model.name for model in models] or [*reversed(model_versions(past))]
    if not names:
        return {}
    model, version = names[0]
    if own := [each for name, each in model_versions(past).items() if name[0] == model]:
        whole = max(each.last_seen for each in own) - own[0].first_seen
        if any(each.last_seen - each.first_seen < _ALL_ALONG * whole for each in own):
            version = EVERY_VERSION
    query = {"evaluation": report.name, "model": model, "version": version}
    windows = report.settings.windows
    if span := chosen or ("all" not in windows and past.held):
        return query | {"from": str(span.start // SECOND), "to": str(span.end // SECOND)}
    return query | {"window": "all" if "all" in windows else windows[0]}


def needed(report: Report, first: Query) -> Iterator[Asked]:
    """The views that every report has: the first, and the windows of each version that serves."""
    has_steps = Past.of(report).held is not None
    stopped = {model.name for model in report.models if has_steps and not is_serving(report, model)}
    for query in _views(report, first):
        if query == first or (query["model"], query["version"]) not in stopped:
            yield "view", query
            yield from _examples(report, query)
            yield from _checks(query)
    if first and has_steps:
        yield "cohorts", {key: first[key] for key in ("evaluation", "model", "version")}


def spare(report: Report, first: Query) -> Iterator[Asked]:
    """Those that it has while there is room, the most wanted first."""
    past = Past.of(report)
    newest = reversed(report.verdicts.incidents) if past.held else ()
    for incident in sorted(newest, key=lambda incident: not incident.subject.is_whole):
        query: Query = {"evaluation": report.name, "incident": incident.id}
        yield "incident", query
        if (found := incident_period(report, incident, {})) is None:
            continue
        yield from _examples(report, query, of_class=incident.subject.class_name is not None)
        if incident.subject.is_whole:
            for narrowing in _narrowings(found[0], set(), _SAVED_OF_INCIDENT, _SAVED_OF_INCIDENT):
                yield "incident", {**query, **narrowing}
                yield from _examples(report, {**query, **narrowing}, of_class="class" in narrowing)
    for query in _views(report, first):
        yield "view", query
        yield from _examples(report, query)
    for query in _views(report, first):
        longest = {**query, "window": report.longest_window} if "window" in query else query
        failed = {
            incident.subject[2:]
            for incident in report.verdicts.incidents
            if incident.subject.model == query["model"]
            and query["version"] in (EVERY_VERSION, incident.subject.version)
        }
        for narrowing in _narrowings(select_quality([report], longest), failed):
            yield "view", {**query, **narrowing}
            yield from _examples(report, {**query, **narrowing}, of_class="class" in narrowing)
        yield from _confusion_examples(report, query)
        yield from _checks(query)
        if past.held:
            yield "cohorts", {key: query[key] for key in ("evaluation", "model", "version")}


def _checks(query: Query) -> Iterator[Asked]:
    if "window" in query and query["version"] != EVERY_VERSION:
        yield "checks", {key: query[key] for key in ("evaluation", "model", "version")}


def _views(report: Report, first: Query) -> Iterator[Query]:
    named = [(view.model, view.version, view.window) for view in views(report)]
    if first.get("version") == EVERY_VERSION and any(m == first["model"] for m, _, _ in named):
        named = [*((first["model"], EVERY_VERSION, w) for w in report.settings.windows), *named]
    keys = ("model", "version", "window")
    others = ({"evaluation": report.name, **dict(zip(keys, n, strict=True))} for n in named)
    return chain([first] if first else [], (query for query in others if query != first))


def _narrowings(
    quality: Quality,
    failed: Set[tuple[str | None, ...]],
    most_values: int = _SAVED_VALUES,
    most_classes: int = _SAVED_CLASSES,
) -> Iterator[Query]:
    """The segment values and classes that had an incident, or are among the worst."""
    for name, (values, counts) in quality.segments.items():
        own = {value for segment, value, _ in failed if segment == name}
        for value in _worst(values, counts.recall_bounds[1], most_values, own):
            yield {"segment": name, "segment_value": value}
    if not quality.is_binary:
        upper, own = quality.by_class.classes.recall_bounds[1], {name for *_, name in failed}
        confusions = commonest_confusions(quality)[:most_classes]
        own |= {each[side] for each in confusions for side in ("actual", "predicted")}
        yield from ({"class": n} for n in _worst(quality.classes, upper, most_classes, own))


def _worst(names: Sequence[str], upper: Floats, count: int, also: Set[str | None]) -> list[str]:
    order = np.argsort(upper, kind="stable").tolist()
    return [
        names[place] for rank, place in enumerate(order) if rank < count or names[place] in also
    ]


def _examples(report: Report, query: Query, *, of_class: bool = False) -> Iterator[Asked]:
    if report.settings.examples:
        has_cells = of_class or report.settings.task == "binary"
        cells = [{"cell": "fn"}, {"cell": "fp"}] if has_cells else [{}]
        yield from (("examples", {**query, **cell}) for cell in cells)


def _confusion_examples(report: Report, query: Query) -> Iterator[Asked]:
    if report.settings.examples and report.settings.task != "binary":
        for each in commonest_confusions(select_quality([report], query)):
            asked = {**query, "actual": each["actual"], "predicted": each["predicted"]}
            yield "examples", asked
            if "window" in query:  # Until a window is chosen, the page asks for the longest.
                yield "examples", asked | {"window": report.longest_window}


def describe_steps(report: Report) -> Document | None:
    """The timeline in as short steps as fit, from which the page sums any other period."""
    past = Past.of(report)
    if past.held is None:
        return None
    versions = model_versions(past).values()
    edges = _fitting_edges(past, past.held, [*versions])
    found = (past.timeline.over(edges, of_parts=p) for p in (False, True)[: 1 + past.has_parts])
    groups = {WHOLE, BY_CLASS, *past.legend.segments.values()}
    cells = at_any_age(each.where(group=groups) for each in chain.from_iterable(found))
    by_model = cells.tally.by_model
    return {
        "edges": (edges // SECOND).tolist(),
        "versions": [
            _version_steps(past, version, edges, own)
            for version in versions
            if len(own := Cells.joined(Cells(by_model[c]) for c in version.codes if c in by_model))
        ],
        "marks": {
            model: [*describe_marks(past, _as_every(version), past.held)]
            for model, version in {each.name[0]: each for each in versions}.items()
        },
    }


def _as_every(version: ModelVersion) -> ModelVersion:
    return ModelVersion((version.name[0], EVERY_VERSION), (), 0, 0)


def _fitting_edges(past: Past, held: Span, versions: Sequence[ModelVersion]) -> Ints:
    timeline, of_parts = past.timeline, past.has_parts
    of_value = 4 + 2 + 4 * past.settings.has_amounts + 4 * past.settings.weighted
    values = [past.legend.values[group] for group in past.legend.segments.values()]
    of_step = of_value * (1 + sum(map(len, values))) + 4 * len(past.legend.values[BY_CLASS])
    for step in (timeline.step_at(held.end, of_parts=of_parts), 5 * MINUTE, HOUR, 6 * HOUR, DAY):
        edges = np.unique(timeline.edges(*held, step, of_parts=of_parts).clip(*held))
        steps = sum(
            np.diff(edges.searchsorted([v.first_seen, v.last_seen]))[0] + 1 for v in versions
        )
        if len(edges) <= _MOST_STEPS and steps * of_step <= _MOST_NUMBERS:
            return edges
    weeks, months = (
        calendar_edges(timeline, *held, s, of_parts=of_parts) for s in ("week", "month")
    )
    return np.unique(np.append(weeks, months).clip(*held))


def _version_steps(past: Past, version: ModelVersion, edges: Ints, cells: Cells) -> Document:
    first, end = int(cells.period.min()), int(cells.period.max()) + 1
    ripe = ripeness_of(past).of(version.codes, edges[first:end], edges[first + 1 : end + 1])

    def table(group: int) -> Document:
        """Each column has a number for every name in every step. One of zeros is left out."""
        own = cells.where(group=group)
        names, place = names_of(past.legend.values.get(group, {}), own.code)
        figures = Figures.of(own, (own.period - first, end - first), (place, len(names)))
        columns = {name: figures.total(WEIGHT, kind) for name, kind in _KINDS.items()}
        columns["without_amount"] = figures.total(COUNT, Cell.NO_AMOUNT)
        if past.settings.weighted:
            is_binary = past.settings.task == "binary"
            counted = figures.matrices.count(TP, FP, FN, TN) if is_binary else None
            columns["outcomes"] = figures.total(COUNT, Cell.OUTCOME) if counted is None else counted
        spelled = past.settings.class_names if group == BY_CLASS else {}
        return {
            "names": [spelled.get(name, name) for name in names],
            "columns": {key: _brief(each) for key, each in columns.items() if each.any()},
        }

    return {
        "model": version.name[0],
        "version": version.name[1],
        "threshold": past.settings.production.threshold_of(version.name),
        "first": first,
        "matured": _brief(ripe.matured),
        "settled": ripe.settled.astype(np.int64).tolist(),
        "whole": table(WHOLE),
        "classes": table(BY_CLASS),
        "segments": {name: table(group) for name, group in past.legend.segments.items()},
    }


def _brief(numbers: Floats) -> object:
    """Without the noise of summed decimals, which would take most of the room."""
    return compact(numbers.ravel().round(8))
