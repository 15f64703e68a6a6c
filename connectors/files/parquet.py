"""Parquet files, a batch at a time."""

from collections.abc import Iterator, Mapping
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from connectors.decoding.columns import texts
from connectors.files.blocks import Block, map_ahead
from connectors.files.sources import Source

MAGIC = b"PAR1"
BATCH_CELLS = 1 << 20
SAMPLE_ROWS = 50


class Parquet:
    """The file as a `Grid`. A field of a struct is a column with a dotted name."""

    delimiter = ""

    def __init__(self, source: Source) -> None:
        self._source = source
        with source.open() as stream:
            file = pq.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            batch = next(file.iter_batches(SAMPLE_ROWS, use_threads=False), None)
        sample = _flat(pa.table(batch) if batch else file.schema_arrow.empty_table())
        self.names: list[str] = sample.column_names
        self._leaves = {field.name for field in sample.schema if not pa.types.is_nested(field.type)}
        cells = [texts(column).fill_null("").to_pylist() for column in sample.columns]
        self.below = list(map(list, zip(*cells, strict=True)))

    def read(self, types: Mapping[int, pa.DataType], header_rows: int, decimal: str) -> Iterator[Block]:
        """The columns keep the types that they are stored in."""
        names = [self.names[index] for index in types]
        labels = {self.names[index] for index, kind in types.items() if pa.types.is_dictionary(kind)}
        coded = list(labels & self._leaves)
        with self._source.open() as stream:
            file = pq.ParquetFile(stream, read_dictionary=coded, buffer_size=1 << 20, pre_buffer=False)
            first = 1
            batches = file.iter_batches(max(BATCH_CELLS // len(names), 1), columns=names, use_threads=False)
            for batch in map_ahead(lambda _: next(batches, None), count(), threads=1):
                if batch is None:
                    return
                table = _flat(pa.table(batch)).select(names).rename_columns(list(map(str, types)))
                yield Block(table, f"{self._source} row", np.arange(first, first + len(table)))
                first += len(table)


def _flat(table: pa.Table) -> pa.Table:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table
