"""Putting past events, in any order, into an evaluation's state."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from streameval.config.root import Config
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.events import Events
from streameval.core.health import Health
from streameval.core.types import LONG_AGO, Array, Mask
from streameval.decoding.columns import Reason
from streameval.decoding.fields import selected
from streameval.engine.admission import Arrival, OnRejection, as_events
from streameval.engine.evaluator import Evaluator
from streameval.engine.format_1 import migrate
from streameval.engine.history import SavedHistory
from streameval.engine.investigation import forget_sample
from streameval.engine.join import EventJoin, SavedJoin
from streameval.engine.names import Names
from streameval.engine.watermark import Watermark
from streameval.sources.protocol import Records
from streameval.state.manifest import Manifest
from streameval.state.runs import Probe
from streameval.state.store import Store

_EVENTS_IN_MEMORY = 1_000_000


class Backfill:
    """One import into one state: `add` all the records, `count`, then `commit`.

    Until the commit, which is the only one, the state on disk is as it was. With no event added
    and no copy found, there is nothing to count or commit.

    A state that has forgotten nothing takes events of any age: they are only remembered at first,
    and then everything is counted afresh. Any other state has counts that cannot be made again, so
    it takes events as it would from Kafka, and one that is late makes `is_too_late` true.
    """

    def __init__(
        self, config: Config, name: str, store: Store, on_rejection: OnRejection, now: int
    ) -> None:
        self._settings = settings = config.evaluations[name]
        self._store, self._now, self._limits = store, now, config.limits
        migrate(store.manifest, settings)
        self._known = store.index.runs
        self._watermark = watermark = store.section("watermark", Watermark)
        self._before = replace(watermark)
        self._saved = store.section("join", SavedJoin)
        self._totals_before = dict(self._saved.streams)
        self._health = store.section("health", Health).copy()
        self._unflushed = 0
        self.copies = Counter[str]()
        """By stream, the events that were left out because the state has them."""

        history = store.section("history", SavedHistory)
        self._recounts = history.recountable_from <= LONG_AGO
        if self._recounts:
            store.db.execute("DELETE FROM chunks")
            history.series, self._saved.final_before = [], []
            for section in ("timeline", "judging"):
                store.manifest.sections.pop(section, None)
            forget_sample(store)
            # With no watermark nothing is late.
            watermark.time, watermark.is_ahead = None, False
        make_join = partial(EventJoin, on_rejection=on_rejection)
        self._evaluator = Evaluator(config, name, store, make_join, counts_later=self._recounts)
        self._join = self._evaluator.join

    @property
    def added(self) -> Counter[str]:
        """By stream, the events that the state has gained."""
        now = Counter({name: totals.events for name, totals in self._saved.streams.items()})
        return now - Counter({name: totals.events for name, totals in self._totals_before.items()})

    @property
    def is_too_late(self) -> bool:
        late = (
            sum(totals.rejected.get(Reason.LATE, 0) for totals in streams.values())
            for streams in (self._totals_before, self._saved.streams)
        )
        return next(late) < next(late)

    def decode(self, batch: Sequence[Records]) -> list[Arrival]:
        return self._join.decode(batch)

    def add(self, arrivals: Sequence[Arrival]) -> None:
        arrivals = [self._without_copies(arrival) for arrival in arrivals]
        if self._recounts:
            known = self._saved.deleted_labels
            self._saved.deleted_labels = known.importing(arrivals, self._now)
        self._join.count(arrivals, latest=self._now + CLOCK_TOLERANCE)
        self._unflushed += sum(len(arrival.decoded.time) for arrival in arrivals)
        if self._unflushed >= _EVENTS_IN_MEMORY:
            self._store.index.prepare_commit(epoch=0)
            self._unflushed = 0

    def count(self) -> None:
        """Blocks while the windows and the timeline are filled, and the history is judged."""
        if self._recounts:
            self._set_watermark()
            self._evaluator.count_remembered()
        self._evaluator.judge()

    def commit(self) -> None:
        # The files' bad rows and their order say nothing of the topics, whose alerts read these.
        self._store.manifest.sections["health"] = replace(self._health, marks={})
        for name, totals in self._saved.streams.items():
            rejected = self._totals_before[name].rejected if name in self._totals_before else {}
            self._saved.streams[name] = replace(totals, rejected=rejected)
        self._store.commit()

    def _set_watermark(self) -> None:
        """Puts it at the files' end, so that short windows are spared the whole history."""
        newest = [totals.last_event or LONG_AGO for totals in self._join.totals().streams.values()]
        # Where no label means negative, an outcome is known only as far as the labels reach.
        end = min(newest) if self._settings.rules.missing_is_negative else max(newest)
        watermark, before = self._watermark, self._before
        watermark.time = max(min(end, self._now), before.time or LONG_AGO)
        watermark.is_ahead, watermark.read_up_to = True, before.of_topics
        for stream in self._settings.streams:
            watermark.first_events.setdefault(stream, before.started or self._now)
        watermark.started = min(max(watermark.first_events.values()), before.started or self._now)

    def _without_copies(self, arrival: Arrival) -> Arrival:
        """Leaves out the events that the state had, so that a second import adds nothing."""
        rows = np.arange(len(arrival.decoded.time))
        if not (self._known and len(rows)):
            return arrival
        unsaved = Names(Manifest(), self._settings, self._limits)
        new = as_events(arrival, rows, unsaved, 0, 0)
        probe = Probe.of(np.unique(new["id_high"]))
        is_copy = _among(new, [run.find(probe).read() for run in self._known])
        self.copies[arrival.stream] += int(is_copy.sum())
        return replace(arrival, decoded=selected(arrival.decoded, ~is_copy))


def _among(events: Events, others: Sequence[Events]) -> Mask:
    """Whether each event has the id, time, model version and label of one of the others."""

    def keys(of: Events) -> Array:
        columns = ("id_high", "id_low", "time", "model_hash", "label")
        table = np.stack([of[column].astype(np.uint64) for column in columns], axis=1)
        return table.view(f"V{8 * len(columns)}").ravel()

    return np.isin(keys(events), np.concatenate([keys(other) for other in others]))
