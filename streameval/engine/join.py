"""The join of predictions and labels, by looking each new event's id up in the event index."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import numpy as np

from streameval.config.evaluation import StreamName
from streameval.config.values import instant_text
from streameval.core.cases import Cases, JoinedCases
from streameval.core.clocks import CLOCK_TOLERANCE, TrustedClock
from streameval.core.events import Events
from streameval.core.matching import Matches, match, timeline_order
from streameval.core.rules import GRACE, Retention, Rules
from streameval.core.tally import weighing
from streameval.core.timeline.cells import Cell
from streameval.core.timeline.counting import Rows
from streameval.core.types import LONG_AGO, Array, Ints
from streameval.decoding.columns import Reason, Rejection
from streameval.decoding.decoder import Decoder
from streameval.decoding.input_fields import INPUT_FIELDS
from streameval.decoding.plan import StreamSpec
from streameval.engine.admission import (
    Arrival,
    OnRejection,
    RejectionLog,
    as_events,
    example_of,
    mark_late,
    refusals,
)
from streameval.engine.deleted_labels import DeletedLabels
from streameval.engine.evaluator import Parts
from streameval.engine.examples import id_texts
from streameval.engine.findings.log import FindingLog
from streameval.engine.lookup import look_up
from streameval.engine.report import StreamTotals, Totals
from streameval.engine.system_clock import monotonic_now
from streameval.engine.watermark import PartitionClocks
from streameval.sources.memo import Memo
from streameval.sources.pooling import by_topic
from streameval.sources.protocol import Batch, Records

logger = logging.getLogger(__name__)

# A record can hold many events, and the join needs several times their memory.
_EVENTS_AT_ONCE = 65_000
_FEW_EVENTS = 10_000
_SPELLINGS_KEPT = 32
# Evaluations share one interpreter, so more at once would finish no sooner, in much more memory.
_LARGE_JOINS = threading.Semaphore(2)


@dataclass
class SavedPath:
    text: str
    removed_at: int | None = None
    """The watermark when its key left the configuration."""


@dataclass
class SavedJoin:
    final_before: list[tuple[Rules, int]] = field(default_factory=list)
    """For each set of rules, the time before which events are late and predictions final."""
    retention: Retention = field(default_factory=Retention)
    partition_clocks: dict[str, int] = field(default_factory=dict)
    streams: dict[str, StreamTotals] = field(default_factory=dict)
    rows: int = 0
    """All that were ever remembered. It makes the ids of records that have none."""
    paths: dict[str, dict[str, SavedPath]] = field(default_factory=dict)
    """By stream and key, the undoable input fields that are set, or were within the grace."""
    deleted_labels: DeletedLabels = field(default_factory=DeletedLabels)
    corrected_labels: int = 0
    duplicate_labels_balance: int = 0
    """Falls when a late label lands between two equal ones. The counter shows its peak."""


class EventJoin:
    """The join of raw events. A batch counts `match(old + new) - match(old)` for its ids.

    It does so once for each set of rules that the windows have: the configured one, and for the
    grace those that an edit replaced. An event that only the latter accept is reported as
    rejected, but remembered.
    """

    def __init__(self, parts: Parts, on_rejection: OnRejection | None = None) -> None:
        self._parts, self._settings, self._rules = parts, parts.settings, parts.setup.rules
        self._saved = saved = parts.store.section("join", SavedJoin)
        self._on_rejection = on_rejection or RejectionLog(parts.name)
        self._log = None if on_rejection else FindingLog(parts.name)
        self._clocks = PartitionClocks(saved.partition_clocks)
        self._recountable_from = parts.recountable_from
        for stream in self._settings.streams:
            saved.streams.setdefault(stream, StreamTotals())

        self.decoders = {stream: Decoder(self._spec(stream)) for stream in self._settings.streams}
        self.topics: Sequence[str] = self._settings.topics
        self.needs_keys = any(decoder.needs_keys for decoder in self.decoders.values())
        self.needs_headers = any(decoder.needs_headers for decoder in self.decoders.values())
        # Timeless records with no id can never meet another event, nor be recounted.
        self._remembers = not (
            parts.setup.timeless and self._settings.id_paths("predictions") is None
        )

    def absorb(self, batch: Batch, wall: TrustedClock) -> int | None:
        arrivals = [a for records, memo in by_topic(batch) for a in self.decode([records], memo)]
        latest = wall.latest_plausible(monotonic_now()) + CLOCK_TOLERANCE
        if batch.bookmark is not None:
            self._learn_deleted_labels(batch, arrivals, wall.at(monotonic_now()))
        self.count(arrivals, latest)
        return self._clocks.slowest(batch, arrivals, latest, wall)

    def decode(self, batch: Sequence[Records], memo: Memo | None = None) -> list[Arrival]:
        """Each stream's events. After an `UnavailableError` it can be called again."""
        return [
            Arrival(stream, records, decoder.decode(records, memo))
            for records in batch
            for stream, decoder in self.decoders.items()
            if records.partition.topic in self._settings.streams[stream].topic
        ]

    def count(self, arrivals: Sequence[Arrival], latest: int = -LONG_AGO) -> None:
        """Joins and counts decoded events. Those after `latest` are rejected as `future`."""
        if not arrivals:
            return
        final_before = self._final_before()
        accepted, pieces, first_rows = [], [], [0]
        for arrival in arrivals:
            rows, to_remember = self._admit(arrival, final_before, latest)
            self._count_unanswered(arrival, final_before[self._rules], latest)
            for start in range(0, len(to_remember), _EVENTS_AT_ONCE):
                pieces.append((arrival, to_remember[start:][:_EVENTS_AT_ONCE], first_rows[-1]))
            accepted.append(rows)
            first_rows.append(first_rows[-1] + len(arrival.decoded.time))
        is_refused = np.zeros(first_rows[-1], np.bool_)
        ids = id_texts(arrivals) if self._parts.examples else None
        with _LARGE_JOINS if len(is_refused) > _FEW_EVENTS else nullcontext():
            for events in self._in_portions(pieces):
                new = mark_late(events, final_before).by_id()
                is_refused[self._join(new, final_before, ids)] = True
        for arrival, rows, first in zip(arrivals, accepted, first_rows, strict=False):
            refused = is_refused[first + rows]
            self._reject_rows(arrival, Reason.TOO_MANY_EVENTS, rows[refused])
            self._note_accepted(arrival.stream, arrival.decoded.time[rows[~refused]])
            self._parts.health.note_arrival(arrival, rows[~refused], latest)

    def remembered(self) -> Iterator[Cases]:
        for events in self._parts.store.index.scan():
            yield self._cases(
                events.take(timeline_order(events)), self._rules, self._recountable_from
            )

    def expire(self, watermark: int) -> int | None:
        if (read_up_to := self._parts.watermark.of_topics) is None:
            return None
        watermark = min(watermark, read_up_to)
        lateness, kept = self._settings.max_lateness, self._final_before()
        longest = max(kept, key=lambda rules: rules.label_wait)
        retention = self._saved.retention.follow(self._rules.retention(lateness), watermark)
        retention = max(retention, longest.retention(lateness))
        forgotten = self._parts.store.index.expire(watermark - retention)
        return None if forgotten is None else forgotten + 1 + longest.label_wait

    def totals(self) -> Totals:
        streams = {str(name): self._saved.streams[name] for name in self._settings.streams}
        return Totals(streams, self._saved.corrected_labels)

    def _learn_deleted_labels(self, batch: Batch, arrivals: Sequence[Arrival], now: int) -> None:
        """Takes back the predictions that turn out to be unknown. None of them is final yet."""
        earlier, parts = self._saved.deleted_labels, self._parts
        if parts.watermark.of_topics is not None:
            return
        known = self._saved.deleted_labels = earlier.learning(self._settings, batch, arrivals, now)
        for rules, time in self._final_before().items():
            if known.unknown(rules) == earlier.unknown(rules):
                continue
            for found in parts.store.index.scan():
                events = found.take(timeline_order(found))
                before = self._cases(events, rules, time, earlier.unknown(rules))
                after = self._cases(events, rules, time)
                parts.count(after, retracted=before)
                if parts.examples and rules == self._rules:
                    parts.examples.retract(after, before)
        if known != earlier and not known.awaited and (unknown := known.unknown(self._rules)):
            logger.warning(
                "%s: Kafka has deleted the oldest labels, so predictions before %s are not counted",
                *(parts.name, instant_text(unknown.stop)),
            )

    def _spec(self, stream: StreamName) -> StreamSpec:
        """A stream's settings, widened to read what the counts from before an edit need."""
        parts, paths = self._parts, self._saved.paths.setdefault(stream, {})
        spec = StreamSpec.of(parts.config, parts.name, stream, timeless=parts.setup.timeless)
        for key, text in spec.paths.items():
            # With several classes, a score or a decision says which class was predicted.
            is_harmless = self._settings.task == "binary" or INPUT_FIELDS[key].to_column
            if INPUT_FIELDS[key].is_undoable and is_harmless:
                paths[key] = SavedPath(text)
        now = parts.watermark.time
        for key in paths.keys() - spec.paths.keys():
            removed_at = paths[key].removed_at = paths[key].removed_at or now
            if now is None or removed_at is None or now >= removed_at + GRACE:
                del paths[key]
        dropped = {key: path.text for key, path in paths.items() if key not in spec.paths}
        return spec.widened(self._final_before(), dropped, parts.names.removed_segments)

    def _final_before(self) -> dict[Rules, int]:
        """Each set of rules in force, with its horizon, which never goes back.

        A final prediction can hold labels that were never counted, so it must not be opened
        again: its next event would retract what was never added. New rules count all afresh.
        """
        watermark, known = self._parts.watermark.of_topics, dict(self._saved.final_before)
        horizons = {}
        of_eras = self._parts.recorder.open_rules(watermark, self._settings.max_lateness)
        for rules in {self._rules, *self._parts.windows.rules, *of_eras}:
            horizons[rules] = known.get(rules, self._recountable_from)
            if watermark is not None:
                reached = rules.final_before(watermark, self._settings.max_lateness)
                horizons[rules] = max(horizons[rules], reached)
        self._saved.final_before = list(horizons.items())
        return horizons

    def _admit(
        self, arrival: Arrival, final_before: dict[Rules, int], latest: int
    ) -> tuple[Ints, Ints]:
        """The rows that the configuration accepts, and those that any of the rules do."""
        decoded = arrival.decoded
        self._reject(arrival, decoded.rejected, decoded.rejections)
        self._note_faults(arrival)
        refused = {}
        for rules, earliest in final_before.items():
            refused[rules] = np.zeros(len(decoded.time), np.bool_)
            for reason, applies in refusals(decoded, rules, earliest, latest):
                if rules == self._rules:
                    self._reject_rows(arrival, reason, np.flatnonzero(applies & ~refused[rules]))
                refused[rules] |= applies
        by_all = np.logical_and.reduce(list(refused.values()))
        return np.flatnonzero(~refused[self._rules]), np.flatnonzero(~by_all)

    def _count_unanswered(self, arrival: Arrival, earliest: int, latest: int) -> None:
        """Predictions that were rejected for their answer, which no comparison may overlook."""
        skipped = arrival.decoded.unanswered
        if skipped is None or skipped.pair is None or not self._parts.setup.ranking:
            return
        rows = np.flatnonzero((skipped.time >= earliest) & (skipped.time <= latest))
        time, names = skipped.time[rows], self._parts.names
        model = names.encode_models(skipped.pair.values, skipped.pair.codes[rows], time)
        self._parts.recorder.count_rows([Rows(time, time, model, Cell.UNANSWERED, weighing(None))])

    def _in_portions(self, pieces: Sequence[tuple[Arrival, Ints, int]]) -> Iterator[Events]:
        """The events in these rows of these arrivals, at most `_EVENTS_AT_ONCE` at a time."""
        parts: list[Events] = []
        for arrival, rows, first_row in pieces:
            if sum(map(len, parts)) + len(rows) > _EVENTS_AT_ONCE:
                yield Events.concatenate(parts)
                parts = []
            events = as_events(arrival, rows, self._parts.names, self._saved.rows, first_row)
            if self._parts.fields:
                events = self._parts.fields.encode(arrival.decoded.fields, rows, events)
            self._saved.rows += len(rows)
            parts.append(events)
        if parts:
            yield Events.concatenate(parts)

    def _join(self, new: Events, final_before: dict[Rules, int], ids: Array | None) -> Ints:
        """Counts and remembers events sorted by id. Gives the `row` of those past an id's limit."""
        index, limit = self._parts.store.index, self._parts.config.limits.max_events_per_id
        refused = []
        for history in look_up(index, new, final_before, limit):
            for rules, time in final_before.items():
                before = self._cases(history.before, rules, time)
                after = self._cases(history.after, rules, time)
                self._parts.count(after, retracted=before)
                if rules == self._rules:
                    self._note_repeats(before.matches, after.matches)
                    if self._parts.examples and ids is not None:
                        self._parts.examples.count(after, before, new, ids)
            if self._remembers:
                index.add(history.accepted.without("row"))
            refused.append(history.refused["row"])
        return np.concatenate(refused)

    def _cases(
        self, events: Events, rules: Rules, final_before: int, unknown: range | None = None
    ) -> Cases:
        unknown = self._saved.deleted_labels.unknown(rules) if unknown is None else unknown
        matches, names = match(events, rules, final_before, unknown), self._parts.names
        return JoinedCases(matches, rules, names.models.terms, names.classes.terms)

    def _reject_rows(self, arrival: Arrival, reason: Reason, rows: Ints) -> None:
        if len(rows):
            self._reject(arrival, Counter({reason: len(rows)}), [example_of(arrival, reason, rows)])

    def _reject(
        self, arrival: Arrival, counts: Counter[Reason], examples: Sequence[Rejection]
    ) -> None:
        if counts:
            totals = self._saved.streams[arrival.stream]
            rejected = Counter(totals.rejected) + Counter({r.value: n for r, n in counts.items()})
            totals = self._saved.streams[arrival.stream] = replace(totals, rejected=dict(rejected))
            self._on_rejection(arrival, counts, examples, totals.rejected)

    def _note_faults(self, arrival: Arrival) -> None:
        """Keeps what the decoder found wrong, for the problems and the counters."""
        decoded, totals = arrival.decoded, self._saved.streams[arrival.stream]
        rarest_first = Counter(each[1:] for each in decoded.rejections).most_common()[::-1]
        causes = totals.causes | {reason.value: cause for (reason, cause), _ in rarest_first}
        ignored = Counter(totals.ignored)
        for remark in decoded.remarks:
            ignored[remark.field] += remark.events
        spellings = dict([*(totals.spellings | decoded.spellings).items()][-_SPELLINGS_KEPT:])
        totals = replace(totals, causes=causes, ignored=dict(+ignored), spellings=spellings)
        self._saved.streams[arrival.stream] = totals
        if self._log:
            self._log.write_remarks(arrival)

    def _note_accepted(self, stream: str, times: Ints) -> None:
        if len(times):
            totals, newest = self._saved.streams[stream], int(times.max())
            newest = newest if totals.last_event is None else max(totals.last_event, newest)
            totals = replace(totals, events=totals.events + len(times), last_event=newest)
            self._saved.streams[stream] = totals
            self._parts.watermark.observe(stream, int(times.min()))

    def _note_repeats(self, before: Matches, after: Matches) -> None:
        saved, streams = self._saved, self._saved.streams
        duplicates = streams["predictions"].duplicates
        duplicates += after.duplicate_predictions - before.duplicate_predictions
        streams["predictions"] = replace(streams["predictions"], duplicates=duplicates)
        saved.corrected_labels += after.corrected_labels - before.corrected_labels
        if self._settings.labels is not None:
            saved.duplicate_labels_balance += after.duplicate_labels - before.duplicate_labels
            peak = max(streams["labels"].duplicates, saved.duplicate_labels_balance)
            streams["labels"] = replace(streams["labels"], duplicates=peak)
