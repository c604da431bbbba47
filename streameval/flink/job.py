"""An evaluation as a Flink SQL script, or the name of a setting that a job cannot express."""

import re

from streameval.config.evaluation import Evaluation
from streameval.config.flink import Flink
from streameval.config.root import Config, Limits
from streameval.core.types import MILLISECOND, SECOND
from streameval.flink.cells import cell_views
from streameval.flink.connection import client_options, source_options
from streameval.flink.counting import case_views
from streameval.flink.events import EventsSql
from streameval.flink.layout import Layout
from streameval.flink.output import output_statements
from streameval.flink.sql import inexpressible, quoted

_TOPIC = re.compile(r"[\w.-]{1,249}", re.ASCII)
# Listing what is understood, so that a key added later is refused and not ignored.
_STREAM_KEYS = {
    *("topic", "id", "time", "time_unit", "where"),
    *("score", "model", "version", "segments", "label"),
    *("decision", "threshold", "weight", "outcome_weight", "amount"),
}
_COMPRESSION = "NO_COMPRESSION;NO_COMPRESSION;LZ4_COMPRESSION"
_WHY_NOT = dict.fromkeys(("entity", "fields"), "its counts would have to be split by every value")


def layout_of(config: Config, name: str) -> Layout:
    settings = config.evaluations[name]
    topic = "streameval-counts-" + re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    return Layout(name, settings, settings.flink or Flink(counts_topic=topic))


def job_sql(config: Config, name: str, now: int) -> str:
    """Raises `ConfigError`. `now` matters only where `kafka.start_from` is a duration."""
    layout = layout_of(config, name)
    _check(layout, config.limits)
    statements = [_heading(layout), _settings(layout)]
    for stream in layout.settings.streams:
        events = EventsSql(layout, stream, config.limits.max_record_bytes)
        statements += [
            events.table(source_options(config.kafka_of(name), name, now)),
            events.view(),
        ]
    statements += [*case_views(layout), *cell_views(layout)]
    statements += output_statements(layout, client_options(config.kafka))
    return "\n\n".join(statements) + "\n"


def _check(layout: Layout, limits: Limits) -> None:
    settings, key = layout.settings, f"evaluations.{layout.name}"
    if settings.task != "binary":
        raise inexpressible(f"{key}.task", "it counts only binary models")
    for name, stream in settings.streams.items():
        for setting in stream.model_dump(exclude_defaults=True):
            if setting not in _STREAM_KEYS:
                why = _WHY_NOT.get(setting, "it reads one JSON event a record")
                raise inexpressible(f"{key}.{name}.{setting}", why)
        if not all(map(_TOPIC.fullmatch, stream.topic)):
            raise inexpressible(f"{key}.{name}.topic", "that is no name of a Kafka topic")
    if settings.examples:
        raise inexpressible(f"{key}.examples", "it sends counts, and no ids")
    topic = layout.flink.counts_topic
    if not _TOPIC.fullmatch(topic) or topic in settings.topics:
        raise inexpressible(f"{key}.flink.counts_topic", "it must name a Kafka topic of its own")
    if limits.max_events_per_id != Limits().max_events_per_id:
        raise inexpressible("limits.max_events_per_id", "it counts every event of an id")
    _check_classes(settings, key)


def _check_classes(settings: Evaluation, key: str) -> None:
    classes = {"positive": settings.positive, "negative": settings.negative_values}
    decisions = {"flagged": settings.flagged, "passed": settings.passed}
    for name, labels in (classes | decisions).items():
        for label in labels or ():
            if label.upper().lower() != label:
                raise inexpressible(f"{key}.{name}", f"it folds the case of {label!r} another way")


def _heading(layout: Layout) -> str:
    return (
        "-- Made by `streameval flink-sql`, for Flink 2.2 with flink-sql-connector-kafka 5.0.\n"
        f"-- Fingerprint {layout.fingerprint}. Times and durations are in microseconds."
    )


def _settings(layout: Layout) -> str:
    settings = {
        "pipeline.name": f"streameval {layout.name}",
        "pipeline.max-parallelism": "720",
        "pipeline.object-reuse": "true",
        "execution.checkpointing.interval": f"{layout.flink.checkpoint_interval // MILLISECOND} ms",
        "execution.checkpointing.mode": "EXACTLY_ONCE",
        "execution.checkpointing.incremental": "true",
        "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        "state.backend.type": "rocksdb",
        # The newest files are small and soon rewritten, and every look-up of the join reads them.
        "state.backend.rocksdb.compression.per.level": _COMPRESSION,
        # One TTL for the join and both aggregates: none of them expires before its input.
        "table.exec.state.ttl": f"{-(-layout.state_ttl // SECOND)} s",
        "table.exec.mini-batch.enabled": "true",
        # Each checkpoint flushes the batches. Flushing in between would write each cell twice.
        "table.exec.mini-batch.allow-latency": "1 h",
        "table.exec.mini-batch.size": "100000",
        "table.exec.sink.upsert-materialize": "NONE",
        "table.optimizer.reuse-optimize-block-with-digest-enabled": "true",
        "table.local-time-zone": "UTC",
    }
    lines = [f"SET {quoted(key)} = {quoted(value)};" for key, value in settings.items()]
    # A database of its own lets the jobs of several evaluations share a script.
    database = f"streameval_{layout.fingerprint}"
    return "\n".join([*lines, f"CREATE DATABASE IF NOT EXISTS {database};", f"USE {database};"])
