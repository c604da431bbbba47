"""Each task takes the keys that mean something for it, and refuses the others by name."""

import pytest

from streameval.config.loading import parse_config
from streameval.errors import ConfigError

SCORES, DECISION = {"scores": "value.scores"}, {"decision": "value.class"}


def evaluation(task, predictions, **settings):
    streams = {"predictions": {"topic": "p", **predictions}, "labels": {"topic": "l"}}
    return parse_config({"evaluations": {"e": streams | {"task": task, **settings}}}).evaluations[
        "e"
    ]


@pytest.mark.parametrize(
    ("task", "predictions", "settings", "message"),
    [
        ("binary", SCORES, {}, "`predictions.scores` needs `task: multiclass`"),
        ("binary", {}, {"classes": ["a", "b"]}, "`classes` needs `task: multiclass`"),
        ("multiclass", {}, {}, "needs `predictions.scores` or `predictions.decision`"),
        ("multiclass", SCORES | {"score": "value.s"}, {}, "not both"),
        ("multiclass", SCORES, {"missing_label": "negative"}, "`missing_label: negative` needs"),
        ("multiclass", SCORES, {"threshold": 0.4}, "`threshold` needs `task: binary`"),
        ("multiclass", SCORES, {"positive": "a"}, "`positive` needs `task: binary`"),
        ("multiclass", SCORES, {"classes": ["a", " a"]}, "'a' comes twice"),
        ("multiclass", SCORES, {"classes": [1, 1.0]}, "comes twice"),
        ("multiclass", SCORES, {"classes": "a, b"}, "several values as"),
        ("multiclass", SCORES, {"classes": ["a", ""]}, "cannot name a class"),
        ("binary", {}, {"alerts": {"classes": False}}, "`alerts.classes` needs"),
        ("multiclass", SCORES, {"classes": "a", "alerts": {"classes": {"b": {}}}}, "'b', which is"),
        ("multilabel", DECISION, {"threshold": 0.4}, "`threshold` needs `predictions.scores`"),
        ("multilabel", SCORES, {"class_thresholds": {"a": 3}}, "outside `score_range`"),
        ("multilabel", SCORES, {"classes": ["a"], "class_thresholds": {"b": 0}}, "'b', which is"),
    ],
)
def test_a_key_that_cannot_apply_is_refused(task, predictions, settings, message):
    with pytest.raises(ConfigError, match=message):
        evaluation(task, predictions, **settings)


def test_classes_compare_as_labels_and_keep_their_spelling():
    settings = evaluation(
        "multilabel", SCORES, classes=["Billing", 7, True], class_thresholds={"BILLING": 0.3}
    )
    assert settings.class_names == {"billing": "Billing", "7": "7", "true": "true"}
    assert settings.class_thresholds == {"billing": 0.3}


def test_a_decision_has_a_score_only_if_its_key_is_set():
    assert evaluation("multiclass", DECISION).predictions.score_path is None
    confident = evaluation("multiclass", DECISION | {"score": "value.score"})
    assert confident.predictions.score_path == "value.score"
