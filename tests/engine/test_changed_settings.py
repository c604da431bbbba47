"""A changed configuration keeps what still answers, recounts the rest, and admits a shortfall."""

import random

import pytest

from tests.support import brute_force

NOW = 3600
SETTINGS = {"windows": ["1h"], "label_wait": "2m", "max_lateness": "1m"}
SHOP = {"predictions": {"segments": {"shop": "value.shop"}}}

chance = random.Random(0)
PREDICTIONS = [
    {"id": at, "at": at, "score": chance.random(), "shop": chance.choice("xy")}
    for at in range(1, NOW, 3)
]
LABELS = [
    {"id": p["id"], "at": p["at"] + chance.randrange(200), "label": chance.randrange(2)}
    for p in PREDICTIONS[::2]
]


@pytest.fixture
def run_for_an_hour(engine_with):
    def run(**settings):
        engine = engine_with(**SETTINGS | settings).advance(0)
        for now in range(120, NOW + 1, 120):
            streams = ([e for e in s if now - 120 < e["at"] <= now] for s in (PREDICTIONS, LABELS))
            engine.feed(*streams).advance(now).commit()
        return engine

    return run


def truth(length=NOW, wait=120, threshold=0.5, **rules):
    labels = [label for label in LABELS if label["at"] <= NOW]
    outcomes = brute_force.outcomes(PREDICTIONS, labels, wait, **rules)
    inside = [o for o in outcomes if brute_force.in_window(o.at, NOW, length)]
    return brute_force.confusion(inside, threshold)


def test_thresholds_on_the_grid_keep_counts_that_the_index_has_forgotten(run_for_an_hour):
    scrape = run_for_an_hour().restart(threshold=0.731, thresholds=[0.05]).scrape()
    assert scrape.confusion("0.731") == truth(threshold=0.731)
    assert scrape.confusion("0.05") == truth(threshold=0.05)
    assert scrape.value("window_fill_ratio") == 1


def test_a_new_window_is_recounted_and_leaves_the_others_alone(run_for_an_hour):
    scrape = run_for_an_hour().restart(windows=["1m", "30m", "60m"]).scrape()
    assert scrape.confusion(window="1m") == truth(60)
    assert scrape.confusion(window="60m") == truth()
    fill = {w: scrape.value("window_fill_ratio", window=w) for w in ("1m", "30m", "60m")}
    assert fill["1m"] == fill["60m"] == 1
    assert 0 < fill["30m"] < 0.5
    assert sum(truth(fill["30m"] * 1800)) <= sum(scrape.confusion(window="30m")) < sum(truth(1800))


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"threshold": 0.4567891}, {"threshold": 0.4567891}),
        ({"label_wait": "5m"}, {"wait": 300}),
        ({"label_wait": "1m"}, {"wait": 60}),
        ({"missing_label": "negative"}, {"missing_label": "negative"}),
        ({"window_by": "prediction"}, {"window_by": "prediction"}),
    ],
    ids=str,
)
def test_other_rules_are_recounted_from_the_remembered_events(run_for_an_hour, change, rules):
    engine = run_for_an_hour(max_lateness="1h").restart(**change).commit().restart()
    assert engine.scrape().confusion(str(rules.get("threshold", 0.5))) == truth(**rules)


def test_swapped_classes_are_recounted(run_for_an_hour):
    tp, fp, fn, tn = truth()
    engine = run_for_an_hour(max_lateness="1h").restart(positive=[0], negative=[1])
    assert engine.scrape().confusion() == (fp, tp, tn, fn)


def test_segments_follow_a_new_production_threshold(run_for_an_hour):
    scrape = run_for_an_hour(max_lateness="1h", **SHOP).restart(threshold=0.7).scrape()
    assert scrape.total("segment_confusion", cell="tp", threshold="0.7") == truth(threshold=0.7)[0]


def test_a_new_segment_counts_from_now_on_and_says_so(run_for_an_hour):
    engine = run_for_an_hour().restart(**SHOP)
    assert engine.scrape().confusion() == truth()
    new = {"id": "new", "at": NOW + 10, "score": 0.9, "shop": "z", "label": 1}
    scrape = engine.feed([new], [new]).advance(NOW + 1800).scrape()
    assert scrape.total("segment_confusion") == 1
    assert scrape.value("segment_confusion", segment_value="z", cell="tp") == 1
    assert scrape.value("window_fill_ratio") == 1 / sum(scrape.confusion()) < 0.01
    assert engine.advance(NOW + 3600).scrape().value("window_fill_ratio") == 1


@pytest.mark.parametrize(
    "change",
    [{"label_wait": "30d"}, {"labels": {"id": "value.ref"}}, {"score_range": [-1, 1]}, SHOP],
    ids=str,
)
def test_a_pending_prediction_still_meets_its_label(run_for_an_hour, change):
    engine = run_for_an_hour().feed([{"id": "waiting", "at": NOW, "score": 0.9}]).commit()
    before = engine.restart(**change).scrape().confusion()
    label = {"id": "waiting", "ref": "waiting", "at": NOW, "label": 1}
    assert engine.feed([], [label]).scrape().confusion() == (before[0] + 1, *before[1:])


def test_more_lateness_does_not_reopen_what_was_final(engine_with):
    engine = engine_with(label_wait="10m", max_lateness="1m", windows="1h")
    engine.feed([{"id": 1, "at": 10, "score": 0.9}]).advance(700)
    engine.feed([], [{"id": 1, "at": 600, "label": 1}]).commit().restart(max_lateness="1h")
    assert engine.feed([], [{"id": 1, "at": 605, "label": 0}]).scrape().confusion() == (0, 0, 0, 0)


def test_a_mistyped_wait_can_be_undone_for_a_week(engine_with):
    day = 86400
    engine = engine_with(label_wait="30d", max_lateness="1h", windows="1w")
    engine.feed([{"id": n, "score": 0.9} for n in range(2)]).advance(3 * day).commit()
    engine.restart(label_wait="30m").commit().feed([], [{"id": 0, "at": 4 * day, "label": 1}])
    engine.advance(9 * day).commit().restart(label_wait="30d")
    scrape = engine.feed([], [{"id": 1, "at": 9 * day, "label": 1}]).scrape()
    assert scrape.confusion() == (2, 0, 0, 0)

    engine.commit().restart(label_wait="30m").commit().advance(16 * day).commit()
    assert not engine.evaluator.store.index.files


def test_a_longer_wait_is_short_of_the_predictions_that_were_forgotten(run_for_an_hour):
    engine = run_for_an_hour(windows="5m").restart(label_wait="30m")
    assert engine.advance(NOW + 600).scrape().value("window_fill_ratio") == 0
    assert engine.advance(NOW + 2100).scrape().value("window_fill_ratio") == 1


def test_joined_records_leave_no_duplicate_labels_behind(engine_with):
    joined = {"predictions": {"id": "value.id", "label": "value.label"}, "labels": None}
    engine = engine_with(**joined).feed([{"id": 1, "score": 0.9, "label": 1}] * 5).commit()
    engine.restart(predictions={}, labels={}).feed([{"id": 2, "score": 0.9}])
    assert engine.scrape().value("duplicate_events_total", stream="labels") == 0


@pytest.mark.parametrize("seed", range(8))
def test_no_sequence_of_changes_makes_a_count_negative_or_leaves_one_behind(engine_with, seed):
    chance = random.Random(seed)
    choices = {
        "label_wait": ["20s", "1m", "5m"],
        "max_lateness": ["0s", "30s", "10m"],
        "windows": [["1m"], ["1m", "10m"]],
        "threshold": [0.5, 0.4567891],
        "missing_label": ["ignore", "negative"],
        "predictions": [{}, SHOP["predictions"]],
    }
    engine = engine_with(**{key: values[0] for key, values in choices.items()})
    for now in range(0, 1500, 50):
        events = [
            {"id": chance.randrange(25), "at": now - chance.randrange(400), "shop": "x"}
            | {"score": chance.random(), "label": chance.randrange(2)}
            for _ in range(60)
        ]
        report = engine.advance(now).feed(events[:20], events[20:]).commit().report()
        for counts in report.counts:
            assert (counts.cells.sums[0] > 0).all(), counts.aggregate
        key = chance.choice([*choices, "max_lateness", "max_lateness"])
        engine.restart(**{key: chance.choice(choices[key])})
    assert not any(counts.cells for counts in engine.advance(10**7).report().counts)
