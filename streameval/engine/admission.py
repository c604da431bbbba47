"""Decoded records become rows of the event index, or are rejected."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from streameval.core.events import Events, fingerprint, segment_column
from streameval.core.lists import Lists
from streameval.core.rules import Rules
from streameval.core.types import Array, Ints, Mask
from streameval.decoding.columns import Decoded, Reason, Rejection
from streameval.engine.names import Names
from streameval.sources.protocol import Records

logger = logging.getLogger(__name__)

_LOG_INTERVAL_S = 60
CAUSES = {
    Reason.BAD_SCORE: "score is outside `score_range`",
    Reason.BAD_LABEL: "label is in neither `positive` nor `negative`",
    Reason.FUTURE: "dated over 10 minutes ahead of this machine's clock",
    Reason.LATE: "older than `label_wait` + `max_lateness`",
    Reason.TOO_MANY_EVENTS: "its id already has `limits.max_events_per_id` events",
}


@dataclass(frozen=True)
class Arrival:
    """One stream's reading of some records of one topic."""

    stream: str
    records: Records
    decoded: Decoded


OnRejection = Callable[[Arrival, Counter[Reason], Sequence[Rejection], Mapping[str, int]], None]
"""Takes the new rejections by reason, examples of them, and the stream's totals so far."""


class RejectionLog:
    """An `OnRejection` that logs one example a minute for each stream and reason."""

    def __init__(self, evaluation: str) -> None:
        self._evaluation = evaluation
        self._logged_at: dict[tuple[str, Reason], float] = {}

    def __call__(
        self,
        arrival: Arrival,
        counts: Counter[Reason],
        examples: Sequence[Rejection],
        totals: Mapping[str, int],
    ) -> None:
        now = time.monotonic()
        for record, reason, cause in examples:
            if now - self._logged_at.get((arrival.stream, reason), -np.inf) >= _LOG_INTERVAL_S:
                self._logged_at[arrival.stream, reason] = now
                logger.warning(
                    "%s: %s rejected as %s (%d so far) at topic %s partition %d offset %d: %s",
                    *(self._evaluation, arrival.stream, reason, totals[reason]),
                    *arrival.records.partition_of(record),
                    *(arrival.records.offsets[record], cause),
                )


def refusals(
    decoded: Decoded, rules: Rules, earliest: int, latest: int
) -> Iterator[tuple[Reason, Mask]]:
    """The events that these rules do not accept, by reason. The first reason that applies counts.

    The decoder has already rejected the scores and labels that no rules in force accept.
    """
    if decoded.score is not None:
        yield Reason.BAD_SCORE, ~(rules.allows_score(decoded.score) | np.isnan(decoded.score))
    if decoded.label is not None:
        yield Reason.BAD_LABEL, ~rules.knows_label(decoded.label)
    yield Reason.FUTURE, decoded.time > latest
    yield Reason.LATE, decoded.time < earliest


def example_of(arrival: Arrival, reason: Reason, rows: Ints) -> Rejection:
    return Rejection(int(arrival.decoded.record[rows[0]]), reason, CAUSES[reason])


def as_events(
    arrival: Arrival, rows: Ints, names: Names, rows_so_far: int, first_row: int
) -> Events:
    """These rows of an arrival, with their names encoded.

    The column `row` numbers them within their batch, in which the arrival starts at `first_row`.
    """
    decoded = arrival.decoded
    time = decoded.time[rows]
    ids = _unique_ids(len(rows), rows_so_far) if decoded.ids is None else decoded.ids[rows]
    (topic, partition), numbers = arrival.records.partition, arrival.records.numbers
    number = partition if numbers is None else numbers[decoded.record[rows]]
    origin = (fingerprint(topic) & 0xFFFF) << 16 | number & 0xFFFF
    columns = {
        "id_high": np.ascontiguousarray(ids[:, 0]),
        "id_low": np.ascontiguousarray(ids[:, 1]),
        "time": time,
        "origin": np.full(len(rows), origin, np.uint32),
        "row": first_row + rows,
    }
    given = {"score": decoded.score, "label": decoded.label, **decoded.columns}
    columns |= {name: values[rows] for name, values in given.items() if values is not None}
    if decoded.pair is not None:
        if decoded.score is None:
            columns["unscored"] = np.ones(len(rows), np.uint8)
        elif (unscored := np.isnan(columns["score"])).any():
            columns |= {
                "unscored": unscored.view(np.uint8),
                "score": np.nan_to_num(columns["score"]),
            }
        models, model_of_row = decoded.pair.values, decoded.pair.codes[rows]
        hashes = [fingerprint(f"{len(model)}:{model}{version}") for model, version in models]
        columns["model_hash"] = np.array(hashes, np.uint32)[model_of_row]
        columns["model"] = names.encode_models(models, model_of_row, time).astype(np.uint32)
    for name, column in decoded.segments.items():
        if segment := names.segments.get(name):
            values = [(value,) for value in column.values]
            codes = names.encode_values(name, values, column.codes[rows], time)
            columns[segment_column(segment.number)] = codes.astype(np.uint32)
    lists = _class_columns(decoded, rows, names)
    if names.task == "multiclass":
        columns |= {name: lists.pop(name).flat for name in ("actual", "predicted") if name in lists}
    return Events(columns, lists)


def mark_late(events: Events, final_before: Mapping[Rules, int]) -> Events:
    """Hides events from the rules that they were late for, since only a longer wait keeps them."""
    longest = max(rules.label_wait for rules in final_before)
    late_for = [
        rules.label_wait * (events["time"] < earliest)
        for rules, earliest in final_before.items()
        if rules.label_wait < longest
    ]
    if not late_for:
        return events
    return replace(events, columns=events.columns | {"late_for": np.max(late_for, axis=0)})


def _class_columns(decoded: Decoded, rows: Ints, names: Names) -> dict[str, Lists]:
    """`rows` ascend."""
    keep, columns = np.zeros(len(decoded.time), np.bool_), {}
    keep[rows] = True
    for name, lists in decoded.classes.items():
        own = lists if keep.all() else lists.selected(keep)
        time = np.repeat(decoded.time[rows], own.lengths)
        codes = names.encode_classes(own.classes.values, own.classes.codes, time, name == "actual")
        columns[name] = Lists.of(codes, own.lengths)
        if own.scores is not None:
            columns["scores"] = Lists.of(own.scores, own.lengths)
    return columns


def _unique_ids(count: int, rows_so_far: int) -> Array:
    """Ids for records that have none, so that they can be remembered like any other."""
    seed = xxhash.xxh3_128_intdigest(str(rows_so_far).encode())
    ids = np.random.default_rng(seed).integers(2**64, size=(count, 2), dtype=np.uint64)
    # Events are sorted by id several times, which is quickest if they are in order already.
    ids[:, 0].sort()
    return ids
