"""The periods that are tried as falls.

They are one fixed family, so a backlog that looks once a day tries the same ones as a service
that looks at every step.
"""

from typing import NamedTuple

import numpy as np

from streameval.core.types import DAY, HOUR, MINUTE, Ints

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


def periods_to_try(edges: Ints, step: int, last_look: int, changeable: int) -> Periods:
    """Those that may have changed since the last look, where labels reach `changeable` back."""
    strides = sorted({step, 2 * step, 5 * step, 10 * step, 20 * step, *_STRIDES})
    strides = [stride for stride in strides if stride >= step]
    starts, ends = [], []
    for finer, stride in zip([step, *strides], strides, strict=False):
        reach = changeable if stride >= HOUR else min(changeable, _RECENT_STRIDES * stride)
        first = edges.searchsorted(last_look - reach, side="right")
        end = first + np.flatnonzero(edges[first:] % min(finer, DAY) == 0)
        is_finest = stride in (step, HOUR, DAY)
        lengths = np.append(_SHORT_LENGTHS, _LENGTHS) if is_finest else _LENGTHS
        start = edges.searchsorted(edges[end] - stride * lengths[:, None])
        # Periods that would begin before the table does are all one.
        is_new = (np.diff(start, axis=0, prepend=end[None]) < 0) & (start < end)
        starts.append(start[is_new])
        ends.append(np.broadcast_to(end, start.shape)[is_new])
    return Periods(np.concatenate(starts), np.concatenate(ends))
