"""A stretch of a file as columns, which remembers where each row stood."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar

import pyarrow as pa

from connectors.decoding.columns import Integers, Mask, whole
from connectors.rows import Tally

Result = TypeVar("Result")


@dataclass(frozen=True)
class Block:
    table: pa.Table
    origin: str
    """What stands before a row's number in a message, such as `quotes.csv line`."""
    numbers: Integers
    tally: Tally = field(default_factory=Tally)

    def place(self, row: int) -> str:
        return f"{self.origin} {self.numbers[row]}"

    def column(self, name: str) -> pa.Array:
        """In one piece; all null if there is none of that name."""
        return whole(self.table[name]) if name in self.table.column_names else pa.nulls(len(self.table))

    def with_columns(self, columns: Mapping[str, pa.Array]) -> Self:
        """These columns added, or in place of those of their names."""
        present = dict(zip(self.table.column_names, self.table.columns, strict=True))
        return replace(self, table=pa.table({**present, **columns}))

    def filled(self) -> set[str]:
        """The columns that hold anything."""
        return {name for name in self.table.column_names if self.table[name].null_count < len(self.table)}

    def filter(self, keep: Mask) -> Self:
        if keep.all():
            return self
        return replace(self, table=self.table.filter(keep), numbers=self.numbers[keep])


def sample(grid: "Grid", index: int, header_rows: int) -> list[str]:
    """The first filled cells of a column."""
    rows = [grid.names, *grid.below][header_rows:]
    return [row[index] for row in rows if index < len(row) and row[index]]


def mostly(pattern: str, cells: Sequence[str], share: float = 0.5) -> bool:
    return sum(bool(re.fullmatch(pattern, cell[:100])) for cell in cells) > share * len(cells)


class Grid(Protocol):
    """A table in a file, seen from one line that may be its header."""

    delimiter: str
    names: list[str]
    below: list[list[str]]
    """The first rows after `names`, as text."""

    def read(self, types: Mapping[int, pa.DataType], header_rows: int, decimal: str) -> Iterator[Block]:
        """The chosen columns, each named by its index. Where a cell is not of its type, all come as text."""


def map_ahead(work: Callable[[Any], Result], items: Iterable[Any], threads: int) -> Iterator[Result]:
    """Like `map`, at most one item a thread ahead of the caller. Arrow parses without Python's lock."""
    pool = ThreadPoolExecutor(threads, "reader")  # No `with`: joining in a garbage collection can deadlock.
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > threads:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
