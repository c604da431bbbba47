"""A model with varied scores and both classes, whose faults a test chooses hour by hour."""

import itertools
import random

from tests.support.evaluating import Engine

HOUR = 3600
MAPPED = {"model": "value.model", "version": "value.version", "segments": {"shop": "value.shop"}}
_IDS = itertools.count()


def cases(start, end, per_hour=1200, *, recall=0.9, precision=0.9, stuck_at=None, **fields):
    """Between two times in seconds. A fifth are positives, and each has its label in it."""
    chance = random.Random(f"{start} {fields}")
    false_alarms = recall * (1 - precision) / precision / 4
    for n in range(round((end - start) / HOUR * per_hour)):
        label = chance.random() < 0.2
        is_flagged = chance.random() < (recall if label else false_alarms)
        score = chance.uniform(0.01, 0.49) + 0.5 * is_flagged if stuck_at is None else stuck_at
        at = start + n * HOUR / per_hour
        event = {"id": next(_IDS), "at": at, "score": score, "label": label, "amount": 1 + n % 7}
        yield event | {"model": "xgb", "version": "1", "shop": "ab"[n % 2]} | fields


class Screening(Engine):
    def __init__(self, folder, **settings):
        super().__init__(folder, **{"predictions": MAPPED, "windows": ["5m", "1d"]} | settings)
        self.hour = 0

    def play(self, hours, *, labelled=True, **fault):
        """The report after that many more hours."""
        start, self.hour = self.hour, self.hour + hours
        events = [*cases(start * HOUR, self.hour * HOUR, **fault)]
        self.feed(events, events if labelled else ())
        return self.advance(self.hour * HOUR).commit().report()
