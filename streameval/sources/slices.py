"""Records' values that still lie in the buffers that they came in."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, overload

import numpy as np

from streameval.core.events import starts_of_runs
from streameval.core.types import Ints

_BUFFER, _START, _LENGTH, _HELD = range(4)


@dataclass(frozen=True, eq=False)
class Slices(Sequence[bytes | None]):
    """Each is cut out only when it is read, so that it is still in the cache when it is parsed.

    >>> starts, lengths, record_lengths = np.array([[2, 5, 5], [2, -1, 1], [4, 1, 1]])
    >>> values = Slices.of(b"..ab.c", starts, lengths, record_lengths)
    >>> list(Slices.joined([values[1:], values[:1]])), values[-1], values.size
    ([None, b'c', b'ab'], b'c', 3)
    """

    buffers: Sequence[bytes]
    places: Ints
    """A column for each value: its buffer, its start and length there, and its record's length."""

    @classmethod
    def of(cls, data: bytes, starts: Ints, lengths: Ints, record_lengths: Ints) -> "Slices":
        """The starts ascend. A negative length stands for None."""
        return cls([data], np.array([np.zeros_like(starts), starts, lengths, record_lengths]))

    @classmethod
    def joined(cls, parts: Sequence["Slices"]) -> "Slices":
        places = np.concatenate([part.places for part in parts], axis=1)
        firsts = np.cumsum([0, *(len(part.buffers) for part in parts[:-1])])
        places[_BUFFER] += np.repeat(firsts, list(map(len, parts)))
        return cls([data for part in parts for data in part.buffers], places)

    @property
    def size(self) -> int:
        """The bytes of the values."""
        return int(np.maximum(self.places[_LENGTH], 0).sum())

    @property
    def held_bytes(self) -> int:
        """The bytes of their whole records, which they keep in memory."""
        return int(self.places[_HELD].sum())

    def __len__(self) -> int:
        return int(self.places.shape[1])

    def __iter__(self) -> Iterator[bytes | None]:
        buffer, starts, lengths, _ = self.places
        bounds = [*np.flatnonzero(starts_of_runs(buffer)).tolist(), len(self)]
        return chain.from_iterable(
            cut(self.buffers[buffer[first]], starts[first:end], lengths[first:end])
            for first, end in pairwise(bounds)
        )

    @overload
    def __getitem__(self, index: int) -> bytes | None: ...

    @overload
    def __getitem__(self, index: slice) -> "Slices": ...

    def __getitem__(self, index: int | slice) -> "bytes | Slices | None":
        if isinstance(index, slice):
            return Slices(self.buffers, self.places[:, index])
        buffer, start, length, _ = self.places[:, index].tolist()
        return None if length < 0 else self.buffers[buffer][start : start + length]


def cut(data: bytes, starts: Ints, lengths: Ints) -> list[Any]:
    """The bytes at these ascending places, or None where the length is negative."""
    is_null = lengths < 0
    if is_null.all():
        return [None] * len(starts)
    lengths = np.maximum(lengths, 0)
    stream = io.BytesIO(data)
    gaps = starts - np.append(stream.seek(starts[0]), (starts + lengths)[:-1])
    # Reading the gaps too keeps the loop in C, which is a third faster than slicing.
    steps = np.column_stack([gaps, lengths]).ravel().tolist()
    slices: list[Any] = list(map(stream.read, steps))[1::2]
    for record in np.flatnonzero(is_null).tolist():
        slices[record] = None
    return slices
