"""What a series' own past says: the pattern of its week, and how far it strays from that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.series import Allowance, Series, Totals, odds, share_of
from streameval.core.types import DAY, HOUR, MINUTE, Array, Floats, Ints, Mask

WEEK_HOURS = 168
_CLEAR = 3.5
"""Standard errors by which a pattern or a spread must stand out, so that a calm stream has none."""
_SPREAD_LENGTHS = (5 * MINUTE, 20 * MINUTE, HOUR, 3 * HOUR, 8 * HOUR, DAY, 3 * DAY, 7 * DAY)
_FEWEST_PERIODS = 5
_BURSTS_LAST = 5 * MINUTE
"""What strays within this time is taken for bursts, and what strays more slowly for wandering."""
_WANDER_GROWTH = 3
"""Wandering adds at least this many times as much to eight hours' factor as to one hour's."""
_SURGE = 2
"""The multiple of a period's typical outcomes from which its bursts are taken to grow with it."""
_WANDER_SHARE = 0.5
"""The estimate takes log odds to be linear, which overstates a wide wandering by about this."""
_MOST_IN_AN_INCIDENT = 4
"""In variances: two standard deviations."""
_OUTLIERS, _OUTLIER_FACTOR = 2, 3
"""The largest residuals may be a fall that is not known yet, and count as thrice the next."""


@dataclass(frozen=True, eq=False)
class Dispersion:
    """How far each row's rate strays beyond chance, in periods of each length.

    Misses that come in bursts multiply the variance of chance. A level that wanders, as with the
    weather, adds a variance that no number of outcomes averages out.
    """

    lengths: Ints
    factors: Floats
    """Both together, as a multiple of the variance of chance in a typical period."""
    wander: Floats
    """The variance of the level's log odds."""
    sizes: Floats
    """The outcomes in a typical period."""

    @classmethod
    def none(cls, rows: int) -> "Dispersion":
        lengths = np.array([1, _BURSTS_LAST])
        return cls(lengths, np.ones((rows, 2)), np.zeros((rows, 2)), np.zeros((rows, 2)))

    def of(self, rows: Ints) -> "Dispersion":
        return Dispersion(self.lengths, self.factors[rows], self.wander[rows], self.sizes[rows])

    def factor(self, rows: Array | int, length: Array | int) -> Floats:
        return self._at(self.factors, rows, length)

    def allowance(self, rows: Array, length: Array, size: Floats) -> Allowance:
        """A period with far more outcomes than usual may hold a far larger burst."""
        surge = np.nan_to_num(ratio(size, _SURGE * self._at(self.sizes, rows, length)))
        bursts = 1 + (self.factor(rows, _BURSTS_LAST) - 1) * np.maximum(surge, 1)
        return Allowance(bursts, self._at(self.wander, rows, length))

    def _at(self, values: Floats, rows: Array | int, length: Array | int) -> Floats:
        known = np.log(self.lengths)
        place = np.asarray(np.interp(np.log(np.maximum(length, 1)), known, range(len(known))))
        below = np.minimum(place.astype(np.int64), len(known) - 2)
        beyond = place - below
        return np.asarray((1 - beyond) * values[rows, below] + beyond * values[rows, below + 1])


@dataclass(frozen=True, eq=False)
class Forecast:
    """What has been learned of some rows."""

    pattern: Floats | None
    """As `learn_pattern` gives it."""
    dispersion: Dispersion
    is_young: Mask
    """Whether too little is known of its days."""

    @classmethod
    def none(cls, rows: int) -> "Forecast":
        return cls(None, Dispersion.none(rows), np.ones(rows, np.bool_))

    def of(self, rows: Ints, *, of_misses: bool = False) -> "Forecast":
        """That of some rows, or of their share of misses."""
        pattern = None if self.pattern is None else self.pattern[rows] ** (-1 if of_misses else 1)
        return Forecast(pattern, self.dispersion.of(rows), self.is_young[rows])


def hour_of_week(time: Ints) -> Ints:
    return time // HOUR % WEEK_HOURS


def learn_pattern(series: Series, may_recur: Mask, ageing: Floats | None) -> Floats | None:
    """For each row and hour of the week, the factor on the odds. None if no row has a pattern.

    It is learned from the usual steps, and then again from those that `may_recur` too: a fall
    that comes back every weekend is a pattern, and one that came once makes none.
    """
    edges = series.edges
    first = int(np.argmax(np.diff(edges) <= HOUR))
    hours = edges[first:-1] // HOUR
    days = int(hours[-1] // 24 - hours[0] // 24) + 1
    if np.ptp(hours[series.lineage.count[:, first:].any(axis=0)].tolist() or [0]) < 24:
        return None
    starts = np.flatnonzero(np.diff(hours, prepend=hours[0] - 1))
    places = hours[starts] - hours[0] // 24 * 24

    def by_hour(steps: Floats) -> Floats:
        table = np.zeros((len(steps), days * 24))
        table[:, places] = np.add.reduceat(steps[:, first:], starts, axis=1)
        return table.reshape(-1, days, 24)

    hit, miss = (np.nan_to_num(each, nan=1)[:, None] for each in series.weights)
    hits, misses = series.lineage.hits / hit, series.lineage.misses / miss
    # A young step lacks some of its hits or misses, and an earlier level had more or fewer of them.
    # Thinning the others undoes that.
    for factor in (ageing, _earlier_levels(series)):
        if factor is not None:
            hits, misses = hits * np.minimum(1 / factor, 1), misses * np.minimum(factor, 1)
    weekday = (hours[0] // 24 + np.arange(days)) % 7
    effects = np.ones((len(hits), 7, 24))
    has_more = (may_recur & ~series.is_usual & (series.lineage.count > 0)).any()
    for wanted in (series.is_usual, may_recur)[: 1 + has_more]:
        own = by_hour(hits * wanted), by_hour(misses * wanted)
        effects *= _effect(*own, effects[:, weekday], group=None)[:, None, :]
        effects *= _effect(*own, effects[:, weekday], group=weekday)[:, :, None]
    if (effects == 1).all():
        return None
    size = own[0] + own[1]
    level = _level(*own, effects[:, weekday])
    mean = ratio(
        (size * share_of(level * effects[:, weekday])).sum(axis=(1, 2)), size.sum(axis=(1, 2))
    )
    centred = effects * level / odds(mean)[:, None, None]
    return np.nan_to_num(centred.reshape(-1, WEEK_HOURS), nan=1)


def _earlier_levels(series: Series) -> Floats | None:
    """By row and step, the odds of its own level as a factor on those of the present one."""
    if series.level_since is None:
        return None
    factors = np.ones(series.is_usual.shape)
    for row in np.flatnonzero(series.level_since[:, -1]).tolist():
        starts = np.unique(series.level_since[row, :-1])
        ends = np.append(starts[1:], series.end)
        levels = series.level(series.past, row, starts, ends).odds
        factors[row] = np.repeat(np.nan_to_num(levels / levels[-1], nan=1), ends - starts)
    return factors


def _level(hits: Floats, misses: Floats, known: Floats) -> Floats:
    """For each row, the odds that with the known effects give its hits."""
    level, size = np.ones((len(hits), 1, 1)), hits + misses
    total, seen = (each.sum(axis=(1, 2), keepdims=True) for each in (size, hits))
    for _ in range(3):
        expected = (size * share_of(level * known)).sum(axis=(1, 2), keepdims=True)
        level = level * _odds_ratio(seen, expected, total)
    return level


def _odds_ratio(hits: Floats, expected: Floats, size: Floats) -> Floats:
    return np.asarray(odds((hits + 0.5) / (size + 1)) / odds((expected + 0.5) / (size + 1)))


def _effect(hits: Floats, misses: Floats, known: Floats, group: Ints | None) -> Floats:
    """The factor of each hour of the day, or with each day's `group` that of each weekday.

    Groups must differ by clearly more than the days within one group do. Each is then shrunk
    toward no effect by how little is known of it.
    """
    size = hits + misses
    rate = share_of(_level(hits, misses, known) * known)
    sums = np.array([hits, size * rate, size, size * rate * (1 - rate)])
    if group is not None:
        sums = sums.sum(axis=3)[..., None] * (group[:, None] == np.arange(7))
    # What was seen on one day alone may have been a fault.
    sums = sums * ((sums[3] > 0).sum(axis=1, keepdims=True) > 1)
    seen, expected, total, variance = sums.sum(axis=2)
    excess, is_seen = sums[0] - sums[1], sums[3] > 0
    mean = np.nan_to_num(ratio(seen - expected, variance))
    within = np.nan_to_num(ratio((excess - mean[:, None] * sums[3]) ** 2, sums[3])).sum(axis=(1, 2))
    groups = (variance > 0).sum(axis=1)
    between_freedom = np.maximum(groups - 1, 1)
    within_freedom = np.maximum(is_seen.sum(axis=(1, 2)) - groups, 0)
    noise = np.maximum(within / np.maximum(within_freedom, 1), 1)
    between = (mean**2 * variance).sum(axis=1) / between_freedom
    doubt = np.sqrt(2 / between_freedom + 2 / np.maximum(within_freedom, 1))
    is_clear = (within_freedom > 0) & (between > noise * (1 + _CLEAR * doubt))
    spread = np.nan_to_num(ratio((between - noise) * between_freedom, variance.sum(axis=1)))
    signal = (is_clear * spread)[:, None] * variance
    return np.asarray(_odds_ratio(seen, expected, total) ** (signal / (signal + noise[:, None])))


def learn_dispersion(series: Series, step: int) -> Dispersion:
    """From how far past periods of each length were from what had been expected of them."""
    rows = np.arange(len(series.is_usual))[:, None]
    lengths = sorted({step, *_SPREAD_LENGTHS})
    counts = np.append(0, series.lineage.count.sum(axis=0, dtype=np.float64).cumsum())
    factors, chances, sizes = np.full((3, len(rows), len(lengths)), np.nan)
    factor, size = np.ones(len(rows)), np.zeros(len(rows))
    for place, length in enumerate(lengths):
        on_grid = np.flatnonzero(series.edges % length == 0)
        is_whole = (np.diff(series.edges[on_grid]) == length) & (np.diff(counts[on_grid]) > 0)
        start, end = on_grid[:-1][is_whole], on_grid[1:][is_whole]
        size = size * length / lengths[max(place - 1, 0)]
        if len(start) >= _FEWEST_PERIODS:
            found = _spread(series, rows, start, end, known_to_stray=factor > 1)
            factor, chances[:, place] = np.maximum(factor, found.factor), found.chance
            size = np.where(np.isnan(found.size), size, found.size)
        factors[:, place], sizes[:, place] = factor, size
    return Dispersion(np.array(lengths), *_told_apart(lengths, factors, chances), sizes)


def _told_apart(lengths: list[int], factors: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """The factors with all their bursts, and the wandering that explains the rest.

    Steps under an hour are held too briefly to show what is rare. So rare bursts are known by
    the hours' own excess, as far as that does not grow in longer periods.
    """
    short, hour, shift = map(lengths.index, (_BURSTS_LAST, HOUR, 8 * HOUR))
    wandering = (factors[:, shift] - factors[:, hour]) / (_WANDER_GROWTH - 1)
    bursts = np.maximum(factors[:, short], factors[:, hour] - wandering)[:, None]
    factors = np.where(np.arange(len(lengths)) < short, factors, np.maximum(factors, bursts))
    wander = _WANDER_SHARE * ratio(np.maximum(factors - bursts, 0), chances)
    wander[:, 0] = 0
    for place in range(1, len(lengths)):
        # With too few periods of this length, that of the shorter ones stands.
        is_unknown = np.isnan(wander[:, place])
        wander[is_unknown, place] = wander[is_unknown, place - 1]
    wander[:, :hour] = np.maximum(wander[:, :hour], wander[:, [hour]])
    return factors, wander


class _Spread(NamedTuple):
    """Of the past periods of one length. The last two are NaN with too few."""

    factor: Floats
    """Their variance over that of chance, where that is clearly over 1."""
    chance: Floats
    """The variance that chance gives the misses of a typical one."""
    size: Floats


def _spread(series: Series, rows: Ints, start: Ints, end: Ints, known_to_stray: Mask) -> _Spread:
    usual = series.usual_before(rows, start)

    def residuals(totals: Totals) -> tuple[Floats, Floats, Floats]:
        """Each period's squared standard score, the variance of its misses, and its size."""
        sample = totals.between(rows, start, end)
        rate = share_of(usual.odds * series.swing_of(totals, rows, start, end, sample.weight))
        hit, miss = (each[:, None] for each in series.weights)
        size = np.nan_to_num(ratio(sample.weight, (1 - rate) * hit + rate * miss))
        is_used = (size > 0) & (usual.size >= size)
        variance = np.where(is_used, size * rate * (1 - rate) * (1 + ratio(size, usual.size)), 0)
        return np.nan_to_num(ratio((size * (sample.rate - rate)) ** 2, variance)), variance, size

    def mean(squares: Floats, variance: Floats) -> Floats:
        """A period that expects under one miss says less, and its score has a long tail."""
        weight = np.minimum(variance, 1)
        return ratio((weight * squares).sum(axis=1), weight.sum(axis=1))

    squares, variance, size = residuals(series.past)
    weight = np.minimum(variance, 1)
    next_largest = np.partition(weight * squares, -_OUTLIERS - 1, axis=1)[:, -_OUTLIERS - 1, None]
    found = mean(np.fmin(squares, ratio(_OUTLIER_FACTOR * next_largest, weight)), variance)
    error = ratio(
        np.sqrt((weight**2 * np.nan_to_num(2 + ratio(1, variance))).sum(axis=1)), weight.sum(axis=1)
    )
    # Once shorter periods are known to stray, longer ones need no proof that they do.
    is_clear = (found > 1 + _CLEAR * error) | (known_to_stray & (found > 1))
    has_enough = (variance > 0).sum(axis=1) >= _FEWEST_PERIODS
    is_clear &= has_enough
    if is_clear.any() and not series.is_usual.all():
        # On a stream that strays, incidents may be its own tail. Left out, each would make the
        # next likelier. They are capped, so that one fault does not deafen the judge.
        squares, all_variance, _ = residuals(series.everything)
        capped = np.minimum(squares, _MOST_IN_AN_INCIDENT * found[:, None])
        found = np.fmax(found, mean(capped, all_variance))
    typical = (np.where(has_enough, mean(each, variance), np.nan) for each in (variance, size))
    return _Spread(np.where(is_clear, found * (1 + error), 1), *typical)
