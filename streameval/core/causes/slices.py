"""Fields as columns, the conditions that make slices of them, and what a search finds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from streameval.core.advice import number_text
from streameval.core.causes.vocabulary import NULL, Vocabulary, field_column, numbers_of
from streameval.core.dictionary import OTHER
from streameval.core.types import LONG_AGO, Array, Floats, Ints, Mask

VERSION = "version"


class Condition(NamedTuple):
    """One value of a field, or a range of its numbers that includes its lower edge."""

    field: str
    value: str | None = None
    low: float | None = None
    high: float | None = None

    @property
    def text(self) -> str:
        """The value, or the range as `bucket()` spells it.

        >>> Condition("a", high=10).text, Condition("a", low=10, high=100).text
        ('<10', '10-100')
        """
        if self.value is not None:
            return self.value
        edges = [number_text(edge) for edge in (self.low, self.high) if edge is not None]
        return ("<" if self.low is None else ">=" if self.high is None else "") + "-".join(edges)


Slice = tuple[Condition, ...]
"""The cases that meet all of some conditions."""


@dataclass(frozen=True, eq=False)
class Column:
    """A field, a segment or the version. Its levels are its numbers in order, then its texts.

    The level after the last is that of codes with no known value, which no slice names.
    """

    name: str
    key: str
    """The sample's column."""
    texts: Sequence[str]
    numbers: Floats
    """Of the first levels."""
    level_of_code: Array
    """Its last item is for all higher codes."""
    is_rounded: bool = False
    """Whether each number stands for the range up to the next."""
    is_segment: bool = False
    first_seen: int = LONG_AGO

    @classmethod
    def of_names(
        cls, name: str, key: str, texts: Mapping[int, str], first_seen: int = LONG_AGO
    ) -> "Column":
        """Of a segment or the version, whose values have no order."""
        texts = {code: text for code, text in texts.items() if text != OTHER}
        levels = sorted({*texts.values()})
        of_code = _levels(texts, levels)
        return cls(name, key, levels, np.zeros(0), of_code, is_segment=True, first_seen=first_seen)

    @classmethod
    def of_field(cls, field: Vocabulary) -> "Column":
        texts = field.texts | {0: NULL}
        distinct = sorted({*texts.values()})
        numbers = numbers_of(distinct)
        order = np.argsort(numbers, kind="stable")
        levels = [distinct[place] for place in order]
        return cls(
            name=field.name,
            key=field_column(field.number),
            texts=levels,
            numbers=numbers[order][: np.count_nonzero(~np.isnan(numbers))],
            level_of_code=_levels(texts, levels),
            is_rounded=field.grid is not None,
            first_seen=field.first_seen,
        )

    @property
    def size(self) -> int:
        return len(self.texts) + 1

    @property
    def absent(self) -> int:
        """The level of the cases that lack it."""
        return int(self.level_of_code[0])

    def levels(self, codes: Array) -> Array:
        return self.level_of_code.take(codes, mode="clip")

    def is_of(self, condition: Condition) -> bool:
        return condition.field == self.name

    def meets(self, codes: Array, condition: Condition) -> Mask:
        return self.levels_that_meet(condition)[self.levels(codes)]

    def condition(self, start: int, stop: int) -> Condition:
        """The one that some adjacent levels meet."""
        numbers = len(self.numbers)
        if stop - start == 1 and not (self.is_rounded and start < numbers):
            return Condition(self.name, self.texts[start])
        low = float(self.numbers[start]) if start or stop == numbers else None
        high = float(self.numbers[stop]) if stop < numbers else None
        return Condition(self.name, low=low, high=high)

    def levels_that_meet(self, condition: Condition) -> Mask:
        if condition.value is not None:
            return np.array([*(text == condition.value for text in self.texts), False])
        low = -np.inf if condition.low is None else condition.low
        high = np.inf if condition.high is None else condition.high
        meets = np.zeros(self.size, np.bool_)
        meets[: len(self.numbers)] = (self.numbers >= low) & (self.numbers < high)
        return meets


@dataclass(frozen=True, eq=False)
class Trials:
    """Sampled cases of one rate, each a hit or a miss."""

    columns: Sequence[Column]
    levels: Array
    """By case and column."""
    is_miss: Mask
    weight: Floats
    made_at: Ints
    known_at: Ints

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, wanted: Mask) -> "Trials":
        rows = np.flatnonzero(wanted)
        arrays: list[Array] = [self.levels, self.is_miss, self.weight, self.made_at, self.known_at]
        return Trials(self.columns, *(array.take(rows, axis=0) for array in arrays))

    def without_columns(self, names: Iterable[str]) -> "Trials":
        unwanted = {*names}
        kept = [place for place, column in enumerate(self.columns) if column.name not in unwanted]
        return replace(self, columns=[self.columns[p] for p in kept], levels=self.levels[:, kept])

    def within(self, where: Slice) -> Mask:
        """Whether each case is in a slice. None is in one whose field has gone."""
        places = {column.name: place for place, column in enumerate(self.columns)}
        inside = np.full(len(self), all(condition.field in places for condition in where))
        for condition in where if inside.any() else ():
            place = places[condition.field]
            inside &= self.columns[place].levels_that_meet(condition)[self.levels[:, place]]
        return inside

    @property
    def units(self) -> tuple[float, float]:
        """What one of its hits, and one of its misses, stands for."""
        sums = [np.bincount(self.is_miss, each, 2) for each in (self.weight, self.weight**2)]
        hit, miss = np.where(sums[0] > 0, sums[1], 1) / np.where(sums[0] > 0, sums[0], 1)
        return float(hit), float(miss)

    @property
    def rate(self) -> float:
        """The share of hits, or NaN with no case."""
        total = self.weight.sum()
        return float(self.weight[~self.is_miss].sum() / total) if total else np.nan


Kind = Literal["worse", "new", "grew", "weak"]
"""A slice got worse, is new, was always weak and grew, or with no earlier period is just weak."""


@dataclass(frozen=True)
class Cause:
    """A slice that explains a fall. Its rates are shares of hits. Its fields are saved."""

    where: Slice
    kind: Kind
    observed: float
    usual: float
    """Its own earlier rate. For a new or weak slice, that of the other cases."""
    share_of_fall: float
    """Of the extra misses. For a weak slice, of all misses."""
    share_of_cases: float
    usual_share_of_cases: float | None
    evidence: float
    """Its deviance, less what the best of so many candidates reaches by chance."""


Finding = Literal["slices", "everywhere", "unclear", "no_fall", "even", "too_few"]
"""`even` is for a period with no earlier one, in which no slice is clearly worse than the rest."""


@dataclass(frozen=True)
class Explanation:
    """What a search found. Its fields are saved."""

    finding: Finding
    causes: tuple[Cause, ...] = ()
    """The best first. Each is about the cases that the earlier ones leave."""


def _levels(texts: Mapping[int, str], levels: Sequence[str]) -> Array:
    place = {text: level for level, text in enumerate(levels)}
    found = np.full(max(texts, default=0) + 2, len(levels), np.min_scalar_type(len(levels)))
    found[[*texts]] = [place[text] for text in texts.values()]
    return found
