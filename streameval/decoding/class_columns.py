"""Which class each of several columns belongs to, as far as their names tell."""

import re
from collections.abc import Sequence
from itertools import takewhile

from streameval.decoding.lookalikes import bare

_SHORTEST_ABBREVIATION = 3
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def stems(columns: Sequence[str]) -> list[str]:
    """Each name without the words that all begin or end with.

    >>> stems(["p_hate_speech", "p_hot"]), stems(["spamScore", "hateScore"]), stems(["p0", "p1"])
    (['hate_speech', 'hot'], ['spam', 'hate'], ['0', '1'])
    """
    words = [[*_WORD.finditer(column)] for column in columns]
    texts = [[word[0].casefold() for word in own] for own in words]
    spare = min(map(len, texts)) - 1
    if spare < 1:
        return [*columns]
    first = min(_in_common(texts), spare)
    last = min(_in_common([own[::-1] for own in texts]), spare - first)
    return [
        column[own[first].start() : own[-last - 1].end()]
        for column, own in zip(columns, words, strict=True)
    ]


def class_order(columns: Sequence[str], classes: Sequence[str]) -> list[int]:
    """For each class, the position of its column: the one named after it, or else in its place.

    Raises ValueError if some names contradict the order, and the others say nothing.

    >>> class_order(["p_login", "p_billing", "rest"], ["billing", "login", "other"])
    [1, 0, 2]
    """
    named: dict[int, int] = {}
    for normal in (str, str.casefold, lambda name: bare(name.casefold())):
        for names in (columns, stems(columns)):
            _match([*map(normal, names)], [*map(normal, classes)], named)
    own, theirs = ([bare(stem.casefold()) for stem in stems(each)] for each in (columns, classes))
    _match(own, theirs, named)
    for place, column in _containing(columns, classes).items():
        if place not in named and column not in named.values():
            named[place] = column
    if len(named) < len(classes):
        # The columns p0, p1 and p2 say nothing of the classes 1, 2 and 3.
        numbered = [stem.isdecimal() for stem in stems(classes)]
        named = {place: column for place, column in named.items() if not numbered[place]}
    if all(place == column for place, column in named.items()):
        return [*range(len(classes))]
    unnamed = sorted({*range(len(columns))} - {*named.values()})
    if len(unnamed) > 1:
        place, column = next((p, c) for p, c in named.items() if p != c)
        raise ValueError(
            f"{columns[column]!r} is named after the class {classes[place]!r}, but is not in its "
            f"place, and {columns[unnamed[0]]!r} is named after none; list both in one order"
        )
    return [named[place] if place in named else unnamed[0] for place in range(len(classes))]


def _in_common(words: list[list[str]]) -> int:
    """How many words all of the lists begin with."""
    return sum(1 for _ in takewhile(lambda same: len({*same}) == 1, zip(*words, strict=False)))


def _match(columns: list[str], classes: list[str], named: dict[int, int]) -> None:
    """Adds the classes and columns that are still free, and have a name that only they share."""
    taken = {*named.values()}
    free: dict[str, list[int]] = {}
    for column, name in enumerate(columns):
        if column not in taken:
            free.setdefault(name, []).append(column)
    for place, name in enumerate(classes):
        if place not in named and len(free.get(name, ())) == 1:
            named[place] = free.pop(name)[0]


def _containing(columns: Sequence[str], classes: Sequence[str]) -> dict[int, int]:
    """The classes that a word of just one column's name spells or shortens, as `neg` does."""
    having: dict[str, list[int]] = {}
    for column, name in enumerate(columns):
        for word in {*map(str.casefold, _WORD.findall(name))}:
            having.setdefault(word, []).append(column)
    found: dict[int, list[int]] = {}
    for place, name in enumerate(map(str.casefold, classes)):
        words = [name, *(name[:end] for end in range(_SHORTEST_ABBREVIATION, len(name)))]
        own = {column for word in words for column in having.get(word, ())}
        if len(own) == 1:
            found.setdefault(own.pop(), []).append(place)
    return {places[0]: column for column, places in found.items() if len(places) == 1}
