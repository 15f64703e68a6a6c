"""Figures that show stocks in the order of their sectors."""

from typing import Unpack

import numpy as np

from analytics.arrays import Array
from analytics.equity.sectors import Sectors
from corrwatch.visual.figure import Figure, Options
from corrwatch.visual.matrices import heatmap
from corrwatch.visual.plots import bars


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
    """A bar for each stock, in its sector's colour."""
    order = np.argsort(sectors.index, kind="stable")
    columns = {
        name: np.where(sectors.index == index, weights, np.nan)[order]
        for index, name in enumerate(sectors.names)
    }
    equal = {"equal shares": 1 / len(symbols)}
    return bars(title, np.take(symbols, order), columns, stacked=True, levels=equal, size="half")
