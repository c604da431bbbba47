"""High watermarks, the offset tracker, the stall watch and batch sizes, with no broker."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from streameval.errors import StreamevalError
from streameval.sources.kafka.client import Topic, timestamps_of
from streameval.sources.kafka.high_watermarks import HighWatermarks
from streameval.sources.kafka.librdkafka.chunk_size import ChunkSize
from streameval.sources.kafka.offsets import OffsetTracker
from streameval.sources.kafka.session import MAX_BATCH_BYTES, Session
from streameval.sources.kafka.stalls import STALL_S, StalledError, StallWatch
from streameval.sources.protocol import Partition, Progress, Records
from tests.sources.kafka.simulated import SimulatedKafka

FIRST, SECOND = Partition("a", 0), Partition("a", 1)
BOOKMARK = {"cluster_id": "one", "topics": {"a": {"id": "a1", "offsets": [5, 7]}}}


def test_a_partition_with_no_high_watermark_has_no_clock():
    assert HighWatermarks().progress(3) == Progress(3, None, None)


@pytest.mark.parametrize("seed", range(20))
def test_the_clock_is_that_of_the_latest_high_watermark_reached(seed):
    rng, marks, history, position, end = random.Random(seed), HighWatermarks(), [], 0, 0
    for now in range(100):
        end += rng.choice([0, 0, 1, 10])
        marks.add(end, now)
        history.append((end, now))
        position = rng.randint(position, end) if rng.random() < 0.3 else position
        reached = max((at for offset, at in history if offset <= position), default=None)
        assert marks.progress(position) == Progress(position, end - position, reached)


def test_a_long_backlog_forgets_high_watermarks_but_never_runs_ahead():
    marks = HighWatermarks()
    for now in range(1, 10_001):
        marks.add(now, now)
    clocks = [marks.progress(position).caught_up_at for position in range(1, 10_001)]
    assert all(clock <= position for position, clock in enumerate(clocks, 1))
    assert clocks[-1] == 10_000
    assert 100 < len(set(clocks)) <= 256


def test_a_bookmark_round_trips_without_the_topics_that_were_dropped():
    wider = BOOKMARK | {"topics": BOOKMARK["topics"] | {"b": {"id": "b1", "offsets": [1]}}}
    tracker = OffsetTracker(["a", "c"], wider, skip=False)
    assert (tracker.bookmark(), tracker.unstarted) == (BOOKMARK, {"c"})


def test_another_cluster_is_welcome_when_no_offset_is_kept():
    tracker = OffsetTracker(["b"], BOOKMARK, skip=False)
    tracker.recognise("two", {"b": Topic("b1", 1)})
    assert tracker.bookmark() == {"cluster_id": "two", "topics": {}}


def test_without_topic_ids_fewer_partitions_give_a_new_topic_away():
    bookmark = {"cluster_id": "one", "topics": {"a": {"id": None, "offsets": [5, 7]}}}
    with pytest.raises(StreamevalError, match="created again"):
        OffsetTracker(["a"], bookmark, skip=False).recognise("one", {"a": Topic(None, 1)})
    upgraded = OffsetTracker(["a"], bookmark, skip=False)
    upgraded.recognise("one", {"a": Topic("a1", 2)})
    assert upgraded.bookmark() == BOOKMARK


def test_the_known_lag_of_a_vanished_topic_is_lost_once():
    tracker = OffsetTracker(["a"], BOOKMARK, skip=True)
    tracker.high_watermarks[FIRST].add(45, asked_at=1)
    tracker.recognise("one", {"a": Topic("a2", 2)})
    assert (tracker.take_lost(), tracker.take_lost(), tracker.positions) == (40, 0, {})


def test_a_log_that_ends_before_our_position():
    bounds = {FIRST: 0, SECOND: 0}, {FIRST: 3, SECOND: 7}
    with pytest.raises(StreamevalError, match="partition 0: Kafka's log was cut back to offset 3"):
        OffsetTracker(["a"], BOOKMARK, skip=False).fit(*bounds)
    tracker = OffsetTracker(["a"], BOOKMARK, skip=True)
    tracker.fit(*bounds)
    assert (tracker.positions, tracker.take_lost()) == ({FIRST: 3, SECOND: 7}, 1)


def watch(stable):
    return StallWatch(SimpleNamespace(offsets=lambda asked, _: {p: stable[p] for p in asked}))


def test_an_open_transaction_is_warned_of_once(caplog):
    stalls = watch({FIRST: 5})
    for check in range(4):
        stalls.check({FIRST: 5}, now=check * STALL_S)
    assert caplog.messages == [
        "an open transaction blocks topic a partition 0 at offset 5; the windows wait for it"
    ]


def test_a_reader_is_stalled_only_when_nothing_moves():
    stalls = watch({FIRST: 99, SECOND: 99})
    stalls.check({FIRST: 5, SECOND: 7}, now=0)
    stalls.check({FIRST: 5, SECOND: 8}, now=STALL_S)
    stalls.check({FIRST: 5, SECOND: 8}, now=STALL_S + 1)
    with pytest.raises(StalledError, match="partition 0 at offset 5"):
        stalls.check({FIRST: 5, SECOND: 8}, now=2 * STALL_S)


def test_a_long_transaction_that_has_just_committed_is_no_stall(caplog):
    stable = {FIRST: 5}
    stalls = watch(stable)
    stalls.check({FIRST: 5}, now=0)
    stable[FIRST] = 99
    stalls.check({FIRST: 5}, now=STALL_S)
    assert not caplog.messages
    with pytest.raises(StalledError):
        stalls.check({FIRST: 5}, now=2 * STALL_S)


def test_a_record_with_no_timestamp_has_none():
    assert timestamps_of(np.array([-1, 4])) == [None, 4]


@pytest.mark.parametrize("record_bytes", [100_000, 1_000_000])
def test_the_first_batch_is_bounded_though_no_record_has_been_seen(record_bytes):
    kafka, value, positions = SimulatedKafka(a=1), bytes(record_bytes), {FIRST: 0}
    kafka.produce("a", 10_000)

    chunk_size = ChunkSize()

    def read_as_librdkafka(timeout_s, max_records):
        count = min(max_records, chunk_size.records)
        offsets = range(positions[FIRST], positions[FIRST] + count)
        positions[FIRST] = offsets.stop
        chunk_size.note(records := Records(FIRST, offsets, [value] * count, [1] * count))
        return [records]

    reader = SimpleNamespace(read=read_as_librdkafka, positions=positions.copy, has_more=True)
    fetch = Session(kafka, reader, kafka.topics, dict(positions)).fetch(60, 10_000)
    assert MAX_BATCH_BYTES <= fetch.size <= 1.5 * MAX_BATCH_BYTES
