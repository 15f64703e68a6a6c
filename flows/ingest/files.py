"""The ingest flow of a backfill: files -> decode -> facts -> archive."""

import threading
import time
from collections.abc import Iterable

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from connectors.rows import Decoded, Rows
from corrwatch.settings.watches import Market
from flows.engine import Batches, FlowRun
from flows.ingest.fact_writer import FactWriter
from flows.markets import facts_of


def ingest_files(market: Market, rows: Iterable[Rows], writer: FactWriter, stop: threading.Event) -> None:
    def read(worker: int, workers: int) -> Batches[tuple[str, Rows]]:
        for batch in rows:
            yield [(market.name, batch)]

    def decode(batch: Rows) -> Decoded:
        return facts_of(market.kind).decode(batch, market.settings, time.time_ns())

    def write(decoded: Decoded) -> None:
        writer.add(decoded.facts, decoded.tally)
        if writer.is_full:
            writer.commit()

    flow, run = Dataflow(f"{market.name}_backfill"), FlowRun(stop)
    batches = op.input("files", flow, run.source(read))
    decoded = op.filter_map_value("decode", batches, run.guarded(decode))
    op.output("archive", decoded, run.sink(write))
    run.run(flow)
