"""Reads Protobuf by the writer's schema, so that users generate no code."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

# Importing it loads the files that a registry takes as known: google/type/, confluent/ and so on.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from streameval.decoding.faults import MAX_ITEMS, TooManyItemsError
from streameval.decoding.frame import Shape
from streameval.decoding.registry.client import Source
from streameval.decoding.registry.messages import MessageConverter
from streameval.decoding.registry.proto_text import file_descriptor

_MAX_INDEX_BYTES = 100
# The tag before a nested message, or a string, starts with a byte whose low bits are 2.
_OTHER_BYTES = bytes(byte for byte in range(256) if byte & 7 != 2)


class ProtobufReader:
    def __init__(self, source: Source, shape: Shape | None) -> None:
        """Only the fields in `shape` are converted."""
        self._shape, self._pool = shape, descriptor_pool.DescriptorPool()
        self._classes: dict[tuple[int, ...], type[Message]] = {}
        for name, text in source.references.items():
            if not self._add_if_known(name):
                self._add(name, text)
        file = self._add("streameval/schema.proto", source.text)
        self._add_classes(file.package, (), file.message_type)

    def __call__(self, payload: bytes) -> Any:
        indexes, start = _message_indexes(payload)
        if indexes not in self._classes:
            raise ValueError("names a message that its Protobuf schema lacks")
        if len(payload) > MAX_ITEMS and len(payload.translate(None, _OTHER_BYTES)) > MAX_ITEMS:
            raise TooManyItemsError
        try:
            message = self._classes[indexes].FromString(payload[start:])
        except DecodeError:
            raise ValueError("does not match its Protobuf schema") from None
        return MessageConverter().convert(message, self._shape)

    def _add(self, name: str, text: str) -> FileDescriptorProto:
        file = file_descriptor(name, text)
        # An import that is nowhere to be had matters only if a field needs one of its types.
        file.dependency[:] = [
            each for each in file.dependency if self._has(each) or self._add_if_known(each)
        ]
        self._pool.Add(file)
        return file

    def _add_if_known(self, name: str) -> bool:
        try:
            file = descriptor_pool.Default().FindFileByName(name)
        except KeyError:
            return False
        if not self._has(name):
            for dependency in file.dependencies:
                self._add_if_known(dependency.name)
            self._pool.AddSerializedFile(file.serialized_pb)
        return True

    def _has(self, name: str) -> bool:
        with suppress(KeyError):
            return self._pool.FindFileByName(name) is not None
        return False

    def _add_classes(
        self, scope: str, outer: tuple[int, ...], messages: Iterable[DescriptorProto]
    ) -> None:
        for index, message in enumerate(messages):
            name, indexes = f"{scope}.{message.name}".lstrip("."), (*outer, index)
            self._classes[indexes] = GetMessageClass(self._pool.FindMessageTypeByName(name))
            self._add_classes(name, indexes, message.nested_type)


def _message_indexes(payload: bytes) -> tuple[tuple[int, ...], int]:
    """Which message of the file this is, and where it starts.

    First come a count and that many indexes, as zigzag varints. A count of 0 means [0].

    >>> _message_indexes(bytes([0, 8, 1])), _message_indexes(bytes([4, 2, 0x80, 1, 8, 1]))
    (((0,), 1), ((1, 64), 4))
    """
    numbers, number, shift = [], 0, 0
    for end, byte in enumerate(payload[:_MAX_INDEX_BYTES], 1):
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            numbers.append(number >> 1 ^ -(number & 1))
            number = shift = 0
            if len(numbers) == numbers[0] + 1:
                return tuple(numbers[1:]) or (0,), end
    raise ValueError("lacks Protobuf's message indexes")
