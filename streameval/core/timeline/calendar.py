"""The steps in which people ask for the timeline. All are in UTC, and a week begins on Monday."""

from typing import Literal, get_args

import numpy as np

from streameval.core.timeline.tiers import ceil, floor
from streameval.core.timeline.timeline import Timeline
from streameval.core.types import DAY, HOUR, Ints

Step = Literal["hour", "day", "week", "month"]
STEPS: tuple[Step, ...] = get_args(Step)
_WEEK, _FIRST_MONDAY = 7 * DAY, 4 * DAY


def calendar_edges(timeline: Timeline, start: int, end: int, step: Step, *, of_parts: bool) -> Ints:
    """The edges of the whole steps that cover a period. Hours that have merged come as days.

    >>> calendar_edges(Timeline(), 40 * DAY, 60 * DAY, "month", of_parts=False) // DAY
    array([31, 59, 90])
    """
    if step == "hour":
        return timeline.edges(start, end, HOUR, of_parts=of_parts)
    if step == "month":
        first, last = np.array([start, end - 1], "datetime64[us]").astype("datetime64[M]")
        return np.arange(first, last + 2).astype("datetime64[us]").astype(np.int64)
    length, origin = (_WEEK, _FIRST_MONDAY) if step == "week" else (DAY, 0)
    return origin + np.arange(floor(start - origin, length), ceil(end - origin, length) + 1, length)
