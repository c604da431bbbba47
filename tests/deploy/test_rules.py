"""The alert rules under promtool: they pass the service's verdicts on, once, with their words."""

import re

import pytest
from ruamel.yaml import YAML

from streameval.config.values import format_duration
from streameval.core.checks.check import RATE_OF
from streameval.engine.paging import WAITS
from streameval.serving.catalogue import BUILD_INFO, PREFIX, SECTIONS
from streameval.serving.status import CONFIG_METRICS, EVALUATION_UP
from tests.deploy.promtool import DEPLOY, RULES, check_rules, expecting, input_series

(GROUP,) = YAML(typ="safe").load(RULES)["groups"]
ALERTS = {rule["alert"]: rule for rule in GROUP["rules"] if "alert" in rule}
MINUTES = 100
FRAUD = {"job": "streameval", "evaluation": "fraud", "team": "risk"}
FLOOR = {"model": "xgb", "model_version": "7", "check": "min_recall", "severity": "critical"}
SEGMENT = FLOOR | {
    "check": "max_recall_drop",
    "segment": "shop",
    "segment_value": 'a&b "{{ 1 }}" %s <é>',
    "severity": "warning",
}


def during(start, end=MINUTES):
    return lambda minute: start <= minute < end


def never(minute):
    return False


def replica(
    name="a", *, evaluation="fraud", verdicts=(), away=never, behind=never, cut_off=never, url=""
):
    """The scraped series of one evaluation.

    A verdict is its labels, when it holds, and perhaps some of its figures by the minute.
    """
    target = {"job": "streameval", "instance": f"{name}:19746", "pod": name}

    def series(metric, labels, value):
        values = [None if away(minute) else value(minute) for minute in range(MINUTES)]
        return input_series(PREFIX + metric, target | {"evaluation": evaluation} | labels, values)

    found = [
        series("evaluation_info", {}, lambda _: 1),
        series("evaluation_up", {"team": "risk"}, lambda _: 1),
        series("page_info", {"url": url}, lambda _: 1),
        series("source_up", {}, lambda minute: int(not cut_off(minute))),
        series("window_end_timestamp_seconds", {}, lambda m: 60 * m - 3600 * behind(m)),
    ]
    if evaluation == "fraud":
        found.append(input_series("up", target, [int(not away(m)) for m in range(MINUTES)]))
    figures = {"failing": 1, "observed": 0.3125, "target": 0.87, "sample_size": 160}
    figures |= {"since_timestamp_seconds": 1_700_000_000, "worsenings": 0, "follows": 0}
    for labels, holds, *changing in verdicts:
        named = {f"check_{k}": v for k, v in (figures | dict(*changing)).items()}
        for metric, value in ({"problem": 1} if "problem" in labels else named).items():
            at = value if callable(value) else lambda _, value=value: value
            own = labels | {"team": "risk"}
            found.append(series(metric, own, lambda m, at=at, h=holds: at(m) if h(m) else None))
    return found


def assert_firing(folder, series, by_minute):
    """`by_minute` names every alert that fires, and each must do so once."""
    query = 'count by (alertname) (ALERTS{alertstate="firing"})'
    queries = [
        expecting(query, minute, [({"alertname": f"Streameval{name}"}, 1) for name in names])
        for minute, names in by_minute.items()
    ]
    check_rules(folder, series, queries)


def test_every_alert_has_a_runbook_entry():
    manual = (DEPLOY.parent / "docs/alerts.md").read_text()
    assert set(re.findall(r"^### (Streameval\w+)$", manual, re.MULTILINE)) == set(ALERTS)


@pytest.mark.parametrize(("check", "rate"), RATE_OF.items())
def test_every_check_has_an_alert_that_waits_as_long_as_the_service_expects(check, rate):
    (rule,) = (rule for rule in ALERTS.values() if f'check="{check}"' in rule["expr"])
    assert rule.get("for") == (format_duration(WAITS[rate]) if rate in WAITS else None)
    assert f'<a id="{check}">' in (DEPLOY.parent / "docs/alerts.md").read_text()


def test_every_released_alert_keeps_its_name():
    released = """
        RecallBelowFloor RecallDropped PrecisionBelowFloor SegmentFailing ClassFailing
        PredictionsStopped LabelsStopped LabelsNotMatching ManyRejections RecordsLost
        LabelCoverageBiased LimitReached Down KafkaDown FallingBehind EvaluationStopped
        ReloadFailed ReplicaDown
    """
    assert {f"Streameval{name}" for name in released.split()} <= set(ALERTS)


def test_the_rules_read_only_metrics_that_exist():
    metrics = [
        BUILD_INFO,
        EVALUATION_UP,
        *CONFIG_METRICS,
        *(m for s in SECTIONS for m in s.metrics),
    ]
    read = set(re.findall(r"streameval_\w+\b(?!%)", RULES.read_text()))
    assert read <= {PREFIX + metric.name for metric in metrics}


@pytest.mark.parametrize(
    ("labels", "name", "pending"),
    [
        (FLOOR, "RecallBelowFloor", 0),
        (FLOOR | {"check": "max_recall_drop"}, "RecallDropped", 0),
        (FLOOR | {"check": "min_precision"}, "PrecisionBelowFloor", 5),
        (FLOOR | {"check": "max_precision_drop"}, "PrecisionDropped", 5),
        (FLOOR | {"check": "max_recall_decay"}, "RecallDecayed", 0),
        (FLOOR | {"check": "max_flag_rate_change"}, "FlagRateChanged", 10),
        (FLOOR | {"check": "scores_stuck"}, "ScoresStuck", 0),
        (FLOOR | {"check": "min_f1"}, "F1BelowFloor", 5),
        (FLOOR | {"check": "max_false_positive_rate"}, "FalsePositiveRateHigh", 5),
        (FLOOR | {"check": "min_amount_recall"}, "AmountRecallBelowFloor", 0),
        (SEGMENT, "SegmentFailing", 0),
        (FLOOR | {"class": "billing"}, "ClassFailing", 0),
        ({"problem": "predictions_stopped"}, "PredictionsStopped", 5),
        ({"problem": "labels_stopped"}, "LabelsStopped", 5),
        ({"problem": "labels_not_matching"}, "LabelsNotMatching", 10),
        ({"problem": "classes_not_matching"}, "LabelsNotMatching", 10),
        ({"problem": "labels_too_late"}, "LabelsNotMatching", 10),
        ({"problem": "many_rejections"}, "ManyRejections", 10),
        ({"problem": "records_lost"}, "RecordsLost", 0),
        ({"problem": "names_overflowing"}, "LimitReached", 30),
        ({"problem": "label_coverage_biased"}, "LabelCoverageBiased", 30),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_verdict_of_two_replicas_is_one_alert(tmp_path, labels, name, pending):
    verdicts = [(labels, during(2, 35))]
    series = replica("a", verdicts=verdicts) + replica("b", verdicts=verdicts)
    assert_firing(tmp_path, series, {1 + pending: [], 2 + pending: [name], 99: []})


def test_an_alert_lasts_through_a_restart_and_ends_with_its_incident(tmp_path):
    series = replica(verdicts=[(SEGMENT, during(2, 20))], away=during(5, 8), behind=during(8, 11))
    firing = {minute: ["SegmentFailing"] for minute in range(2, 20)}
    assert_firing(tmp_path, series, firing | {20: []})


def assert_labelled(folder, series, by_minute):
    """`by_minute` has the `worsenings` and `follows_another` of each check's alert that fires."""
    query = 'count by (worsenings, follows_another) (ALERTS{alertstate="firing", check!=""})'
    expected = [expecting(query, m, [(labels, 1)]) for m, labels in by_minute.items()]
    check_rules(folder, series, expected)


@pytest.mark.parametrize(("check", "wait"), [("min_recall", 0), ("min_precision", 5)])
def test_a_worse_fall_is_one_new_alert_whichever_replica_is_in_use(tmp_path, check, wait):
    """Replica b never sees it get worse, and is alone for a while. Then both restart."""
    labels = FLOOR | {"check": check}
    worse = [(labels, during(2), {"worsenings": lambda minute: int(minute >= 10)})]
    series = replica("a", verdicts=worse, away=during(20, 35))
    series += replica("b", verdicts=[(labels, during(2))], away=during(30, 35))
    by_minute = {m: {"worsenings": "1"} if m >= 10 + wait else {} for m in range(2 + wait, 40)}
    assert_labelled(tmp_path, series, by_minute)


def test_a_follower_stays_one_through_a_restart_and_once_sent_is_not_taken_back(tmp_path):
    follows = {"follows": lambda minute: int(not 15 <= minute < 17)}
    series = replica(verdicts=[(FLOOR, during(2), follows)], away=during(5, 8))
    by_minute = {m: {"follows_another": "true"} if m < 15 else {} for m in range(2, 20)}
    assert_labelled(tmp_path, series, by_minute)


def test_replicas_that_disagree_on_a_follower_send_it(tmp_path):
    series = replica("a", verdicts=[(FLOOR, during(2), {"follows": 1})])
    assert_labelled(tmp_path, series + replica("b", verdicts=[(FLOOR, during(2))]), {3: {}})


def test_an_outage_revives_no_alert_that_had_ended(tmp_path):
    series = replica(verdicts=[(SEGMENT, during(2, 5))], away=during(7))
    assert_firing(tmp_path, series, {8: [], 13: ["Down"]})


def test_a_verdict_stands_for_an_hour_at_most_without_the_service(tmp_path):
    series = replica(verdicts=[(FLOOR, during(2))], away=during(5))
    assert_firing(tmp_path, series, {60: ["Down", "RecallBelowFloor"], 70: ["Down"]})


@pytest.mark.parametrize(
    ("labels", "name", "removed_at", "ended_at"),
    [
        (FLOOR, "RecallBelowFloor", 10, 10),
        ({"problem": "labels_stopped"}, "LabelsStopped", 10, 16),
        ({"problem": "names_overflowing"}, "LimitReached", 40, 40),
        ({"problem": "label_coverage_biased"}, "LabelCoverageBiased", 40, 40),
    ],
)
def test_the_alerts_of_a_removed_evaluation_end(tmp_path, labels, name, removed_at, ended_at):
    gone = replica(evaluation="gone", verdicts=[(labels, during(2))], away=during(removed_at))
    assert_firing(tmp_path, replica() + gone, {removed_at - 1: [name], ended_at: []})


def test_a_pending_alert_of_a_removed_evaluation_never_fires(tmp_path):
    verdicts = [({"problem": "labels_not_matching"}, during(2))]
    gone = replica(evaluation="gone", verdicts=verdicts, away=during(8))
    assert_firing(tmp_path, replica() + gone, {minute: [] for minute in range(30)})


def test_a_slow_warning_outlasts_its_problem_by_an_hour_but_only_once_it_has_fired(tmp_path):
    lasting, brief = ([({"problem": "names_overflowing"}, during(0, end))] for end in (35, 20))
    assert_firing(tmp_path, replica(verdicts=lasting), {90: ["LimitReached"], 96: []})
    assert_firing(tmp_path, replica(verdicts=brief), {35: []})


def test_a_refused_file_is_named(tmp_path):
    target = {"job": "streameval", "instance": "a:19746"}
    series = [
        input_series(f"{PREFIX}config_file_valid", target | {"file": file}, [valid] * MINUTES)
        for file, valid in {"risk.yaml": 0, "ads.yaml": 1}.items()
    ]
    labels = {"alertname": "StreamevalConfigFileInvalid", "file": "risk.yaml"}
    query = 'group by (alertname, file) (ALERTS{alertstate="firing"})'
    check_rules(tmp_path, series, [expecting(query, 3, [(labels, 1)])])


def test_a_backlog_raises_no_alert_about_the_past(tmp_path):
    series = replica(verdicts=[(FLOOR, during(0, 10))], behind=during(0, 10))
    assert_firing(tmp_path, series, {3: [], 8: ["FallingBehind"], 15: []})


@pytest.mark.parametrize("fault", ["away", "behind"])
def test_one_failed_replica_of_two_is_a_warning_and_is_not_believed(tmp_path, fault):
    failed = replica("b", verdicts=[(FLOOR, during(2))], **{fault: during(0)})
    assert_firing(tmp_path, replica("a") + failed, {10: [], 20: ["ReplicaDown"]})


@pytest.mark.parametrize(
    ("metric", "alone", "beside_another"),
    [
        ("evaluation_up", "EvaluationStopped", "ReplicaDown"),
        ("config_last_reload_successful", "ReloadFailed", "ReloadFailed"),
    ],
)
def test_a_fault_of_the_process(tmp_path, metric, alone, beside_another):
    fault = [input_series(PREFIX + metric, FRAUD | {"instance": "b"}, [0] * MINUTES)]
    assert_firing(tmp_path, fault, {1: [], 6: [alone]})
    assert_firing(tmp_path, fault + replica("a"), {20: [beside_another]})


def test_a_missing_topic_is_an_alert_of_its_own_evaluation_with_its_tags(tmp_path):
    series = replica(cut_off=during(0), behind=during(0)) + replica(evaluation="clicks")
    labels = FRAUD | {"alertname": "StreamevalKafkaDown", "severity": "critical"}
    check_rules(
        tmp_path, series, [expecting("group without (alertstate) (ALERTS)", 20, [(labels, 1)])]
    )


@pytest.mark.parametrize(
    ("url", "base"),
    [("", "http://a:19746"), ("https://ml.example/eval", "https://ml.example/eval")],
)
@pytest.mark.parametrize("minute", [4, 7], ids=["running", "restarting"])
def test_a_notification_says_what_where_and_since_when(tmp_path, url, base, minute):
    annotations = {
        "summary": 'Recall of xgb 7 for shop = a&b "{{ 1 }}" %s <é> is 0.312 (n = 160) '
        "since 2023-11-14 22:13 UTC, below 0.870. It is usually 0.920",
        "page_url": f"{base}/?evaluation=fraud&model=xgb&version=7&segment=shop"
        "&segment_value=a%26b+%22%7B%7B+1+%7D%7D%22+%25s+%3C%C3%A9%3E"
        "&check=max_recall_drop&since=1700000000",
        "runbook": "docs/alerts.md#streamevalsegmentfailing",
        "runbook_url": f"{base}/runbook#segment",
    }
    expected = [{"exp_labels": FRAUD | SEGMENT, "exp_annotations": annotations}]
    alert = {
        "eval_time": f"{minute}m",
        "alertname": "StreamevalSegmentFailing",
        "exp_alerts": expected,
    }
    verdicts = [(SEGMENT, during(2), {"usual": 0.92}), (FLOOR, during(2))]
    series = replica(verdicts=verdicts, away=during(5), url=url)
    check_rules(tmp_path, series, alerts=[alert])


@pytest.mark.parametrize(
    ("segment", "cause", "kind", "ending"),
    [
        ("", "os = tv", "worse", "Look first at os = tv"),
        ("", "everywhere", "everywhere", "No one slice explains it"),
        ("shop", "everywhere", "everywhere", "No narrower slice explains it"),
    ],
)
def test_a_notification_ends_with_its_cause(tmp_path, segment, cause, kind, ending):
    part = {"segment": segment, "segment_value": "a"} if segment else {}
    name, anchor = ("SegmentFailing", "segment") if segment else ("RecallBelowFloor", "min_recall")
    annotations = {
        "summary": f"Recall of xgb 7 {'for shop = a ' * bool(segment)}is 0.312 (n = 160) "
        f"since 2023-11-14 22:13 UTC, below 0.870. {ending}",
        "page_url": "http://a:19746/?evaluation=fraud&model=xgb&version=7"
        f"{'&segment=shop&segment_value=a' * bool(segment)}&check=min_recall&since=1700000000",
        "runbook": f"docs/alerts.md#streameval{name.lower()}",
        "runbook_url": f"http://a:19746/runbook#{anchor}",
    }
    labels = FRAUD | FLOOR | part
    own_kind = {} if segment else {"kind": "min_recall"}
    expected = {"exp_labels": labels | own_kind, "exp_annotations": annotations}
    alert = {"eval_time": "4m", "alertname": f"Streameval{name}", "exp_alerts": [expected]}
    named = labels | {"cause": cause, "kind": kind}
    series = replica(verdicts=[(FLOOR | part, during(2))])
    series.append(input_series(f"{PREFIX}check_cause_info", named, [1] * MINUTES))
    check_rules(tmp_path, series, alerts=[alert])


@pytest.mark.parametrize(
    ("check", "rate", "observed", "target", "numbers"),
    [
        ("scores_stuck", "Scores are stuck. The share of the commonest score", 1, 0.9, "above"),
        ("max_flag_rate_change", "The flag rate", 0.00041, 0.002, "0.00041 below 0.002"),
        ("max_flag_rate_change", "The flag rate", 0.5, 0.2, "above"),
        ("max_false_positive_rate", "The false positive rate", 0.05, 0.02, "above"),
        ("max_precision_drop", "Precision", 0, 0.7, "below"),
        ("min_amount_recall", "Recall by amount", 0.5, 0.7, "below"),
        ("min_f1", "F1", 0.5, 0.7, "below"),
    ],
)
def test_a_notification_names_its_rate_and_its_side(
    tmp_path, check, rate, observed, target, numbers
):
    numbers = numbers if " " in numbers else f"{observed:.3f} {numbers} {target:.3f}"
    shown, side = numbers.split(" ", 1)
    labels = FLOOR | {"check": check, "class": "7"}
    annotations = {
        "summary": f"{rate} of xgb 7 for class 7 is {shown} (n = 160) "
        f"since 2023-11-14 22:13 UTC, {side}. It has got clearly worse",
        "page_url": "http://a:19746/?evaluation=fraud&model=xgb&version=7&class=7"
        f"&check={check}&since=1700000000",
        "runbook": "docs/alerts.md#streamevalclassfailing",
        "runbook_url": "http://a:19746/runbook#class",
    }
    expected = {"exp_labels": FRAUD | labels | {"worsenings": "2"}, "exp_annotations": annotations}
    alert = {"eval_time": "3m", "alertname": "StreamevalClassFailing", "exp_alerts": [expected]}
    figures = {"observed": observed, "target": target, "worsenings": 2}
    check_rules(tmp_path, replica(verdicts=[(labels, during(2), figures)]), alerts=[alert])
