"""The ways in which a job can lose counts each raise `records_lost`, and nothing else does."""

import pytest

from streameval.core.types import DAY, HOUR, MINUTE
from tests.flink.counts import INTERVAL, START, feeding

PATIENT = {"counts_topic": "counts", "transaction_timeout": "2d"}


def begin(feed, **read):
    earlier = feed.outcomes(1, at=START - HOUR)
    feed.send(*earlier, *([feed.read(START, **read)] if read else []), *feed.checkpoints(START))


def come_back(feed, after, *rows):
    feed.downtime += after
    feed.send(*rows, *feed.checkpoints(START + after + INTERVAL, count=1))
    return feed.send(*feed.checkpoints(START + after + 20 * INTERVAL, count=19))


def losses(feed):
    return [f for f in feed.evaluator.report().verdicts.faults if f.problem == "records_lost"]


@pytest.mark.parametrize("is_format_1", [False, True])
def test_an_outage_past_max_lag_spoils_the_predictions_that_waited(tmp_path, is_format_1):
    with feeding(tmp_path, is_format_1, label_wait="3d", flink=PATIENT) as feed:
        begin(feed)
    with feeding(tmp_path, is_format_1, label_wait="3d", flink=PATIENT) as feed:
        assert come_back(feed, 25 * HOUR).value("problem", problem="records_lost") == 1
        scrape = feed.send(*feed.checkpoints(START + 27 * HOUR, count=600))
        assert not scrape.total("problem", problem="records_lost")
        (fault,) = losses(feed)
    assert "`flink.max_lag` (1d)" in fault.message and "recall" in fault.withholds
    assert (fault.since, fault.spoils_from) == (START, START - 3 * DAY)
    assert fault.until >= START + 25 * HOUR


def test_a_job_that_falls_behind_by_max_lag_is_a_loss_but_a_first_backlog_is_none(tmp_path):
    def crawl(feed, minutes):
        times = (START + minute * MINUTE for minute in minutes)
        rows = [(feed.progress(t, written=START - DAY), *feed.checkpoints(t, 1)) for t in times]
        return feed.send(*(row for pair in rows for row in pair))

    with feeding(tmp_path, flink={"counts_topic": "counts", "max_lag": "1h"}) as feed:
        assert not crawl(feed, range(55)).total("problem", problem="records_lost")
        assert crawl(feed, range(55, 75)).value("problem", problem="records_lost") == 1


def test_an_outage_past_the_transaction_timeout_spoils_only_its_own_time(tmp_path):
    with feeding(tmp_path, missing_label="negative", label_wait="60d") as feed:
        begin(feed)
        come_back(feed, 20 * MINUTE)
        (fault,) = losses(feed)
    assert "transaction.max.timeout.ms" in fault.message
    assert START - 5 * MINUTE < fault.spoils_from < START


def test_an_aborted_checkpoint_of_a_backlog_spoils_the_predictions_that_waited(tmp_path):
    with feeding(tmp_path, missing_label="negative", label_wait="60d") as feed:
        earlier = feed.outcomes(1, at=START - 2 * DAY)
        feed.send(*earlier, feed.progress(START, written=START - DAY), *feed.checkpoints(START))
        come_back(feed, 20 * MINUTE)
        (fault,) = losses(feed)
    assert fault.spoils_from < START - 61 * DAY


@pytest.mark.parametrize(("last_offset", "is_paged"), [(199, True), (5199, False)])
def test_a_fall_among_lost_records_opens_no_incident(tmp_path, last_offset, is_paged):
    def outcomes(minutes, caught):
        times = (START + minute * MINUTE for minute in minutes)
        counts = {0.9: caught, 0.1: 100 - caught}.items()
        return [row for at in times for s, n in counts for row in feed.outcomes(n, at=at, score=s)]

    with feeding(tmp_path, flink=PATIENT) as feed:
        read = feed.read(START, records=100, last_offset=99)
        feed.send(*outcomes(range(-180, 0), caught=90), read, *feed.checkpoints(START))
        read = feed.read(START + HOUR, records=200, last_offset=last_offset)
        come_back(feed, HOUR, *outcomes(range(60), caught=50), read)
        feed.send(*outcomes(range(60, 180), caught=90), *feed.checkpoints(START + 3 * HOUR))
        checks = {each.objective for each in feed.evaluator.report().verdicts.incidents}
    assert ("max_recall_drop" in checks) == is_paged


@pytest.mark.parametrize(("outage", "flink"), [(10 * MINUTE, {}), (20 * HOUR, PATIENT)])
def test_a_shorter_outage_loses_nothing(tmp_path, outage, flink):
    with feeding(tmp_path, flink={"counts_topic": "counts"} | flink) as feed:
        begin(feed, records=100, last_offset=99)
        come_back(feed, outage, feed.read(START + outage, records=900, last_offset=899))
        assert not losses(feed)


def test_heartbeats_that_were_compacted_away_are_no_outage(tmp_path):
    with feeding(tmp_path) as feed:
        begin(feed)
        scrape = feed.send(*feed.checkpoints(START + 3 * DAY, count=10))
        assert not losses(feed) and not scrape.total("problem", problem="records_lost")


def test_records_that_were_deleted_during_an_outage_are_counted_once(tmp_path):
    with feeding(tmp_path) as feed:
        begin(feed, records=100, last_offset=99)
        back = START + 5 * MINUTE
        come_back(feed, 5 * MINUTE, feed.read(back, records=110, last_offset=149))
        scrape = feed.send(feed.read(back + 4 * MINUTE, records=120, last_offset=159))
        (fault,) = losses(feed)
    assert scrape.value("lost_records_total") == 40
    assert (fault.since, fault.spoils_from) == (START, START - DAY)


@pytest.mark.parametrize(("last_offset", "lost"), [(12_500, 0), (50_099, 40_000)])
def test_the_markers_of_transactions_are_no_loss(tmp_path, last_offset, lost):
    with feeding(tmp_path) as feed:
        begin(feed, records=80, last_offset=99)
        row = feed.read(START + 5 * MINUTE, records=10_080, last_offset=last_offset)
        assert come_back(feed, 5 * MINUTE, row).value("lost_records_total") == lost


def test_an_aborted_transaction_under_a_job_that_keeps_up_is_no_loss(tmp_path):
    with feeding(tmp_path) as feed:
        begin(feed, records=100, last_offset=99)
        scrape = feed.send(feed.read(START + INTERVAL, records=101, last_offset=5000))
    assert scrape.value("lost_records_total") == 0
