"""The slices that fail while their model does not, which are looked for once an hour, unasked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streameval.core.causes.contrast import shifted
from streameval.core.causes.inquiry import EARLIER, EVERY_VERSION, Fall, Inquiry, falls_of, outside
from streameval.core.causes.screen import WINDOWS, Suspect, suspects
from streameval.core.causes.slices import Cause, Trials
from streameval.core.checks.check import WATCHES, Ending, Form, Incident, Policy, Subject, Watch
from streameval.core.checks.panel import NEW_NORMAL_AFTER, incident_id
from streameval.core.timeline.tiers import ceil, floor
from streameval.core.types import DAY, HOUR, LONG_AGO, SECOND, Floats, Ints

SEPARATOR = ":"
_LEAST_EVIDENCE = 13.0
"""More than names a cause, since they are tried every hour. A pair with a usual recall of 0.8
reaches it with about 11 misses in a row."""
_LEAST_LOSS = 0.5
"""The share of its usual hits that a slice must have lost. Real ones often stray by less."""
_FEWEST_USUAL = 200
_YOUNG, _YOUNG_STRIDE = 2 * DAY, 3 * HOUR
"""What is usual is learned once a day, and more often while the sample is young."""
_RECENT_CASES = 80_000
_RECOVERY = 7.0
"""The log of how much likelier the latest outcomes must be at the usual rate than in the fall."""
_SILENCE = 2 * DAY
_MOST_OPEN = 5
"""For one rate of a version. More would be one trouble under many names."""


@dataclass(frozen=True)
class FailingSlice:
    """An incident of a slice. Its fields are saved."""

    incident: Incident
    causes: tuple[Cause, ...]
    """The slice that it is named after, then those that overlap it and failed later."""

    @property
    def falls(self) -> list[Fall]:
        incident = self.incident
        is_fall = incident.ending not in ("removed", "new_normal")
        return [Fall(c.where, incident.since, incident.end) for c in self.causes if is_fall]


class Patrol:
    """Carries the incidents of slices forward. A look knows only what had come by then."""

    def __init__(
        self,
        inquiry: Inquiry,
        policy: Policy,
        incidents: Sequence[Incident],
        slices: Sequence[FailingSlice],
        reached: int,
    ) -> None:
        """`incidents` are the judge's. What an earlier look finds is detected at `reached`."""
        self._reached = reached
        self._inquiry, self._policy, self._incidents = inquiry, policy, incidents
        self.slices = {each.incident.id: each for each in slices}

    def advance(self, start: int, end: int) -> None:
        """Looks at each whole hour after `start`, up to `end`."""
        reader, columns = self._inquiry.reader, self._inquiry.material.columns
        # A declared segment's values have checks of their own.
        has_slices = len(columns) > 1 or not all(column.is_segment for column in columns)
        pages = [number * reader.design.page for number in reader.page_numbers if has_slices]
        first = self._first_prediction
        while (start := floor(start, HOUR)) + HOUR <= end:
            if all(each.incident.ending for each in self.slices.values()):
                coming = (page for page in pages if page + reader.design.page > start)
                if (start := max(start, floor(next(coming, end), HOUR))) + HOUR > end:
                    return
            stride = _YOUNG_STRIDE if floor(start, DAY) < first + _YOUNG else DAY
            learned_at = floor(start, stride)
            looks = np.arange(start + HOUR, min(learned_at + stride, end) + 1, HOUR)
            if looks[0] < self._policy.usual_since:  # From then on, other cases are usual.
                looks = looks[looks < self._policy.usual_since]
            for watch, subject in self._checks(int(looks[0])):
                self._look(watch, subject, looks, learned_at)
            start = int(looks[-1])

    @property
    def _first_prediction(self) -> int:
        terms = self._inquiry.material.legend.models.values()
        return min((term.first_seen for term in terms), default=LONG_AGO)

    def _checks(self, now: int) -> Iterator[tuple[Watch, Subject]]:
        """The rates of versions that can have a new label, or have an open incident."""
        rules, terms = self._policy.rules, self._inquiry.material.legend.models.values()
        active = [t for t in terms if t.first_seen < now + DAY]
        active = [t for t in active if t.last_seen >= now - rules.label_wait - HOUR]
        active.sort(key=lambda term: (term.first_seen, term.name))
        for watch in (watch for watch in WATCHES if Form.DROP in watch.objectives.values()):
            wholes = [Subject(*term.name) for term in active[: self._policy.max_models]]
            checked = [each for each in wholes if self._limit(watch, each) is not None]
            failing = (each.incident for each in self.slices.values() if not each.incident.ending)
            checked += [Subject(*each.subject[:2]) for each in failing if each.rate == watch.rate]
            yield from ((watch, subject) for subject in dict.fromkeys(checked))

    def _limit(self, watch: Watch, subject: Subject) -> float | None:
        """A slice has the objective that segment values have."""
        part = subject._replace(segment=SEPARATOR, segment_value=SEPARATOR)
        return self._policy.limits(part).get([*watch.objectives][-1])

    def _look(self, watch: Watch, subject: Subject, looks: Ints, learned_at: int) -> None:
        inquiry, last = self._inquiry, int(looks[-1])
        known = int(looks[0]) - max(WINDOWS) * HOUR, last
        recent = inquiry.trials(watch, subject, (LONG_AGO, last), known, _RECENT_CASES)
        earlier = learned_at - EARLIER - self._policy.rules.label_wait, learned_at
        model = subject._replace(version=EVERY_VERSION)
        usual = inquiry.usual(watch, model, earlier, learned_at, as_of=int(looks[0]))
        usual = usual.take(usual.known_at >= learned_at - EARLIER)
        falls, found = None, {}
        for place, look in enumerate(looks.tolist()):
            for each in self._open(watch, subject, look):
                self.slices[each.incident.id] = self._followed(each, watch, look)
            if falls != (falls := self._falls(watch, subject, look)):
                healthy = outside(usual, falls)
                has_past = len(healthy) >= _FEWEST_USUAL
                screened = suspects(outside(recent, falls), healthy, looks[place:])
                found = {suspect.look: suspect for suspect in screened} if has_past else {}
            if look in found and len(self._open(watch, subject, look)) < _MOST_OPEN:
                self._examine(found[look], watch, subject, falls, usual)

    def _open(self, watch: Watch, subject: Subject, now: int) -> list[FailingSlice]:
        """In a second import, one can lie ahead of the look."""
        own = self._of(watch, subject)
        return [
            each for each in own if not each.incident.ending and each.incident.detected_at < now
        ]

    def _of(self, watch: Watch, subject: Subject) -> list[FailingSlice]:
        own = (each for each in self.slices.values() if each.incident.rate == watch.rate)
        return [each for each in own if each.incident.subject[:2] == subject[:2]]

    def _falls(self, watch: Watch, subject: Subject, now: int) -> list[Fall]:
        """The predictions that an incident is about already, as far as was known at a time."""
        known = [
            each if (each.resolved_at or now) <= now else _reopened(each)
            for each in self._incidents
            if each.detected_at <= now
            and each.end > now - 2 * EARLIER - self._policy.rules.label_wait
            if each.subject.version == subject.version or (each.resolved_at or now + 1) <= now
        ]
        own = self._of(watch, subject)
        falls = [*falls_of(known, watch, subject), *(fall for each in own for fall in each.falls)]
        for each in (each for each in own if each.incident.ending == "new_normal"):
            falls += [Fall(cause.where, LONG_AGO, each.incident.since) for cause in each.causes]
        return falls

    def _examine(
        self, suspect: Suspect, watch: Watch, subject: Subject, falls: list[Fall], usual: Trials
    ) -> None:
        """Searches the period in which a suspect fell, and opens an incident on strong evidence."""
        now, limit = suspect.look, self._limit(watch, subject)
        if limit is None or not len(suspect.cases):
            return
        period = _likeliest_fall(suspect.cases, suspect.usual, usual)
        found = self._inquiry.explain(watch, subject, period, now, falls, without_falls=True)
        segments = {column.name for column in self._inquiry.columns if column.is_segment}
        for cause in found.causes[:1]:
            is_declared = len(cause.where) == 1 and cause.where[0].field in segments
            is_large = cause.observed < min(cause.usual * (1 - _LEAST_LOSS), cause.usual - limit)
            is_proven = cause.kind in ("worse", "new") and cause.evidence >= _LEAST_EVIDENCE
            if is_declared or not (is_large and is_proven):
                return
            cases = self._inquiry.trials(watch, subject, period, (period[0], now))
            for each in self._of(watch, subject):
                if not each.incident.ending and any(
                    _overlap(cases, cause, other) for other in each.causes
                ):
                    self.slices[each.incident.id] = replace(each, causes=(*each.causes, cause))
                    return
            part = subject._replace(
                segment=SEPARATOR.join(condition.field for condition in cause.where),
                segment_value=SEPARATOR.join(condition.text for condition in cause.where),
            )
            objective = [*watch.objectives][-1]
            incident = Incident(
                id=incident_id((self._policy.evaluation, tuple(part), objective, period[0], now)),
                subject=part,
                objective=objective,
                limit=limit,
                since=period[0],
                proven_until=period[1],
                detected_at=max(now, self._reached),
                observed=cause.observed,
                usual=cause.usual,
                target=cause.usual - limit,
                sample_size=float(cases.within(cause.where).sum()),
                target_level=cause.usual - limit,
                usual_since=self._policy.usual_since,
            )
            self.slices[incident.id] = FailingSlice(incident, (cause,))

    def _followed(self, failing: FailingSlice, watch: Watch, now: int) -> FailingSlice:
        """An open one after a look, with its latest figures."""
        incident, first = failing.incident, failing.causes[0]
        whole, period = Subject(*incident.subject[:2]), (incident.since, now)
        everything = self._inquiry.trials(watch, whole, period, period)
        cases = everything.take(everything.within(first.where))

        def ended(ending: Ending, until: int | None = None) -> FailingSlice:
            closed = replace(incident, ending=ending, until=until, resolved_at=now)
            return replace(failing, incident=closed)

        if self._limit(watch, whole) != incident.limit:
            return ended("removed")
        if incident.since < self._policy.usual_since <= now:
            return ended("new_normal")
        if not (cases.made_at < incident.proven_until).any():
            return ended("removed")
        fallen = _log_likelihood_of_fall(cases, first.usual, everything)
        # Catches may be reported first, so it must show by the labels' times as well.
        by_label = -fallen[np.argsort(-cases.known_at, kind="stable")].cumsum()
        latest_first = np.argsort(-cases.made_at, kind="stable")
        by_prediction = -fallen[latest_first].cumsum()
        if min(by_label.max(), by_prediction.max()) >= _RECOVERY:
            back_at = int(cases.made_at[latest_first[by_prediction.argmax()]])
            return ended("recovered", max(back_at, incident.since + SECOND))
        if now - cases.known_at.max() >= _SILENCE:
            return ended("no_outcomes", int(cases.made_at.max()) + SECOND)
        if now - incident.detected_at >= NEW_NORMAL_AFTER:
            return ended("new_normal")
        incident = replace(incident, observed=cases.rate, sample_size=float(len(cases)))
        return FailingSlice(incident, (replace(first, observed=cases.rate), *failing.causes[1:]))


def _reopened(incident: Incident) -> Incident:
    return replace(incident, ending=None, until=None, resolved_at=None)


def _log_likelihood_of_fall(cases: Trials, usual: float, like: Trials) -> Floats:
    """For each case, the log of how much likelier it is in a large fall than at the usual rate."""
    hit, miss = like.units
    usual = min(usual, 0.98)
    fallen, healthy = shifted(np.array([usual / 3, usual]), np.log([miss / hit]))
    ratios = np.where(cases.is_miss, (1 - fallen) / (1 - healthy), fallen / healthy)
    return np.asarray(np.log(ratios))


def _likeliest_fall(cases: Trials, usual: float, like: Trials) -> tuple[int, int]:
    """The period of predictions in which a slice's cases look most like a fall."""
    order = np.argsort(cases.made_at, kind="stable")
    running = np.append(0, _log_likelihood_of_fall(cases, usual, like)[order].cumsum())
    end = max(int((running - np.minimum.accumulate(running)).argmax()), 1)
    times = cases.made_at[order]
    return int(times[running[:end].argmin()]), ceil(int(times[end - 1]) + 1, SECOND)


def _overlap(cases: Trials, one: Cause, other: Cause) -> bool:
    """Whether they share a good part of the smaller one."""
    first, second = cases.within(one.where), cases.within(other.where)
    return bool(3 * (first & second).sum() > min(first.sum(), second.sum()))
