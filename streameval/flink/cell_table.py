"""The last value of each key of the counts topic, saved in the same transaction as the windows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import astuple
from xxhash import xxh3_64_intdigest

from streameval.engine.report import StreamTotals
from streameval.flink.layout import ACCEPTED, SKIPPED
from streameval.flink.rows import Cell, Extent, Origin, Sums
from streameval.state.disk import damaged
from streameval.state.store import Store

_PAGE_ROWS = 100_000


class SavedCell(NamedTuple):
    """A cell as it was counted. It keeps its codes, so a retraction finds them under any limit."""

    in_timeline: int
    step: int
    key: int
    """A hash of the record's key."""
    model: int
    value: int
    family: str
    known: int
    age: int
    segment: int
    score_bin: int
    logged: int
    positive: int
    cases: int
    weight: float
    squared_weight: float
    measure_1: float
    measure_2: float
    measure_3: float

    @classmethod
    def of(cls, cell: Cell, sums: Sums, *, key: int, model: int, value: int) -> "SavedCell":
        """With the values that SQLite gives back, which has neither True nor -0.0."""
        place = int(cell.in_timeline), cell.step, key, model, value
        cases, *weights = astuple(sums)
        axes = *_AXES(cell), int(cell.positive)
        return cls._make([*place, *axes, cases, *[weight + 0.0 for weight in weights]])


_AXES = attrgetter("family", "known", "age", "segment", "score_bin", "logged")
_TYPES = {int: "INTEGER", float: "REAL", str: "TEXT"}
_COLUMNS = ", ".join(f"{name} {_TYPES[kind]}" for name, kind in SavedCell.__annotations__.items())
_TABLES = (
    "flink_job (topic TEXT, fingerprint TEXT)",
    f"flink_sums ({_COLUMNS}, PRIMARY KEY (in_timeline, step, key)) WITHOUT ROWID",
    """flink_progress (
        stream TEXT, topic TEXT, number INTEGER, verdict TEXT, records INTEGER,
        newest_event INTEGER, PRIMARY KEY (stream, topic, number, verdict)
    ) WITHOUT ROWID""",
)
_AT_KEY = "FROM flink_sums WHERE in_timeline = ? AND step = ? AND key = ?"
_FROM_EARLIER_TABLE = """
    INSERT INTO flink_sums SELECT 0, step_end, key, pair, value, 'outcomes', 0, 0, segment, bin, 0,
        positive, outcomes, outcomes, outcomes, score, log_loss, squared_error
    FROM flink_cells"""


@dataclass
class _Saved:
    checksum: int | None = None
    """The sum of the cells' hashes, which a change can update. None in format 1."""


class CellTable:
    """The job's cells and progress rows, and which job they are of."""

    def __init__(self, store: Store) -> None:
        """Raises `StateError` if the cells are not those that were saved."""
        self._db, self._saved = store.db, store.section("flink", _Saved)
        for table in _TABLES:
            self._db.execute(f"CREATE TABLE IF NOT EXISTS {table}")
        # States before format 3 have the cells, which are all outcomes, in `flink_cells`.
        query = "SELECT name FROM sqlite_master WHERE name = 'flink_cells'"
        earlier = self._db.execute(query).fetchall()
        cells = self._db.execute(f"SELECT * FROM {'flink_cells' if earlier else 'flink_sums'}")
        found = _checksum(cells, _as_text) if earlier else _checksum(cells)
        if self._saved.checksum not in (None, found):
            raise damaged(store.folder, "the job's cells do not match their checksum")
        if earlier:
            self._db.execute(_FROM_EARLIER_TABLE)
            self._db.execute("DROP TABLE flink_cells")
            found = _checksum(self._db.execute("SELECT * FROM flink_sums"))
        self._saved.checksum = found

    @property
    def job(self) -> tuple[str, str] | None:
        """The topic and the fingerprint of the counts that are held."""
        job: tuple[str, str] | None = self._db.execute("SELECT * FROM flink_job").fetchone()
        return job

    def claim(self, topic: str, fingerprint: str) -> None:
        self._db.execute("INSERT INTO flink_job VALUES (?, ?)", (topic, fingerprint))

    def find(self, cell: Cell, key: int) -> SavedCell | None:
        row = self._db.execute(f"SELECT * {_AT_KEY}", (cell.in_timeline, cell.step, key)).fetchone()
        return row and SavedCell(*row)

    def replace(self, old: Sequence[SavedCell], new: Sequence[SavedCell]) -> None:
        gone = {cell[:3] for cell in old} - {cell[:3] for cell in new}
        self._db.executemany(f"DELETE {_AT_KEY}", gone)
        places = ", ".join("?" * len(SavedCell._fields))
        self._db.executemany(f"REPLACE INTO flink_sums VALUES ({places})", new)
        self._note_change(new, old)

    def pages(self) -> Iterator[list[SavedCell]]:
        rows = self._db.execute("SELECT * FROM flink_sums")
        while page := rows.fetchmany(_PAGE_ROWS):
            yield [SavedCell(*row) for row in page]

    def expire(self, before: int, *, in_timeline: bool) -> bool:
        """Deletes older cells, and says whether there were any."""
        older = f"FROM flink_sums WHERE in_timeline = {in_timeline:d} AND step < ?"
        self._note_change((), self._db.execute(f"SELECT * {older}", (before,)))
        return self._db.execute(f"DELETE {older}", (before,)).rowcount > 0

    def note_progress(self, origin: Origin, extent: Extent) -> None:
        key = (origin.stream_name, origin.topic, origin.partition, origin.verdict)
        insert = "REPLACE INTO flink_progress VALUES (?, ?, ?, ?, ?, ?)"
        self._db.execute(insert, (*key, extent.records, extent.newest_event))

    def stream_totals(self, stream: str) -> StreamTotals:
        query = (
            "SELECT verdict, sum(records), max(newest_event) FROM flink_progress "
            "WHERE stream = ? GROUP BY verdict"
        )
        found = {verdict: sums for verdict, *sums in self._db.execute(query, (stream,))}
        events, newest = found.pop(ACCEPTED, (0, None))
        rejected = {reason: count for reason, (count, _) in found.items() if reason != SKIPPED}
        return StreamTotals(events, rejected=rejected, last_event=newest)

    def _note_change(
        self, added: Iterable[Sequence[Any]], removed: Iterable[Sequence[Any]]
    ) -> None:
        change = _checksum(added) - _checksum(removed)
        self._saved.checksum = ((self._saved.checksum or 0) + change) % 2**63


def _checksum(
    cells: Iterable[Sequence[Any]], encode: Callable[[Sequence[Any]], bytes] = msgpack.encode
) -> int:
    return sum(map(xxh3_64_intdigest, map(encode, cells))) % 2**63


def _as_text(cell: Sequence[Any]) -> bytes:
    """What the checksum of `flink_cells` is made from."""
    return repr(list(cell)).encode()
