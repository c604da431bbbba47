"""An evaluation's fields: their vocabularies, which of them are kept, and when values go."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.core.causes.slices import Column
from streameval.core.causes.vocabulary import Vocabulary, with_fields
from streameval.core.events import Events
from streameval.core.types import DAY, Ints
from streameval.decoding.columns import FieldValues
from streameval.decoding.field_values import selected
from streameval.state.store import Store
from streameval.state.value_table import ValueTable, drop_values

MOST_FIELDS = 50
"""Each costs a byte a prediction, and makes chance findings likelier."""
_MOST_NAMED = 50
"""Of the fields that are left out."""
AN_ID = "looks like an id or free text"
TOO_MANY = f"is past the first {MOST_FIELDS} fields"


@dataclass
class SavedFields:
    last_number: int = 0


class Fields:
    """The vocabularies' one writer. What it writes is part of the store's open transaction."""

    def __init__(self, store: Store, settings: Evaluation) -> None:
        given = settings.predictions.fields
        self._vocabularies: dict[str, Vocabulary] = {}
        self._columns: dict[str, Column] = {}
        self._given, self._segments = given, settings.predictions.segments
        if not given:
            drop_values(store.db, "field_values")
            return
        self._saved = store.section("fields", SavedFields)
        self._table = ValueTable(store.db, "field_values", Vocabulary)
        for name, each in sorted(self._table.read().items(), key=lambda item: item[1].number):
            if each.path == self._path_of(name) and name not in self._segments:
                self._vocabularies[name] = each
            else:
                self._table.delete(name)

    def encode(self, fields: Mapping[str, FieldValues], rows: Ints, events: Events) -> Events:
        """The events of some ascending rows, with their fields."""
        columns, time = {}, events["time"]
        for name, values in fields.items():
            if (vocabulary := self._vocabulary(name)) is None:
                continue
            if len(rows) < (
                size := len(values if isinstance(values, np.ndarray) else values.codes)
            ):
                values = selected(values, np.bincount(rows, minlength=size) > 0)
            if vocabulary.is_id or vocabulary.is_surplus:
                vocabulary.note_time(time)
            elif isinstance(values, np.ndarray):
                columns[vocabulary.number] = vocabulary.encode_numbers(values, time)
            else:
                codes = vocabulary.encode_texts(values.values, values.codes, time)
                columns[vocabulary.number] = codes
        return with_fields(events, columns)

    @property
    def numbers(self) -> list[int]:
        """The numbers of those that are kept."""
        return [each.number for each in self._kept]

    def columns(self) -> list[Column]:
        """Those that are searched."""
        self.save()
        searched = [each for each in self._kept if not each.looks_like_an_id]
        for each in (each for each in searched if each.name not in self._columns):
            self._columns[each.name] = Column.of_field(each)
        return [self._columns[each.name] for each in searched]

    def left_out(self) -> list[tuple[str, str]]:
        """The names of the others, each with the reason."""
        return [
            (name, TOO_MANY if each.is_surplus else AN_ID)
            for name, each in self._vocabularies.items()
            if each.is_surplus or each.looks_like_an_id
        ]

    def expire(self, before: int) -> None:
        """Forgets the values, and the fields, that no prediction has had since a time."""
        for name, each in list(self._vocabularies.items()):
            each.expire(before)
            if (each.last_day + 1) * DAY <= before:
                del self._vocabularies[name]
                self._table.delete(name)

    def save(self) -> None:
        for name, each in self._vocabularies.items():
            if each.has_changed:
                self._table.put(name, each)
                self._columns.pop(name, None)
                each.has_changed = False

    @property
    def _kept(self) -> list[Vocabulary]:
        return [each for each in self._vocabularies.values() if not (each.is_id or each.is_surplus)]

    def _path_of(self, name: str) -> str | None:
        """A field whose path is edited begins afresh."""
        return self._given.get(name) if isinstance(self._given, dict) else self._given

    def _vocabulary(self, name: str) -> Vocabulary | None:
        """None for a field that is a segment already, or that there is no room even to name."""
        known = self._vocabularies.get(name)
        if known is not None and not (known.is_surplus and len(self._kept) < MOST_FIELDS):
            return known
        is_surplus = len(self._kept) >= MOST_FIELDS
        is_full = len(self._vocabularies) >= MOST_FIELDS + _MOST_NAMED
        if name in self._segments or (is_full and known is None):
            return None
        self._saved.last_number += 1
        new = Vocabulary(name, self._saved.last_number, self._path_of(name), is_surplus=is_surplus)
        self._vocabularies[name] = new
        return new
