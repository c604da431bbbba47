"""The generated jobs on real Flink and Kafka, against `streameval run` on the same raw topics."""

import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from streameval.serving.catalogue import PREFIX, SECTIONS
from streameval.serving.catalogue.comparisons import COMPARISONS
from tests.flink.scenario import Scenario
from tests.support.flink_cluster import Cluster
from tests.support.maven import MissingProgramError
from tests.support.programs import eventually, unavailable
from tests.support.service import Service, running_service, streameval

_PATIENCE_S = 300
_LEFT_OUT = {m.name for section in SECTIONS for m in section.metrics if m.needs_events}
# These describe the process itself, or rest on a version's first prediction.
_OWN = {"window_end_timestamp_seconds", "consumer_lag_records", "evaluation_info"}
_OWN |= {"model_first_seen_timestamp_seconds"}
# A job's counts hold no ids, so its comparisons are unpaired. test_checks.py has those.
_OWN |= {metric.name for metric in COMPARISONS.metrics}
# Bounds are widened for groups of outcomes, which a job tells by their step and not their second.
_OWN |= {f"{r}_{end}" for r in ("recall", "precision") for end in ("lower", "upper", "sample_size")}


@dataclass
class Pipeline:
    scenario: Scenario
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

    def assert_equal_gauges(self):
        produced_at = time.time()
        self.await_clocks(self.single, past=produced_at)
        self.await_clocks(self.reader, past=produced_at)
        expected = self.single.scrape()
        for name in self.jobs:
            assert min(expected.confusion("0.7", evaluation=name, window="6h")) > 0
        wanted = _numbers(expected, _LEFT_OUT)

        def equal():
            time.sleep(1)
            found = _numbers(self.reader.scrape())
            differences = [
                f"{series}: {found.get(series)}, not {wanted.get(series)}"
                for series in sorted(found.keys() | wanted.keys())
                if not _same(found.get(series), wanted.get(series))
            ]
            assert not differences, "\n".join(differences[:60])

        eventually(equal, 30)


def clocks(service):
    """Each evaluation's watermark."""
    return [sample.value for sample in service.scrape().series("window_end_timestamp_seconds")]


def _same(found, wanted):
    if None in (found, wanted):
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
            cluster = stack.enter_context(Cluster(slots=8, heap_mb=768))
        except MissingProgramError as error:
            unavailable(str(error))
        scenario = Scenario(broker)
        scenario.produce(ids=600)
        raw = {"kafka": {"bootstrap_servers": broker.bootstrap_servers}}
        raw["evaluations"] = scenario.evaluations()
        on_flink = raw | {"evaluations": {}}
        for name, settings in raw["evaluations"].items():
            topic = broker.create_topic(cleanup_policy="compact")
            flink = {"counts_topic": topic, "checkpoint_interval": "3s"}
            on_flink["evaluations"][name] = settings | {"flink": flink}

        single = stack.enter_context(running_service(raw, tmp_path_factory.mktemp("single")))
        reader = stack.enter_context(running_service(on_flink, tmp_path_factory.mktemp("reader")))
        running = Pipeline(scenario, cluster, single, reader, {})
        jobs = cluster.submit("SET 'parallelism.default' = '2';\n" + running.script())
        running.jobs = dict(zip(raw["evaluations"], jobs, strict=True))
        cluster.start_task_manager()
        yield running


def test_gauges_equal_those_of_the_single_process(pipeline):
    pipeline.scenario.produce_oddities()
    pipeline.scenario.produce(ids=600)
    pipeline.assert_equal_gauges()

    seen = pipeline.single.scrape()
    assert seen.value("duplicate_events_total", evaluation="ignore", stream="predictions") > 0
    assert seen.value("corrected_labels_total", evaluation="negative") > 0
    assert seen.value("rejected_events_total", evaluation="it's joined", reason="late") > 0


def test_a_killed_task_manager_holds_the_clock_and_changes_no_count(pipeline):
    cluster, job = pipeline.cluster, pipeline.jobs["ignore"]
    pipeline.await_clocks(pipeline.reader)
    pipeline.scenario.produce(ids=1500)
    cluster.kill_task_manager()
    killed_at = time.time()
    pipeline.scenario.produce(ids=300)

    pipeline.reader.kill()
    pipeline.reader.start().await_ready()
    pipeline.await_clocks(pipeline.single, past=killed_at + 5)
    assert max(clocks(pipeline.reader)) <= killed_at

    cluster.start_task_manager()
    pipeline.assert_equal_gauges()
    assert cluster.checkpoints(job)["restored"] > 0


def test_a_rescale_from_a_savepoint_changes_no_count(pipeline):
    cluster, names, script = pipeline.cluster, ["ignore", "negative"], ""
    pipeline.await_clocks(pipeline.reader)
    pipeline.scenario.produce(ids=300)
    for name in names:
        savepoint = cluster.stop_with_savepoint(pipeline.jobs[name])
        script += f"SET 'execution.state-recovery.path' = '{savepoint}';\n"
        script += pipeline.script("--evaluation", name)
    pipeline.scenario.produce(ids=300)

    jobs = cluster.submit("SET 'parallelism.default' = '3';\n" + script)
    pipeline.jobs |= zip(names, jobs, strict=True)
    pipeline.assert_equal_gauges()
    for job in jobs:
        assert cluster.call(f"/jobs/{job}/checkpoints")["latest"]["restored"]["is_savepoint"]
        assert {vertex["parallelism"] for vertex in cluster.call(f"/jobs/{job}")["vertices"]} == {3}
