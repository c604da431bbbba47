"""Makes deleted ids leave SQLite's files as well as its tables.

`secure_delete` overwrites a deleted row. It misses two kinds of copy: those in the write-ahead log,
and those left in a page's unused space when SQLite moved the row to another page.
"""

import sqlite3
import time

TABLES_WITH_IDS = ("examples", "field_values", "causes")
ERASE_WITHIN_S = 15
"""With the 40 s that an idle evaluation may wait for its next commit, this is under a minute."""
_REWRITING_SHARE = 0.05
"""Of the time. A table that takes long to rewrite is rewritten less often."""


class Erasure:
    """Commits for a connection, and in time erases the copies of what it has deleted."""

    def __init__(self) -> None:
        self._rewrite_at: float | None = None
        self._empty_log_at: float | None = None
        self._rested_at = 0.0

    def note_deletion(self) -> None:
        due_at = time.monotonic() + ERASE_WITHIN_S
        self._rewrite_at = self._rewrite_at or max(due_at, self._rested_at)
        self._empty_log_at = self._empty_log_at or due_at

    def commit(self, db: sqlite3.Connection) -> None:
        now = time.monotonic()
        if self._rewrite_at and now >= self._rewrite_at:
            started = time.thread_time()
            rewrite_ids(db)
            self._rested_at = now + (time.thread_time() - started) / _REWRITING_SHARE
            self._rewrite_at, self._empty_log_at = None, now
        db.commit()
        if self._empty_log_at and now >= self._empty_log_at and empty_log(db):
            self._empty_log_at = None


def rewrite_ids(db: sqlite3.Connection) -> None:
    """Moves the rows that hold ids to fresh pages, within the open transaction."""
    for table in _tables_to_overwrite(db):
        db.execute(f"CREATE TABLE spare AS SELECT * FROM {table}")
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} SELECT * FROM spare")
        db.execute("DROP TABLE spare")


def delete_ids(db: sqlite3.Connection) -> None:
    """Empties the tables that hold ids, within the open transaction."""
    for table in _tables_to_overwrite(db):
        db.execute(f"DELETE FROM {table}")


def empty_log(db: sqlite3.Connection) -> bool:
    """Empties the write-ahead log. False, at once, if a reader such as a backup still needs it."""
    (patience_ms,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 0")
    is_busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    db.execute(f"PRAGMA busy_timeout = {patience_ms}")
    return not is_busy


def _tables_to_overwrite(db: sqlite3.Connection) -> list[str]:
    """Those with ids that this state has. From now on, SQLite zeroes each page that it frees."""
    db.execute("PRAGMA secure_delete = ON")
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    return [table for table in TABLES_WITH_IDS if table in tables]
