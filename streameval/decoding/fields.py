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
from streameval.decoding import categories, classes
from streameval.decoding.columns import MISSING, Categorical, ClassLists, Decoded, Reason
from streameval.decoding.faults import Faults, Losses, MissingError
from streameval.decoding.frame import Column, Frame
from streameval.decoding.ids import SEPARATOR, hash_ids, id_column, id_shapes, id_texts
from streameval.decoding.input_fields import INPUT_FIELDS
from streameval.decoding.numbers import number_column, score_column
from streameval.decoding.plan import Field, Plan, StreamSpec
from streameval.decoding.text import name_text, refuse_missing_word, scalar_text
from streameval.decoding.times import time_column

Result = TypeVar("Result")
_Models = Categorical[tuple[str, str]] | None


class FieldReader:
    """Converts the values that a plan's paths give, and rejects the events that have a bad one."""

    def __init__(self, plan: Plan, spec: StreamSpec) -> None:
        self._plan, self._lenient = plan, spec.lenient
        self._production = spec.production
        self._known_decisions = None if "decision" in spec.lenient else spec.decisions
        self._keeps_ids = spec.keeps_ids
        self._name = name_text(spec.default_model)
        lows, highs = zip(*(rules.score_range for rules in spec.rules), strict=True)
        self._score_range = min(lows), max(highs)
        self._configured_range = spec.rules[0].score_range
        self._any_label = any(rules.negative is None for rules in spec.rules)
        self._known_labels = {x for r in spec.rules for x in (*r.positive, *(r.negative or ()))}
        self._task = spec.rules[0].task
        known = None if spec.classes is None else dict.fromkeys(spec.classes)
        self._classes = classes.ClassReader(known, self._score_range, spec.max_classes)

    def read(self, frame: Frame, losses: Losses) -> Decoded:
        """An event with several faults is rejected once, for the first of its fields below."""
        plan, count = self._plan, len(frame)
        valid = np.ones(count, np.bool_)

        def convert(
            field: Field, converter: Callable[[Column], tuple[Result, Faults]], reason: Reason
        ) -> Result:
            column, faults = converter(field.path.column(frame))
            if faults and field.name.partition("[")[0] not in self._lenient:
                faults = {position: faults[position] for position in faults if valid[position]}
                valid[list(faults)] = False
                losses.reject(frame.record, faults, str(field), reason)
            return column

        def mapped(key: str, converter: Callable[[Column], tuple[Result, Faults]]) -> Result | None:
            field = plan.fields.get(key)
            return None if field is None else convert(field, converter, INPUT_FIELDS[key].reason)

        missing = Reason.MISSING_FIELD
        id_parts = [convert(field, id_column, missing) for field in plan.id]
        score = mapped("score", self._scores)
        lists = {}
        if self._task == "binary":
            label = mapped("label", self._labels)
        else:
            lists = self._class_lists(mapped)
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
        columns: dict[str, Array | None] = {}
        if self._task == "binary":
            columns["decision"] = mapped("decision", partial(self._decisions, models=pair))
        elif self._task == "multilabel":
            given = partial(self._decided_classes, models=pair)
            if predicted := mapped("decision", given):
                lists["predicted"] = predicted
        threshold = mapped("threshold", partial(self._thresholds, models=pair))
        if score is not None and threshold is not None:
            columns["side"] = side_of(score, threshold)
        for key, input_field in INPUT_FIELDS.items():
            if input_field.to_column:
                columns[key] = mapped(key, input_field.to_column)
        segments = {}
        for name, parts in plan.segments.items():
            read = partial(_names, null=MISSING)
            segments[name] = reduce(_joined, [convert(part, read, missing) for part in parts])
        events = Decoded(
            record=frame.record,
            time=np.zeros(count, np.int64) if time is None else time,
            ids=hash_ids(id_parts) if id_parts else None,
            score=score,
            pair=pair,
            segments=segments,
            label=label,
            columns={name: column for name, column in columns.items() if column is not None},
            classes=lists,
            id_texts=id_texts(id_parts) if id_parts and self._keeps_ids else None,
            id_shapes=id_shapes(id_parts) if id_parts else (),
        )
        return events if valid.all() else selected(events, valid)

    def _class_lists(self, mapped: Callable[..., ClassLists | None]) -> dict[str, ClassLists]:
        reader, is_multiclass = self._classes, self._task == "multiclass"
        scored = mapped("scores", reader.some_scores if is_multiclass else reader.scores)
        actual = mapped("label", reader.one if is_multiclass else reader.several)
        predicted = None
        if is_multiclass:
            predicted = mapped("decision", reader.one) or (scored and reader.highest(scored))
        found = {"scored": scored, "actual": actual, "predicted": predicted}
        return {name: lists for name, lists in found.items() if lists}

    def _decided_classes(self, values: Column, models: _Models) -> tuple[ClassLists, Faults]:
        lists, faults = self._classes.several(values)
        if faults:
            kept = np.ones(len(values), np.bool_)
            kept[list(faults)] = False
            lists = replace(lists.selected(kept), lengths=lists.lengths * kept)
        return lists, self._of_acting_models(faults, models)

    def _scores(self, values: Column) -> tuple[Array, Faults]:
        if "score" not in self._lenient:
            return score_column(values, *self._score_range)
        scores, faults = score_column(values, *self._configured_range)
        scores[list(faults)] = np.nan
        return scores, faults

    def _labels(self, values: Column) -> tuple[Array, Faults]:
        return _fingerprints(values, self._label)

    def _decisions(self, values: Column, models: _Models) -> tuple[Array, Faults]:
        decisions, faults = _fingerprints(values, self._decision)
        decisions[list(faults)] = 0
        return decisions, self._of_acting_models(faults, models)

    def _thresholds(self, values: Column, models: _Models) -> tuple[Array, Faults]:
        thresholds, faults = number_column(values, *self._score_range)
        thresholds[list(faults)] = np.nan
        return thresholds, self._of_acting_models(faults, models)

    def _of_acting_models(self, faults: Faults, models: _Models) -> Faults:
        """The faults, less those of models with a threshold of their own, which take no action."""
        assert models is not None
        acts = [self._production.threshold_of(name) is None for name in models.values]
        return {position: f for position, f in faults.items() if acts[models.codes[position]]}

    def _decision(self, value: Any) -> str:
        text = _class_text(value)
        if self._known_decisions is not None and text not in self._known_decisions:
            raise ValueError("is in neither `flagged` nor `passed`")
        return text

    def _label(self, value: Any) -> str:
        text = _class_text(value)
        if fingerprint(text) not in self._known_labels:
            refuse_missing_word(value, "`positive` or `negative`")
            if not self._any_label:
                raise ValueError("is in neither `positive` nor `negative`")
        return text


def concatenated(parts: Sequence[Decoded]) -> Decoded:
    if len(parts) == 1:
        return parts[0]
    return _combined(parts, np.concatenate, categories.concatenated, classes.concatenated)


def selected(events: Decoded, keep: Mask) -> Decoded:
    return _combined(
        [events],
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


def _fingerprints(values: Column, text_of: Callable[[Any], str]) -> tuple[Array, Faults]:
    texts, faults = categories.text_column(values, text_of, "")
    return np.array(list(map(fingerprint, texts.values)), np.uint32)[texts.codes], faults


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
    return names, {p: f for p, f in faults.items() if f.reason is not Reason.MISSING_FIELD}
