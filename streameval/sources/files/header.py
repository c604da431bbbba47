"""The header of a delimited file: where it is, and what it says of the rows below it."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any, NamedTuple

from streameval.sources.files.columns import RequiredColumns
from streameval.sources.files.opening import File

_SEPARATORS = (",;\t|", ";\t|")
_WITHIN_LINES = 100
_WITHIN_CHARACTERS = 2**20
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 5, 2000


class Header(NamedTuple):
    """The row of column names."""

    line: int
    """Its last, if a name has a line break in it."""
    separator: str
    cells: list[str]
    has_row_names: bool = False
    """Whether each row starts with a cell that has no name, as R's `write.table` writes it."""

    @property
    def names(self) -> list[str]:
        """One for each cell of a row."""
        return [""] * self.has_row_names + [cell.strip() for cell in self.cells]


def find_header(file: File, needs: RequiredColumns, longest: int) -> Header | None:
    """The row that has the most of the needed names. None for an empty file."""
    with file.lines(longest) as lines:
        top = []
        for line in islice(lines, _WITHIN_LINES):
            top.append(line)
            if lines.characters > _WITHIN_CHARACTERS:
                break
    best, best_rank = None, (0, False)
    for header in _candidates(top, needs):
        # With no name found, the first row that has several cells is the one to show.
        rank = (needs.count_in(header.cells), sum(map(bool, header.cells)) > 1)
        if best is None or rank > best_rank:
            best, best_rank = header, rank
        if rank[0] == len(needs.expected):
            break
    return best and best._replace(has_row_names=_has_row_names(best, top[best.line :]))


def csv_reader(lines: Iterable[str], separator: str, *, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split_leniently(line: str, separator: str) -> list[str]:
    """One line's cells, whatever its quotes."""
    with suppress(csv.Error):
        return list(next(csv_reader([line.rstrip("\n")], separator, strict=False)))
    return []


def _candidates(top: list[str], needs: RequiredColumns) -> Iterator[Header]:
    starts = [start for start, line in enumerate(top) if line.strip()]
    for start in starts:
        readings = [_header_at(top, start, separator) for separator in _sniffed(top[start:])]
        yield max(readings, key=lambda h: (needs.count_in(h.cells), len(h.cells)))
    # R separates by spaces, and quotes the names. Without quotes, any title could be a header.
    if starts and '" "' in top[starts[0]]:
        yield _header_at(top, starts[0], " ")


def _sniffed(lines: list[str]) -> list[str]:
    """Guesses at the separator. Rows can mislead the sniffer, and it favours the comma."""
    found = []
    for sample, among in product((lines[:1], lines[:_SNIFFED_LINES]), _SEPARATORS):
        with suppress(csv.Error):
            text = "\n".join(line.strip("\n")[:_SNIFFED_CHARACTERS] for line in sample)
            found.append(csv.Sniffer().sniff(text, among).delimiter)
    return list(dict.fromkeys(found)) or [","]


def _header_at(top: list[str], start: int, separator: str) -> Header:
    reader = csv_reader(top[start:], separator, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return Header(start + 1, separator, split_leniently(top[start], separator))
    return Header(start + reader.line_num, separator, cells)


def _has_row_names(header: Header, below: list[str]) -> bool:
    """Whether every row has one cell too many, and starts with a row number or a quoted name.

    An unquoted decimal comma also gives a cell too many, but then the first cells repeat or are 0.
    """
    lines = [line for line in below if line.strip()]
    rows = [split_leniently(line, header.separator) for line in lines]
    if {*map(len, rows)} != {len(header.cells) + 1} or not any(row[-1].strip() for row in rows):
        return False
    names = {row[0] for row in rows}
    are_numbers = all(name.isdecimal() and name[0] != "0" for name in names)
    return len(names) == len(rows) and (are_numbers or all(line[0] == '"' for line in lines))
