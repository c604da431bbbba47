"""A batch's partitions put end to end, so that many short ones cost no more than a long one."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from streameval.sources.memo import Memo
from streameval.sources.protocol import Batch, Records
from streameval.sources.slices import Slices


def by_topic(batch: Batch) -> list[tuple[Records, Memo | None]]:
    """Each topic's records as one, with a memo if other evaluations may get the very same."""
    pieces = defaultdict(list)
    for records in batch.records:
        pieces[records.partition.topic].append(records)
    if (memo := batch.memo) is None:
        return [(end_to_end(own), None) for own in pieces.values()]
    return [
        memo.once(tuple((r.partition, len(r)) for r in own), partial(_with_memo, own))
        for own in pieces.values()
    ]


def end_to_end(pieces: Sequence[Records]) -> Records:
    """Records of one topic, joined in the order given."""
    if len(pieces) == 1:
        return pieces[0]

    def column(name: str) -> Any:
        parts = [getattr(piece, name) for piece in pieces]
        if all(part is None for part in parts):
            return None
        if all(isinstance(part, Slices) for part in parts):
            return Slices.joined(parts)
        joined: Any = array("q") if all(isinstance(part, array) for part in parts) else []
        for piece, part in zip(pieces, parts, strict=True):
            joined += [None] * len(piece) if part is None else part
        return joined

    columns = map(column, ("offsets", "values", "timestamps_ms", "keys", "headers"))
    numbers = [piece.partition.number for piece in pieces]
    of_each = np.repeat(numbers, list(map(len, pieces))) if len(set(numbers)) > 1 else None
    return Records(pieces[0].partition, *columns, numbers=of_each)


def _with_memo(pieces: Sequence[Records]) -> tuple[Records, Memo | None]:
    return end_to_end(pieces), Memo()
