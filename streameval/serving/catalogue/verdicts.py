"""The verdicts of the checks."""

from collections.abc import Callable

from streameval.core.checks.check import Incident, Objective, Subject
from streameval.core.types import SECOND
from streameval.engine.paging import leaders
from streameval.engine.policy import limits_of, severity
from streameval.engine.problems import PROBLEM_NAMES, problems_of
from streameval.engine.report import Report
from streameval.serving.catalogue.metric import EVALUATION, Metric, Samples, Section
from streameval.serving.causes import cause_label
from streameval.serving.checks import why_not_measured

_LABELS = ("model", "model_version", "check", "segment", "segment_value", "class", "severity")


def _labels(report: Report, subject: Subject, objective: Objective) -> tuple[str, ...]:
    model, version, *part = (name or "" for name in subject)
    return model, version, objective, *part, severity(report.settings, subject, objective)


def _failing(report: Report) -> Samples:
    wholes = [Subject(*model.name) for model in report.models]
    failing = {(whole, name): 0 for whole in wholes for name in limits_of(report.settings, whole)}
    failing |= {(incident.subject, incident.objective): 1 for incident in report.verdicts.open}
    return [(*_labels(report, *check), value) for check, value in failing.items()]


def _causes(report: Report) -> Samples:
    known = {(e.subject, e.objective): cause_label(report, e) for e in report.verdicts.open}
    return [(*_labels(report, *check), *cause, 1) for check, cause in known.items() if cause]


def _problems(report: Report) -> Samples:
    found = {problem.name for problem in problems_of(report)}
    return [(name, int(name in found)) for name in PROBLEM_NAMES]


def _follows(report: Report) -> Samples:
    followers = leaders(report)
    by_check = {(each.subject, each.objective): each.id for each in report.verdicts.open}
    return [(*_labels(report, *check), int(key in followers)) for check, key in by_check.items()]


def _while_failing(
    name: str, help: str, read: Callable[[Incident], float | None]
) -> Metric[Report]:
    def samples(report: Report) -> Samples:
        values = {(each.subject, each.objective): read(each) for each in report.verdicts.open}
        return [(*_labels(report, *check), v) for check, v in values.items() if v is not None]

    return Metric(name, help, samples, _LABELS, minimal=True, tagged=True)


VERDICTS = Section[Report](
    "Verdicts",
    EVALUATION,
    [
        Metric(
            "check_failing",
            "1 while the check has an open incident, else 0. For a segment value or a class, "
            "there only while 1. This and the next seven have the evaluation's tags too.",
            _failing,
            _LABELS,
            tagged=True,
            minimal=True,
        ),
        _while_failing(
            "check_observed",
            "While a check fails, its rate since the fall began.",
            lambda incident: incident.observed,
        ),
        _while_failing(
            "check_target",
            "While a check fails, its bound, or the worst rate that its limit allows.",
            lambda incident: incident.target,
        ),
        _while_failing(
            "check_usual",
            "While a check fails, the rate that was expected, if there is a healthy past.",
            lambda incident: incident.usual,
        ),
        _while_failing(
            "check_sample_size",
            "While a check fails, the effective sample size of its observed rate.",
            lambda incident: incident.sample_size,
        ),
        _while_failing(
            "check_since_timestamp_seconds",
            "While a check fails, when the fall is estimated to have begun.",
            lambda incident: incident.since / SECOND,
        ),
        _while_failing(
            "check_worsenings",
            "While a check fails, how many times its fall has got clearly worse and paged again.",
            lambda incident: incident.worsenings,
        ),
        Metric(
            "check_follows",
            "While a check fails, 1 if another incident of the same fault was told before it.",
            _follows,
            _LABELS,
            minimal=True,
            tagged=True,
        ),
        Metric(
            "check_cause_info",
            "1 while a check fails and its cause is known. `cause` is the first slice, or "
            "`everywhere`. `kind` is `worse`, `new`, `grew`, `weak` or `everywhere`.",
            _causes,
            (*_LABELS, "cause", "kind"),
            minimal=True,
        ),
        Metric(
            "measured",
            "1 while each model that serves has enough recent outcomes to be judged, else 0.",
            lambda report: [(int(why_not_measured(report) is None),)],
            minimal=True,
        ),
        Metric(
            "problem",
            "1 while the data has this problem, else 0. It has the evaluation's tags too. The page "
            "and `/api/v1/incidents` give its cause and its cure.",
            _problems,
            ("problem",),
            minimal=True,
            tagged=True,
        ),
        Metric(
            "page_info",
            "1. `url` is `http.external_url`, from which the alerts make their links.",
            lambda report: [(report.external_url or "", 1)],
            ("url",),
            minimal=True,
        ),
    ],
)
