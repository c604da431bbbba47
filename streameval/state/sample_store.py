"""The sample on disk: its pages, and the changes that have yet to enter them."""

import msgspec

from streameval.core.causes.sample import Design, Limits, Page, Sample, known_at
from streameval.core.events import Events
from streameval.core.packing import packed_columns, unpacked_columns
from streameval.state.database import Database

MOST_BYTES = 96 * 2**20
"""Past this the oldest pages go early. Only very short windows, which shorten rounds, reach it."""
_MOST_WAITING_PIECES, _MOST_WAITING_ROWS = 128, 5_000
"""Changes enter the pages in bulk, since that packs each page afresh."""
_UNSAVED_ROWS = 100_000, 600_000
"""Between commits more may wait, and more as the pages grow: an import touches all of them."""
_BYTES_A_ROW = 20
_LIMITS = msgspec.msgpack.Decoder(dict[int, int])


class SampleStore:
    """The table `sample`, changed in the open transaction. All of it is in memory too, packed.

    It holds codes and hashes, and no value or id. A row with no `page` holds changes.
    """

    def __init__(self, db: Database, design: Design) -> None:
        self._db, self._design = db, design
        db.execute(
            "CREATE TABLE IF NOT EXISTS sample (page INTEGER UNIQUE, rows BLOB, limits BLOB)"
        )
        saved = db.execute("SELECT page, rows, limits FROM sample ORDER BY rowid").fetchall()
        self._pages = {
            n: Page(rows, _LIMITS.decode(own)) for n, rows, own in saved if n is not None
        }
        self._changes = [Events(unpacked_columns(rows)) for n, rows, _ in saved if n is None]
        self._unsaved: list[Events] = []
        self._note_limits()

    def add(self, changes: Events) -> None:
        if len(changes):
            self._unsaved.append(changes)
        stored = sum(len(page.rows) for page in self._pages.values()) // _BYTES_A_ROW
        if sum(map(len, self._unsaved)) > min(max(stored, _UNSAVED_ROWS[0]), _UNSAVED_ROWS[1]):
            self._settle()

    def save(self) -> None:
        waiting = sum(map(len, (*self._changes, *self._unsaved)))
        if len(self._changes) >= _MOST_WAITING_PIECES or waiting > _MOST_WAITING_ROWS:
            self._settle()
        if self._unsaved:
            packed = packed_columns(Events.concatenate(self._unsaved).columns)
            self._db.execute("INSERT INTO sample (rows) VALUES (?)", [packed])
            self._changes, self._unsaved = [*self._changes, Events(unpacked_columns(packed))], []

    def forget(self, before: int) -> None:
        """Deletes the pages that end before a time, and the oldest of too many."""
        if self._changes and known_at(self._changes[0]).min() < before:
            self._settle()
        size, kept = 0, dict[int, Page]()
        for number in sorted(self._pages, reverse=True):
            size += len(self._pages[number].rows)
            if (number + 1) * self._design.page <= before or (size > MOST_BYTES and kept):
                self._db.execute("DELETE FROM sample WHERE page <= ?", [number])
                self._pages = kept
                self._note_limits()
                return
            kept[number] = self._pages[number]

    def snapshot(self) -> Sample:
        return Sample(self._design, self._pages, (*self._changes, *self._unsaved))

    def _settle(self) -> None:
        changes, pages = Events.concatenate([*self._changes, *self._unsaved]), dict(self._pages)
        self._db.execute("DELETE FROM sample WHERE page IS NULL")
        for number, own in self._design.pages(changes):
            page = pages[number] = pages.get(number, Page()).changed(own, self._design)
            row = number, page.rows, msgspec.msgpack.encode(page.limits)
            self._db.execute("REPLACE INTO sample VALUES (?, ?, ?)", row)
        self._pages, self._changes, self._unsaved = pages, [], []
        self._note_limits()

    def _note_limits(self) -> None:
        pages = self._pages.values()
        self.limits = Limits({s: limit for page in pages for s, limit in page.limits.items()})


def drop_sample(db: Database) -> None:
    db.execute("DROP TABLE IF EXISTS sample")
