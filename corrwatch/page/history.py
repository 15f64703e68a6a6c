"""A watch's daily readings as columns, and their plots."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from corrwatch.alerts.catalogue import Severity
from corrwatch.archive import WatchArchive
from corrwatch.archive.alerts import Logged
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.markets.presentation import Chart
from corrwatch.page.wording import gravity
from corrwatch.records import Score
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Watch
from corrwatch.visual.figure import Figure, Options
from corrwatch.visual.plots import Series, Style, lines, timeline

_UNSCORED = Score(np.nan)


@dataclass(frozen=True)
class ReadingHistory:
    version: Hashable
    days: NDArray[np.int64]
    columns: dict[str, NDArray[np.float64]]
    """Each charted value by day; NaN where it does not exist."""
    past: dict[str, NDArray[np.bool_]]
    """For each charted alert, the days on which its score was past its threshold."""
    notices: Sequence[Logged]
    """All that the watch ever had, oldest first."""

    @classmethod
    def read(cls, archive: WatchArchive, watch: Watch, version: Hashable, first: int = FIRST_DAY) -> Self:
        dated, info = archive.records.readings(first), watch.kind.presentation
        readings = [one.reading for one in dated]
        keys = {key for chart in info.charts for key in chart.lines}
        columns = {key: np.array([one.values.get(key) for one in readings], float) for key in keys}
        past = {
            alert: np.array([chart.is_past(one.scores.get(alert, _UNSCORED)) for one in readings], bool)
            for alert, chart in info.indicators.items()
        }
        days = np.array([one.day for one in dated], np.int64)
        return cls(version, days, columns, past, archive.alerts.between())

    def between(self, first: int, last: int) -> Self:
        kept = (first <= self.days) & (self.days <= last)
        return replace(
            self,
            days=self.days[kept],
            columns={key: column[kept] for key, column in self.columns.items()},
            past={alert: column[kept] for alert, column in self.past.items()},
            notices=[one for one in self.notices if one.day is not None and first <= one.day <= last],
        )

    def exists(self, key: str) -> NDArray[np.bool_]:
        return np.isfinite(self.columns[key])

    def past_since(self, alert: str) -> int | None:
        """The first of the last days in a row on which an alert's score was past its threshold."""
        start = np.flatnonzero(~self.past[alert]).max(initial=-1) + 1
        return int(self.days[start]) if start < len(self.days) else None


@dataclass(frozen=True)
class _Marker:
    """A day with notices: the gravest severity among them, and their titles."""

    day: int
    severity: Severity
    titles: str


def line_style(key: str) -> Style:
    """A value's name says whether it is a yardstick for the others."""
    if key.endswith("threshold"):
        return "threshold"
    return "reference" if key.endswith("null") else "line"


def chart_figures(
    charts: Sequence[Chart], history: ReadingHistory, settings: Settings, **options: Unpack[Options]
) -> list[Figure]:
    """The charts that have anything to show, each with a marker for every day that has a notice."""
    markers, figures = _markers(history.notices, settings), []
    for chart in charts:
        if not (known := history.exists(chart.headline)).any():
            continue
        days, values = history.days[known], history.columns[chart.headline][known]
        marked = _marker_series(markers, days, values)
        own: Options = {"caption": chart.caption, **options}
        if chart.states:
            figures.append(timeline(chart.title, days.astype("datetime64[D]"), values, over=marked, **own))
        else:
            shape: Options = {
                "size": "wide" if chart.alert else "half",
                "height": 240,
                "y_format": chart.format,
            }
            drawn = _line_series(chart, history.between(days[0], LAST_DAY))
            figures.append(lines(chart.title, [*drawn, *marked], **(shape | own)))
    return figures


def _line_series(chart: Chart, history: ReadingHistory) -> list[Series]:
    dates = history.days.astype("datetime64[D]")
    return [
        Series(legend, dates, history.columns[key], line_style(key))
        for key, legend in chart.lines.items()
        if history.exists(key).any()
    ]


def _markers(notices: Sequence[Logged], settings: Settings) -> list[_Marker]:
    by_day: dict[int, dict[str, Severity]] = defaultdict(dict)
    for one in notices:
        if one.day is not None and (severity := one.severity or settings.severity(one.watch, one.alert)):
            title = settings.catalogue[one.alert.name].title + " (retracted)" * (one.status == "retracted")
            by_day[one.day][title] = max(severity, by_day[one.day].get(title, severity), key=gravity)
    return [_Marker(day, max(told.values(), key=gravity), "; ".join(told)) for day, told in by_day.items()]


def _marker_series(
    markers: Sequence[_Marker], days: NDArray[np.int64], values: NDArray[np.float64]
) -> list[Series]:
    """A series for each severity. On a day with no value, such as a Sunday, a marker takes the next one."""
    series = []
    for severity in get_args(Severity):
        if own := [marker for marker in markers if marker.severity == severity]:
            when = np.array([marker.day for marker in own])
            heights = values[np.searchsorted(days, when).clip(max=len(days) - 1)]
            titles, dates = [marker.titles for marker in own], when.astype("datetime64[D]")
            drawn = Series(f"{severity} alert", dates, heights, "minor alerts", notes=titles)
            if severity != "info":
                drawn = replace(drawn, style="alerts", colour=f"var(--{severity})")
            series.append(drawn)
    return series
