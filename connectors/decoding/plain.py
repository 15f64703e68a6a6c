"""The usual batch, in which each message is one row and the same few columns are filled."""

import struct
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from connectors.decoding.cells import Cell, column_of
from connectors.decoding.columns import LARGEST_EXACT_FLOAT
from connectors.decoding.documents import JSON_FAULTS, MAX_MESSAGE_PARTS


class PlainRows:
    """Looks only at the columns that earlier batches have filled. A value in another fails the batch.

    `names` gives each column's name in a message. If `strict`, a message may hold no other names.
    """

    def __init__(self, names: Mapping[str, str], textual: Collection[str], *, strict: bool) -> None:
        self._names, self._textual, self._strict = names, textual, strict
        self._expected = self._expectation(set())

    def struct(self, filled: Collection[str]) -> Any:
        """The class of a row that has values in these columns at most."""
        fields: Any = [(column, Cell if column in filled else None, None) for column in self._names]
        return msgspec.defstruct(
            "Row", fields, rename=self._names, forbid_unknown_fields=self._strict, gc=False
        )

    def expect(self, table: pa.Table) -> None:
        """Take up the columns that this table fills."""
        before, _ = self._expected
        if new := {field.name for field in table.schema if field.type != pa.null()} - before:
            self._expected = self._expectation(before | new)

    def table(self, pieces: Iterable[list[Any]]) -> pa.Table | None:
        """A row for each message, or None if any needs a closer look.

        The messages become columns a piece at a time, so that their objects stay in the processor's cache.
        """
        filled, decoder = self._expected
        parts: dict[str, list[pa.Array]] = {column: [] for column in filled}
        with suppress(*JSON_FAULTS, TypeError, pa.ArrowException):
            for piece in pieces:
                if sum(map(len, piece)) > MAX_MESSAGE_PARTS and max(map(len, piece)) > MAX_MESSAGE_PARTS:
                    return None
                rows = list(map(decoder.decode, piece))
                for column in filled:
                    parts[column].append(_column([*map(attrgetter(column), rows)], column in self._textual))
                del piece, rows
            if table := pa.table({column: _joined(parts[column]) for column in filled}):
                return pa.table({n: table[n] if n in filled else pa.nulls(len(table)) for n in self._names})
        return None

    def _expectation(self, filled: set[str]) -> tuple[set[str], msgspec.json.Decoder[Any]]:
        """One value, since workers share a reader."""
        return filled, msgspec.json.Decoder(self.struct(filled))


def _column(cells: list[Cell], textual: bool) -> pa.Array:
    """As `column_of`, but what converts the cells also checks them. That holds since none is a boolean."""
    if type(cells[0]) is str:
        with suppress(pa.ArrowTypeError):
            return pa.array(cells, pa.string())
    elif not textual and cells[0] is not None:
        with suppress(struct.error):
            return _packed(cells, "l", pa.int64())
        with suppress(struct.error):
            floats = _packed(cells, "d", pa.float64())
            if np.abs(floats.to_numpy()).max() < LARGEST_EXACT_FLOAT:
                return floats
    return column_of(cells, textual)


def _packed(cells: list[Cell], code: str, kind: pa.DataType) -> pa.Array:
    numbers = struct.Struct(f"{len(cells)}{code}").pack(*cells)
    return pa.Array.from_buffers(kind, len(cells), [None, pa.py_buffer(numbers)])


def _joined(pieces: list[pa.Array]) -> pa.Array:
    """Raises if some are text and others numbers, or if a float cannot hold one of the integers."""
    if len({piece.type for piece in pieces}) > 1:
        tables = [pa.table({"cells": piece}) for piece in pieces]
        pieces = pa.concat_tables(tables, promote_options="permissive")["cells"].chunks
    return pa.concat_arrays(pieces)
