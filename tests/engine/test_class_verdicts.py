"""Checks with several classes: on each class, and on their macro average."""

import itertools
import random

import pytest

from streameval.core.types import SECOND
from streameval.serving.incidents import describe_incidents
from tests.support.evaluating import instant

HOUR = 3600
USUAL = {"Billing": 0.9, "login": 0.9, "other": 0.9}
IDS = itertools.count()


@pytest.fixture
def router(engine_with):
    def start(task="multiclass", **settings):
        paths = {"decision": "value.decision", "version": "value.version"}
        paths |= {"label": "value.label", "segments": {"desk": "value.desk"}}
        return engine_with(task=task, classes=[*USUAL], predictions=paths, labels=None, **settings)

    return start


def play(engine, start, hours, recalls=(), shares=(1, 1, 1), per_hour=900, **fields):
    """A miss goes to `other`, and one of `other` to `login`. Gives the open incidents after it."""
    chance, recalls, events = random.Random(start), USUAL | dict(recalls), []
    as_given = (lambda name: name) if engine.settings["task"] == "multiclass" else lambda n: [n]
    for n in range(int(hours * per_hour)):
        (actual,) = chance.choices([*USUAL], shares)
        wrong = "login" if actual == "other" else "other"
        decision = actual if chance.random() < recalls[actual] else wrong
        event = {"id": next(IDS), "at": (start + n / per_hour) * HOUR, "desk": "a", "version": "1"}
        events.append(event | fields | {"decision": as_given(decision), "label": as_given(actual)})
    end = (start + hours) * HOUR
    report = engine.feed(events).advance(end).commit().report()
    of_recall = [incident for incident in report.verdicts.open if incident.rate == "recall"]
    return {each["class"]: each for each in describe_incidents(report, of_recall)}


def test_a_fallen_class_is_named_with_its_confusion_survives_a_kill_and_recovers(router):
    engine = router(alerts={"max_recall_drop": 0.3})
    assert not play(engine, 0, 6)
    (incident,) = play(engine, 6, 0.5, {"Billing": 0.4}).values()
    assert incident["observed"] == pytest.approx(0.4, abs=0.08)
    assert incident["since"] == pytest.approx(instant(6 * HOUR) / SECOND, abs=240)
    assert (incident["class"], incident["severity"]) == ("Billing", "warning")
    assert incident["confused_with"] == "other"
    assert "mostly sent to other (100% of its misses in the window 5m)" in incident["message"]
    assert engine.restart().scrape().value("check_failing", **{"class": "Billing"}) == 1
    assert not play(engine, 6.5, 2)


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_a_fall_everywhere_is_one_incident_of_the_macro_average(router, task):
    engine = router(task)
    play(engine, 0, 6)
    ((name, incident),) = play(engine, 6, 0.5, dict.fromkeys(USUAL, 0.5)).items()
    assert (name, incident["severity"]) == (None, "critical")
    assert incident["message"].startswith("Macro recall")


def test_the_floor_reads_the_macro_average_which_a_rare_class_can_pull_down(router):
    engine = router(alerts={"min_recall": 0.8, "classes": False})
    ((name, incident),) = play(engine, 0, 6, {"Billing": 0.2}, shares=(1, 20, 20)).items()
    assert engine.scrape().value("accuracy", window="1d") > 0.85
    assert (name, incident["observed"]) == (None, pytest.approx(2 / 3, abs=0.04))


@pytest.mark.parametrize("shares", [(30, 1, 1), (1, 0, 0)])
def test_a_rush_of_a_weak_class_is_no_fall(router, shares):
    engine, weak = router(), {"Billing": 0.55}
    assert not play(engine, 0, 6, weak, shares=(1, 5, 5))
    assert not play(engine, 6, 1, weak, shares=shares)


def test_a_floor_that_names_a_class_pages_even_if_the_others_are_worse(router):
    engine = router(alerts={"classes": {"BILLING": {"min_recall": 0.9, "min_precision": 0.5}}})
    found = play(engine, 0, 3, {"Billing": 0.8, "login": 0.6, "other": 0.6})
    assert [(name, each["check"], each["severity"]) for name, each in found.items()] == [
        ("Billing", "min_recall", "critical")
    ]


def test_a_new_version_is_held_against_the_classes_of_the_old(router):
    engine = router()
    play(engine, 0, 6)
    found = play(engine, 6, 0.5, {"login": 0.3}, version="2")
    assert {name: each["model_version"] for name, each in found.items()} == {
        "login": "2",
        None: "2",
    }
