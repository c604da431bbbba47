"""The join of an evaluation whose counts come from a Flink job."""

import logging
from collections.abc import Iterator, Sequence

import msgspec
from xxhash import xxh3_64_intdigest

from streameval.core.cases import Cases
from streameval.core.clocks import TrustedClock
from streameval.core.health import Loss
from streameval.core.types import HOUR, LONG_AGO, MINUTE
from streameval.engine.evaluator import Parts
from streameval.engine.report import Totals
from streameval.engine.system_clock import monotonic_now
from streameval.errors import ConfigError, StateError
from streameval.flink import rows
from streameval.flink.cell_table import CellTable, SavedCell
from streameval.flink.clock import JobClock
from streameval.flink.codes import codes_of
from streameval.flink.layout import ACCEPTED, HEARTBEAT, READ, Layout
from streameval.flink.losses import LossWatch, SavedLosses
from streameval.flink.summed import SummedCases
from streameval.sources.protocol import Batch, Partition, Records

logger = logging.getLogger(__name__)

_Cells = dict[bytes, tuple[rows.Cell, rows.Sums | None]]
_FORMAT_1_TRANSACTION_TIMEOUT = 15 * MINUTE


class CountsReader:
    """A `Join` that reads what the job has joined.

    It turns the topic's absolute counts into changes, so reading a record twice changes nothing.
    """

    needs_keys, needs_headers = True, False

    def __init__(self, parts: Parts) -> None:
        assert parts.settings.flink is not None
        self._parts, self._name = parts, parts.name
        self._layout = layout = Layout(parts.name, parts.settings, parts.settings.flink)
        self.topics: Sequence[str] = (layout.flink.counts_topic,)
        self._table = CellTable(parts.store)
        self._check_state()
        self._note_job()
        self._saved_losses = parts.store.section("flink_losses", SavedLosses)
        self._losses = LossWatch(self._saved_losses, layout)
        self._clock = JobClock(layout.flink.checkpoint_interval)
        # `all` has no end, but a cell that the job has forgotten cannot change.
        steps = layout.usual_steps.items()
        self._kept_for = max((length or layout.state_ttl) + step for length, step in steps)
        self._warned = False

    def absorb(self, batch: Batch, wall: TrustedClock) -> int | None:
        """Raises `ConfigError` for a topic of another job."""
        if any(partition.number for partition in batch.progress):
            raise self._refusal("must have one partition, so that counts come before their clock")
        for records in batch.records:
            self._count(self._read(records))
        reading = self._clock.reading
        return None if reading is None else min(reading, wall.at(monotonic_now()))

    def remembered(self) -> Iterator[Cases]:
        return map(self._cases, self._table.pages())

    def expire(self, watermark: int) -> int | None:
        kept_from, setup = watermark - self._kept_for, self._parts.setup
        self._table.expire(watermark - self._open_for(in_timeline=True), in_timeline=True)
        if not self._table.expire(kept_from, in_timeline=False):
            return None
        # Cells are dated by their outcomes, and the answer is in the times of predictions.
        return kept_from - setup.rules.longest_delay(already_joined=setup.already_joined)

    def totals(self) -> Totals:
        return Totals(
            {stream: self._table.stream_totals(stream) for stream in self._parts.settings.streams},
            lost_records=self._saved_losses.lost_records,
        )

    def _note_job(self) -> None:
        self._job = self._table.job
        self._parts.recorder.saved.has_predictions = not self._is_format_1

    @property
    def _is_format_1(self) -> bool:
        return self._job is not None and self._job[1] != self._layout.fingerprint

    def _cases(self, cells: Sequence[SavedCell]) -> Cases:
        return SummedCases(cells, self._layout, self._parts.names, is_format_1=self._is_format_1)

    def _check_state(self) -> None:
        job, (topic,), layout = self._table.job, self.topics, self._layout
        if job is None and self._parts.watermark.time is None and not self._parts.store.index.files:
            return
        if job is None or job[0] != topic or not layout.can_read(job[1]):
            held = "raw events" if job is None else f"counts from {job[0]}, fingerprint {job[1]}"
            raise StateError(
                f"{self._name}: the state holds {held}, but the configuration asks for counts from "
                f"{topic}, fingerprint {layout.fingerprint}. Nothing was changed. Undo the change, "
                "or start a new job on a new topic and use `streameval reset`."
            )

    def _claim(self, fingerprint: str, offset: int) -> None:
        """Ties the state to the job of its first record, and refuses the records of any other."""
        job = self._job
        if job is not None or not self._layout.can_read(fingerprint):
            expected = job[1] if job else self._layout.fingerprint
            raise self._refusal(
                f"has counts with the fingerprint {fingerprint[:32]!r} at offset {offset}, and "
                f"this configuration has '{expected}'. Use the one that the job was made from, or "
                "start a new job on a new topic"
            )
        self._table.claim(self.topics[0], fingerprint)
        self._note_job()

    def _read(self, records: Records) -> _Cells:
        """Notes the progress rows, and gives the last value of each cell."""
        assert records.keys is not None
        cells: _Cells = {}
        for offset, raw, value in zip(records.offsets, records.keys, records.values, strict=True):
            assert value is None or isinstance(value, bytes)
            try:
                fingerprint = rows.decode_stamp(raw or b"").fingerprint
                if self._job is None or fingerprint != self._job[1]:
                    self._claim(fingerprint, offset)
                assert raw is not None
                if isinstance(key := rows.decode_key(raw), rows.Cell):
                    sums = None if value is None else rows.decode_sums(value)
                    cells[raw] = key, sums if sums and sums.cases else None
                elif isinstance(key, rows.Format1Cell):
                    sums = None if value is None else rows.decode_format_1_sums(value).upgraded()
                    cells[raw] = key.upgraded(), sums
                elif value is not None:
                    self._note_progress(key, rows.decode_extent(value))
            except (msgspec.DecodeError, UnicodeError):
                raise self._refusal(f"has a record that no job wrote, at offset {offset}") from None
        return cells

    def _note_progress(self, origin: rows.Origin, extent: rows.Extent) -> None:
        if origin.stream_name == HEARTBEAT:
            self._beat(extent)
            return
        if origin.verdict == READ:
            self._note(self._losses.read(origin, extent))
            return
        self._table.note_progress(origin, extent)
        if extent.newest_written is not None:
            partition = Partition(origin.topic, origin.partition)
            self._clock.read(partition, extent.newest_written, extent.read_at)
        if origin.verdict == ACCEPTED and extent.earliest_event is not None:
            self._parts.watermark.observe(origin.stream_name, extent.earliest_event)

    def _beat(self, extent: rows.Extent) -> None:
        timeout = self._layout.flink.transaction_timeout
        timeout = _FORMAT_1_TRANSACTION_TIMEOUT if self._is_format_1 else timeout
        self._note(self._losses.beat(extent, timeout))
        self._clock.beat(extent.read_at)
        if (reading := self._clock.reading) is not None:
            self._note(self._losses.progress(self._clock.job_time, reading))

    def _note(self, loss: Loss | None) -> None:
        if loss is not None:
            self._parts.health.health.note_loss(loss, self._parts.watermark.time)

    def _count(self, cells: _Cells) -> None:
        old, new, unseen = [], [], []
        for raw, (cell, sums) in cells.items():
            if self._is_closed(cell):
                continue
            key = xxh3_64_intdigest(raw) >> 1
            if saved := self._table.find(cell, key):
                old.append(saved)
                if sums:
                    new.append(
                        SavedCell.of(cell, sums, key=key, model=saved.model, value=saved.value)
                    )
            elif sums:
                unseen.append((key, cell, sums))
        named = [cell for _, cell, _ in unseen]
        codes = codes_of(named, self._layout, self._parts.names, is_format_1=self._is_format_1)
        for (key, cell, sums), (model, value) in zip(unseen, codes, strict=True):
            new.append(SavedCell.of(cell, sums, key=key, model=model, value=value))
        self._table.replace(old, new)
        if new or old:
            self._parts.count(self._cases(new), self._cases(old))

    def _is_closed(self, cell: rows.Cell) -> bool:
        """Whether a cell is too old to change. Past its TTL the job would count it afresh."""
        now = self._parts.watermark.time
        age = LONG_AGO if now is None else now - cell.step
        if age > self._open_for(in_timeline=True) and not self._warned:
            self._warned = True
            logger.warning("%s: ignoring counts of events older than the job's TTL", self._name)
        return age > self._open_for(in_timeline=cell.in_timeline)

    def _open_for(self, *, in_timeline: bool) -> int:
        """The timeline's cells are dated by the start of a step, which can be an hour long."""
        ttl = self._layout.state_ttl
        return ttl + HOUR if in_timeline else min(self._kept_for, ttl)

    def _refusal(self, problem: str) -> ConfigError:
        key = f"evaluations.{self._name}.flink.counts_topic"
        return ConfigError(f"{key}: {self.topics[0]} {problem}")
