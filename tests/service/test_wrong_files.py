"""Which version of each file runs, when some files of a folder are wrong."""

import json
import os

import pytest

from streameval.cli.options import check_runnable
from streameval.errors import ConfigError
from streameval.service.reloading import ConfigFiles, removed_states
from streameval.serving.status import process_text
from streameval.state.directory import evaluation_folder
from streameval.state.store import Store

BROKEN = "evaluations: {oops: {\n"


def team(*names, threshold=0.5, more=""):
    streams = "predictions: {topic: p}, labels: {topic: l}"
    lines = (f'  {name}: {{{streams}, threshold: "{threshold}"{more}}}\n' for name in names)
    return "evaluations:\n" + "".join(lines)


class Folder:
    def __init__(self, root):
        self.path, self.state_dir = root / "config", root / "kept state"
        self.path.mkdir()
        self.state_dir.mkdir()
        self.platform = (
            f"state_dir: {self.state_dir}  # big disk\nhttp: {{listen: 'localhost:1'}}\n"
        )
        self.write(platform=self.platform, ads=team("ads"), risk=team("fraud"))

    def write(self, **files):
        for name, text in files.items():
            (self.path / f"{name}.yaml").write_text(text)

    def start(self, **files):
        self.write(**files)
        self.files = ConfigFiles(self.path, check_runnable, watch=True)
        return self._running()

    def reload(self, **files):
        self.write(**files)
        self.files.reload()
        return self._running()

    @property
    def refused(self):
        return {name: why for name, why in self.files.status().files.items() if why}

    def _running(self):
        self.files.remember()
        return {
            name: e.threshold["default"]
            for name, e in self.files.running.config.evaluations.items()
        }


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)


@pytest.mark.parametrize("how", ["start", "reload"])
@pytest.mark.parametrize(
    "wrong",
    [
        BROKEN,
        team("ads", threshold="high"),
        team("ads", threshold="${UNSET}"),
        team("ads", "fraud"),
        team("ads").replace("topic: p", "topic: p, score: 'value.['"),
        team("ads") + "http: {listen: 'localhost:2'}",
        "evaluations: [ads]",
        "- a list",
        "\0",
    ],
)
def test_a_wrong_file_runs_as_it_last_did_and_the_others_edits_load(folder, how, wrong):
    folder.start()
    running = getattr(folder, how)(ads=wrong, risk=team("fraud", threshold=0.7), new=team("new"))
    assert running == {"ads": 0.5, "new": 0.5, "fraud": 0.7}
    assert list(folder.refused) == ["ads.yaml"]
    assert folder.refused["ads.yaml"].startswith("ads.yaml runs as its last good version: ")
    assert folder.reload(ads=team("ads", threshold=0.2))["ads"] == 0.2
    assert folder.files.status().is_current


def test_a_file_that_was_never_good_is_left_out_and_its_state_is_not_taken_for_removed(folder):
    Store(evaluation_folder(folder.state_dir, "ads")).close()
    (folder.path / "dangling.yaml").symlink_to("nowhere")
    (folder.path / os.fsdecode(b"caf\xe9.yaml")).write_text(BROKEN)
    assert folder.start(ads=BROKEN) == {"fraud": 0.5}
    assert [" is left out: " in why for why in folder.refused.values()] == [True] * 3
    assert b'config_file_valid{file="ads.yaml"} 0' in process_text([], folder.files.status())
    assert removed_states(folder.files.running) == []


def test_an_evaluation_moves_between_files_beside_a_wrong_one(folder):
    folder.start()
    moved = folder.reload(ads=team("fraud", threshold=0.1), risk=team("ads"), new=BROKEN)
    assert (moved, list(folder.refused)) == ({"fraud": 0.1, "ads": 0.5}, ["new.yaml"])


def test_a_deleted_file_does_not_come_back(folder):
    folder.start()
    (folder.path / "ads.yaml").unlink()
    assert folder.reload() == folder.start(ads=BROKEN) == {"fraud": 0.5}


def test_a_file_is_saved_before_its_references_are_filled_in(folder, monkeypatch):
    monkeypatch.setenv("SECRET", "0.4321")
    assert folder.start(ads=team("ads", threshold="${SECRET}"))["ads"] == 0.4321
    saved = "".join(file.read_text() for file in folder.state_dir.rglob("*.yaml"))
    assert "${SECRET}" in saved and "4321" not in saved

    monkeypatch.delenv("SECRET")
    assert folder.reload()["ads"] == 0.4321, "what is running goes on"
    assert "ads" not in folder.start(ads=BROKEN)
    monkeypatch.setenv("SECRET", "0.25")
    assert folder.start()["ads"] == 0.25


@pytest.mark.parametrize("as_json", [False, True])
def test_the_file_that_says_where_the_state_is_has_a_last_good_version_too(folder, as_json):
    if as_json:
        shared = {"state_dir": str(folder.state_dir), "http": {"listen": "localhost:1"}}
        folder.platform = json.dumps(shared)
    folder.start(platform=folder.platform)
    folder.start(platform=folder.platform.replace("}", "", 1))
    assert folder.files.running.config.http.listen == "localhost:1"


def test_it_does_not_start_without_its_password_or_on_another_state(folder):
    with pytest.raises(ConfigError, match=r"login\.yaml"):
        folder.start(login="http:\n  basic_auth: {username: a, password: b\n")
    folder.start(login="")
    with pytest.raises(ConfigError, match=r"platform\.yaml"):
        folder.start(platform="{")
