"""The monitor's readings over time."""

from collections.abc import Sequence

import numpy as np

from analytics.fx.monitor import MeasuredDay
from corrwatch.visual.figure import Figure
from corrwatch.visual.plots import Series, Style, lines


def trends(readings: Sequence[MeasuredDay]) -> list[Figure]:
    def series(name: str, values: dict[int, float | None], style: Style = "line") -> Series:
        return Series(
            name, np.array(list(values), "datetime64[D]"), np.array(list(values.values()), float), style
        )

    counted = [reading for reading in readings if reading.matrix]
    scores = {r.day: r.mahalanobis for r in counted}
    peaks = {r.day: r.shock_peak for r in readings}
    anomaly = [
        series("score", scores),
        series("threshold", {r.day: r.threshold for r in counted}, "threshold"),
        series("alert", {r.day: scores[r.day] for r in counted if r.anomalous}, "alerts"),
    ]
    size = [
        series("shock ratio, daily peak", peaks),
        series("volatility ratio", {r.day: r.volatility_ratio for r in counted}),
        series("shock threshold", {r.day: r.shocks.threshold for r in readings}, "threshold"),
        series("alert", {r.day: peaks[r.day] for r in readings if r.shocks.shocks}, "alerts"),
    ]
    return [
        lines("Correlation anomaly", anomaly, y_title="Mahalanobis distance"),
        lines("Size of moves", size, y_title="times the usual"),
    ]
