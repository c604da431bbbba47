"""Under `missing_label: negative`, a prediction whose label Kafka has deleted is no negative."""

import time
from contextlib import closing

import pytest

from streameval.core.clocks import TrustedClock
from streameval.engine.deleted_labels import DeletedLabels
from streameval.engine.system_clock import monotonic_now
from streameval.sources.protocol import Batch, Partition, Progress
from tests.support.evaluating import Engine, config_of, instant, records_of
from tests.support.service import Service
from tests.support.topics import await_confusion

PREDICTIONS = [{"id": n, "at": 10 * n, "score": 0.9 if n % 2 else 0.1} for n in range(100)]
LABELS = [{"id": n, "at": 10 * n + 5, "label": 1} for n in range(1, 100, 2)]
SETTINGS = {"missing_label": "negative", "label_wait": "1m", "windows": ["all"], "examples": 5}
PARTITIONS = [Partition("predictions", 0), Partition("labels", 0), Partition("labels", 1)]


def absorb(engine, *records, trimmed=(), is_caught_up=False):
    wall = TrustedClock(instant(5000) - monotonic_now())
    progress = Progress(0, 0, time.monotonic()) if is_caught_up else Progress(0, 1, None)
    batch = Batch(records, dict.fromkeys(PARTITIONS, progress), bookmark={}, trimmed=trimmed)
    engine.evaluator.absorb(batch, wall)
    engine.commit()


@pytest.mark.parametrize("labels_first", [False, True])
@pytest.mark.parametrize(
    ("kept", "trimmed", "expected"),
    [
        ([LABELS[::2], LABELS[1::2]], [], (50, 0, 0, 50)),
        # The later partition starts with the label of prediction 63.
        ([LABELS[20::2], LABELS[31::2]], PARTITIONS[1:], (18, 0, 0, 18)),
        ([LABELS[25:], []], PARTITIONS[1:], (24, 0, 0, 24)),
        ([[], []], PARTITIONS[1:], None),
    ],
)
def test_only_predictions_from_the_oldest_label_on_count(
    tmp_path, labels_first, kept, trimmed, expected
):
    records = [records_of("predictions", PREDICTIONS)]
    records += [records_of("labels", own, number) for number, own in enumerate(kept) if own]
    first, *later = records[::-1] if labels_first else records
    with closing(Engine(tmp_path, **SETTINGS)) as engine:
        absorb(engine, first, trimmed=trimmed)
        for each in later:
            absorb(engine.restart(), each)
        absorb(engine, is_caught_up=True)
        assert not engine.report().examples
        if expected:
            assert engine.scrape().confusion() == expected
        else:
            assert not engine.scrape().total("confusion")


@pytest.mark.parametrize(("last_imported", "unknown"), [(300, (240, 500)), (600, None)])
def test_imported_labels_make_up_for_deleted_ones(tmp_path, last_imported, unknown):
    with closing(Engine(tmp_path, **SETTINGS)) as engine:
        label = {"id": 1, "label": 1, "at": last_imported}
        arrivals = engine.evaluator.join.decode([records_of("labels", [label])])
    known = DeletedLabels((), until=instant(500)).importing(arrivals, instant(5000))
    expected = range(*map(instant, unknown)) if unknown else range(0)
    assert known.unknown(config_of(**SETTINGS).evaluations["fraud"].rules) == expected


def test_a_perfect_model_stays_perfect_on_real_kafka(topics, tmp_path):
    start_ms = int(time.time() - 3000) * 1000
    for topic, events in ((topics.predictions, PREDICTIONS), (topics.labels, LABELS)):
        stamps = [start_ms + 1000 * event["at"] for event in events]
        topics.broker.produce(topic, events, timestamps_ms=stamps, partition=0)
    topics.broker.delete_records(topics.labels, before=25)
    with Service(topics.config(missing_label="negative", label_wait="1m"), tmp_path) as service:
        await_confusion(service.await_ready(), (24, 0, 0, 24))
