"""`/api/v1/checks`: how each check stands, and why, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from streameval.config.values import format_duration, instant_text
from streameval.core.checks.check import (
    FORM_OF,
    RATE_OF,
    WATCHES,
    Form,
    Incident,
    Objective,
    Standing,
    Status,
    Subject,
)
from streameval.core.comparison.pairing import is_among, label_of
from streameval.core.dictionary import OTHER
from streameval.engine.incumbency import incumbents_first, is_serving
from streameval.engine.paging import leaders
from streameval.engine.policy import limits_of, severity
from streameval.engine.report import ModelVersion, Report
from streameval.engine.verdicts import NEEDS_NO_LABELS
from streameval.engine.view import View
from streameval.serving.incidents import (
    Document,
    in_seconds,
    message,
    percent,
    rate_name,
)
from streameval.serving.page.selection import choose, select_report

_NO_STATUS = Status("too_few", math.nan, math.nan, 0, None)
_COUNTED = {
    "recall": "actual positive",
    "precision": "flagged outcome",
    "f1": "positive or flagged outcome",
    "false_positive_rate": "actual negative",
    "amount_recall": "actual positive",
    "flag_rate": "prediction",
    "same_score": "score",
}
"""By rate, what it is a share of."""


class Check(NamedTuple):
    """One objective of one subject, with what the judge last said of it."""

    subject: Subject
    objective: Objective
    limit: float
    status: Status
    model: ModelVersion | None
    """None while no model has been seen."""


def list_checks(reports: Sequence[Report], query: Mapping[str, str]) -> Document:
    """Of one evaluation, or of those of its versions that `model` and `version` name."""
    report = select_report(reports, query)
    models = incumbents_first(report)
    for place, key in enumerate(("model", "version")):
        if key in query:
            name = choose(query, key, [model.name[place] for model in models])
            models = [model for model in models if model.name[place] == name]
    usual_since = report.settings.alerts.usual_since
    return {
        "checks": _described(report, models),
        "excluded": [
            {"from": in_seconds(each.start), "to": in_seconds(each.end), "reason": each.reason}
            for each in report.settings.exclude
        ],
        "usual_since": None if usual_since is None else in_seconds(usual_since),
    }


def _described(report: Report, models: Sequence[ModelVersion]) -> list[Document]:
    """A failing check has the figures of its incident, and any other those of the latest cases."""
    failing = {(each.subject, each.objective): each for each in report.verdicts.open}
    followed, documents = leaders(report), []
    for check in _checks(report, models):
        subject, status = check.subject, check.status
        incident = failing.get((subject, check.objective))
        leader = incident and followed.get(incident.id)
        observed, expected, since = status.observed, status.expected, status.since
        if incident:
            observed, since = incident.observed, incident.since
            expected = math.nan if incident.usual is None else incident.usual
            standing, reason = "failing", _why_failing(report, incident, leader)
        else:
            standing, reason = _standing(report, check)
        documents.append(
            {
                "evaluation": report.name,
                "check": check.objective,
                "model": check.model and subject.model,
                "model_version": check.model and subject.version,
                "segment": subject.segment,
                "segment_value": subject.segment_value,
                "class": subject.class_name,
                "severity": severity(report.settings, subject, check.objective),
                "limit": None if check.objective == "scores_stuck" else check.limit,
                "standing": standing,
                "observed": observed,
                "expected": check.limit if _is_bound(check.objective) else expected,
                "since": None if since is None or report.watermark is None else in_seconds(since),
                "reason": reason,
                "incident": incident and incident.id,
                "follows": leader and leader.id,
            }
        )
    return documents


def unjudged_periods(report: Report) -> Iterator[str]:
    """A sentence for each period that the checks passed over, for the file commands."""
    for period in report.settings.exclude:
        start, end = instant_text(period.start), instant_text(period.end)
        yield f"Excluded from {start} to {end}" + (f": {period.reason}" if period.reason else ".")
    if (usual_since := report.settings.alerts.usual_since) is not None:
        yield f"A new level was accepted from {instant_text(usual_since)}."
    for fault in report.verdicts.faults:
        if fault.until is not None:
            yield (
                f"No verdict on {' or '.join(fault.withholds)} from {instant_text(fault.since)} "
                f"to {instant_text(fault.until)}, because of {fault.problem}."
            )


def why_not_measured(report: Report) -> str | None:
    """None if each model that serves has a version whose recent outcomes are being judged.

    A new version beside a measured one does not count against its model, nor does a shadow.
    """
    serving = [model for model in incumbents_first(report) if is_serving(report, model)]
    if not serving:
        return "No model has predictions in any window."
    live = [model for model in serving if not is_among(model.name, report.settings.shadow)]
    by_model: dict[str, list[Check]] = {}
    for model in live or serving:
        own = _of_subject(report, Subject(*model.name), model)
        by_model.setdefault(model.name[0], []).extend(
            check for check in own if check.objective not in NEEDS_NO_LABELS
        )
    for checks in by_model.values():
        if not checks:
            return "Every check that needs labels is turned off."
        # A model that flags plenty can have too few positives to tell of its recall.
        checks = [each for each in checks if RATE_OF[each.objective] == "recall"] or checks
        if all(
            each.status.reason in ("too_few", "stale", "waiting", "withheld") for each in checks
        ):
            name = label_of(checks[0].subject[:2])
            return f"{name}: " * (len(serving) > 1) + _standing(report, checks[0])[1]
    return None


def _checks(report: Report, models: Sequence[ModelVersion]) -> Iterator[Check]:
    """Each version's own, then those of its segment values and classes."""
    if not models:
        yield from _of_subject(report, Subject("", ""), None)
    judged: dict[tuple[str, ...], list[Subject]] = {}
    for subject, _ in report.verdicts.statuses:
        judged.setdefault(subject[:2], []).append(subject)
    for model in models:
        view, whole = View(report, model, report.longest_window), Subject(*model.name)
        subjects = [whole]
        for segment, values in (*view.made_values.items(), *view.segment_values.items()):
            subjects += [whole._replace(segment=segment, segment_value=v) for v in values]
        if not view.is_binary:
            subjects += [whole._replace(class_name=name) for name in view.classes]
        # A value that is shown as `__other__` is still judged under its own name.
        subjects = [each for each in subjects if OTHER not in each[2:]]
        for subject in dict.fromkeys([*subjects, *judged.get(model.name, ())]):
            yield from _of_subject(report, subject, model)


def _of_subject(report: Report, subject: Subject, model: ModelVersion | None) -> Iterator[Check]:
    for objective, limit in limits_of(report.settings, subject).items():
        status = report.verdicts.statuses.get((subject, objective), _NO_STATUS)
        yield Check(subject, objective, limit, status, model)


def _why_failing(report: Report, incident: Incident, leader: Incident | None) -> str:
    if leader is None:
        return message(report, incident)
    return (
        f"{message(report, incident)} It is taken for the same fault as the incident of "
        f"`{leader.objective}`, so it sends no notification of its own."
    )


def _standing(report: Report, check: Check) -> tuple[Standing, str]:
    """Of a check that has no open incident of its own."""
    status, rate, settings = check.status, RATE_OF[check.objective], report.settings
    counted = _COUNTED[rate]
    if why := _why_not_judged(report, check):
        return "undecided", why
    match status.reason:
        case "covered" | "incident":
            own = (e for e in report.verdicts.open if (e.subject, e.rate) == (check.subject, rate))
            names = " and ".join(f"`{each.objective}`" for each in own)
            return "undecided", f"It is not judged apart while {names} has an open incident."
        case "withheld":
            faults = (f for f in report.verdicts.faults if f.until is None)
            names = " and ".join(f"`{fault.problem}`" for fault in faults)
            return "undecided", f"There is no verdict while the data has the problem {names}."
        case "waiting":
            return "undecided", (
                f"It waits until the version is {format_duration(settings.label_wait)} old, which "
                "is `label_wait`, since one class is often labelled before the other."
            )
        case "too_few":
            so_far = _many(status.outcomes, counted) if status.outcomes else f"no {counted}s"
            needed = max(settings.alerts.min_positives, 1)
            unexcluded = " outside the excluded periods" * bool(settings.exclude)
            return "undecided", f"It has seen {so_far}{unexcluded}, and needs {needed:,}."
        case "stale":
            return "undecided", f"There are too few recent {counted}s to judge."
    return _of_figures(report, check)


def _why_not_judged(report: Report, check: Check) -> str | None:
    """Where the judge's own reason would mislead, or it has given none."""
    if check.model is None:
        return "No model has predictions in any window."
    if check.objective in NEEDS_NO_LABELS and not report.has_predictions:
        return "It needs the predictions, and this Flink job sends only outcomes. Print a new one."
    if report.watermark is None and report.source is None and not _is_bound(check.objective):
        return "It looks for a change, which rows with no times cannot show."
    if check.status is not _NO_STATUS:
        return None
    if check.subject.model == OTHER:
        return "The versions past `limits.max_models` are not judged together."
    if not is_serving(report, check.model):
        return "The version has stopped predicting, and is no longer judged."
    if not report.verdicts.statuses:
        return "Nothing has been judged yet."
    return None


def _of_figures(report: Report, check: Check) -> tuple[Standing, str]:
    """Of a check that is being judged, and has found no proof against its subject."""
    status, rate, form = check.status, RATE_OF[check.objective], FORM_OF[check.objective]
    verb = "is roughly" if rate == "same_score" else "is"
    found = (
        f"{rate_name(report, check.subject, rate)} {verb} {percent(status.observed)} "
        f"over the latest {_many(status.outcomes, _COUNTED[rate])}"
    )
    if _is_bound(check.objective):
        return status.standing, f"{found}{_against_bound(check)}"
    if math.isnan(status.expected):
        what = "the first 28 days are not over" if form is Form.DECAY else "none is usual yet"
        return "undecided", f"{found}, but there is nothing to hold that against, as {what}."
    usual, points = percent(status.expected), _many(100 * check.limit, "point")
    against = {
        Form.DROP: f"a usual {usual}. No drop of over {points} is proven",
        Form.DECAY: f"{usual} in its first 28 days. No loss of over {points} is proven",
        Form.FACTOR: f"a usual {usual}. No change by over a factor of {check.limit:g} is proven",
        Form.BOUND: f"a usual {usual}. No one score is proven to have taken over",
    }
    return status.standing, f"{found}, against {against[form]}."


def _against_bound(check: Check) -> str:
    is_ceiling = next(w.is_ceiling for w in WATCHES if check.objective in w.objectives)
    bound = f"the {'limit' if is_ceiling else 'floor'} of {100 * check.limit:g}%"
    wrong_side, excess = "above" if is_ceiling else "below", check.status.observed - check.limit
    is_within = excess <= 0 if is_ceiling else excess >= 0
    if check.status.reason == "holds" and is_within:
        return f", which meets {bound}."
    if check.status.reason == "holds":
        return f", which is {wrong_side} {bound}, but over a longer period it meets it."
    if is_within:
        return f", but over a longer period it is {wrong_side} {bound}. No failure is proven."
    return f", which is {wrong_side} {bound}. No failure is proven."


def _is_bound(objective: Objective) -> bool:
    """Whether its limit is a rate."""
    return FORM_OF[objective] is Form.BOUND and objective != "scores_stuck"


def _many(number: float, noun: str) -> str:
    """
    >>> _many(1, "point"), _many(2.5, "point"), _many(1234567.0, "score")
    ('1 point', '2.5 points', '1,234,567 scores')
    """
    return f"{number:,.10g} {noun}{'s' * (number != 1)}"
