"""Three evaluations, and seeded events for them that try every counting rule."""

import json
import math
import random
import time
from datetime import UTC, datetime, timedelta, timezone

from streameval.core.types import HOUR, MINUTE
from tests.flink.oddities import odd_records

WAIT = 2 * HOUR
HOSTILE = "x'); DROP TABLE counts; --\n/* \\ \"é中"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Events are whole hours and about ten minutes old. So a wrong outcome time changes a window, but
# for 45 minutes none is at an edge, where it would matter whose watermark is ahead.
_MARGIN = 10 * MINUTE
_GAPS = [0, 0, 1000, HOUR, HOUR, WAIT - 1000, WAIT, WAIT + 1, WAIT + 1000]
_OFF_GRID = 0.123456789
_LABELS = [1, 0, True, False, " YES ", "no", "1.0", 0.0, "NULL", "None", "none"]
_WEIGHTS = [1, 1, 2.5, "4", 0.1] * 5 + [0, -1, None]


class Scenario:
    def __init__(self, broker):
        self._broker, self._random = broker, random.Random(8)
        self._anchor, self._ids = time.time_ns() // 10**9 * 10**6 - _MARGIN, 0
        self._partitions = {"scores": 3, "more_scores": 1, "labels": 2, "joined": 2}
        self.topics = {name: broker.create_topic(n) for name, n in self._partitions.items()}
        self.topics["blanks"] = broker.create_topic()
        self._held_back = []

    def evaluations(self):
        scores = {
            "topic": [self.topics["scores"], self.topics["more_scores"]],
            "score": "value.scores[1]",
            "model": 'headers."model-name"',
            "version": "value.version",
            "where": "value.type != 'shadow' && topic != 'none'",
        }
        segments = {"country": 'value."the user".country', HOSTILE: "value.version"}
        labels = {"topic": self.topics["labels"]}
        joined = {"topic": self.topics["joined"], "id": ["key.shop", "key.order"]}
        joined |= {"label": "value.label", "time": "value.at"}
        joined["segments"] = {"case": "value.case", "name": "value.name"}
        joined["segments"]["both"] = ["key.shop", "value.absent"]
        joined["segments"]["range"] = "bucket(value.name, `[-3, 17.5, 1000]`)"
        joined["segments"]["is"] = ["value.name == `17`", "value.name == '017'"]
        joined["segments"]["order"] = "if(`17` < value.name, 'above', value.name || `null`)"
        joined |= {"where": "!(value.skip > `0`) && value.skip != `true`"}
        joined |= {"threshold": "value.cut", "amount": "value.score", "weight": "value.weight"}
        weighted = {"time": "value.at", "weight": "value.weight"}
        own = {
            "ignore": {
                "predictions": scores | weighted | {"segments": segments, "decision": "value.did"},
                "labels": labels | weighted,
                "threshold": {"b": _OFF_GRID, "a@1.0": 0.7},
            },
            "negative": {
                "predictions": scores | {"topic": [*scores["topic"], self.topics["blanks"]]},
                "labels": labels,
                "missing_label": "negative",
                "positive": [1, True, "yes", HOSTILE],
                "positive_when": ">=",
                "thresholds": [0.007, _OFF_GRID, 0.3, 1 / 3, 0.7],
            },
            "it's joined": {"predictions": joined, "score_range": [-5, 7.5]},
        }
        shared = {"label_wait": "2h", "max_lateness": "1w", "windows": ["1h", "3h", "6h", "all"]}
        return {name: shared | settings for name, settings in own.items()}

    def produce(self, ids):
        """Events of new ids. A third are kept for the next call, so that they cross whatever
        happens in between: labels come before their predictions, and corrections long after."""
        records = [record for _ in range(ids) for record in self._records_of_one_id()]
        records = [record for record in records if record[-1] * 1000 <= self._anchor]
        self._random.shuffle(records)
        kept = len(records) // 3
        records, self._held_back = self._held_back + records[kept:], records[:kept]
        for topic, partitions in self._partitions.items():
            parts = [[] for _ in range(partitions)]
            for record in (record[1:] for record in records if record[0] == topic):
                self._random.choice(parts).append(record)
            for partition, part in enumerate(parts):
                self._send(topic, partition, part)

    def produce_oddities(self):
        now = time.time_ns() // 10**6
        values = enumerate(odd_records(self._anchor))
        keyed = [(value, json.dumps({"shop": "odd", "order": n}), None, now) for n, value in values]
        self._send("joined", 0, keyed)

    def produce_blanks(self, count):
        """Records that are no events, so that losing them changes no count."""
        self._broker.produce(self.topics["blanks"], [b" "] * count)

    def _send(self, topic, partition, records):
        if records:
            values, keys, headers, times = zip(*records, strict=True)
            columns = {"keys": keys, "headers": headers, "timestamps_ms": times}
            self._broker.produce(self.topics[topic], values, partition=partition, **columns)

    def _records_of_one_id(self):
        pick = self._random.choice
        self._ids += 1
        number = self._ids
        ids = pick([[f"id-{number}"], [number, float(number), str(number), f"{number}.0"]])
        start = self._anchor - pick(range(11)) * HOUR - pick(range(10, 180_000)) * 1000

        at = start
        for _ in range(pick([0, 1, 1, 1, 2, 3])):
            value = {
                "id": pick(ids),
                "at": self._spelled(at),
                "scores": [0, self._score()],
                "version": pick([1, 1.0, "1", None, "1.0"]),
                "the user": {"country": pick(["de", "fr", "", None, 7, HOSTILE])},
                "type": pick(["live"] * 9 + ["shadow", None]),
                "did": pick([1, 0, True, "No", 1.0, 0, 0, None, "later"]),
                "weight": pick(_WEIGHTS),
            }
            headers = [("model-name", pick(["a", "a", "b"]))]
            yield pick(["scores", "scores", "more_scores"]), value, None, headers, at // 1000
            key = json.dumps({"shop": "s", "order": pick(ids)})
            value = {"score": round(self._random.uniform(-5.2, 7.7), 2), "label": pick(_LABELS)}
            value |= {"cut": pick([0, 0, "1.5", value["score"], None, 9]), "weight": pick(_WEIGHTS)}
            value["skip"] = pick([None] * 9 + [0, -1, 0.5, True, False, "1", [1]])
            yield "joined", value | {"at": at}, key, None, at // 1000
            at += pick(_GAPS)
        for _ in range(pick([0, 1, 1, 2, 3])):
            at = start + pick([1, -1]) * pick(_GAPS)
            label = pick([*_LABELS, HOSTILE])
            value = {
                "id": pick(ids),
                "at": self._spelled(at),
                "label": label,
                "weight": pick(_WEIGHTS),
            }
            yield "labels", value, None, None, at // 1000

    def _score(self):
        """Often exactly on an edge, or one float64 beside it."""
        pick, share = self._random.choice, self._random.random()
        edge = pick([0.5, 0.3, 0.7, 0.007, _OFF_GRID, 1 / 3, round(share, 3), 3e-9, 1 - 1e-15])
        near = [edge, math.nextafter(edge, 0), math.nextafter(edge, 1), str(edge)]
        return pick([*near, share, share**20, 1 - share**20, pick([0, 1])])

    def _spelled(self, at):
        moment = _EPOCH + timedelta(microseconds=at)
        zone = timezone(timedelta(minutes=self._random.choice([0, 330, -210])))
        spellings = [at, at * 1000, str(at), at / 10**6, moment.astimezone(zone).isoformat()]
        return self._random.choice([*spellings, f"{moment:%F %T.%f}", f"{moment:%FT%T.%f}999Z"])
