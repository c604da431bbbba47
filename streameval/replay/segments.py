"""Which of a segment's values a file command shows, when there are too many: the worst."""

from dataclasses import replace

import numpy as np

from streameval.core.confusion import Confusion
from streameval.core.types import Floats
from streameval.engine.report import Report
from streameval.engine.view import views


def shortfall(matrices: Confusion, whole: Confusion) -> Floats:
    """How far each matrix's recall or precision is surely under the whole's. Negative if not."""
    gaps = np.fmax(
        whole.recall - matrices.recall_bounds[1], whole.precision - matrices.precision_bounds[1]
    )
    return np.nan_to_num(gaps, nan=-1)


def with_worst_values_shown(report: Report) -> Report:
    """The same counts, but past the limit the best values are `__other__`, not the latest."""
    crowded = {name: s for name, s in report.segments.items() if len(s.terms) > s.limit}
    unfolded = {name: replace(s, limit=len(s.terms)) for name, s in crowded.items()}
    worst: dict[str, dict[str, float]] = {name: {} for name in crowded}
    for view in views(replace(report, segments=unfolded)) if crowded else ():
        for name, (values, by_value) in view.segments.items():
            for value, gap in zip(values, shortfall(by_value.pooled, view.production), strict=True):
                worst[name][value] = max(gap, worst[name].get(value, -1))
    shown = dict(report.segments)
    for name, segment in crowded.items():
        gaps = {code: worst[name].get(term.name[0], -1) for code, term in segment.terms.items()}
        codes = sorted(gaps, key=gaps.__getitem__, reverse=True)
        shown[name] = replace(segment, terms={code: segment.terms[code] for code in codes})
    return replace(report, segments=shown)
