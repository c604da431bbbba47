"""Where we are in which topics, and what to do when Kafka no longer agrees."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping

from streameval.errors import StreamevalError
from streameval.sources.kafka.client import Offsets, Topic
from streameval.sources.kafka.high_watermarks import HighWatermarks
from streameval.sources.kafka.messages import named
from streameval.sources.protocol import Bookmark, Partition, Progress

log = logging.getLogger(__name__)


class OffsetTracker:
    """The positions of one source, with the cluster and topic ids that give them meaning."""

    def __init__(self, topics: Collection[str], bookmark: Bookmark | None, *, skip: bool) -> None:
        bookmark = bookmark or {}
        saved = {name: at for name, at in bookmark.get("topics", {}).items() if name in topics}
        self.positions: Offsets = {
            Partition(name, number): offset
            for name, topic in saved.items()
            for number, offset in enumerate(topic["offsets"])
        }
        self.high_watermarks: defaultdict[Partition, HighWatermarks] = defaultdict(HighWatermarks)
        self.unstarted = set(topics) - set(saved)
        """The topics that `start_from` applies to. Other new partitions are read whole."""
        self.trimmed: frozenset[Partition] = frozenset()
        """The unstarted partitions that no longer had all of the records that were wanted."""
        self._cluster_id: str | None = bookmark.get("cluster_id") if saved else None
        self._topic_ids: dict[str, str | None] = {name: at["id"] for name, at in saved.items()}
        self._skip = skip
        self._lost = 0

    def recognise(self, cluster_id: str | None, topics: Mapping[str, Topic]) -> None:
        """Drops the positions that belong to another cluster, or to a topic that was deleted."""
        if self.positions and _differ(self._cluster_id, cluster_id):
            change = (
                f"this is Kafka cluster {cluster_id}, but the offsets are of {self._cluster_id}"
            )
            self._drop(set(self._topic_ids), change)
        self._cluster_id = cluster_id or self._cluster_id
        for name, topic in topics.items():
            shrunk = Partition(name, topic.partitions) in self.positions
            known_id = self._topic_ids.get(name)
            if _differ(known_id, topic.id) or (shrunk and not (known_id and topic.id)):
                self._drop({name}, f"topic {name} was deleted and created again")
            self._topic_ids[name] = topic.id or self._topic_ids.get(name)

    def fit(self, starts: Offsets, ends: Offsets) -> None:
        """Deals with positions that are outside their partition's log."""
        for partition, start in starts.items():
            position = self.positions[partition]
            if position < start:
                gone = f"offsets {position} to {start - 1} were deleted before they were read"
                self._lose(start - position, f"{named(partition)}: {gone}")
                self.positions[partition] = start
            elif position > ends[partition]:
                self.rewind(partition, ends[partition])

    def rewind(self, partition: Partition, offset: int) -> None:
        position = self.positions[partition]
        cut = f"Kafka's log was cut back to offset {offset}, but it had been read up to {position}"
        self._lose(self._unread([partition]), f"{named(partition)}: {cut}")
        self.positions[partition] = offset
        self.high_watermarks.pop(partition, None)

    def take_lost(self) -> int:
        lost, self._lost = self._lost, 0
        return lost

    def lags(self) -> Offsets:
        return {p: self.high_watermarks[p].lag(at) or 0 for p, at in self.positions.items()}

    def progress(self) -> dict[Partition, Progress]:
        return {p: self.high_watermarks[p].progress(at) for p, at in self.positions.items()}

    def bookmark(self) -> Bookmark:
        offsets = defaultdict(list)
        for partition, position in sorted(self.positions.items()):
            offsets[partition.topic].append(position)
        topics = {
            name: {"id": self._topic_ids[name], "offsets": at} for name, at in offsets.items()
        }
        return {"cluster_id": self._cluster_id, "topics": topics}

    def _drop(self, topics: set[str], change: str) -> None:
        partitions = [partition for partition in self.positions if partition.topic in topics]
        if partitions:
            self._lose(self._unread(partitions), change)
        for partition in partitions:
            del self.positions[partition]
            self.high_watermarks.pop(partition, None)
        for name in topics:
            del self._topic_ids[name]

    def _unread(self, partitions: Collection[Partition]) -> int:
        """The last known lag, but at least 1: Kafka cannot say what a vanished log held."""
        lags = self.lags()
        return max(sum(lags[partition] for partition in partitions), 1)

    def _lose(self, records: int, what: str) -> None:
        if not self._skip:
            raise StreamevalError(
                f"{what}. To go on without what is missing, set kafka.on_data_loss: skip; "
                "to start the evaluation afresh, run `streameval reset`"
            )
        log.warning("%s; going on, as kafka.on_data_loss is skip", what)
        self._lost += records


def _differ(known: str | None, found: str | None) -> bool:
    return bool(known and found and known != found)
