"""The events that every contender reads, and the counts that they must find."""

import time
import uuid
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from tests.sources.kafka import encoded

PARTITIONS = 4
COUNTRIES = ["BR", "DE", "FR", "GB", "IN", "JP", "MX", "NG", "PL", "US"]
WINDOWS = {"5m": 300, "1h": 3600, "1d": 86400}
RATE = 20_000
"""Events a second of event time."""
LABEL_DELAY_MS = 5000


@dataclass(frozen=True)
class Workload:
    bootstrap_servers: str
    predictions: str
    labels: str
    events: int
    """Of both topics together. Every prediction has one label."""
    confusion: tuple[int, int, int, int]
    """TP, FP, FN and TN at 0.5."""

    def config(self, client="kafka-python", thresholds=101, **paths):
        predictions = {"model": "value.model", "segments": {"country": "value.country"}}
        evaluation = {
            "predictions": {"topic": self.predictions, **predictions, **paths},
            "labels": {"topic": self.labels},
            "windows": list(WINDOWS),
            "thresholds": evenly(thresholds),
        }
        kafka = {"bootstrap_servers": self.bootstrap_servers, "client": client}
        return {"kafka": kafka, "evaluations": {"ads": evaluation}}

    def fleet(self, size, client="kafka-python"):
        """Evaluations with the default thresholds, which differ in `label_wait`."""
        config = self.config(client)
        shared = {k: v for k, v in config["evaluations"]["ads"].items() if k != "thresholds"}
        teams = {f"team-{n}": shared | {"label_wait": f"{24 + n}h"} for n in range(size)}
        return config | {"evaluations": teams}


@dataclass(frozen=True)
class Result:
    rate: float
    """Events a second, start-up left out."""
    peak_bytes: int
    """Resident memory, apart from the page cache."""
    confusion: tuple[float, float, float, float] | None = None
    """Over everything that was read. None for a contender that counts nothing."""
    cpu_seconds: float | None = None
    """Of the contender's process. The service's start-up is left out."""
    disk_bytes: int | None = None


def evenly(count):
    return [n / (count - 1) for n in range(count)]


def event_pairs(count, seed=0):
    """A prediction and its label, each as about 120 bytes of JSON, then their score and class."""
    rng = np.random.default_rng(seed)
    for start in range(0, count, 10_000):
        scores = rng.beta(0.6, 1.4, min(10_000, count - start)).round(6)
        actual = (rng.random(len(scores)) < scores).astype(int)
        ids = rng.bytes(16 * len(scores))
        for n, (score, label) in enumerate(zip(scores.tolist(), actual.tolist(), strict=True)):
            id = uuid.UUID(bytes=ids[16 * n : 16 * n + 16], version=4)
            yield (
                f'{{"id": "{id}", "score": {score}, "model": "click-rate", '
                f'"version": "{n % 4}", "country": "{COUNTRIES[n % 10]}"}}',
                f'{{"id": "{id}", "label": {label}, "source": "attribution-service", '
                f'"campaign": "spring-sale-{n % 100:03}"}}',
                score,
                label,
            )


def load(broker, events, seed=0, partitions=PARTITIONS):
    """Unkeyed and uncompressed, dated so that the last label is of about now."""
    return load_pairs(broker, event_pairs(events // 2, seed), events, partitions)


def load_pairs(broker, pairs, events, partitions=PARTITIONS):
    """Writes what `event_pairs` gives, in runs of 100 to a partition. No score means no outcome."""
    topics = broker.create_topic(partitions), broker.create_topic(partitions)
    producer, cells = broker.producer(linger_ms=50), Counter()
    for stream, partition, value, at in _records(pairs, events, partitions, cells):
        while len(producer) > 50_000:
            producer.poll(0.01)
        producer.produce(topics[stream], value, partition=partition, timestamp=at)
    assert producer.flush() == 0
    return Workload(broker.bootstrap_servers, *topics, events, tuple(cells[n] for n in range(4)))


def load_singly(broker, events):
    """The usual backlog with one record in each batch, on a `LocalBroker`, which is restarted.

    It is written straight into the logs. A producer would need a request for every record.
    """
    topics, cells = (broker.create_topic(PARTITIONS), broker.create_topic(PARTITIONS)), Counter()
    broker.kill()  # After an unclean stop, it builds its indexes from the logs.
    with ExitStack() as stack:
        logs, ends = {}, Counter()
        for stream, partition, value, at in _records(
            event_pairs(events // 2), events, PARTITIONS, cells
        ):
            if (name := f"{topics[stream]}-{partition}") not in logs:
                (segment,) = (broker.data_folder / name).glob("*.log")
                logs[name] = stack.enter_context(segment.open("wb"))
            logs[name].write(encoded.batch(ends[name], [encoded.record(0, value.encode())], ms=at))
            ends[name] += 1
    broker.start()
    return Workload(broker.bootstrap_servers, *topics, events, tuple(cells[n] for n in range(4)))


def _records(pairs, events, partitions, cells):
    """Each record's stream, partition, value and time. Counts the outcomes into `cells`."""
    start_ms = time.time() * 1000 - events / RATE * 1000 - LABEL_DELAY_MS
    for n, (prediction, label, score, actual) in enumerate(pairs):
        at, partition = int(start_ms + 2 * n / RATE * 1000), n // 100 % partitions
        yield 0, partition, prediction, at
        yield 1, partition, label, at + LABEL_DELAY_MS
        if score is not None:
            cells[2 * (score <= 0.5) + (not actual)] += 1
