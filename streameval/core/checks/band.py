"""The range in which a healthy rate was expected to lie, for the charts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streameval.core.bounds import Z_95, wilson
from streameval.core.checks.check import Subject
from streameval.core.checks.forecast import Dispersion
from streameval.core.checks.series import Series, share_of
from streameval.core.types import Floats, Ints

_FEWEST_FOR_USUAL = 30


class Band(NamedTuple):
    """For each period, the usual rate and the range of 95% of healthy periods. NaN if unknown."""

    expected: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Expectation:
    """What the checks of one rate expected of the whole versions, as of their last look."""

    series: Series
    dispersion: Dispersion
    rows: Mapping[Subject, int]

    def band(self, subject: Subject, starts: Ints, ends: Ints) -> Band | None:
        """For periods of predictions. None for a version that is not being judged."""
        if (row := self.rows.get(subject)) is None:
            return None
        series = self.series
        start = (series.edges.searchsorted(starts, side="right") - 1).clip(0, series.end)
        end = series.edges.searchsorted(ends).clip(start, series.end)
        sample, usual = series.own.between(row, start, end), series.usual_before(row, start)
        rate = share_of(usual.odds * series.swing_of(series.own, row, start, end, sample.weight))
        rate = np.where((usual.size >= _FEWEST_FOR_USUAL) & (sample.count > 0), rate, np.nan)
        size = sample.size(rate, series.weights.of(row))
        size = size / self.dispersion.factor(row, ends - starts)
        return Band(rate, *wilson(rate, size, Z_95))
