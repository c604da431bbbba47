"""The codes of the names in the job's cells."""

from collections.abc import Iterator, Sequence

import numpy as np

from streameval.core.dictionary import Dictionary, Name
from streameval.core.types import Ints, Mask
from streameval.decoding.categories import encode
from streameval.decoding.text import name_text
from streameval.engine.names import Names
from streameval.flink import families
from streameval.flink.layout import Layout
from streameval.flink.rows import Cell


def codes_of(
    cells: Sequence[Cell], layout: Layout, names: Names, *, is_format_1: bool
) -> Iterator[tuple[int, int]]:
    """The codes of each cell's model version, and of its segment value.

    A name is seen when it predicts, which the timeline's cells of predictions tell. A late label
    must not make a retired version look as if it served.
    """
    delay = layout.settings.rules.shortest_delay
    made_at = np.array([_latest_prediction(cell, delay) for cell in cells], np.int64)
    is_made = (cell.in_timeline and cell.family == families.MADE.name for cell in cells)
    is_dated = np.fromiter(is_made, np.bool_) | is_format_1

    given, place = _cleaned([(cell.model_name, cell.model_version) for cell in cells])
    seen_at = _seen_at(names.models, given, place, made_at, is_dated)
    models, values = names.encode_models(given, place, seen_at), np.zeros(len(cells), np.int64)
    for number, segment in enumerate(layout.segments, 1):
        rows = [row for row, cell in enumerate(cells) if cell.segment == number]
        given, place = _cleaned([(cells[row].segment_value,) for row in rows])
        known = names.segments[segment].values
        seen_at = _seen_at(known, given, place, made_at[rows], is_dated[rows])
        values[rows] = names.encode_values(segment, given, place, seen_at)
    return zip(models.tolist(), values.tolist(), strict=True)


def _latest_prediction(cell: Cell, delay: int) -> int:
    is_delayed = cell.family in families.DATED_BY_OUTCOME and not cell.in_timeline
    return cell.step - delay * is_delayed


def _seen_at(
    known: Dictionary, given: Sequence[Name], place: Ints, made_at: Ints, is_dated: Mask
) -> Ints:
    """For a cell that dates no prediction, a time at which its name has been seen, if any."""
    seen = np.zeros(len(given), np.int64)
    seen[place] = made_at
    seen[place[is_dated]] = made_at[is_dated]
    for index, name in enumerate(given):
        if (code := known.code_of(name)) is not None:
            seen[index] = known.terms[code].last_seen
    return np.where(is_dated, made_at, seen[place])


def _cleaned(names: Sequence[Name]) -> tuple[list[Name], Ints]:
    """The distinct names as the decoder would spell them, and each row's place among them."""
    distinct = encode(names)
    return [tuple(p and name_text(p) for p in name) for name in distinct.values], distinct.codes
