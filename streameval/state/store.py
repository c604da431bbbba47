"""One evaluation's folder. Its SQLite transaction is the only commit point."""

import sqlite3
from contextlib import closing
from pathlib import Path

import zstandard

from streameval.state.database import DURABLE, Database
from streameval.state.disk import damaged, explaining_failures, sync
from streameval.state.erasure import delete_ids, empty_log
from streameval.state.index import RUN_SUFFIX, EventIndex
from streameval.state.manifest import TABLES, Manifest, read_manifest, write_manifest
from streameval.state.private import FILE_MODE, FOLDER_MODE

DATABASE = "state.sqlite"
_FRAMES = {"chunks": "cells", "incidents": "incident", "incident_notes": "note"}
"""By table, the column that holds zstd frames, each with its own checksum."""


class Store:
    """An evaluation's state: the event index, the database of counts and the manifest.

    Opening verifies everything, and raises `StateError` rather than start afresh. A transaction is
    always open, so nothing that is written counts before `commit`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with explaining_failures(folder):
            if not (folder / DATABASE).exists():
                _create(folder)
            # A plain connection, since a state that is refused must be left as it is.
            with closing(sqlite3.connect(folder / DATABASE)) as db:
                self.manifest = read_manifest(db, folder)
                check_database(db, folder)
            self.index = EventIndex(folder, self.manifest.files)
            self.db = Database(folder / DATABASE)
        self.section = self.manifest.section

    def commit(self, epoch: int = 0) -> None:
        """Blocks until the index, the counts and the manifest are all durable, or none is.

        Index files of one `epoch` are merged with each other, and so expire together.
        """
        self.index.prepare_commit(epoch)
        self.manifest.files = self.index.files
        write_manifest(self.db.connection, self.manifest)
        self.db.commit()
        self.index.finish_commit()

    def close(self) -> None:
        """Discards whatever was not committed."""
        self.index.close()
        self.db.close()


def last_manifest(folder: Path) -> Manifest | None:
    """A copy of the last commit's manifest, if there is one. Safe beside a running service."""
    with explaining_failures(folder):
        if not (folder / DATABASE).exists():
            return None
        with closing(sqlite3.connect(folder / DATABASE)) as db:
            db.execute("BEGIN")
            return read_manifest(db, folder)


def erase_ids(folder: Path) -> bool:
    """Deletes the ids in a state that nothing runs on. False while a reader needs them."""
    with explaining_failures(folder):
        if not (folder / DATABASE).exists():
            return True
        with closing(sqlite3.connect(folder / DATABASE)) as db:
            read_manifest(db, folder)  # A state that is refused must be left as it is.
            with db:
                delete_ids(db)
            return empty_log(db)


def check_database(db: sqlite3.Connection, folder: Path) -> None:
    """Verifies SQLite's own structure, and the checksum of each chunk of counts."""
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        raise damaged(folder, " ".join(verdict.split()))
    decompressor = zstandard.ZstdDecompressor()
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    for table in _FRAMES.keys() & tables:
        for (frame,) in db.execute(f"SELECT CAST({_FRAMES[table]} AS BLOB) FROM {table}"):
            decompressor.decompressobj().decompress(frame)


def _create(folder: Path) -> None:
    """Makes an empty state. It appears whole or not at all, so an empty file is always damage."""
    if any(folder.glob(f"*{RUN_SUFFIX}")) or any(folder.glob(f"{DATABASE}-*")):
        raise damaged(folder, f"{DATABASE} is missing")
    folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    draft = folder / "draft.sqlite"
    for leftover in folder.glob(f"{draft.name}*"):
        leftover.unlink()
    draft.touch(FILE_MODE)  # SQLite gives its logs the same mode.
    with closing(sqlite3.connect(draft)) as db, db:
        db.executescript(f"PRAGMA auto_vacuum = FULL; {DURABLE} BEGIN; {'; '.join(TABLES)}")
        write_manifest(db, Manifest())
    draft.rename(folder / DATABASE)
    sync(folder)
    sync(folder.parent)
