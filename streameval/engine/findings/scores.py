"""Notes on one binary model version: scores or decisions that are probably not what was meant."""

import math

import numpy as np

from streameval.core.advice import number_text
from streameval.core.aggregates.activity import Activity
from streameval.core.confusion import FN, FP, TN, TP
from streameval.engine.problems.problem import ENOUGH, Finding
from streameval.engine.view import View

_FEW_FLAGGED = 0.05
"""As a share of the positives."""
_OUTCOMES_FOR_A_THRESHOLD = 5
_REVERSED_AUC, _REVERSED_ERRORS = 0.4, 2.5
"""A model is reversed if its AUC is under this, and under chance by this many standard errors."""
_LEAST_CONFIDENCE, _MOST_CONFIDENCE = (0.5, 0.6), 0.9
"""The confidence in the winner of two classes starts at a half, and comes near 1."""


def _reversed(view: View) -> Finding | None:
    matrix, spell = view.production, view.settings.spell
    positives, negatives = float(matrix.count(TP, FN)), float(matrix.count(FP, TN))
    if not (positives and negatives):
        return None
    error = math.sqrt((positives + negatives + 1) / (12 * positives * negatives))
    limit = min(_REVERSED_AUC, 0.5 - _REVERSED_ERRORS * error)
    if view.has_scores and (auc := view.scores.histogram.roc_auc) < limit:
        return Finding(
            "score",
            f"positives mostly score lower than negatives, for a ROC AUC of {auc:.2f}; is it the "
            f"score of the other class, or is {spell('positive')} the wrong way round?",
        )
    if view.threshold is None and float(matrix.recall + matrix.specificity) / 2 < limit:
        return Finding(
            "decision",
            "negatives are flagged more often than positives; "
            f"is {spell('flagged')} or {spell('positive')} the wrong way round?",
        )
    return None


def _no_probability(view: View) -> Finding | None:
    if view.threshold is None or not view.report.has_predictions or view.predictions < ENOUGH:
        return None
    counts = view.find(Activity)
    bins = counts.aggregate.grid.bins
    used = np.flatnonzero(counts.aggregate.score_weights(counts.cells, -math.inf).sum(axis=0))
    if not len(used) or view.settings.score_range != (0, 1):
        return None
    if np.isin(used, bins.of(np.array([0.0, 1.0]))).all():
        message = "each is 0 or 1, so thresholds make no difference; is it the predicted class?"
        return Finding("score", message)
    least, too_high, most = bins.of(np.array([*_LEAST_CONFIDENCE, _MOST_CONFIDENCE]))
    if least <= used[0] < too_high and used[-1] > most:
        return Finding(
            "score",
            "none is below 0.5; if it is the confidence in whichever class won, use "
            f"complement() in {view.settings.spell('score')} where the negative class did",
        )
    return None


def _idle_threshold(view: View) -> Finding | None:
    matrix = view.production
    flagged, outcomes = float(matrix.count(TP, FP)), float(matrix.count(TP, FP, FN, TN))
    if view.threshold is None or outcomes < _OUTCOMES_FOR_A_THRESHOLD or not matrix.count(TP, FN):
        return None
    if flagged == outcomes and matrix.count(FP):
        share = "everything"
    elif flagged <= _FEW_FLAGGED * matrix.count(TP, FN):
        share = f"only {flagged:,.0f} of {outcomes:,.0f}" if flagged else "nothing"
    else:
        return None
    best = view.scores.advice.get("f1")
    advice = f"; F1 is best at {number_text(best.threshold)}" if best else ""
    return Finding("score", f"the threshold {number_text(view.threshold)} flags {share}{advice}")


JUDGES = (_reversed, _no_probability, _idle_threshold)
