"""Every use of kafka-python's private names. Its tests say which one a new version has moved."""

import threading
import time
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.net.compat import KafkaNetClient

from streameval.sources.kafka.client import CONNECT_TIMEOUT_S, Offsets
from streameval.sources.kafka.kafka_python.batches import Fetched
from streameval.sources.protocol import Partition

_RECEIVED_BYTES = 1 << 20
"""At one call. kafka-python asks for 4 kB, and must win the interpreter back after each."""
_TRICKLE_BYTES, _TRICKLE_INTERVAL_S = 64 << 10, 0.04
"""While fetches bring less than this, they are this far apart. An open transaction keeps us
reading without a break, and a fetch for each record of the other partitions would cost a core."""


def open_network(**config: Any) -> KafkaNetClient:
    """A client's network layer, which creates no topic, gives up on silence and reads in bulk."""
    network = KafkaNetClient(**config)
    # The setting of this name never gets there, so a deleted topic would be created again.
    network.cluster.config["allow_auto_create_topics"] = False
    manager = network._manager
    build = manager._build_transport

    async def build_transport(node: Any, timeout_at: float | None = None) -> Any:
        # Without a limit, a peer that says nothing would hold a TLS handshake for ever.
        building = manager.call_soon(build, node, timeout_at)
        transport = await manager.wait_for(building, CONNECT_TIMEOUT_S * 1000)
        # Its own method still does the reading and reports failures, from a socket that gives more.
        socket = transport._sock
        in_bulk = SimpleNamespace(
            _sock=SimpleNamespace(recv=lambda _: socket.recv(_RECEIVED_BYTES))
        )
        transport._sock_recv = partial(type(transport)._sock_recv, in_bulk)
        return transport

    manager._build_transport = build_transport
    return network


def network_thread(network: KafkaNetClient) -> threading.Thread | None:
    thread: threading.Thread | None = network._net._io_thread
    return thread


def cluster_id(admin: KafkaAdminClient) -> str | None:
    """As found on connecting. `describe_cluster` raises KeyError on Kafka 2.8 to 3.6."""
    found: str | None = admin._manager.cluster.cluster_id
    return found


def list_offsets(
    admin: KafkaAdminClient, by_leader: Mapping[int, Offsets], *, committed_only: bool
) -> Offsets:
    """Asks all leaders at once, for a time or an `OffsetSpec` in each partition.

    `list_partition_offsets` would describe the topics again, then ask one broker at a time.
    """

    def request(spots: Offsets) -> Any:
        asked = {TopicPartition(*partition): spot for partition, spot in spots.items()}
        return admin._list_partition_offsets_request(asked, int(committed_only))

    async def ask() -> list[Any]:
        pending = [admin._manager.send(request(spots), at) for at, spots in by_leader.items()]
        return [admin._list_partition_offsets_process_response(await one) for one in pending]

    answers = admin._manager.run(ask)
    return {Partition(*p): found.offset for answer in answers for p, found in answer.items()}


class RawFetcher:
    """Makes a consumer give its fetches unparsed. It still follows leaders and notices forks."""

    def __init__(self, consumer: KafkaConsumer, positions: Offsets) -> None:
        self._consumer, fetcher = consumer, consumer._fetcher
        consumer.assign([TopicPartition(*partition) for partition in positions])
        # `seek` walks all partitions at each call.
        self._states = consumer._subscription.assignment
        for partition, offset in positions.items():
            self._states[partition].seek(offset)
        fetcher.PartitionRecords = _Unparsed
        self._fetchable, fetcher._fetchable_partitions = fetcher._fetchable_partitions, self._due
        self._due_at = 0.0

    def fetch(self, timeout_s: float) -> list[Fetched]:
        """All that has arrived, or what arrives first. Raises whatever a poll does."""
        polled = self._consumer.poll(timeout_s * 1000, max_records=2**31)
        arrived: list[Fetched] = [fetched for each in polled.values() for fetched in each]
        if sum(len(fetched.data) for fetched in arrived) >= _TRICKLE_BYTES:
            self._due_at = 0
            if any(f.next_offset < (self._states[f.partition].highwater or 0) for f in arrived):
                self._consumer._fetcher.send_fetches()  # The next travels while these are read.
        return arrived

    def _due(self) -> list[TopicPartition]:
        """The partitions to fetch now: all that can be, or none."""
        # A fetch that left out the partitions with an answer waiting would ask only for idle ones.
        # The broker would sit on it for the whole wait, and is sent no other fetch meanwhile.
        if self._consumer._fetcher._completed_fetches or time.monotonic() < self._due_at:
            return []
        self._due_at = time.monotonic() + _TRICKLE_INTERVAL_S
        partitions: list[TopicPartition] = self._fetchable()
        return partitions


class _Unparsed:
    """Stands in for `Fetcher.PartitionRecords`. Its one "record" is the partition's whole fetch."""

    def __init__(
        self,
        fetch_offset: int,
        tp: TopicPartition,
        records: Any,
        *,
        aborted_transactions: Any,
        on_drain: Any,
        **_: object,
    ) -> None:
        self.topic_partition, self.next_fetch_offset, self.leader_epoch = tp, fetch_offset, -1
        aborted = [(one.first_offset, one.producer_id) for one in aborted_transactions or ()]
        self._fetched = Fetched(Partition(*tp), bytes(records._buffer), fetch_offset, aborted)
        self.bytes_read = len(self._fetched.data)
        self._on_drain = on_drain
        # An empty answer is passed over, as taking it would erase the position's leader epoch.
        self._is_pending = self._fetched.bounds != [0]

    def __bool__(self) -> bool:
        return self._is_pending

    def take(self, _max_records: int) -> list[Fetched]:
        fetched = self._fetched
        self.next_fetch_offset, self.leader_epoch = fetched.next_offset, fetched.leader_epoch
        self.drain()
        return [fetched]

    def drain(self) -> None:
        if self._is_pending:
            self._is_pending = False
            self._on_drain(self)  # Puts the partition last in the next fetch, for fairness.
