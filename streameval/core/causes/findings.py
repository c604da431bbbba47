"""What the searches have found, and the searches that are due as the judge moves on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from streameval.core.causes.inquiry import Fall, Inquiry, falls_of, watch_of
from streameval.core.causes.patrol import FailingSlice, Patrol
from streameval.core.causes.slices import Explanation
from streameval.core.checks.check import Incident, Policy, Subject, Watch
from streameval.core.timeline.tiers import floor
from streameval.core.types import HOUR, LONG_AGO


@dataclass(frozen=True)
class Searched:
    """The latest search for the causes of one of the judge's incidents. Its fields are saved."""

    at: int
    explanation: Explanation


@dataclass(frozen=True)
class Findings:
    """By the incidents' ids."""

    searched: Mapping[str, Searched] = field(default_factory=dict)
    slices: Mapping[str, FailingSlice] = field(default_factory=dict)
    patrolled_until: int = LONG_AGO

    def explanation_of(self, incident: Incident) -> Explanation | None:
        """None until it has been searched."""
        if incident.id in self.slices:
            return Explanation("slices", self.slices[incident.id].causes)
        return self.searched[incident.id].explanation if incident.id in self.searched else None

    def falls(self, incidents: Sequence[Incident], watch: Watch, subject: Subject) -> list[Fall]:
        """The predictions that the incidents of a subject's model are about."""
        judged = (each for each in incidents if each.id not in self.slices)
        own = (each for each in self.slices.values() if each.incident.rate == watch.rate)
        of_slices = (each.falls for each in own if each.incident.subject.model == subject.model)
        return [*falls_of(judged, watch, subject), *(fall for own in of_slices for fall in own)]

    def due(self, incidents: Sequence[Incident], now: int, step: int) -> Iterator[Incident]:
        """An incident is searched as it opens, ever less often up to hourly, and as it ends."""
        for incident in (each for each in incidents if each.rate != "same_score"):
            last = self.searched.get(incident.id)
            if last is None:
                yield incident
            elif incident.resolved_at is not None:
                yield from [incident] if last.at < incident.resolved_at else []
            elif now - last.at >= min(max((last.at - incident.detected_at) // 2, step), HOUR):
                yield incident

    def is_behind(self, now: int) -> bool:
        return self.patrolled_until < floor(now, HOUR)


def investigated(
    findings: Findings,
    inquiry: Inquiry,
    policy: Policy,
    incidents: Sequence[Incident],
    now: int,
    again_from: int | None = None,
    stride: int | None = None,
) -> Findings:
    """The findings once the judge has reached `now`. The patrol goes at most a `stride` further.

    It goes back to `again_from` first, for labels that came after their hour was looked at.
    """
    if (findings.is_behind(now) or again_from is not None) and not policy.single_look:
        pages = inquiry.reader.page_numbers
        start = max(
            findings.patrolled_until, pages[0] * inquiry.reader.design.page if pages else now
        )
        end = now if stride is None else min(now, start + stride)
        patrol = Patrol(
            inquiry, policy, incidents, [*findings.slices.values()], findings.patrolled_until
        )
        patrol.advance(start if again_from is None else min(start, again_from), end)
        findings = replace(findings, slices=patrol.slices, patrolled_until=floor(end, HOUR))
    searched = dict(findings.searched)
    for incident in findings.due(incidents, now, policy.step):
        at, watch = incident.resolved_at or now, watch_of(incident.rate, is_rise=incident.is_rise)
        falls = findings.falls(incidents, watch, incident.subject)
        found = inquiry.explain(watch, incident.subject, (incident.since, incident.end), at, falls)
        if found.finding == "too_few" and incident.id in searched:
            found = searched[incident.id].explanation  # The sample has moved on.
        searched[incident.id] = Searched(at, found)
    return replace(findings, searched=searched)
