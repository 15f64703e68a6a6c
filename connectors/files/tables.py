"""Small side files, such as events, prices, sectors and symbols, read whole and as tolerantly as the rest."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import floats, plain, present, texts
from connectors.errors import InputError
from connectors.files.blocks import Block, Grid
from connectors.files.delimited import grids
from connectors.files.header import Columns, indexed, locate, says_utc, shown
from connectors.files.layouts import Layout
from connectors.files.numbers import decimal_mark, plain_numbers
from connectors.files.records import unescaped
from connectors.files.sources import Source, find_sources
from connectors.files.stamps import CLOCK, Stamps, stamp_column
from connectors.files.workbooks import sheets

MAX_ROWS = 1_000_000
_WORD = re.compile(r"[^\s#]+( [A-Z]{1,3})?")


def read_table(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    *,
    optional: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
    times: Collection[str] = (),
    timezone: str | None = None,
    bare_list: bool = False,
) -> pa.Table:
    """A file's `columns`, each found by its name or else by one of its other spellings.

    `numbers` come as float64, `dates` as date32, `times` as UTC timestamps and the rest as trimmed text.
    An empty cell is null, and so is an `optional` column that is missing. A time of day goes with the first
    of `dates`. `timezone` is that of times which state none, unless the column's name says UTC. With
    `bare_list`, a file of one column needs no header. Any faulty row raises `InputError`, with its line.
    """
    source, *others = find_sources([path])
    if others:
        raise InputError(f"{path}: holds {len(others) + 1} files; name one of them")
    grid, indices, header_rows = _find_header(source, columns, optional, bare_list)
    block = _read_whole(source, grid, indices, header_rows)
    cells = {name: plain(block.table[str(index)]) for name, index in indices.items()}
    sample = [cell for name in cells.keys() & numbers for cell in texts(cells[name]).drop_null().to_pylist()]
    decimal = decimal_mark(sample, grid.delimiter, source)

    def converted(name: str, column: pa.Array) -> pa.Array:
        if name in numbers:
            values = floats(plain_numbers(column, decimal))
            result = pa.array(values, mask=~np.isfinite(values))
        elif name in dates or name in times:
            for day in [cells[day] for day in dates if day in cells and name in times][:1]:
                joined = pc.binary_join_element_wise(texts(day), column := texts(column), " ")
                column = pc.if_else(pc.match_substring_regex(column, f"^({CLOCK})$"), joined, column)
            zone = "UTC" if name in indices and says_utc(grid.names[indices[name]]) else timezone
            stamps = Stamps(source, lambda: [column], layout=Layout("", zone=zone))
            stamps.zone_remedy = "end them in Z or an offset such as +01:00, or add UTC to the column's name"
            stamps.order_remedy = "write dates like 2024-01-31"
            kind = "date" if name in dates else "time"
            result = stamp_column(kind, stamps.read(kind, column))
        else:
            text = pc.utf8_trim(pc.utf8_normalize(unescaped(texts(column)), "NFKC"), " \t`")
            return pa.array([cell or None for cell in text.to_pylist()], pa.string())
        for row in np.flatnonzero(present(column) & ~present(result))[:1]:
            raise InputError(f"{block.place(row)}: cannot read {str(column[row])[:60]!r} as its {name}")
        return result

    return pa.table({name: converted(name, cells.get(name, pa.nulls(len(block.table)))) for name in columns})


def _find_header(
    source: Source, columns: Mapping[str, Sequence[str]], optional: Collection[str], bare_list: bool
) -> tuple[Grid, Columns, int]:
    """The table, where its columns are, and how many lines its header takes."""
    seen = [(grid, _indices(grid, columns)) for sheet in sheets(source) for grid in grids(sheet)]
    if not seen:
        raise InputError(f"{source}: is empty")
    grid, indices = max(seen, key=lambda found: (len(found[1]), sum(map(bool, found[0].names))))
    if indices and columns.keys() - optional <= indices.keys():
        return grid, indices, 1
    # A list starts at the first line that is one word, if no such line has a second cell.
    lone = [grid for grid, _ in seen if bare_list and _WORD.fullmatch(grid.names[0])]
    if lone and not any(any(grid.names[1:]) for grid in lone):
        return lone[0], {next(iter(columns)): 0}, 0
    missing = min((name for name in columns if name not in indices), key=lambda name: name in optional)
    names = " or ".join(dict.fromkeys([missing, *columns[missing]]))
    raise InputError(f"{source}: has no column named {names} among: {shown(grid.names)}")


def _indices(grid: Grid, columns: Mapping[str, Sequence[str]]) -> Columns:
    """A name that is not listed among its own spellings is preferred to them."""
    names = indexed(grid.names)
    found = {name: locate(names, own if name in own else [name, *own]) for name, own in columns.items()}
    return {name: index for name, index in found.items() if index is not None}


def _read_whole(source: Source, grid: Grid, indices: Columns, header_rows: int) -> Block:
    types = dict.fromkeys(indices.values(), pa.string())
    blocks = []
    for block in grid.read(types, header_rows, "."):
        for reason, place, text in block.tally.samples:
            raise InputError(f"{place}: {reason.replace('_', ' ')} in {text[:80]!r}")
        blocks.append(block)
        if block.numbers.max(initial=0) > MAX_ROWS:
            raise InputError(f"{source}: has more than {MAX_ROWS:,} rows")
    if not blocks:
        return Block(pa.table({str(index): pa.nulls(0) for index in types}), "", np.arange(0))
    numbers = np.concatenate([block.numbers for block in blocks])
    whole = Block(pa.concat_tables(block.table for block in blocks), blocks[0].origin, numbers)
    return whole.filter(np.logical_or.reduce([present(plain(column)) for column in whole.table.columns]))
