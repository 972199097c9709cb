"""Binary streams over chunks of bytes."""

import io
from collections.abc import Buffer, Iterable
from typing import Any, BinaryIO


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterable[Buffer]) -> None:
        self._chunks, self._pending = iter(chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._pending:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._pending = memoryview(chunk).cast("B")
        size = min(len(buffer), len(self._pending))
        buffer[:size], self._pending = self._pending[:size], self._pending[size:]
        return size


def open_chunks(chunks: Iterable[Buffer]) -> BinaryIO:
    """A stream of the concatenated `chunks`, which it consumes lazily."""
    return io.BufferedReader(_ChunkStream(chunks))
