"""The generated jobs on real Flink and Kafka, against `streameval run` on the same raw topics."""

import json
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from streameval.core.types import SECOND
from streameval.serving.catalogue import PREFIX, SECTIONS
from streameval.serving.catalogue.comparisons import COMPARISONS
from streameval.state.directory import evaluation_folder
from tests.flink.payments import Payments
from tests.flink.scenario import Scenario
from tests.flink.timelines import saved_cells
from tests.support.flink_cluster import Cluster
from tests.support.maven import MissingProgramError
from tests.support.programs import eventually, unavailable
from tests.support.service import Service, streameval

_PATIENCE_S = 300
_ABSENT = object()
_OF_CAUSES = ("causes", "explanation")
_LEFT_OUT = {m.name for section in SECTIONS for m in section.metrics if m.needs_events}
# These describe the process itself, or rest on a version's first prediction.
_OWN = {"window_end_timestamp_seconds", "consumer_lag_records", "evaluation_info"}
_OWN |= {"model_first_seen_timestamp_seconds", "check_cause_info"}
# A job's counts hold no ids, so its comparisons are unpaired. test_checks.py has those.
_OWN |= {metric.name for metric in COMPARISONS.metrics}
# Bounds are widened for groups of outcomes, which a job tells by their step and not their second.
_OWN |= {f"{r}_{end}" for r in ("recall", "precision") for end in ("lower", "upper", "sample_size")}


@dataclass
class Pipeline:
    scenario: Scenario
    payments: Payments
    cluster: Cluster
    single: Service
    reader: Service
    jobs: dict

    def script(self, *arguments):
        done = streameval("flink-sql", "--config", self.reader.config_file, *arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def await_clocks(self, service, past=0):
        def passed():
            time.sleep(0.5)
            return sum(end > past for end in clocks(service)) == len(self.jobs)

        eventually(passed, _PATIENCE_S)

    def produce(self, ids):
        self.scenario.produce(ids)
        self.payments.produce_more()

    def assert_alike(self, left_out=()):
        """In their gauges, timelines and incidents. `left_out` are parts of series' names."""
        produced_at = time.time()
        self.await_clocks(self.single, past=produced_at)
        self.await_clocks(self.reader, past=produced_at)
        expected = self.single.scrape()
        for name in self.jobs:
            window = "30d" if name == "payments" else "6h"
            assert min(expected.confusion("0.7", evaluation=name, window=window)) > 0

        def everything(service):
            found = _numbers(service.scrape(), _LEFT_OUT if service is self.single else set())
            for name in self.jobs:
                folder = evaluation_folder(service.state_dir, name)
                cells = saved_cells(folder, int(produced_at) * SECOND)
                assert cells
                found |= {f"{name} {cell}": sums for cell, sums in cells.items()}
            for number, incident in enumerate(incidents(service)):
                found |= {f"incident {number} {key}": value for key, value in incident.items()}
            return {k: v for k, v in found.items() if not any(part in k for part in left_out)}

        def equal():
            time.sleep(1)
            found, wanted = everything(self.reader), everything(self.single)
            differences = [
                f"{series}: {found.get(series)}, not {wanted.get(series)}"
                for series in sorted(found.keys() | wanted.keys())
                if not _same(found.get(series, _ABSENT), wanted.get(series, _ABSENT))
            ]
            assert not differences, "\n".join(differences[:60])

        eventually(equal, 30)


def incidents(service):
    found = json.loads(service.get("/api/v1/incidents?evaluation=payments")[1])["incidents"]
    # Causes are sought in a sample of the events, which a job does not send.
    found = [{k: v for k, v in each.items() if k not in _OF_CAUSES} for each in found]
    return sorted(found, key=lambda incident: incident["id"])


def clocks(service):
    """Each evaluation's watermark."""
    return [sample.value for sample in service.scrape().series("window_end_timestamp_seconds")]


def _same(found, wanted):
    if found is _ABSENT or wanted is _ABSENT:
        return False
    return found == wanted or found == pytest.approx(wanted, rel=1e-9, abs=1e-9, nan_ok=True)


def _numbers(scrape, left_out=frozenset()):
    return {
        f"{sample.name} {sample.labels}": sample.value
        for sample in scrape.samples
        if sample.name.startswith(PREFIX)
        and sample.name.removeprefix(PREFIX) not in _OWN | left_out
        # It takes single events to see that a label or a correction is late.
        and sample.labels.get("problem") != "labels_too_late"
    }


@pytest.fixture(scope="module")
def pipeline(broker, tmp_path_factory):
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(Cluster(slots=11, heap_mb=768))
        except MissingProgramError as error:
            unavailable(str(error))
        scenario, payments = Scenario(broker), Payments(broker)
        scenario.produce(ids=600)
        scenario.produce_blanks(3)
        payments.produce_history()
        raw = {"kafka": {"bootstrap_servers": broker.bootstrap_servers}}
        raw["evaluations"] = scenario.evaluations() | {"payments": payments.evaluation()}
        on_flink = raw | {"evaluations": {}}
        for name, settings in raw["evaluations"].items():
            topic = broker.create_topic(cleanup_policy="compact")
            flink = {"counts_topic": topic, "checkpoint_interval": "3s"}
            on_flink["evaluations"][name] = settings | {"flink": flink}

        single = stack.enter_context(Service(raw, tmp_path_factory.mktemp("single")))
        reader = stack.enter_context(Service(on_flink, tmp_path_factory.mktemp("reader")))
        running = Pipeline(scenario, payments, cluster, single, reader, {})
        jobs = cluster.submit("SET 'parallelism.default' = '2';\n" + running.script())
        running.jobs = dict(zip(raw["evaluations"], jobs, strict=True))
        cluster.start_task_manager()
        yield running


def test_gauges_timelines_and_incidents_equal_those_of_the_single_process(pipeline):
    pipeline.scenario.produce_oddities()
    pipeline.scenario.produce(ids=600)
    pipeline.assert_alike()

    seen = pipeline.single.scrape()
    assert seen.value("duplicate_events_total", evaluation="ignore", stream="predictions") > 0
    assert seen.value("corrected_labels_total", evaluation="negative") > 0
    assert seen.value("rejected_events_total", evaluation="it's joined", reason="late") > 0
    assert "scores_stuck" in {incident["check"] for incident in incidents(pipeline.reader)}


def test_a_killed_task_manager_holds_the_clock_and_changes_no_count(pipeline):
    cluster, job = pipeline.cluster, pipeline.jobs["ignore"]
    pipeline.await_clocks(pipeline.reader)
    pipeline.produce(ids=1000)
    cluster.kill_task_manager()
    killed_at = time.time()
    pipeline.produce(ids=300)

    pipeline.reader.kill()
    pipeline.reader.start()
    pipeline.await_clocks(pipeline.single, past=killed_at + 5)
    pipeline.await_clocks(pipeline.reader)
    assert max(clocks(pipeline.reader)) <= killed_at

    cluster.start_task_manager()
    pipeline.assert_alike()
    assert cluster.checkpoints(job)["restored"] > 0


def test_a_rescale_changes_no_count_and_records_deleted_meanwhile_are_missed(pipeline, broker):
    cluster, names, script = pipeline.cluster, ["negative", "payments"], ""
    pipeline.await_clocks(pipeline.reader)
    pipeline.produce(ids=300)
    for name in names:
        savepoint = cluster.stop_with_savepoint(pipeline.jobs[name])
        script += f"SET 'execution.state-recovery.path' = '{savepoint}';\n"
        script += pipeline.script("--evaluation", name)
    pipeline.produce(ids=300)
    pipeline.scenario.produce_blanks(8)
    broker.delete_records(pipeline.scenario.topics["blanks"], before=10)

    jobs = cluster.submit("SET 'parallelism.default' = '3';\n" + script)
    pipeline.jobs |= zip(names, jobs, strict=True)
    pipeline.assert_alike(left_out=("lost", "streameval_check"))
    scrape = pipeline.reader.scrape()
    assert scrape.value("lost_records_total", evaluation="negative") == 7
    assert scrape.total("problem", problem="records_lost") == 1
    for job in jobs:
        assert cluster.call(f"/jobs/{job}/checkpoints")["latest"]["restored"]["is_savepoint"]
        assert {vertex["parallelism"] for vertex in cluster.call(f"/jobs/{job}")["vertices"]} == {3}
