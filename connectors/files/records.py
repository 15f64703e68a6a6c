"""A table's blocks under the market's own column names, with plain numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import UNREADABLE, distinct, floats, integers, mask, plain, present, texts
from connectors.decoding.times import UTC_TIME
from connectors.files.blocks import Block, mostly, sample
from connectors.files.header import Plan
from connectors.files.layouts import DECIMALS, WHOLE, FileFormat
from connectors.files.numbers import decimal_mark, plain_numbers

_TYPES = dict.fromkeys(DECIMALS, pa.float64()) | dict.fromkeys(WHOLE, pa.int64())
_TYPES |= dict.fromkeys(("pair", "symbol", "conditions"), pa.dictionary(pa.int32(), pa.string()))
_NAMES = ("pair", "symbol", "conditions", "source", "destination", "hash")
_ARROW_TIMES = {r"[-\d]{10}[T ][\d:.]+(Z|[-+][\d:]+)": UTC_TIME, r"\d{9,}": pa.int64()}


def unescaped(column: pa.Array) -> pa.Array:
    """Without the `'` that keeps a spreadsheet from running text as a formula."""
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, unescaped(column.dictionary), safe=False)
    if pa.types.is_string(column.type) and mask(pc.starts_with(column, "'")).any():
        return pc.replace_substring_regex(column, r"^'([-=+@\t\r'])", r"\1")
    return column


def typed(table: pa.Table) -> pa.Table:
    """The filled columns, each in the one type that its name calls for, so that any blocks can be joined."""
    columns = {name: plain(table[name]) for name in table.column_names if table[name].null_count < len(table)}
    for name, column in columns.items():
        if name in (*DECIMALS, "size"):
            columns[name] = pa.array(numbers := floats(column), mask=~np.isfinite(numbers))
        elif name in WHOLE:
            columns[name] = pa.array(whole := integers(column), mask=whole == UNREADABLE)
        elif name not in ("date", "time"):
            columns[name] = texts(column)
    return pa.table(columns)


def records(plan: Plan, file: object, format: FileFormat) -> Iterator[Block]:
    """The rows of one file, by its plan. Times and dates are still as the file has them."""
    indices = {index: name for columns in plan.series.values() for name, index in columns.items()}
    types = dict.fromkeys(plan.keep.values(), pa.string())
    types |= {index: _type_of(plan, name, index) for index, name in indices.items()}
    numbers = [index for index, name in indices.items() if name in DECIMALS + WHOLE][:50]
    cells = [cell for index in numbers for cell in sample(plan.grid, index, plan.header_rows)]
    decimal = decimal_mark(cells, plan.grid.delimiter, file)
    last = dict.fromkeys(plan.layout.unchanged_if_empty, pa.nulls(1, pa.float64()))
    for block in plan.grid.read(types, plan.header_rows, decimal):
        for rule, index in plan.keep.items():
            text = texts(block.table[str(index)]).fill_null("")
            wanted = mask(pc.match_substring_regex(text, f"^(?:{rule.pattern})$", ignore_case=True))
            block.tally.count("ignored", rule.reason, int(np.count_nonzero(~wanted)))
            block = block.filter(wanted)
        block = _named(block, plan, format.instrument or "")
        columns = {name: block.column(name) for name in block.table.column_names}
        for name in columns.keys() & {*DECIMALS, *WHOLE}:
            columns[name] = plain_numbers(columns[name], decimal)
        columns |= {name: unescaped(columns[name]) for name in columns.keys() & _NAMES}
        for name in last:
            values = pa.array(floats(columns[name]), from_pandas=True)
            known = pc.fill_null_forward(pa.concat_arrays([last[name], values]))
            columns[name], last[name] = pc.if_else(present(columns[name]), values, known[1:]), known[-1:]
        if plan.layout.signed and "close" in columns:
            columns["close"] = pc.utf8_ltrim(texts(columns["close"]), "-")
        if plan.layout.numbered_conditions and "conditions" in columns:  # Only in a list is a 7 no letter.
            codes, cell = distinct(columns["conditions"])
            columns["conditions"] = pc.replace_substring_regex(cell, r"^(\d+)(\.0)?$", r"[\1]").take(codes)
        yield replace(block, table=pa.table(_combined(columns)))


def _type_of(plan: Plan, name: str, index: int) -> pa.DataType:
    """What Arrow should try to parse a column as. It parses zoned ISO and Unix times itself."""
    for pattern, kind in _ARROW_TIMES.items() if name == "time" and "clock" not in plan.columns else ():
        if mostly(pattern, sample(plan.grid, index, plan.header_rows)):
            return kind
    return _TYPES.get(name, pa.string())


def _named(block: Block, plan: Plan, instrument: str) -> Block:
    """One series under our names, or several below each other, without their empty cells."""
    if "" in plan.series:
        table = block.table.select(list(map(str, plan.columns.values())))
        return replace(block, table=table.rename_columns(list(plan.columns)))
    columns, series, nothing = {}, plan.series.values(), pa.nulls(len(block.table))
    for name in dict.fromkeys(name for own in series for name in own):
        parts = [plain(block.table[str(own[name])]) if name in own else nothing for own in series]
        alike = len({part.type for part in parts}) == 1
        columns[name] = pa.concat_arrays(parts if alike else list(map(texts, parts)))
    prices = columns.keys() & {"close", "adj_close", "price", "bid", "ask"} or {"split"}
    priced = np.logical_or.reduce([present(columns[name]) for name in prices])
    codes = np.repeat(np.arange(len(series), dtype=np.int32), len(block.table))
    columns[instrument] = pa.DictionaryArray.from_arrays(codes, list(plan.series))
    return replace(block, table=pa.table(columns), numbers=np.tile(block.numbers, len(series))).filter(priced)


def _combined(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Columns that say one thing together, as one."""
    if (delivered := columns.pop("delivered", None)) is not None:
        columns["drops"] = pc.coalesce(texts(delivered), texts(columns["drops"]))
    if (clock := columns.pop("clock", None)) is not None:
        [name] = columns.keys() & {"time", "date"}
        columns[name] = pc.binary_join_element_wise(texts(columns[name]), texts(clock), " ")
    if columns.keys() >= {"open", "close", "adj_close"}:
        # A file's open goes with its raw close, a row's with the adjusted one. A faulty open becomes 0.
        scale = pc.divide(floats(columns["adj_close"]), floats(columns["close"])).to_numpy()
        opens = np.nan_to_num(floats(columns["open"])) * np.where(np.isfinite(scale), scale, 1)
        columns["open"] = pa.array(opens, mask=~present(columns["open"]))
    return columns
