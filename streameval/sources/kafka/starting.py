"""Where reading begins, on the first connection and on every later one."""

import time
from collections.abc import Collection

from streameval.config.values import parse_duration
from streameval.core.types import MILLISECOND
from streameval.errors import UnavailableError
from streameval.sources.kafka.client import Metadata, Topic, partitions_of, with_leader
from streameval.sources.kafka.messages import missing
from streameval.sources.kafka.offsets import OffsetTracker


def settle(
    admin: Metadata, tracker: OffsetTracker, names: Collection[str], start: str
) -> tuple[dict[str, Topic], int]:
    """Gives every partition a position that Kafka can serve. Returns the topics and the lag."""
    topics = admin.describe(names)
    tracker.recognise(admin.cluster_id(), topics)
    new = [partition for partition in partitions_of(topics) if partition not in tracker.positions]
    unstarted = [partition for partition in new if partition.topic in tracker.unstarted]
    oldest = admin.offsets(new, "start")
    found = dict(oldest)
    if start != "earliest":
        found |= admin.offsets(unstarted, "stable")
    if start not in ("earliest", "latest"):
        since_ms = max(int(time.time() * 1000) - parse_duration(start) // MILLISECOND, 0)
        found |= {p: at for p, at in admin.offsets(unstarted, since_ms).items() if at >= 0}
    if start != "latest":
        tracker.trimmed |= {p for p in unstarted if found[p] == oldest[p] > 0}
    tracker.positions |= found
    # A topic that appears later holds only records from after we started.
    tracker.unstarted.clear()
    if absent := set(names) - set(topics):
        raise missing(absent)
    if any(p.number >= topics[p.topic].partitions for p in tracker.positions):
        raise UnavailableError("a broker does not know of all partitions yet")
    led = with_leader(topics)
    starts, ends = admin.offsets(led, "start"), admin.offsets(led, "end")
    tracker.fit(starts, ends)
    return topics, sum(end - tracker.positions[partition] for partition, end in ends.items())
