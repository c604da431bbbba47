"""The JSON API's endpoints, which the service answers and a saved report holds answers of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.checks import list_checks
from streameval.serving.incidents import list_incidents
from streameval.serving.page.compare import answer_candidates, answer_compare, every_comparison
from streameval.serving.page.examples import answer_examples
from streameval.serving.page.explain import answer_explain, saved_explanations
from streameval.serving.page.incident import answer_incident
from streameval.serving.page.periods import answer_cohorts, answer_timeline, describe_period
from streameval.serving.page.selection import select_class, select_part, select_quality
from streameval.serving.page.summaries import describe_summaries
from streameval.serving.page.view import describe_view

Query = Mapping[str, str]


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
    """The queries whose answers go into a saved report, beside those that `saved` chooses."""
    path: str | None = None
    """What follows `/api/v1/`, if not its name. A parameter in it is part of the query."""


def _view(reports: Sequence[Report], query: Query) -> object:
    chosen = select_quality(reports, query)
    place, part = select_class(chosen, query), select_part(chosen, query)
    if isinstance(chosen, View):
        return describe_view(chosen, place, part)
    return describe_period(chosen, place, part)


OF_VIEW = ("evaluation", "model", "version", "window", "from", "to")
OF_PART = ("segment", "segment_value", "class")
ENDPOINTS = [
    Endpoint("summaries", describe_summaries),
    Endpoint(
        "incidents", list_incidents, ["evaluation"], lambda report: [{"evaluation": report.name}]
    ),
    Endpoint("incident", answer_incident, ["evaluation", *OF_PART], path="incidents/{incident}"),
    Endpoint("checks", list_checks, ["evaluation", "model", "version"]),
    Endpoint("view", _view, [*OF_VIEW, *OF_PART]),
    Endpoint(
        "examples",
        answer_examples,
        [*OF_VIEW, *OF_PART, "cell", "actual", "predicted", "right_by", "format", "incident"],
    ),
    Endpoint(
        "candidates",
        answer_candidates,
        ["evaluation", "baseline"],
        lambda report: [{"evaluation": report.name}],
    ),
    Endpoint("explain", answer_explain, [*OF_VIEW, *OF_PART, "rate"], saved_explanations),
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
