"""Thirty evaluations under load, of which three keep changing. `ROUNDS=20` is the long run."""

import json
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.service.test_reload import damage
from tests.support.programs import eventually
from tests.support.service import running_service

ROUNDS = int(os.environ.get("ROUNDS", 3))
STEADY = [f"team{n}" for n in range(27)]
_TRUE_POSITIVES = re.compile(r'^streameval_confusion\{evaluation="(\w+)".*cell="tp".* (\S+)$', re.M)


def true_positives(service):
    return {name: float(tp) for name, tp in _TRUE_POSITIVES.findall(service.get("/metrics")[1])}


def test_the_others_stay_exact_and_scraped_and_nothing_leaks(topics, tmp_path):
    config, done, used = topics.config(), threading.Event(), []
    plain = topics.evaluation(thresholds=[0.5])
    steady = dict.fromkeys(STEADY, plain)

    def produce():
        producer, sent = topics.broker.producer(), 1
        while not done.wait(0.1):
            for sent in range(sent + 1, sent + 11):  # noqa: B020
                producer.produce(topics.predictions, json.dumps({"id": sent, "score": 0.9}))
                producer.produce(topics.labels, json.dumps({"id": sent, "label": 1}))
            producer.poll(0)
        assert producer.flush() == 0
        return sent

    def scrape():
        before = true_positives(service)
        while not done.wait(0.2):
            now = true_positives(service)
            assert all(now[name] >= before[name] for name in [*STEADY, "edited"])
            assert service.get("/-/ready?evaluation=team0")[0] == 200
            before = now

    def play(turn):
        damage(service.state_dir, f"broken{turn}")
        changing = {f"added{turn}": plain, f"broken{turn}": plain}
        changing["edited"] = plain | {"windows": [f"{turn % 2 + 2}h"]}
        service.configure(config | {"evaluations": steady | changing | {"typo": {"windws": "1h"}}})
        assert "refused" in service.reload()
        service.configure(config | {"evaluations": steady | changing})
        assert "changed edited" in service.reload()
        service.await_ready(f"?evaluation=added{turn}&evaluation=edited")
        eventually(lambda: f"broken{turn}: stopped" in service.log)

    # With a step that is over, the judges make their tables at once, and not in some later round.
    a_minute_ago = [time.time_ns() // 10**6 - 60_000]
    topics.predict([1], timestamps_ms=a_minute_ago)
    topics.label([1], timestamps_ms=a_minute_ago)
    config["evaluations"] = {"team0": plain}
    with running_service(config, tmp_path) as service, ThreadPoolExecutor() as pool:
        process = psutil.Process(service.process.pid)
        threads, files = process.num_threads(), process.num_fds()
        service.configure(config | {"evaluations": steady | {"edited": plain}})
        service.reload()
        eventually(lambda: len(true_positives(service)) == 28)
        service.await_ready()
        producing, scraping = pool.submit(produce), pool.submit(scrape)
        try:
            for turn in range(ROUNDS):
                play(turn)
                memory = process.memory_info()
                used.append((process.num_threads(), process.num_fds(), memory.rss - memory.shared))
        finally:
            done.set()
        scraping.result()
        running = [*STEADY, "edited", f"added{ROUNDS - 1}"]
        eventually(lambda: true_positives(service) == dict.fromkeys(running, producing.result()))
        print("threads, files and bytes after each round:", *used, sep="\n")

        # Merges come and go, so leaks are looked for where it began. The margin is for one
        # evaluation's merges, and for the client that publishes offsets.
        service.configure(config)
        service.reload()
        eventually(lambda: process.num_threads() <= threads + 3 and process.num_fds() <= files + 10)
    assert used[-1][2] <= 1.25 * used[ROUNDS // 2][2]
