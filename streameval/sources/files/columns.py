"""The columns that an evaluation reads, and where a table has them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto

from streameval.errors import ConfigError
from streameval.sources.files.messages import listed
from streameval.sources.files.opening import File

# Word processors curl quotes and lengthen dashes.
_AS_TYPED = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")


class Use(Flag):
    """What a column is read for. A CSV file has no types, so this decides what its cells mean."""

    TEXT = auto()
    """An id, or compared with text: never respelled."""
    NAME = auto()
    """A model, version or segment value."""
    NUMBER = auto()
    """May have a decimal comma, and thousands separators."""
    MONEY = auto()
    """A number that may also have a currency."""
    CLASS = auto()
    """One class, or a 0/1 vector that marks it."""
    LIST = auto()
    """Several classes, in brackets or parted by `;`, `|` or `,`."""
    VALUE = auto()
    """Needed as the number, boolean, list or object that it spells."""
    TIME = auto()
    """May be a date with the year last."""
    BOOLEAN = auto()
    """Tested as a condition: a boolean if it spells one, and else text."""


@dataclass(frozen=True)
class RequiredColumns:
    """The columns that paths read from a table."""

    uses: Mapping[str, Use]
    """By column name."""
    required: Sequence[Sequence[str]]
    """A table must have at least one name of each group."""
    everything: bool = False
    """Whether some path reads a row as a whole."""
    optional: Collection[str] = ()
    """The names in `uses` that a table seldom has, and that do not tell which row is its header."""

    def locate(self, header: Sequence[str], file: File) -> dict[str, int]:
        """Each name's position. Raises `ConfigError` for one that is missing or ambiguous."""
        plain = list(map(plain_name, header))
        found = {name: i for i, name in enumerate(header) if name and self.everything}
        for name in self.uses:
            alike = [i for i, other in enumerate(plain) if other == plain_name(name)]
            candidates = [i for i in alike if header[i] == name] or alike
            if len(candidates) > 1 and name not in self.optional:
                raise ConfigError(
                    f"{file.name}: {name!r} could be any of the columns "
                    f"{listed([header[i] for i in candidates])}; rename all but one"
                )
            if candidates:
                found[name] = candidates[0]
        present = found.keys() | self.constants(file, found)
        missing = [group[0] for group in self.required if present.isdisjoint(group)]
        if missing:
            raise ConfigError(
                f"{file.name} has no column {listed(list(dict.fromkeys(missing)))}; "
                f"it has {listed([name for name in header if name]) or 'none'}"
            )
        return found

    def constants(self, file: File, found: Collection[str]) -> dict[str, str]:
        """The needed columns that the file lacks, and that the names of its folders give."""
        values = {plain_name(name): text for name, text in file.partition_values.items()}
        lacking = (name for name in self.uses if name not in found)
        return {name: values[plain_name(name)] for name in lacking if plain_name(name) in values}

    def count_in(self, header: Sequence[str]) -> int:
        return len({*map(plain_name, self.expected)} & {*map(plain_name, header)})

    @property
    def expected(self) -> list[str]:
        return [name for name in self.uses if name not in self.optional]


def plain_name(name: str) -> str:
    """A column's name without the differences that people do not mean.

    >>> plain_name(" Risk Score ") == plain_name("risk_score")
    True
    """
    typed = unicodedata.normalize("NFKC", name).translate(_AS_TYPED)
    return re.sub(r"[\s_]+", "_", typed.casefold().strip())
