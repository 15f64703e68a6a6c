"""Spectra against `numpy.linalg.eigh`, states against scikit-learn, and a backfill of twelve years."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from sklearn.cluster import KMeans

from analytics.arrays import Array
from analytics.equity.epochs import factor, factors
from analytics.equity.spectrum import spectrum
from analytics.equity.states import Clustering, fit_states
from benchmarks.harness import Comparison, timed, within
from benchmarks.inputs import equity_closes, market
from connectors.kafka.embedded import embedded_broker
from tests.support.product import Corrwatch
from tests.support.servers import wait_until

Q = 20


def epochs(returns: Array) -> Iterator[Array]:
    return (returns[start : start + Q] for start in range(len(returns) - Q + 1))


def spectra(returns: Array, size: str) -> Comparison:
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
    return Comparison(f"Spectra, {size}", "numpy.linalg.eigh of each matrix", ours.cpu, theirs.cpu, 30)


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


def states(returns: Array, size: str) -> Comparison:
    theirs = timed(lambda: scikit_learn(returns))
    ours = timed(lambda: fit_states(factors(returns)).inertia)
    assert ours.answer <= 1.001 * theirs.answer, f"inertia {ours.answer:.6g} against {theirs.answer:.6g}"
    note = f"inertia {ours.answer / theirs.answer - 1:+.3%}"
    return Comparison(f"States, {size}", "scikit-learn's k-means", ours.cpu, theirs.cpu, 8, note=note)


def backfill(symbols: int, sessions: int) -> Iterator[Comparison]:
    """The whole command, with its pool and start-up."""
    with TemporaryDirectory() as name:
        folder, closes = Path(name), equity_closes(symbols, sessions)
        pq.write_table(closes, folder / "closes.parquet")
        corrwatch = Corrwatch(folder)
        ours = timed(lambda: corrwatch("backfill", "equity", "closes.parquet"))
        readings = corrwatch.export("equity")
        added = new_watch(folder, symbols, readings[-1]["date"])

    returns = np.diff(np.log(closes["adj_close"].to_numpy().reshape(sessions, symbols)), axis=0)
    largest = [np.linalg.eigvalsh(np.corrcoef(epoch.T))[-1] for epoch in [*epochs(returns)][::100]]
    np.testing.assert_allclose([float(row["eigenvalue_1"]) for row in readings[::100]], largest, rtol=1e-5)
    work = f"`backfill` of {symbols} stocks × {sessions:,} sessions"
    refits = len({row["model_date"] for row in readings} - {""})
    yield within(25, work, ours.cpu, "CPU s", f"{refits} refits")
    yield within(15, f"{work}, by the clock", ours.wall, "s")
    yield within(15, "A new watch of 30 of those stocks", added, "s", "from the restart")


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


def rows(symbols: int = 500, sessions: int = 3020) -> Iterator[Comparison]:
    """The dense baselines get half of the sessions, since they take minutes on all."""
    returns, size = market(symbols, sessions // 2 + Q - 1), f"{symbols} stocks × {sessions // 2:,} epochs"
    yield spectra(returns, size)
    yield states(returns, size)
    yield from backfill(symbols, sessions)
