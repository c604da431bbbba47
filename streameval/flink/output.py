"""What the job writes to the counts topic. `rows` reads it back."""

from collections.abc import Iterator

from msgspec.structs import fields

from streameval.core.types import MILLISECOND, SECOND
from streameval.flink import rows, sql
from streameval.flink.layout import ACCEPTED, HEARTBEAT, READ, Layout
from streameval.flink.sql import quoted

_TYPES = {int: "BIGINT", float: "DOUBLE", str: "STRING", bool: "BOOLEAN"}
_CELL = {f.name: _TYPES[f.type] for f in fields(rows.Cell) if f.name != "fingerprint"}
_SUMS = {f"{f.name} {_TYPES[f.type]}": f"SUM({f.name})" for f in fields(rows.Sums)}
_UNWEIGHTED = {
    f"{name} DOUBLE": "CAST(SUM(cases) AS DOUBLE)" for name in ("weight", "squared_weight")
}
_ORIGIN = {"stream_name": "STRING", "topic": "STRING", "`partition`": "INT", "verdict": "STRING"}
_EXTENT = {
    "records BIGINT": "COUNT(*)",
    "earliest_event BIGINT": "MIN(event_time)",
    "newest_event BIGINT": "MAX(event_time)",
    "newest_written BIGINT": "MAX(written_ms) * 1000",
    "read_at BIGINT": f"MAX(UNIX_TIMESTAMP()) * {SECOND}",
    "first_offset BIGINT": "MIN(`offset`)",
    "last_offset BIGINT": "MAX(`offset`)",
}


def output_statements(layout: Layout, connection: dict[str, str]) -> Iterator[str]:
    # Each subtask would give a row a second, and the ticks must count the seconds of running.
    ticking = {"connector": "datagen", "rows-per-second": "1", "scan.parallelism": "1"}
    yield "-- A clock, and what has been read: together, how far the job has come.\n" + sql.table(
        "ticks", ["tick INT"], ticking
    )
    streams = [
        f"SELECT {quoted(stream)} AS stream_name, topic, `partition`, {verdict} AS verdict,\n"
        f"  event_time, written_ms, `offset`\nFROM {stream}_read\nUNION ALL"
        for stream in layout.settings.streams
        for verdict in ("verdict", quoted(READ))
    ]
    nothing = sql.block(["CAST(NULL AS BIGINT)"] * 3)
    tick = f"SELECT {quoted(HEARTBEAT)}, '', 0, {quoted(ACCEPTED)},{nothing}FROM ticks"
    yield sql.view("readings", *streams, tick)

    yield _sink(layout, "cell", _CELL, _SUMS, connection)
    yield _sink(layout, "progress", _ORIGIN, _EXTENT, connection)
    sums = _SUMS if layout.weighing_keys else _SUMS | _UNWEIGHTED
    inserts = [
        _insert(layout, "cell", _CELL, sums, "cells"),
        _insert(
            layout, "progress", _ORIGIN, _EXTENT, "readings", "/*+ STATE_TTL('readings' = '0s') */ "
        ),
    ]
    yield "EXECUTE STATEMENT SET\nBEGIN\n" + "\n".join(inserts) + "\nEND;"


def _sink(
    layout: Layout, name: str, key: dict[str, str], sums: dict[str, str], connection: dict[str, str]
) -> str:
    key = {"kind": "STRING", "fingerprint": "STRING", **key}
    columns = [*map(" ".join, key.items()), *sums, f"PRIMARY KEY ({', '.join(key)}) NOT ENFORCED"]
    topic = layout.flink.counts_topic
    options = {
        "connector": "upsert-kafka",
        "topic": topic,
        **connection,
        "key.format": "json",
        "value.format": "json",
        "value.fields-include": "EXCEPT_KEY",
        # Absolute counts alone are not enough: after a failover, a cell that the lost attempt
        # passed through may never be written again.
        "sink.delivery-guarantee": "exactly-once",
        "sink.transactional-id-prefix": f"{topic}-{name}",
        # Otherwise the brokers would have to remember a new id for every checkpoint.
        "sink.transaction-naming-strategy": "POOLING",
        "properties.transaction.timeout.ms": str(layout.flink.transaction_timeout // MILLISECOND),
        # Every checkpoint flushes, so a key is written once a checkpoint.
        "sink.buffer-flush.max-rows": "100000",
        "sink.buffer-flush.interval": "1 d",
    }
    return sql.table(f"{name}_rows", columns, options)


def _insert(
    layout: Layout, name: str, key: dict[str, str], sums: dict[str, str], view: str, hint: str = ""
) -> str:
    columns = [f"{quoted(name)}, {quoted(layout.fingerprint)}", ", ".join(key), *sums.values()]
    return (
        f"INSERT INTO {name}_rows\nSELECT {hint}".rstrip()
        + f"{sql.block(columns)}FROM {view}\nGROUP BY {', '.join(key)};"
    )
