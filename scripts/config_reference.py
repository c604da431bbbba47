"""Writes docs/configuration.md and config/streameval.schema.json from the config's models."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from streameval.config.document import MAX_BYTES, MAX_DEPTH, MAX_VALUES
from streameval.config.root import Config
from streameval.config.schema import schema_text
from streameval.config.streams import Stream
from streameval.config.values import Section, section_in

ROOT = Path(__file__).parent.parent

HEAD = f"""\
<!-- Written by scripts/config_reference.py from streameval/config/. Edit those. -->
# Configuration

One YAML file. Only the topics are required, and unknown keys are errors.

```yaml
evaluations:
  fraud:
    predictions: {{topic: predictions}}
    labels: {{topic: labels}}
```

Start from [config/streameval.yaml](../config/streameval.yaml) or an
[example](../config/examples/), and try it with [`streameval check`](cli.md#check). Paths such as
`value.score` are described in [Events](events.md).

## Syntax

| What | How |
|---|---|
| Environment | `${{VAR}}` in any value; it must be set. `${{VAR:-default}}` also covers an \
empty one. Inside `[]` or `{{}}`, quote it. `$${{` is a plain `${{`, and `$VAR` is plain text. |
| Secrets in files | `${{file:/run/secrets/kafka}}` is the file's text, less its last line ends. |
| Durations | A number and `ms`, `s`, `m`, `h`, `d` or `w`: `90s`, `1.5h`, `1h30m`. Up to 3650d. |
| Lists | Where a key takes a list, one value needs no brackets. |
| Text | It stays as typed: `007`, `1.10`, `no` and `2026-03-01` need no quotes. Quote what starts \
with `>`, `!`, `*`, `&` or a backtick. Text over several lines starts with `>-`. |
| Empty keys | A key with nothing after it is unset, except `kafka.tls`, where that is an error. |
| Reuse | Anchors, aliases and `<<` work. A repeated key is an error, and so are tags. |
| Encoding | UTF-8, or UTF-16 with a byte-order mark. Any line ends. |
| Limits | {MAX_BYTES // 2**10} KiB, {MAX_DEPTH} levels, and {MAX_VALUES:,} keys and values with \
aliases written out. |

For completion in an editor, run `streameval check --schema > streameval.schema.json` and start the
file with `# yaml-language-server: $schema=streameval.schema.json`.
"""


def generated() -> dict[Path, str]:
    return {
        ROOT / "config/streameval.schema.json": schema_text(),
        ROOT / "docs/configuration.md": "\n".join([HEAD, *tables(Config, "")]),
    }


def tables(section: type[Section], path: str) -> Iterator[str]:
    fields = dict(section.model_fields)
    if issubclass(section, Stream):
        if path.endswith("predictions"):
            yield table("Either stream", Stream.model_fields, path)
        fields = {name: field for name, field in fields.items() if name not in Stream.model_fields}
    note = "Also the keys of [either stream](#either-stream).\n\n" * issubclass(section, Stream)
    yield table(f"`{path}`" if path else "Top level", fields, path, note)
    for name, field in fields.items():
        if inner := section_in(field.annotation):
            yield from tables(inner, inner_path(path, name, field))


def table(title: str, fields: dict[str, FieldInfo], path: str, note: str = "") -> str:
    lines = [f"## {title}", "", note + "| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in fields.items():
        key = f"`{name}`"
        if section_in(field.annotation):
            key = f"[{key}](#{inner_path(path, name, field).replace('.', '').lower()})"
        cells = (key, default(field), meaning(field))
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def inner_path(path: str, name: str, field: FieldInfo) -> str:
    named = ".NAME" if get_origin(field.annotation) is dict else ""
    return f"{path}.{name}{named}".lstrip(".")


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = (field.json_schema_extra or {}).get(
        "default", field.get_default(call_default_factory=True)
    )
    return "" if value in (None, {}) or isinstance(value, Section) else f"`{as_yaml(value)}`"


def meaning(field: FieldInfo) -> str:
    text = " ".join((field.description or "").split())
    options = (field.annotation, *get_args(field.annotation))
    choices = [f"`{as_yaml(c)}`" for o in options if get_origin(o) is Literal for c in get_args(o)]
    return f"{text} One of {', '.join(choices)}." if len(choices) > 1 else text


def as_yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return as_yaml(value[0]) if len(value) == 1 else f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, bool) or str(value).startswith(">"):
        return json.dumps(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
