"""`backfill` of many ticks, against pyarrow only reading the same file. Both run in a process of their own.

It needs 2 GB in the temporary folder.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Comparison, within
from connectors.decoding.times import iso_texts

TICKS = 30_000_000
CHUNK = 1_000_000
START_MS = 1_704_153_600_000
PAIRS = ["/".join(pair) for pair in combinations(["EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF", "JPY"], 2)]
SCHEMA = pa.schema({"time": pa.timestamp("ms", "UTC"), "pair": pa.string(), "bid": "f8", "ask": "f8"})

# Streaming in one thread is pyarrow's cheapest way: a whole table would spend its time on page faults.
READERS = {
    "CSV": "import pyarrow.csv as c; batches = c.open_csv(path, c.ReadOptions(use_threads=False))",
    "Parquet": "import pyarrow.parquet as p; batches = p.ParquetFile(path).iter_batches(use_threads=False)",
}


@dataclass(frozen=True)
class Run:
    output: str
    cpu: float
    peak_mb: float
    """At least the size of this process, which Linux carries over into its child."""


def run(*arguments: object, data_dir: Path) -> Run:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CORRWATCH_")}
    environment = inherited | {"CORRWATCH_DATA_DIR": str(data_dir)}
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, cwd=data_dir.parent
    ) as child:
        assert child.stdout
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, output
    return Run(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_ticks(path: Path, ticks: int) -> pd.Series:
    """Twenty quotes a second over 28 pairs. Returns each bar's last mid, worked out by pandas."""
    rng, clock, lasts = np.random.default_rng(0), START_MS, []
    unquoted = pa.csv.WriteOptions(quoting_style="none")
    as_csv = path.suffix == ".csv"
    schema = SCHEMA.set(0, pa.field("time", pa.string())) if as_csv else SCHEMA
    writer = partial(pa.csv.CSVWriter, write_options=unquoted) if as_csv else pq.ParquetWriter
    with writer(path, schema) as file:
        for start in range(0, ticks, CHUNK):
            size = min(CHUNK, ticks - start)
            times = clock + rng.integers(1, 100, size).cumsum()
            clock, pair = times[-1], rng.integers(0, len(PAIRS), size)
            bid = np.round(1 + pair / 100 + rng.normal(0, 0.001, size), 5)
            ask = np.round(bid + 0.0001, 5)
            stamps = pa.array(times, SCHEMA.field("time").type)
            columns = [iso_texts(stamps) if as_csv else stamps, pa.array(PAIRS).take(pair), bid, ask]
            file.write_table(pa.table(columns, schema=schema))
            lasts.append(pd.Series((bid + ask) / 2).groupby([times // 300_000, pair]).last())
    return pd.concat(lasts).groupby(level=[0, 1]).last()


def compare(form: str, ticks: int) -> tuple[Comparison, float]:
    """The row, with each route's time on one tick taken off as start-up, and our peak memory in MB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, tiny = (folder / f"{stem}.{form.lower()}" for stem in ("ticks", "tiny"))
        expected = write_ticks(path, ticks)
        write_ticks(tiny, 1)
        reader = f"import sys; path = sys.argv[1]; {READERS[form]}; print(sum(map(len, batches)))"
        theirs, their_start = (run("-c", reader, file, data_dir=folder / "none") for file in (path, tiny))
        ours, our_start = (
            run("-m", "corrwatch", "backfill", "fx", file, data_dir=folder / file.stem)
            for file in (path, tiny)
        )
        exported = run("-m", "corrwatch", "export", "fx", "--facts", data_dir=folder / path.stem).output

    facts = pd.read_csv(io.StringIO(exported))
    bars = pd.to_datetime(facts.time, format="ISO8601").dt.as_unit("ms").astype("int64") // 300_000
    stored = facts.price.set_axis([bars, facts.pair.map(PAIRS.index)]).sort_index()
    assert f"{int(theirs.output):,} used" in ours.output
    np.testing.assert_allclose(stored, expected)

    work, baseline = f"`backfill` of {ticks:,} ticks, {form}", "pyarrow only reading the file"
    costs = ours.cpu - our_start.cpu, theirs.cpu - their_start.cpu
    return Comparison(work, baseline, *costs, target=0.5, note="readings included"), ours.peak_mb


def rows(ticks: int = TICKS) -> Iterator[Comparison]:
    comparisons, peaks = zip(*(compare(form, ticks) for form in READERS), strict=True)
    yield from comparisons
    yield within(1000, "Their peak memory", max(peaks), "MB")
