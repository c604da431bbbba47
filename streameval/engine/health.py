"""Keeps an evaluation's `Health` up to date, from what its join takes in."""

from dataclasses import replace

import numpy as np

from streameval.core.aggregates.base import Setup
from streameval.core.events import distinct
from streameval.core.health import Health, Intake, tick_for
from streameval.core.types import LONG_AGO, MILLISECOND, Ints
from streameval.engine.admission import Arrival
from streameval.engine.report import Totals
from streameval.engine.watermark import Watermark
from streameval.state.manifest import Manifest

_SHAPES_KEPT = 8


class HealthLog:
    """Notes facts and judges none. They are saved in the same commit as the counts."""

    def __init__(self, manifest: Manifest, setup: Setup, watermark: Watermark) -> None:
        self.health = manifest.section("health", Health)
        self._setup, self._watermark = setup, watermark
        self._accepted: dict[str, int] = {}
        self._then = self.health.copy()
        self._ahead: dict[str, list[Ints]] = {}
        """By stream, the times that `_then` has yet to hear. A restart hears them all at once."""

    def as_of(self, time: int) -> Health:
        """The rhythms as they were at an instant, which must not be before the last one asked."""
        for stream in self._ahead:
            times = self._times_ahead(stream)
            due, rest = np.split(times, [times.searchsorted(time, side="right")])
            self._ahead[stream] = [rest]
            if len(due):
                self._then.hear(stream, due, self._setup.rules.label_wait)
        return replace(self._then.copy(), id_shapes=self.health.id_shapes)

    def ends_of_pauses(self, stream: str, until: int) -> list[int]:
        """The instants around the end of each pause up to a time that is the longest yet."""
        rhythm, times = self._then.rhythms.get(stream), self._times_ahead(stream)
        times = times[: times.searchsorted(until)]
        pauses = np.diff(times, prepend=rhythm.heard_at if rhythm else times[:1])
        longest = np.maximum.accumulate(np.append(rhythm.longest_pause() if rhythm else 0, pauses))
        ends = times[pauses > 2 * longest[:-1]]
        return [*(ends - 1).tolist(), *ends.tolist()]

    def _times_ahead(self, stream: str) -> Ints:
        parts = self._ahead.setdefault(stream, [np.zeros(0, np.int64)])
        if len(parts) > 1:
            parts[:] = [distinct(np.sort(np.concatenate(parts)))]
        return parts[0]

    def note_arrival(self, arrival: Arrival, rows: Ints, latest: int) -> None:
        """Of the accepted rows. Labels sent daily under their own times are heard once a day."""
        if not len(rows):
            return
        decoded, records = arrival.decoded, arrival.records
        heard = decoded.time[rows]
        if records.timestamps_ms:
            written = records.stamps_ms[decoded.record[rows]] * MILLISECOND
            heard = np.fmax(heard, np.where(written <= latest, written, np.nan)).astype(np.int64)
        self._hear(arrival.stream, heard)
        shapes = [*self.health.id_shapes.get(arrival.stream, ()), *decoded.id_shapes]
        self.health.id_shapes[arrival.stream] = shapes[-_SHAPES_KEPT:]

    def note_totals(self, totals: Totals, lost_records: int, wall: int | None) -> None:
        now = self._watermark.of_topics
        for stream, own in totals.streams.items():
            self.health.note_intake(stream, Intake(own.events, own.rejected), now)
            has_grown = own.events > self._accepted.get(stream, own.events)
            # Another system's join shows no arrivals, but its totals move.
            if has_grown and own.last_event is not None and not self._setup.has_events:
                self._hear(stream, np.array([own.last_event]))
            self._accepted[stream] = own.events
        self.health.note_losses(lost_records, wall or now)

    def _hear(self, stream: str, times: Ints) -> None:
        now = self._watermark.of_topics
        heard = np.maximum(times, LONG_AGO if now is None else now)
        wait = self._setup.rules.label_wait
        self.health.hear(stream, heard, wait)
        if not self._setup.already_joined:
            ticks = distinct(heard // tick_for(wait)) * tick_for(wait)
            parts = self._ahead.setdefault(stream, [np.zeros(0, np.int64)])
            parts.append(ticks)
            # The batches of a shuffled file repeat each other's ticks, one for nearly every event.
            if sum(map(len, parts)) > 2 * len(parts[0]):
                self._times_ahead(stream)
