"""What an operator sees when Kafka or the machine fails. tests/sources has each Kafka fault."""

import os
import resource
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from streameval.service import worker
from streameval.service.supervisor import Supervisor
from streameval.serving.app import create_app
from streameval.serving.server import listening
from streameval.sources.memory import MemorySource
from streameval.state.claims import Claims
from tests.support.evaluating import config_of
from tests.support.programs import eventually
from tests.support.service import Service, fetch, running_service
from tests.support.topics import Topics, await_confusion

YEAR = 365 * 86400
OUTAGE_S = int(os.environ.get("OUTAGE_S", 3))


def test_while_kafka_is_away_t_stands_still_and_metrics_answer(private_broker, tmp_path):
    topics = Topics(private_broker)
    topics.predict([1, 2])
    topics.label([1])
    with running_service(topics.config(), tmp_path) as service:
        await_confusion(service, (1, 0, 0, 0))
        private_broker.kill()
        eventually(lambda: service.scrape().value("source_up") == 0)
        stopped_at = service.scrape().value("window_end_timestamp_seconds")
        assert service.stop() == 0

        address = private_broker.bootstrap_servers
        service.start()
        eventually(lambda: address in service.get("/-/ready")[1])
        assert (service.get("/-/ready")[0], service.get("/-/healthy")[0]) == (503, 200)
        assert address in service.log
        scrape = await_confusion(service, (1, 0, 0, 0))
        assert scrape.value("window_end_timestamp_seconds") == stopped_at

        private_broker.start()
        topics.label([2])
        assert await_confusion(service, (2, 0, 0, 0)).value("source_up") == 1


def test_both_clients_sit_out_an_outage_and_go_on(private_broker, tmp_path):
    topics = Topics(private_broker)
    topics.predict([1, 2])
    topics.label([1])
    with ExitStack() as stack:
        services = []
        for client in ("kafka-python", "librdkafka"):
            (folder := tmp_path / client).mkdir()
            config = topics.config(kafka={"client": client})
            services.append(stack.enter_context(running_service(config, folder)))
            await_confusion(services[-1], (1, 0, 0, 0))

        def each(metric):
            return [service.scrape().value(metric) for service in services]

        private_broker.kill()
        eventually(lambda: each("source_up") == [0, 0])
        stopped_at = each("window_end_timestamp_seconds")
        for _ in range(OUTAGE_S):
            time.sleep(1)
            assert each("source_up") == [0, 0]
            assert each("window_end_timestamp_seconds") == stopped_at
            assert [service.get("/-/healthy")[0] for service in services] == [200, 200]

        private_broker.start()
        topics.label([2])
        for service in services:
            await_confusion(service, (2, 0, 0, 0))
        eventually(lambda: each("source_up") == [1, 1])


def test_lost_records_stop_the_service_unless_it_may_skip_them(topics, tmp_path):
    with running_service(topics.config(), tmp_path) as service:
        service.stop()
        topics.predict(range(10), partition=0)
        topics.label(range(10))
        topics.broker.delete_records(topics.predictions, before=7)
        assert service.start().process.wait(90) == 1
        assert "on_data_loss" in service.log

        service.configure(topics.config(kafka={"on_data_loss": "skip"}))
        assert await_confusion(service.start(), (3, 0, 0, 0)).value("lost_records_total") == 7


@pytest.mark.skipif(sys.platform != "linux", reason="limits a running process")
def test_a_failed_write_stops_the_service_with_the_last_commit_intact(topics, tmp_path):
    topics.predict(range(2000))
    with running_service(topics.config(), tmp_path) as service:
        eventually(lambda: service.scrape().value("pending_predictions") == 2000)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (8192, 8192))
        topics.label(range(2000))
        assert service.process.wait(60) == 1
        assert "The last commit is intact" in service.log
        assert "Traceback" not in service.log
        scrape = await_confusion(service.start(), (2000, 0, 0, 0))
        assert scrape.total("events_total") == 4000


def test_a_jump_of_the_wall_clock_does_not_wipe_the_state(topics, tmp_path):
    def shift_clock(seconds):
        (tmp_path / "draft").write_text(str(seconds))
        (tmp_path / "draft").replace(tmp_path / "shift")

    def await_skew(seconds):
        eventually(lambda: abs(service.scrape().value("clock_skew_seconds") - seconds) < 600)
        eventually(lambda: service.get("/-/ready")[0] == 200)
        assert service.scrape().value("window_end_timestamp_seconds") < time.time()

    shift_clock(0)
    topics.predict(range(3))
    program = (sys.executable, "-m", "tests.support.shifted_clock")
    environment = os.environ | {"CLOCK_SHIFT": str(tmp_path / "shift")}
    with Service(topics.config(), tmp_path, program, env=environment) as service:
        service.await_ready()
        for labelled, jump in enumerate((-YEAR, YEAR), 1):
            shift_clock(jump)
            await_skew(jump)
            topics.label([labelled])
            await_confusion(service, (labelled, 0, 0, 0))
        service.stop()

        service.start()
        await_skew(YEAR)
        topics.label([0])
        await_confusion(service, (3, 0, 0, 0))
        service.stop()

        shift_clock(-YEAR)
        assert service.start().process.wait(60) == 1
        assert "behind the last commit" in service.log


def test_a_stuck_loop_fails_the_health_probe(tmp_path, monkeypatch):
    class Hanging(MemorySource):
        def poll(self, timeout_s, max_records):
            moving.wait()
            return super().poll(timeout_s, max_records)

    monkeypatch.setattr(worker, "STUCK_AFTER_S", 2)
    moving, config = threading.Event(), config_of()
    http = config.http.model_copy(update={"listen": "127.0.0.1:0"})
    feeds = worker.Feeds(lambda _: lambda _, topics, *__, **___: Hanging(topics))
    supervisor = Supervisor(feeds, Claims(tmp_path))
    with listening(create_app(supervisor, http), http) as url:
        assert fetch(f"{url}/-/ready") == (503, "starting\n")
        supervisor.apply(config.model_copy(update={"state_dir": tmp_path}))
        eventually(lambda: fetch(f"{url}/-/healthy")[0] == 503)
        assert fetch(f"{url}/metrics")[0] == 200
        assert fetch(f"{url}/-/healthy?any")[0] == 503, "it is the only one"

        supervisor.apply(config_of(threshold=0.7).model_copy(update={"state_dir": tmp_path}))
        assert fetch(f"{url}/-/healthy")[0] == 503, "an edit must not hide it"
        moving.set()
        eventually(lambda: fetch(f"{url}/-/healthy")[0] == 200)
    supervisor.stop(60)
