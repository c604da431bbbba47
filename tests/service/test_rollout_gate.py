"""The Argo template's own query, on real Kafka and Prometheus. Argo itself is not run."""

import random
import time
from datetime import timedelta
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.programs import eventually
from tests.support.prometheus import running_prometheus
from tests.support.rivals import BY_MODEL, rivals, together
from tests.support.service import running_service
from tests.support.topics import Topics

TEMPLATE = YAML(typ="safe").load(Path(__file__).parents[2] / "deploy/argo/analysis-template.yaml")
(METRIC,) = TEMPLATE["spec"]["metrics"]
ARGOS_RETRY_AFTER_AN_ERROR = timedelta(seconds=10)


def measure(prometheus, version, namespace="", job="streameval"):
    """The phase that Argo gives a measurement."""
    query = METRIC["provider"]["prometheus"]["query"]
    given = {"namespace": namespace, "job": job, "evaluation": "fraud", "model": "m"}
    given["version"] = version
    assert given.keys() == {arg["name"] for arg in TEMPLATE["spec"]["args"] if "value" not in arg}
    for name, value in given.items():
        query = query.replace(f"{{{{args.{name}}}}}", value)
    ((_, result),) = prometheus.query(query)
    for phase, key in ("failed", "failureCondition"), ("successful", "successCondition"):
        if result == float(METRIC[key].removeprefix("result[0] == ")):
            return phase
    return "inconclusive"


def test_the_query_passes_a_good_candidate_and_fails_a_bad_one(topics, tmp_path):
    recalls = {"m@1": 0.8, "m@good": 0.9, "m@same": 0.8, "m@bad": 0.6}
    new = rivals(20, {"m@1": 0.8, "m@new": 1}, first_id=3000)
    predictions, labels = together(rivals(3000, recalls), new)
    topics.broker.produce(topics.predictions, predictions)
    topics.broker.produce(topics.labels, labels)
    config = topics.config(predictions=BY_MODEL, compare={"baseline": "m@1"})
    expected = {
        "good": "successful",
        "same": "successful",
        "bad": "failed",
        "new": "inconclusive",
        "absent": "inconclusive",
    }
    with (
        running_service(config, tmp_path) as service,
        running_prometheus([service.address], tmp_path) as prometheus,
    ):

        def check():
            assert prometheus.query("count(streameval_comparison_verdict)") == [({}, 4)]
            assert {version: measure(prometheus, version) for version in expected} == expected

        eventually(check)
        service.kill()
        eventually(lambda: measure(prometheus, "good") == "inconclusive")


def test_stagings_verdict_neither_promotes_nor_aborts_in_production(broker, tmp_path):
    def deployed(name, recalls):
        topics = Topics(broker)
        predictions, labels = rivals(3000, {"m@1": 0.8} | recalls)
        broker.produce(topics.predictions, predictions)
        broker.produce(topics.labels, labels)
        config = topics.config(predictions=BY_MODEL, compare={"baseline": "m@1"})
        return running_service(config, tmp_path / name)

    with (
        deployed("production", {"m@good": 0.9}) as production,
        deployed("staging", {"m@good": 0.6, "m@unseen": 0.9}) as staging,
    ):
        # Staging is scraped twice: in a namespace of its own, and in production's as another job.
        places = {
            ("production", "streameval"): production,
            ("staging", "streameval"): staging,
            ("production", "rehearsal"): staging,
        }
        targets = [
            {"targets": [service.address], "labels": {"namespace": namespace, "job": job}}
            for (namespace, job), service in places.items()
        ]
        jobs = [{"job_name": "streameval", "static_configs": targets}]
        with running_prometheus([], tmp_path, scrape_configs=jobs) as prometheus:

            def check():
                phases = [
                    [measure(prometheus, v, *at) for v in ("good", "unseen")] for at in places
                ]
                assert phases == [["successful", "inconclusive"], *[["failed", "successful"]] * 2]

            eventually(check)


def test_it_waits_a_week_for_a_verdict_and_half_an_hour_for_prometheus():
    interval = timedelta(minutes=int(METRIC["interval"].removesuffix("m")))
    assert METRIC["inconclusiveLimit"] * interval == timedelta(weeks=1)
    assert METRIC["consecutiveErrorLimit"] * ARGOS_RETRY_AFTER_AN_ERROR == timedelta(minutes=30)


def test_no_number_of_measurements_ends_in_success():
    assert "count" not in METRIC
    assert METRIC["consecutiveSuccessLimit"] == 1 < METRIC["inconclusiveLimit"]


def test_an_outage_of_the_labels_does_not_promote_a_shadow_with_worse_precision(topics, tmp_path):
    """For six hours every flag is a false alarm, which would hide the shadow's extra ones."""
    chance, now, predictions, labels = random.Random(0), time.time(), [], []
    for number, age in enumerate(range(12 * 3600, 0, -4)):
        case, is_positive, luck = {"id": number, "t": now - age}, number % 2, chance.random()
        for version, false_alarms in (("1", 0.1), ("2", 0.14)):
            score = (luck < (0.9 if is_positive else false_alarms)) / 2 + chance.uniform(0.1, 0.4)
            predictions.append(case | {"model": "m", "version": version, "score": score})
        if is_positive and not 1.5 * 3600 < age < 7.5 * 3600:
            labels.append(case | {"label": 1})
    for topic, events in ((topics.predictions, predictions), (topics.labels, labels)):
        topics.broker.produce(topic, events, timestamps_ms=[int(1000 * e["t"]) for e in events])
    config = topics.config(
        predictions=BY_MODEL,
        missing_label="negative",
        label_wait="10m",
        windows=["1d"],
        shadow=["m@2"],
    )
    with (
        running_service(config, tmp_path) as service,
        running_prometheus([service.address], tmp_path) as prometheus,
    ):

        def difference():
            ((_, value),) = prometheus.query('streameval_difference{metric="precision"}') or [
                (0, 0)
            ]
            return value

        eventually(lambda: measure(prometheus, "2") == "failed" and difference() < -0.025)
