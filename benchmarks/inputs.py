"""Seeded files of any width, with one row in a hundred spoiled."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.equity import market
from benchmarks.xrp import payments
from connectors.decoding.fx import canonical_pair
from connectors.decoding.sessions import sessions
from connectors.decoding.times import UTC_TIME
from connectors.units import BAR
from corrwatch.clock import DAY

FIRST_DAY = 19_359
"""Monday, 2 January 2023."""
CURRENCIES = "EUR GBP AUD NZD USD CAD CHF SGD CZK HKD MXN NOK PLN SEK JPY".split()  # noqa: SIM905


class Input(NamedTuple):
    unit: str
    small: int
    usual: int
    make: Callable[[int], pa.Table]
    value: str
    """The column that is spoiled."""

    def rows(self, width: int) -> tuple[pa.Table, int]:
        """The rows, and how many of them are bad."""
        table = self.make(width)
        values, bad = table[self.value].to_numpy(), np.random.default_rng(1).random(len(table)) < 0.01
        spoiled = table.drop_columns(self.value).append_column(self.value, [np.where(bad, -1, values)])
        return spoiled, int(bad.sum())


def fx_bars(count: int) -> pa.Table:
    """Thirteen weeks of five-minute bars."""
    rng, legs = np.random.default_rng(0), np.array(list(combinations(range(len(CURRENCIES)), 2))[:count])
    times = np.arange(FIRST_DAY * DAY, (FIRST_DAY + 89) * DAY, BAR)
    times = times[np.is_busday(times.astype("datetime64[ns]").astype("datetime64[D]"))]
    levels = rng.normal(0, 2e-4, (len(times), len(CURRENCIES))).cumsum(axis=0)
    closes = np.exp(levels[:, legs[:, 0]] - levels[:, legs[:, 1]])
    pairs = pa.array([canonical_pair(CURRENCIES[base] + CURRENCIES[quote]) for base, quote in legs])
    bar, pair = np.indices(closes.shape).reshape(2, -1)
    return pa.table(
        {"time": pa.array(times[bar], UTC_TIME), "pair": pairs.take(pair), "close": closes.ravel()}
    )


def equity_closes(count: int) -> pa.Table:
    """330 sessions, which reach the first model."""
    closes, days = 100 * np.exp(market(count, 330).cumsum(axis=0)), sessions().days
    session, symbol = np.indices(closes.shape).reshape(2, -1)
    return pa.table(
        {
            "date": days[days >= FIRST_DAY][session].astype("datetime64[D]"),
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
    "fx": Input("pairs", 5, 10, fx_bars, "close"),
    "equity": Input("stocks", 50, 500, equity_closes, "adj_close"),
    "xrp": Input("wallets", 20_000, 200_000, xrp_payments, "drops"),
}
