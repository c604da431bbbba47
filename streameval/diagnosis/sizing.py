"""The Prometheus series and the disk that an evaluation will need."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from rich.filesize import decimal

from streameval.config.evaluation import Evaluation
from streameval.config.root import Config
from streameval.core.events import WEIGHTS
from streameval.core.types import SECOND
from streameval.decoding.columns import Decoded
from streameval.diagnosis.messages import Row, counted, roughly
from streameval.diagnosis.sample import StreamSample
from streameval.engine.admission import Arrival
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.engine.report import Report, SourceStatus
from streameval.serving.detail import dropped_series_warning
from streameval.serving.rendering import Rendering
from streameval.sources.protocol import Partition, Progress
from streameval.state.store import Store

EVENT_BYTES = 50
NUMBER_BYTES = 8
CODE_BYTES = 2
HASH_BYTES = 4
OFFSET_BYTES = 4


def size_rows(config: Config, name: str, streams: Sequence[StreamSample]) -> Iterator[Row]:
    """`streams` begins with the predictions."""
    report = _steady_report(config, name, streams)
    rendering = Rendering(report)
    seen = [counted(len(report.models), "model version")]
    if segments := report.segments.values():
        seen.append(counted(sum(len(s.values) for s in segments), "segment value"))
    yield "series", f"{rendering.series:,}, for the {' and '.join(seen)} in the sample"
    if report.settings.task == "multiclass":
        yield "", "and in each window one more for each pair of classes that gets confused"
    if rendering.dropped:
        yield "warning", dropped_series_warning(rendering.dropped, report.max_series)
    yield "disk", _disk(streams)


def _disk(streams: Sequence[StreamSample]) -> str:
    evaluation = streams[0].evaluation
    if evaluation.flink:
        return "counts only: the Flink job keeps the events"
    # Events are dropped a twelfth of their retention at a time.
    kept = evaluation.rules.retention(evaluation.max_lateness) * 13 / 12
    each = EVENT_BYTES + NUMBER_BYTES * (evaluation.weighted + evaluation.has_amounts)
    each += HASH_BYTES * (evaluation.predictions.entity is not None)
    each += round(_list_bytes(streams))
    rates = [stream.events_per_second for stream in streams]
    if None in rates:
        return f"{each} bytes an event, kept for {roughly(kept)}; the timestamps give no rate yet"
    rate = sum(filter(None, rates))
    per_second = f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}"
    return (
        f"about {decimal(round(rate * each * kept / SECOND))}: {per_second} events a second, "
        f"of {each} bytes, kept for {roughly(kept)}"
    )


def _list_bytes(streams: Sequence[StreamSample]) -> float:
    """What an event's lists of classes and scores take, on average over the streams."""
    is_multilabel, total = streams[0].evaluation.task == "multilabel", 0.0
    for stream in streams:
        for role in ("scored", "actual", "predicted") if is_multilabel else ("scored",):
            found = [a.decoded.classes[role] for a in stream.arrivals if role in a.decoded.classes]
            if lengths := [length for lists in found for length in lists.lengths.tolist()]:
                columns, item = (
                    (2, CODE_BYTES + NUMBER_BYTES) if role == "scored" else (1, CODE_BYTES)
                )
                total += columns * OFFSET_BYTES + item * fmean(lengths) / len(streams)
    return total


def _steady_report(config: Config, name: str, streams: Sequence[StreamSample]) -> Report:
    """What the engine reports once every sampled prediction has a label and is in a window."""
    evaluation, now = config.evaluations[name], streams[0].now
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        # The stream's own section has already shown its rejections.
        evaluator = Evaluator(config, name, store, partial(EventJoin, on_rejection=lambda *_: None))
        for number, arrival in enumerate(streams[0].arrivals):
            evaluator.join.count(_labelled(arrival, number, now, evaluation))
        wait = evaluation.label_wait
        longest = max(length or wait for length in evaluation.window_lengths.values())
        evaluator.advance(now + evaluation.rules.shortest_delay + longest // 2)
        report = evaluator.report()
    sizes = {t: topic.stats.partitions for stream in streams for t, topic in stream.topics.items()}
    if evaluation.flink:
        sizes = {evaluation.flink.counts_topic: 1}
    partitions = (Partition(topic, n) for topic, size in sizes.items() for n in range(size))
    source = SourceStatus(progress=dict.fromkeys(partitions, Progress(0, 0, None)))
    return replace(report, source=source)


def _labelled(arrival: Arrival, number: int, now: int, evaluation: Evaluation) -> list[Arrival]:
    """The valid predictions, made now and under new ids, each with a label."""
    read, count = arrival.decoded, len(arrival.decoded.time)
    time = np.full(count, now)
    ids = np.random.default_rng(number).integers(2**64, size=(count, 2), dtype=np.uint64)
    unweighted = {name: column for name, column in read.columns.items() if name not in WEIGHTS}
    made = replace(read, time=time, ids=ids, columns=unweighted)
    predictions = replace(arrival, decoded=made)
    positive, joined = next(iter(evaluation.rules.positive), 1), evaluation.labels is None
    labels = Decoded(read.record, time, ids, label=np.full(count, positive, np.uint32))
    if given := read.classes.get("predicted") or read.classes.get("scored"):
        labels = replace(labels, classes={"actual": replace(given, scores=None)})
    return [predictions] if joined else [predictions, Arrival("labels", arrival.records, labels)]
