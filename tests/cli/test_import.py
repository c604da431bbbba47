"""`streameval import`, with the state then run on an in-memory source."""

import json
import random
import time
from contextlib import closing

import pytest

from streameval.config.loading import load_config
from streameval.engine import backfill
from streameval.service.loop import Loop
from streameval.serving.rendering import render
from streameval.sources.memory import MemorySource
from streameval.state.directory import evaluation_folder
from streameval.state.store import Store, last_manifest
from tests.replay.commands import streameval, write
from tests.support import brute_force
from tests.support.scrape import Scrape

DAY = 86400
NOW = int(time.time())


def history(seed, count, days, longest_delay):
    """Predictions, some of them twice, and labels that come late, corrected or never."""
    chance, predictions, labels = random.Random(seed), [], []
    for n in range(count):
        at = NOW - 60 - chance.randrange(days * DAY)
        prediction = {"id": n, "at": at, "score": round(chance.random(), 3)}
        predictions += [prediction] * chance.choice([1, 1, 1, 2])
        for delay in chance.sample(range(longest_delay), chance.choice([0, 1, 1, 2])):
            labels += [{"id": n, "at": at + delay, "label": chance.randrange(2)}]
    return predictions, [label for label in labels if label["at"] < NOW]


def between(events, oldest, newest=0):
    """Those from so many days ago, in order of time."""
    chosen = (e for e in events if NOW - oldest * DAY <= e["at"] < NOW - newest * DAY)
    return sorted(chosen, key=lambda event: event["at"])


class Deployment:
    def __init__(self, folder, **settings):
        self.folder, self.state = folder, evaluation_folder(folder / "state", "fraud")
        self.configure(**settings)

    def configure(self, others=(), **settings):
        streams = {name: {"topic": name, "time": "value.at"} for name in ("predictions", "labels")}
        evaluation = streams | {"windows": ["all"], "label_wait": "3d", "max_lateness": "1h"}
        evaluations = {"fraud": evaluation | settings, **dict(others)}
        document = {"state_dir": str(self.folder / "state"), "evaluations": evaluations}
        self.config = write(self.folder / "config.yaml", json.dumps(document))

    def import_(self, *options, **topics):
        shuffled = {name: random.Random(0).sample(rows, len(rows)) for name, rows in topics.items()}
        files = [
            f"{name}={write(self.folder / f'{name}.jsonl', shuffled[name])}" for name in topics
        ]
        return streameval("import", "--config", self.config, *options, *files)

    def run(self, predictions=(), labels=()):
        """Catches up in several commits, and gives the scrape."""
        source = MemorySource(["predictions", "labels"])
        for topic, events in (("predictions", predictions), ("labels", labels)):
            for event in events:
                source.append(topic, json.dumps(event).encode())
        poll, started = source.poll, time.time() * 1e6
        source.poll = lambda *_: time.sleep(0.01) or poll(0, 100)
        with closing(Store(self.state)) as store:
            loop = Loop(load_config(self.config), "fraud", store, lambda *_, **__: source)
            while ((report := loop.commit()).watermark or 0) < started:
                loop.read_for(0.01)
            return Scrape(render([report]))

    def saved(self):
        return last_manifest(self.state)


def expected(predictions, labels, wait=3 * DAY, missing_label="ignore"):
    found = brute_force.outcomes(predictions, labels, wait, missing_label)
    return brute_force.confusion([outcome for outcome in found if outcome.at <= NOW])


@pytest.fixture(autouse=True)
def _flush_often(monkeypatch):
    monkeypatch.setattr(backfill, "_EVENTS_IN_MEMORY", 100)


def test_kafka_overlaps_the_files_and_reaches_further_back_than_lateness(tmp_path):
    predictions, labels = history(1, 600, days=20, longest_delay=4 * DAY)
    deployment = Deployment(tmp_path, windows=["all", "16d"])
    files = {"predictions": between(predictions, 20, 1), "labels": between(labels, 20, 9)}
    ran = deployment.import_(**files)
    counts = [len(rows) for rows in files.values()]
    assert (ran.status, ran.err) == (0, "")
    assert ran.out == "fraud: imported {} predictions and {} labels.\n".format(*counts)

    scrape = deployment.run(between(predictions, 10), between(labels, 10))
    assert scrape.confusion(window="all") == expected(predictions, labels)
    assert scrape.total("rejected_events_total") == 0
    assert scrape.value("window_fill_ratio", window="16d") == 1


def test_predictions_alone_meet_live_labels_and_claim_no_more_history(tmp_path):
    predictions, labels = history(2, 300, days=50, longest_delay=60 * DAY)
    deployment = Deployment(tmp_path, label_wait="60d", windows=["all", "28d"])
    assert "no file was given for the topic" in deployment.import_(predictions=predictions).err
    assert not deployment.saved().sections["health"]["rhythms"]
    scrape = deployment.run(labels=between(labels, 7))
    assert scrape.confusion(window="all") == expected(predictions, between(labels, 7), 60 * DAY)
    assert scrape.value("window_fill_ratio", window="28d") == pytest.approx(7 / 28, abs=0.02)


def test_where_no_label_is_negative_the_windows_end_with_the_labels(tmp_path):
    predictions, labels = history(3, 300, days=20, longest_delay=3 * DAY)
    predictions = between(predictions, 20, 3.1) + between(predictions, 2.9)
    deployment = Deployment(tmp_path, missing_label="negative")
    assert "give a file of labels too" in deployment.import_(predictions=predictions).err
    deployment.import_(predictions=predictions, labels=between(labels, 20, 6))
    assert deployment.saved().sections["watermark"]["time"] < (NOW - 6 * DAY) * 1e6
    scrape = deployment.run(labels=between(labels, 7))
    assert scrape.confusion() == expected(predictions, labels, missing_label="negative")


def test_a_state_that_has_run_takes_history_and_a_second_import_changes_nothing(tmp_path):
    predictions, labels = history(4, 400, days=20, longest_delay=4 * DAY)
    deployment = Deployment(tmp_path)
    deployment.run(between(predictions, 5), between(labels, 5))
    files = {"predictions": between(predictions, 20, 2), "labels": between(labels, 20, 2)}
    rhythms = deployment.saved().sections["health"]["rhythms"]
    assert "; it already had " in deployment.import_(**files).out
    saved = deployment.saved()
    assert saved.sections["health"]["rhythms"] == rhythms
    again = deployment.import_(**files)
    assert (again.status, deployment.saved()) == (0, saved)
    assert again.out.startswith("fraud: imported nothing; it already had ")
    scrape = deployment.run()
    assert scrape.confusion() == expected(predictions, labels)
    assert scrape.total("events_total") == len(predictions) + len(labels)


def test_a_state_that_has_forgotten_takes_only_what_is_not_late(tmp_path):
    def events(id, days_ago):
        event = {"id": id, "at": NOW - days_ago * DAY}
        return {"predictions": [event | {"score": 0.9}], "labels": [event | {"label": 1}]}

    deployment = Deployment(tmp_path)
    deployment.import_("--once", **events(1, days_ago=30))
    assert deployment.run().confusion() == (1, 0, 0, 0)
    saved = deployment.saved()
    refused = deployment.import_(**events(1, days_ago=30))
    assert (refused.status, deployment.saved()) == (1, saved)
    assert "streameval reset" in refused.err
    again = deployment.import_("--once", **events(1, days_ago=30))
    assert (again.status, again.out) == (0, "fraud: these files were imported earlier.\n")
    assert deployment.import_(**events(2, days_ago=1)).status == 0
    assert deployment.run().confusion() == (2, 0, 0, 0)


def test_an_import_that_dies_before_its_commit_leaves_the_state(tmp_path, monkeypatch):
    predictions, labels = history(5, 400, days=5, longest_delay=DAY)
    deployment = Deployment(tmp_path)
    before = deployment.run(between(predictions, 2), between(labels, 2)).confusion()
    saved = deployment.saved()
    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", lambda *_: exit(9))
        assert deployment.import_(predictions=predictions, labels=labels).status == 9
    assert deployment.saved() == saved
    Store(deployment.state).close()
    assert {path.name for path in deployment.state.glob("*.events")} == {
        f.name for f in saved.files
    }
    assert deployment.run().confusion() == before


def test_bad_rows_are_reported_but_not_counted_against_the_topics(tmp_path):
    untimed = {name: {"topic": name} for name in ("predictions", "labels")}
    deployment = Deployment(tmp_path, **untimed)
    rows = [{"id": n, "sent at": NOW - DAY, "score": score} for n, score in enumerate([0.9, "x"])]
    assert "--time" in deployment.import_(predictions=rows).err
    assert deployment.import_("--time", "sent at", predictions=rows[1:]).status == 1
    ran = deployment.import_("--time", "sent at", predictions=rows)
    assert "rejected 1 prediction as bad_score" in ran.err
    scrape = deployment.run(labels=[{"id": 0, "label": 1}])
    assert (scrape.confusion(), scrape.total("rejected_events_total")) == ((1, 0, 0, 0), 0)


def test_a_dump_brings_its_own_timestamps(tmp_path):
    deployment = Deployment(tmp_path, predictions={"topic": "predictions", "id": "key"})
    record = {"topic": "predictions", "partition": 0, "offset": 0, "ts": (NOW - DAY) * 1000}
    dump = write(tmp_path / "dump", [record | {"key": "a", "payload": '{"score": 0.9}'}])
    assert deployment.import_("--kcat", dump).out == "fraud: imported 1 prediction.\n"
    assert deployment.run(labels=[{"id": "a", "at": NOW, "label": 0}]).confusion() == (0, 1, 0, 0)


def test_only_the_named_evaluation_is_touched_and_one_without_ids_is_refused(tmp_path):
    joined = {"predictions": {"topic": "predictions", "label": "value.y", "time": "value.at"}}
    deployment = Deployment(tmp_path, others={"joined": joined})
    rows = [{"id": 1, "at": NOW, "score": 0.9, "y": 1}]
    assert "evaluations.joined.predictions.id: set it" in deployment.import_(predictions=rows).err
    assert deployment.import_("--evaluation", "froud", predictions=rows).status == 2
    assert "no evaluation reads the topic" in deployment.import_(typo=rows).err
    assert "leaves out 'labels'" in deployment.import_("--evaluation", "joined", labels=rows).err
    assert deployment.import_("--evaluation", "fraud", predictions=rows).status == 0
    assert list(deployment.state.parent.glob("*-*")) == [deployment.state]
