"""`kill -9` at random moments, beside a running producer. `KILLS=200` makes it the long run.

The evaluations share their topics, and stand at different offsets. Each start takes either Kafka
client, unless `CLIENT=kafka-python` or `CLIENT=librdkafka` names one.
"""

import json
import os
import random
import threading
import time

from tests.sources import following
from tests.support import brute_force
from tests.support.programs import eventually
from tests.support.service import Service, running_service

KILLS = int(os.environ.get("KILLS", 8))
CLIENTS = [os.environ["CLIENT"]] if "CLIENT" in os.environ else following.CLIENTS
WAIT_US = 3_000_000


class Traffic(threading.Thread):
    """Labels come early, late, twice, corrected or never, on any partition."""

    def __init__(self, topics):
        super().__init__()
        self.topics, self.done = topics, threading.Event()
        self.sent = {topics.predictions: [], topics.labels: []}

    def run(self):
        chance, producer, at = random.Random(0), self.topics.broker.producer(), 0
        while not self.done.wait(0.02):
            for _ in range(20):
                at = max(at + 1, time.time_ns() // 1000)
                topic = chance.choice(list(self.sent))
                event = {"id": at // 4000 + chance.randrange(1500), "at": at}
                event |= {"score": chance.random(), "label": chance.randrange(2)}
                producer.produce(topic, json.dumps(event))
                self.sent[topic].append(event)
            producer.poll(0)
        assert producer.flush() == 0


def test_kills_and_a_later_replica_leave_the_counts_of_brute_force(topics, tmp_path):
    chance, traffic, timed = random.Random(0), Traffic(topics), {"time": "value.at"}
    settings = {"windows": ["all"], "label_wait": "3s", "max_lateness": "1m"}
    config = topics.config()
    config["kafka"] |= {"client": CLIENTS[0]}
    modes = {f"{mode}-{n}": mode for n in range(2) for mode in ("ignore", "negative")}
    config["evaluations"] = {
        name: topics.evaluation(predictions=timed, labels=timed, missing_label=mode, **settings)
        for name, mode in modes.items()
    }

    def some_of_them():
        """Those that sit a run out come back behind the others, each by its own distance."""
        names = chance.sample(sorted(modes), chance.randint(2, len(modes)))
        kafka = config["kafka"] | {"client": chance.choice(CLIENTS)}
        return {"kafka": kafka, "evaluations": {n: config["evaluations"][n] for n in names}}

    def check(service):
        scrape = service.scrape()
        for name, mode in modes.items():
            assert scrape.confusion(evaluation=name) == expected[mode]
            assert scrape.total("events_total", evaluation=name) == len(predictions) + len(labels)
            repeats = scrape.value("duplicate_events_total", evaluation=name, stream="predictions")
            assert repeats == duplicates > 0

    with Service(config, tmp_path / "first") as service:
        traffic.start()
        try:
            for left in reversed(range(KILLS)):
                if chance.random() < 0.7:
                    service.await_ready()
                time.sleep(chance.uniform(0, 1.6))
                assert service.process.poll() is None and traffic.is_alive()
                service.kill()
                service.configure(some_of_them() if left else config)
                service.start()
        finally:
            traffic.done.set()
            traffic.join()

        predictions, labels = traffic.sent.values()
        duplicates = len(predictions) - len(brute_force.without_duplicates(predictions, WAIT_US))
        expected = {
            mode: brute_force.confusion(brute_force.outcomes(predictions, labels, WAIT_US, mode))
            for mode in ("ignore", "negative")
        }
        eventually(lambda: check(service))
    with running_service(config, tmp_path / "second") as replica:
        # Its backlog grows with every kill.
        eventually(lambda: check(replica), timeout_s=90 + KILLS)
