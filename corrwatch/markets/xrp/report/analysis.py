"""The paper's analysis of a run of weeks, as plain data."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analytics.xrp.communities import Spread, spread
from analytics.xrp.elements import Distribution, LawPoint, random_law
from analytics.xrp.panel import WEEK_DAYS, week_ends
from analytics.xrp.prices import Correlation, Regression, correlation, regression, weekly_price
from analytics.xrp.study import Part, Tensor, TensorSpectra, elements, spectra
from corrwatch.clock import to_date, to_day
from corrwatch.markets.xrp.load import PanelHistory, WalletPanel

LEADS = range(4)


@dataclass(frozen=True)
class PanelResult:
    date: dt.date
    """The panel's last day."""
    paper_date: dt.date
    """The last day of its middle week."""
    wallets: list[str]
    spectra: dict[Tensor, TensorSpectra]
    ratio: float
    """ρ₁¹ over its reshuffled null."""


@dataclass(frozen=True)
class Lead:
    """ρ against the mean price of a later week."""

    hindsight: bool
    """Whether weeks are counted from the panel's middle week, as in the paper, or from its last."""
    weeks_ahead: int
    rho_1_1: Correlation | None
    rho_2_1: Correlation | None
    regression: Regression | None


@dataclass(frozen=True)
class XrpAnalysis:
    readings: list[PanelResult]
    lowest: PanelResult
    """By `ratio`, among the panels with at least half as many wallets as the largest."""
    communities: dict[dt.date, Spread]
    elements: dict[dt.date, dict[Tensor | Part, Distribution]]
    """Of the first, the lowest and the last reading."""
    law: list[LawPoint]
    leads: list[Lead]


def analyse(history: PanelHistory, closes: Mapping[int, float]) -> XrpAnalysis:
    """`closes` holds daily prices by day number, and may be empty."""
    readings = [_reading(panel) for panel in history.panels]
    most = max(len(reading.wallets) for reading in readings)
    large = (reading for reading in readings if 2 * len(reading.wallets) >= most)
    lowest = min(large, key=lambda reading: reading.ratio)  # a few wallets give a low ratio in any week
    shown = {readings[0].date, lowest.date, readings[-1].date}
    return XrpAnalysis(
        readings,
        lowest,
        _communities(history),
        {one.date: elements(one.vectors, to_day(one.date)) for one in history.panels if one.date in shown},
        random_law(len(lowest.wallets), history.panels[0].vectors.shape[-1], np.random.default_rng(0)),
        [
            _lead(readings, closes, hindsight, ahead)
            for hindsight in (True, False)
            for ahead in LEADS
            if closes
        ],
    )


def _reading(panel: WalletPanel) -> PanelResult:
    found = spectra(panel.vectors, to_day(panel.date))
    middle = panel.date - dt.timedelta(weeks=panel.vectors.shape[1] // 2)
    ratio = float(found["empirical"].rho[0, 0] / found["reshuffled"].rho[0, 0])
    return PanelResult(panel.date, middle, panel.wallets, found, ratio)


def _communities(history: PanelHistory) -> dict[dt.date, Spread]:
    """The spread of each week's panel. With hindsight, the weeks before the first panel have one too."""
    panel_of = {
        day: panel
        for panel in history.panels[::-1]
        for day in week_ends(to_day(panel.date), panel.vectors.shape[1])
    }
    return {
        to_date(week.day): spread(week.communities[wallet] for wallet in panel_of[week.day].wallets)
        for week in history.weeks
        if week.day in panel_of and (history.hindsight or panel_of[week.day].date == to_date(week.day))
    }


def _lead(readings: list[PanelResult], closes: Mapping[int, float], hindsight: bool, ahead: int) -> Lead:
    days = (to_day(reading.paper_date if hindsight else reading.date) for reading in readings)
    price = np.array([weekly_price(closes, day + ahead * WEEK_DAYS) for day in days])
    first, second = np.array([reading.spectra["empirical"].rho[:2, 0] for reading in readings]).T
    return Lead(
        hindsight,
        ahead,
        correlation(first, price),
        correlation(second, price),
        regression(first, second, price),
    )
