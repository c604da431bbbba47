"""Finds the schema that each record names, in its first bytes or in a header, and reads by it."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NoReturn
from uuid import UUID

from streameval.decoding.faults import TooLargeError, convert_each
from streameval.decoding.formats import Parsed, is_blank
from streameval.decoding.frame import Frame, Shape
from streameval.decoding.json_values import parse_json
from streameval.decoding.registry.avro import AvroReader
from streameval.decoding.registry.client import Registry, UnknownSchemaError
from streameval.decoding.registry.protobuf import ProtobufReader
from streameval.decoding.text import MAX_ID_LENGTH
from streameval.errors import UnavailableError
from streameval.sources.protocol import Headers

Reader = Callable[[bytes], Any]
_FORMATS = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "json_schema"}
_REMEMBERED_SCHEMAS = 1000
# A registry's replicas hear of a new schema a little after the producer that registered it.
_REPLICATION_S = 30


class RegistryFormat:
    def __init__(self, registry: Registry, name: str, root: str, shape: Shape | None) -> None:
        """`name` is the format's, and `root` is `key` or `value`."""
        self._registry, self._name, self._root, self._shape = registry, name, root, shape
        self._header = f"__{root}_schema_id"
        self._reader = lru_cache(_REMEMBERED_SCHEMAS)(self._new_reader)

    def parse(self, frame: Frame) -> Parsed:
        # Refusals last only for these records: an id that is unknown now may yet be registered.
        readers: dict[int | UUID, Reader] = {}

        def read(record: tuple[Any, Headers | None, str | None, int | None]) -> Any:
            data, headers, topic, timestamp_ms = record
            if not isinstance(data, bytes):
                return data  # A table's row, or no key.
            if self._root == "key" and len(data) > MAX_ID_LENGTH:
                raise TooLargeError(f"is over {MAX_ID_LENGTH} bytes")
            schema_id, payload = _unframed(data, dict(headers or ()).get(self._header))
            if schema_id not in readers:
                subject = f"{topic}-{self._root}" if topic else None
                readers[schema_id] = self._reader_or_refusal(schema_id, subject)
            try:
                return readers[schema_id](payload)
            except UnknownSchemaError:
                if timestamp_ms and abs(time.time() - timestamp_ms / 1000) < _REPLICATION_S:
                    raise UnavailableError(
                        f"the Schema Registry does not have schema {schema_id} yet; "
                        f"the record waits until it is {_REPLICATION_S} s old"
                    ) from None
                raise

        encoded = frame.roots[self._root]
        about = (frame.roots[root] for root in ("raw_headers", "topic", "timestamp"))
        records = list(zip(encoded, *about, strict=True))
        values, faults = convert_each(records, read, None)
        # Only now, since a Protobuf message of zeros, with its id in a header, is empty too.
        blank = [p for p in faults if self._root == "value" and is_blank(encoded[p])]
        for position in blank:
            del faults[position]
        return Parsed(values, faults, blank)

    def _reader_or_refusal(self, schema_id: int | UUID, subject: str | None) -> Reader:
        try:
            return self._reader(schema_id, subject)
        except ValueError as error:
            kind = UnknownSchemaError if isinstance(error, UnknownSchemaError) else ValueError
            cause = str(error)

        def refuse(_: bytes) -> NoReturn:
            raise kind(cause)

        return refuse

    def _new_reader(self, schema_id: int | UUID, subject: str | None) -> Reader:
        source = self._registry.fetch(schema_id, subject)
        if (name := _FORMATS.get(source.type, source.type)) != self._name:
            raise ValueError(f"has schema {schema_id}, whose format is {name}, not {self._name}")
        if name == "json_schema":
            return parse_json
        try:
            return AvroReader(source) if name == "avro" else ProtobufReader(source, self._shape)
        except Exception as error:  # Which one depends on the library and on the schema's fault.
            # The registry accepted the schema and a producer wrote by it, so the records are good.
            raise UnavailableError(
                f"cannot build schema {schema_id} of the Schema Registry, so its records wait: "
                f"{type(error).__name__}: {error}"
            ) from None


def _unframed(data: bytes, header: bytes | None) -> tuple[int | UUID, bytes]:
    """Byte 0 and a 4-byte id start the data or the header; byte 1 and a GUID only the header.

    Protobuf's message indexes follow the id wherever it is, and stay with the payload.
    """
    if header and header[0] == 1 and len(header) >= 17:
        return UUID(bytes=header[1:17]), header[17:] + data
    framed = header or data
    # Ids are positive. The registry answers a negative one as it does a wrong URL.
    if len(framed) < 5 or framed[0] != 0 or framed[1] > 127:
        raise ValueError("names no schema, in its first bytes or in a header; is the format right?")
    return int.from_bytes(framed[1:5]), framed[5:] + data if header else data[5:]
