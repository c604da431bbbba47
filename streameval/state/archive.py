"""Backups: a tar file with the last commit of each evaluation."""

import fcntl
import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from streameval.errors import StateError
from streameval.state.claims import STOP_IT, taking
from streameval.state.directory import evaluation_folders, locked, saved_folder
from streameval.state.disk import damaged, explaining_failures, sync
from streameval.state.erasure import delete_ids, rewrite_ids
from streameval.state.manifest import read_manifest
from streameval.state.private import FILE_MODE, FOLDER_MODE, make_private
from streameval.state.runs import RunFile, verify_run
from streameval.state.store import DATABASE, Store, check_database

# A tar file that is cut between two members looks whole.
_COUNT_HEADER = "STREAMEVAL.evaluations"
_SCRATCH, _DRAFT = ".backup-", "archive"


@dataclass
class Outcome:
    """What a backup or a restore did with each evaluation, by its folder's name."""

    done: list[str] = field(default_factory=list)
    damaged: dict[str, StateError] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)
    """Left as they were: by a backup in the archive that it replaced, by a restore in the state."""


def back_up(
    state_dir: Path, archive: Path, *, only: Sequence[str] = (), without_ids: Collection[Path] = ()
) -> Outcome:
    """Saves the last commit of each sound evaluation, or of `only` these. Safe beside the service.

    The archive appears whole or not at all. For a damaged evaluation it keeps what it had, which
    may be the last good copy.
    """
    folders, outcome = _chosen(state_dir, only, named=state_dir), Outcome()
    if not folders:
        raise StateError(f"there is no state in {state_dir} to back up")
    try:
        with _scratch_folder(archive.parent) as scratch:
            draft = scratch / _DRAFT
            draft.touch(FILE_MODE)
            with tarfile.open(draft, "w", pax_headers=_header(len(folders))) as tar:
                for folder in folders:
                    try:
                        _add_last_commit(tar, folder, scratch, with_ids=folder not in without_ids)
                        outcome.done.append(folder.name)
                    except StateError as error:
                        outcome.damaged[folder.name] = error
                if not outcome.done:
                    return outcome
                outcome.kept = [name for name in outcome.damaged if _carry_over(tar, archive, name)]
            with draft.open("r+b") as file:  # The header is one block, whatever its number.
                count = len(outcome.done) + len(outcome.kept)
                file.write(tarfile.TarInfo.create_pax_global_header(_header(count)))
            sync(draft)
            draft.replace(archive)
        sync(archive.parent)
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StateError(f"cannot back up {state_dir} to {archive}: {cause}") from error
    return outcome


def restore_from(archive: Path, state_dir: Path, *, only: Sequence[str] = ()) -> Outcome:
    """Brings back each sound evaluation that has no state, or `only` these.

    With `only`, the service may go on running the others.
    """
    with (
        taking(state_dir, only, STOP_IT) if only else locked(state_dir),
        explaining_failures(state_dir),
        _held(state_dir, 0),
    ):
        unpacked, outcome = state_dir / ".restoring", Outcome()
        shutil.rmtree(unpacked, ignore_errors=True)
        try:
            unpacked.mkdir(FOLDER_MODE)
            _unpack(archive, unpacked)
            for folder in _chosen(unpacked, only, named=archive):
                if (state_dir / folder.name).exists():
                    outcome.kept.append(folder.name)
                    continue
                try:
                    _move_verified(folder, state_dir)
                    outcome.done.append(folder.name)
                except StateError as error:
                    outcome.damaged[folder.name] = error
            sync(state_dir)
        finally:
            shutil.rmtree(unpacked, ignore_errors=True)
    if not (outcome.done or outcome.damaged):
        which = ", ".join(only) or f"every evaluation in {archive}"
        raise StateError(
            f"{state_dir} already has a state for {which}. Nothing was changed. "
            "Drop the one to replace with `streameval reset` first."
        )
    return outcome


def _header(evaluations: int) -> dict[str, str]:
    return {_COUNT_HEADER: str(evaluations)}


def _chosen(state_dir: Path, only: Sequence[str], *, named: Path) -> list[Path]:
    chosen = {saved_folder(state_dir, name, named=named) for name in only}
    return sorted(chosen) or evaluation_folders(state_dir)


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder that is locked while in use. Clears away those that killed backups have left."""
    for left in parent.glob(_SCRATCH + "?" * 8):
        with suppress(OSError), _held(left):
            names = [path.name for path in left.iterdir()]
            # An empty one may be about to be locked, and one with other files is not ours.
            if names and all(name == _DRAFT or name.startswith(DATABASE) for name in names):
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=parent, prefix=_SCRATCH) as name, _held(Path(name), 0):
        yield Path(name)


@contextmanager
def _held(folder: Path, flags: int = fcntl.LOCK_NB) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)


def _add_last_commit(tar: tarfile.TarFile, folder: Path, scratch: Path, *, with_ids: bool) -> None:
    """Raises `StateError` for a damaged state, before it has added anything."""
    copy = scratch / DATABASE
    with ExitStack() as stack:
        with explaining_failures(folder):
            if not (folder / DATABASE).exists():
                raise damaged(folder, f"{DATABASE} is missing")
            db = stack.enter_context(closing(sqlite3.connect(folder / DATABASE)))
            files = _hold_last_commit(db, folder, stack)
            check_database(db, folder)
        copy.unlink(missing_ok=True)
        copy.touch(FILE_MODE)
        with closing(sqlite3.connect(copy)) as target, target:
            db.backup(target)
            (rewrite_ids if with_ids else delete_ids)(target)
        db.close()
        with explaining_failures(folder):
            for listed, file in files:
                verify_run(folder, listed, file)
        tar.add(copy, f"{folder.name}/{DATABASE}")
        for listed, file in files:
            file.seek(0)
            tar.addfile(tar.gettarinfo(arcname=f"{folder.name}/{listed.name}", fileobj=file), file)


def _carry_over(tar: tarfile.TarFile, earlier: Path, name: str) -> bool:
    """Copies an evaluation from an earlier backup, if there is one and it has it."""
    with ExitStack() as stack:
        try:
            old = stack.enter_context(tarfile.open(earlier))
            members = [each for each in old.getmembers() if each.name.startswith(f"{name}/")]
        except (FileNotFoundError, tarfile.TarError, EOFError):
            return False
        for member in members:
            member.pax_headers = {}  # They repeat the earlier backup's count.
            tar.addfile(member, old.extractfile(member))
        return bool(members)


def _hold_last_commit(
    db: sqlite3.Connection, folder: Path, stack: ExitStack
) -> list[tuple[RunFile, BinaryIO]]:
    """Pins one commit by a read transaction, and its files by opening them.

    The service may delete a file in between, and then there is a newer commit to try.
    """
    tried = None
    while True:
        db.execute("BEGIN")
        files = read_manifest(db, folder).files
        try:
            return [(file, stack.enter_context((folder / file.name).open("rb"))) for file in files]
        except FileNotFoundError as error:
            if files == tried:
                raise damaged(folder, f"{Path(error.filename).name} is missing") from None
            tried = files
            db.rollback()


def _unpack(archive: Path, into: Path) -> None:
    not_whole = StateError(f"{archive} is not a whole backup, so nothing was restored")
    try:
        with tarfile.open(archive) as tar:
            tar.extractall(into, filter="data")
            # The library takes the end of the file for the empty block that ends an archive.
            has_end = tar.fileobj.tell() == tar.offset + tarfile.BLOCKSIZE
    except OSError as error:
        raise StateError(f"cannot unpack {archive}: {error.strerror or error}") from error
    except (tarfile.TarError, EOFError) as error:
        raise not_whole from error
    count = len(evaluation_folders(into))
    if not (has_end and count and tar.pax_headers.get(_COUNT_HEADER) == str(count)):
        raise not_whole


def _move_verified(folder: Path, state_dir: Path) -> None:
    make_private(folder)
    Store(folder).close()
    for path in (*folder.iterdir(), folder):
        sync(path)
    folder.rename(state_dir / folder.name)
