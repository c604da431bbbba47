"""The fields that may be the id: those whose values both streams have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from streameval.core.types import Ints
from streameval.decoding.id_faults import look_different
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.survey import Column, Survey

_CANDIDATES = 4
_FEW_VALUES = 20
"""A field with no more values than this is a category, unless the sample is as small."""
_MOST_MODELS = 5
MOSTLY = 0.9


@dataclass(frozen=True, eq=False)
class Key:
    """The fields that together may identify one stream's events."""

    parts: Sequence[Column]
    survey: Survey

    @property
    def paths(self) -> str | list[str]:
        return self.parts[0].path if len(self.parts) == 1 else [part.path for part in self.parts]

    @cached_property
    def ids(self) -> list[tuple[str | None, ...] | None]:
        return [
            row if all(row) else None for row in zip(*(p.texts for p in self.parts), strict=True)
        ]

    @cached_property
    def last_row(self) -> dict[object, int]:
        return {key: row for row, key in enumerate(self.ids) if key}

    @cached_property
    def repeats(self) -> int:
        return len(self.ids) - self.ids.count(None) - len(self.last_row)

    @cached_property
    def model(self) -> Column | None:
        """The field that tells apart the events of one id, as when several models score a case."""
        if self.repeats < (1 - MOSTLY) / 2 * len(self.ids):
            return None
        few = (c for c in self.survey.usual(MOSTLY) if 1 < len(c.counts) <= _MOST_MODELS)
        for column in sorted(few, key=lambda column: not column.words & names.MODEL):
            if Key([*self.parts, column], self.survey).repeats <= (1 - MOSTLY) * self.repeats:
                return column
        return None

    @property
    def uniqueness(self) -> float:
        """The share of the events that have an id of their own, for their model."""
        return len(self.last_row) / len(self.ids) + bool(self.model) * self.repeats / len(self.ids)

    @property
    def is_entity(self) -> bool:
        """Whether it is named as a user is, who may have many cases."""
        own = self.parts[0]
        return bool((own.words if own.name == ["id"] else {*own.name}) & names.ENTITY)

    @property
    def name_merit(self) -> float:
        return self.parts[0].is_named(names.ID) - 2 * self.is_entity


@dataclass(frozen=True, eq=False)
class Link:
    """A key of the predictions and one of the labels."""

    predictions: Key
    labels: Key

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """For each id that both have, the row of its last prediction and of its last label."""
        known = self.predictions.last_row
        pairs = [(known[key], row) for key, row in self.labels.last_row.items() if key in known]
        found = np.array(pairs, np.int64).reshape(-1, 2)
        return found[:, 0], found[:, 1]

    @property
    def matches(self) -> int:
        return len(self.rows[0])

    @property
    def is_named_alike(self) -> bool:
        return self.predictions.parts[0].name == self.labels.parts[0].name

    @property
    def name_merit(self) -> float:
        return self.predictions.name_merit + self.labels.name_merit + self.is_named_alike


def links(predictions: Survey, labels: Survey) -> list[Link]:
    """The likeliest ids among those that overlap. Only the labels can tell which is right."""
    found = []
    for ours, theirs in product(keys_of(predictions), keys_of(labels)):
        if (link := Link(ours, theirs)).matches:
            longer = [*_with_second_part(link)] if ours.repeats else []
            # What the labels have too is a part of the id, unless it is named as a model is.
            is_by_model = longer and ours.model and ours.model.words & (names.MODEL | names.VERSION)
            found += longer if longer and not is_by_model else [link]
    # What many predictions share is a user or a shop, and a join on it would count wrongly.
    found = [link for link in found if link.predictions.uniqueness > 0.5]
    return sorted(found, key=lambda link: (-link.matches, -link.name_merit))[:_CANDIDATES]


def guessed_link(predictions: Survey, labels: Survey) -> Link | None:
    """The fields that look most like one id, for samples that have none in common."""

    def merit(link: Link) -> float:
        ours, theirs = link.predictions.parts[0], link.labels.parts[0]
        # A label's own `id` is often not its prediction's.
        is_specific = ours.name == theirs.name and len(ours.name) > 1
        return link.name_merit + is_specific - 2 * look_different(ours.counts, theirs.counts)

    pairs = (Link(*pair) for pair in product(likeliest_keys(predictions), likeliest_keys(labels)))
    return max((link for link in pairs if link.name_merit > 0), key=merit, default=None)


def likeliest_keys(survey: Survey) -> list[Key]:
    """The few fields that look most like an id, from one stream alone. The likeliest is first."""
    keys = (key for key in keys_of(survey) if key.uniqueness > 0.5)
    return sorted(keys, key=lambda key: (-key.name_merit, -round(key.uniqueness, 1)))[:_CANDIDATES]


def named_keys(survey: Survey) -> list[Key]:
    return [key for key in likeliest_keys(survey) if key.parts[0].is_named(names.ID)]


def keys_of(survey: Survey) -> list[Key]:
    """The fields that have many values."""
    least = min(_FEW_VALUES, survey.size // 2)
    columns = (c for c in survey.usual() if c.path not in ("timestamp", "topic", "index"))
    return [Key([c], survey) for c in columns if len(c.counts) > least and not c.holds(bool)]


def _with_second_part(link: Link) -> Iterator[Link]:
    """The longer ids that tell more predictions apart and still match, as a row's number does."""
    ours, theirs = link.predictions, link.labels
    for first, second in product(ours.survey.usual(MOSTLY), theirs.survey.usual(MOSTLY)):
        shared = sum(count for text, count in second.counts.items() if text in first.counts)
        if 1 < len(first.counts) < len(ours.last_row) and shared > MOSTLY * len(second.present):
            longer = Link(
                Key([*ours.parts, first], ours.survey), Key([*theirs.parts, second], theirs.survey)
            )
            is_finer = longer.predictions.repeats <= (1 - MOSTLY) * ours.repeats
            is_needed = ours.repeats > (1 - MOSTLY) * len(ours.ids)
            if is_needed and is_finer and longer.matches >= MOSTLY * link.matches:
                yield longer
