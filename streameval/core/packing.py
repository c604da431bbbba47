"""Cells as bytes: a zstd frame with a checksum, as docs/state-format.md describes it."""

import threading

import numpy as np
import zstandard

from streameval.core.tally import Tally


class _Codec(threading.local):
    """Each thread's zstd contexts. They are too large to keep a pair for every window."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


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
