"""Values that are saved beside the incidents, and last as long as they do."""

from collections.abc import Container, Mapping
from typing import Generic, TypeVar

import msgspec
import zstandard

from streameval.state.database import Database

Note = TypeVar("Note")


class IncidentNotes(Generic[Note]):
    """One kind of value by the incident's id, changed in the transaction that is open.

    A note is any immutable type that msgspec can write. A new field needs a default.
    """

    def __init__(self, db: Database, kind: str, note_type: type[Note]) -> None:
        """`kind` is saved. It names the note and the version of its layout, as in `excerpt/1`."""
        self._db, self._kind = db, kind
        db.execute(
            "CREATE TABLE IF NOT EXISTS incident_notes "
            "(kind TEXT, incident TEXT, note BLOB, PRIMARY KEY (kind, incident))"
        )
        rows = db.execute("SELECT incident, note FROM incident_notes WHERE kind = ?", (kind,))
        self.by_incident: Mapping[str, Note] = {
            incident: msgspec.msgpack.decode(zstandard.decompress(frame), type=note_type)
            for incident, frame in rows
        }
        """Each change makes a new mapping, so a report can hold this one."""

    def put(self, incident: str, note: Note) -> None:
        frame = zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(note))
        row = self._kind, incident, frame
        self._db.execute("REPLACE INTO incident_notes VALUES (?, ?, ?)", row)
        self.by_incident = {**self.by_incident, incident: note}

    def keep_only(self, incidents: Container[str]) -> None:
        if gone := [(self._kind, each) for each in self.by_incident if each not in incidents]:
            self._db.executemany("DELETE FROM incident_notes WHERE kind = ? AND incident = ?", gone)
            self.by_incident = {i: note for i, note in self.by_incident.items() if i in incidents}
