"""`state_dir`: a lock, and one folder for each evaluation."""

import fcntl
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash

from streameval.errors import ConfigError, StateError
from streameval.state.disk import explaining_failures, sync
from streameval.state.index import RUN_SUFFIX
from streameval.state.last_good import LAST_GOOD
from streameval.state.private import FOLDER_MODE, make_private, private
from streameval.state.store import DATABASE

LOCK, CLAIMS = "lock", "claims"


def evaluation_folder(state_dir: Path, evaluation: str) -> Path:
    """The hash keeps apart names that differ only in case or punctuation.

    >>> evaluation_folder(Path("state"), "card fraud").name[:-8]
    'card_fraud-'
    """
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", evaluation)
    return state_dir / f"{readable}-{xxhash.xxh32_hexdigest(evaluation.encode())}"


def evaluation_folders(state_dir: Path) -> list[Path]:
    """Also those that have lost their database, which is damage that must be named."""
    files = [*state_dir.glob(f"*/{DATABASE}"), *state_dir.glob(f"*-{'[0-9a-f]' * 8}/*{RUN_SUFFIX}")]
    return sorted({file.parent for file in files if not file.parent.name.startswith(".")})


def saved_folder(state_dir: Path, evaluation: str, *, named: Path) -> Path:
    """Raises `ConfigError` if there is none, and calls the place `named`."""
    folder = evaluation_folder(state_dir, evaluation)
    if not folder.exists():
        saved = ", ".join(found.name.rpartition("-")[0] for found in evaluation_folders(state_dir))
        raise ConfigError(f"{named} has no state for {evaluation!r}; it has {saved or 'none'}")
    return folder


def unused_folders(state_dir: Path, evaluations: Iterable[str]) -> list[Path]:
    used = {evaluation_folder(state_dir, name) for name in evaluations}
    return [folder for folder in evaluation_folders(state_dir) if folder not in used]


def open_lock_file(state_dir: Path, name: str) -> BinaryIO:
    """Creates the file and `state_dir` if they are missing, and closes the state to other users."""
    state_dir.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
    own = {
        *evaluation_folders(state_dir),
        *(state_dir / each for each in (LOCK, CLAIMS, LAST_GOOD)),
    }
    # A folder that also holds other things, such as a home directory, is not ours to close.
    for path in [*own, state_dir] if own.issuperset(state_dir.iterdir()) else own:
        make_private(path)
    return open(state_dir / name, "a+b", opener=private)


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """The kernel releases the lock however the process ends."""
    with ExitStack() as stack:
        with explaining_failures(state_dir):
            lock = stack.enter_context(open_lock_file(state_dir, LOCK))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StateError(
                    f"another streameval process is using {state_dir}. "
                    "Stop it first; each replica needs a `state_dir` of its own."
                ) from None
        yield


def remove(folder: Path) -> None:
    """Renames first, so that an interruption cannot leave half a state in place."""
    trash = folder.with_name(".removed")
    with explaining_failures(folder):
        shutil.rmtree(trash, ignore_errors=True)
        folder.rename(trash)
        sync(folder.parent)
        shutil.rmtree(trash)
