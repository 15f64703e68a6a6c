"""The equity alerts in a backtest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analytics.equity.epochs import FLAT
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import Backtesting, CatchWindow, PlainScores
from corrwatch.clock import DAY
from corrwatch.markets.equity.alerts import stress_rule, turbulence_rule
from corrwatch.markets.equity.catalogue import STRESS, TRANSITION, TURBULENCE
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.records import Record

_LATER_SESSIONS = 2


def catch_window(settings: EquitySettings, event: ListedEvent) -> CatchWindow:
    """An event's session is the first that closes after it. For a date, the delay counts from that close."""
    exchange = Exchange(settings.exchange)
    session = exchange.session(event.time // DAY)
    session += exchange.close(exchange.day(session)) < event.time
    first, last = (exchange.close(exchange.day(session + later)) for later in (0, _LATER_SESSIONS))
    return CatchWindow(first, first if event.whole_day else event.time, last)


def volatility(settings: EquitySettings, records: Sequence[Record]) -> PlainScores:
    """Turbulence as it would be if the stocks were taken for uncorrelated."""
    exchange = Exchange(settings.exchange)
    days = exchange.days(records[0].day, records[-1].day)
    squares = pd.DataFrame(ReturnHistory.of([*map(DatedReturns.of, records)], days).values ** 2)
    sessions = settings.turbulence_sessions
    usual = squares.rolling(sessions, min_periods=sessions // 2).mean().shift()
    scores = np.sqrt((squares / usual.where(usual > FLAT**2)).mean(axis=1).fillna(0).to_numpy())
    return PlainScores(np.array([exchange.close(day) for day in days.tolist()]), scores)


BACKTESTING = Backtesting(
    alerts=(TURBULENCE, STRESS, TRANSITION),
    quantiles={TURBULENCE: "turbulence_quantile"},
    catch_window=catch_window,
    catch_rule="at the close of its session or of the next two",
    volatility=volatility,
    volatility_rule="the root mean square of the session's returns, each over its stock's usual size",
    compared=lambda settings: (turbulence_rule(settings), stress_rule(settings)),
)
