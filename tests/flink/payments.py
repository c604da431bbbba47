"""The example of a payments stream with a holdout, and ten weeks of seeded events for it."""

import random
import time
from pathlib import Path

from ruamel.yaml import YAML

from streameval.core.timeline.tiers import finest_step
from streameval.core.types import DAY, SECOND

EXAMPLE = Path(__file__).parents[2] / "config" / "examples" / "payments-holdout.yaml"
_DAY_MS = 86_400_000
_DAYS, _A_DAY = 70, 30
_STUCK_DAYS_AGO = (16, 12)
_AMOUNTS = [0, 9.99, 10, 100, "12.5", None, "NA", "soon", -3, True]


def example():
    return YAML(typ="safe").load(EXAMPLE)["evaluations"]["payments"]


class Payments:
    """For four days the model gives one score, and lets everything through."""

    def __init__(self, broker):
        self._broker, self._random, self._ids = broker, random.Random(31), 0
        self._now = time.time_ns() // 10**6 - 600_000
        self._topics = {
            stream: broker.create_topic(retention_ms=-1) for stream in ("predictions", "labels")
        }
        self._recent = []

    def evaluation(self):
        """Half are held out, so that few payments prove a fall. A chargeback can also be
        reversed, and can name its own amount."""
        settings = example()
        weight = settings["predictions"]["outcome_weight"]
        settings["predictions"]["outcome_weight"] = weight.replace("`100`", "`2`")
        for stream, topic in self._topics.items():
            settings[stream]["topic"] = topic
        settings["labels"]["label"] = f"if(value.reversed, `false`, {settings['labels']['label']})"
        settings["labels"]["amount"] = "value.amount"
        return settings

    def produce_history(self):
        ages = (self._random.randrange(_DAYS * _DAY_MS) for _ in range(_DAYS * _A_DAY))
        payments, labels = [], []
        for age in ages:
            payment, is_fraud = self._payment(
                _STUCK_DAYS_AGO[1] < age / _DAY_MS < _STUCK_DAYS_AGO[0]
            )
            payments += [(self._now - age, payment)] * self._random.choice([1] * 30 + [2])
            at = self._now - age + int(self._random.expovariate(1 / (5 * _DAY_MS)))
            if is_fraud and (payment["holdout"] or payment["action"] == "allow"):
                labels.append((at, self._chargeback(payment["id"])))
                if self._random.random() < 0.1:
                    labels.append((at + _DAY_MS, {"id": payment["id"], "reversed": True}))
            if age < 50 * _DAY_MS:
                self._recent.append(payment["id"])
        self._send("labels", labels)
        self._send("predictions", payments)

    def produce_more(self):
        """New payments, and late chargebacks and reversals for old ones.

        They are dated as they are sent. Decay is judged on the hour, so events that were dated
        back over one would count there only for a service that is behind.
        """
        self._now = time.time_ns() // 10**6
        chosen = self._random.sample(self._recent, 40)
        labels = [self._chargeback(id) for id in chosen[:10]]
        labels += [{"id": id, "reversed": True} for id in chosen[10:]]
        self._send("labels", [(self._now, label) for label in labels])
        self._send("predictions", [(self._now, self._payment()[0]) for _ in range(5)])

    @property
    def judged_at(self):
        """The time in seconds by which the step of the newest event is over."""
        return self._now / 1000 + finest_step([DAY]) / SECOND

    def _payment(self, is_stuck=False):
        chance = self._random
        self._ids += 1
        is_fraud = chance.random() < 0.3
        score = 0.0 if is_stuck else round(chance.betavariate(*((5, 2) if is_fraud else (2, 5))), 4)
        payment = {"id": f"p-{self._ids}", "action": "block" if score > 0.5 else "allow"}
        payment["score"] = score if chance.random() < 0.98 else chance.choice([None, "high", 7])
        payment["holdout"] = chance.random() < 0.5
        is_odd = chance.random() < 0.1
        payment["amount"] = (
            chance.choice(_AMOUNTS) if is_odd else round(chance.expovariate(0.01), 2)
        )
        payment["country"] = chance.choice(["DE", "FR"])
        if chance.random() < 0.02:
            payment["action"] = chance.choice([None, "review", " BLOCK "])
        if chance.random() < 0.05:
            payment["holdout"] = chance.choice([None, "false", "", 0, [], [0], {}])
        return payment, is_fraud

    def _chargeback(self, id):
        return {"id": id, "amount": self._random.choice([None, None, 0, 75.25])}

    def _send(self, stream, events):
        due = sorted((each for each in events if each[0] <= self._now), key=lambda each: each[0])
        times, values = zip(*due, strict=True)
        self._broker.produce(self._topics[stream], values, timestamps_ms=times)
