"""The functions that paths have beyond JMESPath's own. Given null, each gives null."""

import math
from base64 import b64decode
from bisect import bisect_right
from collections.abc import Iterable
from decimal import Decimal
from itertools import pairwise
from typing import Any

from jmespath import functions
from jmespath.exceptions import JMESPathTypeError

from streameval.config.labels import is_missing_word
from streameval.core.advice import number_text
from streameval.decoding.faults import MAX_ITEMS, TooManyItemsError, wrong_type
from streameval.decoding.json_values import parse_json
from streameval.decoding.numbers import parse_number
from streameval.decoding.text import from_bytes, to_bytes
from streameval.sources.literals import spelled_list

_MAX_INTEGER_BYTES = 32


def is_true(value: Any) -> bool:
    """Whether a value is true by JMESPath's rule, in which 0 is."""
    return bool(value) or not (value is None or isinstance(value, bool | str | list | dict))


def from_json(text: Any) -> Any:
    """The JSON in a text. Anything else is taken as parsed already, so one path serves both."""
    return parse_json(_binary(text)) if isinstance(text, str | bytes) else text


def from_base64(text: Any) -> str:
    return from_bytes(_base64(text))


def split(text: Any, separator: Any) -> list[str]:
    """The parts of a text, without its line end.

    >>> split("0.35,0.65\\n", ",")
    ['0.35', '0.65']
    """
    if not (isinstance(text, str) and isinstance(separator, str) and separator):
        raise ValueError("is not text, or the separator is empty")
    if text.count(separator) > MAX_ITEMS:
        raise TooManyItemsError
    return text.strip("\r\n").split(separator)


def to_list(text: Any) -> Any:
    """The items that a text lists, as a cell of a CSV file would. Anything else stays as it is."""
    if not isinstance(text, str):
        return text
    if len(text) > MAX_ITEMS:
        raise TooManyItemsError
    return spelled_list(text) if text.strip() else None


def at(items: Any, index: Any) -> Any:
    if isinstance(items, dict) and isinstance(index, str):
        return items.get(index)
    if not isinstance(items, list) or type(index) is not int:
        raise ValueError("is not a list with a whole index, or an object with a name")
    return items[index] if -len(items) <= index < len(items) else None


def index_of(items: Any, wanted: Any) -> int | None:
    if not isinstance(items, list):
        raise wrong_type(items, "a list")
    return items.index(wanted) if wanted in items else None


def reshape(tensor: Any, width: Any) -> list[list[Any]]:
    """A tensor's rows. Unlike JMESPath's slices it keeps nulls, so no row takes another's place.

    >>> reshape([0.8, None, 0.35, 0.65], 2) == reshape([[0.8, None], [0.35, 0.65]], 2)
    True
    """
    if not (isinstance(tensor, list) and type(width) is int and width > 0):
        raise ValueError("is not a list, or the width is not a whole number above 0")
    if all(isinstance(row, list) and len(row) == width for row in tensor):
        return tensor
    if len(tensor) % width or any(isinstance(item, list) for item in tensor):
        raise ValueError("does not fall into rows of that width")
    return [tensor[start : start + width] for start in range(0, len(tensor), width)]


def complement(probability: Any) -> float:
    """1 - p, in decimal, so that the result does not stray to the wrong side of a threshold.

    >>> complement(0.7), 1 - 0.7
    (0.3, 0.30000000000000004)
    """
    return float(1 - Decimal(repr(parse_number(probability))))


def sigmoid(logit: Any) -> float:
    number = parse_number(logit)
    small = math.exp(-abs(number))
    return (1 if number >= 0 else small) / (1 + small)


def bucket(number: Any, edges: Any) -> str | None:
    """The name of the range that a number is in. A range includes its lower edge.

    >>> [bucket(amount, [10, 100]) for amount in (9.99, 10, "100", "NA")]
    ['<10', '10-100', '>=100', None]
    """
    check_edges(edges)
    if number != number or (isinstance(number, str) and is_missing_word(number or "null")):
        return None
    above = bisect_right(edges, parse_number(number))
    names = list(map(number_text, edges[max(above - 1, 0) : above + 1]))
    if 0 < above < len(edges):
        return "-".join(names)
    return f">={names[0]}" if above else f"<{names[0]}"


def check_edges(edges: Any) -> None:
    if not (
        isinstance(edges, list)
        and edges
        and all(type(edge) in (int, float) and abs(edge) < 1e300 for edge in edges)
        and all(low < high for low, high in pairwise(edges))
    ):
        raise ValueError("needs a list of rising numbers, as in `[10, 100]`")


def big_endian(data: Any) -> int:
    """A signed integer, as Kafka's integer and long serializers write it."""
    encoded = _binary(data)
    if len(encoded) not in (2, 4, 8):
        raise ValueError("is not 2, 4 or 8 bytes long")
    return int.from_bytes(encoded, signed=True)


def connect_decimal(text: Any, scale: Any) -> Decimal:
    """A Kafka Connect decimal, from its bytes or their base64.

    >>> connect_decimal("GWQ=", 4)
    Decimal('0.6500')
    """
    unscaled = text if isinstance(text, bytes) else _base64(text)
    places = parse_number(scale)
    if not (0 < len(unscaled) <= _MAX_INTEGER_BYTES and places.is_integer() and abs(places) < 100):
        raise ValueError(f"is not 1 to {_MAX_INTEGER_BYTES} bytes with a whole scale below 100")
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-int(places)}")


def _binary(text: Any) -> bytes:
    if not isinstance(text, str | bytes):
        raise wrong_type(text, "text")
    try:
        return to_bytes(text)
    except UnicodeError:
        raise ValueError("is not valid text") from None


def _base64(text: Any) -> bytes:
    encoded = b"".join(_binary(text).splitlines())
    try:
        return b64decode(encoded, validate=True)
    except ValueError:
        raise ValueError("is not base64") from None


_OURS: dict[str, Any] = {
    function.__name__: function
    for function in (
        *(at, index_of, reshape, split, to_list, from_json, from_base64),
        *(complement, sigmoid, bucket, big_endian, connect_decimal),
    )
}


class Functions(functions.Functions):
    """JMESPath's functions and ours. They raise only ValueError, and never quote an argument."""

    def call_function(self, function_name: str, resolved_args: Iterable[Any]) -> Any:
        arguments = list(resolved_args)
        if function_name not in _OURS:
            return self._call_standard(function_name, arguments)
        if None in arguments:
            return None
        try:
            return _OURS[function_name](*arguments)
        except ValueError as error:
            raise type(error)(f"fails in {function_name}(): its argument {error}") from None

    def _call_standard(self, name: str, arguments: list[Any]) -> Any:
        if name != "not_null":
            arguments = [_as_json_number(a) if isinstance(a, Decimal) else a for a in arguments]
        try:
            return super().call_function(name, arguments)
        except JMESPathTypeError as error:
            # So `where` skips a record that lacks the field, as it does after a comparison.
            if error.current_value is None:
                return None
            raise ValueError(f"gives the wrong type to {name}()") from None
        except (ValueError, TypeError, ArithmeticError):
            raise ValueError(f"fails in {name}()") from None


def arities() -> dict[str, tuple[int, bool]]:
    """For each function, how many arguments it needs, and whether it takes more."""
    table: dict[str, Any] = dict(Functions.FUNCTION_TABLE)
    return {
        **{n: (len(f["signature"]), "variadic" in f["signature"][-1]) for n, f in table.items()},
        **{name: (function.__code__.co_argcount, False) for name, function in _OURS.items()},
        "if": (3, False),
    }


def _as_json_number(number: Decimal) -> int | float:
    return int(number) if number.is_finite() and number == int(number) else float(number)
