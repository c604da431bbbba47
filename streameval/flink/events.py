"""One stream's part of the job: its Kafka table, and a view that gives each record a verdict."""

from streameval.config.evaluation import StreamName
from streameval.config.labels import MISSING_WORDS, PYTHON_NONE
from streameval.config.streams import Labels, Predictions
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.events import fingerprint
from streameval.core.types import SECOND, TIME_LIMIT
from streameval.decoding.amounts import MAX_AMOUNT
from streameval.decoding.columns import MISSING, Reason
from streameval.decoding.ids import SEPARATOR
from streameval.decoding.input_fields import MAX_WEIGHT
from streameval.decoding.numbers import ROUNDING
from streameval.decoding.text import MAX_ID_LENGTH
from streameval.flink import sql, values
from streameval.flink.layout import ACCEPTED, SKIPPED, Layout
from streameval.flink.paths import Paths
from streameval.flink.rows import Logged
from streameval.flink.sql import FALSE, TRUE, all_of, double, is_one_of, quoted
from streameval.flink.values import Value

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
        self._paths = Paths()
        self._constants: dict[str, str] = {}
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
            self._read_model(stream, layout.name)
            self._read_action(stream)
            self._read_segments(stream)
        self._read_amount()
        self._read_weights()
        self._admit()

    def table(self, connection: dict[str, str]) -> str:
        source = {"connector": "kafka", "topic": ";".join(dict.fromkeys(self._stream.topic))}
        return sql.table(f"{self._name}_topic", _COLUMNS, source | connection | _RAW)

    def view(self) -> str:
        verdicts = [(test, quoted(verdict)) for test, verdict in self._verdicts if test != FALSE]
        stages = {
            "parsed": {"document": _DOCUMENT} | self._constants,
            **{f"paths_{n}": columns for n, columns in enumerate(self._paths.stages, 1)},
            **({"parts": self._parts} if self._parts else {}),
            "fields": self._fields,
        }
        columns = [
            ", ".join(["topic", "`partition`", "`offset`", "written_ms", *self._fields]),
            f"{self._place()} AS place",
            f"CAST({sql.case(verdicts, quoted(ACCEPTED))} AS STRING) AS verdict",
        ]
        return sql.staged_view(f"{self._name}_read", f"{self._name}_topic", stages, columns)

    def _value(self, key: str, path: str, reason: Reason, is_needed: str = TRUE) -> Value:
        """An event that needs the value is rejected for this reason if its path fails."""
        value = self._paths.value(f"{self._key}.{key}", path)
        self._verdicts.append((all_of(is_needed, value.fails), reason))
        return value

    @property
    def _has_own_threshold(self) -> str:
        if not (names := [name for name, _ in self._settings.production.own]):
            return FALSE
        columns = "model_name", "model_name || '@' || model_version"
        return sql.any_of(*(is_one_of(column, names) for column in columns))

    def _select_records(self, max_bytes: int) -> None:
        self._verdicts += [
            (f"CHAR_LENGTH(record_value) > {max_bytes}", Reason.TOO_LARGE),
            (f"document IS NULL AND {values.is_blank('record_value')}", SKIPPED),
            ("document IS NULL", Reason.UNDECODABLE),
        ]
        if self._stream.where is not None:
            where = self._paths.condition(f"{self._key}.where", self._stream.where)
            stage = len(self._verdicts) if "value" in where.roots else 0
            verdicts = [(where.fails, Reason.MISSING_FIELD), (f"NOT {where.holds}", SKIPPED)]
            self._verdicts[stage:stage] = verdicts

    def _read_id(self) -> None:
        parts = []
        for path in self._settings.id_paths(self._name) or ():
            source = self._value("id", path, Reason.MISSING_FIELD)
            column = source.text
            parts.append(values.scalar(source))
            self._verdicts += [
                (f"COALESCE({column}, '') = ''", Reason.MISSING_FIELD),
                (f"CHAR_LENGTH({column}) > {MAX_ID_LENGTH}", Reason.TOO_LARGE),
            ]
        if parts:
            self._fields["id"] = f" || {quoted(SEPARATOR)} || ".join(parts)

    def _read_score(self, stream: Predictions) -> None:
        if stream.score_path is None:
            self._fields["score"] = "CAST(NULL AS DOUBLE)"
            return
        # A prediction that is judged by its decision counts without a score.
        is_needed = TRUE if stream.decision is None else self._has_own_threshold
        source = self._value("score", stream.score, Reason.BAD_SCORE, is_needed)
        column = source.text
        low, high = self._settings.score_range
        slack = ROUNDING * (high - low)
        self._parts["raw_score"] = values.number(column, "" if (low, high) == (0, 100) else "e-2")
        is_in_range = f"raw_score BETWEEN {double(low - slack)} AND {double(high + slack)}"
        clipped = f"LEAST(GREATEST(raw_score, {double(low)}), {double(high)})"
        self._fields["score"] = sql.case([(_unless_failed(is_in_range, source), clipped)])
        faults = [
            # The repair of the document has turned a NaN into null.
            (f"{column} IS NULL AND document <> record_value", Reason.BAD_SCORE),
            (f"raw_score IS NULL AND {values.is_blank(column)}", Reason.MISSING_FIELD),
            ("score IS NULL", Reason.BAD_SCORE),
        ]
        self._verdicts += [(all_of(is_needed, test), reason) for test, reason in faults]

    def _read_label(self, path: str) -> None:
        source = self._value("label", path, Reason.BAD_LABEL)
        self._parts["label"] = values.label(source)
        positive, negative = self._settings.positive, self._settings.negative_values
        self._fields["positive"] = is_one_of("label", positive)
        self._verdicts.append(("COALESCE(label, '') = ''", Reason.MISSING_FIELD))
        if negative is None:
            is_none = f"TRIM({source.text}) = {quoted(PYTHON_NONE)}"
            is_missing = f"({is_one_of('label', MISSING_WORDS)} OR {is_none})"
            self._verdicts.append((f"{is_missing} AND NOT positive", Reason.BAD_LABEL))
        else:
            self._verdicts.append(
                (f"NOT {is_one_of('label', positive + negative)}", Reason.BAD_LABEL)
            )

    def _read_time(self) -> None:
        if self._stream.time.strip() == "timestamp":
            self._fields["event_time"], missing = "written_ms * 1000", "written_ms IS NULL"
        else:
            column = self._value("time", self._stream.time, Reason.BAD_TIME).text
            parts, self._fields["event_time"] = values.time(column, self._stream.time_unit)
            self._constants["iso_time"] = values.ISO_TIME
            self._parts |= parts
            missing = f"event_time IS NULL AND {values.is_blank(column)}"
        self._verdicts += [
            (missing, Reason.MISSING_FIELD),
            (f"(ABS(event_time) <= {TIME_LIMIT}) IS NOT TRUE", Reason.BAD_TIME),
        ]

    def _read_model(self, stream: Predictions, evaluation: str) -> None:
        self._fields |= {"model_name": quoted(evaluation), "model_version": "''"}
        if stream.model is not None:
            model = self._value("model", stream.model, Reason.MISSING_FIELD)
            self._fields["model_name"] = values.name(model, "")
            self._verdicts.append(("model_name = ''", Reason.MISSING_FIELD))
        if stream.version is not None:
            version = self._value("version", stream.version, Reason.MISSING_FIELD)
            self._fields["model_version"] = values.name(version, "")

    def _read_action(self, stream: Predictions) -> None:
        """A model with a threshold of its own is judged by its score, and need log no action."""
        settings, is_needed = self._settings, f"NOT {self._has_own_threshold}"
        if stream.decision is not None:
            source = self._value("decision", stream.decision, Reason.BAD_DECISION, is_needed)
            self._parts["decision"] = values.label(source)
            is_missing, passed = "COALESCE(decision, '') = ''", settings.passed_values
            is_flagged = is_one_of("decision", settings.flagged)
            is_passed = "decision <> ''" if passed is None else is_one_of("decision", passed)
        elif stream.threshold is not None:
            source = self._value("threshold", stream.threshold, Reason.BAD_DECISION, is_needed)
            self._parts["threshold"] = values.number(source.text)
            is_missing = f"threshold IS NULL AND {values.is_blank(source.text)}"
            own = values.number_within("threshold", *settings.score_range)
            is_flagged = f"{self._fields['score']} {settings.positive_when} {own}"
            is_passed = f"{own} IS NOT NULL"
        else:
            return
        branches = [(is_flagged, f"{Logged.FLAGGED}"), (is_passed, f"{Logged.PASSED}")]
        self._fields["logged"] = sql.case(branches, f"{Logged.NOTHING}")
        self._verdicts += [
            (all_of(is_needed, is_missing), Reason.MISSING_FIELD),
            (all_of(is_needed, f"logged = {Logged.NOTHING}"), Reason.BAD_DECISION),
        ]

    def _read_segments(self, stream: Predictions) -> None:
        for number, (name, paths) in enumerate(sorted(stream.segments.items()), 1):
            found = (self._paths.value(f"{self._key}.segments.{name}", path) for path in paths)
            parts = [values.name(source, MISSING) for source in found]
            self._fields[f"segment_{number}"] = f" || {quoted(SEPARATOR)} || ".join(parts)

    def _read_amount(self) -> None:
        """An event whose amount is of no use counts without one."""
        if self._stream.amount is not None:
            source = self._paths.value(f"{self._key}.amount", self._stream.amount)
            is_usable = _unless_failed(f"POSITION('%' IN {source.text}) = 0", source)
            self._parts["raw_amount"] = sql.case([(is_usable, values.number(source.text))])
            self._fields["amount"] = values.number_within("raw_amount", 0, MAX_AMOUNT)

    def _read_weights(self) -> None:
        for key in ("weight", "outcome_weight"):
            if (path := getattr(self._stream, key, None)) is not None:
                source = self._value(key, path, Reason.BAD_WEIGHT)
                self._parts[f"raw_{key}"] = values.number(source.text)
                self._fields[key] = values.number_within(f"raw_{key}", 0, MAX_WEIGHT)
                self._verdicts.append((f"{key} IS NULL", Reason.BAD_WEIGHT))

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


def _unless_failed(condition: str, source: Value) -> str:
    return condition if source.fails == FALSE else f"{condition} AND NOT {source.fails}"
