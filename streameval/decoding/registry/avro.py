"""Reads Avro by the writer's schema, within bounds that fastavro does not keep by itself."""

import json
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

import fastavro
from fastavro import _read_py
from fastavro.read import LOGICAL_READERS

from streameval.decoding.faults import MAX_ITEMS, TooManyItemsError
from streameval.decoding.functions import connect_decimal
from streameval.decoding.registry.client import Source

_PRIMITIVES = ("null", "boolean", "int", "long", "float", "double", "bytes", "string")


class AvroReader:
    def __init__(self, source: Source) -> None:
        named: dict[str, Any] = {}
        survey = _Survey()
        for text in source.references.values():
            survey.visit(fastavro.parse_schema(_loaded(text), named))
        # Only a record carries the named types along, and the schema may be a union.
        fields = [{"name": "value", "type": _loaded(source.text)}]
        wrapper = {"type": "record", "name": "_Streameval", "fields": fields}
        self._schema = fastavro.parse_schema(wrapper, named)
        survey.visit(self._schema)
        # The compiled reader would overflow the C stack on a deep enough value.
        self._read = (_read_py if survey.is_recursive else fastavro).schemaless_reader

    def __call__(self, payload: bytes) -> Any:
        stream = BytesIO(payload) if len(payload) <= MAX_ITEMS else _Rationed(payload)
        try:
            record = self._read(stream, self._schema)
        except TooManyItemsError:
            raise
        except RecursionError:
            raise ValueError("is nested too deeply") from None
        except Exception:  # Which one depends on the byte that is wrong.
            raise ValueError("does not match its Avro schema") from None
        if stream.tell() < len(payload):
            raise ValueError("is longer than its Avro schema describes")
        return record["value"]


class _Rationed(BytesIO):
    """Each item takes at least one read, so this bounds what is built."""

    reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads += 1
        if self.reads > MAX_ITEMS:
            raise TooManyItemsError
        return super().read(size)


class _Survey:
    """Finds recursion, and disarms arrays of items that take no bytes."""

    def __init__(self) -> None:
        self.is_recursive = False
        self._is_empty = {name: name == "null" for name in _PRIMITIVES}

    def visit(self, schema: Any) -> bool:
        """Whether values of this type take no bytes."""
        if isinstance(schema, str):
            # A type is defined before its use, unless the use is within it.
            self.is_recursive |= schema not in self._is_empty
            return self._is_empty.get(schema, False)
        is_empty = False
        match schema:
            case list():
                for branch in schema:
                    self.visit(branch)
            case {"type": "array", "items": items}:
                if self.visit(items):
                    # A few bytes could ask for 2**62 of them. No value fits an empty union.
                    schema["items"] = []
            case {"type": "map", "values": values}:
                self.visit(values)
            case {"type": "record" | "error" | "enum" | "fixed" as kind, "name": name}:
                fields = [self.visit(field["type"]) for field in schema.get("fields", ())]
                is_empty = kind != "enum" and not schema.get("size") and all(fields)
                self._is_empty[name] = is_empty
            case _:
                is_empty = self.visit(schema["type"])
        return is_empty


def _loaded(text: str) -> Any:
    return json.loads(text, object_hook=_simplified)


def _simplified(node: dict[str, Any]) -> dict[str, Any]:
    """Leaves timestamps as numbers and UUIDs as written, so no odd one can fail a record."""
    # Reading needs no defaults, and fastavro refuses some that Java's producers allow.
    node.pop("default", None)
    if (logical_type := node.pop("logicalType", None)) in ("decimal", "date"):
        node["logicalType"] = f"streameval-{logical_type}"
    return node


def _decimal(unscaled: bytes, schema: Any, _: object) -> Decimal | None:
    """fastavro's own takes quadratic time on a long one."""
    with suppress(ValueError):
        return connect_decimal(unscaled, schema.get("scale", 0))
    return None


def _date(days: int, *_: object) -> str | None:
    with suppress(OverflowError):
        return (date(1970, 1, 1) + timedelta(days)).isoformat()
    return None


LOGICAL_READERS["bytes-streameval-decimal"] = _decimal
LOGICAL_READERS["fixed-streameval-decimal"] = _decimal
LOGICAL_READERS["int-streameval-date"] = _date
