"""A run: immutable events sorted by id, in memory or in one memory-mapped file."""

import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np
import xxhash

from streameval.core.events import WEIGHTS, Events, expand_ranges, starts_of_runs
from streameval.core.lists import Lists
from streameval.core.types import Array, Ints
from streameval.state.disk import damaged, sync
from streameval.state.private import private

_ROWS_PER_SLICE = 50_000
"""Few enough that every evaluation can write or merge at the same time."""
_ROWS_PER_FILTER_WORD = 4
_SMALL_BYTES = 128 << 10
_ITEMS_PER_ROW = 8
"""The items of lists that take about as much memory as a row."""
_ALWAYS_KEPT = ("id_high", "id_low", "time")


@dataclass(frozen=True)
class RunFile:
    """The file holds the filter's words, then each column whole, padded to 8 bytes.

    The columns of lists come last, each as the offsets of its rows and then its items.
    """

    name: str
    rows: int
    columns: dict[str, str]
    """Names and numpy types, in the file's order."""
    newest: int
    epoch: int
    checksum: str
    lists: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Names, with the numpy type and the number of their items."""


@dataclass(frozen=True, eq=False)
class Probe:
    """Sorted distinct `id_high` values, prepared once for the filters of all runs.

    The filter is a Bloom filter that keeps all of an id's bits in one word, so a probe costs one
    memory access. It lets about 1 in 200 absent ids through.
    """

    ids: Array
    place: Ints
    bits: Array

    @classmethod
    def of(cls, ids: Array) -> "Probe":
        bits = np.zeros(len(ids), np.uint64)
        for shift in (0, 6, 12, 18, 24):
            bits |= np.uint64(1) << (ids >> shift & 63)
        return cls(ids, (ids >> 32).view(np.int64), bits)

    def words(self, word_count: int) -> Ints:
        return self.place * word_count >> 32


@dataclass(frozen=True, eq=False)
class Found:
    """Where a run has some of a probe's ids."""

    events: Events
    starts: Ints
    lengths: Ints

    @property
    def size(self) -> int:
        """The rows, and as many more as their lists take the memory of."""
        first, last = self.starts, self.starts + self.lengths - 1
        items = ((c.stops[last] - c.starts[first]).sum() for c in self.events.lists.values())
        return int(self.lengths.sum() + sum(items) // _ITEMS_PER_ROW)

    def read(self) -> Events:
        return self.events.take(expand_ranges(self.starts, self.lengths))


@dataclass(frozen=True, eq=False)
class Run:
    """Its columns of lists hold their rows' items end to end, and no others."""

    events: Events
    filter: Array | None = None

    def find(self, probe: Probe) -> Found:
        ids = probe.ids
        if self.filter is not None:
            words = self.filter[probe.words(len(self.filter))]
            ids = ids[np.flatnonzero(words & probe.bits == probe.bits)]
        stored = self.events["id_high"]
        starts = np.searchsorted(stored, ids)
        hits = np.flatnonzero(stored.take(starts, mode="clip") == ids)
        starts, ids = starts[hits], ids[hits]
        lengths = np.ones(len(starts), np.int64)
        # Most ids have one row in a run, which spares them a second search.
        several = np.flatnonzero(stored.take(starts + 1, mode="clip") == ids)
        lengths[several] = np.searchsorted(stored, ids[several], side="right") - starts[several]
        return Found(self.events, starts, lengths)


def slices_by_id(runs: Sequence[Run]) -> Iterator[Events]:
    """All rows sorted by id, then by run, in slices of bounded size that never split an id."""
    items = sum(len(lists.items) for run in runs for lists in run.events.lists.values())
    count = (sum(len(run.events) for run in runs) + items // _ITEMS_PER_ROW) // _ROWS_PER_SLICE + 1
    cuts = np.array([2**64 // count * index for index in range(count)], np.uint64)
    bounds = [[*np.searchsorted(run.events["id_high"], cuts), len(run.events)] for run in runs]
    for index in range(count if runs else 0):
        parts = [
            run.events.take(slice(bound[index], bound[index + 1]))
            for run, bound in zip(runs, bounds, strict=True)
        ]
        events = Events.concatenate(parts)
        # Each part is in order, so a stable sort only has to merge them.
        yield events.take(np.argsort(events["id_high"], kind="stable")) if parts[1:] else events


def narrowed(events: Events) -> Events:
    """Drops the columns that say nothing, and stores codes in as few bytes as they need."""
    columns = {}
    for name, column in events.columns.items():
        if name in _ALWAYS_KEPT:
            columns[name] = column
        elif (column != (name in WEIGHTS)).any():
            columns[name] = _narrowed(column)
    lists = {
        name: Lists.of(_narrowed(column.flat), column.lengths)
        for name, column in events.lists.items()
        if column.lengths.any()
    }
    return Events(columns, lists)


def _narrowed(values: Array) -> Array:
    is_code = values.dtype.kind != "f"
    return values.astype(np.min_scalar_type(values.max())) if is_code else values


def write_run(
    path: Path, runs: Sequence[Run], epoch: int, abandoned: Callable[[], bool] = lambda: False
) -> RunFile:
    """Merges runs into one synced file. Blocks; memory use does not grow with their size."""
    rows = sum(len(run.events) for run in runs)
    kinds = Events.concatenate([run.events.take(slice(0)) for run in runs])
    columns = {name: _type_of(column) for name, column in kinds.columns.items()}
    lists = {
        name: (_type_of(column.items), sum(_item_count(run, name) for run in runs))
        for name, column in kinds.lists.items()
    }
    parts, size = _layout(rows, columns, lists)
    words = np.zeros(_word_count(rows), "<u8")
    newest = []
    # Plain writes report a full disk as an error. Through a memory map it would be a crash.
    with open(path, "x+b", opener=private) as file:
        written = dict.fromkeys(parts, 0)

        def append(name: str, values: Array) -> None:
            kind, _, offset = parts[name]
            file.seek(offset + written[name] * np.dtype(kind).itemsize)
            file.write(values.astype(kind, copy=False).data)
            written[name] += len(values)

        for name in lists:
            append(f"{name} offsets", np.zeros(1))
        for events in filter(len, slices_by_id(runs)):
            if abandoned():
                raise CancelledError
            for name in columns:
                append(name, events[name])
            for name in lists:
                column = events.lists_of(name)
                append(f"{name} offsets", written[f"{name} items"] + np.cumsum(column.lengths))
                append(f"{name} items", column.flat)
            probe = Probe.of(events["id_high"])
            word = probe.words(len(words))
            starts = np.flatnonzero(starts_of_runs(word))
            words[word[starts]] |= np.bitwise_or.reduceat(probe.bits, starts)
            newest.append(int(events["time"].max()))
        file.seek(0)
        file.write(words.data)
        file.truncate(size)
        file.seek(0)
        checksum = _checksum(file)
    sync(path)
    return RunFile(path.name, rows, columns, max(newest), epoch, checksum, lists)


def open_run(folder: Path, file: RunFile) -> Run:
    with (folder / file.name).open("rb") as opened:
        # A mapping keeps a file descriptor, and small files are the most numerous.
        is_small = os.fstat(opened.fileno()).st_size <= _SMALL_BYTES
        mapped = (
            opened.read() if is_small else mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        )
    parts, _ = _layout(file.rows, file.columns, file.lists)
    arrays = {name: np.frombuffer(mapped, *part) for name, part in parts.items()}
    lists = {}
    for name in file.lists:
        offsets = arrays[f"{name} offsets"]
        lists[name] = Lists(arrays[f"{name} items"], offsets[:-1], offsets[1:])
    events = Events({name: arrays[name] for name in file.columns}, lists)
    return Run(events, np.frombuffer(mapped, "<u8", _word_count(file.rows)))


def verify_run(folder: Path, file: RunFile, opened: BinaryIO) -> None:
    if _checksum(opened) != file.checksum:
        raise damaged(folder, f"{file.name} does not match its checksum")


def _word_count(rows: int) -> int:
    return rows // _ROWS_PER_FILTER_WORD + 1


def _type_of(values: Array) -> str:
    return values.dtype.newbyteorder("<").str


def _item_count(run: Run, name: str) -> int:
    return len(run.events.lists[name].items) if name in run.events.lists else 0


def _layout(
    rows: int, columns: dict[str, str], lists: dict[str, tuple[str, int]]
) -> tuple[dict[str, tuple[str, int, int]], int]:
    """The type, length and offset of each array in a file, and the file's size."""
    arrays = {name: (kind, rows) for name, kind in columns.items()}
    for name, (kind, items) in lists.items():
        arrays[f"{name} offsets"] = "<u4" if items < 2**32 else "<u8", rows + 1
        arrays[f"{name} items"] = kind, items
    parts, end = {}, 8 * _word_count(rows)
    for name, (kind, length) in arrays.items():
        parts[name] = kind, length, end
        end += -(-length * np.dtype(kind).itemsize // 8) * 8
    return parts, end


def _checksum(file: BinaryIO) -> str:
    digest = xxhash.xxh3_64()
    while block := file.read(2**18):
        digest.update(block)
    return digest.hexdigest()
