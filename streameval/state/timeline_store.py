"""The timeline on disk: its pages, and the changes that have yet to enter them."""

import sqlite3
from collections.abc import Mapping

import numpy as np

from streameval.core.packing import packed, unpacked
from streameval.core.tally import FAMILY, STEP, Tally
from streameval.core.timeline.cells import WHOLE, Cells
from streameval.core.timeline.tiers import Tier, floor
from streameval.core.timeline.timeline import Pages
from streameval.core.types import LONG_AGO, SECOND
from streameval.state.database import Database

_QUEUE = -1
"""Its `series` in the table of chunks. Those of windows are positive, and of tiers lower."""
_CHUNKS_A_PAGE = 4
_CELLS_A_PIECE = 4_000
"""The queue is read a piece at a time from each batch, so this bounds a backtest's memory."""
_MOST_UNSAVED_CELLS = 200_000
_INSERT = "INSERT INTO chunks (series, upcoming, step, cells) VALUES (?, 0, ?, ?)"
_DELETE = "DELETE FROM chunks WHERE series = ? AND upcoming = 0 AND step BETWEEN ? AND ?"


class ChangeQueue:
    """Changes of cells in the order in which they became known, whatever order they were read in.

    They wait on disk until the watermark reaches them, so a backtest cannot see the future.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._unsaved: list[Tally] = []
        self.loaded: list[Tally] = []
        """The pieces that begin by `_loaded_until`. They are still on disk too."""
        self._loaded_until = LONG_AGO

    def add(self, changes: Tally) -> None:
        self._unsaved.append(changes)
        if sum(map(len, self._unsaved)) >= _MOST_UNSAVED_CELLS:
            self.save()

    def save(self) -> None:
        """Writes what was added into the open transaction."""
        changes, self._unsaved = Tally.sum(self._unsaved), []
        for start in range(0, len(changes), _CELLS_A_PIECE):
            piece = changes.take(np.arange(start, min(start + _CELLS_A_PIECE, len(changes))))
            known = int(piece.keys[STEP, 0]) * SECOND
            self._db.execute(_INSERT, (_QUEUE, known, packed(piece)))
            if known <= self._loaded_until:
                self.loaded.append(piece)

    def load(self, until: int, most_cells: float = np.inf) -> int:
        """Brings in what was known by `until`, or by an earlier time if that would be too much.

        Gives the time up to which all is loaded.
        """
        self.save()
        rows = self._db.execute(
            "SELECT step, cells FROM chunks WHERE series = ? AND upcoming = 0 "
            "AND step > ? AND step <= ? ORDER BY step",
            (_QUEUE, self._loaded_until, until),
        )
        cells, previous = 0, LONG_AGO
        for known, chunk in rows:
            if cells >= most_cells and known > previous:
                until = previous
                break
            self.loaded.append(unpacked(chunk))
            cells, previous = cells + len(self.loaded[-1]), known
        rows.close()
        self._loaded_until = max(self._loaded_until, until)
        return until

    def between(self, after: int, until: int) -> Tally:
        """The loaded changes that became known in this time, in that order."""
        bounds = [after // SECOND, until // SECOND]
        own = [p.take(slice(*p.keys[STEP].searchsorted(bounds, "right"))) for p in self.loaded]
        changes = Tally.concatenate(own)
        return changes.take(np.argsort(changes.keys[STEP], kind="stable"))

    def first_after(self, time: int) -> int | None:
        """When the next change became known, or None if there is none."""
        self.save()
        (on_disk,) = self._db.execute(
            "SELECT min(step) FROM chunks WHERE series = ? AND upcoming = 0 AND step > ?",
            (_QUEUE, self._loaded_until),
        ).fetchone()
        later = (piece.keys[STEP][piece.keys[STEP] * SECOND > time] for piece in self.loaded)
        times = [int(known[0]) * SECOND for known in later if len(known)]
        return min(times if on_disk is None else [on_disk, *times], default=None)

    def remove(self, until: int) -> Tally:
        """Takes out what was known by a time that is loaded."""
        self.save()
        due, rest = self.between(LONG_AGO, until), self.between(until, -LONG_AGO)
        self._db.execute(_DELETE, (_QUEUE, LONG_AGO, self._loaded_until))
        self.loaded, self._loaded_until = [], until
        self.add(rest)
        return due


class PageStore:
    """The tiers' pages. All are in memory too, packed, and each change makes new mappings."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.pages = read_pages(db.connection)

    def add(self, changes: Tally, held_from: Mapping[Tier, int]) -> None:
        """Adds changes to each tier that holds their time. `held_from` begins with the finest."""
        is_part = Cells(changes).group != WHOLE
        for of_parts in (False, True):
            cells = changes.take(is_part == of_parts).without(STEP)
            for tier in (tier for tier in held_from if tier.of_parts == of_parts):
                cells.keys[FAMILY] = floor(cells.keys[FAMILY], tier.step // SECOND)
                cells = Tally.sum([cells])
                held = cells.take(Cells(cells).made_at >= held_from[tier])
                for start, own in held.split(floor(Cells(held).made_at, tier.page)):
                    self._append(tier, start, own)

    def forget(self, held_from: Mapping[Tier, int]) -> None:
        """Deletes the pages that end before their tier begins, and those of other tiers."""
        for tier, pages in self.pages.items():
            last = held_from.get(tier, -LONG_AGO) - tier.page
            if min(pages, default=-LONG_AGO) <= last:
                self._db.execute(_DELETE, (_series_of(tier), LONG_AGO, last))
                self.pages = self.pages | {tier: {t: p for t, p in pages.items() if t > last}}

    def size(self, tier: Tier) -> int:
        """In bytes."""
        return sum(len(chunk) for chunks in self.pages.get(tier, {}).values() for chunk in chunks)

    def _append(self, tier: Tier, start: int, cells: Tally) -> None:
        pages = self.pages.get(tier, {})
        chunks = pages.get(start, ())
        if len(chunks) >= _CHUNKS_A_PAGE:
            cells, chunks = Tally.sum([*map(unpacked, chunks), cells]).occupied(), ()
            self._db.execute(_DELETE, (_series_of(tier), start, start))
        chunk = packed(cells)
        self._db.execute(_INSERT, (_series_of(tier), start, chunk))
        self.pages = self.pages | {tier: {**pages, start: (*chunks, chunk)}}


def read_pages(db: sqlite3.Connection) -> dict[Tier, Pages]:
    found: dict[Tier, dict[int, tuple[bytes, ...]]] = {}
    rows = db.execute("SELECT series, step, cells FROM chunks WHERE series < ?", (_QUEUE,))
    for series, start, chunk in rows:
        seconds, of_parts = divmod(-series, 2)
        pages = found.setdefault(Tier(seconds * SECOND, bool(of_parts)), {})
        pages[start] = (*pages.get(start, ()), chunk)
    return dict(found)


def read_queue(db: sqlite3.Connection, until: int) -> list[Tally]:
    """The queue's pieces that begin by a time."""
    rows = db.execute("SELECT cells FROM chunks WHERE series = ? AND step <= ?", (_QUEUE, until))
    return [unpacked(chunk) for (chunk,) in rows]


def _series_of(tier: Tier) -> int:
    return -(2 * tier.step // SECOND + tier.of_parts)
