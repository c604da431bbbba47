"""Reads the fields of many encoded records at once.

Python walks only from one record's length to the next. numpy then reads each further field of all
the records together. The format is described at https://kafka.apache.org/documentation/#record.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
from kafka.record.util import decode_varint

from streameval.core.events import starts_of_runs
from streameval.core.types import Array, Ints, Mask
from streameval.sources.kafka.client import timestamps_of
from streameval.sources.protocol import Headers, packed
from streameval.sources.slices import Slices, cut

_LONGEST_VARINT_BITS = 63

Unpacked = tuple[bytes | memoryview, int, int, int, int, bool]
"""A batch: its records and their count, its base and last offsets, its base timestamp, and whether
each record adds its own delta to that. It is a plain tuple since there may be one for each record.
"""


def _sizes_by_first_bytes() -> list[Any]:
    """A record's size by its first two bytes, or None where its length takes three or more.

    The length is a zigzag varint, and does not count itself. Its sign is checked in `columns`.
    """
    of_one_byte = [[(low >> 1) + 1] * 256 for low in range(128)]
    of_two = [[(high << 6) + (low >> 1) + 2 for high in range(128)] for low in range(128)]
    return [*of_one_byte, *([*sizes, *[None] * 128] for sizes in of_two)]


_SIZES = _sizes_by_first_bytes()


def walk(body: bytes | memoryview, count: int) -> list[int]:
    """Where each of the first `count` records ends. Empty if there are fewer."""
    with suppress(IndexError, ValueError):
        at, sizes = 0, _SIZES
        with suppress(TypeError):
            return [at := at + sizes[body[at]][body[at + 1]] for _ in repeat(None, count)]
        at, ends = 0, []
        for _ in range(count):
            length, at = decode_varint(body, at)
            ends.append(at := at + abs(length))
        return ends
    return []


class RecordError(Exception):
    """A record's fields do not fit its length, or its batch."""

    def __init__(self, record: int) -> None:
        self.record = record


def _require(holds: Array) -> None:
    if not holds.all():
        raise RecordError(int(holds.argmin()))


@dataclass(frozen=True)
class Encoded:
    """Where some records lie in a buffer, in order. The other columns are of each one's batch."""

    data: bytes
    starts: Ints
    ends: Ints
    base_offsets: Ints
    last_offsets: Ints
    base_ms: Ints
    has_deltas: Mask
    follows: Mask
    """Whether the record before it is of the same batch."""

    @classmethod
    def of(cls, batches: Sequence[Unpacked], record_ends: list[int]) -> "Encoded":
        """The batches end to end, given where each record ends within its own."""
        bodies, counts, *of_batches = zip(*batches, strict=True)
        batch = np.repeat(np.arange(len(counts)), counts)
        base, last, base_ms, has_deltas = (np.array(column)[batch] for column in of_batches)
        sizes = np.fromiter(map(len, bodies), np.int64, len(bodies))
        ends = np.fromiter(record_ends, np.int64, len(batch)) + (np.cumsum(sizes) - sizes)[batch]
        starts, follows = np.append(0, ends[:-1]), ~starts_of_runs(batch)
        return cls(b"".join(bodies), starts, ends, base, last, base_ms, has_deltas, follows)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, part: slice) -> "Encoded":
        data, *columns = vars(self).values()
        return Encoded(data, *(column[part] for column in columns))


def columns(encoded: Encoded, *, with_keys: bool, with_headers: bool) -> list[Any]:
    """The columns of `Records`. Raises `RecordError`."""
    data, starts, ends, base = encoded.data, encoded.starts, encoded.ends, encoded.base_offsets
    octets = np.frombuffer(data, np.uint8)
    lengths, at = varints(octets, starts)
    _require(lengths == ends - at)
    deltas_ms, at = varints(octets, at + 1)  # After a byte of attributes, which nothing uses.
    offset_deltas, at = varints(octets, at)
    offsets = base + offset_deltas
    _require((base <= offsets) & (offsets <= encoded.last_offsets))
    _require((offsets[1:] > offsets[:-1]) | ~encoded.follows[1:])
    key_lengths, key_starts = varints(octets, at)
    _require(key_lengths < ends - key_starts)
    value_lengths, value_starts = varints(octets, key_starts + np.maximum(key_lengths, 0))
    _require(value_lengths < ends - value_starts)
    at = value_starts + np.maximum(value_lengths, 0)
    # What remains is the headers, after their count.
    _require((at < ends) & ((octets.take(at, mode="clip") == 0) == (at + 1 == ends)))
    return [
        packed(offsets),
        Slices.of(data, value_starts, value_lengths, ends - starts),
        timestamps_of(encoded.base_ms + deltas_ms * encoded.has_deltas),
        cut(data, key_starts, key_lengths) if with_keys else None,
        _headers_of_each(cut(data, at, ends - at)) if with_headers else None,
    ]


def varints(octets: Array, at: Ints) -> tuple[Ints, Ints]:
    """The zigzag varint at each of these places, and the place after it.

    >>> varints(np.array([0x01, 0xD8, 0x04], np.uint8), np.array([0, 1]))
    (array([ -1, 300]), array([1, 3]))
    """
    # A read past the end repeats the last byte. The record then fails the checks on its length.
    octet = octets.take(at, mode="clip")
    bits, goes_on, at = (octet & 0x7F).astype(np.uint64), octet >= 0x80, at + 1
    for shift in range(7, _LONGEST_VARINT_BITS + 1, 7):
        if not goes_on.any():
            break
        octet = octets.take(at, mode="clip") * goes_on
        bits |= (octet & 0x7F).astype(np.uint64) << shift
        at += goes_on
        goes_on = octet >= 0x80
    _require(~goes_on)
    return (bits >> 1).view(np.int64) ^ -(bits & 1).view(np.int64), at


def _headers_of_each(encoded: list[bytes]) -> list[Headers | None]:
    """Records often have the same headers, and then share one list."""
    decoded = {}
    for one in dict.fromkeys(encoded):
        try:
            decoded[one] = _headers(one)
        except (ValueError, IndexError):
            raise RecordError(encoded.index(one)) from None
    return list(map(decoded.__getitem__, encoded))


def _headers(encoded: bytes) -> Headers | None:
    """None if there are none, or if a name is not UTF-8, as on librdkafka."""
    count, at = decode_varint(encoded, 0)
    pairs = []
    for _ in range(count):
        name, at = _nullable_bytes(encoded, at)
        value, at = _nullable_bytes(encoded, at)
        if name is None:
            raise ValueError("a header has no name")
        pairs.append((name, value))
    if count < 0 or at != len(encoded):
        raise ValueError("the headers do not fill the record")
    try:
        return [(name.decode(), value) for name, value in pairs] or None
    except UnicodeDecodeError:
        return None


def _nullable_bytes(data: bytes, at: int) -> tuple[bytes | None, int]:
    length, at = decode_varint(data, at)
    return (None, at) if length < 0 else (data[at : at + length], at + length)


def marker_type(body: bytes) -> bytes:
    """The key of a control batch's one record is two bytes of version, then two of type."""
    at = 0
    for _field in ("length", "attributes", "timestamp", "offset"):
        _, at = decode_varint(body, at)
    key, _ = _nullable_bytes(body, at)
    if key is None or len(key) < 4:
        raise ValueError("its transaction marker is malformed")
    return key[2:4]
