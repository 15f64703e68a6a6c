"""Six years through the service, and what a day costs on disk. Run with -s to see the figures."""

import gc
import sys
import time
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from connectors.kafka.offsets import OffsetQuery
from corrwatch.archive import Archive
from corrwatch.archive.database import FILE_NAME
from corrwatch.clock import DAY, SECOND, to_date, to_day
from flows.markets import KINDS
from tests.support.product import Corrwatch
from tests.support.servers import ROOT, wait_until
from tests.support.simulated import SMALL_WINDOWS, load, settings_for

FIRST, WEEKS = date(2018, 1, 1), 315
MB = 10**6


def newest_day(service, watch):
    """0 until the watch has a reading."""
    return (int(service.value("reading_timestamp_seconds", watch=watch) or 1) - 1) * SECOND // DAY


def memory_in_use(service):
    """Resident, the pool apart, after a look at the metrics and pages, each watch's newest day among them."""
    service.get("/"), service.get("/alerts")
    for watch in KINDS:
        service.get(f"/watch/{watch}")
        if day := newest_day(service, watch):
            service.get(f"/day/{watch}/{to_date(day)}")
    size = psutil.Process(service.process.pid).memory_info().rss
    print(f"{to_date(newest_day(service, 'equity'))}: {size / MB:.1f} MB", flush=True)
    return size


def assert_levels_off(memory):
    """The windows are full by the third quarter."""
    assert max(memory) < 1000 * MB
    warm = memory[len(memory) * 2 // 3 :]
    assert max(warm) < 1.1 * warm[0]
    before, last = map(np.median, np.array_split(memory, 4)[2:])
    assert last < 1.02 * before


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_six_years_in_flat_memory_and_a_quick_restart(scene):
    windows = {f"{kind}__{key}": size for kind in KINDS for key, size in SMALL_WINDOWS[kind].items()}
    scene, last = scene(*KINDS, **windows), FIRST + timedelta(weeks=WEEKS, days=-1)
    markets = {name: import_module(f"connectors.simulator.{name}").simulate(FIRST, last) for name in KINDS}
    memory = []
    with scene.run("--replay") as service:
        for week in range(0, WEEKS, 5):
            days = [FIRST + timedelta(weeks=week, days=offset) for offset in range(35)]
            for name, market in markets.items():
                scene.send(name, pa.concat_tables(rows for rows in map(market.rows, days) if len(rows)))
            for name in KINDS:
                service.wait_until_measured(name, scene.sent[name], to_day(days[-5]) * DAY / SECOND)
            memory.append(memory_in_use(service))
        assert service.value("rows_total") == scene.sent.total()

    started = time.monotonic()
    with scene.run() as service:
        for gauge in ("fx_mahalanobis", "equity_state", "xrp_rho_1_1"):
            service.wait_for(lambda: service.value(gauge), gauge)  # noqa: B023
        cpu = sum(psutil.Process(service.process.pid).cpu_times()[:2])
    print(f"Readings again after {time.monotonic() - started:.1f} s, and {cpu:.1f} s of CPU")
    assert cpu < 10
    assert_levels_off(memory)


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_a_year_of_the_demo_in_flat_memory(tmp_path, monkeypatch):
    launcher = Path(__file__).with_name("small_demo.py")
    monkeypatch.setattr("tests.support.product.COMMAND", (sys.executable, launcher))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    memory = []
    with Corrwatch(tmp_path, pool_processes=1).start("demo", "--day-seconds", 1) as demo:
        first = demo.wait_for(lambda: newest_day(demo, "fx"), "the warm-up", 900)
        for reached in range(first + 21, first + 365, 21):
            wait_until(lambda: newest_day(demo, "fx") >= reached, 300, interval=2)  # noqa: B023
            memory.append(memory_in_use(demo))
    assert_levels_off(memory)


@pytest.mark.slow
def test_asking_the_broker_leaks_nothing(kafka, topic):
    """The service asks 30 million times a year, so a few bytes a time would add up."""
    query = OffsetQuery({"bootstrap.servers": kafka.address}, [topic(12)])

    wait_until(query.ask, what="the new topic's leaders")

    def memory_after(answers):
        for _ in range(answers):
            query.ask()
        gc.collect()
        return psutil.Process().memory_info().rss

    warm = memory_after(1000)
    grown = memory_after(5000) - warm
    print(f"{grown / 5000:.0f} bytes an answer")
    assert grown < 5000 * 30


def bytes_a_day(market, days, folder):
    """What the second half of the days adds to the file, facts and records together."""
    sizes = []
    for half in (days[: len(days) // 2], days[len(days) // 2 :]):
        load(market, pa.concat_tables(half), settings_for(folder))
        sizes.append((folder / FILE_NAME).stat().st_size)
    return (sizes[1] - sizes[0]) / (len(days) - len(days) // 2)


def payments(day, count):
    """As hard to compress as the ledger's: random hashes, amounts and addresses, a few of them busy."""
    random = np.random.default_rng(day)
    letters = np.frombuffer(b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz", "S1")
    wallets = pa.array(["r" + b"".join(name).decode() for name in random.choice(letters, (count // 10, 33))])
    source, other = (len(wallets) * random.random((2, count)) ** 3).astype(int)
    return pa.table(
        {
            "time": (18_000 + day) * 86_400 + random.integers(86_400, size=count),
            "hash": [random.bytes(32).hex() for _ in range(count)],
            "source": wallets.take(source),
            "destination": wallets.take(np.where(other == source, (other + 1) % len(wallets), other)),
            "drops": 10_000 + random.lognormal(16, 3, count).astype(np.int64),
        }
    )


@pytest.mark.parametrize("count", [20_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_a_stored_payment_takes_under_100_bytes(count, tmp_path):
    size = bytes_a_day("xrp", [payments(day, count) for day in range(2)], tmp_path)
    with Archive(tmp_path) as archive:
        assert archive.market("xrp").facts.count(18_001) == count
    print(f"xrp, {count:,} payments: {size / MB:.1f} MB a day, {size / count:.0f} bytes each")
    assert size / count < 100


@pytest.mark.slow
def test_a_day_of_28_pairs_and_one_of_500_stocks(shared, tmp_path):
    import pandas as pd

    for market, file, day_of, most in (
        ("fx", "fx/fx_5min_2017_28pairs", "time", 0.2 * MB),
        ("equity", "equity/sp500_adj_close_2011q4_2023", "date", 0.1 * MB),
    ):
        frame = pd.read_parquet(shared / f"data/{file}.parquet")
        dates = pd.to_datetime(frame[day_of]).dt.normalize()
        recent = dates > dates.max() - pd.Timedelta(days=112)
        days = [pa.table(rows.reset_index(drop=True)) for _, rows in frame[recent].groupby(dates[recent])]
        size = bytes_a_day(market, days, tmp_path / market)
        print(f"{market}, {np.median([len(day) for day in days]):,.0f} rows: {size / 1000:.0f} kB a day")
        assert size < most
