"""Keeps an evaluation's examples in step with its counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.core.aggregates.base import Setup
from streameval.core.cases import Cases
from streameval.core.events import Events
from streameval.core.examples import Errors, Example, Key, surplus
from streameval.core.production import Production
from streameval.core.rules import Rules
from streameval.core.types import LONG_AGO, Array
from streameval.engine.admission import Arrival
from streameval.state.example_table import ExampleTable, drop_examples
from streameval.state.store import Store

_SPARES = 2
"""Each list is kept this many times as long as it is shown, to refill it after corrections."""
_GROWTH_BEFORE_PRUNING = 1.5


@dataclass
class SavedExamples:
    judged_by: tuple[Rules, Production] | None = None
    """What made the saved ones errors. None if there are none."""


def open_examples(
    store: Store, settings: Evaluation, setup: Setup
) -> tuple["Examples | None", bool]:
    """Also says whether it dropped the saved ones, as it does once `examples` is unset, or an
    edit has changed what an error is."""
    saved = store.section("examples", SavedExamples)
    wanted = (setup.rules, setup.production) if settings.examples and setup.has_events else None
    if are_outdated := saved.judged_by not in (None, wanted):
        drop_examples(store.db)
    saved.judged_by = wanted
    examples = Examples(ExampleTable(store.db), settings.examples, setup) if wanted else None
    return examples, are_outdated


def id_texts(arrivals: Sequence[Arrival]) -> Array:
    """The ids of a batch, by the `row` of their events."""
    return np.concatenate([a.decoded.id_texts for a in arrivals if a.decoded.id_texts is not None])


class Examples:
    """The newest errors up to the watermark, and on disk alone all those that lie ahead of it.

    Under `missing_label: negative` these are the flagged predictions that still wait for a label.
    An outcome changes only with a new event of its id, so the index needs no ids as text.
    """

    def __init__(self, table: ExampleTable, shown: int, setup: Setup) -> None:
        self._table, self._room, self._setup = table, _SPARES * shown, setup
        self._entered: dict[Key, Example] = {}
        self._entered_until = self._expired_until = LONG_AGO
        self._prune_at = self._room
        self._snapshot: Mapping[Key, Example] | None = None

    def count(self, after: Cases, before: Cases, new: Events, texts: Array) -> None:
        """Follows the change that new events, which are sorted by id, made to their ids' cases."""
        errors, earlier = (Errors.of(cases, self._setup.production) for cases in (after, before))
        ids = texts[new["row"][np.searchsorted(new["id_high"], errors.column("id_high"))]]
        found = dict(zip(errors.keys(), errors.examples(map(_encodable, ids)), strict=True))
        found = {key: e for key, e in found.items() if e.outcome_time > self._expired_until}
        self._delete([key for key in earlier.keys() if key not in found])  # noqa: SIM118
        self._table.put(found.items())
        self._enter({key: e for key, e in found.items() if e.time <= self._entered_until})

    def retract(self, after: Cases, before: Cases) -> None:
        """Follows a change that only took cases away."""
        kept, earlier = (Errors.of(each, self._setup.production).keys() for each in (after, before))
        self._delete([*{*earlier} - {*kept}])

    def advance(self, watermark: int) -> None:
        windows = self._setup.windows()
        starts = [w.end_of(w.steps_at(watermark).start - 1) if w.length else None for w in windows]
        if starts and None not in starts:
            self._expire(min(start for start in starts if start is not None))
        for page in self._table.between(self._entered_until, watermark):
            gone = [key for key, e in page.items() if e.outcome_time <= self._expired_until]
            self._enter(page)
            self._delete(gone)
        self._entered_until = watermark

    def snapshot(self) -> Mapping[Key, Example]:
        """In no order, and with spares. It is the same object until they change."""
        if self._snapshot is None:
            self._snapshot = dict(self._entered)
        return self._snapshot

    def _expire(self, until: int) -> None:
        if until > self._expired_until:
            self._expired_until = until
            self._delete([key for key, e in self._entered.items() if e.outcome_time <= until])

    def _enter(self, examples: dict[Key, Example]) -> None:
        if examples:
            self._entered |= examples
            self._snapshot = None
        if len(self._entered) > self._prune_at:
            self._delete(surplus(self._entered, self._room))
            self._prune_at = max(int(_GROWTH_BEFORE_PRUNING * len(self._entered)), self._room)

    def _delete(self, keys: Sequence[Key]) -> None:
        if keys:
            self._table.delete(keys)
            self._snapshot = None
        for key in keys:
            self._entered.pop(key, None)


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
