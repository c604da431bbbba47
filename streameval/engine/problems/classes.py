"""The problem of predictions and labels that name their classes differently."""

from collections import Counter

import numpy as np

from streameval.core.aggregates.classes import ClassMatrix, ClassScores
from streameval.core.comparison.pairing import is_among, label_of
from streameval.core.tally import COUNT, FAMILY, SLOT
from streameval.core.types import Floats, Ints
from streameval.engine.problems.problem import Problem
from streameval.engine.report import ModelVersion, Report
from streameval.sources.files.messages import listed

_FEWEST_LIVE, _FEWEST_IN_FILES = 20, 2
"""Labels, and as many predictions. A stream's first few may all be wrong by chance."""
_NO_ACCIDENT = 5
"""A class that one side has this often, and the other never, is not merely rare."""
_MOST_SHOWN = 5


def classes_not_matching(report: Report) -> Problem | None:
    """With `classes` it cannot happen: a name that is not listed is rejected."""
    settings = report.settings
    if settings.task == "binary" or settings.classes:
        return None
    acting_first = sorted(report.models, key=lambda model: is_among(model.name, settings.shadow))
    for model in acting_first:
        for window in settings.windows:
            if problem := _of_version(report, model, window):
                return problem
    return None


def _of_version(report: Report, model: ModelVersion, window: str) -> Problem | None:
    counts = report.find(ClassMatrix, window).of(model)
    actual, predicted = (
        _by_name(report, codes, counts.cells.sums[COUNT])
        for codes in counts.aggregate.sides(counts.cells)
    )
    for scored in report.find_all(ClassScores, window)[:1]:
        cells = scored.of(model).cells
        # The two lowest slots also hold the classes that were left out.
        cells = cells.take(cells.keys[SLOT] > 1)
        predicted += _by_name(report, cells.keys[FAMILY], cells.sums[COUNT])
    fewest = _FEWEST_IN_FILES if report.has_ended else _FEWEST_LIVE
    if min(actual.total(), predicted.total()) < fewest:
        return None
    is_disjoint = actual.keys().isdisjoint(predicted)
    if not (is_disjoint or (_mostly_apart(actual, predicted) and _mostly_apart(predicted, actual))):
        return None
    spelled = {k: v for totals in report.streams.values() for k, v in totals.spellings.items()}
    commonest = (
        [name for name, _ in own.most_common() if name not in other][:_MOST_SHOWN]
        for own, other in ((predicted, actual), (actual, predicted))
    )
    given, true = (listed([spelled.get(n, n) for n in sorted(names)]) for names in commonest)
    who = label_of(model.name) if len(report.models) > 1 else "the model"
    # A model that has collapsed to one answer is at fault itself, and a shadow mutes no check.
    is_unsafe = len(predicted) > 1 and not is_among(model.name, report.settings.shadow)
    return Problem(
        "classes_not_matching",
        f"{'No label is' if is_disjoint else 'Most labels are never'} a predicted class, so those "
        f"outcomes count as wrong: {who} gives {given}, and the labels are {true}. Write them "
        "alike. If either is a list of scores or a 0/1 vector, name its items in "
        f"{report.settings.spell('classes')}.",
        ("precision", "recall") if is_unsafe else (),
    )


def _by_name(report: Report, codes: Ints, counts: Floats) -> Counter[str]:
    distinct, place = np.unique(codes, return_inverse=True)
    totals = zip(distinct.tolist(), np.bincount(place, counts).tolist(), strict=True)
    terms = report.classes
    return Counter({terms[code].name[0]: round(n) for code, n in totals if code in terms and n > 0})


def _mostly_apart(own: Counter[str], other: Counter[str]) -> bool:
    apart = sum(n for name, n in own.items() if n >= _NO_ACCIDENT and name not in other)
    return 2 * apart > own.total()
