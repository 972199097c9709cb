"""Dataclasses and numpy arrays as one line of JSON: the jobs' wire format and the model file.

Decoding builds only the type that the caller names, so it never runs code from the data.
"""

from typing import Any

import msgspec
import numpy as np


class _EncodedArray(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data: bytes


def _encode_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return _EncodedArray(value.dtype.str, value.shape, value.tobytes())
    raise NotImplementedError(f"cannot encode {type(value).__name__}")


def _decode_numpy(_: type, value: Any) -> np.ndarray:
    array = msgspec.convert(value, _EncodedArray)
    return np.frombuffer(array.data, array.dtype).reshape(array.shape)


def encode_json(value: Any) -> bytes:
    """Return JSON without tabs or line breaks. Arrays keep NaN and infinity; bare floats do not."""
    return msgspec.json.encode(value, enc_hook=_encode_numpy)


def format_json_document(value: Any) -> bytes:
    """Return indented JSON with a final line break, for a file that users read."""
    return msgspec.json.format(encode_json(value)) + b"\n"


def decode_json[T](data: bytes | memoryview | msgspec.Raw, value_type: type[T]) -> T:
    """Invert `encode_json`. Decoded arrays are read-only."""
    return msgspec.json.decode(data, type=value_type, dec_hook=_decode_numpy)
