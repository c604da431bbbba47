"""From the topics' records to a configuration: the work of `streameval init`."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from streameval.config.document import parse_document
from streameval.config.root import Config
from streameval.config.streams import Predictions
from streameval.decoding.decoder import Decoder
from streameval.decoding.ids import hash_ids
from streameval.decoding.plan import StreamSpec
from streameval.diagnosis.connection import config_of, without_secrets
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.diagnosis.discovery.ids import likeliest_keys
from streameval.diagnosis.discovery.search import discover
from streameval.diagnosis.discovery.survey import Survey
from streameval.diagnosis.draft import draft
from streameval.diagnosis.messages import counted, listed
from streameval.errors import StreamevalError
from streameval.sources.files.messages import printable
from streameval.sources.protocol import Records

_SCHEMA_FORMATS = ("avro", "protobuf", "json_schema")
_LONGEST_NAME = 60
_SEARCH_S = 15
"""How long to look through older predictions for those of the sampled labels."""


@dataclass(frozen=True)
class Topic:
    """A topic's sampled records, in whichever format they turn out to have."""

    config: Config
    name: str
    batches: Sequence[Records]
    found: Sequence[Records] = ()
    """Older records that were picked for their ids."""

    @cached_property
    def formats(self) -> dict[str, str]:
        """The `format` and `key_format`, where they are not the default."""
        formats = {}
        for key, root in (("format", "value"), ("key_format", "key")):
            framed = [b.part(len(b) - 1) for b in self.batches if _names_a_schema(b, root)][:1]
            if framed and self.config.schema_registry:
                for name in _SCHEMA_FORMATS:
                    seen = self.decoder({key: name}).explain(framed[0])
                    if seen[0].envelope[root] is not None:
                        formats[key] = name
                        break
            elif framed and root == "value":
                raise StreamevalError(
                    printable(f"the records of {self.name} name a schema; give --config with a ")
                    + "file that has a `schema_registry` section"
                )
        return formats

    @cached_property
    def survey(self) -> Survey:
        decoder = self.decoder(self.formats)
        seen = [one for batch in (*self.found, *self.batches) for one in decoder.explain(batch)]
        readable = [one.envelope for one in seen if one.envelope["value"] is not None]
        if seen and not readable:
            raise StreamevalError(
                printable(f"no sampled record of {self.name} holds JSON, or has a known schema")
            )
        return Survey.of(readable)

    def decoder(self, formats: Mapping[str, str], id: Sequence[str] = ()) -> Decoder:
        """One that reads no field but this id."""
        spec = StreamSpec.of(self.config, next(iter(self.config.evaluations)), "predictions")
        stream = Predictions.model_validate({"topic": self.name, **formats})
        return Decoder(replace(spec.only(), stream=stream, id=id))


@dataclass(frozen=True)
class Proposal:
    text: str
    """The configuration."""
    choices: Sequence[Choice]
    notes: Sequence[str]
    """What else its reader must know."""

    def keys(self, basis: Basis) -> list[str]:
        return [choice.key for choice in self.choices if choice.basis is basis]


def propose(
    sections: dict[str, Any],
    predictions: Topic,
    labels: Topic | None,
    earlier: Callable[[], Iterable[Records]] = tuple,
) -> Proposal:
    """`earlier` gives the predictions before the sampled ones, newest first."""
    if not predictions.survey.size:
        raise StreamevalError(printable(f"{predictions.name} has no records to learn from yet"))
    found = discover(predictions.survey, labels.survey if labels else None)
    is_unsure = any(found[key].basis is not Basis.FOUND for key in found if _needs_labels(key))
    if labels and labels is not predictions and is_unsure:
        older = [*_of_these_labels(predictions, labels, earlier())]
        if older:
            predictions = replace(predictions, found=older)
            found = discover(predictions.survey, labels.survey)

    streams = {"predictions": predictions} | ({"labels": labels} if labels else {})
    for stream, topic in streams.items():
        for key, value in {"topic": topic.name, **topic.formats}.items():
            found[f"{stream}.{key}"] = Choice(f"{stream}.{key}", value, Basis.FOUND, "")
    name, choices = predictions.name[:_LONGEST_NAME], list(found.values())
    shown, variables = without_secrets(sections)
    sizes = {topic.name: topic.survey.size for topic in streams.values()}
    sampled = " and ".join(f"{counted(size, 'record')} of {topic}" for topic, size in sizes.items())
    heading = f"Made by `streameval init` from {sampled}. Check each GUESS."
    text, notes = draft(heading, shown, name, choices), []
    if weight := found.get("predictions.weight"):
        notes.append(weight.reason)
    if variables:
        notes.append(f"Secrets are left out. Set the environment variables {listed(variables)}.")
    if all(choice.basis is not Basis.MISSING for choice in choices):
        evaluations = parse_document(text.encode())[0]["evaluations"]
        notes += _rejections(config_of({**sections, "evaluations": evaluations}), name, streams)
    return Proposal(text, choices, notes)


def _needs_labels(key: str) -> bool:
    """Whether more matched labels could settle this key."""
    return key.rpartition(".")[2] in ("id", "score", "scores", "decision", "label")


def _names_a_schema(batch: Records, root: str) -> bool:
    """Whether the newest record is framed as a Schema Registry's serializers frame it."""
    data = ((batch.values if root == "value" else batch.keys) or [None])[-1]
    headers = dict((batch.headers or [None])[-1] or ())
    # A key of 8 bytes that starts with a zero is far likelier a number.
    is_framed = isinstance(data, bytes) and len(data) > 5 and data[0] == 0
    is_number = root == "key" and len(data or b"") == 8
    return f"__{root}_schema_id" in headers or (is_framed and not is_number)


def _of_these_labels(
    predictions: Topic, labels: Topic, earlier: Iterable[Records]
) -> Iterator[Records]:
    """The older predictions that have an id of a sampled label, since labels may take hours."""
    texts = [text for key in likeliest_keys(labels.survey) for text in key.parts[0].counts]
    paths = [key.parts[0].path for key in likeliest_keys(predictions.survey)]
    if not (texts and paths):
        return
    decoders = {path: predictions.decoder(predictions.formats, [path]) for path in paths}
    wanted, enough = hash_ids([texts])[:, 0], labels.survey.size
    matches, deadline = Counter[str](), time.monotonic() + _SEARCH_S
    for batch in earlier:
        records = set[int]()
        for path in (path for path in paths if matches[path] < enough):
            decoded = decoders[path].decode(batch)
            assert decoded.ids is not None
            hits = decoded.record[np.isin(decoded.ids[:, 0], wanted)][-enough:].tolist()
            matches[path] += len(hits)
            records.update(hits)
        if records:
            yield _picked(batch, sorted(records))
        if matches[paths[0]] >= enough or time.monotonic() > deadline:
            return


def _picked(batch: Records, rows: Sequence[int]) -> Records:
    columns = (batch.offsets, batch.values, batch.timestamps_ms, batch.keys, batch.headers)
    picked: list[Any] = [column and [column[row] for row in rows] for column in columns]
    return Records(batch.partition, *picked)


def _rejections(config: Config, name: str, streams: Mapping[str, Topic]) -> Iterator[str]:
    """What the proposed configuration cannot read of the sample. No cause quotes a record."""
    for stream in config.evaluations[name].streams:
        decoder = Decoder(StreamSpec.of(config, name, stream))
        decoded = [decoder.decode(batch) for batch in streams[stream].batches]
        if rejected := sum(one.rejected.total() for one in decoded):
            total = rejected + sum(len(one.time) for one in decoded)
            causes = Counter(example.cause for one in decoded for example in one.rejections)
            cause = causes.most_common(1)[0][0]
            yield f"It rejects {rejected:,} of {total:,} sampled {stream}, most often as {cause}."
