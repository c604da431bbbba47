"""The records of the counts topic. The job's tables and the saved one are made from these."""

from enum import IntEnum

import msgspec


class Logged(IntEnum):
    """What a prediction itself says was done with it."""

    NOTHING, PASSED, FLAGGED = range(3)


UNSCORED = -1
"""The `score_bin` of predictions that have no score."""


class Stamped(msgspec.Struct):
    """What the key of every format has."""

    fingerprint: str


class Cell(Stamped, tag_field="kind", tag="cell"):
    """A cell's key. An axis that its family does not have is at 0."""

    in_timeline: bool
    family: str
    step: int
    """The end of a step of the windows, or the start of the timeline's step of the prediction."""
    known: int
    """In the timeline, the start of the step in which it became known."""
    age: int
    """In the timeline, the band of the label's age. For first labels, the bin of their delay."""
    model_name: str
    model_version: str
    segment: int
    """0 for the whole, else the segment's place in order of name."""
    segment_value: str
    score_bin: int
    logged: int
    positive: bool


class Sums(msgspec.Struct):
    """A cell's value. A tombstone stands for zeros, as does a value with no cases."""

    cases: int
    weight: float
    squared_weight: float
    measure_1: float
    measure_2: float
    measure_3: float


class Format1Cell(Stamped, tag_field="kind", tag="counts"):
    """The key of a job of the first format, which counts only the windows' outcomes."""

    step_end: int
    model_name: str
    model_version: str
    segment: int
    segment_value: str
    positive: bool
    score_bin: int

    def upgraded(self) -> Cell:
        own = msgspec.structs.asdict(self)
        own["step"] = own.pop("step_end")
        return Cell(in_timeline=False, family="outcomes", known=0, age=0, logged=0, **own)


class Format1Sums(msgspec.Struct):
    outcomes: int
    score: float
    log_loss: float
    squared_error: float

    def upgraded(self) -> Sums:
        count = self.outcomes
        return Sums(
            count, float(count), float(count), self.score, self.log_loss, self.squared_error
        )


class Origin(Stamped, tag_field="kind", tag="progress"):
    stream_name: str
    topic: str
    partition: int
    verdict: str


class Extent(msgspec.Struct):
    """An origin's value."""

    records: int
    earliest_event: int | None
    newest_event: int | None
    newest_written: int | None
    """The newest Kafka timestamp."""
    read_at: int
    """The job's clock when it read the last of them."""
    first_offset: int | None = None
    last_offset: int | None = None


decode_stamp = msgspec.json.Decoder(Stamped).decode
decode_key = msgspec.json.Decoder(Cell | Format1Cell | Origin).decode
decode_sums = msgspec.json.Decoder(Sums).decode
decode_format_1_sums = msgspec.json.Decoder(Format1Sums).decode
decode_extent = msgspec.json.Decoder(Extent).decode
