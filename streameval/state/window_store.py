"""One window's counts. Its steps live in the database; memory holds only their total."""

import sqlite3
from collections.abc import Iterator

import numpy as np

from streameval.core.packing import packed, unpacked
from streameval.core.tally import STEP, Tally
from streameval.core.types import LONG_AGO, MINUTE
from streameval.core.windows import Window
from streameval.state.database import Database

_CHUNKS_PER_STEP = 8
_PAGE = 10 * MINUTE
_PAGES_AT_ONCE, _CELLS_AT_ONCE = 200, 50_000


class WindowStore:
    """The cells of one aggregate in one window, by time step.

    Changes are appended as chunks, in the transaction that is open on the connection. Those far
    ahead of the watermark are kept in "upcoming" chunks of many steps each, and are spread over
    their own steps when it comes near.
    """

    def __init__(
        self, db: Database, number: int, window: Window, *, keeps_steps: bool = False
    ) -> None:
        self.window = window
        self._db, self._number, self._keeps_steps = db, number, keeps_steps
        self._page_steps = max(_PAGE // window.step, 1)
        self._steps = range(LONG_AGO, LONG_AGO)
        self._addends: list[Tally] | None = None
        self._summed_until = LONG_AGO

    def add(self, changes: Tally) -> None:
        """Adds cells, which must be sorted by this window's steps."""
        step = changes.keys[STEP]
        page = step - step % self._page_steps
        first, ahead = np.searchsorted(step, [self._steps.start, self._steps.stop])
        far = np.searchsorted(page, self._steps.stop)

        inside = changes.take(slice(first, ahead))
        if self._addends is not None and len(inside):
            self._addends.append(self._for_total(inside))
        if self.window.length is None:
            inside = Tally.sum([inside.at_steps(LONG_AGO)])
        for near in (inside, changes.take(slice(ahead, far))):
            for at, cells in near.split(near.keys[STEP]):
                self._append(False, at, cells)
        for at, cells in changes.take(slice(far, None)).split(page[far:]):
            self._append(True, at, cells)

    def advance(self, watermark: int) -> None:
        """Slides the window, and deletes the steps that have left it."""
        old, new = self._steps, self.window.steps_at(watermark)
        if (old.start, old.stop) == (new.start, new.stop):
            return
        self._steps = new
        # Summing afresh once a window keeps the rounding of weights from piling up.
        if self._addends is not None and new.start < self._summed_until:
            moved = self._sum(old.stop, new.stop), -self._sum(old.start, new.start)
            self._addends += filter(len, moved)
        else:
            self._addends = None
        self._delete(False, LONG_AGO, new.start)
        if self.window.length is None:
            self._db.execute(
                "UPDATE chunks SET step = ?1 WHERE series = ?2 AND NOT upcoming AND step < ?3",
                (LONG_AGO, self._number, new.stop),
            )
        self._delete(True, LONG_AGO, max(new.start - self._page_steps, LONG_AGO))
        while due := self._take_upcoming(new.stop):
            self.add(Tally.sum(due))

    def replace_total(self, cells: Tally) -> None:
        """For a window with no end, whose past is one step."""
        self._delete(False, LONG_AGO, self._steps.stop)
        self._append(False, LONG_AGO, cells.at_steps(LONG_AGO))
        self._addends = None

    def drop(self) -> None:
        self._db.execute("DELETE FROM chunks WHERE series = ?", (self._number,))

    def total(self) -> Tally:
        """The occupied cells in the window. It is the same object until they change."""
        if self._addends is None:
            self._addends = [self._sum(self._steps.start, self._steps.stop).occupied()]
            self._summed_until = self._steps.stop
        elif len(self._addends) > 1:
            self._addends = [Tally.sum(self._addends).occupied()]
        return self._addends[0]

    def saved(self, steps: range) -> Tally:
        """The occupied cells of some steps, which the window need not have reached."""
        return self._sum(steps.start, steps.stop).occupied()

    def _for_total(self, cells: Tally) -> Tally:
        return cells if self._keeps_steps else cells.at_steps(0)

    def _sum(self, start: int, stop: int) -> Tally:
        return Tally.sum(map(self._for_total, self._read(False, start, stop)))

    def _append(self, upcoming: bool, step: int, cells: Tally) -> None:
        (chunks,) = self._run("SELECT count(*)", upcoming, step, step + 1).fetchone()
        if chunks >= _CHUNKS_PER_STEP:
            cells = Tally.sum([*self._read(upcoming, step, step + 1), cells]).occupied()
            self._delete(upcoming, step, step + 1)
        chunk = packed(cells.at_steps(cells.keys[STEP] - step))
        self._db.execute(
            "INSERT INTO chunks (series, upcoming, step, cells) VALUES (?, ?, ?, ?)",
            (self._number, upcoming, step, chunk),
        )

    def _read(self, upcoming: bool, start: int, stop: int) -> Iterator[Tally]:
        for step, blob in self._run("SELECT step, cells", upcoming, start, stop):
            cells = unpacked(blob)
            yield cells.at_steps(cells.keys[STEP] + step)

    def _take_upcoming(self, stop: int) -> list[Tally]:
        """Removes and gives the earliest pages before a step, up to a size worth adding at once."""
        due: list[Tally] = []
        while sum(map(len, due)) < _CELLS_AT_ONCE and len(due) < _PAGES_AT_ONCE:
            (page,) = self._run("SELECT min(step)", True, LONG_AGO, stop).fetchone()
            if page is None:
                break
            due += self._read(True, page, page + 1)
            self._delete(True, page, page + 1)
        return due

    def _delete(self, upcoming: bool, start: int, stop: int) -> None:
        self._run("DELETE", upcoming, start, stop)

    def _run(self, verb: str, upcoming: bool, start: int, stop: int) -> sqlite3.Cursor:
        return self._db.execute(
            f"{verb} FROM chunks WHERE series = ? AND upcoming = ? AND step >= ? AND step < ?",
            (self._number, upcoming, start, stop),
        )
