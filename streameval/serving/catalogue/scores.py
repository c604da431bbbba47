"""What needs score bins: candidate thresholds, advice, and the metrics with no threshold."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

from streameval.core.advice import Advice, number_text
from streameval.core.confusion import Confusion
from streameval.core.types import Floats
from streameval.engine.view import View
from streameval.serving.catalogue.metric import (
    WINDOW,
    Metric,
    Samples,
    Section,
    only,
    single,
)
from streameval.serving.catalogue.readings import READINGS, Labelled, Reading

_CHANCES = "NaN unless `score_range` is within [0, 1]."


def _has_one_score(view: View) -> bool:
    return view.is_binary and view.has_scores


def _thresholds(view: View) -> Labelled:
    """The threshold in production is left out, since `IN_PRODUCTION` has that series."""
    thresholds = view.scores.thresholds
    places = [place for place, candidate in enumerate(thresholds) if candidate != view.threshold]
    yield [(number_text(thresholds[place]),) for place in places], view.scores.by_threshold[places]


def _at_candidates(reading: Reading) -> Metric[View]:
    return replace(reading.metric(_thresholds, ("threshold",)), by_candidate=True)


def _class_candidates(view: View) -> Labelled:
    """A class's threshold in production is left out, since `BY_CLASS` has that series."""
    named = view.class_thresholds[: view.places.named]
    for index, candidate in enumerate(view.scores.thresholds):
        places = [place for place, own in enumerate(named) if own != candidate]
        matrices = Confusion(view.scores.candidates.sums[:, :, index])[places]
        yield [(view.classes[place], number_text(candidate)) for place in places], matrices


def _at_class_candidates(reading: Reading) -> Metric[View]:
    metric = reading.metric(_class_candidates, ("class", "threshold"), prefix="class_")
    return replace(metric, help=f"Multilabel with `scores`. {reading.help}", by_candidate=True)


def _confident(name: str, help: str, read: Callable[[Confusion], Floats]) -> Metric[View]:
    def samples(view: View) -> Samples:
        thresholds = map(number_text, view.scores.thresholds)
        return zip(thresholds, read(view.scores.by_threshold).tolist(), strict=True)

    return Metric(name, help, samples, ("threshold",), by_candidate=True)


def _advice(name: str, help: str, read: Callable[[Advice], float]) -> Metric[View]:
    return Metric(
        name,
        help,
        lambda view: [(objective, read(best)) for objective, best in view.scores.advice.items()],
        ("objective",),
    )


def _ranking(name: str, help: str) -> Metric[View]:
    return Metric(
        f"class_{name}",
        f"Several classes with `scores`: {help}",
        lambda view: zip(view.classes, view.scores.ranking[name].tolist(), strict=True),
        ("class",),
    )


def _of_scores(path: str, help: str) -> Metric[View]:
    """A binary model's number, which is at `path` in `View.scores`."""
    return only(_has_one_score, single(path.split(".")[-1], help, attrgetter(f"scores.{path}")))[0]


def _log_loss(view: View) -> float | None:
    has_one = view.has_scores and view.settings.task != "multilabel"
    return view.scores.log_loss if has_one else None


BY_THRESHOLD = Section[View](
    "Binary: at every candidate threshold",
    WINDOW,
    only(_has_one_score, *map(_at_candidates, READINGS)),
)

CANDIDATES = Section[View](
    "Several classes: at every candidate threshold",
    WINDOW,
    [
        *only(
            lambda view: view.has_scores and view.settings.task == "multilabel",
            *map(_at_class_candidates, READINGS),
        ),
        *only(
            lambda view: view.has_confidence,
            _confident(
                "confident_ratio",
                "Multiclass: the share of the outcomes whose predicted class's score passes a "
                "candidate threshold.",
                lambda matrices: matrices.predicted_positive_ratio,
            ),
            _confident(
                "confident_accuracy",
                "The accuracy of the outcomes in `confident_ratio`.",
                lambda matrices: matrices.precision,
            ),
        ),
    ],
)

ADVICE = Section[View](
    "Binary: threshold advice",
    WINDOW,
    only(
        _has_one_score,
        _advice(
            "best_threshold",
            "The lowest threshold on the fine grid that serves the objective best. "
            "NaN with no positives, or when a floor is out of reach.",
            lambda advice: advice.threshold,
        ),
        _advice(
            "best_threshold_precision",
            "The precision that the best threshold would give.",
            lambda advice: advice.precision,
        ),
        _advice(
            "best_threshold_recall",
            "The recall that the best threshold would give.",
            lambda advice: advice.recall,
        ),
        single(
            "best_threshold_cost",
            "With `costs`, what the errors would have cost at the cheapest threshold.",
            lambda view: view.scores.least_cost,
        ),
    ),
)

SCORES = Section[View](
    "With no threshold",
    WINDOW,
    [
        _of_scores("histogram.roc_auc", "The area under the ROC curve."),
        _of_scores(
            "histogram.average_precision", "The step-wise area under the precision-recall curve."
        ),
        *only(
            lambda view: view.has_scores or not view.is_binary,
            single(
                "log_loss",
                f"The mean negative log-likelihood; for multiclass, with `scores`. {_CHANCES}",
                _log_loss,
            ),
        ),
        _of_scores("brier_score", f"The mean squared error of the scores. {_CHANCES}"),
        _of_scores(
            "calibration_error",
            "The mean gap between score and share of positives, over ten bins of equal mass. "
            + _CHANCES,
        ),
        _of_scores("histogram.mean_score", "The mean score of the outcomes in the window."),
        _of_scores("histogram.positive_ratio", "The share of the outcomes that are positive."),
        *only(
            lambda view: view.has_scores and not view.is_binary,
            _ranking("roc_auc", "each class's area under the ROC curve."),
            _ranking("average_precision", "each class's area under the precision-recall curve."),
        ),
    ],
)
