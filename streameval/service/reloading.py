"""The configuration's files while the service runs: which are in use, and when they change."""

import logging
from pathlib import Path

from streameval.config.fallback import Salvage, salvage, seems_shared, state_dirs
from streameval.config.loading import Check, Versions, config_from, read_config_files, versions_of
from streameval.config.root import Config
from streameval.errors import ConfigError, StateError, StreamevalError
from streameval.serving.status import ConfigStatus
from streameval.state.directory import unused_folders
from streameval.state.last_good import read_last_good, save_last_good

logger = logging.getLogger(__name__)

_RELOADABLE_KAFKA_KEYS = {"start_from", "on_data_loss"}


def load_for_start(path: Path, check: Check = lambda config: None) -> Salvage:
    """The configuration that the service starts with. Raises `ConfigError` if it cannot start.

    In a folder, a wrong file gives way to its last good version, or else is left out.
    """
    present = versions_of(read_config_files(path))
    try:
        return Salvage(config_from(path, present, check), present, refused={})
    except ConfigError:
        if not path.is_dir():
            raise
    candidates = list(state_dirs(present)) or [Config.model_fields["state_dir"].default]
    saved = (read_last_good(state_dir, path) for state_dir in candidates)
    last_good = versions_of(next(filter(None, saved), {}))
    found = salvage(path, present, last_good, check)
    if _may_lack_shared_settings(found, present, last_good):
        raise ConfigError("\n".join(found.refused.values()))
    return found


def _may_lack_shared_settings(found: Salvage, present: Versions, last_good: Versions) -> bool:
    """Whether leaving files out could start the service on another state, or with no password."""
    has_run_without_them = bool(last_good) and last_good.keys() <= found.used.keys()
    if has_run_without_them or not found.left_out:
        return False
    config = found.config
    is_state_in_doubt = "state_dir" not in config.model_fields_set and not config.state_dir.exists()
    return is_state_in_doubt or any(seems_shared(present[file]) for file in found.left_out)


def removed_states(loaded: Salvage) -> list[Path]:
    """The states of removed evaluations. None while a left-out file may have them."""
    config = loaded.config
    return [] if loaded.left_out else unused_folders(config.state_dir, config.evaluations)


class ConfigFiles:
    """A configuration that can be loaded again. Raises `ConfigError` if the first load fails."""

    def __init__(self, path: Path, check: Check, *, watch: bool) -> None:
        self._path, self._check, self._watch = path, check, watch
        self._seen = self._loaded = self._contents()
        self.running = load_for_start(path, self._check_safely)
        self._has_failed = False
        self._fixed_keys = _fixed_keys(self.running.config)

    def status(self) -> ConfigStatus:
        running = self.running
        files: dict[str, str | None] = {_shown(file.name): None for file in running.used}
        files |= {_shown(file.name): _shown(running.explanation(file)) for file in running.refused}
        return ConfigStatus(not (self._has_failed or running.refused), files)

    def has_changed(self) -> bool:
        """Whether watched files differ from the loaded ones, and are as at the previous call.

        The wait lets an editor finish writing. Contents are compared, not times or inodes, so a
        swapped link is a change like any other.
        """
        previous, self._seen = self._seen, self._contents()
        return previous == self._seen != self._loaded

    def reload(self) -> None:
        """Takes each file that is right. Raises `ConfigError` if they give no configuration."""
        self._loaded = self._contents()
        try:
            present = versions_of(read_config_files(self._path))
            self.running = salvage(self._path, present, self.running.used, self._check_reload)
        except ConfigError:
            self._has_failed = True
            raise
        self._has_failed = False

    def remember(self) -> None:
        """Saves a folder's running files for the next start. The state must be locked."""
        if not self._path.is_dir():
            return
        running, state_dir = self.running, self.running.config.state_dir
        used = {file: version.typed for file, version in running.used.items()}
        try:
            saved = read_last_good(state_dir, self._path)
            # One whose variable is unset today may well load tomorrow.
            kept = {file: saved[file] for file in running.left_out if file in saved}
            save_last_good(state_dir, kept | used)
        except StateError as error:
            logger.warning("the configuration's files were not saved: %s", error)

    def _check_reload(self, config: Config) -> None:
        self._check_safely(config)
        before, after = self._fixed_keys, _fixed_keys(config)
        if changed := [key for key in before if before[key] != after[key]]:
            raise ConfigError(f"a change of {', '.join(changed)} needs a restart")

    def _check_safely(self, config: Config) -> None:
        try:
            self._check(config)
        except StreamevalError:
            raise
        except Exception as error:  # Whatever one team's file sets off must not stop the others.
            logger.exception("the configuration could not be checked")
            raise ConfigError(f"an unexpected {type(error).__name__}; see the log") from error

    def _contents(self) -> object:
        try:
            contents = read_config_files(self._path) if self._watch else {}
        except ConfigError as error:
            return str(error)
        return {
            file: data if isinstance(data, bytes) else str(data) for file, data in contents.items()
        }


def _shown(text: str) -> str:
    """A file's name need not be UTF-8, and a scrape must be."""
    return text.encode(errors="backslashreplace").decode()


def _fixed_keys(config: Config) -> dict[str, object]:
    """The settings that are used once for the whole process."""
    http, kafka = config.http.model_dump(), config.kafka.model_dump(exclude=_RELOADABLE_KAFKA_KEYS)
    return {
        "state_dir": config.state_dir,
        **{f"http.{key}": value for key, value in http.items()},
        **{f"kafka.{key}": value for key, value in kafka.items()},
    }
