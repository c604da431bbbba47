"""The files and topics that the manual's examples name."""

import csv
import json
import random
import time
from datetime import UTC, datetime

CASES = 600
QUEUES = ("billing", "login", "other")
_MARCH = datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def cases(start, seconds):
    """Of a model with a recall near 0.9, and of a challenger that is clearly better."""
    chance = random.Random(0)
    for number in range(CASES):
        label = number % 2
        is_flagged = label if chance.random() < 0.9 else 1 - label
        score = round(0.55 * is_flagged + 0.45 * chance.random(), 3)
        yield {
            "id": f"case-{number}",
            "time": start + number * seconds / CASES,
            "label": label,
            "score": score,
            "champion": score,
            "challenger": 0.1 + 0.8 * label,
            "action": "block" if is_flagged else "allow",
            "amount": chance.randint(1, 500),
            "country": chance.choice(["BR", "DE"]),
        }


def streams(made):
    keys = {"predictions": ("id", "time", "score", "country"), "labels": ("id", "time", "label")}
    return {
        topic: [{key: case[key] for key in own} for case in made] for topic, own in keys.items()
    }


def fill_topics(broker):
    for topic, values in streams([*cases(time.time() - 120, 100)]).items():
        broker.produce(broker.create_topic(name=topic), values)


def write_files(folder):
    made = [*cases(_MARCH, 5 * 86_400)]
    dumped = []
    for topic, values in streams(made).items():
        _write_lines(folder / f"{topic}.jsonl", values)
        dumped += [
            {"topic": topic, "partition": 0, "offset": n, "ts": int(value["time"] * 1000)}
            | {"key": None, "payload": json.dumps(value)}
            for n, value in enumerate(values)
        ]
    _write_lines(folder / "dump.jsonl", dumped)
    _write_table(folder / "scores.csv", made)
    tickets = [
        {name: 0.8 if name == said else 0.1 for name in QUEUES} | {"predicted": said, "queue": true}
        for said in QUEUES
        for true in (*QUEUES, said, said)
    ]
    _write_table(folder / "tickets.csv", tickets)
    posts = [{"scores": {"spam": 0.9, "hate": 0.2}, "violations": v} for v in (["spam"], ["hate"])]
    _write_lines(folder / "posts.jsonl", posts)


def _write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))


def _write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
