"""The rules of counting: which events count, when an outcome happens, and when it is final."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from streameval.core.types import DAY, Array, Ints, Mask

GRACE = 7 * DAY
"""How long an edit of the configuration can be undone without loss."""

Task = Literal["binary", "multiclass", "multilabel"]
SEVERAL_CLASSES: tuple[Task, ...] = ("multiclass", "multilabel")
ALL_TASKS: tuple[Task, ...] = ("binary", *SEVERAL_CLASSES)


class Rules(Struct, frozen=True, omit_defaults=True):
    """The settings that decide what the join makes of an id's events.

    They are saved with the counts. A new field needs a default that means what was done before.
    """

    label_wait: int
    positive: tuple[int, ...]
    """Fingerprints of label values."""
    negative: tuple[int, ...] | None
    """None makes every other value negative."""
    missing_is_negative: bool
    window_by_prediction: bool
    score_range: tuple[float, float]
    task: Task = "binary"

    def knows_label(self, label: Array) -> Mask:
        """Whether each fingerprint is that of a class."""
        if self.negative is None:
            return np.asarray(label != 0)
        return np.isin(label, self.positive + self.negative)

    def meaning_of(self, label: Array) -> Array:
        """Values that are equal for labels that name the same class."""
        return np.isin(label, self.positive) if self.task == "binary" else label

    def allows_score(self, score: Array) -> Mask:
        low, high = self.score_range
        return np.asarray((score >= low) & (score <= high))

    def outcome_time(self, predicted_at: Ints, first_label_at: Ints) -> Ints:
        """The time that places each outcome in the windows."""
        if self.dated_by_label:
            return known_at(predicted_at, first_label_at)
        return predicted_at + self.shortest_delay

    @property
    def dated_by_label(self) -> bool:
        return not (self.missing_is_negative or self.window_by_prediction)

    @property
    def shortest_delay(self) -> int:
        """The least time from a prediction to its outcome."""
        return self.label_wait if self.missing_is_negative else 0

    def longest_delay(self, *, already_joined: bool) -> int:
        """The most time from a prediction to its outcome."""
        waits_for_label = self.dated_by_label and not already_joined
        return self.label_wait if waits_for_label else self.shortest_delay

    def final_before(self, watermark: int, max_lateness: int) -> int:
        """The time before which events are late, and predictions no longer change."""
        return watermark - self.label_wait - max_lateness

    def retention(self, max_lateness: int) -> int:
        """How long events are needed: until the last prediction that they bear on is final."""
        return 2 * self.label_wait + max_lateness


def known_at(predicted_at: Ints, label_at: Ints) -> Ints:
    """When a prediction and its label have both happened."""
    return np.maximum(predicted_at, label_at)


@dataclass
class Retention:
    """How long events are remembered. It grows at once, and shrinks only after a grace.

    >>> retention = Retention(30 * DAY)
    >>> [retention.follow(DAY, watermark=days * DAY) // DAY for days in (0, 6, 7)]
    [30, 30, 1]
    """

    length: int = 0
    shrinks_at: int | None = None

    def follow(self, wanted: int, watermark: int) -> int:
        if wanted < self.length and self.shrinks_at is None:
            self.shrinks_at = watermark + min(self.length, GRACE)
        if wanted >= self.length or (self.shrinks_at is not None and watermark >= self.shrinks_at):
            self.length, self.shrinks_at = wanted, None
        return self.length
