"""Memory over a year in which `windows: [all]` sees four new versions a day, in simulated time."""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.measuring import MB, judge, own_memory
from streameval.config.loading import parse_config
from streameval.core.events import fingerprint
from streameval.core.types import DAY
from streameval.decoding.columns import Categorical, Decoded
from streameval.engine.admission import Arrival
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.sources.protocol import Partition, Records
from streameval.state.store import Store

_EVALUATION = {
    "predictions": {"topic": "predictions", "version": "value.version"},
    "labels": {"topic": "labels"},
    "windows": ["all"],
}
CONFIG = {"evaluations": {"fraud": _EVALUATION}}
_START = 19_000 * DAY
_VERSIONS_A_DAY, _PREDICTIONS_A_VERSION, _FIRST_DAY_MEASURED = 4, 1000, 36


def _arrivals(rng, day):
    count = _VERSIONS_A_DAY * _PREDICTIONS_A_VERSION
    rows, ids = np.arange(count), rng.integers(2**64, size=(count, 2), dtype=np.uint64)
    times, scores = _START + day * DAY + rows * DAY // count, rng.random(count)
    names = [("fraud", f"{day}.{number}") for number in range(_VERSIONS_A_DAY)]
    versions = Categorical(names, rows // _PREDICTIONS_A_VERSION)
    classes = np.array([fingerprint("0"), fingerprint("1")], np.uint32)
    labels = classes[(rng.random(count) < scores).astype(int)]
    streams = {
        "predictions": Decoded(rows, times, ids, scores, versions, {}),
        "labels": Decoded(rows, times, ids, label=labels),
    }
    return [Arrival(s, Records(Partition(s, 0), rows, ()), d) for s, d in streams.items()]


def memory_by_day(days):
    """The mean of the week up to every 36th day, since the allocator makes single days differ."""
    rng, memory = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        evaluator = Evaluator(parse_config(CONFIG), "fraud", store, EventJoin)
        for day in range(1, days + 1):
            evaluator.join.count(_arrivals(rng, day - 1))
            evaluator.advance(_START + day * DAY)
            evaluator.commit()
            cells = sum(len(counts.cells) for counts in evaluator.report().counts)
            memory.append(own_memory())
            if day % _FIRST_DAY_MEASURED == 0:
                yield day, np.mean(memory[-7:]), cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=360)
    memory = []
    for day, used, cells in memory_by_day(parser.parse_args().days):
        print(f"day {day}: {used / MB:.0f} MB, {cells:,} cells", flush=True)
        memory.append(used)
    judge(f"memory against day {_FIRST_DAY_MEASURED}", memory[-1] / memory[0], at_most=1.1)


if __name__ == "__main__":
    main()
