"""The small plot on a watch's row. It is plain SVG, so it shows before plotly has loaded."""

from dataclasses import dataclass

import numpy as np

from corrwatch.markets.presentation import Chart
from corrwatch.page.history import ReadingHistory, line_style

READINGS = 90


@dataclass(frozen=True)
class Stroke:
    """A polyline in a box of 100 by 100, with y downwards."""

    style: str
    points: str


def sparkline(chart: Chart, history: ReadingHistory) -> list[Stroke]:
    """The last readings of a chart's headline and of its yardsticks, on one scale."""
    headline, *others = chart.lines
    shown = np.flatnonzero(history.exists(headline))[-READINGS:]
    if len(shown) < 2:
        return []
    keys = [headline, *(key for key in others if line_style(key) != "line")]
    values = np.array([history.columns[key][shown] for key in keys])
    low, high = np.nanmin(values), np.nanmax(values)
    heights = 100 * (high - values) / (high - low) if high > low else np.where(np.isnan(values), np.nan, 50)
    places = np.linspace(0, 100, len(shown))
    if chart.states:  # A state holds until the next: steps, not slopes.
        places, heights = places.repeat(2)[1:], heights.repeat(2, axis=1)[:, :-1]
    return [
        Stroke(
            line_style(key), " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(places, row, strict=True) if y >= 0)
        )
        for key, row in zip(keys, heights, strict=True)
    ]
