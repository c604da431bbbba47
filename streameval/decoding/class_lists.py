"""The shapes in which events give their classes and their scores."""

from collections.abc import Collection, Sequence
from typing import Any

from streameval.config.classes import ClassKeys
from streameval.config.values import Spell
from streameval.decoding.faults import MissingError, TooLargeError, wrong_type
from streameval.sources.literals import spelled_list

NAME_KEYS = ("labels", "classes", "names", "class_names", "displayNames")
"""What services call the list of classes that they send beside a list of scores."""
_SCORE_KEYS = ("scores", "confidences", "probabilities")
ITEM_NAME_KEYS = ("label", "name", "class", "category", "Name")
_ITEM_SCORE_KEYS = ("score", "confidence", "probability", "Score")
_LIST_KEYS = ("choices", "labels", "classes", "tags")
"""What labelling tools call the one member of an object that holds a list of classes."""
_FLAGS: dict[Any, bool] = {1: True, 0: False} | {
    spell(word): flag
    for flag, words in ((True, "1 1. 1.0 true t yes y"), (False, "0 0. 0.0 false f no n"))
    for word in words.split()
    for spell in (str.lower, str.upper, str.title)
}
_FILLERS = (0, 1, -1, "0", "1", "-1", None)
"""A list that repeats one of these has an item for each class, and is no list of class numbers."""


class Shapes:
    """Turns each shape into the plain one. Its methods raise ValueError for what is uncertain."""

    def __init__(self, keys: ClassKeys, longest: int, spell: Spell) -> None:
        self._keys, self._known = keys, [*keys.names]
        self._longest, self._spell = max(longest, len(self._known)), spell

    def several(self, value: Any) -> list[Any]:
        """The classes of a list of them, of a 0/1 vector, or of an object of flags."""
        if isinstance(value, str):
            # A text that `to_list` could not read either has a cause of its own.
            spelled_list(value)
            raise ValueError("is text, not a list; put its path in to_list()")
        if not isinstance(value, list | dict):
            raise wrong_type(value, "a list")
        self._check_length(value)
        if isinstance(value, dict):
            return self._of_object(value)
        marked = self._marked(value, may_list_classes=True)
        return value if marked is None else marked

    def one(self, value: Any) -> Any:
        """A class as it is, or the one that a 0/1 vector or an object of flags marks."""
        if not isinstance(value, list | dict):
            return value
        self._check_length(value)
        if isinstance(value, dict):
            marked = self._flagged(value) if _are_flags(value.values()) else None
        else:
            marked = self._marked(value, may_list_classes=False)
        if marked is None and isinstance(value, dict):
            raise wrong_type(value, "one class")
        if marked is None or len(marked) != 1:
            what = "is a list" if marked is None else f"marks {len(marked)} classes"
            task = self._spell("task", "multilabel")
            raise ValueError(f"{what}, not one class; if any number can apply, set {task}")
        return marked[0]

    def scores(self, value: Any) -> dict[Any, Any]:
        """Each class's score. A class whose score is null is left out."""
        if not isinstance(value, dict | list):
            raise wrong_type(value, "a list or an object")
        self._check_length(value)
        if isinstance(value, dict):
            by_class = self._of_named_lists(value) or value
        elif not value or isinstance(value[0], dict):
            by_class = _labelled_scores(value)
        else:
            by_class = self._by_position(value)
        if None not in by_class.values():
            return by_class
        if given := {name: score for name, score in by_class.items() if score is not None}:
            return given
        raise MissingError("has only nulls")

    def _by_position(self, scores: list[Any]) -> dict[Any, Any]:
        if isinstance(scores[0], list):
            raise ValueError("is a list of lists; pick one, as with [0]")
        if not self._known:
            raise ValueError(f"is a list, so {self._spell('classes')} must say what its items are")
        self._check_width(scores)
        return dict(zip(self._known, scores, strict=True))

    def _of_named_lists(self, value: dict[Any, Any]) -> dict[Any, Any] | None:
        """For `{labels: [...], scores: [...]}`."""
        if value.keys().isdisjoint(_SCORE_KEYS):
            return None
        names, scores = (
            next((value[key] for key in keys if isinstance(value.get(key), list)), None)
            for keys in (NAME_KEYS, _SCORE_KEYS)
        )
        if names is None or scores is None:
            return None
        self._check_length(scores)
        if len(names) != len(scores):
            raise ValueError(f"has {len(scores)} items, and the names beside it {len(names)}")
        return _distinct(names, scores)

    def _of_object(self, value: dict[Any, Any]) -> list[Any]:
        if len(value) == 1:
            [(key, inner)] = value.items()
            if key in _LIST_KEYS and isinstance(inner, list):
                return self.several(inner)
        if not _are_flags(value.values()):
            raise ValueError("is an object whose members are not all true or false")
        return self._flagged(value)

    def _flagged(self, flags: dict[Any, Any]) -> list[Any]:
        if flags and all(flag is None for flag in flags.values()):
            raise MissingError("has only nulls")
        return [name for name, flag in flags.items() if _FLAGS.get(flag)]

    def _marked(self, items: list[Any], *, may_list_classes: bool) -> list[Any] | None:
        """The classes that a 0/1 vector marks. None for a list that is no such vector."""
        try:
            flags, distinct = [*map(_FLAGS.get, items)], set(items)
        except TypeError:
            return None
        repeats = len(distinct) < len(items)
        is_vector = repeats and any(items.count(filler) > 1 for filler in _FILLERS)
        if flags.count(None) == len(flags) and not is_vector:
            return None
        could_be_classes = all(map(self._could_be_class, distinct))
        if None in flags:
            if is_vector or (len(items) == len(self._known) and not could_be_classes):
                raise ValueError("has an item that is neither 0 nor 1")
            return None
        if could_be_classes and (len(items) < 2 or (may_list_classes and not repeats)):
            return None
        if could_be_classes and may_list_classes and len(items) == 2:
            # The same column's [0, 1] could not be told from a list of the classes 0 and 1.
            raise ValueError(
                f"is a 0/1 vector of two classes; name them in {self._spell('classes')}, "
                "by words and not by 0 and 1"
            )
        if self._known:
            self._check_width(items)
        names: Sequence[Any] = self._known or range(len(items))
        return [name for name, flag in zip(names, flags, strict=True) if flag]

    def _could_be_class(self, item: Any) -> bool:
        if self._known:
            return self._keys.of(item) in self._keys.names
        return not isinstance(item, bool) and str(item).lower() not in ("true", "false")

    def _check_width(self, items: list[Any]) -> None:
        if len(items) != len(self._known):
            raise ValueError(
                f"has {len(items)} items for {len(self._known)} classes; "
                f"{self._spell('classes')} must name each item"
            )

    def _check_length(self, value: Collection[Any]) -> None:
        if len(value) > self._longest:
            raise TooLargeError(f"has more items than {self._spell('limits.max_classes')}")


def names_scores(names: Any, scores: Any) -> bool:
    """Whether a value is a list of texts, one for each item of a list of numbers."""
    return (
        isinstance(names, list)
        and isinstance(scores, list)
        and len(names) == len(scores) > 0
        and isinstance(names[0], str)
        and not isinstance(scores[0], dict | list)
    )


def is_flag_vector(value: Any) -> bool:
    """Whether a value is a list of two or more items that are each 0 or 1, in any spelling."""
    return isinstance(value, list) and len(value) > 1 and None not in value and _are_flags(value)


def _are_flags(values: Collection[Any]) -> bool:
    try:
        return all(value is None or value in _FLAGS for value in values)
    except TypeError:
        return False


def _labelled_scores(items: list[Any]) -> dict[Any, Any]:
    """
    >>> _labelled_scores([{"label": "joy", "score": 0.9}])
    {'joy': 0.9}
    """
    try:
        name, score = (
            next((key for key in keys if not items or key in items[0]), keys[0])
            for keys in (ITEM_NAME_KEYS, _ITEM_SCORE_KEYS)
        )
        return _distinct([item[name] for item in items], [item[score] for item in items])
    except (KeyError, TypeError):
        raise ValueError("has an item that is not a `label` with its `score`") from None


def _distinct(names: list[Any], scores: list[Any]) -> dict[Any, Any]:
    try:
        by_class = dict(zip(names, scores, strict=True))
    except TypeError:
        raise ValueError("has a class that is not text or a number") from None
    if len(by_class) < len(names):
        raise ValueError("has a class that comes twice")
    return by_class
