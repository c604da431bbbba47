"""Outcomes with several classes: which classes each has, and which production gave it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from streameval.core.cases import Cases, Outcomes
from streameval.core.classes import NO_CODE
from streameval.core.confusion import FN, FP, TP
from streameval.core.dictionary import Term
from streameval.core.events import UNLISTED
from streameval.core.lists import Lists
from streameval.core.production import Production
from streameval.core.types import Array, Ints, Mask

OTHER_CODE = -1
"""Stands in cells for every class that found no room in the dictionary."""


class ClassRule(Struct, frozen=True, omit_defaults=True):
    """How production picks a multilabel prediction's classes by their scores."""

    production: Production
    own: tuple[tuple[str, float], ...] = ()
    """The classes that have a threshold of their own, as label text and in order."""


@dataclass(frozen=True, eq=False)
class ClassOutcomes:
    """What outcomes add to the confusion matrix, with classes as the codes that cells use.

    A multiclass outcome is one row. A multilabel one is a row for each class that it has or was
    given: a hit, or a miss or false alarm with `NO_CODE` on its other side.
    """

    outcome: Ints
    """Each row's place among the outcomes."""
    actual: Ints
    predicted: Ints
    right: Mask

    @classmethod
    def of(cls, cases: Cases, rule: ClassRule | None) -> "ClassOutcomes":
        """With no rule, the predicted classes are those that were logged."""
        outcomes = cases.outcomes
        if cases.rules.task == "multiclass":
            actual, right = in_cells(actual_classes(cases).flat), outcomes.positive
            predicted = np.where(right, actual, in_cells(outcomes["predicted"]))
            return cls(np.arange(len(right)), actual, predicted, right)
        true = keyed(actual_classes(cases))
        given = _given(outcomes, rule, cases.classes)
        key = np.union1d(true, given)
        is_true, is_given = keys_in(key, true), keys_in(key, given)
        code = in_cells(key & 0xFFFFFFFF)
        return cls(key >> 32, code * is_true, code * is_given, is_true & is_given)

    def against_rest(self) -> tuple[Ints, Ints, Ints]:
        """Each class's hits, misses and false alarms, as the outcome, the code and the cell."""
        true = np.flatnonzero(self.actual != NO_CODE)
        false = np.flatnonzero((self.predicted != NO_CODE) & ~self.right)
        return (
            np.append(self.outcome[true], self.outcome[false]),
            np.append(self.actual[true], self.predicted[false]),
            np.append(np.where(self.right[true], TP, FN), np.full(len(false), FP)),
        )


def actual_classes(cases: Cases) -> Lists:
    """Those of each outcome's latest label. An outcome with no label has none."""
    matches, rows = cases.matches, cases.outcomes.rows
    labels, labelled = matches.latest_label[rows], matches.labelled[rows]
    if cases.rules.task == "multiclass":
        return Lists.of(matches.events["actual"][labels], np.ones(len(rows), np.int64))
    lists = matches.events.lists_of("actual")[labels]
    return Lists(lists.items, lists.starts, np.where(labelled, lists.stops, lists.starts))


def given_classes(cases: Cases, rule: ClassRule | None) -> tuple[Ints, Ints]:
    """The classes that production gave the predictions, labelled or not, as rows and codes."""
    events = cases.predictions.events
    rows = np.arange(len(events))
    if cases.rules.task == "multiclass":
        return rows, in_cells(events["predicted"])
    every = Outcomes(cases.predictions, rows, events["time"], np.zeros(len(rows), np.bool_))
    given = _given(every, rule, cases.classes)
    return given >> 32, in_cells(given & 0xFFFFFFFF)


def in_cells(codes: Array) -> Ints:
    """The codes that cells use, given those of the event index."""
    return np.where(codes >= UNLISTED, OTHER_CODE, codes.astype(np.int64))


def keyed(lists: Lists) -> Ints:
    """Each item's row and code as one number."""
    keys: Ints = lists.rows << 32 | lists.flat
    return keys


def keys_in(keys: Ints, others: Ints) -> Mask:
    return np.isin(keys, others, assume_unique=True, kind="sort")


def _given(outcomes: Outcomes, rule: ClassRule | None, classes: Mapping[int, Term]) -> Ints:
    """The classes that production gave each multilabel outcome, as `keyed` writes them."""
    events = outcomes.predictions.events
    logged = keyed(events.lists_of("predicted")[outcomes.rows])
    if rule is None:
        return logged
    scored, scores = (events.lists_of(name)[outcomes.rows] for name in ("scored", "scores"))
    models, model_of_row = np.unique(outcomes.model, return_inverse=True)
    names = (outcomes.predictions.models[code].name for code in models.tolist())
    usual = np.array([rule.production.threshold_of(name) for name in names], np.float64)
    is_logged = np.isnan(usual)[model_of_row]
    threshold = usual[model_of_row][scored.rows]
    if own := dict(rule.own):
        codes, code_of_item = np.unique(scored.flat, return_inverse=True)
        terms = (classes.get(code) for code in codes.tolist())
        by_code = np.array([own.get(term.name[0], np.nan) if term else np.nan for term in terms])
        threshold = np.where(np.isnan(by_code[code_of_item]), threshold, by_code[code_of_item])
    passes = scores.flat >= threshold if rule.production.inclusive else scores.flat > threshold
    by_score = keyed(scored)[passes & ~is_logged[scored.rows]]
    return np.concatenate([logged[is_logged[logged >> 32]], by_score])
