"""Lists and objects as programs print them in a cell of text."""

import ast
import csv
import re
from contextlib import suppress
from typing import Any

import msgspec

_LONGEST_LITERAL = 100_000
"""Python's parser takes much memory, so longer cells must be JSON."""
_SEPARATORS = ";|\n,"
"""The first that a cell has is the one that parts its items."""
_OPENING = ("[", "{", "(", '"', "'", "\u201c", "\u2018")
_CALL = re.compile(r"[\w.]+[\[{(]")
_ITEM = r"(?:[-+]?\.?\d[-+.\de]*+|true|false|nan)"
# As NumPy, PostgreSQL and Python print them: [0.2 0.8], {0.2,0.8}, (0.2, 0.8), [ True False].
_VECTOR = re.compile(
    rf"[\[{{(]\s*+({_ITEM}(?:(?:\s*+,\s*+|\s++){_ITEM})*+)\s*+[\]}})]", re.I | re.A
)
_SPACED_FLAGS = re.compile(r"[01](?: +[01])++")
# NumPy prints no commas, and Python would read two texts in a row as one.
_BETWEEN_ITEMS = re.compile(r"""(['"]\)?)\s+((?:np\.\w+\()?['"])""")
_WRAPPER = re.compile(r"(np\.|numpy\.)?(str_|bool_?|u?int\d+|float\d+|array)|tensor|(frozen)?set")
_CONSTANTS = {"np.True_": True, "np.False_": False}


def spelled_value(cell: str) -> Any:
    """The value that a cell spells in JSON, or as a printed vector, list or dictionary.

    >>> [spelled_value(cell) for cell in ("17", "017", "true", "[0.2 0.8]", "{'a': 1}", "")]
    [17, '017', True, [0.2, 0.8], {'a': 1}, None]
    """
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(cell)
    with suppress(ValueError):
        if vector := _VECTOR.fullmatch(cell):
            return [*map(float, _items_of(vector))]
        if _is_wrapped(cell) and isinstance(value := _python_value(cell), list | dict):
            return value
    return cell or None


def spelled_list(text: str) -> list[Any] | dict[Any, Any]:
    """The items that a text lists, or the object that it spells.

    Raises ValueError if brackets or quotes leave any doubt where an item ends.

    >>> [spelled_list(text) for text in ("a; b", "['a' 'b']", '{a,"b, c"}', "[np.str_('a')]", "{}")]
    [['a', 'b'], ['a', 'b'], ['a', 'b, c'], ['a'], {}]
    """
    text = text.strip()
    if not _is_wrapped(text):
        return text.split() if _SPACED_FLAGS.fullmatch(text) else _separated(text)
    if vector := _VECTOR.fullmatch(text):
        return _items_of(vector)
    for parse in (msgspec.json.decode, _python_value):
        with suppress(ValueError, RecursionError):
            value = parse(text)
            return value if isinstance(value, list | dict) else [value]
    # PostgreSQL, Java, Spark and DuckDB leave out the quotes: {a,b} and [a, b].
    inner = text[1:-1]
    if text[0] + text[-1] not in ("[]", "{}") or re.search(r"""\.\.\.|=|->|: |["']:""", inner):
        raise _unreadable()
    if '"' not in inner:
        return _separated(inner)
    with suppress(csv.Error):
        [items] = csv.reader([inner], escapechar="\\", skipinitialspace=True, strict=True)
        if not any(map(is_fragment, items)):
            return [*items]
    raise _unreadable()


def is_fragment(name: str) -> bool:
    """Whether a name looks like a piece of a printed list, and not like one of its items.

    >>> [is_fragment(name) for name in ("{hate", "threat]", "List(a)", "Sports (US)", "kid's")]
    [True, True, True, False, False]
    """
    is_unbalanced = any(name.count(start) != name.count(end) for start, end in ("[]", "{}", "()"))
    return is_unbalanced or name.count('"') % 2 == 1 or _is_wrapped(name)


def _is_wrapped(text: str) -> bool:
    call = _CALL.match(text)
    return text.startswith(_OPENING) or bool(call and not text.startswith("s)", call.end()))


def _items_of(vector: re.Match[str]) -> list[str]:
    return vector[1].replace(",", " ").split()


def _separated(text: str) -> list[str]:
    separator = next((mark for mark in _SEPARATORS if mark in text), ",")
    items = [item.strip() for item in text.split(separator) if item.strip()]
    if any(map(is_fragment, items)):
        raise _unreadable()
    return items


def _unreadable() -> ValueError:
    return ValueError(
        'has brackets or quotes, but is no list that can be read; write it as ["a", "b"]'
    )


def _python_value(text: str) -> Any:
    if len(text) <= _LONGEST_LITERAL:
        with suppress(SyntaxError, TypeError, RecursionError, MemoryError):
            return _literal(ast.parse(_BETWEEN_ITEMS.sub(r"\1, \2", text), mode="eval").body)
    raise ValueError("is not a Python literal")


def _literal(node: ast.expr | None) -> Any:
    """`ast.literal_eval`, which also sees through NumPy's, PyTorch's and R's constructors."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return [*map(_literal, items)]
        case ast.Call(ast.Name("c"), items, []):
            return [*map(_literal, items)]
        case ast.Call(function, [] | [_] as items) if _WRAPPER.fullmatch(ast.unparse(function)):
            return _literal(items[0]) if items else []
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Attribute() if (name := ast.unparse(node)) in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.Constant() | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("is not a Python literal")
