"""What a long timeline costs: on disk, in memory, to read, and in a backtest of many classes."""

import argparse
import resource
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.measuring import MB, disk_bytes, in_new_process, judge, own_memory
from streameval.config.loading import parse_config
from streameval.core.events import fingerprint
from streameval.core.types import DAY, HOUR
from streameval.decoding.columns import Categorical, Decoded
from streameval.engine.admission import Arrival
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.sources.protocol import Partition, Records
from streameval.state.store import Store
from tests.support.service import STREAMEVAL

_PATHS = {"version": "value.version", "segments": {"shop": "value.shop"}}
_EVALUATION = {
    "predictions": {"topic": "predictions"} | _PATHS,
    "labels": {"topic": "labels"},
    # Judging 200 parts would take most of the time, and stores nothing in the timeline.
    "alerts": {"segments": False},
}
_START, _A_DAY, _WARM_DAYS = 19_000 * DAY, 20_000, 4
_VERSIONS, _SHOPS = [("fraud", "1"), ("fraud", "2")], [str(number) for number in range(100)]
_YEAR_OF_CLASSES = """
SELECT i AS id, 1735689600 + i * 31536000 // {rows} AS at, hash(i) % 20 AS label,
    CASE WHEN random() < 0.85 THEN label ELSE hash(i, 1) % 20 END AS given, hash(i, 2) % 20 AS shop
FROM range({rows}) AS numbers(i)
"""


def _arrivals(rng, day):
    """A day of predictions, whose labels take up to six hours."""
    rows, ids = np.arange(_A_DAY), rng.integers(2**64, size=(_A_DAY, 2), dtype=np.uint64)
    times, scores = _START + day * DAY + rows * DAY // _A_DAY, rng.random(_A_DAY)
    versions, shops = (
        Categorical(names, rng.integers(len(names), size=_A_DAY)) for names in (_VERSIONS, _SHOPS)
    )
    classes = np.array([fingerprint("0"), fingerprint("1")], np.uint32)
    labels = classes[(rng.random(_A_DAY) < scores).astype(int)]
    streams = {
        "predictions": Decoded(rows, times, ids, scores, versions, {"shop": shops}),
        "labels": Decoded(rows, times + rng.integers(6 * HOUR, size=_A_DAY), ids, label=labels),
    }
    return [Arrival(s, Records(Partition(s, 0), rows, ()), d) for s, d in streams.items()]


def _reading(timeline, start, end):
    began = time.perf_counter()
    edges = np.array(timeline.rounded(start, end, of_parts=True))
    assert sum(map(len, timeline.over(edges, of_parts=True)))
    return time.perf_counter() - began


def size(days):
    rng, config = np.random.default_rng(0), parse_config({"evaluations": {"fraud": _EVALUATION}})
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        evaluator, memory = Evaluator(config, "fraud", store, EventJoin), []
        for day in range(days):
            evaluator.join.count(_arrivals(rng, day))
            evaluator.advance(_START + (day + 1) * DAY)
            evaluator.commit()
            memory.append(own_memory())
        timeline, end = evaluator.report().timeline, _START + days * DAY
        starts = [_START, *rng.integers(_START, end - DAY, 20).tolist()]
        slowest = max(_reading(timeline, start, end) for start in starts)
        print(f"{days} days of two versions and 100 segment values, {_A_DAY:,} predictions a day:")
        judge("  the whole state", disk_bytes(Path(folder)) / MB, " MB", at_most=200)
    grown = (max(memory) - memory[_WARM_DAYS]) / MB
    judge(f"  more memory than after {_WARM_DAYS + 1} days", grown, " MB", at_most=100)
    judge("  the slowest of 21 periods to read", slowest, " s", at_most=1)


def backtest(rows):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "year.csv"
        in_new_process(_write_year, table, rows)
        options = ["--task", "multiclass", "--label", "label", "--decision", "given"]
        command = [STREAMEVAL, "evaluate", table, *options, "--time", "at", "--segment", "shop"]
        peak = in_new_process(_peak_of, command)
    what = f"A backtest of {rows:,} rows, 20 classes and 20 segment values"
    judge(what, peak / MB, " MB", at_most=400)


def _write_year(table, rows):
    duckdb.sql(_YEAR_OF_CLASSES.format(rows=rows)).write_csv(str(table))


def _peak_of(command):
    subprocess.run(command, check=True, capture_output=True)
    return 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=400)
    parser.add_argument("--rows", type=int, default=2_000_000)
    options = parser.parse_args(arguments)
    if options.days:
        in_new_process(size, options.days)
    if options.rows:
        backtest(options.rows)


if __name__ == "__main__":
    main()
