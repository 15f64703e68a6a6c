"""A week's payments as a directed, weighted network (the paper, "Data description")."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from analytics.digest import digest_of

DROPS_PER_XRP = 1_000_000
_PAYMENTS = pa.schema({"source": pa.string(), "destination": pa.string(), "drops": pa.int64()})
_HALF = 32  # bits in half an int64
_Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes are numbered in address order, and links are sorted by source, then destination.

    So equal sets of payments give equal networks, and a tie broken by node is broken by address.
    """

    wallets: pa.StringArray
    source: NDArray[np.int32]
    destination: NDArray[np.int32]
    weight: NDArray[np.float64]
    """Drops sent along each link."""

    @property
    def nodes(self) -> int:
        return len(self.wallets)

    @property
    def links(self) -> int:
        return len(self.weight)

    @property
    def volume(self) -> float:
        """XRP sent along all links."""
        return float(self.weight.sum()) / DROPS_PER_XRP

    @cached_property
    def counterparties(self) -> NDArray[np.intp]:
        """For each node, the distinct wallets that it paid or was paid by."""
        ends = np.minimum(self.source, self.destination), np.maximum(self.source, self.destination)
        low, high = _link_ends(_distinct(_link_keys(*ends)))
        return np.bincount(low, minlength=self.nodes) + np.bincount(high, minlength=self.nodes)

    @cached_property
    def turnover(self) -> NDArray[np.float64]:
        """For each node, drops sent plus drops received."""
        ends = np.concatenate([self.source, self.destination])
        return np.bincount(ends, np.tile(self.weight, 2), self.nodes).astype(np.float64)

    @cached_property
    def digest(self) -> str:
        """Equal for equal wallets, links and weights."""
        return digest_of(self.wallets, self.source, self.destination, self.weight)

    def addresses(self, nodes: NDArray[np.intp]) -> list[str]:
        return list(self.wallets.take(nodes).to_pylist())

    def find(self, addresses: list[str]) -> NDArray[np.intp]:
        """The node of each address, or −1 where it has none."""
        found = pc.index_in(pa.array(addresses, pa.string()), self.wallets)
        return np.array(found.fill_null(-1), dtype=np.intp)

    def busiest(self, count: int) -> NDArray[np.intp]:
        """The `count` nodes with the most counterparties, busiest first."""
        return _descending(self.counterparties)[:count]

    def capped(self, limit: int) -> "Network":
        """The network among at most `limit` wallets.

        Wallets are ranked by counterparties and by turnover, and the better rank counts. The first
        `limit` / 2 of each ranking therefore stay: a flood of wallets pushes out a busy one only if that
        many of them have more counterparties, and that many move more XRP.
        """
        if self.nodes <= limit:
            return self
        ranks = [np.argsort(_descending(measure)) for measure in (self.counterparties, self.turnover)]
        kept = np.zeros(self.nodes, dtype=bool)
        kept[np.argsort(np.minimum(*ranks), kind="stable")[:limit]] = True
        number = np.cumsum(kept, dtype=np.int32) - 1
        inside = kept[self.source] & kept[self.destination]
        return Network(
            self.wallets.filter(kept),
            number[self.source[inside]],
            number[self.destination[inside]],
            self.weight[inside],
        )


def payment_network(payments: pa.Table) -> Network:
    """The network of a table with `source`, `destination` and `drops`. Payments to oneself are no links.

    >>> payments = pa.table({"source": list("baab"), "destination": list("abbb"), "drops": [1, 2, 3, 4]})
    >>> network = payment_network(payments)
    >>> network.wallets.to_pylist(), network.source.tolist(), network.weight.tolist()
    (['a', 'b'], [0, 1], [5.0, 1.0])
    """
    return joined_network([payments])


def joined_network(parts: Iterable[pa.Table]) -> Network:
    """The network of all these tables' payments. It holds one table at a time, and 16 bytes a payment."""
    wallets, keys, amounts = _numbered(parts)
    links = _distinct(np.concatenate(keys))
    # Whole amounts can overflow an int64 when summed, and a float sum depends on the order. Their halves
    # do neither.
    high, low = sums = np.zeros((2, len(links)), dtype=np.int64)
    while keys:
        order = np.argsort(keys[-1])  # A search is several times faster in order.
        link = np.searchsorted(links, keys.pop()[order])
        for total, half in zip(sums, divmod(amounts.pop()[order], 1 << _HALF), strict=True):
            np.add.at(total, link, half)
    return Network(wallets, *_link_ends(links), high * 2.0**_HALF + low)


def _numbered(parts: Iterable[pa.Table]) -> tuple[pa.StringArray, list[_Integers], list[_Integers]]:
    """The wallets in address order, and each part's payments as the keys of their links and as drops."""
    ends, amounts = zip(*map(_coded, parts), strict=True)
    coded = pa.chunked_array(ends).unify_dictionaries().chunks
    wallets = coded[0].dictionary
    by_address = pc.sort_indices(wallets).to_numpy()
    number = np.empty(len(by_address), dtype=np.int32)
    number[by_address] = np.arange(len(by_address))
    keys = [_link_keys(*np.split(number[part.indices.to_numpy()], 2)) for part in coded]
    return wallets.take(by_address), keys, list(amounts)


def _coded(payments: pa.Table) -> tuple[pa.DictionaryArray, _Integers]:
    """The sources and then the destinations of the payments that make links, and their drops."""
    payments = payments.select(_PAYMENTS.names).cast(_PAYMENTS)
    payments = payments.filter(
        pc.and_(pc.not_equal(payments["source"], payments["destination"]), pc.greater(payments["drops"], 0))
    )
    ends = pa.chunked_array([*payments["source"].chunks, *payments["destination"].chunks], pa.string())
    return ends.dictionary_encode().combine_chunks(), payments["drops"].to_numpy()


def _link_keys(source: NDArray[np.int32], destination: NDArray[np.int32]) -> _Integers:
    return source.astype(np.int64) << _HALF | destination


def _link_ends(keys: _Integers) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    return (keys >> _HALF).astype(np.int32), keys.astype(np.int32)


def _distinct(keys: _Integers) -> _Integers:
    """In order. It sorts `keys` in place, and so needs less memory than `np.unique`."""
    keys.sort()
    is_new = np.ones(len(keys), dtype=bool)
    is_new[1:] = keys[1:] != keys[:-1]
    return keys[is_new]


def _descending(values: NDArray[np.intp] | NDArray[np.float64]) -> NDArray[np.intp]:
    return np.argsort(-values, kind="stable")
