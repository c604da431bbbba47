"""The charts of `/api/v1/view`: rates and volume by the time of the prediction, and their marks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.check import Rate, Subject
from streameval.core.classes import OneClass
from streameval.core.dictionary import Name
from streameval.core.timeline.counting import Era
from streameval.core.types import SECOND, Floats
from streameval.engine.past.charts import Chart
from streameval.engine.past.ripeness import ripeness_of
from streameval.engine.past.spans import Past, Span
from streameval.engine.past.subjects import EVERY_VERSION, model_versions
from streameval.engine.report import ModelVersion, Report
from streameval.serving.page.overview import Document
from streameval.serving.page.quality import compact, describe_rates

_EXPECTED_RATES: tuple[Rate, ...] = ("recall", "precision", "flag_rate")
_DIGITS = 6
"""Of a point's rates. More would double the size of a saved report."""


def describe_chart(report: Report, subject: ModelVersion, chart: Chart) -> Document:
    past = Past.of(report)
    points = describe_rates(chart.quality, 0 if isinstance(chart.quality, OneClass) else None)
    for key in [key for key in points if key.startswith(("recall", "precision"))]:
        points[key] = _rounded(np.array(points[key]))
    ripe = ripeness_of(past).of(subject.codes, chart.starts, chart.ends)
    return points | {
        "span_seconds": chart.span / SECOND,
        "start": compact(chart.starts / SECOND),
        "time": compact(np.minimum(chart.ends, report.watermark or 0) / SECOND),
        "predictions": compact(chart.predictions),
        "flag_rate": _rounded(ratio(chart.flagged, chart.predictions)),
        "matured": _rounded(ripe.matured),
        "settled": ripe.settled.tolist(),
        "expected": _expected(report, subject, chart),
        "marks": [*describe_marks(past, subject, Span(int(chart.starts[0]), int(chart.ends[-1])))],
    }


def _expected(report: Report, subject: ModelVersion, chart: Chart) -> Document:
    """By rate, what the checks expected of a whole version, where they have learned it."""
    versions = [subject]
    if subject.name[1] == EVERY_VERSION:
        versions = [model for model in report.models if model.name[0] == subject.name[0]]
    found: Document = {}
    # The checks of several classes expect micro averages, which the charts do not show.
    is_judged = chart.is_whole and report.settings.task == "binary"
    for rate in _EXPECTED_RATES if is_judged else ():
        bands = (
            report.verdicts.band(Subject(v.name[0], v.name[1]), rate, chart.starts, chart.ends)
            for v in versions
        )
        known = np.array([band for band in bands if band is not None]).reshape(
            -1, 3, len(chart.ends)
        )
        # A point that two versions share has no one expectation.
        is_alone = np.count_nonzero(~np.isnan(known[:, 0]), axis=0) == 1
        if is_alone.any():
            band = np.where(is_alone, np.nansum(known, axis=0), np.nan)
            found[rate] = dict(zip(("usual", "lower", "upper"), map(_rounded, band), strict=True))
    return found


def describe_marks(past: Past, subject: ModelVersion, span: Span) -> Iterator[Document]:
    """The rollouts, edits and excluded periods of a span, each with its words."""

    def mark(kind: str, text: str, start: int, end: int | None = None) -> Document:
        return {"kind": kind, "from": start / SECOND, "to": end and end / SECOND, "text": text}

    versions = [v for name, v in model_versions(past).items() if name[0] == subject.name[0]]
    for version in versions[1:]:
        if span.start <= version.first_seen < span.end:
            yield mark("rollout", f"Version {version.name[1]} began", version.first_seen)
    names = [v.name for v in versions] if subject.name[1] == EVERY_VERSION else [subject.name]
    for before, after in pairwise(past.timeline.eras):
        if span.start <= after.since < span.end and (words := _edit(before, after, names)):
            yield mark("edit", words, after.since)
    for each in past.settings.exclude:
        if span.overlaps(each.start, each.end):
            yield mark(
                "excluded", f"Excluded: {each.reason or 'no reason given'}", each.start, each.end
            )


def _edit(before: Era, after: Era, names: list[Name]) -> str | None:
    """What an edit changed for some model versions, if anything."""

    def rule(era: Era, name: Name) -> str:
        threshold = era.production.threshold_of(name)
        return "the logged decision" if threshold is None else f"{threshold:g}"

    for name in reversed(names):
        if rule(before, name) != rule(after, name):
            return f"The threshold went from {rule(before, name)} to {rule(after, name)}"
    if not all(before.is_like(after, name) for name in names):
        return "An edit changed what counts as a hit"
    if before.rules.label_wait != after.rules.label_wait:
        return "An edit changed label_wait"
    return None


def _rounded(shares: Floats) -> object:
    return shares.round(_DIGITS).tolist()
