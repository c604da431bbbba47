"""Problems of resolution: scores or names that the counts cannot tell apart."""

import math
from collections.abc import Iterator

import numpy as np

from streameval.core.advice import number_text
from streameval.core.confusion import ratio
from streameval.core.dictionary import OTHER
from streameval.core.histogram import Histogram
from streameval.core.tally import COUNT, MEASURE, WEIGHT
from streameval.core.types import Floats
from streameval.engine.classes import shown_classes
from streameval.engine.problems.problem import Problem, percent
from streameval.engine.report import Report
from streameval.engine.view import View, views

_FEWEST_OF_A_CLASS = 30
_MANY_TIED = 0.1
"""As a share of the pairs of a positive and a negative. The AUC can be off by half of it."""
_ROUNDING = 1e-11
_NARROWER = 4
_MOST_CLASSES_JUDGED = 50
"""For each model version, since every report is judged."""


def scores_crowded(report: Report) -> Problem | None:
    settings, spell = report.settings, report.settings.spell
    versions = [View(report, model, report.longest_window) for model in report.models]
    histograms = [each for view in versions if view.has_scores for each in _histograms(view)]
    shares = [(_falsely_tied(histogram), name, histogram) for name, histogram in histograms]
    tied, name, worst = max(shares, key=lambda each: each[0].sum(), default=(np.zeros(0), "", None))
    if worst is None or tied.sum() < _MANY_TIED:
        return None
    low, high = _range_of([histogram for _, histogram in histograms], report)
    has_all = all(view.places.named <= _MOST_CLASSES_JUDGED for view in versions)
    if has_all and _NARROWER * (high - low) <= settings.score_range[1] - settings.score_range[0]:
        narrower = spell("score_range", f"[{number_text(low)}, {number_text(high)}]")
        cure = (
            f"Set {narrower}, which holds all the scores of the longest window. One outside it "
            "would be rejected."
        )
        if "thresholds" in settings.model_fields_set:
            cure += f" Keep only the {spell('thresholds')} inside it."
    else:
        crowded = int(worst.score_bin[worst.positive == 1][tied.argmax()])
        start, end = map(number_text, worst.bins.edges.take([crowded - 1, crowded], mode="clip"))
        cure = (
            f"Other scores or thresholds lie too far out for a narrower {spell('score_range')}, so "
            f"list {spell('thresholds')} inside the crowd, above all between {start} and {end}: "
            "each splits a bin."
        )
    whose = "" if settings.task == "binary" else f" of the class {name!r}"
    return Problem(
        "scores_crowded",
        f"The scores{whose} lie so close together that {percent(tied.sum())} of the pairs of a "
        "positive and a negative share a bin, so the curves, AUC and average precision are "
        f"coarse. {cure}",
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
    limits = " and ".join(
        report.settings.spell(f"limits.{key}") for key in dict.fromkeys(crowded.values())
    )
    return Problem(
        "names_overflowing",
        f"There are too many {' and '.join(crowded)} to show apart. The rest count as {OTHER}, "
        f"which may hide a bad one. Raise {limits}, or use a coarser field.",
    )


def _histograms(view: View) -> Iterator[tuple[str, Histogram]]:
    """Each class's, or of very many classes those of the commonest."""
    places = range(view.places.named)
    if len(places) <= _MOST_CLASSES_JUDGED:
        return zip(view.classes, view.scores.class_histograms(), strict=False)
    commonest = np.argsort(-view.by_class.support[places])[:_MOST_CLASSES_JUDGED].tolist()
    return (
        (view.classes[p], next(view.scores.class_histograms(slice(p, p + 1)))) for p in commonest
    )


def _falsely_tied(histogram: Histogram) -> Floats:
    """For each bin that has positives, the share of all pairs that share it, but not a score.

    Where all of a bin's scores are equal, as a small tree's are, both classes have the same mean.
    """
    is_positive = histogram.positive == 1
    positive, negative = histogram.cell_sums[:, is_positive], histogram.cell_sums[:, ~is_positive]
    shares = np.zeros(positive.shape[1])
    if min(positive[COUNT].sum(), negative[COUNT].sum()) < _FEWEST_OF_A_CLASS:
        return shares
    pairs, score_bin = positive[WEIGHT].sum() * negative[WEIGHT].sum(), histogram.score_bin
    bins, own, other = np.intersect1d(score_bin[is_positive], score_bin[~is_positive], True, True)
    positive, negative = positive[:, own], negative[:, other]
    gap = ratio(positive[MEASURE], positive[WEIGHT]) - ratio(negative[MEASURE], negative[WEIGHT])
    # The lowest bin has only the range's end, and the classes that an event left out.
    differ = (np.abs(gap) > _ROUNDING * np.abs(histogram.bins.edges[[0, -1]]).max()) & (bins > 0)
    shares[own] = positive[WEIGHT] * negative[WEIGHT] * differ / (pairs or 1)
    return shares


def _range_of(histograms: list[Histogram], report: Report) -> tuple[float, float]:
    """Round numbers around every score and production threshold, with as much room again."""
    ends = [t for view in views(report) if (t := view.threshold) is not None]
    ends += report.settings.class_thresholds.values()
    for histogram in histograms:
        if len(used := histogram.score_bin[histogram.cell_sums[COUNT] > 0]):
            ends += histogram.bins.edges.take([used.min() - 1, used.max()], mode="clip").tolist()
    low, high = min(ends), max(ends)
    room, (lowest, highest) = (high - low) / 2, report.settings.score_range
    digits = -math.floor(math.log10(room))
    return max(round(low - room, digits), lowest), min(round(high + room, digits), highest)
