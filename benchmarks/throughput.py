"""Catching up on a backlog: every contender in turn on the same topics, several times."""

import os
from collections import defaultdict
from dataclasses import replace
from functools import partial

from benchmarks.contenders import bare, flink, handwritten, river_rolling, service
from benchmarks.measuring import MB, in_new_process, judge
from benchmarks.workload import load, load_singly
from tests.support.broker import LocalBroker

BARE, OURS, OURS_FAST = "bare kafka-python", "streameval", "streameval on librdkafka"
FEW, MANY = "streameval, 11 thresholds", "streameval, 1,001 thresholds"
CONTENDERS = {
    BARE: bare.run,
    "bare librdkafka": partial(bare.run, client="librdkafka"),
    "hand-written": handwritten.run,
    "River": river_rolling.run,
    "Flink": flink.run,
    OURS: service.run,
    OURS_FAST: partial(service.run, client="librdkafka"),
    FEW: partial(service.run, thresholds=11),
    MANY: partial(service.run, thresholds=1001),
}


def race(contenders, workloads, rounds):
    """Checks every count, prints a table, and gives each contender's run of median speed.

    That run is given the highest peak of memory of them all.
    """
    results = defaultdict(list)
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(result := in_new_process(run, workloads[name]))
            if not name.startswith("bare"):
                assert result.confusion == workloads[name].confusion, f"{name} miscounted"
    typical = {
        name: replace(
            sorted(runs, key=lambda result: result.rate)[len(runs) // 2],
            peak_bytes=max(result.peak_bytes for result in runs),
        )
        for name, runs in results.items()
    }
    print("| contender | events a second | slowest to fastest | ratio | CPU an event | memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, runs in results.items():
        spread = " to ".join(f"{pick(result.rate for result in runs):,.0f}" for pick in (min, max))
        rate, peak = typical[name].rate, typical[name].peak_bytes
        ratio = rate / next(iter(typical.values())).rate
        seconds = typical[name].cpu_seconds
        cpu = f"{seconds * 1e6 / workloads[name].events:.1f} µs" if seconds else ""
        print(f"| {name} | {rate:,.0f} | {spread} | {ratio:.2f} | {cpu} | {peak / MB:.0f} MB |")
    print(f"\nThe machine's load average is {os.getloadavg()[0]:.1f}.")
    return typical


def measure(broker, options):
    contenders = {
        name: run for name, run in CONTENDERS.items() if not options.only or name in options.only
    }
    workloads = dict.fromkeys(contenders, load(broker, options.events))
    for name, most in {"River": river_rolling.MOST_EVENTS, "Flink": flink.MOST_EVENTS}.items():
        if name in contenders:
            workloads[name] = load(broker, min(most, options.events))
    runs = race(contenders, workloads, options.rounds)
    targets = [
        (OURS, BARE, 2.5),
        (OURS, "hand-written", 1),
        (OURS_FAST, BARE, 3),
        (MANY, FEW, 0.9),
    ]
    for name, other, least in targets:
        if name in runs and other in runs:
            judge(f"{name} against {other}", runs[name].rate / runs[other].rate, at_least=least)
    for name in (OURS, OURS_FAST):
        if name in runs:
            judge(f"the memory of {name}", runs[name].peak_bytes / MB, " MB", at_most=300)


def small_batches(_, options):
    """Each batch holds one record, as from a producer that sends each event as it happens."""
    contenders = {name: CONTENDERS[name] for name in (BARE, OURS)}
    with LocalBroker(heap_mb=512) as own:
        workloads = dict.fromkeys(contenders, load_singly(own, options.events // 2))
        theirs, ours = race(contenders, workloads, options.rounds).values()
    judge(f"{OURS} against {BARE}, at one record a batch", ours.rate / theirs.rate, at_least=2)


def scraped(broker, options):
    workload = load(broker, options.events)
    for client in options.clients:
        run = partial(service.run, client=client)
        contenders = {client: run, f"{client}, scraped": partial(run, scrape_interval_s=0.2)}
        calm, busy = race(contenders, dict.fromkeys(contenders, workload), options.rounds).values()
        judge(f"scraped five times a second on {client}", busy.rate / calm.rate, at_least=0.9)


def flink_against_checkout(broker, options):
    """This tree's Flink job beside that of another checkout."""
    if not options.checkout:
        print("left out: name the other checkout with --checkout")
        return
    workload = load(broker, min(options.events, flink.MOST_EVENTS))
    contenders = {
        f"the job of {options.checkout.name}": partial(
            flink.run, checkout=options.checkout.resolve()
        ),
        "the job of this tree": flink.run,
    }
    old, new = race(contenders, dict.fromkeys(contenders, workload), options.rounds).values()
    judge("the job's rate, against the other", new.rate / old.rate, at_least=0.8)


def against_checkout(broker, options):
    """This tree beside another checkout of streameval, such as the last release."""
    if not options.checkout:
        print("left out: name the other checkout with --checkout")
        return
    workload = load(broker, options.events)
    for client in options.clients:
        theirs, ours = f"{options.checkout.name} on {client}", f"this tree on {client}"
        contenders = {
            theirs: partial(service.run, client=client, checkout=options.checkout.resolve()),
            ours: partial(service.run, client=client),
        }
        old, new = race(contenders, dict.fromkeys(contenders, workload), options.rounds).values()
        judge(f"{ours}, catch-up against the other", new.rate / old.rate, at_least=0.95)
        for what, unit, values in (
            ("CPU", "µs", [run.cpu_seconds * 1e6 / workload.events for run in (old, new)]),
            ("disk", "bytes", [run.disk_bytes / workload.events for run in (old, new)]),
        ):
            print(f"{what} an event: {values[1]:.1f} {unit}, against {values[0]:.1f}", end="")
            print(f" (ratio {values[1] / values[0]:.2f})\n", flush=True)
