"""When an evaluation renders its lines again."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from streameval.engine.report import SourceStatus
from streameval.service import export
from streameval.serving.exposition import scrape_pieces
from streameval.sources.protocol import Partition, Progress
from tests.support.evaluating import report_of
from tests.support.scrape import Scrape


@pytest.fixture
def evaluation(monkeypatch):
    """Shows a report with new counts, and gives the lag that a scrape then has."""
    clock = SimpleNamespace(now=1000, cpu=0, cost=0)

    def costly(*arguments, real=export.Rendering):
        clock.cpu += clock.cost
        return real(*arguments)

    report = report_of([{"id": 1, "score": 0.9}])
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    monkeypatch.setattr(time, "thread_time", lambda: clock.cpu)
    monkeypatch.setattr(export, "Rendering", costly)
    monkeypatch.setattr(export.Export, "_counted_at", {})
    own = export.Export()

    def shown(lag, problem=None, after_s=0, is_idle=False, **changes):
        clock.now += after_s
        source = SourceStatus(problem, {Partition("labels", 0): Progress(0, lag, None)})
        counts = [replace(each, cells=each.cells.take(slice(None))) for each in report.counts]
        lines = own.lines(
            replace(report, source=source, counts=report.counts if is_idle else counts, **changes)
        )
        return Scrape(b"".join(scrape_pieces([lines])).decode()).value("consumer_lag_records")

    clock.shown = shown
    return clock


def test_cheap_lines_follow_every_commit(evaluation):
    evaluation.cost = 0.05
    assert [evaluation.shown(lag, after_s=0.4) for lag in range(20)] == [*range(20)]


def test_an_idle_evaluation_skips_commits_that_only_move_the_clock(evaluation):
    assert [evaluation.shown(lag, after_s=1, is_idle=True) for lag in range(5)] == [0, 0, 2, 2, 4]


def test_costly_lines_take_no_more_than_their_share(evaluation):
    evaluation.cost = 2
    shown = [evaluation.shown(second, after_s=1) for second in range(60)]
    assert evaluation.cpu == pytest.approx(60 * export.SHARE, abs=3)
    assert max(second - at for second, at in enumerate(shown)) <= 2 / export.SHARE


def test_lines_are_never_so_old_that_the_alerts_doubt_them(evaluation):
    evaluation.cost = 1000
    assert [evaluation.shown(1), evaluation.shown(2)] == [1, 1]
    assert evaluation.shown(3, after_s=export.LONGEST_PAUSE_S + 1) == 3


def test_a_backlog_is_rendered_rarely_but_its_start_its_end_and_an_outage_at_once(evaluation):
    lags = [evaluation.shown(lag) for lag in (0, 900_000, 800_000, 10, 700_000)]
    assert lags == [0, 900_000, 900_000, 10, 700_000]
    assert evaluation.shown(600_000, after_s=export.BACKLOG_PAUSE_S) == 600_000
    assert evaluation.shown(500_000, "Kafka is away") == 500_000


def test_dropped_series_are_warned_of_once(evaluation, caplog):
    evaluation.shown(0)
    assert not caplog.messages
    for _ in range(2):
        evaluation.shown(0, max_series=200)
    (warning,) = caplog.messages
    assert "`limits.max_series`" in warning and "export: minimal" in warning
