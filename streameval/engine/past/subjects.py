"""The names behind the timeline's codes, and the cells of what a reader has chosen."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from streameval.core.dictionary import OTHER, Name, Term
from streameval.core.timeline.cells import BY_CLASS, WHOLE, Cells
from streameval.core.types import Ints
from streameval.engine.past.spans import Past
from streameval.engine.report import ModelVersion

EVERY_VERSION = "*"


class Part(NamedTuple):
    """The whole model, or one of its segment values or classes, as the timeline has it."""

    group: int = WHOLE
    codes: tuple[int, ...] = (0,)

    def of(self, cells: Cells) -> Cells:
        return cells.where(group=self.group, code=self.codes)


def model_versions(past: Past) -> dict[Name, ModelVersion]:
    """Every version that the timeline can mention, the oldest first."""
    codes: dict[Name, list[int]] = {}
    terms = past.legend.models
    for code in sorted(terms, key=lambda code: (terms[code].first_seen, terms[code].name)):
        codes.setdefault(terms[code].name, []).append(code)
    return {name: _spanning(name, own, terms) for name, own in codes.items()}


def every_version(past: Past, model: str) -> ModelVersion:
    """All of a model's versions as one."""
    terms = past.legend.models
    codes = [code for code, term in terms.items() if term.name[0] == model]
    return _spanning((model, EVERY_VERSION), codes, terms)


def _spanning(name: Name, codes: list[int], terms: Mapping[int, Term]) -> ModelVersion:
    first_seen = min(terms[code].first_seen for code in codes)
    return ModelVersion(name, (*codes,), first_seen, max(terms[code].last_seen for code in codes))


def names_of(terms: Mapping[int, Term], codes: Ints, place: int = 0) -> tuple[list[str], Ints]:
    """The distinct names of some codes, in order, and the place of each code among them.

    `place` is that of the wanted word in a name: 1 is a model's version.
    """
    distinct, inverse = np.unique(codes, return_inverse=True)
    own = [terms[code].name[place] if code in terms else OTHER for code in distinct.tolist()]
    places = {name: index for index, name in enumerate(sorted(set(own)))}
    return [*places], np.array([places[name] for name in own], np.int64)[inverse]


def part_named(past: Past, segment: str | None, name: str) -> Part:
    """A segment's value, or with no segment a class. It has no codes if it is not known."""
    group = BY_CLASS if segment is None else past.legend.segments[segment]
    key = past.settings.class_keys.of(name) if segment is None else name
    terms = past.legend.values.get(group, {})
    return Part(group, tuple(code for code, term in terms.items() if term.name[0] == key))


def class_terms(past: Past) -> tuple[dict[int, Term], Callable[[Ints], Ints]]:
    """The classes under their latest codes, and what turns any code into that.

    A class that was retired and came back has several.
    """
    terms = past.legend.values.get(BY_CLASS, {})
    latest = {terms[code].name: code for code in sorted(terms)}

    def as_latest(codes: Ints) -> Ints:
        distinct, inverse = np.unique(codes, return_inverse=True)
        own = [latest[terms[code].name] if code in terms else code for code in distinct.tolist()]
        return np.array(own, np.int64)[inverse]

    return {code: terms[code] for code in latest.values()}, as_latest


def cells_over(
    past: Past, subject: ModelVersion, edges: Ints, groups: set[int] | None = None
) -> Iterator[Cells]:
    """A version's cells between held edges: those of the whole, and of these groups or of all."""
    wants_parts = past.has_parts if groups is None else bool(groups - {WHOLE})
    for of_parts in (False, True)[: 1 + wants_parts]:
        for cells in past.timeline.over(edges, of_parts=of_parts):
            own = cells.where(model=subject.codes)
            yield own.where(group=groups) if of_parts and groups else own
