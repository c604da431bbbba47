"""The JSON API's endpoints, which the service answers and a saved report holds answers of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from streameval.core.types import Floats
from streameval.engine.report import Report
from streameval.engine.view import View, views
from streameval.serving.incidents import list_incidents
from streameval.serving.page.compare import answer_candidates, answer_compare, every_comparison
from streameval.serving.page.confusions import commonest_confusions
from streameval.serving.page.examples import answer_examples
from streameval.serving.page.periods import answer_cohorts, answer_timeline, describe_period
from streameval.serving.page.selection import select_class, select_part, select_quality, select_view
from streameval.serving.page.summaries import describe_summaries
from streameval.serving.page.view import describe_view

Query = Mapping[str, str]
_SAVED_VALUES, _SAVED_CLASSES = 12, 30


@dataclass(frozen=True, eq=False)
class Endpoint:
    """`GET /api/v1/NAME`."""

    name: str
    answer: Callable[[Sequence[Report], Query], object]
    """Gives a JSON document, or a `Response`. A `NoSuchViewError` becomes a 404, and a
    `RequestError` a 400."""
    parameters: Sequence[str] = ()
    """Any other is refused."""
    saved_queries: Callable[[Report], Iterable[Query]] = lambda report: ()
    """The queries whose answers go into a saved report."""


def every_view(report: Report) -> list[Query]:
    return [
        {"evaluation": report.name, "model": v.model, "version": v.version, "window": v.window}
        for v in views(report)
    ]


def _saved_views(report: Report) -> list[Query]:
    """Also narrowed to each segment value or class that had an incident, or is among the worst."""
    return [
        {**query, **narrowing}
        for query in every_view(report)
        for narrowing in _narrowings(
            select_view([report], {**query, "window": report.longest_window})
        )
    ]


def _narrowings(view: View) -> Iterator[Query]:
    yield {}
    subjects = (incident.subject for incident in view.report.verdicts.incidents)
    failed = [subject for subject in subjects if subject[:2] == view.subject.name]
    for name, (values, counts) in view.segments.items():
        own = {subject.segment_value for subject in failed if subject.segment == name}
        for value in _worst(values, counts.recall_bounds[1], _SAVED_VALUES, own):
            yield {"segment": name, "segment_value": value}
    if not view.is_binary:
        upper, own = view.by_class.classes.recall_bounds[1], {s.class_name for s in failed}
        confusions = commonest_confusions(view)
        own |= {each[side] for each in confusions for side in ("actual", "predicted")}
        yield from ({"class": name} for name in _worst(view.classes, upper, _SAVED_CLASSES, own))


def _worst(names: Sequence[str], upper: Floats, count: int, also: Set[str | None]) -> list[str]:
    worst = set(np.argsort(upper, kind="stable")[:count].tolist())
    return [name for place, name in enumerate(names) if place in worst or name in also]


def _saved_examples(report: Report) -> list[Query]:
    if not report.settings.examples:
        return []
    is_binary, cells = report.settings.task == "binary", [{"cell": "fn"}, {"cell": "fp"}]
    queries: list[Query] = [
        {**query, **cell}
        for query in _saved_views(report)
        for cell in (cells if is_binary or "class" in query else [{}])
    ]
    for query in () if is_binary else every_view(report):
        # Until a window is chosen, the page asks for those of the longest.
        queries += [
            {**query, "window": window, "actual": each["actual"], "predicted": each["predicted"]}
            for each in commonest_confusions(select_view([report], query))
            for window in (query["window"], report.longest_window)
        ]
    return queries


def _view(reports: Sequence[Report], query: Query) -> object:
    chosen = select_quality(reports, query)
    place, part = select_class(chosen, query), select_part(chosen, query)
    if isinstance(chosen, View):
        return describe_view(chosen, place, part)
    return describe_period(chosen, place, part)


OF_VIEW = ("evaluation", "model", "version", "window", "from", "to")
OF_PART = ("segment", "segment_value", "class")
ENDPOINTS = [
    Endpoint("summaries", describe_summaries, (), lambda report: [{}]),
    Endpoint(
        "incidents", list_incidents, ["evaluation"], lambda report: [{"evaluation": report.name}]
    ),
    Endpoint("view", _view, [*OF_VIEW, *OF_PART], _saved_views),
    Endpoint(
        "examples",
        answer_examples,
        [*OF_VIEW, *OF_PART, "cell", "actual", "predicted", "right_by", "format"],
        _saved_examples,
    ),
    Endpoint(
        "candidates",
        answer_candidates,
        ["evaluation", "baseline"],
        lambda report: [{"evaluation": report.name}],
    ),
    Endpoint(
        "compare",
        answer_compare,
        ["evaluation", "baseline", "candidate", "margin"],
        every_comparison,
    ),
    Endpoint(
        "cohorts",
        answer_cohorts,
        ["evaluation", "model", "version", "from", "to", *OF_PART, "step"],
    ),
    Endpoint("timeline", answer_timeline, ["evaluation", "from", "to", "step", "by", "format"]),
]
