"""Small simulated markets, each long enough for readings and an alert, and ways to load and compare them."""

import threading
from datetime import date, timedelta
from functools import cache
from importlib import import_module

import pyarrow as pa

from connectors.rows import Rows
from corrwatch import export
from corrwatch.adoption import adopt_settings
from corrwatch.archive import Archive
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.settings.loading import settings_from
from corrwatch.status import MarketStatus
from corrwatch.view import ServiceView
from flows import backfill
from flows.markets import KINDS

SPANS = {
    "fx": (date(2021, 1, 4), date(2021, 6, 30)),
    "equity": (date(2020, 1, 2), date(2021, 9, 30)),
    "xrp": (date(2021, 1, 4), date(2021, 5, 23)),
}
# The franc is in two pairs, so that its planted shock is no lone jump.
PAIRS = ("AUD/NZD", "AUD/USD", "EUR/CHF", "EUR/GBP", "USD/CHF")
QUICK = {"xrp": {"step_days": 7, "members": 2, "rounds": 2}}
QUICK_ENVIRONMENT = {f"{market}__{key}": value for market in QUICK for key, value in QUICK[market].items()}
SMALL_WINDOWS = {
    "fx": {
        "baseline_days": 12,
        "min_baseline_days": 10,
        "observable_count": 2,
        "volatility_days": 5,
        "turbulence_days": 10,
        "min_turbulence_days": 5,
        "threshold_days": 12,
        "min_threshold_days": 5,
    },
    "equity": {
        "epoch": 10,
        "min_epochs": 20,
        "fit_years": 1,
        "starts": 1,
        "turbulence_sessions": 30,
        "threshold_sessions": 30,
        "min_threshold_sessions": 10,
    },
    "xrp": {**QUICK["xrp"], "alert_baseline_weeks": 8},
}


@cache
def days_of(market):
    """One table for each day that has rows."""
    first, last = SPANS[market]
    options = {"pairs": PAIRS} if market == "fx" else {}
    simulation = import_module(f"connectors.simulator.{market}").simulate(first, last, **options)
    tables = (simulation.rows(first + timedelta(offset)) for offset in range((last - first).days + 1))
    return [table for table in tables if len(table)]


def rows_of(market):
    return pa.concat_tables(days_of(market)).combine_chunks()


def settings_for(folder, **tables):
    """Settings from tables as the file would hold them, with a quick XRP method."""
    quick = {name: values | tables.get(name, {}) for name, values in QUICK.items()}
    return settings_from(KINDS, **{"data_dir": folder, "pool_processes": 1, **tables, **quick})


def load(market, table, settings, **options):
    """What `corrwatch backfill` does, in this process. Returns the tally and how many days were measured."""
    chosen, stop, status = settings.market(market), threading.Event(), MarketStatus()
    with Archive(settings.data_dir, writable=True) as archive:
        rows = [Rows(pa.Table.from_batches([batch]), str) for batch in table.to_batches(50_000)]
        tally = backfill.load(chosen, rows, archive, settings, stop, **options)
        backfill.measure(chosen, archive, settings, status, stop)
    return tally, sum(watch.measured_periods for watch in status.watches.values())


def results(folder, watch, **tables):
    """Every reading, and every alert that the facts support, whether or not it was raised."""
    with Archive(folder) as archive:
        readings = list(
            export.readings(archive, settings_for(folder, **tables).watch(watch), FIRST_DAY, LAST_DAY)
        )
        alerts = [
            logged.alert for logged in archive.watch(watch).alerts.between() if logged.status != "retracted"
        ]
    return readings, alerts


def view_of(archive, *markets, replay=False, **tables):
    """A service that has just started on these markets, and whose broker answers."""
    settings = settings_for(archive.database.path.parent, **tables).only(markets)
    view = ServiceView.of(archive, settings, replay=replay)
    for name, market in settings.markets.items():
        adopt_settings(archive, settings, market)
        view.markets[name].broker_up, view.markets[name].lag = True, 0
    return view
