"""The course of a known fall: where it began, where it ended, and whether that is proven."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streameval.core.checks.check import Form
from streameval.core.checks.evidence import Evidence, Falls
from streameval.core.checks.series import Series, odds, share_of
from streameval.core.types import Floats

_EITHER_SIDE = 1.5
"""A recovery weighs odds this factor above the target against odds this factor under it."""
_ABOVE_TARGET, _OUT_OF_THE_FALL = 4.5, 8.0
"""The evidence that a recovery needs of being above the target, and of being unlike the fall."""
_MANY_OUTCOMES = 1000
"""Each tenfold of this that a fall lasts is ten times the chances for a false recovery."""
_MILDEST = 1 / 3
"""However mild a fall was, its recovery needs at most three times the evidence."""
_REACH = 8
"""A fall is looked for this many times as far back as the period that proved it."""
_WORTH_MOVING = 3.0
"""The evidence for which an incident's start is moved, as late labels fill in its past."""


class Course(NamedTuple):
    end: int
    """The likeliest edge at which the fall ended, which may be the last."""
    has_recovered: bool


def likeliest_start(
    evidence: Evidence, fall: Falls, earliest: int, known: int | None = None
) -> int:
    """The edge from which one fall's evidence is greatest. A `known` one stays unless far worse."""
    edges, end = evidence.series.edges, int(fall.end[0])
    reach = edges[end] - _REACH * (edges[end] - edges[fall.start[0]])
    first = min(max(earliest, int(edges.searchsorted(reach)) - 1), end - 1)
    starts = np.arange(end - 1, first - 1, -1)
    weighed = evidence.weigh(replace(fall, start=starts))
    found = weighed.sample.evidence(weighed.healthy, evidence.series.weights.of(fall.row))
    # In an easy hour a bound's target is above the bound, which an incident must be under too.
    target = np.minimum(weighed.target, fall.limit if evidence.form is Form.BOUND else 1)
    found = np.where(weighed.sample.rate < target, found, -1)
    # Of equal edges the latest wins, since nothing happened between them.
    best = int(found.argmax())
    if known is None:
        return int(starts[best] if found[best] > 0 else fall.start[0])
    is_near = np.abs(starts - known) <= 1
    bar = evidence.bar(replace(fall, start=starts[[best]]))[0]
    needed = max(found[is_near].max(initial=0) + _WORTH_MOVING, bar)
    return int(starts[best]) if found[best] > needed else known


def course_of(
    series: Series, row: int, start: int, level: float, doubt: Floats | None, strays: float
) -> Course:
    """Of a fall from an edge on, which must regain a level.

    `doubt` has the factors by which young steps may look better than they are.
    """
    hit, miss = series.weights.of(row)
    hits, misses = series.steps.hits[row, start:] / hit, series.steps.misses[row, start:] / miss
    target = odds(level) * miss / hit * np.ones(len(hits))
    for factors in (None if series.swing is None else series.swing[row], doubt):
        target *= 1 if factors is None else factors[start:]

    def support(above: Floats, under: Floats) -> Floats:
        """Up to each edge, the log-likelihood ratio of the first odds against the second."""
        each = hits * np.log(above / under) - (hits + misses) * (np.log1p(above) - np.log1p(under))
        return np.asarray(np.append(0, np.cumsum(np.nan_to_num(each))) / strays)

    running = support(target * _EITHER_SIDE, target / _EITHER_SIDE)
    lowest = np.minimum.accumulate(running)
    # For each edge, the first at which the running evidence was at its lowest so far.
    is_new_low = np.append(True, lowest[1:] < lowest[:-1])
    ends = np.maximum.accumulate(np.where(is_new_low, np.arange(len(running)), 0))

    size = (hits + misses)[: ends[-1]]
    expected = (size * share_of(target[: ends[-1]])).sum()
    fell_by = odds((hits[: ends[-1]].sum() + 0.5) / (size.sum() + 1))
    fell_by /= odds((expected + 0.5) / (size.sum() + 1))
    risen = support(target * _EITHER_SIDE, target * min(float(fell_by), 1 / _EITHER_SIDE))
    bar = _OUT_OF_THE_FALL + np.log(max(size.sum() / _MANY_OUTCOMES, 1))
    # A fall that is milder than the odds weighed against strays towards a recovery more easily.
    bar /= np.clip(-np.log(fell_by) / np.log(_EITHER_SIDE), _MILDEST, 1)
    is_back = (running - lowest >= _ABOVE_TARGET) & (risen - risen[ends] >= bar) & (ends > 0)
    if is_back.any():
        return Course(start + int(ends[is_back.argmax()]), has_recovered=True)
    return Course(start + int(ends[-1]), has_recovered=False)
