"""How often the checks page for nothing, and how soon they page for a real fall.

    python -m benchmarks.alert_simulation [--months 12] [--runs 40] [--seed 1] [--only NAME ...]

It drives the service's own judge, from a cold start. Settings are the defaults, except that the
Poisson streams, whose recall is 0.90, have a floor of 0.87.
"""

import argparse
from functools import partial
from itertools import accumulate

import numpy as np

from benchmarks.alert_streams import (
    A_DAY,
    AN_HOUR,
    START,
    STEP,
    Stream,
    judged,
    pages,
    positives,
    spells,
)
from streameval.core.timeline.cells import Cell
from streameval.core.types import DAY, HOUR, MINUTE

HEALTHY, FLOOR = 0.90, {"alerts": {"min_recall": 0.87}}
RATES = (60, 300, 30_000)
# A run starts with no history, so that its false pages include those of learning.
MONTHS_A_RUN = 2
DAYS_BEFORE_FALL = 7


def steady(rng, per_hour, steps):
    return positives(rng, per_hour, np.full(steps, HEALTHY))


def wandering(rng, per_hour, steps):
    """Recall drifts with a standard deviation of 0.01, and forgets in about an hour."""
    memory = np.exp(-1 / AN_HOUR)
    shocks = rng.normal(0, 0.01 * np.sqrt(1 - memory**2), steps).tolist()
    drift = np.array(list(accumulate(shocks, lambda last, shock: memory * last + shock)))
    return positives(rng, per_hour, HEALTHY + drift)


def nights(rng, per_hour, steps):
    """Recall is 0.80 from 22:00 to 06:00 and 0.92 by day. The stream starts at any hour."""
    hour = (np.arange(steps) // AN_HOUR + rng.integers(24)) % 24
    return positives(rng, per_hour, np.where(hour < 8, 0.80, 0.92))


def weekends(rng, per_hour, steps):
    return positives(rng, per_hour, np.where(np.arange(steps) // A_DAY % 7 >= 5, 0.80, 0.92))


def bursts(rng, per_hour, steps):
    """Misses come together, in bursts of a geometric size with a mean of 5."""
    stream = steady(rng, per_hour, steps)
    count = rng.poisson(per_hour / AN_HOUR * (1 - HEALTHY) / 5, steps)
    stream.cells[Cell.FN] = np.where(
        count > 0, count + rng.negative_binomial(count.clip(1), 0.2), 0
    )
    return stream


def attacks(rng, per_hour, steps, *, tail=1.5, share=1.0):
    """This share of the positives comes in attacks of up to ten minutes, whose sizes follow
    Pareto's law with a mean of about 5. One attack in ten is missed whole."""
    stream = steady(rng, per_hour * (1 - share), steps)
    count = rng.poisson(per_hour * share / AN_HOUR * steps / 5)
    size = (
        np.ceil(4.5 * (tail - 1) / tail * (1 + rng.pareto(tail, count))).clip(max=2000).astype(int)
    )
    attack = np.repeat(np.arange(count), size)
    lasts = rng.integers(1, 21, count)[attack]
    step = rng.integers(steps, size=count)[attack] + rng.integers(lasts)
    is_missed = (rng.random(count) > HEALTHY)[attack]
    for cell, own in ((Cell.TP, ~is_missed), (Cell.FN, is_missed)):
        stream.cells[cell] += np.bincount(step[own], minlength=steps)[:steps]
    return stream


def daily_mix(rng, per_hour, steps):
    """Values with recalls of 0.92 and 0.82. The second's share swings from 2% to 38% each day."""
    share = 0.2 + 0.18 * np.sin(2 * np.pi * np.arange(steps) / A_DAY)
    return positives(rng, per_hour * np.array([1 - share, share]), np.array([[0.92], [0.82]]))


def daily_batch(rng, per_hour, steps):
    """A day's labels come within two minutes, sorted so that all the misses come first or last."""
    stream, misses_first = steady(rng, per_hour, steps), rng.integers(2, size=steps // A_DAY + 1)

    def delay(step, *, is_miss):
        turn = misses_first[step // A_DAY] != is_miss
        return (A_DAY - step % A_DAY + 2 * turn + step % 2) * STEP

    stream.delays = {Cell.TP: partial(delay, is_miss=False), Cell.FN: partial(delay, is_miss=True)}
    return stream


def slow_misses(rng, per_hour, steps):
    """Catches are labelled in about an hour, and misses in about a week. From the third week on
    there is five times the traffic."""
    volume = np.where(np.arange(steps) >= 14 * A_DAY, 5, 1)
    stream = positives(rng, per_hour * volume, np.full(steps, HEALTHY))
    stream.delays = {
        cell: lambda step, mean=mean: (rng.gamma(4, mean / 4, len(step))).astype(np.int64)
        for cell, mean in ((Cell.TP, HOUR), (Cell.FN, 7 * DAY))
    }
    return stream


def many_values(rng, per_hour, steps):
    """100 values whose shares follow Zipf's law, with recalls from 0.85 to 0.95."""
    shares = 1 / np.arange(1, 101)[:, None]
    recall = np.resize([0.9, 0.95, 0.85], (100, 1)) * np.ones(steps)
    return positives(rng, per_hour * shares / shares.sum(), recall)


def false_figures(rng, per_hour, options, title, traffic, settings=None, share=1, **counted):
    """`after` leaves out the first days, and `wanted` picks the severity."""
    runs, steps = max(options.months // share // MONTHS_A_RUN, 1), MONTHS_A_RUN * 30 * A_DAY
    after, found = counted.pop("after", 0), 0
    for _ in range(runs):
        report = judged(traffic(rng, per_hour, steps), **settings or {})
        found += sum(each.detected_at > START + after for each in pages(report, **counted))
    return {title: found / (runs * (MONTHS_A_RUN - after / DAY / 30))}


def timings(runs, hours, make, wanted="critical", **settings):
    """For each run: minutes to detect, minutes to resolve, the start's error, and the pages.

    `make` takes the hours before the fault, and gives the stream.
    """
    results = []
    for run in range(runs):
        before = 24 * DAYS_BEFORE_FALL + (run * 7.31) % 24
        began = START + round(before * AN_HOUR) * STEP
        found = [
            i for i in pages(judged(make(before), **settings), wanted) if i.detected_at > began
        ]
        if not found:
            results.append((np.inf, np.nan, np.nan, 0))
            continue
        resolved = max(incident.resolved_at or np.inf for incident in found) - hours * HOUR
        times = found[0].detected_at - began, resolved - began, abs(found[0].since - began)
        results.append((*(time / MINUTE for time in times), len(found)))
    return np.array(results).T


def fall_figures(rng, per_hour, options, fallen_to, hours, share=1):
    def make(before):
        after = 1 + 900 / per_hour
        return positives(
            rng, per_hour, spells((before, HEALTHY), (hours, fallen_to), (after, HEALTHY))
        )

    detect, resolve, error, paged = timings(options.runs // share, hours, make, **FLOOR)
    return {
        f"median minutes to detect a fall to {fallen_to:.2f}": np.median(detect),
        "... median error of its start, in minutes": np.nanmedian(error),
        f"... mean pages, if it lasts {hours} hours": np.mean(paged),
        "... median minutes to resolve after it": np.nanmedian(resolve),
    }


def precision_falls(rng, options):
    """Of 100 predictions an hour, 10 are caught positives. Then false alarms rise 36-fold."""

    def make(before):
        precision = spells((before, 0.9), (12, 0.2))
        hits = np.full(len(precision), 10 / AN_HOUR)
        cells = {Cell.TP: hits, Cell.FN: hits / 9, Cell.FP: hits * (1 - precision) / precision}
        return Stream({cell: rng.poisson(rate) for cell, rate in cells.items()})

    detect = timings(options.runs // 2, 12, make)[0]
    return {
        "precision falls from 0.9 to 0.2: median and most minutes": (
            np.median(detect),
            detect.max(),
        )
    }


def flag_rate_falls(rng, options):
    def make(before):
        rate, made = spells((before, 0.02), (4, 0.004)), 3000 / AN_HOUR
        return Stream(
            {Cell.FLAGGED: rng.poisson(made * rate), Cell.PASSED: rng.poisson(made * (1 - rate))}
        )

    detect = timings(options.runs // 2, 4, make, wanted="warning")[0]
    return {"the flag rate falls from 2% to 0.4%: the same": (np.median(detect), detect.max())}


def decay(rng, options):
    found = []
    for per_hour in np.resize([60, 300], max(options.runs // 10, 2)):
        weeks = np.arange(16 * 7 * A_DAY) / (7 * A_DAY)
        report = judged(positives(rng, per_hour, 0.92 - 0.01 * weeks))
        warnings = pages(report, "warning")
        lost = (warnings[0].detected_at - START) / (7 * DAY) if warnings else np.inf
        found.append((lost, len(warnings), len(pages(report))))
    lost, warned, paged = np.array(found).T
    return {
        "recall loses a point a week: median and most lost by the warning": (
            np.median(lost),
            lost.max(),
        ),
        "... mean warnings and pages in 16 weeks": (warned.mean(), paged.mean()),
    }


def false(title, traffic, **more):
    return partial(false_figures, title=title, traffic=traffic, **more)


BY_RATE = {
    "steady": false("false pages a month", steady, settings=FLOOR),
    "wander": false("... if recall wanders by 0.01", wandering, settings=FLOOR),
    "mix": false("... if the mix follows the day", daily_mix, settings=FLOOR, share=3),
    "batch": false("... if labels come in a daily batch", daily_batch, settings=FLOOR, share=3),
    "nights": false("... at 0.80 by night and 0.92 by day", nights),
    "weekends": false("... at 0.80 at weekends, after the second", weekends, after=14 * DAY),
    "bursts": false("... if misses come in bursts", bursts),
    "attacks": false("... if all positives come in attacks", attacks),
    "some-attacks": false("... if a fifth do", partial(attacks, share=0.2)),
    "slow-misses": false(
        "... if misses are labelled a week later", slow_misses, settings={"label_wait": "30d"}
    ),
    "segments": false(
        "false warnings among 100 segment values", many_values, share=6, wanted="warning"
    ),
    "small": partial(fall_figures, fallen_to=0.8, hours=12),
    "large": partial(fall_figures, fallen_to=0.3, hours=3, share=2),
}
OTHERS = {"precision": precision_falls, "flag-rate": flag_rate_falls, "decay": decay}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--months", type=int, default=12)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rates", type=int, nargs="+", default=RATES)
    parser.add_argument("--only", nargs="+", choices=BY_RATE | OTHERS, default=BY_RATE | OTHERS)
    options = parser.parse_args(arguments)

    print("| positives an hour |", " | ".join(f"{rate:,}" for rate in options.rates), "|")
    print("| --- |" + " ---: |" * len(options.rates))
    for number, (name, scenario) in enumerate((BY_RATE | OTHERS).items()):
        if name not in options.only:
            continue
        rng = np.random.default_rng([options.seed, number])
        if name in OTHERS:
            rows = scenario(rng, options)
        else:
            columns = [scenario(rng, rate, options) for rate in options.rates]
            rows = {title: [column[title] for column in columns] for title in columns[0]}
        for title, cells in rows.items():
            print(f"| {title} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
