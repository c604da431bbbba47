"""What can be counted before the outcomes are in: predictions, labels and the time between."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from streameval.core.aggregates.base import Aggregate, OnGrid, Setup
from streameval.core.aggregates.layouts import BY_SCORE, histogram_of
from streameval.core.axes import Axes
from streameval.core.cases import Cases
from streameval.core.confusion import Confusion, ratio
from streameval.core.delays import delay_quantile_seconds
from streameval.core.histogram import Histogram
from streameval.core.rules import ALL_TASKS
from streameval.core.tally import COUNT, SLOT, WEIGHT, Entries, Tally
from streameval.core.types import Floats
from streameval.core.windows import Window, usual_step

_MADE, _PROVISIONAL, _DELAY, _LABEL, _PENDING, _LABELLED_APART = range(3, 9)
_MADE_SLOTS = Axes(score_bin=None, labelled=2)


@dataclass(frozen=True, eq=False)
class Made:
    """The predictions made in a window."""

    sums: Floats
    """Indexed by the rows of `Tally.sums`, then by flagged, then by labelled."""

    @classmethod
    def of(cls, sums: Floats, labelled_apart: Floats) -> Self:
        """Those that were counted apart as labelled are still among the unlabelled of `sums`."""
        return cls(sums + labelled_apart[..., None] * (-1, 1))

    @property
    def count(self) -> float:
        return float(self.sums[COUNT].sum())

    @property
    def by_decision(self) -> Confusion:
        """A matrix of which only the decisions mean something."""
        return Confusion(self.sums.reshape(4, 4))

    @property
    def flagged_ratio(self) -> float:
        return float(ratio(self.sums[WEIGHT, 1].sum(), self.sums[WEIGHT].sum()))

    @property
    def labelled_ratio(self) -> float:
        return float(ratio(self.sums[COUNT, :, 1].sum(), self.sums[COUNT].sum()))

    @property
    def label_coverage(self) -> dict[str, float]:
        """The share that has a label, of those predicted positive and of the others."""
        passed, flagged = ratio(self.sums[COUNT, :, 1], self.sums[COUNT].sum(axis=1)).tolist()
        return {"positive": flagged, "negative": passed}


class Activity(OnGrid, frozen=True):
    """Predictions and labels, each at its own time.

    | family | counts | slot |
    |---|---|---|
    | made | predictions | score bin, labelled |
    | labelled apart | `Cases.labelled_apart` | score bin |
    | provisional | positives, when first reported | score bin, positive |
    | delay | predictions, when first labelled | the delay's bin |
    | label | labels, under no model | whether it has a prediction |
    """

    kind: ClassVar = "activity/1"
    tasks: ClassVar = ALL_TASKS
    keeps_models_live: ClassVar = True

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls(setup.grid)]

    def windows(self, setup: Setup) -> Iterable[Window]:
        return setup.windows(eager=True)

    def entries(self, cases: Cases) -> Iterable[Entries]:
        made, matches = cases.made, cases.matches
        slot = _MADE_SLOTS.pack(score_bin=made.score_bins(self.grid), labelled=made.positive)
        yield made.entries(_MADE, slot)
        if (apart := cases.labelled_apart) is not None:
            yield apart.entries(_LABELLED_APART, apart.score_bins(self.grid))

        labelled, delay_bin = cases.first_labels
        yield labelled.entries(_DELAY, delay_bin)

        no_model = np.zeros(len(matches.label_time), np.int64)
        yield Entries(_LABEL, matches.label_time, no_model, matches.label_matched.astype(np.int64))

        if cases.rules.missing_is_negative:
            reported = cases.provisional
            slot = BY_SCORE.pack(score_bin=reported.score_bins(self.grid), positive=True)
            yield reported.entries(_PROVISIONAL, slot)

    def made(self, cells: Tally, threshold: float) -> Made:
        made, apart = cells.family(_MADE), cells.family(_LABELLED_APART)
        edge = self.grid.bins.edge_index(threshold)
        flagged = _MADE_SLOTS.of(made, "score_bin") > edge
        sums = made.table((flagged, 2), (_MADE_SLOTS.of(made, "labelled"), 2))
        return Made.of(sums, apart.table((apart.keys[SLOT] > edge, 2)))

    def score_weights(self, cells: Tally, threshold: float) -> Floats:
        """The weight of the predictions, indexed by flagged and then by score bin."""
        cells, bins = cells.family(_MADE), self.grid.bins
        score_bin = _MADE_SLOTS.of(cells, "score_bin")
        flagged = score_bin > bins.edge_index(threshold)
        weights: Floats = cells.table((flagged, 2), (score_bin, len(bins)))[WEIGHT]
        return weights.clip(min=0)

    def provisional(self, cells: Tally) -> Histogram:
        return histogram_of(cells.family(_PROVISIONAL), self.grid)

    def label_delay_seconds(self, cells: Tally, share: float) -> float:
        cells = cells.family(_DELAY)
        return delay_quantile_seconds(cells.keys[SLOT], cells.sums[COUNT], share)

    def labels(self, cells: Tally) -> tuple[float, float]:
        """The labels, and how many of them have no prediction."""
        cells = cells.family(_LABEL)
        unmatched, matched = cells.table((cells.keys[SLOT], 2))[COUNT].tolist()
        return unmatched + matched, unmatched


class Pending(Aggregate, frozen=True):
    """The predictions with no label, in a window as long as `label_wait`."""

    kind: ClassVar = "pending/1"
    tasks: ClassVar = ALL_TASKS
    keeps_models_live: ClassVar = True

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        return [cls()] if setup.has_events else []

    def windows(self, setup: Setup) -> Iterable[Window]:
        wait = setup.rules.label_wait
        return [Window(wait, usual_step(wait, wait), eager=True, origin=setup.origin)]

    def entries(self, cases: Cases) -> Iterable[Entries]:
        events, rows = cases.matches.predictions, np.flatnonzero(~cases.matches.labelled)
        yield Entries(_PENDING, events["time"][rows], events["model"][rows])
