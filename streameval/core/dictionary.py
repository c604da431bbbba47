"""Names of model versions, segment values and classes, as the numbers that events carry."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streameval.core.types import Ints

OTHER = "__other__"
Name = tuple[str, ...]
"""A model and its version, or one segment value or class."""


@dataclass(frozen=True)
class Term:
    """A name, and the times of its earliest and latest prediction."""

    name: Name
    first_seen: int
    last_seen: int

    def spanning(self, first: int, last: int) -> "Term":
        return Term(self.name, min(self.first_seen, first), max(self.last_seen, last))


@dataclass
class Dictionary:
    """Each name under a code of its own. Codes start at 1 and are never reused.

    >>> Dictionary().encode([("a",), ("b",)], np.array([1, 0, 1]), np.arange(3), capacity=9)
    array([1, 2, 1])
    """

    terms: dict[int, Term] = field(default_factory=dict)
    last_code: int = 0
    retired: dict[int, Term] = field(default_factory=dict)
    """The terms that only the timeline still has counts of. They take no room from new names."""

    def encode(self, names: Sequence[Name], name_of_row: Ints, time: Ints, capacity: int) -> Ints:
        """Each row's code. A new name that finds `capacity` others gets that of `__other__`."""
        earliest = np.full(len(names), np.iinfo(np.int64).max)
        latest = np.full(len(names), np.iinfo(np.int64).min)
        np.minimum.at(earliest, name_of_row, time)
        np.maximum.at(latest, name_of_row, time)

        codes = np.zeros(len(names), np.int64)
        used = np.flatnonzero(earliest <= latest)
        for index in used[np.argsort(earliest[used], kind="stable")].tolist():
            name, first, last = names[index], int(earliest[index]), int(latest[index])
            if name[0] == OTHER or (name not in self._codes and len(self.terms) >= capacity):
                name = (OTHER,) * len(name)
            if name not in self._codes:
                self._codes[name] = self.last_code = self.last_code + 1
                self.terms[self.last_code] = Term(name, first, last)
            codes[index] = code = self._codes[name]
            self.terms[code] = self.terms[code].spanning(first, last)
        return codes[name_of_row]

    def code_of(self, name: Name) -> int | None:
        return self._codes.get(name)

    def unseen_since(self, time: int) -> set[int]:
        return {code for code, term in self.terms.items() if term.last_seen < time}

    def retire(self, codes: Collection[int], kept_from: int, capacity: int) -> None:
        """Frees their room. They are remembered while the timeline reaches them, the latest first.

        A retired name that comes back gets a new code.
        """
        if not codes:
            return
        for code in codes:
            del self._codes[self.terms[code].name]
        retired = self.retired | {code: self.terms.pop(code) for code in codes}
        latest = sorted(retired, key=lambda code: retired[code].last_seen)[-capacity:]
        self.retired = {c: retired[c] for c in latest if retired[c].last_seen >= kept_from}

    @property
    def every_term(self) -> dict[int, Term]:
        """A copy of all that the timeline can mention."""
        return self.retired | self.terms

    def ranked(self, codes: Collection[int], idle_before: int) -> dict[int, Term]:
        """Those terms, by their claim to be shown: in use before idle, then the oldest first.

        The order depends on the events' times alone, and not on the order of their arrival.
        """

        def rank(code: int) -> tuple[bool, int, Name]:
            term = self.terms[code]
            idle = term.last_seen < idle_before
            return idle, -term.last_seen if idle else term.first_seen, term.name

        return {code: self.terms[code] for code in sorted(self.terms.keys() & codes, key=rank)}

    @cached_property
    def _codes(self) -> dict[Name, int]:
        return {term.name: code for code, term in self.terms.items()}


def folded(ranked: dict[int, Term], limit: int) -> dict[Name, list[int]]:
    """The first `limit` names with their codes, and the rest as `__other__`, in order of name."""
    shown: dict[Name, list[int]] = {}
    for code, term in ranked.items():
        has_room = limit > 0 and term.name[0] != OTHER
        limit -= has_room
        shown.setdefault(term.name if has_room else (OTHER,) * len(term.name), []).append(code)
    return dict(sorted(shown.items()))
