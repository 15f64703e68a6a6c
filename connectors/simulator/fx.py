"""Simulated FX bars, with a correlation break and a volatility shock every third month.

Currencies follow a few common factors, and a pair is the ratio of two, so crosses agree with their legs.
The alerts' thresholds are 98% quantiles: events any more frequent would become the norm, and pass.
"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import cycle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from connectors.simulator import Planted, Simulation

PAIRS = (
    *("AUD/NZD", "AUD/USD", "EUR/CHF", "EUR/GBP", "EUR/JPY", "EUR/USD"),
    *("GBP/JPY", "GBP/USD", "NZD/USD", "USD/CAD", "USD/CHF", "USD/JPY"),
)

# A currency's first price in dollars, and its loadings on a European and a commodity factor.
CURRENCIES = {
    "AUD": (0.70, 0.0, 1.2),
    "CAD": (0.75, 0.0, 0.6),
    "CHF": (1.10, 1.0, -0.3),
    "EUR": (1.10, 1.0, 0.0),
    "GBP": (1.30, 0.6, 0.2),
    "JPY": (0.007, 0.0, -0.6),
    "NZD": (0.62, 0.0, 1.1),
    "USD": (1.00, 0.0, 0.0),
}

BREAK, SHOCK = "fx_anomaly", "fx_volatility_shock"

_BARS = 288
_BAR_SD = 1.7e-4
_SHOCK_BAR = 13 * 12 + 6
_SHOCK_MOVE = -0.009
# Trading is busiest while London and New York overlap.
_TIME_OF_DAY = 1 + 0.3 * np.cos(2 * np.pi * (np.arange(_BARS) / _BARS - 13.5 / 24))
_FIRST_PRICES, *_LOADINGS = np.transpose(list(CURRENCIES.values()))


def simulate(first: date, last: date, *, seed: int = 0, pairs: Sequence[str] = PAIRS) -> Simulation:
    """Five-minute bars of any `pairs` of the eight currencies.

    The first shock comes in the fourth month after `first`, and the first break in the fifth: by then the
    alerts are armed. Each falls on the Wednesday in the middle of its month, which is never a holiday.
    """
    legs = np.array([[list(CURRENCIES).index(currency) for currency in pair.split("/")] for pair in pairs])
    events = {day: (alert, currency) for day, alert, currency in _schedule(first, last)}

    def moves(day: date) -> NDArray[np.float64]:
        return _moves(np.random.default_rng([seed, day.toordinal()]), *events.get(day, (None, "USD")))

    days = [first + timedelta(offset) for offset in range((last - first).days + 1)]
    totals = [moves(day)[_trading(day)[0]].sum(axis=0) for day in days]
    openings = dict(zip(days, np.cumsum([np.log(_FIRST_PRICES), *totals], axis=0), strict=False))

    def rows(day: date) -> pa.Table:
        is_open, times = _trading(day)
        levels = openings[day] + moves(day)[is_open].cumsum(axis=0)
        prices = np.exp(levels[:, legs[:, 0]] - levels[:, legs[:, 1]])
        bar, pair = np.indices(prices.shape).reshape(2, -1)
        return pa.table(
            {"time": times.take(bar), "pair": pa.array(pairs).take(pair), "close": prices.ravel().round(6)}
        )

    planted = (
        Planted(day, alert, (currency,) if alert == SHOCK else own, _story(alert, currency))
        for day, (alert, currency) in events.items()
        if (own := tuple(pair for pair in pairs if currency in pair))
    )
    return Simulation(rows, tuple(planted))


def _schedule(first: date, last: date) -> Iterator[tuple[date, str, str]]:
    turns = cycle([(SHOCK, "CHF"), (BREAK, "GBP"), None, (SHOCK, "AUD"), (BREAK, "JPY"), None])
    for month, turn in enumerate(turns, start=first.year * 12 + first.month + 3):
        twelfth = date(month // 12, month % 12 + 1, 12)
        wednesday = twelfth + timedelta((2 - twelfth.weekday()) % 7)
        if wednesday > last:
            return
        if turn:
            yield wednesday, *turn


def _story(alert: str, currency: str) -> str:
    if alert == SHOCK:
        return f"{currency} drops {-_SHOCK_MOVE:.1%} in the five minutes after 13:30 UTC"
    return f"{currency} trades on its own news all day while the rest of the market stands by"


def _moves(rng: np.random.Generator, event: str | None, currency: str) -> NDArray[np.float64]:
    """Each currency's log return in each bar of a day, (288, currencies)."""
    own = rng.standard_normal((_BARS, len(CURRENCIES)))
    common = rng.standard_normal((_BARS, len(_LOADINGS))) @ _LOADINGS
    scale = _BAR_SD * _TIME_OF_DAY[:, None]
    mood = rng.lognormal(sigma=0.1)
    chosen = list(CURRENCIES).index(currency)
    # An event's day is otherwise calm, so that no chance shock comes first and uses up the alert.
    moves: NDArray[np.float64] = (own + common) * scale * {None: mood, SHOCK: 0.8, BREAK: 0.3}[event]
    if event == SHOCK:
        moves[_SHOCK_BAR, chosen] = _SHOCK_MOVE
    if event == BREAK:
        moves[:, chosen] = 1.4 * own[:, chosen] * scale[:, 0]
    return moves


def _trading(day: date) -> tuple[NDArray[np.bool_], pa.Array]:
    """Which bars are open, and their starts. New York's clock plus seven hours shows Monday to Friday."""
    starts = np.datetime64(day, "s") + np.arange(_BARS) * np.timedelta64(5, "m")
    times = pa.array(starts, pa.timestamp("s", "UTC"))
    new_york = pc.local_timestamp(times.cast(pa.timestamp("s", "America/New_York"))).to_numpy()
    is_open = np.is_busday((new_york + np.timedelta64(7, "h")).astype("datetime64[D]"))
    return is_open, times.filter(is_open)
