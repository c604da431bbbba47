"""The manifest: the small part of an evaluation's state, which every commit saves whole."""

import sqlite3
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import xxhash

from streameval.errors import StateError
from streameval.state.disk import damaged
from streameval.state.runs import RunFile

FORMAT_VERSION = 3
FORMAT_1_SECTION = "format_1"
"""Holds all that a format 1 manifest and its `series` table did, for the engine to migrate."""
Section = TypeVar("Section")

TABLES = (
    "CREATE TABLE manifest (json BLOB NOT NULL, checksum TEXT NOT NULL)",
    "CREATE TABLE chunks (series INTEGER, upcoming INTEGER, step INTEGER, cells BLOB)",
    "CREATE INDEX chunks_by_step ON chunks (series, upcoming, step)",
)
_FORMAT_1_TABLES = (
    *TABLES,
    "CREATE TABLE series "
    "(number INTEGER PRIMARY KEY, definition TEXT UNIQUE, complete_from INTEGER)",
)
_FORMAT_1_COLUMNS = {"pair": "model", "scorer": "model_hash"}


@dataclass
class Manifest:
    """The live index files, and a section for each part of the engine that keeps a state."""

    files: list[RunFile] = field(default_factory=list)
    sections: dict[str, Any] = field(default_factory=dict)
    schema: str = ""
    """A checksum of the database's table definitions, which SQLite itself does not verify."""

    def section(self, name: str, kind: type[Section]) -> Section:
        """A part's own state: a dataclass with defaults, which it changes and commits save."""
        if not isinstance(saved := self.sections.get(name, {}), kind):
            saved = self.sections[name] = msgspec.convert(saved, kind, str_keys=True)
        return saved


def read_manifest(db: sqlite3.Connection, folder: Path) -> Manifest:
    """The last commit's manifest, of any format. Raises `StateError` for a newer or damaged one."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    try:
        schema = _schema(db)
    except (UnicodeDecodeError, sqlite3.OperationalError) as error:
        if getattr(error, "sqlite_errorcode", None):
            raise
        # Python failed to read a definition as text, or SQLite's complaint about one.
        raise damaged(folder, "a table's definition is not text") from error
    if version > FORMAT_VERSION:
        raise StateError(
            f"the state in {folder} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Nothing was changed. Run the newer release, or restore a backup."
        )
    json, checksum = db.execute("SELECT json, checksum FROM manifest").fetchone() or (b"", "")
    if not isinstance(json, bytes) or xxhash.xxh3_64_hexdigest(json) != checksum:
        raise damaged(folder, "the manifest does not match its checksum")
    manifest = msgspec.json.decode(json, type=Manifest)
    if version == 1 and {sql for *_, sql in schema}.issuperset(_FORMAT_1_TABLES):
        return _from_format_1(db, manifest, msgspec.json.decode(json)["checkpoint"])
    if version < 2 or manifest.schema != _schema_checksum(db):
        raise damaged(folder, "its tables are not those that it was saved with")
    return manifest


def write_manifest(db: sqlite3.Connection, manifest: Manifest) -> None:
    """Writes within the open transaction, which so also holds a change of format."""
    if db.execute("PRAGMA user_version").fetchone() != (FORMAT_VERSION,):
        db.execute("DROP TABLE IF EXISTS series")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    manifest.schema = _schema_checksum(db)
    json = msgspec.json.encode(manifest)
    db.execute(
        "REPLACE INTO manifest (rowid, json, checksum) VALUES (1, ?, ?)",
        (json, xxhash.xxh3_64_hexdigest(json)),
    )


def _schema(db: sqlite3.Connection) -> list[tuple[Any, ...]]:
    return db.execute("SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY 2").fetchall()


def _schema_checksum(db: sqlite3.Connection) -> str:
    return xxhash.xxh3_64_hexdigest(msgspec.json.encode(_schema(db)))


def _from_format_1(db: sqlite3.Connection, old: Manifest, checkpoint: dict[str, Any]) -> Manifest:
    files = [
        replace(file, columns={_FORMAT_1_COLUMNS.get(c, c): t for c, t in file.columns.items()})
        for file in old.files
    ]
    series = db.execute("SELECT number, definition, complete_from FROM series").fetchall()
    return Manifest(files, {FORMAT_1_SECTION: checkpoint | {"series": series}})
