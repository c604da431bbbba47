"""The last version of each configuration file that the service ran with.

The files are saved as they were typed, so what their `${...}` references read is never on disk.
"""

from collections.abc import Mapping
from pathlib import Path

from streameval.state.disk import explaining_failures, sync
from streameval.state.private import FOLDER_MODE, private

LAST_GOOD = "last-good-config"
_DRAFT = ".draft"


def read_last_good(state_dir: Path, config_folder: Path) -> dict[Path, bytes]:
    """By the path that each file has in the configuration's folder."""
    with explaining_failures(state_dir):
        saved = (state_dir / LAST_GOOD).glob("[!.]*")
        return {config_folder / file.name: file.read_bytes() for file in saved}


def save_last_good(state_dir: Path, contents: Mapping[Path, bytes]) -> None:
    """Replaces the saved files with these, each whole or not at all."""
    folder = state_dir / LAST_GOOD
    saved = read_last_good(state_dir, folder)
    wanted = {folder / file.name: data for file, data in contents.items()}
    with explaining_failures(folder):
        folder.mkdir(FOLDER_MODE, exist_ok=True)
        for file in saved.keys() - wanted.keys():
            file.unlink()
        for file, data in wanted.items():
            if data != saved.get(file):
                with open(folder / _DRAFT, "wb", opener=private) as draft:
                    draft.write(data)
                sync(folder / _DRAFT)
                (folder / _DRAFT).replace(file)
        sync(folder)
