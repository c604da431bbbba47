"""`/api/v1/summaries`: the two numbers that stand for each evaluation in the overview."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.page.overview import Document
from streameval.serving.page.selection import NoSuchViewError, select_quality


def describe_summaries(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """Of each evaluation's default view. One without a model is left out."""
    summaries = []
    for report in reports:
        with suppress(NoSuchViewError):
            summaries.append(summary_of(report, {}))
    return {"summaries": summaries}


def summary_of(report: Report, query: Mapping[str, str]) -> Document:
    view = select_quality([report], query)
    return {
        "evaluation": report.name,
        "model": view.model,
        "version": view.version,
        "window": view.window if isinstance(view, View) else None,
        "recall": float(view.by_class.recall("macro")),
        "precision": float(view.by_class.precision("macro")),
    }
