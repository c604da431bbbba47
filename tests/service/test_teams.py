"""One team's mistake, damage or removal, on real Kafka."""

import json
import tarfile
from urllib.request import Request

import pytest

from streameval.state.directory import evaluation_folder
from tests.deploy.promtool import RULES
from tests.support.heavy import Heavy
from tests.support.programs import eventually
from tests.support.prometheus import running_prometheus
from tests.support.service import Service, fetch, streameval
from tests.support.topics import await_confusion


class Teams(Service):
    """`streameval run` on a folder, with a file for the platform and one for each evaluation."""

    def __init__(self, topics, folder):
        super().__init__({"kafka": topics.config()["kafka"]}, folder, umask=0o022)
        self.topics, self.config = topics, folder / "config"
        self.config.mkdir()
        self.config_file.rename(self.config / "platform.yaml")
        self.command[-1] = str(self.config)

    def write(self, name, **settings):
        evaluations = {name: self.topics.evaluation(**settings)}
        (self.config / f"{name}.yaml").write_text(json.dumps({"evaluations": evaluations}))

    def run(self, command, *arguments):
        return streameval(command, "--config", self.config, *arguments, umask=0o022)

    def on_disk(self, name):
        return b"".join(f.read_bytes() for f in evaluation_folder(self.state_dir, name).iterdir())


@pytest.fixture
def teams(topics, tmp_path):
    teams = Teams(topics, tmp_path)
    for name in ("ads", "fraud"):
        teams.write(name, examples=5)
    topics.predict(["customer-1", "customer-2"], score=0.1)
    topics.label(["customer-1", "customer-2"])
    with teams:
        await_confusion(teams.await_ready(), (0, 0, 4, 0))
        yield teams


def test_an_unclosed_brace_stops_nobody(teams, tmp_path):
    teams.stop()
    for name in ("ads", "new"):
        (teams.config / f"{name}.yaml").write_text("evaluations: {oops: {\n")
    teams.write("fraud", threshold=0.05)
    teams.start().await_ready()
    await_confusion(teams, (0, 0, 2, 0), evaluation="ads")
    scrape = await_confusion(teams, (2, 0, 0, 0), evaluation="fraud", threshold="0.05")
    valid = {each.labels["file"]: each.value for each in scrape.series("config_file_valid")}
    assert valid == {"ads.yaml": 0, "new.yaml": 0, "fraud.yaml": 1, "platform.yaml": 1}
    refused = json.loads(teams.get("/api/v1/evaluations")[1])["refused_files"]
    assert [each["name"] for each in refused] == ["ads.yaml", "new.yaml"]

    (teams.config / "fraud.yaml").unlink()
    assert teams.reload().startswith("reloaded: removed fraud; refused: ads.yaml runs as")
    eventually(lambda: '"fraud"' not in teams.scrape().text)
    assert teams.run("check").returncode == 2
    assert teams.run("backup", tmp_path / "all.tar").returncode == 0
    assert teams.run("reset", "fraud", "--yes").returncode == 0
    assert teams.run("restore", tmp_path / "all.tar", "--evaluation", "fraud").returncode == 0
    teams.write("fraud", start_from="latest")
    teams.reload()
    await_confusion(teams, (0, 0, 2, 0), evaluation="fraud", threshold="0.5")


def test_a_backup_saves_the_others_beside_a_flipped_byte(teams, tmp_path):
    teams.stop()
    file, archive = next(teams.state_dir.glob("ads-*/*.events")), tmp_path / "all.tar"
    file.write_bytes(bytes([(data := file.read_bytes())[0] ^ 1]) + data[1:])
    done = teams.run("backup", archive)
    assert (done.returncode, "Saved fraud-" in done.stdout) == (1, True)
    assert "ads-" in done.stderr and "damaged" in done.stderr
    with tarfile.open(archive) as tar:
        assert {name.partition("-")[0] for name in tar.getnames()} == {"fraud"}
    assert teams.run("backup", archive, "--evaluation", "fraud").returncode == 0
    assert teams.run("backup", archive, "--evaluation", "fruad").returncode == 2


def test_ids_are_private_and_leave_the_files_once_deleted(teams, tmp_path):
    archive = tmp_path / "all.tar"
    assert b"customer-1" in teams.on_disk("fraud") and b"customer-2" in teams.on_disk("ads")
    examples = f"{teams.url}/api/v1/examples"
    assert "customer-1" in fetch(examples)[1]
    assert fetch(Request(examples, headers={"Host": "other.example"}))[0] == 403

    (teams.config / "ads.yaml").unlink()
    assert teams.run("backup", archive, "--evaluation", "ads").returncode == 0
    assert b"customer" not in archive.read_bytes()
    paths = [archive, teams.state_dir, *teams.state_dir.rglob("*")]
    assert [path for path in paths if path.exists() and path.stat().st_mode & 0o77] == []

    teams.reload()
    eventually(lambda: b"customer" not in teams.on_disk("ads"))
    teams.topics.label(["customer-1"], label=0)
    eventually(lambda: b"customer-1" not in teams.on_disk("fraud"), timeout_s=60)
    assert b"customer-2" in teams.on_disk("fraud")


def test_the_alert_of_a_removed_evaluation_ends_and_another_s_outlasts_a_restart(teams, tmp_path):
    for name in ("ads", "fraud"):
        teams.write(name, alerts={"min_recall": 0.9})
    teams.reload()
    teams.topics.predict(range(500), score=0.1)
    teams.topics.label(range(500))
    with running_prometheus([teams.address], tmp_path, rule_files=[str(RULES)]) as prometheus:

        def failing():
            alerts = prometheus.query('ALERTS_FOR_STATE{alertname="StreamevalRecallBelowFloor"}')
            return {labels["evaluation"]: since for labels, since in alerts}

        eventually(lambda: len(failing()) == 2)
        expected = {"fraud": failing()["fraud"]}
        (teams.config / "ads.yaml").unlink()
        teams.reload()
        eventually(lambda: failing() == expected)
        teams.kill()
        eventually(lambda: bool(prometheus.query("streameval:evaluation:away")))
        teams.start()
        eventually(lambda: bool(prometheus.query("streameval:replica:current")))
        assert failing() == expected, "it has been firing since the same time"


def test_prometheus_follows_a_healthy_evaluation_beside_a_thousand_tags(topics, tmp_path):
    """`benchmarks/neighbours.py` has the same with its times and memory."""
    heavy, config = Heavy(topics.broker, "1,000 tags"), topics.config()
    heavy.send(5000)
    config["evaluations"]["tags"] = heavy.evaluation
    with Service(config, tmp_path) as service:
        service.await_ready()
        with running_prometheus([service.address], tmp_path, "5s") as prometheus:

            def value(query):
                return sum(value for _, value in prometheus.query(query))

            eventually(lambda: value("streameval_dropped_series") > 1_000_000)
            topics.predict([1])
            topics.label([1])
            eventually(lambda: value('streameval_production_recall{evaluation="fraud"} > 0') == 1)
            assert 90_000 < value('count({evaluation="tags"})') <= 100_001  # With `evaluation_up`.
            assert value('count(streameval_overall_recall{window="1h", average="macro"})') == 5
            assert value("min_over_time(up[1h])") == 1
