"""Scores and ids that are read, but are probably not what was meant."""

from collections.abc import Iterator
from contextlib import suppress

from streameval.decoding.numbers import parse_number
from streameval.diagnosis.messages import shown
from streameval.diagnosis.sample import StreamSample
from streameval.engine.problems.problem import ENOUGH


def score_warnings(stream: StreamSample) -> Iterator[str]:
    path, (low, high) = stream.plan.fields["score"].text, stream.evaluation.score_range
    given = [entry.fields["score"] for entry in stream.events]
    if given and all(isinstance(value, list) for value in given):
        yield (
            f"score: `{path}` is a list, such as {shown(given[0])}; pick the positive class, as "
            f"in `{path}[1]`, or set `rows` if each element is an event"
        )
    scores = []
    for value in given:
        with suppress(ValueError):
            scores.append(parse_number(value))
    outside = [score for score in scores if not low <= score <= high]
    # A marker such as -1, or a stray record, says nothing about the scale.
    if len(set(outside)) > 1 and len(outside) >= len(scores) / 10:
        yield (
            f"score: {len(outside):,} of {len(scores):,} are outside `score_range`; they run from "
            f"{min(scores):g} to {max(scores):g}{_scale_advice(scores, path, (low, high))}"
        )


def _scale_advice(scores: list[float], path: str, score_range: tuple[float, float]) -> str:
    if score_range == (0, 1) and -100 < min(scores) < 0 and max(scores) < 100:
        return f" and look like logits: write `sigmoid({path})`, or set `score_range`"
    if score_range == (0, 1) and min(scores) >= 0 and 20 < max(scores) <= 100:
        return " and look like percentages: set `score_range: [0, 100]`, and thresholds to match"
    return ": set `score_range`, and thresholds to match"


def name_warnings(stream: StreamSample) -> Iterator[str]:
    if stream.plan.id:
        names = ("id", "model", "version")
        distinct = len({repr([e.fields.get(name) for name in names]) for e in stream.accepted})
        if len(stream.accepted) >= max(ENOUGH, 1.5 * distinct):
            yield (
                f"id: {len(stream.accepted) - distinct:,} of {len(stream.accepted):,} predictions "
                "repeat an id, and within `label_wait` only the first counts; if they are "
                "different predictions, add a part to `id`, or set `model`"
            )
