"""Findings: all that is said about an evaluation's data, in one list.

`check --sample`, the file commands and the service's log each print it in their own way. The
problems among them also have a gauge, an alert and a banner.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from streameval.core.comparison.pairing import label_of
from streameval.engine.findings import classes, names, scores, values
from streameval.engine.findings.values import LabelSample
from streameval.engine.problems import problems_of
from streameval.engine.problems.problem import Finding
from streameval.engine.report import Report
from streameval.engine.view import View

__all__ = ["Finding", "LabelSample", "findings_of"]

_MOST_OF_A_KIND = 3
"""With many model versions, each would say the same."""


def findings_of(report: Report, labels: LabelSample | None = None) -> list[Finding]:
    """The notes, and then the problems. A command that has its input at hand gives `labels`."""
    versions = [View(report, model, report.longest_window) for model in report.models]
    is_binary = report.settings.task == "binary"
    found = [*values.of_labels(report, labels or LabelSample()), *values.lost_digits_of_ids(report)]
    for judge in scores.JUDGES if is_binary else classes.JUDGES:
        found += [*_of_each(judge, versions)][:_MOST_OF_A_KIND]
    found += names.fields_left_out(report)
    return [*found, *names.lookalikes(report), *names.absent_models(report), *problems_of(report)]


def _of_each(judge: Callable[[View], Finding | None], versions: list[View]) -> Iterator[Finding]:
    for view in versions:
        if finding := judge(view):
            model = f" of {label_of(view.subject.name)}" if len(versions) > 1 else ""
            yield replace(finding, name=finding.name + model)
