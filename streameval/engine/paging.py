"""Which of a fault's incidents is told to people, so that one fault gives one notification.

Stuck scores take the flag rate, recall and precision with them, in an order that depends on the
traffic and the labels. Whichever can be told first leads, and the others follow it.
"""

from collections import defaultdict

from streameval.core.checks.check import NEVER, RATE_OF, Incident, Objective, Rate, Subject
from streameval.core.types import LONG_AGO, MINUTE
from streameval.engine.policy import severity
from streameval.engine.report import Report

WAITS: dict[Rate, int] = {
    **dict.fromkeys(("precision", "f1", "false_positive_rate"), 5 * MINUTE),
    "flag_rate": 10 * MINUTE,
}
"""The `for` of the alert rules on whole versions. A fault of the labels shows within the first,
and stuck scores within the second, and either says more."""
_FIRST_OF_EQUALS: list[Objective] = [*dict.fromkeys(["scores_stuck", *RATE_OF])]


def leaders(report: Report) -> dict[str, Incident]:
    """By the id of each open incident that follows another, the one that it follows."""
    faults = _Faults(report)
    found = {incident.id: faults.leader_of(incident) for incident in report.verdicts.open}
    return {key: leader for key, leader in found.items() if leader}


class _Faults:
    """An evaluation's incidents, as leaders and followers."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._leaders: dict[str, Incident | None] = {}
        self._of_subject: dict[Subject, list[Incident]] = defaultdict(list)
        self._of_parts: dict[Subject, list[Incident]] = defaultdict(list)
        for incident in report.verdicts.incidents:
            self._of_subject[incident.subject].append(incident)
            if not incident.subject.is_whole:
                self._of_parts[Subject(*incident.subject[:2])].append(incident)

    def leader_of(self, incident: Incident) -> Incident | None:
        if incident.id not in self._leaders:
            subject, whole = incident.subject, Subject(*incident.subject[:2])
            others = self._of_parts[whole] if subject.is_whole else self._of_subject[subject]
            near = [*self._of_subject[whole], *others]
            able = sorted((each for each in near if self._can_lead(each, incident)), key=self._turn)
            self._leaders[incident.id] = next((e for e in able if not self.leader_of(e)), None)
        return self._leaders[incident.id]

    def _can_lead(self, leader: Incident, incident: Incident) -> bool:
        is_same_check = (leader.subject, leader.objective) == (incident.subject, incident.objective)
        return (
            not is_same_check
            and self._is_same_fault(leader, incident)
            and self._turn(leader) < self._turn(incident)
            and self._worsened_from(incident) < _told_at(leader) < (leader.resolved_at or NEVER)
            and self._is_warning(leader) <= self._is_warning(incident)
            and not self._outlasts(incident, leader)
        )

    def _is_same_fault(self, leader: Incident, incident: Incident) -> bool:
        """Whether they began together, as nearly as the periods that proved them can tell.

        A drop that sinks through a floor is one fault however long it takes.
        """
        doubt = max(each.proven_until - each.since for each in (leader, incident))
        is_same_rate = (leader.subject, leader.rate) == (incident.subject, incident.rate)
        is_within = is_same_rate and leader.since <= incident.since < self._end_of(leader)
        return is_within or abs(leader.since - incident.since) <= doubt

    def _outlasts(self, incident: Incident, leader: Incident) -> bool:
        """Whether the outcomes since the leader's end still fail, so that it is news again."""
        status = self._report.verdicts.statuses.get((incident.subject, incident.objective))
        if incident.ending or status is None or status.since is None:
            return False
        excess = status.observed - incident.target
        return status.since >= self._end_of(leader) and (excess > 0) == incident.is_rise

    def _end_of(self, incident: Incident) -> int:
        """That of its whole fall, which goes on in the incident that follows a `worsened` one."""
        later = (each for each in self._of_check(incident) if each.since >= incident.since)
        return next((each.end for each in later if each.ending != "worsened"), NEVER)

    def _worsened_from(self, incident: Incident) -> int:
        """When the milder fall before it was told. Nothing as old as that has told of this one."""
        earlier = (e for e in self._of_check(incident) if e.detected_at < incident.detected_at)
        return max(map(_told_at, earlier), default=LONG_AGO) if incident.worsenings else LONG_AGO

    def _of_check(self, incident: Incident) -> list[Incident]:
        own = self._of_subject[incident.subject]
        return [each for each in own if each.objective == incident.objective]

    def _turn(self, incident: Incident) -> tuple[int, bool, bool, int]:
        rank = _FIRST_OF_EQUALS.index(incident.objective)
        return _told_at(incident), self._is_warning(incident), not incident.subject.is_whole, rank

    def _is_warning(self, incident: Incident) -> bool:
        return severity(self._report.settings, incident.subject, incident.objective) == "warning"


def _told_at(incident: Incident) -> int:
    return incident.detected_at + WAITS.get(incident.rate, 0) * incident.subject.is_whole
