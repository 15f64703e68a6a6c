import hashlib
import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from gensim.models import Word2Vec
from scipy import stats

from analytics.xrp import embedding
from analytics.xrp.embedding import DeepWalk, embed, keeping_chances, set_vocabulary
from analytics.xrp.network import payment_network
from analytics.xrp.spectrum import spectrum
from analytics.xrp.walks import Walker

QUICK = DeepWalk(dimensions=8, rounds=3, walk_length=10)


def random_network(seed, wallets=300, payments=500, senders=None):
    """Only the first `senders` wallets pay, so walks end at the others."""
    rng = np.random.default_rng(seed)
    source = rng.integers(senders or wallets, size=payments)
    destination = rng.integers(wallets, size=payments)
    drops = rng.lognormal(15, 2, payments).astype(np.int64)
    return payment_network(pa.table({"source": source, "destination": destination, "drops": drops}))


def test_steps_follow_the_weights():
    network = random_network(0, wallets=40, payments=900, senders=30)
    starts = np.repeat(np.unique(network.source), 20_000)
    walks = Walker(network).walk(starts, 2, np.random.default_rng(1))
    seen = np.zeros((network.nodes, network.nodes))
    np.add.at(seen, (walks.nodes[::2], walks.nodes[1::2]), 1)
    seen = seen[network.source, network.destination]
    expected = 20_000 * network.weight / np.bincount(network.source, network.weight)[network.source]
    common = expected > 5
    assert seen.sum() == len(starts)
    assert stats.chi2.sf(np.sum(((seen - expected) ** 2 / expected)[common]), common.sum()) > 0.01
    assert seen[~common].sum() == pytest.approx(expected[~common].sum(), rel=0.3)


def test_a_walk_ends_only_at_its_length_or_a_dead_end():
    network = random_network(1, wallets=60, senders=50)
    links = set(zip(network.source, network.destination, strict=True))
    walks = Walker(network).walk(np.arange(network.nodes, dtype=np.int32), 6, np.random.default_rng(0))
    assert set(walks.lengths) == {1, 2, 3, 4, 5, 6}
    for start, walk in enumerate(np.split(walks.nodes, np.cumsum(walks.lengths)[:-1])):
        assert walk[0] == start
        assert set(pairwise(walk)) <= links
        assert len(walk) == 6 or walk[-1] not in network.source


def fingerprint():
    return hashlib.sha256(embed(random_network(2), QUICK, 19_000, 3).tobytes()).hexdigest()


def test_another_process_with_another_hash_seed_gets_the_same_vectors():
    script = f"import runpy; print(runpy.run_path({__file__!r})['fingerprint']())"
    environment = os.environ | {"PYTHONHASHSEED": "4711"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()
        == fingerprint()
    )


def test_each_day_and_member_has_its_own_seed():
    network = random_network(2)
    assert len({embed(network, QUICK, *seed).tobytes() for seed in [(1, 2), (2, 1), (1, 3), (1, 0)]}) == 4


def test_walks_that_are_made_anew_train_as_those_that_are_held(monkeypatch):
    monkeypatch.setattr(embedding, "_WALKS_AT_ONCE", 100)
    held = fingerprint()
    monkeypatch.setattr(embedding, "_VISITS_HELD", 1500)
    assert fingerprint() == held


def test_the_walkers_tables_can_be_made_in_parts(monkeypatch):
    whole = fingerprint()
    monkeypatch.setattr("analytics.xrp.walks._LINKS_AT_ONCE", 3)
    assert fingerprint() == whole


def test_the_vocabulary_is_gensims_own():
    visits = np.random.default_rng(0).zipf(1.7, 3000)
    tokens = [str(node) for node in range(len(visits))]
    ours, theirs = (Word2Vec(min_count=0, sorted_vocab=0, seed=5) for _ in range(2))
    set_vocabulary(ours, tokens, visits)
    theirs.build_vocab_from_freq(dict(zip(tokens, visits.tolist(), strict=True)))
    assert ours.wv.key_to_index == theirs.wv.key_to_index
    np.testing.assert_array_equal(ours.cum_table, theirs.cum_table)
    np.testing.assert_array_equal(ours.wv.vectors, theirs.wv.vectors)
    np.testing.assert_array_equal(keeping_chances(visits, ours.sample), theirs.wv.expandos["sample_int"])


def plain_deepwalk(network, seed):
    """The textbook route: a Python loop for the walks, and all of them handed to gensim."""
    rng, method, walks = np.random.default_rng(seed), DeepWalk(), []
    bounds = np.searchsorted(network.source, np.arange(network.nodes + 1))
    for _ in range(method.rounds):
        for node in rng.permutation(network.nodes):
            walk = [node]
            while len(walk) < method.walk_length and bounds[node] < bounds[node + 1]:
                weights = np.cumsum(network.weight[bounds[node] : bounds[node + 1]])
                node = network.destination[
                    bounds[node] + np.searchsorted(weights, rng.random() * weights[-1])
                ]
                walk.append(node)
            walks.append([str(node) for node in walk])
    model = Word2Vec(walks, vector_size=32, window=10, sg=1, min_count=0, workers=1, epochs=1, seed=seed)
    return model.wv[[str(node) for node in range(network.nodes)]]


def test_the_shortcuts_keep_the_vectors_length_and_rho():
    """A shortcut shows most in a small week with short walks."""
    network = random_network(3, wallets=700, payments=1200, senders=400)
    busy = network.busiest(40)
    ours = np.array([embed(network, DeepWalk(), 0, member)[busy] for member in range(30)])
    plain = np.array([plain_deepwalk(network, seed)[busy] for seed in range(30)])
    assert np.linalg.norm(ours, axis=2).mean() == pytest.approx(
        np.linalg.norm(plain, axis=2).mean(), rel=0.02
    )
    rho = [np.mean([spectrum(panel)[0, 0] for panel in np.split(runs, 6)]) for runs in (ours, plain)]
    assert rho[0] == pytest.approx(rho[1], rel=0.02)
