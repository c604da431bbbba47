"""Causes, and slices that fail alone, through the engine."""

import threading
from contextlib import closing
from dataclasses import replace

import pytest

from streameval.core.causes import findings
from streameval.core.causes.sample import KEPT_A_ROUND, SampleReader, weights
from streameval.core.timeline.cells import Cell
from streameval.core.types import LONG_AGO
from streameval.engine.fields import MOST_FIELDS
from streameval.engine.verdicts import Fault
from streameval.serving.page.explain import answer_explain
from streameval.serving.rendering import render
from streameval.state import erasure, sample_store
from streameval.state.store import erase_ids
from tests.causes.stream import FIELDS, PAIR, SECONDS, cases, failing, in_pair, incidents_of, play
from tests.support.evaluating import START, Engine, instant


@pytest.fixture
def open_engine(tmp_path):
    engines = []

    def opened(**settings):
        given = {"predictions": FIELDS, "label_wait": "2d", "windows": ["1h"]} | settings
        engines.append(Engine(tmp_path / str(len(engines)), **given))
        return engines[-1]

    yield opened
    for engine in engines:
        engine.close()


def explained(engine, start, end, **query):
    period = {"from": str(START + start * SECONDS), "to": str(START + end * SECONDS)}
    return answer_explain([engine.report()], period | query)


def is_wide_pair(features):
    return features["os"] == "android" and features["coupon"] is False


@pytest.mark.parametrize(
    ("is_in", "where"),
    [
        (is_wide_pair, {"os": "android", "coupon": "false"}),
        (lambda features: features["coupon"] is None, {"coupon": "__missing__"}),
        (lambda features: features["basket"] >= 600, {"basket": ">=600"}),
    ],
)
def test_an_incident_names_its_cause(open_engine, is_in, where):
    engine = play(open_engine(), cases(16, 500, failing(is_in, 12)), 0, 16, 16)

    # The slice may have a warning of its own before the whole's fall is proven.
    incidents = incidents_of(engine)
    assert incidents
    for incident in incidents:
        (cause,) = incident["causes"]
        assert cause["where"] == where
        assert cause["observed"] < 0.15
        assert cause["usual"] == pytest.approx(0.9, abs=0.04)
        assert cause["share_of_fall"] > 0.8 > 0.3 > cause["share_of_cases"]
        assert "of the extra misses are in" in incident["explanation"]


def test_a_fall_that_is_everywhere_says_so(open_engine):
    engine = play(open_engine(), cases(16, 300, failing(bool, 12, recall=0.5)), 0, 16, 16)
    (incident,) = incidents_of(engine)
    assert (incident["causes"], "everywhere" in incident["explanation"]) == ([], True)


def test_a_fall_in_the_whole_of_one_segment_value_is_said_to_be_in_that_value(open_engine):
    engine = open_engine(predictions=FIELDS | {"segments": {"system": "value.system"}})
    predictions, labels = cases(16, 500, failing(lambda features: features["os"] == "web", 12))
    for each in predictions:
        each["system"] = each["features"].pop("os")
    play(engine, (predictions, labels), 0, 16, 16)

    (incident,) = (each for each in incidents_of(engine) if each["segment"] == "system")
    of_period = explained(engine, 12, 16, segment="system", segment_value="web")
    for found in (incident, of_period):
        assert found["explanation"].startswith("The fall is everywhere in system = web: ")


@pytest.mark.parametrize("fallen", [{"android", "ios"}, {"android", "ios", "tv"}])
def test_a_fall_that_spares_a_value_is_not_everywhere(open_engine, fallen):
    recall = failing(lambda features: features["os"] in fallen, 12, recall=0.05)
    (incident,) = incidents_of(play(open_engine(), cases(16, 300, recall), 0, 16, 16))
    assert {cause["where"]["os"] for cause in incident["causes"]} == fallen


def test_a_weak_slice_is_no_cause_until_it_grows(open_engine):
    def recall(features, hour):
        if hour >= 12 and round(hour * 400) % 5 < 2:
            features["os"] = "tv"
        return 0.3 if features["os"] == "tv" else 0.95

    engine = play(open_engine(), cases(16, 400, recall, seed=1), 0, 16, 16)
    assert explained(engine, 8, 12)["finding"] == "no_fall"
    (cause,) = explained(engine, 12, 16)["causes"]
    assert (cause["where"], cause["kind"]) == ({"os": "tv"}, "grew")


def test_a_value_never_seen_before_is_a_cause(open_engine):
    def recall(features, hour):
        if hour >= 12 and features["app"] == "5.0":
            features["app"] = "6.0-rc"
        return 0.2 if features["app"] == "6.0-rc" else 0.9

    engine = play(open_engine(), cases(16, 300, recall), 0, 16, 16)
    (cause,) = explained(engine, 12, 16)["causes"]
    assert (cause["where"], cause["kind"]) == ({"app": "6.0-rc"}, "new")


def test_a_version_that_is_worse_than_the_one_beside_it_is_the_cause(open_engine):
    def recall(features, hour):
        features["build"] = "2" if hour >= 12 and round(hour * 300) % 3 == 0 else "1"
        return 0.3 if features["build"] == "2" else 0.9

    predictions, labels = cases(16, 300, recall)
    for each in predictions:
        each["build"] = each["features"].pop("build")
    engine = open_engine(predictions=FIELDS | {"version": "value.build"})
    play(engine, (predictions, labels), 0, 16, 16)
    (incident,) = incidents_of(engine)
    assert [cause["where"] for cause in incident["causes"]] == [{"version": "2"}]
    assert explained(engine, 12, 16, version="*")["causes"][0]["where"] == {"version": "2"}


def test_a_period_whose_data_was_at_fault_is_not_searched(open_engine):
    events = cases(16, 300, failing(is_wide_pair, 12))
    engine = play(open_engine(), events, 0, 16, 16)
    report, investigation = engine.report(), engine.evaluator._causes

    def finding(*rates):
        fault = Fault("labels_stopped", "", rates, instant(13 * SECONDS), instant(12 * SECONDS))
        verdicts = replace(report.verdicts, faults=(fault,))
        spoiled = investigation.added_to(replace(report, verdicts=verdicts))
        period = {"from": str(START + 12 * SECONDS), "to": str(START + 16 * SECONDS)}
        return answer_explain([spoiled], period)["finding"]

    assert (finding("precision"), finding("recall")) == ("slices", "too_few")


def test_with_no_fields_nothing_is_kept_for_a_search(open_engine):
    def kept(engine):
        store = play(engine, cases(1, 300), 0, 1, 1).evaluator.store
        tables = {name for (name,) in store.db.execute("SELECT name FROM sqlite_master")}
        lists = {name for file in store.index.files for name in file.lists}
        return tables & {"sample", "causes", "field_values"} | lists

    assert kept(open_engine()) == {"sample", "causes", "field_values", "fields"}
    assert kept(open_engine(predictions={})) == set()


def test_precision_and_the_flag_rate_are_explained_too(open_engine):
    predictions, labels = cases(16, 500, positives=0.3)
    for each in predictions[12 * 500 :]:
        each["score"] = 0.9 if each["features"]["os"] == "web" else each["score"]
    engine = play(open_engine(), (predictions, labels), 0, 16, 16)
    for rate, is_lower in ("precision", True), ("flag_rate", False):
        cause = explained(engine, 12, 16, rate=rate)["causes"][0]
        assert (cause["where"], cause["observed"] < cause["usual"]) == ({"os": "web"}, is_lower)


def test_a_class_has_causes_of_its_own(open_engine):
    predictions, labels = cases(16, 500)
    for prediction, label in zip(predictions, labels, strict=True):
        label["label"] = truth = "abc"[label["id"] % 3]
        is_broken = prediction["at"] >= 12 * SECONDS and prediction["features"]["os"] == "ios"
        is_wrong = prediction.pop("score") < 0.5 or (is_broken and truth == "b")
        prediction["class"] = "bca"[label["id"] % 3] if is_wrong else truth
    engine = open_engine(task="multiclass", predictions=FIELDS | {"decision": "value.class"})
    play(engine, (predictions, labels), 0, 16, 16)
    assert explained(engine, 12, 16, **{"class": "b"})["causes"][0]["where"] == {"os": "ios"}
    assert explained(engine, 12, 16, **{"class": "a"})["causes"] == []


def course(incident):
    times = (incident[key] for key in ("since", "detected_at", "resolved_at"))
    return incident["id"], *((time - START) / SECONDS for time in times)


def test_a_pair_that_fails_alone_is_one_warning_live_and_in_a_backlog(open_engine):
    events = cases(30, 300, failing(in_pair, 14, 22), delay=24)
    live = play(open_engine(), events, 0, 42, 3)
    scraped = render([live.report()]).decode()
    assert 'cause="os = android and app = 5.2"' in scraped
    play(live.restart(), events, 42, 54, 3)
    backlog = play(open_engine(), events, 0, 54, 54)

    (incident,) = incidents_of(live)
    assert (incident["segment"], incident["segment_value"]) == ("os:app", "android:5.2")
    assert (incident["severity"], incident["ending"]) == ("warning", "recovered")
    assert incident["causes"][0]["where"] == PAIR
    _, since, detected_at, _ = course(incident)
    assert since == pytest.approx(14, abs=0.6)
    assert 14 + 24 < detected_at <= 14 + 24 + 3
    assert [*map(course, incidents_of(backlog))] == [course(incident)]


def test_labels_that_are_dated_in_hours_already_looked_at_are_looked_at_too(open_engine):
    predictions, labels = cases(18, 300, failing(in_pair, 14))
    engine = open_engine().feed(predictions).advance(20 * SECONDS)
    engine.evaluator.judge()
    engine.feed(labels=labels).evaluator.judge()
    (incident,) = incidents_of(engine)
    assert (incident["causes"][0]["where"], incident["detected_at"]) == (PAIR, START + 20 * SECONDS)


def test_segments_alone_are_searched_in_pairs(open_engine):
    segments = {name: f"value.features.{name}" for name in PAIR}
    engine = open_engine(predictions={"segments": segments})
    play(engine, cases(18, 300, failing(in_pair, 14)), 0, 18, 18)
    assert [each["causes"][0]["where"] for each in incidents_of(engine)] == [PAIR]


@pytest.mark.parametrize(
    "settings",
    [
        {"exclude": [{"from": "2026-01-05T14:00Z", "to": "2026-01-06T00:00Z", "reason": "test"}]},
        {"alerts": {"usual_since": "2026-01-05T14:00Z"}},
        {"alerts": {"segments": False}},
    ],
)
def test_settings_that_silence_a_check_silence_a_slice(open_engine, settings):
    engine = play(open_engine(**settings), cases(20, 300, failing(in_pair, 14)), 0, 20, 20)
    assert incidents_of(engine) == []


def test_the_sample_is_bounded_and_the_same_in_any_order(open_engine, monkeypatch):
    monkeypatch.setattr(sample_store, "_MOST_WAITING_PIECES", 8)
    predictions, labels = cases(1, 6000)
    corrections = [each | {"label": 0, "at": each["at"] + 1} for each in labels[:300]]

    def sampled(engine):
        reader = SampleReader(engine.restart().report().material.sample)
        rows = reader.read([Cell.TP], LONG_AGO, -LONG_AGO, lambda rows: rows["hash"] >= 0, 10**6)
        return sorted(rows["hash"].tolist()), weights(rows).sum()

    at_once = open_engine().feed(predictions, labels + corrections).commit()
    in_pieces = open_engine().feed(labels=labels)
    for start in range(0, 6000, 200):
        in_pieces.feed(predictions[::-1][start : start + 200]).commit()
    hashes, total = sampled(in_pieces.feed(labels=corrections).commit())
    assert (hashes, total) == sampled(at_once)
    assert len(hashes) == KEPT_A_ROUND[Cell.TP]
    assert total == pytest.approx(0.9 * 5700, rel=0.1)


def test_a_search_holds_up_no_commit(open_engine, monkeypatch):
    may_end, advance = threading.Event(), findings.Patrol.advance
    monkeypatch.setattr(findings.Patrol, "advance", lambda *a: may_end.wait(60) and advance(*a))
    engine = open_engine().feed(*cases(18, 300, failing(in_pair, 14))).advance(18 * SECONDS)
    assert incidents_of(engine.commit().commit()) == []
    may_end.set()
    engine.evaluator.judge()
    assert len(incidents_of(engine)) == 1


def test_ids_and_surplus_fields_are_left_out_and_named(open_engine):
    many = {f"f{number}": 1 for number in range(MOST_FIELDS + 1)}
    events = [{"id": n, "score": 0.9, "features": {"mail": f"{n}@a"} | many} for n in range(1500)]
    left_out = dict(open_engine().feed(events).report().material.left_out)
    assert left_out.keys() == {"mail", f"f{MOST_FIELDS}"}


@pytest.mark.parametrize("way", ["unset", "removed"])
def test_values_leave_the_disk(open_engine, way, monkeypatch):
    monkeypatch.setattr(erasure, "ERASE_WITHIN_S", 0)
    engine = play(open_engine(), cases(18, 300, failing(in_pair, 14)), 0, 18, 18)

    def is_on_disk():
        return any(b"android" in file.read_bytes() for file in engine.folder.iterdir())

    assert is_on_disk()
    if way == "unset":
        engine.restart(predictions={}).commit()
    with closing(engine):
        assert way == "removed" or not is_on_disk()
    assert way == "unset" or erase_ids(engine.folder)
    assert not is_on_disk()


def test_fields_that_are_set_later_do_not_make_a_weak_slice_a_cause(open_engine):
    events = cases(16, 400, lambda features, _: 0.3 if features["os"] == "tv" else 0.9)
    engine = play(open_engine(predictions={"segments": {"a": "value.none"}}), events, 0, 12, 12)
    play(engine.restart(predictions=FIELDS | {"segments": {"a": "value.none"}}), events, 12, 16, 4)
    assert (explained(engine, 12, 16)["causes"], incidents_of(engine)) == ([], [])
