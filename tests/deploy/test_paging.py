"""From events in Kafka to a page, with the shipped rules."""

import json
import random
import re
import time
import urllib.request
from datetime import datetime
from urllib.parse import urlsplit

import pytest

from tests.deploy.alertmanager import running_alertmanager
from tests.deploy.promtool import RULES
from tests.support.programs import eventually
from tests.support.prometheus import running_prometheus
from tests.support.service import Service, fetch, streameval

SHOP = '=1+1 <b>&"é" {{ . }}'
HOUR = 3600


def told(notifications):
    return [
        (one["receiver"], one["status"], sorted(a["labels"]["alertname"] for a in one["alerts"]))
        for one in notifications
    ]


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
        "alerts": {"segments": {"max_recall_drop": 0.2}},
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
    rules = tmp_path / "rules.yml"
    # The missing topic's alert must not take its 3 minutes, nor fire for one that is connecting.
    waiting, at_once = "source_up) == 0\n    for: 3m", 'source_up{evaluation="lost"}) == 0'
    rules.write_text(RULES.read_text().replace(waiting, at_once))

    def produce(events):
        for topic in (predictions, labels):
            broker.produce(topic, events)

    def of_fraud():
        return [one for one in notifications if one["groupLabels"]["evaluation"] == "fraud"]

    with (
        service,
        running_alertmanager(tmp_path) as (alertmanager, notifications),
        running_prometheus(
            [service.address],
            tmp_path,
            rule_files=[str(rules)],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
        ) as prometheus,
    ):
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
        since = re.search(r"since (.*) UTC, below 0\.", notes["summary"])[1]
        assert datetime.fromisoformat(f"{since}Z").timestamp() == pytest.approx(began, abs=HOUR)
        assert fetch(notes["page_url"])[0] == 200
        assert 'id="segment"' in fetch(notes["runbook_url"])[1]
        link = urlsplit(notes["page_url"]).query
        shown = json.loads(service.get(f"/api/v1/examples?{link}&window=1d&cell=fn")[1])["examples"]
        missed = [each["id"] for each in history if each["shop"] == SHOP and each["score"] < 0.5]
        assert [each["id"] for each in shown] == missed[::-1][:10]

        (before,) = json.loads(service.get("/api/v1/incidents")[1])["incidents"]
        service.kill()
        eventually(lambda: bool(prometheus.query("streameval:evaluation:away")))
        service.start()
        eventually(lambda: bool(prometheus.query("streameval:replica:current")))
        assert json.loads(service.get("/api/v1/incidents")[1])["incidents"] == [before]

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


def test_alertmanager_sends_only_the_cause_of_each_evaluations_incident(tmp_path):
    warnings = {"ManyRejections", "ReplicaDown"}
    incidents = [
        ["KafkaDown", "FallingBehind", "LabelsStopped", "RecallBelowFloor", "ReplicaDown"],
        ["LabelsStopped", "ManyRejections"],
        ["RecallDropped", "RecallBelowFloor", "PrecisionBelowFloor"],
        ["RecallBelowFloor", "PrecisionBelowFloor"],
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
