"""From YAML files to a `Config`, or to an error that names the file, line, key and fix."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from streameval.config.document import MAX_BYTES, Lines, parse_document
from streameval.config.references import expand
from streameval.config.root import Config
from streameval.config.values import section_in
from streameval.errors import ConfigError

_Location = Sequence[str | int]
_MOST_PROBLEMS = 20
_EXPECTED_KEYS = "expected `key: value` lines, indented under it"
_NUMBER_HINTS = {
    r"-?\d+,\d+": "write a number with no comma: 0.5, or 1000",
    r"[\d.]+\s*%": "write a share from 0 to 1, as in 0.85",
    r"[-\d.]+([,; ]+[-\d.]+)+": "a list goes in brackets, with commas, as in [0.1, 0.5]",
}


Check = Callable[[Config], object]
"""Raises `ConfigError` for a configuration that the models accept, but that cannot run."""


@dataclass(frozen=True)
class Version:
    """One file at one time: as it was typed, and with what its references then read."""

    typed: bytes
    values: dict[str, Any] = field(default_factory=dict)
    lines: Lines = field(default_factory=dict)
    problem: str | None = None
    """Why it has no values."""

    @classmethod
    def of(cls, file: Path, typed: bytes | OSError) -> "Version":
        if isinstance(typed, OSError):
            return cls(b"", problem=f"cannot read {file}: {typed.strerror}")
        try:
            document, lines = parse_document(typed)
        except ConfigError as error:
            return cls(typed, problem=f"{file}: {error}")
        if not isinstance(document, dict | None):
            return cls(typed, problem=f"{file}: the top level: {_EXPECTED_KEYS}")
        try:
            return cls(typed, expanded(document or {}), lines)
        except ConfigError as error:
            alone = _Files(file)
            alone.add(file, cls(typed, lines=lines))
            return cls(typed, problem=str(alone.located([str(error)])))


Versions = Mapping[Path, Version]


class WrongFilesError(ConfigError):
    """An error that lies in these files, the likeliest first."""

    def __init__(self, message: str, *files: Path) -> None:
        super().__init__(message)
        self.files = list(files)


def load_config(path: Path, check: Check = lambda config: None) -> Config:
    """The configuration in a file, or in a folder's YAML files together.

    Raises `ConfigError`, and adds the file and line to one that `check` raises. Its message never
    quotes a line, which could hold a secret.
    """
    return config_from(path, versions_of(read_config_files(path)), check)


def config_from(path: Path, versions: Versions, check: Check) -> Config:
    """Like `load_config`, with these versions in place of what is at the path."""
    files = _Files(path)
    for file in sorted(versions):
        files.add(file, versions[file])
    try:
        config = parse_config(files.document)
        check(config)
    except ConfigError as error:
        raise files.located(str(error).split("\n")) from None
    return config


def versions_of(contents: Mapping[Path, bytes | OSError]) -> Versions:
    return {file: Version.of(file, typed) for file, typed in contents.items()}


def read_config_files(path: Path) -> dict[Path, bytes | OSError]:
    """The bytes of a file, or of a folder's YAML files. Raises `ConfigError` if there is none."""
    try:
        files = sorted(filter(_is_yaml, path.iterdir())) if path.is_dir() else [path]
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if not files:
        raise ConfigError(f"{path} has no .yaml or .yml file")
    return {file: _read(file) for file in files}


def _read(file: Path) -> bytes | OSError:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        return error


def _is_yaml(file: Path) -> bool:
    # Hidden names are editors' locks and the inner workings of a mounted ConfigMap.
    return file.suffix.lower() in (".yaml", ".yml") and not file.name.startswith(".")


class _Files:
    """Files merged into one document, which remembers where each key was written.

    Files may share a top-level section, but none of its keys, so an evaluation has one owner.
    """

    def __init__(self, path: Path) -> None:
        self.document: dict[str, Any] = {}
        self._path = path
        self._places: dict[str, tuple[Path, int]] = {}

    def add(self, file: Path, version: Version) -> None:
        if version.problem:
            raise WrongFilesError(version.problem, file)
        lines = version.lines
        for key, value in version.values.items():
            earlier = self.document.get(key)
            if earlier is None:
                self.document[key] = value
            elif isinstance(earlier, dict) and isinstance(value, dict):
                if shared := [inner for inner in value if inner in earlier]:
                    raise self._set_twice(file, (key, shared[0]), lines)
                self.document[key] = earlier | value
            elif value is not None:
                raise self._set_twice(file, (key,), lines)
        for keys, line in lines.items():
            self._places.setdefault(_dotted(keys), (file, line))

    def located(self, problems: Sequence[str]) -> ConfigError:
        """Problems that start with a dotted key, each under its file and with its line."""
        by_file = defaultdict(list)
        for problem in problems:
            file, line = self._place(problem)
            by_file[file].append(f"{problem} (line {line})" if line else problem)
        message = "\n".join(
            ("\n  " if len(found) > 1 else " ").join([f"{file}:", *found])
            for file, found in by_file.items()
        )
        return WrongFilesError(message, *by_file)

    def _place(self, problem: str) -> tuple[Path, int | None]:
        """Where the longest key that starts the text is. A missing key is at its section."""
        keys = [key for key in self._places if problem.startswith((f"{key}.", f"{key}:"))]
        return self._places[max(keys, key=len)] if keys else (self._path, None)

    def _set_twice(self, file: Path, keys: tuple[str, ...], lines: Lines) -> ConfigError:
        other, other_line = self._place(f"{_dotted(keys)}:")
        return WrongFilesError(
            f"{file}: {_dotted(keys)}: already set on line {other_line} of {other}; "
            f"rename or remove one (line {lines.get(keys) or lines.get(keys[:1], 1)})",
            file,
            other,
        )


def parse_config(document: object) -> Config:
    try:
        return Config.model_validate({} if document is None else document)
    except ValidationError as error:
        lines = (f"{_dotted(location)}: {cause}" for location, cause in explained_errors(error))
        raise ConfigError("\n".join(dict.fromkeys(lines))) from None


def explained_errors(error: ValidationError) -> list[tuple[tuple[str | int, ...], str]]:
    """The keys that lead to each wrong value, and what is wrong with it."""
    # A list whose only item is wrong is also reported as too short.
    problems = [p for p in error.errors() if p["type"] != "too_short" or not p["input"]]
    return [(p["loc"], _explained(p)) for p in (problems or error.errors())[:_MOST_PROBLEMS]]


def expanded(node: Any, location: _Location = ()) -> Any:
    """A document with the values of its references. Raises `ConfigError`."""
    if isinstance(node, dict):
        return {key: expanded(value, (*location, key)) for key, value in node.items()}
    if isinstance(node, list):
        return [expanded(value, location) for value in node]
    try:
        return expand(node) if isinstance(node, str) else node
    except ValueError as error:
        raise ConfigError(f"{_dotted(location)}: {error}") from None


def _dotted(location: _Location) -> str:
    # In `{password:secret}`, which lacks a space, YAML takes the secret for part of the key.
    keys = [re.sub(r"(?s)(?<=[:=]).+", "...", key) for key in location if isinstance(key, str)]
    spelled = (key if key.isprintable() else ascii(key) for key in keys if key != "[key]")
    return ".".join(spelled) or "the top level"


def _explained(problem: ErrorDetails) -> str:
    given = problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            return f"unknown key; {_key_hint(problem['loc'])}"
        case "missing" | "too_long" if isinstance(given, list):
            return "expected two numbers, as in [0, 1]"
        case "missing":
            return "required; add it"
        case "model_type" | "dict_type":
            return _EXPECTED_KEYS
        case "tuple_type":
            return "expected a list in brackets, as in [0, 1]"
        case "too_short" | "string_too_short" if not given:
            return "must not be empty"
        case _ if given is None:
            return "has no value; add one, or put `null` in quotes if that is the text"
        case "string_type" if isinstance(given, list | dict):
            return "expected one value; put it in quotes if it has brackets, braces or `: `"
        case "string_type":
            return "expected text; put the value in quotes"
        case "float_parsing" | "int_parsing":
            hints = (hint for form, hint in _NUMBER_HINTS.items() if re.fullmatch(form, given[:99]))
            return next(hints, f"expected a {'whole ' * (problem['type'] == 'int_parsing')}number")
        case "literal_error" if problem["loc"][-1] == "positive_when":
            return 'write ">" or ">=", with the quotes'
    return problem["msg"].removeprefix("Value error, ").replace("Input should", "should")


def _key_hint(location: _Location) -> str:
    *parents, key = map(str, location)
    section: type[BaseModel] | None = Config
    steps = iter(parents)
    for step in steps:
        assert section
        annotation = section.model_fields[step].annotation
        if _is_by_name(annotation):
            next(steps)
        section = section_in(annotation)
    assert section
    if re.search("[:=]", key):
        return "write a colon and a space between a key and its value"
    if key in ("labels", "annotations") and parents[-1:] == ["alerts"]:
        return "to put labels on an evaluation's alerts, set `tags` beside `alerts`"
    if homes := [home for home, name in _all_keys(Config, "") if name == key]:
        return f"check its indentation: it belongs {' or '.join(homes)}"
    if close := get_close_matches(key.lower(), section.model_fields, n=1):
        return f"did you mean `{close[0]}`?"
    return f"the keys here are {', '.join(section.model_fields)}"


def _is_by_name(annotation: object) -> bool:
    """Whether a key holds sections under names of the user's, even if it can hold `false`."""
    return dict in map(get_origin, (annotation, *get_args(annotation)))


def _all_keys(section: type[BaseModel], path: str) -> Iterator[tuple[str, str]]:
    for name, declared in section.model_fields.items():
        yield f"under `{path[:-1]}`" if path else "at the top level", name
        if inner := section_in(declared.annotation):
            named = "NAME." if _is_by_name(declared.annotation) else ""
            yield from _all_keys(inner, f"{path}{name}.{named}")
