"""Paths that find nothing, and conditions that cannot be met."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from streameval.decoding.frame import RECORD_ROOTS, ROW_ROOTS, Steps
from streameval.decoding.plan import Field
from streameval.decoding.syntax import Node, links, parse_path
from streameval.diagnosis.discovery.survey import spelled
from streameval.diagnosis.messages import commonest, counted, shown
from streameval.diagnosis.sample import Entry, StreamSample
from streameval.diagnosis.suggestions import Suggestions


def path_warnings(stream: StreamSample, suggestions: Suggestions) -> Iterator[str]:
    plan, null_reads = stream.plan, partial(_null_reads, stream, suggestions)
    readable = [entry for entry in stream.entries if entry.envelope["value"] is not None]
    for _, term in plan.where:
        yield from null_reads(term, readable)
    if stream.settings.where is not None:
        tree = parse_path(stream.settings.where, RECORD_ROOTS + ROW_ROOTS)
        yield from _unlike_comparisons(tree, readable)
        if readable and all(entry.skipped for entry in readable):
            yield _all_skipped(stream, readable)
    if plan.rows and not stream.events:
        yield from null_reads(plan.rows, [e for e in readable if not e.skipped])
    for field in (*plan.id, *plan.fields.values()):
        if stream.events and all(entry.fields[field.name] is None for entry in stream.events):
            warnings = list(null_reads(field, stream.events))
            yield from warnings
            if not warnings and field.name != "id":
                yield f"{field.name}: `{field.text}` gives nothing for any sampled event"


def _null_reads(
    stream: StreamSample, suggestions: Suggestions, field: Field, entries: list[Entry]
) -> Iterator[str]:
    for path, values in _reads(field, entries).items():
        if values and all(value is None for value in values):
            advice = suggestions.for_null(stream, field.name, path)
            yield f"{field.name}: `{path}` is null in the whole sample; {advice}"


def _reads(field: Field, entries: list[Entry]) -> dict[str, list[Any]]:
    """What each plain path within the field gave. A skipped record keeps no `row`."""
    return {
        spelled(root, steps): [
            _look_up(e.envelope[root], steps) for e in entries if root in e.envelope
        ]
        for root, steps in sorted(field.path.reads, key=str)
    }


def _all_skipped(stream: StreamSample, entries: list[Entry]) -> str:
    reads = {p: v for _, term in stream.plan.where for p, v in _reads(term, entries).items() if v}
    seen = "".join(f"; `{path}` is {commonest(values)}" for path, values in reads.items())
    return f"where: it skips all of {counted(len(entries), 'record')}{seen}"


def _unlike_comparisons(node: Node, entries: list[Entry]) -> Iterator[str]:
    """As in `value.test != 'true'`, which every boolean passes."""
    if node["type"] in ("and_expression", "or_expression", "not_expression"):
        for child in node["children"]:
            yield from _unlike_comparisons(child, entries)
    if node["type"] != "comparator":
        return
    operand, constant = sorted(node["children"], key=lambda child: child["type"] == "literal")
    chain = links(operand)
    is_plain = chain and all(link["type"] in ("field", "index") for link in chain)
    if constant["type"] != "literal" or constant["value"] is None or not is_plain:
        return
    root, *steps = (link["value"] for link in chain)
    values = [_look_up(entry.envelope.get(root), tuple(steps)) for entry in entries]
    values = [value for value in values if value is not None]
    if values and _kind(constant["value"]) not in set(map(_kind, values)):
        yield (
            f"where: `{spelled(root, tuple(steps))}` is {_kind(values[0])}, such as "
            f"{shown(values[0])}, and is compared with {_kind(constant['value'])}; "
            "text goes in single quotes, and numbers and booleans in backticks"
        )


def _look_up(tree: Any, steps: Steps) -> Any:
    for step in steps:
        if isinstance(step, int):
            tree = tree[step] if isinstance(tree, list) and -len(tree) <= step < len(tree) else None
        else:
            tree = tree.get(step) if isinstance(tree, dict) else None
    return tree


def _kind(value: object) -> str:
    kinds = {bool: "a boolean", str: "text", list: "a list", dict: "an object"}
    return kinds.get(type(value), "a number")
