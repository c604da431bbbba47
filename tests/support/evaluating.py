"""The engine in process, fed plain dicts. Times are seconds after `START`.

report = report_of([{"id": 1, "score": 0.9}], [{"id": 1, "label": 1}], windows=["5m"])
"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from streameval.config.loading import parse_config
from streameval.core.types import SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.history import SavedHistory
from streameval.engine.join import EventJoin
from streameval.serving.rendering import render
from streameval.sources.protocol import Partition, Records
from streameval.state.store import Store
from tests.support.scrape import Scrape

# A Monday at midnight, so that the steps of ordinary windows begin there.
START = 1_767_571_200
NAME = "fraud"


def instant(seconds):
    return START * SECOND + round(seconds * SECOND)


def config_of(*, predictions=(), labels=(), limits=None, **settings):
    """`labels=None` is for already joined records."""
    evaluation = {
        "predictions": {"topic": "predictions", **dict(predictions)},
        "labels": None if labels is None else {"topic": "labels", **dict(labels)},
    }
    return parse_config({"limits": limits, "evaluations": {NAME: evaluation | settings}})


def records_of(topic, events, partition=0):
    """An event's `at`, 0 if left out, is its record's timestamp."""
    return Records(
        Partition(topic, partition),
        range(len(events)),
        [json.dumps(event).encode() for event in events],
        [instant(event.get("at", 0)) // 1000 for event in events],
    )


class Engine:
    """An evaluator on a folder, with the watermark moved by hand."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self._open(settings)

    def feed(self, predictions=(), labels=()):
        streams = {"predictions": predictions, "labels": labels}
        batch = [records_of(topic, events) for topic, events in streams.items() if len(events)]
        self.evaluator.join.count(self.evaluator.join.decode(batch))
        return self

    def advance(self, seconds):
        self.evaluator.advance(instant(seconds))
        return self

    def commit(self):
        self.evaluator.commit()
        return self

    def restart(self, **changes):
        """Drops what was not committed, as a crash would."""
        self.close()
        self._open(self.settings | changes)
        return self

    def report(self):
        return self.evaluator.report()

    @property
    def recountable_from(self):
        """Above 0 once the index has forgotten something."""
        return self.evaluator.store.section("history", SavedHistory).recountable_from

    def scrape(self):
        return Scrape(render([self.report()]))

    def close(self):
        self.evaluator.store.close()

    def _open(self, settings):
        self.settings = settings
        self.evaluator = Evaluator(config_of(**settings), NAME, Store(self.folder), EventJoin)


def report_of(predicted=(), labelled=(), /, *, at=None, **settings):
    """The watermark is `at`, or the latest event."""
    with tempfile.TemporaryDirectory() as folder, closing(Engine(folder, **settings)) as engine:
        latest = max((event.get("at", 0) for event in (*predicted, *labelled)), default=0)
        return engine.feed(predicted, labelled).advance(latest if at is None else at).report()


def scrape_of(predicted=(), labelled=(), /, **settings):
    return Scrape(render([report_of(predicted, labelled, **settings)]))
