"""One evaluation over records that come in any order and have an end.

The records are decoded once, into a spool, and surveyed on the way. Only then are they counted,
when the bins can be fitted to the scores, and the windows' steps to the times.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from streameval.config.root import Config
from streameval.config.values import instant_text
from streameval.core.aggregates.base import Setup
from streameval.core.clocks import CLOCK_TOLERANCE
from streameval.core.types import TIME_LIMIT
from streameval.decoding.decoder import Decoder
from streameval.decoding.plan import StreamSpec
from streameval.engine.admission import Arrival
from streameval.engine.evaluator import Evaluator
from streameval.engine.findings import findings_of
from streameval.engine.join import EventJoin
from streameval.engine.problems import Problem, problems_of
from streameval.engine.report import Report
from streameval.engine.setup import setup_of
from streameval.engine.system_clock import wall_now
from streameval.errors import StreamevalError
from streameval.replay.cutoff import Cutoff
from streameval.replay.notes import notes_on
from streameval.replay.rejections import FileRemarks, RejectedRows, with_full_causes
from streameval.replay.scale import finer_edges, usual_range
from streameval.replay.score_columns import Rivals
from streameval.replay.segments import with_worst_values_shown
from streameval.replay.spool import Spool
from streameval.replay.survey import Survey, TextSample
from streameval.serving.page.provenance import Provenance
from streameval.sources.files.chunks import Chunk
from streameval.sources.files.opening import File
from streameval.sources.protocol import Partition, Records
from streameval.state.store import Store

_COMMIT_EVERY_EVENTS = 500_000
"""The event index holds in memory what is not committed."""
_MOST_SEGMENT_VALUES = 1000

OnProgress = Callable[[str, float | None], None]
"""Takes what is being done, and the share of it that is done, if that is known."""


@dataclass(frozen=True)
class Result:
    """What a file command found."""

    reports: list[Report]
    """A timeless one has no watermark."""
    provenance: dict[str, Provenance]
    """By evaluation."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of the files as a whole."""
    empty_columns: Sequence[str] = ()
    """The score columns that were to be compared, and have no valid score."""

    @property
    def has_events(self) -> bool:
        return any(s.events for r in self.reports for s in r.streams.values())

    @property
    def all_notes(self) -> Iterator[str]:
        """What was rejected, left out or guessed, and the problems, for stderr."""
        for name, provenance in self.provenance.items():
            for note in (*provenance.rejections, *provenance.notes):
                yield f"{name}: {note}" if len(self.provenance) > 1 else note
        yield from self.notes
        for report in self.reports:
            for fault in report.verdicts.faults:
                if fault.until is not None:
                    when = f"from {instant_text(fault.since)} to {instant_text(fault.until)}"
                    note = f"{fault.problem} {when}: {fault.message}"
                    yield f"{report.name}: {note}" if len(self.reports) > 1 else note
            for problem in problems_of(report):
                yield f"{report.name}: {problem}" if len(self.reports) > 1 else str(problem)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix="streameval-") as folder:
            yield Path(folder)
    except (OSError, sqlite3.OperationalError) as error:
        raise StreamevalError(
            f"cannot use the temporary folder: {error}; free space, or set TMPDIR to another"
        ) from None


def read_files(
    readings: Iterable[tuple[File, Iterator[Chunk]]],
    takers: Sequence[Callable[[Sequence[Records]], None]],
    on_progress: OnProgress,
) -> list[str]:
    """Gives every file's rows to every taker. Returns the readers' notes."""
    notes: dict[str, list[str]] = {}
    has_rows: dict[str, bool] = {}
    for file, chunks in readings:
        has_rows.setdefault(file.given, False)
        for chunk in chunks:
            for take in takers:
                take(chunk.records)
            has_rows[file.given] = True
            # The parts of a folder are alike, so the notes on one of them will do.
            own = notes.setdefault(file.given, [])
            own += chunk.notes if not own or file.name == file.given else ()
            on_progress(f"Reading {file.name}", chunk.progress)
    empty = [f"{name} has no rows" for name, found in has_rows.items() if not found]
    return [*(note for own in notes.values() for note in own), *empty]


class Replay:
    """One evaluation over files: `add` all their records, then `finish`."""

    def __init__(
        self,
        config: Config,
        name: str,
        scratch: Path,
        file_of: Callable[[Partition], File],
        *,
        timeless: bool,
        at: int | None = None,
        rivals: Sequence[StreamSpec] = (),
    ) -> None:
        """`rivals` read further models' columns of a table of joined records."""
        self._rivals = Rivals(rivals)
        self._name, self._timeless, self._at = name, timeless, None if timeless else at
        self._file_of, self._folder = file_of, Path(mkdtemp(dir=scratch))
        self._latest = wall_now() + CLOCK_TOLERANCE
        self._spool, self.survey = Spool(self._folder / "events"), Survey(self._latest)
        self._specs = {
            stream: StreamSpec.of(config, name, stream, timeless=timeless)
            for stream in config.evaluations[name].streams
        }
        self._decoders = {stream: Decoder(spec) for stream, spec in self._specs.items()}
        self._cutoffs = {
            stream: Cutoff(self._at, spec)
            for stream, spec in self._specs.items()
            if self._at is not None
        }
        self._ids = {s: TextSample(spec, spec.id) for s, spec in self._specs.items() if spec.id}
        self._labels = {
            stream: TextSample(spec, [spec.paths["label"]])
            for stream, spec in self._specs.items()
            if "label" in spec.paths
        }
        self.labels = next(iter(self._labels.values())).texts
        self._remarks = FileRemarks(file_of)
        self._files: dict[str, None] = {}

    def add(self, batch: Sequence[Records]) -> None:
        arrivals = []
        for records in batch:
            for stream, decoder in self._decoders.items():
                if records.partition.topic not in self._specs[stream].stream.topic:
                    continue
                arrival = Arrival(stream, records, decoder.decode(records))
                if stream in self._cutoffs:
                    arrival = self._cutoffs[stream].apply(arrival)
                for samples in (self._ids, self._labels):
                    if stream in samples:
                        samples[stream].add([records])
                self._files[self._file_of(records.partition).given] = None
                for each in self._rivals.beside(arrival):
                    self.survey.add(each)
                    self._remarks.add(each)
                    arrivals.append(with_full_causes(each))
        if arrivals:
            self._spool.append(arrivals)

    def finish(self, config: Config, on_progress: OnProgress) -> tuple[Report, Provenance]:
        """Counts the events. `config` may have other thresholds and another score range by now."""
        settings = config.evaluations[self._name]
        rejected = RejectedRows(self._file_of, already_joined=settings.labels is None)
        report = with_worst_values_shown(self._count(config, rejected, on_progress))
        ids: dict[str, list[str]] = {
            stream: [*sample.texts] for stream, sample in self._ids.items()
        }
        report = replace(report, sampled_ids=ids)
        period = None if self._timeless else self.survey.period
        fields = {str(stream): _fields_of(spec) for stream, spec in self._specs.items()}
        if rivals := self._rivals.paths:
            # Each column is a model, whose name no column holds.
            del fields["predictions"]["model"]
            for key, paths in fields["predictions"].items():
                paths[:] = dict.fromkeys([*paths, *rivals.get(key, ())])
        findings = [*self._remarks.findings(), *findings_of(report, self.labels)]
        notes = [str(finding) for finding in findings if not isinstance(finding, Problem)]
        return report, Provenance(
            files=[*self._files],
            fields=fields,
            compared_rows=self._rivals.rows or None,
            period=period,
            score_axis=usual_range(self.survey, settings.score_range),
            rejections=[*rejected.summary()],
            notes=[*notes, *notes_on(report, self.survey, ids, self._file_of)],
        )

    def _count(self, config: Config, rejected: RejectedRows, on_progress: OnProgress) -> Report:
        if "max_segment_values" not in config.limits.model_fields_set:
            limits = config.limits.model_copy(update={"max_segment_values": _MOST_SEGMENT_VALUES})
            config = config.model_copy(update={"limits": limits})
        settings = config.evaluations[self._name]
        if "keep_timeline" not in settings.model_fields_set:
            settings = settings.model_copy(update={"keep_timeline": 2 * TIME_LIMIT})
            config = config.model_copy(update={"evaluations": {self._name: settings}})
        setup, end = self._setup(config)
        with closing(Store(self._folder / "state")) as store:
            make_join = partial(EventJoin, on_rejection=rejected)
            evaluator = Evaluator(config, self._name, store, make_join, setup)
            # Until the watermark is set, no event is late, and all wait in the timeline's queue.
            evaluator.end_at(end)
            uncommitted = 0
            for done, arrivals in enumerate(self._spool, 1):
                arrivals = [_clipped(a, *setup.rules.score_range) for a in arrivals]
                evaluator.join.count(arrivals, latest=self._latest)
                uncommitted += sum(len(arrival.decoded.time) for arrival in arrivals)
                if uncommitted >= _COMMIT_EVERY_EVENTS:
                    evaluator.commit()
                    uncommitted = 0
                on_progress("Counting", done / len(self._spool))
            if end is not None:
                on_progress("Judging", None)
                evaluator.advance(end)
            evaluator.judge()
            return evaluator.report()

    def _setup(self, config: Config) -> tuple[Setup, int | None]:
        """What is counted, and the watermark. Steps that end there make the edges exact."""
        settings, period = config.evaluations[self._name], self.survey.period
        end = period.last if period and self._at is None else self._at
        if self._timeless:
            end = settings.label_wait
        edges = finer_edges(self.survey, setup_of(settings).grid.bins)
        return setup_of(settings, origin=end or 0, timeless=self._timeless, edges=edges), end


def _clipped(arrival: Arrival, low: float, high: float) -> Arrival:
    """Scores that were read before their range was known can be a rounding error past it."""
    if (scores := arrival.decoded.score) is None:
        return arrival
    return replace(arrival, decoded=replace(arrival.decoded, score=scores.clip(low, high)))


def _fields_of(spec: StreamSpec) -> dict[str, list[str]]:
    segments = {f"segment {name}": paths for name, paths in spec.segments.items()}
    paths = {"id": spec.id, **spec.paths, **segments}
    return {key: [p] if isinstance(p, str) else [*p] for key, p in paths.items() if p}
