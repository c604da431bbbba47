"""What is read from the confusion matrices of production. None of it needs score bins."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

import numpy as np

from streameval.core.advice import number_text
from streameval.core.classes import AVERAGES, ByClass
from streameval.core.confusion import FN, TP
from streameval.engine.quality import Quality
from streameval.engine.view import View
from streameval.serving.catalogue.metric import (
    WINDOW,
    Metric,
    Samples,
    Section,
    has_classes,
    in_production,
    is_binary,
    only,
    single,
    threshold_text,
)
from streameval.serving.catalogue.readings import (
    BOUNDS,
    RATIOS,
    READINGS,
    Columns,
    Labelled,
    Reading,
)


def _of_matrix(name: str, help: str, *, minimal: bool = False) -> Metric[Quality]:
    return in_production(single(name, help, attrgetter(f"production.{name}"), minimal=minimal))


def _matrix(quality: Quality) -> Labelled:
    return [([()], quality.production)]


def _in_production_alone(ratio: Reading) -> Metric[Quality]:
    metric = ratio.metric(_matrix, (), prefix="production_", minimal=True)
    return replace(metric, help=f"`{ratio.name}` in production alone: {ratio.help}")


def _of_single_labels(name: str, help: str) -> Metric[Quality]:
    """A number that needs each outcome to have exactly one class, so multilabel has none."""

    def read(quality: Quality) -> float | None:
        return None if quality.settings.task == "multilabel" else getattr(quality.by_class, name)

    return single(name, help, read)


def _classes(quality: Quality) -> Labelled:
    thresholds = map(threshold_text, quality.class_thresholds)
    yield [*zip(quality.classes, thresholds, strict=True)], quality.by_class.classes


def _by_class(reading: Reading, *, minimal: bool = False) -> Metric[Quality]:
    return reading.metric(_classes, ("class", "threshold"), prefix="class_", minimal=minimal)


def _averaged(name: str) -> Callable[[Quality, ByClass], Columns]:
    def columns(quality: Quality, counts: ByClass) -> Columns:
        for average in AVERAGES:
            if name == "f_score":
                for beta in quality.settings.betas:
                    yield (average, number_text(beta)), counts.f_score(average, beta)
            else:
                yield (average,), getattr(counts, name)(average)

    return columns


def _overall(name: str, words: str, *labels: str) -> Metric[Quality]:
    return Metric(
        f"overall_{name}",
        f"The classes' {words} in production. `average` is macro, micro or weighted.",
        lambda quality: [(*own, float(n)) for own, n in _averaged(name)(quality, quality.by_class)],
        ("average", *labels),
        minimal=True,
    )


def _by_segment(
    name: str, columns: Callable[[Quality, ByClass], Columns], *labels: str
) -> Metric[Quality]:
    def samples(quality: Quality) -> Samples:
        for segment, (values, counts) in quality.segments.items():
            for own, numbers in columns(quality, counts):
                for value, number in zip(values, numbers.tolist(), strict=True):
                    yield *own, segment, value, number

    labels = (*labels, "segment", "segment_value")
    return Metric(f"segment_{name}", f"`{name}` by segment.", samples, labels)


def _matrix_by_segment(reading: Reading) -> Metric[Quality]:
    def columns(quality: Quality, counts: ByClass) -> Columns:
        return reading.columns(quality, counts.pooled)

    return in_production(_by_segment(reading.name, columns, *reading.labels))


def _confusion_matrix(view: View) -> Samples:
    actual, predicted, weight = view.cells.matrix()
    names = np.array(view.classes, object)
    return zip(names[actual].tolist(), names[predicted].tolist(), weight.tolist(), strict=True)


PRODUCTION = Section[Quality](
    "Binary: in production, whatever its threshold",
    WINDOW,
    only(is_binary, *map(_in_production_alone, RATIOS)),
)

IN_PRODUCTION = Section[Quality](
    "Binary: at the production threshold",
    WINDOW,
    only(
        is_binary,
        *(in_production(reading.metric(_matrix, (), minimal=True)) for reading in READINGS),
        _of_matrix("accuracy", "(TP + TN) / N."),
        _of_matrix("error_rate", "(FP + FN) / N."),
        _of_matrix("specificity", "TN / (TN + FP)."),
        _of_matrix("negative_predictive_value", "TN / (TN + FN)."),
        _of_matrix("false_positive_rate", "FP / (FP + TN)."),
        _of_matrix("false_negative_rate", "FN / (FN + TP)."),
        *(in_production(bound.metric(_matrix, ())) for bound in BOUNDS),
        _of_matrix(
            "precision_sample_size",
            "The effective sample size of precision. Without weights, TP + FP.",
            minimal=True,
        ),
        _of_matrix(
            "recall_sample_size",
            "The effective sample size of recall. Without weights, TP + FN.",
            minimal=True,
        ),
        single(
            "actual_positives",
            "Positive outcomes in the window, whatever their weights.",
            lambda quality: quality.production.count(TP, FN),
            minimal=True,
        ),
    ),
)

BY_CLASS = Section[Quality](
    "Several classes: each against the rest, in production",
    WINDOW,
    only(
        has_classes,
        *(_by_class(reading, minimal=True) for reading in READINGS),
        *map(_by_class, BOUNDS),
    ),
)

OVERALL = Section[Quality](
    "All classes together",
    WINDOW,
    [
        *only(
            has_classes,
            _overall("precision", "precision"),
            _overall("recall", "recall"),
            _overall("f_score", "F-score", "beta"),
            _of_single_labels(
                "accuracy", "Multiclass: the share of the outcomes whose predicted class was right."
            ),
        ),
        _of_single_labels(
            "cohen_kappa",
            "Binary and multiclass: how far accuracy is from chance, at 0, towards perfect, at 1.",
        ),
        _of_single_labels(
            "matthews_correlation",
            "Binary and multiclass: the correlation of the predicted class with the actual one.",
        ),
    ],
)

SEGMENTS = Section[Quality](
    "By segment, in production",
    WINDOW,
    [
        *only(is_binary, *map(_matrix_by_segment, READINGS)),
        *only(
            has_classes,
            _by_segment("overall_precision", _averaged("precision"), "average"),
            _by_segment("overall_recall", _averaged("recall"), "average"),
            _by_segment("overall_f_score", _averaged("f_score"), "average", "beta"),
        ),
        *only(
            lambda quality: quality.is_multiclass,
            _by_segment("accuracy", lambda _, counts: [((), counts.accuracy)]),
        ),
    ],
)

MATRIX = Section[View](
    "Multiclass: the confusion matrix",
    WINDOW,
    only(
        lambda view: view.is_multiclass,
        Metric(
            "confusion_matrix",
            "The outcomes in each occupied cell, weighted if weights are set.",
            _confusion_matrix,
            ("actual", "predicted"),
        ),
    ),
)
