"""Notes on one model version's classes: those that are read, but probably not as was meant."""

import re

from streameval.core.confusion import FN, FP, TP
from streameval.decoding.lookalikes import resembled
from streameval.engine.problems.problem import ENOUGH, Finding
from streameval.engine.view import View
from streameval.sources.files.messages import listed
from streameval.sources.literals import is_fragment

_MOSTLY = 0.7
_MOST_COMPARED = 50
"""Of the classes that only one side has. Free text has any number."""
_MOST_SHOWN = 5
_SEPARATOR = re.compile(r"\s*(?:[^\w\s.-]|__)+\s*|\s+and\s+|\s+")


def _swapped(view: View) -> Finding | None:
    """A weak model sends several classes to one. A wrong order sends each to another."""
    if not view.is_multiclass:
        return None
    support, names = view.by_class.support, view.classes
    is_known = view.by_class.classes.count(TP, FN) >= ENOUGH / 3
    wrong = {
        names[actual]: names[predicted]
        for actual, predicted, weight in zip(*view.cells.confusions(), strict=True)
        if is_known[actual] and support[predicted] and weight > _MOSTLY * support[actual]
    }
    if len({*wrong.values()}) < 2:
        return None
    pairs = [f"{actual} is predicted as {other}" for actual, other in wrong.items()]
    cause = "do the predictions and the labels number them alike?"
    if view.has_scores:
        cause = f"is {view.settings.spell('classes')} in the model's order?"
    return Finding("classes", f"mostly, {', '.join(pairs[:_MOST_SHOWN])}; {cause}")


def _always_the_first(view: View) -> Finding | None:
    settings = view.settings
    if not (view.is_multiclass and settings.classes and settings.predictions.decision is None):
        return None
    predicted, actual = (view.by_class.classes.count(TP, cell) for cell in (FP, FN))
    if predicted[1:].any() or actual[1:].sum() < ENOUGH / 3:
        return None
    return Finding(
        "classes",
        f"the first, {view.classes[0]!r}, always has the highest score; if each list of scores is "
        "sorted, with its classes beside it, pair them as in "
        + settings.spell("scores", '"{labels: value.NAMES, scores: value.SCORES}"'),
    )


def _respelled(view: View) -> Finding | None:
    """Classes that are only ever predicted, beside like ones that are only ever labels."""
    if view.settings.classes:
        return None
    predicted, actual = (view.by_class.classes.count(TP, cell) for cell in (FP, FN))
    sides = [*zip(view.classes, predicted, actual, strict=True)]
    strays = [name for name, _, labels in sorted(sides, key=lambda s: -s[1]) if not labels]
    labelled = [name for name, _, labels in sorted(sides, key=lambda s: -s[2]) if labels]
    pairs = [
        f"{name!r} and {meant!r}"
        for name in strays[:_MOST_COMPARED]
        if (meant := resembled(name, labelled[:_MOST_COMPARED]))
    ]
    if pairs:
        shown = ", ".join(pairs[:_MOST_SHOWN])
        return Finding("classes", f"these look alike, but count as two: {shown}; write them alike")
    if len(labelled) > 2 and all(name.isdecimal() and len(name) < 9 for name in view.classes):
        given = {int(name) for name, count, _ in sides if count}
        true = {*map(int, labelled)}
        if any(given == {number + shift for number in true} for shift in (-1, 1)):
            return Finding(
                "classes",
                f"the predictions run from {min(given)} to {max(given)}, and the labels from "
                f"{min(true)} to {max(true)}; number them alike",
            )
    return None


def _joined(view: View) -> Finding | None:
    """Classes that are really lists of classes."""
    if view.settings.classes:
        return None
    known, multilabel = {*view.classes}, view.settings.spell("task", "multilabel")
    for name in view.classes:
        parts, mark = _SEPARATOR.split(name), _SEPARATOR.search(name)
        if mark and all(parts) and ({*parts} <= known or mark[0] == "#"):
            separator = mark[0].strip() or " "
            cure = f"if any number can apply, set {multilabel}"
            if not view.is_multiclass:
                cure = f"if it is, part them by ';' in a file, or use split(PATH, {separator!r})"
            return Finding(
                "classes",
                f"{name!r} counts as one class, but looks like several with {separator!r} "
                f"between them; {cure}",
            )
    lists = [name for name in known if is_fragment(name) or re.fullmatch(r"0[01]{2,}", name)]
    if lists and (2 * len(lists) > len(known) or all(re.fullmatch("[01]+", n) for n in known)):
        return Finding(
            "classes",
            f"{listed(sorted(lists)[:_MOST_SHOWN])} each count as one class, but look like lists; "
            f'write those as ["a", "b"] or [0, 1, 1]'
            + f", and set {multilabel}"
            * view.is_multiclass,
        )
    return None


def _always_0_and_1(view: View) -> Finding | None:
    """One event's [1, 0] cannot be told from a list of the classes 1 and 0."""
    if view.is_multiclass or [*view.classes] != ["0", "1"] or view.outcome_count < ENOUGH / 3:
        return None
    if view.by_class.classes.count(TP, FN).min() < view.outcome_count:
        return None
    return Finding(
        "classes",
        "every label lists both 0 and 1; if they are 0/1 vectors, name their two classes by words "
        f"in {view.settings.spell('classes')}",
    )


JUDGES = (_swapped, _always_the_first, _respelled, _joined, _always_0_and_1)
