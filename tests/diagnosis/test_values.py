import pytest


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda n: n / 10 - 5, "from -5 to 4.9 and look like logits: write `sigmoid(value.score)`"),
        (lambda n: str(n), "look like percentages"),
        (lambda n: 300 + 5 * n, "from 300 to 795: set `score_range`"),
        (lambda n: int(n > 49), "each is 0 or 1"),
        (lambda n: 0.5 + n / 200, "none is below 0.5"),
        (lambda n: [0.7, 0.3], "is a list, such as [0.7, 0.3]"),
        (lambda n: 1 - n / 100, "is it the score of the other class"),
    ],
)
def test_doubtful_scores(check, score, message):
    assert message in check(check.predictions(score=score)).warning


def test_the_advice_for_logits_works(check):
    logits = check.predictions(score=lambda n: n / 10 - 5)
    assert check(logits, predictions={"score": "sigmoid(value.score)"}).warnings == []


def test_a_marker_for_no_score_is_not_a_logit(check):
    out = check(check.predictions(score=lambda n: n / 100 if n % 3 else -1))
    assert out.warnings == []
    assert "34 as bad_score" in out.text


def test_unknown_labels_are_listed(check):
    out = check(None, check.labels(label=lambda n: "fraud" if n < 10 else "ok"))
    assert out.warning.startswith("label: the labels include 'fraud', 'ok'; class them with")


def test_a_positive_value_that_never_comes(check):
    out = check(None, check.labels(5, label="Fraudulent"), positive="fraud")
    assert "no label is 'fraud'; they include 'fraudulent'" in out.text
    assert "has 'fraudulent', which looks like 'fraud'" in out.text


def test_labels_that_are_all_positive(check):
    assert "set `missing_label: negative`" in check(None, check.labels(label=1)).warning
    assert check(None, check.labels(label=1), missing_label="negative").warnings == []


def test_too_many_names(check):
    stream = {"model": "value.id", "segments": {"user": "value.id"}}
    out = check(predictions=stream, limits={"max_models": 2, "max_segment_values": 3})
    message = out.problems["names_overflowing"]
    assert "too many model versions and values of the segment 'user'" in message
    assert "`limits.max_models` and `limits.max_segment_values`" in message


def test_a_threshold_for_a_model_that_is_not_there(check):
    out = check(check.predictions(m="B"), predictions={"model": "value.m"}, threshold={"b": 0.6})
    assert out.warning.endswith(
        "'b' has its own threshold, but has no predictions; the models are 'B'"
    )


def test_two_models_on_one_id_need_telling_apart(check):
    events = check.predictions(m="a") + check.predictions(m="b")
    assert "100 of 200 predictions repeat an id" in check(events).warning
    assert check(events, predictions={"model": "value.m"}).warnings == []


def test_a_rules_missing_score_and_a_refund_are_warnings(check):
    events = check.predictions(
        score=lambda n: n / 100 if n % 10 else None, action=lambda n: n > 49, sum=lambda n: n - 1
    )
    paths = {"decision": "value.action", "score": "value.score", "amount": "value.sum"}
    out = check(events, predictions=paths)
    assert "100 events accepted, 0 rejected" in out.text and not out.problems
    assert [warning.partition(":")[0] for warning in out.warnings] == ["score", "amount"]
