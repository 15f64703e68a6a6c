"""A table's blocks under the market's own column names, with times in UTC and plain numbers."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.columns import UNREADABLE, Integers, floats, mask, plain, present, texts
from connectors.decoding.times import UTC_TIME
from connectors.files import checks
from connectors.files.blocks import Block, sample
from connectors.files.header import Plan
from connectors.files.layouts import DECIMALS, PLAIN, UTC, WHOLE, Era, Layout
from connectors.files.numbers import decimal_mark, plain_numbers
from connectors.files.options import FileOptions
from connectors.files.stamps import Stamps, date_column, time_column
from connectors.rows import SAMPLES_PER_REASON

LABEL = pa.dictionary(pa.int32(), pa.string())
_TYPES = {
    **dict.fromkeys(DECIMALS, pa.float64()),
    **dict.fromkeys(WHOLE, pa.int64()),
    **dict.fromkeys(("pair", "symbol", "conditions"), LABEL),
}
_NAMES = ("pair", "symbol", "conditions", "source", "destination", "hash")


def clock_of(layout: Layout, options: FileOptions) -> tuple[Era, ...]:
    """The user's word, or else the vendor's rule; the topic's zone says nothing about a vendor's file."""
    if options.timezone:
        return (Era(options.timezone),)
    if options.topic_timezone and layout.name == PLAIN.name and layout.clock != UTC:
        return (Era(options.topic_timezone),)
    return layout.clock


def unescaped(column: pa.Array) -> pa.Array:
    """Without the `'` that keeps a spreadsheet from running text as a formula.

    >>> unescaped(pa.array(["'=1", "''a", "'t Hooft"])).to_pylist()
    ['=1', "'a", "'t Hooft"]
    """
    if pa.types.is_dictionary(column.type):
        return pa.DictionaryArray.from_arrays(column.indices, unescaped(column.dictionary), safe=False)
    if pa.types.is_string(column.type) and mask(pc.starts_with(column, "'")).any():
        return pc.replace_substring_regex(column, r"^'([-=+@\t\r'])", r"\1")
    return column


def with_stamps(block: Block, name: str, stamps: Integers) -> Block:
    """The block with what was read in its `time` or `date` column, less the rows that were unreadable."""
    cells, missing = plain(block.table[name]), stamps == UNREADABLE
    faulty = missing & present(cells) if missing.any() else missing
    for row in faulty.nonzero()[0][:SAMPLES_PER_REASON]:
        block.tally.keep("bad_time", block.place(row), str(texts(cells[row : row + 1])[0]))
    block.tally.count("rejected", "bad_time", int(faulty.sum()))
    column = time_column(stamps) if name == "time" else date_column(stamps)
    return block.with_columns({name: column}).filter(~faulty)


class Records:
    """The rows of one file, by its plan. Iterating refuses a file whose first rows would be misread."""

    def __init__(self, plan: Plan, file: object, options: FileOptions) -> None:
        self._plan, self._file, self._layout = plan, file, plan.layout
        self._instrument = options.format.instrument or ""
        indices = {index: name for columns in plan.series.values() for name, index in columns.items()}
        self._types = dict.fromkeys(plan.keep.values(), pa.string())
        self._types |= {index: self._type_of(name, index) for index, name in indices.items()}
        numbers = [index for index, name in indices.items() if name in DECIMALS + WHOLE][:50]
        cells = [cell for index in numbers for cell in self._sample(index)]
        self._decimal = decimal_mark(cells, plan.grid.delimiter, file)
        self._stamps = {
            name: self._stamps_of(name, options) for name in ("time", "date") if name in plan.columns
        }
        self._last: dict[str, pa.Array] = {}

    def __iter__(self) -> Iterator[Block]:
        first = True
        for block in self._plan.grid.read(self._types, self._plan.header_rows, self._decimal):
            block = self._named(self._kept(block))
            block = self._stamped(self._tidied(block), check=first and len(block.table) > 0)
            first &= not len(block.table)
            yield block

    def _sample(self, index: int) -> list[str]:
        return sample(self._plan.grid, index, self._plan.header_rows)

    def _type_of(self, name: str, index: int) -> pa.DataType:
        """What Arrow should try to parse a column as. It parses zoned ISO and Unix times itself."""
        if name == "time" and "clock" not in self._plan.columns:
            cells = self._sample(index)
            for pattern, kind in ((r"[-\d]{10}[T ][\d:.]+(Z|[-+][\d:]+)", UTC_TIME), (r"\d{9,}", pa.int64())):
                if 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells):
                    return kind
        return _TYPES.get(name, pa.string())

    def _stamps_of(self, name: str, options: FileOptions) -> Stamps:
        def whole_column() -> Iterator[pa.Array]:
            types = {self._plan.columns[name]: pa.string()}
            return (block.table[0] for block in self._plan.grid.read(types, self._plan.header_rows, "."))

        clock = clock_of(self._layout, options)
        return Stamps(self._file, clock, options.day_first, whole_column, self._layout.day_first)

    def _kept(self, block: Block) -> Block:
        for rule, index in self._plan.keep.items():
            cells = texts(block.table[str(index)]).fill_null("")
            wanted = mask(pc.match_substring_regex(cells, f"^(?:{rule.pattern})$", ignore_case=True))
            block.tally.count("ignored", rule.reason, int(np.count_nonzero(~wanted)))
            block = block.filter(wanted)
        return block

    def _named(self, block: Block) -> Block:
        """One series under our names, or several below each other, without their empty cells."""
        series = self._plan.series
        if "" in series:
            return replace(
                block, table=pa.table({name: block.table[str(index)] for name, index in series[""].items()})
            )
        columns = {
            name: _joined([plain(block.table[str(own[name])]) for own in series.values()])
            for name in self._plan.columns
            if all(name in own for own in series.values())
        }
        priced = np.logical_or.reduce(
            [present(columns[name]) for name in ("close", "adj_close") if name in columns]
        )
        codes = np.repeat(np.arange(len(series), dtype=np.int32), len(block.table))
        columns[self._instrument] = pa.DictionaryArray.from_arrays(codes, list(series))
        return replace(block, table=pa.table(columns), numbers=np.tile(block.numbers, len(series))).filter(
            priced
        )

    def _tidied(self, block: Block) -> Block:
        columns = {name: block.column(name) for name in block.table.column_names}
        for name in columns.keys() & {*DECIMALS, *WHOLE}:
            columns[name] = plain_numbers(columns[name], self._decimal)
        for name in columns.keys() & _NAMES:
            columns[name] = unescaped(columns[name])
        for name in self._layout.unchanged_if_empty:
            columns[name] = self._carried(name, columns[name])
        if (delivered := columns.pop("delivered", None)) is not None:
            columns["drops"] = pc.coalesce(texts(delivered), texts(columns["drops"]))
        if (unadjusted := columns.pop("unadjusted", None)) is not None and "open" in columns:
            scale = pc.divide(floats(columns["adj_close"]), floats(unadjusted))
            # What is unreadable becomes 0, and so stays faulty.
            opens = pa.array(np.nan_to_num(floats(columns["open"])), mask=~present(columns["open"]))
            columns["open"] = pc.multiply(opens, scale)
        if (clock := columns.pop("clock", None)) is not None:
            [name] = self._stamps
            columns[name] = pc.binary_join_element_wise(texts(columns[name]), texts(clock), " ")
        return replace(block, table=pa.table(columns))

    def _carried(self, name: str, column: pa.Array) -> pa.Array:
        """Each empty cell takes the last number above it, from the block before if need be."""
        numbers = pa.array(floats(column), from_pandas=True)
        known = pc.fill_null_forward(
            pa.concat_arrays([self._last.get(name, pa.nulls(1, pa.float64())), numbers])
        )
        self._last[name] = known[-1:]
        return pc.if_else(present(column), numbers, known[1:])

    def _stamped(self, block: Block, check: bool) -> Block:
        for name, reader in self._stamps.items():
            cells = block.column(name)
            if name == "time" and getattr(cells.type, "tz", None) and not self._layout.longest_bar:
                continue
            stamps = reader.read(name, cells)
            if check:
                self._check(block, name, stamps)
            block = with_stamps(block, name, stamps)
        return block

    def _check(self, block: Block, name: str, stamps: Integers) -> None:
        checks.check_readable(block, name, stamps)
        if self._layout.longest_bar:
            checks.check_bar_length(self._file, name, stamps, self._layout.longest_bar)
        if name == "date":
            checks.check_one_close_a_day(self._file, block, stamps)


def _joined(columns: list[pa.Array]) -> pa.Array:
    same = len({column.type for column in columns}) == 1
    return pa.concat_arrays(columns if same else list(map(texts, columns)))
