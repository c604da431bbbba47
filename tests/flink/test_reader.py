from contextlib import closing

import pytest

from streameval.core.types import DAY, HOUR, MINUTE, SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.engine.setup import setup_of
from streameval.errors import ConfigError, StateError
from streameval.flink.job import layout_of
from streameval.flink.rows import Logged
from streameval.state.store import Store
from tests.flink.counts import INTERVAL, START, config_with, feeding

BY_COUNTRY = {"segments": {"country": "value.country"}}


@pytest.fixture
def feed(tmp_path):
    with feeding(tmp_path) as feed:
        feed.send(*feed.checkpoints(START))
        yield feed


def test_a_count_replaces_the_one_before(feed):
    assert feed.send(feed.cell(3), feed.cell(5)).confusion(window="5m") == (5, 0, 0, 0)
    assert feed.send(feed.cell(5)).confusion(window="5m") == (5, 0, 0, 0)
    corrected = feed.send(feed.cell(0), feed.cell(5, positive=False), feed.cell(0, score=0.1))
    assert corrected.confusion(window="5m") == (0, 5, 0, 0)


def test_a_restart_remembers_each_last_value(tmp_path):
    with feeding(tmp_path) as feed:
        feed.send(feed.cell(3), feed.progress(START, records=3), *feed.checkpoints(START))
    with feeding(tmp_path) as feed:
        scrape = feed.send(feed.cell(4), feed.progress(START, records=4))
    assert scrape.confusion(window="1h") == (4, 0, 0, 0)
    assert scrape.value("events_total", stream="labels") == 4


def test_rejected_records_are_counted_and_skipped_ones_are_not(feed):
    verdicts = ("bad_label", "skipped")
    scrape = feed.send(*(feed.progress(START, verdict=v, records=7) for v in verdicts))
    assert scrape.total("rejected_events_total") == 7
    assert scrape.value("rejected_events_total", stream="labels", reason="bad_label") == 7
    assert scrape.total("events_total") == 0


def test_quiet_topics_under_a_healthy_job_drain_the_windows(feed):
    feed.send(feed.cell(3), feed.progress(START, written=START))
    scrape = feed.send(*feed.checkpoints(START + 6 * MINUTE, count=36))
    assert feed.now == START + 6 * MINUTE
    assert scrape.confusion(window="5m") == (0, 0, 0, 0)
    assert scrape.confusion(window="1h") == (3, 0, 0, 0)


def test_a_stalled_job_holds_the_windows(feed):
    feed.send(feed.cell(3))
    assert feed.send().confusion(window="5m") == (3, 0, 0, 0)
    assert feed.now == START


def test_a_job_that_comes_back_holds_the_windows_until_its_backlog_is_read(feed):
    back = START + 5 * HOUR
    for number in range(10):
        beat = back + number * INTERVAL
        feed.send(*feed.checkpoints(beat, count=1))
        if number:
            feed.send(feed.progress(beat, written=START + number * MINUTE))
        assert feed.now <= START + (number + 1) * MINUTE
    assert feed.now >= START + 7 * MINUTE
    feed.send(*feed.checkpoints(beat + 5 * INTERVAL, count=5))
    assert feed.now == beat + 5 * INTERVAL


def test_the_slowest_partition_sets_the_clock(tmp_path):
    with feeding(tmp_path) as feed:
        feed.send(*feed.checkpoints(START - INTERVAL, count=3))
        assert feed.now is None
        behind = feed.progress(START, written=START - DAY, stream="predictions", verdict="skipped")
        feed.send(behind, feed.progress(START, written=START), *feed.checkpoints(START, count=1))
        assert feed.now == START - DAY


def test_a_job_whose_clock_is_ahead_does_not_move_ours(feed):
    feed.send(*feed.checkpoints(START + 2000 * DAY))
    assert feed.now < START + 1001 * DAY


def test_a_missing_label_counts_only_once_its_wait_is_over(tmp_path):
    with feeding(tmp_path, missing_label="negative", label_wait="60d") as feed:
        due = START + 60 * DAY
        scrape = feed.send(feed.cell(2, at=due, positive=False), *feed.checkpoints(START))
        assert scrape.series("confusion") and scrape.total("confusion") == 0
        assert feed.send(*feed.checkpoints(due)).confusion(window="5m") == (0, 2, 0, 0)


def test_cells_that_no_window_holds_are_forgotten_and_stay_out(feed):
    feed.send(feed.cell(3), *feed.checkpoints(START + DAY + HOUR))
    assert feed.send(feed.cell(4)).total("confusion") == 0
    assert feed.evaluator.store.db.execute("SELECT count(*) FROM flink_sums").fetchone() == (0,)


def test_a_cell_that_the_job_has_forgotten_is_not_overwritten(tmp_path):
    with feeding(tmp_path, windows=["all", "30d"]) as feed:
        feed.send(feed.cell(300), *feed.checkpoints(START + feed.layout.state_ttl + SECOND))
        scrape = feed.send(feed.cell(1))
    assert scrape.confusion(window="all") == scrape.confusion(window="30d") == (300, 0, 0, 0)


def test_a_candidate_threshold_is_promoted_and_a_window_added_with_no_new_job(tmp_path):
    with feeding(tmp_path, predictions=BY_COUNTRY) as feed:
        cells = feed.cell(3, score=0.7), feed.cell(3, score=0.7, country="de")
        assert feed.send(*cells, *feed.checkpoints(START)).total("segment_recall", window="5m") == 1
    with feeding(tmp_path, predictions=BY_COUNTRY, threshold=0.7, windows=["5m", "2h"]) as feed:
        scrape = feed.send()
    assert scrape.value("segment_confusion", window="2h", segment_value="de", cell="fn") == 3
    assert scrape.confusion("0.6", window="2h") == (3, 0, 0, 0)


def test_names_past_the_limits_count_as_other_and_are_retracted_there(tmp_path):
    limits = {"limits": {"max_models": 1, "max_segment_values": 1}}
    with feeding(tmp_path, predictions=BY_COUNTRY, top=limits) as feed:
        feed.send(feed.cell(1), feed.cell(1, country="de"), *feed.checkpoints(START))
        feed.send(feed.cell(2, model="n"), feed.cell(4, model="o"), feed.cell(5, country="fr"))
        scrape = feed.send(feed.cell(0, model="n"))
    assert scrape.confusion(window="5m", model="__other__") == (4, 0, 0, 0)
    assert scrape.total("segment_confusion", window="5m", segment_value="__other__") == 5


def test_metrics_that_need_the_raw_events_are_left_out(feed):
    scrape = feed.send(feed.cell(1))
    assert scrape.value("evaluation_info", join="flink") == 1
    assert scrape.value("mean_score", window="5m") == 0.9
    assert not scrape.series("pending_predictions") + scrape.series("unmatched_labels")


def test_predictions_are_counted_before_their_labels(feed):
    flagged = feed.cell(3, family="made", positive=False)
    feed.send(flagged, feed.cell(1, family="made", positive=False, score=0.1))
    scrape = feed.send(feed.cell(1, family="labelled"))
    assert scrape.value("predictions", window="5m") == 4
    assert scrape.value("predicted_positive_ratio", window="5m") == 0.75
    assert scrape.value("label_coverage_ratio", window="5m", predicted="positive") == 1 / 3


@pytest.mark.parametrize("predictions", [{}, {"threshold": "value.cut"}])
def test_labelled_predictions_take_no_weight_from_others(tmp_path, predictions):
    """The job tells no fine score of theirs, so they can seem to be in the bin of any other."""
    with feeding(tmp_path, predictions=predictions | {"weight": "value.weight"}) as feed:

        def cell(weight, score, **own):
            key, sums = feed.cell(1, score=score, **{"logged": Logged.FLAGGED} | own)
            return key, sums | {"weight": weight}

        made = {"family": "made", "positive": False}
        scrape = feed.send(
            cell(5, 1.5, **made),
            cell(2, 0.95, **made),
            cell(2, 0.95, family="labelled"),
            cell(3, 0.1, logged=Logged.PASSED, **made),
            *feed.checkpoints(START),
        )
    assert scrape.value("predicted_positive_ratio", window="5m") == 0.7
    assert scrape.value("label_coverage_ratio", window="5m", predicted="positive") == 0.5


def test_predictions_are_counted_by_segment(tmp_path):
    with feeding(tmp_path, predictions=BY_COUNTRY) as feed:
        made = {"family": "made", "positive": False}
        cells = feed.cell(4, **made), feed.cell(3, country="de", **made)
        scrape = feed.send(*cells, feed.cell(1, family="labelled"), *feed.checkpoints(START))
    assert scrape.value("segment_predictions", window="5m", segment_value="de") == 3


def test_a_late_label_does_not_make_a_version_look_as_if_it_served(feed):
    then = START - HOUR
    feed.send(feed.cell(1, family="made", in_timeline=True, at=then, known=then), feed.cell(1))
    feed.send(feed.cell(1, score=0.2))
    assert [model.last_seen for model in feed.evaluator.report().models] == [then]


def test_the_clock_waits_a_checkpoint_for_the_counts_of_its_progress(tmp_path):
    with feeding(tmp_path) as feed:
        feed.send(feed.progress(START, written=START - DAY), *feed.checkpoints(START))
        later = START + INTERVAL
        feed.send(feed.progress(later, written=later), *feed.checkpoints(later, count=1))
        assert feed.now == later - DAY
        feed.send(*feed.checkpoints(later + INTERVAL, count=1))
        assert feed.now == later + INTERVAL


def test_counts_with_another_fingerprint_are_refused(feed):
    key, value = feed.cell(3)
    with pytest.raises(ConfigError, match=r"fraud.flink.counts_topic: .* fingerprint 'f00'"):
        feed.send(feed.cell(1, score=0.2), (key | {"fingerprint": "f00"}, value))
    assert feed.send().total("confusion") == 0


@pytest.mark.parametrize("key", [None, b"order-17", b"{}", b'{"fingerprint": "\xff"}'])
def test_a_topic_of_something_else_is_refused(feed, key):
    with pytest.raises(ConfigError, match="a record that no job wrote"):
        feed.send_bytes([key], [b'{"score": 0.5}'])


def test_a_topic_of_several_partitions_is_refused(feed):
    with pytest.raises(ConfigError, match="must have one partition"):
        feed.send(feed.cell(1), partitions=2)


@pytest.mark.parametrize("change", [{"label_wait": "2d"}, {"flink": {"counts_topic": "next"}}])
def test_the_state_of_another_job_is_refused_and_kept(tmp_path, change):
    with feeding(tmp_path) as feed:
        feed.send(feed.cell(3), *feed.checkpoints(START))
    with pytest.raises(StateError, match="streameval reset"), feeding(tmp_path, **change):
        pass
    with feeding(tmp_path) as feed:
        assert feed.send().confusion(window="5m") == (3, 0, 0, 0)


def test_the_state_of_the_single_process_is_refused(tmp_path):
    with closing(Store(tmp_path / "state")) as store:
        single = Evaluator(config_with(flink=None), "fraud", store, EventJoin)
        single.advance(START)
        single.commit()
    with pytest.raises(StateError, match="holds raw events"), feeding(tmp_path):
        pass


@pytest.mark.parametrize("wait", ["100s", "7s", "1001ms", "1d", "61d"])
@pytest.mark.parametrize(
    "windows", [["5m", "all"], ["61s", "5m"], ["1d", "86401s", "all"], ["1001ms", "7m", "1w"]]
)
def test_the_job_counts_at_a_step_near_that_of_its_finest_window(windows, wait):
    config = config_with(windows=windows, label_wait=wait)
    layout, steps = layout_of(config, "fraud"), setup_of(config.evaluations["fraud"]).steps
    assert layout.step >= min(layout.usual_steps.values()) / 10
    for length, step in steps.items():
        assert step % layout.step == 0 and step <= layout.usual_steps[length]


def test_a_job_from_before_the_steps_nested_is_still_read(tmp_path):
    settings, released = {"windows": ["5m", "all"], "label_wait": "100s"}, "9eae480285330306"

    def of_job(fingerprint, *rows):
        return [(key | {"fingerprint": fingerprint}, value) for key, value in rows]

    with feeding(tmp_path, **settings) as feed:
        feed.is_format_1 = True
        assert feed.layout.step == SECOND and feed.layout.fingerprint != released
        feed.send(*of_job(released, feed.cell(3, at=START - 2), *feed.checkpoints(START)))
    with feeding(tmp_path, **settings) as feed:
        feed.is_format_1 = True
        scrape = feed.send(*of_job(released, feed.cell(1, at=START - 4)))
        assert scrape.confusion(window="5m") == scrape.confusion(window="all") == (4, 0, 0, 0)
        with pytest.raises(ConfigError, match="fingerprint"):
            feed.send(feed.cell(4))


def test_a_changed_cell_in_the_state_is_noticed(tmp_path):
    with feeding(tmp_path) as feed:
        feed.send(feed.cell(3), feed.cell(2, score=0.1), *feed.checkpoints(START))
        feed.send(feed.cell(4), feed.cell(0, score=0.1))
    with feeding(tmp_path) as feed:
        feed.evaluator.store.db.execute("UPDATE flink_sums SET cases = 5")
        feed.evaluator.commit()
    with pytest.raises(StateError, match="damaged"), feeding(tmp_path):
        pass
