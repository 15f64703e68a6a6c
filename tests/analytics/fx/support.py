"""Days of bars from the real data and from the simulator."""

import threading
from datetime import date, timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analytics.fx.monitor import readings
from analytics.fx.returns import Bars
from analytics.fx.rules import Rules
from connectors.rows import Rows
from connectors.simulator.fx import simulate
from corrwatch.archive import Archive
from corrwatch.markets.basket import Basket
from corrwatch.markets.fx.bars import bars_of
from corrwatch.settings.loading import settings_from
from corrwatch.status import MarketStatus
from flows import backfill
from flows.markets import KINDS

FIRST, LAST = date(2021, 1, 4), date(2021, 10, 1)
CRYPTO = "2022_2023_14pairs"


def number(day):
    return int(np.datetime64(day, "D").astype(int))


def split(rows):
    """A table of bar rows as a list of days."""
    times = pc.cast(pc.cast(rows["time"], pa.timestamp("ns", "UTC")), pa.int64())
    facts = pa.table({"time": times, "pair": rows["pair"], "price": rows["close"]}).sort_by("time")
    days, starts, sizes = np.unique(
        facts["time"].to_numpy() // (86_400 * 10**9), return_index=True, return_counts=True
    )
    return [
        bars_of(int(day), facts.slice(*span), Basket())
        for day, *span in zip(days, starts, sizes, strict=True)
    ]


@cache
def real_days(shared, name):
    [path] = (shared / "data").glob(f"*/*_5min_{name}.parquet")
    return split(pq.read_table(path))


def rules_of(name):
    return Rules(calendar="24/7" if name == CRYPTO else "24/5")


@cache
def real_readings(shared, name):
    return readings(real_days(shared, name), rules_of(name))


def simulated_rows(first=FIRST, last=LAST, seed=0):
    simulation = simulate(first, last, seed=seed)
    return pa.concat_tables(simulation.rows(first + timedelta(n)) for n in range((last - first).days + 1))


@cache
def simulated_days():
    return split(simulated_rows())


def altered(days, pair, change):
    """The days after `change(day, prices)` has edited a copy of one pair's 288 prices."""
    copies = [Bars(bars.day, bars.pairs, bars.prices.copy()) for bars in days]
    for bars in copies:
        change(bars.day, bars.prices[:, bars.pairs.index(pair)])
    return copies


def backfilled(data_dir, rows):
    """The archive, still open, after these rows went through the real dataflows."""
    settings, stop = settings_from(KINDS, data_dir=data_dir), threading.Event()
    archive, market = Archive(data_dir, writable=True), settings.markets["fx"]
    tally = backfill.load(market, [Rows(rows, str)], archive, settings, stop)
    assert tally.total("used") == tally.total()
    backfill.measure(market, archive, settings, MarketStatus(), stop)
    return archive
