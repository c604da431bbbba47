"""Which process may write each evaluation's state, so that a command can work beside the service.

The locks are bytes of one file, which the kernel releases however a process ends. That costs one
descriptor for any number of evaluations. Such locks belong to the process, not to a thread.
"""

import fcntl
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import xxhash

from streameval.errors import StateError
from streameval.state.directory import CLAIMS, locked, open_lock_file
from streameval.state.disk import explaining_failures

STOP_IT = "Stop the service, or remove the evaluation from its configuration and reload."
_HELD, _WANTED = 0, 1


class Claims:
    """A process's claims on the evaluations in a `state_dir`. It must open only one of these."""

    def __init__(self, state_dir: Path) -> None:
        with explaining_failures(state_dir):
            self._file = open_lock_file(state_dir, CLAIMS)

    def take(self, evaluation: str) -> bool:
        """Claims an evaluation, unless another process has it."""
        return self._lock(evaluation, _HELD, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def release(self, evaluation: str) -> None:
        self._lock(evaluation, _HELD, fcntl.LOCK_UN)

    def ask_for(self, evaluation: str) -> None:
        """Asks the service to let go of an evaluation, until `close`."""
        self._lock(evaluation, _WANTED, fcntl.LOCK_SH)

    def is_wanted(self, evaluation: str) -> bool:
        """Whether another process is asking for an evaluation."""
        is_free = self._lock(evaluation, _WANTED, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self._lock(evaluation, _WANTED, fcntl.LOCK_UN)
        return not is_free

    def close(self) -> None:
        self._file.close()

    def _lock(self, evaluation: str, which: int, operation: int) -> bool:
        offset = 2 * (xxhash.xxh3_64_intdigest(evaluation.encode()) >> 4) + which
        try:
            fcntl.lockf(self._file, operation, 1, offset)
        except (BlockingIOError, PermissionError):
            return False
        return True


@contextmanager
def taking(
    state_dir: Path, evaluations: Sequence[str], advice: str, patience_s: float = 0
) -> Iterator[None]:
    """Holds evaluations for a command, or raises `StateError` with the advice.

    With patience, it asks a running service to pause them for as long as the block lasts.
    """
    if not (state_dir / CLAIMS).exists():
        with locked(state_dir):
            pass  # Release 0.1.0 makes no claims, so this is the only sign that it is running.
    with closing(Claims(state_dir)) as claims:
        deadline = time.monotonic() + patience_s
        for evaluation in evaluations if patience_s else ():
            claims.ask_for(evaluation)
        for evaluation in evaluations:
            while not claims.take(evaluation):
                if time.monotonic() >= deadline:
                    raise StateError(
                        f"another streameval process is using the state of {evaluation!r} in "
                        f"{state_dir}. Nothing was changed. {advice}"
                    )
                time.sleep(0.1)
        yield
