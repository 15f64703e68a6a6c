"""Spectra against `numpy.linalg.eigh`; states, the report and a backfill against one scikit-learn fit."""

import csv
import json
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cluster import KMeans

from analytics.arrays import Array
from analytics.equity.epochs import factor, factors
from analytics.equity.spectrum import spectrum
from analytics.equity.states import Clustering, fit_states
from benchmarks.harness import Comparison, Timed, timed, within
from connectors.decoding.sessions import sessions
from connectors.kafka.embedded import embedded_broker
from tests.support.product import Corrwatch
from tests.support.servers import wait_until

Q, SECTORS = 20, 11
FIRST_DAY = np.datetime64("2012-01-03")


def market(symbols: int, days: int) -> Array:
    """Fat-tailed returns with a market factor and sector factors, whose strengths wander over months."""
    random = np.random.default_rng(0)
    memory = 0.97 ** np.arange(200)
    shocks = random.normal(size=(1 + SECTORS, days + len(memory) - 1))
    strength = np.exp(0.12 * np.array([np.convolve(row, memory, "valid") for row in shocks])).T
    common = strength * random.normal(size=strength.shape)
    own = random.standard_t(4, (days, symbols)) * 0.7
    beta, sector = random.uniform(0.4, 1.0, symbols), 1 + np.arange(symbols) % SECTORS
    return np.asarray(0.01 * (beta * common[:, :1] + 0.4 * common[:, sector] + own))


def epochs(returns: Array) -> Iterator[Array]:
    return (returns[start : start + Q] for start in range(len(returns) - Q + 1))


def spectra(returns: Array, size: str) -> tuple[Comparison, Array]:
    """Three eigenvalues and the participation ratio of each epoch, one at a time as in the monitor."""

    def gram(epoch: Array) -> list[float]:
        found = spectrum(factor(epoch))
        return [*found.eigenvalues[:3], found.participation_ratio]

    def dense(epoch: Array) -> list[float]:
        values, vectors = np.linalg.eigh(np.corrcoef(epoch.T))
        return [*values[:-4:-1], 1 / np.sum(vectors[:, -1] ** 4)]

    ours = timed(lambda: np.array([*map(gram, epochs(returns))]), repeat=3)
    theirs = timed(lambda: np.array([*map(dense, epochs(returns))]))
    np.testing.assert_allclose(ours.answer, theirs.answer, rtol=1e-7)
    row = Comparison(f"Spectra, {size}", "numpy.linalg.eigh of each matrix", ours.cpu, theirs.cpu, 30)
    return row, theirs.answer


def scikit_learn(returns: Array) -> float:
    """The inertia of the plain route, at its best: single precision, and no copy of the points."""
    upper = np.triu_indices(returns.shape[1], 1)
    points = np.empty((len(returns) - Q + 1, len(upper[0])), np.float32)
    for point, epoch in zip(points, epochs(returns), strict=True):
        point[:] = np.asarray(np.corrcoef(epoch.T, dtype=np.float32))[upper]
    usual = Clustering()
    points -= points.mean(axis=0)
    points /= np.maximum(points.std(axis=0), usual.least_sd)
    return float(KMeans(usual.k, n_init=usual.starts, random_state=0, copy_x=False).fit(points).inertia_)


def states(returns: Array, size: str, theirs: Timed[float]) -> Comparison:
    tracemalloc.start()
    ours = timed(lambda: fit_states(factors(returns)).inertia)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ours.answer <= 1.001 * theirs.answer, f"inertia {ours.answer:.6g} against {theirs.answer:.6g}"
    note = f"{peak / 1e6:.0f} MB of arrays at most; inertia {ours.answer / theirs.answer - 1:+.3%}"
    baseline = "scikit-learn on the flattened matrices"
    return Comparison(f"States, {size}", baseline, ours.cpu, theirs.cpu, 8, note=note)


def commands(returns: Array, size: str, fit: Timed[float], eigenvalues: Array) -> Iterator[Comparison]:
    """The real commands, each in a process of its own, start-up included."""
    with TemporaryDirectory() as folder:

        def corrwatch(*arguments: str) -> str:
            command = [sys.executable, "-m", "corrwatch", *arguments]
            environment = os.environ | {"CORRWATCH_DATA_DIR": f"{folder}/data"}
            return subprocess.check_output(
                command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
            )

        write_closes(returns, Path(folder, "closes.parquet"))
        backfill = timed(lambda: corrwatch("backfill", "equity", "closes.parquet"))
        readings = list(csv.DictReader(corrwatch("export", "equity").splitlines()))
        report = timed(lambda: corrwatch("report", "equity", "--json"))
        added = new_watch(Path(folder), returns.shape[1], readings[-1]["date"])

    np.testing.assert_allclose([float(row["eigenvalue_1"]) for row in readings], eigenvalues, rtol=1e-5)
    assert json.loads(report.answer)["inertia"] <= 1.001 * fit.answer
    refits = len({row["model_date"] for row in readings} - {""})
    for work, ours, target in [
        ("report equity --json", report, 1),
        (f"backfill with {refits} refits", backfill, 0.5),
    ]:
        note = f"{ours.wall:.0f} s against {fit.wall:.0f} s by the clock"
        yield Comparison(f"{work}, {size}", "that one scikit-learn fit", ours.cpu, fit.cpu, target, note=note)
    yield within(15, f"A new watch of 30 stocks, {len(readings):,} readings", added, "s", "from the restart")


def new_watch(folder: Path, symbols: int, last_date: str) -> float:
    """The seconds from the start of the service until a watch that is new has all its readings."""
    basket = ",".join(f"S{number:04}" for number in np.linspace(0, symbols - 1, 30, dtype=int))
    watch = {"watches__book__market": "equity", "watches__book__include": basket}
    with embedded_broker(["equity.ticks"]) as broker:
        corrwatch, started = Corrwatch(folder, kafka__brokers=broker, **watch), time.perf_counter()
        with corrwatch.start("run", "equity") as service:

            def is_done() -> bool:
                return service.value("waiting_periods", watch="book") == 0

            wait_until(is_done, 600, "the readings", interval=0.25)
            seconds = time.perf_counter() - started
    assert corrwatch.export("book")[-1]["date"] == last_date
    return seconds


def write_closes(returns: Array, path: Path) -> None:
    closes = 100 * np.exp(np.cumsum(np.insert(returns, 0, 0, axis=0), axis=0))
    dates = sessions().days.astype("datetime64[D]")
    columns = {
        "date": np.repeat(dates[dates >= FIRST_DAY][: len(closes)], closes.shape[1]),
        "symbol": np.tile([f"S{number:04}" for number in range(closes.shape[1])], len(closes)),
        "adj_close": closes.ravel(),
    }
    pq.write_table(pa.table(columns), path)


def rows(symbols: int = 446, count: int = 2998) -> Iterator[Comparison]:
    returns, size = market(symbols, count + Q - 1), f"{symbols} stocks × {count:,} epochs"
    row, dense = spectra(returns, size)
    yield row
    fit = timed(lambda: scikit_learn(returns))
    yield states(returns, size, fit)
    yield from commands(returns, size, fit, dense[:, 0])
