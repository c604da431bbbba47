"""Ordinary models and mistakes that would export a million series, as topics on a broker."""

import numpy as np

TAGS, VERSIONS = 1000, 5


def tagged(numbers):
    """A multilabel model with 1,000 tags, which logs its top five scores, in five versions."""
    rng = np.random.default_rng(numbers[0])
    for n in numbers:
        tags = [f"tag-{(n // VERSIONS + 199 * place) % TAGS}" for place in range(5)]
        scores = dict(zip(tags, rng.random(5).round(3).tolist(), strict=True))
        yield {"id": n, "version": n % VERSIONS, "scores": scores, "label": tags[:2]}


def counted(numbers):
    """`version` holds a counter, beside a segment of 50 values."""
    for n in numbers:
        yield {"id": n, "version": n // 50, "score": n % 7 / 7, "label": n % 2, "shop": n % 50}


def plain(numbers):
    for n in numbers:
        yield {"id": n, "version": n % VERSIONS, "score": n % 97 / 97, "label": n % 2}


SHAPES = {
    "1,000 tags": (tagged, {"scores": "value.scores"}, {"task": "multilabel"}),
    "a counter as version": (counted, {"segments": {"shop": "value.shop"}}, {}),
    "5,000 thresholds": (plain, {}, {"thresholds": [n / 5000 for n in range(5000)]}),
}


class Heavy:
    """One shape's topic of already joined records, and the evaluation that reads it."""

    def __init__(self, broker, shape):
        self._events, paths, settings = SHAPES[shape]
        self._broker, self._topic, self.sent = broker, broker.create_topic(), 0
        paths = {"id": "value.id", "version": "value.version", "label": "value.label", **paths}
        self.evaluation = {"predictions": {"topic": self._topic, **paths}, **settings}

    def send(self, count):
        self._broker.produce(self._topic, self._events(range(self.sent, self.sent + count)))
        self.sent += count
