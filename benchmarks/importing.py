"""CPU time and memory of `streameval import` beside `replay`, on 50 shuffled days in Parquet.

python -m benchmarks.importing [--events 10000000]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb

from benchmarks.measuring import MB, PeakMemory, judge
from streameval.config.loading import load_config
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.serving.rendering import render
from streameval.state.directory import evaluation_folder
from streameval.state.store import Store
from tests.support.scrape import Scrape

_DAY_MS = 86_400_000
_PAIRS = """
CREATE TABLE pairs AS
SELECT *, (random() < score)::INTEGER AS label,
    sent + (random() * ({now} - sent) * 0.6)::BIGINT AS judged
FROM (
    SELECT md5(i::VARCHAR) AS id, random() AS score, 'c' || i % 20 AS country,
        {now} - (random() * 50 * {day})::BIGINT AS sent
    FROM range({count}) AS numbers(i)
)
"""
_FILES = {
    "predictions": "SELECT id, score, country, sent AS time FROM pairs",
    "labels": "SELECT id, label, judged AS time FROM pairs ORDER BY id",
}
_CELLS = (
    "SELECT count(*) FROM pairs GROUP BY score > 0.5, label ORDER BY score > 0.5 DESC, label DESC"
)
_EVALUATION = {
    "predictions": {
        "topic": "predictions",
        "time": "value.time",
        "segments": {"country": "value.country"},
    },
    "labels": {"topic": "labels", "time": "value.time"},
    "label_wait": "30d",
    "windows": ["1h", "1d", "all"],
}


def write_files(folder, events):
    """Returns TP, FP, FN and TN."""
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false; SELECT setseed(0.5)")
        db.execute(_PAIRS.format(now=int(time.time() * 1000), day=_DAY_MS, count=events // 2))
        for topic, query in _FILES.items():
            db.execute(f"COPY ({query}) TO '{folder / topic}.parquet'")
        return tuple(count for (count,) in db.execute(_CELLS).fetchall())


def timed(command, config, events):
    """Prints the command's rate and memory, and returns its CPU seconds."""
    files = [f"{topic}={config.parent / topic}.parquet" for topic in _FILES]
    arguments = [sys.executable, "-m", "streameval", command, "--config", config, *files]
    with (
        subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process,
        PeakMemory(process.pid) as peak,
    ):
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = usage.ru_utime + usage.ru_stime
    rate, memory = events / seconds, peak.bytes / MB
    print(f"{command}: {seconds:.1f} CPU s, {rate:,.0f} events a second, {memory:.0f} MB")
    return seconds


def measure(events):
    with tempfile.TemporaryDirectory() as name:
        folder, config = Path(name), Path(name) / "config.yaml"
        config.write_text(json.dumps({"state_dir": name, "evaluations": {"fraud": _EVALUATION}}))
        expected = write_files(folder, events)
        ratio = timed("import", config, events) / timed("replay", config, events)
        with closing(Store(evaluation_folder(folder, "fraud"))) as store:
            report = Evaluator(load_config(config), "fraud", store, EventJoin).report()
        assert Scrape(render([report])).confusion(window="all") == expected
    judge(f"import of {events:,} events, in the CPU time of replay", ratio, at_most=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    measure(parser.parse_args().events)
