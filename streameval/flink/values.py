"""SQL that reads text as `decoding` does. The text of each value is a column."""

from dataclasses import dataclass

from streameval.flink.sql import FALSE, NO_TEXT, TRUE, block, case, double, quoted

_NUMBER = quoted(r"^\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$")
_PERCENTAGE = quoted(r"^\s*[-+]?(\d+\.?\d*|\.\d+)[ \xA0\x{202F}]?%\s*$")
_PERCENT_SIGN = quoted(r"[ \xA0\x{202F}]?%\s*$")
_FRACTION_OR_POWER = quoted(r"^-?\d+[.E][-+\dE]+$")
_TRIMMED_OR_WHOLE = quoted(r"(?Us)^\s*(-?\d+(?=\.0*\s*$)|(?:.*\S)?)")
ISO_TIME = quoted(
    r"(?i)^\s*(\d{4})-?(\d\d)-?(\d\d)(?:[T ]([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d|60)"
    r"(?:[.,](\d+))?)?)?(?: ?(?:Z|UTC|([-+])(\d\d)(?::?(\d\d))?)(?:\[.+\])?)?)?\s*$"
)
_ISO_PARTS = ("yyyy", "mm", "dd", "hh", "mi", "ss", "fraction", "zone_sign", "zone_hh", "zone_mi")
_TO_MICROSECONDS = {"d": "86400000000", "s": "1000000", "ms": "1000", "us": "1", "ns": "0.001"}
_UNIT_BELOW = {"s": 10**11, "ms": 10**14, "us": 10**17}


@dataclass(frozen=True)
class Value:
    """What a path gives, as pieces of SQL. No condition among them is ever NULL."""

    text: str
    """A string, number or boolean as text. Anything else is NULL."""
    is_string: str = TRUE
    """It may take another look at the document, so it is asked last."""
    composite: str = NO_TEXT
    """A list or an object as JSON. Anything else is NULL."""
    fails: str = FALSE
    """Whether a function or a comparison was given something that it cannot take."""
    known_truth: str | None = None
    roots: frozenset[str] = frozenset()
    depth: int = 0
    """How many stages of columns it needs."""

    @property
    def truth(self) -> str:
        """Whether it is true by JMESPath's rule, in which 0 and the text "false" are."""
        branches = [
            (f"{self.text} IS NULL", f"({self.composite} NOT IN ('[]', '{{}}')) IS TRUE"),
            (f"{self.text} = 'false'", self.is_string),
        ]
        return self.known_truth or case(branches, f"{self.text} <> ''")


def is_blank(column: str) -> str:
    return rf"({column} IS NULL OR NOT REGEXP({column}, '\S'))"


def scalar(source: Value) -> str:
    """One spelling for each number, while strings stay as they are."""
    column = source.text
    if source.is_string == TRUE:
        return column
    value = f"TRY_CAST({column} AS DOUBLE)"
    return case(
        [
            (f"REGEXP({column}, {_FRACTION_OR_POWER}) IS NOT TRUE", column),
            (source.is_string, column),
            (
                f"{value} = FLOOR({value}) AND ABS({value}) < 9e18",
                f"CAST(CAST({value} AS BIGINT) AS STRING)",
            ),
        ],
        f"CAST({value} AS STRING)",
    )


def name(source: Value, default: str) -> str:
    """A model, version or segment value. A list or an object is named by its JSON."""
    branches = [] if source.fails == FALSE else [(source.fails, quoted(default))]
    branches += [(f"{source.text} = ''", quoted(default))] if default else []
    branches.append((f"{source.text} IS NULL", f"COALESCE({source.composite}, {quoted(default)})"))
    return case(branches, scalar(source))


def label(source: Value) -> str:
    # Through upper case, so that ß folds to ss.
    return _extract(f"LOWER(UPPER({scalar(source)}))", _TRIMMED_OR_WHOLE, 1)


def number(column: str, percent_sign: str = "e-2") -> str:
    """`percent_sign` is the text that takes the place of one."""
    plain = f"REGEXP_REPLACE({column}, {_PERCENT_SIGN}, {quoted(percent_sign)})"
    # Java alone would also read 1d and 0x1p-1.
    return case(
        [
            (f"REGEXP({column}, {_NUMBER})", f"TRY_CAST({column} AS DOUBLE)"),
            (f"REGEXP({column}, {_PERCENTAGE})", f"TRY_CAST({plain} AS DOUBLE)"),
        ]
    )


def number_within(column: str, low: float, high: float) -> str:
    """NULL for a number outside the range. The column must hold numbers."""
    return f"CASE WHEN {column} BETWEEN {double(low)} AND {double(high)} THEN {column} END"


def time(column: str, unit: str | None) -> tuple[dict[str, str], str]:
    """Columns that take the text apart, and the microseconds since 1970 that they give.

    They need `ISO_TIME` in the column `iso_time`.
    """
    parts = {"epoch_number": f"CASE WHEN REGEXP({column}, {_NUMBER})\n"}
    parts["epoch_number"] += f"  THEN TRY_CAST(TRIM({column}) AS DECIMAL(29, 9)) END"
    for group, part in enumerate(_ISO_PARTS, 1):
        parts[part] = _extract(column, "iso_time", group)

    by_size = [
        (f"ABS(epoch_number) < {end}", _TO_MICROSECONDS[u]) for u, end in _UNIT_BELOW.items()
    ]
    factor = _TO_MICROSECONDS[unit] if unit else case(by_size, _TO_MICROSECONDS["ns"])
    # Clamped, so that it fits a BIGINT and is still out of range.
    scaled = f"LEAST(GREATEST(FLOOR(epoch_number * {factor}), -{10**16}), {10**16})"

    day = "TRY_CAST(yyyy || '-' || mm || '-' || dd AS DATE)"
    seconds = [
        f"CAST(TIMESTAMPDIFF(DAY, DATE '1970-01-01', {day}) AS BIGINT) * 86400",
        f"{_digits('hh')} * 3600 + {_digits('mi')} * 60 + LEAST({_digits('ss')}, 59)",
        f"IF(COALESCE(zone_sign, '+') = '+', -60, 60) * "
        f"({_digits('zone_hh')} * 60 + {_digits('zone_mi')})",
    ]
    fraction = "CAST(RPAD(COALESCE(fraction, '0'), 6, '0') AS INT)"
    return parts, case(
        [("epoch_number IS NOT NULL", f"CAST({scaled} AS BIGINT)")],
        f"({block(seconds, ' +')}) * 1000000 + {fraction}",
    )


def _extract(text: str, pattern: str, group: int) -> str:
    # REGEXP_EXTRACT would compile the pattern for every row.
    return f"REGEXP_EXTRACT_ALL({text}, {pattern}, {group})[1]"


def _digits(column: str) -> str:
    return f"CAST(COALESCE({column}, '0') AS INT)"
