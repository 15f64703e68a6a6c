"""Results as pandas DataFrames, under the settings that the `corrwatch` command would use here.

They read the archive, and work while the service runs.
"""

import os
import warnings
from pathlib import Path

import pandas as pd

from corrwatch import export
from corrwatch.archive import Archive
from corrwatch.markets.stored import When, day_range
from corrwatch.settings.loading import load_settings
from corrwatch.settings.service import Settings
from flows.markets import KINDS


def readings(watch: str, start: When = None, end: When = None) -> pd.DataFrame:
    """The columns of `corrwatch export WATCH`, a row for each reading."""
    settings = _settings()
    with Archive(settings.data_dir) as archive:
        chosen = settings.watch(watch)
        if outdated := export.check_measured(archive, chosen):
            warnings.warn(outdated, stacklevel=2)
        return _frame(export.readings(archive, chosen, *day_range(start, end)))


def alerts(
    watch: str | None = None, start: When = None, end: When = None, *, alert: str | None = None
) -> pd.DataFrame:
    """The columns of `corrwatch export alerts`, a row for each opening and escalation."""
    settings = _settings()
    with Archive(settings.data_dir) as archive:
        return _frame(export.alerts(archive, settings, *day_range(start, end), watch=watch, alert=alert))


def _settings() -> Settings:
    file = os.environ.get("CORRWATCH_CONFIG")
    return load_settings(KINDS, Path(file) if file else None)


def _frame(table: export.Table) -> pd.DataFrame:
    frame: pd.DataFrame = export.to_arrow(table).to_pandas(date_as_object=False)
    return frame
