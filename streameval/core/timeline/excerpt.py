"""An excerpt of the timeline: some periods' cells, kept apart so that they never merge.

It takes the same changes as the pages do, so late labels and corrections reach it too.
"""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from streameval.core.packing import packed, unpacked
from streameval.core.tally import Tally
from streameval.core.timeline.cells import WHOLE, Cells
from streameval.core.timeline.figures import at_any_age
from streameval.core.timeline.timeline import Timeline

LEFT_OUT = -1


class Excerpt(Struct, frozen=True):
    """The cells of some model versions, whatever their labels' age. Its fields are saved."""

    models: tuple[int, ...]
    edges: tuple[int, ...]
    periods: tuple[int, ...]
    """For each interval between two edges, the period that it is summed into, or `LEFT_OUT`."""
    groups: tuple[int, ...] | None = None
    """None is all of them."""
    codes: tuple[int, ...] | None = None
    """Of the segment values or classes. None is all of them."""
    cells: bytes = packed(Tally.empty())

    def filled(self, timeline: Timeline) -> "Excerpt":
        """With what the pages have. Its edges must be held."""
        paged, edges = (
            Timeline(timeline.now, timeline.pages, timeline.held_from),
            np.array(self.edges),
        )
        sides = (False,) if self.groups == (WHOLE,) else (False, True)
        found = (cells for of_parts in sides for cells in paged.over(edges, of_parts=of_parts))
        return replace(self, cells=packed(at_any_age(map(self._own, found)).tally))

    def changed(self, changes: Cells) -> "Excerpt":
        """With changes that are entering the pages. It is itself if none is its own."""
        if not len(own := self._placed(changes)):
            return self
        return replace(self, cells=packed(self._with([own]).tally))

    def read(self, timeline: Timeline) -> Cells:
        """Its cells, with the changes that no page has yet."""
        return self._with(map(self._placed, timeline.unpaged))

    def _with(self, others: Iterable[Cells]) -> Cells:
        return at_any_age([Cells(unpacked(self.cells)), *others])

    def _placed(self, changes: Cells) -> Cells:
        made_at = changes.made_at
        within = changes.take((made_at >= self.edges[0]) & (made_at < self.edges[-1]))
        interval = np.searchsorted(self.edges, within.made_at, side="right") - 1
        return self._own(Cells(within.tally.at_steps(interval)))

    def _own(self, cells: Cells) -> Cells:
        """From cells by interval, those that it keeps, by period."""
        period = np.take(self.periods, cells.period)
        wanted = (period != LEFT_OUT) & np.isin(cells.model, self.models)
        if self.groups is not None:
            wanted &= np.isin(cells.group, self.groups)
        if self.codes is not None:
            wanted &= (cells.group == WHOLE) | np.isin(cells.code, self.codes)
        return Cells(cells.tally.at_steps(period).take(wanted))


class IncidentCounts(Struct, frozen=True):
    """All that an incident's page is drawn from."""

    since: int
    until: int
    """Like `since`, as the incident had it when these were taken."""
    during: Excerpt
    before: Excerpt | None
    """What is usual: the week before, less its incidents and excluded periods."""
    chart: Excerpt

    def changed(self, changes: Cells) -> "IncidentCounts":
        return replace(
            self,
            during=self.during.changed(changes),
            before=self.before and self.before.changed(changes),
            chart=self.chart.changed(changes),
        )
