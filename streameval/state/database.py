"""The connection to an evaluation's SQLite file."""

import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from streameval.state.erasure import Erasure

# On macOS only `fullfsync` reaches the disk itself. Elsewhere it does nothing.
DURABLE = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"


class Database:
    """A connection that is always in a transaction, and that can give up its files between two."""

    def __init__(self, path: Path) -> None:
        # `mode=rw`, or a file that has gone would be created empty.
        self._uri = f"{path.absolute().as_uri()}?mode=rw"
        self._connection: sqlite3.Connection | None = self._connect()
        self._is_closed = False
        self._erasure = Erasure()

    @property
    def connection(self) -> sqlite3.Connection:
        """Valid until `release`."""
        if self._connection is None:
            assert not self._is_closed
            self._connection = self._connect()
        return self._connection

    def execute(self, statement: str, values: Sequence[Any] = ()) -> sqlite3.Cursor:
        return self.connection.execute(statement, values)

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]]) -> sqlite3.Cursor:
        return self.connection.executemany(statement, rows)

    def erasing(self) -> "Database":
        """Itself, for a statement whose deleted rows must leave the files as well as the table."""
        self.execute("PRAGMA secure_delete = ON")  # The setting ends with the connection.
        self._erasure.note_deletion()
        return self

    def commit(self) -> None:
        self._erasure.commit(self.connection)
        self.connection.execute("BEGIN")

    def release(self) -> None:
        """Closes its three files until the next statement. Call it right after a commit."""
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def close(self) -> None:
        """Discards whatever was not committed."""
        self.release()
        self._is_closed = True

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._uri, uri=True)
        try:
            connection.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8000000; {DURABLE} BEGIN"
            )
        except BaseException:
            connection.close()
            raise
        return connection
