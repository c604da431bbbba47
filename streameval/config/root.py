"""The configuration file as a whole."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter, WithJsonSchema

from streameval.config.classes import MOST_CLASSES
from streameval.config.evaluation import Evaluation
from streameval.config.http import Http
from streameval.config.kafka import Kafka
from streameval.config.registry import SchemaRegistry
from streameval.config.values import NOT_A_BOOLEAN, LocalPath, Section, as_text

DEFAULT_MAX_SERIES = 100_000
"""About 17 MB of a scrape, which Prometheus takes well within its default timeout."""


def _checked_size(given: object) -> object:
    # pydantic stops at what it cannot read, and so takes 1,5MB for one byte.
    if not re.fullmatch(r"\d+(\.\d+)? *([kmg]i?b|b)?", str(given).strip(), re.IGNORECASE):
        raise ValueError("write a number of bytes, or a size such as 500KB or 1.5MiB")
    return given


_Size = Annotated[
    ByteSize,
    Field(gt=0),
    BeforeValidator(_checked_size),
    WithJsonSchema({"type": ["string", "integer"]}),
]
_Count = Annotated[int, Field(gt=0), NOT_A_BOOLEAN]


def _count_or_false(given: object) -> object:
    """Reads a number by itself, so that an error speaks of it and not of both choices."""
    return str(given).lower() != "false" and TypeAdapter(_Count).validate_python(given)


class Limits(Section):
    max_record_bytes: _Size = Field(ByteSize(16 * 2**20), json_schema_extra={"default": "16MiB"})
    """A larger record is rejected as `too_large`. Takes units, as in 16MiB."""
    max_events_per_id: Annotated[int, Field(gt=0, le=100_000), NOT_A_BOOLEAN] = 1000
    """An id's events past this many remembered ones are rejected as `too_many_events`."""
    max_models: _Count = 100
    """Live (model, version) pairs an evaluation. New ones past it count under `__other__`."""
    max_segment_values: _Count = 100
    """Live values a segment. New ones past it count under `__other__`."""
    max_series: Annotated[_Count | Literal[False], BeforeValidator(_count_or_false)] = (
        DEFAULT_MAX_SERIES
    )
    """Exported series an evaluation, or `false`. The least used detail past it is dropped."""
    max_classes: Annotated[int, Field(gt=0, le=MOST_CLASSES), NOT_A_BOOLEAN] = 1000
    """Classes learned from the events. Past it, the rarest count under `__other__`."""


class Config(Section):
    kafka: Kafka = Kafka()
    """The cluster that has the topics."""
    schema_registry: SchemaRegistry | None = None
    """For Avro, Protobuf and JSON Schema."""
    http: Http = Http()
    """Where the metrics and the page are served."""
    state_dir: LocalPath = Path("state")
    """Where the events, counts and offsets are kept. Relative to the working directory."""
    limits: Limits = Limits()
    """What bounds memory and series, whatever the records hold."""
    evaluations: dict[
        Annotated[str, Field(min_length=1, max_length=60), BeforeValidator(as_text)], Evaluation
    ] = Field(min_length=1)
    """The evaluations, by a name of up to 60 characters. They may share topics."""

    def kafka_of(self, evaluation: str) -> Kafka:
        """The cluster's settings, with the evaluation's own `start_from`."""
        start_from = self.evaluations[evaluation].start_from or self.kafka.start_from
        return self.kafka.model_copy(update={"start_from": start_from})
