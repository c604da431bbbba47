"""The header of a record batch: https://kafka.apache.org/documentation/#recordbatch."""

import struct

import numpy as np

FORMAT = 2
"""Kafka calls it the magic byte. Formats 0 and 1 are from before Kafka 0.11."""
CODEC, LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x07, 0x08, 0x10, 0x20
"""The bits of a batch's flags."""
OFFSET_LIMIT = 2**62
"""No log gets this far, and sums of offsets below it cannot overflow."""

PREFIX = struct.Struct(">qi")
"""How a batch of any format begins: its offset, and the length of the rest."""
SHORTEST_LENGTH = 14
EPOCH_AT, FORMAT_AT, CHECKED_FROM, LAST_DELTA_AT, RECORDS_AT = 12, 16, 21, 23, 61

HEADER = struct.Struct(">q8xbIhiqqq6xi")
"""Gives the named fields of `HEADERS`, in their order."""
HEADERS = np.dtype(
    [
        ("base_offset", ">i8"),
        ("", "V8"),
        ("format", "i1"),
        ("crc", ">u4"),
        ("flags", ">i2"),
        ("last_delta", ">i4"),
        ("first_ms", ">i8"),
        ("max_ms", ">i8"),
        ("producer", ">i8"),
        ("", "V6"),
        ("count", ">i4"),
    ]
)
