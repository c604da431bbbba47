"""What `streameval init` would choose, where a configured path seems to be wrong."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from streameval.decoding.numbers import parse_number
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.diagnosis.discovery.search import discover
from streameval.diagnosis.discovery.separation import ranking
from streameval.diagnosis.discovery.survey import Survey
from streameval.diagnosis.messages import listed
from streameval.diagnosis.sample import Entry, StreamSample, label_of

_SURVEYED = 5000
_ALIKE = 0.75
"""How alike two names must be for one to be taken for a misspelling of the other."""
_CLEARLY_BETTER = 0.2
"""In the strength of a separation, which is 0.1 in AUC."""
_VAGUE = 0.25
"""With a standard error above this, not even a perfect score would be beyond chance."""
_REVERSED = -0.6
"""A score this far below chance is the other class's, which has a warning of its own."""


class Suggestions:
    """For one evaluation's streams. Nothing is surveyed until a suggestion is needed."""

    def __init__(self, streams: Sequence[StreamSample]) -> None:
        self._streams = {stream.name: stream for stream in streams}

    def for_null(self, stream: StreamSample, key: str, path: str) -> str:
        """Advice for a path, within this key, that is null in the whole sample."""
        survey, choice = self._surveys[stream.name], self._choices.get(f"{stream.name}.{key}")
        if choice and (choice.basis is Basis.MISSING or choice.value in ("`true`", "timestamp")):
            choice = None
        misspelt = _spelled_like(path, survey)
        if choice and (choice.basis is Basis.FOUND or not misspelt):
            return f"did you mean {self._as_settings(stream, choice)}?"
        if key == "rows":
            misspelt = misspelt or [c.path for c in survey.usual() if c.holds(list)][:3]
        if misspelt:
            return f"did you mean {' or '.join(f'`{other}`' for other in misspelt)}?"
        return f"the records have {listed(_leaves(survey), most=20)}"

    def better_id(self) -> str | None:
        """For ids that do not match or that repeat: other ones, if the sample bears them out."""
        better = []
        for name, stream in self._streams.items():
            choice = self._choices.get(f"{name}.id")
            if not choice or choice.basis is not Basis.FOUND:
                return None
            paths = choice.value if isinstance(choice.value, list) else [choice.value]
            if paths != [field.text for field in stream.plan.id]:
                better.append(f"{self._as_settings(stream, choice)} under `{name}`")
        reason = self._choices["predictions.id"].reason
        return f"should it be {' and '.join(better)}? {reason}" if better else None

    def score_warnings(self, matches: Sequence[tuple[Entry, Entry]]) -> Iterator[str]:
        """For a binary score that is likelier a feature. Each match is a prediction and a label."""
        stream = self._streams["predictions"]
        path, positive = stream.plan.fields["score"].text, stream.evaluation.positive
        scores = np.array([_score(prediction) for prediction, _ in matches], np.float64)
        own = ranking(scores, np.array([label_of(lb) in positive for _, lb in matches], np.bool_))
        if own.strength < _REVERSED or (_is_named(path) and (own.evidence or own.error > _VAGUE)):
            return
        choice = self._choices.get("predictions.score")
        if not choice or choice.value == path:
            return
        if choice.evidence > max(own.strength, 0) + _CLEARLY_BETTER:
            yield (
                f"score: `{path}` has an AUC of {own.auc:.2f} on the matched labels, where chance "
                f"gives 0.5; should it be {self._as_settings(stream, choice)}? {choice.reason}"
            )
        elif (
            own.error > _VAGUE
            and _is_named(str(choice.value))
            and "score_range" not in self._choices
        ):
            yield (
                f"score: too few labels match to test `{path}`, which is not named as a score is; "
                f"should it be {self._as_settings(stream, choice)}?"
            )

    @cached_property
    def _surveys(self) -> dict[str, Survey]:
        surveys = {}
        for name, stream in self._streams.items():
            readable = [e for e in stream.entries if e.envelope["value"] is not None]
            entries = stream.events or readable
            entries = sorted(entries, key=lambda entry: entry.envelope["timestamp"] or 0)
            surveys[str(name)] = Survey.of([entry.envelope for entry in entries[-_SURVEYED:]])
        return surveys

    @cached_property
    def _choices(self) -> dict[str, Choice]:
        predictions, labels = self._surveys["predictions"], self._surveys.get("labels")
        positive = self._streams["predictions"].evaluation.positive
        return discover(predictions, labels, positive=positive) if predictions.size else {}

    def _as_settings(self, stream: StreamSample, choice: Choice) -> str:
        """A choice's paths, with the `rows` that they rest on."""
        paths = choice.value if isinstance(choice.value, list) else [choice.value]
        text = f"`{paths[0]}`" if len(paths) == 1 else f"`[{', '.join(map(str, paths))}]`"
        rows = self._choices.get(f"{stream.name}.rows")
        return f"{text}, with `rows: {rows.value}`" if rows and rows is not choice else text


def _is_named(path: str) -> bool:
    words = {*names.words_of(path)}
    return bool(words & names.SCORE) and not words & names.INPUT


def _score(prediction: Entry) -> float:
    """NaN for a prediction that has only a decision."""
    try:
        return parse_number(prediction.fields["score"])
    except ValueError:
        return np.nan


def _leaves(survey: Survey) -> list[str]:
    return [c.path for c in survey.usual() if not (c.holds(dict) or c.holds(list))]


def _spelled_like(path: str, survey: Survey) -> list[str]:
    """The fields whose own name is most like the path's."""

    def name(path: str) -> str:
        return re.sub(r"\[-?\d+\]|[\W_]", "", path.rpartition(".")[2]).casefold()

    leaves = _leaves(survey)
    likeness = {other: SequenceMatcher(None, name(path), name(other)).ratio() for other in leaves}
    best = max([_ALIKE, *likeness.values()])
    return [other for other, own in likeness.items() if own == best][:3]
