"""A stream's configuration as compiled paths."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

from streameval.config.classes import ClassKeys
from streameval.config.evaluation import StreamName
from streameval.config.registry import SchemaRegistry
from streameval.config.root import Config
from streameval.config.streams import Predictions, Stream
from streameval.config.values import Spell, as_key
from streameval.core.production import Production
from streameval.core.rules import Rules
from streameval.decoding.class_columns import class_order
from streameval.decoding.class_lists import NAME_KEYS
from streameval.decoding.frame import RECORD_ROOTS, ROW_ROOTS, Steps
from streameval.decoding.input_fields import paths_of
from streameval.decoding.paths import Path, compile_path
from streameval.decoding.syntax import Node, conjuncts, links, parse_path
from streameval.errors import ConfigError


class Field(NamedTuple):
    name: str
    """Its key in the stream's configuration, such as `score` or `segments.country`."""
    text: str
    path: Path

    def __str__(self) -> str:
        return f"{self.name} ({self.text})"


class Stage(IntEnum):
    """How much of a record a term of `where` needs."""

    ENVELOPE = 0
    VALUE = 1
    ROW = 2


@dataclass(frozen=True)
class StreamSpec:
    """One stream's settings: all that decoding needs to know."""

    key: str
    """Its place in the configuration, for messages."""
    stream: Stream
    """Its formats, `where`, `rows` and `time_unit`."""
    id: Sequence[str]
    paths: Mapping[str, str]
    """Of the fields to read, by their keys, such as `score`."""
    segments: Mapping[str, Sequence[str]]
    """The paths of each one's parts."""
    default_model: str
    production: Production
    decisions: Collection[str] | None
    """The valid ones. None allows any."""
    rules: Sequence[Rules]
    """A score or a label is valid under any of these. The first are the configured ones."""
    max_record_bytes: int
    registry: SchemaRegistry | None = None
    lenient: Collection[str] = ()
    """The keys whose faults reject nothing, as `amount` or `segments.country`."""
    classes: ClassKeys = field(default_factory=ClassKeys)
    max_classes: int = 0
    keeps_ids: bool = False
    """Whether ids are also given as text."""
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For `label` and `decision`, the values that count as positive, if any other is negative."""
    spell: Spell = as_key
    fields: str | Mapping[str, str] | None = None
    """The setting `predictions.fields`."""

    @classmethod
    def of(
        cls, config: Config, name: str, stream_name: StreamName, *, timeless: bool = False
    ) -> Self:
        evaluation = config.evaluations[name]
        stream = evaluation.streams[stream_name]
        paths, passed = paths_of(stream), evaluation.passed_values
        if timeless:
            del paths["time"]
        return cls(
            key=f"evaluations.{name}.{stream_name}",
            stream=stream,
            id=evaluation.id_paths(stream_name) or (),
            paths=paths,
            segments=_parts(stream.segments) if isinstance(stream, Predictions) else {},
            default_model=name,
            production=evaluation.production,
            decisions=None if passed is None else {*evaluation.flagged, *passed},
            rules=[evaluation.rules],
            max_record_bytes=config.limits.max_record_bytes,
            registry=config.schema_registry,
            classes=evaluation.class_keys,
            max_classes=config.limits.max_classes,
            keeps_ids=evaluation.examples > 0,
            listed={
                "label": () if evaluation.negative_values is not None else evaluation.positive,
                "decision": () if passed is not None else evaluation.flagged,
            },
            spell=evaluation.spell,
            fields=stream.fields if isinstance(stream, Predictions) else None,
        )

    def widened(
        self,
        rules: Iterable[Rules],
        paths: Mapping[str, str],
        segments: Mapping[str, str | Sequence[str]],
    ) -> Self:
        """Also reads what an edit dropped: values that other rules accept, keys and segments."""

        def is_readable(*texts: str) -> bool:
            return self.stream.rows is not None or all(map(_needs_no_row, texts))

        parts = _parts(segments) if isinstance(self.stream, Predictions) else {}
        parts = {name: texts for name, texts in parts.items() if is_readable(*texts)}
        paths = {key: text for key, text in paths.items() if is_readable(text)}
        return replace(
            self,
            rules=[*dict.fromkeys([*self.rules, *rules])],
            paths={**self.paths, **paths},
            segments={**self.segments, **parts},
            lenient=[*paths, *(f"segments.{name}" for name in parts)],
        )

    def only(self, *keys: str) -> Self:
        """Reads just these fields, so that the faults of no other hide them."""
        paths = {key: self.paths[key] for key in keys}
        return replace(self, id=(), segments={}, paths=paths, fields=None)


def _parts(segments: Mapping[str, str | Sequence[str]]) -> dict[str, Sequence[str]]:
    return {name: [path] if isinstance(path, str) else path for name, path in segments.items()}


def _column_name(node: Node) -> str:
    """The names in a path below its root, or in a function's first argument."""
    chain = links(node)
    if chain and chain[0]["type"] == "function_expression" and chain[0]["children"]:
        return _column_name(chain[0]["children"][0])
    names = [link["value"] for link in chain if link["type"] == "field"]
    return ".".join(names[1:] or names)


def _needs_no_row(path: str) -> bool:
    try:
        parse_path(path, RECORD_ROOTS)
    except ValueError:
        return False
    return True


class Plan:
    """A stream's paths, compiled. Raises `ConfigError` for one that cannot be right."""

    def __init__(self, spec: StreamSpec) -> None:
        self.key, self.task, stream = spec.key, spec.rules[0].task, spec.stream
        self._classes, self._spell = spec.classes.listed, spec.spell
        self._roots = RECORD_ROOTS + (ROW_ROOTS if stream.rows is not None else ())

        self.rows = None if stream.rows is None else self._field("rows", stream.rows)
        self.where = self._filters(stream.where)
        self.id = [self._field("id", text) for text in spec.id]
        self.fields = {name: self._field(name, text) for name, text in spec.paths.items()}
        self.score_names = [*self._beside_scores()]
        """Where a list may name the items of `scores`. No record need have one."""
        self.segments: dict[str, list[Field]] = {}
        for segment, paths in spec.segments.items():
            places = [f"[{n}]" for n in range(len(paths))] if len(paths) > 1 else [""]
            names = [f"segments.{segment}{place}" for place in places]
            self.segments[segment] = list(map(self._field, names, paths))
            self.fields |= {part.name: part for part in self.segments[segment]}
        self.named_fields: dict[str, Field] = {}
        self.read_within_fields: set[str] = set()
        """The keys of the object `fields` that are something else already, such as the score."""
        if isinstance(spec.fields, str):
            self._add_object_of_fields(spec.fields)
        else:
            for name, text in (spec.fields or {}).items():
                own = self.fields[f"fields.{name}"] = self._field(f"fields.{name}", text)
                self.named_fields[name] = own

        self.time_unit = stream.time_unit
        if stream.time.strip() == "timestamp":
            if stream.time_unit not in (None, "ms"):
                raise ConfigError(
                    f"{self.key}.time_unit: the record's `timestamp` is always in ms; "
                    "set `time` to the field that has this unit"
                )
            self.time_unit = "ms"

    @cached_property
    def roots(self) -> set[str]:
        return {root for each in self._all_fields() for root in each.path.roots}

    def lookups(self, root: str) -> list[Steps]:
        reads = (read for each in self._all_fields() for read in each.path.reads)
        return [steps for start, steps in reads if start == root]

    def _all_fields(self) -> Iterable[Field]:
        filters = [each for _, each in self.where]
        rows = [self.rows] if self.rows else []
        return [*filters, *self.id, *self.fields.values(), *rows, *self.score_names]

    def _add_object_of_fields(self, text: str) -> None:
        whole = self._field("fields", text)
        others = [each for each in (*self.id, *self.fields.values()) if each.name != "amount"]
        for root, steps in (read for each in others for read in each.path.reads):
            for own_root, own in whole.path.reads:
                if root == own_root and steps[: len(own)] == own:
                    names = takewhile(lambda step: isinstance(step, str), steps[len(own) :])
                    self.read_within_fields.add(".".join(map(str, names)))
        self.fields["fields"] = whole

    def _beside_scores(self) -> Iterable[Field]:
        if "scores" not in self.fields:
            return
        *parent, last = links(self._parsed("scores", self.fields["scores"].text))
        if not parent or last["type"] != "field":
            return
        taken = [each.path.reads for each in self.fields.values()]
        for key in NAME_KEYS:
            path = compile_path({"type": "pipe", "children": [*parent, {**last, "value": key}]})
            if path.reads not in taken:
                yield Field("scores", key, path)

    def _filters(self, where: str | None) -> list[tuple[Stage, Field]]:
        """Each term runs as early as it can without overtaking one that may guard it.

        So a record of another kind is skipped even if it is not JSON or has no rows.
        """
        if where is None:
            return []
        filters, stage = [], Stage.ENVELOPE
        for path in map(compile_path, conjuncts(self._parsed("where", where))):
            if not path.roots.isdisjoint(ROW_ROOTS):
                stage = Stage.ROW
            elif "value" in path.roots:
                stage = max(stage, Stage.VALUE)
            filters.append((stage, Field("where", where, path)))
        return filters

    def _field(self, name: str, text: str) -> Field:
        tree = self._parsed(name, text)
        if name in ("scores", "label", "decision"):
            tree = self._in_class_order(name, tree)
        return Field(name, text, compile_path(tree))

    def _in_class_order(self, name: str, tree: Node) -> Node:
        """In a list of fields, as `[value.b, value.a]`, each goes to the class of its name."""
        *start, last = links(tree)
        if last["type"] != "multi_select_list" or len(last["children"]) != len(self._classes):
            return tree
        try:
            order = class_order([*map(_column_name, last["children"])], self._classes)
        except ValueError as error:
            raise ConfigError(f"{self._place_of(name)}: {error}") from None
        ordered = {**last, "children": [last["children"][position] for position in order]}
        return {"type": "pipe", "children": [*start, ordered]}

    def _parsed(self, name: str, text: str) -> Node:
        try:
            return parse_path(text, RECORD_ROOTS if name == "rows" else self._roots)
        except ValueError as error:
            raise ConfigError(f"{self.key}.{name}: {error}") from None

    def _place_of(self, name: str) -> str:
        """A key's place in the file, or else the option that stands for it."""
        return f"{self.key}.{name}" if self._spell is as_key else self._spell(f"predictions.{name}")
