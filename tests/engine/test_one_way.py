"""A live service, a backlog, `import` and `replay` judge the same events alike."""

import json
import random
import time
from contextlib import closing
from datetime import datetime

import pytest

from streameval.config.loading import load_config
from streameval.core.types import SECOND
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.serving.incidents import describe_incidents
from streameval.serving.problems import describe_faults
from streameval.state.directory import evaluation_folder
from streameval.state.store import Store
from tests.replay.commands import streameval, write
from tests.support.evaluating import records_of

HOUR, DAY = 3600, 86400
BEGIN = (int(time.time()) // DAY - 60) * DAY
COUNTRIES = ["BR", "DE", "FR", "IN", "JP", "US"]
FALLS = dict(zip(COUNTRIES, [8, 13, 18, 23, 28, 33], strict=True))
"""The hour in which each country's recall is down."""


def traffic(seed, hours, per_hour, recall, delay, is_labelled=lambda at: True):
    """Half the cases are positive. `recall` takes the hour and the country."""
    chance, predictions, labels = random.Random(seed), [], []
    for number in range(hours * per_hour):
        at, country = number * HOUR / per_hour, chance.choice(COUNTRIES)
        is_positive = chance.random() < 0.5
        is_flagged = chance.random() < (recall(at / HOUR, country) if is_positive else 0.1)
        score = (is_flagged + chance.uniform(0.01, 0.99)) / 2
        predictions.append({"id": number, "t": BEGIN + at, "score": score, "country": country})
        labelled_at = at + chance.uniform(*delay)
        if labelled_at < hours * HOUR and is_labelled(labelled_at):
            labels.append({"id": number, "t": BEGIN + labelled_at, "label": int(is_positive)})
    return {"predictions": predictions, "labels": sorted(labels, key=lambda label: label["t"])}


class Routes:
    """Each route gives the incidents and the past problems, with times in hours."""

    def __init__(self, folder, events, **settings):
        self.folder, self.events = folder, events
        streams = {name: {"topic": name, "time": "value.t"} for name in events}
        streams["predictions"]["segments"] = {"country": "value.country"}
        document = {"state_dir": str(folder / "state"), "evaluations": {"m": streams | settings}}
        self.config = write(folder / "config.yaml", json.dumps(document))
        self.end = max(own[-1]["t"] for own in events.values())

    def service(self, name, cycle=DAY * 999, restarts=()):
        """It reads what has come every so many seconds. One cycle is a backlog."""
        evaluator, done = self._open(self.folder / name), dict.fromkeys(self.events, 0)
        for now in [*range(BEGIN + cycle, int(self.end), cycle), self.end + 30]:
            for topic, own in self.events.items():
                due = next((n for n in range(done[topic], len(own)) if own[n]["t"] > now), len(own))
                batch = [records_of(topic, own[done[topic] : due])] if due > done[topic] else []
                evaluator.join.count(evaluator.join.decode(batch))
                done[topic] = due
            evaluator.advance(int(now * SECOND))
            evaluator.judge()
            if (now - BEGIN) / HOUR in restarts:
                evaluator.commit()
                evaluator.store.close()
                evaluator = self._open(self.folder / name)
        return self._findings(evaluator)

    def imported(self):
        assert streameval("import", "--config", self.config, *self._files()).status == 0
        return self._findings(self._open(evaluation_folder(self.folder / "state", "m")))

    def replayed(self):
        ran = streameval("replay", "--config", self.config, "--format", "json", *self._files())
        found = [*ran.evaluation["incidents"], *ran.evaluation["problems"]]
        return in_hours(found, lambda text: datetime.fromisoformat(text).timestamp())

    def _files(self):
        shuffled = {n: random.Random(0).sample(own, len(own)) for n, own in self.events.items()}
        return [f"{n}={write(self.folder / f'{n}.jsonl', own)}" for n, own in shuffled.items()]

    def _open(self, folder):
        return Evaluator(load_config(self.config), "m", Store(folder), EventJoin)

    def _findings(self, evaluator):
        with closing(evaluator.store):
            report = evaluator.report()
        found = describe_incidents(report, report.verdicts.incidents)
        return in_hours([*found, *describe_faults(report)], float)


def in_hours(found, as_seconds):
    times = ("since", "until", "detected_at", "resolved_at")
    return [
        each | {key: (as_seconds(each[key]) - BEGIN) / HOUR for key in times if each.get(key)}
        for each in found
    ]


def assert_alike(found, expected):
    def by_name(findings):
        def name(each):
            keys = ("problem", "check", "segment_value", "ending")
            return *(str(each.get(key)) for key in keys), each["since"]

        return sorted(map(name, findings))

    assert [each[:-1] for each in by_name(found)] == [each[:-1] for each in by_name(expected)]
    starts = [[each[-1] for each in by_name(own)] for own in (found, expected)]
    assert starts[0] == pytest.approx(starts[1], abs=1)


@pytest.mark.parametrize("seed", range(2))
def test_every_route_lists_the_same_falls(tmp_path, seed):
    def recall(hour, country):
        return 0.1 if int(hour) == FALLS[country] else 0.9

    routes = Routes(tmp_path, traffic(seed, 34, 900, recall, delay=(0, 240)))
    live = routes.service("live", cycle=600, restarts=[15, 33.5])
    named = [each for each in live if each["check"] == "max_recall_drop" and each["segment"]]
    assert {each["segment_value"]: round(each["since"]) for each in named} == FALLS
    assert [each["ending"] for each in named] == [*["recovered"] * 5, None]
    for found in (routes.service("backlog"), routes.imported(), routes.replayed()):
        assert_alike(found, live)


def test_no_fall_is_detected_before_the_labels_that_prove_it(tmp_path):
    def recall(hour, country):
        return 0.2 if 10 * 24 <= hour < 12 * 24 else 0.9

    events = traffic(0, 45 * 24, 15, recall, delay=(30 * DAY, 30 * DAY + HOUR))
    alerts = {"max_flag_rate_change": False, "segments": False}
    routes = Routes(tmp_path, events, label_wait="35d", window_by="prediction", alerts=alerts)
    for found in (routes.replayed(), routes.service("backlog")):
        (incident,) = (each for each in found if each.get("check") == "max_recall_drop")
        assert (incident["since"], incident["until"]) == pytest.approx((240, 288), abs=2)
        assert 40 * 24 < incident["detected_at"] < 40 * 24 + 6


def test_every_route_sees_a_day_with_no_labels_and_blames_no_model_for_it(tmp_path):
    def is_labelled(at):
        return not 3 * DAY <= at < 4 * DAY

    events = traffic(0, 6 * 24, 120, lambda *_: 0.9, (0, 600), is_labelled)
    events["labels"] = [label for label in events["labels"] if label["label"]]
    settings = {"missing_label": "negative", "label_wait": "2h", "alerts": {"min_precision": 0.8}}
    routes = Routes(tmp_path, events, **settings)
    for found in (routes.service("live", HOUR), routes.imported(), routes.replayed()):
        (fault,) = found
        assert fault["problem"] == "labels_stopped"
        assert (fault["since"], fault["until"]) == pytest.approx((72, 96), abs=1.1)
