"""Only the user who runs streameval may read the state, which can hold ids and passwords."""

import os
import stat
from contextlib import suppress
from pathlib import Path

FILE_MODE, FOLDER_MODE = 0o600, 0o700


def private(path: str, flags: int) -> int:
    """An `opener` for `open`, with which a new file is private from its first byte."""
    return os.open(path, flags, FILE_MODE)


def make_private(path: Path) -> None:
    """Closes a file, or a folder and its files, to everybody else.

    Earlier releases left them open, and Kubernetes opens a volume to its `fsGroup`. What belongs
    to another user stays as it is.
    """
    for each in (path, *path.glob("*")):
        with suppress(PermissionError, FileNotFoundError):
            if (mode := stat.S_IMODE(each.stat().st_mode)) & ~stat.S_IRWXU:
                each.chmod(mode & stat.S_IRWXU)
