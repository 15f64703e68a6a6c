"""A small market of stocks whose true returns are known, as files and as messages."""

import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa

from connectors.decoding.revisions import stamped
from connectors.decoding.sessions import sessions
from connectors.rows import Rows
from corrwatch.adoption import adopt_settings
from corrwatch.archive import Archive
from corrwatch.archive.facts import FIRST_DAY, LAST_DAY
from corrwatch.cli.changing import change_facts
from corrwatch.cli.common import rows_of_files
from corrwatch.diagnosis import describe_market
from corrwatch.status import MarketStatus
from flows import backfill
from flows.changes.requests import removal, undoing
from flows.ingest.decoding import decode_rows
from flows.ingest.fact_writer import FactWriter
from flows.markets import facts_of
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

    def __init__(self, folder, market="equity", **tables):
        self.folder, self.settings = folder, settings_for(folder / "data", **tables)
        self.market = self.settings.market(market)

    def write(self, closes, column="adj_close"):
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"closes-{time.time_ns()}.csv"
        (closes if "symbol" in closes else long(closes, column)).to_csv(path, index=False)
        return path

    def load(self, closes, column="adj_close", **options):
        paths = [self.write(closes, column)]
        rows = rows_of_files(
            self.market, paths, float, symbol=None, timezone=None, day_first=None, start=None, end=None
        )
        with Archive(self.settings.data_dir, writable=True) as archive:
            backfill.load(self.market, rows, archive, self.settings, threading.Event(), **options)
            backfill.measure(self.market, archive, self.settings, MarketStatus(), threading.Event())

    def edit(self, request, *arguments, dry_run=False):
        """`remove`, `rename` or `undo`, as their commands do it."""
        with Archive(self.settings.data_dir) as archive:
            given = [archive] if request is undoing else [self.market, archive.market(self.market.name)]
            change = request(*given, *arguments)
        change_facts(self.settings, self.market, lambda *_: change, threading.Event(), dry_run=dry_run)

    def remove(self, *names, first=FIRST_DAY, last=LAST_DAY, **options):
        self.edit(removal, names, first, last, **options)

    def send(self, rows, revision=None):
        """As the service stores a batch from Kafka, and measures."""
        with Archive(self.settings.data_dir, writable=True) as archive:
            adopt_settings(archive, self.settings, self.market)
            stored, batch = archive.market(self.market.name), Rows(rows, str)
            decoded = decode_rows(
                self.market, stamped(batch, revision or time.time_ns()), stored.changes.cuts()
            )
            writer = FactWriter(self.market, stored)
            writer.add(decoded.facts, decoded.tally)
            writer.commit()
            backfill.measure(self.market, archive, self.settings, MarketStatus(), threading.Event())
        return +writer.total.counts

    def returns(self):
        with Archive(self.settings.data_dir) as archive:
            return np.array([archive.watch("equity").records.get(day).arrays["returns"] for day in DAYS[1:]])

    def state(self):
        """The facts in force, and each watch's records, byte for byte."""
        own, name = facts_of(self.market.kind), self.market.name
        with Archive(self.settings.data_dir) as archive:
            store = archive.market(name).facts
            facts = {day: own.as_rows(own.read(store, day, self.market.settings)) for day in store.days()}
            return facts, archive.database.query("SELECT * FROM records ORDER BY watch, day")

    def said(self):
        with Archive(self.settings.data_dir) as archive:
            return "\n".join(describe_market(archive, self.settings, self.market))
