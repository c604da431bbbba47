"""The small value types that configuration sections share."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)

from streameval.core.types import DAY, HOUR, MILLISECOND, MINUTE, SECOND

_UNITS = {"ms": MILLISECOND, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|[smhdw])\s*")
_LONGEST = 3650 * DAY


class Spell(Protocol):
    """Writes a setting in a message as its user would set it: as a key, or as an option."""

    def __call__(self, key: str, value: object = None) -> str: ...


def as_key(key: str, value: object = None) -> str:
    """The `Spell` of a configuration file.

    >>> as_key("classes"), as_key("task", "multilabel")
    ('`classes`', '`task: multilabel`')
    """
    return f"`{key}`" if value is None else f"`{key}: {value}`"


class Section(BaseModel):
    """Rejects unknown keys, and reads a key with nothing after it as unset."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


def section_in(annotation: object) -> type[Section] | None:
    """The section that a key holds, be it optional or one of many by name."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def parse_duration(text: object) -> int:
    """Microseconds, always a whole number of milliseconds.

    >>> parse_duration("1h30m") == parse_duration("1.5h") == 90 * MINUTE
    True
    """
    spelled = str(text).strip()
    if spelled == "0":
        return 0
    if not 0 < len(spelled) < 50 or _DURATION_PART.sub("", spelled):
        raise ValueError(
            f"{spelled[:50]!r} is not a duration; write a number and s, m, h, d or w, as in 5m"
        )
    total = sum(Decimal(n) * _UNITS[unit] for n, unit in _DURATION_PART.findall(spelled))
    if total % MILLISECOND or total > _LONGEST:
        raise ValueError(f"{text!r} must be whole milliseconds and at most 3650d")
    return int(total)


def format_duration(duration: int) -> str:
    """The largest unit up to days that spells a duration exactly.

    >>> format_duration(90 * MINUTE)
    '90m'
    """
    unit = next(unit for unit in ("d", "h", "m", "s", "ms") if duration % _UNITS[unit] == 0)
    return f"{duration // _UNITS[unit]}{unit}"


def instant_text(time: int) -> str:
    """An instant in RFC 3339.

    >>> instant_text(-1_500_000)
    '1969-12-31T23:59:58.500000Z'
    """
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time)
    return moment.isoformat().replace("+00:00", "Z")


def parse_instant(given: object) -> int:
    """Microseconds, from a date or a time in RFC 3339. With no zone it is in UTC.

    >>> parse_instant("1970-01-02") == parse_instant("1970-01-02T01:00+01:00") == DAY
    True
    """
    # The library takes any character before the hour, and would misread 2026-03-01+01:00.
    text = str(given).strip().upper()
    try:
        moment = datetime.fromisoformat(text if text[10:11] in "T " else "")
    except ValueError:
        raise ValueError(
            f"{str(given)[:50]!r} is not a time; write it as 2026-03-02 or 2026-03-02T14:00Z"
        ) from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


def as_text(given: object) -> object:
    """YAML reads the name 2024 as a number. It does so only where that loses nothing."""
    return str(given) if type(given) in (int, float) else given


def _not_a_boolean(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("expected a number")
    return given


def _local_path(path: Path) -> Path:
    try:
        return path.expanduser()
    except RuntimeError:
        raise ValueError("that home directory is not known; write the whole path") from None


def _not_empty(given: object) -> object:
    # As from a variable that is set to nothing, which would name the working directory.
    if given == "":
        raise ValueError("must not be empty")
    return as_text(given)


class _OrOneItem:
    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> Any:
        several = handler(core)
        return {"anyOf": [several["items"], several]}


Item = TypeVar("Item")
OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(_as_list), _OrOneItem()]
Text = Annotated[str, BeforeValidator(as_text), WithJsonSchema({"type": ["string", "number"]})]
Instant = Annotated[
    int,
    BeforeValidator(parse_instant),
    WithJsonSchema({"type": "string"}),
    PlainSerializer(instant_text),
]
NOT_A_BOOLEAN = BeforeValidator(_not_a_boolean)
"""For numbers, where true would be 1. It goes after their bounds, which the schema then shows."""
LocalPath = Annotated[Path, BeforeValidator(_not_empty), AfterValidator(_local_path)]
Duration = Annotated[
    int,
    BeforeValidator(parse_duration),
    WithJsonSchema({"anyOf": [{"type": "string", "examples": ["5m"]}, {"const": 0}]}),
]
