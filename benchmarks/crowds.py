"""Many evaluations on the same two topics: idle, scraped, and catching up."""

import tempfile
import time
from functools import partial

import psutil

from benchmarks.contenders import service as contender
from benchmarks.measuring import MB, judge
from benchmarks.throughput import race
from benchmarks.workload import load
from tests.support.programs import eventually
from tests.support.scrape import Scrape
from tests.support.service import Service

IDLE, CATCHING_UP = 100, 30
_SCRAPE_INTERVAL_S = 15


def idle(broker, options):
    """A minute with its scrapes."""
    workload = load(broker, 2000)
    for client in options.clients:
        config = workload.fleet(IDLE, client)
        with tempfile.TemporaryDirectory() as folder, Service(config, folder) as service:
            process = psutil.Process(service.process.pid)
            _await_events(service, IDLE * workload.events)
            time.sleep(3)
            first_s, _ = _timed_scrape(service)
            process.cpu_percent()
            seconds = 0
            for _ in range(60 // _SCRAPE_INTERVAL_S):
                time.sleep(_SCRAPE_INTERVAL_S)
                taken, text = _timed_scrape(service)
                seconds = max(seconds, taken)
            share, files = process.cpu_percent(), process.num_fds()
            threads, resident = process.num_threads(), process.memory_info().rss
        scrape = Scrape(text)
        for name in config["evaluations"]:
            assert scrape.confusion(evaluation=name, window="1d") == workload.confusion
        print(f"{IDLE} idle evaluations on {client}: {threads} threads, {resident / MB:.0f} MB")
        judge("  of a core", share, "%", at_most=10)
        judge("  open files", files, at_most=300)
        judge(f"  the slowest scrape of {len(scrape.samples):,} series", seconds, " s", at_most=1)
        judge("  the first scrape", first_s, " s", at_most=1)


def catch_up(broker, options):
    workload = load(broker, options.events // 4)
    for client in options.clients:
        contenders = {
            f"{size} on {client}": partial(contender.run, config=workload.fleet(size, client))
            for size in (1, CATCHING_UP)
        }
        one, many = race(contenders, dict.fromkeys(contenders, workload), rounds=1).values()
        times = CATCHING_UP * one.rate / many.rate
        judge(f"the time of {CATCHING_UP} against one on {client}", times, at_most=10)
        judge("their memory", many.peak_bytes / MB, " MB", at_most=600)
        print(f"their CPU time: {many.cpu_seconds / one.cpu_seconds:.1f} times\n")


def _await_events(service, events):
    def has_all():
        time.sleep(1)
        return contender.events_committed(service) == events

    eventually(has_all)


def _timed_scrape(service):
    started = time.perf_counter()
    text = service.get("/metrics")[1]
    return time.perf_counter() - started, text
