"""Sorting more rows than memory holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory, gettempdir

import pyarrow as pa
import pyarrow.parquet as pq

from connectors.errors import InputError

RUN_BYTES = 64 << 20
BATCH_ROWS = 1 << 18
_ROWS = "FROM read_parquet(getvariable('files'), union_by_name = true, hive_partitioning = false)"
_ARRIVAL = "(file_index << 32) | file_row_number::UBIGINT"


class Sorter:
    """Takes tables in any order and gives their rows back by a column; ties keep their order.

    Each `RUN_BYTES` of rows goes to a temporary file, and DuckDB sorts those.
    """

    def __init__(self, key: str) -> None:
        self._key, self._folder = key, TemporaryDirectory(prefix="corrwatch-")
        self._waiting: list[pa.Table] = []
        self._files: list[str] = []
        self._bytes = 0

    def close(self) -> None:
        self._folder.cleanup()

    def add(self, table: pa.Table) -> None:
        self._waiting.append(table)
        self._bytes += table.nbytes
        if self._bytes >= RUN_BYTES:
            self._spill()

    def sorted(self) -> Iterator[pa.Table]:
        if not self._files:
            if self._waiting:
                yield from map(pa.table, self._taken().sort_by(self._key).to_batches(BATCH_ROWS))
            return
        import duckdb  # Most loads are too small to need it.

        if self._waiting:
            self._spill()
        limits = {"temp_directory": self._folder.name, "memory_limit": "300MB", "threads": "1"}
        with _needing_room(duckdb.OperationalError), duckdb.connect(config={**limits}) as database:
            database.execute("SET VARIABLE files = ?", [self._files])
            result = database.sql(f"{_ROWS} ORDER BY {self._key}, {_ARRIVAL}")
            yield from map(pa.table, result.to_arrow_reader(BATCH_ROWS))

    def _taken(self) -> pa.Table:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        return pa.concat_tables(waiting, promote_options="permissive")

    def _spill(self) -> None:
        self._files.append(f"{self._folder.name}/{len(self._files)}.parquet")
        with _needing_room(OSError):
            pq.write_table(self._taken(), self._files[-1], compression="lz4", use_dictionary=False)


@contextmanager
def _needing_room(failure: type[Exception]) -> Iterator[None]:
    try:
        yield
    except failure as error:
        raise InputError(f"cannot sort the rows in {gettempdir()}: {error}; give TMPDIR more room") from error
