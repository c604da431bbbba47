"""A label of several classes, or a list of them, with the scores or the answer that predict it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streameval.config.labels import label_text
from streameval.core.types import Ints
from streameval.diagnosis.discovery import names
from streameval.diagnosis.discovery.binary import Predictors, is_category
from streameval.diagnosis.discovery.choice import Basis, Choice, Reading
from streameval.diagnosis.discovery.separation import Separation, agreement, ranking
from streameval.diagnosis.discovery.survey import Column

_SCORED_CLASSES = 20
"""The commonest classes of a multilabel task on which its scores are tested."""


def class_readings(
    predictors: Predictors, label: Column, rows: tuple[Ints, Ints]
) -> Iterator[Reading]:
    """One for each field of the predictions that names this label's classes."""
    predicted, labelled = (side.tolist() for side in rows)
    is_list = label.holds(list)
    known = (
        Counter(n for value in label.present for n in _listed(value))
        if is_list
        else label.class_counts
    )
    is_repeated = len(known) <= known.total() / 3
    if label.is_private or not is_repeated or len(known.keys() - names.UNDECIDED) < 3 - is_list:
        return
    for column in predictors.columns:
        scores = _scores(column)
        if column is label:
            continue
        if is_list:
            actual = [_listed(label.values[row]) for row in labelled]
            if given := scores or _answers(column):
                if not _mostly_among(known, {name for own in given for name in own}):
                    continue
                found = _by_class([given[row] for row in predicted], actual, known)
                yield _reading("multilabel", label, column, found, has_scores=bool(scores))
            continue
        truth = [label.classes[row] for row in labelled]
        order: list[str] = []
        if not scores and is_category(label) and (order := _order(column, predicted, truth, known)):
            scores = [dict(zip(order, _numbers(value), strict=False)) for value in column.values]
        named = {name for own in scores for name in own} or column.class_counts.keys()
        if _mostly_among(known, set(named)):
            answers = [max(own, key=own.__getitem__, default=None) for own in scores]
            found = agreement([(answers or column.classes)[row] for row in predicted], truth)
            # A field that both streams carry, such as a country, is no prediction.
            if found.strength < 0.995 or scores or column.is_named(names.DECISION):
                yield _reading("multiclass", label, column, found, bool(scores), order)


def _reading(
    task: str,
    label: Column,
    column: Column,
    separation: Separation,
    has_scores: bool,
    order: Sequence[str] = (),
) -> Reading:
    basis = Basis.of(separation.evidence > 0)
    why = "It has the labels' classes, but the sample cannot show that it predicts them."
    if separation.evidence:
        why = "It agrees with the matched labels far more often than chance would."
    key = "predictions.scores" if has_scores else "predictions.decision"
    kind = "A label is a list of classes." if task == "multilabel" else "A label is one of several."
    choices = [Choice("task", task, basis, kind), Choice(key, column.path, basis, why)]
    if order:
        why = "In the order of the scores, each with the label that its place goes with."
        choices.append(Choice("classes", [*order], basis, why))
    if has_scores and task == "multilabel":
        why = "The records do not say at which score production gives a class. Put yours here."
        choices.append(Choice("threshold", 0.5, Basis.GUESS, why))
    # It outranks a binary reading of the same fields, which sees one class against the rest.
    prior = 0.45 + 0.1 * has_scores + 0.2 * column.is_named(names.SCORE | names.DECISION)
    prior += 0.3 * (separation.evidence > 0) - 0.5 * bool(column.words & names.INPUT)
    merit = separation.evidence + prior - (1 - column.coverage)
    return Reading(choices, label, column, separation.evidence, merit)


def _mostly_among(known: Counter[str], named: set[str]) -> bool:
    return sum(known[name] for name in named) > known.total() / 2


def _listed(value: Any) -> list[str]:
    items = value if isinstance(value, list) else ()
    return [label_text(item) for item in items if isinstance(item, str)]


def _numbers(value: Any) -> list[float]:
    is_numbers = isinstance(value, list) and all(type(item) in (int, float) for item in value)
    return value if is_numbers else []


def _scores(column: Column) -> list[dict[str, float]]:
    """Each event's scores by class, or nothing if the field does not hold such."""

    def by_class(value: Any) -> dict[str, float]:
        pairs = [*value.items()] if isinstance(value, dict) else []
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            pairs = [(item.get("label"), item.get("score")) for item in value]
        if not all(type(score) in (int, float) and 0 <= score <= 1 for _, score in pairs):
            return {}
        return {label_text(name): score for name, score in pairs}

    return list(map(by_class, column.values)) if any(map(by_class, column.present[:20])) else []


def _answers(column: Column) -> list[dict[str, float]]:
    """Each event's listed classes, as scores of 1."""
    return [dict.fromkeys(_listed(v), 1.0) for v in column.values] if column.holds(list) else []


def _by_class(
    given: Sequence[dict[str, float]], actual: Sequence[list[str]], known: Counter[str]
) -> Separation:
    """The mean of the classes' own separations."""
    each = (
        ranking(
            np.array([own.get(name, 0.0) for own in given]),
            np.array([name in a for a in actual], bool),
        )
        for name, _ in known.most_common(_SCORED_CLASSES)
    )
    if not (found := [one for one in each if one != Separation()]):
        return Separation()
    strengths, errors = np.array(found).T
    return Separation(float(strengths.mean()), float(np.linalg.norm(errors)) / len(found))


def _order(
    column: Column, predicted: Sequence[int], truth: Sequence[str | None], known: Counter[str]
) -> list[str]:
    """The class of each place in a plain list of probabilities, or nothing if it is not one."""
    lists = [_numbers(value) for value in column.present[:20]]
    if not all(len(own) == len(known) and min(own) >= 0 and max(own) <= 1 for own in lists):
        return []
    own = [_numbers(column.values[row]) for row in predicted]
    kept = [row for row, scores in enumerate(own) if len(scores) == len(known)]
    scores = np.array([own[row] for row in kept], float).reshape(-1, len(known))
    fits: dict[tuple[int, str], float] = {}
    for name in sorted(known):
        is_own = np.array([truth[row] == name for row in kept], bool)
        fits |= {(p, name): ranking(scores[:, p], is_own).strength for p in range(len(known))}
    order: dict[int, str] = {}
    # With no labels all fit alike, and this gives the sorted order, as scikit-learn has it.
    for place, name in sorted(fits, key=lambda pair: -fits[pair]):
        if place not in order and name not in order.values():
            order[place] = name
    return [order[place] for place in sorted(order)]
