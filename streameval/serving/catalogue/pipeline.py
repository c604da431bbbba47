"""The configuration as gauges, and the health of what feeds the counts."""

import math

from streameval.core.advice import number_text
from streameval.core.types import SECOND
from streameval.decoding.columns import Reason
from streameval.engine.report import Report
from streameval.engine.scores import short_thresholds
from streameval.engine.view import View, fill_ratio, segment_fill_ratios
from streameval.serving.catalogue.metric import (
    EVALUATION,
    VERSION,
    Metric,
    Samples,
    Section,
    single,
    threshold_text,
)


def _evaluation_info(report: Report) -> Samples:
    settings = report.settings
    join = "flink" if not report.joined_here else "here" if settings.labels else "upstream"
    yield settings.missing_label, settings.window_by, str(settings.weighted).lower(), join, 1


def _window_seconds(report: Report) -> Samples:
    for window, length in report.settings.window_lengths.items():
        yield window, math.inf if length is None else length / SECOND


def _rejected(report: Report) -> Samples:
    for stream, totals in report.streams.items():
        for reason in Reason:
            yield stream, reason.value, totals.rejected.get(reason, 0)


def _last_events(report: Report) -> Samples:
    for stream, totals in report.streams.items():
        if totals.last_event is not None:
            yield stream, totals.last_event / SECOND


def _short_thresholds(report: Report) -> Samples:
    for window in report.settings.windows:
        for threshold, share in short_thresholds(report, window).items():
            yield window, number_text(threshold), share


def _segment_fill_ratios(report: Report) -> Samples:
    for window in report.settings.windows:
        for segment, share in segment_fill_ratios(report, window).items():
            yield window, segment, share


def _lags(report: Report) -> Samples:
    for (topic, number), lag in report.source.lags.items() if report.source else ():
        yield topic, str(number), lag


VERSIONS = Section[View](
    "About each model version",
    VERSION,
    [
        Metric(
            "production_threshold_info",
            "1. Lets a query pick the production threshold without naming it.",
            lambda view: [(threshold_text(view.threshold), 1)],
            ("threshold",),
            minimal=True,
        ),
        single(
            "model_first_seen_timestamp_seconds",
            "The time of the version's earliest prediction.",
            lambda view: view.subject.first_seen / SECOND,
            minimal=True,
        ),
    ],
)

SETTINGS = Section[Report](
    "The configuration, for alert rules and dashboards",
    EVALUATION,
    [
        Metric(
            "objective",
            "Each number directly under `alerts`.",
            lambda report: [(k, v) for k, v in report.settings.alerts if type(v) in (int, float)],
            ("kind",),
            minimal=True,
        ),
        Metric(
            "evaluation_info",
            "1. `join` is here, upstream for already joined records, or flink.",
            _evaluation_info,
            ("missing_label", "window_by", "weighted", "join"),
            minimal=True,
        ),
        Metric(
            "window_seconds",
            "The window's length. +Inf for all.",
            _window_seconds,
            ("window",),
            minimal=True,
        ),
        single(
            "label_wait_seconds",
            "The setting `label_wait`.",
            lambda report: report.settings.label_wait / SECOND,
            minimal=True,
        ),
    ],
)

PIPELINE = Section[Report](
    "About the pipeline",
    EVALUATION,
    [
        Metric(
            "events_total",
            "Accepted events, duplicates included. `stream` is predictions or labels.",
            lambda report: [(stream, totals.events) for stream, totals in report.streams.items()],
            ("stream",),
            minimal=True,
        ),
        Metric(
            "rejected_events_total",
            "Events that changed no count, by reason.",
            _rejected,
            ("stream", "reason"),
            minimal=True,
        ),
        Metric(
            "ignored_values_total",
            "Unusable values of an optional field. Their events count wherever it is not needed.",
            lambda report: [
                (name, field, count)
                for name, totals in report.streams.items()
                for field, count in sorted(totals.ignored.items())
            ],
            ("stream", "field"),
            needs_events=True,
        ),
        Metric(
            "duplicate_events_total",
            "Repeated predictions, and labels that repeat the class of the one before.",
            lambda report: [(name, totals.duplicates) for name, totals in report.streams.items()],
            ("stream",),
            needs_events=True,
        ),
        single(
            "corrected_labels_total",
            "Labels whose class differs from that of the one before.",
            lambda report: report.corrected_labels,
            needs_events=True,
        ),
        single(
            "lost_records_total",
            "Records that Kafka deleted before they were read.",
            lambda report: report.lost_records,
            minimal=True,
        ),
        Metric(
            "labels",
            "Labels dated in the window.",
            lambda report: [(w, report.labels(w)[0]) for w in report.settings.windows],
            ("window",),
            needs_events=True,
            minimal=True,
        ),
        Metric(
            "unmatched_labels",
            "Labels dated in the window that have no prediction so far.",
            lambda report: [(w, report.labels(w)[1]) for w in report.settings.windows],
            ("window",),
            needs_events=True,
            minimal=True,
        ),
        single(
            "pending_predictions",
            "Predictions that are still waiting for a label.",
            lambda report: report.pending_predictions,
            needs_events=True,
        ),
        single(
            "window_end_timestamp_seconds",
            "The watermark, at which every window ends. Absent until each partition has a clock.",
            lambda report: None if report.watermark is None else report.watermark / SECOND,
            minimal=True,
        ),
        Metric(
            "last_event_timestamp_seconds",
            "The time of the newest accepted event. Absent until there is one.",
            _last_events,
            ("stream",),
            minimal=True,
        ),
        Metric(
            "window_fill_ratio",
            "How much of the window has been observed under the present settings.",
            lambda report: [(w, fill_ratio(report, w)) for w in report.settings.windows],
            ("window",),
            minimal=True,
        ),
        Metric(
            "threshold_fill_ratio",
            "The same for a threshold that an edit added, while the others have more history.",
            _short_thresholds,
            ("window", "threshold"),
        ),
        Metric(
            "segment_fill_ratio",
            "The share of the window's outcomes that a segment has. Under 1 only after an edit.",
            _segment_fill_ratios,
            ("window", "segment"),
        ),
        single(
            "source_up",
            "1 while Kafka, the topics and any Schema Registry can be read, else 0.",
            lambda report: report.source.problem is None if report.source else None,
            minimal=True,
        ),
        Metric(
            "consumer_lag_records",
            "Offsets between the last commit and the partition's end.",
            _lags,
            ("topic", "partition"),
        ),
        single(
            "clock_skew_seconds",
            "A jump of the wall clock that is not believed yet. Normally 0.",
            lambda report: report.source.clock_skew_seconds if report.source else None,
        ),
    ],
)

DROPPED_SERIES = Metric[int](
    "dropped_series",
    "About how many of its series `limits.max_series` leaves out. Absent if that is false.",
    lambda count: [(count,)],
    minimal=True,
)
