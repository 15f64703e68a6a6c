"""A backlog in Kafka, one row a message: the service against other ways to read it in Python."""

import io
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks import messages as streams
from benchmarks.harness import ROOT, Comparison, peer_python, timed
from benchmarks.peers.job import WINDOW_MS
from benchmarks.service import Installation, cpu_to_archive, new_site
from connectors.kafka.producer import Keyed

FEW = 1000
"""Each route's time on so many messages is its start-up, and is taken off."""

Answer = dict[str, float]
"""The last price by window and name, or each payment's drops by its hash."""


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    target: float
    requirements: tuple[str, ...] = ()
    """Those of its own environment, if it needs one."""

    def python(self) -> Path:
        return peer_python(self.module, *self.requirements) if self.requirements else Path(sys.executable)


TICK_PEERS = (
    Peer("stock Bytewax", "stock", 6),
    Peer("Pathway", "with_pathway", 5, ("pathway==0.33.0", "opentelemetry-sdk<1.38")),
    Peer("Quix Streams", "with_quix", 5, ("quixstreams==3.28.1",)),
    Peer("a bare `consume()` loop", "bare", 0.5),
)


def rows(messages: int = 2_000_000) -> Iterator[Comparison]:
    with new_site() as site:
        yield from compare(site, "FX JSON", "fx", streams.quotes, messages, *TICK_PEERS)
        yield from compare(site, "Equity JSON", "equity", streams.trades, messages, *TICK_PEERS)
        stock = Peer("stock Bytewax", "stock", 3)
        yield from compare(site, "Raw rippled", "xrp", streams.transactions, messages // 5, stock)


def compare(
    site: Installation,
    title: str,
    market: str,
    stream: Callable[[int], Iterator[Keyed]],
    count: int,
    *peers: Peer,
) -> Iterator[Comparison]:
    few, many = ((site.topic(stream(size)), size) for size in (FEW, count))

    def cost(route: Callable[[str, int], tuple[float, Answer]]) -> tuple[float, Answer]:
        """CPU microseconds a message."""
        start_up = min(route(*few)[0] for _ in range(2))
        cpu, answer = route(*many)
        return 1e6 * (cpu - start_up) / (count - FEW), answer

    ours, facts = cost(lambda topic, size: _service(site, market, topic, size))
    for peer in peers:
        theirs, answer = cost(lambda topic, size, peer=peer: _peer(site, peer, market, topic, size))
        assert answer == ({"messages": count} if peer.module == "bare" else facts), f"{peer.title} differs"
        note = f"{1000 / ours:,.0f}k against {1000 / theirs:,.0f}k messages a CPU-second"
        yield Comparison(f"{title}, Kafka to archive", peer.title, ours, theirs, peer.target, "CPU µs", note)


def _service(site: Installation, market: str, topic: str, count: int) -> tuple[float, Answer]:
    corrwatch = site.install(**{market: topic})
    cpu = cpu_to_archive(corrwatch, market, count)
    facts = pd.read_csv(
        io.StringIO(corrwatch("export", market, "--facts").stdout), float_precision="round_trip"
    )
    if market == "xrp":
        return cpu, dict(zip(facts.hash, facts.drops, strict=True))
    facts["time"] = pd.to_datetime(facts.time, format="ISO8601").dt.as_unit("ms").astype("int64")
    ticks = facts.sort_values("time")[["time", "pair" if market == "fx" else "symbol", "price"]]
    return cpu, {f"{time // WINDOW_MS[market]} {name}": price for time, name, price in ticks.to_numpy()}


def _peer(site: Installation, peer: Peer, market: str, topic: str, count: int) -> tuple[float, Answer]:
    answer = site.folder / "answer.json"
    job = [site.broker.address, topic, market, str(count), answer]
    command = [peer.python(), "-m", f"benchmarks.peers.{peer.module}", *job]
    run = timed(lambda: subprocess.run(command, cwd=ROOT, capture_output=True, text=True))
    assert run.answer.returncode == 0, run.answer.stderr
    return run.cpu, json.loads(answer.read_text())
