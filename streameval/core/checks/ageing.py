"""How a step's rate depends on the age of its labels, where hits and misses come at different ages.

Chargebacks come weeks after a review, so a young step's rate is not its final one. It is held
against what earlier steps looked like at its age.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.check import Watch
from streameval.core.checks.table import StepTable
from streameval.core.tally import COUNT
from streameval.core.timeline.cells import AGE_LIMITS, POSITIONS, Cell
from streameval.core.timeline.maturity import Maturity
from streameval.core.types import Floats

_LARGEST_FACTOR = 3000.0
"""On the odds. A step that has only hits, or only misses, so far then proves nothing."""
_STANDARD_ERRORS = 3.0
_HARDLY_ANY = 0.02
"""Until this share of either kind has come, their ratio means nothing."""
_NEARLY_ALL = 0.95


class Ageing(NamedTuple):
    """For each step, the lowest and the highest factor on its odds that its age can explain."""

    low: Floats | None = None
    """None, as is `high`, where hits and misses come alike."""
    high: Floats | None = None
    delay: int = 0
    """The age by which nearly all labels have come."""


def ageing_of(table: StepTable, watch: Watch, steps: int, now: int, wait: int) -> Ageing:
    if table.by_age.keys().isdisjoint(watch.cells):
        return Ageing()
    (hits, hit_positions), (misses, miss_positions) = (
        _by_age(table, cells, steps) for cells in (watch.hits, watch.misses)
    )
    youngest, oldest = now - table.edges[1 : steps + 1], now - table.edges[:steps]
    sizes = (hits + misses).sum(axis=1)
    used = np.flatnonzero(sizes)
    of_hits, of_misses = (
        Maturity.learn(own[used], sizes[used], youngest[used], wait) for own in (hits, misses)
    )
    delay = max(each.age_with(_NEARLY_ALL) for each in (of_hits, of_misses))
    counts = hits.sum(axis=0), misses.sum(axis=0)
    if not (counts[0].any() and counts[1].any()):
        return Ageing(delay=delay)

    noise = 0.5 * np.sqrt(1 / counts[0].sum() + 1 / counts[1].sum())
    differ = np.abs(of_hits.shares - of_misses.shares).max() > _STANDARD_ERRORS * noise
    # Within one band the shares say nothing of the order, but the mean ages do.
    lead = ratio(hit_positions, counts[0]) - ratio(miss_positions, counts[1])
    error = POSITIONS * np.sqrt((ratio(1, counts[0]) + ratio(1, counts[1])) / 12)
    misses_lead = lead > np.maximum(_STANDARD_ERRORS * error, 0.5)
    if not (differ or misses_lead.any()):
        return Ageing(delay=delay)

    has_begun = np.maximum(of_hits.shares, of_misses.shares) >= _HARDLY_ANY
    complete = np.where(has_begun, _factor(of_hits.shares, of_misses.shares), np.nan)
    low, high = np.fmin(complete[:-1], complete[1:]), np.fmax(complete[:-1], complete[1:])
    low = np.where(misses_lead, _factor(of_hits.shares[:-1], of_misses.shares[1:]), low)
    low, high = (np.append(np.nan_to_num(each, nan=1), 1) for each in (low, high))
    first, last = of_hits.band(youngest), of_hits.band(oldest)
    return Ageing(np.minimum(low[first], low[last]), np.maximum(high[first], high[last]), delay)


def _factor(hits: Floats, misses: Floats) -> Floats:
    least = 1 / _LARGEST_FACTOR
    return np.asarray(np.maximum(hits, least) / np.maximum(misses, least))


def _by_age(table: StepTable, cells: Collection[Cell], steps: int) -> tuple[Floats, Floats]:
    """The outcomes by step and age, and by age the sum of their positions in its band."""
    counts, positions = np.zeros((steps, len(AGE_LIMITS))), np.zeros(len(AGE_LIMITS))
    for cell in cells:
        counts[:, 0] += table.rows(cell, steps)[COUNT].sum(axis=0)
        if cell in table.by_age:
            late, placed = table.by_age[cell][:, :steps]
            counts += late
            counts[:, 0] -= late.sum(axis=1)
            positions += placed.sum(axis=0)
    return counts, positions
