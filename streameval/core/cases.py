"""What the join hands to the aggregates: predictions, and the outcomes of some of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from streameval.core.bins import Grid
from streameval.core.comparison.pairing import Ranking, Scorings, pair_up
from streameval.core.delays import delay_bins
from streameval.core.dictionary import Term
from streameval.core.events import Events, segment_numbers, starts_of_runs
from streameval.core.matching import Matches
from streameval.core.production import Production
from streameval.core.rules import Rules, known_at
from streameval.core.tally import Entries
from streameval.core.types import Array, Floats, Ints, Mask

LEAST_LIKELIHOOD = float(np.finfo(np.float64).eps)
"""Keeps the log loss of a sure and wrong score finite."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """Prediction events, with the columns that several aggregates derive from them."""

    events: Events
    models: Mapping[int, Term]
    """By code."""
    _bins: dict[Grid, Ints] = field(default_factory=dict)
    _flagged: dict[Production, Mask] = field(default_factory=dict)

    @cached_property
    def score(self) -> Floats:
        return self.events["score"].astype(np.float64, copy=False)

    def score_bins(self, grid: Grid) -> Ints:
        if grid not in self._bins:
            self._bins[grid] = grid.bins.of(self.score)
        return self._bins[grid]

    def flagged(self, production: Production) -> Mask:
        """Whether production flagged each."""
        if production not in self._flagged:
            self._flagged[production] = production.flags(self.events, self._thresholds(production))
        return self._flagged[production]

    def _thresholds(self, production: Production) -> Floats:
        """The threshold of each one's model version, or NaN for none."""
        if not production.own:
            return np.array(production.threshold_of(("",)), np.float64)
        codes, code_of_row = np.unique(self.events["model"], return_inverse=True)
        names = (self.models[code].name for code in codes.tolist())
        return np.array([production.threshold_of(name) for name in names], np.float64)[code_of_row]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Predictions whose class is known. Indexing by name gives a column of their events."""

    predictions: Predictions
    rows: Ints
    """Each outcome's row in `predictions`."""
    time: Ints
    positive: Mask
    """For multiclass, whether the predicted class was right. Never set for multilabel."""
    weight: Floats | None = None

    def __getitem__(self, column: str) -> Array:
        return self.predictions.events[column][self.rows]

    @cached_property
    def model(self) -> Array:
        return self["model"]

    def score_bins(self, grid: Grid) -> Ints:
        return self.predictions.score_bins(grid)[self.rows]

    def flagged(self, production: Production) -> Mask:
        return self.predictions.flagged(production)[self.rows]

    def matrix_cell(self, production: Production) -> Ints:
        """Each outcome's cell of the confusion matrix: TN, FN, FP or TP."""
        return 2 * self.flagged(production) + self.positive

    def score_and_losses(self) -> tuple[Floats, Floats, Floats]:
        """Each outcome's score, log loss and squared error."""
        score = self.predictions.score[self.rows]
        likelihood = np.where(self.positive, score, 1 - score)
        likelihood = np.clip(likelihood, LEAST_LIKELIHOOD, 1 - LEAST_LIKELIHOOD)
        return score, -np.log(likelihood), (np.clip(score, 0, 1) - self.positive) ** 2

    def by_segment(self) -> Iterator[tuple[int, "Outcomes", Ints]]:
        """Each segment's number, the outcomes that have a value in it, and those values' codes."""
        for number, column in segment_numbers(self.predictions.events).items():
            codes = self[column].astype(np.int64)
            # Predictions from before the segment was configured have the code 0.
            known = codes > 0
            yield number, self if known.all() else self.take(known), codes[known]

    def scored(self) -> "Outcomes":
        """Those whose prediction has a score."""
        return self.take(self["unscored"] == 0) if "unscored" in self.predictions.events else self

    def take(self, wanted: Mask | Ints) -> Self:
        return replace(
            self,
            rows=self.rows[wanted],
            time=self.time[wanted],
            positive=self.positive[wanted],
            weight=None if self.weight is None else self.weight[wanted],
        )

    def entries(
        self, family: int | Ints, slot: Array | None = None, measure: Floats | None = None
    ) -> Entries:
        """Adds each outcome to one cell, at its time, under its model and with its weight."""
        return Entries(family, self.time, self.model, slot, self.weight, measure)


class Cases(Protocol):
    """The result of a join, as the aggregates see it. The join may be that of another system."""

    rules: Rules
    classes: Mapping[int, Term]
    matches: Matches
    """The events themselves, of which another system sends none. Likewise `predictions`."""
    predictions: Predictions

    @property
    def made(self) -> Outcomes:
        """Every prediction, at its own time and weight. `positive` marks those with a label."""

    @property
    def labelled_apart(self) -> Outcomes | None:
        """Where `made` marks none, those of them that have a label. Their scores tell only what
        production did."""

    @property
    def observable(self) -> Outcomes:
        """The predictions that can become outcomes, at their own time, with that weight."""

    @property
    def outcomes(self) -> Outcomes: ...

    @property
    def provisional(self) -> Outcomes:
        """The positives, each dated when it was first reported, without waiting to be final."""

    @property
    def by_value(self) -> Outcomes:
        """The outcomes that are worth something, each with its weight times its amount."""

    @property
    def without_amount(self) -> Outcomes: ...

    @property
    def first_labels(self) -> tuple[Outcomes, Ints]:
        """The predictions with a label, dated by their first, and the bin of each one's delay."""

    def pairs(self, ranking: Ranking) -> tuple[Ints, Ints]:
        """The anchor and the partner of each pair of versions that scored one id, as rows."""


class JoinedCases:
    """The `Cases` of events that were matched here."""

    labelled_apart = None

    def __init__(
        self,
        matches: Matches,
        rules: Rules,
        models: Mapping[int, Term],
        classes: Mapping[int, Term] | None = None,
    ) -> None:
        self.matches, self.rules = matches, rules
        self.classes: Mapping[int, Term] = classes or {}
        self.predictions = Predictions(matches.predictions, models)
        self._pairs: dict[Ranking, tuple[Ints, Ints]] = {}

    def pairs(self, ranking: Ranking) -> tuple[Ints, Ints]:
        if ranking not in self._pairs:
            self._pairs[ranking] = self._pair_up(ranking)
        return self._pairs[ranking]

    @cached_property
    def made(self) -> Outcomes:
        events = self.matches.predictions
        rows, weight = np.arange(len(events)), events.columns.get("weight")
        return Outcomes(self.predictions, rows, events["time"], self.matches.labelled, weight)

    @cached_property
    def observable(self) -> Outcomes:
        events = self.matches.predictions
        weight = events["weight"] * events["outcome_weight"]
        return replace(self.made, weight=weight).take(weight > 0)

    @cached_property
    def first_labels(self) -> tuple[Outcomes, Ints]:
        matches, rows = self.matches, np.flatnonzero(self.matches.labelled)
        made_at = matches.predictions["time"][rows]
        time = known_at(made_at, matches.first_label_time[rows])
        labelled = Outcomes(self.predictions, rows, time, matches.positive[rows])
        return labelled, delay_bins(time - made_at)

    @cached_property
    def outcomes(self) -> Outcomes:
        matches = self.matches
        time = self.rules.outcome_time(matches.predictions["time"], matches.first_label_time)
        return self._outcomes(matches.labelled | self.rules.missing_is_negative, time)

    @cached_property
    def provisional(self) -> Outcomes:
        matches = self.matches
        time = known_at(matches.predictions["time"], matches.first_positive_time)
        return self._outcomes(matches.positive, time)

    @cached_property
    def by_value(self) -> Outcomes:
        outcomes, (amount, _) = self.outcomes, self.amounts
        value = amount if outcomes.weight is None else amount * outcomes.weight
        return replace(outcomes, weight=value).take(value > 0)

    @cached_property
    def without_amount(self) -> Outcomes:
        return self.outcomes.take(~self.amounts[1])

    @cached_property
    def amounts(self) -> tuple[Floats, Mask]:
        """Each outcome's amount or 0, and whether it has one. Its latest label's amount wins."""
        matches, rows = self.matches, self.outcomes.rows
        of_label = np.where(matches.labelled, matches.events["amount"][matches.latest_label], 0)
        saved = np.where(of_label != 0, of_label, matches.predictions["amount"])[rows]
        return np.maximum(saved, 0, dtype=np.float64), saved != 0

    def _pair_up(self, ranking: Ranking) -> tuple[Ints, Ints]:
        matches, models = self.matches, self.predictions.events["model"]
        if not len(models) or (models == models[0]).all():
            return np.zeros(0, np.int64), np.zeros(0, np.int64)
        events, scored = matches.events, matches.prediction_rows
        ids = np.cumsum(starts_of_runs(events["id_high"][scored], events["id_low"][scored]))
        ranks = ranking.ranks(events["model"][scored], self.predictions.models)
        scorings = Scorings(ids, events["time"][scored], ranks)
        return pair_up(scorings, np.flatnonzero(matches.is_counted), self.rules.label_wait)

    def _outcomes(self, wanted: Mask, time: Ints) -> Outcomes:
        """The wanted rows with a weight above 0.

        A zero-weight row would keep a cell's count above 0, so rounding left in its sums would
        never be cleared.
        """
        weight = self.matches.outcome_weight
        rows = np.flatnonzero(wanted if weight is None else wanted & (weight > 0))
        weight = None if weight is None else weight[rows]
        return Outcomes(self.predictions, rows, time[rows], self.matches.positive[rows], weight)
