"""The values, ranges and pairs of them that explain a period best.

Every value and many ranges of each field are tried alone. The most promising are then paired with
all the others, and the winner's edges are placed as finely as its fields allow.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streameval.core.causes.conditions import Conditions
from streameval.core.causes.contrast import Contrast, Periods, Standard, Sums
from streameval.core.causes.level_sums import LevelSums
from streameval.core.causes.mix import rates_by_mix
from streameval.core.causes.slices import Cause, Explanation, Finding, Kind, Trials
from streameval.core.types import Floats, Ints, Mask

FEWEST_CASES = 20
"""In a period that is searched, or that another is compared with."""
_MOST_CAUSES = 3
_FEWEST_MISSES = 4
_PAIRED, _TESTED = 16, 200
"""How many conditions are tried in pairs, and how many of each try's best slices are tested."""

# Which slice wins. Ranges can be fitted to almost any errors, so they must do clearly better.
_COST_IN_RANKING, _COST_OF_A_RANGE = 1.6, 10

# Whether it is named.
_LEAST_EVIDENCE = 10.0
_COST_IN_STRAYING = 0.5
"""Slices that overlap stray together, so there are fewer chances for that than for noise."""
_LEAST_FOR_A_PAIR, _LOSS_BESIDE_A_PAIR = 8.0, 0.6
"""Within each of its conditions a pair must stand out by this deviance, and the other cases
must have lost under this share of what it has."""
_LEAST_SHARE_OF_FALL = 0.25
_LARGEST_SHARE = 0.8
"""A slice with more of the cases, or of the hits that were expected, is as good as everywhere."""
_TIMES_THE_REST = 3
"""A cause with most of the extra misses has lost this many times the share that the rest has."""
_COLLAPSE, _MILD_LOSS = 0.4, 0.3
"""One with fewer has kept under this share of what the rest kept, and the rest has lost little."""
_ONE_OF_FEW = 0.25
"""Of up to three values that fell together, one has at least this share of the extra misses."""
_CLEARLY_WORSE = 1.5
"""A weak slice errs this many times as often as the rest."""
_LEAST_GROWTH, _LEFT_BY_GROWTH = 1.5, 0.3
"""A slice that grew has this many times its usual share, and leaves little else to explain."""

# What is said with no cause.
_CLEAR_FALL = 6.0
"""The deviance from which the whole is said to have fallen."""
_FEWEST_TO_RULE_OUT = 25
"""With fewer extra misses in the sample, a cause could go unseen."""


def explain(now: Trials, before: Trials) -> Explanation:
    """Where a period's rate fell, against an earlier one. With too few earlier cases, where it is
    clearly worse than elsewhere."""
    if len(now) < FEWEST_CASES:
        return Explanation("too_few")
    if len(before) < FEWEST_CASES:
        before = before.take(np.zeros(len(before), np.bool_))
    whole, periods = _Search(LevelSums(now, before)), (now, before)
    found: list[_Found] = []
    while len(found) < _MOST_CAUSES and len(now) >= FEWEST_CASES and now.columns:
        if (best := _next_cause(now, before, may_have_grown=not found)) is None:
            break
        if len(found) == 1 and {*best.cause.where} < {*found[0].cause.where}:
            # The pair was only the worst part of a slice that fell as a whole.
            others = {column.name for column in now.columns} - {best.cause.where[0].field}
            wider = _next_cause(*(p.without_columns(others) for p in periods), may_have_grown=False)
            if wider and wider.cause.where == best.cause.where:
                found, best = [], wider
        found.append(best)
        now, before = (each.take(~each.within(best.cause.where)) for each in (now, before))
        if best.cause.kind == "grew" or (whole.has_past and len(before) < FEWEST_CASES):
            break
    return whole.summed_up(found)


def _next_cause(now: Trials, before: Trials, *, may_have_grown: bool) -> "_Found | None":
    """A slice that fell beyond what its mix explains, or one that just fell, or one that grew.

    A slice in which the telling field itself arrives broken falls only through its mix.
    """
    rates = rates_by_mix(now, before)
    sums = LevelSums(now, before, rates)
    best = _Search(sums).best()
    if best is None and rates is not None:
        best = _Search(LevelSums(now, before)).best()
    if best is None and may_have_grown:
        best = _Search(sums, has_grown=True).best()
    return best


class _Found(NamedTuple):
    cause: Cause
    """Its shares are yet to be set."""
    cases: float
    misses: float
    """Those that it accounts for."""
    rest_misses: float
    """The extra misses of the cases that it leaves."""


class _Best(NamedTuple):
    merit: float
    parts: tuple[Conditions, ...]
    contrast: Contrast
    place: int
    """Among the slices of `contrast`."""


class _Search:
    """The search of two periods for one cause."""

    def __init__(self, sums: LevelSums, *, has_grown: bool = False) -> None:
        self.has_past = len(sums.before) > 0
        self._sums, self._whole, self._usual = sums, sums.whole, sums.usual
        self._has_grown = has_grown
        self._spared: Ints = np.zeros(0, np.int64)

    def best(self) -> _Found | None:
        """The slice that got worse, or on request the weak one that grew."""
        if self._has_grown and not self._has_fallen:
            return None
        columns = range(len(self._sums.now.columns))
        best = self._best_of(Conditions.joined([*map(self._sums.conditions, columns)]))
        return best and self._found(best)

    def summed_up(self, found: list[_Found]) -> Explanation:
        has_past, now = self.has_past, self._whole.now
        while found:
            extra = sum(each.misses for each in found) + max(found[-1].rest_misses, 0)
            total = extra if has_past else float(now.misses[0])
            if not has_past or found[-1].misses >= _LEAST_SHARE_OF_FALL / len(found) * total:
                shares = [(e.cause, e.misses / total, e.cases / float(now.cases[0])) for e in found]
                causes = (replace(c, share_of_fall=a, share_of_cases=b) for c, a, b in shares)
                return Explanation("slices", tuple(causes))
            *found, minor = found
            if found:
                found[-1] = found[-1]._replace(rest_misses=minor.misses + minor.rest_misses)
        finding: Finding = "everywhere" if self._has_fallen else "no_fall"
        extra = (now.cases * self._usual - now.hits) / now.units[1]
        finding = "unclear" if self._has_fallen and extra[0] < _FEWEST_TO_RULE_OUT else finding
        return Explanation(finding if has_past else "even")

    @property
    def _has_fallen(self) -> bool:
        now, before = self._whole.now, self._whole.before
        deviance = now.deviance(self._usual, now) / (1 + now.size / np.maximum(before.size, 1))
        return bool(now.rate[0] < self._usual[0] and deviance[0] > _CLEAR_FALL)

    def _best_of(self, conditions: Conditions) -> _Best | None:
        alone = self._contrast(conditions)
        if self.has_past:
            self._spared = self._spared_columns(alone, conditions)
        promise = self._strength(alone) - conditions.cost / 2
        leading = conditions.leading(promise)
        tried = [self._try(conditions, None)]
        tried += [self._try(conditions, conditions[p : p + 1]) for p in leading[:_PAIRED]]
        best = max(filter(None, tried), key=lambda each: each.merit, default=None)
        for _ in best.parts if best else ():
            assert best is not None
            *others, last = best.parts
            column = int(last.column[0])
            finer = self._try(self._sums.conditions(column, is_fine=True), next(iter(others), None))
            best = finer if finer and finer.merit > best.merit else best
            best = best._replace(parts=best.parts[::-1])
        return best

    def _try(self, conditions: Conditions, other: Conditions | None) -> _Best | None:
        """The best of some conditions, alone or each together with another, if any is a cause."""
        part = self._sums.of(conditions, other)
        wanted = part.now.misses >= _FEWEST_MISSES * self._whole.now.units[1] / 2
        wanted &= other is None or conditions.column != other.column

        def contrasted(places: Ints | Mask) -> tuple[Contrast, list[Contrast], Floats]:
            own = conditions[places]
            parents = [] if other is None else [self._contrast(own), self._contrast(other)]
            contrast = self._sums.contrast(part[places], sum(each.advantage for each in parents))
            cost = sum(
                _COST_IN_RANKING * e.cost + _COST_OF_A_RANGE * e.is_range
                for e in filter(None, (own, other))
            )
            return contrast, parents, self._strength(contrast) - cost

        # The tests are costly, so only the best of those that are large enough take them.
        contrast, _, merit = contrasted(wanted)
        large = np.flatnonzero(
            self._is_growth(contrast)
            if self._has_grown
            else self._is_fall(contrast) | self._is_one_of_few(contrast, conditions[wanted], other)
        )
        if not len(large):
            return None
        tested = np.flatnonzero(wanted)[large[np.argsort(-merit[large], kind="stable")[:_TESTED]]]
        contrast, parents, merit = contrasted(tested)
        conditions = conditions[tested]
        cost = conditions.cost + (0 if other is None else other.cost)
        deviance = self._deviance(contrast)
        evidence = np.minimum(
            deviance - cost, deviance / contrast.spread - _COST_IN_STRAYING * cost
        )
        is_cause = evidence >= _LEAST_EVIDENCE
        for parent in parents if not self._has_grown else ():
            within = Contrast(
                contrast.part, parent.part, contrast.advantage, Standard(parent.advantage)
            )
            is_cause &= within.deviance >= _LEAST_FOR_A_PAIR
            is_cause &= (within.rest_loss < _LOSS_BESIDE_A_PAIR * within.loss) | (not self.has_past)
        place = int(is_cause.argmax())
        parts = (*([] if other is None else [other]), conditions[place : place + 1])
        return _Best(float(merit[place]), parts, contrast, place) if is_cause[place] else None

    def _deviance(self, contrast: Contrast) -> Floats:
        """Of a fall. A slice that grew must have both grown and been weak beyond doubt."""
        if not self._has_grown:
            return contrast.deviance
        part, rest, whole = contrast.part, contrast.rest, contrast.whole
        squares = [side.now.table[2:].sum(axis=0) for side in (part, rest)]
        shares = Sums(np.stack([part.now.cases, rest.now.cases, *squares]))
        growth = shares.deviance(part.before.cases / whole.before.cases, shares)
        alike = np.array([self._usual, [0], self._usual**2])
        past = [
            Periods(each.before, Sums(0 * each.before.table), each.before.cases * alike)
            for each in (part, whole)
        ]
        weakness = Contrast(past[0], past[1], 0, self._sums.standard).deviance
        return np.minimum(growth / (1 + whole.now.size / whole.before.size), weakness)

    def _strength(self, contrast: Contrast) -> Floats:
        """What ranks slices. For growth, the part of the whole's deviance that it accounts for."""
        if not self._has_grown:
            return contrast.concentration
        now = self._whole.now
        unexplained = 1 - contrast.misses_by_growth / (now.cases * self._usual - now.hits)
        return np.asarray(now.deviance(self._usual, now) * (1 - unexplained**2))

    def _is_fall(self, contrast: Contrast) -> Mask:
        now, rest = contrast.part.now, contrast.rest.now
        if self.has_past:
            loss, rest_loss = contrast.loss, np.maximum(contrast.rest_loss, 0)
            extra, rest_extra = contrast.extra_misses, np.maximum(contrast.rest_extra_misses, 0)
            is_focused = extra >= 2 * contrast.share_of_expected_hits * (extra + rest_extra)
            is_large = (extra > rest_extra) & is_focused & (loss > _TIMES_THE_REST * rest_loss)
            is_alone = loss > _TIMES_THE_REST * np.maximum(contrast.greatest_rest_loss, 0)
            is_large |= (extra > rest_extra) & is_alone
            is_large |= (1 - loss < _COLLAPSE * (1 - rest_loss)) & (rest_loss < _MILD_LOSS)
            is_large &= contrast.share_of_expected_hits <= _LARGEST_SHARE
        else:
            is_large = 1 - now.rate >= _CLEARLY_WORSE * (1 - rest.rate)
        is_large &= now.cases <= _LARGEST_SHARE * self._whole.now.cases
        return np.asarray(is_large)

    def _is_one_of_few(
        self, contrast: Contrast, conditions: Conditions, other: Conditions | None
    ) -> Mask:
        """Values that fell together, so that none stands out of its rest, while another of their
        field was spared."""
        if other is not None or not self.has_past:
            return np.zeros(len(conditions.column), np.bool_)
        share = contrast.extra_misses / (contrast.extra_misses + contrast.rest_extra_misses)
        is_large = (share >= _ONE_OF_FEW) & (contrast.loss > contrast.rest_loss)
        return np.asarray(
            is_large & ~conditions.is_range & np.isin(conditions.column, self._spared)
        )

    def _spared_columns(self, contrast: Contrast, conditions: Conditions) -> Ints:
        """Those in which a value clearly kept its rate while the rest fell."""
        is_spared = contrast.rest_loss > _TIMES_THE_REST**2 * np.maximum(contrast.loss, 0)
        is_spared &= contrast.part.now.cases >= (1 - _LARGEST_SHARE) * self._whole.now.cases
        rest = self._sums.contrast(contrast.rest)
        is_spared &= rest.deviance / rest.spread - conditions.cost >= _LEAST_EVIDENCE
        return np.unique(conditions.column[is_spared & ~conditions.is_range])

    def _is_growth(self, contrast: Contrast) -> Mask:
        part, whole = contrast.part, self._whole
        usual_cases = part.before.cases / whole.before.cases * whole.now.cases
        extra = whole.now.cases * self._usual - whole.now.hits
        is_growth = (part.now.cases >= _LEAST_GROWTH * usual_cases) & (
            part.before.size >= FEWEST_CASES
        )
        is_growth &= part.now.cases <= _LARGEST_SHARE * whole.now.cases
        is_growth &= 1 - contrast.usual >= _CLEARLY_WORSE * (1 - contrast.rest_usual)
        unexplained = np.abs(contrast.extra_misses) + np.abs(contrast.rest_extra_misses)
        unexplained = np.maximum(unexplained, np.abs(extra - contrast.misses_by_growth))
        is_growth &= unexplained < _LEFT_BY_GROWTH * np.minimum(contrast.misses_by_growth, extra)
        return np.asarray(is_growth)

    def _found(self, best: _Best) -> _Found:
        contrast, place = best.contrast, best.place
        part = contrast.part[place : place + 1]
        misses, usual = contrast.extra_misses[place], contrast.usual[place]
        kind: Kind = "worse"
        if self._has_grown:
            kind, misses = "grew", contrast.misses_by_growth[place] + max(misses, 0)
        elif not self.has_past:
            kind, misses, usual = "weak", part.now.misses[0], contrast.rest.now.rate[place]
        elif any(not self._sums.of(each).before.cases[0] for each in best.parts):
            kind, usual = "new", contrast.rest.before.rate[place]
        if kind in ("worse", "grew"):
            usual = part.before.rate[0] if part.before.size[0] >= FEWEST_CASES else usual
        where = map(self._sums.spelled, sorted(best.parts, key=lambda each: each.column[0]))
        deviance = self._deviance(contrast) / contrast.spread
        earlier = float(self._whole.before.cases[0])
        cause = Cause(
            where=tuple(where),
            kind=kind,
            observed=float(part.now.rate[0]),
            usual=float(usual),
            share_of_fall=0,
            share_of_cases=0,
            usual_share_of_cases=float(part.before.cases[0]) / earlier if earlier else None,
            evidence=float(deviance[place] - sum(each.cost[0] for each in best.parts)),
        )
        rest_misses = float(contrast.rest_extra_misses[place])
        return _Found(cause, float(part.now.cases[0]), float(misses), rest_misses)

    def _contrast(self, conditions: Conditions) -> Contrast:
        return self._sums.contrast(self._sums.of(conditions))
