"""What the service asks of a source of records."""

from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

import numpy as np

from streameval.core.types import Floats, Ints
from streameval.sources.memo import Memo
from streameval.sources.slices import Slices

Bookmark = dict[str, Any]
"""JSON that a source makes and later resumes from. It is saved in the same commit as the counts."""

Headers = Sequence[tuple[str, bytes | None]]


def packed(numbers: Ints) -> Sequence[int]:
    """A column of whole numbers that holds no object for each, and that numpy reads as it is."""
    return array("q", numbers.astype(np.int64, copy=False).tobytes())


def size_of(values: Sequence[Any]) -> int:
    """The bytes of some records' values."""
    return values.size if isinstance(values, Slices) else sum(map(len, filter(None, values)))


class Partition(NamedTuple):
    topic: str
    number: int


@dataclass(frozen=True)
class Records:
    """Records of one partition or file, in order, as parallel columns."""

    partition: Partition
    offsets: Sequence[int]
    """Kafka offsets, or line numbers."""
    values: Sequence[bytes | Mapping[str, Any] | None]
    """Encoded bytes, a table's row, or None for a tombstone."""
    timestamps_ms: Sequence[int | None] | None = None
    keys: Sequence[bytes | None] | None = None
    """None when the source has no keys, or was told that no path reads them. Likewise headers."""
    headers: Sequence[Headers | None] | None = None
    numbers: Ints | None = field(default=None, kw_only=True)
    """Each record's partition, once `pooling` has joined several. No source sets it."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def stamps_ms(self) -> Floats:
        """The timestamps as an array, with NaN for a record that has none."""
        if isinstance(self.timestamps_ms, array):
            return np.array(self.timestamps_ms, np.float64)
        return np.fromiter(self.timestamps_ms or repeat(None, len(self)), np.float64, len(self))

    @cached_property
    def encoded_bytes(self) -> int:
        """The memory that the bytes of the values, keys and headers take."""
        headers = chain.from_iterable(chain.from_iterable(filter(None, self.headers or ())))
        others = sum(map(len, filter(None, chain(self.keys or (), headers))))
        values = self.values
        return others + (values.held_bytes if isinstance(values, Slices) else size_of(values))

    def partition_of(self, record: int) -> Partition:
        if self.numbers is None:
            return self.partition
        return Partition(self.partition.topic, int(self.numbers[record]))

    def part(self, start: int = 0, stop: int | None = None) -> "Records":
        """The records in a slice of these."""
        if not start and stop is None:
            return self
        columns = (self.offsets, self.values, self.timestamps_ms, self.keys, self.headers)
        cut: list[Any] = [column and column[start:stop] for column in columns]
        return Records(self.partition, *cut)


@dataclass(frozen=True)
class Progress:
    """How far one partition has been read, counting the batch that this is part of."""

    position: int
    lag: int | None
    """Offsets between the position and the high watermark, if that is known."""
    caught_up_at: float | None
    """`time.monotonic()` just before fetching the latest high watermark that has been reached."""


@dataclass(frozen=True)
class Batch:
    records: Sequence[Records] = ()
    """At most one entry a partition."""
    progress: Mapping[Partition, Progress] = field(default_factory=dict)
    """Every partition of every topic, or nothing while some are unknown."""
    bookmark: Bookmark | None = None
    """Resumes right after these records. None until the starting offsets are known."""
    lost_records: int = 0
    """Records that were deleted before they were read, found since the previous batch."""
    problem: str | None = None
    """Why the source is down, in words for an operator."""
    memo: Memo | None = field(default=None, compare=False)
    """Set if other sources give out the same records, or the later ones of them."""
    trimmed: Collection[Partition] = ()
    """Those whose first reading was to begin with records that Kafka had already deleted."""


class Source(Protocol):
    """Serves one evaluation, from one thread."""

    def poll(self, timeout_s: float, max_records: int) -> Batch:
        """Gathers records until there are about `max_records` or the timeout has passed.

        An outage is reported in `Batch.problem` and retried by later calls; it never blocks
        much beyond the timeout. Raises `StreamevalError` only for what retrying cannot mend.
        """

    def close(self) -> None: ...
