"""Wallets that pay within their communities, which now and then break up.

80 traders in 2 communities make 80 payments a day. After 13 weeks the communities break into 16, and they
reunite 6 weeks later. That recurs every 40 weeks, by when the last break-up has left the alert's baseline.
A circle of exchanges keeps to itself throughout, so an alert has wallets that it should not name.
"""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from connectors.simulator import Planted, Simulation

TRADERS = tuple(f"rSimTrader{number:02}" for number in range(80))
EXCHANGES = tuple(f"rSimExchange{number:02}" for number in range(12))

CALM = timedelta(weeks=13)
BROKEN = timedelta(weeks=6)
CYCLE = timedelta(weeks=40)

_TRADER_PAYMENTS, _EXCHANGE_PAYMENTS = 80, 40
_WALLETS = pa.array(TRADERS + EXCHANGES)


def simulate(first: date, last: date, *, seed: int = 0) -> Simulation:
    """Each break-up starts on a Monday, and nothing announces it."""
    start = first + timedelta(days=-first.weekday() % 7) + CALM

    def rows(day: date) -> pa.Table:
        broken = day >= start and (day - start) % CYCLE < BROKEN
        return _payments(day, 16 if broken else 2, np.random.default_rng([seed, day.toordinal()]))

    story = "The traders' 2 communities break into 16."
    days = (start + cycle * CYCLE for cycle in range((last - start) // CYCLE + 1))
    return Simulation(rows, tuple(Planted(day, "xrp_rho_drop", TRADERS, story) for day in days))


def _payments(day: date, communities: int, rng: np.random.Generator) -> pa.Table:
    traders = rng.integers(len(TRADERS), size=_TRADER_PAYMENTS)
    exchanges = len(TRADERS) + rng.integers(len(EXCHANGES), size=_EXCHANGE_PAYMENTS)
    source = rng.permutation(np.concatenate([traders, exchanges]))

    trading = source < len(TRADERS)
    size = np.where(trading, len(TRADERS) // communities, len(EXCHANGES))
    lowest = np.where(trading, source - source % size, len(TRADERS))
    destination = lowest + (source - lowest + rng.integers(1, size)) % size

    seconds = np.sort(rng.integers(24 * 60 * 60, size=len(source)))
    return pa.table(
        {
            "time": pa.array(np.datetime64(day, "s") + seconds, pa.timestamp("s", "UTC")).cast(
                pa.timestamp("ns", "UTC")
            ),
            "source": _WALLETS.take(source),
            "destination": _WALLETS.take(destination),
            "drops": rng.lognormal(np.log(100e6), 0.5, len(source)).astype(np.int64),
        }
    )
