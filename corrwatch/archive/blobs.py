"""Tables and arrays as bytes. A checksum seals each, since SQLite checks only its own structure."""

import sys
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corrwatch.archive.database import DamagedError

Arrays = dict[str, NDArray[Any]]

_COMPRESS_FROM_ROWS = 100
_SMALL_BYTES = 200_000
_PLAIN = pa.ipc.IpcWriteOptions()
_COMPRESSED = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


def pack_table(table: pa.Table) -> bytes:
    stream = pa.BufferOutputStream()
    options = _COMPRESSED if len(table) >= _COMPRESS_FROM_ROWS else _PLAIN
    with pa.ipc.new_stream(stream, table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())
    return seal(stream.getvalue().to_pybytes())


def unpack_table(blob: bytes) -> pa.Table:
    """The last few small ones are kept, since each watch reads a day, and again beside the next day."""
    return _unpack_small(blob) if len(blob) <= _SMALL_BYTES else _unpack(blob)


def _unpack(blob: bytes) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(unseal(blob)), options=_READING).read_all()


_unpack_small = lru_cache(maxsize=8)(_unpack)


def pack_arrays(arrays: Mapping[str, NDArray[Any]], names: Sequence[str] = ()) -> bytes:
    described = {
        key: (array.dtype.str, array.shape, array.tobytes()) for key, array in sorted(arrays.items())
    }
    return seal(msgspec.msgpack.encode((names, described)))


def unpack_arrays(blob: bytes) -> tuple[Arrays, tuple[str, ...]]:
    names, described = msgspec.msgpack.decode(unseal(blob))
    arrays = {key: np.frombuffer(data, kind).reshape(shape) for key, (kind, shape, data) in described.items()}
    return arrays, tuple(map(sys.intern, names))  # Years of records share thousands of names.


def seal(content: bytes) -> bytes:
    return content + zlib.crc32(content).to_bytes(4)


def unseal(blob: bytes) -> memoryview:
    content = memoryview(blob)[:-4]
    if zlib.crc32(content).to_bytes(4) != blob[-4:]:
        raise DamagedError("a stored block does not match its checksum")
    return content
