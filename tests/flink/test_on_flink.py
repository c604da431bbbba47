"""The generated jobs on real Flink and Kafka, against `streameval run` on the same raw topics."""

import json
import re
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from streameval.core.causes.patrol import SEPARATOR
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

_PATIENCE_S = 400
_ABSENT = object()
_OF_VERDICTS = ("check", "measured", "lost_records")
_OF_CAUSES = ("finding", "causes", "explanation")
_LEFT_OUT = {m.name for section in SECTIONS for m in section.metrics if m.needs_events}
# These describe the process itself, or rest on a version's first prediction.
_OWN = {"window_end_timestamp_seconds", "consumer_lag_records", "evaluation_info"}
_OWN |= {"model_first_seen_timestamp_seconds", "check_cause_info"}
# A job's counts hold no ids, so its comparisons are unpaired. test_checks.py has those.
_OWN |= {metric.name for metric in COMPARISONS.metrics}
# Bounds are widened for groups of outcomes, which a job tells by their step and not their second.
# The payments come singly, so theirs are compared, but a large amount can pass for a group.
_RATES, _ENDS = ("recall", "precision"), ("lower", "upper")
_BOUNDS = {f"{rate}_{end}" for rate in _RATES for end in (*_ENDS, "sample_size")}
_OWN |= {f"amount_{rate}_{end}" for rate in _RATES for end in _ENDS}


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
            self.cluster.require_running(self.jobs.values())
            return sum(end > past for end in clocks(service)) == len(self.jobs)

        eventually(passed, _PATIENCE_S)

    def produce(self, ids):
        self.scenario.produce(ids)
        self.payments.produce_more()

    def assert_alike(self, has_lost=None):
        """In gauges, timelines, incidents and export, but for the verdicts of `has_lost`."""
        produced_at = time.time()
        for service in (self.single, self.reader):
            self.await_clocks(service, past=max(produced_at, self.payments.judged_at))
        expected = self.single.scrape()
        for name in self.jobs:
            window = "30d" if name == "payments" else "6h"
            assert min(expected.confusion("0.7", evaluation=name, window=window)) > 0

        def everything(service):
            left_out = _LEFT_OUT if service is self.single else set()
            found = _numbers(service.scrape(), left_out, has_lost)
            for name in self.jobs:
                folder = evaluation_folder(service.state_dir, name)
                cells = saved_cells(folder, int(produced_at) * SECOND)
                assert cells
                found |= {f"{name} {cell}": sums for cell, sums in cells.items()}
            for number, incident in enumerate(incidents(service)):
                found |= {f"incident {number} {key}": value for key, value in incident.items()}
            for row in exported(service, int(produced_at)):
                place = f"export {row['start']} {row['country']}"
                found |= {f"{place} {column}": value for column, value in row.items()}
            return found

        def equal():
            time.sleep(1)
            found, wanted = everything(self.reader), everything(self.single)
            differences = [
                f"{series}: {found.get(series)}, not {wanted.get(series)}"
                for series in sorted(found.keys() | wanted.keys())
                if not _same(series, found.get(series, _ABSENT), wanted.get(series, _ABSENT))
            ]
            assert not differences, "\n".join(differences[:60])

        eventually(equal)


def incidents(service):
    found = json.loads(service.get("/api/v1/incidents?evaluation=payments")[1])["incidents"]
    # Causes and slices are sought in a sample of the events, which a job does not send.
    found = [each for each in found if not _is_of_a_slice(each)]
    found = [{k: v for k, v in each.items() if k not in _OF_CAUSES} for each in found]
    return sorted(found, key=lambda incident: incident["id"])


def _is_of_a_slice(named):
    return SEPARATOR in (named.get("segment") or "")


def exported(service, now):
    until = now - now % 86_400
    query = f"evaluation=payments&step=week&by=country&from={until - 80 * 86_400}&to={until}"
    rows = json.loads(service.get(f"/api/v1/timeline?{query}")[1])["rows"]
    assert rows
    return rows


def clocks(service):
    """Each evaluation's watermark."""
    # Parsing whole scrapes this often would take the cores from Flink.
    lines = re.findall(rf"^{PREFIX}window_end_\w+{{.*}} (.*)$", service.get("/metrics")[1], re.M)
    return [*map(float, lines)]


def _same(series, found, wanted):
    if not isinstance(wanted, float | list):
        return found == wanted
    # These grow over days, and the watermarks are some seconds apart.
    is_growing = "fill_ratio {'evaluation': 'payments'" in series or series.endswith("matured")
    slack = 1e-3 if is_growing else 1e-9
    return found == pytest.approx(wanted, rel=1e-9, abs=slack, nan_ok=True)


def _numbers(scrape, left_out, has_lost):
    def is_compared(name, labels):
        evaluation, problem = labels.get("evaluation"), labels.get("problem")
        is_of_loss = name.startswith(_OF_VERDICTS) or problem == "records_lost"
        return not (
            name in _OWN | left_out
            or _is_of_a_slice(labels)
            or (name in _BOUNDS and evaluation != "payments")
            or (is_of_loss and has_lost and evaluation == has_lost)
            # It takes single events to see that a label or a correction is late.
            or problem == "labels_too_late"
        )

    return {
        f"{sample.name} {sample.labels}": sample.value
        for sample in scrape.samples
        if sample.name.startswith(PREFIX)
        and is_compared(sample.name.removeprefix(PREFIX), sample.labels)
    }


@pytest.fixture(scope="module")
def pipeline(broker, tmp_path_factory):
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(Cluster(slots=9, heap_mb=768, managed_mb=576))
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
    # Without a watermark, the oldest of the oddities would not be late.
    pipeline.await_clocks(pipeline.single, past=time.time() - 60)
    pipeline.scenario.produce_oddities()
    pipeline.scenario.produce(ids=600)
    pipeline.assert_alike()

    seen = pipeline.single.scrape()
    assert seen.value("duplicate_events_total", evaluation="ignore", stream="predictions") > 0
    assert seen.value("corrected_labels_total", evaluation="negative") > 0
    assert seen.value("rejected_events_total", evaluation="it's joined", reason="late") > 0
    checks = {incident["check"] for incident in incidents(pipeline.reader)}
    assert checks >= {"scores_stuck", "max_flag_rate_change", "max_recall_drop"}


def test_a_rescale_changes_no_count(pipeline):
    cluster = pipeline.cluster
    pipeline.await_clocks(pipeline.reader)
    pipeline.produce(ids=100)
    savepoint = cluster.stop_with_savepoint(pipeline.jobs["payments"])
    pipeline.produce(ids=100)

    script = f"SET 'execution.state-recovery.path' = '{savepoint}';\n"
    script += "SET 'parallelism.default' = '3';\n" + pipeline.script("--evaluation", "payments")
    (job,) = cluster.submit(script)
    pipeline.jobs["payments"] = job
    pipeline.assert_alike()
    assert cluster.call(f"/jobs/{job}/checkpoints")["latest"]["restored"]["is_savepoint"]
    tasks = cluster.call(f"/jobs/{job}")["vertices"]
    assert {task["parallelism"] for task in tasks if "ticks" not in task["name"]} == {3}
    # An outage is told from the seconds that the job has not ticked for.
    assert {task["parallelism"] for task in tasks if "ticks" in task["name"]} == {1}


def test_a_killed_task_manager_changes_no_count_and_deleted_records_are_missed(pipeline, broker):
    cluster = pipeline.cluster
    pipeline.await_clocks(pipeline.reader)
    pipeline.produce(ids=1000)
    cluster.kill_task_manager()
    killed_at = time.time()
    pipeline.produce(ids=300)
    pipeline.scenario.produce_blanks(8)

    pipeline.reader.kill()
    pipeline.reader.start()
    pipeline.await_clocks(pipeline.single, past=time.time() + 5)
    pipeline.await_clocks(pipeline.reader)
    assert max(clocks(pipeline.reader)) <= killed_at
    # The single process has read them by now.
    broker.delete_records(pipeline.scenario.topics["blanks"], before=10)

    cluster.start_task_manager()
    pipeline.assert_alike(has_lost="negative")
    assert all(cluster.checkpoints(job)["restored"] for job in pipeline.jobs.values())
    scrape = pipeline.reader.scrape()
    assert scrape.value("lost_records_total", evaluation="negative") == 7
    assert scrape.value("problem", evaluation="negative", problem="records_lost") == 1
