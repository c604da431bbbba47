"""A column that holds a list in each row, such as a multilabel event's classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streameval.core.types import Array, Ints


@dataclass(frozen=True, eq=False)
class Lists:
    """Row i is `items[starts[i]:stops[i]]`. Selecting rows copies no item.

    >>> lists = Lists.of(np.array([7, 8, 9]), lengths=np.array([2, 0, 1]))[np.array([2, 0])]
    >>> lists.flat.tolist(), lists.rows.tolist()
    ([9, 7, 8], [0, 1, 1])
    """

    items: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, items: Array, lengths: Ints) -> "Lists":
        stops = np.cumsum(lengths)
        return cls(items, stops - lengths, stops)

    @classmethod
    def empty(cls, rows: int) -> "Lists":
        return cls.of(np.zeros(0, np.uint8), np.zeros(rows, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Lists"]) -> "Lists":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of(np.concatenate([part.flat for part in parts]), lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Array | slice) -> "Lists":
        return Lists(self.items, self.starts[rows], self.stops[rows])

    @cached_property
    def lengths(self) -> Ints:
        return (self.stops - self.starts).astype(np.int64, copy=False)

    @property
    def flat(self) -> Array:
        """The items of all rows, in order."""
        lengths, starts = self.lengths, self.starts.astype(np.int64, copy=False)
        if not len(self):
            return self.items[:0]
        if (starts[1:] == self.stops[:-1]).all():
            return self.items[starts[0] : self.stops[-1]]
        filled, longest = starts[lengths > 0], int(lengths.max())
        is_even = longest > 1 and len(filled) * longest == lengths.sum()
        if is_even and not len(self.items) % longest:
            # Lists of one length, as a model's scores are, are the rows of a matrix.
            rows = filled // longest
            if (rows * longest == filled).all():
                return self.items.reshape(-1, longest).take(rows, axis=0).ravel()
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        places: Ints = shifts + np.arange(len(shifts))
        return self.items[places]

    @property
    def rows(self) -> Ints:
        """The row of each item of `flat`."""
        return np.repeat(np.arange(len(self)), self.lengths)
