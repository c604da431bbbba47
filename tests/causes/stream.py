"""A shop's predictions with fields, and faults to plant in them. Times are hours."""

import numpy as np

from streameval.core.types import HOUR, SECOND
from streameval.serving.incidents import describe_incidents

SECONDS = HOUR // SECOND
FIELDS = {"fields": "value.features"}
PAIR = {"os": "android", "app": "5.2"}


def in_pair(features):
    return PAIR.items() <= features.items()


def cases(hours, rate, recall=lambda features, hour: 0.9, *, delay=0, positives=1.0, seed=0):
    """Predictions and their labels, which come `delay` hours later. A pair has 2.5% of them."""
    chance, predictions, labels = np.random.default_rng(seed), [], []
    for number, draws in enumerate(chance.random((round(hours * rate), 6)).tolist()):
        hour = number / rate
        features = {
            "os": ["android", "ios", "web", "tv"][int(4 * draws[0])],
            "app": f"5.{int(10 * draws[1])}",
            "basket": round(1000 * draws[2] ** 2, 2),
            "coupon": None if draws[3] < 0.2 else draws[3] < 0.5,
        }
        is_positive = draws[4] < positives
        is_flagged = draws[5] < (recall(features, hour) if is_positive else 0.1)
        score = round(0.55 * is_flagged + 0.4 * draws[2], 4)
        at = hour * SECONDS
        predictions.append({"id": number, "at": at, "score": score, "features": features})
        labels.append({"id": number, "at": at + delay * SECONDS, "label": int(is_positive)})
    return predictions, labels


def failing(is_in, start, end=np.inf, recall=0.0):
    return lambda features, hour: recall if start <= hour < end and is_in(features) else 0.9


def play(engine, events, start, end, stride):
    """Feeds each event at its own time, and waits for the searches."""
    for hour in np.arange(start, end, stride):
        since, until = hour * SECONDS, min(hour + stride, end) * SECONDS
        engine.feed(*([e for e in own if since <= e["at"] < until] for own in events))
        engine.advance(until).evaluator.judge()
    return engine.commit()


def incidents_of(engine, check="max_recall_drop"):
    report = engine.report()
    described = describe_incidents(report, report.verdicts.incidents)
    return [each for each in described if each["check"] == check]
