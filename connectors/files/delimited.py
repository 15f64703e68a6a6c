"""CSV and its kin, block by block, so that a bad line costs only itself and every row knows its line."""

import csv
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from connectors.decoding.columns import Integers
from connectors.errors import InputError
from connectors.files import text
from connectors.files.blocks import Block, Grid, map_ahead
from connectors.files.parquet import MAGIC, Parquet
from connectors.files.sources import Source

DELIMITERS = "\t;|,"
"""A comma comes last, since it may mark decimals."""
TITLE_LINES = 30
SAMPLE_LINES = 70
LINES_IN_A_CELL = 20
MOST_THREADS = 4
FILLING = b' \t,;|"`\x1a'

_Fault = tuple[int, str, bytes]
"""A line's number, the reason, and its content."""


def grids(source: Source) -> Iterator[Grid]:
    """Each way to see a file that is not JSON as a table: any of its first lines may be the header."""
    if source.head.startswith(MAGIC) or source.name.suffix.lower() in (".parquet", ".pq"):
        yield Parquet(source)
        return
    if source.head.startswith((b"PK\3\4", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{source}: is compressed or a workbook; give it its suffix, such as .gz or .xlsx")
    lines, sniffer = text.head_lines(source, TITLE_LINES + SAMPLE_LINES), csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    for index, line in enumerate(lines[:TITLE_LINES]):
        try:
            delimiter = sniffer.sniff(line[:1000], DELIMITERS).delimiter
        except csv.Error:
            delimiter = ","  # The line is one cell.
        names, *below = (_cells(line, delimiter) for line in lines[index:])
        if any(names):
            yield Delimited(source, delimiter, index, names, below)


@dataclass
class Delimited:
    source: Source
    delimiter: str
    title_lines: int
    names: list[str]
    below: list[list[str]]

    def read(self, types: Mapping[int, pa.DataType], header_rows: int, decimal: str) -> Iterator[Block]:
        # Without a header, a title may be a faulty first row: it is rejected, unless the file is a mere list.
        skip = self.title_lines + header_rows if header_rows or len(types) == 1 else 0
        parse = partial(self._parse, self._width(max(types) + 1), types, decimal)
        origin, first, threads = f"{self.source} line", skip + 1, min(pa.cpu_count(), MOST_THREADS)
        for table, lines, faults, count in map_ahead(parse, text.blocks(self.source, skip), threads):
            block = Block(table, origin, first + lines)
            for line, reason, content in faults:
                if content.strip(FILLING):
                    block.tally.reject(reason, f"{origin} {first + line}", content.decode())
            first += count
            yield block

    def _width(self, needed: int) -> int:
        """The number of cells in a row. The header and the rows may differ by a trailing delimiter."""
        named = max(needed, *(index + 1 for index, name in enumerate(self.names) if name))
        widths = Counter(len(row) for row in self.below if any(row) and len(row) >= named)
        end = max(named, len(self.names))
        overfull = {len(row) for row in self.below if any(row[end:])}
        return next((width for width, _ in widths.most_common() if width not in overfull), len(self.names))

    def _parse(
        self, width: int, types: Mapping[int, pa.DataType], decimal: str, data: bytes
    ) -> tuple[pa.Table, Integers, list[_Fault], int]:
        """The rows, their lines, the faulty lines, and how many lines there were. The first is number 0."""
        as_text = {at: kind if pa.types.is_dictionary(kind) else pa.string() for at, kind in types.items()}
        try:
            table, misfits = self._table(data, width, types, decimal)
        except pa.ArrowInvalid:
            table, misfits = self._table(data, width, as_text)
        faults: list[_Fault] = []
        if b'"' in data and len(table) + len(misfits) != len(split := data.splitlines()):
            faults += self._one_row_a_line(split, width)
            table, misfits = self._table(data := b"\n".join([*split, b""]), width, as_text)
        lines = np.arange(count := len(table) + len(misfits))
        lines = np.delete(lines, [line for line, *_ in misfits]) if misfits else lines
        if all(column.null_count for column in table.columns):
            filled = np.logical_or.reduce([np.asarray(pc.is_valid(column)) for column in table.columns])
            split = data.splitlines()
            faults += [(line, "no_values", split[line]) for line in lines[~filled]]
            table, lines = table.filter(filled), lines[filled]
        return table, lines, misfits + faults, count

    def _table(
        self, data: bytes, width: int, types: Mapping[int, pa.DataType], decimal: str = "."
    ) -> tuple[pa.Table, list[_Fault]]:
        misfits = []

        def skip(row: pa.csv.InvalidRow) -> str:
            misfits.append((row.number - 1, "wrong_cell_count", row.text.encode()))
            return "skip"

        # Only a single thread numbers the misfits.
        names, wanted = list(map(str, range(width))), {str(index): kind for index, kind in types.items()}
        reading = pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
        parsing = pa.csv.ParseOptions(delimiter=self.delimiter, ignore_empty_lines=False)
        parsing.invalid_row_handler = skip
        converting = pa.csv.ConvertOptions(column_types=wanted, null_values=[""], strings_can_be_null=True)
        converting.include_columns, converting.decimal_point = list(wanted), decimal
        return pa.csv.read_csv(pa.BufferReader(data), reading, parsing, converting), misfits

    def _one_row_a_line(self, lines: list[bytes], width: int) -> Iterator[_Fault]:
        """Join the lines of a quoted cell, and take out a line whose quote never closes, in place."""
        for start, line in enumerate(lines):
            if b'"' not in line or self._cell_count(line):
                continue
            for end in range(start + 2, min(start + LINES_IN_A_CELL, len(lines)) + 1):
                if self._cell_count(row := b" ".join(lines[start:end])) == width:
                    lines[start:end] = [row] + [b""] * (end - start - 1)
                    break
            else:
                yield start, "unclosed_quote", line
                lines[start] = b""

    def _cell_count(self, line: bytes) -> int:
        """0 if the line's quotes are not in order."""
        try:
            return len(next(csv.reader([line.decode()], delimiter=self.delimiter, strict=True)))
        except csv.Error:
            return 0


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]
