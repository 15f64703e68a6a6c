"""A kind of market, and the files that each kind has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from corrwatch.alerts.catalogue import Entry
    from corrwatch.archive import WatchArchive
    from corrwatch.backtest.kind import Backtesting
    from corrwatch.markets.demo import Demo
    from corrwatch.markets.due import DueRows
    from corrwatch.markets.presentation import DayView, Presentation
    from corrwatch.markets.report_option import ReportOption
    from corrwatch.settings.market import MarketSettings
    from corrwatch.visual.report import Report, ReportRequest


class Schedule(Protocol):
    """When a market's days end, and when it trades."""

    def day_end(self, day: int) -> int:
        """The watermark that closes this day. It must answer for any day that can have facts."""

    def is_open(self, time: int) -> bool:
        """Whether rows are expected at this time. It knows weekends and holidays."""

    def reading_due(self, day: int) -> bool:
        """Whether a warmed-up watch has a reading for this day, which can be any calendar day."""


@dataclass(frozen=True)
class Kind:
    """What the package `corrwatch.markets.<name>` declares.

    Each file is imported when it is first asked for, so a command loads only the mathematics that it uses.
    The functions take the kind's own class of settings.
    """

    name: str
    title: str

    @property
    def settings(self) -> type[MarketSettings]:
        declared: type[MarketSettings] = self._file("settings").SETTINGS
        return declared

    @property
    def alerts(self) -> tuple[Entry, ...]:
        return tuple(self._file("catalogue").ALERTS)

    @property
    def schedule(self) -> Callable[[Any], Schedule]:
        declared: Callable[[Any], Schedule] = self._file("schedule").schedule
        return declared

    @property
    def due_rows(self) -> Callable[[Any, WatchArchive], DueRows]:
        declared: Callable[[Any, WatchArchive], DueRows] = self._file("due").due_rows
        return declared

    @property
    def presentation(self) -> Presentation:
        declared: Presentation = self._file("metrics").PRESENTATION
        return declared

    @property
    def view_day(self) -> Callable[[WatchArchive, Any, int], DayView | None]:
        """Opens a day for the page; None if it has no matrix."""
        declared: Callable[[WatchArchive, Any, int], DayView | None] = self._file("day_view").view_day
        return declared

    @property
    def report_options(self) -> tuple[ReportOption, ...]:
        return tuple(self._file("report.options").OPTIONS)

    @property
    def build_report(self) -> Callable[[WatchArchive, Any, ReportRequest], Report]:
        declared: Callable[[WatchArchive, Any, ReportRequest], Report] = self._file("report.build").build
        return declared

    @property
    def backtesting(self) -> Backtesting:
        declared: Backtesting = self._file("backtest").BACKTESTING
        return declared

    @property
    def demo(self) -> Demo:
        declared: Demo = self._file("demo").DEMO
        return declared

    def _file(self, name: str) -> Any:
        return import_module(f"corrwatch.markets.{self.name}.{name}")
