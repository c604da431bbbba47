"""A check against live records: sample each topic once, then go through the evaluations."""

from collections.abc import Mapping

from streameval.config.root import Config
from streameval.diagnosis.classes import class_warnings
from streameval.diagnosis.joining import SampleJoin
from streameval.diagnosis.messages import listed
from streameval.diagnosis.paths import path_warnings
from streameval.diagnosis.printing import print_heading, print_rows, print_warnings
from streameval.diagnosis.problems import sample_findings
from streameval.diagnosis.reading import reading_rows
from streameval.diagnosis.sample import StreamSample, TopicSample
from streameval.diagnosis.sizing import size_rows
from streameval.diagnosis.suggestions import Suggestions
from streameval.diagnosis.values import name_warnings, score_warnings
from streameval.diagnosis.windows import lateness_warnings, window_warnings
from streameval.engine.problems import Problem
from streameval.errors import StreamevalError
from streameval.sources.files.messages import printable
from streameval.sources.kafka import sample_records, topic_stats


def sample_topics(config: Config, count: int) -> dict[str, TopicSample]:
    """Raises `UnavailableError`."""
    # Labels go first, so that no sampled label is newer than the sample of predictions.
    names = [t for e in config.evaluations.values() for t in (e.labels.topic if e.labels else ())]
    names += [t for evaluation in config.evaluations.values() for t in evaluation.topics]
    samples = {}
    for name in dict.fromkeys(names):
        batches = sample_records(config.kafka, name, count)
        stats = topic_stats(config.kafka, name)
        read = sum(map(len, batches))
        samples[name] = TopicSample(batches, stats, whole=read < count or read == stats.records)
    return samples


def examine(config: Config, topics: Mapping[str, TopicSample], now: int) -> None:
    """Goes through everything, and then raises `StreamevalError` if a stream was of no use."""
    useless = []
    for name, evaluation in config.evaluations.items():
        streams = [StreamSample(config, name, key, topics, now) for key in evaluation.streams]
        suggestions = Suggestions(streams)
        for stream in streams:
            print_heading(f"{name}: {stream.name} from {listed(stream.topics)}")
            _examine_stream(config, stream, suggestions)
        if empty := [stream.plan.key for stream in streams if not stream.accepted]:
            useless += empty
        else:
            print_heading(f"{name}: what to expect")
            _examine_outcomes(config, name, streams, suggestions)
        for finding in sample_findings(config, name, streams):
            print_warnings([str(finding)], "problem" if isinstance(finding, Problem) else "warning")
    if useless:
        raise StreamevalError(printable(f"no usable event in the sample of {listed(useless)}"))


def _examine_stream(config: Config, stream: StreamSample, suggestions: Suggestions) -> None:
    print_rows(reading_rows(stream))
    print_warnings(
        f"topic: {t} is empty" for t, topic in stream.topics.items() if not topic.batches
    )
    print_warnings(path_warnings(stream, suggestions))
    is_binary = stream.evaluation.task == "binary"
    if "score" in stream.plan.fields and is_binary:
        print_warnings(score_warnings(stream))
    if stream.name == "predictions":
        print_warnings(name_warnings(stream))
    if not is_binary:
        print_warnings(class_warnings(stream))
    print_warnings(lateness_warnings(stream))


def _examine_outcomes(
    config: Config, name: str, streams: list[StreamSample], suggestions: Suggestions
) -> None:
    predictions, labels = streams[0], streams[-1]
    join = None if labels is predictions else SampleJoin(predictions, labels, suggestions)
    print_rows(join.rows() if join else ())
    print_rows(size_rows(config, name, streams))
    print_warnings(join.warnings() if join else ())
    if predictions.evaluation.task == "binary" and "score" in predictions.plan.fields:
        matches = join.same_id if join else [(entry, entry) for entry in labels.accepted]
        print_warnings(suggestions.score_warnings(matches))
    print_warnings(window_warnings(predictions, labels, join.same_id if join else ()))
