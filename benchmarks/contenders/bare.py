"""Each client's own loop, doing nothing with the records: the ceilings."""

import time

from benchmarks.measuring import PeakMemory
from benchmarks.workload import PARTITIONS, Result


def kafka_python_batches(workload):
    """Lists of records, until the workload has been read."""
    from kafka import KafkaConsumer, TopicPartition

    consumer = KafkaConsumer(
        bootstrap_servers=workload.bootstrap_servers,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_poll_records=5000,
    )
    consumer.assign([TopicPartition(*partition) for partition in _partitions(workload)])
    unread = workload.events
    while unread:
        for records in consumer.poll(100).values():
            unread -= len(records)
            yield records
    consumer.close()


def librdkafka_batches(workload):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

    # By default a full queue pauses fetching for a second.
    settings = {"group.id": "bare", "enable.auto.commit": False, "fetch.queue.backoff.ms": 10}
    consumer = Consumer({"bootstrap.servers": workload.bootstrap_servers} | settings)
    consumer.assign([TopicPartition(*p, OFFSET_BEGINNING) for p in _partitions(workload)])
    unread = workload.events
    while unread:
        if messages := consumer.consume(min(5000, unread), 0.1):
            unread -= len(messages)
            yield messages
    consumer.close()


def timed(batches, handle):
    """The rate from the first batch to the last, and the peak memory."""
    with PeakMemory() as peak:
        handle(next(batches))
        started, events = time.perf_counter(), 0
        for records in batches:
            handle(records)
            events, ended = events + len(records), time.perf_counter()
    return events / (ended - started), peak.bytes


def run(workload, client="kafka-python"):
    batches = kafka_python_batches if client == "kafka-python" else librdkafka_batches
    started = time.process_time()
    rate, peak = timed(batches(workload), len)
    return Result(rate, peak, cpu_seconds=time.process_time() - started)


def _partitions(workload):
    return [(t, n) for t in (workload.predictions, workload.labels) for n in range(PARTITIONS)]
