"""From format 2 of the state to today's: its incidents, and the hits and misses of its checks."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from streameval.core.aggregates.base import Setup
from streameval.core.axes import Axes
from streameval.core.checks.check import Incident, Subject
from streameval.core.checks.panel import incident_id
from streameval.core.production import Production
from streameval.core.rules import Rules
from streameval.core.tally import MODEL, SLOT, STEP, Tally
from streameval.core.timeline.cells import BY_CLASS, SLOTS, WHOLE, Cell, segment_group
from streameval.core.types import LONG_AGO, SECOND
from streameval.core.windows import Window
from streameval.engine.verdicts import Fault
from streameval.state.incident_table import IncidentTable
from streameval.state.store import Store
from streameval.state.window_store import WindowStore

_SLOTS = Axes(group=None, code=2**32, cell=4)
_BY_CLASS, _OTHER_CLASS = 2**20, 2**32 - 1


def move_incidents(store: Store, name: str) -> None:
    """Moves them from the manifest to their table. An open one stays open."""
    if (old := store.manifest.sections.pop("incidents", None)) is None:
        return
    IncidentTable(store.db).put(_incident(each, name) for each in old["incidents"])
    faults = [
        Fault("earlier_problem", "A problem of the data before the upgrade.", (rate,), t, 0, t)
        for rate, t in old["unsafe_until"].items()
    ]
    store.manifest.sections["judging"] = {"faults": msgspec.to_builtins(faults)}


def _incident(old: dict[str, Any], name: str) -> Incident:
    subject, usual = Subject(*old["subject"]), old["usual"]["rate"]
    usual = usual if usual > old["target"] else None
    kept = ("objective", "limit", "since", "detected_at", "observed", "target", "sample_size")
    return Incident(
        id=incident_id((name, tuple(subject), old["objective"], old["since"], old["detected_at"])),
        subject=subject,
        proven_until=old["detected_at"],
        usual=usual,
        usual_level=usual,
        target_level=old["target"],
        **{key: old[key] for key in (*kept, "until", "resolved_at", "ending")},
    )


def hits_and_misses(store: Store, setup: Setup, watermark: int) -> Iterator[Tally]:
    """The checks' 11 days as changes of the timeline, for the time that no event is left of.

    They are dated by their labels, in steps of 128 minutes, and have no true negatives.
    """
    history = msgspec.to_builtins(store.manifest.sections.get("history", {}))
    own = [
        series
        for series in history.get("series", ())
        if series["kind"] in ("checks/1", "class checks/1")
        and msgspec.convert(series["rules"], Rules) == setup.rules
        and msgspec.convert(series["fields"]["production"], Production) == setup.production
    ]
    if not own:
        return
    series = max(own, key=lambda series: series["window"]["step"])
    window = msgspec.convert(series["window"], Window)
    saved = WindowStore(store.db, series["number"], window, keeps_steps=True)
    cells = saved.saved(window.steps_at(watermark))
    group, code, cell = (_SLOTS.read(axis, cells.keys[SLOT]) for axis in ("group", "code", "cell"))
    end, kept = window.end_of(cells.keys[STEP]), np.ones(len(cells), np.bool_)
    if series["fields"].get("provisional"):
        # Hits as first reported had the cell of true negatives. Flagged ones counted a wait later.
        end, kept = end - setup.rules.label_wait * (cell == Cell.FP), cell != Cell.TP
        cell = np.where(cell == Cell.TN, Cell.TP, cell)
    kept &= end > watermark - (window.length or 0)
    kept &= end <= history.get("recountable_from", LONG_AGO)
    group = np.select(
        [group == WHOLE, group == _BY_CLASS], [WHOLE, BY_CLASS], segment_group(0) + group
    )
    slot = SLOTS.pack(code=np.where(code == _OTHER_CLASS, -1, code), group=group, cell=cell)
    keys = np.array([end // SECOND, (end - window.step // 2) // SECOND, cells.keys[MODEL], slot])
    yield Tally(keys, cells.sums).take(kept)
