"""Writes record batches as a broker stores them, in every form that a log can hold."""

import gzip
import struct

from kafka import codec as codecs
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.util import calc_crc32c, encode_varint

LOG_APPEND_TIME, TRANSACTIONAL, CONTROL = 0x08, 0x10, 0x20
PACKERS = {
    "none": (0, bytes),
    "gzip": (1, gzip.compress),
    "gzip in two members": (1, lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:])),
    "snappy as Java frames it": (2, codecs.snappy_encode),
    "bare snappy": (2, lambda data: codecs.snappy_encode(data, xerial_compatible=False)),
    "lz4": (3, codecs.lz4_encode),
    "zstd": (4, codecs.zstd_encode),
    "zstd in two frames": (4, lambda d: codecs.zstd_encode(d[:9]) + codecs.zstd_encode(d[9:])),
}


def varint(number):
    written = bytearray()
    encode_varint(number, written.append)
    return bytes(written)


def record(delta=0, value=b"value", key=None, headers=(), delta_ms=0):
    def nullable(data):
        return varint(-1) if data is None else varint(len(data)) + data

    fields = [b"\0", varint(delta_ms), varint(delta), nullable(key), nullable(value)]
    fields += [varint(len(headers)), *(nullable(part) for header in headers for part in header)]
    return nullable(b"".join(fields))


def batch(base, records, *, packing="none", flags=0, last_delta=None, producer=-1, epoch=0, ms=5):
    codec, pack = PACKERS[packing if records else "none"]
    last_delta = len(records) - 1 if last_delta is None else last_delta
    header = (flags | codec, last_delta, ms, ms + 77, producer, 0, 0, len(records))
    return sealed(base, struct.pack(">hiqqqhii", *header) + pack(b"".join(records)), epoch)


def sealed(base, checked, epoch=0):
    """A batch around the bytes that its checksum covers."""
    return struct.pack(">qiibI", base, len(checked) + 9, epoch, 2, calc_crc32c(checked)) + checked


def marker(offset, producer, *, commits, epoch=0):
    one = record(key=struct.pack(">hh", 0, commits), value=bytes(6))
    return batch(offset, [one], flags=TRANSACTIONAL | CONTROL, producer=producer, epoch=epoch)


def random_log(chance):
    """Its batches, each with its last offset, and its aborted transactions.

    Each of those is a first offset, a producer, and the offset of the marker.
    """
    batches, aborted, open_since = [], [], {}
    offset, epoch = chance.choice([0, 5, 2**40]), 0
    for _ in range(chance.choice([0, 0, 3])):
        count = chance.randint(1, 4)
        for data, last in _old_batches(chance, offset, count):
            batches.append((data, last))
        offset += count
    for _ in range(chance.randint(1, 12)):
        offset += chance.choice([0, 0, 0, 9])  # Compaction removes whole batches,
        epoch += chance.random() < 0.1
        producer = chance.choice([-1, 7, 8, 9])
        if producer in open_since and chance.random() < 0.5:
            first, commits = open_since.pop(producer), chance.random() < 0.5
            aborted += [] if commits else [(first, producer, offset)]
            batches.append((marker(offset, producer, commits=commits, epoch=epoch), offset))
            offset += 1
            continue
        span, kept = chance.choice([1, 1, 2, 10, 150]), chance.choice([1, 1, 1, 0.5, 0])
        deltas = [n for n in range(span) if chance.random() < kept]  # and records within one.
        flags = chance.choice([0, 0, LOG_APPEND_TIME])
        if producer in open_since or (producer > 7 and chance.random() < 0.8):
            flags |= TRANSACTIONAL
            open_since.setdefault(producer, offset)
        data = batch(
            offset,
            [_random_record(chance, delta) for delta in deltas],
            packing=chance.choice(["none", chance.choice(list(PACKERS))]),
            flags=flags,
            last_delta=span - 1,
            producer=producer,
            epoch=epoch,
            ms=chance.choice([-1, 0, 1_790_000_000_000]),
        )
        offset += span
        batches.append((data, offset - 1))
    return batches, aborted


def random_plain_log(chance):
    """As `random_log`, but of small batches that are neither compressed nor aborted."""
    batches, offset = [], chance.choice([0, 2**40])
    for _ in range(chance.randint(1, 30)):
        deltas = sorted(chance.sample(range(12), chance.choice([1, 1, 1, 2, 9])))
        records = [_random_record(chance, delta) for delta in deltas]
        flags = chance.choice([0, LOG_APPEND_TIME, TRANSACTIONAL])
        batches.append((batch(offset, records, flags=flags, last_delta=12), offset + 12))
        offset += chance.choice([13, 20])
    return batches, []


def _random_record(chance, delta):
    def some_bytes(*more_sizes):
        size = chance.choice([None, 0, chance.randrange(70), chance.randrange(200), *more_sizes])
        return None if size is None else (chance.randbytes(9) * size)[:size]

    # Lengths take two bytes from 64, and three from 8,192.
    large = [chance.randrange(8170, 8200), 300_000] if chance.random() < 0.02 else []
    names = chance.choices([b"", b"trace", "é".encode()], k=chance.choice([0, 0, 1, 3]))
    delta_ms = chance.randint(-(bound := 2 ** chance.choice([0, 6, 14, 41, 61])), bound)
    headers = [(name, some_bytes()) for name in names]
    return record(delta, some_bytes(*large), some_bytes(), headers, delta_ms)


def _old_batches(chance, offset, count):
    magic, codec = chance.choice([(0, 0), (0, 1), (1, 0), (1, 1), (1, 2), (1, 3)])
    for offsets in [range(count)] if codec else [[n] for n in range(count)]:
        builder = LegacyRecordBatchBuilder(magic, codec, batch_size=1 << 20)
        for n in offsets:
            # Inside a compressed message, format 1 counts from 0.
            builder.append(n if magic else offset + n, 1000 + n, None, chance.randbytes(20))
        last = offset + offsets[-1]
        yield last.to_bytes(8) + bytes(builder.build()[8:]), last
