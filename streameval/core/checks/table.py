"""The part of the timeline that is judged, as dense arrays by version, part and step."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.checks.check import Policy, Subject
from streameval.core.checks.periods import PeriodFamily
from streameval.core.dictionary import OTHER, Name
from streameval.core.tally import COUNT, MEASURE, number_cells
from streameval.core.timeline.cells import AGE_LIMITS, BY_CLASS, WHOLE, Cell, Cells, Legend
from streameval.core.types import Array, Floats, Ints

MOST_ROWS = 1000
"""Versions times parts. It bounds a table's memory at about 50 MB. The commonest parts are kept."""
_SAMPLING = (Cell.TN, Cell.FN, Cell.FP, Cell.TP, *map(Cell, range(Cell.PASSED, Cell.OUTCOME)))

Part = tuple[str | None, str | None, str | None]
"""The last three fields of a `Subject`."""


class Slot(NamedTuple):
    """A model version that is judged, or the retired ones that came just before the next slot."""

    name: Name
    codes: tuple[int, ...]
    first_seen: int
    is_judged: bool


def slots_for(legend: Legend, active: Collection[int], most: int) -> list[Slot]:
    """The latest `most` versions with an active code and their forerunners, by model and age."""
    codes: dict[Name, list[int]] = {}
    for code, term in legend.models.items():
        codes.setdefault(term.name, []).append(code)
    first = {name: min(legend.models[c].first_seen for c in own) for name, own in codes.items()}
    last = {name: max(legend.models[c].last_seen for c in own) for name, own in codes.items()}
    names = (name for name, own in codes.items() if any(code in active for code in own))
    judged = set(sorted(names, key=lambda name: (-last[name], name))[:most])
    slots: list[Slot] = []
    retired: dict[str, list[int]] = {}
    for name in sorted(codes, key=lambda name: (name[0], first[name], name)):
        if name not in judged:
            retired.setdefault(name[0], []).extend(codes[name])
            continue
        if earlier := retired.pop(name[0], None):
            slots.append(Slot((name[0], ""), tuple(earlier), first[name], is_judged=False))
        slots.append(Slot(name, tuple(codes[name]), first[name], is_judged=True))
    return slots


class StepTable:
    """Counts between `edges`, which are far apart in the past and close in the present.

    Part 0 is the whole version. A table `with_parts` gains the others as their cells come.
    """

    def __init__(
        self,
        edges: Ints,
        slots: Sequence[Slot],
        legend: Legend,
        policy: Policy,
        cells: Collection[Cell],
        *,
        with_parts: bool,
    ) -> None:
        self.edges, self.slots, self.with_parts = edges, slots, with_parts
        self.legend, self._policy = legend, policy
        self.step = int(edges[-1] - edges[-2])
        """The finest."""
        self.periods = PeriodFamily(edges, self.step)
        self.parts: list[Part] = [(None, None, None)]
        self._part_of: dict[tuple[int, int], int] = {(WHOLE, 0): 0}
        self._slot_of = np.full(max((c for s in slots for c in s.codes), default=0) + 2, -1)
        for place, slot in enumerate(slots):
            self._slot_of[list(slot.codes)] = place
        self.sums = {cell: self._zeros(cell, parts=1) for cell in cells}
        """By cell: its sums, then slot, part and step. Unweighted cells have only their count."""
        self.by_age: dict[Cell, Floats] = {}
        """For all whole versions, by cell: the count and the summed positions, by step and age.
        Only cells with labels that took longer than the first band are here."""
        self.sampling = np.zeros((4, len(Cell), len(slots)))
        """With weights, each version's sums over all time, by cell."""

    @cached_property
    def subjects(self) -> list[Subject]:
        """Of each row, which is a part of a slot."""
        return [Subject(s.name[0], s.name[1], *part) for s in self.slots for part in self.parts]

    def rows(self, cell: Cell, steps: int) -> Floats:
        """A cell's sums in the first steps: by sum, then row, then step."""
        sums = self.sums[cell][..., :steps]
        return sums.reshape(len(sums), -1, steps)

    def admit(self, found: Iterable[Cells]) -> None:
        """Gives rows to these cells' parts, the commonest first, while there is room."""
        sizes: dict[tuple[int, int], float] = {}
        for cells in found:
            keys, place = part_keys(cells)
            for key, size in zip(keys, np.bincount(place, cells.sums[COUNT]).tolist(), strict=True):
                if key not in self._part_of:
                    sizes[key] = sizes.get(key, 0) + size
        places, room = {part: n for n, part in enumerate(self.parts)}, MOST_ROWS // len(self.slots)
        for key in sorted(sizes, key=lambda key: (-sizes[key], key)):
            part = self._name_of(*key)
            if part and part not in places and len(places) < room:
                places[part] = len(places)
            self._part_of[key] = places.get(part, -1) if part else -1
        if more := len(places) - len(self.parts):
            self.parts = list(places)
            vars(self).pop("subjects", None)
            self.sums = {
                cell: np.concatenate([sums, self._zeros(cell, more)], axis=2)
                for cell, sums in self.sums.items()
            }

    def add(self, cells: Cells, step: Ints, sign: int = 1) -> None:
        """Adds cells at their steps, or takes them back. Parts with no row are left out."""
        slot = self._slot_of.take(cells.model, mode="clip")
        if self.with_parts:
            keys, place = part_keys(cells)
            part = np.array([self._part_of.get(key, -1) for key in keys], np.int64)[place]
        else:
            part = np.where(cells.group == WHOLE, 0, -1)
        kept = (slot >= 0) & (part >= 0) & (step >= 0) & (step < len(self.edges) - 1)
        flat = (slot * len(self.parts) + part) * (len(self.edges) - 1) + step
        for cell, sums in self.sums.items():
            own = np.flatnonzero(kept & (cells.cell == cell))
            for target, added in zip(sums, cells.sums, strict=False):
                np.add.at(target.reshape(-1), flat[own], (sign * added[own]).astype(sums.dtype))
        if not self.with_parts:
            self._add_to_totals(cells.take(kept), slot[kept], step[kept], sign)

    def steps_until(self, time: int) -> int:
        """How many of its steps have begun before a time. At least one."""
        return min(max(int(self.edges.searchsorted(time)), 1), len(self.edges) - 1)

    def step_of(self, cells: Cells) -> Ints:
        return self.edges.searchsorted(cells.made_at, side="right") - 1

    def _add_to_totals(self, cells: Cells, slot: Ints, step: Ints, sign: int) -> None:
        if self._policy.is_weighted:
            own = np.isin(cells.cell, _SAMPLING)
            for total, added in zip(self.sampling, cells.sums, strict=True):
                np.add.at(total, (cells.cell[own], slot[own]), sign * added[own])
        late = np.flatnonzero(cells.age)
        for cell in map(Cell, np.unique(cells.cell[late]).tolist()):
            own = late[cells.cell[late] == cell]
            if cell not in self.by_age:
                self.by_age[cell] = np.zeros((2, len(self.edges) - 1, len(AGE_LIMITS)))
            for target, row in zip(self.by_age[cell], (COUNT, MEASURE), strict=True):
                np.add.at(target, (step[own], cells.age[own]), sign * cells.sums[row, own])

    def _zeros(self, cell: Cell, parts: int) -> Array:
        is_weighted = self._policy.is_weighted or Cell.TN_AMOUNT <= cell <= Cell.TP_AMOUNT
        sums = 4 if cell == Cell.SCORE_DIRECTION else 3 if is_weighted else 1
        # Counts are exact in 32 bits up to 16 million a step, which no part comes near.
        kind = np.float32 if self.with_parts and sums != 3 else np.float64
        return np.zeros((sums, len(self.slots), parts, len(self.edges) - 1), kind)

    def _name_of(self, group: int, code: int) -> Part | None:
        term = self.legend.values.get(group, {}).get(code)
        name = term.name[0] if term else OTHER
        if group == BY_CLASS:
            return None, None, self._policy.class_names.get(name, name)
        segments = (segment for segment, own in self.legend.segments.items() if own == group)
        return next(((segment, name, None) for segment in segments), None)


def part_keys(cells: Cells) -> tuple[list[tuple[int, int]], Ints]:
    """The distinct groups and codes, and each cell's place among them."""
    place, examples = number_cells([cells.group, cells.code])
    keys = zip(cells.group[examples].tolist(), cells.code[examples].tolist(), strict=True)
    return list(keys), place
