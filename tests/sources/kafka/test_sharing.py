"""Sources of one cluster share their fetches, and nothing else."""

import os
import random
import time
import uuid
from contextlib import ExitStack

import pytest

from streameval.config.kafka import Kafka
from streameval.errors import UnavailableError
from streameval.sources.kafka import Cluster, feed, place
from streameval.sources.kafka.client import ForkedError, UnreadableError
from streameval.sources.kafka.messages import refused
from streameval.sources.protocol import Partition
from tests.sources.following import CLIENTS, Following, numbered
from tests.sources.kafka.simulated import SimulatedKafka
from tests.support.programs import eventually


@pytest.fixture
def follow():
    with ExitStack() as stack:
        yield lambda source, **more: stack.enter_context(Following(source, **more))


@pytest.fixture
def kafka(monkeypatch):
    monkeypatch.setattr(place, "NEAR_RECORDS", 100)
    monkeypatch.setattr(feed, "QUARANTINE_S", 0.3)
    return SimulatedKafka(a=2, b=3, labels=2)


def read_by(following):
    return sorted(following.catch_up())


def test_a_topic_is_fetched_once_for_all_who_read_it(kafka, follow):
    readers = [(topic, follow(kafka.open(topic, "labels"))) for topic in "ab" * 5]
    for _, following in readers:
        following.catch_up()
    for topic in kafka.topics:
        kafka.produce(topic, 500)
    for topic, following in readers:
        assert read_by(following) == kafka.values(topic, "labels")
        assert set(following.last.bookmark["topics"]) == {topic, "labels"}
    assert kafka.fetched == {"a": 1000, "b": 1500, "labels": 1000}
    assert len(kafka.readers) == 1


def test_each_goes_on_from_its_own_offsets_with_its_own_columns(kafka, follow):
    kafka.produce("a", 30)
    starts = {n: follow(kafka.open("a", bookmark=kafka.bookmark(n, "a"))) for n in (20, 0, 30, 7)}
    latest = follow(kafka.open("a", start_from="latest"))
    assert read_by(latest) == []
    keyed = follow(kafka.open("a", with_keys=True))
    kafka.produce("a", 5)
    for start, following in [*starts.items(), (30, latest), (0, keyed)]:
        assert read_by(following) == kafka.values("a", start=start)
    assert keyed.column("keys") == [b"key"] * 70


def test_one_that_starts_from_the_beginning_holds_nobody_back_and_joins_them_later(kafka, follow):
    kafka.produce("a", 5000)
    live = follow(kafka.open("a", start_from="latest"))
    live.catch_up()
    late = kafka.open("a")
    first = eventually(lambda: late.poll(0.1, 10).records or False)
    kafka.produce("a", 1)
    assert read_by(live) == kafka.values("a", start=5000)
    assert kafka.fetched["a"] < 100
    assert sorted([*first[0].values, *follow(late).catch_up()]) == kafka.values("a")
    eventually(lambda: len(kafka.readers) == 1)


def test_one_that_stops_polling_is_left_behind_and_loses_nothing(kafka, follow, monkeypatch):
    monkeypatch.setattr(feed, "MAX_QUEUED_BYTES", 100_000)
    monkeypatch.setattr(feed, "PATIENCE_S", 0.1)
    stopped, going = kafka.open("a"), follow(kafka.open("a"), max_records=200)
    eventually(lambda: bool(stopped.poll(0.1, 200).progress))
    going.catch_up()
    kafka.produce("a", 5000)
    assert read_by(going) == kafka.values("a")
    assert stopped._subscription.queued_bytes < 150_000
    assert read_by(follow(stopped)) == kafka.values("a")
    eventually(lambda: len(kafka.readers) == 1)


def test_many_slow_ones_are_waited_for_longer_than_one(kafka, follow, monkeypatch):
    monkeypatch.setattr(feed, "MAX_QUEUED_BYTES", 100_000)
    monkeypatch.setattr(feed, "PATIENCE_S", 0.2)
    slow, going = [kafka.open("a") for _ in range(8)], follow(kafka.open("a"), max_records=200)
    for source in slow:
        eventually(lambda source=source: bool(source.poll(0.1, 200).progress))
    going.catch_up()
    started = time.monotonic()
    kafka.produce("a", 5000)
    assert read_by(going) == kafka.values("a")
    assert time.monotonic() - started >= len(slow) * feed.PATIENCE_S
    for source in slow:
        source.close()


def test_a_topic_is_dropped_with_its_last_reader_and_the_feed_with_the_last_of_all(kafka):
    with Following(kafka.open("a", "labels")) as staying:
        with Following(kafka.open("b", "labels")) as leaving:
            leaving.catch_up()
            staying.catch_up()
        eventually(lambda: [reader.topics for reader in set(kafka.readers)] == [{"a", "labels"}])
        kafka.produce("labels", 3)
        assert read_by(staying) == kafka.values("labels")
    eventually(lambda: not kafka.readers)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (refused(["b"]), None),
        (UnreadableError("cannot decode"), "It failed twice"),
        (ForkedError("forked", {Partition("b", 1): 2}), "cut back to offset 2"),
    ],
)
def test_a_fault_in_one_topic_touches_only_those_who_read_it(kafka, follow, fault, words):
    kafka.produce("b", 5)
    innocent, concerned = (follow(kafka.open(topic, "labels")) for topic in "ab")
    concerned.catch_up()
    innocent.catch_up()
    since = len(innocent.batches)
    kafka.faults["b"] = fault
    kafka.produce("b", 5)
    if words:
        assert words in concerned.await_error()
    else:
        concerned.await_problem("not authorized for topic b")
    kafka.produce("labels", 5)
    assert read_by(innocent) == kafka.values("labels")
    assert not any(batch.problem or batch.lost_records for batch in innocent.batches[since:])


def test_a_log_that_is_cut_between_two_readers_stops_the_one_ahead(kafka, follow):
    kafka.produce("a", 40)
    behind = kafka.open("a")
    eventually(lambda: bool(behind.poll(0.1, 1).records))
    ahead = kafka.open("a", bookmark=kafka.bookmark(40, "a"))
    eventually(lambda: bool(ahead.poll(0.1, 1).progress))
    assert len(kafka.readers) == 1
    kafka.ends[Partition("a", 0)] = 30
    assert "cut back to offset 30" in follow(ahead).await_error()
    assert follow(behind).catch_up()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_everyone_reads_everything_once_whatever_comes_and_goes(kafka, monkeypatch, seed):
    monkeypatch.setattr(feed, "MAX_QUEUED_BYTES", 30_000)
    monkeypatch.setattr(feed, "PATIENCE_S", 0.01)
    monkeypatch.setattr(feed, "QUARANTINE_S", 0.02)
    monkeypatch.setattr("streameval.sources.kafka.consumer._GRACE_S", 0.002)
    chance = random.Random(seed)
    topics = [("a", "labels"), ("a", "labels"), ("b", "labels"), ("a",), ("a", "b")]
    sources = [kafka.open(*names) for names in topics]
    bookmarks, read = [None] * len(topics), [[] for _ in topics]
    for _ in range(1000):
        n, roll = chance.randrange(len(topics)), chance.random()
        if roll < 0.1:
            kafka.produce(chance.choice(list(kafka.topics)), chance.choice([1, 5, 100]))
        elif roll < 0.12:
            sources[n].close()
            sources[n] = kafka.open(*topics[n], bookmark=bookmarks[n])
        elif roll < 0.125:
            kafka.faults[chance.choice(list(kafka.topics))] = UnavailableError("a leader left")
            time.sleep(0.005)
            kafka.faults.clear()
        else:
            batch = sources[n].poll(0.001, 50)
            read[n] += [value for records in batch.records for value in records.values]
            bookmarks[n] = batch.bookmark or bookmarks[n]
    for names, source, values in zip(topics, sources, read, strict=True):
        with Following(source) as following:
            assert sorted(values + following.catch_up()) == kafka.values(*names)


@pytest.mark.parametrize("client", CLIENTS)
def test_on_kafka_a_missing_topic_and_lost_records_stay_with_their_sources(broker, follow, client):
    topic, absent = broker.create_topic(), f"typo-{uuid.uuid4().hex}"
    kafka = Kafka(bootstrap_servers=broker.bootstrap_servers, client=client)
    cluster = Cluster(kafka)

    def reading(*topics, offset=None):
        bookmark = offset and {"topics": {topic: {"id": None, "offsets": [offset]}}}
        return follow(
            cluster.open_source(kafka, topics, bookmark, with_keys=False, with_headers=False)
        )

    broker.produce(topic, numbered(0, 20))
    broker.delete_records(topic, before=5)
    overtaken, waiting = reading(topic, offset=2), reading(topic, absent)
    well = {offset: reading(topic, offset=offset) for offset in (12, 5, 20)}
    assert "offsets 2 to 4 were deleted" in overtaken.await_error()
    waiting.await_problem("no such topic", absent)
    broker.produce(topic, numbered(20, 30))
    for offset, following in well.items():
        assert following.catch_up() == numbered(offset, 30)
    broker.produce(broker.create_topic(name=absent), [b"first"])
    assert read_by(waiting) == [*numbered(5, 30), b"first"]
    assert all(following.catch_up() == numbered(n, 30) for n, following in well.items())
