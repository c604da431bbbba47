"""Columns of few distinct values, each of which is converted once."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import count
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np

from streameval.core.types import Ints, Mask
from streameval.decoding.bulk import redo
from streameval.decoding.columns import Categorical
from streameval.decoding.faults import Faults, convert_each

Value = TypeVar("Value", bound=Hashable)
# Among these types, values that are equal are spelled alike. True and 1 are not.
_WITH_NUMBERS = {str, type(None), int, float}
_WITH_BOOLEANS = {str, type(None), bool}


def encode(values: Sequence[Value]) -> Categorical[Value]:
    if values and values[0] == values[-1] and values.count(values[0]) == len(values):
        return constant(values[0], len(values))
    numbering: dict[Value, int] = defaultdict(count().__next__)
    codes = itemgetter(*values)(numbering) if len(values) > 1 else [numbering[v] for v in values]
    # numpy reads bytes much faster than it reads numbers one by one.
    packed = bytearray(codes) if len(numbering) <= 256 else codes
    return Categorical(list(numbering), np.array(packed, np.int64))


def constant(value: Value, length: int) -> Categorical[Value]:
    return Categorical([value] if length else [], np.zeros(length, np.int64))


def text_column(
    values: Sequence[Any], convert: Callable[[Any], str], filler: str
) -> tuple[Categorical[str], Faults]:
    """A column as texts, with its faults. `convert` must leave its own results as they are."""
    raw = encoded_texts(values)
    if raw is None:
        types = set(map(type, values))
        if not (types <= _WITH_NUMBERS or types <= _WITH_BOOLEANS):
            plain = _WITH_BOOLEANS if type(values[0]) is bool else _WITH_NUMBERS
            odd = [position for position, value in enumerate(values) if type(value) not in plain]
            values = list(values)
            for position, fault in redo(values, values, odd, convert, filler).items():
                values[position] = fault
        raw = encode(values)
    converted, faults = convert_each(raw.values, convert, filler)
    if faults:
        positions = np.flatnonzero(np.isin(raw.codes, list(faults)))
        codes = raw.codes[positions].tolist()
        faults = {p: faults[code] for p, code in zip(positions.tolist(), codes, strict=True)}
    return _distinct(converted, raw.codes), faults


def paired(first: Categorical[str], second: Categorical[str]) -> Categorical[tuple[str, str]]:
    width = len(second.values)
    if width == 1:
        return Categorical([(value, second.values[0]) for value in first.values], first.codes)
    used, codes = _renumbered(first.codes * width + second.codes, len(first.values) * width)
    return Categorical([(first.values[n // width], second.values[n % width]) for n in used], codes)


def selected(column: Categorical[Value], keep: Mask) -> Categorical[Value]:
    """Drops the values that only the other rows had, so that a rejected event names no series."""
    used, codes = _renumbered(column.codes[keep], len(column.values))
    return Categorical([column.values[code] for code in used], codes)


def concatenated(columns: Sequence[Categorical[Value]]) -> Categorical[Value]:
    values: list[Value] = []
    codes = []
    for column in columns:
        codes.append(column.codes + len(values))
        values += column.values
    return _distinct(values, np.concatenate(codes))


def _distinct(values: Sequence[Value], codes: Ints) -> Categorical[Value]:
    merged = encode(values)
    unchanged = len(merged.values) == len(values)
    return Categorical(merged.values, codes if unchanged else merged.codes[codes])


def _renumbered(codes: Ints, size: int) -> tuple[list[int], Ints]:
    """The codes below `size` that occur, and each row's rank among them."""
    if size > len(codes):
        used, ranks = np.unique(codes, return_inverse=True)
        return used.tolist(), ranks
    occurs = np.bincount(codes, minlength=size) > 0
    return np.flatnonzero(occurs).tolist(), (np.cumsum(occurs) - 1)[codes]


def encoded_texts(values: Sequence[Any]) -> Categorical[Any] | None:
    """The column, if it has only texts and nulls. That shows in its few distinct values."""
    if values and type(values[0]) is str:
        with suppress(TypeError):
            raw = encode(values)
            if set(map(type, raw.values)) <= {str, type(None)}:
                return raw
    return None
