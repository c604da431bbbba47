"""One connection to Kafka, which lasts until something fails or the topics change."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from streameval.errors import UnavailableError
from streameval.sources.kafka.client import Admin, Offsets, Reader, Topic, with_leader
from streameval.sources.kafka.messages import named
from streameval.sources.kafka.stalls import StallWatch
from streameval.sources.memo import Memo
from streameval.sources.pooling import end_to_end
from streameval.sources.protocol import Partition, Records

MAX_BATCH_BYTES = 12 << 20
_READ_SLICE_S = 0.02
_BACKLOG_SURVEY_S = 1
_BACKLOG_READING_S = 2
# What a record or a partition takes beside keys and values, with its decoded columns.
_OVERHEAD_BYTES = 150


@dataclass(frozen=True)
class Fetch:
    """What one round of reading brought. Every consumer of a feed gets the same one."""

    records: Sequence[Records]
    positions: Offsets
    """Right after these records."""
    ends: Offsets
    """The high watermarks, if this round asked for them."""
    started_at: float
    """`time.monotonic()` before anything was asked. `finished_at` is after the last answer."""
    finished_at: float
    topics: Mapping[str, Topic]
    lag: int
    """Of all partitions together."""
    size: int
    """Roughly the bytes of memory that it holds."""
    reading_works: bool
    """This connection has brought records, or had none to bring."""
    memo: Memo | None = None
    """Set by a feed that has several subscribers."""


class Session:
    """An admin client and a reader, which together read some topics on from given positions."""

    def __init__(
        self, admin: Admin, reader: Reader, topics: Mapping[str, Topic], positions: Offsets
    ) -> None:
        self._admin, self._reader = admin, reader
        self._topics, self._positions = topics, positions
        self._ends: Offsets = {}
        self._surveyed_at = -float("inf")
        self._stalls = StallWatch(admin)
        self._reading_works = False
        self._confirm_topics()

    def fetch(self, timeout_s: float, max_records: int) -> Fetch:
        """Reads toward the present high watermarks. After an error the session is spent."""
        self._stalls.check({p: self._positions[p] for p in self._behind()}, time.monotonic())
        started_at, ends = time.monotonic(), {}
        if self._lag() < max_records or started_at - self._surveyed_at > _BACKLOG_SURVEY_S:
            ends = self._admin.offsets(with_leader(self._topics), "end")
            self._surveyed_at = started_at
        refuse_cut_logs(self._positions, ends)
        self._ends |= ends
        records, size = self._read(timeout_s, max_records)
        # Only now is it certain that these records and offsets are of the topics that we know,
        # and that no further partition held records at `started_at`.
        self._confirm_topics()
        # Being refused a fetch can take longer than a round, so an empty one proves nothing.
        self._reading_works = self._reading_works or bool(records) or self._has_read_all_stable()
        size += _OVERHEAD_BYTES * (sum(map(len, records)) + len(self._positions))
        return Fetch(
            records,
            self._positions,
            ends,
            started_at,
            time.monotonic(),
            self._topics,
            self._lag(),
            size,
            self._reading_works,
        )

    def _confirm_topics(self) -> None:
        topics = self._admin.describe(self._topics)
        if topics != self._topics:
            raise UnavailableError("the topics are changing")
        self._topics = topics

    def _lag(self) -> int:
        return sum(max(end - self._positions[p], 0) for p, end in self._ends.items())

    def _behind(self) -> list[Partition]:
        return [p for p in with_leader(self._topics) if self._positions[p] < self._ends.get(p, 0)]

    def _has_read_all_stable(self) -> bool:
        return _reached(self._positions, self._admin.offsets(self._behind(), "stable"))

    def _read(self, timeout_s: float, room: int) -> tuple[list[Records], int]:
        """The records up to the known high watermarks or to a limit, and their decoded bytes."""
        gathered: defaultdict[Partition, list[Records]] = defaultdict(list)
        positions, total, started = dict(self._positions), 0, time.monotonic()
        # With nothing to read, one glance still lets the client report errors and renew tokens.
        slice_s = 0 if _reached(positions, self._ends) else _READ_SLICE_S
        while True:
            for records in self._reader.read(slice_s, room):
                gathered[records.partition].append(records)
                positions[records.partition] = records.offsets[-1] + 1
                room -= len(records)
                total += records.encoded_bytes
            # While records pour in, only the processor is short, and small batches would waste it.
            is_pouring = self._reader.has_more
            limit_s = max(timeout_s, _BACKLOG_READING_S) if is_pouring else timeout_s
            done = room <= 0 or total >= MAX_BATCH_BYTES or time.monotonic() - started >= limit_s
            if done or not is_pouring:
                positions = {p: max(at, positions[p]) for p, at in self._reader.positions().items()}
            if done or _reached(positions, self._ends):
                self._positions = positions
                return list(map(end_to_end, gathered.values())), total


def refuse_cut_logs(positions: Offsets, ends: Offsets) -> None:
    """Raises `UnavailableError` if a log ends before a position that was reached earlier."""
    for partition, position in positions.items():
        if ends.get(partition, position) < position:
            raise UnavailableError(f"{named(partition)} ends before our position")


def _reached(positions: Offsets, goals: Offsets) -> bool:
    return all(positions[partition] >= goal for partition, goal in goals.items())
