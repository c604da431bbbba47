"""Sampling, publishing offsets and producing, on a real broker."""

import uuid

import pytest

from streameval.config.kafka import Kafka
from streameval.errors import UnavailableError
from streameval.sources.kafka import (
    OffsetPublisher,
    TopicStats,
    create_topic,
    open_producer,
    sample_records,
    topic_stats,
)
from streameval.sources.protocol import Partition
from tests.sources.following import CLIENTS, begin, numbered, transactional
from tests.support.programs import eventually


@pytest.fixture(params=CLIENTS)
def kafka(request, broker):
    group = f"group-{uuid.uuid4().hex}"
    return Kafka(bootstrap_servers=broker.bootstrap_servers, client=request.param, group_id=group)


def published(broker, kafka):
    with broker.admin() as admin:
        offsets = admin.list_group_offsets(kafka.group_id)[kafka.group_id]
    return {Partition(*partition): at.offset for partition, at in offsets.items()}


def groups(broker):
    with broker.admin() as admin:
        return {group["group_id"] for group in admin.list_groups()}


def test_a_sample_is_the_newest_records_shared_among_partitions(broker, kafka):
    topic = broker.create_topic(4)
    broker.produce(topic, numbered(0, 100), partition=0)
    broker.produce(topic, numbered(100, 200), partition=1)
    broker.produce(topic, [b"alone"], keys=[b"key"], headers=[[("h", b"v")]], partition=2)
    first, second, third = sample_records(kafka, topic, 21)
    assert ([*first.values], list(first.offsets)) == (numbered(90, 100), list(range(90, 100)))
    assert [*second.values] == numbered(190, 200)
    assert ([*third.values], third.keys, third.headers) == ([b"alone"], [b"key"], [[("h", b"v")]])
    assert sum(map(len, sample_records(kafka, topic, 1000))) == 201
    assert sum(map(len, sample_records(kafka, topic, 1))) == 1
    assert kafka.group_id not in groups(broker)


def test_a_sample_reaches_past_aborted_and_open_transactions(broker, kafka):
    topic = broker.create_topic()
    broker.produce(topic, numbered(0, 10))
    producer = transactional(broker, topic)
    begin(producer, topic, [b"aborted"] * 20)
    producer.abort_transaction()
    begin(producer, topic, [b"open"])
    assert [*sample_records(kafka, topic, 3)[0].values] == numbered(7, 10)
    assert [*sample_records(kafka, topic, 1)[0].values] == numbered(9, 10)


def test_an_empty_topic_and_a_missing_one(broker, kafka):
    topic = broker.create_topic(2)
    assert sample_records(kafka, topic, 10) == []
    assert topic_stats(kafka, topic) == TopicStats(2, 0, None)
    with pytest.raises(UnavailableError, match=f"no such topic in Kafka: {topic}-typo"):
        sample_records(kafka, f"{topic}-typo", 10)


def test_the_rate_is_that_of_the_last_day_of_records(broker, kafka):
    topic, start = broker.create_topic(2), 1_700_000_000_000
    broker.produce(topic, [b"long ago"], timestamps_ms=[start - 10**9], partition=0)
    times = range(start, start + 100_000, 250)
    broker.produce(topic, numbered(0, 400), keys=numbered(0, 400), timestamps_ms=times)
    assert topic_stats(kafka, topic) == TopicStats(2, 401, 4.0)


def test_the_slowest_evaluation_is_published(broker, kafka):
    shared, own = Partition(broker.create_topic(), 0), Partition(broker.create_topic(), 0)
    publisher = OffsetPublisher(kafka, interval_s=0.05)
    publisher.publish("ahead", {shared: 9, own: 4})
    publisher.publish("behind", {shared: 2})
    eventually(lambda: kafka.group_id in groups(broker))
    eventually(lambda: published(broker, kafka) == {shared: 2, own: 4})
    publisher.publish("behind", {shared: 20})
    publisher.publish("removed", {shared: 1})
    publisher.forget("removed")
    publisher.close()
    eventually(lambda: published(broker, kafka) == {shared: 9, own: 4})


def test_what_is_produced_can_be_read_back(kafka):
    topic = f"demo-{uuid.uuid4().hex}"
    create_topic(kafka, topic, 3)
    create_topic(kafka, topic, 5)
    producer = open_producer(kafka)
    for number, value in enumerate(numbered(0, 50)):
        producer.send(topic, value, 1000 + number)
    producer.flush()
    producer.close()
    sample = sample_records(kafka, topic, 100)
    found = [pair for r in sample for pair in zip(r.values, r.timestamps_ms, strict=True)]
    assert sorted(found) == list(zip(numbered(0, 50), range(1000, 1050), strict=True))
    assert topic_stats(kafka, topic).partitions == 3
