"""`/api/v1/view`: the numbers of one model, version and window."""

import numpy as np

from streameval.core.types import SECOND
from streameval.engine.scores import short_thresholds
from streameval.engine.view import View
from streameval.serving.catalogue.scores import SCORES
from streameval.serving.catalogue.signals import EARLY_SIGNALS
from streameval.serving.incidents import describe_floors
from streameval.serving.page.overview import Document, is_timeless
from streameval.serving.page.quality import (
    compact,
    describe_matrices,
    describe_quality,
    describe_rates,
)
from streameval.serving.page.scores import describe_confidence, describe_scores
from streameval.serving.page.trend import rolled, rolled_classes

_MOST_IN_MATRIX, _MOST_CONFUSIONS = 30, 10
_OF_WINDOWS = (
    *("trend", "curve", "scores", "calibration", "signals"),
    *("confusion_matrix", "confusions", "confident"),
)


def describe_view(view: View, place: int | None, part: tuple[str, str] | None) -> Document:
    """`describe_quality`, with what only a window has. A segment value has little of that."""
    document = {
        "evaluation": view.report.name,
        "model": view.model,
        "version": view.version,
        "window": view.window,
        "fill_ratio": view.fill_ratio * (_segment_fill_ratio(view, part[0]) if part else 1),
        **describe_quality(view, place, part),
        **dict.fromkeys(_OF_WINDOWS),
        "floors": _floors(view, place, part),
        "short_thresholds": [],
        "advice": {},
    }
    if part:
        return document | {"signals": _segment_signals(view, *part)}
    for segment in document["segments"]:
        segment["fill_ratio"] = _segment_fill_ratio(view, segment["name"])
    if document["money"]:
        document["money"]["best_threshold_cost"] = view.scores.least_cost
    if view.is_binary:
        short = short_thresholds(view.report, view.window).items()
        document["short_thresholds"] = [{"threshold": t, "fill_ratio": share} for t, share in short]
    if view.is_multiclass:
        document["confusions"] = commonest_confusions(view, place)
    document |= {"trend": _trend(view, place), "signals": _signals(view)}
    if place is not None:
        return document | describe_scores(view, place)
    return document | {
        "overall": document["overall"] | SCORES.numbers(view),
        "confusion_matrix": _heat_map(view) if view.is_multiclass else None,
        "confident": describe_confidence(view) if view.has_confidence else None,
    }


def commonest_confusions(view: View, place: int | None = None) -> list[Document]:
    """Of all classes, or those that have this one on either side."""
    actual, predicted, weight = view.cells.confusions()
    cells = np.arange(len(weight))
    if place is not None:
        cells = cells[(actual == place) | (predicted == place)]
    return [
        {
            "actual": view.classes[actual[cell]],
            "predicted": view.classes[predicted[cell]],
            "weight": float(weight[cell]),
            "share": float(weight[cell] / view.by_class.support[actual[cell]]),
        }
        for cell in cells[:_MOST_CONFUSIONS]
    ]


def _heat_map(view: View) -> Document:
    """Of too many classes it has those of the commonest confusions, and the others as one."""
    count, (actual, predicted, _) = len(view.classes), view.cells.confusions()
    by_support = np.argsort(-view.by_class.support, kind="stable")
    claims = np.append(np.column_stack([actual, predicted]), by_support)
    shown = sorted([*dict.fromkeys(claims.tolist())][:_MOST_IN_MATRIX])
    row = np.full(count, len(shown))
    row[shown] = np.arange(len(shown))
    weights = np.zeros((len(shown) + (count > len(shown)),) * 2)
    actual, predicted, weight = view.cells.matrix()
    np.add.at(weights, (row[actual], row[predicted]), weight)
    return {
        "classes": [view.classes[place] for place in shown],
        "weights": compact(weights),
        "rest": count - len(shown),
    }


def _floors(view: View, place: int | None, part: tuple[str, str] | None) -> Document:
    if view.is_binary:
        return describe_floors(view, view.in_segment_value(*part) if part else view.by_class, part)
    if part:
        # Its floors are of micro averages, which the page does not show there.
        return {}
    if place is None:
        return describe_floors(view, view.by_class)
    return describe_floors(view, view.by_class.classes[place], class_name=view.classes[place])


def _segment_fill_ratio(view: View, name: str) -> float:
    outcomes = view.outcome_count
    return min(view.segmented(name) / outcomes, 1) if outcomes else 1


def _trend(view: View, place: int | None) -> Document | None:
    now = view.report.watermark
    if view.trend is None or now is None or not len(view.trend[0]):
        return None
    ends, steps = view.trend
    if place is None:
        span, counts = rolled_classes(steps)
        points = describe_rates(counts, None)
    else:
        span, matrices = rolled(steps.classes[place])
        points = describe_matrices(matrices)
    return points | {
        "span_seconds": span * int(ends[1] - ends[0]) / SECOND,
        "time": (np.minimum(ends[span - 1 :], now) / SECOND).tolist(),
    }


def _signals(view: View) -> Document | None:
    if not view.report.joined_here:
        return None
    signals: Document = EARLY_SIGNALS.numbers(view)
    if is_timeless(view.report):
        signals |= {name: None for name in signals if name.endswith("_seconds")}
    return signals | {"predictions": int(view.predictions), "label_coverage": view.label_coverage}


def _segment_signals(view: View, segment: str, value: str) -> Document | None:
    if not view.report.has_provisional:
        return None
    values, by_value = view.provisional_segments[segment]
    recalls = dict(zip(values, by_value.pooled.recall.tolist(), strict=True))
    return {"provisional_recall": recalls.get(value)}
