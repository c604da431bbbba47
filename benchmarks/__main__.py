"""Starts real Kafka, loads it, and runs the benchmarks one after another."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import (
    alert_real,
    alert_simulation,
    causes,
    classes,
    connections,
    crowds,
    evaluate_scale,
    groups,
    importing,
    neighbours,
    periods,
    responsiveness,
    shapes,
    state_size,
    throughput,
    timeline,
)
from benchmarks.measuring import in_new_process
from tests.support.broker import running_broker

CLIENTS = ("kafka-python", "librdkafka")


def evaluate(broker, options):
    with tempfile.TemporaryDirectory() as folder:
        path = evaluate_scale.made_file(folder, "csv", options.events)
        # A child's peak memory starts at its parent's, and this process may have grown.
        holds = in_new_process(evaluate_scale.against_pandas, path, options.events, options.rounds)
    print("met" if holds else "MISSED")


BENCHMARKS = {
    "throughput": throughput.measure,
    "small-batches": throughput.small_batches,
    "scraped": throughput.scraped,
    "checkout": throughput.against_checkout,
    "flink": throughput.flink_against_checkout,
    "latency": responsiveness.latency,
    "scrape": responsiveness.scrape,
    "idle": responsiveness.idle,
    "idle-crowd": crowds.idle,
    "busy-crowd": crowds.catch_up,
    "rows": shapes.rows,
    "compressed": shapes.compressed,
    "partitions": shapes.partitions,
    "hot-ids": shapes.hot_ids,
    "neighbours": neighbours.measure,
    "periods": periods.measure,
    "fields": causes.catch_up,
    "classes": classes.measure,
    "connections": connections.measure,
    "evaluate": evaluate,
    "import": lambda _, options: importing.measure(5 * options.events),
    "restart": state_size.restart,
    "flatness": state_size.flatness,
    "growth": state_size.growth,
    "timeline": lambda *_: timeline.main([]),
    "real-streams": lambda *_: alert_real.main([]),
    "simulated-streams": lambda *_: alert_simulation.main(["--months", "4", "--runs", "20"]),
    "groups": lambda *_: groups.main([]),
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--events", type=int, default=2_000_000, help="in the usual backlog")
    parser.add_argument("--rounds", type=int, default=3, help="for each contender")
    parser.add_argument("--seconds", type=int, default=60, help="of steady load")
    parser.add_argument("--client", action="append", choices=CLIENTS, help="both by default")
    parser.add_argument("--checkout", type=Path, help="another checkout to race against")
    parser.add_argument(
        "--only", action="append", choices=throughput.CONTENDERS, metavar="CONTENDER"
    )
    options = parser.parse_args()
    options.clients = options.client or CLIENTS
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)!r}")
    if options.checkout and not (options.checkout / "streameval" / "__main__.py").exists():
        parser.error(f"{options.checkout} is not a checkout of streameval")
    with running_broker(heap_mb=1024) as broker:
        for name in options.names or BENCHMARKS:
            print(f"\n## {name}\n", flush=True)
            started = time.monotonic()
            BENCHMARKS[name](broker, options)
            print(f"({time.monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
