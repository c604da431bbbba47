"""The decoders' remarks, summed up: values that were ignored, and values that are in doubt."""

from collections import Counter
from collections.abc import Callable, Iterator

from streameval.decoding.columns import Handling, Remark
from streameval.engine.admission import Arrival
from streameval.engine.problems.problem import Finding

_MOST_KINDS = 20
_WITHOUT = {
    "amount": "count in all but the metrics by amount",
    "score": "count by their decision, and not in curves or at other thresholds",
    "scores": "count by their decision, and not in curves or at other thresholds",
    "entity": "count as if they had no entity",
}
_WITHOUT_SEGMENT = "count under __missing__"

PlaceOf = Callable[[Arrival, int], str]
"""Says where a record is, given its index."""


class Remarks:
    """Keeps the number of events and the first place of each kind of remark."""

    def __init__(self, place_of: PlaceOf) -> None:
        self._place_of = place_of
        self._events = Counter[Remark]()
        self._places: dict[Remark, str] = {}

    def add(self, arrival: Arrival) -> None:
        for remark in arrival.decoded.remarks:
            kind = remark._replace(record=None, events=0)
            if kind in self._events or len(self._events) < _MOST_KINDS:
                self._events[kind] += remark.events
                if remark.record is not None and kind not in self._places:
                    self._places[kind] = self._place_of(arrival, remark.record)

    def findings(self) -> Iterator[Finding]:
        for kind, events in self._events.items():
            message = kind.cause
            if kind.handling is not Handling.DOUBTED:
                effect = _WITHOUT.get(kind.field, _WITHOUT_SEGMENT)
                where = f"{events:,} events, first" if events > 1 else "1 event,"
                message += (
                    f". It is ignored in {where} at {self._places[kind]}; such events {effect}"
                )
            yield Finding(kind.field, message)


def offset_of(arrival: Arrival, record: int) -> str:
    """The `PlaceOf` of Kafka's records."""
    topic, number = arrival.records.partition_of(record)
    return f"{topic}[{number}]@{arrival.records.offsets[record]}"
