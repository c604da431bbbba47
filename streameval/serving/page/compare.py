"""`/api/v1/compare`: a candidate against a baseline."""

from collections.abc import Mapping, Sequence

import numpy as np
from starlette.responses import JSONResponse, Response

from streameval.config.compare import checked_margin
from streameval.core.comparison.pairing import is_among, label_of
from streameval.engine.comparison import Comparison, baseline_of, comparisons, contenders
from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.comparison import Document, describe_comparison
from streameval.serving.page.selection import NoSuchViewError, select_report


def answer_compare(reports: Sequence[Report], query: Mapping[str, str]) -> Document | Response:
    """An empty parameter is one that is left out."""
    given = {key: value for key, value in query.items() if value}
    report = select_report(reports, given)
    try:
        margin = checked_margin(float(given.get("margin", report.settings.compare.margin)))
    except ValueError:
        problem = f"margin {given['margin']!r} is not a share under 1, such as 0.01"
        return JSONResponse({"error": problem}, 400)
    comparison = Comparison(*_select(report, given), margin)
    views = {"baseline": comparison.baseline, "candidate": comparison.candidate}
    curves = {role: _curve(view) for role, view in views.items()}
    return describe_comparison(comparison) | {
        **{role: label_of(view.subject.name) for role, view in views.items()},
        "versions": [label_of(model.name) for model in contenders(report)],
        "curves": {role: curve for role, curve in curves.items() if curve} or None,
    }


def every_comparison(report: Report) -> list[Mapping[str, str]]:
    names = [label_of(each.candidate.subject.name) for each in comparisons(report)]
    query = {"evaluation": report.name}
    return [query, *(query | {"candidate": name} for name in names)] if names else []


def _select(report: Report, query: Mapping[str, str]) -> tuple[View, View]:
    """The candidate and the baseline. The default candidate is the version that began last."""
    models = contenders(report)
    known = ", ".join(repr(label_of(model.name)) for model in models)
    choices = f"choose from {known}" if models else "this evaluation has no versions to compare"
    baseline = baseline_of(report, query.get("baseline"))
    if baseline is None:
        wanted = query.get("baseline", report.settings.compare.baseline)
        lacking = f"no baseline {wanted!r}" if wanted else "no version can be the baseline"
        raise NoSuchViewError(f"{lacking}; {choices}")
    wanted = query.get("candidate")
    named = [model for model in models if wanted is None or is_among(model.name, [wanted])]
    if not named:
        raise NoSuchViewError(f"no candidate {wanted!r}; {choices}")
    if named == [baseline]:
        raise NoSuchViewError(f"{label_of(baseline.name)!r} is the baseline itself; {choices}")
    candidate = max((m for m in reversed(named) if m != baseline), key=lambda m: m.first_seen)
    window = report.longest_window
    return View(report, candidate, window), View(report, baseline, window)


def _curve(view: View) -> Document | None:
    """Precision against recall over the whole window, at the thresholds where recall moves."""
    if not (view.is_binary and view.has_scores):
        return None
    curve = view.scores.histogram.curve()
    recall, precision = curve.recall, curve.precision
    shown = (np.diff(recall, append=0) < 0) & ~np.isnan(precision)
    if not shown.any():
        return None
    return {
        "recall": recall[shown].round(4).tolist(),
        "precision": precision[shown].round(4).tolist(),
        "production": [float(view.production.recall), float(view.production.precision)],
    }
