import json
import re
from pathlib import Path

import pytest

from streameval.config.loading import parse_config
from streameval.core.types import DAY
from streameval.errors import ConfigError
from streameval.flink.job import job_sql, layout_of
from tests.flink import payments
from tests.flink.counts import START, config_with
from tests.support.service import streameval

EXAMPLE = Path(__file__).parents[2] / "config" / "flink.yaml"
IDENTITY = {"cert_file": "/tls/tls.crt", "key_file": "/tls/tls.key"}
LOGIN = {"mechanism": "SCRAM-SHA-512", "username": "reader", "password": "hunter2"}


def script(**settings):
    return job_sql(config_with(**settings), "fraud", START)


def fingerprint(**settings):
    return layout_of(config_with(**settings), "fraud").fingerprint


@pytest.mark.parametrize(
    ("key", "settings"),
    [
        ("predictions.score", {"predictions": {"score": "max(value.scores)"}}),
        ("predictions.id", {"predictions": {"id": ["value.a", "value.b[*].c"]}}),
        ("predictions.model", {"predictions": {"model": "join('', value.a)"}}),
        ("predictions.version", {"predictions": {"version": 'value."a,b"'}}),
        ("predictions.segments.tier", {"predictions": {"segments": {"tier": "headers.a.b"}}}),
        ("predictions.rows", {"predictions": {"rows": "value.items", "score": "row.score"}}),
        ("predictions.weight", {"predictions": {"weight": "abs(value.weight)"}}),
        ("predictions.entity", {"predictions": {"entity": "value.user"}}),
        ("predictions.fields", {"predictions": {"fields": "value.features"}}),
        (
            "fraud.task",
            {"task": "multiclass", "predictions": {"decision": "value.class"}, "flink": None},
        ),
        ("predictions.amount", {"predictions": {"amount": "value.a || `[1]`"}}),
        ("segments.size", {"predictions": {"segments": {"size": "bucket(value.a, value.b)"}}}),
        ("fraud.flagged", {"predictions": {"decision": "value.did"}, "flagged": "σωστός"}),
        ("predictions.topic", {"predictions": {"topic": "a;b"}}),
        ("labels.format", {"labels": {"format": "avro"}}),
        ("labels.where", {"labels": {"where": "value.amount > value.limit"}}),
        ("labels.where", {"labels": {"where": "value.kind > 'a'"}}),
        ("labels.time", {"labels": {"time": "to_number(value.at)"}}),
        ("fraud.positive", {"positive": "σωστός"}),
        ("fraud.thresholds", {"thresholds": [n / 3001 for n in range(1, 3000)]}),
        ("flink.counts_topic", {"flink": {"counts_topic": "labels"}}),
        ("limits.max_events_per_id", {"top": {"limits": {"max_events_per_id": 5}}}),
        ("kafka.tls.key_password", {"top": {"kafka": {"tls": IDENTITY | {"key_password": "x"}}}}),
        (
            "kafka.sasl.mechanism",
            {"top": {"kafka": {"sasl": {"mechanism": "AWS_MSK_IAM", "region": "eu-west-1"}}}},
        ),
    ],
)
def test_what_a_job_cannot_express_is_refused_by_key(key, settings):
    with pytest.raises(ConfigError, match=f"{key}: a Flink job cannot express this"):
        script(**settings)


def test_text_from_the_configuration_stays_inside_literals():
    def outside_literals(text):
        constant = f"`{json.dumps(text)}`"
        sql = script(
            predictions={
                "segments": {text: f"headers.{json.dumps(text)}"},
                "score": "value.score",
                "model": f"value.model || {constant}",
                "decision": f"if(value.did != {constant}, {constant}, value.did)",
                "amount": f"bucket({constant}, `[1]`)",
            },
            threshold={text: 0.3},
            flagged=[text],
            passed=[f"not {text}"],
            labels={"where": f"value.kind == `{json.dumps(text)}`"},
            positive=[text],
            top={"kafka": {"group_id": text, "sasl": LOGIN | {"username": text}}},
        )
        return re.sub(r"--.*|streameval_\w+|(U&)?'([^'\n]|'')*'", "", sql)

    assert outside_literals("x'); drop table counts; --\n/* \\") == outside_literals("plain")


def test_secrets_are_left_as_references():
    kafka = {"sasl": LOGIN, "tls": IDENTITY, "client_settings": {"keystore.password": "hunter2"}}
    sql = script(top={"kafka": kafka})
    assert "hunter2" not in sql
    assert 'username="reader" password="${env:STREAMEVAL_KAFKA_PASSWORD}"' in sql
    assert "'properties.ssl.keystore.key' = '${dir:/tls:tls.key}'" in sql


def test_the_job_starts_where_the_configuration_says():
    sql = script(top={"kafka": {"start_from": "2d"}})
    assert f"'scan.startup.timestamp-millis' = '{(START - 2 * DAY) // 1000}'" in sql
    assert "'latest-offset'" in script(top={"kafka": {"start_from": "latest"}})
    assert "'latest-offset'" in script(start_from="latest", top={"kafka": {"start_from": "2d"}})


def test_state_outlives_every_event_that_can_still_matter():
    ttl = re.search(r"'table.exec.state.ttl' = '(\d+) s'", script(label_wait="60d"))
    assert 122 * 86_400 < int(ttl[1]) < 123 * 86_400


def test_the_fingerprint_changes_with_the_meaning_of_a_cell():
    changes = [
        {},
        {"thresholds": 0.12345},
        {"positive_when": ">="},
        {"score_range": [0, 2]},
        {"windows": "1h"},
        {"label_wait": "2d"},
        {"missing_label": "negative"},
        {"window_by": "prediction"},
        {"positive": "fraud"},
        {"predictions": {"segments": {"country": "value.country"}}},
        {"threshold": 0.55},
        {"predictions": {"weight": "value.weight"}},
        {"labels": {"weight": "value.weight"}},
        {"predictions": {"outcome_weight": "value.weight"}},
        {"predictions": {"amount": "value.amount"}},
        {"predictions": {"threshold": "value.threshold"}},
        {"predictions": {"decision": "value.did"}},
        {"predictions": {"decision": "value.did"}, "flagged": "block"},
    ]
    assert len({fingerprint(**change) for change in changes}) == len(changes)
    assert fingerprint() == fingerprint(threshold=0.6, windows=["5m", "1w"], betas=3)


def test_the_command_prints_the_example():
    done = streameval("flink-sql", "--config", EXAMPLE)
    assert (done.returncode, done.stderr) == (0, "")
    assert "'topic' = 'streameval-counts-chargebacks'" in done.stdout


def test_a_job_of_the_first_format_is_not_read_for_what_it_never_counted():
    assert layout_of(config_with(), "fraud").format_1_fingerprints
    for key in ("decision", "threshold", "weight", "outcome_weight", "amount"):
        assert not layout_of(
            config_with(predictions={key: "value.x"}), "fraud"
        ).format_1_fingerprints


def test_the_payments_example_needs_only_a_flink_section():
    settings = payments.example() | {"flink": {"counts_topic": "counts"}}
    sql = job_sql(parse_config({"evaluations": {"payments": settings}}), "payments", START)
    assert all(f"'$.{field}'" in sql for field in ("action", "holdout", "amount", "country"))


def test_the_command_exits_2_and_prints_no_part_of_a_script(tmp_path):
    good = {"predictions": {"topic": "a"}, "labels": {"topic": "b"}}
    bad = good | {"predictions": {"topic": "a", "score": "abs(value.score)"}}
    file = tmp_path / "config.yaml"
    file.write_text(json.dumps({"evaluations": {"good": good, "bad": bad}}))

    done = streameval("flink-sql", "--config", file)
    assert (done.returncode, done.stdout) == (2, "")
    assert "evaluations.bad.predictions.score" in done.stderr

    done = streameval("flink-sql", "--config", file, "--evaluation", "good")
    assert done.returncode == 0
    assert "evaluations.good.flink.counts_topic: streameval-counts-good" in done.stderr
