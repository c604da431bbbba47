"""Prints a Protobuf descriptor as registries do, with each map spelled as its entry message."""

from google.protobuf.descriptor_pb2 import FieldDescriptorProto


def proto_text(file):
    lines = [f'syntax = "{file.syntax or "proto2"}";']
    lines += [f"package {file.package};"] if file.package else []
    lines += [f'import "{name}";' for name in file.dependency]
    lines += ["option java_multiple_files = true;"] if file.options.java_multiple_files else []
    return "\n".join([*lines, *map(_enum, file.enum_type), *map(_message, file.message_type)])


def _enum(enum):
    return _block("enum", enum.name, [f"{value.name} = {value.number};" for value in enum.value])


def _message(message):
    lines = ["option map_entry = true;"] if message.options.map_entry else []
    oneofs = {}
    for field in message.field:
        if field.HasField("oneof_index") and not field.proto3_optional:
            oneofs.setdefault(message.oneof_decl[field.oneof_index].name, []).append(_field(field))
        else:
            lines.append(_field(field))
    lines += [_block("oneof", name, fields) for name, fields in oneofs.items()]
    lines += [*map(_message, message.nested_type), *map(_enum, message.enum_type)]
    return _block("message", message.name, lines)


def _field(field):
    label = "optional " if field.proto3_optional else ""
    if field.label == FieldDescriptorProto.LABEL_REPEATED:
        label = "repeated "
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    return f"{label}{field.type_name or scalar} {field.name} = {field.number};"


def _block(keyword, name, lines):
    return "\n".join([f"{keyword} {name} {{", *lines, "}"])
