"""The table of input fields: each key of a stream that names a path to one value of an event."""

from collections.abc import Callable
from dataclasses import dataclass

from streameval.config.streams import Stream
from streameval.core.types import Array
from streameval.decoding.columns import Reason
from streameval.decoding.faults import Fault, Faults
from streameval.decoding.frame import Column
from streameval.decoding.ids import entity_column
from streameval.decoding.numbers import number_column
from streameval.sources.files.columns import Use

MAX_WEIGHT = 1e9


@dataclass(frozen=True)
class InputField:
    use: Use
    """How to read its cells in a CSV file, which has no types."""
    reason: Reason = Reason.MISSING_FIELD
    """What an event with a bad value is rejected as."""
    to_column: Callable[[Column], tuple[Array, Faults]] | None = None
    """Gives the event column that is named after the key, and its values' faults.

    None for a field whose meaning depends on other settings, which `FieldReader` reads itself.
    """
    is_undoable: bool = False
    """Whether it is still read for the grace after its key is removed, so that the edit can be
    undone. Reading it must then change no count of a configuration that lacks it."""
    is_optional: bool = False
    """Whether an event with a bad value still counts, for all that does not need the field."""


def _weights(values: Column) -> tuple[Array, Faults]:
    weights, faults = number_column(values, 0, MAX_WEIGHT)
    return weights, {position: Fault(fault.cause) for position, fault in faults.items()}


INPUT_FIELDS = {
    "time": InputField(Use.NUMBER | Use.TIME, Reason.BAD_TIME),
    "label": InputField(Use.NUMBER, Reason.BAD_LABEL),
    "weight": InputField(Use.NUMBER, Reason.BAD_WEIGHT, _weights),
    "amount": InputField(Use.MONEY, Reason.BAD_AMOUNT, is_undoable=True, is_optional=True),
    "score": InputField(Use.NUMBER, Reason.BAD_SCORE, is_undoable=True),
    "model": InputField(Use.NAME),
    "version": InputField(Use.NAME),
    "decision": InputField(Use.NUMBER, Reason.BAD_DECISION, is_undoable=True),
    "threshold": InputField(Use.NUMBER, Reason.BAD_DECISION, is_undoable=True),
    "outcome_weight": InputField(Use.NUMBER, Reason.BAD_WEIGHT, _weights),
    "scores": InputField(Use.VALUE, Reason.BAD_SCORE),
    "entity": InputField(Use.TEXT, to_column=entity_column, is_undoable=True, is_optional=True),
}


def paths_of(stream: Stream) -> dict[str, str]:
    """The path of each input field that a stream has, by its key."""
    paths = {key: getattr(stream, key, None) for key in INPUT_FIELDS}
    paths["score"] = getattr(stream, "score_path", None)
    return {key: path for key, path in paths.items() if path is not None}
