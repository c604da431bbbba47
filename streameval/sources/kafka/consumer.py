"""One evaluation's reading of Kafka, through outages and data loss."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import Empty

from streameval.config.kafka import Kafka
from streameval.errors import ConfigError, StreamevalError, UnavailableError
from streameval.sources.kafka.client import (
    CONNECT_TIMEOUT_S,
    ForkedError,
    Metadata,
    Offsets,
    UnreadableError,
)
from streameval.sources.kafka.dispatcher import Dispatcher
from streameval.sources.kafka.feed import Dismissal, Subscription
from streameval.sources.kafka.messages import failure, leaderless, named
from streameval.sources.kafka.offsets import OffsetTracker
from streameval.sources.kafka.place import Place
from streameval.sources.kafka.session import Fetch, refuse_cut_logs
from streameval.sources.kafka.stalls import StalledError
from streameval.sources.kafka.starting import settle
from streameval.sources.pooling import end_to_end
from streameval.sources.protocol import Batch, Bookmark, Records

_GRACE_S = 0.5
_JOINED_BYTES = 4 << 20
_LONGEST_PAUSE_S = 5


class ReconnectingConsumer:
    """A `Source` with offsets of its own, whose records come from a feed that others may share.

    It meets every failure alike: it checks its offsets against Kafka, and subscribes again. Other
    threads do all the waiting for Kafka, so a poll keeps its deadline.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        kafka: Kafka,
        topics: Collection[str],
        bookmark: Bookmark | None,
        *,
        with_keys: bool,
        with_headers: bool,
    ) -> None:
        self._dispatcher, self._start_from = dispatcher, kafka.start_from
        self._topics = frozenset(topics)
        self._with_keys, self._with_headers = with_keys, with_headers
        # From `subscribe` until the queue's first item, it belongs to the dispatcher's thread.
        self._tracker = OffsetTracker(topics, bookmark, skip=kafka.on_data_loss == "skip")
        self._positions_as_of = 0.0
        self._subscription: Subscription | None = None
        self._quarantine: Hashable = None
        self._silence = failure(kafka, "no answer yet")
        self._standstill = Batch(problem=self._silence)
        """The last batch without its records, and with the present problem."""
        self._has_connected = False
        self._failures = 0
        self._retry_at = 0.0
        self._unreadable_at: Offsets | None = None
        self._fatal: Exception | None = None

    def poll(self, timeout_s: float, max_records: int) -> Batch:
        if self._fatal:
            raise self._fatal
        try:
            return self._poll(timeout_s, max_records)
        except Exception as error:
            self._fatal = error
            self.close()
            raise

    def close(self) -> None:
        if subscription := self._subscription:
            self._subscription = None
            self._dispatcher.cancel(subscription)

    def _poll(self, timeout_s: float, max_records: int) -> Batch:
        deadline = time.monotonic() + timeout_s
        if self._subscription is None:
            time.sleep(max(min(self._retry_at, deadline) - time.monotonic(), 0))
            if self._retry_at > deadline:
                return self._standstill
            self._subscription = Subscription(self._topics, timeout_s, max_records)
            self._dispatcher.subscribe(self._subscription, self._locate)
        subscription = self._subscription
        subscription.interval_s, subscription.max_records = timeout_s, max_records
        with suppress(Empty):
            item = subscription.queue.get(timeout=max(deadline - time.monotonic(), 0) + _GRACE_S)
            return self._drain(subscription, item)
        feed = subscription.feed
        since = feed.busy_since if feed else subscription.created_at
        if since and time.monotonic() - since > timeout_s + CONNECT_TIMEOUT_S:
            self._note_problem(self._standstill.problem or self._silence)
        return self._standstill

    def _drain(self, subscription: Subscription, item: Fetch | Dismissal | Exception) -> Batch:
        """The batch of an item, and of those behind it if all together are small.

        One that fell behind would otherwise pay a batch's fixed cost for each, and never catch up.
        """
        room = _JOINED_BYTES if subscription.queued_bytes <= _JOINED_BYTES else 0
        batches = [self._take(subscription, item)]
        # While bytes are queued the next item is a fetch, and not the end of the feed.
        while self._subscription and 0 < subscription.queued_bytes <= room:
            room -= (item := subscription.queue.get()).size  # type: ignore[union-attr]
            batches.append(self._take(subscription, item))
        return batches[0] if len(batches) == 1 else _joined(batches)

    def _locate(self, metadata: Metadata) -> Place:
        topics, lag = settle(metadata, self._tracker, self._topics, self._start_from)
        self._positions_as_of = time.monotonic()
        return Place(
            metadata.cluster_id(),
            topics,
            dict(self._tracker.positions),
            lag,
            self._with_keys,
            self._with_headers,
            self._quarantine,
        )

    def _take(self, subscription: Subscription, item: Fetch | Dismissal | Exception) -> Batch:
        if isinstance(item, Exception):
            self.close()
            self._note_failure(item, was_reading=False)
            return self._standstill
        records: Sequence[Records] = ()
        if isinstance(item, Dismissal):
            self._leave_feed(item)
        else:
            self._dispatcher.note_taken(subscription, item)
            try:
                records = self._advance(item)
            except UnavailableError as error:
                self._leave_feed(Dismissal(error, self._topics))
        tracker, problem = self._tracker, self._standstill.problem
        self._standstill = last = Batch(
            (), tracker.progress(), tracker.bookmark(), problem=problem, trimmed=tracker.trimmed
        )
        memo = item.memo if isinstance(item, Fetch) else None
        return replace(last, records=records, lost_records=tracker.take_lost(), memo=memo)

    def _advance(self, fetch: Fetch) -> list[Records]:
        """Moves the positions past a fetch, and returns those of its records that are new."""
        positions = self._tracker.positions
        # After a move to another feed, the first high watermarks may be older than the positions.
        ends = fetch.ends if fetch.started_at >= self._positions_as_of else {}
        refuse_cut_logs(positions, ends)
        records = [
            records.part(bisect_left(records.offsets, positions[records.partition]))
            for records in fetch.records
            if records.partition in positions
            and records.offsets[-1] >= positions[records.partition]
        ]
        for partition, position in positions.items():
            positions[partition] = max(position, fetch.positions[partition])
            if partition in ends:
                self._tracker.high_watermarks[partition].add(ends[partition], fetch.started_at)
        self._positions_as_of = max(self._positions_as_of, fetch.finished_at)
        self._has_connected = True
        if fetch.reading_works or not self._failures:
            self._failures, self._unreadable_at = 0, None
            self._note_problem(leaderless({name: fetch.topics[name] for name in self._topics}))
        return records

    def _leave_feed(self, dismissal: Dismissal) -> None:
        self.close()
        error, positions = dismissal.error, self._tracker.positions
        if error is None:
            self._quarantine = "slow"
            return
        # Among consumers of the same topics, a fault that comes again is their own.
        self._quarantine = self._topics
        if isinstance(error, ForkedError):
            for partition, offset in error.forks.items():
                if offset < positions.get(partition, offset):
                    self._tracker.rewind(partition, offset)
        if isinstance(error, UnavailableError) and self._topics != set(dismissal.topics):
            return
        if isinstance(error, UnreadableError):
            self._give_up_if_repeated(error)
            self._quarantine = frozenset(positions.items())
        self._note_failure(error, was_reading=True)

    def _note_failure(self, error: Exception, *, was_reading: bool) -> None:
        """Plans the next attempt, or raises what no retry can mend."""
        # Settings that once worked fail while a certificate is being replaced.
        is_passing = isinstance(error, ConfigError) and self._has_connected
        if not isinstance(error, UnavailableError) and not is_passing:
            raise error
        # A change of leader or of the topics is no outage, if connecting again mends it.
        if self._failures or not was_reading or isinstance(error, StalledError):
            self._note_problem(str(error))
        self._retry_at = time.monotonic() + min(self._failures / 2, _LONGEST_PAUSE_S)
        self._failures += 1

    def _note_problem(self, problem: str | None) -> None:
        if problem != self._standstill.problem:
            self._standstill = replace(self._standstill, problem=problem)

    def _give_up_if_repeated(self, error: UnreadableError) -> None:
        positions = self._tracker.positions
        if self._unreadable_at == positions:
            marks = self._tracker.high_watermarks
            suspects = [p for p, at in positions.items() if marks[p].lag(at) != 0] or positions
            places = "; ".join(f"{named(p)} offset {positions[p]}" for p in list(suspects)[:10])
            raise StreamevalError(f"{error}. It failed twice, reading on from {places}")
        self._unreadable_at = dict(positions)


def _joined(batches: Sequence[Batch]) -> Batch:
    pieces = defaultdict(list)
    for batch in batches:
        for records in batch.records:
            pieces[records.partition].append(records)
    memos = [batch.memo for batch in batches if batch.records]
    return replace(
        batches[-1],
        records=list(map(end_to_end, pieces.values())),
        lost_records=sum(batch.lost_records for batch in batches),
        memo=memos[0] if len(memos) == 1 else None,
    )
