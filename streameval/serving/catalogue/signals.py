"""What can be known before the labels are in."""

from collections.abc import Callable

from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.types import Floats
from streameval.engine.view import View
from streameval.serving.catalogue.metric import (
    WINDOW,
    Metric,
    Samples,
    Section,
    in_production,
    is_binary,
    only,
    single,
)


def _by_segment(
    name: str, help: str, read: Callable[[Confusion], Floats], *, of_predictions: bool = True
) -> Metric[View]:
    def samples(view: View) -> Samples:
        segments = view.made_segments if of_predictions else view.provisional_segments
        for segment, (values, counts) in segments.items():
            for value, number in zip(values, read(counts.pooled).tolist(), strict=True):
                yield segment, value, number

    return Metric(name, help, samples, ("segment", "segment_value"), of_predictions=of_predictions)


_OF_FLAGS: list[Metric[View]] = [
    single(
        "predicted_positive_ratio",
        "Of the predictions made in the window, the share that are positive.",
        lambda view: view.made.flagged_ratio,
        minimal=True,
    ),
    single(
        "estimated_precision",
        "The precision to expect of the predictions made in the window, by their scores.",
        lambda view: view.estimates[0] if view.has_scores else None,
    ),
    single(
        "estimated_recall",
        "The recall to expect of the predictions made in the window, by their scores.",
        lambda view: view.estimates[1] if view.has_scores else None,
    ),
    single(
        "provisional_recall",
        "Under `missing_label: negative`, the recall of the positives reported in the window.",
        lambda view: view.provisional.recall if view.report.has_provisional else None,
        minimal=True,
    ),
    single(
        "provisional_recall_sample_size",
        "The effective sample size of provisional recall.",
        lambda view: view.provisional.recall_sample_size if view.report.has_provisional else None,
        minimal=True,
    ),
    *only(
        lambda view: view.report.has_provisional,
        _by_segment(
            "segment_provisional_recall",
            "`provisional_recall` by segment.",
            lambda matrices: matrices.recall,
            of_predictions=False,
        ),
    ),
    _by_segment(
        "segment_predicted_positive_ratio",
        "The flag rate, `predicted_positive_ratio`, by segment.",
        lambda matrices: matrices.predicted_positive_ratio,
    ),
]
_SIGNALS: list[Metric[View]] = [
    single(
        "predictions",
        "Predictions made in the window, without duplicates, whatever their weights.",
        lambda view: view.predictions,
        minimal=True,
    ),
    _by_segment(
        "segment_predictions",
        "`predictions` by segment.",
        lambda matrices: matrices.count(TN, FP),
    ),
    *only(
        is_binary,
        *map(in_production, _OF_FLAGS),
        single(
            "provisional_positives",
            "The positives behind provisional recall, whatever their weights.",
            lambda view: view.provisional.count(TP, FN) if view.report.has_provisional else None,
            minimal=True,
        ),
    ),
    Metric(
        "label_coverage_ratio",
        "Of the predictions made in the window, the share labelled so far. "
        "`predicted` is positive or negative, and any for several classes.",
        lambda view: view.label_coverage.items(),
        ("predicted",),
        minimal=True,
    ),
    single(
        "label_delay_median_seconds",
        "The median time to the first label, of predictions labelled in the window. Within 2%.",
        lambda view: view.label_delay_seconds(0.5),
    ),
    single(
        "label_delay_p95_seconds",
        "The 95th percentile of the time to the first label. Within 2%.",
        lambda view: view.label_delay_seconds(0.95),
    ),
]

EARLY_SIGNALS = Section[View](
    "Before the labels are in", WINDOW, only(lambda view: view.report.has_predictions, *_SIGNALS)
)
