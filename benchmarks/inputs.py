"""Seeded files of any size, with one row in a hundred spoiled."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from analytics.arrays import Array
from benchmarks.xrp import payments
from connectors.decoding.fx import canonical_pair
from connectors.decoding.sessions import sessions
from connectors.decoding.times import UTC_TIME
from connectors.units import BAR
from corrwatch.clock import DAY

FIRST_DAY = 18_631
"""Monday, 4 January 2021."""
SECTORS, PAIRS = 11, 10
CURRENCIES = "EUR GBP AUD NZD USD CAD CHF JPY".split()  # noqa: SIM905


class Input(NamedTuple):
    unit: str
    small: int
    usual: int
    make: Callable[[int], pa.Table]
    value: str
    """The column that is spoiled."""

    def rows(self, size: int) -> tuple[pa.Table, int]:
        """The rows, and how many of them are bad."""
        table = self.make(size)
        values, bad = table[self.value].to_numpy(), np.random.default_rng(1).random(len(table)) < 0.01
        spoiled = table.drop_columns(self.value).append_column(self.value, [np.where(bad, -1, values)])
        return spoiled, int(bad.sum())


def fx_bars(weeks: int) -> pa.Table:
    """Five-minute bars of ten pairs. Warm-up, whose days cost less, takes twelve weeks."""
    rng, legs = np.random.default_rng(0), np.array(list(combinations(range(len(CURRENCIES)), 2))[:PAIRS])
    times = np.arange(FIRST_DAY * DAY, (FIRST_DAY + 7 * weeks - 2) * DAY, BAR)
    times = times[np.is_busday(times.astype("datetime64[ns]").astype("datetime64[D]"))]
    levels = rng.normal(0, 2e-4, (len(times), len(CURRENCIES))).cumsum(axis=0)
    closes = np.exp(levels[:, legs[:, 0]] - levels[:, legs[:, 1]])
    pairs = pa.array([canonical_pair(CURRENCIES[base] + CURRENCIES[quote]) for base, quote in legs])
    bar, pair = np.indices(closes.shape).reshape(2, -1)
    return pa.table(
        {"time": pa.array(times[bar], UTC_TIME), "pair": pairs.take(pair), "close": closes.ravel()}
    )


def market(symbols: int, days: int) -> Array:
    """Fat-tailed returns with a market factor and sector factors, whose strengths wander over months."""
    random = np.random.default_rng(0)
    memory = 0.97 ** np.arange(200)
    shocks = random.normal(size=(1 + SECTORS, days + len(memory) - 1))
    strength = np.exp(0.12 * np.array([np.convolve(row, memory, "valid") for row in shocks])).T
    common = strength * random.normal(size=strength.shape)
    own = random.standard_t(4, (days, symbols)) * 0.7
    beta, sector = random.uniform(0.4, 1.0, symbols), 1 + np.arange(symbols) % SECTORS
    return np.asarray(0.01 * (beta * common[:, :1] + 0.4 * common[:, sector] + own))


def equity_closes(count: int, length: int = 330) -> pa.Table:
    """So many sessions up to the end of 2024. The default reaches the first model."""
    closes = 100 * np.exp(market(count, length).cumsum(axis=0))
    dates = sessions().days.astype("datetime64[D]")
    session, symbol = np.indices(closes.shape).reshape(2, -1)
    return pa.table(
        {
            "date": dates[dates < np.datetime64("2025-01-01")][-length:][session],
            "symbol": pa.array([f"S{number:04}" for number in range(count)]).take(symbol),
            "adj_close": closes.ravel(),
        }
    )


def xrp_payments(wallets: int) -> pa.Table:
    """One week, which is too little for a reading and so starts no embedding."""
    table = payments(wallets, "short")
    times = FIRST_DAY * DAY + np.sort(np.random.default_rng(0).integers(7 * DAY, size=len(table)))
    return table.append_column("time", pa.array(times, UTC_TIME))


INPUTS = {
    "fx": Input("weeks", 14, 30, fx_bars, "close"),
    "equity": Input("stocks", 10, 500, equity_closes, "adj_close"),
    "xrp": Input("wallets", 2_000, 200_000, xrp_payments, "drops"),
}
