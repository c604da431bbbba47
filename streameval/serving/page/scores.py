"""The part of `/api/v1/view` that needs score bins: curves, advice and calibration."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from streameval.core.advice import Advice
from streameval.core.bins import Grid
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.histogram import Histogram
from streameval.core.types import Mask
from streameval.engine.policy import objectives_of
from streameval.engine.scores import swept
from streameval.engine.view import View
from streameval.serving.catalogue.scores import SCORES
from streameval.serving.page.overview import Document
from streameval.serving.page.quality import compact, describe_cells

_MOST_ADDED_EDGES = 1500
_OF_ANY_CLASS = ("roc_auc", "average_precision", "positive_ratio", "mean_score")


def describe_scores(view: View, place: int) -> Document:
    """The scores of one class against the rest. Empty if it has none."""
    if not view.has_scores or place == view.places.named:
        return {}
    (histogram,) = map(swept, view.scores.class_histograms(slice(place, place + 1)))
    name = view.classes[place]
    floors = view.settings.alerts if view.is_binary else objectives_of(view.settings, name)
    advice = view.scores.advice_on(histogram, floors)
    numbers = {number: getattr(histogram, number) for number in _OF_ANY_CLASS}
    return {
        "curve": _curve(view, histogram, advice),
        "advice": {objective: asdict(each) for objective, each in advice.items()},
        "scores": SCORES.numbers(view) if view.is_binary else numbers,
        "calibration": _calibration(view, histogram),
    }


def describe_confidence(view: View) -> Document | None:
    """Every outcome, then those that pass each threshold that leaves some more out."""
    outcomes = view.scores.histogram
    if not outcomes.count:
        return None
    shown = _shown_edges(view, outcomes, {})
    curve = outcomes.curve().sums[..., shown]
    everything = np.zeros_like(curve[..., :1])
    everything[:, [FP, TP]] = curve[:, [FP, TP], :1] + curve[:, [TN, FN], :1]
    matrices = Confusion(np.concatenate([everything, curve], axis=-1))
    passing = matrices.count(TP, FP)
    points = np.flatnonzero((np.diff(passing, prepend=np.inf) < 0) & (passing > 0))
    matrices, thresholds = matrices[points], np.append(np.nan, outcomes.bins.edges[shown])
    lower, upper = matrices.precision_bounds
    return {
        "threshold": thresholds[points].tolist(),
        "ratio": matrices.predicted_positive_ratio.tolist(),
        "accuracy": matrices.precision.tolist(),
        "accuracy_lower": lower.tolist(),
        "accuracy_upper": upper.tolist(),
        "left": compact(matrices.weight(TN, FN)),
    }


def _curve(view: View, outcomes: Histogram, advice: Mapping[str, Advice]) -> Document:
    costs, shown = view.scores.cost_curve, _shown_edges(view, outcomes, advice)
    return {
        "threshold": outcomes.bins.edges[shown].tolist(),
        **describe_cells(Confusion(outcomes.curve().sums[..., shown])),
        "cost": None if costs is None else compact(costs[shown]),
    }


def _shown_edges(view: View, outcomes: Histogram, advice: Mapping[str, Advice]) -> Mask:
    """The grid, the thresholds and the advised ones, and some of the many that a file adds."""
    edges, settings = outcomes.bins.edges, view.settings
    named = [*settings.all_thresholds, *(each.threshold for each in advice.values())]
    shown = np.isin(edges, np.append(Grid(settings.score_range, False).bins.edges, named))
    shown[[0, -1]] = True
    added = np.flatnonzero(~shown)
    shown[added[:: len(added) // _MOST_ADDED_EDGES + 1]] = True
    return shown


def _calibration(view: View, outcomes: Histogram) -> Document | None:
    if not view.scores.are_chances:
        return None
    weight, mean_score, positive_ratio = outcomes.reliability()
    return {
        "error": outcomes.calibration_error,
        "weight": compact(weight),
        "mean_score": mean_score.tolist(),
        "positive_ratio": positive_ratio.tolist(),
    }
