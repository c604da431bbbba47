"""A healthy evaluation beside a heavy one, while two real Prometheus servers scrape them."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.contenders.service import cpu_seconds
from benchmarks.measuring import MB, PeakMemory, judge
from tests.support.heavy import SHAPES, Heavy
from tests.support.prometheus import running_prometheus
from tests.support.service import Service
from tests.support.topics import Topics

_INTERVAL_S = 5


def measure(broker, options):
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            _beside(broker, shape, Path(folder), options.seconds)


def _beside(broker, shape, folder, seconds):
    """Both get events all along. Each server scrapes every 5 s, with a timeout of 5 s."""
    healthy, heavy = Topics(broker), Heavy(broker, shape)
    heavy.send(10_000)
    config = healthy.config()
    config["evaluations"]["heavy"] = heavy.evaluation
    with ExitStack() as stack:
        service = stack.enter_context(Service(config, folder)).await_ready()
        peak, servers = stack.enter_context(PeakMemory(service.process.pid)), []
        for side in (folder / "a", folder / "b"):
            side.mkdir()
            servers.append(
                stack.enter_context(running_prometheus([service.address], side, f"{_INTERVAL_S}s"))
            )
        started, cpu = time.monotonic(), cpu_seconds(service)
        while time.monotonic() < started + seconds:
            healthy.predict([heavy.sent])
            healthy.label([heavy.sent])
            heavy.send(200)
            time.sleep(1)
        share = (cpu_seconds(service) - cpu) / (time.monotonic() - started)

        def values(query):
            return [value for server in servers for _, value in server.query(query)]

        def age_s(evaluation):
            ends = f'streameval_window_end_timestamp_seconds{{evaluation="{evaluation}"}}'
            return max(values(f"max_over_time((timestamp({ends}) - {ends})[{seconds // 2}s:1s])"))

        scrapes, succeeded = (sum(values(f"{how}_over_time(up[1h])")) for how in ("count", "sum"))
        series, dropped = (
            max(values("scrape_samples_scraped")),
            max(values("streameval_dropped_series")),
        )
        print(f"{shape}: {series:,.0f} series, {dropped:,.0f} dropped, {share:.0%} of a core")
        judge(f"  failed scrapes of {scrapes:.0f}", scrapes - succeeded, at_most=0)
        slowest_s = max(values("max_over_time(scrape_duration_seconds[1h])"))
        print(f"  the slowest, with the time that Prometheus takes to store it: {slowest_s:.1f} s")
        judge("  the age of the healthy one's numbers", age_s("fraud"), " s", at_most=15)
        print(f"  the age of the heavy one's: {age_s('heavy'):.0f} s")
        judge("  memory", peak.bytes / MB, " MB", at_most=600)
