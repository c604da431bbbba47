"""One stream's newest records, as the service would read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

from streameval.config.evaluation import Evaluation, StreamName
from streameval.config.labels import label_text
from streameval.config.root import Config
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.types import MILLISECOND
from streameval.decoding.columns import Reason, Rejection
from streameval.decoding.decoder import Decoder
from streameval.decoding.explanation import Explanation
from streameval.decoding.plan import Plan, StreamSpec
from streameval.decoding.text import scalar_text
from streameval.decoding.times import parse_time
from streameval.engine.admission import CAUSES, Arrival
from streameval.sources.kafka import TopicStats
from streameval.sources.protocol import Partition, Records

MAX_EVENTS = 20_000
"""Explaining is slow, and with `rows` a few records can hold millions of events."""
_SHORTEST_HISTORY_S = 30
"""A topic that was filled in one burst says nothing about its rate."""


@dataclass(frozen=True)
class TopicSample:
    batches: Sequence[Records]
    stats: TopicStats
    whole: bool
    """The topic has no other records."""


@dataclass(frozen=True)
class Entry:
    """An event, or a record that gave none."""

    partition: Partition
    offset: int
    envelope: dict[str, Any]
    fields: dict[str, Any]
    rejection: Rejection | None
    skipped: bool
    time: int
    """Known only for an accepted event."""

    @property
    def place(self) -> str:
        return f"{self.partition.topic}[{self.partition.number}]@{self.offset}"

    @property
    def lag(self) -> int | None:
        """How long after its own time the event was written to Kafka."""
        written = self.envelope["timestamp"]
        return None if written is None else written * MILLISECOND - self.time


class StreamSample:
    """Raises `UnavailableError` when a Schema Registry is down."""

    def __init__(
        self,
        config: Config,
        evaluation: str,
        name: StreamName,
        topics: Mapping[str, TopicSample],
        now: int,
    ) -> None:
        self.name, self.now = name, now
        self.evaluation: Evaluation = config.evaluations[evaluation]
        self.settings = self.evaluation.streams[name]
        spec = StreamSpec.of(config, evaluation, name)
        self.plan = Plan(spec)
        self.topics = {topic: topics[topic] for topic in self.settings.topic}

        decoder = Decoder(spec)
        sampled = [batch for topic in self.topics.values() for batch in topic.batches]
        batches = _affordable(sampled, Decoder(spec))
        self.records = sum(map(len, batches))
        self.whole = batches is sampled and all(topic.whole for topic in self.topics.values())
        self.arrivals = [Arrival(name, batch, decoder.decode(batch)) for batch in batches]
        self.entries = [self._entry(batch, e) for batch in batches for e in decoder.explain(batch)]

    @cached_property
    def accepted(self) -> list[Entry]:
        """Oldest first."""
        entries = (entry for entry in self.entries if not (entry.rejection or entry.skipped))
        return sorted(entries, key=lambda entry: entry.time)

    @cached_property
    def events(self) -> list[Entry]:
        """Those whose fields were read, whether or not they could be used."""
        return [entry for entry in self.entries if entry.fields]

    @property
    def events_per_second(self) -> float | None:
        """Each topic's recent rate, times the events that its sampled records gave."""
        rate = 0.0
        for name, topic in self.topics.items():
            if events := sum(entry.partition.topic == name for entry in self.accepted):
                recent = topic.stats.records_per_second
                if not recent or topic.stats.records / recent < _SHORTEST_HISTORY_S:
                    return None
                batches = (a.records for a in self.arrivals if a.records.partition.topic == name)
                rate += recent * events / sum(map(len, batches))
        return rate

    def labels(self) -> Iterator[str]:
        return map(label_of, self.accepted)

    def _entry(self, batch: Records, seen: Explanation) -> Entry:
        rejection, time = seen.rejection, 0
        if not (rejection or seen.skipped):
            time = parse_time(seen.fields["time"], self.plan.time_unit)
            if time > self.now + CLOCK_TOLERANCE:
                cause = f"{self.plan.fields['time']} is {CAUSES[Reason.FUTURE]}"
                rejection = Rejection(seen.record, Reason.FUTURE, cause)
        place = batch.partition, batch.offsets[seen.record]
        return Entry(*place, seen.envelope, seen.fields, rejection, seen.skipped, time)


def label_of(entry: Entry) -> str:
    return label_text(scalar_text(entry.fields["label"]))


def _affordable(batches: list[Records], decoder: Decoder) -> list[Records]:
    decoded = map(decoder.decode, batches)
    events = sum(len(columns.time) + columns.rejected.total() for columns in decoded)
    if events <= MAX_EVENTS:
        return batches
    return [batch.part(-ceil(len(batch) * MAX_EVENTS / events)) for batch in batches]
