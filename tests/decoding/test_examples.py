"""Each file in config/examples reads a sample of the shape that it describes."""

import json
from base64 import b64encode
from functools import partial
from itertools import islice
from pathlib import Path

import pytest

from streameval.config.loading import load_config
from streameval.core.events import fingerprint
from streameval.decoding.decoder import Decoder
from streameval.decoding.plan import StreamSpec
from tests.decoding.registry.writing import avro_record, writer
from tests.decoding.support import (
    NOW,
    NOW_MS,
    Record,
    expanded,
    hashed,
    ids_of,
    reasons,
    records,
)

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(
    path.stem for path in ROOT.glob("config/examples/*.yaml") if not path.name.startswith("secured")
)
# A minute before the Kafka timestamp, so that a test can tell which one was read.
THEN, THEN_TEXT = NOW - 60_000_000, "2026-03-01T09:59:00.000Z"


@pytest.fixture
def read(request):
    """Decodes with the example that the test is named after, and checks the events."""
    example = request.node.originalname.removeprefix("test_").replace("_", "-")

    def check(stream, sample, events, *, time=NOW, skipped=0, rejected=None, evaluation=None):
        config = load_config(ROOT / f"config/examples/{example}.yaml")
        decoder = Decoder(
            StreamSpec.of(config, evaluation or next(iter(config.evaluations)), stream)
        )
        decoded = decoder.decode(records(*sample))
        assert (reasons(decoded), decoded.skipped) == (rejected or {}, skipped)
        assert ids_of(decoded) == hashed(*events)
        if stream == "predictions":
            assert decoded.score.tolist() == list(events.values())
        else:
            assert decoded.label.tolist() == list(map(fingerprint, events.values()))
        assert decoded.time.tolist() == [time] * len(events)
        return decoded

    return check


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_example_is_tested_and_documented(example):
    assert f"test_{example.replace('-', '_')}" in globals()
    assert f"config/examples/{example}.yaml" in (ROOT / "docs/events.md").read_text()


def test_kserve(read):
    def logged(kind, value):
        headers = {"ce_id": "r-5", "ce_time": THEN_TEXT, "ce_inferenceservicename": "cards"}
        return Record(value, None, headers | {"ce_type": f"org.kubeflow.serving.inference.{kind}"})

    sample = [
        logged("request", b"\x89PNG"),
        logged("response", {"predictions": [[0.6, 0.4], [0.1, 0.9]]}),
    ]
    decoded = read("predictions", sample, {"r-5:0": 0.4, "r-5:1": 0.9}, time=THEN, skipped=1)
    assert expanded(decoded.pair) == [("cards", "")] * 2
    classes = [logged("response", {"predictions": [1]})]
    read("predictions", classes, {}, rejected={0: "missing_field"})
    read("labels", [{"request_id": "r-5", "row": 1, "is_fraud": False}], {"r-5:1": "false"})


def test_kserve_v2(read):
    def response(request, tensor, shape=(2, 2)):
        outputs = [{"name": "class", "shape": [2], "data": [0, 1]}]
        outputs.append({"name": "proba", "shape": shape, "data": tensor})
        data = {"model_name": "cards", "model_version": "2", "outputs": outputs}
        kind = "org.kubeflow.serving.inference.response"
        return {"id": request, "type": kind, "time": THEN_TEXT, "data": data}

    sample = [
        {"id": "flat", "type": "org.kubeflow.serving.inference.request", "data": {"inputs": []}},
        response("flat", [0.6, 0.4, 0.1, 0.9]),
        response("nested", [[0.7, 0.3]], (1, 2)),
        response("gap", [None, None, 0.2, 0.8]),
        response("one-column", [0.2, 0.8], (2, 1)),
    ]
    events = {"flat:0": 0.4, "flat:1": 0.9, "nested:0": 0.3, "gap:1": 0.8}
    rejected = {3: "missing_field", 4: "missing_field"}
    decoded = read("predictions", sample, events, time=THEN, skipped=1, rejected=rejected)
    assert set(expanded(decoded.pair)) == {("cards", "2")}
    read("labels", [{"request_id": "flat", "labels": [0, 1]}], {"flat:0": "0", "flat:1": "1"})


def test_seldon(read):
    sample = [
        Record(value, None, {"type": f"io.seldon.serving.{kind}", "requestid": "p", "modelid": "m"})
        for kind, value in [
            ("inference.request", {"data": {"ndarray": [[0.5, 0.5, 31]]}}),
            ("inference.response", {"data": {"ndarray": [[0.6, 0.4], [0.1, 0.9]]}}),
            ("feedback", {"truth": {"data": {"ndarray": [[1, 0], [0.0, 1.0]]}}}),
        ]
    ]
    decoded = read("predictions", sample, {"p:0": 0.4, "p:1": 0.9}, skipped=2)
    assert expanded(decoded.pair) == [("m", "")] * 2
    tensor = sample[1]._replace(value={"data": {"tensor": {"shape": [1, 2], "values": [0.6, 0.4]}}})
    read("predictions", [tensor], {}, rejected={0: "missing_field"})
    read("labels", sample, {"p:0": "0", "p:1": "1"}, skipped=2)


def test_sagemaker(read):
    def captured(data, encoding, **ids):
        return {
            "captureData": {"endpointOutput": {"data": data, "encoding": encoding}},
            "eventMetadata": {"eventId": "e", "inferenceTime": THEN_TEXT, **ids},
        }

    sample = [
        captured("0.4\n", "CSV"),
        captured("0.1,0.9", "CSV", inferenceId="two"),
        captured(b64encode(b"0.7,0.3\n").decode(), "BASE64", inferenceId="packed"),
        captured("0.1,0.9\n0.8,0.2\n", "CSV", inferenceId="batch"),
    ]
    events = {"e": 0.4, "two": 0.9, "packed": 0.3}
    read("predictions", sample, events, time=THEN, rejected={3: "missing_field"})
    one, two = (json.dumps({"predictions": [{"score": 0.8}] * count}) for count in (1, 2))
    sample = [
        captured(one, "JSON", inferenceId="j"),
        captured(b64encode(one.encode()).decode(), "BASE64", inferenceId="packed"),
        captured(two, "JSON", inferenceId="batch"),
    ]
    events, rejected = {"j": 0.8, "packed": 0.8}, {2: "missing_field"}
    read("predictions", sample, events, time=THEN, rejected=rejected, evaluation="json-output")
    truth = {"groundTruthData": {"data": "1"}, "eventMetadata": {"eventId": "two"}}
    read("labels", [truth], {"two": "1"})


@pytest.mark.parametrize("with_schemas", [True, False])
def test_debezium(read, with_schemas):
    def converted(payload):
        return {"schema": {"type": "struct"}, "payload": payload} if with_schemas else payload

    def key(txn):
        return json.dumps(converted({"txn_id": txn})).encode()

    def change(op, txn, is_fraud):
        row = {"txn_id": txn, "is_fraud": is_fraud}
        sides = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
        value = {**sides, "source": {"ts_ms": THEN // 1000}, "op": op}
        return Record(converted(value), key(txn))

    sample = [change("c", 5, None), change("u", 5, False), change("r", 6, True)]
    sample += [change("d", 6, True), Record(None, key(6))]
    read("labels", sample, {"5": "false", "6": "true"}, time=THEN, skipped=3)
    read("predictions", [{"txn_id": "5", "score": 0.4}], {"5": 0.4})


@pytest.mark.parametrize("scored_at", [THEN // 1000, THEN, THEN_TEXT])
def test_kafka_connect(read, scored_at):
    score = b64encode((3000).to_bytes(2)).decode()
    sample = [{"schema": {}, "payload": {"id": 5, "score": score, "scored_at": scored_at}}]
    read("predictions", sample, {"5": 0.3}, time=THEN)
    read("labels", [{"schema": {}, "payload": {"id": 5, "defaulted": False}}], {"5": "false"})


def test_ksqldb(read):
    # Keys that are not UTF-8, or that start as a JSON object would.
    numbers = [255, -1, 0x7B << 56]
    sample = [
        Record({"SCORE": 0.4, "IS_FRAUD": n < 0}, n.to_bytes(8, signed=True)) for n in numbers
    ]
    decoded = read("predictions", sample, dict.fromkeys(map(str, numbers), 0.4))
    assert decoded.label.tolist() == list(map(fingerprint, ["false", "true", "false"]))


def test_schema_registry(read, registry, monkeypatch):
    monkeypatch.setenv("SCHEMA_REGISTRY_URL", registry.url)
    millis = {"type": "long", "logicalType": "timestamp-millis"}
    write = writer(registry, "avro", avro_record(id="string", score="double", scored_at=millis))
    sample = [write({"id": "a", "score": 0.4, "scored_at": NOW_MS - 60_000})]
    read("predictions", sample, {"a": 0.4}, time=THEN)
    read("labels", [writer(registry, "protobuf")({"id": "a", "is_fraud": False})], {"a": "false"})


def test_hugging_face(read):
    sample = [
        Record([{"label": "ham", "score": 0.7}], b"a"),
        Record([{"label": "spam", "score": 0.9}, {"label": "ham", "score": 0.1}], b"b"),
        Record([], b"c"),
        *(Record([{"label": other, "score": 0.9}], b"d") for other in ("LABEL_1", "SPAM")),
    ]
    rejected = dict.fromkeys((2, 3, 4), "missing_field")
    read("predictions", sample, {"a": 0.3, "b": 0.9}, rejected=rejected)
    nested = [Record([record.value], record.key) for record in sample]
    read("predictions", nested, {"a": 0.3, "b": 0.9}, rejected=rejected)
    read("labels", [Record({"verdict": "Spam"}, b"a")], {"a": "spam"})


def classes_read(example, stream, sample, evaluation=None):
    """The ids, each event's classes by kind, and the reasons of the rejections."""
    config = load_config(ROOT / f"config/examples/{example}.yaml")
    spec = StreamSpec.of(config, evaluation or next(iter(config.evaluations)), stream)
    decoded, found = Decoder(spec).decode(records(*sample)), {}
    for kind, lists in decoded.classes.items():
        names = expanded(lists.classes)
        items = iter(names if lists.scores is None else zip(names, lists.scores, strict=True))
        found[kind] = [list(islice(items, length)) for length in lists.lengths]
    return ids_of(decoded), found, reasons(decoded)


def test_hugging_face_classes():
    read = partial(classes_read, "hugging-face-classes")
    scored = [("joy", 0.8), ("anger", 0.2)]
    every = [{"label": label, "score": score} for label, score in scored]
    sample = [Record(every, b"a"), Record(every[1:], b"b"), Record([{"label": "joy"}], b"c")]
    found = {"scored": [scored, scored[1:]], "predicted": [["joy"], ["anger"]]}
    assert read("predictions", sample) == (hashed("a", "b"), found, {2: "bad_score"})
    nested = [Record([record.value], record.key) for record in sample]
    assert read("predictions", nested) == read("predictions", sample)
    assert read("predictions", nested[:1], "moderation")[1] == {"scored": [scored]}
    assert read("labels", [Record({"emotion": "Joy"}, b"a")])[1] == {"actual": [["joy"]]}

    assert read("predictions", sample[:1], "moderation")[1] == {"scored": [scored]}
    reviews = [Record({"violations": each}, b"a") for each in (["threat"], [], None)]
    found = {"actual": [["threat"], []]}
    assert read("labels", reviews, "moderation") == (hashed("a", "a"), found, {2: "missing_field"})


def test_kserve_classes():
    def logged(kind, rows):
        headers = {"ce_id": "r-5", "ce_time": THEN_TEXT, "ce_inferenceservicename": "tickets"}
        kind = {"ce_type": f"org.kubeflow.serving.inference.{kind}"}
        return Record({"predictions": rows}, None, headers | kind)

    rows = [[0.7, 0.2, 0.1], [0.5, 0.5], [0.1, 0.1, 0.8]]
    sample = [logged("request", rows), logged("response", rows)]
    ids, found, rejected = classes_read("kserve-classes", "predictions", sample)
    assert (ids, rejected) == (hashed("r-5:0", "r-5:2"), {1: "bad_score"})
    assert found["predicted"] == [["billing"], ["other"]]
    assert found["scored"][0] == [("billing", 0.7), ("login", 0.2), ("other", 0.1)]
    labels = [{"request_id": "r-5", "row": 2, "queue": queue} for queue in ("other", "sales")]
    expected = hashed("r-5:2"), {"actual": [["other"]]}, {1: "bad_label"}
    assert classes_read("kserve-classes", "labels", labels) == expected


def test_language_model():
    def answered(content):
        response = {"model": "small", "choices": [{"message": {"content": content}}]}
        return {"ticket": 17, "prompt": "v3", "response": response}

    sample = map(answered, ["Billing\n", "I think it is billing.", None, ""])
    found = {"predicted": [["billing"], ["i think it is billing."], ["no answer"], ["no answer"]]}
    assert classes_read("language-model", "predictions", sample) == (hashed("17") * 4, found, {})
    labels = [{"ticket": "17", "queue": "billing"}]
    expected = hashed("17"), {"actual": [["billing"]]}, {}
    assert classes_read("language-model", "labels", labels) == expected


def test_vertex_ai(read):
    rows = [
        {"classes": ["ok", "fraud"], "scores": [0.6, 0.4]},
        {"classes": ["fraud", "ok"], "scores": [0.9, 0.1]},
    ]
    sample = [{"ids": ["a", "b"], "deployedModelId": "33", "predictions": rows}]
    decoded = read("predictions", sample, {"a": 0.4, "b": 0.9})
    assert expanded(decoded.pair) == [("fraud", "33")] * 2
    read("labels", [{"id": "a", "label": "refund"}], {"a": "refund"})


def test_bigquery_ml(read):
    at, probs = "2026-03-01 09:59:00 UTC", "predicted_label_probs"
    sample = [
        {"id": "5", "at": at, probs: [{"label": 1, "prob": 0.4}, {"label": 0, "prob": 0.6}]},
        {"id": "6", "at": at, probs: [{"label": "0", "prob": 0.1}, {"label": "1", "prob": 0.9}]},
    ]
    read("predictions", sample, {"5": 0.4, "6": 0.9}, time=THEN)
    read("labels", [{"id": 5, "label": 0}], {"5": "0"})


def test_spark(read):
    read("predictions", [{"id": 5, "probability": {"type": 1, "values": [0.6, 0.4]}}], {"5": 0.4})
    read("labels", [{"id": 5.0, "label": 1.0}], {"5": "1"})


def test_clicks(read):
    sample = [
        {"auction": "a", "slot": 1, "logit": 0, "device": "tv", "one_in": 50},
        {"auction": "a", "slot": 2, "logit": -1000},
    ]
    decoded = read("predictions", sample, {"a:1": 0.5, "a:2": 0})
    assert decoded.columns["weight"].tolist() == [50, 1]
    assert expanded(decoded.segments["device"]) == ["tv", "__missing__"]
    read("labels", [{"auction": "a", "slot": 2}], {"a:2": "true"})


def test_payments_holdout(read):
    payment = {"score": 0.93, "amount": 249.9, "country": "DE"}
    kinds = [("allow", False), ("block", False), ("block", True)]
    sample = [
        payment | {"id": n, "action": a, "holdout": held} for n, (a, held) in enumerate(kinds)
    ]
    decoded = read("predictions", sample, dict.fromkeys("012", 0.93))
    assert decoded.columns["outcome_weight"].tolist() == [1, 0, 100]
    assert expanded(decoded.segments["size"]) == [">=100"] * 3
