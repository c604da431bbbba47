"""What tests do to a broker: make topics and write to them."""

import json
import time
import uuid
from itertools import repeat

from confluent_kafka import Producer
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.errors import KafkaError
from kafka.protocol.consumer import OffsetSpec


class Broker:
    def __init__(self, bootstrap_servers):
        self.bootstrap_servers = bootstrap_servers

    def admin(self):
        """A kafka-python admin client, to use in a `with` block."""
        return KafkaAdminClient(bootstrap_servers=self.bootstrap_servers)

    def producer(self, **settings):
        """A librdkafka producer. Underscores in the settings stand for dots."""
        defaults = {"enable.idempotence": True, "message.timeout.ms": 60_000, "log_level": 0}
        return Producer(
            {"bootstrap.servers": self.bootstrap_servers} | defaults | _dotted(settings)
        )

    def create_topic(self, partitions=1, *, name=None, replicas=None, **config):
        """Returns its name, a new one unless given, once every partition takes requests.

        `replicas` lists each partition's broker ids. Write `cleanup.policy` as `cleanup_policy`.
        """
        name = name or f"topic-{uuid.uuid4().hex[:12]}"
        layout = {"num_partitions": partitions, "replication_factor": 1}
        if replicas:
            layout, partitions = {"assignments": dict(enumerate(replicas))}, len(replicas)
        configs = {key: str(value) for key, value in _dotted(config).items()}
        with self.admin() as admin:
            admin.create_topics({name: {**layout, "configs": configs}})
            _await_leaders(admin, name, partitions)
        return name

    def configure_topic(self, topic, changes):
        with self.admin() as admin:
            admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, changes)])

    def add_partitions(self, topic, total):
        with self.admin() as admin:
            admin.create_partitions({topic: total})
            _await_leaders(admin, topic, total)

    def delete_topic(self, topic):
        with self.admin() as admin:
            admin.delete_topics([topic])

    def delete_records(self, topic, before, partition=0):
        """Does what retention would."""
        with self.admin() as admin:
            admin.delete_records({TopicPartition(topic, partition): before})

    def produce(
        self, topic, values, *, keys=None, headers=None, timestamps_ms=None, partition=None, **more
    ):
        """Returns once all are stored. A value is bytes, text, None, or anything else as JSON.

        `keys`, `headers` and `timestamps_ms` run parallel to `values`. Without `partition`, records
        go by key, or anywhere. `more` are producer settings, such as `compression_type="zstd"`.
        """
        failures = []
        producer = self.producer(**more)
        columns = (repeat(None) if c is None else c for c in (keys, headers, timestamps_ms))
        for value, key, record_headers, timestamp in zip(values, *columns, strict=False):
            while len(producer) >= 50_000:
                producer.poll(0.05)
            producer.produce(
                topic,
                value if isinstance(value, bytes | str | None) else json.dumps(value),
                key,
                partition=-1 if partition is None else partition,
                timestamp=timestamp or 0,
                headers=record_headers,
                on_delivery=lambda error, _: error and failures.append(error),
            )
        producer.flush()
        assert not failures, failures[0]


def _dotted(settings):
    return {key.replace("_", "."): value for key, value in settings.items()}


def _await_leaders(admin, topic, partitions):
    ends = {TopicPartition(topic, number): OffsetSpec.LATEST for number in range(partitions)}
    deadline = time.monotonic() + 60
    while True:
        try:
            return admin.list_partition_offsets(ends)
        except KafkaError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
