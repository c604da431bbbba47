"""Unpacks Kafka's four codecs up to a limit. kafka-python's own functions have none."""

import zlib
from collections.abc import Iterator

import lz4.frame
import snappy
import zstandard

_STEP_BYTES = 256 << 10
"""Unpacked between two looks at the limit."""
_XERIAL_MAGIC, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\0", 16


class Decompressor:
    """Unpacks the records of compressed batches, for one thread."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._zstd_context = zstandard.ZstdDecompressor()

    def unpack(self, codec: int, packed: bytes) -> bytes:
        """`codec` is the number in a batch's attributes. Raises `ValueError`."""
        if not 1 <= codec <= 4:
            raise ValueError(f"its compression, number {codec}, is unknown")
        parts, size = [], 0
        try:
            for part in (_gzip, self._snappy, _lz4, self._zstd)[codec - 1](packed):
                size += len(part)
                self._check_size(size)
                parts.append(part)
        # lz4 raises RuntimeError.
        except (zlib.error, snappy.UncompressError, RuntimeError, zstandard.ZstdError) as error:
            raise ValueError(f"it cannot be unpacked: {error.__cause__ or error}") from None
        return b"".join(parts)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise ValueError(
                f"it unpacks to more than {self._max_bytes:,} bytes, "
                "the limit of kafka.client_settings.receive_message_max_bytes"
            )

    def _snappy(self, packed: bytes) -> Iterator[bytes]:
        for block in _xerial_blocks(packed) if packed.startswith(_XERIAL_MAGIC) else [packed]:
            # A block begins with its unpacked size, which the library allocates unchecked.
            size = 0
            for place, byte in enumerate(block[:5]):
                size |= (byte & 0x7F) << 7 * place
                if byte < 0x80:
                    break
            self._check_size(size)
            yield snappy.decompress(block)

    def _zstd(self, packed: bytes) -> Iterator[bytes]:
        with self._zstd_context.stream_reader(packed, read_across_frames=True) as reader:
            while part := reader.read(_STEP_BYTES):
                yield part


def _xerial_blocks(packed: bytes) -> Iterator[bytes]:
    """The Java client frames snappy as blocks, each after its length. librdkafka sends one bare."""
    end = _XERIAL_HEADER_BYTES
    while end < len(packed):
        start = end + 4
        end = start + int.from_bytes(packed[end:start])
        if end > len(packed):
            raise ValueError("its snappy stream is cut short")
        yield packed[start:end]


def _gzip(packed: bytes) -> Iterator[bytes]:
    while packed:  # A gzip stream may be several members, end to end.
        member = zlib.decompressobj(wbits=zlib.MAX_WBITS | 16)
        while not member.eof:
            part = member.decompress(packed, _STEP_BYTES)
            packed = member.unused_data if member.eof else member.unconsumed_tail
            if not part and not member.eof:
                raise ValueError("its gzip stream is cut short")
            yield part


def _lz4(packed: bytes) -> Iterator[bytes]:
    context, rest, is_done = lz4.frame.create_decompression_context(), memoryview(packed), False
    while not is_done:
        part, used, is_done = lz4.frame.decompress_chunk(context, rest, max_length=_STEP_BYTES)
        if not (part or used or is_done):
            raise ValueError("its lz4 frame is cut short")
        rest = rest[used:]
        yield part
