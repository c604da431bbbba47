"""One evaluation: records in, a report out."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from streameval.config.evaluation import Evaluation
from streameval.config.root import Config
from streameval.core.aggregates.base import Setup
from streameval.core.cases import Cases
from streameval.core.checks.check import Incident
from streameval.core.clocks import TrustedClock
from streameval.core.dictionary import Name
from streameval.core.types import LONG_AGO
from streameval.engine import format_2
from streameval.engine.examples import Examples, open_examples
from streameval.engine.fields import Fields
from streameval.engine.format_1 import migrate
from streameval.engine.health import HealthLog
from streameval.engine.history import History
from streameval.engine.investigation import open_investigation
from streameval.engine.judging import Judging
from streameval.engine.names import Names
from streameval.engine.past.spans import Past
from streameval.engine.policy import policy_of
from streameval.engine.recorder import Recorder
from streameval.engine.report import Report, Totals
from streameval.engine.setup import setup_of
from streameval.engine.watermark import Watermark
from streameval.engine.windows import Windows
from streameval.sources.protocol import Batch, Bookmark
from streameval.state.manifest import Manifest
from streameval.state.store import Store

logger = logging.getLogger(__name__)

_EPOCHS_PER_RETENTION = 12


class Count(Protocol):
    def __call__(self, added: Cases, retracted: Cases | None = None) -> None:
        """Changes the windows and the timeline."""


@dataclass(frozen=True)
class Parts:
    """What an evaluator shares with its join."""

    config: Config
    name: str
    setup: Setup
    store: Store
    names: Names
    fields: Fields | None
    watermark: Watermark
    windows: Windows
    recorder: Recorder
    count: Count
    health: HealthLog
    examples: Examples | None
    recountable_from: int
    """The earliest prediction that a recount would still get right, as of the start."""

    @property
    def settings(self) -> Evaluation:
        return self.config.evaluations[self.name]


class Join(Protocol):
    """Turns records into cases, and counts them in the windows."""

    topics: Sequence[str]
    needs_keys: bool
    needs_headers: bool

    def absorb(self, batch: Batch, wall: TrustedClock) -> int | None:
        """Counts a batch, and says how far the watermark may move, if that is known.

        After an `UnavailableError` nothing has changed, and the batch can be tried again.
        """

    def remembered(self) -> Iterator[Cases]:
        """All that it still has, under the present rules, to fill new windows from."""

    def expire(self, watermark: int) -> int | None:
        """Forgets what is no longer needed. If it forgot any, gives the new `recountable_from`."""

    def totals(self) -> Totals: ...


@dataclass
class Position:
    """How far the source has been read. It is saved in the same commit as the counts."""

    bookmark: Bookmark | None = None
    lost_records: int = 0
    wall: int | None = None
    """The trusted wall clock at the commit."""


AnyJoin = TypeVar("AnyJoin", bound=Join)


class Evaluator(Generic[AnyJoin]):
    """A join, the windows that it counts in and the watermark that slides them, on one store.

    The constructor blocks while counts that the state lacks are made from what the join remembers.
    An evaluator serves one thread. Its reports are immutable, and can be read from any.
    """

    def __init__(
        self,
        config: Config,
        name: str,
        store: Store,
        make_join: Callable[[Parts], AnyJoin],
        setup: Setup | None = None,
        *,
        counts_later: bool = False,
    ) -> None:
        """With `counts_later`, events are only remembered until `count_remembered`."""
        self._counts_later, self._has_ended = counts_later, False
        self.name, self.store, self.settings = name, store, config.evaluations[name]
        self._limits = config.limits
        self._setup = setup = setup or setup_of(self.settings)
        migrate(store.manifest, self.settings)
        self.position = store.section("position", Position)
        self.watermark = store.section("watermark", Watermark)
        self._names = Names(store.manifest, self.settings, config.limits)
        format_2.move_incidents(store, name)
        inherited = []
        if "timeline" not in store.manifest.sections and self.watermark.time is not None:
            inherited = list(format_2.hits_and_misses(store, setup, self.watermark.time))
        self._history = history = History(store.manifest, self.settings, setup)
        self._windows = Windows(store, history)
        latest = [self.watermark.time, *(t.last_seen for t in self._names.models.terms.values())]
        latest_counted = max(filter(None, latest), default=LONG_AGO)
        self.recorder = Recorder(
            store, setup, self.settings.keep_timeline, latest_counted=latest_counted
        )
        self._health = HealthLog(store.manifest, setup, self.watermark)
        self._examples, self._has_dropped_ids = open_examples(store, self.settings, setup)
        policy = policy_of(config, name, setup)
        self._causes = open_investigation(store, self.settings, policy, self._names, self.recorder)
        self.join = make_join(
            Parts(
                config=config,
                name=name,
                setup=setup,
                store=store,
                names=self._names,
                fields=self._causes.fields if self._causes else None,
                watermark=self.watermark,
                windows=self._windows,
                recorder=self.recorder,
                count=self._count,
                health=self._health,
                examples=self._examples,
                recountable_from=history.saved.recountable_from,
            )
        )
        self._note_health()
        for shortfall in history.shortfalls(_model_names(self._names)):
            logger.warning("%s: %s", name, shortfall)
        if history.new and self.position.bookmark:
            logger.info("%s: making new counts from the remembered events", name)
        self._config = config
        self._judging = Judging(
            store, policy, self.recorder, self._health, self.report, self._keep_examples
        )
        if not counts_later:
            self.count_remembered()
        if self.recorder.is_new and self.watermark.time is not None and not counts_later:
            # The release that saved this state has judged its past already.
            self.recorder.begin_at(self.watermark.time, inherited)

    def count_remembered(self) -> None:
        """Makes the counts that the state lacks. Blocks while the join reads all that it has."""
        self._counts_later = False
        if self.watermark.time is not None:
            self._slide(self.watermark.time)
        if self.recorder.is_new:
            self.recorder.saved.counted_from = self._history.saved.recountable_from
        new_sample = self._causes if self._causes and self._causes.is_new else None
        if self._windows.has_new or self.recorder.is_new or new_sample:
            for cases in self.join.remembered():
                self._windows.fill_new(cases)
                if self.recorder.is_new:
                    self.recorder.count(cases)
                if new_sample:
                    new_sample.count(cases)

    def end_at(self, time: int | None) -> None:
        """Says beforehand where files end, so that the windows keep nothing that they will lose."""
        self._has_ended = True
        if time is not None:
            self._slide(time)

    def absorb(self, batch: Batch, wall: TrustedClock) -> None:
        """Counts a batch from a live source. After an `UnavailableError` nothing has changed."""
        reached = self.join.absorb(batch, wall)
        self.position.bookmark = batch.bookmark or self.position.bookmark
        self.position.lost_records += batch.lost_records
        if reached is not None:
            self.advance(reached)

    def advance(self, watermark: int) -> None:
        if self.watermark.advance(watermark):
            self._slide(watermark)

    def judge(self, *, wait_for_causes: bool = True) -> None:
        """Judges all that the watermark has passed. Blocks for a while after a long backlog.

        Causes that it does not wait for are searched in another thread, for a later call to take.
        """
        self._note_health()
        if self.watermark.time is not None:
            self._judging.keep_up(self.watermark.time, has_ended=self._has_ended)
            self._keep_examples(self.watermark.time, self._judging.verdicts.incidents)
        if self._causes:
            self._causes.keep_up(self._judging.verdicts, wait=wait_for_causes)
        self.recorder.save()

    def commit(self) -> None:
        """Judges, forgets what has expired, and blocks until the rest is durable."""
        self._windows.retire(_model_names(self._names))
        self.judge(wait_for_causes=False)
        if (now := self.watermark.time) is not None:
            saved = self._history.saved
            if (recountable_from := self.join.expire(now)) is not None:
                saved.recountable_from = max(saved.recountable_from, recountable_from)
            # An outcome can enter a window until its wait and one more step are over.
            counts = self._windows.reportable()
            wait = max((rules.label_wait for rules in self._windows.rules), default=0)
            settled = now - wait - max((c.window.step for c in counts), default=0)
            unseen_since = min(saved.recountable_from, settled)
            # The charts of a file's `all` are read from the timeline, by each version's own code.
            if not self._has_ended and (
                merge := self._names.merge_models(now, unseen_since, counts)
            ):
                self._windows.merge_models(*merge)
                if self._examples:
                    self._examples.merge_models(*merge)
                counts = self._windows.reportable()
            self._names.expire(now, unseen_since, counts)
            if self._causes:
                self._causes.expire(now, self._judging.verdicts)
        retention = self._setup.rules.retention(self.settings.max_lateness)
        self.store.commit((now or 0) // (retention // _EPOCHS_PER_RETENTION))
        if self._has_dropped_ids:
            # Closing writes the log back, and so overwrites the pages that held them.
            self.store.db.release()
            self._has_dropped_ids = False

    def report(self, known_by: int | None = None) -> Report:
        """The numbers as they stand. Asking changes nothing.

        Its timeline holds all that is not judged yet in memory, unless it ends at `known_by`.
        """
        now, totals = self.watermark.time, self.join.totals()
        counts = self._windows.serving(_model_names(self._names))
        models = self._names.shown_models(now, counts)
        segments = self._names.shown_segments(now, counts)
        lengths = self.settings.window_lengths
        if self._setup.timeless:
            # The engine was given made-up times, which nobody should see.
            streams = {name: replace(s, last_event=None) for name, s in totals.streams.items()}
            now, lengths, totals = None, dict.fromkeys(lengths), replace(totals, streams=streams)
        report = Report(
            name=self.name,
            settings=self.settings,
            watermark=now,
            lengths=lengths,
            counts=counts,
            models=models,
            segments=segments,
            streams=totals.streams,
            corrected_labels=totals.corrected_labels,
            lost_records=self.position.lost_records + totals.lost_records,
            examples=self._examples.snapshot() if self._examples else {},
            health=self._health.health.copy(),
            has_ended=self._has_ended,
            is_ahead_of_topics=self.watermark.is_ahead,
            verdicts=self._judging.verdicts,
            external_url=self._config.http.external_url,
            joined_here=self._setup.has_events,
            max_series=self._limits.max_series or None,
            classes=dict(self._names.classes.terms),
            max_classes=self._names.max_classes,
            timeline=self.recorder.timeline(self.watermark.time if known_by is None else known_by),
            legend=self._names.legend(),
        )
        return self._causes.added_to(report) if self._causes else report

    def _count(self, added: Cases, retracted: Cases | None = None) -> None:
        if not self._counts_later:
            self._windows.count(added, retracted)
            self.recorder.count(added, retracted)
            if self._causes:
                self._causes.count(added, retracted)

    def _slide(self, watermark: int) -> None:
        self._windows.advance(watermark)
        if self._examples and not self._examples.follows_incidents:
            self._examples.advance(watermark)

    def _keep_examples(self, time: int, incidents: Collection[Incident]) -> None:
        """Examples that an incident may come to need are dropped only once they are judged."""
        if self._examples and self._examples.follows_incidents:
            past = Past(self.settings, legend=self._names.legend())
            self._examples.follow(min(time, self.watermark.time or time), incidents, past)

    def _note_health(self) -> None:
        self._health.note_totals(self.join.totals(), self.position.lost_records, self.position.wall)


def shortfalls(manifest: Manifest, config: Config, name: str) -> list[str]:
    """What starting on a state with this configuration would shorten. Pass a copy's manifest."""
    settings = config.evaluations[name]
    migrate(manifest, settings)
    models = _model_names(Names(manifest, settings, config.limits))
    return list(History(manifest, settings, setup_of(settings)).shortfalls(models))


def _model_names(names: Names) -> list[Name]:
    return [term.name for term in names.models.terms.values()]
