"""Ingest over several processes. Process 0 holds the archive; its peers only read and decode."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from bytewax.dataflow import Dataflow

from connectors.errors import InputError
from corrwatch.settings import Settings
from flows.engine import Cluster, Fuse, run_flow
from flows.ingest import Inlet, Pace, kafka_flow
from flows.market import Market
from flows.muster import report_to_first, terms_of
from flows.topics import watch_topics

log = logging.getLogger(__name__)

_STALLED_AFTER = 60.0
"""Bytewax pauses every input when one process is frozen or cut off, and would wait for ever."""


def serve_as_peer(
    markets: Sequence[Market], settings: Settings, cluster: Cluster, stop: threading.Event
) -> None:
    pace = Pace(len(markets))
    with closing(watch_topics(markets, settings)) as poller:

        def join() -> Dataflow:
            offsets = report_to_first(cluster, terms_of(markets, settings, cluster))
            inlets = [Inlet(market, offsets[market.name], None) for market in markets]
            return kafka_flow(inlets, settings, poller, pace, stop)

        run_clustered(join, cluster, pace, stop)


def run_clustered(join: Callable[[], Dataflow], cluster: Cluster, pace: Pace, stop: threading.Event) -> None:
    """Run the flow that `join` returns once the processes have met.

    It is still running when this returns or raises, since it would end only if every process did. So the
    caller must end the process. Its peers then exit too, and their supervisors start them again.
    """
    fuse = Fuse()

    def run() -> None:
        if flow := fuse.call(join):
            pace.polled_at = time.monotonic()
            try:
                run_flow(flow, cluster, fuse)
            except BaseException as panic:  # A lost peer comes as a panic, which is no Exception.
                ended = InputError(f"The cluster has ended ({panic}). Start all its processes again.")
                fuse.failure = fuse.failure or ended

    log.info("Process %d of %d waits for the others", cluster.process, len(cluster.addresses))
    threading.Thread(target=run, name="cluster", daemon=True).start()
    while not stop.wait(0.1):
        if fuse.failure:
            raise fuse.failure
        if pace.polled_at and time.monotonic() - pace.polled_at > _STALLED_AFTER:
            raise InputError("The cluster has stalled: a process is frozen or cut off. Start them all again.")
