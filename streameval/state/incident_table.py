"""The incidents on disk. There can be a year of them, so only those that change are written."""

from collections.abc import Iterable

import msgspec
import zstandard

from streameval.core.checks.check import Incident
from streameval.state.database import Database

_DECODER = msgspec.json.Decoder(Incident)


class IncidentTable:
    """Incidents by id, changed in the transaction that is open on the database.

    Each is a zstd frame, whose checksum is verified when the state is opened or backed up.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        db.execute("CREATE TABLE IF NOT EXISTS incidents (id TEXT PRIMARY KEY, incident BLOB)")

    def all(self) -> list[Incident]:
        rows = self._db.execute("SELECT incident FROM incidents")
        return [_DECODER.decode(zstandard.decompress(frame)) for (frame,) in rows]

    def put(self, incidents: Iterable[Incident]) -> None:
        for incident in incidents:
            frame = zstandard.ZstdCompressor(write_checksum=True).compress(
                msgspec.json.encode(incident)
            )
            self._db.execute("REPLACE INTO incidents VALUES (?, ?)", (incident.id, frame))

    def delete(self, ids: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM incidents WHERE id = ?", ((each,) for each in ids))
