"""Tries each layout, id and label, and keeps the reading that the sample bears out best."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from streameval.core.types import Ints
from streameval.decoding.id_faults import respelled_ids
from streameval.diagnosis.discovery import context, names
from streameval.diagnosis.discovery.binary import Predictors, binary_readings, presence_reading
from streameval.diagnosis.discovery.choice import Basis, Choice, Reading
from streameval.diagnosis.discovery.classes import class_readings
from streameval.diagnosis.discovery.ids import MOSTLY, Link, guessed_link, links, named_keys
from streameval.diagnosis.discovery.layouts import Layout
from streameval.diagnosis.discovery.survey import Column, Survey
from streameval.diagnosis.messages import counted, listed
from streameval.engine.problems.problem import ENOUGH

_NO_ROWS = np.zeros(0, np.int64)
_CLOSE = 0.15
"""Another label whose merit is this near to the best one's makes the choice a guess."""
_OF_PRESENCE = ("labels.label", "missing_label")
"""The keys that take every record of the labels for a positive."""
_LONG_ID = 8
"""Ids of this many characters do not meet by chance, as small numbers do."""


def discover(
    predictions: Survey, labels: Survey | None, *, positive: Collection[str] = ()
) -> dict[str, Choice]:
    """The choices for an evaluation, by key.

    `labels` is None for already joined records, and is `predictions` if one topic has both.
    `positive` has the label values that are known to be positive.
    """
    ours = Layout(predictions)
    theirs = None if labels is None else ours if labels is predictions else Layout(labels)
    found = [] if theirs is ours else _candidates([(ours, theirs)], positive)
    if not (found and _best(found).is_complete):
        kinds = product([ours, *ours.kinds], [theirs, *theirs.kinds] if theirs else [None])
        pairs = [(one, other) for one, other in kinds if one.where or (other and other.where)]
        if theirs is ours:
            pairs = [*permutations(ours.kinds or ours.by_presence, 2)]
        found += _candidates(pairs, positive)
    if not found:
        why = "No field tells the topic's predictions from its labels."
        unknown = [f"{stream}.where" for stream in ("predictions", "labels")]
        return {key: Choice(key, None, Basis.MISSING, why) for key in unknown}
    return {choice.key: choice for choice in _best(found).choices()}


@dataclass(frozen=True, eq=False)
class _Candidate:
    """The streams read in one layout each, and joined on one id."""

    predictions: Layout
    labels: Layout | None
    link: Link | None
    predictors: Predictors
    positive: Collection[str]

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Those of the predictions and of the labels that belong together."""
        if self.labels is None:
            return (np.arange(self.predictions.survey.size),) * 2
        return self.link.rows if self.link else (_NO_ROWS, _NO_ROWS)

    @cached_property
    def readings(self) -> list[Reading]:
        """The best first."""
        in_id = self.link.labels.parts if self.link else ()
        columns = [c for c in (self.labels or self.predictions).own_columns if c not in in_id]
        found = [reading for c in columns if not self._is_copy(c) for reading in self._by_label(c)]
        likely = [r for r in found if r.evidence or (r.label and _is_named_as_label(r.label))]
        if not likely:
            presence = presence_reading(self.predictors, self.rows[0])
            is_two_way = (
                r for r in found if self.labels and r.label and len(r.label.class_counts) == 2
            )
            likely = [*(() if presence.evidence else is_two_way)] or [presence]
        return sorted(likely, key=lambda reading: -reading.merit)

    def _by_label(self, label: Column) -> Iterator[Reading]:
        prior = 0.3 * _is_named_as_label(label) - 0.3 * label.is_named(names.DECISION)
        prior += 0.1 * bool(label.words & names.LABEL) + 0.1 * label.coverage
        # Of a one-hot pair, the second is the positive class.
        prior += 0.03 * label.path.endswith("[1]")
        for reading in (
            *binary_readings(self.predictors, label, self.rows, self.positive),
            *class_readings(self.predictors, label, self.rows),
        ):
            yield replace(reading, label=label, merit=reading.merit + prior)

    @property
    def is_complete(self) -> bool:
        """Whether it reads nearly all predictions, so that no kind of them need be tried."""
        predictor = self.readings[0].predictor
        return self._is_id_found and predictor is not None and predictor.coverage > MOSTLY

    def merit(self, most_matches: int) -> float:
        """The reading's own, with what the id adds: it should match much and repeat little."""
        merit = (
            self.readings[0].merit + 0.6 * self._matches / max(most_matches, 1) * self._is_linked
        )
        if self.link:
            merit += 0.3 * self.link.predictions.uniqueness
            merit += (0.02 if self._is_linked else 0.1) * self.link.name_merit
            merit -= 0.02 * len(self.link.predictions.parts)
        layouts = filter(None, (self.predictions, self.labels))
        return merit - sum(0.05 * bool(one.rows) + 0.05 * bool(one.where) for one in layouts)

    def choices(self) -> Iterator[Choice]:
        reading = self.readings[0]
        found = [*self.predictions.choices("predictions"), *self._id_choices()]
        has_labels = self.labels is not None and self.labels.survey.size > 0
        is_blind = reading.label is None and not has_labels
        found += (c for c in reading.choices if not (is_blind and c.key in _OF_PRESENCE))
        found += self.labels.choices("labels") if self.labels else ()
        found += self._label_choices(reading)
        for choice in found:
            is_layout = choice.key.endswith((".where", ".rows")) and not reading.evidence
            yield replace(choice, basis=Basis.GUESS) if is_layout else self._if_first_item(choice)
        model = self.link.predictions.model if self.link else None
        labels = self.labels.survey if self.labels else None
        yield from context.choices(self.predictions.survey, labels, self.rows, model, found)

    @property
    def _matches(self) -> int:
        return len(self.rows[0]) if self.labels else 0

    @property
    def _is_linked(self) -> bool:
        """Whether the matches are more than chance: the labels bear them out, or ids are long."""
        if not (self.link and self.link.matches):
            return False
        key = self.link.predictions
        # Two counters overlap whatever they count, and may follow the score through time.
        is_number = all(map(str.isdecimal, key.parts[0].counts))
        if is_number and not (key.name_merit or self.link.is_named_alike):
            return False
        is_long = min(map(len, key.parts[0].counts)) >= _LONG_ID and key.name_merit > 0
        return self.readings[0].evidence > 0 or is_long

    @property
    def _is_id_found(self) -> bool:
        if self.link is None:
            return self.labels is None
        ours, theirs = self.link.predictions, self.link.labels
        # A few users come back within any sample, and bring their usual risk with them.
        may_be_users = ours.is_entity and self._matches < len(theirs.last_row) / 2
        return self._is_linked and ours.uniqueness > MOSTLY and not may_be_users

    def _is_copy(self, label: Column) -> bool:
        """Whether the labels only repeat a field of the predictions, such as the decision."""
        if self.labels is None or len(label.class_counts) < 2 or self._matches < ENOUGH:
            return False
        own = [label.classes[row] for row in self.rows[1].tolist()]
        alike = (c for c in self.predictions.survey.usual() if c.name == label.name)
        return any([c.classes[row] for row in self.rows[0].tolist()] == own for c in alike)

    def _id_choices(self) -> Iterator[Choice]:
        if self.labels is None:
            for key in named_keys(self.predictions.survey)[:1]:
                why = "With an id, a record that is sent twice counts once."
                is_sure = not (key.is_entity or key.repeats)
                yield Choice(
                    "predictions.id", key.paths, Basis.FOUND if is_sure else Basis.OPTIONAL, why
                )
            return
        if self.link is None:
            why = "The samples have no id in common, and no field is named as one."
            guess = next((key.paths for key in named_keys(self.predictions.survey)), None)
            if guess:
                yield Choice("predictions.id", guess, Basis.GUESS, "By its name alone.")
            else:
                yield Choice("predictions.id", None, Basis.MISSING, why)
            yield Choice("labels.id", None, Basis.MISSING, "The same id as the predictions have.")
            return
        ours, theirs = self.link.predictions, self.link.labels
        total = counted(len(theirs.last_row), "sampled label")
        why = f"It finds a prediction for {self._matches:,} of {total}."
        if not self._matches:
            why = "By its name alone: no sampled label has a sampled prediction's id."
            if respelled := respelled_ids(ours.parts[0].counts, theirs.parts[0].counts):
                why += f" They differ by {respelled.difference}, and must be written alike."
        elif not self._is_linked:
            why += " That may be chance."
        elif ours.is_entity and not self._is_id_found:
            why += " But it is named as a user is, who may have many cases."
        elif not self._is_id_found:
            why += f" But {counted(ours.repeats, 'prediction')} repeat an id, and would not count."
        basis = Basis.of(self._is_id_found)
        yield Choice("predictions.id", ours.paths, basis, why)
        yield Choice("labels.id", theirs.paths, basis, "The same id as the predictions have.")

    def _label_choices(self, reading: Reading) -> Iterator[Choice]:
        stream, label = "labels" if self.labels else "predictions", reading.label
        if label is None:
            if self.labels is None:
                why = "No field looks like a label. If labels have a topic, give it with --labels."
                yield Choice("predictions.label", None, Basis.MISSING, why)
            elif not self.labels.survey.size:
                yield Choice("labels.label", None, Basis.MISSING, "The topic has no labels yet.")
            return
        close = (other.label for other in self.readings if other.merit > reading.merit - _CLOSE)
        rivals = {c.path: None for c in close if c and not _is_same_label(c, label)}
        why = "By its name and values alone."
        if reading.evidence:
            why = "Of the fields with few values, it is the one that the predictions tell best."
        if rivals:
            why += f" It could also be {listed(rivals, most=3)}."
        # Within one record, any two features may go together.
        is_plausible = bool(self.labels) or _is_named_as_label(label)
        is_sure = reading.evidence > 0 and is_plausible and not rivals
        yield Choice(f"{stream}.label", label.path, Basis.of(is_sure), why)
        if label.coverage < MOSTLY and not (self.labels or self.predictions).where:
            why = "Skips the records that have no label."
            yield Choice(f"{stream}.where", f"{label.path} != `null`", Basis.FOUND, why)

    def _if_first_item(self, choice: Choice) -> Choice:
        """A path into a list of changing length may read one event and drop the others."""
        layout = self.labels if choice.key.startswith("labels.") else self.predictions
        if layout and choice.key.endswith((".score", ".scores", ".label", ".decision")):
            for column in layout.survey.usual():
                is_within = f"{column.path}[0]" in str(choice.value) and column.holds(list)
                if is_within and len({len(v) for v in column.present if isinstance(v, list)}) > 1:
                    why = f" If each item of {column.path} is an event, set `rows` to that list."
                    return replace(choice, basis=Basis.GUESS, reason=choice.reason + why)
        return choice


def _candidates(
    pairs: Sequence[tuple[Layout, Layout | None]], positive: Collection[str]
) -> list[_Candidate]:
    found = []
    for records, label_records in pairs:
        for ours in (records, *records.with_rows):
            predictors = Predictors(ours.survey, ours.own_columns)
            for theirs in (label_records, *label_records.with_rows) if label_records else (None,):
                is_plain = ours is records and theirs is label_records
                tried = _links(ours, theirs, may_guess=is_plain) if theirs else [None]
                found += [_Candidate(ours, theirs, link, predictors, positive) for link in tried]
    return found


def _links(predictions: Layout, labels: Layout, *, may_guess: bool) -> list[Link | None]:
    """The ids that overlap, and the one that the names suggest, since overlaps may be chance."""
    found: list[Link | None] = [*links(predictions.survey, labels.survey)]
    if may_guess:
        guess = guessed_link(predictions.survey, labels.survey)
        if not (guess and guess.matches and found):
            found.append(guess)
    return found


def _best(candidates: Sequence[_Candidate]) -> _Candidate:
    most = max(c.link.matches if c.link else 0 for c in candidates)
    return max(candidates, key=lambda candidate: candidate.merit(most))


def _is_named_as_label(column: Column) -> bool:
    return column.is_named(names.LABEL | names.POSITIVE)


def _is_same_label(one: Column, other: Column) -> bool:
    """Whether each value of one always goes with one value of the other."""
    pairs = {pair for pair in zip(one.classes, other.classes, strict=True) if all(pair)}
    is_part = one.path.startswith(other.path + "[")
    return one is other or is_part or len(pairs) == len(one.class_counts) == len(other.class_counts)
