"""The job's cells as `Cases`, so that the aggregates and the timeline count them as they are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from streameval.core.cases import Outcomes, Predictions
from streameval.core.comparison.pairing import Ranking
from streameval.core.dictionary import Term
from streameval.core.events import Events
from streameval.core.matching import match
from streameval.core.production import side_of
from streameval.core.tally import Entries
from streameval.core.timeline.cells import WHOLE, Cell, segment_group
from streameval.core.timeline.counting import Era, Rows
from streameval.core.types import Array, Floats, Ints, Mask
from streameval.engine.names import Names
from streameval.flink import families
from streameval.flink.cell_table import SavedCell
from streameval.flink.families import Family
from streameval.flink.layout import Layout
from streameval.flink.rows import UNSCORED, Logged

_MEASURES = ("measure_1", "measure_2", "measure_3")


@dataclass(frozen=True, eq=False)
class SummedOutcomes(Outcomes):
    """Each row is a cell. It has some score of its bin, and the means of the cell's cases."""

    segments: Sequence[tuple[int, "SummedOutcomes"]] = ()
    """Each segment's number, and the same cases by its values."""

    def score_and_losses(self) -> tuple[Floats, Floats, Floats]:
        score, log_loss, squared_error = (self[name] / self["weight"] for name in _MEASURES)
        return score, log_loss, squared_error

    def by_segment(self) -> Iterator[tuple[int, Outcomes, Ints]]:
        return ((number, own, own["value"]) for number, own in self.segments)

    def take(self, wanted: Mask | Ints) -> Self:
        return replace(super().take(wanted), segments=())

    def entries(
        self, family: int | Ints, slot: Array | None = None, measure: Floats | None = None
    ) -> Entries:
        count = self["cases"].astype(np.float64)
        entries = super().entries(family, slot, measure)
        return replace(entries, count=count, squared_weight=self["squared_weight"] / count)


class SummedCases:
    """Some saved cells, as `Cases` and as `SummedRows`."""

    def __init__(
        self, cells: Sequence[SavedCell], layout: Layout, names: Names, *, is_format_1: bool
    ) -> None:
        self.rules = layout.settings.rules
        self.classes: Mapping[int, Term] = {}
        self.matches = match(Events({"time": np.zeros(0, np.int64)}), self.rules, 0)
        self.predictions = Predictions(self.matches.predictions, names.models.every_term)
        self._layout, self._is_format_1 = layout, is_format_1
        table = np.array(cells, object).reshape(-1, len(SavedCell._fields))
        kinds = SavedCell.__annotations__.items()
        self._cells = Events(
            {name: column.astype(kind) for (name, kind), column in zip(kinds, table.T, strict=True)}
            | {"time": np.zeros(len(cells), np.int64)}
        )
        self._segments = [names.segments[name].number for name in layout.segments]

    @cached_property
    def made(self) -> Outcomes:
        return self._in_windows(families.MADE)

    @cached_property
    def labelled_apart(self) -> Outcomes:
        return self._in_windows(families.LABELLED)

    @cached_property
    def observable(self) -> Outcomes:
        return self._in_windows(families.OBSERVABLE)

    @cached_property
    def outcomes(self) -> Outcomes:
        return self._in_windows(families.OUTCOMES)

    @cached_property
    def provisional(self) -> Outcomes:
        return self._in_windows(families.PROVISIONAL)

    @cached_property
    def by_value(self) -> Outcomes:
        return self._in_windows(families.BY_VALUE)

    @cached_property
    def without_amount(self) -> Outcomes:
        return self._in_windows(families.WITHOUT_AMOUNT)

    @cached_property
    def first_labels(self) -> tuple[Outcomes, Ints]:
        labelled = self._in_windows(families.FIRST_LABELS)
        return labelled, labelled["age"]

    def pairs(self, ranking: Ranking) -> tuple[Ints, Ints]:
        """None, since the cells hold no ids."""
        return np.zeros(0, np.int64), np.zeros(0, np.int64)

    def timeline_rows(self, era: Era) -> Iterator[Rows]:
        groups = [WHOLE, *map(segment_group, self._segments)]
        for segment, group in enumerate(groups):
            if self._is_format_1:
                yield self._dated_by_outcome(segment, group, era)
                continue
            for family in self._layout.families:
                if family.first_cell is not None:
                    own = self._of(family, segment, in_timeline=True)
                    yield from _rows(own, family.first_cell, group, era)

    def _dated_by_outcome(self, segment: int, group: int, era: Era) -> Rows:
        """A job of the first format tells neither when a prediction was made nor a label's age."""
        own = self._of(families.OUTCOMES, segment, in_timeline=False)
        known_at, cell = own.time - 1, own.matrix_cell(era.production)
        made_at, sums = known_at - era.rules.shortest_delay, [own["cases"], None, None, None]
        return Rows(made_at, known_at, own.model, cell, sums, group=group, code=own["value"])

    def _in_windows(self, family: Family) -> SummedOutcomes:
        numbers = enumerate(self._segments if family.has_window_segments else (), 1)
        segments = [(number, self._of(family, n, in_timeline=False)) for n, number in numbers]
        return replace(self._of(family, 0, in_timeline=False), segments=segments)

    def _of(self, family: Family, segment: int, *, in_timeline: bool) -> SummedOutcomes:
        cells, layout = self._cells, self._layout
        is_own = (cells["family"] == family.name) & (cells["in_timeline"] == in_timeline)
        cells = cells.take(is_own & (cells["segment"] == segment))
        is_fine = family.has_score_bins and not (in_timeline or segment)
        unscored = cells["score_bin"] == UNSCORED
        examples = (layout.bins if is_fine else layout.cuts).examples
        events = cells.columns | {
            "time": cells["step"],
            "score": np.where(unscored, 0.0, examples[cells["score_bin"]]),
            "unscored": unscored,
            **self._as_logged(cells["logged"]),
        }
        return SummedOutcomes(
            Predictions(Events(events), self.predictions.models),
            rows=np.arange(len(cells)),
            time=cells["step"],
            positive=cells["positive"] == 1,
            weight=cells["weight"] / cells["cases"],
        )

    def _as_logged(self, logged: Ints) -> dict[str, Array]:
        """The column from which `Production` reads the same."""
        if (flagged := self._layout.settings.production.flagged) is None:
            offset = np.choose(logged, [np.nan, -1.0, 1.0])
            return {"side": side_of(offset, np.zeros(len(logged)))}
        decisions = {Logged.NOTHING: 0, Logged.PASSED: -1, Logged.FLAGGED: flagged[0]}
        return {"decision": np.choose(logged, [*decisions.values()])}


def _rows(own: SummedOutcomes, first: Cell, group: int, era: Era) -> Iterator[Rows]:
    sums = [own["cases"], own["weight"], own["squared_weight"]]
    rows = Rows(
        made_at=own.time,
        known_at=own["known"],
        model=own.model,
        cell=first,
        sums=[*sums, own["measure_1"]],
        group=group,
        code=own["value"],
        age=own["age"],
    )
    if first == Cell.NO_AMOUNT:
        yield rows
    elif first in (Cell.TN, Cell.TN_AMOUNT):
        yield replace(rows, cell=first + own.matrix_cell(era.production))
    else:
        yield replace(rows, cell=first + own.flagged(era.production), sums=[*sums, None])
    if first == Cell.PASSED:
        directions = [own[name] * ~own["unscored"] for name in ("cases", *_MEASURES)]
        yield replace(rows, cell=Cell.SCORE_DIRECTION, sums=directions)
