"""Made-up streams as the timeline's own changes, and the service's own judging of them.

It skips only the decoding and the join, which the engine's tests hold to brute force.
"""

from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from streameval.config.loading import parse_config
from streameval.core.timeline.cells import Cell
from streameval.core.timeline.counting import Rows, directions
from streameval.core.types import DAY, HOUR, SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.engine.policy import severity
from streameval.state.store import Store

STEP = 30 * SECOND
A_DAY, AN_HOUR = DAY // STEP, HOUR // STEP
# A Monday at midnight.
START = 1_767_571_200 * SECOND


@dataclass
class Stream:
    """Counts by segment value and step, or by step alone. Labels come at once unless delayed."""

    cells: dict
    delays: dict = field(default_factory=dict)
    """By cell, a function from the steps that have a count to the delay of their labels."""
    scores: tuple | None = None
    """The times and scores of single predictions."""

    @property
    def steps(self):
        return max(np.shape(counts)[-1] for counts in self.cells.values())


def judged(stream, **settings):
    """The report at the stream's end. Times are since `START`."""
    values = max(len(np.atleast_2d(counts)) for counts in stream.cells.values())
    predictions = {"topic": "t", "label": "value.label"}
    predictions |= {"segments": {"segment": "value.segment"}} if values > 1 else {}
    config = parse_config({"evaluations": {"model": {"predictions": predictions} | settings}})
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        parts = []
        evaluator = Evaluator(config, "model", store, lambda p: parts.append(p) or EventJoin(p))
        names, end = parts[0].names, START + stream.steps * STEP
        (model, _) = names.encode_models([("model", "")], np.array([0, 0]), np.array([START, end]))
        if values > 1:
            spelled = [(str(value + 1),) for value in range(values)]
            names.encode_values("segment", spelled, np.arange(values), np.full(values, START))
        evaluator.recorder.count_rows(_rows(stream, model, has_segments=values > 1))
        evaluator.advance(end)
        evaluator.judge()
        return evaluator.report()


def pages(report, wanted="critical"):
    settings, incidents = report.settings, report.verdicts.incidents
    return [
        each for each in incidents if severity(settings, each.subject, each.objective) == wanted
    ]


def _rows(stream, model, *, has_segments):
    for cell, counts in stream.cells.items():
        value, step = np.nonzero(np.atleast_2d(counts))
        made_at = known_at = START + step * STEP
        if cell in stream.delays:
            known_at = made_at + stream.delays[cell](step)
        count = np.atleast_2d(counts)[value, step].astype(np.float64)
        segments = [(1, value + 1)] if has_segments else []
        yield Rows(
            made_at, known_at, np.full(len(step), model), cell, [count, None, None, None], segments
        )
    if stream.scores:
        time, score = START + stream.scores[0], stream.scores[1]
        sums = [None, *directions(score)]
        yield Rows(time, time, np.full(len(time), model), Cell.SCORE_DIRECTION, sums)


def positives(rng, per_hour, recall):
    """Independent outcomes that arrive at random. Both arguments are by value and step."""
    expected = per_hour / AN_HOUR * np.ones_like(recall)
    return Stream(
        {Cell.TP: rng.poisson(expected * recall), Cell.FN: rng.poisson(expected * (1 - recall))}
    )


def spells(*pairs):
    """A rate by step, from pairs of hours and a rate."""
    return np.concatenate([np.full(round(hours * AN_HOUR), rate) for hours, rate in pairs])
