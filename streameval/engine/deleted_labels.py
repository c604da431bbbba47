"""The predictions whose labels Kafka had deleted before the evaluation first read its topics.

Under `missing_label: negative` they would all look like negatives, so they are not counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streameval.config.evaluation import Evaluation
from streameval.core.rules import Rules
from streameval.core.types import LONG_AGO
from streameval.engine.admission import Arrival
from streameval.sources.protocol import Batch, Partition


@dataclass(frozen=True)
class DeletedLabels:
    """Which time the labels lack. It is learned from the first label of each trimmed partition."""

    awaited: tuple[Partition, ...] | None = None
    """The trimmed partitions whose first label has not been read. None before the first batch."""
    until: int | None = None
    """Labels before this time may have been deleted."""
    imported_until: int | None = None
    """The time of the latest label that came from a file, and so makes up for those before it."""

    def learning(
        self, settings: Evaluation, batch: Batch, arrivals: Sequence[Arrival], now: int
    ) -> "DeletedLabels":
        """What is known after a batch."""
        awaited = self.awaited
        if awaited is None:
            # Where one topic has both streams, a prediction is deleted before its label.
            topics = {*(settings.labels.topic if settings.labels else ())}
            topics -= {*settings.predictions.topic}
            awaited = tuple(partition for partition in batch.trimmed if partition.topic in topics)
        if not awaited:
            return replace(self, awaited=())
        first = _first_labels(arrivals, now)
        ends = [first[partition] for partition in awaited if partition in first]
        ends += [] if self.until is None else [self.until]
        read = (p for p, progress in batch.progress.items() if progress.caught_up_at is not None)
        awaited = tuple(sorted({*awaited}.difference(first, read)))
        if not (ends or awaited):
            # No label is left at all. A few empty partitions say less than the others' labels.
            ends = [now]
        return replace(self, awaited=awaited, until=max(ends, default=None))

    def importing(self, arrivals: Sequence[Arrival], latest: int) -> "DeletedLabels":
        """What is known after these records of files. Times after `latest` are not believed."""
        times = [a.decoded.time[a.decoded.time <= latest] for a in arrivals if a.stream == "labels"]
        ends = [int(own.max()) for own in times if len(own)]
        ends += [] if self.imported_until is None else [self.imported_until]
        return replace(self, imported_until=max(ends, default=None))

    def unknown(self, rules: Rules) -> range:
        """The times of the predictions whose outcome cannot be known."""
        if self.until is None or not rules.missing_is_negative:
            return range(0)
        if self.imported_until is None:
            return range(LONG_AGO, self.until)
        has_gap = self.imported_until < self.until
        return range(self.imported_until - rules.label_wait, self.until) if has_gap else range(0)


def _first_labels(arrivals: Sequence[Arrival], now: int) -> dict[Partition, int]:
    first: dict[Partition, int] = {}
    for arrival in (arrival for arrival in arrivals if arrival.stream == "labels"):
        record, time, numbers = (
            arrival.decoded.record,
            arrival.decoded.time,
            arrival.records.numbers,
        )
        partitions = np.zeros(len(record)) if numbers is None else numbers[record]
        for event in np.unique(partitions, return_index=True)[1].tolist():
            partition = arrival.records.partition_of(record[event])
            first.setdefault(partition, min(int(time[event]), now))
    return first
