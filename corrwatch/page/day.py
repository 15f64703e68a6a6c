"""One day: its matrix against the baseline, what moved, how complete its data was, and days like it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from corrwatch.archive.alerts import Logged
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.archive.records import Dated
from corrwatch.clock import DAY, to_date
from corrwatch.markets.presentation import DayView, Presentation
from corrwatch.page.context import ReadingContext
from corrwatch.page.history import ReadingHistory, chart_figures
from corrwatch.page.wording import score_stat
from corrwatch.records import Reading, Record, Score
from corrwatch.settings.watches import Watch
from corrwatch.view import ServiceView
from corrwatch.visual.figure import Figure
from corrwatch.visual.matrices import Scale, heatmap
from corrwatch.visual.plots import Series, lines, small_multiples
from corrwatch.visual.tables import Link, Stat, Table, display

_CONTEXT_DAYS = 183
# Opening a day can read years of records, so one is opened at a time.
_OPENER = ThreadPoolExecutor(1, thread_name_prefix="page")
_READER = ThreadPoolExecutor(1, thread_name_prefix="page")  # Apart, so that the front page waits for no day.


@dataclass(frozen=True)
class DayPage:
    record: Record | None
    previous: int | None
    next: int | None
    alerts: Sequence[Logged]
    earlier_alerts: Sequence[Logged]
    """The last notices of the episodes that opened on an earlier day and were still up."""
    stats: Sequence[Stat]
    matrices: Sequence[Figure]
    movers: Figure | None
    charts: Sequence[Figure]
    """The watch's indicators around the day."""
    coverage: Sequence[tuple[str, float]]
    """The least complete first."""
    similar: Table | None
    context: ReadingContext | None


def open_day(view: ServiceView, watch: Watch, day: int) -> DayView | None:
    return _OPENER.submit(watch.kind.view_day, view.archive_of(watch), watch.settings, day).result()


def context_of(view: ServiceView, watch: Watch, day: int, opened: DayView | None) -> ReadingContext | None:
    """That of the last reading up to this day."""
    records = view.archive_of(watch).records
    if (latest := records.latest(day)) is None:
        return None
    earlier = _READER.submit(records.values, last=latest.day - 1).result()
    return ReadingContext.of(watch.kind.presentation, [*earlier, latest], opened)


def day_page(view: ServiceView, watch: Watch, history: ReadingHistory, day: int) -> DayPage:
    archive, info = view.archive_of(watch), watch.kind.presentation
    record = archive.records.get(day)
    opened = open_day(view, watch, day) if record else None
    reading = record.reading if record else Reading()
    around = history.between(day - _CONTEXT_DAYS, day + _CONTEXT_DAYS)
    alerts = archive.alerts.between(day, day)
    carried = {(one.alert, one.opened) for one in reading.episodes if one.ends > day * DAY}
    carried -= {(one.alert.name, one.episode) for one in alerts}
    earlier = history.between(FIRST_DAY, day - 1).notices
    last_told = {one.alert.name: one for one in earlier if (one.alert.name, one.episode) in carried}
    stops = _stops(history, archive.records.newest(1))
    indicators = [*info.indicators.values()] or [info.main_chart]
    return DayPage(
        record,
        max((stop for stop in stops if stop < day), default=None),
        min((stop for stop in stops if stop > day), default=None),
        alerts,
        list(last_told.values()),
        list(_stats(info, reading)),
        matrix_figures(opened) if opened else [],
        _movers(opened) if opened and opened.movers else None,
        chart_figures(indicators, around, view.settings, marks={"this day": to_date(day)}),
        sorted(opened.coverage.items(), key=lambda item: item[1]) if opened else [],
        _similar(info, history, opened) if opened and opened.similar else None,
        context_of(view, watch, day, opened) if reading.values else None,
    )


def _stops(history: ReadingHistory, newest: Sequence[Dated]) -> set[int]:
    """Where Previous and Next lead: the days with a reading or a notice, and the open day."""
    noticed = (one.day for one in history.notices if one.day is not None)
    return {*history.days.tolist(), *noticed, *(one.day for one in newest if not one.closed)}


def matrix_figures(opened: DayView) -> list[Figure]:
    """The day's matrix; and, if it has one, its baseline on the same scale and the difference."""
    both = np.array([matrix for matrix in (opened.matrix, opened.baseline) if matrix is not None])
    limit = max(_largest(both), 1)
    scale: Scale = "magnitude" if limit > 1 and np.nanmin(both) >= 0 else "signed"
    height = 340 if len(opened.labels) < 20 else 370
    draw = partial(heatmap, rows=opened.labels, numbers=False, size="third", height=height)
    figures = [draw(opened.matrix_title, opened.matrix, scale=scale, limit=limit)]
    if opened.baseline is not None:
        change = opened.matrix - opened.baseline
        figures += [
            draw(opened.baseline_title, opened.baseline, scale=scale, limit=limit),
            # The floor keeps a quiet day pale; scaled to itself, its noise would look like a break.
            draw("Change from the baseline", change, scale="signed", limit=max(_largest(change), limit / 2)),
        ]
    return figures


def _largest(cells: NDArray[np.float64]) -> float:
    return float(np.nan_to_num(np.abs(cells)).max().round(6))


def _stats(info: Presentation, reading: Reading) -> Iterator[Stat]:
    """Each chart's headline value on this day: against its threshold, or with its other values beneath."""
    for chart in sorted(info.charts, key=lambda chart: not chart.alert):
        score, value = reading.scores.get(chart.alert), reading.values.get(chart.headline)
        if score and value == score.value:
            yield score_stat(chart, score)
        elif score and value is None:
            yield score_stat(replace(chart, title=f"{chart.title}, as last measured"), score)
        elif score and value is not None:
            # The score is that of the day's last bar, and the reading has one for the whole day.
            whole_day = replace(chart, title=f"{chart.title}, {chart.lines[chart.headline]}")
            yield score_stat(whole_day, Score(float(value), score.threshold))
        elif value is not None:
            others = [(legend, reading.values.get(key)) for key, legend in chart.lines.items()][1:]
            rest = (
                f"{legend} {display(other, chart.format)}" for legend, other in others if other is not None
            )
            yield Stat(chart.title, display(value, chart.format), ", ".join(rest))


def _movers(opened: DayView) -> Figure:
    panels = [
        lines(mover.name, [Series(opened.mover_unit, mover.times, mover.path)], caption=mover.detail)
        for mover in opened.movers
    ]
    return small_multiples("Top movers", panels, caption=opened.mover_unit, height=160)


def _similar(info: Presentation, history: ReadingHistory, opened: DayView) -> Table:
    key, legend = info.main_chart.headline, info.main_chart.title.lower()
    headlines = dict(zip(history.days.tolist(), history.columns[key].tolist(), strict=True))
    rows = [
        (Link(str(to_date(day)), str(to_date(day))), distance, headlines.get(day))
        for day, distance in opened.similar
    ]
    return Table("Most similar earlier days", ["day", "distance", legend], rows, size="half")
