"""The part of `/api/v1/view` that is read from production's matrices, and needs no score bins."""

import numpy as np

from streameval.core.classes import ByClass
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.tally import COUNT
from streameval.core.types import Floats
from streameval.engine.quality import Quality
from streameval.serving.catalogue.metric import threshold_or_word
from streameval.serving.catalogue.money import money_numbers
from streameval.serving.catalogue.quality import OVERALL
from streameval.serving.page.overview import Document


def describe_quality(quality: Quality, place: int | None, part: tuple[str, str] | None) -> Document:
    """The class at `place` against the rest, or for None all classes together.

    `part` narrows it to a segment and one of its values. `select_class` gives the place.
    """
    counts = quality.in_segment_value(*part) if part else quality.by_class
    threshold = quality.threshold if place is None else quality.class_thresholds[place]
    document: Document = {
        "task": quality.settings.task,
        "segment": part and part[0],
        "segment_value": part and part[1],
        "class": None if place is None or quality.is_binary else quality.classes[place],
        "threshold": threshold_or_word(threshold),
        **dict.fromkeys(("production", "overall", "classes", "money")),
    }
    if place is None:
        document |= _together(quality, counts, is_part=bool(part))
    else:
        document["production"] = describe_rates(counts, place)
    if part:
        return document | {"segments": [], "whole": describe_rates(quality.by_class, place)}
    segments = [
        {"name": name, "value": values, **describe_rates(by_value, place)}
        for name, (values, by_value) in quality.segments.items()
        if place is None or quality.is_binary or quality.has_classes_by_segment
    ]
    return document | {"segments": segments, "money": money_numbers(quality)}


def describe_rates(counts: ByClass, place: int | None) -> Document:
    """One class's matrices, or else the macro averages."""
    if place is not None:
        return describe_matrices(counts.classes[place])
    return {
        "outcomes": compact(counts.outcomes[COUNT]),
        **_bounded("recall", counts.recall("macro"), counts.recall_bounds),
        **_bounded("precision", counts.precision("macro"), counts.precision_bounds),
    }


def describe_matrices(matrices: Confusion) -> Document:
    """One matrix, or many as parallel lists."""
    return describe_cells(matrices) | {
        "outcomes": compact(matrices.count(TP, FP, FN, TN)),
        **_bounded("recall", matrices.recall, matrices.recall_bounds),
        **_bounded("precision", matrices.precision, matrices.precision_bounds),
    }


def describe_cells(matrices: Confusion) -> Document:
    return {name: compact(weight) for name, weight in matrices.cells.items()}


def compact(amounts: Floats) -> object:
    """Whole numbers are written as such, which is shorter."""
    whole = np.array_equal(amounts, np.rint(amounts)) and np.all(amounts < 2**53)
    return (amounts.astype(np.int64) if whole else amounts).tolist()


def _bounded(name: str, rate: Floats, bounds: tuple[Floats, Floats]) -> Document:
    lower, upper = bounds
    return {name: rate.tolist(), f"{name}_lower": lower.tolist(), f"{name}_upper": upper.tolist()}


def _together(quality: Quality, counts: ByClass, *, is_part: bool) -> Document:
    """The averages, and the list of classes. A segment value lists only those that it has."""
    micro = {"recall": float(counts.recall("micro")), "precision": float(counts.precision("micro"))}
    if is_part:
        places = np.flatnonzero(counts.classes.count(TP, FP, FN) * quality.has_classes_by_segment)
        numbers = {"accuracy": float(counts.accuracy) if quality.is_multiclass else None}
    else:
        places, numbers = np.arange(len(quality.classes)), OVERALL.numbers(quality)
    return {
        "overall": describe_rates(counts, None)
        | {"f1": float(counts.f_score("macro", 1)), "micro": micro, **numbers},
        "classes": {
            "name": [quality.classes[place] for place in places.tolist()],
            "support": compact(counts.support[places]),
            **describe_matrices(counts.classes[places]),
        },
    }
