"""What decoding hands to the engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from streameval.core.types import Array, Floats, Ints, Mask

Value = TypeVar("Value")
MISSING = "__missing__"


class Reason(StrEnum):
    UNDECODABLE = "undecodable"
    MISSING_FIELD = "missing_field"
    BAD_SCORE = "bad_score"
    BAD_LABEL = "bad_label"
    BAD_TIME = "bad_time"
    BAD_WEIGHT = "bad_weight"
    BAD_DECISION = "bad_decision"
    BAD_AMOUNT = "bad_amount"
    FUTURE = "future"
    LATE = "late"
    TOO_LARGE = "too_large"
    TOO_MANY_EVENTS = "too_many_events"


class Rejection(NamedTuple):
    record: int
    """The record's index in its `Records`."""
    reason: Reason
    cause: str
    """Names the path and what was wrong. It is logged, so it never quotes the payload."""


class Handling(Enum):
    """What became of a value that is worth a remark. Its event counts in any case."""

    IGNORED = auto()
    """It was of no use, and the event lacks it."""
    AMBIGUOUS = auto()
    """It was ignored because it has two meanings. A command that reads files stops there."""
    DOUBTED = auto()
    """It was used as it stands, which may not be what was meant."""


class Remark(NamedTuple):
    """Something to know about a field of some accepted events."""

    field: str
    """Its key, such as `amount`."""
    handling: Handling
    cause: str
    """Names the path. Of the payload it quotes at most a class, a currency or a near miss."""
    record: int | None = None
    """The index of the first record that it is about, and the number of events. None if doubted."""
    events: int = 0


@dataclass(frozen=True)
class Categorical(Generic[Value]):
    """A column of few distinct values: row i holds `values[codes[i]]`."""

    values: Sequence[Value]
    codes: Ints


FieldValues = Categorical[str] | Floats
"""One of `predictions.fields`: texts, or numbers with NaN for null."""


@dataclass(frozen=True)
class ClassLists:
    """Some classes for each event, none of them twice."""

    classes: Categorical[str]
    """Those of all events, end to end."""
    lengths: Ints
    scores: Floats | None = None
    """One for each of `classes`."""

    @property
    def rows(self) -> Ints:
        """The event that each of `classes` belongs to."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def selected(self, keep: Mask) -> "ClassLists":
        items = np.repeat(keep, self.lengths)
        classes = Categorical(self.classes.values, self.classes.codes[items])
        scores = None if self.scores is None else self.scores[items]
        return ClassLists(classes, self.lengths[keep], scores)

    def emptied(self, events: Sequence[int]) -> "ClassLists":
        """The same, with no class for these events."""
        keep = np.ones(len(self.lengths), np.bool_)
        keep[list(events)] = False
        return replace(self.selected(keep), lengths=self.lengths * keep) if events else self


@dataclass(frozen=True)
class Decoded:
    """The valid events of one `Records`, in order. A column that the stream lacks is None."""

    record: Ints
    """For each event, its record's index."""
    time: Ints
    """Microseconds since 1970, within `TIME_LIMIT`. Zero throughout for timeless files."""
    ids: Array | None
    """uint64 of shape (events, 2): the 16 bytes of `xxh3_128_digest(id)` read little-endian."""
    score: Floats | None = None
    """NaN for a prediction that has a decision, and no usable score."""
    pair: Categorical[tuple[str, str]] | None = None
    """Model and version. Present for predictions."""
    segments: dict[str, Categorical[str]] = field(default_factory=dict)
    fields: dict[str, FieldValues] = field(default_factory=dict)
    label: Array | None = None
    """uint32: the `fingerprint` of each label's `label_text`."""
    columns: dict[str, Array] = field(default_factory=dict)
    """Further columns, such as `weight`, already named and encoded as `Events` holds them."""
    classes: dict[str, ClassLists] = field(default_factory=dict)
    """With several classes, those that are `actual`, `predicted` or `scored`."""
    id_texts: Array | None = None
    """The ids themselves, as objects, only if `examples` is set."""
    id_shapes: tuple[str, ...] = ()
    """Of the last few ids. They tell a change of format, and hold nothing of the ids."""
    rejected: Counter[Reason] = field(default_factory=Counter)
    rejections: Sequence[Rejection] = ()
    """Examples of the rejected events: the first 1,000, and at least one of each reason."""
    skipped: int = 0
    remarks: Sequence[Remark] = ()
    spellings: dict[str, str] = field(default_factory=dict)
    """Of the classes that the decoder had not seen before, where that is not their label text."""
    unanswered: "Decoded | None" = None
    """The predictions that were rejected only for their score or decision, if there are any."""
