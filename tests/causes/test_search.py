"""The search and the hourly screen, on cases that are made directly."""

from dataclasses import replace

import numpy as np

from streameval.core.causes.screen import suspects
from streameval.core.causes.search import explain
from streameval.core.causes.slices import Column, Trials
from streameval.core.types import HOUR

SIZES = {"shop": 10, "kind": 4, "difficulty": 2}
COLUMNS = [Column.of_names(n, n, {v: str(v) for v in range(size)}) for n, size in SIZES.items()]


def trials(count, recall, *, hard=0.2, seed=0):
    """An hour of cases. `recall` takes their shops, their kinds and whether they are hard."""
    chance = np.random.default_rng([seed, count])
    levels = chance.integers(10, size=count), chance.integers(4, size=count)
    levels = (*levels, (chance.random(count) < hard).astype(np.int64))
    is_miss = chance.random(count) >= recall(*levels)
    times = np.sort(chance.integers(HOUR, size=count))
    return Trials(COLUMNS, np.stack(levels, axis=1), is_miss, np.ones(count), times, times)


def named(now, before):
    causes = explain(now, before).causes
    return [({each.field: each.value for each in cause.where}, cause.kind) for cause in causes]


def by_difficulty(shop, kind, is_hard):
    return np.where(is_hard, 0.05, 0.98)


def test_a_spell_of_hard_cases_does_not_hide_a_fault():
    def recall(shop, kind, is_hard):
        return by_difficulty(shop, kind, is_hard) * np.where(shop == 3, 0.2, 1)

    before = trials(5000, by_difficulty)
    assert named(trials(800, recall, hard=0.5), before)[0] == ({"shop": "3"}, "worse")
    assert named(trials(800, by_difficulty, hard=0.5), before) == [({"difficulty": "1"}, "grew")]


def test_a_slice_in_which_the_telling_field_arrives_broken_is_named():
    now = trials(800, lambda shop, kind, is_hard: by_difficulty(shop, kind, is_hard | (shop == 3)))
    now.levels[now.levels[:, 0] == 3, 2] = 1
    assert named(now, trials(5000, by_difficulty)) == [({"shop": "3"}, "worse")]


def test_a_value_that_fell_unevenly_is_named_once():
    now = trials(4000, lambda shop, kind, _: np.where(shop == 3, np.where(kind, 0.65, 0), 0.99))
    assert named(now, trials(8000, lambda *_: 0.99)) == [({"shop": "3"}, "worse")]


def test_the_screen_weighs_recent_misses_in_full_though_the_usual_cases_are_thinned():
    usual = trials(8000, lambda *_: 0.8)
    usual = replace(usual, weight=np.full(len(usual), 20.0))
    recent = trials(800, lambda shop, kind, _: 0.8 * ((shop != 3) | (kind != 1)))
    (suspect,) = suspects(recent, usual, np.array([HOUR]))
    assert {*map(tuple, suspect.cases.levels[:, :2].tolist())} == {(3, 1)}
