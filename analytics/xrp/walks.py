"""Weighted random walks, many at a time (Perozzi, Al-Rfou and Skiena, "DeepWalk", algorithm 1)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analytics.xrp.network import Network

_BITS = 32  # a draw is a whole number under 2³²
_LINKS_AT_ONCE = 1 << 16  # Making the tables takes 80 bytes a link, and keeping them 12.


@dataclass(frozen=True)
class Walks:
    """Walks laid end to end."""

    nodes: NDArray[np.int32]
    lengths: NDArray[np.intp]

    def select(self, visits: NDArray[np.bool_]) -> "Walks":
        """The same walks with only the marked visits, less those left with under two."""
        lengths = np.add.reduceat(visits, np.cumsum(self.lengths) - self.lengths, dtype=np.intp)
        long = lengths > 1
        return Walks(self.nodes[visits & np.repeat(long, self.lengths)], lengths[long])


class Walker:
    """Follows each outgoing link with a chance in proportion to its weight, and stops where there is none.

    Node i owns the whole numbers from i·2³² to (i + 1)·2³², and its links share them out by weight. A step
    draws one of them and finds its link. A guide table (Chen and Asau, 1974) names the right link at once
    for most draws, which leaves a binary search to the rest.
    """

    def __init__(self, network: Network) -> None:
        self._destination = network.destination
        self._degree = np.bincount(network.source, minlength=network.nodes)
        self._first = np.cumsum(self._degree) - self._degree
        self._bound, self._guide = np.empty(network.links, np.int64), np.empty(network.links, np.int32)
        cuts = np.unique(self._first[network.source[::_LINKS_AT_ONCE]])
        for start, end in pairwise([*cuts, network.links]):
            self._share_out(network, slice(start, end))

    def _share_out(self, network: Network, links: slice) -> None:
        """Fill the tables for all the links of some adjacent nodes."""
        source, weight = network.source[links].astype(np.int64), network.weight[links]
        first, degree = self._first[source] - links.start, self._degree[source]
        chance = weight / np.bincount(first, weight)[first]
        total = np.cumsum(np.floor(chance * 2.0**_BITS).astype(np.int64))
        before, place = np.concatenate([[0], total])[first], np.arange(len(source)) - first
        bound = np.where(place == degree - 1, 1 << _BITS, np.minimum(total - before, 1 << _BITS))
        self._bound[links] = (source << _BITS) + bound
        evenly = (source << _BITS) + (place << _BITS) // degree
        self._guide[links] = links.start + np.searchsorted(self._bound[links], evenly, "right")

    def walk(self, starts: NDArray[np.int32], length: int, rng: np.random.Generator) -> Walks:
        """One walk of up to `length` nodes from each start.

        >>> import pyarrow as pa
        >>> chain = Network(pa.array(["a", "b", "c"]), np.array([0, 1]), np.array([1, 2]), np.ones(2))
        >>> walks = Walker(chain).walk(np.array([0, 2]), 80, np.random.default_rng(0))
        >>> walks.nodes.tolist(), walks.lengths.tolist()
        ([0, 1, 2, 2], [3, 1])
        """
        walkers, here = np.arange(len(starts), dtype=np.int32), starts
        steps = [(walkers, here)]
        lengths = np.full(len(starts), length)
        while len(steps) < length and len(here):
            stuck = self._degree.take(here) == 0
            if stuck.any():
                lengths[walkers[stuck]] = len(steps)
                walkers, here = walkers[~stuck], here[~stuck]
            here = self._step(here.astype(np.int64), rng)
            steps.append((walkers, here))

        nodes = np.empty(lengths.sum(), dtype=np.int32)
        offsets = np.cumsum(lengths) - lengths
        for step, (walkers, here) in enumerate(steps):
            nodes[offsets.take(walkers) + step] = here
        return Walks(nodes, lengths)

    def _step(self, here: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int32]:
        draw = rng.integers(1 << _BITS, size=len(here))
        link = self._guide.take(self._first.take(here) + (draw * self._degree.take(here) >> _BITS))
        draw += here << _BITS
        link += self._bound.take(link) <= draw
        missed = np.flatnonzero(self._bound.take(link) <= draw)
        link[missed] = np.searchsorted(self._bound, draw[missed], "right")
        destination: NDArray[np.int32] = self._destination.take(link)
        return destination
