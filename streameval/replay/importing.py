"""`streameval import`: files of past events go into the service's state."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from streameval.config.evaluation import Evaluation
from streameval.config.root import Config
from streameval.engine.backfill import Backfill
from streameval.engine.system_clock import wall_now
from streameval.errors import ConfigError, StateError
from streameval.replay.rejections import FileRemarks, RejectedRows, with_full_causes
from streameval.replay.run import OnProgress, read_files, scratch_folder
from streameval.replay.topics import Inputs, already_decoded, dump_inputs, file_inputs
from streameval.sources.files.messages import listed
from streameval.sources.protocol import Records
from streameval.state.claims import taking
from streameval.state.directory import evaluation_folder
from streameval.state.disk import explaining_failures
from streameval.state.manifest import Manifest
from streameval.state.store import Store, last_manifest

_SECTION = "imports"
_PATIENCE_S = 60
_NAME_IT = "Stop the service, or name the evaluation with --evaluation, and the service pauses it."
_STILL_BUSY = "It is still loading, or another import is under way. Try again later."


@dataclass(frozen=True)
class ImportOptions:
    """What to import, and into which evaluations."""

    sources: Sequence[tuple[str, str]] = ()
    """Topics and file names."""
    dump: str | None = None
    evaluations: Sequence[str] = ()
    """With none, all that read the files' topics."""
    time_column: str | None = None
    """Stands in for Kafka's timestamp."""
    once: bool = False
    """Leave out the evaluations that have had files of these names."""

    @property
    def file_names(self) -> str:
        return self.dump or " ".join(sorted(f"{topic}={file}" for topic, file in self.sources))


@dataclass
class SavedImports:
    done: list[str] = field(default_factory=list)
    """The `file_names` of each import with `once`."""


@dataclass(frozen=True)
class Imported:
    """A sentence for each evaluation, and notes on what was rejected or left out."""

    summaries: list[str]
    notes: list[str]
    has_events: bool


def import_history(config: Config, options: ImportOptions, on_progress: OnProgress) -> Imported:
    """Commits nothing until every evaluation has taken all of the files."""
    chosen, state_dir = _chosen(config, options), config.state_dir
    done = [name for name in chosen if options.once and _has_had(state_dir, name, options)]
    skipped = [f"{name}: these files were imported earlier." for name in done]
    if not (names := [name for name in chosen if name not in done]):
        return Imported(skipped, [], has_events=True)
    config = config.model_copy(update={"evaluations": {name: chosen[name] for name in names}})
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        if options.dump is None:
            inputs = file_inputs(config, options.sources, dict.fromkeys(names, False), scratch)
        else:
            inputs = dump_inputs(config, options.dump, scratch)
        advice, patience_s = (_STILL_BUSY, _PATIENCE_S) if options.evaluations else (_NAME_IT, 0)
        stack.enter_context(taking(state_dir, names, advice, patience_s))
        stack.enter_context(explaining_failures(state_dir))
        backfills, rejected = {}, {}
        for name, settings in config.evaluations.items():
            store = stack.enter_context(closing(Store(evaluation_folder(state_dir, name))))
            rejected[name] = RejectedRows(inputs.file_of, already_joined=settings.labels is None)
            backfills[name] = Backfill(config, name, store, rejected[name], wall_now())
            if options.once:
                store.section(_SECTION, SavedImports).done.append(options.file_names)
        notes = _fill(backfills, inputs, on_progress, once=options.once)
    return Imported(
        [*skipped, *(f"{name}: {_summary(backfill)}" for name, backfill in backfills.items())],
        [*(f"{name}: {note}" for name in names for note in rejected[name].summary()), *notes],
        any(backfill.added or +backfill.copies for backfill in backfills.values()),
    )


def _fill(
    backfills: Mapping[str, Backfill], inputs: Inputs, on_progress: OnProgress, *, once: bool
) -> list[str]:
    remarks = {name: FileRemarks(inputs.file_of) for name in backfills}
    takers = [partial(_add, name, backfills[name], remarks[name]) for name in backfills]
    notes = read_files(inputs.readings, takers, on_progress)
    on_progress("Counting", None)
    changed = [each for each in backfills.values() if each.added or (once and +each.copies)]
    for backfill in changed:
        backfill.count()
    for backfill in changed:
        backfill.commit()
    found = (f"{name}: {finding}" for name, own in remarks.items() for finding in own.findings())
    return [*found, *notes, *inputs.notes()]


def _has_had(state_dir: Path, name: str, options: ImportOptions) -> bool:
    manifest = last_manifest(evaluation_folder(state_dir, name)) or Manifest()
    return options.file_names in manifest.section(_SECTION, SavedImports).done


def _add(name: str, backfill: Backfill, remarks: FileRemarks, batch: Sequence[Records]) -> None:
    arrivals = [with_full_causes(arrival) for arrival in backfill.decode(batch)]
    for arrival in arrivals:
        remarks.add(arrival)
    backfill.add(arrivals)
    if backfill.is_too_late:
        raise StateError(
            f"{name} has already forgotten some events, and the files have others from before "
            "`label_wait` + `max_lateness` ago, which could then count twice or miss their labels. "
            "Nothing was changed. Leave those rows out, import under a new evaluation's name, or "
            f"drop the state with `streameval reset` and import the whole history."
        )


def _summary(backfill: Backfill) -> str:
    added, copies = (
        " and ".join(
            f"{count:,} {stream[: -1 if count == 1 else None]}" for stream, count in counts
        )
        for counts in (backfill.added.items(), (+backfill.copies).items())
    )
    return f"imported {added or 'nothing'}{f'; it already had {copies}' if copies else ''}."


def _chosen(config: Config, options: ImportOptions) -> dict[str, Evaluation]:
    """The evaluations to fill, with their streams set up for the files."""
    if unknown := [name for name in options.evaluations if name not in config.evaluations]:
        raise ConfigError(
            f"there is no evaluation {listed(unknown)}; choose from {listed([*config.evaluations])}"
        )
    given = {topic for topic, _ in options.sources}
    names = options.evaluations or [
        name
        for name, settings in config.evaluations.items()
        if not given or given.intersection(settings.topics)
    ]
    read = sorted({topic for name in names for topic in config.evaluations[name].topics})
    if options.evaluations and (unread := sorted(given - {*read})):
        raise ConfigError(
            f"the topics of {listed(names)} are {listed(read)}, which leaves out {listed(unread)}"
        )
    chosen = {}
    # If none reads these topics, `file_inputs` says which there are.
    for name in names or config.evaluations:
        settings = chosen[name] = _dated(config.evaluations[name], options)
        if names and (problem := next(_obstacles(settings, given), None)):
            raise ConfigError(f"evaluations.{name}{problem}")
    return {name: already_decoded(settings) for name, settings in chosen.items()}


def _dated(settings: Evaluation, options: ImportOptions) -> Evaluation:
    path = f"value.{json.dumps(options.time_column)}"
    streams = {
        key: stream.model_copy(update={"time": path})
        for key, stream in settings.streams.items()
        if options.time_column and stream.time.strip() == "timestamp"
    }
    return settings.model_copy(update={str(key): stream for key, stream in streams.items()})


def _obstacles(settings: Evaluation, topics: Collection[str]) -> Iterator[str]:
    """Why files of these topics, or with none a dump, would not count as they do live."""
    if settings.flink is not None:
        yield ".flink: the job has the events, so none can be imported; pick with --evaluation"
    if settings.id_paths("predictions") is None:
        yield ".predictions.id: set it, or records that are in Kafka too would count twice"
    for key, stream in settings.streams.items() if topics else ():
        if not any(topic in topics for topic in stream.topic):
            if settings.rules.missing_is_negative:
                yield f": with `missing_label: negative`, give a file of {stream.topic[0]} too"
        elif stream.time.strip() == "timestamp":
            yield (
                f".{key}.time: it is Kafka's timestamp, which files lack; "
                "name the column that has it with --time, or import a dump with --kcat"
            )
