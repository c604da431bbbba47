"""The fields of an evaluation with several classes: a class, a list of them, or their scores."""

import re
from collections.abc import Collection, Sequence
from functools import partial, reduce
from itertools import chain
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from streameval.config.labels import composed
from streameval.core.events import fingerprint, starts_of_runs
from streameval.core.types import Array, Floats, Ints, Mask
from streameval.decoding import categories
from streameval.decoding.class_lists import Shapes, names_scores
from streameval.decoding.columns import Categorical, ClassLists
from streameval.decoding.doubts import Doubts
from streameval.decoding.faults import Fault, Faults, MissingError, convert_each
from streameval.decoding.frame import Column
from streameval.decoding.numbers import score_column
from streameval.decoding.plan import StreamSpec
from streameval.decoding.text import name_text, refuse_missing_word, scalar_text

_FRACTION = re.compile(r"0\.0*[1-9]\d*")
UNLISTED_CLASS = "is not one of the classes"


class ClassReader:
    """Converts one stream's class fields. `key` is that of the field, such as `label`."""

    def __init__(self, spec: StreamSpec, score_range: tuple[float, float], doubts: Doubts) -> None:
        self._keys, self._known = spec.classes, spec.classes.names or None
        self._shapes = Shapes(spec.classes, spec.max_classes, spec.spell)
        self._score_range, self._spell, self._doubts = score_range, spec.spell, doubts
        self._is_multiclass = spec.rules[0].task == "multiclass"
        self._placeholders: list[Any] = []

    def classes(self, values: Column, key: str) -> tuple[ClassLists, Faults]:
        """Each event's class, or for multilabel its list of them."""
        return self._one(values, key) if self._is_multiclass else self._several(values, key)

    def scores(self, values: Column, beside: Sequence[Column]) -> tuple[ClassLists, Faults]:
        """`beside` has the fields that may name the items of a list. Names win over positions."""
        for names in filter(any, beside):
            values = [
                {"labels": own, "scores": value} if self._are_named(own, value) else value
                for own, value in zip(names, values, strict=True)
            ]
        numbers: list[Any] = reduce(iadd, values, []) if self._are_plain_lists(values) else []
        if numbers and not _has_null(numbers):
            known, faults = list(self._known or ()), Faults()
            classes = Categorical(known, np.tile(np.arange(len(known)), len(values)))
            found = ClassLists(classes, np.full(len(values), len(known)))
        else:
            objects, faults = convert_each(values, self._shapes.scores, dict[Any, Any]())
            if any(
                type(v) is list and 0 < len(o) < len(v)
                for v, o in zip(values, objects, strict=True)
            ):
                self._doubts.note_gap("scores")
            convert = partial(self._class, key="scores")
            classes, bad = categories.text_column(list(chain(*objects)), convert, "")
            found = ClassLists(classes, _lengths(objects))
            twice = Fault(f"comes twice; if they are two, list both in {self._spell('classes')}")
            bad = dict.fromkeys(np.flatnonzero(_repeats(found)).tolist(), twice) | bad
            faults |= _by_event(found, bad, "has a class that")
            numbers = list(chain.from_iterable(map(dict.values, objects)))
        scores, bad = score_column(numbers, *self._score_range, self._spell)
        faults = _by_event(found, bad, "has a score that") | faults
        if self._is_multiclass:
            empty = np.flatnonzero(found.lengths == 0).tolist()
            faults = dict.fromkeys(empty, Fault("is empty")) | faults
        return ClassLists(classes, found.lengths, scores).emptied([*faults]), faults

    def highest(self, scored: ClassLists) -> ClassLists:
        """Each event's best class. Of equal ones, the first in `classes`, or else in the event."""
        assert scored.scores is not None
        names, codes, lengths = scored.classes.values, scored.classes.codes, scored.lengths
        filled = lengths > 0
        starts = (np.cumsum(lengths) - lengths)[filled]
        best = np.repeat(np.maximum.reduceat(scored.scores, starts), lengths[filled])
        tops = np.flatnonzero(scored.scores == best)
        if self._known is not None and len(tops) > len(starts):
            rank = {name: place for place, name in enumerate(self._known)}
            ranks = np.array([rank.get(name, 0) for name in names])
            winners = tops[np.lexsort((ranks[codes[tops]], scored.rows[tops]))]
        else:
            winners = tops
        won = np.full(len(lengths), len(names))
        won[filled] = codes[winners[np.searchsorted(tops, starts)]]
        return ClassLists(Categorical([*names, ""], won), np.ones(len(won), np.int64))

    def score_of(self, predicted: ClassLists, scored: ClassLists) -> Floats:
        """Of each event's predicted class. One that was left out has the lowest score.

        NaN for an event that has no scores at all.
        """
        assert scored.scores is not None
        place = {name: code for code, name in enumerate(scored.classes.values)}
        places = np.array([place.get(name, -1) for name in predicted.classes.values], np.int64)
        wanted = np.repeat(places[predicted.classes.codes], scored.lengths)
        items = np.flatnonzero(scored.classes.codes == wanted)
        scores = np.where(scored.lengths > 0, self._score_range[0], np.nan)
        scores[scored.rows[items]] = scored.scores[items]
        return scores

    def _one(self, values: Column, key: str) -> tuple[ClassLists, Faults]:
        if not {list, dict}.isdisjoint(map(type, values)):
            values, faults = convert_each(values, self._shapes.one, None)
            values = [faults.get(position, value) for position, value in enumerate(values)]
        classes, faults = categories.text_column(values, partial(self._class, key=key), "")
        return ClassLists(classes, np.ones(len(values), np.int64)), faults

    def _several(self, values: Column, key: str) -> tuple[ClassLists, Faults]:
        """An empty list is valid, and a class that is listed twice counts once."""
        lists, faults = convert_each(values, self._shapes.several, list[Any]())
        items = list(chain.from_iterable(lists))
        classes, bad = categories.text_column(items, partial(self._listed_class, key=key), "")
        found = ClassLists(classes, _lengths(lists))
        first = ~_repeats(found)
        lengths = np.bincount(found.rows[first], minlength=len(lists))
        distinct = ClassLists(Categorical(classes.values, classes.codes[first]), lengths)
        faults = _by_event(found, bad, "has a class that") | faults
        return distinct.emptied([*faults]), faults

    def _listed_class(self, value: Any, key: str) -> str:
        text = str(value).strip()
        if self._known is None and _FRACTION.fullmatch(text):
            raise ValueError("is a fraction, as a score would be")
        if self._known is None and isinstance(value, str) and _is_piece_of_list(text):
            raise ValueError(
                "has brackets or quotes, as a piece of a printed list would; read such text with "
                f"to_list(), or list the classes in {self._spell('classes')}"
            )
        return self._class(value, key)

    def _class(self, value: Any, key: str) -> str:
        text = self._keys.of(scalar_text(value))
        if not text:
            raise MissingError("is empty")
        if self._known is None:
            refuse_missing_word(value, self._spell("classes"))
        elif text not in self._known:
            raise ValueError(UNLISTED_CLASS)
        name = name_text(text)
        if isinstance(value, str) and name == text:
            self._doubts.note_spelling(key, text, composed(value.strip()))
        return name

    def _are_named(self, names: Any, scores: Any) -> bool:
        """Names that are no classes, such as `t:0`, say nothing as long as they keep one order."""
        if names == self._placeholders or not names_scores(names, scores):
            return False
        known = self._known
        if known and not self._placeholders and not any(self._keys.of(n) in known for n in names):
            self._placeholders = names
        return bool(names != self._placeholders)

    def _are_plain_lists(self, values: Column) -> bool:
        return (
            self._known is not None
            and set(map(type, values)) == {list}
            and set(map(len, values)) == {len(self._known)}
            and {dict, list}.isdisjoint(map(type, map(itemgetter(0), values)))
        )


def concatenated(parts: Sequence[ClassLists]) -> ClassLists:
    scores = [part.scores for part in parts if part.scores is not None]
    return ClassLists(
        categories.concatenated([part.classes for part in parts]),
        np.concatenate([part.lengths for part in parts]),
        np.concatenate(scores) if scores else None,
    )


def fingerprints(lists: ClassLists) -> Array:
    """Of each event's classes, whatever their order. A single class has its own text's."""
    own = np.array([fingerprint(name) for name in lists.classes.values], np.int64)
    sums = np.append(0, np.cumsum(own[lists.classes.codes]))
    stops = np.cumsum(lists.lengths)
    return np.asarray((sums[stops] - sums[stops - lists.lengths] - 1) % (2**32 - 1) + 1, np.uint32)


def _has_null(numbers: list[Any]) -> bool:
    try:
        sum(numbers)  # Several times as fast as comparing each.
    except (TypeError, ArithmeticError):
        return None in numbers
    return False


def _is_piece_of_list(name: str) -> bool:
    """As `split()` makes of a printed list. A whole `[OTHER]` or `f(x)` is an ordinary name."""
    is_unbalanced = any(name.count(start) != name.count(end) for start, end in ("[]", "{}"))
    return is_unbalanced or name.startswith(("['", '["', "('", '{"'))


def _lengths(lists: Sequence[Collection[Any]]) -> Ints:
    return np.fromiter(map(len, lists), np.int64, len(lists))


def _repeats(lists: ClassLists) -> Mask:
    """Marks each class that its event has already listed."""
    key = lists.rows * len(lists.classes.values) + lists.classes.codes
    order = np.argsort(key, kind="stable")
    repeats = np.empty(len(key), np.bool_)
    repeats[order] = ~starts_of_runs(key[order])
    return repeats


def _by_event(lists: ClassLists, faults: Faults, what: str) -> Faults:
    """Each event's first fault among its items. A null item is bad, not missing: the list came."""
    items = sorted(faults, reverse=True)
    rows = lists.rows[items].tolist() if items else []
    return {row: Fault(f"{what} {faults[i].cause}") for row, i in zip(rows, items, strict=True)}
