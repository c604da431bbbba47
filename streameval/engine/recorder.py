"""Keeps an evaluation's timeline: counts into it, moves it on, and gives snapshots of it."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from streameval.core.aggregates.base import Setup
from streameval.core.cases import Cases
from streameval.core.rules import GRACE, Rules
from streameval.core.tally import STEP, Tally
from streameval.core.timeline.cells import Cells
from streameval.core.timeline.counting import Era, Rows, pairwise_eras, rows_of
from streameval.core.timeline.tiers import Tier, ceil, finest_step, floor, retentions
from streameval.core.timeline.timeline import Pages, Timeline
from streameval.core.types import DAY, LONG_AGO, MINUTE, SECOND
from streameval.engine.past.incidents import SavedCounts
from streameval.state.manifest import Manifest
from streameval.state.store import Store
from streameval.state.timeline_store import ChangeQueue, PageStore, read_pages, read_queue

MOST_BYTES_A_TIER = 64 * 2**20
"""Past this, a tier of segment values and classes forgets its oldest steps early. Only a field
that holds ids comes near it."""
_MOST_WAITING_PIECES, _MOST_WAITING_CELLS = 128, 100_000
"""Changes enter the pages in bulk, since one batch of late labels can touch every page."""


@dataclass
class SavedTimeline:
    eras: list[Era] = field(default_factory=list)
    closed_eras: set[int] = field(default_factory=set)
    """By their `since`."""
    step: int = 0
    """The finest."""
    passed: int | None = None
    """The changes that were known by this time have been judged."""
    held_from: list[tuple[Tier, int]] = field(default_factory=list)
    counted_from: int = LONG_AGO
    """Earlier predictions were final when the timeline was begun, and are not in it."""
    has_predictions: bool = True


class Recorder:
    """The timeline's one writer. What it writes is part of the store's open transaction."""

    def __init__(self, store: Store, setup: Setup, keep: int, *, latest_counted: int) -> None:
        """An edited setting applies to the predictions after `latest_counted`."""
        self.saved = saved = store.section("timeline", SavedTimeline)
        self.is_new = not saved.step
        self.step = finest_step(setup.steps)
        self._queue, self._pages = ChangeQueue(store.db), PageStore(store.db)
        self.incident_counts = SavedCounts(store.db)
        self._retentions, self._keep = retentions(self.step, keep), keep

        era = Era(setup.rules, setup.production, setup.class_rule)
        era = replace(era, has_amounts="amount" in setup.fields)
        era = replace(era, hides_outcomes="outcome_weight" in setup.fields)
        if self.is_new or latest_counted == LONG_AGO:
            saved.eras = [era]
        elif replace(saved.eras[-1], since=LONG_AGO) != era:
            earlier = [each for each in saved.eras if each.since <= latest_counted]
            saved.eras = [*earlier, replace(era, since=latest_counted + 1)]

        held_from = dict(saved.held_from)
        if saved.step not in (0, self.step):
            # The finest tiers depend on the windows, and new ones lack what is counted already.
            begin = ceil(latest_counted + 1, 5 * MINUTE)
            held_from |= {tier: begin for tier in self._retentions if tier.step < 5 * MINUTE}
            saved.passed = saved.passed and floor(saved.passed, self.step)
        saved.held_from = [(tier, held_from.get(tier, LONG_AGO)) for tier in self._retentions]
        saved.step = self.step
        self._open_eras = pairwise_eras(saved.eras)

    def open_rules(self, watermark: int | None, max_lateness: int) -> set[Rules]:
        """Those of the eras whose counts can still change, which the join must keep up.

        An era closes once its predictions are final. After an edit that shortened the wait, it
        closes with the grace, so that the edit frees the disk as soon as it cannot be undone.
        """
        now = LONG_AGO if watermark is None else watermark
        wait = self.saved.eras[-1].rules.label_wait
        eras = pairwise_eras(self.saved.eras)
        for era, until in eras:
            is_given_up = era.rules.label_wait > wait and now >= until + GRACE
            if is_given_up or era.rules.final_before(now, max_lateness) >= until:
                self.saved.closed_eras.add(era.since)
        self._open_eras = [each for each in eras if each[0].since not in self.saved.closed_eras]
        return {era.rules for era, _ in self._open_eras}

    def count(self, added: Cases, retracted: Cases | None = None) -> None:
        """Counts each prediction under the era in which it was made, if that has these rules."""
        for era, until in self._open_eras:
            if era.rules == added.rules:
                undone = () if retracted is None else rows_of(retracted, era)
                self.count_rows(rows_of(added, era), undone, since=era.since, until=until)

    def count_rows(
        self,
        added: Iterable[Rows],
        retracted: Iterable[Rows] = (),
        *,
        since: int = LONG_AGO,
        until: int = -LONG_AGO,
    ) -> None:
        """Counts the rows whose predictions were made from `since` up to `until`."""
        since = max(since, self.saved.counted_from)
        for sign, rows in ((1, added), (-1, retracted)):
            for changes in (c for each in rows for c in each.changes(self.step, since, until)):
                self.enqueue(changes if sign > 0 else -changes)

    def enqueue(self, changes: Tally) -> None:
        """A change that arrives after its time has been judged is known from the next step."""
        if self.saved.passed is not None:
            soonest = (self.saved.passed + self.step) // SECOND
            changes = changes.at_steps(np.maximum(changes.keys[STEP], soonest))
        self._queue.add(changes)

    def begin_at(self, watermark: int, inherited: Iterable[Tally]) -> None:
        """Passes all that a new timeline has up to the watermark, unjudged."""
        for changes in inherited:
            self._queue.add(changes)
        now = floor(watermark, self.step)
        while self._passed < now:
            self.pass_to(self.upcoming(now)[1])

    @property
    def _passed(self) -> int:
        return LONG_AGO if self.saved.passed is None else self.saved.passed

    def next_change(self) -> int | None:
        """When the first change that has not been passed became known."""
        return self._queue.first_after(self._passed)

    def upcoming(self, until: int, *, whole: bool = False) -> tuple[Cells, int]:
        """The changes that have not been passed, in order, and the time up to which they reach.

        That is `until`, unless there are too many to hold at once and they need not be `whole`.
        """
        passed = self._passed
        reached = ceil(self._queue.load(until, np.inf if whole else _MOST_WAITING_CELLS), self.step)
        reached = self._queue.load(min(max(reached, passed + self.step), until))
        return Cells(self._queue.between(passed, reached)), reached

    def pass_to(self, time: int) -> None:
        """Notes that all is judged up to a time that is loaded, and forgets what is too old."""
        is_new_day = floor(time, DAY) != floor(self._passed, DAY)
        self.saved.passed, waiting = time, self._queue.loaded
        is_full = (
            len(waiting) > _MOST_WAITING_PIECES or sum(map(len, waiting)) > _MOST_WAITING_CELLS
        )
        if is_full or is_new_day:
            held_from = self._age(time)
            changes = self._queue.remove(time)
            self._pages.add(changes, held_from)
            self.incident_counts.add(changes)
            self._pages.forget(held_from)

    def save(self) -> None:
        self._queue.save()

    def timeline(self, now: int | None) -> Timeline:
        """What was known by the end of the step that an instant is in."""
        end = LONG_AGO if now is None else floor(now, self.step) + self.step
        self._queue.load(end)
        return _timeline(self.saved, end, self._pages.pages, self._queue.loaded)

    def _age(self, now: int) -> dict[Tier, int]:
        """Moves each tier's start on. It lies on an edge of the next, which takes over there."""
        held_from = dict(self.saved.held_from)
        for tier, retention in self._retentions.items():
            coarser = min((t.step for t in held_from if t.step > tier.step), default=DAY)
            start = floor(now - retention, coarser)
            if tier.of_parts and self._pages.size(tier) > MOST_BYTES_A_TIER:
                start = max(start, ceil(min(self._pages.pages[tier]) + tier.page, coarser))
            held_from[tier] = max(held_from[tier], start)
        self.saved.held_from = list(held_from.items())
        eras = pairwise_eras(self.saved.eras)
        self.saved.eras = [era for era, until in eras if until > now - self._keep]
        return held_from


def saved_timeline(db: sqlite3.Connection, manifest: Manifest, watermark: int) -> Timeline:
    """The timeline of a commit, for a reader beside the service that is in one transaction."""
    saved = manifest.section("timeline", SavedTimeline)
    now = floor(watermark, saved.step or SECOND) + saved.step
    return _timeline(saved, now, read_pages(db), read_queue(db, now))


def _timeline(
    saved: SavedTimeline, now: int, pages: Mapping[Tier, Pages], recent: list[Tally]
) -> Timeline:
    return Timeline(
        now=now,
        pages=pages,
        held_from=dict(saved.held_from),
        recent=tuple(recent),
        eras=tuple(saved.eras),
        complete_from=saved.counted_from,
        has_predictions=saved.has_predictions,
    )
