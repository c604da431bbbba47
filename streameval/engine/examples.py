"""Keeps an evaluation's examples in step with its counts."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from streameval.config.evaluation import Evaluation
from streameval.core.aggregates.base import Setup
from streameval.core.cases import Cases
from streameval.core.checks.check import Incident
from streameval.core.events import Events
from streameval.core.examples import Errors, Example, IncidentErrors, Key, surplus
from streameval.core.production import Production
from streameval.core.rules import Rules
from streameval.core.types import LONG_AGO, MINUTE, Array
from streameval.engine.admission import Arrival
from streameval.engine.past.incidents import errors_of
from streameval.engine.past.spans import Past
from streameval.state.example_table import ExampleTable, drop_examples
from streameval.state.store import Store

_SPARES = 2
"""Each list is kept this many times as long as it is shown, to refill it after corrections."""
_GROWTH_BEFORE_PRUNING = 1.5
_SWEEP_EVERY = 10 * MINUTE
"""An incident's examples are deleted at most this long after their time is up."""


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
    examples = Examples(ExampleTable(store.db), settings, setup) if wanted else None
    return examples, are_outdated


def id_texts(arrivals: Sequence[Arrival]) -> Array:
    """The ids of a batch, by the `row` of their events."""
    return np.concatenate([a.decoded.id_texts for a in arrivals if a.decoded.id_texts is not None])


class Examples:
    """The newest errors up to the watermark, and on disk alone all those that lie ahead of it.

    Under `missing_label: negative` these are the flagged predictions that still wait for a label.
    An outcome changes only with a new event of its id, so the index needs no ids as text.
    """

    def __init__(self, table: ExampleTable, settings: Evaluation, setup: Setup) -> None:
        self._table, self._room, self._setup = table, _SPARES * settings.examples, setup
        self._keep = 0 if setup.timeless else settings.keep_incident_examples or 0
        self.follows_incidents = self._keep > 0
        """If so, it is moved on by `follow`, and not by `advance`."""
        self._incidents: list[IncidentErrors] = []
        self._sweep_at = LONG_AGO
        self._entered: dict[Key, Example] = {}
        self._entered_until = self._expired_until = LONG_AGO
        self._prune_at = self._room
        self._snapshot: Mapping[Key, Example] | None = None

    def count(self, after: Cases, before: Cases, new: Events, texts: Array) -> None:
        """Follows the change that new events, which are sorted by id, made to their ids' cases."""
        errors, earlier = (Errors.of(cases, self._setup.production) for cases in (after, before))
        ids = texts[new["row"][np.searchsorted(new["id_high"], errors.column("id_high"))]]
        found = dict(zip(errors.keys(), errors.examples(map(_encodable, ids)), strict=True))
        found = {key: e for key, e in found.items() if not self._has_expired(e)}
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
            gone = [key for key, e in page.items() if self._has_expired(e)]
            self._enter(page)
            self._delete(gone)
        self._entered_until = watermark

    def follow(self, time: int, incidents: Collection[Incident], past: Past) -> None:
        """Advances to a time that has been judged, and keeps the examples of its incidents too."""
        reach = self._keep + self._setup.rules.label_wait
        recent = [incident for incident in incidents if incident.end + reach > time]
        self._incidents = [errors for each in recent if (errors := errors_of(past, each))]
        self.advance(max(time, self._entered_until))
        if time >= self._sweep_at:
            self._sweep_at = time + _SWEEP_EVERY
            self._delete(surplus(self._entered, self._room, self._lists))

    def merge_models(self, codes: Set[int], into: int) -> None:
        """Puts some versions' examples in the lists of one code, which keep only the newest."""

        def merged(code: int) -> int:
            return into if code in codes else code

        changed = {
            key: replace(e, model=merged(e.model), right_by=tuple({*map(merged, e.right_by)}))
            for key, e in self._entered.items()
            if not codes.isdisjoint((e.model, *e.right_by))
        }
        self._table.put(changed.items())
        self._enter(changed)

    def snapshot(self) -> Mapping[Key, Example]:
        """In no order, and with spares. It is the same object until they change."""
        if self._snapshot is None:
            self._snapshot = dict(self._entered)
        return self._snapshot

    def _lists(self, example: Example) -> Iterator[Hashable]:
        """Those of the windows while it is in one, and those of each incident that it is in."""
        if example.outcome_time > self._expired_until:
            yield from example.lists()
        if example.time + self._keep > self._entered_until:
            for errors in self._incidents:
                if errors.has(example):
                    yield from ((errors.incident, name) for name in example.lists())

    def _has_expired(self, example: Example) -> bool:
        return example.outcome_time <= self._expired_until and not any(self._lists(example))

    def _expire(self, until: int) -> None:
        if until > self._expired_until:
            self._expired_until = until
            self._delete([key for key, e in self._entered.items() if self._has_expired(e)])

    def _enter(self, examples: dict[Key, Example]) -> None:
        if examples:
            self._entered |= examples
            self._snapshot = None
        if len(self._entered) > self._prune_at:
            self._delete(surplus(self._entered, self._room, self._lists))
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
