"""Tells from a job's progress rows when its counts may lack something."""

from dataclasses import dataclass, field

from streameval.config.values import format_duration
from streameval.core.health import Loss
from streameval.core.types import SECOND
from streameval.flink.clock import QUIET_CHECKPOINTS
from streameval.flink.layout import Layout
from streameval.flink.rows import Extent, Origin

_USUAL_GAPS_ALLOWED = 2
_OFFSETS_ALLOWED = 100
"""Where offsets usually have gaps, a loss must pass twice the usual, and by this many."""


@dataclass
class _Partition:
    """How far the job had read a partition, and the offsets that held no record for it."""

    records: int
    last_offset: int
    written: int | None
    read_at: int
    gaps: int
    """Commit markers, aborted transactions and compaction leave them. Losses are left out."""
    widest_gap: int = 0
    """Within one checkpoint."""


@dataclass
class SavedLosses:
    beat: tuple[int, int] | None = None
    """The job's clock at its last checkpoint, and the seconds that it had run for."""
    reached: int | None = None
    """The furthest reading of its clock."""
    least_lag: int | None = None
    away_until: int | None = None
    """The job's clock when it was last down or behind."""
    partitions: dict[str, _Partition] = field(default_factory=dict)
    lost_records: int = 0


class LossWatch:
    """It goes by the job's own clock and totals, so an outage of the service is none of its."""

    def __init__(self, saved: SavedLosses, layout: Layout) -> None:
        self._saved, self._flink, self._rules = saved, layout.flink, layout.settings.rules
        self._usual_lag = 2 * (QUIET_CHECKPOINTS + 1) * layout.flink.checkpoint_interval

    def beat(self, extent: Extent, transaction_timeout: int) -> Loss | None:
        """The heartbeat counts a record for each second in which the job runs."""
        saved, now = self._saved, extent.read_at
        (then, ran_for), saved.beat = saved.beat or (now, extent.records), (now, extent.records)
        down_for = now - then - (extent.records - ran_for) * SECOND
        if down_for > self._flink.checkpoint_interval:
            saved.away_until = now
        if down_for > self._flink.max_lag + self._usual_lag:
            return self._state_expired(then, now)
        # The transaction was opened up to a checkpoint before the job went down.
        if down_for <= transaction_timeout - self._flink.checkpoint_interval:
            return None
        message = (
            f"The Flink job was down for longer than {format_duration(transaction_timeout)}, so "
            "Kafka may have aborted the counts of its last checkpoint. To prevent that, raise the "
            "brokers' `transaction.max.timeout.ms`, and then `flink.transaction_timeout`."
        )
        since = min(then, saved.reached or then) - self._usual_lag
        # A checkpoint's labels are too few to matter to the older predictions that they meet,
        # unless it was one of a backlog.
        was_behind = saved.reached is None or then - saved.reached > self._usual_lag
        return Loss(message, since, now, spoils_from=since - self._rules.label_wait * was_behind)

    def progress(self, job_time: int, reading: int) -> Loss | None:
        """State is written as late as it is needed, so only a lag that grows makes it expire."""
        saved = self._saved
        saved.reached = max(reading, saved.reached or reading)
        lag = max(job_time - saved.reached, 0)
        saved.least_lag = lag if saved.least_lag is None else min(saved.least_lag, lag)
        if lag > self._usual_lag:
            saved.away_until = job_time
        if lag - saved.least_lag > self._flink.max_lag + self._usual_lag:
            return self._state_expired(saved.reached, job_time)
        return None

    def read(self, origin: Origin, extent: Extent) -> Loss | None:
        """Flink skips deleted records in silence, which leaves offsets that it never counted."""
        assert extent.first_offset is not None and extent.last_offset is not None
        saved, key = self._saved, f"{origin.stream_name}/{origin.topic}/{origin.partition}"
        gaps = extent.last_offset - extent.first_offset + 1 - extent.records
        before = saved.partitions.get(key)
        now = _Partition(
            extent.records, extent.last_offset, extent.newest_written, extent.read_at, gaps
        )
        saved.partitions[key] = now
        if before is None:
            return None
        records = now.records - before.records
        skipped = now.last_offset - before.last_offset - records
        now.gaps, now.widest_gap = before.gaps, before.widest_gap
        if skipped <= _harmless_gap(before, records) or not self._was_away(before, now):
            now.gaps, now.widest_gap = before.gaps + skipped, max(before.widest_gap, skipped)
            return None
        saved.lost_records += skipped
        message = (
            f"Kafka deleted up to {skipped:,} records of {origin.topic}, partition "
            f"{origin.partition}, before the Flink job read them, and the counts lack them. Raise "
            "the topics' retention above the job's longest outage."
        )
        since = min(before.written or before.read_at, before.read_at)
        reach = self._rules.label_wait if origin.stream_name == "labels" else 0
        return Loss(message, since, now.read_at, spoils_from=since - reach)

    def _was_away(self, before: _Partition, now: _Partition) -> bool:
        """Whether the job was down or behind in between. One that keeps up misses nothing."""
        saved = self._saved
        if saved.beat is None or saved.reached is None:
            return True
        # The heartbeat that tells of an outage may come after this row.
        is_behind = now.read_at - saved.beat[0] > 2 * self._flink.checkpoint_interval
        is_behind |= now.read_at - saved.reached > self._usual_lag
        return is_behind or (saved.away_until or 0) >= before.read_at

    def _state_expired(self, since: int, now: int) -> Loss:
        message = (
            "The Flink job was down or behind for longer than `flink.max_lag` "
            f"({format_duration(self._flink.max_lag)}), so it may have forgotten predictions "
            "before it read their labels. Raise `flink.max_lag`, or give the job more cores."
        )
        return Loss(message, since, now, spoils_from=since - self._rules.label_wait)


def _harmless_gap(before: _Partition, records: int) -> float:
    if not before.gaps:
        # The marker of a first transaction comes after its records.
        return 1
    usual = before.gaps / before.records * records + before.widest_gap
    return _USUAL_GAPS_ALLOWED * usual + _OFFSETS_ALLOWED
