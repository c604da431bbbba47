"""An edit costs no history: what it leaves alone stays whole, and undoing it brings all back."""

import os
import random

import pytest

from streameval.core.types import DAY, SECOND
from streameval.engine.history import SavedHistory
from streameval.state.directory import evaluation_folder
from tests.replay.commands import streameval
from tests.support.evaluating import NAME, Engine

SEEDS = int(os.environ.get("SEEDS", 4))
HOUR_S, DAY_S = 3600, DAY // SECOND
PATHS = {"model": "value.model", "segments": {"shop": "value.shop"}}
SETTINGS = {
    "predictions": PATHS,
    "windows": ["1d", "30d", "all"],
    "label_wait": "6h",
    "max_lateness": "1h",
    "missing_label": "ignore",
    "window_by": "outcome",
    "threshold": 0.5,
    "thresholds": [0.3],
    "positive_when": ">",
    "score_range": [0, 1],
    "positive": [1],
    "negative": [0],
}
EDITS = [
    {"label_wait": "1h"},
    {"label_wait": "2d"},
    {"thresholds": [0.3, 0.4375]},
    {"thresholds": [0.21234]},
    {"threshold": 0.7},
    {"threshold": {"b": 0.45678}},
    {"windows": ["1d"]},
    {"windows": ["12h", "all"]},
    {"predictions": {"model": "value.model"}},
    {"predictions": PATHS | {"segments": {"other": "value.id"}}},
    {"missing_label": "negative", "window_by": "outcome"},
    {"window_by": "prediction", "missing_label": "ignore"},
    {"positive_when": ">="},
    {"score_range": [0.2, 0.8]},
    {"positive": ["fraud"], "negative": [0]},
    {"positive": [0], "negative": [1]},
]


class Stream:
    """Events as they arrive, half a day at a time. Some labels are corrected, and some are slow."""

    def __init__(self, seed=0):
        self.chance, self.now, self.waiting = random.Random(seed), 0, []

    def play(self, days, *engines):
        chance = self.chance
        for _ in range(round(2 * days)):
            start, self.now = self.now, self.now + DAY_S // 2
            predictions = [
                {"id": at, "at": at, "score": round(chance.random(), 2)}
                | {"model": chance.choice("ab"), "shop": chance.choice("xy")}
                for at in range(start + HOUR_S, self.now + 1, HOUR_S)
            ]
            self.waiting += [
                {"id": p["id"], "at": p["at"] + chance.randrange(8 * HOUR_S), "label": label}
                for p in predictions
                for label in chance.choices([0, 1], k=chance.randrange(3))
            ]
            labels = [label for label in self.waiting if label["at"] <= self.now + HOUR_S]
            self.waiting = [label for label in self.waiting if label["at"] > self.now + HOUR_S]
            # Predictions come as late as is allowed, so that a shorter wait would refuse them.
            late = [{"id": f"late {start}", "at": start - 5 * HOUR_S, "score": 0.9, "model": "a"}]
            for engine in engines:
                engine.feed(predictions + late, labels).advance(self.now).commit()


def gauges(scrape):
    """Less the counters and the problems that rightly remember what an edit turned away."""
    remembering = ("many_rejections", "labels_too_late")
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for sample in scrape.samples
        if not sample.name.endswith("_total") and sample.labels.get("problem") not in remembering
    }


@pytest.fixture
def aged(engine_with):
    """An engine with ten days of history, far more than it remembers, and its stream."""
    engine, stream = engine_with(**SETTINGS).advance(0), Stream()
    stream.play(10, engine)
    return engine, stream


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_edits_that_are_undone_end_as_if_never_made(engine_with, seed):
    chance, stream = random.Random(seed), Stream(seed)
    edited, untouched = (engine_with(**SETTINGS).advance(0) for _ in range(2))
    stream.play(1.5, edited, untouched)
    # Between them, the seeds make every edit.
    first_edits = EDITS[seed % 4 :: 4]
    for edits in (first_edits, chance.sample(EDITS, 1)):
        for edit in edits:
            stream.play(0.5, edited.restart(**edit), untouched)
        stream.play(0.5, edited.restart(**SETTINGS), untouched)
    expected = gauges(untouched.scrape())
    assert gauges(edited.restart().scrape()) == pytest.approx(expected, nan_ok=True)


def test_a_new_threshold_leaves_the_others_whole_and_says_that_it_is_short(aged):
    engine, stream = aged
    before = gauges(engine.scrape())
    scrape = engine.restart(thresholds=[0.3, 0.4375]).scrape()
    after = gauges(scrape)
    assert {key: after[key] for key in before} == pytest.approx(before, nan_ok=True)
    short = {s.labels["window"]: s.value for s in scrape.series("threshold_fill_ratio")}
    assert 0 < short["30d"] < 1 / 30 and 0 < short["all"] < 1 / 10
    assert 0 < sum(scrape.confusion("0.4375", window="30d")) < 100

    stream.play(8, engine)
    scrape = engine.restart().scrape()
    assert scrape.value("window_fill_ratio", window="30d") == 18 / 30, "also after the grace"
    assert not scrape.series("threshold_fill_ratio", window="1d")
    assert sum(scrape.confusion("0.4375", window="1d")) == sum(scrape.confusion(window="1d"))


def test_one_models_new_threshold_leaves_the_segments_of_the_others_whole(aged):
    engine, _ = aged
    before, after = engine.scrape(), engine.restart(threshold={"b": 0.7}).scrape()
    assert after.series("segment_confusion", model="a") == before.series(
        "segment_confusion", model="a"
    )
    assert sum(after.confusion("0.7")) == sum(before.confusion(model="b"))
    assert 0.5 < after.value("segment_fill_ratio", window="30d") < 0.6


@pytest.mark.parametrize(("days", "returns"), [(6.5, True), (7, False)])
def test_replaced_counts_are_kept_for_seven_days(aged, days, returns):
    engine, stream = aged
    stream.play(days, engine.restart(windows=["1d"], predictions={}).commit())
    scrape = engine.restart(**SETTINGS).scrape()
    assert (scrape.value("window_fill_ratio", window="30d") == (10 + days) / 30) == returns
    store = engine.evaluator.store
    of_windows = "SELECT series FROM chunks WHERE series > 0"
    with_chunks = {number for (number,) in store.db.execute(of_windows)}
    assert with_chunks <= {
        series.number for series in store.section("history", SavedHistory).series
    }


def test_an_event_that_is_late_for_the_new_wait_changes_none_of_its_counts(engine_with):
    engine = engine_with(label_wait="1h", max_lateness="1m", windows="1d").advance(0).commit()
    case = {"id": 1, "at": 1000, "score": 0.9, "label": 1}
    engine.restart(label_wait="5m").feed([case], [case]).advance(1300)
    earlier = case | {"at": 900, "score": 0.1}
    assert engine.feed([earlier]).commit().scrape().confusion() == (1, 0, 0, 0)
    assert engine.restart(label_wait="1h").scrape().confusion() == (0, 0, 1, 0)


def test_records_with_no_id_stay_apart_while_only_the_old_rules_take_them(engine_with):
    joined = {"predictions": {"label": "value.label"}, "labels": None, "windows": "1d"}
    engine = engine_with(**joined, score_range=[0, 10]).advance(0).commit()
    engine.restart(score_range=[0, 1])
    for _ in range(3):
        engine.feed([{"score": 5, "label": 1}])
    assert engine.commit().restart(score_range=[0, 10]).scrape().confusion() == (3, 0, 0, 0)


@pytest.mark.parametrize(
    ("before", "meanwhile"),
    [
        ({"amount": "value.sum"}, {"decision": "value.blocked"}),
        ({"decision": "value.blocked", "amount": "value.sum"}, {}),
        ({"threshold": "value.cutoff"}, {}),
    ],
    ids=str,
)
def test_a_removed_key_is_still_read_for_the_grace(engine_with, before, meanwhile):
    edited, untouched = (engine_with(predictions=before, windows="1d").advance(0) for _ in range(2))
    case = {"score": 0.7, "blocked": False, "cutoff": 0.8, "sum": 10, "label": 1}
    edited.commit().restart(predictions=meanwhile)
    for engine in (edited, untouched):
        engine.feed([case | {"id": 1}], [case | {"id": 1}]).advance(60).commit()
    expected = gauges(untouched.scrape())
    assert gauges(edited.restart(predictions=before).scrape()) == pytest.approx(
        expected, nan_ok=True
    )

    junk = (
        case
        | {"id": 2, "sum": "many"}
        | dict.fromkeys({"score", "blocked", "cutoff"} - {"blocked" if meanwhile else "score"}, "?")
    )
    scrape = edited.commit().restart(predictions=meanwhile).feed([junk]).scrape()
    assert scrape.total("rejected_events_total") == 0, "a removed key rejects nothing"


def test_logging_decisions_from_now_on_is_said_to_shorten_production(aged, caplog):
    aged[0].restart(predictions=PATHS | {"decision": "value.action", "score": "value.score"})
    assert any("window 30d" in line and "decisions of a" in line for line in caplog.messages)


WARNINGS = [
    ({"label_wait": "1h"}, "all counts"),
    ({"thresholds": [0.4375]}, "threshold 0.4375"),
    ({"threshold": {"b": 0.7}}, "segments of b"),
    ({"thresholds": [0.25], "windows": ["30d", "all"], "betas": [3]}, None),
]


@pytest.mark.parametrize(("edit", "subject"), WARNINGS, ids=str)
def test_check_and_the_log_say_what_an_edit_shortens(tmp_path, caplog, edit, subject):
    engine = Engine(evaluation_folder(tmp_path, NAME), **SETTINGS).advance(0)
    Stream().play(4, engine)
    evaluation = SETTINGS | edit | {"predictions": PATHS | {"topic": "p"}, "labels": {"topic": "l"}}
    config = {"state_dir": str(tmp_path), "evaluations": {NAME: evaluation}}
    (tmp_path / "edited.yaml").write_text(str(config))
    checked = " ".join(streameval("check", "--config", tmp_path / "edited.yaml").out.split())

    engine.restart(**edit).close()
    logged = [message for message in caplog.messages if "this edit leaves" in message]
    assert len(logged) == checked.count("this edit leaves") == (3 if subject else 0)
    for message in logged:
        assert message.removeprefix(f"{NAME}: ") in checked and subject in message
    assert not subject or "window 30d: this edit leaves at most 1" in checked
    assert not subject or "h of 4d of history" in checked


def test_a_score_that_only_the_replaced_range_allows_counts_only_after_the_undo(engine_with):
    scored = [{"id": n, "score": score} for n, score in enumerate([0.1, 0.6, 0.9])]
    engine = engine_with().advance(0).commit().restart(score_range=[0.2, 0.8])
    scrape = engine.feed(scored, [{"id": n, "label": 1} for n in range(3)]).commit().scrape()
    assert scrape.confusion(window="1h") == (1, 0, 0, 0)
    assert scrape.value("rejected_events_total", stream="predictions", reason="bad_score") == 2
    assert engine.restart(score_range=[0, 1]).scrape().confusion(window="1h") == (2, 0, 1, 0)
