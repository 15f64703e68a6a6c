"""Infomap communities of a week's network, and the regular nodes' place in them (the paper, figure 7)."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analytics.xrp.network import Network

_LINKS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Spread:
    """How some wallets are spread over a network's communities."""

    communities: int
    """Those that hold at least one of the wallets."""
    largest: int
    """The most of the wallets that one community holds."""


def communities(network: Network) -> NDArray[np.int32]:
    """Each node's community in the two-level map equation of directed flow (Rosvall and Bergstrom, 2008)."""
    from infomap import Infomap

    labels = -np.arange(1, network.nodes + 1, dtype=np.int32)  # a node with no link stands alone
    if network.links:
        infomap = Infomap(directed=True, two_level=True, silent=True, seed=1)
        for start in range(0, network.links, _LINKS_AT_ONCE):
            columns = network.source, network.destination, network.weight
            infomap.add_links(np.column_stack([column[start : start + _LINKS_AT_ONCE] for column in columns]))
        modules = infomap.run().modules()
        labels[list(modules)] = list(modules.values())
    return labels


def spread(labels: Iterable[int]) -> Spread:
    """The spread of the wallets that have these communities.

    >>> spread([4, 4, 9, 4])
    Spread(communities=2, largest=3)
    """
    sizes = Counter(labels)
    return Spread(len(sizes), max(sizes.values(), default=0))
