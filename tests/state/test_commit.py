"""A crash or a failed write at any line of a commit or a merge leaves one whole commit."""

import errno
import os
import shutil
import sqlite3
import sys
import threading
from concurrent.futures import wait
from contextlib import closing, contextmanager, suppress

import pytest

from streameval.engine.view import views
from streameval.state import disk, index, manifest, runs, store
from tests.support.evaluating import Engine

SETTINGS = {"windows": ["all"], "label_wait": "10m"}
BATCH = 20
# The fifth commit starts a merge, and the sixth puts its file in place of five others.
BATCHES = 6
TRACED = {module.__file__ for module in (disk, index, manifest, runs, store)}


def commit_batch(engine, number):
    """Each batch labels the predictions of the one before."""
    ids = range(number * BATCH, (number + 1) * BATCH)
    labels = [{"id": id - BATCH, "label": 1} for id in ids]
    engine.feed([{"id": id, "score": 0.9} for id in ids], labels).advance(number)
    engine.evaluator.position.bookmark = {"batches": number + 1}
    engine.commit()
    wait(filter(None, [engine.evaluator.store.index._merge]))


def resume_and_check(folder):
    """Goes on from the saved bookmark, as the service would. Returns where that was."""
    with closing(Engine(folder, **SETTINGS)) as engine:
        listed = {file.name for file in engine.evaluator.store.index.files}
        assert {path.name for path in folder.glob("*.events")} == listed
        saved = (engine.evaluator.position.bookmark or {}).get("batches", 0)
        for number in range(saved, BATCHES + 1):
            commit_batch(engine, number)
        report = engine.report()
        (view,) = views(report)
        assert view.production.cells["tp"] == BATCHES * BATCH
        assert report.pending_predictions == BATCH
        assert report.streams["predictions"].duplicates == 0
        assert sum(f.rows for f in engine.evaluator.store.index.files) == 2 * (BATCHES + 1) * BATCH
    return saved


@contextmanager
def at_every_line(act):
    """Calls `act` with the function's name and the line's number, in every thread."""

    def trace(frame, event, _):
        if frame.f_code.co_filename not in TRACED:
            return None
        if event == "line":
            act((frame.f_code.co_name, frame.f_lineno))
        return trace

    threading.settrace(trace)
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)
        threading.settrace(None)


def test_a_crash_at_any_line(tmp_path):
    live, images, lock = tmp_path / "live", {}, threading.Lock()

    def keep_what_a_crash_would_leave(_):
        with lock, suppress(FileNotFoundError):
            files = {p.name: p.read_bytes() for p in live.iterdir() if "-shm" not in p.name}
            images[hash(frozenset(files.items()))] = files

    with at_every_line(keep_what_a_crash_would_leave), closing(Engine(live, **SETTINGS)) as engine:
        for number in range(BATCHES):
            commit_batch(engine, number)
        assert len(engine.evaluator.store.index.files) == 2, "no merge took place"

    resumed_from = set()
    for files in images.values():
        shutil.rmtree(live)
        live.mkdir()
        for name, content in files.items():
            (live / name).write_bytes(content)
        resumed_from.add(resume_and_check(live))
    assert resumed_from == set(range(BATCHES + 1))


@pytest.mark.parametrize("in_merge", [False, True])
def test_a_failed_write_at_any_line(tmp_path, in_merge):
    with closing(Engine(tmp_path / "start", **SETTINGS)) as engine:
        for number in range(BATCHES - 2):
            commit_batch(engine, number)
    writers = {"commit", "prepare_commit", "finish_commit", "write_manifest", "write_run", "sync"}
    failed = []

    def fail_at_a_new_line(line):
        merging = threading.current_thread().name.startswith("merge")
        if line[0] in writers and merging == in_merge and line not in failed and armed:
            failed.append(line)
            armed.clear()
            raise OSError(errno.ENOSPC, "No space left on device")

    while True:
        armed, folder = [True], shutil.copytree(tmp_path / "start", tmp_path / str(len(failed)))
        with closing(Engine(folder, **SETTINGS)) as engine:
            try:
                with at_every_line(fail_at_a_new_line):
                    commit_batch(engine, BATCHES - 2)
                    commit_batch(engine, BATCHES - 1)
            except OSError:
                pass
            else:
                assert armed, f"the failure at {failed[-1]} went unnoticed"
                break
        assert resume_and_check(folder) >= BATCHES - 2
    assert {function for function, _ in failed} == ({"write_run", "sync"} if in_merge else writers)


def test_files_and_their_folder_are_synced_before_a_commit_lists_them(tmp_path, monkeypatch):
    """That order is what survives a loss of power, which no test here can cause."""
    synced, real_fsync = [], os.fsync

    def listed():
        with closing(sqlite3.connect(tmp_path / store.DATABASE)) as db:
            return {file.name for file in manifest.read_manifest(db, tmp_path).files}

    def fsync(descriptor):
        real_fsync(descriptor)
        synced.append((os.fstat(descriptor).st_ino, listed()))

    with closing(Engine(tmp_path, **SETTINGS)) as engine:
        monkeypatch.setattr(os, "fsync", fsync)
        for number in range(BATCHES):
            commit_batch(engine, number)
            for name in listed():
                earlier = [inode for inode, names in synced if name not in names]
                own = earlier.index((tmp_path / name).stat().st_ino)
                assert tmp_path.stat().st_ino in earlier[own:]
        assert engine.evaluator.store.db.execute("PRAGMA synchronous").fetchone() == (2,)
