"""Settings for an evaluation whose join runs on Apache Flink."""

from pydantic import Field

from streameval.config.values import Duration, Section, Text
from streameval.core.types import DAY, MINUTE, SECOND


class Flink(Section):
    counts_topic: Text = Field(min_length=1)
    """The compacted topic, of one partition, that the job writes and the service reads."""
    checkpoint_interval: Duration = Field(
        10 * SECOND, ge=SECOND, le=5 * MINUTE, json_schema_extra={"default": "10s"}
    )
    """How often the job saves its state. Counts are published with each checkpoint."""
    max_lag: Duration = Field(DAY, json_schema_extra={"default": "1d"})
    """How long the job may be down or behind. It keeps its state that much longer."""
    transaction_timeout: Duration = Field(
        15 * MINUTE, ge=MINUTE, le=24 * DAY, json_schema_extra={"default": "15m"}
    )
    """How long Kafka holds a checkpoint's counts for a job that is down. A longer outage raises
    `records_lost`. The brokers' `transaction.max.timeout.ms` must allow it."""
