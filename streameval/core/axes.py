"""Several named whole numbers that share one key of a cell."""

import math

import numpy as np

from streameval.core.tally import SLOT, Tally
from streameval.core.types import Array, Floats, Ints


class Axes:
    """Axes in the order of their place value, each with its size. The first may have none.

    >>> slots = Axes(value=None, flagged=2, positive=2)
    >>> key = slots.pack(value=np.array([7]), flagged=1)
    >>> key.tolist(), slots.read("value", key).tolist(), slots.read("positive", key).tolist()
    ([30], [7], [0])
    """

    def __init__(self, **sizes: int | None) -> None:
        self._sizes = sizes
        lower = [size or 0 for size in sizes.values()]
        self._units = {name: math.prod(lower[n + 1 :]) for n, name in enumerate(sizes)}

    def pack(self, **places: Array | int) -> Ints:
        """The keys of these places. An axis that is left out is at 0."""
        # Horner's rule, in place: a temporary array for each axis would cost more than the sums.
        names = sorted(places, key=self._units.__getitem__, reverse=True)
        keys = np.zeros(np.broadcast(*places.values()).shape, np.int64)
        for name, lower in zip(names, [*map(self._units.__getitem__, names[1:]), 1], strict=True):
            np.add(keys, places[name], out=keys, dtype=np.int64, casting="unsafe")
            if self._units[name] != lower:
                keys *= self._units[name] // lower
        return keys

    def read(self, name: str, keys: Ints) -> Ints:
        """The place of each key on one axis."""
        size, places = self._sizes[name], keys // self._units[name]
        return places if size is None else places % size

    def of(self, cells: Tally, name: str) -> Ints:
        """The place of each cell's slot on one axis."""
        return self.read(name, cells.keys[SLOT])

    def where(self, cells: Tally, **places: int) -> Tally:
        """The cells whose slots are at all these places."""
        return cells.take(
            np.all([self.of(cells, name) == at for name, at in places.items()], axis=0)
        )

    def sized(self, **sizes: int) -> "Axes":
        """The same, with a size for the first axis."""
        return Axes(**self._sizes | sizes)

    def table(self, cells: Tally, *names: str) -> Floats:
        """The sums of cells with these slots, indexed by their row and then by the named axes."""
        return cells.table(*((self.of(cells, name), self._sizes[name] or 0) for name in names))
