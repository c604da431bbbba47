"""The job of `streameval flink-sql` on a local Flink, and `streameval run` on its counts."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack

import psutil

from benchmarks.measuring import PeakMemory
from benchmarks.workload import Result
from tests.support.broker import Broker
from tests.support.flink_cluster import Cluster
from tests.support.programs import eventually
from tests.support.service import running_service

MOST_EVENTS = 900_000
"""It gets a workload of its own, to keep a round within minutes."""
WARM_UP = 0.25
"""The share of the events that is left out, while the JVM compiles."""
_STALL_S = 300


def events_counted(reader):
    lines = re.findall(r"^streameval_events_total{.*} (.*)$", reader.get("/metrics")[1], re.M)
    return sum(map(float, lines))


def steady_rate(reader, events, job):
    """From the first checkpoint past the warm-up to the one that holds all the events.

    Also gives the CPU seconds that the job's process would take for them all at that pace.
    """
    checkpoints = [(time.perf_counter(), 0, 0)]
    while checkpoints[-1][1] < events:
        time.sleep(0.5)
        if (counted := events_counted(reader)) > checkpoints[-1][1]:
            checkpoints.append((time.perf_counter(), counted, sum(job.cpu_times()[:2])))
        assert time.perf_counter() - checkpoints[-1][0] < _STALL_S, "the job has stalled"
    steady = [each for each in checkpoints if each[1] >= WARM_UP * events]
    assert len(steady) > 1, "too few events: they all fitted in one checkpoint"
    seconds, counted, cpu = (
        last - first for first, last in zip(steady[0], steady[-1], strict=True)
    )
    return counted / seconds, cpu * events / counted


def job_script(config_file, checkout):
    environment = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    command = [sys.executable, "-m", "streameval", "flink-sql", "--config", config_file]
    return subprocess.check_output(command, cwd=checkout, env=environment, text=True)


def run(workload, checkout=None):
    """Memory is that of the job manager, the task manager and the reader together. CPU time is
    the task manager's. With a `checkout`, this tree's service reads that one's job."""
    config, cores = workload.config(), os.cpu_count()
    topic = Broker(workload.bootstrap_servers).create_topic(cleanup_policy="compact")
    # The last checkpoint is awaited, so a longer interval would count idle time against Flink.
    config["evaluations"]["ads"]["flink"] = {"counts_topic": topic, "checkpoint_interval": "3s"}
    with ExitStack() as stack:
        cluster = stack.enter_context(
            Cluster(slots=cores, heap_mb=1024, managed_mb=512, tuned=True)
        )
        reader = stack.enter_context(
            running_service(config, stack.enter_context(tempfile.TemporaryDirectory()))
        )
        script = job_script(reader.config_file, checkout)
        # The Bloom filter is also set in deploy/flink/.
        cluster.submit(
            f"SET 'parallelism.default' = '{cores}';\n"
            "SET 'state.backend.rocksdb.use-bloom-filter' = 'true';\n" + script
        )
        cluster.start_task_manager()
        processes = cluster.job_manager, cluster.task_manager, reader.process
        peaks = [stack.enter_context(PeakMemory(process.pid)) for process in processes]
        job = psutil.Process(cluster.task_manager.pid)
        rate, cpu_seconds = steady_rate(reader, workload.events, job)

        # The windows show everything once T, which trails the job, has reached the last event.
        def settled():
            scrape = reader.scrape()
            newest = max(sample.value for sample in scrape.series("last_event_timestamp_seconds"))
            time.sleep(1)
            assert scrape.value("window_end_timestamp_seconds") >= newest
            return scrape.confusion(window="1d", model="click-rate")

        return Result(rate, sum(peak.bytes for peak in peaks), eventually(settled), cpu_seconds)
