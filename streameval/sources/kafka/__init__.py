"""Kafka as a source, on either of two clients.

Each evaluation has a `consumer`, which keeps its `offsets` and recovers from failures. The
`dispatcher` gives it a `feed`: a thread that reads a `session` for all the consumers that stand
near one `place`. The clients are adapters to the protocols in `client`, and `choice` picks one.
"""

from streameval.sources.kafka.choice import client_for
from streameval.sources.kafka.cluster import Cluster, open_source
from streameval.sources.kafka.producing import Producer, create_topic, open_producer
from streameval.sources.kafka.publisher import OffsetPublisher
from streameval.sources.kafka.sampling import (
    TopicStats,
    earlier_records,
    sample_records,
    topic_stats,
)

__all__ = [
    "Cluster",
    "OffsetPublisher",
    "Producer",
    "TopicStats",
    "client_for",
    "create_topic",
    "earlier_records",
    "open_producer",
    "open_source",
    "sample_records",
    "topic_stats",
]
