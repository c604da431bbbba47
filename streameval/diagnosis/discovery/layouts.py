"""The ways in which a topic's records may hold events: all or one kind, and one or a list each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streameval.core.types import Mask
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.diagnosis.discovery.survey import Column, Survey

# Every pair of layouts is searched, so these keep that to seconds.
_MOST_KINDS = 5
_MOST_LISTS = 4
_MOST_EVENTS = 20_000
_ROUNDING = 0.02
"""How far from 1 the sum of rounded probabilities may be."""


@dataclass(frozen=True, eq=False)
class Layout:
    survey: Survey
    where: str | None = None
    rows: str | None = None

    @cached_property
    def own_columns(self) -> list[Column]:
        """Those that can hold an event's score or label. With `rows`, they differ by row."""
        columns = [c for c in self.survey.usual() if c.path not in ("topic", "index")]
        return [c for c in columns if not self.rows or _is_of_a_row(c.path)]

    @cached_property
    def with_rows(self) -> list["Layout"]:
        """One for each list that may hold several events. The outermost lists come first."""
        if "index" in self.survey.columns:
            return []
        lists = [c for c in self.survey.usual(0.9) if c.holds(list) and _may_be_rows(c)]
        lists.sort(key=lambda c: (bool(c.words & names.INPUT), c.path.endswith("]")))
        return [Layout(_rows(self.survey, c), self.where, c.path) for c in lists[:_MOST_LISTS]]

    @cached_property
    def kinds(self) -> list["Layout"]:
        """One for each kind of record, if a field says which kind a record is."""
        fields = filter(_may_be_kind, self.survey.usual(0.99))
        for column in sorted(fields, key=lambda column: not column.is_named(names.KIND)):
            masks = {
                text: np.array([own == text for own in column.texts]) for text in column.counts
            }
            if column.name[-1:] == ["type"] or self._differ(list(masks.values())):
                return [
                    Layout(self.survey.take(np.flatnonzero(mask)), f"{column.path} == '{text}'")
                    for text, mask in masks.items()
                ]
        return []

    @cached_property
    def by_presence(self) -> list["Layout"]:
        """One for each field that only some records have, for kinds that no field names."""
        found: dict[bytes, Layout] = {}
        for column in self.survey.usual(0.02):
            has = np.array([value is not None for value in column.values])
            if column.coverage < 0.98 and len(found) < _MOST_KINDS and has.tobytes() not in found:
                where = f"{column.path} != `null`"
                found[has.tobytes()] = Layout(self.survey.take(np.flatnonzero(has)), where)
        return list(found.values())

    def choices(self, stream: str) -> Iterator[Choice]:
        if self.where:
            why = f"The topic has several kinds of records, and these are the {stream}."
            yield Choice(f"{stream}.where", self.where, Basis.FOUND, why)
        if self.rows:
            yield Choice(f"{stream}.rows", self.rows, Basis.FOUND, "A record holds several events.")

    def _differ(self, kinds: list[Mask]) -> bool:
        """Whether some field is in every record of one kind, and in none of another."""
        for column in self.survey.columns.values():
            if column.coverage < 1:
                has = np.array([value is not None for value in column.values])
                if {0, 1} <= {has[kind].mean() for kind in kinds}:
                    return True
        return False


def _may_be_kind(column: Column) -> bool:
    is_few = 1 < len(column.counts) <= _MOST_KINDS and column.holds(str)
    return is_few and not column.is_private and all(map(names.is_plain_word, column.counts))


def _may_be_rows(column: Column) -> bool:
    """Not a tensor's shape, nor one event's scores for its classes."""
    if column.name == ["shape"] or column.path.endswith("}"):
        return False
    lists = [value for value in column.present if isinstance(value, list) and value]
    are_shares = all(type(n) in (int, float) and 0 <= n <= 1 for own in lists for n in own)
    return not (are_shares and all(abs(sum(own) - 1) < _ROUNDING for own in lists))


def _is_of_a_row(path: str) -> bool:
    return path.rpartition("(")[2].startswith("row") or path.endswith(", index)")


def _rows(survey: Survey, column: Column) -> Survey:
    """The events of a list, each with its record's fields and its item of any list as long."""
    lists = (value if isinstance(value, list) else () for value in column.values)
    places = [(record, n) for record, items in enumerate(lists) for n in range(len(items))]
    places = places[-_MOST_EVENTS:]
    own = Survey.of([{"row": column.values[record][n], "index": n} for record, n in places])
    columns = {path: replace(c, within=column.path) for path, c in own.columns.items()}
    outside = {path: c for path, c in survey.columns.items() if column.path + "[" not in path}
    lengths = _lengths(column)
    for other in outside.values():
        if other is not column and other.holds(list) and _lengths(other) == lengths:
            path = f"at({other.path}, index)"
            columns[path] = Column(path, [other.values[record][n] for record, n in places])
    of_records = Survey(survey.size, outside).take(np.array([record for record, _ in places]))
    return Survey(len(places), {**of_records.columns, **columns})


def _lengths(column: Column) -> list[int | None]:
    return [len(value) if isinstance(value, list) else None for value in column.values]
