"""What three client libraries write to a real broker is read as kafka-python itself reads it."""

import subprocess
import time
from contextlib import closing
from pathlib import Path

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from streameval.config.kafka import Kafka
from streameval.sources.kafka import open_source
from tests.sources.following import Following
from tests.support import maven
from tests.support.programs import eventually

CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
FATES = ("first", "aborted", "last")
SUPPORT = Path(maven.__file__).parent / "kafka"


def records_of(client, codec, fate):
    """As `Produce.java` writes them. Compaction keeps every second one."""
    for n in range(40):
        name = f"{client} {codec} {fate} {n}".encode()
        yield b"replaced" if n % 2 else name, name * (1 + n * n // 9), [("number", bytes([n]))]


def from_java(broker, topic):
    jars = maven.resolve(SUPPORT / "pom.xml")
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", jars / "*", SUPPORT / "Produce.java"]
    subprocess.run([*java, broker.bootstrap_servers, topic, *CODECS], check=True, timeout=300)


def from_librdkafka(broker, topic):
    for codec in CODECS:
        producer = broker.producer(transactional_id=f"{topic}-c", compression_type=codec)
        producer.init_transactions(60)
        for fate in FATES:
            producer.begin_transaction()
            for key, value, headers in records_of("librdkafka", codec, fate):
                producer.produce(topic, value, key, headers=headers)
            assert producer.flush(60) == 0
            (producer.abort_transaction if fate == "aborted" else producer.commit_transaction)(60)


def from_kafka_python(broker, topic):
    for codec in CODECS:
        producer = KafkaProducer(
            bootstrap_servers=broker.bootstrap_servers,
            transactional_id=f"{topic}-python",
            compression_type=None if codec == "none" else codec,
            linger_ms=50,
        )
        with closing(producer):
            producer.init_transactions()
            for fate in FATES:
                producer.begin_transaction()
                for key, value, headers in records_of("kafka-python", codec, fate):
                    producer.send(topic, value, key, headers)
                producer.flush()
                (producer.abort_transaction if fate == "aborted" else producer.commit_transaction)()


def ours(broker, topic):
    kafka = Kafka(bootstrap_servers=broker.bootstrap_servers)
    source = open_source(kafka, [topic], None, with_keys=True, with_headers=True)
    with Following(source, max_records=250) as following:
        following.catch_up()
    columns = map(following.column, ("offsets", "timestamps_ms", "keys", "values", "headers"))
    return list(zip(*columns, strict=True))


def theirs(broker, topic):
    partition, rows = TopicPartition(topic, 0), []
    settings = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    with closing(KafkaConsumer(bootstrap_servers=broker.bootstrap_servers, **settings)) as consumer:
        consumer.assign([partition])
        end, deadline = consumer.end_offsets([partition])[partition], time.monotonic() + 60
        while consumer.position(partition) < end:
            assert time.monotonic() < deadline
            rows += consumer.poll(100).get(partition, [])
    return [(r.offset, r.timestamp, r.key, r.value, r.headers or None) for r in rows]


def test_every_codec_with_aborted_transactions_and_then_compacted(local_broker):
    with local_broker(settings={"log.cleaner.backoff.ms": 200}) as broker:
        # Kafka keeps the markers for a day, so kafka-python meets none of the emptied ones.
        topic = broker.create_topic(min_cleanable_dirty_ratio=0)
        for produce in (from_java, from_librdkafka, from_kafka_python):
            produce(broker, topic)
        whole = ours(broker, topic)
        assert len(whole) == 3 * len(CODECS) * 2 * 40
        assert not any(b"aborted" in row[3] for row in whole)
        assert whole == theirs(broker, topic)

        changes = {"cleanup.policy": "compact", "segment.ms": "1"}
        broker.configure_topic(topic, changes | {"message.timestamp.type": "LogAppendTime"})

        def is_compacted():
            # The segment that is being written is never compacted, and a record begins the next.
            broker.produce(topic, [None], keys=["roll"], timestamps_ms=[1])
            return sum(row[2] == b"replaced" for row in ours(broker, topic)) == 1

        eventually(is_compacted)
        broker.configure_topic(topic, {"cleanup.policy": "delete"})

        def agree():  # A cleaning may still be under way.
            compacted = ours(broker, topic)
            assert compacted == theirs(broker, topic)
            return compacted

        compacted = eventually(agree)
        assert sum(row[3] is not None for row in compacted) == len(whole) // 2 + 1
        assert compacted[-1][1] > 1, "the broker's time replaces the producer's"
