"""Whether the numbers can be trusted: the replicas, the streams and the join."""

from typing import Any

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.frame import framed, target_variables, window_variable
from deploy.grafana.incidents import problem_panel
from deploy.grafana.panels import lines
from deploy.grafana.queries import SCOPE, WINDOW

_EVALUATION = "namespace, job, evaluation"
_STREAM = f"{_EVALUATION}, stream"
_NAME = "{{namespace}} {{evaluation}}"
_STREAM_NAME = _NAME + " {{stream}}"
_REPLICA_NAME = "{{evaluation}} on {{instance}}"


def _replicas() -> list[Any]:
    lag = f"sum without (topic, partition) ({SCOPE.raw('consumer_lag_records')})"
    shown = {
        "Age of the numbers": (
            "How far the watermark is behind. Normally seconds.",
            SCOPE.delay,
            "s",
        ),
        "Consumer lag": ("Records not read yet.", lag, "short"),
        "Kafka readable": ("0 while it cannot be read.", SCOPE.raw("source_up"), "none"),
        "Clock skew": (
            "A clock jump that is not believed yet.",
            SCOPE.raw("clock_skew_seconds"),
            "s",
        ),
    }
    return [
        lines(title, about, {_REPLICA_NAME: query}, unit, span=6)
        for title, (about, query, unit) in shown.items()
    ]


def _streams() -> list[Any]:
    now, last = SCOPE.raw("window_end_timestamp_seconds"), SCOPE.raw("last_event_timestamp_seconds")
    silence = SCOPE.one_replica(f"{now} - ignoring (stream) group_right () {last}", _STREAM)
    rejected = SCOPE.per_second("rejected_events_total", by=f"{_STREAM}, reason")
    reasons_or_none = f"{rejected} > 0 or sum by ({_STREAM}) ({rejected}) == 0"
    return [
        lines(
            "Events",
            "Accepted events, duplicates included.",
            {_STREAM_NAME: SCOPE.per_second("events_total", by=_STREAM)},
            "cps",
        ),
        lines(
            "Silence",
            "From each stream's newest event to the watermark.",
            {_STREAM_NAME: silence},
            "s",
        ),
        lines(
            "Rejected",
            "Events that changed no count, by reason. The log has examples.",
            {_STREAM_NAME + " {{reason}}": reasons_or_none},
            "cps",
        ),
        lines(
            "Duplicates and corrections",
            "Neither adds to a count.",
            {
                f"{_STREAM_NAME} repeated": SCOPE.per_second("duplicate_events_total", by=_STREAM),
                f"{_NAME} labels corrected": SCOPE.per_second(
                    "corrected_labels_total", by=_EVALUATION
                ),
            },
            "cps",
            span=12,
        ),
        lines(
            "Lost records",
            "Deleted by Kafka before they were read, since the state began.",
            {_REPLICA_NAME: SCOPE.raw("lost_records_total")},
            "short",
            span=12,
        ),
        lines(
            "Series left out",
            "Detail that `limits.max_series` keeps from Prometheus.",
            {_REPLICA_NAME: f"{SCOPE.raw('dropped_series')} or 0 * {SCOPE.raw('source_up')}"},
            "short",
            span=24,
        ),
    ]


def _join() -> list[Any]:
    def each(metric: str, *matchers: str) -> str:
        return SCOPE.gauge(metric, *matchers, by=_EVALUATION)

    return [
        lines(
            "Labels with no prediction",
            "Of the labels in the window. A rise means changed ids or missing predictions.",
            {_NAME: f"{each('unmatched_labels', WINDOW)} / {each('labels', WINDOW)}"},
        ),
        lines(
            "Predictions waiting",
            "Those with no label whose wait is not over.",
            {_NAME: each("pending_predictions")},
            "short",
        ),
        lines(
            "Window filled",
            "How much of the window has been observed under the present settings.",
            {_REPLICA_NAME: SCOPE.raw("window_fill_ratio", WINDOW)},
        ),
    ]


def pipeline() -> Dashboard:
    variables = [*target_variables(many=True), window_variable()]
    rows = {
        "Problems": [problem_panel()],
        "Replicas": _replicas(),
        "Streams": _streams(),
        "The join": _join(),
    }
    return framed("pipeline", "Pipeline", variables, rows)
