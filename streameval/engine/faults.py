"""Judges the problems of the data as the watermark passes, and records when they withheld."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from streameval.core.timeline.tiers import floor
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import HOUR
from streameval.engine.health import HealthLog
from streameval.engine.problems import Problem, problems_as_of, problems_of
from streameval.engine.problems.streams import records_lost
from streameval.engine.report import Report
from streameval.engine.verdicts import Fault

_MOST_KEPT = 200
"""They are saved whole at each commit. The checks look back eight weeks, which has fewer."""


class FaultLog:
    """Keeps a list of faults up to date, the oldest first."""

    def __init__(
        self, faults: list[Fault], health: HealthLog, report: Callable[[], Report]
    ) -> None:
        self.faults, self._health, self._report = faults, health, report

    def watch(self, start: int, timeline: Timeline, base: Report, *, is_present: bool) -> None:
        """Judges a stride, from `start` to the timeline's end, hour by hour.

        Only the present has the problems that no event's time can date, such as rejections.
        """
        end, past = (
            timeline.now,
            replace(base, timeline=timeline, has_ended=False, is_ahead_of_topics=False),
        )
        if past.labelling is not None and base.watermark is not None:
            labelling = replace(past.labelling, since=start)
            hours = np.arange(floor(start, HOUR) + HOUR, end, HOUR).tolist()
            last = [] if is_present else [end]
            pauses = [time for time in self._health.ends_of_pauses("labels", end) if time > start]
            for time in sorted({*hours, *pauses, *last}):
                then = replace(past, watermark=time, health=self._health.as_of(time))
                found = problems_as_of(then, labelling, with_coverage=time == end)
                self._note(time, found, labelling.usual_delay, base, is_all=time == end)
        self._health.as_of(end)
        # The backlog after a loss is judged long before the present, and must already know of it.
        loss = records_lost(replace(base, watermark=start))
        if loss and loss.since is not None and loss.since <= end:
            self._record(end, loss, reach=0)
        if is_present:
            present = self._report()
            found = [problem for problem in problems_of(present) if problem.unsafe]
            delay = present.labelling.usual_delay if found and present.labelling else 0
            self._note(end, found, delay, base, is_all=True)

    def _note(
        self, now: int, problems: Iterable[Problem], delay: int, report: Report, *, is_all: bool
    ) -> None:
        """Unless they are all that there can be, only those of the labels' arrival can end."""
        current = {str(problem.name): problem for problem in problems if problem.unsafe}
        for place, fault in enumerate(self.faults):
            if fault.until is None and current.pop(fault.problem, None) is None:
                has_ended = is_all or fault.problem.startswith("labels_")
                self.faults[place] = replace(fault, until=now) if has_ended else fault
        # Where no label means negative, a lost label can be that of any prediction that waits.
        reach = max(report.settings.rules.shortest_delay, delay)
        for problem in current.values():
            self._record(now, problem, reach)

    def _record(self, now: int, problem: Problem, reach: int) -> None:
        """Opens a fault, which takes in the earlier ones of that problem that it overlaps."""
        since = now if problem.since is None else min(problem.since, now)
        spoils_from = since - reach if problem.spoils_from is None else problem.spoils_from
        fault = Fault(problem.name, problem.message, problem.unsafe, since, spoils_from)
        for earlier in self.faults[:]:
            overlaps = earlier.until is None or earlier.until >= since
            if earlier.problem == problem.name and overlaps:
                self.faults.remove(earlier)
                fault = replace(fault, since=min(earlier.since, fault.since))
                fault = replace(fault, spoils_from=min(earlier.spoils_from, fault.spoils_from))
        self.faults.append(fault)
        del self.faults[:-_MOST_KEPT]
