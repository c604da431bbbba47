"""From a frame of events to the engine's columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from streameval.config.labels import label_text
from streameval.core.events import fingerprint
from streameval.core.production import side_of
from streameval.core.types import Array, Mask
from streameval.decoding import categories, classes, field_values
from streameval.decoding.amounts import AmountReader
from streameval.decoding.columns import (
    MISSING,
    Categorical,
    ClassLists,
    Decoded,
    FieldValues,
    Reason,
)
from streameval.decoding.doubts import Doubts
from streameval.decoding.faults import Faults, Losses, MissingError
from streameval.decoding.frame import Column, Frame
from streameval.decoding.ids import SEPARATOR, hash_ids, id_column, id_shapes, id_texts
from streameval.decoding.input_fields import INPUT_FIELDS
from streameval.decoding.numbers import number_column, score_column
from streameval.decoding.plan import Field, Plan, StreamSpec
from streameval.decoding.text import name_text, refuse_missing_word, scalar_text
from streameval.decoding.times import time_column

Result = TypeVar("Result")
_Converter = Callable[[Column], tuple[Result, Faults]]
_SCORES, _ACTIONS = ("score", "scores"), ("decision", "threshold")


class _Conversions:
    """Converts the columns of one frame, and keeps the faults of each field in that order."""

    def __init__(self, plan: Plan, frame: Frame) -> None:
        self._plan, self.frame = plan, frame
        self.faults: list[tuple[Field, Faults]] = []

    def of(self, field: Field, converter: _Converter[Result]) -> Result:
        column, faults = converter(field.path.column(self.frame))
        if faults:
            self.faults.append((field, faults))
        return column

    def mapped(self, key: str, converter: _Converter[Result]) -> Result | None:
        """None if the stream has no such field."""
        return self.of(self._plan.fields[key], converter) if key in self._plan.fields else None


class FieldReader:
    """Converts the values that a plan's paths give, and rejects the events that need a bad one."""

    def __init__(self, plan: Plan, spec: StreamSpec) -> None:
        self._plan, self._lenient, self._spell = plan, spec.lenient, spec.spell
        self._production = spec.production
        self._has_decisions = "decision" in plan.fields and "decision" not in spec.lenient
        self._known_decisions = spec.decisions if self._has_decisions else None
        self._keeps_ids = spec.keeps_ids
        self._name = name_text(spec.default_model)
        lows, highs = zip(*(rules.score_range for rules in spec.rules), strict=True)
        self._score_range = min(lows), max(highs)
        self._configured_range = spec.rules[0].score_range
        self._any_label = any(rules.negative is None for rules in spec.rules)
        self._known_labels = {x for r in spec.rules for x in (*r.positive, *(r.negative or ()))}
        self._task = spec.rules[0].task
        self._doubts, self._amounts = Doubts(plan, spec), AmountReader()
        self._classes = classes.ClassReader(spec, self._score_range, self._doubts)

    def read(self, frame: Frame, losses: Losses) -> Decoded:
        """An event with several faults is rejected once, for the first field that was converted."""
        conversions = _Conversions(self._plan, frame)
        events = self._converted(conversions)
        self._doubts.hand_over(losses)
        if not conversions.faults:
            return events
        valid, lacks_only_answer = np.ones((2, len(frame)), np.bool_)
        ignored = []
        for field, faults in conversions.faults:
            if field.name.partition("[")[0] in self._lenient:
                continue
            needed = self._is_needed(field, events)
            # An event past a limit is refused, whichever field passes it.
            fatal = {p: f for p, f in faults.items() if needed[p] or f.reason is Reason.TOO_LARGE}
            reason = INPUT_FIELDS[field.name].reason if field.name in INPUT_FIELDS else None
            first = {p: fault for p, fault in fatal.items() if valid[p]}
            losses.reject(frame.record, first, str(field), reason or Reason.MISSING_FIELD)
            valid[list(fatal)] = False
            if field.name not in _SCORES + _ACTIONS:
                lacks_only_answer[list(fatal)] = False
            if field.name not in _ACTIONS:
                ignored.append((field, faults))
        for field, faults in ignored:
            kept = {p: fault for p, fault in faults.items() if valid[p]}
            losses.ignore(frame.record, kept, field.name, field.text)
        if valid.all():
            return events
        lacks_only_answer &= ~valid
        unanswered = selected(events, lacks_only_answer) if lacks_only_answer.any() else None
        return replace(selected(events, valid), unanswered=unanswered)

    def _is_needed(self, field: Field, events: Decoded) -> Mask:
        """For each event, whether it cannot count without this field."""
        if field.name in _SCORES + _ACTIONS:
            assert events.pair is not None
            # A model with a threshold of its own is judged by its score, and need log no action.
            acts = [self._production.threshold_of(name) is None for name in events.pair.values]
            is_acting = np.array(acts, np.bool_)[events.pair.codes]
            return is_acting if field.name in _ACTIONS else ~(is_acting & self._has_decisions)
        known = INPUT_FIELDS.get(field.name)
        is_optional = known.is_optional if known else field.name.startswith(("segments.", "fields"))
        return np.full(len(events.time), not is_optional)

    def _converted(self, conversions: _Conversions) -> Decoded:
        plan, count, mapped = self._plan, len(conversions.frame), conversions.mapped
        id_parts = [conversions.of(field, id_column) for field in plan.id]
        score = mapped("score", self._scores)
        columns: dict[str, Array | None] = {}
        lists = {}
        if self._task == "binary":
            label = mapped("label", partial(self._fingerprints, key="label"))
        else:
            lists = self._class_lists(conversions, columns)
            label = classes.fingerprints(lists["actual"]) if "actual" in lists else None
            if lists.keys() >= {"predicted", "scored"} and self._task == "multiclass":
                score = self._classes.score_of(lists["predicted"], lists["scored"])
        time = mapped("time", partial(time_column, unit=plan.time_unit))
        pair = None
        if not plan.fields.keys().isdisjoint(("score", "scores", "decision")):
            pair = categories.paired(
                mapped("model", _models) or categories.constant(self._name, count),
                mapped("version", partial(_names, null="")) or categories.constant("", count),
            )
        if self._task == "binary":
            columns["decision"] = mapped("decision", partial(self._fingerprints, key="decision"))
        threshold = mapped("threshold", self._thresholds)
        if score is not None and threshold is not None:
            columns["side"] = side_of(score, threshold)
        columns["amount"] = mapped("amount", self._amounts)
        for key, input_field in INPUT_FIELDS.items():
            if input_field.to_column:
                columns[key] = mapped(key, input_field.to_column)
        segments = {}
        for name, parts in plan.segments.items():
            read = partial(_names, null=MISSING)
            segments[name] = reduce(_joined, [conversions.of(part, read) for part in parts])
        return Decoded(
            record=conversions.frame.record,
            time=np.zeros(count, np.int64) if time is None else time,
            ids=hash_ids(id_parts) if id_parts else None,
            score=score,
            pair=pair,
            segments=segments,
            fields=self._field_values(conversions),
            label=label,
            columns={name: column for name, column in columns.items() if column is not None},
            classes=lists,
            id_texts=id_texts(id_parts) if id_parts and self._keeps_ids else None,
            id_shapes=id_shapes(id_parts) if id_parts else (),
        )

    def _field_values(self, conversions: _Conversions) -> dict[str, FieldValues]:
        plan, frame = self._plan, conversions.frame
        whole = partial(field_values.object_columns, unread=plan.read_within_fields)
        named = {name: field.path.column(frame) for name, field in plan.named_fields.items()}
        return conversions.mapped("fields", whole) or {
            name: field_values.field_values(values) for name, values in named.items()
        }

    def _class_lists(
        self, conversions: _Conversions, columns: dict[str, Array | None]
    ) -> dict[str, ClassLists]:
        reader, frame = self._classes, conversions.frame
        beside = [field.path.column(frame) for field in self._plan.score_names]
        scored = conversions.mapped("scores", partial(reader.scores, beside=beside))
        actual = conversions.mapped("label", partial(reader.classes, key="label"))
        predicted = conversions.mapped("decision", partial(reader.classes, key="decision"))
        if self._task == "multiclass":
            predicted = predicted or (scored and reader.highest(scored))
        elif scored and predicted:
            # An empty list would not do: it gives each class the lowest score.
            unknown = columns["scores_unknown"] = np.zeros(len(frame), np.uint8)
            unknown[[p for f, own in conversions.faults if f.name == "scores" for p in own]] = 1
        found = {"scored": scored, "actual": actual, "predicted": predicted}
        return {name: lists for name, lists in found.items() if lists}

    def _scores(self, values: Column) -> tuple[Array, Faults]:
        low, high = self._configured_range if "score" in self._lenient else self._score_range
        scores, faults = score_column(values, low, high, self._spell)
        scores[list(faults)] = np.nan
        return scores, faults

    def _thresholds(self, values: Column) -> tuple[Array, Faults]:
        thresholds, faults = number_column(values, *self._score_range)
        thresholds[list(faults)] = np.nan
        return thresholds, faults

    def _fingerprints(self, values: Column, key: str) -> tuple[Array, Faults]:
        """Of a binary evaluation's labels or decisions, with 0 for a bad one."""
        text_of = self._label if key == "label" else self._decision
        texts, faults = categories.text_column(values, text_of, "")
        self._doubts.note_values(key, texts.values)
        known = [fingerprint(text) if text else 0 for text in texts.values]
        return np.array(known, np.uint32)[texts.codes], faults

    def _decision(self, value: Any) -> str:
        text = _class_text(value)
        if self._known_decisions is not None and text not in self._known_decisions:
            raise self._in_neither("flagged", "passed")
        return text

    def _label(self, value: Any) -> str:
        text = _class_text(value)
        if fingerprint(text) not in self._known_labels:
            refuse_missing_word(value, f"{self._spell('positive')} or {self._spell('negative')}")
            if not self._any_label:
                raise self._in_neither("positive", "negative")
        return text

    def _in_neither(self, *keys: str) -> ValueError:
        return ValueError(f"is in neither {' nor '.join(map(self._spell, keys))}")


def concatenated(parts: Sequence[Decoded]) -> Decoded:
    if len(parts) == 1:
        return parts[0]
    whole = _combined(parts, np.concatenate, categories.concatenated, classes.concatenated)
    unanswered = [part.unanswered for part in parts if part.unanswered]
    fields = field_values.concatenated([p.fields for p in parts], [len(p.time) for p in parts])
    return replace(
        whole, fields=fields, unanswered=concatenated(unanswered) if unanswered else None
    )


def selected(events: Decoded, keep: Mask) -> Decoded:
    fields = {name: field_values.selected(values, keep) for name, values in events.fields.items()}
    return _combined(
        [replace(events, fields=fields)],
        lambda arrays: arrays[0][keep],
        lambda columns: categories.selected(columns[0], keep),
        lambda lists: lists[0].selected(keep),
    )


def _combined(
    parts: Sequence[Decoded],
    arrays: Callable[[list[Array]], Array],
    categoricals: Callable[[list[Categorical[Any]]], Categorical[Any]],
    lists: Callable[[list[ClassLists]], ClassLists],
) -> Decoded:
    """Makes each column from the same column of all parts."""
    first = parts[0]
    columns: dict[str, Any] = {
        name: (categoricals if isinstance(column, Categorical) else arrays)(
            [getattr(p, name) for p in parts]
        )
        for name, column in vars(first).items()
        if isinstance(column, np.ndarray | Categorical)
    }
    return replace(
        first,
        segments={name: categoricals([p.segments[name] for p in parts]) for name in first.segments},
        columns={name: arrays([p.columns[name] for p in parts]) for name in first.columns},
        classes={name: lists([p.classes[name] for p in parts]) for name in first.classes},
        **columns,
    )


def _class_text(value: Any) -> str:
    if not (text := label_text(scalar_text(value))):
        raise MissingError("is empty")
    return text


def _joined(first: Categorical[str], second: Categorical[str]) -> Categorical[str]:
    """The values of a segment that has several parts."""
    pairs = categories.paired(first, second)
    texts = [name_text(SEPARATOR.join(pair)) for pair in pairs.values]
    return categories.concatenated([Categorical(texts, pairs.codes)])


def _models(values: Column) -> tuple[Categorical[str], Faults]:
    return categories.text_column(values, name_text, "")


def _names(values: Column, null: str) -> tuple[Categorical[str], Faults]:
    """Versions and segment values, which an event may lack."""
    names, faults = categories.text_column(values, name_text, null)
    return names, {p: f for p, f in faults.items() if not f.is_missing}
