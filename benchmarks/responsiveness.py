"""How soon a label shows, how long a scrape takes under load, and what idling costs."""

import random
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from multiprocessing import get_context

import numpy as np
import psutil

from benchmarks.contenders.service import events_committed, from_checkout
from benchmarks.measuring import MB, judge
from benchmarks.workload import RATE, event_pairs, load
from streameval.service.loop import COMMIT_INTERVAL_S
from tests.support.broker import Broker
from tests.support.service import running_service

_PROBES = re.compile(r'^streameval_actual_positives\{.*model="probe".*window="1d"\} (\S+)$', re.M)
_TICKS_PER_SECOND = 20
_SCRAPE_INTERVAL_S = 15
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


@contextmanager
def _ready(config, checkout):
    with (
        tempfile.TemporaryDirectory() as folder,
        from_checkout(config, folder, checkout) as service,
    ):
        yield service.await_ready()


def _checkouts(options):
    """The other one if it is named, and then this tree, as None."""
    return [options.checkout.resolve(), None] if options.checkout else [None]


def _name(client, checkout):
    return f"{client} in {checkout.name}" if checkout else client


def latency(broker, options):
    for client in options.clients:
        for checkout in _checkouts(options):
            _latency(broker, client, checkout, options.seconds)


def _latency(broker, client, checkout, seconds):
    workload, shown_at = load(broker, 0), []
    with (
        _ready(workload.config(client), checkout) as service,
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
    name = _name(client, checkout)
    judge(f"label produced to gauge changed on {name}, p99", p99, " s", at_most=most)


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
    """They all idle at the same time, so that a machine that slows down slows each alike."""
    workload = load(broker, 20_000)
    with ExitStack() as stack:
        services = {
            _name(client, checkout): stack.enter_context(_ready(workload.config(client), checkout))
            for client in options.clients
            for checkout in _checkouts(options)
        }
        time.sleep(5)
        processes = {name: psutil.Process(each.process.pid) for name, each in services.items()}
        for process in processes.values():
            process.cpu_percent()
        for _ in range(max(options.seconds // _SCRAPE_INTERVAL_S, 1)):
            for service in services.values():
                service.get("/metrics")
            time.sleep(_SCRAPE_INTERVAL_S)
        for name, process in processes.items():
            judge(f"idle on {name}, of a core", process.cpu_percent(), "%", at_most=3)
            judge(f"idle on {name}, resident", process.memory_info().rss / MB, " MB", at_most=150)
