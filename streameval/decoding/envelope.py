"""What a record has beside its value, and how a batch is cut to bound memory."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from streameval.decoding.faults import MAX_ITEMS
from streameval.decoding.formats import Parsed
from streameval.decoding.frame import Column, Frame
from streameval.decoding.json_values import parse_json
from streameval.decoding.text import MAX_ID_LENGTH, from_bytes
from streameval.sources.protocol import Headers, Records, size_of
from streameval.sources.rows import TableRows
from streameval.sources.slices import Slices

_MAX_RECORDS = 4096


def spans(records: Records) -> Iterator[tuple[range, int]]:
    """Runs of records, each with the bytes of its values, or more.

    A run is one record, or is too short to hold `MAX_ITEMS`.
    """
    if isinstance(records.values, TableRows):
        # They are parsed already, so cutting them would bound nothing.
        yield range(len(records)), 0
        return
    for start in range(0, len(records), _MAX_RECORDS):
        yield from _halved(records, range(start, min(start + _MAX_RECORDS, len(records))))


def _halved(records: Records, span: range) -> Iterator[tuple[range, int]]:
    size = size_of(records.values[span.start : span.stop])
    if size <= MAX_ITEMS or len(span) == 1:
        yield span, size
    else:
        yield from _halved(records, span[: len(span) // 2])
        yield from _halved(records, span[len(span) // 2 :])


def frame_of(records: Records, span: range, roots: Collection[str]) -> Frame:
    """A run of records as a frame, in which `key` and `value` are still encoded."""

    def part(column: Sequence[Any] | None) -> Column:
        return [None] * len(span) if column is None else column[span.start : span.stop]

    values = part(records.values)
    columns = {"value": list(values) if isinstance(values, Slices) else values}
    if "key" in roots:
        columns["key"] = part(records.keys)
    if "headers" in roots:
        columns["headers"] = list(map(_headers, part(records.headers)))
    if "raw_headers" in roots:
        columns["raw_headers"] = part(records.headers)
    if "topic" in roots:
        columns["topic"] = [records.partition.topic] * len(span)
    if "timestamp" in roots:
        times = part(records.timestamps_ms)
        # Kafka gives -1 for a record that has none. A packed column never holds that.
        is_whole = isinstance(times, array) or -1 not in times
        columns["timestamp"] = times if is_whole else [None if t == -1 else t for t in times]
    return Frame(np.arange(span.start, span.stop), columns)


class TextKeys:
    """The parser of keys with no schema: each is text, or parsed if it is a JSON object."""

    def parse(self, frame: Frame) -> Parsed:
        return Parsed(list(map(_key, frame.roots["key"])), {}, [])


def _key(key: bytes | None) -> Any:
    if key is None:
        return None
    if key.lstrip()[:1] == b"{" and len(key) <= MAX_ID_LENGTH:
        with suppress(ValueError):
            return parse_json(key)
    return from_bytes(key)


def _headers(headers: Headers | None) -> dict[str, str | None]:
    return {name: None if data is None else from_bytes(data) for name, data in headers or ()}
