"""What the checks have found, as plain values in a report."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from streameval.core.checks.band import Band, Expectation
from streameval.core.checks.check import (
    NEVER,
    Blackout,
    Incident,
    Objective,
    Rate,
    Standing,
    Status,
    Subject,
)
from streameval.core.timeline.excerpt import IncidentCounts
from streameval.core.types import Ints

NEEDS_NO_LABELS: tuple[Objective, ...] = ("scores_stuck", "max_flag_rate_change")


@dataclass(frozen=True)
class Fault:
    """A period in which a problem of the data withheld verdicts. Its fields are saved."""

    problem: str
    message: str
    withholds: tuple[Rate, ...]
    since: int
    spoils_from: int
    """The earliest prediction whose label it may have cost."""
    until: int | None = None

    @property
    def blackout(self) -> Blackout:
        end = NEVER if self.until is None else self.until
        return Blackout(self.spoils_from, end, self.withholds, is_current=self.until is None)


@dataclass(frozen=True, eq=False)
class Verdicts:
    """An evaluation's incidents, and how each of its checks stood when it was last judged."""

    incidents: tuple[Incident, ...] = ()
    """In the order of their detection."""
    statuses: Mapping[tuple[Subject, Objective], Status] = field(default_factory=dict)
    """Of the checks on versions that are still in use."""
    faults: tuple[Fault, ...] = ()
    expectations: Mapping[Rate, Expectation] = field(default_factory=dict)
    counts: Mapping[str, IncidentCounts] = field(default_factory=dict)
    """By id, of the incidents that have ended. They go with the same report's timeline."""

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents if incident.resolved_at is None]

    @property
    def withheld(self) -> frozenset[Rate]:
        """The rates that are not judged now, because of a problem with the data."""
        return frozenset(r for fault in self.faults if fault.until is None for r in fault.withholds)

    @property
    def standings(self) -> dict[tuple[Subject, Objective], Standing]:
        """Of the checks that say whether a whole version is good enough: its bounds, and its
        drop of recall. The other checks only ever object."""
        return {
            (subject, objective): status.standing
            for (subject, objective), status in self.statuses.items()
            if subject.is_whole and objective not in _ONLY_OBJECT
        }

    @property
    def standing(self) -> Standing:
        """Failing if any check fails. Else undecided if a version has too few outcomes to say."""
        if self.open:
            return "failing"
        return "passing" if set(self.standings.values()) == {"passing"} else "undecided"

    def band(self, subject: Subject, rate: Rate, starts: Ints, ends: Ints) -> Band | None:
        """The range that a whole version's rate was expected in, in each of these periods."""
        expectation = self.expectations.get(rate)
        return expectation.band(subject, starts, ends) if expectation else None


_ONLY_OBJECT: tuple[Objective, ...] = (*NEEDS_NO_LABELS, "max_precision_drop", "max_recall_decay")
