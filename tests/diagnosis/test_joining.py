import uuid

import pytest


def random_id(n):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(n)))


def test_the_share_that_finds_a_prediction(check):
    out = check(check.predictions(40, ago=61), whole=True)
    assert "matched 40 of 100 labels (40%) find a prediction" in out.lines
    assert "delay of those labels, median 1m and longest 1m" in out.lines
    assert "lower bound" not in out.text
    assert out.warnings == []


def test_numbers_match_their_text(check):
    out = check(check.predictions(id=float), check.labels(id=str))
    assert "100 of 100 labels (100%)" in out.text


@pytest.mark.parametrize(
    "spell", [int, random_id, "t-{}".format, "{:08}".format, lambda n: f"{n % 7}:{n}"]
)
def test_slow_labels_are_not_taken_for_a_mistake(check, spell):
    newest = check.predictions(id=lambda n: spell(n + 5000), ago=lambda n: 100 - n, items=3)
    out = check(newest, check.labels(id=spell))
    assert (out.warnings, out.error) == ([], None)
    assert "a lower bound: only the newest 1.6m of predictions were searched" in out.lines
    assert "a larger --sample may settle it" in out.text


def test_no_match_in_the_whole_topic_is_a_finding(check):
    out = check(check.predictions(id=lambda n: f"t-{n + 5000}"), whole=True)
    assert "no sampled label has the id of any usable prediction that Kafka holds" in out.warning


@pytest.mark.parametrize(
    ("predicted", "labelled", "difference"),
    [
        ("t-{}".format, "T-{}".format, 'case, as "T-0" does from "t-0"'),
        ("t-{}".format, "t-{} ".format, "surrounding spaces or quotes"),
        ("t-{}".format, '"t-{}"'.format, "surrounding spaces or quotes"),
        ("{:05}".format, int, 'leading zeros, as "1" does from "00001"'),
        (int, "{}.0".format, "a decimal point"),
        ("t:{}".format, "t_{}".format, "separators"),
        (random_id, lambda n: random_id(n).replace("-", ""), "punctuation"),
        ("txn-{}".format, int, 'a prefix, as "0" does from "txn-0"'),
        (random_id, lambda n: f"req_{random_id(n)}", "a prefix"),
        ("t-{}:0".format, "t-{}".format, "what follows a colon"),
    ],
)
def test_how_ids_differ(check, predicted, labelled, difference):
    out = check(check.predictions(id=predicted), check.labels(id=labelled))
    assert f"only by {difference}" in out.warning


def test_a_difference_in_some_ids_only(check):
    out = check(check.predictions(id="{:02}".format), check.labels(id=int))
    assert "90 of 100 labels" in out.text
    assert "only by leading zeros" in out.warning


def test_the_id_is_in_another_field(check):
    out = check(None, check.labels(id=random_id, request="t-{}".format))
    assert out.warning.startswith("id: should it be `value.request` under `labels`? It finds")


def test_ids_of_another_kind(check):
    out = check(None, check.labels(id=lambda n: n + 5000))
    assert (
        out.warning
        == 'id: none match, and they look different: "t-0" in predictions, "5000" in labels'
    )


def test_labels_that_come_after_the_wait(check):
    out = check(check.predictions(ago=7201), label_wait="1h")
    assert "0 of 100 labels" in out.text
    assert "over 1h away, and up to 2h" in out.warning


def test_a_label_finds_the_nearest_prediction_of_a_reused_id(check):
    out = check(
        check.predictions(10, ago=9000) + check.predictions(10), check.labels(10), label_wait="1h"
    )
    assert "10 of 10 labels" in out.text
