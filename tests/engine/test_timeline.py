"""The timeline holds what brute force finds, whatever the order, the kills and the steps' age."""

import random

import numpy as np
import pytest

from streameval.core.timeline.cells import AGE_LIMITS, Cell
from streameval.core.types import SECOND
from streameval.engine import recorder
from streameval.state import timeline_store
from tests.support import brute_force
from tests.support.evaluating import instant

HOUR, DAY = 3600, 86400
WAIT, LATENESS, DAYS = 3 * DAY, DAY, 70
PATHS = {
    "version": "value.version",
    "weight": "value.weight",
    "amount": "value.amount",
    "segments": {"shop": "value.shop"},
}


def story(chance):
    """Events with the watermark at which each is read. Labels come late, twice or corrected."""
    found = []
    for number in range(500):
        at = chance.choice([chance.uniform(0, DAYS * DAY), DAYS * DAY - chance.expovariate(1e-5)])
        at = max(round(at), 0)
        prediction = {"id": number, "at": at, "score": chance.random()}
        prediction |= {"version": chance.choice("12"), "shop": chance.choice("xyz")}
        prediction |= {"weight": chance.choice([1, 4]), "amount": chance.choice([None, 2, 50])}
        found += [("predictions", prediction)] * chance.choice([1, 1, 2])
        for _ in range(chance.choice([0, 1, 1, 2, 3])):
            delay = chance.choice([0, 20, HOUR, chance.randrange(WAIT + HOUR)]) + chance.random()
            label = {"id": number, "at": at + round(delay, 3), "label": chance.randrange(2)}
            found.append(("labels", label))
    read = [
        (event["at"] + chance.uniform(-DAY, LATENESS), *pair)
        for pair in found
        for event in pair[1:]
    ]
    return sorted((each for each in read if each[2]["at"] <= DAYS * DAY), key=lambda each: each[0])


def play(engine, deliveries, chance):
    done = committed = 0
    while done < len(deliveries):
        batch = deliveries[done : done + chance.choice([1, 20, 150])]
        done += len(batch)
        engine.feed(*([e for _, s, e in batch if s == own] for own in ("predictions", "labels")))
        engine.advance(min(batch[-1][0], DAYS * DAY))
        if chance.random() < 0.2:
            engine.restart()
            done = committed
        elif chance.random() < 0.7:
            engine.commit()
            committed = done
    return engine.advance(DAYS * DAY).commit().restart().report()


def codes_of(terms, name):
    return [code for code, term in terms.items() if term.name[-1] == name]


def cells_of(matrix):
    return tuple(map(float, matrix.cells.values()))


@pytest.mark.parametrize("seed", range(6))
def test_any_period_equals_brute_force(engine_with, monkeypatch, seed):
    monkeypatch.setattr(timeline_store, "_CELLS_A_PIECE", 64)
    monkeypatch.setattr(recorder, "_MOST_WAITING_CELLS", 500)
    chance, mode = random.Random(seed), ["ignore", "negative"][seed % 2]
    engine = engine_with(predictions=PATHS, label_wait="3d", missing_label=mode)
    deliveries = story(chance)
    report = play(engine, deliveries, chance)
    timeline, legend = report.timeline, report.legend
    predictions, labels = (
        [e for _, s, e in deliveries if s == own] for own in engine.report().streams
    )
    outcomes = brute_force.outcomes(predictions, labels, WAIT, mode)
    made = brute_force.without_duplicates(predictions, WAIT)

    steps = set()
    for _ in range(30):
        ends = sorted(DAYS * DAY - min(10 ** chance.uniform(2, 7), DAYS * DAY) for _ in range(2))
        shop = chance.choice([None, "x"])
        start, end = timeline.rounded(*map(instant, ends), of_parts=bool(shop))
        steps.add(timeline.step_at(start, of_parts=bool(shop)) // SECOND)
        cells = timeline.between(start, end, of_parts=bool(shop))
        cells = cells.where(model=codes_of(legend.models, "2"))
        if shop:
            cells = cells.where(code=codes_of(legend.values[legend.segments["shop"]], shop))

        def is_wanted(p, start=start, end=end, shop=shop):
            return (
                start <= instant(p["at"]) < end
                and p["version"] == "2"
                and shop in (None, p["shop"])
            )

        own, one = [o for o in outcomes if is_wanted(o.prediction)], (0 * cells.model, 1)
        assert cells_of(cells.matrices(one)[0]) == brute_force.confusion(own)
        by_amount = brute_force.confusion_by(brute_force.above(0.5), own, by_amount=True)
        assert cells_of(cells.matrices(one, first=Cell.TN_AMOUNT)[0]) == by_amount
        assert cells.predictions(one).sums[0].sum() == sum(map(is_wanted, made))
    assert steps >= {300, HOUR, DAY}, "merged steps must be among those that were read"


def everything(engine):
    timeline = engine.report().timeline
    return timeline.between(instant(-DAY), instant(500 * DAY))


def recall_on(engine, day):
    cells = engine.report().timeline.between(instant(day * DAY), instant((day + 1) * DAY))
    return float(cells.matrices((0 * cells.model, 1)).recall[0])


def day_of_cases(day):
    """Nine in ten score over 0.5, and six in ten over 0.7. Their labels come a day later."""
    scores = [0.1, *[0.6] * 3, *[0.9] * 6]
    made = [{"id": f"{day}-{n}", "score": s, "at": day * DAY + n} for n, s in enumerate(scores)]
    return made, [{"id": each["id"], "label": 1, "at": each["at"] + DAY} for each in made]


@pytest.mark.parametrize("edit", [{"threshold": 0.7}, {"label_wait": "1m", "threshold": 0.7}])
def test_the_past_stays_under_the_settings_that_it_had(engine_with, edit):
    engine = engine_with(label_wait="2d", threshold=0.5)
    predictions, labels = day_of_cases(0)
    engine.feed(predictions).advance(HOUR).commit().restart(**edit)
    engine.feed([], labels).advance(DAY + HOUR).commit().restart(label_wait="2d")
    engine.feed(*day_of_cases(2)).advance(3 * DAY + HOUR).commit().restart(threshold=0.5)
    engine.feed(*day_of_cases(4)).advance(6 * DAY).commit()
    assert [recall_on(engine, day) for day in (0, 2, 4)] == [0.9, 0.6, 0.9]
    assert engine.report().timeline.eras[-1].since == instant(3 * DAY + HOUR) + 1


def test_a_label_is_not_seen_before_its_time_and_a_repeat_does_not_age_it(engine_with):
    engine = engine_with(label_wait="9d")
    labels = [{"id": 1, "label": 1, "at": at} for at in (2 * HOUR, 5 * DAY)]
    engine.feed([{"id": 1, "score": 0.9}], labels).advance(HOUR).commit()
    assert not len(everything(engine).where(cell=Cell.TP))
    (band,) = everything(engine.advance(6 * DAY).commit()).where(cell=Cell.TP).age
    assert AGE_LIMITS[band] == 6 * HOUR * SECOND


def test_names_outlive_their_windows_and_steps_go_after_keep_timeline(engine_with):
    engine = engine_with(predictions=PATHS, keep_timeline="30d")
    for day, shop in ((0, "old"), (20, "new")):
        event = {"id": day, "score": 0.9, "at": day * DAY, "version": shop, "shop": shop}
        engine.feed([event | {"weight": 1}]).advance(day * DAY).commit()
        engine.advance((day + 9) * DAY).commit().commit()
    report = engine.restart().report()
    assert not report.models
    assert {report.legend.models[code].name[1] for code in everything(engine).model} == {
        "old",
        "new",
    }
    assert report.timeline.first == instant(0)
    engine.advance(400 * DAY).commit()
    assert not len(everything(engine))


def test_classes_count_against_the_rest_and_by_their_confusions(engine_with):
    paths = {"decision": "value.decision", "label": "value.label"}
    engine = engine_with(task="multiclass", predictions=paths, labels=None)
    pairs = ["aa", "aa", "ab", "bb", "ca"]
    engine.feed([{"label": actual, "decision": given} for actual, given in pairs]).advance(0)
    report = engine.report()
    parts = report.timeline.between(instant(0), instant(DAY), of_parts=True)
    own = parts.where(group=1, code=codes_of(report.legend.values[1], "a"))
    assert cells_of(own.matrices((0 * own.model, 1))[0]) == (2, 1, 1, 0)
    assert own.where(cell=Cell.FLAGGED).sums[0].sum() == 3
    assert np.sum(parts.where(group=2).sums[0]) == 2
    assert everything(engine).where(cell=Cell.OUTCOME).sums[0].sum() == 5
