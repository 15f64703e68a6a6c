"""A watch's daily readings as columns, and their plots."""

from dataclasses import dataclass
from typing import Self, Unpack

import numpy as np
from numpy.typing import NDArray

from corrwatch.archive import WatchArchive
from corrwatch.archive.facts import LAST_DAY
from corrwatch.markets.presentation import Chart, Presentation
from corrwatch.settings.watches import Watch
from corrwatch.visual.figure import Figure, Options
from corrwatch.visual.plots import Series, Style, lines, timeline


@dataclass(frozen=True)
class ReadingHistory:
    version: int
    days: NDArray[np.int64]
    columns: dict[str, NDArray[np.float64]]
    """Each charted value by day; NaN where it does not exist."""
    alerts: dict[int, str]
    """By day, the title of the warning or critical alert that its close raised, or would have."""

    @classmethod
    def read(cls, archive: WatchArchive, watch: Watch, version: int) -> Self:
        readings = archive.records.readings()
        entries = {entry.name: entry for entry in watch.kind.alerts}
        keys = {key for chart in watch.kind.presentation.charts for key in chart.lines}
        columns = {key: np.array([one.reading.values.get(key) for one in readings], float) for key in keys}
        alerts = {
            logged.day: entry.title
            for logged in archive.alerts.between()
            if logged.day is not None and logged.status != "retracted"
            if not (entry := entries[logged.alert.name]).intraday
            and watch.severity(entry) not in ("info", None)
        }
        return cls(version, np.array([one.day for one in readings], np.int64), columns, alerts)

    def between(self, first: int, last: int) -> Self:
        kept = (first <= self.days) & (self.days <= last)
        columns = {key: column[kept] for key, column in self.columns.items()}
        return type(self)(self.version, self.days[kept], columns, self.alerts)

    def before(self, day: int) -> int | None:
        earlier = self.days[self.days < day]
        return int(earlier[-1]) if len(earlier) else None

    def after(self, day: int) -> int | None:
        later = self.days[self.days > day]
        return int(later[0]) if len(later) else None

    def exists(self, key: str) -> NDArray[np.bool_]:
        return np.isfinite(self.columns[key])


def line_style(key: str) -> Style:
    """A value's name says whether it is a yardstick for the others."""
    if key.endswith("threshold"):
        return "threshold"
    return "reference" if key.endswith("null") else "line"


def chart_figures(info: Presentation, history: ReadingHistory, **options: Unpack[Options]) -> list[Figure]:
    """The watch's charts that have anything to show. The first one with lines also marks the alerts."""
    charts = [chart for chart in info.charts if history.exists(next(iter(chart.lines))).any()]
    marked = next((chart for chart in charts if not chart.states), None)
    figures = []
    for chart in charts:
        own: Options = {"caption": chart.caption, **options}
        if chart.states:
            figures.append(_states(chart, history, own))
        else:
            begun = history.between(history.days[history.exists(next(iter(chart.lines)))][0], LAST_DAY)
            series = _series(chart, begun, with_alerts=chart is marked)
            shape: Options = {"size": "wide" if chart is charts[0] else "third", "height": 240}
            figures.append(lines(chart.title, series, **(shape | own)))
    return figures


def _states(chart: Chart, history: ReadingHistory, options: Options) -> Figure:
    key = next(iter(chart.lines))
    known = history.exists(key)
    return timeline(
        chart.title, history.days[known].astype("datetime64[D]"), history.columns[key][known], **options
    )


def _series(chart: Chart, history: ReadingHistory, *, with_alerts: bool) -> list[Series]:
    dates = history.days.astype("datetime64[D]")
    series = [
        Series(legend, dates, history.columns[key], line_style(key))
        for key, legend in chart.lines.items()
        if history.exists(key).any()
    ]
    fired = np.isin(history.days, list(history.alerts))
    if with_alerts and fired.any():
        titles = [history.alerts[day] for day in history.days[fired].tolist()]
        series.append(Series("alert", dates[fired], np.asarray(series[0].y)[fired], "alerts", notes=titles))
    return series
