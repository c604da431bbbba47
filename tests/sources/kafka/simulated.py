"""A cluster in memory behind our `Client`, for faults and timings that a broker cannot stage."""

import threading
import time
from collections import Counter

from streameval.config.kafka import Kafka
from streameval.sources.kafka.client import Topic
from streameval.sources.kafka.consumer import ReconnectingConsumer
from streameval.sources.kafka.dispatcher import Dispatcher
from streameval.sources.protocol import Partition, Records


class SimulatedKafka:
    """Its own admin client. A record's value names its partition and offset."""

    def __init__(self, **partitions):
        self.topics = {name: Topic(name, count) for name, count in partitions.items()}
        self.ends, self.starts, self.fetched = Counter(), Counter(), Counter()
        self.faults = {}
        """What a reader of a topic raises."""
        self.readers, self.opened = set(), 0
        self._dispatcher = Dispatcher(self)

    def produce(self, topic, count):
        for number in range(self.topics[topic].partitions):
            self.ends[Partition(topic, number)] += count

    def values(self, *topics, start=0):
        partitions = [partition for partition in self.ends if partition.topic in topics]
        return sorted((p, offset) for p in partitions for offset in range(start, self.ends[p]))

    def bookmark(self, offset, *topics):
        at = {t: {"id": t, "offsets": [offset] * self.topics[t].partitions} for t in topics}
        return {"cluster_id": self.cluster_id(), "topics": at}

    def open(self, *topics, bookmark=None, with_keys=False, **settings):
        columns = {"with_keys": with_keys, "with_headers": False}
        return ReconnectingConsumer(
            self._dispatcher, Kafka(**settings), topics, bookmark, **columns
        )

    def admin(self):
        return self

    def reader(self, positions, *, with_keys, with_headers):
        return _Reader(self, positions, with_keys)

    def cluster_id(self):
        return "simulated"

    def describe(self, topics):
        return {name: self.topics[name] for name in topics if name in self.topics}

    def offsets(self, partitions, spot):
        return {p: (self.starts if spot == "start" else self.ends)[p] for p in partitions}

    def close(self):
        pass


class _Reader:
    _counting = threading.Lock()

    def __init__(self, kafka, positions, with_keys):
        self._kafka, self._positions, self._with_keys = kafka, dict(positions), with_keys
        self.topics = {partition.topic for partition in positions}
        self.has_more = False
        kafka.readers.add(self)
        kafka.opened += 1

    def read(self, timeout_s, max_records):
        for topic in self.topics:
            if fault := self._kafka.faults.get(topic):
                raise fault
        partition = max(self._positions, key=lambda p: self._kafka.ends[p] - self._positions[p])
        start = self._positions[partition]
        offsets = range(start, min(self._kafka.ends[partition], start + max_records))
        self.has_more = offsets.stop < self._kafka.ends[partition]
        if not offsets:
            time.sleep(timeout_s)
            return []
        self._positions[partition] = offsets.stop
        with self._counting:
            self._kafka.fetched[partition.topic] += len(offsets)
        keys = [b"key"] * len(offsets) if self._with_keys else None
        values = [(partition, offset) for offset in offsets]
        return [Records(partition, offsets, values, [1] * len(offsets), keys)]

    def positions(self):
        return self._positions

    def close(self):
        self._kafka.readers.remove(self)
