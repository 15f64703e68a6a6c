"""Figures that several sections share."""

from typing import Unpack

import numpy as np

from analytics.arrays import Array
from analytics.equity.sectors import Sectors
from corrwatch.markets.equity.report.analysis import SESSIONS_A_YEAR
from corrwatch.visual.figure import SERIES_COLOURS, Figure, Options
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import bars
from corrwatch.visual.tables import Stat


def by_sector(
    title: str,
    matrix: Array,
    symbols: tuple[str, ...],
    sectors: Sectors,
    limit: float = 1,
    **options: Unpack[Options],
) -> Figure:
    """A stock-by-stock matrix, labelled by sector; without sectors, by symbol."""
    order = np.argsort(sectors.index, kind="stable")
    names = np.take(sectors.names, sectors.index) if len(sectors.names) > 1 else np.array(symbols)
    return heatmap(title, matrix[np.ix_(order, order)], names[order], limit=limit, **options)


def weights_by_symbol(title: str, weights: Array, symbols: tuple[str, ...], sectors: Sectors) -> Figure:
    """A bar for each stock, in its sector's colour; with more sectors than colours, each sector's mean."""
    equal = {"equal shares": 1 / len(symbols)}
    if len(sectors.names) > SERIES_COLOURS:
        return bars(title, sectors.names, {"mean": sectors.means(weights)}, horizontal=True, marks=equal)
    order = np.argsort(sectors.index, kind="stable")
    columns = {
        name: np.where(sectors.index == index, weights, np.nan)[order]
        for index, name in enumerate(sectors.names)
    }
    return bars(title, np.take(symbols, order), columns, stacked=True, levels=equal, size="wide")


def notice_rate(alert: str, notices: int, sessions: int) -> Stat:
    """The count, and a yearly rate only where about a year stands behind it."""
    rate = f", or {notices / sessions * SESSIONS_A_YEAR:.1f} a year" * (sessions >= 0.9 * SESSIONS_A_YEAR)
    return Stat(alert, notices, f"notices in {sessions:,} sessions{rate}")
