"""The evidence that a rate has fallen under its target.

It is one statistic: a period's binomial log-likelihood ratio, divided by how far such periods are
known to stray. On a calm stream the divisor is 1.
"""

from dataclasses import dataclass, fields, replace
from itertools import pairwise

import numpy as np

from streameval.core.bounds import ratio
from streameval.core.checks.check import Form
from streameval.core.checks.forecast import Dispersion
from streameval.core.checks.periods import Periods
from streameval.core.checks.rushes import LONGEST_RUSH, rushes
from streameval.core.checks.series import (
    Allowance,
    Sample,
    Series,
    Usual,
    between,
    divergence,
    odds,
    running,
    share_of,
)
from streameval.core.classes import macro_average
from streameval.core.types import DAY, HOUR, Array, Floats, Ints, Mask

_MONTH = 30 * DAY
_BAR = 4.0
"""The evidence that a period of a month needs. Shorter ones are more chances to be wrong, and each
needs the logarithm of their number more."""
_SINGLE_LOOK_BAR = 1.92
"""For outcomes that are judged only once: the edge of a 95% interval."""
UNDER_TARGET = 3.0
"""However unusual a period is, it takes this much to say that it is under the target too."""
_HEADROOM = 1.4
"""The usual rate counts only up to this factor on the odds above the target. Otherwise a fall
from far above the target to just above it would open an incident by chance."""
_COLLAPSE = 0.25
"""Under this share of its target, wandering is ever less of an excuse for recall. It stays one for
precision, whose hits do vanish on a day with no positives."""
_LEAD_UP = 8
"""The time before a fall is this many times its length, so that it is the better known."""
_FIRST_DAYS_DROP = 0.15
"""Until two days are known, a smaller drop may be an ordinary night."""
_FEWEST_MISSES = 8
"""A handful in a row can be one event, however rare misses are."""
_WEEK, _FEW_OUTCOMES = 7 * DAY, 200
"""A drop is looked for in longer periods only while they hold few outcomes. Else it is decay."""
_SHORTEST_DECAY, LONGEST_DECAY = 9 * DAY, 14 * DAY
_LEVELS_TRIED, _FIRM = 96, 200
_PART_PRIOR = 10
"""A part with fewer earlier outcomes than this is mostly expected to do as the whole did."""
_AT_ONCE = 250_000


@dataclass(frozen=True, eq=False)
class Falls:
    """Periods of a series' rows that may be falls."""

    row: Ints
    start: Ints
    end: Ints
    limit: Floats
    """As a share of hits, if it is a bound."""
    usual_odds: Floats
    """NaN, with a size of 0, where nothing came before."""
    usual_size: Floats

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, wanted: Array) -> "Falls":
        return Falls(*(getattr(self, each.name)[wanted] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Weighed:
    """Falls with their outcomes, and the rates that were expected and required of them."""

    sample: Sample
    swing: Floats
    usual: Floats
    target: Floats

    @property
    def healthy(self) -> Floats:
        return np.fmax(self.usual, self.target)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Weighs the periods of a series against objectives of one form."""

    series: Series
    form: Form
    dispersion: Dispersion
    is_young: Mask
    """For each row, whether too little is known of its days."""
    accepted_since: Ints
    """For each row, the edge from which its first weeks count."""
    rivals: int
    """How many rows share one allowance for false incidents."""
    step: int
    misses_are_positives: bool
    """Someone can add many of those at once."""
    single_look: bool = False

    def candidates(self, rows: Ints, limits: Floats, earliest: Ints, periods: Periods) -> Falls:
        """The periods that a quick bound cannot rule out. Nearly all the time goes here."""
        series, found = self.series, []
        if self.form is Form.DECAY:
            is_long = series.edges[periods.end] - series.edges[periods.start] >= _SHORTEST_DECAY
            periods = Periods(periods.start[is_long], periods.end[is_long])
        pieces = len(rows) * len(periods.start) // _AT_ONCE + 1
        for some in np.array_split(np.arange(len(rows)), min(pieces, len(rows))):
            own = self._with_highest_target(rows[some], limits[some])
            hits, required, weight, count = between(own, np.arange(len(some))[:, None], *periods)
            # The chi-square is never under the log-likelihood ratio.
            gap = np.maximum(required - hits, 0)
            possible = count * gap**2 > self._under_target * required * (weight - required)
            place, period = np.nonzero(possible & (periods.start >= earliest[some, None]))
            found.append((some[place], period))
        place, period = map(np.concatenate, zip(*found, strict=True))
        start = periods.start[period]
        usual = self.usual(rows[place], start)
        return Falls(rows[place], start, periods.end[period], limits[place], *usual)

    def _with_highest_target(self, rows: Ints, limits: Floats) -> Floats:
        """Running totals of the hits, the most that a target requires, weights and counts."""
        series, level = self.series, odds(limits)
        if self.form is not Form.BOUND:
            starts = np.unique(np.linspace(0, series.end, _LEVELS_TRIED).astype(np.int64))
            usual = self.usual(*np.broadcast_arrays(rows[:, None], starts))
            # A level from few outcomes counts for little, and may be far too high.
            is_firm = usual.size >= np.minimum(usual.size.max(axis=1, keepdims=True), _FIRM) / 2
            highest = np.fmax.reduce(np.where(is_firm, usual.odds, 0), axis=1)
            level = self._target_odds(highest, limits)
        swing = 1 if series.swing is None else series.swing[rows]
        steps = Sample(series.steps.sums[:, rows])
        required = steps.weight * share_of(level[:, None] * swing)
        return running(np.array([steps.hits, required, steps.weight, steps.count]))

    def _target_odds(self, usual: Floats, limit: Floats) -> Floats:
        """With the pattern taken out, so a hard hour has as much to lose in its odds."""
        match self.form:
            case Form.BOUND:
                return odds(limit)
            case Form.FACTOR:
                return usual / limit
        return odds(share_of(usual) - limit)

    def usual(self, rows: Ints, starts: Ints) -> Usual:
        if self.form is not Form.DECAY:
            return self.series.usual_before(rows, starts)
        distinct, place = np.unique(rows, return_inverse=True)
        first, end = self.series.first_weeks(distinct, self.accepted_since[distinct])
        is_later = starts >= end[place]
        level, size = (each[place] for each in first)
        return Usual(np.where(is_later, level, np.nan), size * is_later)

    def weigh(self, falls: Falls) -> Weighed:
        series, period = self.series, (falls.row, falls.start, falls.end)
        sample = series.own.between(*period)
        swing = series.swing_of(series.own, *period, sample.weight)
        usual = share_of(falls.usual_odds * swing)
        target = share_of(self._target_odds(falls.usual_odds, falls.limit) * swing)
        return Weighed(sample, swing, usual, target)

    def strength(self, falls: Falls) -> Floats:
        """By how much each fall's evidence passes its bar. Under 0 it proves nothing."""
        weighed = self.weigh(falls)
        strength = self._evidence(falls, weighed) - self.bar(falls)
        if self.misses_are_positives and not self.single_look and (strength >= 0).any():
            for row in np.unique(falls.row[strength >= 0]).tolist():
                own = np.flatnonzero((falls.row == row) & (strength >= 0))
                left = self._without_attacks(falls[own], row) - self.bar(falls[own])
                strength[own] = np.minimum(strength[own], left)
        return strength

    def _without_attacks(self, falls: Falls, row: int) -> Floats:
        """One row's evidence outside its rushes, or what goes on through every third of a period
        that is longer than a rush."""
        series, weighed, length = self.series, self.weigh(falls), self._length(falls)
        usual_rate = float(np.median(weighed.healthy))
        is_rush = rushes(series, row, int(falls.start.min()), usual_rate, self.step)
        calm = running(series.steps.sums[:, [row]] * ~is_rush)
        sample = Sample(between(calm, 0, falls.start, falls.end))
        outside = self._evidence(falls, replace(weighed, sample=sample))
        cuts = series.edges.searchsorted(
            series.edges[falls.start] + length * np.arange(4)[:, None] // 3
        )
        thirds = [replace(falls, start=start, end=end) for start, end in pairwise(cuts)]
        weakest = np.min(
            [self._evidence(third, self.weigh(third), whole=falls) for third in thirds], axis=0
        )
        is_long = length >= 2 * LONGEST_RUSH * self.step
        return np.asarray(np.maximum(outside, 3 * weakest * is_long))

    def _evidence(self, falls: Falls, weighed: Weighed, whole: Falls | None = None) -> Floats:
        """Against the target itself, or against the usual rate if that is more.

        A piece of a `whole` period is allowed what that is.
        """
        if self.form is Form.FACTOR:
            # A past with next to no flags says little of their odds, however long it was.
            usual = share_of(falls.usual_odds)
            error = np.sqrt(ratio(1, falls.usual_size * usual * (1 - usual)))
            weighed = self.weigh(replace(falls, usual_odds=falls.usual_odds * np.exp(-error)))
        sample, least = weighed.sample, self.series.weights.of(falls.row)
        length = self._length(whole or falls)
        size = sample.size(weighed.target, least)
        allowed = self.dispersion.allowance(falls.row, length, size)
        if self.form in (Form.BOUND, Form.DECAY):
            # A whole week under a target is a fact, whatever the weather.
            hourly = self.dispersion.factor(falls.row, HOUR)
            bursts = np.where(length >= _WEEK, hourly, allowed.bursts)
            allowed = Allowance(bursts, np.where(length < _WEEK, allowed.wander, 0.0))
        if self.misses_are_positives:
            left = np.fmin(ratio(sample.rate, _COLLAPSE * weighed.target), 1)
            allowed = allowed._replace(wander=allowed.wander * left)
        # The usual rate is an estimate too, so a period counts for no more than its past does.
        doubt = 1 + np.nan_to_num(ratio(size, falls.usual_size), nan=np.inf)
        under = sample.evidence(weighed.target, least, allowed)
        under /= 1 if self.form is Form.BOUND else doubt
        healthy = weighed.healthy
        if self.form in (Form.BOUND, Form.DROP):
            healthy = np.minimum(healthy, share_of(odds(weighed.target) * _HEADROOM))
        unusual = sample.evidence(healthy, least, allowed) / doubt * (under >= self._under_target)
        found = under if self.single_look else np.maximum(under, unusual)
        return np.asarray(found if whole else found * self._is_allowed(falls, weighed, size))

    def is_clearly_under(self, falls: Falls) -> Mask:
        """Whether falls that another objective has proven are under this one's target too."""
        weighed, least = self.weigh(falls), self.series.weights.of(falls.row)
        allowed = self.dispersion.allowance(falls.row, self._length(falls), weighed.sample.count)
        is_under = weighed.sample.evidence(weighed.target, least, allowed) >= UNDER_TARGET
        return np.asarray(is_under & (weighed.sample.rate < falls.limit))

    def is_worse_than_rest(self, falls: Falls, whole: Ints) -> Mask:
        """Whether a part is under the rest of its version, and for a drop also fell further."""
        series, weighed = self.series, self.weigh(falls)
        rest = series.own.between(whole, falls.start, falls.end) - weighed.sample
        since = series.level_start(falls.row, falls.start)
        own_before = series.past.between(falls.row, since, falls.start)
        rest_before = series.past.between(whole, since, falls.start) - own_before
        rest_moved = np.fmin(odds(rest.rate) / odds(rest_before.rate), 1)
        in_step = share_of(odds(own_before.rate) * rest_moved)
        expected = {Form.BOUND: rest.rate, Form.FACTOR: in_step + 0 * rest.rate}.get(
            self.form, np.minimum(rest.rate, in_step)
        )
        least = series.weights.of(falls.row)
        size, rest_size = (each.size(expected, least) for each in (weighed.sample, rest))
        pooled = ratio(size * weighed.sample.rate + rest_size * expected, size + rest_size)
        apart = size * divergence(weighed.sample.rate, pooled)
        apart += rest_size * divergence(expected, pooled)
        bar = self.bar(falls) * self.dispersion.factor(falls.row, HOUR)
        return np.asarray((weighed.sample.rate < expected) & (apart >= bar))

    def with_mix_explained(self, falls: Falls, parts: Series, rows: Ints) -> Falls:
        """Lowers the usual rate to what the parts' own would give at their present shares."""
        start = parts.edges.searchsorted(self.series.edges[falls.start], side="right") - 1
        end = np.minimum(parts.edges.searchsorted(self.series.edges[falls.end]), parts.end)
        start, end = np.maximum(start, 0)[:, None], end[:, None]
        before, weight = (
            parts.past.between(rows, parts.level_start(rows, start), start),
            parts.own.between(rows, start, end).weight,
        )
        overall = ratio(before.hits.sum(axis=1), before.weight.sum(axis=1))[:, None]
        offset = np.nan_to_num(
            before.count / (before.count + _PART_PRIOR) * (before.rate - overall)
        )
        shift = ratio((weight * offset).sum(axis=1), weight.sum(axis=1))
        by_mix = odds(share_of(falls.usual_odds) + shift) / self.weigh(falls).swing
        return replace(falls, usual_odds=np.fmin(falls.usual_odds, by_mix))

    def is_average_under(self, falls: Falls, classes: Series, rows: Ints) -> Mask:
        """Whether the classes' own rates bear out the fall of the series that stands for their
        macro average. A rush of one weak class moves that series, and none of their rates."""
        weighed, start = self.weigh(falls), falls.start[:, None]
        period = classes.own.between(rows, start, falls.end[:, None])
        mean, error = macro_average(period.rate, period.size(period.rate, classes.weights.of(rows)))
        target = np.minimum(weighed.target, falls.limit)
        if self.form is not Form.BOUND:
            # A period may lack classes, so it is held against the past of those that it has.
            before = classes.past.between(rows, classes.level_start(rows, start), start).rate
            before = np.where(np.isnan(before), weighed.usual[:, None], before)
            expected, _ = macro_average(np.where(period.count > 0, before, np.nan), period.count)
            target = np.minimum(weighed.target, expected - falls.limit)
        return np.asarray(mean + np.sqrt(2 * self._under_target) * error < target)

    @property
    def _under_target(self) -> float:
        """Decay is so slow that by the time it was clearly under, it would be far under."""
        if self.form is Form.DECAY:
            return 1e-6
        return _SINGLE_LOOK_BAR if self.single_look else UNDER_TARGET

    def _length(self, falls: Falls) -> Ints:
        return self.series.edges[falls.end] - self.series.edges[falls.start]

    def bar(self, falls: Falls) -> Floats:
        """The evidence that proves each fall."""
        if self.single_look:
            return np.full(len(falls), _SINGLE_LOOK_BAR)
        chances = np.maximum(_MONTH / self._length(falls), 1) * self.rivals
        return np.asarray(_BAR + np.log(chances))

    def _had_moved(self, falls: Falls) -> Mask:
        """Whether the time before each fall was unusual already, though within the target. A rate
        that has settled near its limit passes it for a moment by chance."""
        edges = self.series.edges
        start = edges.searchsorted(edges[falls.start] - _LEAD_UP * self._length(falls))
        before = self.weigh(replace(falls, start=start, end=falls.start))
        unusual = before.sample.evidence(before.usual, self.series.weights.of(falls.row))
        return np.asarray((unusual >= UNDER_TARGET) & (before.sample.rate > before.target))

    def _is_allowed(self, falls: Falls, weighed: Weighed, size: Floats) -> Mask:
        length, sample = self._length(falls), weighed.sample
        match self.form:
            case Form.BOUND:
                return np.asarray(sample.rate < falls.limit)
            case Form.DECAY:
                is_allowed = (length <= LONGEST_DECAY) | (size < _FEW_OUTCOMES)
                # What a sudden fall lost has had its own incident.
                usual = self.series.own_past.between(falls.row, falls.start, falls.end)
                return np.asarray(is_allowed & (usual.rate < weighed.target))
        is_allowed = (length <= _WEEK) | (size < _FEW_OUTCOMES)
        is_allowed &= self.series.level_start(falls.row, falls.end - 1) <= falls.start
        if self.form is Form.FACTOR:
            least = self.series.weights.of(falls.row)
            is_far = odds(sample.rate) * _HEADROOM <= odds(weighed.target)
            is_far &= ~self._had_moved(falls)
            is_allowed &= is_far | (sample.evidence(weighed.target, least) >= self.bar(falls))
        if self.form is Form.DROP:
            least = self.series.weights.of(falls.row)
            is_allowed &= sample.misses >= _FEWEST_MISSES * sample.weights(least).miss
            is_large = sample.evidence(weighed.usual - _FIRST_DAYS_DROP, least) >= UNDER_TARGET
            is_allowed &= is_large | ~self.is_young[falls.row]
        return np.asarray(is_allowed)
