"""The timeline at one instant, and the reading of any period from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streameval.core.packing import unpacked
from streameval.core.tally import FAMILY, STEP, Tally
from streameval.core.timeline.cells import WHOLE, Cells
from streameval.core.timeline.counting import Era
from streameval.core.timeline.tiers import Tier, ceil, floor
from streameval.core.types import DAY, LONG_AGO, SECOND, Ints

Pages = Mapping[int, tuple[bytes, ...]]
"""By the time at which a page begins, its packed chunks, which are to be summed."""

_CELLS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class Timeline:
    """Every count that was known by `now`. It never changes, so any thread can read it.

    The cells stay packed until they are read, which keeps a year of them small.
    """

    now: int = LONG_AGO
    """The end of the step that the watermark is in."""
    pages: Mapping[Tier, Pages] = field(default_factory=dict)
    held_from: Mapping[Tier, int] = field(default_factory=dict)
    """The time from which each tier has every count, the finest tier first."""
    recent: Sequence[Tally] = ()
    """Changes that no page has yet. Those that were known only after `now` are not read."""
    eras: Sequence[Era] = ()
    """In order. Each after the first is an edit of the configuration."""
    complete_from: int = LONG_AGO
    """Before this it lacks counts, as after an upgrade, and serves only to learn what is usual."""
    has_predictions: bool = True
    """False for a Flink job of the first format, which counts only the outcomes."""

    def between(self, start: int, end: int, *, of_parts: bool = False) -> Cells:
        """The cells of the predictions from `start` up to `end`, summed over time.

        Both must be edges that are held, as `rounded` gives them. `of_parts` gives the cells of
        segment values and classes in place of those of whole versions.
        """
        found = self.over(np.array([start, end]), of_parts=of_parts)
        return Cells(Tally.sum(cells.tally.without(FAMILY) for cells in found).occupied())

    def over(self, edges: Ints, *, of_parts: bool = False) -> Iterator[Cells]:
        """The cells of the periods between ascending edges that are held, a few at a time.

        Each time is read from the coarsest tier whose step there lies within one period.
        """
        held: list[Tally] = []
        for tally in self._tallies(edges, of_parts):
            held.append(tally)
            if sum(map(len, held)) >= _CELLS_AT_ONCE:
                yield Cells(Tally.concatenate(held))
                held = []
        yield Cells(Tally.concatenate(held))

    def step_at(self, time: int, *, of_parts: bool = False) -> int:
        """The shortest step in which a time is held."""
        held = (tier.step for tier in self._tiers(of_parts) if self.held_from[tier] <= time)
        return next(held, DAY)

    def rounded(self, start: int, end: int, *, of_parts: bool = False) -> tuple[int, int]:
        """The shortest period of held steps that covers this one."""
        first, last = (self.step_at(time, of_parts=of_parts) for time in (start, end))
        return floor(start, first), ceil(end, last)

    def edges(self, start: int, end: int, step: int, *, of_parts: bool = False) -> Ints:
        """Held edges that cover a period: `step` apart, or further where less is held.

        `step` must be a multiple of each shorter tier's, and divide each longer one's.
        """
        pieces, until = [np.array([ceil(end, step)])], ceil(end, step)
        for tier in self._tiers(of_parts):
            own = max(step, tier.step)
            since = max(floor(start, own), ceil(self.held_from[tier], own))
            if tier.step == DAY:
                since = floor(start, own)
            if since < until and until > start:
                pieces.append(np.arange(since, until, own))
                until = since
        return np.unique(np.concatenate(pieces))

    @cached_property
    def first_day(self) -> int:
        """A time before which there is no count: the start of a day, or `now` if there is none."""
        days = [*self.pages.get(Tier(DAY, of_parts=False), ())]
        days += [floor(int(each.made_at.min()), DAY) for each in self._recent[False] if len(each)]
        return min([*days, self.now])

    @cached_property
    def first(self) -> int | None:
        """The start of the earliest step that has a count, or None if there is none."""
        if self.first_day == self.now:
            return None
        edges = self.edges(self.first_day, self.now, self._tiers(of_parts=False)[0].step)
        found = (cells.period.min() for cells in self.over(edges) if len(cells))
        return int(edges[min(found, default=0)])

    @property
    def unpaged(self) -> list[Cells]:
        """The changes that were known by `now`, and that no page has yet."""
        return [*self._recent[False], *self._recent[True]]

    def _tiers(self, of_parts: bool) -> list[Tier]:
        return [tier for tier in self.held_from if tier.of_parts == of_parts]

    def _tallies(self, edges: Ints, of_parts: bool) -> Iterator[Tally]:
        tiers = self._tiers(of_parts)
        for tier, coarser in zip(tiers, [*tiers[1:], None], strict=False):
            cut = None if coarser is None else edges[edges % coarser.step != 0]
            for start, chunks in self.pages.get(tier, {}).items():
                if _is_needed(start, tier, edges, cut, coarser):
                    cells = Cells(Tally.concatenate([unpacked(chunk) for chunk in chunks]))
                    period = _period_of(cells.made_at, tier.step, edges)
                    if coarser is not None:
                        period[_period_of(cells.made_at, coarser.step, edges) >= 0] = -1
                    yield cells.tally.at_steps(period).take(period >= 0)
        for cells in self._recent[of_parts]:
            period = _period_of(cells.made_at, 1, edges)
            yield cells.tally.at_steps(period).take(period >= 0)

    @cached_property
    def _recent(self) -> dict[bool, list[Cells]]:
        """Those of the whole versions, and those of their parts."""
        cells = Cells(Tally.concatenate(self.recent))
        is_known, is_part = cells.tally.keys[STEP] * SECOND <= self.now, cells.group != WHOLE
        return {parts: [cells.take(is_known & (is_part == parts))] for parts in (False, True)}


def _is_needed(start: int, tier: Tier, edges: Ints, cut: Ints | None, coarser: Tier | None) -> bool:
    """Whether a page lies in the periods, and has part of a coarser step that an edge cuts."""
    if start >= edges[-1] or start + tier.page <= edges[0]:
        return False
    if cut is None or coarser is None:
        return True
    around = floor(start, coarser.step), ceil(start + tier.page, coarser.step)
    return bool(np.diff(cut.searchsorted(around))[0])


def _period_of(time: Ints, step: int, edges: Ints) -> Ints:
    """The period that holds the whole step around each time, or -1."""
    start = floor(time, step)
    period = edges.searchsorted(start, side="right") - 1
    return np.where(start + step <= edges.take(period + 1, mode="clip"), period, -1)
