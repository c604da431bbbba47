"""Ids: text, kept as a 128-bit hash. An entity is read likewise, and kept as a 32-bit one."""

import string
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xxhash import xxh3_128_digest, xxh32_intdigest

from streameval.config.labels import is_missing_word
from streameval.core.types import Array
from streameval.decoding.bulk import of_one_type, redo
from streameval.decoding.faults import Faults, convert_each
from streameval.decoding.text import MAX_ID_LENGTH, id_text

SEPARATOR = ":"
_SHAPES, _LONGEST_SHAPE = 8, 48


def id_column(values: Sequence[Any]) -> tuple[Sequence[str], Faults]:
    """The text of an id, or of one part of a composite id."""
    kind, alike, unsure = of_one_type(values)
    if kind not in (str, int):
        return convert_each(values, id_text, "")
    texts = list(alike if kind is str else map(str, alike))
    if not all(0 < length <= MAX_ID_LENGTH for length in set(map(len, texts))):
        unsure += [p for p, text in enumerate(texts) if not 0 < len(text) <= MAX_ID_LENGTH]
    return texts, redo(texts, values, unsure, id_text, "")


def hash_ids(parts: Sequence[Sequence[str]]) -> Array:
    """From a column for each part, to the shape of `Decoded.ids`."""
    try:
        digests = b"".join(map(xxh3_128_digest, map(str.encode, _joined(parts))))
    except UnicodeEncodeError:
        encoded = (text.encode(errors="surrogatepass") for text in _joined(parts))
        digests = b"".join(map(xxh3_128_digest, encoded))
    return np.frombuffer(digests, "<u8").reshape(-1, 2).copy()


def entity_column(values: Sequence[Any]) -> tuple[Array, Faults]:
    """32 bits for each value's text, or 0 where it is missing or bad, which rejects nothing.

    >>> entity_column(["17", 17, None, "NA", [17]])[0].tolist()
    [2045035353, 2045035353, 0, 0, 0]
    """
    texts, _ = id_column(values)
    hashes = {text: _entity_hash(text) for text in set(texts)}
    return np.fromiter(map(hashes.__getitem__, texts), np.uint32, len(texts)), {}


def _entity_hash(text: str) -> int:
    if not text or is_missing_word(text):
        return 0
    return xxh32_intdigest(text.encode(errors="surrogatepass")) or 1


def id_texts(parts: Sequence[Sequence[str]]) -> Array:
    return np.fromiter(_joined(parts), object, len(parts[0]))


def id_shapes(parts: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The last few ids, with every letter and digit masked.

    >>> id_shapes([["Txn-17", "", "204"]])
    ('Aaa-99', '999')
    """
    texts = filter(None, _joined([part[-_SHAPES:] for part in parts]))
    return tuple("".join(map(_mask, text[:_LONGEST_SHAPE])) for text in texts)


@lru_cache
def _mask(character: str) -> str:
    if character == " " or character in string.punctuation:
        return character
    return "9" if character.isdecimal() else "A" if character.isupper() else "a"


def _joined(parts: Sequence[Sequence[str]]) -> Iterable[str]:
    return parts[0] if len(parts) == 1 else map(SEPARATOR.join, zip(*parts, strict=True))
