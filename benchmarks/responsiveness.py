"""How soon a label shows, how long a scrape takes under load, and what idling costs."""

import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context

import numpy as np
import psutil

from benchmarks.contenders.service import events_committed
from benchmarks.measuring import MB, judge
from benchmarks.workload import RATE, event_pairs, load
from streameval.service.loop import COMMIT_INTERVAL_S
from tests.support.broker import Broker
from tests.support.service import running_service

_PROBES = re.compile(r'^streameval_actual_positives\{.*model="probe".*window="1d"\} (\S+)$', re.M)
_TICKS_PER_SECOND = 20
_LONGEST_DELAY_S = {"kafka-python": 1.5, "librdkafka": 1}


def produce_steadily(workload, seconds):
    """Each tick ends in a probe: a label on one partition, so that probes count in order."""
    producer, pairs = Broker(workload.bootstrap_servers).producer(), event_pairs(RATE * seconds)
    started, probed_at = time.time(), []
    for tick in range(seconds * _TICKS_PER_SECOND):
        time.sleep(max(started + tick / _TICKS_PER_SECOND - time.time(), 0))
        producer.produce(workload.predictions, f'{{"id": {tick}, "score": 1, "model": "probe"}}')
        for prediction, label, *_ in islice(pairs, RATE // 2 // _TICKS_PER_SECOND):
            producer.produce(workload.predictions, prediction)
            producer.produce(workload.labels, label)
        probed_at.append(time.time())
        producer.produce(workload.labels, f'{{"id": {tick}, "label": 1}}', partition=0)
        producer.poll(0)
    assert producer.flush() == 0
    assert time.time() - started < seconds + 2, "the producer did not keep the rate"
    return probed_at


def latency(broker, options):
    for client in options.clients:
        _latency(broker, client, options.seconds)


def _latency(broker, client, seconds):
    workload, shown_at = load(broker, 0), []
    with (
        tempfile.TemporaryDirectory() as folder,
        running_service(workload.config(client), folder) as service,
        ProcessPoolExecutor(1, get_context("spawn")) as pool,
    ):
        producing = pool.submit(produce_steadily, workload, seconds)
        while not producing.done() or len(shown_at) < len(producing.result()):
            if probes := _PROBES.search(service.get("/metrics")[1]):
                shown_at += [time.time()] * (int(float(probes[1])) - len(shown_at))
            time.sleep(0.05)
    delays = np.subtract(shown_at, producing.result())
    print(f"{len(delays)} labels at {RATE:,} events a second: median {np.median(delays):.2f} s")
    p99, most = np.quantile(delays, 0.99), _LONGEST_DELAY_S[client]
    judge(f"label produced to gauge changed on {client}, p99", p99, " s", at_most=most)


def scrape(broker, options):
    """Each scrape comes a random part of a cycle after a new commit."""
    workload, seconds, chance = load(broker, options.events), [], random.Random(0)
    deadline = time.monotonic() + options.seconds
    while time.monotonic() < deadline:
        config = workload.config(thresholds=85, version="value.version")
        with tempfile.TemporaryDirectory() as folder, running_service(config, folder) as service:
            while time.monotonic() < deadline or not seconds:
                committed = events_committed(service)
                while events_committed(service) == committed < workload.events:
                    time.sleep(0.05)
                time.sleep(chance.uniform(0, COMMIT_INTERVAL_S))
                started = time.perf_counter()
                text = service.get("/metrics")[1]
                taken = time.perf_counter() - started
                if events_committed(service) == workload.events:
                    break
                if (series := text.count("\nstreameval_")) >= 10_000:
                    seconds.append(taken)
        assert seconds, "the backlog was too short to scrape beside"
    median, p99 = np.quantile(seconds, [0.5, 0.99]) * 1000
    print(f"{len(seconds)} scrapes of {series:,} series while catching up: median {median:.0f} ms")
    print(f"the slowest: {max(seconds) * 1000:.0f} ms")
    judge("a scrape under full load, p99", p99, " ms", at_most=250)


def idle(broker, options):
    workload = load(broker, 20_000)
    for client in options.clients:
        config = workload.config(client)
        with tempfile.TemporaryDirectory() as folder, running_service(config, folder) as service:
            process = psutil.Process(service.process.pid)
            time.sleep(5)
            process.cpu_percent()
            service.get("/metrics")
            time.sleep(15)
            judge(f"idle on {client}, of a core", process.cpu_percent(), "%", at_most=3)
            judge(f"idle on {client}, resident", process.memory_info().rss / MB, " MB", at_most=150)
