"""A quick look at every value and pair of values, hour by hour, for those worth a search."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streameval.core.causes.contrast import Sums, log_odds, shifted
from streameval.core.causes.slices import Column, Trials
from streameval.core.types import HOUR, Array, Floats, Ints, Mask

WINDOWS = (1, 2, 3, 8, 24, 48)
"""In hours: how far back the labels that are looked at together have come."""
_MOST_GROUPS = 320
"""Of all columns together. The work grows with its square."""
_RARE = 0.004
"""Values with a smaller share of the usual cases, and new ones, are looked at as one."""
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_LEAST_LOSS, _FEWEST_LOST = 0.4, 6
_LEAST_DEVIANCE = 26
"""These three are a little below what opens an incident, since the search finds a better slice."""


class Suspect(NamedTuple):
    """A slice that has just had a miss, and has lost many of its hits."""

    look: int
    cases: Trials
    """Its own, in the window that shows it best."""
    usual: float


def suspects(recent: Trials, usual: Trials, looks: Ints) -> Iterator[Suspect]:
    """At most one for each of some consecutive whole hours. Each sees only what came before it."""
    if recent.is_miss.sum() < _FEWEST_LOST:
        return
    groups = _Groups(usual)
    first, second = np.nonzero(np.triu(groups.together(recent.take(recent.is_miss))))
    hits, misses = (groups.together(usual.take(usual.is_miss == each)) for each in (False, True))
    overall = np.array([usual.rate])
    alone = _sums(hits.diagonal(), misses.diagonal(), usual).usual_rate(overall)
    prior = shifted(alone[first], (log_odds(alone[second]) - log_odds(overall)) * (first != second))
    rate = _sums(hits[first, second], misses[first, second], usual).usual_rate(prior)

    edges = np.arange(looks[0] - max(WINDOWS) * HOUR, looks[-1] + 1, HOUR)
    running = groups.by_hour(recent, edges, first, second)
    rate, ends = np.append(rate, overall).astype(np.float32), slice(max(WINDOWS), None)
    has_new_miss = np.diff(running[1], axis=0)[-len(looks) :] > 0
    best: dict[int, tuple[float, int, int]] = {}
    for window in WINDOWS:
        hits, misses = running[:, ends] - running[:, -window - len(looks) : -window]
        expected = (hits + misses) * rate
        kept = np.minimum(hits[:, -1:] / np.maximum(expected[:, -1:], 1e-9), 1)
        expected *= kept
        is_low = (hits < (1 - _LEAST_LOSS) * expected) & has_new_miss
        look, place = np.nonzero(is_low & (expected - hits >= _FEWEST_LOST * recent.weight.min()))
        if len(look):
            sums = _sums(hits[look, place], misses[look, place], recent)
            deviance = sums.deviance(rate[place] * kept[look, 0], sums)
            for each in np.flatnonzero(deviance >= _LEAST_DEVIANCE):
                own = float(deviance[each]), window, int(place[each])
                best[look[each]] = max(best.get(look[each], own), own)
    for number, (_, window, pair) in sorted(best.items()):
        end = int(looks[number])
        cases = recent.take((recent.known_at < end) & (recent.known_at >= end - window * HOUR))
        is_in = groups.members(cases)[:, [first[pair], second[pair]]].all(axis=1)
        yield Suspect(end, cases.take(np.asarray(is_in)), float(rate[pair]))


class _Groups:
    """Each column's levels in a few groups, chosen by the usual cases alone."""

    def __init__(self, usual: Trials) -> None:
        room = max(_MOST_GROUPS // len(usual.columns), len(_QUANTILES) + 3)
        self._of_level, self._count = [], 0
        for place, column in enumerate(usual.columns):
            shares = np.bincount(usual.levels[:, place], usual.weight, column.size)
            group = _grouped(column, shares / shares.sum(), room)
            self._of_level.append(group + self._count)
            self._count += int(group.max()) + 1

    def members(self, trials: Trials) -> Mask:
        """By case and group."""
        found, rows = np.zeros((len(trials), self._count), np.bool_), np.arange(len(trials))
        for place, group in enumerate(self._of_level):
            found[rows, group[trials.levels[:, place]]] = True
        return found

    def together(self, trials: Trials) -> Floats:
        """By two groups, the weight of the cases that are in both."""
        return _together(self.members(trials), trials.weight)

    def by_hour(self, trials: Trials, edges: Ints, first: Ints, second: Ints) -> Array:
        """By hits and misses, edge and pair of groups, the weight that was known before the edge.

        After the pairs comes the whole.
        """
        found = np.zeros((2, len(edges), len(first) + 1), np.float32)
        hour = edges.searchsorted(trials.known_at, side="right")
        key = np.where((hour > 0) & (hour < len(edges)), 2 * hour + trials.is_miss, 0)
        order, members = np.argsort(key, kind="stable"), self.members(trials)
        bounds, pairs = key[order].searchsorted(np.arange(2 * len(edges) + 1)), first * self._count
        pairs += second
        for own in np.flatnonzero(np.diff(bounds)[1:]) + 1:
            rows = order[bounds[own] : bounds[own + 1]]
            weight, sums = trials.weight[rows], found[own % 2, own // 2]
            sums[:-1], sums[-1] = _together(members[rows], weight).take(pairs), weight.sum()
        return found.cumsum(axis=1, out=found)


def _together(members: Mask, weight: Floats) -> Floats:
    scaled = members * np.sqrt(weight, dtype=np.float32)[:, None]
    return np.asarray(scaled.T @ scaled)


def _grouped(column: Column, shares: Floats, room: int) -> Ints:
    """Common values alone, many numbers by their quantiles, and all else in one group."""
    group, numbers = np.zeros(column.size, np.int64), len(column.numbers)
    is_common = shares >= _RARE
    if column.is_rounded or is_common[:numbers].sum() >= room:
        below = shares[:numbers].cumsum() - shares[:numbers] / 2
        group[:numbers] = 1 + (_QUANTILES * shares[:numbers].sum()).searchsorted(below)
        is_common[:numbers] = False
    common = np.argsort(-shares * is_common, kind="stable")[: min(is_common.sum(), room)]
    group[common] = group.max() + 1 + np.arange(len(common))
    return group


def _sums(hits: Array, misses: Array, like: Trials) -> Sums:
    """As if their cases had the mean weights of some others."""
    hit, miss = like.units
    return Sums(np.stack([hits, misses, hits * hit, misses * miss], dtype=np.float64).clip(0))
