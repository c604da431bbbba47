"""Tables of documents that hold the values of fields, which are erased as ids are."""

from typing import Generic, Literal, TypeVar

import msgspec

from streameval.state.database import Database

Document = TypeVar("Document")
TableName = Literal["field_values", "causes"]


class ValueTable(Generic[Document]):
    """Documents by their keys, changed in the transaction that is open on the database."""

    def __init__(self, db: Database, name: TableName, kind: type[Document]) -> None:
        self._db, self._name, self._decoder = db, name, msgspec.msgpack.Decoder(kind)
        # The last run may have ended before it had erased all that it deleted.
        db.erasing().execute(f"CREATE TABLE IF NOT EXISTS {name} (key TEXT UNIQUE, document BLOB)")

    def read(self) -> dict[str, Document]:
        rows = self._db.execute(f"SELECT key, document FROM {self._name}")
        return {key: self._decoder.decode(document) for key, document in rows}

    def put(self, key: str, document: Document) -> None:
        row = key, msgspec.msgpack.encode(document)
        self._db.erasing().execute(f"REPLACE INTO {self._name} VALUES (?, ?)", row)

    def delete(self, key: str) -> None:
        self._db.erasing().execute(f"DELETE FROM {self._name} WHERE key = ?", [key])


def drop_values(db: Database, name: TableName) -> None:
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone():
        db.erasing().execute(f"DROP TABLE {name}")
