"""The ingest flow of a backfill: files -> decode -> facts -> archive."""

import threading
from collections.abc import Iterable, Sequence

import bytewax.operators as op
from bytewax.dataflow import Dataflow

from connectors.rows import Decoded, Rows
from corrwatch.settings.watches import Market
from flows.engine import Batches, FlowRun
from flows.ingest.decoding import decode_rows
from flows.ingest.fact_writer import FactWriter


def ingest_files(
    market: Market, rows: Iterable[Rows], cuts: Sequence[int], writer: FactWriter, stop: threading.Event
) -> None:
    def read(worker: int, workers: int) -> Batches[tuple[str, Rows]]:
        for batch in rows:
            yield [(market.name, batch)]

    def decode(batch: Rows) -> Decoded:
        return decode_rows(market, batch, cuts)

    def write(decoded: Decoded) -> None:
        writer.add(decoded.facts, decoded.tally)
        if writer.is_full:
            writer.commit()

    flow, run = Dataflow(f"{market.name}_backfill"), FlowRun(stop)
    batches = op.input("files", flow, run.source(read))
    decoded = op.filter_map_value("decode", batches, run.guarded(decode))
    op.output("archive", decoded, run.sink(write))
    run.run(flow)
