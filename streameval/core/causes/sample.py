"""The bounded sample of outcomes and predictions that is searched.

Time is cut into rounds, of an hour unless the windows are very short. Of each kind of case that
became known in a round, the sample keeps those whose ids have the lowest hashes. So replicas keep
the same ones, rare misses are all kept, and a round that is over owes nothing to a later label.

Its rows are `Events` with these columns, beside those of fields and segments:

| column | holds |
|---|---|
| `time`, `age` | the second of the prediction, and the seconds until the case was known |
| `cell`, `class` | the timeline's `Cell`; with several classes, the class's code plus 1 |
| `model`, `weight`, `amount` | as in the event index, but `amount` is never negative |
| `hash` | 32 bits of the id's hash |
| `is_retracted` | in a change, 1 for a row that is taken back |
| `limit` | in rows that were read, the hash below which such cases were kept |
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streameval.core.cases import Cases, JoinedCases
from streameval.core.causes.vocabulary import codes_of, field_column
from streameval.core.class_outcomes import ClassOutcomes, given_classes
from streameval.core.events import Events, starts_of_runs
from streameval.core.packing import packed_columns, unpacked_columns
from streameval.core.timeline.cells import Cell
from streameval.core.timeline.counting import Era, class_known_at
from streameval.core.types import HOUR, SECOND, Array, Floats, Ints, Mask

ROUNDS_A_PAGE = 24
KEPT_A_ROUND = {
    Cell.TP: 1000,
    Cell.FN: 1000,
    Cell.FP: 400,
    Cell.TN: 100,
    Cell.FLAGGED: 250,
    Cell.PASSED: 250,
}
"""Recall gets the most, since its slices are searched unasked and positives are scarce."""
_SPARES = 1.125
"""This many times as many are stored, to take the places of those that corrections remove."""
_CELLS = max(KEPT_A_ROUND) + 1
_ROOM = np.array([KEPT_A_ROUND.get(Cell(cell), 0) for cell in range(_CELLS)])
_HASHES = 2**32
_ODD = np.uint64(0xBF58476D1CE4E5B9)
_CACHED_ROWS = 1_000_000


@dataclass(frozen=True)
class Design:
    """How the sample is drawn. A stratum is one kind of case in one round."""

    round: int = HOUR
    scale: int = 1
    """Multiplies `KEPT_A_ROUND`."""

    @property
    def page(self) -> int:
        """The time that is packed and read as one."""
        return self.round * ROUNDS_A_PAGE

    def strata(self, known_at: Ints, cell: Array) -> Ints:
        return np.asarray(known_at // self.round * _CELLS + cell)

    def pages(self, rows: Events) -> Iterator[tuple[int, Events]]:
        """The rows of each page that they touch, in their order, with the page's number."""
        number = known_at(rows) // self.page
        order = np.argsort(number, kind="stable")
        for own in np.split(order, np.flatnonzero(starts_of_runs(number[order]))[1:]):
            if len(own):
                yield int(number[own[0]]), rows.take(own)


@dataclass(frozen=True, eq=False)
class Page:
    """The stored rows of some rounds, by stratum and then by hash."""

    rows: bytes = b""
    limits: Mapping[int, int] = field(default_factory=dict)
    """For each stratum that has dropped a row, the lowest hash that it dropped."""

    def changed(self, changes: Events, design: Design) -> "Page":
        rows, limits = self.merged([changes], design)
        return Page(packed_columns(rows.columns), limits)

    def merged(self, changes: Sequence[Events], design: Design) -> tuple[Events, dict[int, int]]:
        """Its rows and limits after some changes. Of the changes to a row, the last one holds."""
        stored = [Events(unpacked_columns(self.rows))] if self.rows else []
        rows, limits = Events.concatenate([*stored, *changes]), dict(self.limits)
        if not changes:
            return rows, limits
        stratum = design.strata(known_at(rows), rows["cell"])
        first = (stratum - stratum.min()) * _HASHES + rows["hash"]
        second = rows["time"] ^ rows["model"].astype(np.int64) << 48
        second ^= rows["class"].astype(np.int64) << 32
        order = np.lexsort((second, first))
        is_last = np.roll(starts_of_runs(first[order], second[order]), -1)
        order = order[is_last & (rows["is_retracted"][order] == 0)]
        order = order[rows["hash"][order] < Limits(limits).of(stratum[order])]
        room = (_ROOM * design.scale * _SPARES).astype(np.int64)[rows["cell"][order]]
        rank = _ranks(stratum[order])
        cut = order[rank == room]
        limits |= zip(stratum[cut].tolist(), rows["hash"][cut].tolist(), strict=True)
        return rows.without("is_retracted").take(order[rank < room]), limits


class Limits:
    """The hash from which each stratum takes no more rows."""

    def __init__(self, limits: Mapping[int, int]) -> None:
        pairs = [*sorted(limits.items()), (np.iinfo(np.int64).max, _HASHES)]
        self._strata, self._limits = np.array(pairs, np.int64).T.copy()

    def of(self, strata: Ints) -> Ints:
        place = self._strata.searchsorted(strata)
        return np.where(self._strata[place] == strata, self._limits[place], _HASHES)


@dataclass(frozen=True, eq=False)
class Sample:
    """The sample at one instant. It never changes, so any thread can read it."""

    design: Design = Design()
    pages: Mapping[int, Page] = field(default_factory=dict)
    changes: Sequence[Events] = ()
    """Those that no page has yet, in order."""


class SampleReader:
    """Reads a sample for one thread, and keeps the pages that it read last unpacked."""

    def __init__(self, sample: Sample) -> None:
        self.design, self._sample = sample.design, sample
        self._unpacked: dict[tuple[int, tuple[int, ...]], Events] = {}

    @cached_property
    def page_numbers(self) -> list[int]:
        return sorted({*self._sample.pages, *self._changes})

    def read(
        self,
        cells: Collection[int],
        known_from: int,
        known_until: int,
        wanted: Callable[[Events], Mask],
        most: int,
    ) -> Events:
        """The wanted rows that became known in a period, thinned to `most` of each cell."""
        held, first, last = [_NO_ROWS], known_from // self.design.page, known_until - 1
        for number in (n for n in self.page_numbers if first <= n <= last // self.design.page):
            rows = self._page(number, tuple(sorted(cells)))
            known = known_at(rows)
            keep = (known >= known_from) & (known < known_until) & wanted(rows)
            held.append(rows if keep.all() else rows.take(keep))
            if sum(map(len, held)) > 4 * most * len(cells):
                held = [_thinned(Events.concatenate(held), most)]
        return _thinned(Events.concatenate(held), most)

    @cached_property
    def _changes(self) -> dict[int, Events]:
        changes = self._sample.changes
        return dict(self.design.pages(Events.concatenate(changes))) if changes else {}

    def _page(self, number: int, cells: tuple[int, ...]) -> Events:
        rows = self._unpacked.pop((number, cells), None)
        if rows is None:
            changes = [self._changes[number]] if number in self._changes else []
            rows, limits = self._sample.pages.get(number, Page()).merged(changes, self.design)
            rows = rows.take(np.isin(rows["cell"], cells))
            stratum = self.design.strata(known_at(rows), rows["cell"])
            cut = _ranks(stratum) == _ROOM[rows["cell"]] * self.design.scale
            limits |= zip(stratum[cut].tolist(), rows["hash"][cut].tolist(), strict=True)
            rows = _below(rows, Limits(limits).of(stratum))
            while sum(map(len, self._unpacked.values())) > _CACHED_ROWS:
                del self._unpacked[next(iter(self._unpacked))]
        self._unpacked[number, cells] = rows
        return rows


_NO_ROWS = Events({"time": np.zeros(0, np.int64), "limit": np.zeros(0, np.int64)})


def made_at(rows: Events) -> Ints:
    return rows["time"].astype(np.int64, copy=False) * SECOND


def known_at(rows: Events) -> Ints:
    return made_at(rows) + rows["age"].astype(np.int64, copy=False) * SECOND


def weights(rows: Events) -> Floats:
    """How many cases each row that was read stands for."""
    return np.asarray(rows["weight"] * (_HASHES / rows["limit"]))


def drawn(
    cases: Cases,
    era: Era,
    columns: Collection[str],
    fields: Collection[int],
    design: Design,
    limits: Limits,
) -> Iterator[Events]:
    """The cases that the sample has room for, as its rows, with these columns and fields."""
    assert isinstance(cases, JoinedCases), "a sample needs the events themselves"
    events, outcomes, rules = cases.predictions.events, cases.outcomes, cases.rules
    if not len(events):
        return
    hashes = ((events["id_high"] ^ events["id_low"] * _ODD) * _ODD >> 32).astype(np.uint32)

    def rows(row: Ints, known: Ints, cell: Array, **more: Array | None) -> Events:
        kept = np.flatnonzero(hashes[row] < limits.of(design.strata(known, cell)))
        row = row[kept]
        time = events["time"][row] // SECOND
        own = {"time": time, "age": known[kept] // SECOND - time, "hash": hashes[row]}
        own |= {name: values[kept] for name, values in more.items() if values is not None}
        own |= {name: events[name][row] for name in ("model", *columns) if name in events}
        own |= {field_column(number): codes_of(events, number, row) for number in fields}
        return Events(own | {"cell": cell[kept].astype(np.uint8)})

    made, weight = events["time"], events.columns.get("weight")
    known = class_known_at(cases.matches, rules)[outcomes.rows]
    if rules.missing_is_negative:
        known = np.where(outcomes.positive if rules.task == "binary" else 0, known, outcomes.time)
    if rules.task == "binary":
        flagged = cases.predictions.flagged(era.production)
        yield rows(np.arange(len(events)), made, flagged + Cell.PASSED, weight=weight)
        amount = cases.amounts[0].astype(np.float32) if era.has_amounts else None
        cell = outcomes.matrix_cell(era.production)
        yield rows(outcomes.rows, known, cell, weight=outcomes.weight, amount=amount)
        return
    if rules.task == "multiclass":
        row, code = given_classes(cases, era.class_rule)
        yield rows(row, made, np.full(len(row), Cell.FLAGGED), weight=weight, **{"class": code + 1})
    place, code, cell = ClassOutcomes.of(cases, era.class_rule).against_rest()
    some = outcomes.take(place)
    yield rows(some.rows, known[place], cell, weight=some.weight, **{"class": code + 1})


def _ranks(sorted_groups: Array) -> Ints:
    """Each row's place within its group."""
    return np.arange(len(sorted_groups)) - sorted_groups.searchsorted(sorted_groups)


def _below(rows: Events, limit: Ints) -> Events:
    return Events(rows.columns | {"limit": limit}).take(rows["hash"] < limit)


def _thinned(rows: Events, most: int) -> Events:
    if len(rows) <= most:
        return rows
    lowest = np.full(_CELLS, _HASHES)
    for cell in np.flatnonzero(np.bincount(rows["cell"]) > most):
        lowest[cell] = np.partition(rows["hash"][rows["cell"] == cell], most)[most]
    return _below(rows, np.minimum(rows["limit"], lowest[rows["cell"]]))
