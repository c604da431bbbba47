"""Past periods: the size and memory of a year's report, and open pages beside the counting."""

import resource
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import MB, in_new_process, judge
from tests.support.programs import eventually
from tests.support.service import STREAMEVAL, Service, fetch
from tests.support.topics import Topics

DAY = 86400
_PAGES, _PAGE_REFRESH_S = 20, 15


def _history(rows, days, classes, end):
    """A new version every week, and 100 shops."""
    chance = np.random.default_rng(0)
    at = np.sort(chance.integers(0, days * DAY, rows))
    label = chance.integers(0, classes, rows)
    given = np.where(chance.random(rows) < 0.85, label, chance.integers(0, classes, rows))
    score = np.abs(given.clip(max=1) - chance.uniform(0, 0.5, rows)).round(4)
    columns = {"id": np.arange(rows), "at": at + end - days * DAY, "version": at // (7 * DAY)}
    columns |= {"shop": chance.integers(0, 100, rows), "label": label, "given": given}
    return pd.DataFrame(columns | {"score": score})


def _peak_of(*arguments):
    subprocess.run([STREAMEVAL, *map(str, arguments)], check=True, capture_output=True)
    return 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def report(classes, rows=200_000):
    with tempfile.TemporaryDirectory() as name:
        table, page = Path(name) / "year.csv", Path(name) / "year.html"
        _history(rows, 364, classes, end=1_767_571_200).to_csv(table, index=False)
        answer = ["--score", "score"]
        if classes > 2:
            answer = ["--task", "multiclass", "--decision", "given"]
        columns = ["--label", "label", "--time", "at", "--model-version", "version"]
        options = [*answer, *columns, "--segment", "shop", "--html", page]
        peak = in_new_process(_peak_of, "evaluate", table, *options)
        print(f"A year of {rows:,} rows, 52 versions, 100 segment values and {classes} classes:")
        judge("  the report", page.stat().st_size / MB, " MB", at_most=5)
        judge("  memory", peak / MB, " MB", at_most=600)


def open_pages(broker, seconds, days=91):
    """Each page shows the timeline from another day on, and refreshes as the real one does."""
    topics, rows = Topics(broker), _history(100_000, days, 2, end=int(time.time()) - 60)
    paths = {"time": "value.at", "version": "value.version", "segments": {"shop": "value.shop"}}
    config = topics.config(predictions=paths, labels={"time": "value.at"}, windows=["all"])
    with tempfile.TemporaryDirectory() as name:
        service, table = Service(config, name), Path(name) / "history.csv"
        rows.to_csv(table, index=False)
        files = [f"{topic}={table}" for topic in (topics.predictions, topics.labels)]
        _peak_of("import", "--config", service.config_file, *files)
        with service:
            service.await_ready()
            _delays(service, topics, 0)
            alone = _delays(service, topics, seconds)
            stop, answered = threading.Event(), []
            for page in range(_PAGES):
                own = service, int(rows["at"].min()) + page * DAY, stop, answered
                threading.Thread(target=_refresh, args=own, daemon=True).start()
            beside = _delays(service, topics, seconds)
            stop.set()
    print(f"{_PAGES} open pages got {len(answered)} answers, with the statuses {set(answered)}")
    for what, without, with_pages in zip(("counting", "a scrape"), alone, beside, strict=True):
        print(f"  the slowest of {what}: {without:.2f} s alone, {with_pages:.2f} s beside them")
        judge(f"  the delay of {what}", with_pages - without, " s", at_most=1)


def _refresh(service, start, stop, answered):
    while not stop.is_set():
        for asked in (f"view?from={start}&", f"cohorts?from={start}&", "incidents?"):
            answered.append(fetch(f"http://{service.address}/api/v1/{asked}evaluation=fraud")[0])
        stop.wait(_PAGE_REFRESH_S)


def _delays(service, topics, seconds):
    """The longest that a prediction took to show in a scrape, and the longest scrape."""
    counting, scrapes, until = [], [], time.monotonic() + seconds

    def predictions():
        started = time.monotonic()
        lines = service.get("/metrics")[1].splitlines()
        scrapes.append(time.monotonic() - started)
        return [line for line in lines if line.startswith("streameval_events_total")]

    while not counting or time.monotonic() < until:
        before, now = predictions(), time.time()
        event = {"id": f"new {now}", "at": now, "score": 0.9, "version": "new", "shop": 1}
        topics.broker.produce(topics.predictions, [event])
        started = time.monotonic()
        eventually(lambda before=before: predictions() != before)
        counting.append(time.monotonic() - started)
    return max(counting), max(scrapes)


def measure(broker, options):
    for classes in (2, 200):
        report(classes)
    open_pages(broker, options.seconds)
