"""The axes of the timeline's counts."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from streameval.core.axes import Axes
from streameval.core.confusion import Confusion
from streameval.core.dictionary import Term
from streameval.core.tally import FAMILY, MODEL, SLOT, STEP, Tally
from streameval.core.types import DAY, HOUR, LONG_AGO, MINUTE, SECOND, Array, Floats, Ints


class Cell(IntEnum):
    """What is counted. The numbers are saved, so a new kind takes the next, up to 31."""

    # Outcomes. With several classes, each class against the rest, and no true negatives.
    TN, FN, FP, TP = range(4)
    # The same outcomes, each with its weight times its amount.
    TN_AMOUNT, FN_AMOUNT, FP_AMOUNT, TP_AMOUNT = range(4, 8)
    # Predictions, labelled or not. With several classes, a class's FLAGGED are those that gave it.
    PASSED, FLAGGED = 8, 9
    # Where `outcome_weight` is set, the predictions that can become outcomes, with that weight.
    OBSERVABLE_PASSED, OBSERVABLE_FLAGGED = 10, 11
    # With several classes, every outcome once.
    OUTCOME = 12
    # Outcomes that have no amount, where amounts are set.
    NO_AMOUNT = 13
    # Beside its count, a sum of the scores' `directions`, which is long only if they are alike.
    SCORE_DIRECTION = 14
    # Predictions that were rejected for their score or decision alone.
    UNANSWERED = 15
    # Labels, at their own time and under no model. A late one's code is the bin of its delay.
    MATCHED_LABEL, UNMATCHED_LABEL, LATE_LABEL, LATE_CORRECTION = range(16, 20)


WHOLE, BY_CLASS, BY_CONFUSION = range(3)
"""The groups that are no segment. `BY_CONFUSION` holds a multiclass model's errors, as FN."""
_FIRST_SEGMENT = 8

AGE_LIMITS = np.array(
    [
        *(MINUTE, 10 * MINUTE, HOUR, 6 * HOUR),
        *(days * DAY for days in (1, 2, 4, 7, 14, 21, 30, 45, 60, 90, 180)),
        -LONG_AGO,
    ]
)
"""The oldest label of each band of ages. They are the ages at which people compare cohorts."""

POSITIONS = 16
"""An outcome's measure is the sixteenth of its band that its label's age is in. Their sum tells
whether misses come before hits within one band."""

SLOTS = Axes(code=None, group=2**12, age=len(AGE_LIMITS), cell=32)
CONFUSIONS = Axes(actual=None, predicted=2**20)
"""The codes of `BY_CONFUSION`. Each class's code is 1 higher, since `OTHER_CODE` is -1."""


def segment_group(number: int) -> int:
    return _FIRST_SEGMENT + number


def segment_number(group: int) -> int:
    return group - _FIRST_SEGMENT


def band_and_position(age: Ints) -> tuple[Ints, Ints]:
    """The band of each label's age, and which of its `POSITIONS` it is in.

    >>> [each.tolist() for each in band_and_position(np.array([0, MINUTE + 1, 30 * DAY]))]
    [[0, 1, 10], [0, 0, 15]]
    """
    if age.max(initial=0) <= MINUTE:
        return np.zeros_like(age), np.zeros_like(age)
    band = np.searchsorted(AGE_LIMITS, age)
    youngest = np.append(0, AGE_LIMITS)[band]
    return band, (age - youngest - 1) * POSITIONS // (AGE_LIMITS[band] - youngest) * (band > 0)


@dataclass(frozen=True, eq=False)
class Legend:
    """The names behind the timeline's codes. Several codes can have one name, and a code that
    has none here is among `__other__`."""

    models: Mapping[int, Term] = field(default_factory=dict)
    segments: Mapping[str, int] = field(default_factory=dict)
    """The group of each configured segment."""
    values: Mapping[int, Mapping[int, Term]] = field(default_factory=dict)
    """By group, the terms of a segment's values, or of the classes."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Counts of the timeline, with a named column for each axis. A key may recur."""

    tally: Tally
    """STEP is the reader's period, or for a change the second by which it was known. FAMILY is
    the second at which the predictions' step begins."""

    @classmethod
    def joined(cls, parts: Iterable["Cells"]) -> "Cells":
        return cls(Tally.concatenate([part.tally for part in parts]))

    def __len__(self) -> int:
        return len(self.tally)

    @property
    def period(self) -> Ints:
        """The place of each among the periods that were read."""
        return np.asarray(self.tally.keys[STEP])

    @property
    def made_at(self) -> Ints:
        """The start of the step in which its predictions were made."""
        return np.asarray(self.tally.keys[FAMILY] * SECOND)

    @property
    def model(self) -> Ints:
        return np.asarray(self.tally.keys[MODEL])

    @cached_property
    def group(self) -> Ints:
        return SLOTS.read("group", self.tally.keys[SLOT])

    @cached_property
    def code(self) -> Ints:
        """That of its segment value or class."""
        return SLOTS.read("code", self.tally.keys[SLOT])

    @cached_property
    def age(self) -> Ints:
        """The band of its label's age."""
        return SLOTS.read("age", self.tally.keys[SLOT])

    @cached_property
    def cell(self) -> Ints:
        return SLOTS.read("cell", self.tally.keys[SLOT])

    @property
    def sums(self) -> Floats:
        """Indexed by the rows of `Tally.sums`, then by cell."""
        return self.tally.sums

    def take(self, wanted: Array | slice) -> "Cells":
        return Cells(self.tally.take(wanted))

    def where(self, **places: int | Collection[int]) -> "Cells":
        """Those at one of the given places on each of the given axes."""
        wanted = np.ones(len(self), np.bool_)
        for axis, own in places.items():
            column = getattr(self, axis)
            wanted &= column == own if isinstance(own, int) else np.isin(column, list(own))
        return self.take(wanted)

    def matrices(self, *axes: tuple[Array, int], first: Cell = Cell.TN) -> Confusion:
        """The confusion matrices along these axes, as `Tally.table` takes them.

        With `first=Cell.TN_AMOUNT` they are by amount.
        """
        place = self.cell - first
        return Confusion(self.tally.table((np.where(place < 4, place, -1), 4), *axes))

    def predictions(self, *axes: tuple[Array, int], first: Cell = Cell.PASSED) -> Confusion:
        """The predictions as matrices of which only the decisions mean something."""
        flagged = self.cell - first
        return Confusion(self.tally.table((np.where(flagged < 2, 2 * flagged, -1), 4), *axes))
