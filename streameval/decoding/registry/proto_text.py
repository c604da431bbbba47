"""Turns the text of a Protobuf schema into a descriptor, with only what reading a message needs.

Every registry serves the text, while Karapace's own descriptors are often invalid. `protoc` is no
help, as it refuses what registries print: maps spelled as entry messages, and options whose
definitions are not imported.
"""

import re
from collections.abc import Iterable
from typing import Any, NoReturn

from antlr4.error.ErrorListener import ErrorListener
from google.protobuf import text_encoding, text_format
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
)
from proto_schema_parser import Parser, ast

_SCALARS = {
    name.removeprefix("TYPE_").lower(): number
    for name, number in FieldDescriptorProto.Type.items()
    if name not in ("TYPE_MESSAGE", "TYPE_ENUM", "TYPE_GROUP")
}
_TOKENS = re.compile(
    r"""
    "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | (?P<comment> //.* | /\*[\s\S]*?\*/ )
    | (?<![\w.]) (?: 0[xX](?P<hexadecimal>[0-9a-fA-F]+) | 0(?P<octal>[0-7]+) ) (?![\w.])
    """,
    re.VERBOSE,
)


def file_descriptor(name: str, text: str) -> FileDescriptorProto:
    """Type names stay as written, for a descriptor pool to resolve."""
    parsed = _parsed(text)
    file = FileDescriptorProto(name=name, syntax=parsed.syntax)
    if parsed.edition:
        text_format.Merge(f'syntax: "editions" edition: EDITION_{parsed.edition}', file)
    for element in parsed.file_elements:
        match element:
            case ast.Package():
                file.package = element.name
            case ast.Import():
                file.dependency.append(element.name)
            case ast.Message():
                file.message_type.append(_message(element.name, element.elements, file.syntax))
            case ast.Enum():
                _add_enum(file, element)
            case ast.Option():
                _set_option(file, element)
    return file


def _message(name: str, elements: Iterable[object], syntax: str) -> DescriptorProto:
    message, implied = DescriptorProto(name=name), list[DescriptorProto]()
    optional = list[FieldDescriptorProto]()

    def add(element: object, oneof_index: int | None = None) -> None:
        match element:
            case ast.Field():
                field = _add_field(message, element, oneof_index)
                if syntax == "proto3" and element.cardinality == "OPTIONAL":
                    optional.append(field)
            case ast.MapField():
                key = ast.Field("key", 1, element.key_type)
                value = ast.Field("value", 2, element.value_type)
                entry = f"_{element.name}Entry"
                implied.append(_message(entry, [key, value, ast.Option("map_entry", True)], syntax))
                add(ast.Field(element.name, element.number, entry, ast.FieldCardinality.REPEATED))
            case ast.Group(name=group):
                implied.append(_message(group, element.elements, syntax))
                holder = ast.Field(group.lower(), element.number, group, element.cardinality)
                _add_field(message, holder, oneof_index).type = FieldDescriptorProto.TYPE_GROUP
            case ast.OneOf():
                message.oneof_decl.add(name=element.name)
                for member in element.elements:
                    add(member, len(message.oneof_decl) - 1)
            case ast.Message():
                message.nested_type.append(_message(element.name, element.elements, syntax))
            case ast.Enum():
                _add_enum(message, element)
            case ast.Option():
                _set_option(message, element)

    for element in elements:
        add(element)
    # A record's message indexes count only the messages that the text declares.
    message.nested_type.extend(implied)
    # proto3 tracks a field's presence by a oneof of its own, which must follow the real ones.
    for field in optional:
        field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
        message.oneof_decl.add(name=f"_{field.name}_presence")
    return message


def _add_field(
    message: DescriptorProto, declared: ast.Field, oneof_index: int | None
) -> FieldDescriptorProto:
    field = message.field.add(
        name=declared.name,
        json_name=declared.name,
        number=declared.number,
        label=f"LABEL_{(declared.cardinality or ast.FieldCardinality.OPTIONAL).value}",
        type=_SCALARS.get(declared.type),
        type_name=None if declared.type in _SCALARS else declared.type,
        oneof_index=oneof_index,
    )
    for option in declared.options:
        if option.name != "default":
            _set_option(field, option)
        elif declared.type == "string":
            field.default_value = text_encoding.CUnescape(str(option.value)).decode()
        else:
            field.default_value = _spelled(option.value)
    return field


def _add_enum(scope: FileDescriptorProto | DescriptorProto, declared: ast.Enum) -> None:
    enum = scope.enum_type.add(name=declared.name)
    for element in declared.elements:
        match element:
            case ast.EnumValue():
                enum.value.add(name=element.name, number=element.number)
            case ast.Option():
                _set_option(enum, element)


def _set_option(owner: Any, option: ast.Option) -> None:
    """Keeps the few options that change what a message's bytes mean."""
    match option.name.split("."), option.value:
        case ["map_entry" | "allow_alias" as name], value:
            text_format.Merge(f"{name}: {_spelled(value)}", owner.options)
        case ["features", name], value:
            text_format.Merge(f"{name}: {_spelled(value)}", owner.options.features)
        case ["features"], ast.MessageLiteral(elements=features):
            for feature in features:
                if isinstance(feature, ast.MessageLiteralField):
                    text = f"{feature.name}: {_spelled(feature.value)}"
                    text_format.Merge(text, owner.options.features)


def _spelled(value: object) -> str:
    if isinstance(value, ast.Identifier):
        return value.name
    return str(value).lower() if isinstance(value, bool) else str(value)


def _parsed(text: str) -> ast.File:
    def be_strict(recognizer: Any) -> None:
        """By default it prints an error and reads on, without the field that it stumbled on."""
        recognizer.removeErrorListeners()
        recognizer.addErrorListener(_Refusal())

    parser = Parser(setup_lexer=be_strict, setup_parser=be_strict)
    return parser.parse(_TOKENS.sub(_plain, text))


def _plain(token: re.Match[str]) -> str:
    """The parser knows comments only between declarations, and takes every number for decimal."""
    match token.lastgroup:
        case "comment":
            return " " + "\n" * token[0].count("\n")
        case "hexadecimal":
            return str(int(token["hexadecimal"], 16))
        case "octal":
            return str(int(token["octal"], 8))
    return token[0]


class _Refusal(ErrorListener):  # type: ignore[misc]
    def syntaxError(self, _: Any, __: Any, line: int, column: int, *___: Any) -> NoReturn:  # noqa: N802
        raise ValueError(f"cannot parse line {line} at column {column + 1}")
