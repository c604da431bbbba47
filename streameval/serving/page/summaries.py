"""`/api/v1/summaries`: the two numbers that stand for each evaluation in the overview."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from streameval.engine.report import Report
from streameval.serving.page.overview import Document
from streameval.serving.page.selection import NoSuchViewError, select_view


def describe_summaries(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """Of each evaluation's default view. One without a model is left out."""
    summaries = []
    for report in reports:
        with suppress(NoSuchViewError):
            view = select_view([report], {})
            summaries.append(
                {
                    "evaluation": report.name,
                    "model": view.model,
                    "version": view.version,
                    "window": view.window,
                    "recall": float(view.by_class.recall("macro")),
                    "precision": float(view.by_class.precision("macro")),
                }
            )
    return {"summaries": summaries}
