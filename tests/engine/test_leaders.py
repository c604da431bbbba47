"""One fault is told once, and another fault is told again."""

from contextlib import closing
from dataclasses import replace

import pytest

from streameval.core.checks.check import Incident, Status, Subject
from streameval.core.types import MINUTE
from streameval.engine.paging import leaders
from streameval.engine.policy import severity
from streameval.engine.verdicts import Verdicts
from tests.support.evaluating import report_of
from tests.support.screening import Screening

WHOLE = Subject("xgb", "1")
SHOP, OTHER_SHOP = (WHOLE._replace(segment="shop", segment_value=value) for value in "ab")
EVERY_CHECK = {
    "min_recall": 0.8,
    "min_precision": 0.7,
    "min_f1": 0.75,
    "max_false_positive_rate": 0.1,
    "max_flag_rate_change": 2,
}


def pages(report):
    followers = leaders(report)
    return {
        (each.objective, each.worsenings)
        for each in report.verdicts.open
        if each.id not in followers
        and severity(report.settings, each.subject, each.objective) == "critical"
    }


@pytest.mark.parametrize(
    ("score", "leader", "least"), [(0.0, "min_recall", 4), (0.7, "scores_stuck", 5)]
)
def test_stuck_scores_page_once_from_their_start_to_their_end(tmp_path, score, leader, least):
    with closing(Screening(tmp_path, alerts=EVERY_CHECK, label_wait="1h")) as engine:
        assert not engine.play(6).verdicts.incidents
        reports = [engine.play(0.1, stuck_at=score) for _ in range(2)][1:]
        reports += [engine.play(1, stuck_at=score), *(engine.play(0.25) for _ in range(8))]
    assert len(reports[1].verdicts.open) >= least and not reports[-1].verdicts.open
    assert set().union(*map(pages, reports)) == {(leader, 0)}


def incident(objective, since, proven, subject=WHOLE, *, ended=None, ending="recovered", **more):
    """Times are in minutes. It is detected as its proof ends."""
    figures = dict.fromkeys(("limit", "target", "target_level"), 0.8) | {"observed": 0.5}
    times = {"since": since * MINUTE} | dict.fromkeys(
        ("proven_until", "detected_at"), proven * MINUTE
    )
    if ended is not None:
        times |= {"until": ended * MINUTE, "resolved_at": ended * MINUTE, "ending": ending}
    key = f"{objective} {subject.segment_value or ''}{since}"
    return Incident(key, subject, objective, usual=0.9, sample_size=99, **figures | times | more)


@pytest.fixture(scope="module")
def told():
    report = report_of(predictions={"segments": {"shop": "value.shop"}})

    def told(*incidents, latest=None):
        """`latest` is the minute from which the last one's latest outcomes are, and their rate."""
        last, statuses = incidents[-1], {}
        if latest:
            status = Status("incident", latest[1], 0.9, 100, latest[0] * MINUTE)
            statuses[last.subject, last.objective] = status
        verdicts = Verdicts(incidents, statuses)
        followers = leaders(replace(report, verdicts=verdicts))
        return [each.id for each in verdicts.open if each.id not in followers]

    return told


@pytest.mark.parametrize(("since", "is_told"), [(120, False), (121, True)])
def test_a_fault_that_begins_later_is_another(told, since, is_told):
    first, second = incident("scores_stuck", 100, 120), incident("max_recall_drop", since, 125)
    assert told(first, second) == [first.id, second.id][: 1 + is_told]


def test_a_drop_that_sinks_through_a_floor_days_later_is_one_fault(told):
    drop = incident("max_recall_drop", 0, 10)
    assert told(drop, incident("min_recall", 5000, 5100)) == [drop.id]


def test_a_warning_silences_no_page_but_a_page_silences_a_warning(told):
    warning, page = incident("max_flag_rate_change", 0, 1), incident("scores_stuck", 0, 30)
    assert told(warning, page) == [warning.id, page.id]
    assert told(warning, incident("scores_stuck", 0, 5)) == [page.id]


def test_parts_follow_their_whole_and_not_each_other(told):
    parts = [incident("max_recall_drop", 0, 10, shop) for shop in (SHOP, OTHER_SHOP)]
    assert told(*parts) == [each.id for each in parts]
    whole = incident("max_recall_drop", 0, 10)
    assert told(*parts, whole) == [whole.id]
    elsewhere = incident("scores_stuck", 0, 5, Subject("xgb", "2"))
    assert told(elsewhere, whole) == [elsewhere.id, whole.id]


def test_an_incident_that_ended_before_it_could_be_told_leads_nothing(told):
    recall = incident("max_recall_drop", 0, 20)
    assert told(incident("min_precision", 0, 10, ended=15), recall) == [recall.id]
    assert told(incident("min_precision", 0, 10, ended=16), recall) == []


@pytest.mark.parametrize(
    ("latest", "is_told"), [((60, 0.79), True), ((59, 0.5), False), ((60, 0.81), False), (None, 0)]
)
def test_a_follower_is_told_once_it_outlasts_its_leader(told, latest, is_told):
    stuck, recall = incident("scores_stuck", 0, 5, ended=60), incident("max_recall_drop", 0, 9)
    assert told(stuck, recall, latest=latest) == [recall.id] * is_told


def test_a_follower_that_gets_worse_is_told_however_soon(told):
    stuck = incident("scores_stuck", 0, 100)
    milder = incident("max_recall_drop", 0, 101, ended=102, ending="worsened")
    worse = incident("max_recall_drop", 102, 210, worsenings=1)
    assert told(stuck, milder, worse) == [stuck.id, worse.id]


def test_a_worse_fall_is_told_once_though_its_followers_go_on(told):
    milder = incident("max_recall_drop", 0, 10, ended=100, ending="worsened")
    worse = incident("max_recall_drop", 100, 102, worsenings=1)
    precision = incident("max_precision_drop", 0, 20)
    assert told(milder, worse, precision, latest=(200, 0.5)) == [worse.id]
