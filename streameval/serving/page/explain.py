"""`/api/v1/explain`: the slices in which a rate fell in any period."""

from collections.abc import Iterator, Mapping, Sequence

from streameval.core.checks.check import Rate, Subject
from streameval.core.types import LONG_AGO
from streameval.engine.past.period import Period
from streameval.engine.past.spans import RequestError
from streameval.engine.report import Report
from streameval.serving.causes import Document, explain_period
from streameval.serving.incidents import in_seconds
from streameval.serving.page.selection import select_class, select_part, select_quality

RATES_OF_FILES: tuple[Rate, ...] = ("recall", "precision")
"""Those that the file commands explain."""


def answer_explain(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """With no `from` or `to`, the period is the window's. `all` has no earlier one."""
    chosen = select_quality(reports, query)
    report, place = chosen.report, select_class(chosen, query)
    if not report.is_searched:
        raise RequestError("there is nothing to slice by; set `predictions.fields` or `segments`")
    if (rate := query.get("rate", "recall")) not in _rates(report):
        raise RequestError(f"`rate` {rate[:40]!r} is not one of {', '.join(_rates(report))}")
    class_name = None if chosen.is_binary or place is None else chosen.classes[place]
    subject = Subject(*chosen.subject.name, *(select_part(chosen, query) or ()))
    now = report.timeline.now
    if isinstance(chosen, Period):
        start, end = chosen.span
    else:
        length, delay = report.lengths[chosen.window], report.settings.rules.shortest_delay
        start, end = (LONG_AGO, now) if length is None else (now - delay - length, now - delay)
    subject = subject._replace(class_name=class_name)
    return {
        "evaluation": report.name,
        "model": chosen.model,
        "model_version": chosen.version,
        "period": None if start == LONG_AGO else {"from": in_seconds(start), "to": in_seconds(end)},
        **explain_period(report, subject, rate, start, end),
        "fields": [column.name for column in report.material.columns],
        "left_out": dict(report.material.left_out),
    }


def saved_explanations(report: Report) -> Iterator[dict[str, str]]:
    """A report of files with fields, and the window `all`, says where each version is weak."""
    for model in report.models if report.settings.predictions.fields is not None else ():
        own = {"evaluation": report.name, "model": model.name[0], "version": model.name[1]}
        if report.is_searched and report.lengths[report.longest_window] is None:
            yield from (own | {"window": report.longest_window, "rate": r} for r in RATES_OF_FILES)


def _rates(report: Report) -> list[Rate]:
    rates: list[Rate] = ["recall", "precision", "f1"]
    if report.settings.task == "binary":
        rates += ["false_positive_rate", "flag_rate"]
    return [*rates, "amount_recall"] if report.settings.has_amounts else rates
