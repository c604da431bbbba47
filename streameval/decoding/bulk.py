"""Converting a column at the speed of C, though a few of its values are bad.

A quick route takes the values of the column's usual type, and says which it is unsure of. Only
those, and the values of other types, go the careful route.
"""

from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress, count, repeat
from operator import is_not
from typing import Any, TypeVar

import numpy as np

from streameval.core.types import Array, Mask
from streameval.decoding.faults import Faults, convert_each
from streameval.decoding.frame import Column, gather

Results = TypeVar("Results", Array, list[Any])
Quick = Callable[[Column], tuple[Array, Mask]]
"""Gives the results, and which of them are sure."""
MAX_TEXT_LENGTH = 400
"""Of a number or a time."""


def convert_column(
    values: Column, quick: Mapping[type, Quick], careful: Callable[[Any], Any], dtype: type
) -> tuple[Array, Faults]:
    kind, alike, odd = of_one_type(values)
    if kind in quick:
        results, sure = quick[kind](alike)
        sure[odd] = False
    else:
        results, sure = np.zeros(len(values), dtype), np.zeros(len(values), np.bool_)
    return results, redo(results, values, np.flatnonzero(~sure).tolist(), careful, 0)


def of_one_type(values: Column) -> tuple[type, Column, list[int]]:
    """The usual type, the column with a stand-in for each value of another, and where those are."""
    if isinstance(values, array) and values:
        return type(values[0]), values, []
    kinds = list(map(type, values))
    if not kinds or kinds.count(kinds[0]) == len(kinds):
        return next(iter(kinds), object), values, []
    usual = max(dict.fromkeys(kinds), key=kinds.count)
    odd = list(compress(count(), map(is_not, kinds, repeat(usual))))
    alike, stand_in = list(values), values[kinds.index(usual)]
    for position in odd:
        alike[position] = stand_in
    return usual, alike, odd


def redo(
    results: Results,
    values: Column,
    positions: Sequence[int],
    convert: Callable[[Any], Any],
    filler: object,
) -> Faults:
    """Converts the values at these positions one by one, into `results`."""
    converted, faults = convert_each(gather(values, positions), convert, filler)
    for position, result in zip(positions, converted, strict=True):
        results[position] = result
    return {positions[number]: fault for number, fault in faults.items()}


def attempted(
    function: Callable[..., Any], values: Column, filler: object, *more: Iterable[Any]
) -> tuple[list[Any], list[int]]:
    """`map`, with `filler` where the function raises, and those positions."""
    results: list[Any] = []
    failed, remaining = [], map(function, values, *more)
    while len(results) < len(values):
        try:
            # extend() keeps what came before an error, and the next round goes on after it.
            results.extend(remaining)
        except (ValueError, TypeError, OverflowError, RecursionError):
            failed.append(len(results))
            results.append(filler)
    return results, failed


def is_plain(text: str) -> bool:
    # float() and int() would also read 1_0, and the digits of other scripts.
    return text.isascii() and "_" not in text


def plain_texts(texts: Sequence[str]) -> Sequence[str]:
    """Empties those that are too long, or not plain, so that a quick route fails on them."""
    if max(map(len, texts)) <= MAX_TEXT_LENGTH and is_plain("".join(texts)):
        return texts
    return [text if len(text) <= MAX_TEXT_LENGTH and is_plain(text) else "" for text in texts]
