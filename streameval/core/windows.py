"""Sliding windows, and the time steps in which they slide."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from streameval.core.types import HOUR, LONG_AGO, MINUTE, Ints

Time = TypeVar("Time", int, Ints)
_ROUND_STEPS = (*(10**power for power in range(8)), MINUTE, 10 * MINUTE, HOUR, 6 * HOUR)
_MOST_CELLS_A_STEP = 10


@dataclass(frozen=True)
class Window:
    """A stretch of time that ends at the watermark, and slides in whole steps.

    Step k is the interval (origin + (k - 1) * step, origin + k * step].

    >>> Window(length=120, step=2, eager=True).steps_at(121)
    range(1, 62)
    """

    length: int | None
    """None holds everything up to the watermark."""
    step: int
    eager: bool
    """Whether the step that the watermark is inside is already part of the window."""
    origin: int = 0

    def step_of(self, time: Time) -> Time:
        return -((self.origin - time) // self.step)

    def end_of(self, step: Time) -> Time:
        return self.origin + step * self.step

    def steps_at(self, watermark: int) -> range:
        complete = (watermark - self.origin) // self.step
        first = LONG_AGO if self.length is None else complete - self.length // self.step + 1
        return range(first, (self.step_of(watermark) if self.eager else complete) + 1)


def usual_step(length: int | None, label_wait: int) -> int:
    """A sixtieth of a window's length, or of the wait for a window with no end."""
    if length is None:
        return max(label_wait // 60, 1)
    # Edges are exact if the step divides the length, and every length is whole milliseconds.
    return length // (100 if length % 60 else 60)


def nested(steps: Mapping[int | None, int]) -> dict[int | None, int]:
    """Steps that are no longer than these, and whose common divisor is not much shorter.

    A system that counts once for all windows must count at that divisor.

    >>> nested({300_000_000: 5_000_000, None: 1_666_666})
    {300000000: 5000000, None: 1000000}
    """
    finest = min(steps.values())
    if math.gcd(*steps.values()) * _MOST_CELLS_A_STEP >= finest:
        return dict(steps)
    unit = max(step for step in _ROUND_STEPS if step <= finest)
    unit *= max(finest // unit // _MOST_CELLS_A_STEP, 1)
    return {length: step - step % unit for length, step in steps.items()}
