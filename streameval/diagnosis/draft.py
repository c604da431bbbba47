"""The configuration that `streameval init` prints, with the reason for each choice."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from streameval.config.evaluation import Evaluation
from streameval.diagnosis.discovery.choice import Basis, Choice
from streameval.sources.files.messages import printable

FILL_IN = "<fill in>"
"""No path is spelled so, and a configuration that still has it is refused."""
_WIDTH = 100
_MARKS = {Basis.GUESS: "GUESS: ", Basis.MISSING: "FILL IN: "}
_STREAM_KEYS = ("topic", "format", "key_format", "where", "rows", "id", "score", "scores")
_ORDER = [*_STREAM_KEYS, "decision", "label", "time", "model", "version"]
_PLAIN = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)
_PLAIN_PATH = re.compile(r"""[a-z][\w.\[\]()'"`=!?|*, -]*[\w\])'"`]""", re.ASCII)
_YAML_WORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def draft(heading: str, sections: Mapping[str, Any], name: str, choices: Sequence[Choice]) -> str:
    """`sections` are written as they are, so a `${` in them stays a reference."""
    tree: dict[str, Any] = {}
    for choice in sorted(choices, key=_place):
        *parents, key = choice.key.split(".")
        section = tree
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = choice
    lines = [*_comment(heading, ""), *_lines({**sections, "evaluations": {name: tree}}, "")]
    alerts = "A fall in recall alerts with no setting. For a fixed floor too:"
    lines += [*_comment(alerts, "    "), "    # alerts: {min_recall: 0.85}"]
    return "\n".join(lines) + "\n"


def _place(choice: Choice) -> tuple[int, int]:
    """The order of the configuration's reference, and within a stream the order of reading."""
    section, _, key = choice.key.partition(".")
    within = _ORDER.index(key) if key in _ORDER else len(_ORDER)
    return list(Evaluation.model_fields).index(section), within


def _lines(section: Mapping[str, Any], indent: str) -> Iterator[str]:
    for key, value in section.items():
        start = f"{indent}{_scalar(str(key))}:"
        if isinstance(value, Choice):
            yield from _comment(_MARKS.get(value.basis, "") + value.reason, indent)
            text = FILL_IN if value.value is None else _value(value.value)
            off = "# " * (value.basis is Basis.OPTIONAL)
            yield f"{indent}{off}{start.lstrip()} {text.replace('${', '$${')}"
        elif isinstance(value, dict) and value:
            yield start
            yield from _lines(value, indent + "  ")
        else:
            yield f"{start} {_value(value)}"


def _comment(text: str, indent: str) -> list[str]:
    width = _WIDTH - len(indent) - len("# ")
    lines = textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
    return [f"{indent}# {line}" for line in lines]


def _value(value: object) -> str:
    """
    >>> print(_value("value.p[1]"), _value(["key", "row[0]", "no"]), _value('value."a: b"'))
    value.p[1] [key, "row[0]", "no"] "value.\\"a: b\\""
    """
    if isinstance(value, list):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, str) and _PLAIN_PATH.fullmatch(value) and value not in _YAML_WORDS:
        return value
    return _scalar(value)


def _scalar(value: object) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS:
        return value
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
