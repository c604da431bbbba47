"""Ordinary reading from a real broker."""

import os
import subprocess
import time

import pytest

from streameval.config.kafka import Kafka
from streameval.sources.kafka import open_source, session
from streameval.sources.kafka.librdkafka.fetch_size import FetchSize
from streameval.sources.protocol import Partition
from tests.sources.following import (
    CLIENTS,
    Following,
    begin,
    follow,
    follow_on_both,
    numbered,
    transactional,
)
from tests.support.programs import eventually, require

each_client = pytest.mark.parametrize("client", CLIENTS)


def test_every_compression_on_every_partition(broker):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    topic = broker.create_topic(len(codecs))
    for n, codec in enumerate(codecs):
        broker.produce(topic, numbered(n * 500, n * 500 + 500), partition=n, compression_type=codec)
    with follow_on_both(broker.bootstrap_servers, [topic]) as both:
        for following in both:
            assert sorted(following.catch_up()) == numbered(0, 2500)
    assert both[0].last.bookmark == both[1].last.bookmark, "one must resume from the other"


@pytest.mark.parametrize(
    ("start_from", "expected"),
    [("earliest", [b"old", b"recent", b"stale"]), ("1h", [b"recent"]), ("latest", [])],
)
def test_start_from(broker, start_from, expected):
    topic, now = broker.create_topic(3), int(time.time() * 1000)
    broker.produce(topic, [b"old", b"recent"], timestamps_ms=[now - 7_200_000, now], partition=0)
    broker.produce(topic, [b"stale"], timestamps_ms=[now - 7_200_000], partition=1)
    with follow_on_both(broker.bootstrap_servers, [topic], start_from=start_from) as both:
        assert [sorted(following.catch_up()) for following in both] == [expected] * 2
        broker.produce(topic, [b"new"], partition=1)
        assert [following.catch_up()[-1] for following in both] == [b"new"] * 2


@each_client
def test_start_from_is_only_for_topics_that_the_bookmark_lacks(broker, client):
    kept, dropped, added = (broker.create_topic() for _ in range(3))
    address = broker.bootstrap_servers
    with follow(address, client, [kept, dropped], start_from="latest") as before:
        before.catch_up()
    broker.add_partitions(kept, 2)
    broker.produce(kept, [b"meanwhile"], partition=0)
    broker.produce(kept, [b"new partition"], partition=1)
    broker.produce(added, [b"history"])
    with follow(address, client, [kept, added], before.last.bookmark, start_from="latest") as after:
        assert sorted(after.catch_up()) == [b"meanwhile", b"new partition"]
    assert set(after.last.bookmark["topics"]) == {kept, added}


def test_a_partition_added_midway_is_read_from_its_start(broker):
    topic = broker.create_topic()
    with follow_on_both(broker.bootstrap_servers, [topic], start_from="latest") as both:
        for following in both:
            following.catch_up()
        broker.add_partitions(topic, 3)
        broker.produce(topic, numbered(0, 10), partition=2)
        for following in both:
            assert following.catch_up() == numbered(0, 10)
            assert len(following.last.progress) == 3


def test_an_open_transaction_holds_the_clock_and_an_aborted_one_is_not_read(broker):
    topic = broker.create_topic(2)
    blocked, free = Partition(topic, 0), Partition(topic, 1)
    producer = transactional(broker, topic)
    begin(producer, topic, [b"committed"])
    producer.commit_transaction()
    begin(producer, topic, [b"aborted"] * 3)
    broker.produce(topic, [b"behind it"], partition=0)
    with follow_on_both(broker.bootstrap_servers, [topic]) as both:
        for following in both:
            eventually(lambda f=following: f.last.progress[blocked].position == 2)
            following.await_polls(3)
            assert following.column() == [b"committed"]
            assert following.last.problem is None
            assert following.last.progress[blocked].lag == 4
            assert following.last.progress[blocked].caught_up_at is None
            assert following.last.progress[free].caught_up_at is not None
        producer.abort_transaction()
        for following in both:
            # The log ends in a marker, which the position must pass.
            eventually(lambda f=following: f.last.progress[blocked].position == 7)
            assert following.catch_up() == [b"committed", b"behind it"]


@each_client
def test_a_backlog_is_read_fairly_in_batches_of_bounded_size(broker, client, monkeypatch):
    monkeypatch.setattr(session, "MAX_BATCH_BYTES", 1 << 20)
    topic, value = broker.create_topic(4), os.urandom(100_000)
    for number in range(4):
        broker.produce(topic, [value] * 100, partition=number, batch_size=200_000)
    kafka = Kafka(bootstrap_servers=broker.bootstrap_servers, client=client)
    source = open_source(kafka, [topic], None, with_keys=False, with_headers=False)
    with Following(source) as following:
        assert len(following.catch_up()) == 400
    for batch in (batch for batch in following.batches if batch.records):
        positions = [progress.position for progress in batch.progress.values()]
        assert max(positions) - min(positions) <= 50
        assert sum(map(len, batch.records)) <= 52
        assert (batch.records[0].keys, batch.records[0].headers) == (None, None)


@pytest.mark.parametrize("version", ["2.3", "2.8", "3.6"])
def test_kafka_python_speaking_as_to_an_older_broker(broker, version):
    topic, settings = broker.create_topic(), {"api_version": version}
    broker.produce(topic, [b"read"])
    with follow(broker.bootstrap_servers, CLIENTS[0], [topic], client_settings=settings) as old:
        assert old.catch_up() == [b"read"]
    assert old.last.bookmark["cluster_id"]
    assert (old.last.bookmark["topics"][topic]["id"] is None) == (version == "2.3")


@each_client
def test_a_record_whose_header_name_is_not_text_is_read_without_headers(broker, client):
    topic, address = broker.create_topic(), broker.bootstrap_servers
    # Enough for the interpreter to specialise the call, which changes how the error shows.
    broker.produce(topic, numbered(0, 50))
    command = [require("kcat"), "-P", "-b", address, "-t", topic, "-H", b"\xff=1"]
    subprocess.run(command, input=b"odd\n", check=True, timeout=60)
    broker.produce(topic, [b"plain"], headers=[[("name", b"1")]])
    kafka = Kafka(bootstrap_servers=address, client=client)
    with Following(open_source(kafka, [topic], None, with_keys=False, with_headers=True)) as other:
        assert other.catch_up() == [*numbered(0, 50), b"odd", b"plain"]
    assert other.column("headers")[50:] == [None, [("name", b"1")]]


def test_librdkafka_takes_larger_fetches_only_if_they_unpack_to_little(broker, monkeypatch):
    sizes, settings = [], FetchSize.settings

    def noting(self):
        chosen = settings(self)
        sizes.append(chosen["fetch.max.bytes"])
        return chosen

    monkeypatch.setattr(FetchSize, "settings", noting)
    # Enough zeros to outweigh the protocol's own bytes, of which a slow run receives more.
    for value, fitting in ((os.urandom(300_000), 1 << 20), (bytes(900_000), 16 << 10)):
        topic = broker.create_topic(2)
        broker.produce(topic, [value] * 10, compression_type="zstd", batch_num_messages=1)
        sizes.clear()
        with follow(broker.bootstrap_servers, "librdkafka", [topic]) as following:
            eventually(lambda: len(sizes) == 2)
            broker.produce(topic, [b"after"])
            assert sorted(following.catch_up(), key=len) == [b"after", *[value] * 10]
        assert sizes == [16 << 10, fitting]
