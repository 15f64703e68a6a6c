"""A batch of messages as one table of rows.

A message that is one plain row is decoded straight into a struct, in a loop that stays inside msgspec.
Every other message makes that decoder fail at once, and is then taken apart on its own.
"""

from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import reduce
from operator import iadd
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from connectors.decoding.cells import column_of
from connectors.decoding.documents import (
    JSON_FAULTS,
    MAX_MESSAGE_PARTS,
    LeftOut,
    documents,
    is_too_large,
    rejected,
)
from connectors.decoding.mapping import Context, Mapping
from connectors.decoding.plain import PlainRows
from connectors.errors import InputError
from connectors.rows import Rows, Tally

Unpack = Callable[[bytes | dict[str, Any]], list[dict[str, Any] | LeftOut] | None]
"""Finds the rows in a message of a market's own protocol, raw or parsed; None if it is no such message."""

Deserialize = Callable[[bytes], object]
"""Turns a message in a Schema Registry's framing into a document, or into a `LeftOut`."""

_REGISTRY_MAGIC = b"\0"


class MessageReader:
    """Reads messages into rows under a market's column names. A bad message never costs its batch.

    The `textual` columns always come as text, so that a symbol 7203 is spelled alike in every batch.
    """

    def __init__(
        self,
        columns: Sequence[str],
        mapping: Mapping | None = None,
        unpack: Unpack | None = None,
        textual: Collection[str] = (),
    ) -> None:
        self._columns, self._textual, self._mapping = columns, textual, mapping or Mapping()
        self._unpack = None if self._mapping.fields else unpack
        self._deserialize: Deserialize | None = None
        if unknown := sorted(self._mapping.fields.keys() - set(columns)):
            raise InputError(f"The mapping names {unknown[0]!r}, but the fields are {', '.join(columns)}.")
        names = {column: self._mapping.path(column) or f"${column}" for column in columns}
        simple = all(name.isprintable() and not {'"', "\\"} & set(name) for name in names.values())
        self._direct = self._mapping.only_renames and simple and len(set(names.values())) == len(columns)
        self._plain = PlainRows(
            names if self._direct else dict(zip(columns, columns, strict=True)),
            textual,
            strict=self._unpack is not None,
        )
        self._was_plain = False
        self._row = self._plain.struct(columns)
        self._one = msgspec.json.Decoder(self._row)
        self._many = msgspec.json.Decoder(list[self._row])  # type: ignore[name-defined]

    def with_registry(self, deserialize: Deserialize) -> "MessageReader":
        """The same reader, able to read messages that a Schema Registry describes."""
        reader = copy(self)
        reader._deserialize = deserialize
        return reader

    @property
    def needs_envelope(self) -> bool:
        """Whether `read` wants the messages' keys and timestamps."""
        return self._mapping.needs_envelope

    def read_plain(self, pieces: Iterable[list[bytes | None]], place: Callable[[int], str]) -> Rows | None:
        """What `read` gives, but sooner, if each message is one plain row, as in the batch before."""
        if self._was_plain and (table := self._plain.table(pieces)):
            return Rows(table, place, message=np.arange(len(table)))
        return None

    def read(
        self,
        values: Sequence[bytes | None],
        place: Callable[[int], str],
        keys: Sequence[bytes | None] | None = None,
        timestamps: Sequence[int | None] | None = None,
    ) -> Rows:
        """`place` says where the message of an index came from. Timestamps are Unix times, as Kafka's are."""
        batch = _Batch(len(values), place, self._row)
        others = (
            self._take_plain_rows(values, batch.rows) if self._looks_plain(values) else range(len(values))
        )
        context, enveloped = Context(), self.needs_envelope
        for index in others:
            if enveloped:
                context = Context(
                    self._key(keys[index]) if keys else None, timestamps[index] if timestamps else None
                )
            batch.add(index, self._rows_in_message(values[index], context))
        rows = batch.finish(self._columns, self._textual)
        self._was_plain = batch.is_plain
        if batch.is_plain:
            self._plain.expect(rows.table)
        return rows

    def _looks_plain(self, values: Sequence[bytes | None]) -> bool:
        """Whether to try the fast way. The rows are the same either way."""
        if not self._direct or max(map(len, filter(None, values)), default=0) > MAX_MESSAGE_PARTS:
            return False
        # A batch that opens in the market's own protocol will hardly go on in plain rows.
        return not self._unpack or next(self._take_plain_rows(values[:1], []), None) is None

    def _take_plain_rows(self, values: Sequence[Any], rows: list[Any]) -> Iterator[int]:
        """Append each message that is one plain row, and stop to yield the index of each that is not."""
        remaining, index = iter(values), 0
        while True:
            before = len(rows)
            try:
                rows.extend(map(self._one.decode, remaining))
                return
            except (*JSON_FAULTS, TypeError):
                index += len(rows) - before
            yield index
            index += 1

    def _rows_in_message(self, message: bytes | None, context: Context) -> list[Any]:
        if not message:
            return [LeftOut("ignored", "tombstone")]
        if is_too_large(message):
            return [rejected("too_large", message)]
        if message.startswith(_REGISTRY_MAGIC):
            document = (
                self._deserialize(message) if self._deserialize else rejected("needs_registry", message)
            )
            return self._rows_in_documents([document], context)
        if self._direct:
            if self._unpack and (found := self._unpack(message)) is not None:
                return found
            with suppress(*JSON_FAULTS):
                return (
                    self._many.decode(message)
                    if message.startswith(b"[")
                    else self._one.decode_lines(message)
                )
        return self._rows_in_documents(documents(message), context)

    def _rows_in_documents(self, parsed: Iterable[object], outer: Context) -> list[Any]:
        mapping = self._mapping
        rows: list[Any] = []
        for document in parsed:
            for row, context in mapping.rows_in(document, outer):
                if isinstance(row, LeftOut):
                    rows.append(row)
                elif not isinstance(row, dict | list):
                    rows.append(rejected("not_a_row", row))
                elif not mapping.accepts(row, context):
                    rows.append(LeftOut("ignored", "filtered"))
                elif self._unpack and isinstance(row, dict) and (found := self._unpack(row)) is not None:
                    rows += found
                else:
                    rows.append(self._row(*[mapping.value(column, row, context) for column in self._columns]))
        return rows

    def _key(self, key: bytes | None) -> object:
        """A message's key as text, or as a document if it is in Avro, or is a JSON object or string."""
        if not key:
            return None
        if self._deserialize and key.startswith(_REGISTRY_MAGIC):
            document = self._deserialize(key)
            return None if isinstance(document, LeftOut) else document
        if key.startswith((b"{", b'"')):
            with suppress(*JSON_FAULTS):
                return msgspec.json.decode(key)
        return key.decode(errors="replace")


class _Batch:
    """The rows found so far, and the message that each came from."""

    def __init__(self, messages: int, place: Callable[[int], str], row: Any) -> None:
        self.rows: list[Any] = []
        self._rows_per_message = array("l", [1]) * messages
        self._place, self._row = place, row
        self._tally = Tally()
        self._ignored: list[str] = []
        self.is_plain = True
        """No message has been taken apart on its own."""

    def add(self, index: int, found: list[Any]) -> None:
        """A row is a struct, or a dictionary by column."""
        count, self.is_plain = 0, False
        for row in found or [LeftOut("ignored", "no_rows")]:
            if type(row) is not LeftOut:
                self.rows.append(self._row(**row) if type(row) is dict else row)
                count += 1
            elif row.outcome == "rejected":
                self._tally.reject(row.reason, self._place(index), row.text)
            else:
                self._ignored.append(row.reason)
        self._rows_per_message[index] = count

    def finish(self, columns: Sequence[str], textual: Collection[str]) -> Rows:
        for reason, rows in Counter(self._ignored).items():
            self._tally.count("ignored", reason, rows)
        cells: list[Any] = reduce(iadd, map(msgspec.structs.astuple, self.rows), [])
        arrays = {
            column: column_of(cells[index :: len(columns)], column in textual)
            for index, column in enumerate(columns)
        }
        message = np.repeat(np.arange(len(self._rows_per_message)), self._rows_per_message)
        place = self._place
        return Rows(pa.table(arrays), lambda row: place(int(message[row])), self._tally, message)
