"""What must not fool a verdict or a bound: groups, unanswered cases and spoiled periods."""

import random

import pytest

from streameval.config.values import instant_text
from streameval.core.variance import FEWEST_BLOCKS
from streameval.engine.comparison import comparisons
from streameval.serving.comparison import describe_comparison
from tests.replay.commands import evaluate
from tests.support.evaluating import instant, report_of, scrape_of
from tests.support.rivals import BY_MODEL, rivals, together

HOUR = 3600


def compared(stream, predictions=BY_MODEL, **settings):
    report = report_of(*stream, predictions=predictions, **{"windows": ["1d"]} | settings)
    (comparison,) = comparisons(report)
    return describe_comparison(comparison)


def users(seed, size, *, together, count=120):
    """One model on both arms of a split by user. A user's cases are all caught, or all missed."""
    chance, predictions = random.Random(seed), []
    for user in range(count):
        arm, is_caught, at = (
            chance.choice("ab"),
            chance.random() < 0.7,
            chance.uniform(0, 20 * HOUR),
        )
        for _ in range(size):
            at = at if together else chance.uniform(0, 20 * HOUR)
            case = {
                "id": len(predictions),
                "at": round(at, 3),
                "user": user,
                "score": is_caught * 0.9,
            }
            predictions.append(case | {"model": arm, "version": ""})
    return predictions, [{"id": p["id"], "at": p["at"], "label": 1} for p in predictions]


def width(found):
    return found["recall"]["upper"] - found["recall"]["lower"]


RECALL = {"compare": {"metrics": ["recall"], "baseline": "a"}}


@pytest.mark.parametrize("is_together", [True, False])
def test_a_user_counts_about_once_however_many_cases_it_has(is_together):
    paths = BY_MODEL if is_together else BY_MODEL | {"entity": "value.user"}
    found = [compared(users(seed, 50, together=is_together), paths, **RECALL) for seed in range(4)]
    assert {each["verdict"] for each in found} == {"undecided"}
    assert min(map(width, found)) > 0.4
    blind = [compared(users(seed, 50, together=False), **RECALL) for seed in range(4)]
    assert {each["verdict"] for each in blind} != {"undecided"}, "or this would test nothing"


def test_groups_within_a_few_minutes_are_seen_by_their_seconds():
    stream = [
        [event | {"at": round(event["at"] / 400)} for event in own]
        for own in users(0, 50, together=True)
    ]
    found = compared(stream, **RECALL)
    assert width(found) > 0.4 and found["assumption"] is None


def test_pairs_that_disagree_in_few_groups_prove_little():
    predictions, labels = users(0, 50, together=True)
    both = [
        event
        | {"model": model, "score": 0.9 if model == "b" and event["user"] < 10 else event["score"]}
        for event in predictions
        for model in "ab"
    ]
    found = compared((both, labels), **RECALL)
    assert found["paired"] and found["recall"]["difference"] > 0.01
    assert found["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("size", "is_together", "widened"), [(1, True, False), (8, True, True), (8, False, False)]
)
def test_a_windows_bounds_widen_only_for_groups_that_it_can_see(size, is_together, widened):
    predictions, labels = users(1, size, together=is_together, count=2400 // size)
    scrape = scrape_of(predictions, labels, windows=["1d"])
    size = scrape.value("recall_sample_size", window="1d")
    lower, upper = (scrape.value(f"recall_{end}", window="1d") for end in ("lower", "upper"))
    if widened:
        assert 120 < size < 500 and upper - lower > 0.08
    else:
        assert size == pytest.approx(2400) and upper - lower == pytest.approx(0.0367, abs=0.002)


@pytest.mark.parametrize("seconds", [FEWEST_BLOCKS - 1, 3 * FEWEST_BLOCKS])
def test_the_verdict_says_when_it_had_to_assume_independence(seconds):
    stream = rivals(2000, {"a": 0.8, "b": 0.9}, seconds=seconds - 0.01)
    found = compared(stream)
    assert (
        (found["assumption"] is not None)
        == (seconds < FEWEST_BLOCKS)
        == ("assumed" in found["basis"])
    )


def test_rows_with_no_times_are_said_to_be_taken_as_independent(tmp_path):
    rows = "label,a,b,user\n" + "".join(f"1,0.9,0.9,{n}\n" for n in range(200))
    options = "--score", "a", "--score", "b"
    (found,) = evaluate(tmp_path, rows, *options).evaluation["comparisons"]
    assert "have no times" in found["basis"] and "--entity" in found["basis"]
    (found,) = evaluate(tmp_path, rows, *options, "--entity", "user").evaluation["comparisons"]
    assert found["assumption"] is None


def skipping(stream, model, every=1):
    """The model gives no score where it would have missed a positive."""
    predictions, labels = stream
    positives = {label["id"] for label in labels if label["label"] and label["id"] % every == 0}

    def answered(event):
        is_hard = event["model"] == model and event["id"] in positives and event["score"] <= 0.5
        return event | {"score": None} if is_hard else event

    return [*map(answered, predictions)], labels


@pytest.mark.parametrize("split", [False, True])
def test_skipping_hard_cases_is_no_advantage(split):
    found = compared(skipping(rivals(6000, {"a": 0.8, "b": 0.7}, split=split), "b"), **RECALL)
    assert found["recall"]["lower"] > -found["margin"], "the bounds alone would let it through"
    assert found["verdict"] == "undecided" and "b gave no usable answer for" in found["reason"]


def test_a_baseline_that_skips_its_hard_cases_does_not_make_a_candidate_worse():
    stream = skipping(rivals(6000, {"a": 0.8, "b": 0.8}, split=True), "a")
    assert "a gave no usable answer" in compared(stream, **RECALL)["reason"]


def test_a_few_unanswered_cases_that_cannot_change_it_leave_the_verdict():
    stream = skipping(rivals(6000, {"a": 0.8, "b": 0.9}), "b", every=50)
    assert any(event["score"] is None for event in stream[0])
    assert compared(stream, **RECALL)["verdict"] == "better"


@pytest.mark.parametrize("split", [False, True])
def test_an_excluded_period_stays_out(split):
    good = rivals(6000, {"a": 0.8, "b": 0.9}, seconds=HOUR, split=split)
    bad = rivals(6000, {"a": 0.8, "b": 0.3}, start=HOUR, seconds=HOUR, first_id=6000, split=split)
    period = {"from": instant_text(instant(HOUR)), "to": instant_text(instant(2 * HOUR))}
    assert compared(together(good, bad), **RECALL)["verdict"] != "better"
    found = compared(together(good, bad), exclude=[period], **RECALL)
    assert found["verdict"] == "better" and "left out" in found["basis"]
    assert found["outcomes"]["candidate"] <= 6000
