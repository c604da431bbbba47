"""Cells and columns as bytes: a zstd frame with a checksum, as docs/state-format.md says."""

import threading
from collections.abc import Mapping

import msgspec
import numpy as np
import zstandard

from streameval.core.tally import Tally
from streameval.core.types import Array


class _Codec(threading.local):
    """Each thread's zstd contexts. They are too large to keep a pair for every window."""

    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompress = zstandard.ZstdDecompressor().decompress

    def compress(self, data: bytes) -> bytes:
        # The frame that zstandard returns holds on to as much memory as the data had.
        return memoryview(self._compressor.compress(data)).tobytes()


_CODEC = _Codec()


def packed(cells: Tally) -> bytes:
    """Each row's first bytes, then its second ones and so on: most of those runs are zeros."""
    rows = np.empty((8, len(cells)), "<i8")
    rows[:4], rows[4:].view("<f8")[:] = cells.keys, cells.sums
    return _CODEC.compress(rows.view(np.uint8).reshape(8, -1, 8).transpose(0, 2, 1).tobytes())


def unpacked(chunk: bytes) -> Tally:
    planes = np.frombuffer(_CODEC.decompress(chunk), np.uint8).reshape(8, 8, -1)
    rows = np.empty((8, planes.shape[2], 8), np.uint8)
    # Eight strided copies are several times quicker than one transposition.
    for byte in range(8):
        rows[:, :, byte] = planes[:, byte]
    numbers = rows.view("<i8")[..., 0]
    return Tally(numbers[:4], numbers[4:].view("<f8"))


def packed_columns(columns: Mapping[str, Array]) -> bytes:
    """By name, each column's type and its bytes, first bytes first. Codes take the fewest."""
    planes = {}
    for name, column in columns.items():
        kind = column.dtype
        if kind.kind != "f" and name != "time" and column.min(initial=0) >= 0:
            kind = np.min_scalar_type(column.max(initial=0))
        own = np.ascontiguousarray(column, kind.newbyteorder("<"))
        planes[name] = own.dtype.str, own.view(np.uint8).reshape(-1, own.itemsize).T.tobytes()
    return _CODEC.compress(msgspec.msgpack.encode(planes))


def unpacked_columns(packed: bytes) -> dict[str, Array]:
    columns = {}
    for name, (kind, planes) in msgspec.msgpack.decode(_CODEC.decompress(packed)).items():
        by_byte = np.frombuffer(planes, np.uint8).reshape(np.dtype(kind).itemsize, -1)
        columns[name] = np.ascontiguousarray(by_byte.T).view(kind).ravel()
    return columns
