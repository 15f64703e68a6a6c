"""A small market of stocks whose true returns are known, as files and as messages."""

import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa

from connectors.decoding.sessions import sessions
from corrwatch.archive import Archive
from corrwatch.cli.common import rows_of_files
from corrwatch.status import MarketStatus
from flows import backfill
from tests.support.simulated import settings_for

DAYS = [int(day) for day in sessions().days if day >= 19_724][:30]
DATES = pd.to_datetime(DAYS, unit="D").strftime("%Y-%m-%d")
CLOSES = pd.DataFrame(
    (100 * np.exp(np.random.default_rng(1).normal(0, 0.01, (30, 4)).cumsum(axis=0))).round(2),
    pd.Index(DATES, name="date"),
    pd.Index(["AAA", "BBB", "CCC", "FB"], name="symbol"),
)


def returns_of(closes):
    return np.log(closes / closes.shift()).to_numpy()[1:]


def mistyped(*days, factor=1.5):
    wrong = CLOSES.copy()
    for count, day in enumerate(days):
        wrong.iloc[day, 0] *= factor ** (-1) ** count
    return wrong


def long(closes, column="adj_close"):
    return closes.stack().rename(column).reset_index()


def linked(closes):
    """As a feed sends them: each close with the one before."""
    rows = long(closes).assign(previous_close=closes.shift().to_numpy().ravel())
    return pa.Table.from_pandas(rows, preserve_index=False)


class Stocks:
    """An archive that files are loaded into, in this process."""

    def __init__(self, folder, **tables):
        self.folder, self.settings = folder, settings_for(folder / "data", **tables)
        self.market = self.settings.market("equity")

    def write(self, closes, column="adj_close"):
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"closes-{time.time_ns()}.csv"
        (closes if "symbol" in closes else long(closes, column)).to_csv(path, index=False)
        return path

    def load(self, closes, column="adj_close", **options):
        paths = [self.write(closes, column)]
        rows = rows_of_files(self.market, paths, float, symbol=None, timezone=None, day_first=None)
        with Archive(self.settings.data_dir, writable=True) as archive:
            backfill.load(self.market, rows, archive, self.settings, threading.Event(), **options)
            backfill.measure(self.market, archive, self.settings, MarketStatus(), threading.Event())

    def returns(self):
        with Archive(self.settings.data_dir) as archive:
            return np.array([archive.watch("equity").records.get(day).arrays["returns"] for day in DAYS[1:]])
