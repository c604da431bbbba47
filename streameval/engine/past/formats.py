"""Tables as CSV, Parquet and rows of plain values."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from streameval.config.values import instant_text
from streameval.core.types import Array
from streameval.engine.past.table import TIME_COLUMNS, Table
from streameval.errors import ConfigError, StreamevalError

_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_AT_ONCE = 5000
"""Other threads get their turn between two pieces."""


def rows_of(table: Table, as_time: Callable[[int], object]) -> Iterator[Sequence[object]]:
    """Whole numbers are written as such, and an undefined one is None."""
    as_time = cache(as_time)

    def values(name: str, column: Array) -> list[object]:
        if name in TIME_COLUMNS:
            return [*map(as_time, column.tolist())]
        if column.dtype == object:
            return [*column]
        return [None if n != n else int(n) if n.is_integer() else n for n in column.tolist()]

    for start in range(0, len(table["start"]), _ROWS_AT_ONCE):
        piece = (values(name, all_[start : start + _ROWS_AT_ONCE]) for name, all_ in table.items())
        yield from zip(*piece, strict=True)


def csv_of(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """With a byte order mark, without which Excel does not take it for UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, header))
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> object:
    """A spreadsheet shows what follows an apostrophe, and does not run it."""
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell


def as_csv(table: Table) -> bytes:
    return csv_of([*table], rows_of(table, instant_text))


def as_parquet(table: Table) -> bytes:
    """Times are timestamps in UTC, and an undefined number is null."""
    import duckdb  # It is slow to import, and the service seldom needs it.

    def selected(place: int, name: str) -> str:
        kind = "VARCHAR" if table[name].dtype == object else "DOUBLE"
        kind = "TIMESTAMPTZ" if name in TIME_COLUMNS else kind
        quoted = name.replace('"', '""')
        return f'c{place}::{kind} AS "{quoted}"'

    def scanned(name: str) -> Array:
        column = np.ascontiguousarray(table[name])
        if name in TIME_COLUMNS:
            return column.astype("datetime64[us]")
        return column.astype(str) if column.dtype == object else column

    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "threads": 1,
    }
    with TemporaryDirectory(prefix="streameval-") as folder, duckdb.connect(config=settings) as db:
        db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        db.register("timeline", {f"c{place}": scanned(name) for place, name in enumerate(table)})
        columns = ", ".join(selected(place, name) for place, name in enumerate(table))
        file = Path(folder) / "timeline.parquet"
        db.sql(f"SELECT {columns} FROM timeline").write_parquet(str(file))
        return file.read_bytes()


WRITERS = {"csv": as_csv, "parquet": as_parquet}


def writer_for(file: Path, option: str) -> Callable[[Table], bytes]:
    """By the file's ending. Raises `ConfigError` for another ending, or a missing folder."""
    if (writer := WRITERS.get(file.suffix.lower().removeprefix("."))) is None:
        raise ConfigError(f"{option} {str(file)!r}: give a name that ends in .csv or .parquet")
    if file.is_dir() or not file.parent.is_dir():
        raise ConfigError(f"{option} {str(file)!r}: give a file in a folder that exists")
    return writer


def write_whole(file: Path, content: bytes) -> None:
    """An earlier export stays as it was until the new one is complete."""
    draft = file.with_name(f".streameval-{os.getpid()}.partial")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise StreamevalError(f"cannot write {str(file)!r}: {error.strerror}") from None
