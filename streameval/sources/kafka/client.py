"""What we ask of a Kafka client library. Calls block, and raise `UnavailableError` on failure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from streameval.core.types import Ints
from streameval.errors import UnavailableError
from streameval.sources.protocol import Partition, Records, packed

REQUEST_TIMEOUT_S = 10
CONNECT_TIMEOUT_S = 5

Offsets = dict[Partition, int]
Spot = Literal["start", "stable", "end"] | int
"""The first offset, the last stable one, the high watermark, or a time in epoch ms."""


class ForkedError(UnavailableError):
    """After an unclean election, the new leader's log parts from the one that we read."""

    def __init__(self, message: str, forks: Offsets) -> None:
        super().__init__(message)
        self.forks = forks


class UnreadableError(UnavailableError):
    """The client could not decode what it fetched."""


@dataclass(frozen=True)
class Topic:
    """A topic's metadata. Two are equal if they have the same id and number of partitions."""

    id: str | None
    """In hex. None from brokers before Kafka 2.8."""
    partitions: int
    leaderless: frozenset[int] = field(default=frozenset(), compare=False)


class Metadata(Protocol):
    """What Kafka tells of its topics."""

    def cluster_id(self) -> str | None: ...

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        """The metadata of those topics that exist. It never creates one."""

    def offsets(self, partitions: Collection[Partition], spot: Spot) -> Offsets:
        """Each partition's offset at a spot, or -1 if it has no record as recent as that time.

        Call `describe` first.
        """


class Admin(Metadata, Protocol):
    """A connection for metadata, and for publishing offsets."""

    def commit(self, group: str, offsets: Offsets) -> None: ...

    def close(self) -> None: ...


class Reader(Protocol):
    """A connection that fetches committed records. After any error it must be closed."""

    @property
    def has_more(self) -> bool:
        """Whether the last read stopped at a limit, and not for want of records."""

    def read(self, timeout_s: float, max_records: int) -> Sequence[Records]:
        """The next records in order, a few megabytes at most. A partition may come repeatedly."""

    def positions(self) -> Offsets:
        """Each partition's next offset, past what was read and any markers or aborted records."""

    def close(self) -> None: ...


class Client(Protocol):
    """A client library with its settings, which opens connections."""

    def admin(self) -> Admin: ...

    def reader(self, positions: Offsets, *, with_keys: bool, with_headers: bool) -> Reader: ...


def timestamps_of(stamps_ms: Ints) -> Sequence[int | None]:
    """Kafka's timestamps as a column of `Records`. Kafka gives -1 for a record that has none."""
    if (stamps_ms == -1).any():
        return [None if stamp == -1 else stamp for stamp in stamps_ms.tolist()]
    return packed(stamps_ms)


def partitions_of(topics: Mapping[str, Topic]) -> list[Partition]:
    return [Partition(name, n) for name, topic in topics.items() for n in range(topic.partitions)]


def with_leader(topics: Mapping[str, Topic]) -> list[Partition]:
    return [p for p in partitions_of(topics) if p.number not in topics[p.topic].leaderless]
