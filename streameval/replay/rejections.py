"""Rejected rows, summed up for the person who has the file open."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from streameval.decoding.columns import Handling, Reason, Rejection
from streameval.engine.admission import Arrival
from streameval.engine.findings.remarks import Remarks
from streameval.errors import StreamevalError
from streameval.sources.files.chunks import Unreadable
from streameval.sources.files.json_lines import keys_of
from streameval.sources.files.messages import listed, printable
from streameval.sources.files.opening import File
from streameval.sources.protocol import Partition


class _Group(NamedTuple):
    given: str
    stream: str
    reason: Reason


class _Example(NamedTuple):
    partition: Partition
    line: int
    cause: str


class RejectedRows:
    """An `OnRejection` that keeps the count and the first line of each kind, in place of a log."""

    def __init__(self, file_of: Callable[[Partition], File], *, already_joined: bool) -> None:
        self._file_of, self._already_joined = file_of, already_joined
        self._counts = Counter[_Group]()
        self._examples: dict[_Group, _Example] = {}

    def __call__(
        self,
        arrival: Arrival,
        counts: Counter[Reason],
        examples: Sequence[Rejection],
        totals: Mapping[str, int],
    ) -> None:
        partition = arrival.records.partition
        file = self._file_of(partition)
        for reason, count in counts.items():
            self._counts[_Group(file.given, arrival.stream, reason)] += count
        for record, reason, cause in examples:
            example = _Example(partition, arrival.records.offsets[record], cause)
            group = _Group(file.given, arrival.stream, reason)
            known = self._examples.setdefault(group, example)
            if self._file_of(known.partition) == file and example.line < known.line:
                self._examples[group] = example

    def summary(self) -> Iterator[str]:
        for group, count in self._counts.items():
            given, stream, reason = group
            rows = f"{count:,} {'row' if self._already_joined else stream.removesuffix('s')}"
            text = f"{given}: rejected {rows}{'s' * (count > 1)} as {reason}"
            if example := self._examples.get(group):
                file = self._file_of(example.partition)
                place = f"{file.unit} {example.line}" + f" of {file.name}" * (file.name != given)
                text += f"{', first' * (count > 1)} at {place}: {example.cause}"
            yield text


class FileRemarks(Remarks):
    """The remarks on the rows of files. A value that has two meanings stops the command."""

    def __init__(self, file_of: Callable[[Partition], File]) -> None:
        super().__init__(self._line_of)
        self._file_of = file_of

    def add(self, arrival: Arrival) -> None:
        for remark in arrival.decoded.remarks:
            if remark.handling is Handling.AMBIGUOUS and remark.record is not None:
                place = self._line_of(arrival, remark.record)
                raise StreamevalError(printable(f"{place}: {remark.cause}"))
        super().add(arrival)

    def _line_of(self, arrival: Arrival, record: int) -> str:
        file = self._file_of(arrival.records.partition)
        return f"{file.name}, {file.unit} {arrival.records.offsets[record]}"


def with_full_causes(arrival: Arrival) -> Arrival:
    """Adds to each rejection's cause what only its record can tell."""
    rejections = [
        rejection._replace(
            cause=_in_full(rejection.cause, arrival.records.values[rejection.record])
        )
        for rejection in arrival.decoded.rejections
    ]
    return replace(arrival, decoded=replace(arrival.decoded, rejections=rejections))


def _in_full(cause: str, value: object) -> str:
    if isinstance(value, Unreadable):
        return value.cause
    if isinstance(value, bytes) and cause.endswith("absent") and (keys := keys_of(value)):
        return f"{cause}; the value has {listed(keys)}"
    return cause
