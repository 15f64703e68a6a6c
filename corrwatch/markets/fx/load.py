"""The archive's FX days, for a notebook and for the report."""

from collections.abc import Sequence
from pathlib import Path

from analytics.fx.correlation import DailyMatrices, panel
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.monitor import MeasuredDay, readings
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.markets.fx.bars import stored_bars
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.stored import When, day_range, finished_days, opened_watch


def load(
    data_dir: Path | str,
    start: When = None,
    end: When = None,
    *,
    watch: str | None = None,
    **settings: object,
) -> DailyMatrices:
    """The complete days from `start` to `end`, with their `matrices()` and `observables()`.

    A `watch` brings its market, basket and settings, and other keywords are FX settings, such as
    `bar_minutes=15`. It works while the service runs.
    """
    with opened_watch(data_dir, "fx", FxSettings, watch, settings) as (archive, fx):
        return complete_days(replay(archive, fx, start, end), fx)


def replay(
    archive: WatchArchive, settings: FxSettings, start: When = None, end: When = None
) -> list[MeasuredDay]:
    """What a monitor with these settings makes of the finished days from `start` to `end`.

    It starts from the first stored facts, since the stored readings may be of other settings.
    """
    first, last = day_range(start, end)
    days = (stored_bars(archive, day, settings.confirming) for day in finished_days(archive, last=last))
    found = readings(days, settings.rules, settings.basket.include)
    return [reading for reading in found if reading.day >= first]


def complete_days(days: Sequence[MeasuredDay], settings: FxSettings) -> DailyMatrices:
    counted = [day.matrix for day in days if day.matrix]
    if not counted:
        pairs = len({pair for day in days for pair in day.returns.pairs})
        raise InputError(
            f"No FX day counts, of {len(days)} with quotes of {pairs} pairs. A day needs {LEAST_PAIRS} pairs "
            f"that move, with quotes in {settings.min_coverage:.0%} of its bars. "
            "Load more history, or widen the dates."
        )
    return panel(counted, settings.min_presence)
