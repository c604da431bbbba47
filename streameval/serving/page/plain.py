"""A report's headline numbers and verdicts as plain HTML, for readers that run no scripts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import SupportsFloat

from streameval.core.comparison.pairing import label_of
from streameval.core.tally import COUNT
from streameval.engine.comparison import comparisons
from streameval.engine.past.period import Period
from streameval.engine.past.subjects import EVERY_VERSION
from streameval.engine.problems import problems_of
from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.checks import unjudged_periods
from streameval.serving.comparison import describe_comparison
from streameval.serving.incidents import describe_incidents
from streameval.serving.page.overview import is_timeless
from streameval.serving.page.provenance import Provenance, all_first
from streameval.serving.page.saved import opening
from streameval.serving.page.selection import select_quality

_MOST_INCIDENTS = 10


def plain_summary(reports: Sequence[Report], provenance: Mapping[str, Provenance]) -> str:
    """The page's script removes it. It is no `noscript`, since mail programs strip those too."""
    cards = []
    for report in reports:
        lines = _lines(report, provenance.get(report.name))
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
        cards.append(f'<div class="notice"><h2>{escape(report.name)}</h2>{paragraphs}</div>')
    hint = '<p class="hint">For the charts and tables, open this file in a browser.</p>'
    return f'<section id="summary">{"".join(cards)}{hint}</section>'


def _lines(report: Report, provenance: Provenance | None) -> Iterator[str]:
    is_assumed = provenance is not None and provenance.threshold_is_assumed
    yield from (target.message for target in (provenance.targets(report) if provenance else ()))
    window = all_first(report.settings.windows)[0]
    first = opening(report, provenance.chosen if provenance else None)
    if "from" in first or first.get("version") == EVERY_VERSION:
        yield _numbers(select_quality([report], first), is_assumed)
    yield from (_numbers(View(report, model, window), is_assumed) for model in report.models)
    incidents = describe_incidents(report, reversed(report.verdicts.incidents))
    incidents.sort(key=lambda incident: incident["ending"] is not None)
    for incident in incidents[:_MOST_INCIDENTS]:
        standing = "At the assumed threshold" if is_assumed else incident["severity"].capitalize()
        standing = "Disproved" if incident["ending"] == "disproved" else standing
        yield f"{standing}: {incident['message']} {incident['explanation'] or ''}".strip()
    if len(incidents) > _MOST_INCIDENTS:
        yield f"There were {len(incidents):,} incidents in all."
    yield from unjudged_periods(report)
    yield from (describe_comparison(each)["summary"] for each in comparisons(report))
    yield from (problem.message for problem in problems_of(report))
    yield from (*provenance.rejections, *provenance.notes) if provenance else ()


def _numbers(view: View | Period, is_assumed: bool) -> str:
    def rate(name: str, share: SupportsFloat, bounds: Sequence[SupportsFloat]) -> str:
        name = name if view.is_binary else f"macro {name}"
        if math.isnan(share):
            return f"{name} is undefined"
        lower, upper = map(float, bounds)
        return f"{name} is {float(share):.1%} (95% interval {lower:.1%} to {upper:.1%})"

    counts = view.by_class
    recall = rate("recall", counts.recall("macro"), counts.recall_bounds)
    precision = rate("precision", counts.precision("macro"), counts.precision_bounds)
    basis = f"{counts.outcomes[COUNT]:,.0f} outcomes"
    if isinstance(view, Period):
        basis += f" of the predictions from {view.span}"
    elif view.window != "all" and not is_timeless(view.report):
        basis += f" in the last {view.window}"
    has_one = isinstance(view, View) or len(view.thresholds) == 1
    if view.is_binary and view.threshold is not None and has_one:
        basis += f", at the {'assumed ' * is_assumed}threshold {view.threshold:g}"
    # Where events name no model, it has the name of the evaluation.
    is_every = view.version == EVERY_VERSION
    name = view.model if is_every else label_of(view.subject.name)
    name = ("The model" if name == view.report.name else name) + ", in all its versions" * is_every
    return f"{name}: {recall} and {precision}, on {basis}."
