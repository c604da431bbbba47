"""Checks in the engine: events in, incidents and their gauges out."""

import itertools
from dataclasses import replace

import pytest

from streameval.core.types import SECOND
from streameval.engine import faults, judging
from streameval.engine.problems import Problem
from streameval.errors import StreamevalError
from tests.support.evaluating import Engine, config_of, instant

HOUR = 3600
MAPPED = {"model": "value.model", "version": "value.version", "segments": {"shop": "value.shop"}}
FLOOR = {"min_recall": 0.87}
IDS = itertools.count()


class Live(Engine):
    """An engine whose wall clock is moved by hand too."""

    def play(self, start, hours, caught=9, per_hour=300, *, false_alarms=0, delay=0, **fields):
        """Of every ten positives `caught` are flagged, and `false_alarms` negatives come too."""
        fields = {"model": "xgb", "version": "1", "shop": "a"} | fields
        predictions, labels = [], []
        for n in range(int(hours * per_hour)):
            at = start * HOUR + n * HOUR / per_hour
            for score, label in [(n % 10 < caught, 1), *[(1, 0)] * (n % 10 < false_alarms)]:
                score = 0.1 + 0.8 * score + n % 97 / 1000
                predictions.append(fields | {"id": next(IDS), "score": score, "at": at})
                if label or self.settings.get("missing_label") != "negative":
                    labels.append({"id": predictions[-1]["id"], "label": label, "at": at + delay})
        return self.feed(predictions, labels)

    def judge(self, hour):
        """Nearly all these cases are positives, so the flag rate only repeats what recall says."""
        verdicts = self.advance(hour * HOUR).commit().report().verdicts
        incidents = [each for each in verdicts.incidents if each.rate != "flag_rate"]
        return replace(verdicts, incidents=tuple(incidents))


@pytest.fixture
def live(tmp_path):
    engines = []

    def start(**settings):
        engines.append(Live(tmp_path / str(len(engines)), **{"predictions": MAPPED} | settings))
        return engines[-1]

    yield start
    for engine in engines:
        engine.close()


def hours(time):
    return (time - instant(0)) / SECOND / HOUR


def failing(engine):
    found = [s.labels for s in engine.scrape().series("check_failing") if s.value]
    return [labels for labels in found if labels["check"] != "max_flag_rate_change"]


def test_an_incident_opens_survives_a_kill_and_resolves(live):
    engine = live(alerts=FLOOR)
    assert engine.play(0, 20).judge(20).standing == "passing"
    assert [s.value for s in engine.scrape().series("check_failing")] == [0] * 6

    (incident,) = engine.play(20, 0.5, caught=3).judge(20.5).incidents
    assert hours(incident.since) == pytest.approx(20, abs=0.05)
    assert incident in engine.restart().report().verdicts.open
    scrape = engine.scrape()
    gauges = {"observed": 0.3, "target": 0.87, "sample_size": 150}
    for name, value in (gauges | {"since_timestamp_seconds": incident.since / SECOND}).items():
        (sample,) = scrape.series(f"check_{name}", check="min_recall")
        assert sample.value == pytest.approx(value, rel=0.07)
        assert (sample.labels["check"], sample.labels["severity"]) == ("min_recall", "critical")

    (resolved,) = engine.play(20.5, 1).judge(21.5).incidents
    assert (resolved.since, resolved.ending) == (incident.since, "recovered")
    assert not failing(engine)


@pytest.mark.parametrize("since", [20 + 1.5 / 60, 20 + 3.5 / 60])
def test_a_restart_keeps_the_figures_of_an_incident_that_began_hours_ago(live, since):
    engine = live(alerts=FLOOR).play(0, since, per_hour=600).play(since, 0.5, caught=1)
    engine.judge(since + 0.5)
    (before,) = engine.play(since + 0.5, 1.5, caught=1).judge(22.5).incidents
    (after,) = engine.restart().judge(22.51).incidents
    assert after == before


def test_every_outcome_is_read_once_across_the_tiers(live):
    engine = live(alerts=FLOOR, max_lateness="9d").play(0, 70, caught=5, per_hour=50)
    (incident,) = engine.judge(70.123).incidents
    # The first five of the 3,500 are caught, so the fall begins with the sixth.
    assert incident.since == instant(360)
    assert (incident.sample_size, incident.observed) == pytest.approx((3495, 1745 / 3495))


def test_a_backlog_lists_a_fall_that_is_over_with_the_times_that_it_had(live):
    (incident,) = live(alerts=FLOOR).play(0, 5).play(5, 2, caught=2).play(7, 5).judge(12).incidents
    times = incident.since, incident.detected_at, incident.until
    assert [*map(hours, times)] == pytest.approx([5, 5.05, 7], abs=0.05)
    assert 7 < hours(incident.resolved_at) < 7.5
    assert incident.ending == "recovered"


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ({}, "warning"),
        ({"alerts": {"segments": {"max_recall_drop": 0.3}}}, "critical"),
        ({"alerts": {"segments": {"min_recall": 0.6}}}, "critical"),
        ({"alerts": {"segments": {"min_recall": 0.6}}, "shadow": ["xgb"]}, "warning"),
        ({"alerts": {"segments": False}}, None),
    ],
)
def test_a_segment_value_that_falls(live, settings, severity):
    engine = live(**settings).play(0, 14, per_hour=290).play(0, 12, per_hour=15, shop="b")
    engine.play(12, 2, caught=1, per_hour=15, shop="b").judge(14)
    found = [(each["segment_value"], each["severity"]) for each in failing(engine)]
    assert found == ([("b", severity)] if severity else [])


def test_a_fall_everywhere_is_one_incident(live):
    engine = live(alerts=FLOOR)
    for shop in "abc":
        engine.play(0, 5, shop=shop).play(5, 1, caught=3, shop=shop)
    assert len(engine.judge(6).incidents) == 1


@pytest.mark.parametrize(("stuck_shops", "named"), [("ab", None), ("b", "b")])
def test_scores_that_stick_are_one_incident_though_a_shop_had_just_paused(live, stuck_shops, named):
    def made(shop, at):
        is_stuck = shop in stuck_shops and 6 * HOUR <= at < 7 * HOUR
        return {"id": next(IDS), "shop": shop, "at": at, "score": 0.3 if is_stuck else at / 1e5}

    times = range(0, 8 * HOUR, 10)
    predictions = [made("a", at) for at in times]
    predictions += [made("b", at) for at in times if not 5 * HOUR < at < 6 * HOUR]
    (incident,) = live().feed([p | {"model": "xgb"} for p in predictions]).judge(8).incidents
    assert (incident.objective, incident.subject.segment_value) == ("scores_stuck", named)


def test_a_bad_version_is_held_against_its_predecessor_and_let_go_once_replaced(live):
    engine = live().play(0, 5).play(5, 1, caught=5, version="2")
    (incident,) = engine.judge(6).open
    assert (incident.subject.version, incident.objective) == ("2", "max_recall_drop")
    assert engine.play(6, 0.2).judge(6.2).open
    assert [each.ending for each in engine.play(6.2, 0.3).judge(6.5).incidents] == ["replaced"]


def test_a_better_successor_does_not_make_a_version_look_fallen(live):
    engine = live().play(0, 9, caught=7).play(1, 8, caught=10, per_hour=900, version="2")
    assert not engine.judge(9).incidents


def test_recall_is_judged_provisionally_when_a_missing_label_is_a_negative(live):
    engine = live(alerts=FLOOR, missing_label="negative", label_wait="30d")
    (incident,) = engine.play(0, 1, caught=3, false_alarms=5, delay=HOUR).judge(2).open
    assert incident.observed == pytest.approx(0.3, abs=0.01)


def test_precision_waits_until_a_version_is_label_wait_old_even_if_nothing_more_comes(live):
    engine = live(alerts={"min_precision": 0.8}, label_wait="3h").play(0, 1, false_alarms=9)
    assert engine.judge(1).standing == engine.judge(2).standing == "undecided"
    assert [incident.objective for incident in engine.judge(3.1).open] == ["min_precision"]


def test_weights_count(live):
    engine = live(alerts=FLOOR, predictions=MAPPED | {"weight": "value.weight"})
    engine.play(0, 3, caught=10, weight=1).play(0, 3, caught=0, per_hour=15, weight=20)
    (incident,) = engine.judge(3).open
    assert incident.observed == pytest.approx(0.5, abs=0.02)
    assert incident.sample_size < 200


def test_a_problem_ends_the_incidents_of_its_rate_and_its_outcomes_never_count(live, monkeypatch):
    engine = live(alerts=FLOOR).play(0, 3).play(3, 1, caught=2)
    assert engine.judge(4).open
    with monkeypatch.context() as patch:
        problem = Problem("records_lost", "", ("recall",), since=instant(3 * HOUR))
        patch.setattr(faults, "problems_of", lambda report: [problem])
        verdicts = engine.judge(4.1)
    assert ([each.ending for each in verdicts.incidents], verdicts.withheld) == (
        ["withheld"],
        {"recall"},
    )
    assert not engine.restart().play(4.1, 0.05).judge(4.15).open


def test_an_idle_evaluation_is_not_judged(live, monkeypatch):
    engine = live(alerts=FLOOR).play(0, 1)
    engine.judge(1.1)
    monkeypatch.setattr(judging.Judge, "advance", None)
    assert engine.judge(1.15).standing == "passing"


@pytest.mark.parametrize(
    ("alerts", "message"),
    [
        ({"segments": {"min_recal": 0.6}}, "did you mean `min_recall`"),
        ({"segments": {"min_recall": 60}}, r"alerts\.segments\.min_recall: should be less"),
        ({"classes": {"a": {"min_recal": 0.6}}}, "did you mean `min_recall`"),
    ],
)
def test_a_mistake_in_the_objectives_of_parts_is_named(alerts, message):
    with pytest.raises(StreamevalError, match=message):
        config_of(alerts=alerts)


@pytest.mark.parametrize("tag", ["severity", "my-team", "__name__"])
def test_a_tag_must_be_a_free_label_name(tag):
    with pytest.raises(StreamevalError, match="label"):
        config_of(tags={tag: "x"})
