"""Long lists in the result file, compressed with zlib and written in base64."""

import base64
import zlib
from collections.abc import Mapping

import msgspec
import numpy as np

from lmbench.errors import InputError
from lmbench.text import Floats

MAX_UNPACKED = 2**28
DAMAGED = "the result file is damaged: its outcomes cannot be unpacked"


def pack_numbers(numbers: Floats) -> str:
    return _pack(numbers.astype("<f4").tobytes())


def unpack_numbers(packed: str) -> Floats:
    return np.frombuffer(_unpack(packed), "<f4").astype(np.float64)


def pack_texts(texts: Mapping[int, str]) -> str:
    return _pack(msgspec.json.encode(texts)) if texts else ""


def unpack_texts(packed: str) -> dict[int, str]:
    try:
        return msgspec.json.decode(_unpack(packed), type=dict[int, str]) if packed else {}
    except msgspec.DecodeError:
        raise InputError(DAMAGED) from None


def _pack(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 1)).decode()


def _unpack(packed: str) -> bytes:
    unpacker = zlib.decompressobj()
    try:
        data = unpacker.decompress(base64.b64decode(packed), MAX_UNPACKED)
    except (ValueError, zlib.error):
        raise InputError(DAMAGED) from None
    if not unpacker.eof:
        raise InputError(DAMAGED)
    return data
