"""Currencies and coins, from quotes to the anomaly score and turbulence.

ingest    quotes, bars -> decode -> each pair's last mid in each five-minute bar -> archive
measure   a day's bars -> returns and their matrix -> scores against the window -> risk -> episodes -> archive
"""

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from analytics.fx.calendar import BAR_NS
from connectors.decoding import fx
from connectors.decoding.pairs import are_inverse
from connectors.files.layouts.fx import FILES
from connectors.rows import Decoded, Rows
from corrwatch.markets.fx.monitor import FxMonitor
from corrwatch.markets.fx.settings import FxSettings
from flows.kind import FactFormat, Method
from flows.measure.watches import Watches


def decode(rows: Rows, settings: FxSettings, now: int) -> Decoded:
    return fx.decode(rows, now=now, as_quoted=settings.as_quoted, **settings.decoding())


def measure(flow: Dataflow, watches: Watches[FxMonitor]) -> None:
    periods = op.input("due", flow, watches.due_periods())
    days = op.filter_map_value("day", periods, watches.read_facts)
    windows = op.stateful("window", days, watches.sliding_window)
    matrices = op.filter_map_value("matrix", windows, watches.step(FxMonitor.matrix))
    scores = op.filter_map_value("score", matrices, watches.step(FxMonitor.score))
    risks = op.filter_map_value("risk", scores, watches.step(FxMonitor.risk))
    records = op.filter_map_value("episodes", risks, watches.step(FxMonitor.episodes))
    op.output("archive", records, watches.archive())


FACTS = FactFormat(
    *(fx.COLUMNS, fx.reader, FILES, decode, fx.SCHEMA, fx.reduce, fx.as_rows, fx.values),
    in_force=lambda day, facts, read, settings: fx.in_force(facts),
    restatable=lambda facts: facts.filter(facts["is_bar"]),
    are_inverse=are_inverse,
)
METHOD = Method(FxMonitor, measure, step=BAR_NS)
