"""When forecasts are learned afresh: often while the history is short, and then seldom."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streameval.core.checks.check import NEVER, Rate, Subject
from streameval.core.checks.forecast import Forecast
from streameval.core.checks.panel import Look
from streameval.core.checks.rates import RatePanel
from streameval.core.tally import COUNT, STEP
from streameval.core.timeline.cells import Cells
from streameval.core.timeline.tiers import ceil, floor
from streameval.core.types import DAY, HOUR, MINUTE, SECOND

_INTERVALS = {
    0: 5 * MINUTE,
    30 * MINUTE: 10 * MINUTE,
    HOUR: 20 * MINUTE,
    3 * HOUR: HOUR,
    9 * HOUR: 3 * HOUR,
    DAY: 8 * HOUR,
    3 * DAY: DAY,
    28 * DAY: 4 * DAY,
}
"""From each length of history on, the time between two lessons. They fall on its multiples, so
that replicas and backtests learn at the same instants."""
_FEWEST_OUTCOMES = 30


class _Lesson(NamedTuple):
    forecast: Forecast
    rows: dict[Subject, int]
    is_ceiling: bool
    outcomes: float
    until: int
    """`NEVER` if there was nothing to learn from. It is then due as soon as there is."""


class Forecasts:
    """The latest forecast of each rate. None is saved, since the timeline gives it again."""

    def __init__(self) -> None:
        self._lessons: dict[tuple[Rate, bool], _Lesson] = {}

    def supply(self, panels: Sequence[RatePanel], look: Look, coming: Cells, step: int) -> int:
        """Gives each panel its forecast, and says until when they all hold.

        `coming` are the changes that are to be judged next.
        """
        until = floor(look.now, DAY) + DAY
        for panel in panels:
            key, subjects = (panel.watch.rate, panel.of_parts), panel.subjects
            lesson = self._lessons.get(key)
            fits = lesson is not None and lesson.rows.keys() >= {*subjects}
            if lesson and fits and look.last_look < look.now:
                # A batch that is not judged yet may hold a fall, which must not become usual.
                due = look.now + step
                lesson = lesson if due <= lesson.until < NEVER else lesson._replace(until=due)
            elif not (lesson and fits and look.now < lesson.until < NEVER):
                lesson = self._lessons[key] = _learned(panel, look, lesson)
            rows = np.array([lesson.rows[subject] for subject in subjects])
            is_flipped = lesson.is_ceiling != panel.watch.is_ceiling
            panel.forecast = lesson.forecast.of(rows, of_misses=is_flipped)
            until = min(until, lesson.until)
            if lesson.until == NEVER and len(first := coming.where(cell=panel.watch.cells)):
                known = max(int(first.tally.keys[STEP, 0]) * SECOND, look.now + 1)
                until = min(until, ceil(known, _INTERVALS[0]))
        return until


def _learned(panel: RatePanel, look: Look, last: _Lesson | None) -> _Lesson:
    rows = {subject: row for row, subject in enumerate(panel.subjects)}
    table, is_ceiling = panel.wholes, panel.watch.is_ceiling
    counts = np.sum(
        [table.sums[cell][COUNT].sum(axis=(0, 1)) for cell in panel.watch.cells], axis=0
    )
    used, outcomes = np.flatnonzero(counts), float(counts.sum())
    if not len(used):
        return _Lesson(Forecast.none(len(rows)), rows, is_ceiling, outcomes, NEVER)
    span = int(table.edges[used[-1] + 1] - table.edges[used[0]])
    interval = max(length for history, length in _INTERVALS.items() if history <= span)
    until = floor(look.now, interval) + interval
    if last and (last.rows, last.outcomes) == (rows, outcomes):
        # Nothing has come since, so the stream may have stopped, and need be asked ever less often.
        idle = max(
            length for h, length in _INTERVALS.items() if h <= look.now - table.edges[used[0]]
        )
        return last._replace(until=floor(look.now, idle) + idle)
    has_enough = outcomes >= _FEWEST_OUTCOMES and len(used) > 1
    forecast = panel.learn(look) if has_enough else Forecast.none(len(rows))
    return _Lesson(forecast, rows, is_ceiling, outcomes, until)
