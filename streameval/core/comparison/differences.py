"""Differences between two models' metrics, with bounds that hold however often they are read.

A difference gets its variance by the delta method. Its bounds are Robbins's normal mixture on
that variance, which makes them an asymptotic confidence sequence.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.comparison.tables import MetricName, Table
from streameval.core.tally import COUNT, SQUARED_WEIGHT, WEIGHT
from streameval.core.types import Floats, Ints
from streameval.core.variance import FEWEST_BLOCKS, design_effect

RISK = 0.05
"""The chance that any of a comparison's bounds is ever wrong."""
FEWEST_OUTCOMES = 30

# The mixture's scale. The bounds are at their tightest for differences of about this size.
_USUAL_DIFFERENCE = 0.05
# Each model's variance includes this many errors that were not seen. Without them, two models
# that have agreed so far would be known to be equal.
_UNSEEN_ERRORS = 2
_GROWTHS = np.geomspace(1.02, 1000, 200)


class Verdict(IntEnum):
    UNDECIDED = 0
    WORSE = 1
    NO_WORSE = 2
    BETTER = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, eq=False)
class Difference:
    """One metric of two models. Each field has the shape of the array of tables."""

    baseline: Floats
    candidate: Floats
    variance: Floats
    unseen_variance: Floats
    """What errors that have not been seen could add. Infinite with too few outcomes."""
    risk: float

    def __getitem__(self, table: int) -> "Difference":
        arrays = self.baseline, self.candidate, self.variance, self.unseen_variance
        old, new, variance, unseen = (array[table] for array in arrays)
        return Difference(old, new, variance, unseen, self.risk)

    @property
    def difference(self) -> Floats:
        return self.candidate - self.baseline

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        variance = self.variance + self.unseen_variance
        information = ratio(_USUAL_DIFFERENCE**2, variance)
        squared = variance * (1 + ratio(1, information)) * np.log((1 + information) / self.risk**2)
        radius = np.sqrt(np.where(np.isinf(variance), np.inf, squared))
        return np.maximum(self.difference - radius, -1), np.minimum(self.difference + radius, 1)

    def grown(self, times: Floats) -> "Difference":
        """As it would be with this many times the outcomes, if they went the same way."""
        unseen = self.unseen_variance / times**2
        return replace(self, variance=self.variance / times, unseen_variance=unseen)


class Blocks(NamedTuple):
    """Two models' tables with the block of each row, in which groups of outcomes stay whole."""

    baseline: Table
    candidate: Table
    of_baseline: Ints
    of_candidate: Ints

    def design_effect(self, metric: MetricName, *, paired: bool) -> float:
        """That of the difference. What moves both models alike in a block cancels."""
        tables, blocks = [self.baseline, self.candidate], [self.of_baseline, self.of_candidate]
        slopes = [
            -self.baseline.linearised(metric).gradient,
            self.candidate.linearised(metric).gradient,
        ]
        if paired:
            tables, blocks, slopes = tables[:1], blocks[:1], [slopes[0] + slopes[1]]
        block, slope = np.concatenate(blocks), np.nan_to_num(np.concatenate(slopes))
        sums = np.concatenate([table.sums for table in tables], axis=1)
        columns = sums[WEIGHT] * slope, sums[SQUARED_WEIGHT] * slope**2, sums[COUNT]
        terms, independent, sizes = (np.bincount(block, each).astype(float) for each in columns)
        return design_effect(terms, independent, sizes)


@dataclass(frozen=True, eq=False)
class ComparedOutcomes:
    """The outcomes on which two models are compared."""

    baseline: Table
    candidate: Table
    paired: bool
    """Whether a row holds the same outcomes in both tables."""
    hidden_weight: Floats | float = 0
    """What an outcome may weigh that the tables lack, such as the first of a holdout."""
    groupings: Sequence[Blocks] = ()
    """The ways in which outcomes may come in groups. The one that varies most counts."""

    @cached_property
    def can_show_groups(self) -> bool:
        return any(len(np.unique(each.of_candidate)) >= FEWEST_BLOCKS for each in self.groupings)

    @property
    def outcomes(self) -> Floats:
        """Of the model that has fewer."""
        return np.minimum(self.baseline.count, self.candidate.count)

    def differences(
        self, metrics: Sequence[MetricName], risk: float = RISK
    ) -> dict[MetricName, Difference]:
        """The metrics share the risk."""
        return {metric: self._difference(metric, risk / len(metrics)) for metric in metrics}

    def _difference(self, metric: MetricName, risk: float) -> Difference:
        tables = self.baseline, self.candidate
        old, new = (table.linearised(metric) for table in tables)
        squares = [table.sums[SQUARED_WEIGHT].clip(min=0) for table in tables]
        if self.paired:
            variance = (squares[0] * (new.gradient - old.gradient) ** 2).sum(axis=0)
        else:
            variance = (squares[0] * old.gradient**2).sum(axis=0)
            variance += (squares[1] * new.gradient**2).sum(axis=0)
        # One model may flag what was sampled as the other's negative, with a negative's weight.
        counted = "accuracy" if self.paired and metric == "precision" else metric
        heavy = [np.fmax(table.heavy_weight(counted), self.hidden_weight) for table in tables]
        unseen = _UNSEEN_ERRORS * (heavy[0] ** 2 * old.leverage + heavy[1] ** 2 * new.leverage)
        unseen = np.where(self.outcomes < FEWEST_OUTCOMES, np.inf, unseen)
        effects = [each.design_effect(metric, paired=self.paired) for each in self.groupings]
        effect = np.fmax.reduce([1, *effects])
        return Difference(old.value, new.value, effect * variance, effect * unseen, risk)


def verdicts(differences: Iterable[Difference], margin: float) -> Ints:
    """The `Verdict` of each table. An undefined metric can only leave it undecided."""
    lower, upper = np.stack([difference.bounds for difference in differences], axis=1)
    no_worse = (lower > -margin).all(axis=0)
    return np.select(
        [(upper < -margin).any(axis=0), no_worse & (lower > 0).any(axis=0), no_worse],
        [Verdict.WORSE, Verdict.BETTER, Verdict.NO_WORSE],
        Verdict.UNDECIDED,
    )


def growth_to_decide(differences: Iterable[Difference], margin: float) -> float | None:
    """How many times the outcomes would give a verdict, if the differences stay as they are.

    None if a thousand times would not, or if there are too few to tell.
    """
    grown = [difference.grown(_GROWTHS) for difference in differences]
    decided = _GROWTHS[verdicts(grown, margin) != Verdict.UNDECIDED]
    return float(decided[0]) if len(decided) else None
