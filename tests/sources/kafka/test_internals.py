"""The private names of kafka-python that we use: where they are used, and that they still exist."""

import ast
import inspect
import time
from contextlib import closing
from pathlib import Path

import kafka
import pytest
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.record import MemoryRecords

import streameval
from streameval.config.kafka import Kafka
from streameval.sources.kafka.kafka_python import internals
from streameval.sources.kafka.kafka_python.connection import connect
from streameval.sources.protocol import Partition
from tests.support.programs import eventually

PRIVATE = {
    kafka.KafkaAdminClient: [
        "_manager",
        "_list_partition_offsets_request",
        "_list_partition_offsets_process_response",
    ],
    kafka.KafkaConsumer: ["_fetcher", "_subscription"],
    Fetcher: ["_completed_fetches", "_fetchable_partitions", "PartitionRecords", "send_fetches"],
    KafkaNetClient: ["_manager", "_net"],
    KafkaConnectionManager: ["_build_transport", "call_soon", "cluster", "run", "send", "wait_for"],
    NetworkSelector: ["_io_thread"],
    KafkaTCPTransport: ["_sock", "_sock_recv"],
    KafkaSSLTransport: ["_sock", "_sock_recv"],
    MemoryRecords: ["_buffer"],
}
MOVED = f"kafka-python {kafka.__version__} has changed {{}}; mend {internals.__name__}"


def attributes(source, *, of=None):
    """The attributes that some code names, of these variables or of anything but `self`."""
    nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute))
    named = ((getattr(node.value, "id", None), node.attr) for node in nodes)
    return {name for owner, name in named if (owner in of if of else owner != "self")}


def private(names):
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


def method_source(method):
    return "if True:\n" + inspect.getsource(method)


@pytest.mark.parametrize(
    ("owner", "name"), [(owner, name) for owner, names in PRIVATE.items() for name in names]
)
def test_the_name_is_still_there(owner, name):
    classes = (c for c in owner.__mro__ if c.__module__.startswith("kafka."))
    of_instances = set().union(*(attributes(inspect.getsource(c), of={"self"}) for c in classes))
    assert hasattr(owner, name) or name in of_instances, MOVED.format(f"{owner.__name__}.{name}")


def test_our_stand_in_has_all_that_the_fetcher_asks_of_its_parsed_records():
    source = inspect.getsource(Fetcher)
    assert "self.PartitionRecords(" in source, MOVED.format("how a fetch is parsed")
    asked = attributes(source, of={"part", "partition_records", "parked"})
    stand_in = internals._Unparsed(
        0, kafka.TopicPartition("t", 0), MemoryRecords(b""), aborted_transactions=[], on_drain=None
    )
    assert "take" in asked and asked <= set(dir(stand_in)), MOVED.format("Fetcher.PartitionRecords")


@pytest.mark.parametrize("transport", [KafkaTCPTransport, KafkaSSLTransport])
def test_receiving_needs_only_the_socket(transport):
    used = attributes(method_source(transport._sock_recv), of={"self"})
    assert used == {"_sock"}, MOVED.format(f"{transport.__name__}._sock_recv")


def test_one_module_uses_them_all_and_each_is_listed_here():
    listed = {name for names in PRIVATE.values() for name in names}
    for path in Path(streameval.__file__).parent.rglob("*.py"):
        source = path.read_text()
        if path.name == "internals.py":
            assert private(attributes(source)) == private(listed)
        elif "from kafka" in source or "import kafka\n" in source:
            assert not private(attributes(source)), path


def test_a_fetch_waits_long_enough_for_tiered_storage_and_holds_up_no_record(broker):
    topic = broker.create_topic(2)
    broker.produce(topic, [b"busy"], partition=0)
    with closing(
        connect(kafka.KafkaConsumer, Kafka(bootstrap_servers=broker.bootstrap_servers))
    ) as consumer:
        raw = internals.RawFetcher(consumer, {Partition(topic, n): 0 for n in range(2)})
        fetcher = consumer._fetcher
        assert (fetcher.config["fetch_max_wait_ms"], fetcher.config["fetch_min_bytes"]) == (500, 1)
        eventually(lambda: bool(raw.fetch(0.1)))

        broker.produce(topic, [b"again"], partition=0)

        def has_an_answer_waiting():
            if not fetcher._completed_fetches:
                fetcher.send_fetches()
            return bool(fetcher._completed_fetches) and not fetcher.in_flight_fetches()

        eventually(has_an_answer_waiting)
        raw._due_at = 0
        assert fetcher.send_fetches() == [], "it would wait on the idle partition alone"
        eventually(lambda: [fetched.next_offset for fetched in raw.fetch(0.1)] == [2])


def test_a_trickle_is_not_fetched_record_by_record(broker):
    topic, producer = broker.create_topic(), broker.producer(linger_ms=0)
    settings = Kafka(bootstrap_servers=broker.bootstrap_servers)
    with closing(connect(kafka.KafkaConsumer, settings)) as consumer:
        raw, started = internals.RawFetcher(consumer, {Partition(topic, 0): 0}), time.monotonic()
        for _ in range(20):
            producer.produce(topic, b"drop")
            assert producer.flush(60) == 0
            while not raw.fetch(0.001):
                assert time.monotonic() < started + 60
        assert time.monotonic() - started >= 19 * internals._TRICKLE_INTERVAL_S
