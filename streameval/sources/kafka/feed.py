"""One thread's reading, handed to every consumer that stands near it."""

import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from queue import SimpleQueue

from streameval.sources.kafka.client import Client
from streameval.sources.kafka.place import Place
from streameval.sources.kafka.session import Fetch, Session
from streameval.sources.memo import Memo

MAX_QUEUED_BYTES = 32 << 20
PATIENCE_S, _LONGEST_PATIENCE_S = 2, 20
"""For each subscriber that has fetches waiting. On a slow processor many take long in turn, and
feeds of their own would only multiply the work and the memory."""
QUARANTINE_S = 30
_LEAST_READING_S = 0.4


@dataclass(frozen=True)
class Dismissal:
    """The last thing that a feed sends to a subscriber."""

    error: Exception | None
    """What ended the feed. None if only this subscriber was dropped, for being too slow."""
    topics: Collection[str]
    """All that the feed was reading."""


@dataclass(eq=False)
class Subscription:
    """The queue from a feed to one consumer, and what that consumer last asked for."""

    topics: frozenset[str]
    interval_s: float
    max_records: int
    queue: SimpleQueue[Fetch | Dismissal | Exception] = field(default_factory=SimpleQueue)
    """An exception says why it could not be given a feed."""
    queued_bytes: int = 0
    feed: "Feed | None" = None
    created_at: float = field(default_factory=time.monotonic)
    cancelled: bool = False


class Feed:
    """A session, the thread that drives it, and the subscribers that get each of its fetches.

    It never recovers. On a failure it dismisses its subscribers, and each starts again from its own
    offsets. `lock` guards all the feeds of a cluster: hold it for any call but `join`.
    """

    def __init__(
        self, client: Client, lock: threading.Lock, feeds: list["Feed"], place: Place
    ) -> None:
        self.place = place
        """At or before the end of every subscriber's queue."""
        self.busy_since: float | None = time.monotonic()
        """When it began to wait for Kafka."""
        self._client, self._feeds = client, feeds
        self._subscribers: list[Subscription] = []
        self._changed = threading.Condition(lock)
        self._must_reopen = True
        self._awaits_subscribers = False
        self._created_at = self._taken_at = time.monotonic()
        self._due_at = 0.0
        # A daemon, since a name look-up or a TLS handshake can outlast any shutdown.
        self._thread = threading.Thread(target=self._run, name="kafka-feed", daemon=True)
        self._thread.start()
        feeds.append(self)

    def add(self, subscribers: Collection[Subscription], place: Place) -> None:
        """Takes on subscribers that stand at a place, and goes back for them if it must."""
        if not self.place.covers(place):
            self.place, self._must_reopen = self.place.union(place), True
        for subscriber in subscribers:
            subscriber.feed = self
        self._subscribers += subscribers
        self._changed.notify()

    def remove(self, subscriber: Subscription) -> None:
        """Stops reading what only this subscriber needed. The feed ends with its last one."""
        self._subscribers.remove(subscriber)
        subscriber.feed = None
        needed = {topic for other in self._subscribers for topic in other.topics}
        if not needed:
            self._end()
        elif needed != self.place.topics.keys():
            self.place, self._must_reopen = self.place.only(needed), True
        self._changed.notify()

    def note_taken(self) -> None:
        """A subscriber has taken a fetch from its queue."""
        self._taken_at = time.monotonic()
        if self._awaits_subscribers:
            self._changed.notify()

    def join(self, timeout_s: float) -> None:
        """Waits for the connections to close, if the feed has ended."""
        if not self._subscribers:
            self._thread.join(timeout_s)

    def _run(self) -> None:
        try:
            with closing(self._client.admin()) as admin, ExitStack() as reading:
                while True:
                    with self._changed:
                        if not self._await_turn():
                            return
                        place, reopen, self._must_reopen = self.place, self._must_reopen, False
                        interval_s = min(s.interval_s for s in self._subscribers)
                        max_records = min(s.max_records for s in self._subscribers)
                        self.busy_since = time.monotonic()
                    if reopen:
                        reading.close()
                        reader = self._client.reader(
                            place.positions,
                            with_keys=place.with_keys,
                            with_headers=place.with_headers,
                        )
                        reading.callback(reader.close)
                        session = Session(admin, reader, place.topics, place.positions)
                    self._deliver(
                        session.fetch(max(interval_s, _LEAST_READING_S), max_records), interval_s
                    )
        except Exception as error:
            with self._changed:
                for subscriber in self._end():
                    subscriber.queue.put(Dismissal(error, self.place.topics.keys()))

    def _await_turn(self) -> bool:
        """Blocks until the next fetch is wanted. False once the feed has ended."""
        self.busy_since = None
        while self._subscribers:
            now = time.monotonic()
            self._awaits_subscribers = now >= self._due_at
            if not self._awaits_subscribers:
                self._changed.wait(self._due_at - now)
                continue
            full = [s for s in self._subscribers if s.queued_bytes > MAX_QUEUED_BYTES]
            busy = sum(bool(subscriber.queued_bytes) for subscriber in self._subscribers)
            patience_s = self._taken_at + min(PATIENCE_S * busy, _LONGEST_PATIENCE_S) - now
            if busy == len(self._subscribers):
                self._changed.wait()
            elif full and self.place.has_backlog and patience_s > 0:
                # They share a processor, so a slow one costs less than fetching twice would.
                self._changed.wait(patience_s)
            else:
                for subscriber in full:
                    self.remove(subscriber)
                    subscriber.queue.put(Dismissal(None, subscriber.topics))
                self._awaits_subscribers = False
                return True
        return False

    def _deliver(self, fetch: Fetch, interval_s: float) -> None:
        with self._changed:
            if self._must_reopen or not self._subscribers:
                return
            if len(self._subscribers) > 1:
                fetch = replace(fetch, memo=Memo())
            for subscriber in self._subscribers:
                subscriber.queued_bytes += fetch.size
                subscriber.queue.put(fetch)
            self.place = replace(self.place, positions=fetch.positions, lag=fetch.lag)
            # One fetch of what has piled up costs far less than many fetches of a few records.
            self._due_at = 0 if fetch.lag else fetch.started_at + interval_s
            if not fetch.lag and fetch.finished_at - self._created_at >= QUARANTINE_S:
                self.place = replace(self.place, quarantine=None)
            self._merge()

    def _merge(self) -> None:
        for other in self._feeds:
            if other is not self and other.place.is_near(self.place):
                keeper, gone = (other, self) if other.place.covers(self.place) else (self, other)
                keeper.add(gone._end(), gone.place)
                return

    def _end(self) -> list[Subscription]:
        """Lets the thread finish, and returns the subscribers that it had."""
        subscribers, self._subscribers = self._subscribers, []
        for subscriber in subscribers:
            subscriber.feed = None
        if self in self._feeds:
            self._feeds.remove(self)
        self._changed.notify()
        return subscribers
