"""Cohorts: the predictions of each week or month, compared at the same age of their labels.

Catches are often reported sooner than misses, so a young cohort's recall is not its final one.
"""

from dataclasses import dataclass

import numpy as np

from streameval.core.confusion import Confusion
from streameval.core.tally import FAMILY, WEIGHT, Tally
from streameval.core.timeline.calendar import STEPS, Step, calendar_edges
from streameval.core.timeline.cells import AGE_LIMITS, WHOLE, Cell, Cells
from streameval.core.timeline.figures import Figures
from streameval.core.types import DAY, HOUR, Floats, Ints
from streameval.engine.past.charts import chart_cells
from streameval.engine.past.period import predictions_of, quality_of
from streameval.engine.past.ripeness import Ripe, ripeness_of
from streameval.engine.past.spans import Past, RequestError, Span
from streameval.engine.past.subjects import Part, cells_over
from streameval.engine.report import ModelVersion

MOST_COHORTS = 500
_MOST_BY_DEFAULT = 16
_MOST_AGES = 6
_TELLING_SHARE = 0.01
"""An age is shown if this share of the positives came in the band that it ends."""


@dataclass(frozen=True, eq=False)
class Cohorts:
    """Arrays by cohort, and then by age where they have one."""

    step: Step
    edges: Ints
    predictions: Floats
    so_far: Confusion
    ripe: Ripe
    ages: Ints
    old_enough: Floats
    """The predictions that have reached each age."""
    at_age: Confusion
    """Their hits and misses, by the labels that came within that age."""


def cohorts_of(
    past: Past, subject: ModelVersion, span: Span, part: Part, step: Step | None = None
) -> Cohorts:
    """Those that the span touches. The default step is the shortest that gives a short list."""
    timeline, of_parts = past.timeline, part.group != WHOLE
    by_step = {s: calendar_edges(timeline, *span, s, of_parts=of_parts) for s in STEPS}
    step = step or next((s for s in STEPS if len(by_step[s]) <= _MOST_BY_DEFAULT + 1), "month")
    edges = np.unique(by_step[step].clip(min=past.kept_from))
    if len(edges) > MOST_COHORTS + 1:
        fitting = next((s for s in STEPS if len(by_step[s]) <= MOST_COHORTS + 1), None)
        cure = f"the step {fitting}" if fitting else "a shorter period"
        raise RequestError(f"that is over {MOST_COHORTS} cohorts; ask for {cure}")

    # A cohort that is only partly old enough for an age still has its older days or hours there.
    fine = edges if step == "hour" else np.union1d(edges, np.arange(edges[-1], edges[0], -DAY))
    recent = max(edges[0], timeline.now - 2 * DAY)
    if step != "hour" and recent < edges[-1]:
        hours = timeline.edges(recent, timeline.now, HOUR, of_parts=of_parts)
        fine = np.union1d(fine, hours.clip(edges[0], edges[-1]))
    found = cells_over(past, subject, fine, {part.group})
    cells = Cells(Tally.sum(chart_cells(c, part).tally.without(FAMILY) for c in found).occupied())
    cohort_of, count = edges.searchsorted(fine[:-1], side="right") - 1, len(edges) - 1

    def read(some: Cells) -> tuple[Floats, Confusion]:
        own, whole = (
            Figures.of(each, (cohort_of[each.period], count))
            for each in (part.of(some), Part().of(some))
        )
        made = predictions_of(past, own, whole, part.group)[0]
        return made, quality_of(past, own, whole, part.group).pooled

    limits = np.minimum(AGE_LIMITS, past.settings.label_wait)
    bands = _telling_bands(part.of(cells)) if past.settings.labels and past.has_predictions else []
    ages = timeline.now - np.minimum(fine[1:], timeline.now)[cells.period]
    at_age = [read(cells.take((ages >= limits[band]) & (cells.age <= band))) for band in bands]
    made, so_far = read(cells)
    sums = np.array([matrix.sums for _, matrix in at_age]).reshape(len(bands), 4, 4, count)
    return Cohorts(
        step=step,
        edges=edges,
        predictions=made,
        so_far=so_far,
        ripe=ripeness_of(past).of(subject.codes, edges[:-1], edges[1:]),
        ages=limits[bands],
        old_enough=np.array([made for made, _ in at_age]).reshape(len(bands), count).T,
        at_age=Confusion(np.moveaxis(sums, 0, -1)),
    )


def _telling_bands(cells: Cells) -> list[int]:
    positives = cells.where(cell=(Cell.TP, Cell.FN))
    by_band = np.bincount(positives.age, positives.sums[WEIGHT], len(AGE_LIMITS))
    bands: list[int] = np.flatnonzero(by_band > _TELLING_SHARE * by_band.sum()).tolist()
    return bands[-_MOST_AGES:]
