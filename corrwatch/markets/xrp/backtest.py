"""The XRP alert in a backtest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analytics.xrp.panel import WEEK_DAYS
from corrwatch.alerts.episodes import EpisodeRule
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import Backtesting, CatchWindow, PlainScores
from corrwatch.clock import DAY
from corrwatch.markets.xrp.alerts import episode_rule
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import Record


def catch_window(settings: XrpSettings, event: ListedEvent) -> CatchWindow:
    """It lasts until the event's day leaves the panel."""
    return CatchWindow(event.time, event.time, event.time + WEEK_DAYS * settings.weeks * DAY)


def volatility(settings: XrpSettings, records: Sequence[Record]) -> PlainScores:
    """The ledger has no prices, so the moves are those of the week's volume."""
    volumes = {record.until: record.reading.values["volume"] for record in records if record.reading.values}
    logs = pd.Series(np.log(np.array([*volumes.values()], float)))
    baseline = WEEK_DAYS * settings.alert_baseline_weeks // settings.step_days
    scores = (logs - logs.rolling(baseline, min_periods=1).median().shift()).abs()
    return PlainScores(np.array([*volumes], np.int64), scores.fillna(0).to_numpy())


def compared(settings: XrpSettings) -> list[EpisodeRule]:
    """It never escalates, since the alert's step is in units of ρ."""
    return [EpisodeRule(RHO_DROP, episode_rule(settings).clears_after)]


BACKTESTING = Backtesting(
    alerts=(RHO_DROP,),
    quantiles={RHO_DROP: "alert_quantile"},
    catch_window=catch_window,
    catch_rule="at any time while the event's day is in the panel",
    volatility=volatility,
    volatility_rule="how far the logarithm of the week's volume is from its median over the alert's baseline",
    compared=compared,
)
