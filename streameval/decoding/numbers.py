"""Scores and weights: finite numbers, or those in strings, which may be percentages."""

import math
import re
import struct
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec
import numpy as np

from streameval.config.values import Spell, as_key
from streameval.core.types import Floats, Mask
from streameval.decoding.bulk import (
    MAX_TEXT_LENGTH,
    attempted,
    convert_column,
    is_plain,
    plain_texts,
)
from streameval.decoding.faults import Faults, MissingError, wrong_type
from streameval.decoding.frame import Column

ROUNDING = 1e-4
"""The share of the score range's width by which a score may pass its end, and count as that end."""
_PERCENTAGE = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))[ \xa0\u202f]?%", re.ASCII)


def parse_number(value: Any) -> float:
    """A value as a finite number. Raises ValueError.

    >>> parse_number(" 0.65 "), parse_number(1), parse_number("91.5%")
    (0.65, 1.0, 0.915)
    """
    if isinstance(value, str):
        value = _from_text(value.strip())
    elif isinstance(value, list):
        raise ValueError("is a list, not a number; pick an item, as with [1]")
    elif isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise wrong_type(value, "a number")
    with suppress(OverflowError):
        if math.isfinite(value):
            return float(value)
    raise ValueError("is not finite")


def score_column(
    values: Column, low: float, high: float, spell: Spell = as_key
) -> tuple[Floats, Faults]:
    """Scores from `low` to `high`. One that rounding took just past an end is that end."""
    if (low, high) == (0, 100):
        # On this range, 91.5% can only mean 91.5.
        values = [v.rstrip().removesuffix("%") if type(v) is str else v for v in values]
    cure = f"; if it is right, widen {spell('score_range')}"
    scores, faults = number_column(values, low, high, slack=ROUNDING * (high - low), cure=cure)
    return scores.clip(low, high), faults


def number_column(
    values: Column, low: float, high: float, slack: float = 0, cure: str = ""
) -> tuple[Floats, Faults]:
    """Numbers from `low` to `high`, or up to `slack` beyond. `cure` ends the others' cause."""
    least, most = low - slack, high + slack

    def careful(value: Any) -> float:
        if least <= (number := parse_number(value)) <= most:
            return number
        raise ValueError(f"is outside [{low:g}, {high:g}]{cure}")

    def from_floats(floats: Column) -> tuple[Floats, Mask]:
        # `struct` converts them twice as fast as numpy does.
        numbers = np.frombuffer(bytearray(struct.pack(f"{len(floats)}d", *floats)))
        return numbers, (numbers >= least) & (numbers <= most)

    def from_others(others: Column) -> tuple[Floats, Mask]:
        return from_floats(attempted(float, others, math.nan)[0])

    def from_texts(texts: Column) -> tuple[Floats, Mask]:
        if max(map(len, texts)) <= MAX_TEXT_LENGTH:
            # Several times as fast as float(), but only if all are spelled as in JSON.
            with suppress(msgspec.ValidationError, UnicodeError):
                return from_floats(msgspec.convert(texts, list[float], strict=False))
        return from_others(plain_texts(texts))

    quick = {float: from_floats, int: from_others, Decimal: from_others, str: from_texts}
    return convert_column(values, quick, careful, np.float64)


def _from_text(text: str) -> float:
    if not text:
        raise MissingError("is empty")
    if len(text) <= MAX_TEXT_LENGTH:
        text = text.replace("\N{MINUS SIGN}", "-")
        if percentage := _PERCENTAGE.fullmatch(text):
            # Dividing could put the result on the other side of a threshold.
            return float(f"{percentage[1]}e-2")
        with suppress(ValueError):
            if is_plain(text):
                return float(text)
    if text.startswith("["):
        raise ValueError("is text that looks like a list, not a number; pick an item, as with [1]")
    raise ValueError("is text that is not a number")
