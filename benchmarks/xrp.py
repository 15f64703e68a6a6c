"""XRP: the double SVD, a week's network, its embedding, and the way to an armed alert."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse, stats

from analytics.arrays import Floats
from analytics.xrp.embedding import DeepWalk, embed
from analytics.xrp.network import Network, payment_network
from analytics.xrp.spectrum import spectrum
from benchmarks.harness import Comparison, peer_python, timed
from benchmarks.xrp_arming import arming
from benchmarks.xrp_weeks import real_weeks, walk_length
from corrwatch.markets.xrp.settings import XrpSettings

Walks = Literal["short", "long"]

_WEEKS_TIMED = 3
"""Of each real network, evenly spaced, beside its largest. PecanPy compiles for seconds on each."""


def rows(shrink: int = 1) -> Iterator[Comparison]:
    """`shrink` divides the numbers of wallets and payments, for a quick run."""
    yield from arming(209_000 // shrink, 1_500_000 // shrink)  # First, while this process is small.
    yield double_svd(71, target=100)
    yield double_svd(265, target=1000)
    yield network_of(1_000_000 // shrink)
    for name, weeks in real_weeks().items():
        middles = [part[len(part) // 2] for part in np.array_split(list(weeks), _WEEKS_TIMED)]
        largest = max(weeks.values(), key=lambda network: network.links)
        yield from against_pecanpy(name, [largest, *(weeks[day] for day in middles)])


def payments(wallets: int, walks: Walks) -> pa.Table:
    """A week in which one wallet in 250 is an exchange, with a popularity that follows Zipf's law.

    For "short" walks, 30% of the others pay an exchange and 70% are paid by one, and end any walk. For "long"
    ones they all do both, so every walk has its 80 nodes: the worst case. In both, each exchange pays
    another, and there is one payment between users for every four wallets. Amounts are log-normal.
    """
    rng = np.random.default_rng(0)
    exchanges, users = np.split(np.arange(wallets), [max(wallets // 250, 2)])
    popularity = 1 / (1 + exchanges)
    paying = rng.random(len(users)) < 0.3
    payers, paid = (users[paying], users[~paying]) if walks == "short" else (users, users)

    def some_exchanges(count: int) -> np.ndarray:
        return rng.choice(exchanges, count, p=popularity / popularity.sum())

    source, destination = np.concatenate(
        [
            (payers, some_exchanges(len(payers))),
            (some_exchanges(len(paid)), paid),
            (exchanges, some_exchanges(len(exchanges))),
            (rng.choice(payers, wallets // 4), rng.choice(users, wallets // 4)),
        ],
        axis=1,
    )
    addresses = pa.array(
        [f"r{high:016x}{low:016x}" for high, low in rng.integers(1 << 63, size=(wallets, 2)).tolist()]
    )
    drops = 10_000 + rng.lognormal(19, 2, len(source)).astype(np.int64)
    return pa.table(
        {"source": addresses.take(source), "destination": addresses.take(destination), "drops": drops}
    )


def double_svd(wallets: int, target: float) -> Comparison:
    vectors = np.random.default_rng(0).normal(size=(5, wallets, 32))

    def dense() -> Floats:
        z = stats.zscore(vectors, ddof=1)
        tensor = np.einsum("tia,tjb->abij", z, z / 4, optimize=True)
        return np.linalg.svdvals(np.linalg.svdvals(tensor).transpose(2, 0, 1))

    ours, theirs = timed(lambda: spectrum(vectors), repeat=50), timed(dense, repeat=2)
    np.testing.assert_allclose(ours.answer, theirs.answer[:4], atol=1e-8)
    return Comparison(f"Double SVD, N = {wallets}", "the dense tensor in numpy", ours.cpu, theirs.cpu, target)


def network_of(wallets: int) -> Comparison:
    table = payments(wallets, "short")
    frame = table.to_pandas()

    def ranked() -> list[str]:
        network = payment_network(table)
        return network.addresses(network.busiest(2000))

    def with_pandas() -> list[str]:
        links = (
            frame[frame.source != frame.destination].groupby(["source", "destination"], as_index=False).sum()
        )
        reverse = links.rename(columns={"source": "destination", "destination": "source"})
        counts = pd.concat([links, reverse]).groupby("source").destination.nunique()
        return list(counts.sort_values(ascending=False, kind="stable").index[:2000])

    ours, theirs = timed(ranked), timed(with_pandas)
    assert ours.answer == theirs.answer
    return Comparison(f"A week's network and ranking, {wallets:,} wallets", "pandas", ours.cpu, theirs.cpu, 1)


def against_pecanpy(name: str, networks: list[Network]) -> Iterator[Comparison]:
    """One member of each of these weeks. PecanPy makes its default ten rounds of walks."""

    def ours(rounds: int, member: int = 0) -> list[np.ndarray]:
        return [embed(network, DeepWalk(rounds=rounds), 0, member) for network in networks]

    theirs, their_cpu = _pecanpy(networks)
    # Two embeddings agree only up to a rotation and chance, so the yardstick is another member of ours.
    first, second, other = (_products(networks, one) for one in (ours(10), ours(10, member=1), theirs))
    assert np.linalg.norm(first - other) < 1.5 * np.linalg.norm(first - second)

    nodes, length = (
        np.mean(values) for values in zip(*((n.nodes, walk_length(n)) for n in networks), strict=True)
    )
    note = f"{len(networks)} weeks of {nodes:,.0f} wallets on average; {length:.1f} nodes a walk"
    for settings, rounds, target in ("equal", 10, 1), ("default", XrpSettings().rounds, 4):
        cpu = timed(partial(ours, rounds), repeat=3).cpu
        work = f"Embedding the real {name} network, {settings} settings: {rounds} rounds"
        yield Comparison(work, "PecanPy, warm, 10 rounds", cpu, their_cpu, target, note=note)


def _products(networks: list[Network], embeddings: list[np.ndarray]) -> np.ndarray:
    """The inner products among each week's busiest wallets."""
    busy = (vectors[network.busiest(200)] for network, vectors in zip(networks, embeddings, strict=True))
    return np.concatenate([(vectors @ vectors.T).ravel() for vectors in busy])


def _pecanpy(networks: list[Network]) -> tuple[list[np.ndarray], float]:
    python = peer_python("pecanpy", "pecanpy==2.0.9", "numpy<2")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.npz") for number in range(len(networks))]
        for file, one in zip(files, networks, strict=True):
            matrix = sparse.csr_array((one.weight, (one.source, one.destination)), (one.nodes, one.nodes))
            np.savez(file, indptr=matrix.indptr, indices=matrix.indices, data=matrix.data)
        one_thread = os.environ | {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        script = Path(__file__).with_name("xrp_pecanpy.py")
        subprocess.run([python, "-I", script, *files], env=one_thread, check=True)
        results = [dict(np.load(file)) for file in files]
    return [result["vectors"] for result in results], sum(float(result["cpu"]) for result in results)
