"""What rate to expect of each case, by the one field that tells hits from misses best.

Recall often depends on one field far more than on the others. A slice's rate then moves whenever
it gets more or fewer of that field's hard cases, which can hide a fault or pass for one.
"""

import numpy as np

from streameval.core.causes.contrast import Sums
from streameval.core.causes.slices import Column, Trials
from streameval.core.types import Floats, Ints

_RANGES = 32
"""A field's numbers are taken in at most this many ranges, of about equal size."""
_LEAST_EXPLAINED = 0.1
"""Of the variance of hits and misses. With less, the mix matters too little to allow for."""


def rates_by_mix(now: Trials, before: Trials) -> tuple[Floats, Floats] | None:
    """For the cases of both periods, or None if no field tells much."""
    whole = Sums.total(before)
    best, most = None, _LEAST_EXPLAINED * float(whole.rate[0] * (1 - whole.rate[0]))
    for place, column in enumerate(before.columns if len(before) else ()):
        group = _groups(column, np.bincount(before.levels[:, place], minlength=column.size))
        own = group[before.levels[:, place]]
        sums = Sums.by_group(own, int(group.max()) + 1, before.is_miss, before.weight)
        rate = sums.usual_rate(whole.rate)
        between = (sums.cases * (rate - whole.rate) ** 2).sum() / whole.cases[0]
        by_chance = np.count_nonzero(sums.cases) * whole.rate * (1 - whole.rate) / whole.size
        if (explained := float(between - by_chance[0])) > most:
            best, most = (rate[group[now.levels[:, place]]], rate[own]), explained
    return best


def _groups(column: Column, cases: Ints) -> Ints:
    """The group of each level. Neighbouring numbers share one, and each text has its own."""
    group, numbers = _RANGES + np.arange(column.size), cases[: len(column.numbers)]
    if len(numbers) > _RANGES and numbers.any():
        below = (numbers.cumsum() - numbers / 2) / numbers.sum()
        group[: len(numbers)] = np.minimum(below * _RANGES, _RANGES - 1)
    return group
