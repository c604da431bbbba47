"""confluent-kafka behind our `Client`."""

import operator
import re
from collections.abc import Collection
from concurrent.futures import Future
from itertools import groupby
from typing import Any

import numpy as np
from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from streameval.config.kafka import Kafka
from streameval.sources.kafka.client import (
    CONNECT_TIMEOUT_S,
    REQUEST_TIMEOUT_S,
    ForkedError,
    Offsets,
    Spot,
    Topic,
    UnreadableError,
    timestamps_of,
)
from streameval.sources.kafka.librdkafka.chunk_size import ChunkSize
from streameval.sources.kafka.librdkafka.connection import Connection
from streameval.sources.kafka.librdkafka.fetch_size import FetchSize
from streameval.sources.kafka.librdkafka.settings import check_settings
from streameval.sources.kafka.messages import named, refused
from streameval.sources.protocol import Partition, Records, packed

_UNDECODABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)
_FORK = re.compile(r"truncation detected.*broker end offset is (\d+)")


class Librdkafka:
    def __init__(self, kafka: Kafka) -> None:
        check_settings(kafka)
        self._kafka = kafka

    def admin(self) -> "_Admin":
        return _Admin(Connection(self._kafka))

    def reader(self, positions: Offsets, *, with_keys: bool, with_headers: bool) -> "_Reader":
        return _Reader(self._kafka, positions, with_keys, with_headers)


class _Admin:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._admin = connection.open(AdminClient, reading=False)
        self._timeout_s = CONNECT_TIMEOUT_S

    def cluster_id(self) -> str | None:
        cluster = self._result(self._admin.describe_cluster(request_timeout=self._timeout_s))
        return cluster.cluster_id or None

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        asked = TopicCollection(list(topics))
        found = {}
        for name, answer in self._admin.describe_topics(
            asked, request_timeout=self._timeout_s
        ).items():
            error = answer.exception()
            code = error.args[0].code() if isinstance(error, KafkaException) else None
            if code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise refused([name])
            if code != KafkaError.UNKNOWN_TOPIC_OR_PART:
                found[name] = _topic(self._result(answer))
        return found

    def offsets(self, partitions: Collection[Partition], spot: Spot) -> Offsets:
        if not partitions:
            return {}
        edge: Any = OffsetSpec.earliest if spot == "start" else OffsetSpec.latest
        spec = OffsetSpec.for_timestamp(spot) if isinstance(spot, int) else edge()
        level = IsolationLevel.READ_UNCOMMITTED if spot == "end" else IsolationLevel.READ_COMMITTED
        answers = self._admin.list_offsets(
            {TopicPartition(*partition): spec for partition in partitions},
            isolation_level=level,
            request_timeout=self._timeout_s,
        )
        return {Partition(p.topic, p.partition): self._result(a).offset for p, a in answers.items()}

    def commit(self, group: str, offsets: Offsets) -> None:
        request = [ConsumerGroupTopicPartitions(group, _positioned(offsets))]
        answers = self._admin.alter_consumer_group_offsets(request, request_timeout=self._timeout_s)
        for partition in self._result(answers[group]).topic_partitions:
            if partition.error:
                raise self._connection.unavailable(partition.error.str())

    def close(self) -> None:
        self._admin = None  # It closes when the last reference goes.

    def _result(self, answer: Future[Any]) -> Any:
        error = answer.exception()
        self._admin.poll(0)
        if error:
            symptom = error.args[0].str() if isinstance(error, KafkaException) else repr(error)
            raise self._connection.unavailable(symptom)
        self._connection.cause, self._timeout_s = "", REQUEST_TIMEOUT_S
        return answer.result()


class _Reader:
    def __init__(self, kafka: Kafka, at: Offsets, keys: bool, headers: bool) -> None:
        self._connection, self._with_keys, self._with_headers = Connection(kafka), keys, headers
        self._fetch_size = FetchSize(kafka)
        self._chunk_size = ChunkSize()
        self.has_more = False
        self._ends = dict(at)
        """Offsets that are known to be reached, though no record says so."""
        self._open(_positioned(at))

    def read(self, timeout_s: float, max_records: int) -> list[Records]:
        if self._fetch_size.has_changed:
            self._reopen()
        asked = min(max_records, self._chunk_size.records)
        try:
            messages = self._consumer.consume(asked, timeout_s)
        except KafkaException as error:
            raise self._connection.unavailable(error.args[0].str()) from None
        # A message is only touched by `map` and `groupby`, which loop in C.
        if any(map(Message.error, messages)):
            messages = [m for m in messages if not m.error() or self._note_event(m)]
        self.has_more = 2 * len(messages) > asked
        found = [
            self._records(Partition(str(topic), number or 0), list(run))
            for topic, of_topic in groupby(messages, Message.topic)
            for number, run in groupby(of_topic, Message.partition)
        ]
        for records in found:
            self._chunk_size.note(records)
        return found

    def positions(self) -> Offsets:
        known = self._consumer.position(self._assigned)
        found = {Partition(p.topic, p.partition): p.offset for p in known}
        return {p: max(offset, self._ends[p]) for p, offset in found.items()}

    def close(self) -> None:
        self._consumer.close()

    def _open(self, positions: list[TopicPartition]) -> None:
        more = self._fetch_size.settings()
        self._consumer = self._connection.open(Consumer, reading=True, more=more)
        self._consumer.assign(positions)
        self._assigned = positions

    def _reopen(self) -> None:
        self._ends, old = self.positions(), self._consumer
        # With the leader's epoch, the new consumer still notices a log that has forked.
        epochs = {(p.topic, p.partition): p.leader_epoch for p in old.position(self._assigned)}
        self._open(
            [
                TopicPartition(*p, at, leader_epoch=-1 if epochs[p] is None else epochs[p])
                for p, at in self._ends.items()
            ]
        )
        old.close()

    def _records(self, partition: Partition, run: list[Any]) -> Records:
        offsets = np.arange(len(run)) + run[0].offset()
        if offsets[-1] != run[-1].offset():  # Only compaction and transactions leave gaps.
            offsets = np.fromiter(map(Message.offset, run), np.int64, len(run))
        stamps_ms = map(operator.itemgetter(1), map(Message.timestamp, run))
        columns: list[Any] = [
            packed(offsets),
            list(map(Message.value, run)),
            timestamps_of(np.fromiter(stamps_ms, np.int64, len(run))),
            list(map(Message.key, run)) if self._with_keys else None,
            list(map(_headers, run)) if self._with_headers else None,
        ]
        return Records(partition, *columns)

    def _note_event(self, message: Any) -> bool:
        """Raises unless it is harmless. Never true, as an event is no record."""
        code, text = message.error().code(), message.error().str()
        partition = Partition(message.topic(), message.partition())
        if code == KafkaError._PARTITION_EOF:
            self._ends[partition] = message.offset()
            return False
        if code == KafkaError.GROUP_AUTHORIZATION_FAILED:  # Reading needs no group.
            return False
        if code == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise refused([partition.topic])
        if code in _UNDECODABLE:
            raise UnreadableError(f"librdkafka cannot decode {named(partition)}: {text}")
        if fork := _FORK.search(text):
            raise ForkedError(text, {partition: int(fork[1])})
        raise self._connection.unavailable(text)


def _headers(message: Any) -> Any:
    """A message's headers, or None if a name is not UTF-8."""
    try:
        # The method then returns with its error still set, which a direct call may not notice.
        return operator.call(Message.headers, message)
    except (SystemError, UnicodeError):
        return None


def _positioned(offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]


def _topic(described: Any) -> Topic:
    halves = (
        described.topic_id.get_most_significant_bits(),
        described.topic_id.get_least_significant_bits(),
    )
    topic_id = "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else None
    leaderless = frozenset(p.id for p in described.partitions if not p.leader or p.leader.id < 0)
    return Topic(topic_id, len(described.partitions), leaderless)
