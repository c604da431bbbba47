"""What a first look at a file's events shows, in bounded memory: scores, times and some texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from streameval.core.events import starts_of_runs
from streameval.core.types import Floats, Ints
from streameval.decoding.columns import MISSING, ClassLists, Decoded
from streameval.decoding.decoder import Decoder
from streameval.decoding.fields import selected
from streameval.decoding.plan import StreamSpec
from streameval.engine.admission import Arrival
from streameval.sources.protocol import Partition, Records

PRECISION = 0.0005
"""How far apart in rank two neighbours of a sketch may be, as a share of their rank."""
_MOST_SKETCHES = 100
_FULLY_RESOLVED_CLASSES, _MOST_CLASS_SKETCHES = 100, 2000
"""Of all model versions together. Past the first, each class's sketch is coarser."""
_EXTREMES = 5
_SAMPLED_RECORDS = 20_000


@dataclass(frozen=True)
class Sketch:
    """Some of the scores, in rising order. Each has the weight of those down to the next.

    Ranks count from the top, so it holds each of the highest 2,000 scores, and ever fewer of
    the lower ones. Treating the scores between two of them as tied then moves neither ROC AUC nor
    average precision by much more than `PRECISION`, whatever their labels are.
    """

    scores: Floats = field(default_factory=lambda: np.zeros(0))
    weights: Floats = field(default_factory=lambda: np.zeros(0))

    def merged(self, other: "Sketch", precision: float = PRECISION) -> "Sketch":
        scores, weights = (
            np.append(self.scores, other.scores),
            np.append(self.weights, other.weights),
        )
        falling = np.argsort(-scores)
        falling = falling[weights[falling] > 0]
        distinct = np.flatnonzero(starts_of_runs(scores[falling]))
        scores, weights = scores[falling[distinct]], np.add.reduceat(weights[falling], distinct)
        firsts = np.flatnonzero(starts_of_runs(np.floor(np.log(np.cumsum(weights)) / precision)))
        return Sketch(scores[firsts][::-1], np.add.reduceat(weights, firsts)[::-1])

    def quantile(self, share: float) -> float:
        """The lowest score that has at least this share of the weight at or below it."""
        below = np.cumsum(self.weights)
        return float(self.scores.take(np.searchsorted(below, share * below[-1]), mode="clip"))


class Sighting(NamedTuple):
    """How often a score occurs, and where it first does."""

    rows: int
    partition: Partition
    line: int


class Period(NamedTuple):
    """The times of a stream's earliest and latest event."""

    first: int
    last: int


class Survey:
    """The scores and times of one evaluation's events."""

    def __init__(self, latest: int) -> None:
        """Events after `latest` will be rejected, and so belong to no period."""
        self._latest = latest
        self.periods: dict[str, Period] = {}
        """By stream."""
        self.sketches = defaultdict[tuple[str, str] | None, Sketch](Sketch)
        """By model and version, since each may have scores of its own kind."""
        self.class_sketches = defaultdict[tuple[tuple[str, str], str], Sketch](Sketch)
        """With `scores`, by model version and class."""
        self.extremes: dict[float, Sighting] = {}
        """The few lowest and highest scores, in rising order."""
        self.scored_rows = 0
        self.class_score_ends: list[float] = []
        """With `scores`, the lowest and the highest of any class."""

    def add(self, arrival: Arrival) -> None:
        decoded = arrival.decoded
        self._add_times(arrival.stream, decoded.time[decoded.time <= self._latest])
        if (
            (scored := decoded.classes.get("scored"))
            and scored.scores is not None
            and len(scored.scores)
        ):
            ends = [*self.class_score_ends, float(scored.scores.min()), float(scored.scores.max())]
            self.class_score_ends = [min(ends), max(ends)]
            self._add_class_scores(decoded, scored)
        if decoded.score is not None and (unscored := np.isnan(decoded.score)).any():
            arrival = replace(arrival, decoded=(decoded := selected(decoded, ~unscored)))
        if decoded.score is None or not len(decoded.score):
            return
        self.scored_rows += len(decoded.score)
        self._add_extremes(arrival, decoded.score)
        for model, sketch in self._by_model(arrival, decoded.score):
            self.sketches[model] = self.sketches[model].merged(sketch)

    @property
    def scores(self) -> Sketch:
        """Those of all models together."""
        pooled = Sketch()
        for sketch in self.sketches.values():
            pooled = pooled.merged(sketch)
        return pooled

    @property
    def period(self) -> Period | None:
        """That of all streams together."""
        firsts, lasts = ([period[end] for period in self.periods.values()] for end in (0, 1))
        return Period(min(firsts), max(lasts)) if self.periods else None

    def _add_times(self, stream: str, times: Ints) -> None:
        if len(times):
            first, last = int(times.min()), int(times.max())
            known = self.periods.get(stream, Period(first, last))
            self.periods[stream] = Period(min(known.first, first), max(known.last, last))

    @property
    def class_precision(self) -> float:
        return PRECISION * max(len(self.class_sketches) / _FULLY_RESOLVED_CLASSES, 1)

    def _add_class_scores(self, decoded: Decoded, scored: ClassLists) -> None:
        assert decoded.pair is not None and scored.scores is not None
        rows, names = scored.rows, scored.classes.values
        weights = decoded.columns.get("weight", np.ones(len(decoded.time)))[rows]
        group = decoded.pair.codes[rows] * len(names) + scored.classes.codes
        order = np.argsort(group, kind="stable")
        for items in np.split(order, np.flatnonzero(starts_of_runs(group[order]))[1:]):
            model, name = divmod(int(group[items[0]]), len(names))
            key = decoded.pair.values[model], names[name]
            if key in self.class_sketches or len(self.class_sketches) < _MOST_CLASS_SKETCHES:
                new = Sketch(scored.scores[items], weights[items])
                self.class_sketches[key] = self.class_sketches[key].merged(
                    new, self.class_precision
                )

    def _add_extremes(self, arrival: Arrival, scores: Floats) -> None:
        known = [*self.extremes]
        low, high = known[_EXTREMES - 1 : _EXTREMES + 1] if len(known) == 2 * _EXTREMES else (0, 0)
        distinct = np.unique(scores[(scores <= low) | (scores >= high)])
        for score in {*distinct[:_EXTREMES].tolist(), *distinct[-_EXTREMES:].tolist()}:
            rows = np.flatnonzero(scores == score)
            line = arrival.records.offsets[arrival.decoded.record[rows[0]]]
            first = self.extremes.get(score, Sighting(0, arrival.records.partition, line))
            self.extremes[score] = first._replace(rows=first.rows + len(rows))
        ordered = sorted(self.extremes.items())
        self.extremes = dict(ordered[:_EXTREMES] + ordered[-_EXTREMES:])

    def _by_model(
        self, arrival: Arrival, scores: Floats
    ) -> Iterator[tuple[tuple[str, str] | None, Sketch]]:
        models, weights = arrival.decoded.pair, arrival.decoded.columns.get("weight")
        assert models is not None
        weights = np.ones(len(scores)) if weights is None else weights
        unclaimed = np.ones(len(scores), np.bool_)
        for code, model in enumerate(models.values):
            if model in self.sketches or len(self.sketches) < _MOST_SKETCHES:
                rows = models.codes == code
                unclaimed &= ~rows
                yield model, Sketch(scores[rows], weights[rows])
        if unclaimed.any():
            yield None, Sketch(scores[unclaimed], weights[unclaimed])


class TextSample:
    """How often a stream's first records have each value of a field that decoding only hashes."""

    def __init__(self, spec: StreamSpec, paths: Sequence[str]) -> None:
        # Read as a segment, a field gives its values as text.
        self._decoder = Decoder(replace(spec.only(), segments={"sample": paths}))
        self._room = _SAMPLED_RECORDS
        self.texts = Counter[str]()

    def add(self, batch: Sequence[Records]) -> None:
        for records in batch:
            if self._room > 0:
                first = replace(records, values=records.values[: self._room])
                (column,) = self._decoder.decode(first).segments.values()
                counts = np.bincount(column.codes, minlength=len(column.values)).tolist()
                self.texts.update(dict(zip(column.values, counts, strict=True)))
                del self.texts[MISSING]
                self._room -= len(records)
