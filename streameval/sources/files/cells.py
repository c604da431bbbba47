"""What the cells of a delimited file mean."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from streameval.errors import StreamevalError
from streameval.sources.files.columns import Use
from streameval.sources.files.dates import Dates
from streameval.sources.literals import spelled_list, spelled_value
from streameval.sources.money import AmbiguousError, CurrencyError, MoneyColumn
from streameval.sources.rows import TableRows

_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+(?:[eE][-+]?\d+)?(?:[ \xa0\u202f]?%)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_SPACES = " \xa0\u202f"
_GROUPED = re.compile(
    rf"([-+]?[1-9]\d{{0,2}})([,.'{_SPACES}])(\d{{3}}(?:\2\d{{3}})*)(?!\2)([.,]\d+)?"
)
_BOOLEANS = {"TRUE": "true", "True": "true", "FALSE": "false", "False": "false"}
_NUMERIC = Use.NUMBER | Use.MONEY | Use.VALUE
_MOST_REMEMBERED = 10_000
"""Classes that have a comma in their name."""
_TRUTHS = {"true": True, "t": True, "false": False, "f": False}
_ONE_HOT = re.compile(r"[\[{(] *[01](\.0*)?([, ]+[01](\.0*)?)++ *[\]})]")


class Cells:
    """Turns one file's cells into values, with the decimal mark of its unambiguous numbers."""

    def __init__(self, uses: Mapping[str, Use], file: str) -> None:
        self._uses, self._file = uses, file
        self._marks: set[str] = set()
        self._thousands_separators: set[str] = set()
        self._dates = Dates()
        self._with_commas: set[str] = set()
        self._money = {name: MoneyColumn() for name, use in uses.items() if Use.MONEY in use}

    def table(self, columns: Mapping[str, list[str]], lines: Sequence[int]) -> TableRows:
        """An empty cell is null."""
        texts = dict(columns)
        numeric = [name for name in texts if self._use(name) & _NUMERIC]
        for name in texts:
            if Use.TIME in self._use(name):
                texts[name] = self._dates.as_iso(texts[name])
        if "," in self._marks or any(self._is_local(name, texts[name]) for name in numeric):
            for name in numeric:
                self._learn_marks(texts[name])
            for name in (name for name in numeric if name not in self._money):
                cells = zip(texts[name], lines, strict=True)
                texts[name] = [self._with_point(cell, name, line) for cell, line in cells]
        elif not self._marks:
            self._learn_marks([cell for name in numeric for cell in texts[name][:1000]])
        for name in (name for name in numeric if not self._marks and name not in self._money):
            self._refuse_padded_thousands(texts[name], name, lines)
        for name in self._money.keys() & numeric:
            if self._money[name].learn(texts[name]):
                cells = zip(texts[name], lines, strict=True)
                texts[name] = [self._amount(cell, name, line) for cell, line in cells]
        values = self._lists({name: texts[name] for name in texts if Use.LIST in self._use(name)})
        values |= {name: _values(texts[name], self._use(name)) for name in texts.keys() - values}
        return TableRows({name: values[name] for name in texts}, len(lines))

    def _lists(self, columns: Mapping[str, list[str]]) -> dict[str, Sequence[Any]]:
        """The classes that each cell lists. One that cannot be read stays text, and is rejected.

        A comma parts no cell that another cell shows to be one class.
        """
        lists: dict[str, Any] = {"": None}
        for cell in set().union(*columns.values()) - {""}:
            with suppress(ValueError):
                lists[cell] = spelled_list(cell)
        items = (item for own in lists.values() for item in own or () if isinstance(item, str))
        if len(self._with_commas) < _MOST_REMEMBERED:
            self._with_commas.update(item for item in items if "," in item)
        lists |= {item: [item] for item in self._with_commas & lists.keys()}
        return {name: [*map(lists.get, cells, cells)] for name, cells in columns.items()}

    def _use(self, name: str) -> Use:
        use = self._uses.get(name, Use.TEXT)
        return use if Use.VALUE in use or Use.TEXT not in use else Use.TEXT

    def _is_local(self, name: str, cells: Sequence[str]) -> bool:
        """Whether a column may have numbers that are not spelled as programs spell them."""
        text = "".join(cells)
        signs = "," if Use.TIME in self._use(name) else f",'{_SPACES}"
        present = "".join(sign for sign in (*signs, *self._thousands_separators) if sign in text)
        return bool(present and re.search(rf"[{present}]\d", text))

    def _learn_marks(self, cells: Sequence[str]) -> None:
        numbers = filter(None, map(_DECIMAL.fullmatch, cells))
        self._marks.update(n[1] for n in numbers if not _MAYBE_THOUSANDS.fullmatch(n[0]))
        grouped = filter(None, map(_GROUPED.fullmatch, cells))
        self._thousands_separators.update(
            n[2] for n in grouped if not _MAYBE_THOUSANDS.fullmatch(n[0])
        )

    def _with_point(self, cell: str, name: str, line: int) -> str:
        grouped = _GROUPED.fullmatch(cell)
        if grouped and grouped[2] in self._thousands_separators - self._marks:
            return cell.replace(grouped[2], "").replace(",", ".")
        if not (number := _DECIMAL.fullmatch(cell)):
            return cell
        if (self._marks or {"."}) != {number[1]} and _MAYBE_THOUSANDS.fullmatch(cell):
            whole, fraction = cell.replace(number[1], ""), cell.replace(",", ".")
            raise self._ambiguous(cell, name, line, whole, fraction)
        return cell.replace(",", ".")

    def _refuse_padded_thousands(self, cells: list[str], name: str, lines: Sequence[int]) -> None:
        """Whoever writes 80 for a whole number does not write 1.250 for 1.25."""
        if "." in "".join(cells) and any(cell.isdigit() and cell != "0" for cell in cells):
            self._learn_marks(cells)
            for cell, line in zip(cells, lines, strict=True) if not self._marks else ():
                if cell.endswith("0") and "." in cell and _MAYBE_THOUSANDS.fullmatch(cell):
                    raise self._ambiguous(cell, name, line, cell.replace(".", ""), cell)

    def _amount(self, cell: str, name: str, line: int) -> str:
        column = self._money[name]
        try:
            number = column.read(cell, self._marks)
        except AmbiguousError as error:
            raise self._ambiguous(cell, name, line, *error.args) from None
        except CurrencyError as error:
            place = f"{self._file}, line {line}: {cell} in column {name!r}"
            raise StreamevalError(f"{place} {error}") from None
        if number == cell and not _MAYBE_THOUSANDS.fullmatch(number):
            return cell
        # A fourth decimal tells the decoder that these three are no thousands.
        number += "0" * bool(_MAYBE_THOUSANDS.fullmatch(number))
        # It also holds each file to the currency of the others.
        return f"{number} {column.currency}".strip() if self._use(name) is Use.MONEY else number

    def _ambiguous(
        self, cell: str, name: str, line: int, whole: str, fraction: str
    ) -> StreamevalError:
        return StreamevalError(
            f"{self._file}, line {line}: {cell} in column {name!r} could be {whole} or "
            f"{float(fraction):g}; write it as {whole} or {fraction}0, and all numbers with one "
            "decimal mark and no thousands separator"
        )


def _values(cells: list[str], use: Use) -> Sequence[Any]:
    if use & (Use.NAME | Use.VALUE | Use.BOOLEAN) and not _BOOLEANS.keys().isdisjoint(cells):
        cells = list(map(_BOOLEANS.get, cells, cells))
    # PostgreSQL writes booleans as t and f, but a column that is compared with text has none.
    truths = {} if Use.TEXT in use else _TRUTHS
    if Use.VALUE in use:
        return [truths[cell] if cell in truths else spelled_value(cell) for cell in cells]
    if Use.BOOLEAN in use:
        return [truths.get(cell, cell or None) for cell in cells]
    if Use.CLASS in use and (vectors := [*filter(_ONE_HOT.fullmatch, set(cells))]):
        values = {cell: spelled_value(cell) for cell in vectors}
        return [values.get(cell, cell or None) for cell in cells]
    return cells if all(cells) else [cell or None for cell in cells]
