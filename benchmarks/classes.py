"""Several classes: catching up beside the binary rate, and a thousand of them."""

import json
import tempfile
import time
from functools import partial

import numpy as np

from benchmarks.contenders import service as contender
from benchmarks.measuring import MB, PeakMemory, disk_bytes, judge
from benchmarks.throughput import race
from benchmarks.workload import Result, event_pairs, load, load_pairs
from tests.support.scrape import Scrape
from tests.support.service import Service

BINARY, SCORED, MANY = "binary", "12 classes with scores", "1,000 classes, decisions only"
NAMES = [f"queue-{n}" for n in range(1000)]


def scored_cases(count, classes=12):
    """Each actual class, the predicted one and the field that says so. Four in five are right."""
    rng = np.random.default_rng(0)
    for start in range(0, count, 10_000):
        actual = rng.integers(classes, size=min(10_000, count - start))
        odds = np.exp(1.5 * rng.normal(size=(len(actual), classes)) + 4 * np.eye(classes)[actual])
        scores = (odds / odds.sum(axis=1, keepdims=True)).round(6)
        fields = (f'"scores": {json.dumps(row)}' for row in scores.tolist())
        yield from zip(actual.tolist(), scores.argmax(axis=1).tolist(), fields, strict=True)


def decided_cases(count):
    """Zipf's shares. A tenth go to the next class, and a tenth to any, by the same shares."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, len(NAMES) + 1)
    actual, any_class = rng.choice(len(NAMES), (2, count), p=shares / shares.sum())
    fate = rng.choice(3, count, p=[0.8, 0.1, 0.1])
    predicted = np.choose(fate, [actual, (actual + 1) % len(NAMES), any_class])
    for true, given in zip(actual.tolist(), predicted.tolist(), strict=True):
        yield true, given, f'"queue": "{NAMES[given]}"'


def as_pairs(cases, count):
    """The binary workload's events with these classes. One that is right counts as a TP."""
    for (prediction, label, score, positive), (actual, predicted, field) in zip(
        event_pairs(count), cases, strict=True
    ):
        label = label.replace(f'"label": {positive}', f'"label": "{NAMES[actual]}"')
        yield prediction.replace(f'"score": {score}', field), label, 1, actual == predicted


def run(workload, paths, classes=None):
    config = workload.config("librdkafka", **paths)
    config["evaluations"]["ads"] |= {"task": "multiclass", "classes": classes}
    config["limits"] = {"max_series": False}
    with tempfile.TemporaryDirectory() as folder:
        with Service(config, folder) as service, PeakMemory(service.process.pid) as peak:
            rate, cpu = contender.catch_up(service, workload.events)
            contender.current_scrape(service)
            started = time.perf_counter()
            text = service.get("/metrics")[1]
            seconds, series = time.perf_counter() - started, text.count("\nstreameval_")
            assert service.stop() == 0
        if classes is None:
            judge(f"a scrape of {series:,} series", seconds, " s", at_most=1)
        lines = [
            line for line in text.splitlines() if line.startswith("streameval_class_confusion")
        ]
        scrape = Scrape("\n".join(lines))
        cells = [scrape.total("class_confusion", window="1d", cell=c) for c in ("tp", "fp")]
        return Result(rate, peak.bytes, (*cells, 0, 0), cpu, disk_bytes(service.state_dir))


def measure(broker, options):
    pairs = options.events // 2
    workloads = {
        BINARY: load(broker, options.events),
        SCORED: load_pairs(broker, as_pairs(scored_cases(pairs), pairs), options.events),
        MANY: load_pairs(broker, as_pairs(decided_cases(pairs), pairs), options.events),
    }
    contenders = {
        BINARY: partial(contender.run, client="librdkafka"),
        SCORED: partial(run, paths={"scores": "value.scores"}, classes=NAMES[:12]),
        MANY: partial(run, paths={"decision": "value.queue"}),
    }
    results = race(contenders, workloads, options.rounds)
    for name, result in results.items():
        print(f"{name}: {result.disk_bytes / options.events:.0f} bytes of disk an event")
    judge(f"{SCORED} against {BINARY}", results[SCORED].rate / results[BINARY].rate, at_least=0.6)
    judge(f"peak memory with {MANY}", results[MANY].peak_bytes / MB, " MB", at_most=400)
