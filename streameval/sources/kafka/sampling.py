"""A look at a topic that changes nothing in Kafka."""

import time
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import ceil

from streameval.config.kafka import Kafka
from streameval.errors import UnavailableError
from streameval.sources.kafka.choice import client_for
from streameval.sources.kafka.client import (
    REQUEST_TIMEOUT_S,
    Admin,
    Client,
    Offsets,
    partitions_of,
)
from streameval.sources.kafka.messages import failure, missing
from streameval.sources.pooling import end_to_end
from streameval.sources.protocol import Partition, Records

_RATE_SPAN_S = 86_400
_STRETCH = 20_000
"""The records that a walk back through a topic holds at once."""


@dataclass(frozen=True)
class TopicStats:
    """A topic's size and traffic."""

    partitions: int
    records: int
    """Offsets in the log, so an upper bound under transactions or compaction."""
    records_per_second: float | None
    """Over the last day's worth of records. None if their timestamps span no time."""


def sample_records(kafka: Kafka, topic: str, count: int) -> list[Records]:
    """The newest `count` committed records, shared evenly among the partitions that have any.

    Raises `UnavailableError`.
    """
    client = client_for(kafka)
    with closing(client.admin()) as admin:
        starts, ends = _bounds(admin, topic)
    span = ceil(count / len(starts))
    while True:
        begins = {p: max(ends[p] - span, start) for p, start in starts.items()}
        found = _read(kafka, client, begins, ends)
        sizes = {partition: len(records) for partition, records in found.items()}
        shares = _shares(sizes, count)
        # Markers, aborted records and compaction leave gaps, so a span may hold too few.
        fair = max(shares.values(), default=0) - 1 if shares.total() == count else count
        if all(begins[p] == starts[p] or sizes.get(p, 0) >= fair for p in starts):
            break
        span *= 4
    return [found[partition].part(-share) for partition, share in sorted(shares.items())]


def earlier_records(kafka: Kafka, sample: Sequence[Records]) -> Iterator[Records]:
    """The records before a sample of one topic, a stretch at a time, back to the topic's start.

    Raises `UnavailableError`.
    """
    client, ends = client_for(kafka), {batch.partition: batch.offsets[0] for batch in sample}
    with closing(client.admin()) as admin:
        starts, _ = _bounds(admin, sample[0].partition.topic)
    while ends := {partition: end for partition, end in ends.items() if end > starts[partition]}:
        span = ceil(_STRETCH / len(ends))
        begins = {partition: max(end - span, starts[partition]) for partition, end in ends.items()}
        yield from _read(kafka, client, begins, ends).values()
        ends = begins


def topic_stats(kafka: Kafka, topic: str) -> TopicStats:
    """Measures a topic from its offsets and a few records. Raises `UnavailableError`."""
    client = client_for(kafka)
    with closing(client.admin()) as admin:
        starts, ends = _bounds(admin, topic)
        records = sum(ends[p] - start for p, start in starts.items())
        # The last offset may be a marker, so go back a few.
        tails = {p: max(ends[p] - 10, start) for p, start in starts.items()}
        newest_ms = max(_times(_read(kafka, client, tails, ends)), default=0)
        recent = admin.offsets(starts, max(newest_ms - _RATE_SPAN_S * 1000, 0))
    recent = {partition: offset for partition, offset in recent.items() if offset >= 0}
    heads = _read(kafka, client, recent, {p: min(at + 1, ends[p]) for p, at in recent.items()})
    span_s = (newest_ms - min(_times(heads), default=newest_ms)) / 1000
    arrivals = sum(ends[p] - offset for p, offset in recent.items()) - 1
    return TopicStats(len(starts), records, arrivals / span_s if span_s > 0 else None)


def _bounds(admin: Admin, topic: str) -> tuple[Offsets, Offsets]:
    if not (partitions := partitions_of(admin.describe([topic]))):
        raise missing([topic])
    return admin.offsets(partitions, "start"), admin.offsets(partitions, "stable")


def _read(kafka: Kafka, client: Client, begins: Offsets, ends: Offsets) -> dict[Partition, Records]:
    found: defaultdict[Partition, list[Records]] = defaultdict(list)
    unread = {partition: at for partition, at in begins.items() if at < ends[partition]}
    if not unread:
        return {}
    with closing(client.reader(unread, with_keys=True, with_headers=True)) as reader:
        moved_at = time.monotonic()
        while unread:
            for records in reader.read(0.05, 1000):
                wanted = bisect_left(records.offsets, ends[records.partition])
                found[records.partition].append(records.part(stop=wanted))
            positions = reader.positions()
            if any(positions[partition] > at for partition, at in unread.items()):
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > 2 * REQUEST_TIMEOUT_S:
                raise UnavailableError(failure(kafka, "it sends no records, though it has some"))
            unread = {
                p: max(positions[p], at) for p, at in unread.items() if positions[p] < ends[p]
            }
    return {partition: end_to_end(pieces) for partition, pieces in found.items()}


def _shares(sizes: dict[Partition, int], count: int) -> Counter[Partition]:
    """How many of `count` records each partition gives: as even as the sizes allow."""
    shares: Counter[Partition] = Counter()
    for rank, partition in enumerate(sorted(sizes, key=sizes.__getitem__)):
        shares[partition] = min(sizes[partition], (count - shares.total()) // (len(sizes) - rank))
    return +shares


def _times(found: dict[Partition, Records]) -> list[int]:
    return [ms for one in found.values() for ms in one.timestamps_ms or () if ms and ms > 0]
