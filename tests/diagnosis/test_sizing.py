import re
from contextlib import closing
from dataclasses import replace

import pytest

from streameval.engine.report import SourceStatus
from streameval.serving.rendering import render
from streameval.sources.protocol import Partition, Progress
from tests.support.evaluating import Engine

SLICED = {"model": "value.model", "segments": {"country": "value.country"}}


def series(out):
    return int(re.search(r"series ([\d,]+)", out.text)[1].replace(",", ""))


@pytest.mark.parametrize(
    "settings",
    [
        {"predictions": SLICED, "threshold": {"a": 0.62}, "costs": {"fp": 1, "fn": 5}},
        {"predictions": SLICED, "missing_label": "negative", "label_wait": "1m", "windows": "5m"},
        {"predictions": SLICED, "missing_label": "negative", "label_wait": "1m", "windows": "all"},
        {"predictions": SLICED | {"label": "`1`"}, "labels": None, "betas": 1},
    ],
)
def test_series_are_those_of_a_running_evaluation(check, tmp_path, settings):
    events = check.predictions(model=lambda n: "ab"[n % 2], country=lambda n: "xyz"[n % 3])
    # None of the sampled labels matches, which must not hide the series of segments.
    out = check(events, check.labels(id=lambda n: f"t-{n + 5000}"), **settings)
    assert "for the 2 model versions and 3 segment values in the sample" in out.text

    with closing(Engine(tmp_path, **settings)) as engine:
        report = engine.feed(events, check.labels()).advance(90).report()
    progress = {Partition(topic, 0): Progress(0, 0, None) for topic in report.settings.topics}
    text = render([replace(report, source=SourceStatus(progress=progress))]).decode()
    assert series(out) == text.count('evaluation="fraud"')


def test_disk(check):
    # 200 events a second for 3 days and a twelfth are 56.16 million.
    assert "disk about 2.8 GB: 200 events a second, of 50 bytes, kept for 3.2d" in check().lines
    assert "about 3.3 GB" in check(labels={"weight": "`2`"}).text
    assert "150 events a second" in check(labels={"where": "value.label"}).text
    assert "the timestamps give no rate yet" in check(rate=None).text
    assert "the timestamps give no rate yet" in check(rate=10**6).text


def test_flink_is_checked_on_its_raw_topics(check):
    out = check(flink={"counts_topic": "counts"})
    assert "100 of 100 labels" in out.text
    assert "the Flink job keeps the events" in out.text
    assert 0 < series(out) < series(check())


def test_very_many_series_are_warned_of(check):
    assert "max_series" not in check().text
    assert "raise `limits.max_series`" in check(thresholds=[n / 5000 for n in range(5000)]).text
    assert series(check(export="minimal")) < series(check()) / 2
