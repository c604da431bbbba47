"""From events in Kafka to a page, with the shipped rules."""

import json
import random
import re
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.deploy.alertmanager import running_alertmanager
from tests.deploy.promtool import RULES
from tests.support.programs import eventually
from tests.support.prometheus import running_prometheus
from tests.support.screening import MAPPED, cases
from tests.support.service import Service, fetch, streameval

SHOP = '=1+1 <b>&"é" {{ . }}'
HOUR = 3600
UNFLAGGED = {"max_flag_rate_change": False}


def told(notifications):
    return [
        (one["receiver"], one["status"], sorted(a["labels"]["alertname"] for a in one["alerts"]))
        for one in notifications
    ]


@contextmanager
def alerting(folder, services, rules):
    """Runs the services under Prometheus and Alertmanager. Yields that and the notifications."""
    (folder / "rules.yml").write_text(rules)
    with ExitStack() as stack:
        for service in services:
            stack.enter_context(service)
        alertmanager, notifications = stack.enter_context(running_alertmanager(folder))
        prometheus = running_prometheus(
            [service.address for service in services],
            folder,
            rule_files=[str(folder / "rules.yml")],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
        )
        yield stack.enter_context(prometheus), notifications


def positives(chance, start, end, small_shops_recall, per_hour=300):
    """Every twentieth is of the small shop."""
    for n in range(round((end - start) / HOUR * per_hour)):
        at, shop = start + n * HOUR / per_hour, "large" if n % 20 else SHOP
        is_caught = chance.random() < (small_shops_recall if shop == SHOP else 0.9)
        yield {"id": f"={at}", "at": at, "shop": shop, "score": 0.1 + 0.8 * is_caught, "label": 1}


def test_a_small_segments_fall_is_one_notification_whatever_else_goes_wrong(broker, tmp_path):
    predictions, labels = broker.create_topic(2), broker.create_topic()
    fraud = {
        "predictions": {
            "topic": predictions,
            "time": "value.at",
            "segments": {"shop": "value.shop"},
        },
        "labels": {"topic": labels, "time": "value.at"},
        "windows": ["1m", "1d"],
        # Every case is a positive, so the flag rate would only repeat what recall says.
        "alerts": UNFLAGGED | {"segments": UNFLAGGED | {"max_recall_drop": 0.2}},
        "tags": {"team": "<i>risk</i>"},
        "examples": 10,
    }
    lost = {"predictions": {"topic": "no-such-topic", "label": "value.label"}}
    config = {
        "kafka": {"bootstrap_servers": broker.bootstrap_servers},
        "evaluations": {"fraud": fraud, "lost": lost},
    }
    service = Service(config, tmp_path / "service")
    service.configure(config | {"http": {"external_url": f"{service.url}/"}})
    # The missing topic's alert must not take its 3 minutes, nor fire for one that is connecting.
    waiting, at_once = "source_up) == 0\n    for: 3m", 'source_up{evaluation="lost"}) == 0'
    rules = RULES.read_text().replace(waiting, at_once)

    def produce(events):
        for topic in (predictions, labels):
            broker.produce(topic, events)

    def of_fraud():
        return [one for one in notifications if one["groupLabels"]["evaluation"] == "fraud"]

    def incidents():
        return json.loads(service.get("/api/v1/incidents")[1])["incidents"]

    with alerting(tmp_path, [service], rules) as (prometheus, notifications):
        eventually(lambda: ("page", "firing", ["StreamevalKafkaDown"]) in told(notifications))
        chance, now = random.Random(0), int(time.time())
        began = now - 2 * HOUR
        history = [
            *positives(chance, now - 22 * HOUR, began, 0.9),
            *positives(chance, began, now, 0.1),
        ]
        produce(history)
        eventually(lambda: bool(of_fraud()))

        (alert,) = of_fraud()[0]["alerts"]
        notes = alert["annotations"]
        assert (alert["labels"]["segment_value"], alert["labels"]["team"]) == (SHOP, "<i>risk</i>")
        assert notes["summary"].startswith(f"Recall of fraud for shop = {SHOP} is 0.")
        since = re.search(r"since (.*) UTC, below 0\.\d+\. It is usually 0\.", notes["summary"])[1]
        assert datetime.fromisoformat(f"{since}Z").timestamp() == pytest.approx(began, abs=HOUR)
        assert fetch(notes["page_url"])[0] == 200
        assert 'id="segment"' in fetch(notes["runbook_url"])[1]
        link = urlsplit(notes["page_url"]).query.partition("&check=")[0]
        shown = json.loads(service.get(f"/api/v1/examples?{link}&window=1d&cell=fn")[1])["examples"]
        missed = [each["id"] for each in history if each["shop"] == SHOP and each["score"] < 0.5]
        assert [each["id"] for each in shown] == missed[::-1][:10]

        # Causes are searched beside the counting, so the notification can come first.
        eventually(lambda: incidents()[0]["finding"] == "everywhere")
        (before,) = incidents()
        service.kill()
        eventually(lambda: bool(prometheus.query("streameval:evaluation:away")))
        service.start()
        eventually(lambda: bool(prometheus.query("streameval:replica:current")))
        assert incidents() == [before]

        produce(list(positives(chance, now, now + 1, 1, per_hour=1000 * HOUR)))
        eventually(lambda: of_fraud()[-1]["status"] == "resolved")
        name = ["StreamevalSegmentFailing"]
        assert told(of_fraud()) == [("page", "firing", name), ("page", "resolved", name)]

    file = tmp_path / "history.jsonl"
    file.write_text("".join(f"{json.dumps(event)}\n" for event in history))
    files = [f"{topic}={file}" for topic in (predictions, labels)]
    service.configure(config | {"evaluations": {"fraud": fraud}})
    ran = streameval("replay", "--config", service.config_file, "--format", "json", *files)
    (replayed,) = json.loads(ran.stdout)["evaluations"][0]["incidents"]
    assert datetime.fromisoformat(replayed["since"]).timestamp() == pytest.approx(
        before["since"], abs=600
    )
    for key in ("check", "segment_value", "resolved_at"):
        assert replayed[key] == before[key]
    assert replayed["observed"] == pytest.approx(before["observed"], abs=0.04)


def test_stuck_scores_with_no_recent_label_are_one_notification_and_a_worse_fall_is_a_second(
    broker, tmp_path
):
    """On two replicas, and with no rule that waits, so that none hides a second notification."""
    predictions, labels, joined = (broker.create_topic() for _ in range(3))
    paths = MAPPED | {"time": "value.at"}
    fraud = {
        "predictions": paths | {"topic": predictions},
        "labels": {"topic": labels, "time": "value.at"},
        "label_wait": "60d",
    }
    plain = {"topic": joined, "time": "value.at", "label": "value.label"}
    spam = {"predictions": plain, "alerts": UNFLAGGED}
    config = {
        "kafka": {"bootstrap_servers": broker.bootstrap_servers},
        "evaluations": {
            name: own | {"windows": ["1m", "1d"], "max_lateness": "1d"}
            for name, own in {"fraud": fraud, "spam": spam}.items()
        },
    }
    now = int(time.time())
    began, worse = now - HOUR // 2, now - HOUR // 4
    healthy = [*cases(now - 1.5 * HOUR, began, per_hour=6000)]
    broker.produce(predictions, [*healthy, *cases(began, now, stuck_at=0.0)])
    broker.produce(joined, [*healthy, *cases(began, worse, per_hour=6000, recall=0.5)])
    replicas = [Service(config, tmp_path / name) for name in "ab"]
    rules = re.sub(r'(class=""}\n) +for: \d+m\n', r"\1", RULES.read_text())

    def about(name):
        return [one for one in notifications if one["groupLabels"].get("evaluation") == name]

    with alerting(tmp_path, replicas, rules) as (prometheus, notifications):
        eventually(lambda: len(prometheus.query("streameval:replica:current")) == 4, 240)
        eventually(lambda: bool(about("fraud") and about("spam")))
        (alert,) = about("fraud")[0]["alerts"]
        notes = alert["annotations"]
        assert notes["summary"].startswith("Scores are stuck. The share of the commonest score of")
        link = dict(parse_qsl(urlsplit(notes["page_url"]).query))
        assert (link["check"], int(link["since"])) == ("scores_stuck", pytest.approx(began, abs=60))
        assert 'id="scores_stuck"' in fetch(notes["runbook_url"])[1]

        broker.produce(joined, [*cases(worse, now, per_hour=6000, recall=0.02)])
        eventually(lambda: len(about("spam")) == 3)
        firing = [one["alerts"][0] for one in about("spam") if one["status"] == "firing"]
        assert [each["labels"].get("worsenings") for each in firing] == [None, "1"]
        assert "It has got clearly worse" in firing[1]["annotations"]["summary"]

        replicas[0].kill()
        eventually(lambda: len(prometheus.query("streameval:replica:current")) == 2)
        follower = 'ALERTS{evaluation="fraud", alertstate="firing", follows_another="true"}'
        assert [each["check"] for each, _ in prometheus.query(follower)] == ["max_flag_rate_change"]
        assert told(about("fraud")) == [("page", "firing", ["StreamevalScoresStuck"])]
        assert sorted(told(about("spam"))) == [
            ("page", status, ["StreamevalRecallDropped"])
            for status in ("firing", "firing", "resolved")
        ]


def test_alertmanager_sends_only_the_cause_of_each_evaluations_incident(tmp_path):
    warnings = {"ManyRejections", "ReplicaDown"}
    incidents = [
        ["KafkaDown", "FallingBehind", "LabelsStopped", "RecallBelowFloor", "ReplicaDown"],
        ["LabelsStopped", "ManyRejections"],
        ["RecallDropped", "RecallBelowFloor", "PrecisionBelowFloor"],
        ["PrecisionBelowFloor", "RecallDropped", "ScoresStuck"],
        ["FallingBehind", "RecallDropped"],
        ["EvaluationStopped", "RecallDropped"],
        ["ManyRejections"],
    ]
    alerts = [
        {
            "labels": {
                "alertname": f"Streameval{name}",
                "job": "streameval",
                "evaluation": str(evaluation),
                "severity": "warning" if name in warnings else "critical",
            }
            | ({"follows_another": "true"} if evaluation in (2, 3) and name != names[0] else {})
        }
        for evaluation, names in enumerate(incidents)
        for name in names
    ]
    expected = [
        ("ticket" if cause in warnings else "page", "firing", [f"Streameval{cause}"])
        for cause, *_ in incidents
    ]
    for severity, receiver in {"critical": "payments-page", "warning": "payments-ticket"}.items():
        labels = {"job": "streameval", "evaluation": severity, "team": "payments"}
        alerts.append(
            {"labels": labels | {"alertname": "StreamevalSegmentFailing", "severity": severity}}
        )
        expected.append((receiver, "firing", ["StreamevalSegmentFailing"]))
    with running_alertmanager(tmp_path) as (alertmanager, notifications):
        url, headers = f"{alertmanager.url}/api/v2/alerts", {"Content-Type": "application/json"}
        urllib.request.urlopen(
            urllib.request.Request(url, json.dumps(alerts).encode(), headers)
        ).close()
        eventually(lambda: len(notifications) >= len(expected))
        assert sorted(told(notifications)) == sorted(expected)
