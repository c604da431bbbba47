"""A short cut for a fetch of very many small, plain batches, as from producers that do not linger.

Looking at each batch in Python would take longer than reading its records. This reads all their
headers at once. It reports nothing: whatever is unusual or damaged is left to `batches`.
"""

from collections.abc import Sequence

import numpy as np
from crc32c import crc32c
from numpy.lib.stride_tricks import sliding_window_view

from streameval.core.events import starts_of_runs
from streameval.sources.kafka.kafka_python import layout
from streameval.sources.kafka.kafka_python.records import Encoded, RecordError, varints
from streameval.sources.slices import cut

LEAST_BATCHES = 100
"""With fewer, numpy's fixed costs outweigh the gain."""
_MOST_RECORDS = 50
"""In any one batch. Finding the records takes a round of numpy calls for each."""


def encoded_at_once(data: bytes, bounds: Sequence[int], *, check_crcs: bool) -> Encoded | None:
    """The records of the batches between these bounds, or None if the short cut does not apply."""
    if len(bounds) <= LEAST_BATCHES:
        return None
    edges = np.array(bounds)
    firsts, stops = edges[:-1], edges[1:]
    if (stops - firsts <= layout.RECORDS_AT).any():
        return None
    octets = np.frombuffer(data, np.uint8)
    headers = sliding_window_view(octets, layout.RECORDS_AT)[firsts].view(layout.HEADERS)[:, 0]
    base, counts = headers["base_offset"].astype(np.int64), headers["count"].astype(np.int64)
    last, flags = base + headers["last_delta"], headers["flags"]
    is_plain = (headers["format"] == layout.FORMAT) & (flags & (layout.CODEC | layout.CONTROL) == 0)
    is_small = (counts > 0) & (counts <= _MOST_RECORDS)
    is_in_order = (np.append(-1, last[:-1]) < base) & (base <= last) & (last < layout.OFFSET_LIMIT)
    if not (is_plain & is_small & is_in_order).all():
        return None
    if check_crcs:
        checked_from = firsts + layout.CHECKED_FROM
        checked = cut(data, checked_from, stops - checked_from)
        if list(map(crc32c, checked)) != headers["crc"].tolist():
            return None

    batch = np.repeat(np.arange(len(counts)), counts)
    starts, ends = (firsts + layout.RECORDS_AT)[batch], stops[batch]
    follows = ~starts_of_runs(batch)
    # Each round finds the next record of every batch that has one more.
    found, has_next = np.flatnonzero(~follows), np.append(follows[1:], False)
    while len(found := found[has_next[found]]):
        try:
            lengths, after = varints(octets, starts[found])
        except RecordError:
            return None
        if not ((lengths > 0) & (lengths < ends[found] - after)).all():
            return None
        ends[found] = starts[found + 1] = after + lengths
        found += 1
    has_deltas = flags & layout.LOG_APPEND_TIME == 0
    base_ms = np.where(has_deltas, headers["first_ms"], headers["max_ms"])
    of_batches = base[batch], last[batch], base_ms[batch], has_deltas[batch]
    return Encoded(data, starts, ends, *of_batches, follows)
