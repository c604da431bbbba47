"""A folder's configuration in spite of its wrong files, so that each team's mistake is its own."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from streameval.config.loading import Check, Version, Versions, WrongFilesError, config_from
from streameval.config.root import Config
from streameval.config.values import LocalPath
from streameval.errors import ConfigError

# A file that is not YAML can only be searched as text. A key starts a line, or is JSON's.
_KEY = r"""(?m)(?:^\ufeff?|["{{])(?:{})["']?[ \t]*:"""
_SHARED_KEY = re.compile(_KEY.format("|".join(Config.model_fields.keys() - {"evaluations"})))
_STATE_DIR = re.compile(_KEY.format("state_dir") + r"""[ \t]*("[^"\n]*"|'[^'\n]*'|[^\r\n]*)""")
_LOCAL_PATH = TypeAdapter[Path](LocalPath)


@dataclass(frozen=True)
class Salvage:
    """The configuration that a folder gives when each wrong file is as it last was, or left out."""

    config: Config
    used: Versions
    """The version of each file that the configuration has."""
    refused: Mapping[Path, str]
    """Why each wrong file's present version is not in it."""

    @property
    def left_out(self) -> list[Path]:
        return [file for file in self.refused if file not in self.used]

    def explanation(self, file: Path) -> str:
        outcome = "runs as its last good version" if file in self.used else "is left out"
        return f"{file.name} {outcome}: {self.refused[file]}"


def salvage(folder: Path, present: Versions, last_good: Versions, check: Check) -> Salvage:
    """Takes as many of the present files as load together. Raises `ConfigError` if none do.

    Where two files disagree, the one that has changed gives way.
    """
    used, refused = dict(present), dict[Path, str]()
    while isinstance(loaded := _attempt(folder, used, check), ConfigError):
        blamed = loaded.files if isinstance(loaded, WrongFilesError) else []
        named = [file for file in blamed if file in used]
        changed = [file for file in used if used[file] != last_good.get(file)]
        # A last good version can fail too, as when a variable that it names is no longer set.
        suspects = [file for file in named if file in changed][:1] or changed or named[:1]
        if not suspects:
            raise ConfigError("\n".join(dict.fromkeys(refused.values())) or str(loaded))
        for file in suspects:
            refused.setdefault(file, str(loaded))
            if file in changed and file in last_good:
                used[file] = last_good[file]
            else:
                del used[file]
    # A suspect may have been innocent, so each gets a try beside files that are known to load.
    for file in list(refused):
        if isinstance(tried := _attempt(folder, {**used, file: present[file]}, check), ConfigError):
            refused[file] = str(tried)
        else:
            loaded, used[file] = tried, present[file]
            del refused[file]
    return Salvage(loaded, used, refused)


def _attempt(folder: Path, versions: Versions, check: Check) -> Config | ConfigError:
    try:
        return config_from(folder, versions, check)
    except ConfigError as error:
        return error


def state_dirs(present: Versions) -> Iterator[Path]:
    """Each `state_dir` that the files set, the wrong ones too: it has their last good versions."""
    for file, version in present.items():
        values = version.values
        if version.problem and (line := _STATE_DIR.search(version.typed.decode(errors="replace"))):
            values = Version.of(file, f"state_dir: {line[1]}".encode()).values
        with suppress(ValidationError):
            yield _LOCAL_PATH.validate_python(values.get("state_dir"))


def seems_shared(version: Version) -> bool:
    """Whether a wrong file seems to set more than evaluations, such as the password."""
    return bool(_SHARED_KEY.search(version.typed.decode(errors="replace")))
