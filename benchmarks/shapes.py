"""Backlogs of other shapes than the usual one."""

import json
import tempfile
import time
from functools import partial
from itertools import islice

import numpy as np

from benchmarks.contenders import service as contender
from benchmarks.measuring import MB, PeakMemory, judge
from benchmarks.throughput import race
from benchmarks.workload import event_pairs, load, load_pairs
from tests.support.service import Service

_ROWS = 1000
_LARGE_BYTES = 500_000
_EVENTS_PER_HOT_ID = 400


def rows(broker, options):
    """Each record is a batch of 1,000 scores, as short as JSON allows. No label ever comes."""
    count, topic = 2 * options.events // _ROWS, broker.create_topic(4)
    scores = np.random.default_rng(0).integers(1, 10, (count, _ROWS)) / 10
    values = (
        json.dumps({"id": n, "scores": row}, separators=",:")
        for n, row in enumerate(scores.tolist())
    )
    broker.produce(topic, values)
    paths = {"topic": topic, "rows": "value.scores", "id": ["value.id", "index"], "score": "row"}
    labels = {"topic": broker.create_topic(), "id": ["value.id", "value.index"]}
    title = f"{count:,} records of {_ROWS:,} rows"
    _judge_memory(broker, options, title, {"predictions": paths, "labels": labels}, scores.size)


def compressed(broker, options):
    """Each record carries half a megabyte that zstd packs over a thousandfold."""
    count, topic = options.events // 1000, broker.create_topic(4)
    padding = json.dumps("A" * _LARGE_BYTES)
    values = (f'{{"id": {n}, "score": 0.5, "image": {padding}}}' for n in range(count))
    broker.produce(topic, values, compression_type="zstd", queue_buffering_max_kbytes=2**21 - 1)
    streams = {"predictions": {"topic": topic}, "labels": {"topic": broker.create_topic()}}
    title = f"{count:,} compressed records of {_LARGE_BYTES // 1000} kB"
    _judge_memory(broker, options, title, streams, count)


def partitions(broker, options):
    workloads = {
        f"{n} partitions": load(broker, options.events // 2, partitions=n) for n in (4, 256)
    }
    for client in options.clients:
        contenders = dict.fromkeys(workloads, partial(contender.run, client=client))
        few, many = race(contenders, workloads, options.rounds).values()
        judge(f"256 partitions against 4 on {client}", many.rate / few.rate, at_least=0.8)


def hot_ids(broker, options):
    """One event in twenty, and then every event, is of an id that has 400 all along the backlog."""
    events = options.events // 2
    workloads = {"no hot ids": load(broker, events)} | {
        f"{share:.0%} on hot ids": load_pairs(broker, _repeating(events // 2, share), events)
        for share in (0.05, 1)
    }
    for client in options.clients:
        contenders = dict.fromkeys(workloads, partial(contender.run, client=client))
        runs = race(contenders, workloads, options.rounds)
        usual = runs.pop("no hot ids").cpu_seconds
        for name, run in runs.items():
            judge(f"CPU an event with {name}, on {client}", run.cpu_seconds / usual, at_most=2)


def _repeating(pairs, share):
    """`event_pairs`, of which a share repeats the first few over and over."""
    every, fresh = round(1 / share), event_pairs(pairs)
    hot = list(islice(event_pairs(pairs, seed=1), 2 * pairs // every // _EVENTS_PER_HOT_ID))
    for n in range(pairs):
        turn, place = divmod(n // every, len(hot))
        if n % every:
            yield next(fresh)
        else:
            yield hot[place] if turn == 0 else (*hot[place][:2], None, None)


def _judge_memory(broker, options, title, evaluation, events):
    for client in options.clients:
        kafka = {"bootstrap_servers": broker.bootstrap_servers, "client": client}
        config = {"kafka": kafka, "evaluations": {"ads": evaluation}}
        with (
            tempfile.TemporaryDirectory() as folder,
            Service(config, folder) as service,
            PeakMemory(service.process.pid) as peak,
        ):
            while contender.events_committed(service) != events:
                time.sleep(0.5)
            assert contender.current_scrape(service).value("pending_predictions") == events
        judge(f"{title} on {client}", peak.bytes / MB, " MB", at_most=400)
