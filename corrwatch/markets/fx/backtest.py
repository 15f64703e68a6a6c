"""The FX alerts in a backtest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from analytics.fx.volatility import LEAST_SD
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import Backtesting, CatchWindow, PlainScores
from corrwatch.clock import DAY, HOUR
from corrwatch.markets.fx.alerts import ANOMALY_RULE, shock_rule
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.summaries import summary_of
from corrwatch.records import Record

_BEFORE, _AFTER = HOUR, 12 * HOUR


def catch_window(settings: FxSettings, event: ListedEvent) -> CatchWindow:
    return CatchWindow(event.time - _BEFORE, event.time, event.time + event.whole_day * DAY + _AFTER)


def volatility(settings: FxSettings, records: Sequence[Record]) -> PlainScores:
    """Turbulence as it would be if the pairs were taken for uncorrelated, from the same cleaned returns."""
    rules, summaries = settings.rules, [summary_of(record) for record in records]
    days = range(records[0].day, records[-1].day + 1)
    counted = pd.DataFrame.from_dict({one.day: one.bar_sds for one in summaries if one.matrix}, "index")
    medians = (
        counted.sort_index().rolling(rules.turbulence_days, min_periods=rules.min_turbulence_days).median()
    )
    usual = medians.clip(lower=LEAST_SD).reindex(days).ffill().shift().to_dict("index")

    squares = np.zeros((len(days), BARS_PER_DAY))
    for one in summaries:
        sds = np.array([usual[one.day].get(pair, np.nan) for pair in one.returns.pairs])
        if (known := np.isfinite(sds)).any():
            squares[one.day - days.start] = np.mean((one.returns.values[:, known] / sds[known]) ** 2, axis=1)
    means = pd.Series(squares.ravel()).ewm(halflife=rules.half_life_bars, adjust=False).mean().to_numpy()
    bars = np.flatnonzero([rules.week.open_bars(day) for day in days])
    return PlainScores((days.start * BARS_PER_DAY + bars + 1) * BAR_NS, np.sqrt(means[bars]))


BACKTESTING = Backtesting(
    alerts=(SHOCK, ANOMALY),
    quantiles={SHOCK: "shock_quantile", ANOMALY: "anomaly_quantile"},
    catch_window=catch_window,
    catch_rule="at any time from an hour before it to 12 hours after it",
    volatility=volatility,
    volatility_rule="the root mean square of the bars' returns, each over its pair's usual size, and "
    "smoothed as turbulence is",
    compared=lambda settings: (shock_rule(settings.rules), ANOMALY_RULE),
)
