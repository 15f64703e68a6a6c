"""How a fetcher cuts what its client hands over into reports."""

from contextlib import suppress
from itertools import islice

import pytest

from connectors.kafka import fetching
from connectors.kafka.positions import Partition
from connectors.kafka.reports import BATCH_MESSAGES, Order, Pace, Start
from tests.faults.model.stand_in import Cluster, Consumer, NothingToFetch


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    cluster.create_topic("ticks", 1, [1])
    for name, stand_in in cluster.clients().items():
        monkeypatch.setattr(name, stand_in)
    monkeypatch.setattr(Consumer, "_MOST", BATCH_MESSAGES)
    return cluster


def reports_of(cluster):
    found, order = [], Order({}, [Start(Partition("ticks", 0), 0, 0)], Pace.FULL, with_keys=True)
    with suppress(NothingToFetch):
        found += islice(fetching._Fetching(order).reports(), 1, None)
    return found


@pytest.mark.parametrize(
    "values",
    [[None, *[bytes(100_000)] * 200], [bytes(2_000_000), *[bytes(100)] * 10_000], [b"{}"] * 60_000],
    ids=["a tombstone first", "a large one first", "many"],
)
def test_a_report_is_sized_by_all_its_messages(cluster, values):
    cluster.send("ticks", [(0, None, value) for value in values], 0)
    batches = [one.values() for report in reports_of(cluster) for one in report.deliveries]
    assert [value for batch in batches for value in batch] == values
    sizes = [sum(map(len, filter(None, batch))) for batch in batches]
    assert max(sizes) < 10e6
    for batch, size in zip(batches[:-1], sizes, strict=False):
        assert size > 8e6 or len(batch) == BATCH_MESSAGES


def test_a_gap_in_a_late_piece_keeps_every_offset(cluster):
    cluster.send("ticks", [(0, str(n).encode(), b"{}") for n in range(7000)], 0)
    del cluster.topics["ticks"].logs[0].messages[5000:5003]
    [report] = reports_of(cluster)
    [delivery] = report.deliveries
    assert delivery.offsets == [*map(int, delivery.keys)] == [*range(5000), *range(5003, 7000)]
    assert [loss.messages for loss in report.losses] == [3]
