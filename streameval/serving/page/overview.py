"""`/api/v1/evaluations`: what there is to look at, and how each pipeline is doing."""

from collections.abc import Sequence
from typing import Any

from streameval.core.types import DAY, SECOND
from streameval.engine.incumbency import incumbents_first, is_serving
from streameval.engine.past.spans import Past
from streameval.engine.past.subjects import model_versions
from streameval.engine.report import Report
from streameval.engine.view import fill_ratio
from streameval.serving.checks import why_not_measured
from streameval.serving.incidents import describe_incidents
from streameval.serving.problems import describe_problems

Document = dict[str, Any]


def describe_evaluations(reports: Sequence[Report]) -> Document:
    return {"evaluations": [_evaluation(report) for report in reports]}


def is_timeless(report: Report) -> bool:
    """Whether the report is of files with no times."""
    times = [totals.last_event for totals in report.streams.values()]
    return report.source is None and not any(times)


def _has_dates(report: Report) -> bool:
    """Whether a stream seems to give dates with no time, which are read as midnight in UTC."""
    latest = [totals.last_event for totals in report.streams.values() if totals.last_event]
    return any(time % DAY == 0 for time in latest)


def _evaluation(report: Report) -> Document:
    settings = report.settings
    return {
        "name": report.name,
        "time": _instant(report, report.watermark),
        "has_dates": _has_dates(report),
        "tags": settings.tags,
        "incidents": describe_incidents(report, report.verdicts.open),
        "problems": describe_problems(report),
        "not_measured": why_not_measured(report),
        "models": [
            {
                "model": model.name[0],
                "version": model.name[1],
                "serving": is_serving(report, model),
                "last_prediction_time": _instant(report, model.last_seen),
            }
            for model in incumbents_first(report)
        ],
        "longest_window": report.longest_window,
        "timeline": _timeline(Past.of(report)),
        "windows": [_window(report, window) for window in settings.windows],
        "settings": {
            "task": settings.task,
            "label_wait_seconds": settings.label_wait / SECOND,
            "missing_label": settings.missing_label,
            "positive_when": settings.positive_when,
            "score_range": settings.score_range,
            "betas": settings.betas,
            "costs": settings.costs and settings.costs.model_dump(),
            "alerts": settings.alerts.model_dump(),
            "examples": settings.examples,
            "is_searched": report.is_searched,
            "weighted": settings.weighted,
            "has_amounts": settings.has_amounts,
            "already_joined": settings.labels is None,
        },
        "pipeline": _pipeline(report),
    }


def _timeline(past: Past) -> Document | None:
    if past.held is None:
        return None
    versions = [each for each in model_versions(past).values() if each.last_seen >= past.held.start]
    return {
        "from": past.held.start // SECOND,
        "to": past.held.end // SECOND,
        "segments": [*past.legend.segments],
        "models": [{"model": each.name[0], "version": each.name[1]} for each in versions],
    }


def _window(report: Report, window: str) -> Document:
    length = report.settings.window_lengths[window]
    labels, unmatched = report.labels(window) if report.joined_here else (None, None)
    return {
        "name": window,
        "seconds": None if length is None or is_timeless(report) else length / SECOND,
        "fill_ratio": fill_ratio(report, window),
        "labels": labels,
        "unmatched_labels": unmatched,
    }


def _pipeline(report: Report) -> Document:
    source, joined_here = report.source, report.joined_here
    streams = {
        name: {
            "events": totals.events,
            "duplicates": totals.duplicates if joined_here else None,
            "rejected": totals.rejected,
            "last_event_time": _instant(report, totals.last_event),
        }
        for name, totals in report.streams.items()
    }
    return {
        "source": source
        and {
            "problem": source.problem,
            "clock_skew_seconds": source.clock_skew_seconds,
            "lag_records": sum(source.lags.values()) if source.lags else None,
        },
        "joined_here": joined_here,
        "streams": streams,
        "pending_predictions": report.pending_predictions if joined_here else None,
        "corrected_labels": report.corrected_labels if joined_here else None,
        "lost_records": report.lost_records,
    }


def _instant(report: Report, time: int | None) -> float | None:
    return None if time is None or is_timeless(report) else time / SECOND
