"""The periods that are tried as falls.

They are one fixed family, so a backlog that looks once a day tries the same ones as a service
that looks at every step.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.types import DAY, HOUR, MINUTE, SECOND, Ints

_STRIDES = (
    *(minutes * MINUTE for minutes in (5, 10, 20)),
    *(hours * HOUR for hours in (1, 2, 4, 8)),
    *(days * DAY for days in (1, 2, 4, 8)),
)
_LENGTHS = np.array([5, 7, 9, 12])
"""In strides. The strides about double, so any fall is within a fifth of some period's length."""
_SHORT_LENGTHS = np.arange(1, 5)
"""For the strides that are the finest that some time is held in."""
_RECENT_STRIDES = 64
"""Further back, late labels are looked for in periods of whole hours."""


class Periods(NamedTuple):
    """Pairs of edges, by their places among a table's."""

    start: Ints
    end: Ints


class PeriodFamily:
    """The periods of one table."""

    def __init__(self, edges: Ints, step: int) -> None:
        strides = sorted({step, 2 * step, 5 * step, 10 * step, 20 * step, *_STRIDES})
        strides = [stride for stride in strides if stride >= step]
        self._by_stride: dict[int, tuple[Ints, Periods]] = {}
        self._last: tuple[tuple[int, ...], Periods] | None = None
        seconds, gaps = edges // SECOND, np.diff(edges, prepend=edges[0] - DAY)
        for finer, stride in zip([step, *strides], strides, strict=False):
            end = np.flatnonzero((seconds % (min(finer, DAY) // SECOND) == 0) & (gaps <= stride))
            is_finest = stride in (step, HOUR, DAY)
            lengths = np.append(_SHORT_LENGTHS, _LENGTHS) if is_finest else _LENGTHS
            start = edges.searchsorted(edges[end] - stride * lengths[:, None]).T
            # Periods that would begin before the table does are all one.
            is_new = np.diff(start, prepend=end[:, None]) < 0
            end = np.broadcast_to(end[:, None], start.shape)[is_new]
            self._by_stride[stride] = edges[end], Periods(start[is_new], end)

    def between(self, last_look: int, now: int, changeable: int) -> Periods:
        """Those that may have changed since the last look, where labels reach `changeable` back."""
        if self._last is None or self._last[0] != (last_look, now, changeable):
            found = []
            for stride, (ends, periods) in self._by_stride.items():
                reach = changeable if stride >= HOUR else min(changeable, _RECENT_STRIDES * stride)
                wanted = slice(*ends.searchsorted([last_look - reach, now], side="right"))
                found.append((periods.start[wanted], periods.end[wanted]))
            periods = Periods(*map(np.concatenate, zip(*found, strict=True)))
            self._last = (last_look, now, changeable), periods
        return self._last[1]
