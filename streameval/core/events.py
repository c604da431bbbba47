"""Events as columns: the rows of the event index and the input of matching."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from streameval.core.lists import Lists
from streameval.core.types import Array, Ints

_SEGMENT = "segment_"
WEIGHTS = ("weight", "outcome_weight")
UNLISTED = 2**31
"""The codes from here on are fingerprints, of classes that found no room in the dictionary."""


@dataclass(frozen=True, eq=False)
class Events:
    """A table of events. A row with a `model` is a prediction, and one with a `label` a label.

    An already joined record is both at once.

    | column | holds |
    |---|---|
    | `id_high`, `id_low` | the id's 128-bit hash |
    | `time` | microseconds since 1970 |
    | `origin` | the topic and partition, which break ties in time the same way on every replica |
    | `score` | the score itself, so that the row outlives a change of thresholds |
    | `model` | the code of the model version |
    | `model_hash` | a fingerprint of its name, which tells duplicates even under `__other__` |
    | `label` | a fingerprint of the label's text, so that the row outlives a change of classes |
    | `weight` | how many events the row stands for |
    | `outcome_weight` | how many outcomes a prediction's stands for |
    | `decision` | a fingerprint of what was done |
    | `side` | 1, 2 or 3 for a score below, at or above the event's own threshold |
    | `unscored` | 1 for a prediction that has no score |
    | `amount` | what the case is worth, with -1 for an amount of 0 |
    | `entity` | a 32-bit hash of whom a prediction is about, or 0 for none |
    | `late_for` | the longest `label_wait` in force for which the event came too late |
    | `fields`, `field_N` | the codes of fields' values, as `causes.vocabulary` places them |
    | `segment_N` | the code of the value of segment number N |
    | `actual`, `predicted` | the code of a class, or for multilabel a list of them |
    | `scored`, `scores` | a list of the codes of classes, and one of their scores |
    | `scores_unknown` | 1 for a multilabel prediction that has a decision, and no usable scores |

    A column that is left out is all zeros, or all ones for a weight, or all empty lists.
    """

    columns: dict[str, Array]
    lists: dict[str, Lists] = field(default_factory=dict)
    """The columns that hold a list in each row."""

    def __len__(self) -> int:
        return len(self.columns["time"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Array:
        if name in self.columns:
            return self.columns[name]
        return np.ones(len(self)) if name in WEIGHTS else np.zeros(len(self), np.uint8)

    def lists_of(self, name: str) -> Lists:
        return self.lists[name] if name in self.lists else Lists.empty(len(self))

    def without(self, name: str) -> "Events":
        return Events({c: column for c, column in self.columns.items() if c != name}, self.lists)

    def take(self, rows: Array | slice) -> "Events":
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            rows = np.flatnonzero(rows)
        return Events(
            {
                name: column[rows] if isinstance(rows, slice) else column.take(rows)
                for name, column in self.columns.items()
            },
            {name: lists[rows] for name, lists in self.lists.items()},
        )

    def by_id(self) -> "Events":
        """Sorted by `id_high`. Rows of one id keep their order, which is the order of arrival."""
        # numpy sorts 16 bits by radix. Ids are hashes, so that leaves the full sort little to do.
        high = self["id_high"]
        order = np.argsort((high >> 48).astype(np.uint16), kind="stable")
        return self.take(order[np.argsort(high[order], kind="stable")])

    @staticmethod
    def concatenate(parts: Sequence["Events"]) -> "Events":
        names = dict.fromkeys(name for part in parts for name in part.columns)
        lists = dict.fromkeys(name for part in parts for name in part.lists)
        return Events(
            {name: np.concatenate([part[name] for part in parts]) for name in names},
            {name: Lists.concatenate([part.lists_of(name) for part in parts]) for name in lists},
        )


def fingerprint(text: str) -> int:
    """32 bits that stand for a text in the event index, where 0 means none."""
    return xxhash.xxh32_intdigest(text.encode(errors="replace")) or 1


def segment_column(number: int) -> str:
    return f"{_SEGMENT}{number}"


def segment_numbers(events: Events) -> dict[int, str]:
    """The segments that the events have a column for, with its name."""
    return {int(c.removeprefix(_SEGMENT)): c for c in events.columns if c.startswith(_SEGMENT)}


def starts_of_runs(*sorted_columns: Array) -> Array:
    """Marks each row that differs from the one before it.

    >>> starts_of_runs(np.array([4, 4, 7])).tolist()
    [True, False, True]
    """
    starts = np.zeros(len(sorted_columns[0]), np.bool_)
    starts[:1] = True
    for column in sorted_columns:
        starts[1:] |= column[1:] != column[:-1]
    return starts


def distinct(values: Array) -> Array:
    """As `np.unique`, and much faster where equal values mostly follow each other.

    >>> distinct(np.array([7, 7, 4, 7])).tolist()
    [4, 7]
    """
    return np.unique(values[starts_of_runs(values)])


def expand_ranges(starts: Ints, lengths: Ints) -> Ints:
    """The indexes of several ranges, one after another.

    >>> expand_ranges(np.array([5, 20]), np.array([2, 3])).tolist()
    [5, 6, 20, 21, 22]
    """
    shifts: Ints = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))
