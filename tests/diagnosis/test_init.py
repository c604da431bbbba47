import json

import pytest

from streameval.config.loading import load_config
from streameval.decoding.decoder import Decoder
from streameval.decoding.plan import StreamSpec
from streameval.errors import ConfigError, StreamevalError
from tests.decoding.registry.writing import avro_record, writer
from tests.decoding.support import NOW_MS, Record, records
from tests.decoding.test_examples import EXAMPLES, ROOT
from tests.diagnosis.shapes import (
    QUEUES,
    SECTIONS,
    cases,
    drafted,
    example_topics,
    odd_label,
    odd_prediction,
    packed,
)
from tests.support.registry import running_registry

CASES, OTHERS = cases(), cases(seed=1)
TOPICS = example_topics(CASES)


def predictions(more=lambda case: {}):
    return [{"id": case.id, "score": case.p, **more(case)} for case in CASES]


def labels(more=lambda case: {}):
    return [{"id": case.id, "label": case.is_positive, **more(case)} for case in CASES]


@pytest.mark.parametrize("seed", range(3))
def test_nested_events_with_twenty_features_and_odd_names(seed):
    made = cases(seed=seed)
    found = drafted([*map(odd_prediction, made)], [*map(odd_label, made)])
    assert found["predictions"] == {
        "topic": "scores",
        "id": 'value.hdr."corr-ref"',
        "score": "value.out.pHat[1]",
        "time": "value.hdr.emitted",
        "model": "value.mdl.name",
        "version": "value.mdl.rev",
        "segments": {"geo": "value.ctx.geo"},
    }
    assert (found["labels.id"], found["labels.label"]) == ("value.about.tkt", "value.rv.disp")
    assert (found["positive"], found["negative"]) == (["confirmed_fraud"], ["not_fraud"])
    assert (found.guesses, found.missing, found.notes) == (set(), set(), [])
    assert "# entity: value.hdr.user_id" in found.text
    assert "# fields: value.fv" in found.text
    assert not any(case.id in found.text or case.user in found.text for case in made)


def events_of(config, name, stream, topic):
    """What is counted of a topic, as plain values."""
    read = Decoder(StreamSpec.of(config, name, stream)).decode(records(*topic))
    classes = {
        role: [lists.classes.values[code] for code in lists.classes.codes]
        for role, lists in read.classes.items()
    }
    columns = (read.ids, read.time, read.score, read.label, read.columns.get("decision"))
    assert len(read.ids) >= 100
    return [None if column is None else column.tolist() for column in columns], classes


@pytest.mark.parametrize("example", TOPICS)
def test_it_reads_what_the_shipped_example_reads(example):
    file, _, name = example.partition(" ")
    shipped, found = load_config(ROOT / f"config/examples/{file}.yaml"), drafted(*TOPICS[example])
    name = name or next(iter(shipped.evaluations))
    theirs, ours = shipped.evaluations[name], found.config.evaluations["e"]
    for stream, topic in zip(theirs.streams, TOPICS[example], strict=False):
        expected = events_of(shipped, name, stream, topic)
        assert events_of(found.config, "e", stream, topic) == expected
    for setting in ("task", "classes", "positive", "flagged", "missing_label"):
        assert getattr(ours, setting) == getattr(theirs, setting)
    # Nothing in the records proves that a missing label is a negative, or a prompt a version.
    assert found.guesses <= {"labels.label", "missing_label", "predictions.version"}
    assert ("labels.label" in found.guesses) == (theirs.missing_label == "negative")
    assert any("`weight`" in note for note in found.notes) == theirs.weighted


def test_every_example_is_tried():
    tried = {example.partition(" ")[0] for example in TOPICS} | {"kafka-connect", "schema-registry"}
    assert tried == set(EXAMPLES)


def test_a_score_that_needs_decoding_is_left_to_fill_in():
    scores = [{"schema": {}, "payload": {"id": c.n, "score": packed(c.p)}} for c in CASES]
    truths = [{"schema": {}, "payload": {"id": c.n, "defaulted": c.is_positive}} for c in CASES]
    found = drafted(scores, truths)
    assert found.missing == {"predictions.score"}
    assert "value.payload.score may be the score" in " ".join(found.text.replace("#", "").split())
    with pytest.raises(ConfigError, match=r"predictions\.score"):
        Decoder(StreamSpec.of(found.config, "e", "predictions"))


def test_a_feature_is_only_a_guess_while_the_score_cannot_be_read():
    scores = [{"id": c.id, "score": packed(c.p), "ratio": c.p} for c in CASES]
    assert drafted(scores, labels()).guesses == {"predictions.score"}


def test_formats_with_a_schema():
    with running_registry() as registry:
        avro = writer(registry, "avro", avro_record(id="string", score="double"))
        protobuf = writer(registry, "protobuf")
        scores = [*map(avro, predictions())]
        truths = [protobuf({"id": c.id, "is_fraud": c.is_positive}) for c in CASES]
        found = drafted(scores, truths, SECTIONS | {"schema_registry": {"url": registry.url}})
    assert (found["predictions.format"], found["labels.format"]) == ("avro", "protobuf")
    assert (found["labels.label"], found.guesses, found.notes) == ("value.is_fraud", set(), [])
    with pytest.raises(StreamevalError, match="`schema_registry` section"):
        drafted(scores, truths)


def test_with_no_matching_labels_the_choices_are_guesses():
    found = drafted([*map(odd_prediction, CASES)], [*map(odd_label, OTHERS)])
    expected = {
        "predictions.id": 'value.hdr."corr-ref"',
        "predictions.score": "value.out.pHat[1]",
        "labels.id": "value.about.tkt",
        "labels.label": "value.rv.disp",
    }
    assert {key: found[key] for key in found.guesses} == expected
    assert found.text.count("# GUESS: ") == len(expected) + len(["threshold", "label_wait"])


def test_with_no_labels_at_all_their_paths_are_left_to_fill_in():
    found = drafted(predictions(), [])
    assert (found.missing, found["missing_label"]) == ({"labels.id", "labels.label"}, None)


def test_a_forgotten_topic_of_labels_is_asked_for():
    found = drafted(predictions(lambda c: {"is_new": c.n % 2 == 0, **c.features}), None)
    assert (found.missing, found["labels"]) == ({"predictions.label"}, None)


def test_a_counter_that_overlaps_by_chance_is_not_the_id():
    scores = [{"id": c.n, "ticket": c.n * 7 % 400, "zq": c.p, **c.features} for c in CASES]
    truths = [{"id": c.n, "ticket": c.n * 7 % 400, "gt": +c.is_positive} for c in CASES]
    found = drafted(scores, [truth | {"id": truth["id"] * 3 % 400} for truth in truths])
    assert (found["labels.id"], found["predictions.score"]) == ("value.ticket", "value.zq")


def test_a_few_users_who_come_back_do_not_prove_an_id():
    scores = [{"txn_id": c.id, "user_id": c.n, "score": c.p} for c in CASES]
    users = [*CASES[:100], *(c._replace(n=c.n + 1000) for c in CASES[100:])]
    truths = [
        {"txn_id": other.id, "user_id": user.n, "label": user.is_positive}
        for user, other in zip(users, OTHERS, strict=True)
    ]
    assert "predictions.id" in drafted(scores, truths).guesses


def test_fields_that_the_labels_repeat_are_not_the_label():
    def country(case):
        return {"country": ["DE", "FR", "PT"][case.n % 3]}

    truths = [{"id": c.id, "held": c.p > 0.6, "lost": c.is_positive, **country(c)} for c in CASES]
    found = drafted(predictions(country), truths)
    assert (found["labels.label"], found["task"]) == ("value.lost", None)


def test_two_models_on_one_case():
    found = drafted(
        [p | {"arm": arm} for p in predictions() for arm in ("blue", "green")], labels()
    )
    assert (found["predictions.id"], found["predictions.model"]) == ("value.id", "value.arm")


def test_two_good_scores_make_a_guess_that_names_the_other():
    found = drafted(predictions(lambda c: {"shadow_score": min(c.p + c.n % 3 / 50, 1)}), labels())
    assert found.guesses == {"predictions.score"}
    assert "value.score" in found.text
    assert "value.shadow_score" in found.text


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (lambda c: {"p_ok": c.pair[0]}, {"predictions.score": "complement(value.p_ok)"}),
        (lambda c: {"raw": c.logit, "p": c.p}, {"predictions.score": "value.p"}),
        (lambda c: {"risk": int(c.p * 999)}, {"score_range": [0, 1000], "threshold": 500}),
        (lambda c: {"p": c.p, "cutoff": 0.7}, {"predictions.threshold": "value.cutoff"}),
        (
            lambda c: {"action": "block" if c.p > 0.5 else "allow"},
            {
                "predictions.decision": "value.action",
                "predictions.score": None,
                "flagged": ["block"],
            },
        ),
    ],
)
def test_forms_of_a_score(fields, expected):
    found = drafted([{"id": c.id, **fields(c)} for c in CASES], labels())
    assert ({key: found[key] for key in expected}, found.notes) == (expected, [])


def test_the_score_says_which_class_is_positive_where_the_words_do_not():
    truths = [{"id": c.id, "y": "east" if c.is_positive else "west"} for c in CASES]
    found = drafted([{"id": c.id, "score": c.pair[0]} for c in CASES], truths)
    assert (found["predictions.score"], found["positive"]) == ("value.score", ["west"])
    assert found.guesses == {"positive"}


def test_the_order_of_classes_comes_from_the_labels():
    scores = [{"id": c.id, "probs": c.queue_scores} for c in CASES]
    assert drafted(scores, [{"id": c.id, "desk": c.queue} for c in CASES])["classes"] == QUEUES


def test_optional_fields_do_not_split_a_topic():
    kinds = [{"type": "card", "card": {"bin": 4}}, {"type": "bank", "bank": "b"}]
    assert drafted(predictions(lambda c: kinds[c.n % 2]), labels())["predictions.where"] is None


def test_one_topic_with_both_and_no_field_that_says_which():
    topic = predictions() + labels()
    found = drafted(topic, topic)
    assert found["predictions.where"] == "value.score != `null`"
    assert (found["labels.where"], found.notes) == ("value.label != `null`", [])


def test_a_time_in_another_zone_is_not_taken():
    def times(case):
        return {"local": NOW_MS + 3_600_000, "joined": NOW_MS - 10**9 * (1 + case.n % 7)}

    assert drafted(predictions(times), labels())["predictions.time"] == "timestamp"


@pytest.mark.parametrize("name", ["a: b #${HOME}", "取引", 'q"\\\n\x1b[31m', "no", "`x`'"])
def test_any_name_of_a_field_stays_text(name):
    found = drafted([{"id": c.id, name: c.p} for c in CASES], labels())
    assert all(line.isprintable() for line in found.text.split("\n"))
    read = Decoder(StreamSpec.of(found.config, "e", "predictions")).decode(
        records({"id": 1, name: 0.25})
    )
    assert read.score.tolist() == [0.25]


def test_no_secret_in_a_record_is_printed():
    def secrets(case):
        key = ["sk-alpha", "sk-beta"][case.is_positive]
        return {"api_token": key, "tenant_id": key, "by_user": {case.user: case.p}}

    scores = [Record(p, None, {"authorization": "Bearer x"}) for p in predictions(secrets)]
    found = drafted(scores, labels(secrets))
    assert not any(text in found.text for text in ("sk-", "api_token", "Bearer", "u-0"))


def test_no_secret_in_the_settings_is_printed(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    sasl = {"mechanism": "PLAIN", "username": "ada", "password": "hunter2"}
    tuning = {"request_timeout_ms": 40_000, "ssl_password": "${UNSET:-hunter2}"}
    registry = {"url": "https://127.0.0.1", "username": "ada", "password": "${KEY}"}
    sections = {
        "kafka": SECTIONS["kafka"] | {"sasl": sasl},
        "schema_registry": registry | {"client_settings": tuning},
    }
    found = drafted(predictions(), labels(), sections)
    assert "hunter2" not in found.text + json.dumps(found.notes)
    for kept in ('"${KAFKA_SASL_PASSWORD}"', '"${KEY}"', '"${UNSET}"', "40000", "username: ada"):
        assert kept in found.text
    assert "KAFKA_SASL_PASSWORD, UNSET" in found.notes[0]


def test_odd_values_in_a_list_stop_nothing():
    assert not drafted(predictions(lambda c: {"huge": [10**400, 0.5]}), labels()).guesses


def test_it_says_what_its_configuration_would_reject():
    [note] = drafted([*predictions(), {"id": "x", "score": "oops"}], labels()).notes
    assert note.startswith("It rejects 1 of 401 sampled predictions")


def test_check_offers_the_real_id_and_score(check):
    out = check([*map(odd_prediction, CASES)], [*map(odd_label, CASES)], labels={"id": "value.x"})
    offered = [warning.rpartition(" ")[2] for warning in out.warnings]
    paths = ['value.hdr."corr-ref"', "value.out.pHat[1]", "value.about.tkt", "value.rv.disp"]
    assert offered == [f"`{path}`?" for path in paths]


def check_odd(check, labelled=CASES, **paths):
    streams = {
        "predictions": {"id": 'value.hdr."corr-ref"', "score": "value.out.pHat[1]"} | paths,
        "labels": {"id": "value.user_id" if "id" in paths else "value.about.tkt"},
    }
    streams["labels"]["label"] = "value.rv.disp"
    events = [*map(odd_prediction, CASES)], [*map(odd_label, labelled)]
    return check(*events, positive="confirmed_fraud", **streams).warnings


@pytest.mark.parametrize("labelled", [CASES, OTHERS])
def test_check_accepts_the_real_score(check, labelled):
    assert check_odd(check, labelled) == []


@pytest.mark.parametrize("feature", ["value.fv.f01", "value.fv.f03"])
@pytest.mark.parametrize("labelled", [CASES, OTHERS])
def test_check_does_not_accept_a_feature_as_the_score(check, labelled, feature):
    [warning] = check_odd(check, labelled, score=feature)
    assert "should it be `value.out.pHat[1]`?" in warning


def test_check_does_not_accept_a_user_as_the_id(check):
    assert any(
        """`value.hdr."corr-ref"` under `predictions` and `value.about.tkt` under""" in warning
        for warning in check_odd(check, id="value.hdr.user_id")
    )
