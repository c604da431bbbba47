"""`streameval run`, with its state on disk."""

import json
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import psutil

from benchmarks.measuring import PeakMemory, disk_bytes
from benchmarks.workload import Result
from tests.support.programs import eventually
from tests.support.service import Service


def events_committed(service):
    """Of all evaluations. None until one is loaded. Cheaper for the service than a scrape."""
    assert service.process.poll() is None, service.log
    try:
        evaluations = json.loads(service.get("/api/v1/evaluations")[1])["evaluations"]
    except OSError:
        return None
    streams = [s for one in evaluations for s in one["pipeline"]["streams"].values()]
    return sum(stream["events"] for stream in streams) if streams else None


def current_scrape(service):
    """The first that has every committed event. Costly lines are rendered only now and then."""

    def has_all():
        scrape = service.scrape()
        assert scrape.total("events_total") == events_committed(service)
        return scrape

    return eventually(has_all, timeout_s=180)


def cpu_seconds(service):
    return sum(psutil.Process(service.process.pid).cpu_times()[:2])


def catch_up(service, events):
    """Waits until these further events are committed. Gives their rate and their CPU seconds.

    Both leave out the start-up: they are taken from the first commit that holds any of the events.
    """
    while (before := events_committed(service)) is None:
        time.sleep(0.05)
    while (first := events_committed(service)) == before:
        time.sleep(0.05)
    started, cpu, timed = time.perf_counter(), cpu_seconds(service), before + events - first
    assert timed > 0, "the backlog was too short to time"
    while (left := before + events - events_committed(service)) > 0:
        # Asking costs the service something, so ask often only near the end.
        expected_s = left * (time.perf_counter() - started) / max(timed - left, 1)
        time.sleep(min(max(expected_s / 2, 0.1), 2) if left < timed else 0.5)
    return timed / (time.perf_counter() - started), (cpu_seconds(service) - cpu) * events / timed


@contextmanager
def being_scraped(service, interval_s):
    """Asks for /metrics at this interval while the block lasts. A slow answer delays the next."""
    done = threading.Event()

    def scrape():
        while events_committed(service) is None:
            time.sleep(0.05)
        due = time.monotonic()
        while not done.wait(due - time.monotonic()):
            due = time.monotonic() + interval_s
            assert service.get("/metrics")[0] == 200

    with ThreadPoolExecutor(1) as pool:
        scraping = pool.submit(scrape)
        try:
            yield
        finally:
            done.set()
        scraping.result()


def from_checkout(config, folder, checkout):
    """The service of another checkout on this environment's libraries, or for None this tree's."""
    if checkout is None:
        return Service(config, folder)
    program, environment = (sys.executable, "-m", "streameval"), {"PYTHONPATH": str(checkout)}
    return Service(config, folder, program, cwd=checkout, env=os.environ | environment)


def run(
    workload,
    client="kafka-python",
    thresholds=101,
    prepare=None,
    checkout=None,
    config=None,
    scrape_interval_s=None,
):
    """Catches up on a workload, which every evaluation of `config` must count alike.

    `prepare` may fill the state folder first, with events of another model.
    """
    config = config or workload.config(client, thresholds)
    with tempfile.TemporaryDirectory() as folder:
        service = from_checkout(config, folder, checkout)
        if prepare:
            prepare(service.state_dir)
        with service, PeakMemory(service.process.pid) as peak:
            with being_scraped(service, scrape_interval_s) if scrape_interval_s else nullcontext():
                rate, cpu = catch_up(service, workload.events * len(config["evaluations"]))
            scrape = current_scrape(service)
            assert service.stop() == 0
        (confusion,) = {
            scrape.confusion(evaluation=name, window="1d", model="click-rate")
            for name in config["evaluations"]
        }
        return Result(rate, peak.bytes, confusion, cpu, disk_bytes(service.state_dir))
