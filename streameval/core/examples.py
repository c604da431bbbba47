"""Examples: the newest errors, each with its id, so that a person can open the case."""

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streameval.core.cases import Cases
from streameval.core.events import segment_numbers, starts_of_runs
from streameval.core.production import Production
from streameval.core.types import Array, Ints

Key = tuple[int, int, int]
"""An error's time, half of its id's hash and its model's hash. No two errors have the same."""


class Example(Struct, frozen=True, array_like=True, gc=False):
    """One outcome that a model version got wrong."""

    id: str
    model: int
    actual: int
    """Like `predicted`, 1 for positive and 0 for negative, or the code of a class."""
    predicted: int
    score: float | None
    prediction_time: int
    time: int
    """When it became an error."""
    outcome_time: int
    """What places it in the windows. Later than `time` for a positive whose wait is not over."""
    segments: tuple[tuple[int, int], ...]
    """Each segment's number, and the code of its value."""
    right_by: tuple[int, ...]
    """The other model versions that got this id right."""

    def lists(self) -> Iterator[Hashable]:
        """The lists of examples that it has a claim to be in."""
        kind = self.model, self.actual, self.predicted
        yield kind
        yield from ((kind, value) for value in self.segments)
        yield from ((kind, model) for model in self.right_by)


@dataclass(frozen=True, eq=False)
class Errors:
    """The outcomes of some cases that were predicted wrongly."""

    cases: Cases
    actual: Array
    """Like `predicted`, of every outcome."""
    predicted: Array
    wrong: Ints
    """Which of the outcomes."""
    time: Ints

    @classmethod
    def of(cls, cases: Cases, production: Production) -> "Errors":
        outcomes, matches = cases.outcomes, cases.matches
        if cases.rules.task == "binary":
            actual, predicted = outcomes.positive, outcomes.flagged(production)
        else:
            actual = matches.events["actual"][matches.latest_label[outcomes.rows]]
            predicted = outcomes["predicted"]
        wrong, time = np.flatnonzero(actual != predicted), outcomes.time
        if cases.rules.missing_is_negative:
            # A miss is known once it is reported, which is when the checks count it.
            reported = np.maximum(outcomes["time"], matches.first_positive_time[outcomes.rows])
            time = np.where(outcomes.positive, reported, time)
        return cls(cases, actual, predicted, wrong, time[wrong])

    def column(self, name: str) -> Array:
        outcomes = self.cases.outcomes
        return outcomes.predictions.events[name][outcomes.rows[self.wrong]]

    def keys(self) -> list[Key]:
        columns = self.time, self.column("id_high").view(np.int64), self.column("model_hash")
        return list(zip(*(column.tolist() for column in columns), strict=True))

    def examples(self, ids: Iterable[str]) -> list[Example]:
        outcomes = self.cases.outcomes
        values = [
            [(number, code) for code in self.column(name).tolist()]
            for number, name in segment_numbers(outcomes.predictions.events).items()
        ]
        columns = (
            self.column("model"),
            self.actual[self.wrong].astype(np.int64),
            self.predicted[self.wrong].astype(np.int64),
            np.where(self.column("unscored"), None, self.column("score").astype(object)),  # type: ignore[call-overload]
            self.column("time"),
            self.time,
            outcomes.time[self.wrong],
        )
        segments = zip(*values, strict=True) if values else [()] * len(self.wrong)
        lists = (column.tolist() for column in columns)
        return list(map(Example, ids, *lists, segments, self._right_by()))

    def _right_by(self) -> list[tuple[int, ...]]:
        outcomes = self.cases.outcomes
        first = starts_of_runs(outcomes["id_high"], outcomes["id_low"])
        if first.all():
            return [()] * len(self.wrong)
        group, right = np.cumsum(first), np.flatnonzero(self.actual == self.predicted)
        starts, stops = (
            np.searchsorted(group[right], group[self.wrong], side).tolist()
            for side in ("left", "right")
        )
        models, own = outcomes.model[right].tolist(), self.column("model").tolist()
        return [
            tuple({*models[start:stop]} - {model})
            for start, stop, model in zip(starts, stops, own, strict=True)
        ]


class IncidentErrors(NamedTuple):
    """Which errors are an incident's."""

    incident: str
    start: int
    end: int
    models: Container[int]
    values: Set[tuple[int, int]] | None = None
    """For a segment value, its segment's number with each of its codes."""
    classes: Set[int] | None = None

    def has(self, example: Example) -> bool:
        return (
            self.start <= example.prediction_time < self.end
            and example.model in self.models
            and not (self.values is not None and self.values.isdisjoint(example.segments))
            and (self.classes is None or bool(self.classes & {example.actual, example.predicted}))
        )


def surplus(
    examples: dict[Key, Example], room: int, lists: Callable[[Example], Iterable[Hashable]]
) -> list[Key]:
    """Those that are not among the newest `room` of any of their lists."""
    lengths, found = Counter[Hashable](), []
    for key in sorted(examples, reverse=True):
        wanting = [name for name in lists(examples[key]) if lengths[name] < room]
        lengths.update(wanting)
        if not wanting:
            found.append(key)
    return found
