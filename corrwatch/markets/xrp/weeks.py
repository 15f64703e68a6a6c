"""Embedded weeks: from the archive's cache where it has them, and else from the facts and a pool."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from analytics.digest import digest_of
from analytics.xrp.communities import communities
from analytics.xrp.embedding import DeepWalk, Member
from analytics.xrp.network import Network, joined_network
from analytics.xrp.panel import week_days
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.archive.blobs import Arrays
from corrwatch.clock import to_date
from corrwatch.markets.stored import Map, to_arrays
from corrwatch.markets.xrp.days import PaymentDay, counted_payments, payments_digest, read_facts
from corrwatch.markets.xrp.settings import XrpSettings


class FactsGoneError(InputError):
    def __init__(self, day: int) -> None:
        super().__init__(
            f"The XRP week to {to_date(day)} must be embedded anew, but its payments were pruned or have "
            "just changed. Load them again."
        )


@dataclass(frozen=True, eq=False)
class Week:
    """The counts are of the whole network; the mappings are of the wallets whose vectors are kept."""

    day: int
    """The last of the seven."""
    nodes: int
    links: int
    volume: float
    """In XRP."""
    left_out: int
    """Wallets beyond the cap, which were not embedded."""
    digest: str
    """Of all that a member's vectors depend on."""
    counterparties: dict[str, int]
    communities: dict[str, int]


class WeekStore:
    """A week's slot is filled after those of its members, and each of those as soon as it is done."""

    def __init__(self, archive: WatchArchive, settings: XrpSettings, run: Map) -> None:
        self._archive, self._settings, self._run = archive, settings, run
        self._method = method = DeepWalk(
            settings.dimensions, settings.rounds, settings.walk_length, settings.context_window
        )
        # Vectors that 0.1.0 cached serve only where the learning rate is still the same.
        self._training = method if method.round_weight == 1 else (method, method.round_weight)

    def cached(self, day: int, days: Mapping[int, PaymentDay]) -> Week | None:
        """The week that ends on `day`, if it was embedded from these days' payments with these settings."""
        inputs = self._inputs([days[one].digest for one in week_days(day)])
        arrays = self._archive.cache.get(f"week/{day}", inputs)
        return None if arrays is None else _unpack(day, arrays)

    def vectors(self, week: Week) -> NDArray[np.float32]:
        """A cached week's kept vectors, with shape (members, wallets, D)."""
        members = [self._member(week.day, member, week.digest) for member in range(self._settings.members)]
        if all(member is not None for member in members):
            return np.array(members)
        again, vectors = self.embed(week.day)  # a correction has taken some of its slots
        if again.digest != week.digest:
            raise FactsGoneError(week.day)
        return vectors

    def network(self, day: int) -> tuple[Network, str]:
        """The week's network, and the digest of the very facts and settings behind it."""
        digests = []

        def payments(one: int) -> pa.Table:
            if not (facts := read_facts(self._archive, one)):
                raise FactsGoneError(day)
            counted = counted_payments(facts, self._settings)
            digests.append(payments_digest(counted))
            return counted

        return joined_network(map(payments, week_days(day))), self._inputs(digests)

    def embed(self, day: int, follow: list[str] | None = None) -> tuple[Week, NDArray[np.float32]]:
        """Embed the members that the cache lacks, keeping the busiest wallets, or those to `follow`."""
        whole, inputs = self.network(day)
        network = whole.capped(self._settings.max_instruments)
        nodes = network.busiest(self._settings.kept_wallets) if follow is None else network.find(follow)
        nodes = nodes[nodes >= 0]
        digest = digest_of(network.digest, nodes, self._training)

        def keep(slot: str, digest: str, arrays: Arrays) -> None:
            if follow is None:
                self._archive.cache.put(slot, digest, arrays, day)

        members = [self._member(day, member, digest) for member in range(self._settings.members)]
        jobs = [
            Member(network, self._method, day, member, nodes)
            for member, had in enumerate(members)
            if had is None
        ]
        pa.default_memory_pool().release_unused()  # Arrow would keep hundreds of MB while the pool works.
        for job, vectors in zip(jobs, self._run(Member.vectors, jobs), strict=True):
            members[job.member] = vectors
            keep(f"member/{day}/{job.member}", digest, {"vectors": vectors})

        pa.default_memory_pool().release_unused()  # One call leaves a part, and Infomap needs the most.
        (labels,) = self._run(communities, [network])
        arrays = to_arrays(
            counts=[whole.nodes, whole.links, whole.nodes - network.nodes],
            volume=whole.volume,
            digest=digest,
            wallets=np.array([wallet.encode() for wallet in network.addresses(nodes)], dtype=np.bytes_),
            counterparties=network.counterparties[nodes],
            communities=labels[nodes],
        )
        keep(f"week/{day}", inputs, arrays)
        return _unpack(day, arrays), np.array(members)

    def _member(self, day: int, member: int, digest: str) -> NDArray[np.float32] | None:
        arrays = self._archive.cache.get(f"member/{day}/{member}", digest)
        return None if arrays is None else arrays["vectors"]

    def _inputs(self, day_digests: list[str]) -> str:
        limits = self._settings.members, self._settings.kept_wallets, self._settings.max_instruments
        return digest_of(day_digests, self._training, limits)


def panel_vectors(
    weeks: Iterable[tuple[Week, NDArray[np.float32]]], wallets: Sequence[str]
) -> NDArray[np.float32]:
    """These wallets' vectors out of each week's, with shape (members, weeks, wallets, D)."""
    chosen = []
    for week, vectors in weeks:
        row = {wallet: row for row, wallet in enumerate(week.counterparties)}
        chosen.append(vectors[:, [row[wallet] for wallet in wallets]])
    return np.stack(chosen, axis=1)


def _unpack(day: int, arrays: Arrays) -> Week:
    nodes, links, left_out = arrays["counts"].tolist()
    wallets = [wallet.decode() for wallet in arrays["wallets"].tolist()]
    counterparties, labels = (
        dict(zip(wallets, arrays[name].tolist(), strict=True)) for name in ("counterparties", "communities")
    )
    return Week(
        day, nodes, links, float(arrays["volume"]), left_out, str(arrays["digest"]), counterparties, labels
    )
