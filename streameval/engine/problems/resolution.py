"""Problems of resolution: scores or names that the counts cannot tell apart."""

import math

import numpy as np

from streameval.core.advice import number_text
from streameval.core.confusion import ratio
from streameval.core.dictionary import OTHER
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, MEASURE, WEIGHT
from streameval.engine.classes import shown_classes
from streameval.engine.problems.problem import Problem, percent
from streameval.engine.report import Report
from streameval.engine.view import View, views

_FEWEST_OF_A_CLASS = 30
_MANY_TIED = 0.1
"""As a share of the pairs of a positive and a negative. The AUC can be off by half of it."""
_ROUNDING = 1e-11
_NARROWER = 4


def scores_crowded(report: Report) -> Problem | None:
    settings = report.settings
    if settings.task != "binary" or settings.predictions.score_path is None:
        return None
    histograms = [
        View(report, model, report.longest_window).scores.histogram for model in report.models
    ]
    tied = max(map(_falsely_tied, histograms), default=0)
    if tied < _MANY_TIED:
        return None
    low, high = _range_of(histograms, report)
    if _NARROWER * (high - low) <= settings.score_range[1] - settings.score_range[0]:
        cure = (
            f"Set `score_range: [{number_text(low)}, {number_text(high)}]`, which holds all the "
            "scores of the longest window. One outside it would be rejected."
        )
        if "thresholds" in settings.model_fields_set:
            cure += " Keep only the `thresholds` inside it."
    else:
        cure = (
            "Other scores or thresholds lie too far out for a narrower `score_range`, so list "
            "`thresholds` inside the crowd: each splits a bin."
        )
    return Problem(
        "scores_crowded",
        f"The scores lie so close together that {percent(tied)} of the pairs of a positive and a "
        f"negative share a bin, so the curves, AUC and average precision are coarse. {cure}",
    )


def names_overflowing(report: Report) -> Problem | None:
    crowded = {}
    if any(model.name[0] == OTHER for model in report.models):
        crowded["model versions"] = "max_models"
    for name, segment in report.segments.items():
        if OTHER in segment.values:
            crowded[f"values of the segment {name!r}"] = "max_segment_values"
    has_classes = report.settings.task != "binary"
    if has_classes and any(OTHER in shown_classes(report, m).names for m in report.models):
        crowded["classes"] = "max_classes"
    if not crowded:
        return None
    limits = " and ".join(f"`limits.{key}`" for key in dict.fromkeys(crowded.values()))
    return Problem(
        "names_overflowing",
        f"There are too many {' and '.join(crowded)} to show apart. The rest count as {OTHER}, "
        f"which may hide a bad one. Raise {limits}, or use a coarser field.",
    )


def _falsely_tied(histogram: Histogram) -> float:
    """The share of the pairs that share a bin, but not a score.

    Where all of a bin's scores are equal, as a small tree's are, both classes have the same mean.
    """
    sums, weights = histogram.sums, histogram.weights
    if sums[COUNT].sum(axis=1).min() < _FEWEST_OF_A_CLASS:
        return 0
    negative, positive = ratio(sums[MEASURE], sums[WEIGHT])
    differ = np.abs(positive - negative) > _ROUNDING * np.abs(histogram.bins.edges).max()
    return float(ratio(weights.prod(axis=0)[differ].sum(), weights.sum(axis=1).prod()))


def _range_of(histograms: list[Histogram], report: Report) -> tuple[float, float]:
    """Round numbers around every score and production threshold, with as much room again."""
    ends = [t for view in views(report) if (t := view.threshold) is not None]
    for histogram in (each for each in histograms if len(each.score_bin)):
        around = [histogram.score_bin.min() - 1, histogram.score_bin.max()]
        ends += histogram.bins.edges.take(around, mode="clip").tolist()
    low, high = min(ends), max(ends)
    room, (lowest, highest) = (high - low) / 2, report.settings.score_range
    digits = -math.floor(math.log10(room))
    return max(round(low - room, digits), lowest), min(round(high + room, digits), highest)
