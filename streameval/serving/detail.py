"""Which series come first under `limits.max_series`, and how many a metric has, unread."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from streameval.core.classes import AVERAGES
from streameval.core.confusion import FN, FP, TN, TP
from streameval.engine.view import View
from streameval.serving.catalogue.metric import Metric

Part = tuple[str, ...]
"""A class, or a segment and one of its values."""
_PART_LABELS = ("class", "segment", "segment_value")


class Tier(IntEnum):
    """The tiers get their room in this order."""

    ESSENTIAL = 0
    """What the alerts need, and each model version's numbers in production."""
    OVERALL = 1
    """The other numbers about an evaluation or a model version as a whole."""
    CLASSES = 2
    """Each class's numbers in production."""
    DETAIL = 3
    """The rest that is by class, segment value or candidate threshold."""


def tier_of(metric: Metric[Any], *, is_by_window: bool) -> Tier:
    has_many = metric.by_candidate or bool({*_PART_LABELS, "actual"} & set(metric.labels))
    if is_by_window and has_many:
        return Tier.CLASSES if metric.minimal else Tier.DETAIL
    return Tier.ESSENTIAL if metric.minimal else Tier.OVERALL


def expected_series(metric: Metric[Any], subject: object) -> int:
    """About how many series a metric has, from the number of values that each label takes."""
    if not metric.applies(subject):
        return 0
    if not isinstance(subject, View):
        return 1
    sizes = [_values_of(label, metric, subject) for label in metric.labels]
    if metric.by_candidate:
        own = subject.threshold if subject.settings.task != "multiclass" else None
        sizes.append(len(subject.settings.thresholds) - (own in subject.settings.thresholds))
    return math.prod(sizes)


def _values_of(label: str, metric: Metric[Any], view: View) -> int:
    match label:
        case "cell":
            return 4
        case "beta":
            return len(view.settings.betas)
        case "average":
            return len(AVERAGES)
        case "class":
            return len(view.classes)
        case "segment_value":
            segments = view.made_values if metric.of_predictions else view.segment_values
            return sum(map(len, segments.values()))
        case "actual":
            return len(view.cells.matrix()[0])
    return 1


def part_places(metric: Metric[Any]) -> list[int]:
    """Where a sample of this metric names its part."""
    return [metric.labels.index(label) for label in _PART_LABELS if label in metric.labels]


def parts_by_use(metric: Metric[Any], views: Sequence[View]) -> list[Part]:
    """The parts that a metric is about, those with the most outcomes in these windows first."""
    outcomes: dict[Part, float] = {}
    for view in views:
        for part, count in _outcomes(metric, view):
            outcomes[part] = outcomes.get(part, 0) + count
    return sorted(outcomes, key=lambda part: -outcomes[part])


def _outcomes(metric: Metric[Any], view: View) -> list[tuple[Part, float]]:
    if "class" in metric.labels:
        # With its true negatives, every class would have all the outcomes.
        counts = view.by_class.classes.count(TP, FP, FN).tolist()
        return [((name,), count) for name, count in zip(view.classes, counts, strict=True)]
    segments = view.made_segments if metric.of_predictions else view.segments
    return [
        ((segment, value), count)
        for segment, (values, matrices) in segments.items()
        for value, count in zip(values, matrices.pooled.count(TP, FP, FN, TN).tolist(), strict=True)
        if "segment_value" in metric.labels
    ]


def dropped_series_warning(dropped: int, limit: int | None) -> str:
    return (
        f"about {dropped:,} series are left out to keep within {limit:,}; to export more, raise "
        "`limits.max_series`, and to export less, set `export: minimal` in the evaluation"
    )
