"""The cells that messages hold, as Arrow columns."""

from contextlib import suppress
from types import NoneType
from typing import Any

import msgspec
import pyarrow as pa

Cell = int | float | str | list[int | str] | None

_encode = msgspec.json.Encoder(enc_hook=str).encode


def column_of(cells: list[Any], textual: bool) -> pa.Array:
    """The cells in their own type if they share one, and otherwise as text."""
    if not cells or (cells[0] is None and cells == [None] * len(cells)):
        return pa.nulls(len(cells))
    types = set(map(type, cells)) - {NoneType}
    with suppress(OverflowError, pa.ArrowInvalid, UnicodeEncodeError, RecursionError):
        if types == {str}:
            return pa.array(cells, pa.string())
        if types <= {int, float} and not textual:
            return pa.array(cells, pa.float64() if float in types else pa.int64())
        return pa.array(
            [cell if cell is None or type(cell) is str else _encode(cell) for cell in cells], pa.string()
        )
    return pa.array(list(map(_text, cells)), pa.string())


def _text(cell: object) -> bytes | None:
    """Also for half a surrogate pair, and for what is nested too deeply to be written."""
    if isinstance(cell, str):
        return cell.encode(errors="replace")
    try:
        return None if cell is None else _encode(cell)
    except (RecursionError, UnicodeEncodeError):
        return None
