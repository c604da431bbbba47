"""A reader in this process, fed the records that a job would write."""

import json
from contextlib import closing, contextmanager

import numpy as np

from streameval.config.loading import parse_config
from streameval.core.clocks import TrustedClock
from streameval.core.types import DAY, SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.system_clock import monotonic_now
from streameval.flink.job import layout_of
from streameval.flink.reader import CountsReader
from streameval.serving.rendering import render
from streameval.sources.protocol import Batch, Partition, Progress, Records
from streameval.state.store import Store
from tests.support.scrape import Scrape

START = 20_000 * DAY
INTERVAL = 10 * SECOND


def config_with(*, predictions=(), labels=(), top=(), **settings):
    evaluation = {
        "predictions": {"topic": "scores", **dict(predictions)},
        "labels": {"topic": "labels", **dict(labels)},
        "flink": {"counts_topic": "counts"},
    }
    return parse_config({"evaluations": {"fraud": evaluation | settings}, **dict(top)})


class Feed:
    def __init__(self, config, store):
        self.layout = layout_of(config, "fraud")
        self.evaluator = Evaluator(config, "fraud", store, CountsReader)
        self.wall = TrustedClock(START + 1000 * DAY - monotonic_now())

    def cell(self, outcomes, *, at=START, score=0.9, positive=True, model="m", country=None):
        """No outcomes make a tombstone."""
        bins = self.layout.bins if country is None else self.layout.segment_bins
        key = {"kind": "counts", "step_end": at, "model_name": model, "model_version": ""}
        key |= {"segment": int(country is not None), "segment_value": country or ""}
        key |= {"positive": positive, "score_bin": int(bins.of(np.array([score]))[0])}
        sums = {"outcomes": outcomes, "score": outcomes * score, "log_loss": 0, "squared_error": 0}
        return key, sums if outcomes else None

    def progress(self, read_at, *, written=None, stream="labels", verdict="accepted", records=1):
        key = {"kind": "progress", "stream_name": stream, "topic": stream, "partition": 0}
        times = dict.fromkeys(["earliest_event", "newest_event", "newest_written"], written)
        return key | {"verdict": verdict}, {"records": records, "read_at": read_at, **times}

    def checkpoints(self, until, count=4):
        """Heartbeats, the last of them at `until`."""
        times = range(until - (count - 1) * INTERVAL, until + 1, INTERVAL)
        return [self.progress(time, stream="heartbeat") for time in times]

    def send(self, *rows, partitions=1):
        keys = [json.dumps({"fingerprint": self.layout.fingerprint} | k).encode() for k, _ in rows]
        values = [value and json.dumps(value).encode() for _, value in rows]
        return self.send_bytes(keys, values, partitions)

    def send_bytes(self, keys, values, partitions=1):
        records = [Records(Partition("counts", 0), range(len(keys)), values, keys=keys)]
        progress = {Partition("counts", n): Progress(0, 0, 0.0) for n in range(partitions)}
        self.evaluator.absorb(Batch(records if keys else [], progress), self.wall)
        self.evaluator.commit()
        return Scrape(render([self.evaluator.report()]))

    @property
    def now(self):
        return self.evaluator.watermark.time


@contextmanager
def feeding(folder, **settings):
    with closing(Store(folder / "state")) as store:
        yield Feed(config_with(**settings), store)
