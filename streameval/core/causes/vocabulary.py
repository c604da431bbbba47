"""A field's values as the small codes that events carry. Most fields need one byte.

A field with few numbers keeps each as it is. One with more rounds them down to a grid, and takes
a coarser grid as it meets more. Each grid's edges are among those of the finer ones, so the ranges
that result depend on which numbers came, and not on their order.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from streameval.core.advice import number_text
from streameval.core.events import Events
from streameval.core.lists import Lists
from streameval.core.types import DAY, LONG_AGO, Array, Floats, Ints

NULL = "__missing__"
"""The text of the code 0, which an event that lacks the field has too."""
TOO_VARIED = "__too_varied__"
"""Stands for a whole batch's values, where that batch alone has over `MOST_TEXTS`."""
MOST_TEXTS = 1000
"""A field with more is taken for an id or free text."""
MOST_EXACT_NUMBERS = 128
_MOST_RANGES = 96
"""With the exact numbers that came before them, their codes still fit a byte."""
_FINEST_DIGITS = 6
_COARSEST = np.array([*range(10, 20, 2), *range(20, 50, 5), *range(50, 101, 10)], np.float64)
"""The first two digits of the coarsest grid's edges."""
_COARSEST = np.concatenate([-_COARSEST[::-1], _COARSEST])
_ROUNDED_DOWN = _COARSEST[_COARSEST.searchsorted(np.arange(-100, 101), side="right") - 1]
_WIDEST_EXPONENT = 15
"""Numbers are held within ±1e15, and those within ±1e-15 as 0, where powers of ten are exact."""
_POWERS = 10.0 ** np.arange(_WIDEST_EXPONENT + _FINEST_DIGITS + 1)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[^a-z])(u?u?id|key|index|row))$|[a-z]I[dD]$|^Unnamed: \d+$")
_SMALLEST_SERIAL = 1e8
"""Many whole numbers that are all this large are serial numbers or times."""
_FEWEST_TO_TELL = 50
_LONGEST_LIST = 64
"""A field's place in it is its number, and numbers grow as fields come and go."""


class Grid(NamedTuple):
    """The edges of ranges: the numbers with some significant digits. 1 is sixteen a decade."""

    digits: int
    smallest: float = 0
    """There is no edge between this and 0, on either side."""

    def below(self, numbers: Floats) -> Floats:
        """The edge at or below each number.

        >>> Grid(2).below(np.array([0.29, 1234, -0.291, 0])).tolist()
        [0.29, 1200.0, -0.3, 0.0]
        >>> Grid(1, smallest=1).below(np.array([0.29, 39, -0.291])).tolist()
        [0.0, 35.0, -1.0]
        """
        largest = _POWERS[_WIDEST_EXPONENT]
        numbers = numbers.clip(-largest, largest)
        size = np.maximum(np.abs(numbers), 1 / largest)
        shift = max(self.digits, 2) - 1 - np.floor(np.log10(size) + 1e-12).astype(np.int64)
        up, down = _POWERS.take(shift, mode="clip"), _POWERS.take(-shift, mode="clip")
        leading = np.floor(numbers * up / down + 1e-7)
        if self.digits == 1:
            leading = _ROUNDED_DOWN[leading.astype(np.int64) + 100]
        edges: Floats = leading * down / up
        is_tiny = (size < self.smallest) | (size == 1 / largest)
        edges[is_tiny] = np.where(numbers[is_tiny] < 0, -self.smallest, 0)
        return edges


@dataclass
class Vocabulary:
    """One field's values. It is saved, so a new attribute needs a default."""

    name: str
    number: int
    """Stands for the field in events and in the sample. It is never reused."""
    path: str | None = None
    texts: dict[int, str] = field(default_factory=dict)
    """By code. Under a grid a number stands for its range, which several codes can share."""
    last_days: dict[int, int] = field(default_factory=dict)
    """By code, the day of its latest prediction."""
    grid: Grid | None = None
    first_seen: int = -LONG_AGO
    last_day: int = LONG_AGO
    seen: int = 0
    """How many values it has had, as far as that tells an id."""
    is_id: bool = False
    is_surplus: bool = False
    """Whether it came when there were enough fields. Like an id, it keeps no values."""

    def __post_init__(self) -> None:
        self._index()
        self.has_changed = False
        """Whether it must be saved again."""

    @property
    def looks_like_an_id(self) -> bool:
        """Also true for as long as most of its texts have come only once."""
        return self.is_id or (self.seen >= _FEWEST_TO_TELL and 2 * self._words > self.seen)

    def encode_texts(self, texts: Sequence[str], text_of_row: Ints, time: Ints) -> Array:
        """Each row's code. Every text must be that of some row."""
        known = [self._codes.get(text) for text in texts]
        if None in known:
            if TOO_VARIED in texts:
                self._give_up()
            elif not self.is_id:
                known = self._learn(texts)
        return self._noted(known, text_of_row, time)

    def encode_numbers(self, numbers: Floats, time: Ints) -> Array:
        """Each row's code. NaN is null."""
        is_null = np.isnan(numbers)
        present = numbers[~is_null] if is_null.any() else numbers
        if self.grid is None and len(distinct := np.unique(present)) > MOST_EXACT_NUMBERS:
            self._fit(distinct)
        if self.grid is not None:
            distinct = np.unique(present := self.grid.below(present))
        places = np.full(len(numbers), len(distinct))
        places[~is_null] = distinct.searchsorted(present)
        return self.encode_texts([*map(number_text, distinct.tolist()), NULL], places, time)

    def expire(self, before: int) -> None:
        """Forgets the values that no prediction has had since a time, which frees their codes."""
        if old := [code for code, day in self.last_days.items() if (day + 1) * DAY <= before]:
            for code in old:
                del self.texts[code], self.last_days[code]
            self._index()

    def note_time(self, time: Ints) -> int:
        """Notes that predictions of these times have the field, and gives the last one's day."""
        if (day := int(time.max()) // DAY) > self.last_day:
            self.last_day, self.has_changed = day, True
        return day

    def _noted(self, codes: Sequence[int | None], place_of_row: Ints, time: Ints) -> Array:
        day = self.note_time(time)
        if self.is_id:
            return np.zeros(len(time), np.uint8)
        for code in codes:
            if code and self.last_days.get(code, LONG_AGO) < day:
                self.last_days[code], self.has_changed = day, True
        found = np.array(codes, np.min_scalar_type(max(filter(None, codes), default=0)))
        found = found[place_of_row]
        if self.seen < 2 * MOST_TEXTS or time.min() < self.first_seen:
            times = time[found > 0]
            self.first_seen = int(times.min(initial=self.first_seen))
            self.seen = min(self.seen + len(times), 2 * MOST_TEXTS)
            self.has_changed |= len(times) > 0
        return found

    def _learn(self, texts: Sequence[str]) -> list[int | None]:
        new = [text for text in texts if text not in self._codes]
        numbers = numbers_of(new)
        if self._words + np.isnan(numbers).sum() > MOST_TEXTS:
            self._give_up()
        self._fit(numbers[~np.isnan(numbers)])
        if self.is_id:
            return []
        free = (code for code in count(1) if code not in self.texts)
        kept = self._rounded(texts)
        for text in kept:
            if text not in self._codes:
                self._codes[text] = code = next(free)
                self.texts[code], self.has_changed = text, True
                self._words += not _NUMBER.fullmatch(text)
        return [self._codes[text] for text in kept]

    def _fit(self, new: Floats) -> None:
        """Takes the finest grid, if any, on which these and the known numbers have room."""
        known = numbers_of(self.texts.values())
        numbers, grid = np.union1d(known[~np.isnan(known)], new), self.grid
        if self.is_id or (grid is None and len(numbers) <= MOST_EXACT_NUMBERS):
            return
        are_whole = grid is None and (numbers == np.floor(numbers)).all()
        if are_whole and (_NAME_OF_AN_ID.search(self.name) or numbers[0] >= _SMALLEST_SERIAL):
            self._give_up()
            return
        grid = grid or Grid(_FINEST_DIGITS)
        while len(numbers := np.unique(grid.below(numbers))) > _MOST_RANGES:
            sizes = np.abs(numbers)
            next_edge = float(sizes[sizes > grid.smallest].min())
            grid = Grid(grid.digits - 1) if grid.digits > 1 else Grid(1, next_edge)
        if grid != self.grid:
            self.grid = grid
            self.texts = dict(zip(self.texts, self._rounded([*self.texts.values()]), strict=True))
            self._index()

    def _rounded(self, texts: Sequence[str]) -> Sequence[str]:
        if self.grid is None:
            return texts
        numbers, rounded = numbers_of(texts), list(texts)
        places = np.flatnonzero(~np.isnan(numbers))
        for place, edge in zip(places, self.grid.below(numbers[places]).tolist(), strict=True):
            rounded[place] = number_text(edge)
        return rounded

    def _give_up(self) -> None:
        if not self.is_id:
            self.is_id, self.texts, self.last_days = True, {}, {}
            self._index()

    def _index(self) -> None:
        self._codes = {text: code for code, text in self.texts.items()} | {NULL: 0}
        self._words = int(np.isnan(numbers_of(self.texts.values())).sum())
        self.has_changed = True


def numbers_of(texts: Iterable[str]) -> Floats:
    """The number that each text spells, or NaN.

    >>> numbers_of(["5.10", "5.1.0", "inf"]).tolist()
    [5.1, nan, nan]
    """
    return np.array([float(t) if _NUMBER.fullmatch(t) else np.nan for t in texts], np.float64)


def with_fields(events: Events, codes: Mapping[int, Array]) -> Events:
    """Predictions with the codes of some fields, by their numbers.

    Codes of one byte go in a list, since a column would take room in the rows of labels too.
    """
    listed = {n: own for n, own in codes.items() if own.itemsize == 1 and n <= _LONGEST_LIST}
    table = np.zeros((len(events), max(listed, default=0)), np.uint8)
    for number, own in listed.items():
        table[:, number - 1] = own
    columns = {field_column(n): own for n, own in codes.items() if n not in listed}
    lists = {"fields": Lists.of(table.ravel(), np.full(len(events), table.shape[1]))}
    return Events(events.columns | columns, events.lists | lists) if codes else events


def codes_of(events: Events, number: int, rows: Ints) -> Array:
    """A field's codes in some rows, wherever `with_fields` put them."""
    codes, lists = events[field_column(number)][rows], events.lists_of("fields")
    places = lists.starts[rows].astype(np.int64) + number - 1
    is_listed = places < lists.stops[rows]
    return codes + lists.items.take(places, mode="clip") * is_listed if is_listed.any() else codes


def field_column(number: int) -> str:
    return f"field_{number}"
