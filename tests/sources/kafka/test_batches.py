"""The reader of record batches, held to kafka-python's own. `FUZZ=100000` makes the long run."""

import os
import random
import struct
import tracemalloc
from types import SimpleNamespace

import pytest
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.protocol.consumer import IsolationLevel
from kafka.record import MemoryRecords
from kafka.record.util import decode_varint

from streameval.sources.kafka.client import UnreadableError
from streameval.sources.kafka.kafka_python import small_batches
from streameval.sources.kafka.kafka_python.batches import BatchReader, Fetched
from streameval.sources.protocol import Partition
from tests.sources.kafka import encoded
from tests.sources.kafka.encoded import CONTROL, PACKERS, TRANSACTIONAL, batch, record

FUZZ = int(os.environ.get("FUZZ", 600))
PARTITION = Partition("topic", 3)
LIMIT = 4 << 20


@pytest.fixture(autouse=True, params=["one by one", "at once"])
def small_batches_read(request, monkeypatch):
    """Every test runs without the short cut for small batches, and with it wherever it applies."""
    monkeypatch.setattr(small_batches, "LEAST_BATCHES", 1 if request.param == "at once" else 10**9)
    return request.param


def random_log(chance):
    return chance.choice([encoded.random_log, encoded.random_log, encoded.random_plain_log])(chance)


def reader_of(*fetches, **settings):
    usual = {"with_keys": True, "with_headers": True, "check_crcs": True, "max_batch_bytes": LIMIT}
    reader = BatchReader(**usual | settings)
    for fetched in fetches:
        reader.add(fetched)
    return reader


def rows_of(records):
    columns = (records.offsets, records.values, records.timestamps_ms, records.keys)
    return list(zip(*columns, records.headers, strict=True))


def ours(data, offset=0, aborted=(), max_records=1000, **settings):
    reader, rows = reader_of(Fetched(PARTITION, data, offset, aborted), **settings), []
    while reader.has_more:
        rows += [row for records in reader.read(max_records) for row in rows_of(records)]
    return rows


def theirs(data, offset=0, aborted=()):
    """The rows, the next offset and the leader's epoch, as kafka-python's consumer finds them."""
    parsed = Fetcher.PartitionRecords(
        offset,
        TopicPartition(*PARTITION),
        MemoryRecords(data),
        isolation_level=IsolationLevel.READ_COMMITTED,
        aborted_transactions=[SimpleNamespace(first_offset=f, producer_id=p) for f, p in aborted],
    )
    rows = [
        (r.offset, r.value, None if r.timestamp == -1 else r.timestamp, r.key, r.headers or None)
        for r in parsed.record_iterator
    ]
    return rows, parsed.next_fetch_offset, parsed.leader_epoch


def random_fetch(chance):
    """As a broker answers: from the batch that holds an offset, and perhaps cut short."""
    batches, aborted = random_log(chance)
    offset = max(chance.choice(batches)[1] - chance.choice([0, 1, 70, 10_000]), 0)
    data = b"".join(data for data, last in batches if last >= offset)
    cut_short = batch(batches[-1][1] + 1, [record()])[: chance.choice([0, 5, 14, 40, 62])]
    aborted = [(first, producer) for first, producer, end in aborted if end >= offset]
    return data + cut_short, offset, chance.sample(aborted, len(aborted))


@pytest.mark.parametrize("seed", range(6))
def test_it_reads_what_kafka_python_reads(seed):
    chance = random.Random(seed)
    for _ in range(15):
        given = {Partition("topic", n): random_fetch(chance) for n in range(chance.randint(1, 4))}
        fetches = [Fetched(partition, *fetch) for partition, fetch in given.items()]
        reader, rows = reader_of(*fetches), {partition: [] for partition in given}
        positions = []
        while reader.has_more:
            found = reader.read(most := chance.choice([1, 7, 100, 10_000]))
            assert sum(map(len, found)) <= most
            for records in found:
                rows[records.partition] += rows_of(records)
            positions += [(p, at, len(rows[p])) for p, at in reader.positions.items()]
        for fetched in fetches:
            partition = fetched.partition
            ended = rows[partition], reader.positions[partition], fetched.leader_epoch
            assert ended == theirs(*given[partition])
        for partition, position, count in positions:
            assert sum(row[0] < position for row in rows[partition]) == count


def test_small_plain_batches_need_no_look_at_each(small_batches_read, monkeypatch):
    batches, _ = encoded.random_plain_log(random.Random(0))
    data = b"".join(data for data, _ in batches)
    monkeypatch.setattr(BatchReader, "_committed_batches", lambda *_: iter(()))
    assert ours(data) == (theirs(data)[0] if small_batches_read == "at once" else [])


def test_keys_and_headers_are_left_out_unless_asked_for():
    data = batch(0, [record(0, b"value", b"key", [(b"name", b"1")])])
    reader = reader_of(Fetched(PARTITION, data, 0, []), with_keys=False, with_headers=False)
    (records,) = reader.read(10)
    assert ([*records.values], records.keys, records.headers) == ([b"value"], None, None)


def test_unread_headers_count_toward_the_size_since_they_are_still_held():
    data = batch(0, [record(0, b"value", None, [(b"trace", bytes(10_000))])])
    reader = reader_of(Fetched(PARTITION, data, 0, []), with_keys=False, with_headers=False)
    (records,) = reader.read(10)
    assert records.encoded_bytes > 10_000


def test_a_control_batch_that_compaction_emptied_is_passed():
    emptied = batch(0, [], flags=TRANSACTIONAL | CONTROL, last_delta=0, producer=7)
    assert [row[0] for row in ours(emptied + batch(1, [record()]))] == [1]


def overwritten(data, at, part):
    return data[:at] + part + data[at + len(part) :]


GOOD = batch(10, [record(0), record(1)])
DAMAGED = {
    "fails its checksum": GOOD.replace(b"value", b"vaIue"),
    "its length is -1": overwritten(GOOD, 8, struct.pack(">i", -1)),
    "format, number 3": overwritten(GOOD, 16, b"\3"),
    "compression, number 5": batch(10, [record()], flags=5),
    "cannot be unpacked": batch(10, [record()], flags=4),
    "record is malformed": batch(10, [record(0) + record(1), record(2)]),
    "is malformed": batch(10, [record(1), record(0)]),
    "marker is malformed": batch(10, [record()], flags=TRANSACTIONAL | CONTROL),
    "follows offset 99": batch(99, [record()]) + GOOD,
    "out of order": batch(9, [record(0), record(1)]) + GOOD,
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_reported_with_its_place_and_cause(cause):
    with pytest.raises(UnreadableError, match=f"topic topic partition 3 offset 10: .*{cause}"):
        ours(batch(0, [record()]) + DAMAGED[cause])


def test_checksums_can_be_turned_off():
    assert ours(DAMAGED["fails its checksum"], check_crcs=False)[0][1] == b"vaIue"


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("packing", list(PACKERS)[1:])
def test_a_batch_that_unpacks_to_too_much_is_refused_before_it_has(packing):
    data = batch(0, [record(value=bytes(8 * LIMIT))], packing=packing)

    def read():
        with pytest.raises(UnreadableError, match="receive_message_max_bytes"):
            ours(data)

    assert peak_bytes(read) < 3 * LIMIT


def test_a_fetch_that_unpacks_to_much_is_read_a_piece_at_a_time():
    data = b"".join(batch(n, [record(value=bytes(1 << 20))], packing="zstd") for n in range(50))
    reader, counts = reader_of(Fetched(PARTITION, data, 0, [])), []

    def read():
        while reader.has_more:
            counts.append(sum(map(len, reader.read(1000))))

    assert peak_bytes(read) < 10 << 20
    assert sum(counts) == 50


def mutated(chance, data):
    at = chance.randrange(min(len(data), chance.choice([40, 80, len(data)])))
    odd = [b"\xff" * 4, b"\xff" * 11, b"\x7f\xff\xff\xff", b"\x80", bytes(4), encoded.varint(2**62)]
    flipped = bytes([data[at] ^ 1 << chance.randrange(8)])
    part = chance.choice([flipped, flipped, chance.randbytes(1), chance.choice(odd), b""])
    return data[:at] + part + data[at + chance.choice([len(part), len(part), 0, 1, len(data)]) :]


def test_damaged_bytes_are_refused_or_read_as_kafka_python_reads_them():
    """Most of the damage gets a right checksum, so that it reaches the codecs and the records."""
    chance, refused = random.Random(FUZZ), 0
    for turn in range(FUZZ):
        if turn % 20 == 0:
            batches, _ = random_log(chance)
        data = chance.choice(batches)[0]
        if data[16] == 2 and chance.random() < 0.8:
            data = encoded.sealed(0, mutated(chance, data[21:]))
        else:
            data = mutated(chance, data)
        tracemalloc.start()
        try:
            rows = ours(data, max_records=chance.choice([50, 1000]))
        except UnreadableError:
            refused += 1
            continue
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert peak < 3 * LIMIT, data.hex()
        if rows and _has_odd_attributes(data):
            continue
        try:
            expected = theirs(data)[0]
        except Exception as error:
            # Only it minds a header's name, or the bytes of a batch that is only passed over.
            assert "UnicodeDecodeError" in str(error) or not rows
        else:
            assert _wrapped(rows) == _wrapped(expected), data.hex()
    assert 0.3 * FUZZ < refused < 0.9 * FUZZ


def _has_odd_attributes(data):
    """kafka-python reads a record's unused byte of attributes as a varint, which Java does not."""
    first = MemoryRecords(data).next_batch()
    if first.magic < 2:
        return False
    body, at = iter(first)._buffer, first._pos
    while at < len(body):
        length, at = decode_varint(body, at)
        if body[at] >= 0x80:
            return True
        at += length
    return False


def _wrapped(rows):
    """Timestamps that no clock gives wrap around, as they do in Java."""
    return [
        (offset, value, time_ms and time_ms % 2**64, *rest)
        for offset, value, time_ms, *rest in rows
    ]
