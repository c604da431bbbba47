"""How `streameval init` reaches Kafka, and those settings as it may print them."""

import re
from pathlib import Path
from typing import Any

from streameval.config.document import parse_document
from streameval.config.loading import expanded, parse_config, read_config_files
from streameval.config.root import Config
from streameval.errors import ConfigError

_SECTIONS = ("kafka", "schema_registry")
_SECRET_KEYS = ("password", "key_password", "client_secret")
_SECRET_SECTIONS = ("client_settings", "extensions")
"""Any of their values may be a secret."""
_SENSITIVE = re.compile(r"pass|secret|key|token|auth", re.IGNORECASE)
_REFERENCE = re.compile(r"\$\{(?:(\w+)(?::-[^}]*)?|file:[^${}]+)\}")
_ANY_EVALUATION = {"sample": {"predictions": {"topic": "sample", "label": "value"}}}


def written_sections(path: Path | None, bootstrap_servers: str | None) -> dict[str, Any]:
    """The `kafka` and `schema_registry` sections of a file or folder, as they are written."""
    sections: dict[str, Any] = {"kafka": {}}
    for file, data in read_config_files(path).items() if path else ():
        if isinstance(data, OSError):
            raise ConfigError(f"cannot read {file}: {data.strerror}")
        try:
            document, _ = parse_document(data)
        except ConfigError as error:
            raise ConfigError(f"{file}: {error}") from None
        for key in _SECTIONS:
            section = document.get(key) if isinstance(document, dict) else document
            if not isinstance(section, dict | None):
                raise ConfigError(f"{file}: {key}: expected `key: value` lines, indented under it")
            if section:
                sections[key] = sections.get(key, {}) | section
    if bootstrap_servers:
        sections["kafka"]["bootstrap_servers"] = bootstrap_servers
    elif "bootstrap_servers" not in sections["kafka"]:
        raise ConfigError("give --bootstrap-servers, or --config with `kafka.bootstrap_servers`")
    return sections


def config_of(sections: dict[str, Any]) -> Config:
    """A configuration that has these sections, and a stand-in if they have no evaluation."""
    return parse_config({"evaluations": _ANY_EVALUATION, **expanded(sections)})


def without_secrets(tree: Any, keys: tuple[str, ...] = ()) -> tuple[Any, list[str]]:
    """The sections with a reference in place of each secret, and the variables that must be set.

    >>> without_secrets({"sasl": {"username": "ada", "password": "hunter2"}})
    ({'sasl': {'username': 'ada', 'password': '${SASL_PASSWORD}'}}, ['SASL_PASSWORD'])
    """
    if isinstance(tree, dict):
        found = {key: without_secrets(value, (*keys, str(key))) for key, value in tree.items()}
        variables = [name for _, names in found.values() for name in names]
        return {key: value for key, (value, _) in found.items()}, variables
    has_query = keys[-1].endswith("url") and "?" in str(tree)
    is_secret = keys[-1] in _SECRET_KEYS or keys[-2] in _SECRET_SECTIONS or has_query
    if tree is None or not is_secret:
        return tree, []
    reference = _REFERENCE.fullmatch(str(tree))
    is_tuning = isinstance(tree, int | float) and not _SENSITIVE.search(keys[-1])
    if is_tuning or (reference and ":-" not in tree):
        return tree, []
    variable = reference[1] if reference else None
    variable = variable or re.sub(r"\W", "_", "_".join(keys), flags=re.ASCII).upper()
    return f"${{{variable}}}", [variable]
