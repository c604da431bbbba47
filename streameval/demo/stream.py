"""The demo's events. Times are seconds since its start, negative for the history."""

import csv
import heapq
import random
from collections.abc import Callable, Iterator
from importlib.resources import files
from itertools import chain, count
from typing import Any, NamedTuple

PREDICTIONS, LABELS = "streameval-demo-predictions", "streameval-demo-labels"
READINGS, DIGITS = "streameval-demo-readings", "streameval-demo-digits"
HISTORY_S = 18 * 60
"""Enough to fill the longest window even where outcomes count only after the wait for labels."""
FAULT_START_S, FAULT_LENGTH_S, FAULT_PERIOD_S = 60, 120, 600
_SCANNER_FAULT_DELAY_S = 180
STUCK_START_S, _STUCK_LENGTH_S = 420, 60
_CASES_PER_SECOND, _DIGITS_PER_SECOND = 12, 8

_Case = dict[str, str]
_Records = Iterator[tuple[float, str, dict[str, Any]]]
"""One case's records: each one's delay, topic and value."""


class Event(NamedTuple):
    time: float
    serial: int
    topic: str
    value: dict[str, Any]


def in_fault(time: float) -> bool:
    """
    >>> [in_fault(time) for time in (-500, 30, 90, 200, 690)]
    [False, False, True, False, True]
    """
    return time >= FAULT_START_S and (time - FAULT_START_S) % FAULT_PERIOD_S < FAULT_LENGTH_S


def in_scanner_fault(time: float) -> bool:
    """It comes once the champion is mended."""
    return in_fault(time - _SCANNER_FAULT_DELAY_S)


def is_stuck(time: float) -> bool:
    """Whether the champion gives 0 for every case. It comes once the scanner is mended."""
    return time >= STUCK_START_S and (time - STUCK_START_S) % FAULT_PERIOD_S < _STUCK_LENGTH_S


def events(chance: random.Random) -> Iterator[Event]:
    """Of the tumour screen. Endless, in order of time."""
    return _played("scores.csv", _CASES_PER_SECOND, _screening, chance)


def digit_events(chance: random.Random) -> Iterator[Event]:
    """Of the digit reader, likewise."""
    return _played("digits.csv", _DIGITS_PER_SECOND, _reading, chance)


def _played(
    name: str,
    rate: int,
    records: Callable[[_Case, float, random.Random], _Records],
    chance: random.Random,
) -> Iterator[Event]:
    with files(__package__).joinpath(name).open() as file:
        cases = list(csv.DictReader(file))
    waiting: list[Event] = []
    serial = count()
    # Dealt like cards, since draws could by chance look like bursts, which slow the checks.
    rounds = (chance.sample(cases, len(cases)) for _ in count())
    for number, case in enumerate(chain.from_iterable(rounds)):
        now = number / rate - HISTORY_S
        for delay, topic, value in records(case, now, chance):
            heapq.heappush(waiting, Event(now + delay, next(serial), topic, value | {"id": number}))
        while waiting and waiting[0].time <= now:
            yield heapq.heappop(waiting)


def _screening(case: _Case, now: float, chance: random.Random) -> _Records:
    champion = "0" if is_stuck(now) else case["champion_in_fault" if in_fault(now) else "champion"]
    features = {"lab": case["lab"]} | {name: float(case[name]) for name in ("radius", "texture")}
    for model, version, score in ("champion", 7, champion), ("challenger", 1, case["challenger"]):
        value = {"model": model, "version": version, "score": float(score), "size": case["size"]}
        yield 0, PREDICTIONS, value | {"features": features}

    # Labels come late, and a few come never, twice, or wrong at first.
    truth, other = ("malignant", "benign") if case["malignant"] == "1" else ("benign", "malignant")
    fates = [[truth], [], [truth, truth], [other, truth]]
    delay = 0.0
    for diagnosis in chance.choices(fates, weights=[92, 5, 2, 1])[0]:
        delay += chance.lognormvariate(1.5, 0.6)
        yield delay, LABELS, {"diagnosis": diagnosis}


def _reading(case: _Case, now: float, chance: random.Random) -> _Records:
    thousandths = case["in_fault" if in_scanner_fault(now) else "scores"].split()
    yield 0, READINGS, {"scores": [int(each) / 1000 for each in thousandths], "ink": case["ink"]}
    yield chance.lognormvariate(1.5, 0.6), DIGITS, {"digit": int(case["digit"])}
