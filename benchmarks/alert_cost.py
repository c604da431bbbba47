"""What the checks cost: their share of a catch-up.

    python -m benchmarks.alert_cost [--events 1000000]

One process counts a day's backlog. The checks' share is the CPU time spent on the timeline and
on judging, over all the CPU time of that same run.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np

from streameval.config.loading import parse_config
from streameval.core.types import DAY, MILLISECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.engine.judging import Judging
from streameval.engine.recorder import Recorder
from streameval.sources.protocol import Partition, Records
from streameval.state.store import Store

START, BATCH, BATCHES_A_COMMIT = 20_000 * DAY, 25_000, 3


def batches(events, values):
    rng = np.random.default_rng(0)
    for first in range(0, events // 2, BATCH):
        ids = range(first, first + BATCH)
        stamps = [(START + 2 * DAY * n // events) // MILLISECOND for n in ids]
        positive = rng.random(BATCH) < 0.1
        score = rng.beta(2 + 6 * positive, 8 - 6 * positive).round(4).tolist()
        shop = rng.integers(values or 1, size=BATCH).tolist()
        streams = {
            "predictions": (
                {"id": n, "score": s, "shop": v} for n, s, v in zip(ids, score, shop, strict=True)
            ),
            "labels": ({"id": n, "label": y} for n, y in zip(ids, positive.tolist(), strict=True)),
        }
        yield [
            Records(Partition(topic, 0), ids, [*map(msgspec.json.encode, rows)], stamps)
            for topic, rows in streams.items()
        ]


def measure(events, values):
    spent = {"counting": 0.0, "judging": 0.0}
    count, keep_up = Recorder.count, Judging.keep_up

    def timed(key, work, *arguments, **options):
        began = time.process_time()
        work(*arguments, **options)
        spent[key] += time.process_time() - began

    evaluation = {
        "predictions": {
            "topic": "predictions",
            "segments": {"shop": "value.shop"} if values else {},
        },
        "labels": {"topic": "labels"},
        "alerts": {"min_recall": 0.87, "min_precision": 0.5},
    }
    config, backlog = parse_config({"evaluations": {"m": evaluation}}), [*batches(events, values)]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(Path(folder))) as store,
        patch.object(Recorder, "count", lambda *given: timed("counting", count, *given)),
        patch.object(
            Judging, "keep_up", lambda *given, **o: timed("judging", keep_up, *given, **o)
        ),
    ):
        evaluator, began = Evaluator(config, "m", store, EventJoin), time.process_time()
        for number, batch in enumerate(backlog, 1):
            evaluator.join.count(evaluator.join.decode(batch))
            evaluator.advance(batch[0].timestamps_ms[-1] * MILLISECOND)
            if number % BATCHES_A_COMMIT == 0 or number == len(backlog):
                evaluator.commit()
                evaluator.report()
        assert evaluator.report().verdicts.standings, "nothing was judged"
        return spent, time.process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1_000_000)
    events = parser.parse_args().events
    print("| segment values | counting for the timeline | judging | judging the day |")
    print("| ---: | ---: | ---: | ---: |")
    for values in (0, 100):
        spent, total = measure(events, values)
        shares = " | ".join(f"{seconds / total:.1%}" for seconds in spent.values())
        print(f"| {values} | {shares} | {1000 * spent['judging']:.0f} ms |")


if __name__ == "__main__":
    main()
