"""Stocks, from trades and daily closes to turbulence and market states.

ingest    trades, days, splits -> decode -> each symbol's open and close in each session -> archive
measure   closes -> returns -> turbulence -> the epoch's spectrum and state -> risk -> episodes -> archive
"""

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from connectors.decoding import equity
from connectors.decoding.restatements import dependent_days, in_force, neighbours
from connectors.files.layouts.equity import FILES
from connectors.rows import Decoded, Rows
from corrwatch.clock import MINUTE
from corrwatch.markets.equity.coverage import AwaitedCloses
from corrwatch.markets.equity.monitor import EquityMonitor
from corrwatch.markets.equity.settings import EquitySettings
from flows.kind import FactFormat, Method
from flows.measure.watches import Watches


def decode(rows: Rows, settings: EquitySettings, now: int) -> Decoded:
    return equity.decode(rows, now=now, exchange=settings.exchange, **settings.decoding())


def measure(flow: Dataflow, watches: Watches[EquityMonitor]) -> None:
    periods = op.input("due", flow, watches.due_periods())
    days = op.filter_map_value("day", periods, watches.read_facts)
    windows = op.stateful("window", days, watches.sliding_window)
    returns = op.filter_map_value("returns", windows, watches.step(EquityMonitor.returns))
    scored = op.filter_map_value("turbulence", returns, watches.step(EquityMonitor.turbulence))
    states = op.filter_map_value("state", scored, watches.step(EquityMonitor.state))
    risks = op.filter_map_value("risk", states, watches.step(EquityMonitor.risk))
    judged = op.filter_map_value("episodes", risks, watches.step(EquityMonitor.episodes))
    op.output("archive", judged, watches.archive())


FACTS = FactFormat(
    *(equity.COLUMNS, equity.reader, FILES, decode, equity.SCHEMA, equity.reduce, equity.as_rows),
    values=equity.values,
    in_force=lambda day, facts, read, settings: in_force(day, facts, read, settings.exchange),
    dependent_days=lambda day, read, settings: dependent_days(day, read, settings.exchange),
    restatable=equity.day_rows,
    outranked=equity.outranked,
    versioned=("kind", tuple((kind, kind + equity.FORMER) for kind in equity.CLOSES)),
    copied_to=lambda day, settings: (neighbours(day, settings.exchange)[1], "previous_close"),
)
METHOD = Method(EquityMonitor, measure, step=5 * MINUTE, awaited=AwaitedCloses)
