"""Paths as SQL over a record's columns: plain ones, comparisons, logic, `if()` and `bucket()`."""

import re
from dataclasses import dataclass, replace
from typing import Any

from streameval.config.labels import MISSING_WORDS, PYTHON_NONE
from streameval.decoding.frame import RECORD_ROOTS
from streameval.decoding.functions import bucket, is_true
from streameval.decoding.syntax import Node, links, parse_path
from streameval.decoding.text import scalar_text
from streameval.flink import values
from streameval.flink.sql import (
    FALSE,
    NO_TEXT,
    TRUE,
    all_of,
    any_of,
    case,
    double,
    inexpressible,
    is_one_of,
    quoted,
    string,
)
from streameval.flink.values import Value

_UNDERSTOOD = (
    "it reads plain paths such as value.user.id, value.scores[1] or headers.model, and combines "
    "them with comparisons, &&, ||, !, if() and bucket()"
)
_ORDERS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_MIRRORED = {"lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte"}
_MAY_BE_NO_STRING = re.compile(r"true|false|-?\d+(\.\d+)?(E[-+]?\d+)?")


@dataclass(frozen=True)
class Condition:
    holds: str
    fails: str
    roots: frozenset[str]


class Paths:
    """Compiles one stream's paths. What they share, or would repeat, becomes a column."""

    def __init__(self) -> None:
        self.stages: list[dict[str, str]] = []
        """The columns, by name. Each stage needs only those before it."""
        self._names: dict[str, str] = {}

    def value(self, key: str, path: str) -> Value:
        """Its `text` is a column. Raises `ConfigError`."""
        return self._in_column(self._compile(key, parse_path(path, RECORD_ROOTS)))

    def condition(self, key: str, path: str) -> Condition:
        found = self._compile(key, parse_path(path, RECORD_ROOTS))
        return Condition(found.truth, found.fails, found.roots)

    def _in_column(self, value: Value) -> Value:
        if value.text in self._names.values():
            return value
        if value.depth == len(self.stages):
            self.stages.append({})
        name = self._names.setdefault(value.text, f"path_{len(self._names) + 1}")
        self.stages[value.depth][name] = value.text
        return replace(value, text=name, depth=value.depth + 1)

    def _compile(self, key: str, node: Node) -> Value:
        def operands() -> list[Value]:
            return [self._compile(key, child) for child in node["children"]]

        match node["type"], node.get("value"):
            case "literal", constant:
                return _literal(key, constant)
            case "comparator", str(operator):
                return self._comparison(key, operator, *node["children"])
            case "not_expression", _:
                (operand,) = operands()
                return _boolean(f"(NOT {operand.truth})", operand)
            case "and_expression", _:
                first, second = operands()
                both = all_of(first.truth, second.truth)
                return replace(_choice(first, second, first), known_truth=both)
            case "or_expression", _:
                first, second = operands()
                either = any_of(first.truth, second.truth)
                return replace(_choice(first, first, second), known_truth=either)
            case "function_expression", "if":
                return _choice(*operands())
            case "function_expression", "bucket" if node["children"][1]["type"] == "literal":
                number, edges = node["children"]
                return self._bucket(self._compile(key, number), edges["value"])
        return self._in_column(_lookup(key, node))

    def _comparison(self, key: str, operator: str, left: Node, right: Node) -> Value:
        if left["type"] == "literal":
            left, right, operator = right, left, _MIRRORED.get(operator, operator)
        if right["type"] != "literal":
            raise inexpressible(key, "it compares a path only with a constant, as in `100` or 'de'")
        subject, constant = self._in_column(self._compile(key, left)), right["value"]
        if operator not in _ORDERS:
            is_equal = _equals(subject, constant, _literal(key, constant).text)
            return _boolean(is_equal if operator == "eq" else f"(NOT {is_equal})", subject)
        if type(constant) not in (int, float):
            raise inexpressible(key, "it puts only numbers in order, as in value.amount > `100`")
        holds = f"({_as_number(subject)} {_ORDERS[operator]} {double(constant)})"
        # Text cannot be put in order with a number. Anything else that is no number gives null.
        is_text = all_of(f"{subject.text} IS NOT NULL", subject.is_string)
        return replace(
            _boolean(f"({holds} IS TRUE)", subject),
            text=case([(holds, string("true")), (f"NOT {holds}", string("false"))]),
            fails=any_of(subject.fails, is_text),
        )

    def _bucket(self, given: Value, edges: list[float]) -> Value:
        given = self._in_column(given)
        number = self._in_column(replace(given, text=values.number(given.text)))
        names = [string(bucket(each, edges) or "") for each in (-1e300, *edges)]
        below = [f"{number.text} < {double(edge)}" for edge in edges]
        text = case(zip([*below, f"{number.text} IS NOT NULL"], names, strict=True))
        is_missing = any_of(
            f"{given.text} = ''",
            is_one_of(f"LOWER(TRIM({given.text}))", MISSING_WORDS),
            f"TRIM({given.text}) = {quoted(PYTHON_NONE)}",
        )
        is_other = f"COALESCE(NOT {is_missing}, {given.composite} IS NOT NULL)"
        fails = any_of(given.fails, all_of(f"{number.text} IS NULL", is_other))
        return Value(text, fails=fails, roots=given.roots, depth=number.depth)


def _literal(key: str, constant: Any) -> Value:
    if isinstance(constant, list | dict):
        raise inexpressible(key, "its constants are text, numbers, `true`, `false` and `null`")
    return Value(
        NO_TEXT if constant is None else string(scalar_text(constant)),
        is_string=TRUE if isinstance(constant, str) else FALSE,
        known_truth=TRUE if is_true(constant) else FALSE,
    )


def _boolean(holds: str, operand: Value) -> Value:
    text = case([(holds, string("true"))], string("false"))
    return replace(operand, text=text, is_string=FALSE, composite=NO_TEXT, known_truth=holds)


def _choice(test: Value, then: Value, otherwise: Value) -> Value:
    def chosen(first: str, second: str) -> str:
        return first if first == second else case([(test.truth, first)], second)

    return Value(
        text=chosen(then.text, otherwise.text),
        is_string=chosen(then.is_string, otherwise.is_string),
        composite=chosen(then.composite, otherwise.composite),
        fails=any_of(test.fails, chosen(then.fails, otherwise.fails)),
        roots=test.roots | then.roots | otherwise.roots,
        depth=max(test.depth, then.depth, otherwise.depth),
    )


def _equals(subject: Value, constant: Any, text: str) -> str:
    """Flink reads the number 1 and the text "1" alike, which JMESPath tells apart."""
    if constant is None:
        return all_of(f"{subject.text} IS NULL", f"{subject.composite} IS NULL")
    if type(constant) in (int, float):
        return f"(({_as_number(subject)} = {double(constant)}) IS TRUE)"
    has_type = f"(NOT {subject.is_string})"
    if isinstance(constant, str):
        has_type = subject.is_string if _MAY_BE_NO_STRING.fullmatch(constant) else TRUE
    return all_of(f"(({subject.text} = {text}) IS TRUE)", has_type)


def _as_number(value: Value) -> str:
    """NULL for anything but a JSON number."""
    is_number = f"{value.text} NOT IN ('true', 'false') AND NOT {value.is_string}"
    return case([(is_number, f"TRY_CAST({value.text} AS DOUBLE)")])


def _lookup(key: str, node: Node) -> Value:
    chain = links(node)
    if any(link["type"] not in ("field", "index") for link in chain):
        raise inexpressible(key, _UNDERSTOOD)
    root, *steps = (link["value"] for link in chain)
    roots = frozenset({root})
    match root, steps:
        case "value", _:
            return _into_json(key, roots, "document", steps)
        case "key", []:
            is_object = "LTRIM(record_key) LIKE '{%' AND record_key IS JSON OBJECT"
            return Value(f"CASE WHEN ({is_object}) IS NOT TRUE THEN record_key END", roots=roots)
        case "key", [str(), *_]:
            return _into_json(key, roots, "record_key", steps)
        case "headers", [str(name)]:
            return Value(f"CAST(headers[{quoted(name)}] AS STRING)", roots=roots)
        case "topic", []:
            return Value("topic", roots=roots)
        case "timestamp", []:
            return Value("CAST(written_ms AS STRING)", is_string=FALSE, roots=roots)
    raise inexpressible(key, f"nothing lies at this path below `{root}`")


def _into_json(key: str, roots: frozenset[str], column: str, steps: list[str | int]) -> Value:
    path = "$"
    for step in steps:
        if isinstance(step, int):
            path += f"[{step}]"
        elif re.fullmatch(r"[A-Za-z_]\w*", step, re.ASCII):
            path += f".{step}"
        elif step and step.isprintable() and not set(step) & set("\"'\\,"):
            path += f'["{step}"]'
        else:
            raise inexpressible(key, "its paths cannot name a field with a quote, comma or \\")
    arguments = f"{column}, {quoted(path)}"
    in_brackets = f"JSON_QUERY({arguments} WITH UNCONDITIONAL ARRAY WRAPPER)"
    return Value(
        f"JSON_VALUE({arguments})",
        is_string=f"""(({in_brackets} LIKE '["%') IS TRUE)""",
        composite=f"JSON_QUERY({arguments})",
        roots=roots,
    )
