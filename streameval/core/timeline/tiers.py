"""The steps in which the timeline holds time. A step is the interval [start, start + length)."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from streameval.core.types import DAY, HOUR, MINUTE, SECOND, Ints

Time = TypeVar("Time", int, Ints)

HOURS_KEPT = 57 * DAY
"""Eight whole weeks, from which the checks learn the pattern of a week."""
PARTS_STEP = 10
"""Segment values and classes are held in steps of this many of the finest."""
_FINEST_STEPS = (30 * SECOND, 10 * SECOND, 3 * SECOND, SECOND)
"""Ten of each divide five minutes, so that every step lies within one of the next tier."""
_FEWEST_STEPS_A_WINDOW = 10
_FINEST_KEPT, _SHORT_KEPT = 360, 576
"""In steps: three hours of half minutes, and two days of five minutes."""
_STEPS_A_PAGE = {False: 168, True: 24}
"""Parts have many more cells in a step than the whole has."""


class Tier(NamedTuple):
    """The counts of the whole model versions, or of their parts, in steps of one length."""

    step: int
    of_parts: bool

    @property
    def page(self) -> int:
        """The time that is packed and read as one."""
        return self.step * _STEPS_A_PAGE[self.of_parts]


def finest_step(window_lengths: Iterable[int | None]) -> int:
    """Half a minute, or less where a window is so short that a test or a demo must be meant.

    >>> finest_step([5 * MINUTE, None]) // SECOND, finest_step([MINUTE]) // SECOND
    (30, 3)
    """
    shortest = min(filter(None, window_lengths), default=DAY)
    fitting = (step for step in _FINEST_STEPS if step * _FEWEST_STEPS_A_WINDOW <= shortest)
    return next(fitting, _FINEST_STEPS[-1])


def retentions(finest: int, keep: int) -> dict[Tier, int]:
    """How long each tier is kept, the finest first.

    Every tier gets every count, so that old steps are merged by forgetting the finer ones.
    """
    kept = {step: _SHORT_KEPT * step for step in (PARTS_STEP * finest, 5 * MINUTE)}
    kept |= {HOUR: HOURS_KEPT, DAY: keep}
    tiers = {Tier(step, parts): time for step, time in kept.items() for parts in (False, True)}
    tiers = {Tier(finest, of_parts=False): _FINEST_KEPT * finest} | tiers
    return {tier: min(time, keep) for tier, time in tiers.items()}


def floor(time: Time, step: int) -> Time:
    return time // step * step


def ceil(time: Time, step: int) -> Time:
    return -(-time // step) * step
