"""kafka-python behind our `Client`."""

import uuid
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.protocol.consumer import OffsetSpec

from streameval.config.kafka import Kafka
from streameval.errors import UnavailableError
from streameval.sources.kafka.client import ForkedError, Offsets, Spot, Topic, UnreadableError
from streameval.sources.kafka.kafka_python import internals
from streameval.sources.kafka.kafka_python.batches import BatchReader
from streameval.sources.kafka.kafka_python.connection import connect, unavailable_on_error
from streameval.sources.kafka.kafka_python.settings import settings_of
from streameval.sources.kafka.messages import failure, named, refused
from streameval.sources.protocol import Partition, Records

_SPOTS: dict[Spot, int] = {
    "start": OffsetSpec.EARLIEST,
    "stable": OffsetSpec.LATEST,
    "end": OffsetSpec.LATEST,
}


class KafkaPython:
    def __init__(self, kafka: Kafka) -> None:
        settings_of(kafka)
        self._kafka = kafka

    def admin(self) -> "_Admin":
        return _Admin(self._kafka)

    def reader(self, positions: Offsets, *, with_keys: bool, with_headers: bool) -> "_Reader":
        return _Reader(self._kafka, positions, with_keys, with_headers)


class _Admin:
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._admin = connect(KafkaAdminClient, kafka)
        self._leaders: dict[Partition, int] = {}

    def cluster_id(self) -> str | None:
        return internals.cluster_id(self._admin)

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        with unavailable_on_error(self._kafka):
            described = self._admin.describe_topics(list(topics))
        found = {}
        for topic in described:
            error = errors.for_code(topic["error_code"])
            if error is errors.NoError:
                found[topic["name"]] = _topic(topic)
                self._leaders |= {
                    Partition(topic["name"], p["partition_index"]): p["leader_id"]
                    for p in topic["partitions"]
                }
            elif error is errors.TopicAuthorizationFailedError:
                raise refused([topic["name"]])
            elif error is not errors.UnknownTopicOrPartitionError:
                raise UnavailableError(failure(self._kafka, f"topic {topic['name']}: {error()}"))
        return found

    def offsets(self, partitions: Collection[Partition], spot: Spot) -> Offsets:
        by_leader: defaultdict[int, Offsets] = defaultdict(dict)
        asked = spot if isinstance(spot, int) else _SPOTS[spot]
        for partition in partitions:
            if self._leaders[partition] < 0:
                raise UnavailableError(f"{named(partition)} has no leader")
            by_leader[self._leaders[partition]][partition] = asked
        with unavailable_on_error(self._kafka):
            return internals.list_offsets(self._admin, by_leader, committed_only=spot != "end")

    def commit(self, group: str, offsets: Offsets) -> None:
        given = {TopicPartition(*p): OffsetAndMetadata(at, "", -1) for p, at in offsets.items()}
        with unavailable_on_error(self._kafka):
            for error in self._admin.alter_group_offsets(group, given).values():
                if error is not errors.NoError:
                    raise error()

    def close(self) -> None:
        self._admin.close()


class _Reader:
    def __init__(self, kafka: Kafka, positions: Offsets, keys: bool, headers: bool) -> None:
        self._kafka, self._starts = kafka, dict(positions)
        self._consumer = connect(KafkaConsumer, kafka)
        self._fetcher = internals.RawFetcher(self._consumer, positions)
        self._batches = BatchReader(
            with_keys=keys,
            with_headers=headers,
            check_crcs=self._consumer.config["check_crcs"],
            max_batch_bytes=self._consumer.config["receive_message_max_bytes"],
        )

    @property
    def has_more(self) -> bool:
        return self._batches.has_more

    def read(self, timeout_s: float, max_records: int) -> list[Records]:
        # Without a timeout there is no poll: it does nothing in the background worth a glance.
        if timeout_s and not self._batches.has_more:
            try:
                for fetched in self._fetcher.fetch(timeout_s):
                    self._batches.add(fetched)
            except errors.KafkaError as error:
                raise self._translated(error) from None
        return self._batches.read(max_records)

    def positions(self) -> Offsets:
        return self._starts | self._batches.positions

    def close(self) -> None:
        self._consumer.close(autocommit=False)

    def _translated(self, error: Exception) -> UnavailableError:
        message = failure(self._kafka, error)
        if isinstance(error, errors.LogTruncationError):
            forks = {Partition(*p): at.offset for p, at in error.divergent_offsets.items() if at}
            return ForkedError(message, forks)
        if isinstance(error, errors.TopicAuthorizationFailedError):
            return refused(error.args[0])
        if isinstance(error, errors.CorruptRecordError):  # The broker's word on its own log.
            return UnreadableError(f"Kafka cannot decode a batch of records ({error})")
        return UnavailableError(message)


def _topic(described: dict[str, Any]) -> Topic:
    topic_id = uuid.UUID(str(described.get("topic_id") or uuid.UUID(int=0)))
    partitions = described["partitions"]
    leaderless = frozenset(p["partition_index"] for p in partitions if p["leader_id"] < 0)
    return Topic(topic_id.hex if topic_id.int else None, len(partitions), leaderless)
