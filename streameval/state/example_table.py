"""The examples on disk. It is the only place in the state that holds ids as text."""

from collections.abc import Iterable, Iterator

import msgspec

from streameval.core.examples import Example, Key
from streameval.state.database import Database

_PAGE_ROWS = 20_000
_DECODER = msgspec.msgpack.Decoder(Example)


class ExampleTable:
    """Examples by their keys, changed in the transaction that is open on the database."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # The last run may have ended before it had erased all that it deleted.
        db.erasing().execute(
            "CREATE TABLE IF NOT EXISTS examples (time INTEGER, id INTEGER, model INTEGER, "
            "example BLOB, PRIMARY KEY (time, id, model)) WITHOUT ROWID"
        )

    def put(self, examples: Iterable[tuple[Key, Example]]) -> None:
        if rows := [(*key, msgspec.msgpack.encode(example)) for key, example in examples]:
            self._db.erasing().executemany("REPLACE INTO examples VALUES (?, ?, ?, ?)", rows)

    def delete(self, keys: Iterable[Key]) -> None:
        statement = "DELETE FROM examples WHERE time = ? AND id = ? AND model = ?"
        self._db.erasing().executemany(statement, keys)

    def between(self, after: int, until: int) -> Iterator[dict[Key, Example]]:
        """In pages, the oldest first. The table may be changed between two of them."""
        last: Key = (after, 2**63 - 1, 2**63 - 1)
        while rows := self._db.execute(
            "SELECT * FROM examples WHERE (time, id, model) > (?, ?, ?) AND time <= ? "
            "ORDER BY time, id, model LIMIT ?",
            (*last, until, _PAGE_ROWS),
        ).fetchall():
            yield {row[:3]: _DECODER.decode(row[3]) for row in rows}
            last = rows[-1][:3]


def drop_examples(db: Database) -> None:
    db.erasing().execute("DROP TABLE IF EXISTS examples")
