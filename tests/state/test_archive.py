"""`backup`, `restore` and `reset`."""

import fcntl
import json
import os
import subprocess
import sys
import tarfile
import threading
from contextlib import closing

import pytest

from streameval.errors import StateError
from streameval.state.archive import back_up, restore_from
from streameval.state.directory import evaluation_folder, evaluation_folders, locked
from tests.support.evaluating import Engine
from tests.support.service import streameval


@pytest.fixture
def state_dir(tmp_path):
    for name in ("fraud", "spam"):
        with closing(Engine(evaluation_folder(tmp_path / "state", name))) as engine:
            engine.feed([{"id": 1, "score": 0.9}]).advance(0).commit()
    return tmp_path / "state"


def test_a_backup_beside_commits_and_merges_holds_one_whole_commit(tmp_path):
    folder, started, done = (
        evaluation_folder(tmp_path, "fraud"),
        threading.Event(),
        threading.Event(),
    )

    def keep_committing():
        with closing(Engine(folder)) as engine:
            for number in range(10**6):
                engine.feed([{"id": number, "score": 0.9}]).advance(0).commit()
                started.set()
                if done.is_set():
                    return

    service = threading.Thread(target=keep_committing)
    service.start()
    seen = set()
    try:
        assert started.wait(60)
        while len(seen) < 15 and service.is_alive():
            back_up(tmp_path, tmp_path / "backup.tar")
            restored = tmp_path / "copies" / str(len(list(tmp_path.glob("copies/*"))))
            restore_from(tmp_path / "backup.tar", restored)
            with closing(Engine(evaluation_folder(restored, "fraud"))) as copy:
                remembered = sum(file.rows for file in copy.evaluator.store.index.files)
                assert remembered == copy.report().pending_predictions
                seen.add(remembered)
    finally:
        done.set()
        service.join()
    assert len(seen) == 15


def test_a_cut_or_foreign_archive_restores_nothing(state_dir, tmp_path):
    archive = tmp_path / "backup.tar"
    back_up(state_dir, archive)
    whole = archive.read_bytes()
    with tarfile.open(archive) as tar:
        cuts = [cut for member in tar for cut in (member.offset, member.offset_data + 9)]
    for content in [b"not a tar file", *(whole[:cut] for cut in cuts)]:
        archive.write_bytes(content)
        with pytest.raises(StateError, match="not a whole backup"):
            restore_from(archive, tmp_path / "new")
        assert [path.name for path in (tmp_path / "new").iterdir()] == ["lock"]


def flip_a_byte(file, at=-9):
    data = bytearray(file.read_bytes())
    data[at] ^= 1
    file.write_bytes(data)


def names(folders):
    return [folder.rpartition("-")[0] for folder in folders]


DAMAGE = {
    "events": lambda folder: flip_a_byte(next(folder.glob("*.events"))),
    "database": lambda folder: flip_a_byte(folder / "state.sqlite", at=0),
    "no events": lambda folder: next(folder.glob("*.events")).unlink(),
    "no database": lambda folder: (folder / "state.sqlite").unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_state_is_named_and_the_others_are_saved(state_dir, tmp_path, damage):
    DAMAGE[damage](evaluation_folder(state_dir, "fraud"))
    outcome = back_up(state_dir, tmp_path / "backup.tar")
    assert (names(outcome.done), names(outcome.damaged)) == (["spam"], ["fraud"])
    assert names(restore_from(tmp_path / "backup.tar", tmp_path / "new").done) == ["spam"]


def test_a_damaged_state_does_not_replace_its_good_backup(state_dir, tmp_path):
    archive = tmp_path / "backup.tar"
    back_up(state_dir, archive)
    DAMAGE["events"](evaluation_folder(state_dir, "fraud"))
    for _ in range(2):
        assert names(back_up(state_dir, archive).kept) == ["fraud"]
    whole = archive.read_bytes()
    DAMAGE["events"](evaluation_folder(state_dir, "spam"))
    assert not back_up(state_dir, archive).done
    assert archive.read_bytes() == whole
    assert names(restore_from(archive, tmp_path / "new").done) == ["fraud", "spam"]


def test_damage_within_a_backup_costs_only_its_evaluation(state_dir, tmp_path):
    archive = tmp_path / "backup.tar"
    back_up(state_dir, archive)
    with tarfile.open(archive) as tar:
        events = next(member for member in tar if member.name.endswith(".events"))
    flip_a_byte(archive, at=events.offset_data)
    outcome = restore_from(archive, tmp_path / "new")
    assert (names(outcome.done), names(outcome.damaged)) == (["spam"], ["fraud"])


def test_an_open_state_is_closed_but_not_a_folder_that_it_shares(state_dir):
    def open_paths():
        return [path for path in (state_dir, *state_dir.rglob("*")) if path.stat().st_mode & 0o77]

    (state_dir / "notes").mkdir()
    for path in (state_dir, *state_dir.rglob("*")):
        path.chmod(0o775)
    with locked(state_dir):
        assert open_paths() == [state_dir, state_dir / "notes"]
    (state_dir / "notes").rmdir()
    with locked(state_dir):
        assert open_paths() == []


def test_the_three_commands(state_dir, tmp_path):
    evaluation = {"predictions": {"topic": "p"}, "labels": {"topic": "l"}}
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"state_dir": str(state_dir), "evaluations": {"x": evaluation}}))
    archive = tmp_path / "backup.tar"

    def run(command, *arguments, **options):
        done = streameval(command, "--config", config, *arguments, **options)
        return done.returncode, done.stdout + done.stderr

    with locked(state_dir):
        assert run("backup", archive)[0] == 0
        status, message = run("reset", "spam", "--yes")
        assert (status, "another streameval process" in message) == (1, True)
    status, message = run("restore", archive)
    assert (status, "already has a state" in message) == (1, True)
    status, message = run("reset", "sapm")
    assert (status, "it has fraud, spam" in message) == (2, True)
    assert run("reset", "spam", input="n\n")[0] == 1
    assert len(evaluation_folders(state_dir)) == 2

    assert run("reset", "spam", "--yes")[0] == 0
    assert evaluation_folders(state_dir) == [evaluation_folder(state_dir, "fraud")]
    status, message = run("restore", archive)
    assert (status, "Restored spam" in message, "Left fraud" in message) == (0, True, True)
    with closing(Engine(evaluation_folder(state_dir, "spam"))) as engine:
        assert engine.feed([], [{"id": 1, "label": 1}]).scrape().confusion(window="5m")[0] == 1


def test_a_backup_clears_away_what_a_killed_one_left_and_nothing_else(tmp_path):
    with closing(Engine(evaluation_folder(tmp_path / "state", "fraud"))) as engine:
        engine.feed([{"id": 1, "score": 0.9}]).commit()
    dies = (
        "from streameval.state import archive as a; a.sync = lambda _: a.os.kill(a.os.getpid(), 9)"
    )
    command = [sys.executable, "-c", f"{dies}; a.back_up(a.Path('state'), a.Path('saved.tar'))"]
    assert subprocess.run(command, cwd=tmp_path).returncode == -9
    assert len([*tmp_path.glob(".backup-*")]) == 1

    for name, file in ((".backup-personal", "notes.txt"), (".backup-underway", "archive")):
        (tmp_path / name).mkdir()
        (tmp_path / name / file).touch()
    underway = os.open(tmp_path / ".backup-underway", os.O_RDONLY)
    fcntl.flock(underway, fcntl.LOCK_EX)
    back_up(tmp_path / "state", tmp_path / "saved.tar")
    os.close(underway)
    assert {p.name for p in tmp_path.glob(".backup-*")} == {".backup-personal", ".backup-underway"}
