"""The steps of a chart, by the time of the prediction."""

from dataclasses import dataclass

import numpy as np

from streameval.core.classes import ByClass, ClassPlaces
from streameval.core.confusion import FN, FP, TN, TP, Confusion
from streameval.core.timeline.cells import BY_CLASS, WHOLE, Cells
from streameval.core.timeline.figures import Figures, at_any_age
from streameval.core.types import DAY, Floats, Ints
from streameval.engine.past.period import (
    classes_by_period,
    predictions_of,
    quality_of,
)
from streameval.engine.past.ripeness import ripeness_of
from streameval.engine.past.spans import Past, Span, chart_edges
from streameval.engine.past.subjects import Part, cells_over
from streameval.engine.report import ModelVersion

_ROLLED_STEPS = (1, 2, 5, 10, 15)
"""Few and far apart, so that a live chart seldom changes how many steps a point covers."""
_ROLLED_DAYS = (1, 2, 7, 14)
"""Whole weeks take the weekdays' pattern out."""
_ENOUGH_SAMPLES = 100
"""About eight points either way at a ratio of 0.8."""
_MOST_ROLLED_SHARE = 1 / 4


def behind_window(past: Past, length: int | None) -> Span | None:
    """The predictions whose outcomes a window can have. None if the timeline is empty."""
    if past.held is None or length is None:
        return past.held
    start = past.timeline.now - length - ripeness_of(past).usual_delay
    return Span(max(start, past.kept_from), past.timeline.now)


@dataclass(frozen=True, eq=False)
class Chart:
    """Points that each cover some steps, as many as it takes for bounds that can be read."""

    starts: Ints
    ends: Ints
    span: int
    """The time that a point covers, unless it is cut short at either end of the chart."""
    quality: ByClass
    """Of each point. It has several classes only for a chart of their macro averages."""
    predictions: Floats
    flagged: Floats
    is_whole: bool
    """Whether it is of the model, and not of a segment value or class."""

    @classmethod
    def read(
        cls, past: Past, subject: ModelVersion, span: Span, part: Part, places: ClassPlaces
    ) -> "Chart":
        groups = chart_groups(past, part)
        edges = chart_edges(past, span, of_parts=groups != {WHOLE})
        found = cells_over(past, subject, edges, groups)
        cells = at_any_age(chart_cells(each, part) for each in found)
        return cls.of(past, cells, edges, part, places)

    @classmethod
    def of(cls, past: Past, cells: Cells, edges: Ints, part: Part, places: ClassPlaces) -> "Chart":
        """From cells whose periods are the steps between the edges."""
        steps, step = len(edges) - 1, int(np.diff(edges).max())
        own, whole = (
            Figures.of(some, (some.period, steps)) for some in (part.of(cells), Part().of(cells))
        )
        rolled = _steps_a_point(own.matrices, _ROLLED_DAYS if step == DAY else _ROLLED_STEPS)

        def roll(sums: Floats, axis: int = -1) -> Floats:
            runs = np.lib.stride_tricks.sliding_window_view(sums, rolled, axis=axis)
            return np.asarray(runs.sum(axis=-1))

        if part.group == WHOLE and past.settings.task != "binary":
            each = classes_by_period(past, cells, places, whole)
            quality = ByClass(Confusion(roll(each.classes.sums, -2)), roll(each.outcomes))
            own = whole = Figures(roll(whole.sums))
        else:
            own, whole = Figures(roll(own.sums)), Figures(roll(whole.sums))
            quality = quality_of(past, own, whole, part.group)
        made, flagged = predictions_of(past, own, whole, part.group)
        return cls(
            edges[:-rolled],
            edges[rolled:],
            rolled * step,
            quality,
            made,
            flagged,
            part.group == WHOLE,
        )


def chart_groups(past: Past, part: Part) -> set[int]:
    """The groups of cells that a part's chart is drawn from."""
    is_macro = part.group == WHOLE and past.settings.task != "binary"
    return {WHOLE, BY_CLASS if is_macro else part.group}


def chart_cells(cells: Cells, part: Part) -> Cells:
    """Leaves out the other values or classes of a part's group."""
    return cells.take((cells.group != part.group) | np.isin(cells.code, part.codes))


def _steps_a_point(steps: Confusion, choices: tuple[int, ...]) -> int:
    """The fewest steps that hold enough of the chart's samples."""
    total = Confusion(steps.sums.sum(axis=-1))
    sizes = [float(total.recall_sample_size), float(total.precision_sample_size)]
    samples = min(filter(None, sizes), default=0)
    busy = np.count_nonzero(steps.count(TP, FP, FN, TN))
    allowed = [n for n in choices if n <= max(_MOST_ROLLED_SHARE * steps.sums.shape[-1], 1)]
    return next((n for n in allowed if n * samples >= _ENOUGH_SAMPLES * busy), allowed[-1])
