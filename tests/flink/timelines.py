"""The timeline that a service has saved, with names in place of its codes."""

import sqlite3
from collections import defaultdict
from contextlib import closing

import numpy as np

from streameval.core.timeline.cells import Cell, Cells, segment_group
from streameval.core.timeline.tiers import ceil, floor
from streameval.core.types import DAY, HOUR, MINUTE
from streameval.engine.names import SavedNames
from streameval.engine.recorder import saved_timeline
from streameval.engine.watermark import Watermark
from streameval.state.manifest import read_manifest
from streameval.state.store import DATABASE


def saved_cells(folder, now):
    """The four sums of each cell, in the finest steps that are sure to be held.

    A job does not count the labels themselves, so their cells are left out.
    """
    with closing(sqlite3.connect(folder / DATABASE)) as db:
        db.execute("BEGIN")
        manifest = read_manifest(db, folder)
        timeline = saved_timeline(db, manifest, manifest.section("watermark", Watermark).time)
    names = manifest.section("names", SavedNames)
    segments = {segment_group(own.number): name for name, own in names.segments.items()}
    values = {name: own.values.every_term for name, own in names.segments.items()}
    models = names.models.every_term
    reaches = {DAY: 100 * DAY, HOUR: 50 * DAY, 5 * MINUTE: DAY}
    runs = [np.arange(floor(now - r, DAY), ceil(now, s) + 1, s) for s, r in reaches.items()]
    edges, found = np.unique(np.concatenate(runs)), defaultdict(lambda: np.zeros(4))
    for of_parts in (False, True):
        cells = Cells.joined(timeline.over(edges, of_parts=of_parts))
        cells = cells.take(cells.cell < Cell.UNANSWERED)
        axes = edges[cells.period], cells.model, cells.group, cells.code, cells.age, cells.cell
        for start, model, group, code, age, cell, sums in zip(*axes, cells.sums.T, strict=True):
            part = (segments[group], *values[segments[group]][code].name) if of_parts else ()
            found[f"{start} {models[model].name} {part} age {age} {Cell(cell).name}"] += sums
    return {key: sums.tolist() for key, sums in found.items() if sums[0]}
