"""How many records to take from librdkafka's queue at once, chosen by how large they have been."""

from collections.abc import Iterable

from streameval.sources.protocol import Records

_FIRST_RECORDS = 16
_MOST_RECORDS = 1000
_MOST_BYTES = 4 << 20
_UNSEEN_BYTES = 64 << 10
"""Assumed of the records of a topic that may have some, and has sent none yet."""
_FADING = 0.9


class ChunkSize:
    """Keeps a read to a few megabytes. librdkafka counts records, and each is copied when read."""

    def __init__(self, topics: Iterable[str]) -> None:
        self._unseen = set(topics)
        self._record_bytes: dict[str, float] = {}
        """By topic, the size of the largest recent records."""

    @property
    def records(self) -> int:
        # Only the first chunk is tiny: a topic can stay unseen for half of a backlog.
        if not self._record_bytes:
            return _FIRST_RECORDS
        largest = max(*self._record_bytes.values(), _UNSEEN_BYTES if self._unseen else 1)
        return min(int(_MOST_BYTES / largest) + 1, _MOST_RECORDS)

    def note(self, records: Records) -> None:
        topic = records.partition.topic
        recent = _FADING * self._record_bytes.get(topic, 0)
        self._record_bytes[topic] = max(records.encoded_bytes / len(records), recent)
        self._unseen.discard(topic)

    def note_end(self, topic: str) -> None:
        """A partition of this topic has no more records."""
        self._unseen.discard(topic)
