"""Decompress the `.deflate` and `.snappy` files that Hadoop's codecs write."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from finmr.tables.limits import CHUNK_BYTES

# Hadoop's default is 256 KB. The limit stops a damaged length from allocating gigabytes.
_MAX_SNAPPY_CHUNK_BYTES = 64 << 20


class CodecError(Exception):
    """The bytes are not in the codec's format."""


def decompress_deflate(file: BinaryIO) -> Iterator[bytes]:
    """Concatenated zlib streams."""
    data = file.read(CHUNK_BYTES >> 4)
    while data:
        decompressor = zlib.decompressobj()
        while not decompressor.eof:
            output = decompressor.decompress(data, CHUNK_BYTES)
            data = decompressor.unconsumed_tail or decompressor.unused_data
            data = data or file.read(CHUNK_BYTES >> 4)
            if not (output or data or decompressor.eof):
                raise EOFError("it ends inside a zlib stream")
            yield output


def decompress_snappy(file: BinaryIO) -> Iterator[bytes]:
    """Blocks of a decompressed length, then of raw Snappy chunks with their compressed lengths."""
    while prefix := file.read(4):
        remaining_bytes = int.from_bytes(prefix + _read_exactly(file, 4 - len(prefix)))
        while remaining_bytes:
            chunk = _read_exactly(file, int.from_bytes(_read_exactly(file, 4)))
            size = _parse_varint(chunk)
            if not 0 < size <= min(remaining_bytes, _MAX_SNAPPY_CHUNK_BYTES):
                raise CodecError(f"a Snappy chunk declares {size:,} bytes")
            try:
                yield pa.decompress(chunk, size, "snappy", asbytes=True)
            except OSError as error:
                raise CodecError(error) from None
            remaining_bytes -= size


def _read_exactly(file: BinaryIO, size: int) -> bytes:
    if size > _MAX_SNAPPY_CHUNK_BYTES or len(data := file.read(size)) < size:
        raise EOFError("it ends inside a Snappy block")
    return data


def _parse_varint(data: bytes) -> int:
    value = 0
    for index, byte in enumerate(data[:5]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return value
