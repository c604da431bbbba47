"""`/api/v1/view`: the numbers of one model, version and window."""

import numpy as np

from streameval.core.class_outcomes import OTHER_CODE
from streameval.core.timeline.cells import BY_CLASS
from streameval.engine.past.charts import Chart, behind_window
from streameval.engine.past.spans import Past
from streameval.engine.past.subjects import EVERY_VERSION, Part, class_terms
from streameval.engine.scores import short_thresholds
from streameval.engine.view import View
from streameval.serving.catalogue.scores import SCORES
from streameval.serving.catalogue.signals import EARLY_SIGNALS
from streameval.serving.incidents import describe_floors
from streameval.serving.page.confusions import describe_confusions
from streameval.serving.page.overview import Document, is_timeless
from streameval.serving.page.periods import OF_WINDOWS
from streameval.serving.page.quality import describe_quality
from streameval.serving.page.scores import describe_confidence, describe_scores
from streameval.serving.page.trend import describe_chart


def describe_view(view: View, place: int | None, part: tuple[str, str] | None) -> Document:
    """`describe_quality`, with what only a window has. A segment value has little of that."""
    document = {
        "evaluation": view.report.name,
        "model": view.model,
        "version": view.version,
        "window": view.window,
        "fill_ratio": view.fill_ratio * (_segment_fill_ratio(view, part[0]) if part else 1),
        **describe_quality(view, place, part),
        **dict.fromkeys((*OF_WINDOWS, "period", "before")),
        **describe_confusions(view, place, part),
        "trend": _trend(view, place, part),
        "floors": _floors(view, place, part),
        "short_thresholds": [],
        "advice": {},
    }
    if view.version == EVERY_VERSION:
        for floor in document["floors"].values():
            floor["standing"] = None
    if part:
        return document | {"signals": _segment_signals(view, *part)}
    for segment in document["segments"]:
        segment["fill_ratio"] = _segment_fill_ratio(view, segment["name"])
    if document["money"]:
        document["money"]["best_threshold_cost"] = view.scores.least_cost
    if view.is_binary:
        short = short_thresholds(view.report, view.window).items()
        document["short_thresholds"] = [{"threshold": t, "fill_ratio": share} for t, share in short]
    document["signals"] = _signals(view)
    if place is not None:
        return document | describe_scores(view, place)
    return document | {
        "overall": document["overall"] | SCORES.numbers(view),
        "confident": describe_confidence(view) if view.has_confidence else None,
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


def _trend(view: View, place: int | None, part: tuple[str, str] | None) -> Document | None:
    """The chart of the predictions behind the window's outcomes."""
    past = Past.of(view.report)
    span = behind_window(past, view.report.lengths[view.window])
    if span is None or (part and place is not None and not view.is_binary):
        return None
    chosen = Part()
    if part:
        own = view.report.segments[part[0]].values[part[1]]
        chosen = Part(past.legend.segments[part[0]], (*own,))
    elif place is not None and not view.is_binary:
        codes = np.array([OTHER_CODE, *past.legend.values[BY_CLASS]])
        is_own = view.places.of(class_terms(past)[1](codes)) == place
        chosen = Part(BY_CLASS, (*codes[is_own].tolist(),))
    chart = Chart.read(past, view.subject, span, chosen, view.places)
    return describe_chart(view.report, view.subject, chart)


def _signals(view: View) -> Document | None:
    if not view.report.has_predictions:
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
