"""Why a value cannot be used, and the account of what became of each record."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from streameval.core.types import Ints
from streameval.decoding.columns import Handling, Reason, Rejection, Remark

Result = TypeVar("Result")
MAX_EXAMPLES = 1000
MAX_ITEMS = 1_000_000
"""List items and object members that one record may have built. Each takes up to 200 bytes."""


class MissingError(ValueError):
    """A value is null or empty."""


class TooLargeError(ValueError):
    """A value is past a limit."""


class TooManyItemsError(TooLargeError):
    """A value has more list items and members than may be built."""

    def __init__(self, message: str = f"holds over {MAX_ITEMS:,} items") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Fault:
    """Stands in a column for a value that could not be had. It never quotes the payload."""

    cause: str
    reason: Reason | None = None
    """None leaves it to the field: a score's fault is `bad_score`."""
    is_ambiguous: bool = False

    @property
    def is_missing(self) -> bool:
        return self.reason is Reason.MISSING_FIELD

    @classmethod
    def of(cls, error: ValueError) -> "Fault":
        if isinstance(error, MissingError):
            return cls(str(error), Reason.MISSING_FIELD)
        return cls(str(error), Reason.TOO_LARGE if isinstance(error, TooLargeError) else None)


Faults = dict[int, Fault]
"""By position in a column."""


def convert_each(
    values: Sequence[Any], convert: Callable[[Any], Result], filler: Result
) -> tuple[list[Result], Faults]:
    """The careful route. Where `convert` raises ValueError, the result is `filler` and a fault."""
    results: list[Result] = []
    faults: Faults = {}
    previous, result, fault = object(), filler, None
    for position, value in enumerate(values):
        # The rows of a record share its fields, which may be large: convert those once.
        if value is not previous:
            previous, result, fault = value, filler, None
            if type(value) is Fault:
                fault = value
            else:
                try:
                    result = convert(value)
                except ValueError as error:
                    fault = Fault.of(error)
        results.append(result)
        if fault:
            faults[position] = fault
    return results, faults


def wrong_type(value: object, expected: str) -> ValueError:
    if value is None:
        return MissingError("is null or absent")
    kinds = {bool: "a boolean", str: "text", list: "a list", dict: "an object"}
    kind = "a number" if type(value) in (int, float) else kinds.get(type(value))
    return ValueError(f"is {kind or f'of type {type(value).__name__}'}, not {expected}")


@dataclass
class Losses:
    """The records and rows that gave no event, and the values that their events do without."""

    skipped: int = 0
    rejected: Counter[Reason] = field(default_factory=Counter)
    examples: list[Rejection] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict)

    def ignore(self, record: Ints, faults: Mapping[int, Fault], key: str, what: str) -> None:
        """Remarks on each kind of fault in a field that its events can do without."""
        first = {faults[position]: position for position in sorted(faults, reverse=True)}
        for fault, count in Counter(faults.values()).items():
            handling = Handling.AMBIGUOUS if fault.is_ambiguous else Handling.IGNORED
            cause = f"{what} {fault.cause}"
            self.remarks.append(Remark(key, handling, cause, int(record[first[fault]]), count))

    def reject(self, record: Ints, faults: Mapping[int, Fault], what: str, default: Reason) -> None:
        """Counts faults as rejections. `record` is by position, and `what` starts each cause."""
        for position, fault in faults.items():
            reason = fault.reason or default
            self.rejected[reason] += 1
            # The first of each reason is kept in any case, since it is what gets logged.
            if len(self.examples) < MAX_EXAMPLES or self.rejected[reason] == 1:
                cause = f"{what} {fault.cause}"
                self.examples.append(Rejection(int(record[position]), reason, cause))
