import math
import random
import subprocess
import sys
import zipfile
from contextlib import closing
from itertools import pairwise, takewhile
from pathlib import Path

import pytest

from streameval.core.types import SECOND
from streameval.demo.running import demo_config
from streameval.demo.stream import (
    DIGITS,
    FAULT_START_S,
    LABELS,
    PREDICTIONS,
    READINGS,
    STUCK_START_S,
    digit_events,
    events,
)
from streameval.engine.evaluator import Evaluator
from streameval.engine.join import EventJoin
from streameval.state.store import Store
from tests.support.evaluating import instant, records_of
from tests.support.programs import eventually
from tests.support.service import running_demo

ROOT = Path(__file__).parents[2]
CHAMPION = {"evaluation": "tumour_screen", "model": "champion", "threshold": "0.4"}


def test_the_fault_lowers_the_champions_recall_and_then_passes():
    stream = list(takewhile(lambda event: event.time < 300, events(random.Random(0))))
    diagnosis = {e.value["id"]: e.value["diagnosis"] for e in stream if e.topic == LABELS}

    def recall(model, start):
        hits = [
            event.value["score"] > 0.4
            for event in stream
            if event.value.get("model") == model
            and start <= event.time < start + 60
            and diagnosis.get(event.value["id"]) == "malignant"
        ]
        return sum(hits) / len(hits)

    assert recall("champion", 60) < 0.78
    assert min(recall("champion", 0), recall("champion", 180), recall("challenger", 60)) > 0.87


def incidents_until(end, start, tmp_path):
    """`start` moves the stream against the steps of the checks, as the time of day does."""
    config = demo_config("127.0.0.1:0", None, str(tmp_path), "run")
    stream = list(takewhile(lambda event: event.time < end, events(random.Random(0))))
    with closing(Store(tmp_path)) as store:
        evaluator = Evaluator(config, "tumour_screen", store, EventJoin)
        for since, now in pairwise([-math.inf, *range(0, end + 1, 12)]):
            for topic in (PREDICTIONS, LABELS):
                due = (e for e in stream if e.topic == topic and since < e.time <= now)
                values = [e.value | {"run": "run", "at": start + e.time} for e in due]
                evaluator.join.count(evaluator.join.decode([records_of(topic, values)]))
            evaluator.position.wall = instant(start + now)
            evaluator.advance(instant(start + now))
            evaluator.commit()
        return [each for each in evaluator.report().verdicts.incidents if each.subject.is_whole]


@pytest.mark.parametrize("start", [0, 45])
def test_the_champions_incident_opens_names_its_start_and_resolves(tmp_path, start):
    (incident,) = incidents_until(300, start, tmp_path)
    assert (incident.subject.model, incident.objective) == ("champion", "min_recall")
    assert incident.since == pytest.approx(instant(start + FAULT_START_S), abs=15 * SECOND)
    assert incident.detected_at <= instant(start + FAULT_START_S + 60)
    assert incident.ending == "recovered"


def test_the_champions_stuck_scores_trip_the_checks_that_need_no_labels(tmp_path):
    found = {each.objective: each for each in incidents_until(540, 0, tmp_path)}
    for incident in (found["scores_stuck"], found["max_flag_rate_change"]):
        assert (incident.subject.model, incident.ending) == ("champion", "recovered")
        assert incident.since == pytest.approx(instant(STUCK_START_S), abs=6 * SECOND)


def test_the_scanner_s_fault_costs_the_sevens_and_spares_the_sixes():
    stream = list(takewhile(lambda event: event.time < 400, digit_events(random.Random(0))))
    digits = {e.value["id"]: e.value["digit"] for e in stream if e.topic == DIGITS}

    def recall(digit, start):
        made = [e for e in stream if e.topic == READINGS and start <= e.time < start + 120]
        own = [e.value["scores"] for e in made if digits[e.value["id"]] == digit]
        return sum(scores[digit] == max(scores) for scores in own) / len(own)

    assert recall(7, 240) < 0.2 < 0.9 < min(recall(7, 120), recall(6, 240))


def assert_filled(demo):
    def check():
        scrape = demo.scrape()
        assert {series.value for series in scrape.series("window_fill_ratio")} == {1}
        assert 0.9 < scrape.value("recall", window="15m", **CHAMPION) < 0.95
        assert len(scrape.series("segment_recall", window="1m", **CHAMPION)) == 3
        (verdict,) = scrape.series("comparison_verdict", evaluation="tumour_screen")
        assert (verdict.labels["model"], verdict.labels["verdict"]) == ("challenger", "better")
        assert 0.9 < scrape.value("accuracy", evaluation="zip_code_digits", window="15m") < 0.96
        assert len(scrape.series("class_recall", window="1m")) == 10
        assert scrape.total("rejected_events_total") == 0

    eventually(check)


def test_through_kafka(broker, tmp_path):
    with running_demo(tmp_path, "--bootstrap-servers", broker.bootstrap_servers) as demo:
        assert_filled(demo)
        assert len(demo.scrape().series("consumer_lag_records", evaluation="tumour_screen")) == 5
        assert demo.stop() == 0


def test_from_a_wheel_outside_the_checkout(tmp_path):
    """In a new environment, with only the dependencies that the wheel declares."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        assert all(name.startswith("streameval") for name in packed.namelist())
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel]
    subprocess.run([*pip, "--python", tmp_path / "env", *install], check=True)

    with running_demo(tmp_path, program=tmp_path / "env" / "bin" / "streameval") as demo:
        assert_filled(demo)
        assert "<title>" in demo.get("/")[1]
        assert demo.stop() == 0
