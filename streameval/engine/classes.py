"""Which of a model version's classes are shown under their own names."""

from collections.abc import Mapping, Sequence

import numpy as np

from streameval.core.aggregates.classes import ClassMatrix
from streameval.core.classes import NO_CODE, ClassPlaces
from streameval.core.dictionary import OTHER, Term
from streameval.core.tally import COUNT
from streameval.engine.report import ModelVersion, Report


def shown_classes(report: Report, model: ModelVersion) -> ClassPlaces:
    """The classes of a model version's windows."""
    if report.settings.task == "binary":
        return binary_places()
    return ranked_classes(report, report.classes, _occurrences(report, model))


def binary_places() -> ClassPlaces:
    """A binary model has only its positive class."""
    return ClassPlaces.listing(["positive"], [None])


def ranked_classes(
    report: Report, terms: Mapping[int, Term], occurs: Mapping[int, Sequence[float]]
) -> ClassPlaces:
    """Those of `classes`, then those that occur, up to `limits.max_classes`.

    `occurs` has, by code, how often a class is actual and how often predicted. The commonest as
    labels have the first claim, so that free text among the predictions cannot crowd out a real
    class, and nothing depends on the order of arrival.
    """
    code_of = {term.name[0]: code for code, term in terms.items()}
    configured = report.settings.class_names
    listed = {code_of.get(name) for name in configured}
    occurs = {code: counts for code, counts in occurs.items() if code not in listed}
    named = {code: terms[code].name[0] for code in occurs if code in terms}
    ranked = sorted(named, key=lambda code: (-occurs[code][0], -occurs[code][1], named[code]))
    room = max(report.max_classes - len(configured), 0)
    learned = sorted((named[code] for code in ranked[:room]), key=_in_reading_order)
    other = [OTHER] if len(occurs) > len(learned) else []
    codes = [code_of.get(name) for name in (*configured, *learned)]
    return ClassPlaces.listing(
        [*configured.values(), *learned, *other], codes + [None] * len(other)
    )


def _occurrences(report: Report, model: ModelVersion) -> dict[int, list[float]]:
    """By code, how often a class is actual and how often predicted, over all the windows."""
    occurs: dict[int, list[float]] = {}
    for counts in report.find_all(ClassMatrix, None):
        cells = counts.of(model).cells
        for side, codes in enumerate(counts.aggregate.sides(cells)):
            distinct, code_of_cell = np.unique(codes, return_inverse=True)
            totals = np.bincount(code_of_cell, cells.sums[COUNT])
            for code, total in zip(distinct.tolist(), totals.tolist(), strict=True):
                occurs.setdefault(code, [0, 0])[side] += total
    occurs.pop(NO_CODE, None)
    return occurs


def _in_reading_order(name: str) -> tuple[bool, int, str]:
    """Numbers come first, and 9 before 10."""
    return (False, len(name), name) if name.isdecimal() else (True, 0, name)
