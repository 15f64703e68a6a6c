"""The sorter against NumPy, and the pace against a made-up clock."""

from contextlib import closing
from threading import Event
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from connectors.files import sorting
from connectors.files.blocks import map_ahead
from connectors.files.replay import EVENT_TIME, paced

RANDOM = np.random.default_rng(0)
KEYS = {
    "shuffled": RANDOM.permutation(500),
    "ties": RANDOM.integers(0, 4, 500),
    "falling": np.arange(500)[::-1],
    "series after series": np.tile(np.arange(100), 5),
}


@pytest.mark.parametrize("name", KEYS)
def test_sorting_is_stable(pieces, name):
    table = pa.table({"key": KEYS[name], "row": np.arange(500)})
    with closing(sorting.Sorter("key")) as sorter:
        for start in range(0, 500, 7):
            sorter.add(table.slice(start, 7))
        rows = pa.concat_tables(sorter.sorted())["row"].to_numpy()
    np.testing.assert_array_equal(rows, np.argsort(KEYS[name], kind="stable"))


def test_spilled_rows_are_not_held_in_memory(monkeypatch):
    for name, value in {"RUN_BYTES": 400_000, "BATCH_ROWS": 4000}.items():
        monkeypatch.setattr(sorting, name, value)
    before, held, rows = pa.total_allocated_bytes(), 0, 0
    with closing(sorting.Sorter("key")) as sorter:
        for _ in range(100):
            sorter.add(pa.table({"key": RANDOM.integers(0, 10**9, 10_000)}))
        for batch in sorter.sorted():
            held, rows = max(held, pa.total_allocated_bytes() - before), rows + len(batch)
    assert rows == 10**6
    assert held < 8 * rows / 10


def test_each_row_comes_when_it_is_due(monkeypatch):
    now = [100.0]

    def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(
        "connectors.files.replay.time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep)
    )
    tables = [pa.table({EVENT_TIME: np.array(seconds) * 10**9}) for seconds in ([50, 50, 60], [90])]
    sent = [now[0] for table in paced(tables, 10) for _ in range(len(table))]
    assert sent == pytest.approx([100, 100, 101, 104])


def test_an_abandoned_read_waits_for_no_thread():
    """The garbage collector closes a refused file's reader, and may hold the lock that a join needs."""
    release, finished = Event(), []
    results = map_ahead(lambda item: item and finished.append(release.wait(5)), range(2), threads=1)
    next(results)
    results.close()
    assert not finished
    release.set()
