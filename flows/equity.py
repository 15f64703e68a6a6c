"""Stocks, from trades and daily closes to market states.

ingest    trades, days, splits -> decode -> each symbol's open and close in each session -> archive
measure   closes -> returns -> the epoch's spectrum -> its state in the quarter's model -> alerts
"""

from collections.abc import Sequence

import pyarrow as pa

from connectors.decoding import equity
from connectors.rows import Decoded, Rows
from corrwatch.clock import MINUTE
from corrwatch.markets.equity.metrics import INFO
from corrwatch.markets.equity.models import Models
from corrwatch.markets.equity.monitor import SessionMeter
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.records import Record
from corrwatch.settings import Settings
from flows.market import Context, Market, Period


def decode(rows: Rows, settings: Settings, now: int) -> Decoded:
    own = settings.equity
    return equity.decode(
        rows, now=now, timezone=own.timezone, aliases=own.aliases, include=own.include, exchange=own.exchange
    )


class EquityMonitor:
    def __init__(self, context: Context) -> None:
        settings = context.settings.equity
        self._meter = SessionMeter(settings, Models(settings, context.archive.cache, context.pool.map))
        self.memory = self._meter.memory

    def measure(self, period: Period, facts: pa.Table, earlier: Sequence[Record]) -> Record:
        return self._meter.record(period.day, period.until, period.closed, facts, earlier)


MARKET = Market(
    info=INFO,
    columns=equity.COLUMNS,
    reader=equity.reader,
    decode=decode,
    schema=equity.SCHEMA,
    reduce=equity.reduce,
    as_rows=equity.as_rows,
    instrument="symbol",
    schedule=lambda settings: Exchange(settings.equity.exchange),
    monitor=EquityMonitor,
    step=5 * MINUTE,
)
