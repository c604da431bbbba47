"""Incidents as JSON and in words, for the API, the page and the file commands."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streameval.core.checks.check import FORM_OF, RATE_OF, Ending, Form, Incident, Rate, Subject
from streameval.core.classes import ByClass
from streameval.core.confusion import Confusion
from streameval.core.types import SECOND
from streameval.engine.policy import limits_of, severity
from streameval.engine.report import Report
from streameval.engine.view import View
from streameval.serving.causes import describe_causes
from streameval.serving.page.selection import NoSuchViewError
from streameval.serving.problems import describe_faults, describe_problems

Document = dict[str, Any]
ENDINGS: dict[Ending, str] = {
    "recovered": "It recovered.",
    "worsened": "Then it got clearly worse, which is a new incident.",
    "disproved": "Later labels showed that it had not failed.",
    "new_normal": "It lasted, and is now taken as usual.",
    "replaced": "The version was replaced.",
    "no_outcomes": "Its outcomes stopped.",
    "withheld": "A problem with the data stopped the check.",
    "removed": "The check was changed, or the period was excluded.",
}
RATE_NAMES: dict[Rate, str] = {
    "recall": "recall",
    "precision": "precision",
    "f1": "F1",
    "false_positive_rate": "the false positive rate",
    "amount_recall": "recall by amount",
    "flag_rate": "the flag rate",
    "same_score": "the share of the commonest score",
}


def in_seconds(time: int) -> float:
    return time / SECOND


def describe_incidents(
    report: Report, incidents: Iterable[Incident], as_time: Callable[[int], object] = in_seconds
) -> list[Document]:
    """Files with no times have none here either."""

    def instant(time: int | None) -> object:
        is_timeless = report.watermark is None and report.source is None
        return None if time is None or is_timeless else as_time(time)

    return [
        {
            "id": incident.id,
            "evaluation": report.name,
            "check": incident.objective,
            "model": incident.subject.model,
            "model_version": incident.subject.version,
            "segment": incident.subject.segment,
            "segment_value": incident.subject.segment_value,
            "class": incident.subject.class_name,
            "confused_with": (confusion := _confusion(report, incident)) and confusion.other,
            "severity": severity(report.settings, incident.subject, incident.objective),
            "observed": incident.observed,
            "usual": incident.usual,
            "target": incident.target,
            "sample_size": incident.sample_size,
            "since": instant(incident.since),
            "until": instant(incident.until),
            "detected_at": instant(incident.detected_at),
            "resolved_at": instant(incident.resolved_at),
            "ending": incident.ending,
            "message": message(report, incident),
            **describe_causes(report, incident),
        }
        for incident in incidents
    ]


def list_incidents(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """`/api/v1/incidents`: the open ones, then the others, each the newest first."""
    chosen = [report for report in reports if query.get("evaluation") in (None, report.name)]
    if not chosen:
        raise NoSuchViewError(f"there is no evaluation {query['evaluation']!r}")
    found = [each for r in chosen for each in describe_incidents(r, reversed(r.verdicts.incidents))]
    found.sort(key=lambda each: (each["resolved_at"] is not None, -(each["detected_at"] or 0)))
    return {
        "incidents": found,
        "problems": [each for report in chosen for each in describe_problems(report)],
        "past_problems": [each for report in chosen for each in describe_faults(report)],
    }


def rate_in_words(report: Report, subject: Subject, rate: Rate) -> str:
    """Such as "Macro recall of xgb 7 for country = BR"."""
    model, version, segment, value, class_name = subject
    # Where events name no model, it has the name of the evaluation.
    name = model if model != report.name else version and "version"
    about = f" of {name} {version}".rstrip() if name else ""
    if segment is not None:
        about += f" for {segment} = {value}"
    if class_name is not None:
        about += f" for class {class_name}"
    return rate_name(report, subject, rate) + about


def rate_name(report: Report, subject: Subject, rate: Rate) -> str:
    """Such as "Macro recall"."""
    words = RATE_NAMES[rate]
    if report.settings.task != "binary" and subject.class_name is None and rate != "same_score":
        words = f"{'macro' if subject.segment is None else 'micro'} {words}"
    return words[0].upper() + words[1:]


def percent(share: float) -> str:
    """
    >>> percent(0.8), percent(0.00412), percent(0)
    ('80.0%', '0.41%', '0.0%')
    """
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def message(report: Report, incident: Incident) -> str:
    """What is wrong and where. Its times are left to the reader's own zone."""
    form, verb = FORM_OF[incident.objective], "was" if incident.ending else "is"
    rate = rate_in_words(report, incident.subject, incident.rate)
    if incident.ending == "disproved":
        return f"{rate} seemed to fail, but with later labels it was {percent(incident.observed)}."
    usual = "" if incident.usual is None else percent(incident.usual)
    if incident.objective == "scores_stuck":
        against = "where scores used to vary"
    elif form is Form.BOUND:
        side = "above the limit" if incident.is_rise else "below the floor"
        against = f"{side} of {100 * incident.target:g}%"
    elif form is Form.DECAY:
        against = f"against {usual} in its first 28 days"
    else:
        against = f"against a usual {usual}"
    if confusion := _confusion(report, incident):
        is_recall = incident.rate == "recall"
        how = "mostly" if confusion.share > 0.5 else "most often"
        way, errors = ("sent to", "misses") if is_recall else ("taken from", "false alarms")
        against += (
            f", {how} {way} {confusion.other} "
            f"({confusion.share:.0%} of its {errors} in the window {confusion.window})"
        )
    finding = f"{rate} {verb} {percent(incident.observed)}"
    return f"{finding}, {against}." + (f" {ENDINGS[incident.ending]}" if incident.ending else "")


class _Confusion(NamedTuple):
    """The class on the other side of most of a class's errors in a window, and its share."""

    other: str
    share: float
    window: str


def _confusion(report: Report, incident: Incident) -> _Confusion | None:
    """Of an open incident's class, in the longest window that lies within it, or the shortest."""
    subject, lengths = incident.subject, report.lengths
    models = [model for model in report.models if model.name == subject[:2]]
    is_current = models and incident.resolved_at is None
    if not (subject.class_name and report.settings.task == "multiclass" and is_current):
        return None
    lasted = (report.watermark or 0) - incident.since
    windows = sorted(lengths, key=lambda window: lengths[window] or math.inf)
    within = [window for window in windows if (lengths[window] or math.inf) <= lasted]
    window = within[-1] if within else windows[0]
    view = View(report, models[0], window)
    actual, predicted, weight = view.cells.confusions()
    own, other = (actual, predicted) if incident.rate == "recall" else (predicted, actual)
    cells = np.flatnonzero(own == view.place_of(subject.class_name))
    if not len(cells):
        return None
    return _Confusion(view.classes[other[cells[0]]], weight[cells[0]] / weight[cells].sum(), window)


def describe_floors(
    view: View,
    matrix: Confusion | ByClass,
    part: tuple[str, str] | None = None,
    class_name: str | None = None,
) -> Document:
    """By rate, the floor of a version, or of its segment value or class, and how `matrix` stands.

    Only an incident says that a rate is below its floor.
    """
    verdicts = view.report.verdicts
    subject = Subject(view.model, view.version, *(part or ()))._replace(class_name=class_name)
    failing = {each.objective for each in verdicts.open if each.subject == subject}
    lower = {"recall": matrix.recall_bounds[0], "precision": matrix.precision_bounds[0]}
    floors: Document = {}
    for objective, floor in limits_of(view.settings, subject).items():
        if objective not in ("min_recall", "min_precision"):
            continue
        rate = RATE_OF[objective]
        if objective in failing:
            standing = "below"
        elif rate in verdicts.withheld:
            standing = "withheld"
        else:
            standing = "above" if lower[rate] >= floor else "undecided"
        floors[rate] = {"floor": floor, "standing": standing}
    return floors
