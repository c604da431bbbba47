"""Where a table has what the options name, and what its first rows say of the classes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

from streameval.config.labels import label_text
from streameval.config.root import Limits
from streameval.decoding.class_columns import stems
from streameval.decoding.class_lists import ITEM_NAME_KEYS, NAME_KEYS, is_flag_vector, names_scores
from streameval.decoding.json_values import parse_json
from streameval.decoding.text import name_text
from streameval.errors import ConfigError
from streameval.replay.options import EvaluateOptions, Layout, column_path
from streameval.sources.files.columns import RequiredColumns, Use, plain_name
from streameval.sources.files.json_lines import locate_keys
from streameval.sources.files.messages import listed
from streameval.sources.files.opening import File, Kind
from streameval.sources.files.reading import has_column, read_values
from streameval.sources.literals import spelled_list, spelled_value
from streameval.sources.protocol import Partition

LONGEST = Limits().max_record_bytes
_FIRST_ROWS = 200
_MOST_COLUMNS = 100
"""As many as can be searched or named as left out."""
_STEP = re.compile(r"\[(-?\d{1,9})]|\.([^.\[\]]+)")
_WITHIN_A_COLUMN = re.compile(rf"([^.\[\]]+)((?:{_STEP.pattern})+)")

_Steps = tuple[str | int, ...]


class FileLayout(Layout):
    """The layout of one file. It reads the first rows only for several classes, or to explain."""

    def __init__(self, options: EvaluateOptions, file: File) -> None:
        super().__init__(options)
        self._file = file
        self._steps, self._has = cache(self._find), cache(lambda n: has_column(file, n, LONGEST))
        self._rows: list[Mapping[str, Any]] = []
        self._names: dict[str, _Steps] = {}
        """For a column with lists of scores, the column that names their items."""
        if options.task != "binary" or options.explain:
            self._rows = [*self._first_rows()]
        if options.task != "binary":
            for column in options.class_scores:
                self._find_names(column)
            self.classes = options.classes or self._inferred_classes()

    @property
    def notes(self) -> Iterator[str]:
        for column, steps in self._names.items():
            yield f"the scores in {column!r} go to the classes that {steps[-1]!r} names in each row"

    def path(self, column: str) -> str:
        return column_path(*self._steps(column))

    def other_columns(self) -> dict[str, str]:
        given = (column for each in self._options.named_columns for column in self.columns(each))
        taken = [*map(self._steps, given), *self._names.values()]
        found = dict.fromkeys(s for row in self._rows for s in _leaves(row, ()) if "" not in s)
        others = (s for s in found if not any(_is_same(own, s[: len(own)]) for own in taken))
        others = (s for s in others if not any(_is_same(s, own[: len(s)]) for own in taken))
        return {
            name_text(".".join(steps)): column_path(*steps) for steps in [*others][:_MOST_COLUMNS]
        }

    def columns(self, given: str) -> list[str]:
        return [given] if "," in given and self._has(given) else super().columns(given)

    def classes_path(self, given: str) -> str:
        path = super().classes_path(given)
        if given in self._names:
            return f"{{labels: {column_path(*self._names[given])}, scores: {path}}}"
        if self._options.task == "multilabel" and self._file.kind is not Kind.DELIMITED:
            cells = self._cells(given)
            if 2 * sum(isinstance(cell, str) for cell in cells) > len(cells):
                is_scores = given in self._options.class_scores
                return f"{'from_json' if is_scores else 'to_list'}({path})"
        return path

    def _find(self, column: str) -> _Steps:
        """`probability[1]` and `a.b` look into a column, unless one has that very name."""
        steps: list[str | int] = []
        within = _WITHIN_A_COLUMN.fullmatch(column)
        if within and self._has(within[1]) and not self._has(column):
            steps = [name or int(index) for index, name in _STEP.findall(within[2])]
            column = within[1]
        if self._file.kind is Kind.JSON_LINES:
            # Tables' readers match names loosely, but a JSON line is read as a Kafka record is.
            needs = RequiredColumns({column: Use.TEXT}, [[column]])
            column = locate_keys(self._file, needs, LONGEST).get(column, column)
        return column, *steps

    def _first_rows(self) -> Iterator[Mapping[str, Any]]:
        options = self._options
        given = [options.label, *options.decisions, *options.class_scores]
        names = [str(self._steps(column)[0]) for each in given for column in self.columns(each)]
        needs = RequiredColumns(dict.fromkeys(names, Use.TEXT), [[name] for name in names])
        chunks = read_values(self._file, Partition("", 0), replace(needs, everything=True), LONGEST)
        for records in next(chunks, ([],))[0]:
            for value in records.values[:_FIRST_ROWS]:
                with suppress(ValueError):
                    row = parse_json(value) if isinstance(value, bytes) else value
                    yield from [row] if isinstance(row, Mapping) else []

    def _cells(self, given: str) -> list[Any]:
        """The first values of one column that are not null. Several columns have none."""
        if len(self.columns(given)) > 1:
            return []
        return [cell for row in self._rows if (cell := _at(row, self._steps(given))) is not None]

    def _named_classes(self, given: str) -> set[str]:
        """The label texts that a column's first values have, as themselves, items or keys."""
        found = set()
        for cell in self._cells(given):
            if self._options.task == "multilabel" or given in self._options.class_scores:
                cell = _listed(cell)
            if is_flag_vector(cell):
                continue
            for item in cell if isinstance(cell, list | dict) else [cell]:
                name = item
                if isinstance(item, dict):
                    name = next(filter(None, map(item.get, ITEM_NAME_KEYS)), None)
                if isinstance(name, str | int):
                    found.add(label_text(name))
        return found

    def _find_names(self, column: str) -> None:
        """Looks beside a list of scores for a list of classes, as zero-shot models give."""
        if len(self.columns(column)) > 1:
            return
        options, (*parent, _) = self._options, self._steps(column)
        pairs = [(_at(row, parent), _listed(_at(row, self._steps(column)))) for row in self._rows]
        pairs = [
            (beside, scores) for beside, scores in pairs if scores and isinstance(beside, dict)
        ]
        taken = [
            self._steps(own) for g in (options.label, *options.decisions) for own in self.columns(g)
        ]
        known = {*map(label_text, options.classes), *self._named_classes(options.label)}
        found = []
        for key in pairs[0][0] if pairs else ():
            lists = [(_listed(beside.get(key)), scores) for beside, scores in pairs]
            fitting = [names for names, scores in lists if names_scores(names, scores)]
            texts = {label_text(name) for names in fitting for name in names}
            is_ranked = key in NAME_KEYS and any(names != fitting[0] for names in fitting)
            is_other = not any(_is_same(steps, (*parent, key)) for steps in taken)
            if is_other and 2 * len(fitting) > len(lists) and (is_ranked or texts & known):
                found.append(key)
        found = [key for key in found if key in NAME_KEYS][:1] or found
        if len(found) > 1:
            raise ConfigError(
                f"any of {listed(found)} could name the scores in {column!r}; "
                "rename the one that does to 'labels'"
            )
        if found:
            self._names[column] = (*parent, found[0])

    def _inferred_classes(self) -> Sequence[str]:
        options = self._options
        given = [*options.class_scores, *options.decisions, options.label]
        named = {name for each in given for name in self._named_classes(each)}
        for columns in map(self.columns, given):
            if len(columns) > 1:
                own, short = ({*map(label_text, each)} for each in (columns, stems(columns)))
                is_shortened = len(named & short) > len(named & own) or len(options.models) > 1
                return stems(columns) if is_shortened and len(short) == len(own) else columns
        labels = [*map(_listed, self._cells(options.label))]
        is_vector = bool(labels) and all(map(is_flag_vector, labels))
        widths = {len(label) for label in labels} if is_vector else set()
        if widths == {2} and options.task == "multilabel":
            # Under the names 0 and 1, [0, 1] would be a list of both classes.
            return ["class_0", "class_1"] if not named - {"0", "1"} else []
        for column in options.class_scores:
            scores = next(filter(None, map(_listed, self._cells(column))), None)
            if isinstance(scores, list) and not isinstance(scores[0], dict | list):
                return [] if column in self._names else [*map(str, range(len(scores)))]
        return []


def _leaves(value: Any, steps: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The ways to the values in a row, and in its objects."""
    if not isinstance(value, Mapping):
        yield steps
    for key in value if isinstance(value, Mapping) else ():
        yield from _leaves(value[key], (*steps, str(key)))


def _at(value: Any, steps: Sequence[str | int]) -> Any:
    for step in steps:
        value = spelled_value(value) if isinstance(value, str) else value
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def _listed(cell: Any) -> Any:
    if isinstance(cell, str):
        if isinstance(value := spelled_value(cell), list | dict):
            return value
        with suppress(ValueError):
            return spelled_list(cell)
    return cell


def _is_same(steps: _Steps, others: _Steps) -> bool:
    return [plain_name(str(step)) for step in steps] == [plain_name(str(step)) for step in others]
