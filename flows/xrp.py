"""The XRP Ledger, from payments to ρ₁¹ and its drop.

ingest    transactions, ledgers -> decode -> each payment, and a mark for each whole ledger -> archive
measure   payments -> weekly networks -> embeddings -> regular nodes -> the tensor's ρ -> episodes -> archive
"""

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from analytics.xrp.panel import WEEK_DAYS
from connectors.decoding import xrp
from connectors.files.layouts.xrp import FILES
from connectors.rows import Decoded, Rows
from corrwatch.markets.xrp.alerts import baseline_days
from corrwatch.markets.xrp.monitor import XrpMonitor
from corrwatch.markets.xrp.settings import XrpSettings
from flows.kind import FactFormat, Method
from flows.measure.watches import Watches


def decode(rows: Rows, settings: XrpSettings, now: int) -> Decoded:
    return xrp.decode(rows, now=now, min_drops=settings.min_drops, **settings.decoding())


def measure(flow: Dataflow, watches: Watches[XrpMonitor]) -> None:
    periods = op.input("due", flow, watches.due_periods())
    days = op.filter_map_value("day", periods, watches.read_facts)
    windows = op.stateful("window", days, watches.sliding_window)
    payments = op.filter_map_value("payments", windows, watches.step(XrpMonitor.payments))
    weeks = op.filter_map_value("embeddings", payments, watches.step(XrpMonitor.embeddings))
    panels = op.filter_map_value("regular_nodes", weeks, watches.step(XrpMonitor.regular_nodes))
    readings = op.filter_map_value("tensor", panels, watches.step(XrpMonitor.tensor))
    records = op.filter_map_value("episodes", readings, watches.step(XrpMonitor.episodes))
    op.output("archive", records, watches.archive())


FACTS = FactFormat(
    *(xrp.COLUMNS, xrp.reader, FILES, decode, xrp.SCHEMA, xrp.reduce, xrp.as_rows, xrp.values),
    without_markers=lambda facts: facts.filter(xrp.is_payment(facts)),
)
METHOD = Method(
    XrpMonitor,
    measure,
    fact_reach=lambda settings: WEEK_DAYS * settings.weeks,
    takes_hours=True,
    baseline_days=baseline_days,
)
