"""Reads the record batches of a fetch as columns, without an object for each record.

This module checks and unpacks the batches and leaves out what was not committed. `records` reads
what is in them.
"""

import struct
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from crc32c import crc32c
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from streameval.sources.kafka.client import Offsets, UnreadableError
from streameval.sources.kafka.kafka_python import layout, records, small_batches
from streameval.sources.kafka.kafka_python.compression import Decompressor
from streameval.sources.kafka.kafka_python.records import Encoded, Unpacked
from streameval.sources.kafka.messages import named
from streameval.sources.protocol import Partition, Records

_READ_BYTES = 2 << 20
"""One read takes no further batch once it has this much, unpacked."""

_KIND = layout.TRANSACTIONAL | layout.CONTROL
_MALFORMED = "a record is malformed"
_ABORT = b"\0\0"


class Fetched:
    """What a fetch brought for one partition. Raises `UnreadableError`.

    `aborted` has the first offset and the producer id of each aborted transaction in it.
    """

    def __init__(
        self, partition: Partition, data: bytes, offset: int, aborted: Iterable[tuple[int, int]]
    ) -> None:
        self.partition, self.data, self.offset = partition, data, offset
        self.aborted = sorted(aborted)
        self.bounds = [0]
        """Where each whole batch starts, and the last one ends. A broker may cut one short."""
        self.next_offset, self.leader_epoch = offset, -1
        """Where the next fetch starts, and the epoch of what precedes that."""
        start, size, previous, prefix = 0, len(data), -1, layout.PREFIX.size
        while start + prefix <= size:
            base_offset, length = layout.PREFIX.unpack_from(data, start)
            if length < layout.SHORTEST_LENGTH:
                raise _unreadable(partition, base_offset, f"its length is {length}")
            # No checksum covers the offset. One that leapt ahead must not move the position.
            if base_offset <= previous:
                raise _unreadable(partition, base_offset, f"it follows offset {previous}")
            previous = base_offset
            if (start := start + prefix + length) <= size:
                self.bounds.append(start)
        if len(self.bounds) > 1:
            last = data[self.bounds[-2] : self.bounds[-1]][: layout.RECORDS_AT]
            # In the old formats, a batch's offset is that of its last record.
            last_offset = layout.PREFIX.unpack_from(last)[0]
            if last[layout.FORMAT_AT] == layout.FORMAT:
                last_offset += int.from_bytes(last[layout.LAST_DELTA_AT :][:4])
                self.leader_epoch = int.from_bytes(last[layout.EPOCH_AT :][:4], signed=True)
            self.next_offset = max(last_offset + 1, offset)


_Owners = list[tuple[Fetched, int]]
"""The fetches that some records are from, each with the number of records up to its last."""


class BatchReader:
    """Gives out the committed records of fetches in the order added, a bounded piece at a time."""

    def __init__(
        self, *, with_keys: bool, with_headers: bool, check_crcs: bool, max_batch_bytes: int
    ) -> None:
        self.positions: Offsets = {}
        """For each partition that was read, the offset after what was given out or passed over."""
        self._with_keys, self._with_headers, self._check_crcs = with_keys, with_headers, check_crcs
        self._decompressor = Decompressor(max_batch_bytes)
        self._cursors: deque[_Cursor] = deque()

    @property
    def has_more(self) -> bool:
        return bool(self._cursors)

    def add(self, fetched: Fetched) -> None:
        self._cursors.append(_Cursor(fetched, self._committed_batches(fetched)))

    def read(self, max_records: int) -> list[Records]:
        """The next records, which may be none though there are more. Raises `UnreadableError`."""
        encoded, owners = self._next_at_once(max_records) or self._next_piece(max_records)
        if not encoded:
            return []
        try:
            columns = records.columns(
                encoded, with_keys=self._with_keys, with_headers=self._with_headers
            )
        except records.RecordError as error:
            partition = next(fetched.partition for fetched, end in owners if error.record < end)
            offset = int(encoded.base_offsets[error.record])
            raise _unreadable(partition, offset, _MALFORMED) from None
        found, start = [], 0
        for fetched, end in owners:
            # A fetch begins with the whole of the batch that holds the offset asked for.
            start = bisect_left(columns[0], fetched.offset, start, end)
            if start < end:
                own = Records(fetched.partition, *(c and c[start:end] for c in columns))
                found.append(own)
                reached = max(self.positions.get(fetched.partition, 0), own.offsets[-1] + 1)
                self.positions[fetched.partition] = reached
            start = end
        return found

    def _next_at_once(self, max_records: int) -> tuple[Encoded, _Owners] | None:
        """The next records of the first fetch, if the short cut for small batches applies to it."""
        if not self._cursors:
            return None
        cursor = self._cursors[0]
        fetched = cursor.fetched
        if cursor.is_fresh and not fetched.aborted:
            cursor.at_once = small_batches.encoded_at_once(
                fetched.data, fetched.bounds, check_crcs=self._check_crcs
            )
        cursor.is_fresh = False
        if cursor.at_once is None:
            return None
        taken, cursor.at_once = cursor.at_once[:max_records], cursor.at_once[max_records:]
        if not cursor.at_once:
            self._finish_first()
        return taken, [(fetched, len(taken))]

    def _next_piece(self, max_records: int) -> tuple[Encoded | None, _Owners]:
        piece = _Piece()
        while self._cursors and len(piece.ends) < max_records and piece.size < _READ_BYTES:
            cursor = self._cursors[0]
            if cursor.is_fresh and len(cursor.fetched.bounds) > small_batches.LEAST_BATCHES:
                break  # The next read tries the short cut on it.
            if cursor.move_to(piece, max_records):
                self._finish_first()
        return Encoded.of(piece.batches, piece.ends) if piece.ends else None, piece.owners

    def _finish_first(self) -> None:
        fetched = self._cursors.popleft().fetched
        self.positions[fetched.partition] = fetched.next_offset

    def _committed_batches(self, fetched: Fetched) -> Iterator[Unpacked]:
        """Checks every batch, and unpacks those that hold a producer's committed records."""
        data, aborted = fetched.data, deque(fetched.aborted)
        aborting: set[int] = set()
        start, previous = 0, -1
        for end in fetched.bounds[1:]:
            batch, start = data[start:end], end
            try:
                if batch[layout.FORMAT_AT] < layout.FORMAT:
                    batch = _in_present_format(batch, self._check_crcs)
                base, magic, crc, flags, last_delta, first_ms, max_ms, producer, count = (
                    layout.HEADER.unpack_from(batch)
                )
                if magic != layout.FORMAT:
                    raise ValueError(f"its format, number {magic}, is unknown")
                if self._check_crcs and crc32c(batch[layout.CHECKED_FROM :]) != crc:
                    raise ValueError("it fails its checksum")
                last = base + last_delta
                if not previous < base <= last < layout.OFFSET_LIMIT:
                    raise ValueError("its offsets are out of order")
                previous = last
                while aborted and aborted[0][0] <= last:
                    aborting.add(aborted.popleft()[1])
                if aborting and producer in aborting and flags & _KIND == layout.TRANSACTIONAL:
                    continue
                body = batch[layout.RECORDS_AT :]
                if flags & layout.CODEC and body:
                    body = self._decompressor.unpack(flags & layout.CODEC, body)
                if flags & layout.CONTROL:
                    # Compaction can leave a control batch without its marker.
                    if count and records.marker_type(body) == _ABORT:
                        aborting.discard(producer)
                elif count > 0 and body:
                    has_deltas = not flags & layout.LOG_APPEND_TIME
                    yield body, count, base, last, first_ms if has_deltas else max_ms, has_deltas
                elif count or body:
                    raise ValueError(f"its count of records is {count}")
            except (ValueError, IndexError, struct.error) as error:
                offset = layout.PREFIX.unpack_from(batch)[0]
                raise _unreadable(fetched.partition, offset, str(error)) from None


@dataclass
class _Piece:
    """The records of one read, still encoded. They may be of many batches and partitions."""

    batches: list[Unpacked] = field(default_factory=list)
    """Each cut to its records in this piece."""
    ends: list[int] = field(default_factory=list)
    """Of each record, within its batch."""
    size: int = 0
    owners: _Owners = field(default_factory=list)


class _Cursor:
    """How far one partition's fetch has been read. That may be the middle of a batch."""

    def __init__(self, fetched: Fetched, batches: Iterator[Unpacked]) -> None:
        self.fetched, self._batches = fetched, batches
        self._rest: Unpacked | None = None
        self.is_fresh = True
        """The short cut for small batches has not been tried on it."""
        self.at_once: Encoded | None = None
        """The unread records, if that short cut found them."""

    def move_to(self, piece: _Piece, max_records: int) -> bool:
        """Adds records to a piece until that is full. True if none is left."""
        batches, ends, size = piece.batches, piece.ends, piece.size
        unread, self._rest = chain(filter(None, [self._rest]), self._batches), None
        is_done = False
        for batch in unread:
            if batch[1] == 1:  # Some producers send every record alone, so this must be quick.
                ends.append(len(batch[0]))
            else:
                batch = self._walk(batch, ends, room=max_records - len(ends))
            batches.append(batch)
            size += ends[-1]
            if len(ends) == max_records or size >= _READ_BYTES:
                break
        else:
            is_done = True
        piece.size = size
        piece.owners.append((self.fetched, len(ends)))
        return is_done

    def _walk(self, batch: Unpacked, ends: list[int], room: int) -> Unpacked:
        """Adds the ends of the records that there is room for, and gives the batch cut to those."""
        body, count = batch[:2]
        taken = min(count, room)
        found = records.walk(body, taken)
        if not found or found[-1] > len(body) or (found[-1] == len(body)) != (taken == count):
            raise _unreadable(self.fetched.partition, batch[2], _MALFORMED)
        ends += found
        if taken == count:
            return batch
        self._rest = (memoryview(body)[found[-1] :], count - taken, *batch[2:])
        return (body[: found[-1]], taken, *batch[2:])


def _in_present_format(old: bytes, check_crcs: bool) -> bytes:
    """A batch in a format from before Kafka 0.11, read by kafka-python and written anew."""
    builder = DefaultRecordBatchBuilder(
        magic=layout.FORMAT,
        compression_type=0,
        is_transactional=False,
        producer_id=-1,
        producer_epoch=-1,
        base_sequence=-1,
        batch_size=2**31,
    )
    try:
        batch = MemoryRecords(old).next_batch()
        if check_crcs and not batch.validate_crc():
            raise ValueError("it fails its checksum")
        messages = list(batch)
        if check_crcs and not all(message.validate_crc() for message in messages):
            raise ValueError("a record fails its checksum")
        base: int = messages[0].offset
        for record in messages:
            time_ms = -1 if record.timestamp is None else record.timestamp
            builder.append(record.offset - base, time_ms, record.key, record.value, [])
        return base.to_bytes(8) + bytes(builder.build()[8:])
    except Exception as error:  # Its parser and its codecs raise errors of many kinds.
        raise ValueError(str(error) or type(error).__name__) from None


def _unreadable(partition: Partition, offset: int, cause: str) -> UnreadableError:
    return UnreadableError(
        f"cannot decode the batch of records at {named(partition)} offset {offset}: {cause}"
    )
