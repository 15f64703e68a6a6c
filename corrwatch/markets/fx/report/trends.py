"""The monitor's readings over time."""

from collections.abc import Sequence

import numpy as np

from analytics.fx.monitor import MeasuredDay
from corrwatch.clock import DAY
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.records import Alert
from corrwatch.visual.figure import Figure
from corrwatch.visual.plots import Series, Style, lines


def trends(readings: Sequence[MeasuredDay], notices: Sequence[Alert]) -> list[Figure]:
    counted = [reading for reading in readings if reading.matrix]
    anomaly = [
        _series("score", {r.day: r.mahalanobis for r in counted}),
        _series("threshold", {r.day: r.threshold for r in counted}, "threshold"),
        _marks(ANOMALY, notices),
    ]
    size = [
        _series("shock ratio, daily peak", {r.day: r.shock_peak for r in readings}),
        _series("volatility ratio", {r.day: r.volatility_ratio for r in counted}),
    ]
    return [
        lines("Correlation anomaly", anomaly, y_title="Mahalanobis distance"),
        lines("Size of moves", size, y_title="times the usual"),
    ]


def turbulence_trend(readings: Sequence[MeasuredDay], notices: Sequence[Alert]) -> Figure:
    series = [
        _series("daily peak", {r.day: r.turbulence_peak for r in readings}),
        _series("threshold", {r.day: r.turbulence_threshold for r in readings}, "threshold"),
        _marks(SHOCK, notices),
    ]
    return lines("Turbulence", series, y_title="turbulence")


def _marks(alert: str, notices: Sequence[Alert]) -> Series:
    return _series(
        "notice", {(one.time - 1) // DAY: one.value for one in notices if one.name == alert}, "alerts"
    )


def _series(name: str, values: dict[int, float | None], style: Style = "line") -> Series:
    return Series(
        name, np.array(list(values), "datetime64[D]"), np.array(list(values.values()), float), style
    )
