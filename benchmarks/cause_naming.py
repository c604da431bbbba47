"""How often the search names a planted fault first, on the flights, beside `sliceline`.

In each run one value or pair with 5 to 25% of the positives loses 80% of its catches for three
days. The search is the product's own, on the product's own codes, against the 14 days before.
"""

import time
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks.flight_fields import FIELDS, WEATHER
from streameval.core.causes.inquiry import EARLIER
from streameval.core.causes.search import explain
from streameval.core.causes.slices import Column, Condition, Trials
from streameval.core.causes.vocabulary import Vocabulary
from streameval.core.types import DAY
from streameval.decoding.field_values import field_values

_LENGTH = 3 * DAY
# A fault in the weather or a weekday is hard to tell from a storm on that day.
_OF_FLIGHT = {*FIELDS} - {*WEATHER, "weekday", "month"}
_FAULTS = {
    "one value, of the flight or plane": (1, _OF_FLIGHT),
    "a pair, of the flight or plane": (2, _OF_FLIGHT),
    "one value, of any field": (1, FIELDS),
    "a pair, of any fields": (2, FIELDS),
    "80% everywhere": (0.8, None),
    "20% everywhere": (0.2, None),
}
"""How many conditions each has and on which fields, or what share is lost everywhere."""


def positives_of(table):
    """The positives as trials, with fields encoded as the service would."""
    times = table.time.dt.as_unit("us").astype("int64").to_numpy()
    is_positive, columns, levels = table.label.to_numpy() == 1, [], []
    for number, name in enumerate(FIELDS):
        vocabulary = Vocabulary(name, number)
        values = field_values([None if cell != cell else cell for cell in table[name].tolist()])
        if isinstance(values, np.ndarray):
            codes = vocabulary.encode_numbers(values, times)
        else:
            codes = vocabulary.encode_texts(values.values, values.codes, times)
        columns.append(Column.of_field(vocabulary))
        levels.append(columns[-1].levels(codes))
    is_miss = table.score.to_numpy() <= 0.5
    every = Trials(columns, np.stack(levels, axis=1), is_miss, np.ones(len(table)), times, times)
    return every.take(is_positive)


def periods(positives, chance):
    first, last = positives.made_at[0] + EARLIER, positives.made_at[-1] - _LENGTH
    start = chance.integers(first, last)
    since = positives.made_at - start
    return [positives.take((since >= a) & (since < b)) for a, b in ((0, _LENGTH), (-EARLIER, 0))]


def planted_slice(now, chance, size, names):
    """Values of `size` fields that are logged as they are. Each must narrow the other."""
    exact = [place for place, column in enumerate(now.columns) if not column.is_rounded]
    exact = [place for place in exact if now.columns[place].name in names]
    while True:
        row, places = chance.integers(len(now)), np.sort(chance.choice(exact, size, replace=False))
        where = tuple(
            Condition(now.columns[p].name, now.columns[p].texts[now.levels[row, p]]) for p in places
        )
        share = now.within(where).mean()
        narrows = size == 1 or all(share < 0.7 * now.within((each,)).mean() for each in where)
        if 0.05 <= share <= 0.25 and narrows and (now.within(where) & ~now.is_miss).any():
            return where


def losing(now, inside, share, chance):
    is_miss = now.is_miss | (inside & (chance.random(len(now)) < share))
    return Trials(now.columns, now.levels, is_miss, now.weight, now.made_at, now.known_at)


def by_sliceline(now):
    """Its first slice, or None. It gets the numbers that we round in ten ranges of equal size."""
    from sliceline.slicefinder import Slicefinder

    levels = now.levels.astype(np.int64)
    for place in (place for place, column in enumerate(now.columns) if column.is_rounded):
        levels[:, place] = pd.qcut(levels[:, place], 10, labels=False, duplicates="drop")
    finder = Slicefinder(alpha=0.95, k=1, max_l=2, min_sup=10, verbose=False)
    finder.fit(np.nan_to_num(levels), now.is_miss.astype(float))
    if not len(finder.top_slices_):
        return None
    found = zip(levels.T, finder.top_slices_[0], strict=True)
    return np.logical_and.reduce([own == level for own, level in found if level is not None])


def by_search(now, before):
    causes = explain(now, before).causes
    return now.within(causes[0].where) if causes else None


def measure(table, runs, seed, *, with_sliceline):
    """A slice counts as the planted one if it has exactly its cases."""
    positives = positives_of(table)
    finders = {"streameval": by_search}
    if with_sliceline:
        # It has no earlier period, so it finds the flights that are always hard to catch.
        finders["sliceline"] = lambda now, _: by_sliceline(now)
        finders["sliceline without dep_delay"] = lambda now, _: by_sliceline(
            now.without_columns(["dep_delay"])
        )
    for fault, (size, names) in _FAULTS.items():
        named, seconds = Counter(), Counter()
        for run in range(runs):
            chance = np.random.default_rng([seed, run])
            now, before = periods(positives, chance)
            inside = now.within(planted_slice(now, chance, size, names)) if size >= 1 else None
            now = losing(now, *((True, size) if inside is None else (inside, 0.8)), chance)
            for name, find in finders.items():
                started = time.process_time()
                found = find(now, before)
                seconds[name] += time.process_time() - started
                named[name] += found is not None and (inside is None or (found == inside).all())
        verb = "the planted slice first" if size >= 1 else "some slice"
        for name in finders:
            took = f"{1000 * seconds[name] / runs:.0f} ms a search"
            print(f"{fault}: {name} named {verb} in {named[name]} of {runs} ({took})", flush=True)
