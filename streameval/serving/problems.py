"""Problems as JSON, for the API, the page and the file commands."""

from collections.abc import Callable

from streameval.core.types import SECOND
from streameval.engine.problems import problems_of
from streameval.engine.report import Report


def describe_problems(report: Report) -> list[dict[str, object]]:
    return [
        {
            "evaluation": report.name,
            "problem": problem.name,
            "message": problem.message,
            "withholds": problem.unsafe,
        }
        for problem in problems_of(report)
    ]


def describe_faults(
    report: Report, as_time: Callable[[int], object] = lambda time: time / SECOND
) -> list[dict[str, object]]:
    """The problems that withheld verdicts and have ended, the oldest first."""
    return [
        {
            "evaluation": report.name,
            "problem": fault.problem,
            "message": fault.message,
            "withholds": fault.withholds,
            "since": as_time(fault.since),
            "until": as_time(fault.until),
        }
        for fault in report.verdicts.faults
        if fault.until is not None
    ]
