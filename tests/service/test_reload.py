"""One process for many teams: reloads and faults reach only the evaluations that they concern."""

import json
import re
import resource
import shutil

from streameval.service import supervisor
from streameval.service.worker import Feeds
from streameval.sources.memory import MemorySource
from streameval.state.claims import Claims
from streameval.state.directory import evaluation_folder
from streameval.state.store import DATABASE
from tests.support.evaluating import config_of
from tests.support.programs import eventually, free_port
from tests.support.service import STREAMEVAL, Process, Service, running_service, streameval
from tests.support.topics import Topics, await_confusion


def up(service):
    return {s.labels["evaluation"]: s.value for s in service.scrape().series("evaluation_up")}


def damage(state_dir, evaluation):
    folder = evaluation_folder(state_dir, evaluation)
    folder.mkdir(parents=True)
    (folder / DATABASE).write_text("not a database")
    return folder


def test_sighup_adds_changes_and_removes_and_a_bad_file_changes_nothing(topics, tmp_path):
    config = topics.config()
    evaluations = config["evaluations"] = {n: topics.evaluation() for n in ("kept", "edit", "gone")}
    topics.predict(range(4))
    topics.label(range(2))
    with running_service(config, tmp_path) as service:
        await_confusion(service, (6, 0, 0, 0))
        del evaluations["gone"]
        evaluations["edit"]["threshold"] = 0.95
        evaluations["new"] = topics.evaluation(start_from="latest")
        service.configure(config)
        assert service.reload() == "reloaded: added new; changed edit; removed gone\n"
        service.await_ready()
        topics.label([2])
        await_confusion(service, (3, 0, 0, 0), evaluation="kept")
        await_confusion(service, (0, 0, 3, 0), evaluation="edit", threshold="0.95")
        eventually(lambda: service.scrape().total("events_total", evaluation="new") == 1)
        assert '"gone"' not in service.scrape().text

        evaluations["gone"] = topics.evaluation(predictions={"score": "value.["})
        service.configure(config)
        assert f"{service.config_file}: evaluations.gone.predictions.score" in service.reload()
        evaluations["gone"] = topics.evaluation()
        service.configure(config | {"http": {"listen": "127.0.0.1:1"}})
        assert "a change of http.listen needs a restart" in service.reload()
        assert service.scrape().value("config_last_reload_successful") == 0
        assert up(service) == {"kept": 1, "edit": 1, "new": 1}

        service.configure(config)
        assert service.reload() == "reloaded: added gone\n"
        scrape = await_confusion(service, (3, 0, 0, 0), evaluation="gone")
        assert scrape.value("config_last_reload_successful") == 1
        assert re.findall(r"kept: (\d+) events remembered", service.log) == ["0"]
        assert service.log.count("kept: reading") == 1
        assert service.stop() == 0


def test_watch_follows_a_config_map_and_logs_json(topics, tmp_path):
    address, mount = f"127.0.0.1:{free_port()}", tmp_path / "mount"
    base = topics.config() | {"http": {"listen": address}, "state_dir": str(tmp_path / "state")}

    def publish(version, **files):
        """As the kubelet does: a new folder, one link swapped, then a link for each new file."""
        (mount / version).mkdir(parents=True)
        for name, document in files.items():
            (mount / version / f"{name}.yaml").write_text(json.dumps(document))
        (mount / "..data_tmp").symlink_to(version)
        (mount / "..data_tmp").replace(mount / "..data")
        for link in (mount / f"{name}.yaml" for name in files):
            if not link.is_symlink():
                link.symlink_to(f"..data/{link.name}")

    publish("..1", base=base)
    command = [STREAMEVAL, "run", "--config", mount, "--watch", "--log-format", "json"]
    with Process(command, address, tmp_path) as service:
        service.await_ready()
        publish("..2", base=base, spam={"evaluations": {"spam": topics.evaluation()}})
        service.await_ready("?evaluation=spam")
        publish("..3", base=base, spam={"evaluations": {"fraud": topics.evaluation()}})
        eventually(lambda: service.scrape().value("config_last_reload_successful") == 0)
        assert "process_resident_memory_bytes" in {s.name for s in service.scrape().samples}
        assert service.stop() == 0
        service.start().await_ready("?evaluation=spam")
    entries = [json.loads(line) for line in service.log.splitlines()]
    assert {entry.get("evaluation") for entry in entries} == {None, "fraud", "spam"}
    errors = [entry["message"] for entry in entries if entry["level"] == "error"]
    assert ["spam.yaml: evaluations.fraud: already set" in error for error in errors] == [True] * 2


def test_a_fault_stays_in_its_evaluation(topics, tmp_path):
    lossy, config = Topics(topics.broker), topics.config()
    config["evaluations"] |= {"lossy": lossy.evaluation()}
    with running_service(config, tmp_path) as service:
        service.stop()
        lossy.predict(range(10), partition=0)
        lossy.label(range(10))
        lossy.broker.delete_records(lossy.predictions, before=7)
        damage(service.state_dir, "damaged")
        config["evaluations"] |= {
            "damaged": topics.evaluation(),
            "waiting": topics.evaluation(labels={"topic": f"{topics.labels}-missing"}),
        }
        service.configure(config)
        service.start()
        eventually(lambda: up(service) == {"fraud": 1, "lossy": 0, "damaged": 0, "waiting": 1})
        topics.predict([1])
        topics.label([1])
        scrape = await_confusion(service, (1, 0, 0, 0), evaluation="fraud")
        assert scrape.text.count('"lossy"') == 1, "a stopped evaluation exports no old numbers"
        probes = (
            "healthy",
            "ready?any",
            "ready?evaluation=fraud",
            "ready?evaluation=lossy",
            "ready",
        )
        assert [service.get(f"/-/{probe}")[0] for probe in probes] == [200, 200, 200, 503, 503]
        stopped = json.loads(service.get("/api/v1/evaluations")[1])["stopped"]
        assert [(each["name"], each["tags"]) for each in stopped] == [
            ("lossy", {}),
            ("damaged", {}),
        ]
        assert "on_data_loss" in stopped[0]["fault"] and stopped[0]["fault"] in service.log

        config["kafka"]["on_data_loss"] = "skip"
        service.configure(config)
        service.reload()
        await_confusion(service, (3, 0, 0, 0), evaluation="lossy")
        eventually(lambda: up(service) == {"fraud": 1, "lossy": 1, "damaged": 0, "waiting": 1})

        refused = streameval("reset", "--config", service.config_file, "fraud", "--yes")
        assert (refused.returncode, "is using the state of" in refused.stderr) == (1, True)
        assert streameval("reset", "-c", service.config_file, "damaged", "--yes").returncode == 0
        service.reload()
        await_confusion(service, (1, 0, 0, 0), evaluation="damaged")

        damage(service.state_dir, "last")
        service.configure(config | {"evaluations": {"last": topics.evaluation()}})
        service.reload()
        assert service.process.wait(60) == 1


def test_a_stopped_evaluation_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "RETRY_AFTER_S", 0)
    config = config_of()
    evaluations = dict.fromkeys(("sound", "mended"), config.evaluations["fraud"])
    folder = damage(tmp_path, "mended")
    feeds = Feeds(lambda _: lambda _, topics, *__, **___: MemorySource(topics))
    workers = supervisor.Supervisor(feeds, Claims(tmp_path))
    workers.apply(config.model_copy(update={"state_dir": tmp_path, "evaluations": evaluations}))
    eventually(lambda: "is damaged" in str(workers.statuses()[1].fault))
    shutil.rmtree(folder)
    eventually(lambda: workers.tend() or len(workers.reports()) == 2)
    assert [status.fault for status in workers.statuses()] == [None, None]
    workers.stop(60)


def test_the_limit_on_files_is_raised_and_named_when_it_is_the_cause(topics, tmp_path):
    def limited(soft, hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    config = topics.config()
    config["evaluations"] = {f"e{n}": topics.evaluation() for n in range(12)}
    with Service(config, tmp_path, preexec_fn=limited(32, 1000)) as service:
        service.await_ready()
    with Service(config, tmp_path, preexec_fn=limited(32, 32)) as service:
        eventually(lambda: "stopped: the process is at its limit of 32 open files" in service.log)
        assert "damaged" not in service.log
