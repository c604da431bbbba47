"""`predictions.fields`: the values that a model saw, as a column for each field."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from streameval.config.labels import is_missing_word
from streameval.core.advice import number_text
from streameval.core.causes.vocabulary import MOST_EXACT_NUMBERS, MOST_TEXTS, NULL, TOO_VARIED
from streameval.core.types import Floats, Mask
from streameval.decoding import categories
from streameval.decoding.bulk import attempted, is_plain
from streameval.decoding.columns import Categorical, FieldValues
from streameval.decoding.faults import Faults, convert_each, wrong_type
from streameval.decoding.frame import Column
from streameval.decoding.text import name_text
from streameval.sources.rows import TableRows

_MOST_KEYS = 200
"""An object with more has ids for keys. Its most common ones are read."""
_DEEPEST = 4
_LONGEST_LIST = 8
"""A longer one, such as an embedding, has too many values to be named."""
_NOTHING: Mapping[str, Any] = {}


def object_columns(
    objects: Column, unread: Collection[str]
) -> tuple[dict[str, FieldValues], Faults]:
    """A column for each key of some objects, but for `unread`. A key within another is `a.b`."""
    faults: Faults = {}
    if not isinstance(objects, TableRows) and {*map(type, objects)} != {dict}:
        objects, faults = convert_each(objects, _object, _NOTHING)
    return _flattened(objects, "", unread, _DEEPEST), faults


def field_values(values: Column) -> FieldValues:
    """One field's values. None of them is a fault: what cannot be named is null."""
    kinds = {*map(type, values)} if not values or type(values[0]) is not str else {str}
    if kinds <= {float, int, type(None)}:
        with suppress(OverflowError):
            return _finite(np.array(values, np.float64))
    if list in kinds and any(type(v) is list and len(v) > _LONGEST_LIST for v in values):
        return categories.constant(TOO_VARIED, len(values))
    raw = categories.encoded_texts(values)
    if raw is None:
        raw = categories.text_column(values, _text, NULL)[0]
    if len(raw.values) > MOST_EXACT_NUMBERS and (numbers := _spelled(raw.values)) is not None:
        return numbers[raw.codes]
    if len(raw.values) > MOST_TEXTS + MOST_EXACT_NUMBERS:
        return _mostly_numbers(raw)
    texts = convert_each(raw.values, _text, NULL)[0]
    return categories.concatenated([Categorical(texts, raw.codes)])


def concatenated(
    parts: Sequence[Mapping[str, FieldValues]], lengths: Sequence[int]
) -> dict[str, FieldValues]:
    """The fields of several runs of events. A run that lacks one has nulls."""
    found: dict[str, FieldValues] = {}
    for name in dict.fromkeys(chain.from_iterable(parts)):
        own = [
            part[name] if name in part else np.full(length, np.nan)
            for part, length in zip(parts, lengths, strict=True)
        ]
        if len(numbers := [each for each in own if isinstance(each, np.ndarray)]) == len(own):
            found[name] = np.concatenate(numbers)
        else:
            found[name] = categories.concatenated([*map(_as_texts, own)])
    return found


def selected(values: FieldValues, keep: Mask) -> FieldValues:
    return values[keep] if isinstance(values, np.ndarray) else categories.selected(values, keep)


def _flattened(
    objects: Column, prefix: str, unread: Collection[str], depth: int
) -> dict[str, FieldValues]:
    found: dict[str, FieldValues] = {}
    for key, values in _columns(objects).items():
        name = prefix + str(key)
        if name in unread or not name:
            continue
        first = next((value for value in values if value is not None), None)
        if isinstance(first, Mapping) and depth > 1:
            inner = [value if isinstance(value, Mapping) else _NOTHING for value in values]
            found |= _flattened(inner, f"{name}.", unread, depth - 1)
        else:
            found[name_text(name)] = field_values(values)
        if len(found) >= _MOST_KEYS:
            break
    return found


def _columns(objects: Column) -> Mapping[str, Column]:
    if isinstance(objects, TableRows):
        return objects.columns
    keys = [*objects[0]] if objects else []
    if 1 < len(keys) <= _MOST_KEYS and {*map(len, objects)} == {len(keys)}:
        with suppress(KeyError):  # As is usual, all have the same keys.
            flat = [*chain.from_iterable(map(itemgetter(*keys), objects))]
            return {key: flat[place :: len(keys)] for place, key in enumerate(keys)}
    counts = Counter(chain.from_iterable(objects))
    common = dict(counts.most_common(_MOST_KEYS))
    return {key: [each.get(key) for each in objects] for key in counts if key in common}


def _object(value: Any) -> Mapping[str, Any]:
    if value is None or isinstance(value, Mapping):
        return value or _NOTHING
    raise wrong_type(value, "an object")


def _text(value: Any) -> str:
    # NA stays, as a region or a country, where the field has no numbers.
    return NULL if value is None else name_text(value)


def _spelled(texts: Sequence[str | None]) -> Floats | None:
    """The numbers that texts spell, if each is one or is missing."""
    if not is_plain("".join(filter(None, texts))):
        return None
    numbers, failed = attempted(float, texts[:MOST_EXACT_NUMBERS], np.nan)
    if 2 * len(failed) < len(numbers):
        numbers, failed = attempted(float, texts, np.nan)
    others = (texts[place] for place in failed)
    are_missing = all(not text or text == NULL or is_missing_word(text) for text in others)
    return _finite(np.array(numbers)) if are_missing else None


def _mostly_numbers(raw: Categorical[str]) -> Categorical[str]:
    """Very many values, which are worth keeping only if all but a few are numbers."""
    if 2 * len(attempted(float, raw.values[: 2 * MOST_TEXTS], 0)[1]) > MOST_TEXTS:
        return categories.constant(TOO_VARIED, len(raw.codes))
    return categories.concatenated(
        [Categorical(convert_each(raw.values, _text, NULL)[0], raw.codes)]
    )


def _finite(numbers: Floats) -> Floats:
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def _as_texts(values: FieldValues) -> Categorical[str]:
    if isinstance(values, Categorical):
        return values
    numbers, codes = np.unique(values, return_inverse=True)
    return Categorical([NULL if n != n else number_text(n) for n in numbers.tolist()], codes)
