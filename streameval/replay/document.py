"""`--format json`. Its keys are the metrics' names, and an undefined number is null."""

from collections.abc import Mapping, Sequence
from typing import Any, SupportsFloat

import msgspec

from streameval.config.values import instant_text
from streameval.core.advice import number_text
from streameval.core.classes import AVERAGES, ByClass, Pooled
from streameval.core.confusion import FP, TN, Confusion
from streameval.core.tally import COUNT
from streameval.engine.comparison import comparisons
from streameval.engine.past.period import Period
from streameval.engine.past.spans import Span
from streameval.engine.quality import Quality
from streameval.engine.report import Report
from streameval.engine.view import View, fill_ratio, views
from streameval.replay.causes import causes_of
from streameval.replay.periods import periods_of
from streameval.serving.catalogue.metric import threshold_or_word
from streameval.serving.catalogue.money import money_numbers
from streameval.serving.catalogue.quality import IN_PRODUCTION, OVERALL
from streameval.serving.catalogue.scores import SCORES
from streameval.serving.comparison import describe_comparison
from streameval.serving.incidents import describe_incidents
from streameval.serving.problems import describe_faults, describe_problems

Document = dict[str, Any]


def render_json(reports: Sequence[Report], spans: Mapping[str, Span] | None = None) -> bytes:
    """An evaluation that has a span gives the results of that period, and not of its windows."""
    evaluations = [_evaluation(report, (spans or {}).get(report.name)) for report in reports]
    # msgspec writes NaN as null.
    encoded = msgspec.json.encode({"evaluations": evaluations})
    return msgspec.json.format(encoded, indent=2) + b"\n"


def _evaluation(report: Report, span: Span | None) -> Document:
    now = report.watermark
    return {
        "name": report.name,
        "task": report.settings.task,
        "time": None if now is None else instant_text(now),
        "positive_when": report.settings.positive_when,
        "score_range": report.settings.score_range,
        "streams": {
            name: {
                "events": totals.events,
                "duplicates": totals.duplicates,
                "rejected": dict(sorted(totals.rejected.items())),
            }
            for name, totals in report.streams.items()
        },
        "corrected_labels": report.corrected_labels,
        "pending_predictions": int(report.pending_predictions),
        "windows": [_window(report, window) for window in report.settings.windows],
        "results": [*map(_period, periods_of(report, span))]
        if span
        else [*map(_result, views(report))],
        "incidents": describe_incidents(report, report.verdicts.incidents, instant_text),
        "problems": [*describe_faults(report, instant_text), *describe_problems(report)],
        "comparisons": [describe_comparison(each) for each in comparisons(report)],
    }


def _window(report: Report, window: str) -> Document:
    labels, unmatched = map(int, report.labels(window))
    fill = fill_ratio(report, window)
    return {"window": window, "fill_ratio": fill, "labels": labels, "unmatched_labels": unmatched}


def _period(period: Period) -> Document:
    matured, is_settled = period.ripe
    start, end = map(instant_text, period.span)
    document: Document = {
        "model": period.model,
        "model_version": period.version,
        "window": None,
        "period": {"from": start, "to": end, "matured": matured, "settled": is_settled},
        "predictions": int(period.whole.made.count(FP, TN)),
        **describe_quality(period),
        **causes_of(period.report, period.subject.name, period.span),
    }
    if len(period.thresholds) > 1:
        for each in [document] if period.is_binary else document["classes"].values():
            each["threshold"] = None
    return document


def _result(view: View) -> Document:
    document = {
        "model": view.model,
        "model_version": view.version,
        "window": view.window,
        "predictions": int(view.predictions),
        **describe_quality(view),
        **SCORES.numbers(view),
    }
    if view.report.lengths[view.window] is None:
        document |= causes_of(view.report, view.subject.name, None)
    classes = [document] if view.is_binary else document["classes"].values()
    for place, against_rest in enumerate(classes):
        against_rest |= _class_scores(view, place)
    if view.is_binary:
        document["best_thresholds"] = view.scores.advice
    if "cost" in document:
        document["best_threshold_cost"] = view.scores.least_cost
    if view.is_multiclass:
        rows = document["confusion_matrix"] = dict[str, Document]()
        for actual, predicted, weight in zip(*view.cells.matrix(), strict=True):
            rows.setdefault(view.classes[actual], {})[view.classes[predicted]] = _whole(weight)
    if view.has_confidence:
        confident = view.scores.by_threshold
        document["thresholds"] = [
            {
                "threshold": threshold,
                "confident_ratio": float(confident.predicted_positive_ratio[i]),
                "confident_accuracy": float(confident.precision[i]),
            }
            for i, threshold in enumerate(view.scores.thresholds)
        ]
    return document


def describe_quality(quality: Quality) -> Document:
    """All of a result that needs no score bins. A binary model's one class is at the top."""
    if quality.is_binary:
        document = _class(quality, 0) | IN_PRODUCTION.numbers(quality)
    else:
        document = _summary(quality, quality.by_class)
        document["classes"] = {name: _class(quality, i) for i, name in enumerate(quality.classes)}
    segments = {
        name: {value: _summary(quality, by_value[i]) for i, value in enumerate(values)}
        for name, (values, by_value) in quality.segments.items()
    }
    money = money_numbers(quality) or {}
    return document | OVERALL.numbers(quality) | money | {"segments": segments}


def _summary(quality: Quality, counts: ByClass) -> Document:
    """The matrix of one class, or the averages of several."""
    betas = quality.settings.betas
    if quality.is_binary:
        return _matrix(counts.pooled, betas)
    return {
        "outcomes": int(counts.outcomes[COUNT]),
        "accuracy": float(counts.accuracy) if quality.is_multiclass else None,
        "overall": {
            average: {
                "precision": float(counts.precision(average)),
                "recall": float(counts.recall(average)),
                "f_score": {number_text(b): float(counts.f_score(average, b)) for b in betas},
            }
            for average in (["micro"] if isinstance(counts, Pooled) else AVERAGES)
        },
    }


def _class(quality: Quality, place: int) -> Document:
    each = quality.by_class.classes
    document = {
        "threshold": threshold_or_word(quality.class_thresholds[place]),
        "support": _whole(quality.by_class.support[place]),
        **_matrix(each[place], quality.settings.betas),
    }
    for name, (lower, upper) in (
        ("precision", each.precision_bounds),
        ("recall", each.recall_bounds),
    ):
        document |= {f"{name}_lower": float(lower[place]), f"{name}_upper": float(upper[place])}
    return document


def _class_scores(view: View, place: int) -> Document:
    if not view.has_scores:
        return {"thresholds": []} if view.is_binary else {}
    scores = view.scores
    document: Document = {name: float(areas[place]) for name, areas in scores.ranking.items()}
    if not view.is_multiclass and place < view.places.named:
        document["thresholds"] = [
            {"threshold": threshold, **_matrix(scores.candidates[place][i], view.settings.betas)}
            for i, threshold in enumerate(scores.thresholds)
        ]
    return document


def _whole(weight: SupportsFloat) -> float:
    return int(number) if (number := float(weight)).is_integer() else number


def _matrix(matrix: Confusion, betas: Sequence[float]) -> Document:
    return {
        "confusion": {name: _whole(weight) for name, weight in matrix.cells.items()},
        "precision": float(matrix.precision),
        "recall": float(matrix.recall),
        "f_score": {number_text(beta): float(matrix.f_score(beta)) for beta in betas},
    }
