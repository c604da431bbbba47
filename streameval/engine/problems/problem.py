"""What a finding and a problem are, and the words that their messages share."""

from dataclasses import dataclass
from typing import Literal, get_args

from streameval.core.checks.check import Rate
from streameval.core.types import DAY, HOUR, MINUTE, SECOND

ProblemName = Literal[
    "predictions_stopped",
    "labels_stopped",
    "labels_not_matching",
    "labels_too_late",
    "classes_not_matching",
    "many_rejections",
    "label_coverage_biased",
    "records_lost",
    "scores_crowded",
    "names_overflowing",
]
PROBLEM_NAMES: tuple[ProblemName, ...] = get_args(ProblemName)
ENOUGH = 30
"""A pattern in fewer events than this may be chance."""


@dataclass(frozen=True)
class Finding:
    """Something to know about an evaluation's data."""

    name: str
    """What it is about, such as `score`."""
    message: str
    """The cause and the cure. Keys and commands are in backticks."""

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


@dataclass(frozen=True)
class Problem(Finding):
    """A finding that alerts: a fault of the data, as opposed to one of a model."""

    name: ProblemName
    unsafe: tuple[Rate, ...] = ()
    """The rates that it could make look worse than they are, and that so get no verdict."""
    since: int | None = None
    """When it began, if that was before it could be told."""
    spoils_from: int | None = None
    """The earliest prediction that it bears on, if that is known."""


def about(duration: float, *, at_least: bool = False) -> str:
    """A duration in the largest unit of which it has at least two, as a config would spell it.

    >>> about(50 * HOUR), about(50 * HOUR, at_least=True), about(100 * MINUTE)
    ('2d', '3d', '100m')
    """
    units = (("d", DAY), ("h", HOUR), ("m", MINUTE))
    name, unit = next((each for each in units if duration >= 2 * each[1]), ("s", SECOND))
    return f"{-(-duration // unit) if at_least else duration // unit:.0f}{name}"


def percent(share: float) -> str:
    """
    >>> percent(0.0075), percent(0.5), percent(0)
    ('0.75%', '50%', '0%')
    """
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
