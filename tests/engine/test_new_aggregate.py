"""A new aggregate is one file. This one is windowed, corrected, saved and restored."""

from typing import ClassVar

import pytest

from streameval.core.aggregates.base import KINDS, Aggregate
from streameval.core.tally import COUNT
from streameval.engine.view import views


@pytest.fixture
def sure_misses():
    class SureMisses(Aggregate, frozen=True):
        """The positives that got a score under `below`."""

        kind: ClassVar = "sure misses/1"
        below: float

        @classmethod
        def wanted(cls, setup):
            return [cls(below=0.1)]

        def entries(self, cases):
            outcomes = cases.outcomes
            yield outcomes.take(outcomes.positive & (outcomes["score"] < self.below)).entries(0)

        def count(self, cells):
            return cells.sums[COUNT].sum()

    yield SureMisses
    del KINDS[SureMisses.kind]


def test_an_aggregate_needs_no_change_elsewhere(engine_with, sure_misses):
    def counted():
        found = {view.window: view.find(sure_misses) for view in views(engine.report())}
        return {window: counts.aggregate.count(counts.cells) for window, counts in found.items()}

    engine = engine_with(windows=["5m", "1d"], label_wait="10m", max_lateness="0s")
    predictions = [{"id": n, "score": score} for n, score in enumerate([0.01, 0.02, 0.03, 0.4])]
    engine.feed(predictions, [{"id": n, "label": 1} for n in range(4)]).advance(0)
    assert counted() == {"5m": 3, "1d": 3}

    engine.feed([], [{"id": 0, "label": 0, "at": 1}]).advance(1).commit()
    assert counted() == {"5m": 2, "1d": 2}

    engine.advance(3600).commit().restart()
    assert not engine.evaluator.store.index.files, "so these counts were saved, and not recounted"
    assert counted() == {"5m": 0, "1d": 2}
