"""`--gate`: whether what the files show lets a CI job go on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from streameval.config.alerts import limits
from streameval.core.checks.check import FORM_OF, Form
from streameval.core.comparison.differences import Verdict
from streameval.core.comparison.pairing import is_among, label_of
from streameval.engine.comparison import baseline_of, comparisons
from streameval.engine.report import Report
from streameval.errors import ConfigError
from streameval.serving.comparison import summary
from streameval.serving.incidents import message

PASSED, FAILED, UNDECIDED = 0, 3, 4


class Objection(NamedTuple):
    status: int
    why: str


def judge(reports: Sequence[Report], empty_columns: Sequence[str] = ()) -> tuple[int, list[str]]:
    """The exit status, and a line for each reason. A failure outranks what is undecided.

    Raises `ConfigError` if there is no check and no comparison.
    """
    found = [
        Objection(status, f"{report.name}: {why}" if len(reports) > 1 else why)
        for report in reports
        for status, why in (*_of_checks(report), *_of_comparisons(report))
    ]
    found += [Objection(UNDECIDED, f"the column {name} has no score") for name in empty_columns]
    if not (empty_columns or any(map(_asks_anything, reports))):
        spell = reports[0].settings.spell
        floors = " or ".join(spell(f"alerts.min_{rate}") for rate in ("recall", "precision"))
        raise ConfigError(
            f"--gate has nothing to judge; set {floors}, or give two binary or multiclass models"
        )
    status = min((objection.status for objection in found), default=PASSED)
    word = {PASSED: "passed", FAILED: "failed", UNDECIDED: "undecided"}[status]
    return status, [f"gate {word}: {why}" for own, why in found if own == status] or ["gate passed"]


def _asks_anything(report: Report) -> bool:
    """The checks that are on by default look for a change, which rows with no times cannot show."""
    settings, verdicts = report.settings, report.verdicts
    has_checks = report.watermark is not None and bool(verdicts.standings)
    has_floors = any(map(bool, settings.alerts.model_dump(exclude_defaults=True).values()))
    return bool(has_checks or has_floors or verdicts.open or comparisons(report)) or any(
        _of_comparisons(report)
    )


def _has_bounds(report: Report) -> bool:
    asked = limits(report.settings.alerts).keys() - {"scores_stuck"}
    return any(FORM_OF[objective] is Form.BOUND for objective in asked)


def _of_checks(report: Report) -> Iterator[Objection]:
    verdicts = report.verdicts
    for incident in verdicts.open:
        yield Objection(FAILED, message(report, incident))
    if not verdicts.standings and _has_bounds(report):
        yield Objection(UNDECIDED, "there are no outcomes to hold against the floors")
    for (subject, objective), standing in verdicts.standings.items():
        if standing == "undecided":
            why = "cannot be judged" if verdicts.withheld else "has too few outcomes to say"
            yield Objection(UNDECIDED, f"{objective} of {label_of(subject[:2])} {why}")


def _of_comparisons(report: Report) -> Iterator[Objection]:
    """A model that the settings name and the files lack must not pass for want of a verdict."""
    settings, found = report.settings, comparisons(report)
    for shadow in settings.shadow:
        if not any(is_among(model.name, [shadow]) for model in report.models):
            yield Objection(UNDECIDED, f"the shadow {shadow} has no predictions")
    if not found and ("compare" in settings.model_fields_set or settings.shadow):
        named = f"baseline {settings.compare.baseline or 'model'}"
        lacking = "candidate" if baseline_of(report) else named
        yield Objection(UNDECIDED, f"there is no {lacking} to compare with")
    for comparison in found:
        if comparison.verdict in (Verdict.WORSE, Verdict.UNDECIDED):
            status = FAILED if comparison.verdict == Verdict.WORSE else UNDECIDED
            yield Objection(status, summary(comparison))
