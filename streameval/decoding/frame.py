"""Records, or their rows, as the columns that paths start from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import repeat
from typing import Any

from streameval.core.types import Ints
from streameval.sources.rows import TableRows

Column = Sequence[Any]
Steps = tuple[str | int, ...]
"""A plain path, as names and list indexes."""
Shape = dict[str, "Shape | None"]
"""The fields that were parsed of an object, and of those within it. None is a whole value."""

RECORD_ROOTS = ("value", "key", "headers", "topic", "timestamp")
ROW_ROOTS = ("row", "index")


def shape_of(lookups: Iterable[Steps]) -> Shape | None:
    """What must be parsed to serve these plain paths.

    >>> shape_of([("id",), ("output", "scores", 1)])
    {'id': None, 'output': {'scores': None}}
    """
    below: dict[str, list[Steps]] = {}
    for steps in lookups:
        name = steps[0] if steps else None
        # msgspec has no struct fields for names that JSON must escape.
        if not isinstance(name, str) or not name.isprintable() or {'"', "\\"} & set(name):
            return None
        below.setdefault(name, []).append(steps[1:])
    return {name: shape_of(rest) for name, rest in below.items()}


def attribute_name(field: str) -> str:
    """Where a partly parsed object keeps a field, whose own name may be any text."""
    return "f" + field.encode().hex()


@dataclass(frozen=True)
class Frame:
    """A run of records, or of their rows, with a column for each root of a path."""

    record: Ints
    """For each position, its record's index."""
    roots: Mapping[str, Column]
    """Only those that some path reads."""
    shape: Shape | None = None
    """Set if `value` holds partly parsed objects."""
    parent: "Frame | None" = None
    """For rows, their records. `roots["owner"]` has each row's position in it."""

    def __len__(self) -> int:
        return len(self.record)

    def take(self, positions: Sequence[int]) -> "Frame":
        """The frame of just these positions, which ascend and do not repeat."""
        if len(positions) == len(self):
            return self
        roots = {name: gather(column, positions) for name, column in self.roots.items()}
        return replace(self, record=self.record[list(positions)], roots=roots)

    def without(self, positions: Mapping[int, object]) -> "Frame":
        if not positions:
            return self
        return self.take([p for p in range(len(self)) if p not in positions])

    def look_up(self, root: str, steps: Steps) -> Column:
        column = self.roots[root]
        shape = self.shape if root == "value" else None
        for step in steps:
            if isinstance(step, int):
                column = _items(column, step)
            elif shape is None:
                column = _fields(column, step)
            else:
                column, shape = _attributes(column, attribute_name(step)), shape[step]
        return column


def gather(column: Column, positions: Sequence[int]) -> Column:
    if isinstance(column, TableRows):
        return column.take(positions)
    return list(map(column.__getitem__, positions))


def _attributes(column: Column, name: str) -> Column:
    try:
        return _attribute_reader(name)(column)
    except AttributeError:  # Some of the objects are null.
        return list(map(getattr, column, repeat(name), repeat(None)))


@lru_cache(maxsize=1024)
def _attribute_reader(name: str) -> Callable[[Column], Column]:
    """Python reads an attribute that the code spells out three times as fast as any other."""
    assert name.isalnum(), "only an `attribute_name` is safe to put in code"
    reader: Callable[[Column], Column] = eval(f"lambda column: [each.{name} for each in column]")
    return reader


def _fields(column: Column, name: str) -> Column:
    if isinstance(column, TableRows):
        return column.column(name)
    try:
        return list(map(dict.get, column, repeat(name)))
    except TypeError:
        return [item.get(name) if isinstance(item, Mapping) else None for item in column]


def _items(column: Column, index: int) -> Column:
    needed = index + 1 if index >= 0 else -index
    return [v[index] if isinstance(v, list) and len(v) >= needed else None for v in column]
