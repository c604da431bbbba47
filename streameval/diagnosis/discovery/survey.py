"""Every field of some sampled events, as a column under the path that would read it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import nan
from typing import Any, Self

import numpy as np

from streameval.config.labels import is_missing_word, label_text
from streameval.core.types import Floats, Ints, Mask
from streameval.decoding.frame import Steps
from streameval.decoding.functions import big_endian, reshape, split
from streameval.decoding.json_values import parse_json
from streameval.decoding.numbers import parse_number
from streameval.decoding.text import id_text, to_bytes
from streameval.diagnosis.discovery import names

# These bound the time and memory of a survey, whatever the records hold.
_MAX_FIELDS = 1000
_MAX_DEPTH = 8
_LIST_ITEMS = 8
_LONGEST_NAME = 100
_LONGEST_JSON = 20_000
_NUMBERS_IN_TEXT = re.compile(r"-?\d*\.\d[\deE-]*(,-?\d*\.\d[\deE-]*)+\s*")
_NAME_IN_PATH = re.compile(r'\.("(?:[^"\\]|\\.)*"|\w+)')


@dataclass(frozen=True, eq=False)
class Column:
    path: str
    values: Sequence[Any]
    """One for each event, with None where it lacks the field."""
    within: str = ""
    """For a field of a row, the path of the rows, whose names describe it too."""

    @cached_property
    def present(self) -> list[Any]:
        return [value for value in self.values if value is not None]

    @property
    def coverage(self) -> float:
        return len(self.present) / len(self.values)

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of the whole path."""
        return frozenset(
            names.words_of(" ".join(_NAME_IN_PATH.findall(self.within + " " + self.path)))
        )

    @cached_property
    def name(self) -> list[str]:
        """The words of the field's own name."""
        return names.words_of(
            [self.path, *_NAME_IN_PATH.findall(self.within + " " + self.path)][-1]
        )

    def is_named(self, words: frozenset[str]) -> bool:
        return not words.isdisjoint(self.name)

    @property
    def is_private(self) -> bool:
        """Whether its name says that its values are secrets or ids."""
        return bool(self.words & names.SECRET) or bool({*self.name[-1:]} & names.ID)

    @cached_property
    def texts(self) -> list[str | None]:
        """The values as ids spell them. All are None unless the field holds discrete values."""
        if any(isinstance(v, dict | list) or (type(v) is float and v % 1) for v in self.present):
            return [None] * len(self.values)
        return list(map(_text, self.values))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.texts))

    @cached_property
    def classes(self) -> list[str | None]:
        """The values as labels compare."""
        spelling = {text: label_text(text) for text in self.counts if not is_missing_word(text)}
        return [spelling.get(text or "") or None for text in self.texts]

    @cached_property
    def class_counts(self) -> Counter[str]:
        return Counter(filter(None, self.classes))

    @cached_property
    def numbers(self) -> Floats:
        """NaN where there is none. All are NaN unless the field mostly holds numbers."""
        first = self.present[:100]
        if np.isnan([*map(_number, first)]).sum() > len(first) / 2:
            return np.full(len(self.values), nan)
        return np.array([v if type(v) is float else _number(v) for v in self.values], np.float64)

    @cached_property
    def has_number(self) -> Mask:
        return np.isfinite(self.numbers)

    def holds(self, kind: type) -> bool:
        """Whether nearly all of its values are of a type."""
        return sum(isinstance(value, kind) for value in self.present) > 0.9 * len(self.present)


@dataclass(frozen=True, eq=False)
class Survey:
    size: int
    """The number of events."""
    columns: Mapping[str, Column]
    """By path, in the order of the records' fields."""

    @classmethod
    def of(cls, envelopes: Sequence[Mapping[str, Any]]) -> Self:
        """Each envelope has an event's `value`, `key` and so on."""
        found = defaultdict[str, list[Any]](lambda: [None] * len(envelopes))
        for event, envelope in enumerate(envelopes):
            for path, value in _fields_of(envelope):
                if path in found or len(found) < _MAX_FIELDS:
                    found[path][event] = value
        return cls(len(envelopes), {path: Column(path, values) for path, values in found.items()})

    def usual(self, least: float = 0.25) -> list[Column]:
        """The fields that many events have. A rare one's very name may be an id."""
        return [column for column in self.columns.values() if column.coverage >= least]

    def take(self, events: Ints) -> "Survey":
        rows = events.tolist()
        taken = (replace(c, values=[c.values[row] for row in rows]) for c in self.columns.values())
        return Survey(len(rows), {column.path: column for column in taken if column.present})


def _fields_of(envelope: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    if isinstance(key := envelope.get("key"), str) and not key.isprintable():
        with suppress(ValueError):
            yield "big_endian(key)", big_endian(key)
    for root, tree in envelope.items():
        yield from islice(_walk(root, tree, _MAX_DEPTH), _MAX_FIELDS)


def spelled(root: str, steps: Steps) -> str:
    """
    >>> spelled("value", ("ce-id", 0, "p"))
    'value."ce-id"[0].p'
    """
    for step in steps:
        if isinstance(step, int):
            root += f"[{step}]"
        else:
            is_bare = step.isascii() and step.isidentifier()
            root += f".{step if is_bare else json.dumps(step, ensure_ascii=not step.isprintable())}"
    return root


def _walk(path: str, tree: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if tree is None:
        return
    yield path, tree
    if isinstance(tree, str) and len(tree) <= _LONGEST_JSON:
        if tree.startswith(("{", "[")):
            with suppress(ValueError):
                yield from _walk(f"from_json({path})", parse_json(to_bytes(tree)), depth)
        elif _NUMBERS_IN_TEXT.fullmatch(tree):
            yield from _walk(f"split({path}, ',')", split(tree, ","), depth)
    elif depth and isinstance(tree, dict):
        yield from _parallel_lists(path, tree)
        for name, child in tree.items():
            if len(str(name)) <= _LONGEST_NAME:
                yield from _walk(spelled(path, (str(name),)), child, depth - 1)
    elif depth and isinstance(tree, list) and tree:
        yield from _named_items(path, tree)
        for place, child in enumerate(tree[:_LIST_ITEMS]):
            yield from _walk(f"{path}[{place}]", child, depth - 1)


def _named_items(path: str, items: list[Any]) -> Iterator[tuple[str, Any]]:
    """The numbers of a list such as `[{"label": "spam", "prob": 0.8}]`, which has no set order."""
    if not all(isinstance(item, dict) and len(item) == 2 for item in items):
        return
    number, name = sorted(items[0], key=lambda key: key in names.CLASS_NAME)
    if name not in names.CLASS_NAME or not str(number).isidentifier() or not number.isascii():
        return
    for item in items[:_LIST_ITEMS]:
        if (text := _text(item.get(name))) and names.is_plain_word(text):
            # Exports write a class that is a number sometimes as text, and sometimes not.
            is_text = isinstance(item[name], str) and not text.isdecimal()
            tested = name if is_text else f"to_string({name})"
            yield f"{path}[?{tested} == '{text}'].{number} | [0]", item.get(number)
    if (name, number) != ("label", "score"):
        labelled = [{"label": item.get(name), "score": item.get(number)} for item in items]
        yield f"{path}[*].{{label: {name}, score: {number}}}", labelled


def _parallel_lists(path: str, tree: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    """The rows of a flat tensor beside its `shape`, and the scores beside a list of `classes`."""
    shape, classes = tree.get("shape"), tree.get("classes")
    if not (isinstance(shape, list) or isinstance(classes, list)):
        return
    for name, items in tree.items():
        if not isinstance(items, list) or items is shape or items is classes:
            continue
        own = spelled(path, (str(name),))
        if isinstance(shape, list) and len(shape) == 2 and type(shape[1]) is int:
            with suppress(ValueError):
                yield f"reshape({own}, `{shape[1]}`)", reshape(items, shape[1])
        if isinstance(classes, list) and len(classes) == len(items) <= _LIST_ITEMS:
            for text, item in zip(classes, items, strict=True):
                if isinstance(text, str) and names.is_plain_word(text):
                    yield f"at({own}, index_of({path}.classes, '{text}'))", item


def _text(value: Any) -> str | None:
    try:
        return None if value is None else id_text(value)
    except ValueError:
        return None


def _number(value: Any) -> float:
    try:
        return nan if value is None else parse_number(value)
    except ValueError:
        return nan
