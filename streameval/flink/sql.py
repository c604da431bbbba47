"""Spelling Flink SQL. Text from the configuration enters a job through `quoted` alone."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent

from streameval.errors import ConfigError

TRUE, FALSE, NO_TEXT = "TRUE", "FALSE", "CAST(NULL AS STRING)"


def inexpressible(key: str, why: str) -> ConfigError:
    return ConfigError(f"{key}: a Flink job cannot express this; {why}")


def quoted(text: str) -> str:
    r"""A string literal, on one line.

    >>> print(quoted("it's"), quoted("a\nb"))
    'it''s' U&'a\000ab'
    """
    text = text.replace("'", "''")
    if text.isprintable():
        return f"'{text}'"
    return "U&'{}'".format("".join(map(_escaped, text)))


def string(text: str) -> str:
    """A literal of the type STRING. A bare one has a fixed length, and may be padded."""
    return f"CAST({quoted(text)} AS STRING)"


def _escaped(character: str) -> str:
    if character.isprintable() and character != "\\":
        return character
    return "\\" + character.encode("utf-16-be", "surrogatepass").hex("\\", 2)


def double(number: float) -> str:
    """Without an exponent, the literal would be a DECIMAL.

    >>> double(0.3), double(1e-15)
    ('0.3e0', '1e-15')
    """
    text = repr(float(number))
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def all_of(*conditions: str) -> str:
    needed = [condition for condition in conditions if condition != TRUE]
    return FALSE if FALSE in needed else f"({' AND '.join(needed)})" if needed else TRUE


def any_of(*conditions: str) -> str:
    """
    >>> any_of("a", FALSE, "b"), any_of(FALSE)
    ('(a OR b)', 'FALSE')
    """
    needed = [condition for condition in conditions if condition != FALSE]
    return TRUE if TRUE in needed else f"({' OR '.join(needed)})" if needed else FALSE


def is_one_of(column: str, texts: Iterable[str]) -> str:
    return f"({column} IN ({', '.join(map(quoted, dict.fromkeys(texts)))}))"


def block(lines: Iterable[str], separator: str = ",") -> str:
    """Indented, and on lines of its own."""
    return "\n" + indent(f"{separator}\n".join(lines), "  ") + "\n"


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    return f"CASE{block([*lines, *([f'ELSE {otherwise}'] if otherwise else [])], '')}END"


def table(name: str, columns: Iterable[str], options: Mapping[str, str]) -> str:
    pairs = (f"{quoted(key)} = {quoted(value)}" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE {name} ({block(columns)}) WITH ({block(pairs)});"


def view(name: str, *clauses: str) -> str:
    return f"CREATE TEMPORARY VIEW {name} AS\n" + "\n".join(clauses) + ";"


def select(columns: Iterable[str], source: str) -> str:
    return f"SELECT{block(columns)}FROM {source}"


def unnest(name: str, choices: Mapping[str, Sequence[Mapping[str, str]]]) -> str:
    """A clause that repeats its input for each of some rows, and adds that row's columns.

    They are the rows of the first condition that holds, or else the last ones.
    """
    arrays = {
        test: f"ARRAY[{block(f'ROW({block(row.values())})' for row in rows)}]"
        for test, rows in choices.items()
    }
    *branches, (last, otherwise) = arrays.items()
    chosen = case(branches, otherwise) if branches else otherwise
    return f"CROSS JOIN UNNEST({chosen}) AS {name} ({', '.join(choices[last][0])})"


def staged_view(
    name: str, source: str, stages: Mapping[str, Mapping[str, str]], columns: Iterable[str]
) -> str:
    """Each stage adds columns that are worked out once a row, however many queries read the view.

    Flink inlines a column at each use, and so would parse a record dozens of times. It does not
    merge two projections if that would repeat a random value. Only speed depends on this.
    """
    queries, fence = [], "1"
    for stage, added in stages.items():
        named = [f"{expression} AS {column}" for column, expression in added.items()]
        query = select(["*", *named, f"{fence} * RAND() AS {stage}_fence"], source)
        queries.append(f"{stage} AS ({block([query])})")
        source, fence = stage, f"{stage}_fence * {stage}_fence"
    note = "-- The fences keep Flink from merging the stages, and repeating their work.\n"
    last = select([*columns, f"{fence} AS fence"], source)
    return note + view(name, f"WITH {', '.join(queries)}", last)
