"""A reader in this process, fed the records that a job would write."""

import json
from contextlib import closing, contextmanager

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
    def __init__(self, config, store, is_format_1):
        self.layout, self.is_format_1 = layout_of(config, "fraud"), is_format_1
        self.fingerprint = self.layout.fingerprint
        if is_format_1:
            (self.fingerprint,) = self.layout.format_1_fingerprints
        self.downtime = 0
        self.evaluator = Evaluator(config, "fraud", store, CountsReader)
        self.wall = TrustedClock(START + 1000 * DAY - monotonic_now())

    def cell(self, cases, *, at=START, score=0.9, positive=True, model="m", country=None, **own):
        """Of the windows' outcomes, unless `own` says otherwise. No cases make a tombstone."""
        is_fine = country is None and not own.get("in_timeline") and own.get("family") != "labelled"
        bins = self.layout.bins if is_fine else self.layout.cuts
        key = {"model_name": model, "model_version": ""}
        key |= {"segment": int(country is not None), "segment_value": country or ""}
        key |= {"positive": positive, "score_bin": int(bins.edges.searchsorted(score))}
        if self.is_format_1:
            key = {"kind": "counts", "step_end": at} | key
            sums = {"outcomes": cases, "score": cases * score, "log_loss": 0, "squared_error": 0}
        else:
            key |= {"kind": "cell", "in_timeline": False, "family": "outcomes", "step": at}
            key |= {"known": 0, "age": 0, "logged": 0} | own
            sums = dict.fromkeys(["cases", "weight", "squared_weight"], cases)
            sums |= {"measure_1": cases * score * is_fine, "measure_2": 0, "measure_3": 0}
        return key, sums if cases else None

    def outcomes(self, cases, *, at, **rest):
        """The cells of predictions whose labels came at once."""
        timeline = {"in_timeline": True, "known": at}
        places = [{}, timeline, timeline | {"family": "made"}]
        return [self.cell(cases, at=at, **place, **rest) for place in places]

    def progress(self, read_at, *, written=None, stream="labels", verdict="accepted", records=1):
        key = {"kind": "progress", "stream_name": stream, "topic": stream, "partition": 0}
        times = dict.fromkeys(["earliest_event", "newest_event", "newest_written"], written)
        return key | {"verdict": verdict}, {"records": records, "read_at": read_at, **times}

    def checkpoints(self, until, count=4):
        """Heartbeats, the last of them at `until`."""
        times = range(until - (count - 1) * INTERVAL, until + 1, INTERVAL)
        ticks = ((time - self.downtime) // SECOND for time in times)
        beats = zip(times, ticks, strict=True)
        return [self.progress(time, stream="heartbeat", records=ran) for time, ran in beats]

    def read(self, read_at, *, records, last_offset, stream="labels"):
        """The row that counts all of a partition's records."""
        own = {"written": read_at, "stream": stream, "verdict": "read", "records": records}
        key, value = self.progress(read_at, **own)
        return key, value | {"first_offset": 0, "last_offset": last_offset}

    def send(self, *rows, partitions=1):
        keys = [json.dumps({"fingerprint": self.fingerprint} | k).encode() for k, _ in rows]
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
def feeding(folder, is_format_1=False, **settings):
    with closing(Store(folder / "state")) as store:
        yield Feed(config_with(**settings), store, is_format_1)
