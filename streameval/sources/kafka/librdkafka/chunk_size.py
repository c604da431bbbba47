"""How many records to take from librdkafka's queue at once, chosen by how large they have been."""

from streameval.sources.protocol import Records

_FIRST_RECORDS = 16
_MOST_RECORDS = 2000
_MOST_BYTES = 4 << 20
_FADING = 0.9


class ChunkSize:
    """Keeps a read to a few megabytes. librdkafka counts records, and each is copied when read."""

    def __init__(self) -> None:
        self._record_bytes: dict[str, float] = {}
        """By topic, the size of the largest recent records."""

    @property
    def records(self) -> int:
        if not self._record_bytes:
            return _FIRST_RECORDS
        largest = max(*self._record_bytes.values(), 1)
        return min(int(_MOST_BYTES / largest) + 1, _MOST_RECORDS)

    def note(self, records: Records) -> None:
        topic = records.partition.topic
        recent = _FADING * self._record_bytes.get(topic, 0)
        self._record_bytes[topic] = max(records.encoded_bytes / len(records), recent)
