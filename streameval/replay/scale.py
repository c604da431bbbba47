"""A score range, thresholds and bins that fit a file's scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product

import numpy as np

from streameval.core.bins import Bins
from streameval.core.comparison.pairing import label_of
from streameval.core.types import Floats
from streameval.decoding.numbers import ROUNDING
from streameval.replay.survey import PRECISION, Sketch, Survey

LARGEST_SCORE = 1e30
_TENTHS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_CROWD = 0.9
"""The share of the scores that makes a crowd, if no threshold tells them apart."""
_FLAGGED_SHARES = (0.9, 0.75, 0.5, 0.25, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001)
_FULLY_RESOLVED_MODELS = 3
_MOST_CLASS_CELLS = 4_000_000
"""The classes times the edges that they add. It bounds the memory and the time of their curves."""
_STRAY_DISTANCE = 20
"""In widths of the range that the other scores span."""


@dataclass(frozen=True)
class Scale:
    """A range of scores, and thresholds to try in it."""

    low: float = 0
    high: float = 1
    threshold: float = 0.5
    """The one that is assumed if the user gives none."""
    thresholds: Sequence[float] = _TENTHS
    probabilistic: Sequence[str] = ()
    """The models that give probabilities beside others that do not. Theirs is assumed to be 0.5."""


def fit_scale(
    survey: Survey, thresholds: Sequence[float], score_range: tuple[float, float] | None
) -> Scale:
    """A scale for the given range, or for [0, 1], or else for the scores and the thresholds."""
    strays = stray_scores(survey)
    scores, ends = _without(survey.scores, strays), [*survey.extremes, *survey.class_score_ends]
    if score_range is None and _are_chances(ends):
        score_range = (0, 1)
    whole = score_range or _round_numbers(min([*ends, *thresholds]), max([*ends, *thresholds]))
    low, high = whole[0], whole[-1]
    probabilistic: list[str] = []
    if low <= 0 and high >= 1 and _are_chances([s for s in ends if s not in strays]):
        guess, candidates = 0.5, list(_TENTHS)
    else:
        probabilistic, others = _by_kind(survey, strays)
        if probabilistic and len(others.scores) and low <= 0.5 <= high:
            guess, candidates = _round_thresholds(others, low, high)
            candidates += [tenth for tenth in _TENTHS if low <= tenth <= high]
        else:
            probabilistic, (guess, candidates) = [], _round_thresholds(scores, low, high)
    candidates += crowd_thresholds(scores, candidates)
    return Scale(low, high, guess, sorted({*candidates}), probabilistic)


def stray_scores(survey: Survey) -> list[float]:
    """Scores that stand far apart from the others, as -9999 for "unknown" does."""
    scores = [*survey.extremes]
    if _are_chances(scores):
        return []
    for below, above in sorted(product(range(3), repeat=2), key=sum, reverse=True):
        usual = scores[below : max(len(scores) - above, 0)]
        strays = [score for score in scores if score not in usual]
        rows = sum(survey.extremes[score].rows for score in strays)
        if len(usual) < 3 or rows > max(survey.scored_rows / 4, 1):
            continue
        if _are_chances(usual) and not all(score.is_integer() for score in usual):
            # Among probabilities, -1 or 2 is a marker already.
            is_stray = [
                (abs(s - 0.5) > 1 and s.is_integer()) or abs(s) > _STRAY_DISTANCE for s in strays
            ]
        else:
            reach = _STRAY_DISTANCE * (usual[-1] - usual[0])
            is_stray = [not usual[0] - reach <= s <= usual[-1] + reach for s in strays]
        if all(is_stray):
            return strays
    return []


def usual_range(survey: Survey, score_range: tuple[float, float]) -> tuple[float, float]:
    """The part of the range that a plot should span: all, unless the scores use little of it."""
    scores = sorted(survey.extremes.keys() - stray_scores(survey))
    if not scores:
        return score_range
    low, high = scores[0], scores[-1]
    if low == high or high - low > (score_range[1] - score_range[0]) / 4:
        return score_range
    numbers = _round_numbers(low, high)
    return max(numbers[0], score_range[0]), min(numbers[-1], score_range[1])


def crowd_thresholds(scores: Sketch, thresholds: Sequence[float]) -> list[float]:
    """Round thresholds among the scores, if nearly all lie between two of those given."""
    if len(scores.scores) < 2:
        return []
    gaps = np.bincount(np.searchsorted(sorted(thresholds), scores.scores), scores.weights)
    ends = [-math.inf, *sorted(thresholds), math.inf]
    low, high = ends[gaps.argmax()], ends[gaps.argmax() + 1]
    if gaps.max() < _CROWD * gaps.sum():
        return []
    # Each flags about its share: any number between these two quantiles will do.
    below = 1 - np.array(_FLAGGED_SHARES)
    margin = np.minimum(below, 1 - below) / 5
    first, last = (np.array([*map(scores.quantile, below + side * margin)]) for side in (-1, 1))
    first, last = first[first < last], last[first < last]
    found = _shortest_between(first, last, otherwise=first).tolist()
    return sorted({threshold for threshold in found if low < threshold < high})


def finer_edges(survey: Survey, bins: Bins) -> Iterator[float]:
    """An edge between each two neighbours of a sketch that would share one of these bins."""
    # With many models, fewer edges each keep the cost of a view bounded.
    precision = PRECISION * max(len(survey.sketches) / _FULLY_RESOLVED_MODELS, 1)
    for sketch in survey.sketches.values():
        yield from _splitting(sketch.merged(Sketch(), precision), bins).tolist()
    if survey.class_sketches:
        yield from _class_edges(survey, bins).tolist()


def _class_edges(survey: Survey, bins: Bins) -> Floats:
    """All classes share the bins, so each adds only the edges that the others have not."""
    room, precision = _MOST_CLASS_CELLS / len(survey.class_sketches), survey.class_precision
    while True:
        finer = bins
        for sketch in survey.class_sketches.values():
            added = _splitting(sketch.merged(Sketch(), precision), finer)
            finer = Bins(np.union1d(finer.edges, added), bins.inclusive) if len(added) else finer
            if len(finer) - len(bins) > room:
                break
        else:
            return finer.edges
        precision *= 2


def _splitting(sketch: Sketch, bins: Bins) -> Floats:
    scores = sketch.scores.clip(bins.edges[0], bins.edges[-1])
    score_bins = np.searchsorted(bins.edges, scores, side="right" if bins.inclusive else "left")
    tied = (np.diff(score_bins) == 0) & (np.diff(scores) > 0)
    low, high = scores[:-1][tied], scores[1:][tied]
    # Between two floats that are neighbours, one of the two is the edge.
    return _shortest_between(low, high, otherwise=high if bins.inclusive else low)


def _are_chances(scores: Sequence[float]) -> bool:
    return all(-ROUNDING <= score <= 1 + ROUNDING for score in scores)


def _by_kind(survey: Survey, strays: Sequence[float]) -> tuple[list[str], Sketch]:
    """The models whose scores are probabilities, and the scores of all the others."""
    probabilistic, others = [], Sketch()
    for model, sketch in survey.sketches.items():
        usual = _without(sketch, strays)
        if model is not None and _are_chances(usual.scores.tolist()):
            probabilistic.append(label_of(model))
        else:
            others = others.merged(usual)
    return probabilistic, others


def _without(sketch: Sketch, scores: Sequence[float]) -> Sketch:
    kept = ~np.isin(sketch.scores, scores)
    return Sketch(sketch.scores[kept], sketch.weights[kept])


def _round_thresholds(scores: Sketch, low: float, high: float) -> tuple[float, list[float]]:
    """A guess at the threshold, and round numbers across the middle 98% of the scores."""
    first, last = map(scores.quantile, (0.01, 0.99)) if len(scores.scores) else (low, high)
    usual = _round_numbers(first, last)
    candidates = [n for n in usual[1:-1] or usual if low <= n <= high] or [(low + high) / 2]
    middle = 0 if first < 0 < last else (first + last) / 2
    return min(candidates, key=lambda n: abs(n - middle)), candidates


def _round_numbers(low: float, high: float) -> list[float]:
    """About ten, evenly spaced, from at most `low` to at least `high`.

    >>> _round_numbers(-2.4, 3.1)
    [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.0]
    """
    if low == high:
        low, high = low - max(abs(low), 1), high + max(abs(high), 1)
    start, stop = Decimal(repr(low)), Decimal(repr(high))
    least = (stop - start) / 10
    step = next(s for n in (1, 2, 5, 10) if (s := Decimal(n).scaleb(least.adjusted())) >= least)
    return [float(n * step) for n in range(math.floor(start / step), math.ceil(stop / step) + 1)]


def _shortest_between(low: Floats, high: Floats, otherwise: Floats) -> Floats:
    """A short decimal inside each interval, since any edge may be advised as a threshold.

    >>> low, high = np.array([0.0171, 0.5004, 1234.5]), np.array([0.0212, 0.5006, 1567])
    >>> _shortest_between(low, high, otherwise=low).tolist()
    [0.02, 0.5005, 1400.0]
    """
    middle, digits = low + (high - low) / 2, np.floor(-np.log10(high - low)).clip(max=300)
    found = otherwise
    for places in (digits + 2, digits + 1, digits):
        # Only whole powers of ten are exact, so one of these two is 1.
        up, down = 10 ** places.clip(min=0), 10 ** -places.clip(max=0)
        rounded = np.rint(middle * up / down) * down / up
        found = np.where((low < rounded) & (rounded < high), rounded, found)
    return found
