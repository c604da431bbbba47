"""What an aggregate is, and what it is told of the configuration."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct

from streameval.core.bins import Grid
from streameval.core.cases import Cases
from streameval.core.class_outcomes import ClassRule
from streameval.core.comparison.pairing import Ranking
from streameval.core.dictionary import Name
from streameval.core.production import Production
from streameval.core.rules import Rules, Task
from streameval.core.tally import MODEL, Entries, Tally
from streameval.core.types import Ints
from streameval.core.windows import Window


@dataclass(frozen=True)
class Answer:
    """Something that a series of counts can tell. With no field set, it is `EVERYTHING`."""

    subject: str | None = None
    """An aggregate's `subject`."""
    model: Name | None = None
    """For one model version, as production judges it."""
    threshold: float | None = None
    """The exact counts at a threshold that is no usual edge."""


EVERYTHING = Answer()
"""The answer without which a window has nothing to show."""


@dataclass(frozen=True)
class Setup:
    """An evaluation's configuration, as far as it bears on what is counted."""

    rules: Rules
    grid: Grid
    production: Production
    steps: Mapping[int | None, int]
    """The step of each configured window, by its length."""
    origin: int = 0
    """An instant at which a step of every window ends."""
    timeless: bool = False
    """The events have no times, so every window holds them all."""
    has_events: bool = True
    """False when another system does the join, and sends only counts."""
    already_joined: bool = False
    has_scores: bool = True
    has_segments: bool = False
    fields: frozenset[str] = frozenset()
    """The keys of the input fields that either stream has, such as `amount` or `entity`."""
    has_class_scores: bool = False
    class_rule: ClassRule | None = None
    """Set if thresholds pick a multilabel prediction's classes."""
    ranking: Ranking | None = None
    """Of the model versions. None if they are not compared."""

    def windows(self, *, eager: bool | None = None) -> list[Window]:
        """The configured windows. Outcomes enter eagerly, unless a missing label is a negative,
        which it is only once its whole wait is over."""
        eager = not self.rules.missing_is_negative if eager is None else eager
        return [Window(length, step, eager, self.origin) for length, step in self.steps.items()]

    @property
    def longest_window(self) -> Window:
        return max(self.windows(), key=lambda window: window.length or np.inf)


class Aggregate(Struct, frozen=True, omit_defaults=True):
    """One way of summing outcomes or events into cells, and of reading those cells.

    The engine does the rest: it slides the cells through windows, retracts what a correction
    undoes, and saves them under `kind` and the instance's fields. So the fields must be all that
    the counts depend on beside the `Rules`, and a new field needs a default that means what was
    done before. A cell's family and slot mean what its aggregate says.
    """

    kind: ClassVar[str]
    """Its name in the state, with the version of its layout, as in `scores/1`."""
    tasks: ClassVar[tuple[Task, ...]] = ("binary",)
    """The evaluations that it can count."""
    keeps_models_live: ClassVar[bool] = False
    """Whether a model version is reported for as long as it has a cell here."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @classmethod
    def wanted(cls, setup: Setup) -> Iterable[Self]:
        """The instances that a configuration needs."""
        raise NotImplementedError

    def windows(self, setup: Setup) -> Iterable[Window]:
        return setup.windows()

    def entries(self, cases: Cases) -> Iterable[Entries]:
        """What the cases add to the cells. It must follow from each id's own events alone."""
        raise NotImplementedError

    def answers(self, wanted: Self, models: Collection[Name]) -> set[Answer]:
        """What these counts can tell of all that `wanted` is asked.

        After an edit, older counts go on giving these answers until `wanted` has caught up.
        """
        return {Answer(self.subject)} if self == wanted else set()

    @property
    def subject(self) -> str:
        """What it serves: comparisons, or else its `kind`, less the version of its layout."""
        return self.kind.partition("/")[0] if self.rivals(Tally.empty()) is None else "comparisons"

    def rivals(self, cells: Tally) -> Ints | None:
        """If it serves only comparisons, the code of the other version in each cell, or 0."""
        return None

    def merged(self, cells: Tally, models: Collection[int], into: int) -> Tally:
        """The cells with some model versions under the one code of `__other__`.

        That is never compared, so what serves only to compare those versions is left out.
        """
        is_merged = np.isin(cells.keys[MODEL], [*models])
        if (rivals := self.rivals(cells)) is not None:
            return cells.take(~(is_merged | np.isin(rivals, [*models])))
        keys = cells.keys.copy()
        keys[MODEL, is_merged] = into
        return Tally.sum([Tally(keys, cells.sums)])

    def segment_codes(self, cells: Tally, number: int) -> Ints:
        """The values of a segment that the cells mention, which must keep their codes."""
        return np.zeros(0, np.int64)

    def class_codes(self, cells: Tally) -> Ints:
        """The classes that the cells mention, which must keep their codes."""
        return np.zeros(0, np.int64)


KINDS: dict[str, type[Aggregate]] = {}


class OnGrid(Aggregate, frozen=True):
    """An aggregate of score bins, which is exact at every threshold that is one of their edges."""

    grid: Grid

    def answers(self, wanted: Self, models: Collection[Name]) -> set[Answer]:
        if self.grid.inclusive != wanted.grid.inclusive:
            return set()
        shared = set(self.grid.off_grid) & set(wanted.grid.off_grid)
        return {EVERYTHING, *(Answer(threshold=threshold) for threshold in shared)}


class InProduction(Aggregate, frozen=True):
    """An aggregate that tells flagged predictions from passed ones, as production did."""

    production: Production

    def answers(self, wanted: Self, models: Collection[Name]) -> set[Answer]:
        agreed = (name for name in models if self.production.agrees(wanted.production, name))
        return {Answer(self.subject, model=name) for name in agreed}
