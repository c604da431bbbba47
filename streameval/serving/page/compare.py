"""`/api/v1/compare` and `/api/v1/candidates`: one candidate against a baseline, or them all."""

from collections.abc import Mapping, Sequence

import numpy as np
from starlette.responses import JSONResponse, Response

from streameval.config.compare import checked_margin
from streameval.core.comparison.pairing import is_among, label_of
from streameval.engine.comparison import (
    Comparison,
    baseline_of,
    candidates,
    comparisons,
    contenders,
)
from streameval.engine.report import ModelVersion, Report
from streameval.engine.view import View
from streameval.serving.comparison import Document, describe_briefly, describe_comparison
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


def answer_candidates(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """Every candidate's verdict. `baseline` is None where no version can be it."""
    given = {key: value for key, value in query.items() if value}
    report = select_report(reports, given)
    baseline = _baseline(report, given) if "baseline" in given else baseline_of(report)
    if baseline is None:
        return {"baseline": None, "candidates": []}
    view, margin = View(report, baseline, report.longest_window), report.settings.compare.margin
    return {
        "baseline": label_of(baseline.name),
        "baseline_model": view.model,
        "baseline_version": view.version,
        "metrics": report.settings.compared_metrics,
        "macro": not view.is_binary,
        "candidates": [
            describe_briefly(Comparison(View(report, model, view.window), view, margin))
            for model in candidates(report, baseline)
        ],
    }


def every_comparison(report: Report) -> list[Mapping[str, str]]:
    names = [label_of(each.candidate.subject.name) for each in comparisons(report)]
    query = {"evaluation": report.name}
    return [query, *(query | {"candidate": name} for name in names)] if names else []


def _select(report: Report, query: Mapping[str, str]) -> tuple[View, View]:
    """The candidate and the baseline. A version that has stopped must be asked for by name."""
    baseline, wanted = _baseline(report, query), query.get("candidate")
    serving = candidates(report, baseline)
    named = [m for m in contenders(report) if wanted is None or is_among(m.name, [wanted])]
    if not named:
        raise NoSuchViewError(f"no candidate {wanted!r}; {_choices(report)}")
    if named == [baseline]:
        name = label_of(baseline.name)
        raise NoSuchViewError(f"{name!r} is the baseline itself; {_choices(report)}")
    if wanted is None and not serving:
        raise NoSuchViewError(f"every version but the baseline has stopped; {_choices(report)}")
    others = (model for model in reversed(named) if model != baseline)
    candidate = max(others, key=lambda model: (model in serving, model.first_seen))
    window = report.longest_window
    return View(report, candidate, window), View(report, baseline, window)


def _baseline(report: Report, query: Mapping[str, str]) -> ModelVersion:
    if baseline := baseline_of(report, query.get("baseline")):
        return baseline
    wanted = query.get("baseline", report.settings.compare.baseline)
    lacking = f"no baseline {wanted!r}" if wanted else "no version can be the baseline"
    raise NoSuchViewError(f"{lacking}; {_choices(report)}")


def _choices(report: Report) -> str:
    known = ", ".join(repr(label_of(model.name)) for model in contenders(report))
    return f"choose from {known}" if known else "this evaluation has no versions to compare"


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
