"""How the partitions' clocks move the watermark."""

from contextlib import closing

import pytest

from streameval.core.clocks import TrustedClock
from streameval.core.types import SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.engine.system_clock import monotonic_now
from streameval.engine.view import views
from streameval.sources.protocol import Batch, Partition, Progress
from streameval.state.store import Store
from tests.support.evaluating import NAME, START, config_of, instant, records_of

WALL = 100_000


class Timeline:
    """The wall clock reads `WALL`. Each partition is behind, or was caught up at some time."""

    def __init__(self, store):
        self.evaluator = Evaluator(
            config_of(label_wait="1m", max_lateness="0s"), NAME, store, EventJoin
        )
        self.wall = TrustedClock(instant(WALL) - monotonic_now())

    def absorb(self, predictions=(), labels=(), **caught_up):
        records, progress = [], {}
        for topic, times in {"predictions": predictions, "labels": labels}.items():
            events = [{"id": at, "at": at, "score": 0.9, "label": 1} for at in times]
            records += [records_of(topic, events)] if events else []
            at = caught_up.get(f"{topic}_at")
            monotonic = None if at is None else (instant(at) - self.wall.offset) / SECOND
            progress[Partition(topic, 0)] = Progress(0, 1, monotonic)
        self.evaluator.absorb(Batch(records, progress), self.wall)
        now = self.evaluator.watermark.time
        return now and round(now / SECOND - START)


@pytest.fixture
def timeline(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield Timeline(store)


def test_an_unread_partition_holds_the_watermark(timeline):
    assert timeline.absorb([10], predictions_at=WALL) is None


def test_the_watermark_is_the_slowest_clock_and_never_goes_back(timeline):
    assert timeline.absorb(predictions_at=500, labels_at=400) == 400
    assert timeline.absorb(labels=[390], predictions_at=600) == 400
    assert timeline.absorb(predictions_at=600, labels_at=700) == 600


def test_setting_the_wall_clock_during_an_outage_does_not_move_the_watermark(timeline):
    last_seen = Progress(0, 0, monotonic_now() / SECOND - 1)
    standstill = Batch([], {Partition(topic, 0): last_seen for topic in ("predictions", "labels")})
    timeline.evaluator.absorb(standstill, timeline.wall)
    stopped_at = timeline.evaluator.watermark.time
    assert stopped_at is not None

    timeline.wall.offset += 300 * SECOND
    timeline.evaluator.absorb(standstill, timeline.wall)
    assert timeline.evaluator.watermark.time == stopped_at


def test_a_partition_that_is_behind_has_the_earliest_of_its_last_thousand_times(timeline):
    assert timeline.absorb(range(1, 1001), labels_at=WALL) == 1
    assert timeline.absorb(range(1001, 1501), labels_at=WALL) == 501


def test_a_backlog_read_one_topic_at_a_time_expires_nothing(timeline):
    timeline.absorb(range(0, 50_000, 10), predictions_at=WALL)
    timeline.absorb([], range(0, 50_000, 10), predictions_at=WALL, labels_at=WALL)
    (day,) = (view for view in views(timeline.evaluator.report()) if view.window == "1d")
    assert day.production.cells["tp"] == pytest.approx(3640, abs=144)
    assert not timeline.evaluator.report().streams["labels"].rejected


def test_an_event_from_the_future_is_rejected_and_moves_no_clock(timeline):
    assert timeline.absorb([WALL + 700], labels_at=WALL) is None
    assert timeline.evaluator.report().streams["predictions"].rejected == {"future": 1}
    assert timeline.absorb([WALL + 590], labels_at=WALL) == WALL


def test_a_restart_keeps_each_partitions_clock(timeline):
    timeline.absorb([300, 5000], labels_at=WALL)
    restarted = Timeline(timeline.evaluator.store)
    assert restarted.absorb([6000], labels_at=WALL) == 300
