"""What an evaluation's paths ask of a file."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from streameval.core.rules import Task
from streameval.decoding.frame import RECORD_ROOTS, ROW_ROOTS
from streameval.decoding.input_fields import INPUT_FIELDS
from streameval.decoding.plan import Field, Plan
from streameval.decoding.syntax import PROJECTIONS, Node, links, parse_path
from streameval.errors import ConfigError
from streameval.sources.files.columns import RequiredColumns, Use

_USES = {"id": Use.TEXT, "where": Use(0), "rows": Use.VALUE, "fields": Use.VALUE}
_USES |= {key: input_field.use for key, input_field in INPUT_FIELDS.items()}
_ENVELOPE = {"key", "headers", "timestamp"}
_LOGIC = {"and_expression", "or_expression", "not_expression"}
_FIRST_ARGUMENT = {
    **dict.fromkeys(("abs", "ceil", "floor", "avg", "sum", "max", "min", "sort"), Use.VALUE),
    **dict.fromkeys(("at", "index_of", "reshape", "keys", "values"), Use.VALUE),
    **dict.fromkeys(("max_by", "min_by", "sort_by"), Use.VALUE),
    **dict.fromkeys(("bucket", "complement", "sigmoid", "to_number"), Use.NUMBER),
}
"""What functions need a cell to be."""


def needs_of(plans: Iterable[Plan]) -> RequiredColumns:
    uses = defaultdict[str, Use](lambda: Use(0))
    required, everything, plans = [], False, list(plans)
    for task, field in ((plan.task, field) for plan in plans for field in _fields(plan)):
        lookups = [steps for root, steps in field.path.reads if root == "value"]
        everything |= () in lookups
        names = sorted({steps[0] for steps in lookups if steps and isinstance(steps[0], str)})
        if names:
            required.append(names)
        for name in names:
            uses[name] |= _use_of(field, len(names), task)
            if any(len(steps) > 1 and steps[0] == name for steps in lookups):
                uses[name] |= Use.VALUE
        tree = parse_path(field.text, RECORD_ROOTS + ROW_ROOTS)
        for name, use in _implied_uses(tree, Use.VALUE if field.name == "where" else Use(0)):
            uses[name] |= use
    beside = (read for plan in plans for field in plan.score_names for read in field.path.reads)
    optional = {str(steps[0]) for root, steps in beside if root == "value"} - uses.keys()
    uses.update(dict.fromkeys(sorted(optional), Use.LIST))
    return RequiredColumns(dict(uses), required, everything, optional)


def _use_of(field: Field, columns: int, task: Task) -> Use:
    tree = parse_path(field.text, RECORD_ROOTS + ROW_ROOTS)
    if field.name == "scores" and columns > 1 and tree["type"] != "multi_select_dict":
        return Use.NUMBER
    is_plain = _column(tree) is not None
    if task != "binary" and field.name in ("label", "decision") and is_plain:
        return Use.LIST if task == "multilabel" else Use.NUMBER | Use.CLASS
    if field.name.startswith("fields."):
        return Use.NAME | Use.NUMBER
    return _USES.get(field.name, Use.NAME)


def refuse_envelope_paths(plan: Plan) -> None:
    """Refuses paths to keys, headers and timestamps, which a file of values does not have."""
    for field in _fields(plan):
        if field.path.roots and field.path.roots <= _ENVELOPE:
            raise ConfigError(
                f"{plan.key}.{field.name}: `{field.text}` reads a record's "
                f"{min(field.path.roots)}, and these files hold only values; "
                "point it at a field under `value`, or replay a dump with --kcat"
            )


def _fields(plan: Plan) -> list[Field]:
    filters = [field for _, field in plan.where]
    return [*plan.id, *plan.fields.values(), *filters, *([plan.rows] if plan.rows else [])]


def _implied_uses(node: Node, tested: Use) -> Iterator[tuple[str, Use]]:
    """What the operators in a path need its cells to be. `tested` is set for a condition.

    A cell is text when it is compared with text, and else the value that it spells.
    """
    if tested and (column := _column(node)):
        yield column, tested
    children = [child for child in node["children"] if isinstance(child, dict)]
    function = node["value"] if node["type"] == "function_expression" else None
    if node["type"] == "comparator" or function == "contains":
        literals = [child["value"] for child in children if child["type"] == "literal"]
        items = [i for value in literals for i in (value if isinstance(value, list) else [value])]
        is_order = node["value"] in ("lt", "lte", "gt", "gte")
        for column in filter(None, map(_column, children)):
            if any(isinstance(item, str) for item in items):
                yield column, Use.TEXT
            elif is_order or any(item is not None for item in items):
                yield column, Use.VALUE
    if function in _FIRST_ARGUMENT and (column := _column(children[0])):
        yield column, _FIRST_ARGUMENT[function]
    chain = links(node)
    if len(chain) > 2 and chain[2]["type"] in PROJECTIONS and (column := _named(chain[:2])):
        yield column, Use.VALUE
    tests_first = function == "if" or node["type"] in ("and_expression", "not_expression")
    for position, child in enumerate(children):
        inherited = tested if node["type"] in _LOGIC else Use(0)
        own = Use.BOOLEAN if tests_first and position == 0 else Use(0)
        yield from _implied_uses(child, inherited | own)


def _column(node: Node) -> str | None:
    """The name, if the node is just `value.name`."""
    return _named(links(node))


def _named(chain: list[Node]) -> str | None:
    match chain:
        case [{"type": "field", "value": "value"}, {"type": "field", "value": str(name)}]:
            return name
    return None
