"""Event times: RFC 3339, its relatives and epoch numbers, as microseconds since 1970."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import repeat
from operator import itemgetter, sub
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from streameval.core.types import SECOND, TIME_LIMIT, Array, Ints, Mask
from streameval.decoding.bulk import (
    MAX_TEXT_LENGTH,
    Quick,
    attempted,
    convert_column,
    plain_texts,
)
from streameval.decoding.faults import Faults, MissingError, wrong_type
from streameval.decoding.frame import Column

_NANOSECONDS = {"d": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SIZES = {"s": (0, 10**11), "ms": (10**11, 10**14), "us": (10**14, 10**17), "ns": (10**17, 10**20)}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_LEAP_SECOND = re.compile(r"(?<=[T ]\d\d:\d\d):60")
# Java and Go add the zone's name to its offset, and databases put a space before the offset.
_OFFSET = re.compile(r"(?<=\d) ?(?:GMT|UTC)?([-+]\d\d(?::?\d\d)?)(?:\[[^]]+]| [-+\w]+)?$")
_UTC = re.compile(r" ?(?:Z|UTC|GMT)(?:\[[^]]+])?$")
_REGION = re.compile(r"(.+) ([A-Z]\w+(?:/[-+\w]+)+)")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?\b")
# fromisoformat takes any character before the hour, and so would misread 2026-03-01+01:00.
_separators = itemgetter(slice(4, 11, 6))
_SEPARATORS = {"-", "-T", "- "}
_OUT_OF_RANGE = "is outside the years 1717 to 2223; is the unit right?"


def parse_time(value: Any, unit: str | None = None) -> int:
    """Microseconds since 1970. Raises ValueError, with a message that follows the value's name.

    >>> {parse_time(v) for v in ("2026-03-01T11:00:00+01:00", 1772359200, "1772359200000")}
    {1772359200000000}
    """
    if isinstance(value, str | Decimal):
        value = _from_text(str(value).strip())
    elif isinstance(value, list):
        value = _from_list(value)
    if isinstance(value, date):
        time = _from_date(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        time = _from_number(value, unit)
    else:
        raise wrong_type(value, "a time")
    if abs(time) > TIME_LIMIT:
        raise ValueError(_OUT_OF_RANGE)
    return time


def _from_text(text: str) -> datetime | int | float:
    if not text:
        raise MissingError("is empty")
    if len(text) <= MAX_TEXT_LENGTH and text.isascii():
        if _NUMBER.fullmatch(text):
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        with suppress(ValueError, KeyError, OSError):
            if region := _REGION.fullmatch(text):
                moment = _from_iso(region[1])
                return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(region[2]))
            return _from_iso(text)
        if _YEAR_LAST.match(text):
            raise ValueError("is a date that may have the day or the month first; write 2026-03-01")
    raise ValueError("is not an RFC 3339 time, an ISO date or an epoch number")


def _from_iso(text: str) -> datetime:
    text = _YEAR_FIRST.sub(r"\1-\2-\3", text.upper())
    if _separators(text) not in _SEPARATORS and text[8:9] != "T":
        raise ValueError
    day, clock = text[:11], _UTC.sub("Z", _OFFSET.sub(r"\1", text[11:]))
    return datetime.fromisoformat(_LEAP_SECOND.sub(":59", day + clock))


def _from_list(parts: list[Any]) -> datetime:
    """Jackson's form of a Java date or time: year, month, day, hour, minute, second, nanosecond."""
    if len(parts) in (3, 5, 6, 7) and all(type(part) is int for part in parts):
        year, month, day, hour, minute, second, nanosecond = [*parts, 0, 0, 0, 0][:7]
        with suppress(ValueError, OverflowError):
            return datetime(year, month, day, hour, minute, second, nanosecond // 1000)
    raise ValueError("is a list, but not [year, month, day, hour, minute, second, nanosecond]")


def _from_date(day: date) -> int:
    moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
    return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)) // _MICROSECOND


def _from_number(number: int | float, unit: str | None) -> int:
    if not abs(number) < 10**20:
        raise ValueError(_OUT_OF_RANGE if number == number else "is NaN")
    nanoseconds = _NANOSECONDS[unit or _unit_by_size(number)]
    if isinstance(number, float):
        # Rounded, since the float nearest to 0.123 s may lie just under it.
        return round(number * (nanoseconds / 1000))
    return number * nanoseconds // 1000


def _unit_by_size(number: float) -> str:
    return next((unit for unit, (_, end) in _SIZES.items() if abs(number) < end), "ns")


def time_column(values: Column, unit: str | None) -> tuple[Ints, Faults]:
    quick: dict[type, Quick] = {
        int: partial(_from_ints, unit=unit),
        float: partial(_from_floats, unit=unit),
        str: partial(_from_texts, unit=unit),
        datetime: _from_datetimes,
    }
    return convert_column(values, quick, partial(parse_time, unit=unit), np.int64)


def _from_texts(texts: Column, unit: str | None) -> tuple[Ints, Mask]:
    texts = plain_texts(texts)
    sample = next(filter(None, texts), "")
    if sample.isdigit():
        return _from_ints(attempted(int, texts, -1)[0], unit)
    if _NUMBER.fullmatch(sample):
        floats = attempted(float, texts, math.nan)[0]
        times, sure = _from_floats(floats, unit)
        # Whole numbers are exact, which a float may not be.
        return times, sure & np.fromiter(map(str.count, texts, repeat(".")), np.bool_)
    if not set(map(_separators, texts)) <= _SEPARATORS:
        texts = [text if _separators(text) in _SEPARATORS else "" for text in texts]
    return _from_datetimes(attempted(datetime.fromisoformat, texts, None)[0])


def _from_ints(ints: Column, unit: str | None) -> tuple[Ints, Mask]:
    try:
        numbers = np.array(ints, np.int64)
    except OverflowError:
        numbers = np.array([number if abs(number) < 2**63 else -1 for number in ints])
    nanoseconds, sure = _usual_unit(numbers, unit)
    return numbers // 1000 if nanoseconds == 1 else numbers * (nanoseconds // 1000), sure


def _from_floats(floats: Column, unit: str | None) -> tuple[Ints, Mask]:
    numbers = np.fromiter(floats, np.float64, len(floats))
    nanoseconds, sure = _usual_unit(numbers, unit)
    return np.rint(np.where(sure, numbers, 0) * (nanoseconds / 1000)).astype(np.int64), sure


def _usual_unit(numbers: Array, unit: str | None) -> tuple[int, Mask]:
    """The nanoseconds in the median number's unit, and which numbers are valid in that unit."""
    low, end = 0, 10**20
    if unit is None:
        unit = _unit_by_size(np.partition(numbers, len(numbers) // 2)[len(numbers) // 2].item())
        low, end = _SIZES[unit]
    end = min(end, TIME_LIMIT * 1000 // _NANOSECONDS[unit])
    return _NANOSECONDS[unit], (numbers >= low) & (numbers < end)


def _from_datetimes(moments: Column) -> tuple[Ints, Mask]:
    epoch = _EPOCH if next(filter(None, moments), _EPOCH).tzinfo else _NAIVE_EPOCH
    since = attempted(sub, moments, timedelta.max, repeat(epoch))[0]
    seconds = np.fromiter(map(timedelta.total_seconds, since), np.float64, len(since))
    # Until 2106, rounding recovers every microsecond from float64 seconds.
    sure = np.abs(seconds) < 2**32
    return np.rint(np.where(sure, seconds, 0) * SECOND).astype(np.int64), sure
