"""One stream's part of the job: its Kafka table, and a view that gives each record a verdict."""

from streameval.config.evaluation import StreamName
from streameval.config.labels import MISSING_WORDS, PYTHON_NONE
from streameval.config.streams import Labels, Predictions
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.events import fingerprint
from streameval.core.types import SECOND, TIME_LIMIT
from streameval.decoding.columns import MISSING, Reason
from streameval.decoding.ids import SEPARATOR
from streameval.decoding.numbers import ROUNDING
from streameval.decoding.text import MAX_ID_LENGTH
from streameval.flink import sql, values
from streameval.flink.layout import ACCEPTED, SKIPPED, Layout
from streameval.flink.paths import Lookup, condition, lookup
from streameval.flink.sql import double, quoted

# A byte order mark, and the NaN that Python's producers write, are not JSON to Flink.
_REPAIRED = (
    r"REGEXP_REPLACE(REGEXP_REPLACE(record_value, '^\x{FEFF}', ''), "
    r"'(?<=[:,\[\s])(NaN|-?Infinity)(?=\s*[,}\]])', 'null')"
)
_DOCUMENT = sql.case(
    [("record_value IS JSON", "record_value"), (f"{_REPAIRED} IS JSON", _REPAIRED)]
)
_COLUMNS = [
    "record_key STRING",
    "record_value STRING",
    "headers MAP<STRING, BYTES> METADATA VIRTUAL",
    "topic STRING METADATA VIRTUAL",
    "`partition` INT METADATA VIRTUAL",
    "`offset` BIGINT METADATA VIRTUAL",
    "`timestamp` TIMESTAMP_LTZ(3) METADATA VIRTUAL",
    "written_ms AS NULLIF(EXTRACT(EPOCH FROM `timestamp`) * 1000\n"
    "  + MOD(EXTRACT(MILLISECOND FROM `timestamp`), 1000), -1)",
]
_RAW = {
    "key.format": "raw",
    "key.fields": "record_key",
    "value.format": "raw",
    "value.fields-include": "EXCEPT_KEY",
}


class EventsSql:
    """Fields are read in the decoder's order, so a record is rejected for the same reason."""

    def __init__(self, layout: Layout, name: StreamName, max_record_bytes: int) -> None:
        self._name, self._settings = name, layout.settings
        self._key = f"evaluations.{layout.name}.{name}"
        self._stream = stream = layout.settings.streams[name]
        assert isinstance(stream, Predictions | Labels)
        self._texts: dict[str, str] = {}
        self._parts: dict[str, str] = {}
        self._fields: dict[str, str] = {}
        self._verdicts: list[tuple[str, str]] = []

        self._select_records(max_record_bytes)
        self._read_id()
        if isinstance(stream, Predictions):
            self._read_score(stream)
        if stream.label is not None:
            self._read_label(stream.label)
        self._read_time()
        if isinstance(stream, Predictions):
            self._read_names(stream, layout.name)
        self._admit()

    def table(self, connection: dict[str, str]) -> str:
        source = {"connector": "kafka", "topic": ";".join(dict.fromkeys(self._stream.topic))}
        return sql.table(f"{self._name}_topic", _COLUMNS, source | connection | _RAW)

    def view(self) -> str:
        verdicts = [(test, quoted(verdict)) for test, verdict in self._verdicts]
        stages = {
            "parsed": {"document": _DOCUMENT},
            "texts": self._texts,
            **({"parts": self._parts} if self._parts else {}),
            "fields": self._fields,
        }
        columns = [
            ", ".join(["topic", "`partition`", "written_ms", *self._fields]),
            f"{self._place()} AS place",
            f"CAST({sql.case(verdicts, quoted(ACCEPTED))} AS STRING) AS verdict",
        ]
        return sql.staged_view(f"{self._name}_read", f"{self._name}_topic", stages, columns)

    def _text(self, column: str, key: str, path: str) -> tuple[str, Lookup]:
        source = lookup(f"{self._key}.{key}", path)
        self._texts[f"{column}_text"] = source.text
        return f"{column}_text", source

    def _select_records(self, max_bytes: int) -> None:
        self._verdicts += [
            (f"CHAR_LENGTH(record_value) > {max_bytes}", Reason.TOO_LARGE),
            (f"document IS NULL AND {values.is_blank('record_value')}", SKIPPED),
            ("document IS NULL", Reason.UNDECODABLE),
        ]
        if self._stream.where is not None:
            test, roots = condition(f"{self._key}.where", self._stream.where)
            stage = len(self._verdicts) if "value" in roots else 0
            self._verdicts.insert(stage, (f"NOT {test}", SKIPPED))

    def _read_id(self) -> None:
        parts = []
        for number, path in enumerate(self._settings.id_paths(self._name) or (), 1):
            column, source = self._text(f"id_{number}", "id", path)
            parts.append(values.scalar(column, source))
            self._verdicts += [
                (f"COALESCE({column}, '') = ''", Reason.MISSING_FIELD),
                (f"CHAR_LENGTH({column}) > {MAX_ID_LENGTH}", Reason.TOO_LARGE),
            ]
        if parts:
            self._fields["id"] = f" || {quoted(SEPARATOR)} || ".join(parts)

    def _read_score(self, stream: Predictions) -> None:
        column, _ = self._text("score", "score", stream.score)
        low, high = self._settings.score_range
        slack = ROUNDING * (high - low)
        self._parts["raw_score"] = values.number(column, "" if (low, high) == (0, 100) else "e-2")
        self._fields["score"] = f"LEAST(GREATEST(raw_score, {double(low)}), {double(high)})"
        is_in_range = f"raw_score BETWEEN {double(low - slack)} AND {double(high + slack)}"
        self._verdicts += [
            # The repair of the document has turned a NaN into null.
            (f"{column} IS NULL AND document <> record_value", Reason.BAD_SCORE),
            (f"raw_score IS NULL AND {values.is_blank(column)}", Reason.MISSING_FIELD),
            (f"({is_in_range}) IS NOT TRUE", Reason.BAD_SCORE),
        ]

    def _read_label(self, path: str) -> None:
        self._parts["label"] = values.label(*self._text("label", "label", path))
        positive, negative = self._settings.positive, self._settings.negative_values
        self._fields["positive"] = _is_one_of("label", positive)
        self._verdicts.append(("COALESCE(label, '') = ''", Reason.MISSING_FIELD))
        if negative is None:
            is_none = f"TRIM(label_text) = {quoted(PYTHON_NONE)}"
            is_missing = f"({_is_one_of('label', MISSING_WORDS)} OR {is_none})"
            self._verdicts.append((f"{is_missing} AND NOT positive", Reason.BAD_LABEL))
        else:
            self._verdicts.append(
                (f"NOT {_is_one_of('label', positive + negative)}", Reason.BAD_LABEL)
            )

    def _read_time(self) -> None:
        if self._stream.time.strip() == "timestamp":
            self._fields["event_time"], missing = "written_ms * 1000", "written_ms IS NULL"
        else:
            column, _ = self._text("time", "time", self._stream.time)
            parts, self._fields["event_time"] = values.time(column, self._stream.time_unit)
            self._texts["iso_time"] = values.ISO_TIME
            self._parts |= parts
            missing = f"event_time IS NULL AND {values.is_blank(column)}"
        self._verdicts += [
            (missing, Reason.MISSING_FIELD),
            (f"(ABS(event_time) <= {TIME_LIMIT}) IS NOT TRUE", Reason.BAD_TIME),
        ]

    def _read_names(self, stream: Predictions, evaluation: str) -> None:
        self._fields |= {"model_name": quoted(evaluation), "model_version": "''"}
        if stream.model is not None:
            self._fields["model_name"] = values.name(
                *self._text("model", "model", stream.model), ""
            )
            self._verdicts.append(("model_name = ''", Reason.MISSING_FIELD))
        if stream.version is not None:
            version = self._text("version", "version", stream.version)
            self._fields["model_version"] = values.name(*version, "")
        for number, (name, paths) in enumerate(sorted(stream.segments.items()), 1):
            parts = []
            for part, text in enumerate(paths, 1):
                column = f"segment_{number}" if part == 1 else f"segment_{number}_{part}"
                parts.append(values.name(*self._text(column, f"segments.{name}", text), MISSING))
            self._fields[f"segment_{number}"] = f" || {quoted(SEPARATOR)} || ".join(parts)

    def _admit(self) -> None:
        horizon = self._settings.label_wait + self._settings.max_lateness
        self._verdicts += [
            (f"event_time > UNIX_TIMESTAMP() * {SECOND} + {CLOCK_TOLERANCE}", Reason.FUTURE),
            (f"event_time < written_ms * 1000 - {horizon}", Reason.LATE),
        ]

    def _place(self) -> str:
        """Text that sorts as the engine orders events: by time, topic, partition and offset."""
        topics = sorted({*self._stream.topic}, key=lambda name: (fingerprint(name) & 0xFFFF, name))
        parts = {f"event_time + {TIME_LIMIT}": 14}
        if len(topics) > 1:
            parts[sql.case((f"topic = {quoted(t)}", str(n)) for n, t in enumerate(topics))] = 4
        parts |= {"`partition`": 4, "`offset`": 13}
        padded = (f"LPAD(HEX({number}), {width}, '0')" for number, width in parts.items())
        return f"CONCAT({sql.block(padded)})"


def _is_one_of(column: str, texts: tuple[str, ...]) -> str:
    return f"({column} IN ({', '.join(map(quoted, dict.fromkeys(texts)))}))"
