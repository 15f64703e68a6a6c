from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analytics.xrp.communities import communities, spread
from analytics.xrp.ledgers import ledger_span, missing_ledgers
from analytics.xrp.network import joined_network, payment_network

COLUMNS = ("source", "destination", "drops")

wallet = st.sampled_from(["a", "ab", "b", "B", "é", "r10", "r9"])
payments = st.lists(st.tuples(wallet, wallet, st.integers(0, 2**63 - 1)), max_size=30)


def table_of(rows):
    return pa.table({name: [row[i] for row in rows] for i, name in enumerate(COLUMNS)})


def network_of(rows):
    return payment_network(table_of(rows))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(payments)
def test_a_network_is_the_sum_of_its_payments_in_any_order(rows):
    weights, others = Counter(), defaultdict(set)
    for source, destination, drops in rows:
        if source != destination and drops:
            weights[source, destination] += drops
            others[source].add(destination)
            others[destination].add(source)

    network = network_of(rows)
    links = zip(network.addresses(network.source), network.addresses(network.destination), strict=True)
    assert dict(zip(links, network.weight, strict=True)) == {link: float(w) for link, w in weights.items()}
    assert network.addresses(network.busiest(4)) == sorted(others, key=lambda w: (-len(others[w]), w))[:4]
    assert network_of(rows[::-1]).digest == network.digest
    assert joined_network(table_of(part) for part in (rows[:3], [], rows[3:])).digest == network.digest


def test_the_digest_tells_networks_apart():
    weeks = [[("a", "bc", 1)], [("ab", "c", 1)], [("a", "bc", 2)], [("bc", "a", 1)], [("a", "bd", 1)], []]
    assert len({network_of(rows).digest for rows in weeks}) == len(weeks)


@pytest.mark.parametrize(
    "junk",
    [
        [(f"A{i}", f"A{i + 1}", 10_000) for i in range(500)],
        [(f"A{i}", f"A{j}", 10_000) for i in range(60) for j in range(60)],
        [(f"A{i}", f"A{i + 1}", 10**15) for i in range(0, 500, 2)],
    ],
    ids=["many wallets", "many counterparties", "one sum passed around"],
)
def test_junk_wallets_do_not_push_out_the_busy_ones(junk):
    busy = [(f"r{i}", f"r{j}", 10**9) for i in range(10) for j in range(10)]
    capped = network_of(busy + junk).capped(20)
    real = capped.find([f"r{i}" for i in range(10)])
    assert capped.nodes == 20
    assert real.min() >= 0
    assert capped.counterparties[real].tolist() == [9] * 10


def test_infomap_finds_two_rings_joined_by_a_trickle():
    rings = [(f"{ring}{i}", f"{ring}{j}", 1000) for ring in "ab" for i in range(5) for j in range(5)]
    labels = communities(network_of([*rings, ("a0", "b0", 1), ("b1", "a1", 1)]))
    assert spread(labels[:5]) == spread(labels[5:]) == spread([0] * 5)
    assert spread(labels[3:]) == spread([0, 0, 1, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("whole", "paid", "missing"),
    [
        ([], [0, 0], 0),
        ([7, 5, 6], [5, 7], 0),
        ([5, 7], [], 1),
        ([], [100, 401], 0),
        ([], [100, 402], 301),
        ([100, 1000], [], 899),
        ([100, 1000], [350, 600, 850], 0),
    ],
)
def test_holes_in_ledger_indices(whole, paid, missing):
    indices, marked = np.array(whole + paid), np.arange(len(whole + paid)) < len(whole)
    for midnight in (0, 5, 200, 700):
        days = [
            ledger_span(indices[day], marked[day], 300) for day in (indices <= midnight, indices > midnight)
        ]
        assert missing_ledgers(days, 300) == missing
