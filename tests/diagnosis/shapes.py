"""Made-up cases, written in the shapes that producers use, and what `init` makes of them."""

import json
import math
import random
import uuid
from base64 import b64encode
from datetime import UTC, datetime
from typing import NamedTuple

from streameval.config.document import parse_document
from streameval.diagnosis.connection import config_of
from streameval.diagnosis.discovery.choice import Basis
from streameval.diagnosis.setting_up import Topic, propose
from tests.decoding.support import NOW_MS, Record, records

SECTIONS = {"kafka": {"bootstrap_servers": "127.0.0.1:9092"}}
QUEUES = ["login", "billing", "other"]


class Case(NamedTuple):
    n: int
    id: str
    user: str
    is_positive: bool
    logit: float
    features: dict
    """Twenty, of which some go with the label, though less than the score does."""
    queue: str
    queue_scores: list
    chance: random.Random

    @property
    def p(self):
        return round(1 / (1 + math.exp(-self.logit)), 4)

    @property
    def pair(self):
        return [round(1 - self.p, 4), self.p]

    @property
    def at(self):
        return datetime.fromtimestamp(NOW_MS / 1000 - 30 + self.n / 100, UTC).isoformat()


def cases(count=400, seed=0, rate=0.3):
    chance, made = random.Random(seed), []
    for n in range(count):
        is_positive, queue = chance.random() < rate, chance.choice(QUEUES)
        signals = [chance.gauss(is_positive * (k % 4) / 4, 1) for k in range(20)]
        features = {
            f"f{k:02}": round(1 / (1 + math.exp(-x)) if k % 2 else 40 * x, 3)
            for k, x in enumerate(signals)
        }
        weights = [math.exp(chance.gauss(2 * (name == queue), 1)) for name in QUEUES]
        made.append(
            Case(
                n=n,
                id=str(uuid.UUID(int=chance.getrandbits(128))),
                user=f"u-{chance.randrange(count // 4 + 1):06}",
                is_positive=is_positive,
                logit=round(chance.gauss(2 * is_positive - 1.2, 1), 3),
                features=features,
                queue=queue,
                queue_scores=[round(w / sum(weights), 4) for w in weights],
                chance=chance,
            )
        )
    return made


def odd_prediction(case):
    return {
        "hdr": {"user_id": case.user, "corr-ref": case.id, "emitted": case.at},
        "acct": {"opened": "2019-05-01T00:00:00Z", "token": f"sk_{case.user}"},
        "ctx": {"geo": case.chance.choice(["DE", "FR", "PT"]), "app_version": "5.2"},
        "fv": case.features,
        "mdl": {"name": "gbm", "rev": case.chance.choice(["7", "8"])},
        "out": {"pHat": case.pair},
    }


def odd_label(case):
    return {
        "id": case.n,
        "user_id": case.user,
        "about": {"tkt": case.id},
        "desk": case.chance.choice(["am", "pm"]),
        "rv": {"disp": "CONFIRMED_FRAUD" if case.is_positive else "not_fraud"},
    }


def pairs_of(made):
    """Requests of two cases each, with the request's id."""
    return [(made[n].id, made[n : n + 2]) for n in range(0, len(made), 2)]


def packed(number):
    return b64encode(round(number * 10_000).to_bytes(2)).decode()


class Drafted:
    def __init__(self, proposal):
        self.text, self.notes = proposal.text, proposal.notes
        self.guesses = set(proposal.keys(Basis.GUESS)) - {"threshold", "label_wait"}
        self.missing = set(proposal.keys(Basis.MISSING))
        [self.evaluation] = parse_document(self.text.encode())[0]["evaluations"].values()

    def __getitem__(self, key):
        found = self.evaluation
        for step in key.split("."):
            found = (found or {}).get(step)
        return found

    @property
    def config(self):
        return config_of({"evaluations": {"e": self.evaluation}})


def drafted(predictions, labels, sections=SECTIONS):
    """Each is a list of values or `Record`s. One list for both is one topic."""
    config = config_of(sections)
    ours = Topic(config, "scores", [records(*predictions)] if predictions else [])
    theirs = Topic(config, "truths", [records(*labels)] if labels else [])
    theirs = None if labels is None else ours if labels is predictions else theirs
    return Drafted(propose(sections, ours, theirs))


def keyed(key, value):
    return Record(value, key if isinstance(key, bytes) else key.encode())


def _kserve(made, rows):
    for request, own in pairs_of(made):
        headers = {"ce_id": request, "ce_time": own[0].at, "ce_inferenceservicename": "cards"}
        kind = "org.kubeflow.serving.inference."
        inputs = {"instances": [[*case.features.values()] for case in own]}
        yield Record(inputs, None, headers | {"ce_type": kind + "request"})
        yield Record(
            {"predictions": [*map(rows, own)]}, None, headers | {"ce_type": kind + "response"}
        )


def _reviews(made, label):
    return [
        {"request_id": request, "row": row, **label(case)}
        for request, own in pairs_of(made)
        for row, case in enumerate(own)
    ]


def _seldon(made):
    topic = []
    for request, own in pairs_of(made):
        for kind, value in {
            "inference.request": {"data": {"ndarray": [[*c.features.values()][:4] for c in own]}},
            "inference.response": {"data": {"ndarray": [c.pair for c in own]}},
            "feedback": {
                "truth": {"data": {"ndarray": [[1 - c.is_positive, +c.is_positive] for c in own]}}
            },
        }.items():
            headers = {"type": f"io.seldon.serving.{kind}", "requestid": request, "modelid": "m"}
            topic.append(Record(value, None, headers))
    return topic, topic


def _kserve_v2(made):
    predictions, labels = [], []
    for request, own in pairs_of(made):
        tensor = {"name": "proba", "shape": [2, 2], "data": [p for c in own for p in c.pair]}
        data = {"model_name": "fraud", "model_version": "7", "outputs": [tensor]}
        event = {"id": request, "time": own[0].at}
        kind = "org.kubeflow.serving.inference."
        predictions.append(event | {"type": kind + "request", "data": {"inputs": []}})
        predictions.append(event | {"type": kind + "response", "data": data})
        labels.append({"request_id": request, "labels": [+c.is_positive for c in own]})
    return predictions, labels


def _debezium(made):
    def change(case, op, is_fraud):
        after, source = {"txn_id": case.n, "is_fraud": is_fraud}, {"ts_ms": NOW_MS - 5000}
        before = after | {"is_fraud": None} if op == "u" else None
        value = {"before": before, "after": after, "source": source, "op": op}
        return keyed(json.dumps({"txn_id": case.n}), value)

    labels = [change(c, *step) for c in made for step in (("c", None), ("u", c.is_positive))]
    return [{"txn_id": str(c.n), "score": c.p} for c in made], labels


def _sagemaker(made, output, encoding):
    def captured(case):
        ids = {"eventId": case.id[::-1], "inferenceId": case.id, "inferenceTime": case.at}
        data = {"endpointOutput": {"data": output(case), "encoding": encoding}}
        return {"captureData": data, "eventMetadata": ids}

    truths = [
        {"groundTruthData": {"data": str(+c.is_positive)}, "eventMetadata": {"eventId": c.id}}
        for c in made
    ]
    return [*map(captured, made)], truths


def _shuffled(case, items):
    return case.chance.sample(items, len(items))


def _vertex(made):
    def row(case):
        classes, scores = zip(
            *_shuffled(case, [*zip(("ok", "fraud"), case.pair, strict=True)]), strict=True
        )
        return {"classes": classes, "scores": scores}

    return [
        {"ids": [c.id for c in own], "deployedModelId": "815", "predictions": [*map(row, own)]}
        for _, own in pairs_of(made)
    ], [{"id": c.id, "label": "fraud" if c.is_positive else "ok"} for c in made]


def _ranked(case):
    scores = [{"label": q, "score": s} for q, s in zip(QUEUES, case.queue_scores, strict=True)]
    return sorted(scores, key=lambda item: -item["score"])


def _completion(case):
    message = {"content": _ranked(case)[0]["label"].title() + "\n"}
    response = {"model": "small", "choices": [{"message": message}]}
    return {"ticket": case.n, "prompt": "v3", "response": response}


def _bigquery(case):
    probs = [{"label": label, "prob": p} for label, p in enumerate(case.pair)]
    return {"id": str(case.n), "at": case.at, "predicted_label_probs": _shuffled(case, probs)}


def example_topics(made):
    """The predictions and labels of each file in config/examples, and of its evaluation."""
    numbered = [{"id": c.n, "label": +c.is_positive} for c in made]
    slots = [(f"a-{c.n // 2}", c.n % 2, c) for c in made]
    ranked = [keyed(c.id, _ranked(c)) for c in made]
    return {
        "bigquery-ml": ([*map(_bigquery, made)], numbered),
        "clicks": (
            [{"auction": a, "slot": s, "logit": c.logit, "one_in": 20} for a, s, c in slots],
            [{"auction": a, "slot": s} for a, s, c in slots if c.is_positive],
        ),
        "debezium": _debezium(made),
        "hugging-face": (
            [
                keyed(c.id, [{"label": "spam" if c.p > 0.5 else "ham", "score": max(c.pair)}])
                for c in made
            ],
            [keyed(c.id, {"verdict": "spam" if c.is_positive else "ham"}) for c in made],
        ),
        "hugging-face-classes emotion": (ranked, [keyed(c.id, {"emotion": c.queue}) for c in made]),
        "hugging-face-classes moderation": (
            ranked,
            [keyed(c.id, {"violations": [c.queue] * (c.n % 4 > 0)}) for c in made],
        ),
        "kserve": (
            [*_kserve(made, lambda c: c.pair)],
            _reviews(made, lambda c: {"is_fraud": c.is_positive}),
        ),
        "kserve-classes": (
            [*_kserve(made, lambda c: [c.queue_scores[n] for n in (1, 0, 2)])],
            _reviews(made, lambda c: {"queue": c.queue}),
        ),
        "kserve-v2": _kserve_v2(made),
        "ksqldb": (
            [keyed(c.n.to_bytes(8), {"SCORE": c.p, "IS_FRAUD": c.is_positive}) for c in made],
            None,
        ),
        "language-model": (
            [*map(_completion, made)],
            [{"ticket": c.n, "queue": c.queue} for c in made],
        ),
        "payments-holdout": (
            [
                {"id": c.id, "score": c.p, "action": "block" if c.p > 0.7 else "allow"}
                | {"holdout": c.n % 9 == 0, "amount": c.n + 0.5, "country": "DE"}
                for c in made
            ],
            [{"id": c.id} for c in made if c.is_positive],
        ),
        "sagemaker csv-output": _sagemaker(made, lambda c: "{},{}".format(*c.pair), "CSV"),
        "sagemaker json-output": _sagemaker(
            made, lambda c: json.dumps({"predictions": [{"score": c.p}]}), "JSON"
        ),
        "seldon": _seldon(made),
        "spark": (
            [{"id": c.n, "probability": {"type": 1, "values": c.pair}} for c in made],
            numbered,
        ),
        "vertex-ai": _vertex(made),
    }
