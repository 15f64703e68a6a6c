"""DeepWalk: a vector for each wallet, from a skip-gram on random walks (the paper, "Network embedding")."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analytics.xrp.network import Network
from analytics.xrp.walks import Walker, Walks

if TYPE_CHECKING:
    from gensim.models import Word2Vec

_WALKS_AT_ONCE = 1 << 15
_VISITS_HELD = 1 << 25  # 128 MB. Walks beyond that are made anew on each pass.
_RATE_POWER = 0.9
"""Fewer rounds learn at a higher rate. In full proportion they would overshoot (benchmarks/xrp_rounds.py)."""


@dataclass(frozen=True)
class DeepWalk:
    dimensions: int = 32
    rounds: int = 10
    walk_length: int = 80
    window: int = 10

    @property
    def round_weight(self) -> float:
        """For how many of DeepWalk's usual ten rounds each of these stands."""
        return max(1, 10 / self.rounds)


class Corpus:
    """`rounds` walks from every node, each round in shuffled order: the same walks on every pass."""

    def __init__(self, network: Network, method: DeepWalk, rng: np.random.Generator) -> None:
        nodes = np.arange(network.nodes, dtype=np.int32)
        starts = np.concatenate([rng.permutation(nodes) for _ in range(method.rounds)])
        self._starts = np.split(starts, range(_WALKS_AT_ONCE, len(starts), _WALKS_AT_ONCE))
        self._thinning_seed, *self._seeds = rng.integers(1 << 63, size=1 + len(self._starts))
        self._walker, self._length = Walker(network), method.walk_length
        self._held: list[Walks] = []
        self.visits = np.zeros(network.nodes, dtype=np.intp)
        """How often each node occurs."""
        for part in range(len(self._starts)):
            walks = self._walk(part)
            self.visits += np.bincount(walks.nodes, minlength=network.nodes)
            if self.visits.sum() <= _VISITS_HELD:
                self._held.append(walks)

    def __iter__(self) -> Iterator[Walks]:
        yield from self._held
        yield from map(self._walk, range(len(self._held), len(self._starts)))

    def thinned(self, chances: NDArray[np.uint32]) -> Iterator[Walks]:
        """The walks with each visit kept at its node's chance out of 2³²: the same ones on every pass."""
        rng = np.random.default_rng(self._thinning_seed)
        for walks in self:
            draws = rng.integers(1 << 32, size=len(walks.nodes), dtype=np.uint32)
            yield walks.select(draws <= chances.take(walks.nodes))

    def _walk(self, part: int) -> Walks:
        return self._walker.walk(self._starts[part], self._length, np.random.default_rng(self._seeds[part]))


def embed(network: Network, method: DeepWalk, day: int, member: int) -> NDArray[np.float32]:
    """One member of the ensemble for the week that ends on `day`, with shape (nodes, dimensions).

    The numbers depend on the arguments alone. From ten rounds up, they have the distribution that
    `Word2Vec(walks, sg=1, min_count=0, workers=1, epochs=1)` gives. But gensim is spared the work that trains
    nothing: numpy counts the visits, thins out frequent nodes at gensim's own rates, and leaves out walks
    with no pair left.
    """
    from gensim.models import Word2Vec  # a second to import, which only the pool should pay

    rng = np.random.default_rng([day, member])
    corpus = Corpus(network, method, rng)
    # Strings, since gensim takes a whole number for a row of its tables.
    tokens = np.array([str(node) for node in range(network.nodes)], dtype=object)
    model = Word2Vec(
        vector_size=method.dimensions,
        window=method.window,
        sg=1,
        alpha=0.025 * method.round_weight**_RATE_POWER,
        workers=1,
        seed=int(rng.integers(1 << 32)),
    )
    set_vocabulary(model, tokens.tolist(), corpus.visits)
    chances, model.sample = keeping_chances(corpus.visits, model.sample), 0

    words = sum(len(walks.nodes) for walks in corpus.thinned(chances))
    if words:
        # gensim lowers its learning rate once a batch. A small week has few batches, so their number must
        # stay that of ten whole rounds: fewer would train harder, and shift ρ by several per cent.
        batch = model.batch_words * words / corpus.visits.sum() / method.round_weight
        model.batch_words = max(1, round(batch))
        sentences = chain.from_iterable(_sentences(walks, tokens) for walks in corpus.thinned(chances))
        model.train(sentences, total_words=words, epochs=1)
    return np.asarray(model.wv.vectors)


def set_vocabulary(model: "Word2Vec", tokens: list[str], visits: NDArray[np.intp]) -> None:
    """Ready a model as `build_vocab_from_freq` does, whose loops take as long as two rounds of training.

    Negative samples are drawn in proportion to the visits to the power ¾ (Mikolov et al., 2013, section 2.2).
    """
    model.wv.index_to_key, model.wv.key_to_index = tokens, dict(zip(tokens, count()))
    weights = np.cumsum(np.float_power(visits, model.ns_exponent))
    model.cum_table = np.rint(weights / weights[-1] * (2**31 - 1)).astype(np.uint32)
    model.init_weights()


def keeping_chances(visits: NDArray[np.intp], sample: float) -> NDArray[np.uint32]:
    """For each node, the chance out of 2³² that a visit is trained on: word2vec's subsampling."""
    frequent = sample * visits.sum()
    chances = (np.sqrt(visits / frequent) + 1) * (frequent / visits)
    return np.asarray(np.minimum(chances, 1) * (2**32 - 1), dtype=np.uint32)


@dataclass(frozen=True)
class Member:
    """One job for a pool: an embedding, of which only some nodes' vectors are sent back."""

    network: Network
    method: DeepWalk
    day: int
    member: int
    nodes: NDArray[np.intp]

    def vectors(self) -> NDArray[np.float32]:
        return embed(self.network, self.method, self.day, self.member)[self.nodes]


def _sentences(walks: Walks, tokens: NDArray[np.object_]) -> Iterator[list[str]]:
    words = tokens.take(walks.nodes).tolist()
    return (words[start:end] for start, end in pairwise([0, *np.cumsum(walks.lengths).tolist()]))
