"""A label of two classes, with the score and the decision that predict it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streameval.core.types import Ints, Mask
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.choice import Basis, Choice, Reading
from streameval.diagnosis.discovery.scores import Rated, Score, rated, score_choices, scores_of
from streameval.diagnosis.discovery.separation import Separation, ranking
from streameval.diagnosis.discovery.survey import Column, Survey
from streameval.diagnosis.messages import counted, listed
from streameval.engine.problems.problem import ENOUGH

_MOST_VALUES = 6
"""Of a binary label or a decision, which may have several words for one class."""
_TRUE, _FALSE = {"1", "true", "yes"}, {"0", "false", "no"}
_FOLLOWS_THE_SCORE = 0.98
"""The AUC of a score on what was decided by it. Rules and thresholds by country keep it below 1."""


@dataclass(frozen=True, eq=False)
class Predictors:
    """The fields of the predictions that may tell the label."""

    survey: Survey
    columns: Sequence[Column]

    @cached_property
    def scores(self) -> list[Score]:
        return scores_of(self.survey, self.columns)

    @cached_property
    def unreadable(self) -> list[str]:
        """The paths of the texts that are named as a score is."""
        texts = (c for c in self.columns if c.holds(str) and len(c.counts) > _MOST_VALUES)
        return [
            c.path
            for c in texts
            if c.words & names.SCORE and not (c.has_number.any() or c.is_private)
        ]

    @cached_property
    def categories(self) -> list[Column]:
        """Those with a few values that may be printed."""
        return [
            c for c in self.columns if is_category(c) and 1 < len(c.class_counts) <= _MOST_VALUES
        ]


class Sides(NamedTuple):
    """A label's values, by class."""

    positive: list[str]
    negative: list[str]
    is_known: bool
    """Whether the words or the configuration say which is which."""


def is_category(column: Column) -> bool:
    counts = column.class_counts
    return bool(counts) and not column.is_private and all(map(names.is_plain_word, counts))


def binary_readings(
    predictors: Predictors, label: Column, rows: tuple[Ints, Ints], positive: Collection[str] = ()
) -> Iterator[Reading]:
    """`rows` pair predictions with labels. `positive` has the values that are known to be so."""
    if not is_category(label) or len(label.class_counts) > _MOST_VALUES:
        return
    sides = _sides(label.class_counts, positive)
    yield _reading(predictors, label, rows, sides)
    if not sides.is_known and len(label.class_counts) == 2:
        # The commoner class is the positive one, if the only score is that class's.
        turned = _reading(predictors, label, rows, Sides(sides.negative, sides.positive, False))
        yield replace(turned, merit=turned.merit - 0.01)


def _reading(
    predictors: Predictors, label: Column, rows: tuple[Ints, Ints], sides: Sides
) -> Reading:
    truth = [label.classes[row] for row in rows[1].tolist()]
    is_positive = np.array([text in sides.positive for text in truth], np.bool_)
    decided = is_positive | np.array([text in sides.negative for text in truth], np.bool_)
    found = _predicted(predictors, rows[0][decided], is_positive[decided], label)
    values = len(label.class_counts)
    merit = found.merit + 0.1 * sides.is_known - 0.2 * (values == 1) - 0.1 * (values > 2)
    return replace(found, choices=[*found.choices, *_side_choices(sides, label)], merit=merit)


def _side_choices(sides: Sides, label: Column) -> Iterator[Choice]:
    if not ({*sides.positive} <= _TRUE and {*sides.negative} <= _FALSE):
        why = "By the meaning of the words."
        if not sides.is_known:
            why = "The words do not say which class the model is there to catch."
        if others := label.class_counts.keys() - {*sides.positive, *sides.negative}:
            why += f" These are in neither class, and will be rejected: {listed(sorted(others))}."
        basis = Basis.of(sides.is_known and others <= names.UNDECIDED)
        for key, values in (("positive", sides.positive), ("negative", sides.negative)):
            if values:
                yield Choice(key, values, basis, why)
                basis, why = Basis.FOUND, ""
    if not sides.negative and label.class_counts.total() >= ENOUGH:
        yield _missing_is_negative("No sampled label is a negative.")


def presence_reading(predictors: Predictors, labelled: Ints) -> Reading:
    """For a stream such as clicks or chargebacks, in which every record is a positive."""
    rows = np.arange(predictors.survey.size)
    found = _predicted(predictors, rows, np.isin(rows, labelled), None)
    why = "No field looks like a label, so each record is taken for a positive, as a click is."
    choices = [
        Choice("labels.label", "`true`", Basis.GUESS, why),
        _missing_is_negative("Only positives seem to be reported."),
    ]
    return Reading([*found.choices, *choices], None, found.predictor, found.evidence, found.merit)


def _missing_is_negative(why: str) -> Choice:
    why += " So a prediction with no label within label_wait counts as a negative."
    return Choice("missing_label", "negative", Basis.GUESS, why)


def _sides(counts: Counter[str], positive: Collection[str]) -> Sides:
    values = sorted(counts)
    if given := [text for text in values if text in positive]:
        return Sides(given, [text for text in values if text not in given], True)
    words = {text: {text, *names.words_of(text)} for text in values}
    decided = [text for text in values if not words[text] & names.UNDECIDED]
    negatives = [text for text in decided if words[text] & names.NEGATIVE]
    positives = [t for t in decided if t not in negatives and words[t] & names.POSITIVE]
    rest = [text for text in decided if text not in (*positives, *negatives)]
    if positives and negatives:
        return Sides(positives, negatives, True)
    if positives or negatives:
        return Sides(positives or rest, negatives or rest, len(rest) <= 1)
    rarest = sorted(rest, key=counts.__getitem__)
    return Sides(rarest[:1], rarest[1:], False)


def _predicted(
    predictors: Predictors, rows: Ints, is_positive: Mask, label: Column | None
) -> Reading:
    """The score and the decision for these labels of these predictions."""
    ranked = rated([s for s in predictors.scores if s.source is not label], rows, is_positive)
    others = [column for column in predictors.categories if column is not label]
    named = [column for column in others if column.is_named(names.DECISION)]
    if not (ranked and (ranked[0].score.is_named or ranked[0].merit > 0.5)):
        alone = [_decision_alone(column, rows, is_positive) for column in named]
        if (best := max(alone, key=lambda one: one.merit, default=None)) and best.evidence:
            return best
    unread = listed(predictors.unreadable, most=3)
    unread = unread and f" {unread} may be the score, in a form that needs a function to read it."
    if not ranked:
        why = f"No number looks like a score, or tells the labels apart.{unread}"
        return Reading([Choice("predictions.score", None, Basis.MISSING, why)], None, None, 0, -0.5)

    top = ranked[0]
    what = f"the {counted(len(rows), 'matched label')}" if label else "labelled and other cases"
    choices = [*score_choices(ranked, what, doubt="" if top.score.is_named else unread)]
    choices += _production(top, predictors, named, choices)
    # What a score tells without fail is its own decision, and no truth.
    is_too_good = top.separation.evidence and top.separation.strength > 0.999
    merit = top.merit - 0.5 * bool(is_too_good)
    return Reading(choices, label, top.score.source, top.separation.evidence, merit)


def _decision_alone(column: Column, rows: Ints, is_positive: Mask) -> Reading:
    def flagging(text: str) -> Separation:
        return ranking(np.array([own == text for own in column.classes], float)[rows], is_positive)

    flagged = max(column.class_counts, key=flagging)
    evidence = flagging(flagged).evidence
    choices = _decision_choices(column, flagged, "There is no score, and this tells the labels.")
    return Reading(choices, None, column, evidence, evidence + 0.2)


def _production(
    top: Rated, predictors: Predictors, decisions: Sequence[Column], chosen: Sequence[Choice]
) -> Iterator[Choice]:
    """What says which predictions were flagged: a logged decision or threshold, or a guess."""
    for column in (c for c in decisions if c.coverage > 0.99 and c.path not in top.score.path):
        masks = {
            text: np.array([own == text for own in column.classes]) for text in column.class_counts
        }
        flagged = max(masks, key=lambda text: ranking(top.score.numbers, masks[text]))
        if (follows := ranking(top.score.numbers, masks[flagged])).evidence:
            why = "It follows the score, so it is taken for what production did."
            yield from _decision_choices(column, flagged, why, follows.auc >= _FOLLOWS_THE_SCORE)
            return
    for column in predictors.survey.usual(0.99):
        is_threshold = column.name[-1:] in (["threshold"], ["cutoff"]) and column.has_number.all()
        if is_threshold and chosen[0].value == top.score.path:
            yield Choice("predictions.threshold", column.path, Basis.GUESS, "By its name.")
            return
    ends = next((c.value for c in chosen if c.key == "score_range"), [0, 1])
    assert isinstance(ends, list)
    why = "The records do not say at which score production flags a case. Put yours here."
    yield Choice("threshold", sum(ends) // 2 or sum(ends) / 2, Basis.GUESS, why)


def _decision_choices(column: Column, flagged: str, why: str, is_sure: bool = True) -> list[Choice]:
    passed = sorted(column.class_counts.keys() - {flagged})
    choices = [Choice("predictions.decision", column.path, Basis.of(is_sure), why)]
    if not (flagged in _TRUE and {*passed} <= _FALSE):
        why = "The decision that goes with the positives."
        why += " Move here any other that flags." * (len(passed) > 1)
        choices.append(Choice("flagged", [flagged], Basis.of(len(passed) == 1), why))
        choices.append(Choice("passed", passed, Basis.FOUND, ""))
    return choices
