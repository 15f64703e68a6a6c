"""Ingest over several processes. Process 0 holds the archive; its peers only read and decode."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from bytewax.dataflow import Dataflow

from connectors.errors import InputError
from corrwatch.settings.service import Settings
from flows.engine import Cluster, FlowRun
from flows.ingest.kafka import KafkaInput, PollTimer, kafka_flow
from flows.ingest.topics import poll_offsets
from flows.service.handshake import report_to_first, terms_of

log = logging.getLogger(__name__)

_STALLED_AFTER = 60.0
"""Bytewax pauses every input when one process is frozen or cut off, and would wait for ever."""


def serve_as_peer(settings: Settings, cluster: Cluster, stop: threading.Event) -> None:
    timer, run = PollTimer(len(settings.markets)), FlowRun(stop)
    with closing(poll_offsets(settings)) as poller:

        def join() -> Dataflow:
            offsets, cuts = report_to_first(cluster, terms_of(settings, cluster))
            inputs = [
                KafkaInput(market, offsets[name], None, cuts[name].copy)
                for name, market in settings.markets.items()
            ]
            return kafka_flow(inputs, settings.kafka, poller, timer, run)

        run_clustered(join, cluster, timer, run)


def run_clustered(join: Callable[[], Dataflow], cluster: Cluster, timer: PollTimer, run: FlowRun) -> None:
    """Run the flow that `join` returns once the processes have met.

    It is still running when this returns or raises, since it would end only if every process did. So the
    caller must end the process. Its peers then exit too, and their supervisors start them again.
    """

    def ingest() -> None:
        if flow := run.call(join):
            timer.polled_at = time.monotonic()
            try:
                run.run(flow, cluster)
            except BaseException as panic:  # A lost peer comes as a panic, which is no Exception.
                ended = InputError(f"The cluster has ended ({panic}). Start all its processes again.")
                run.failure = run.failure or ended

    log.info("Process %d of %d waits for the others", cluster.process, len(cluster.addresses))
    threading.Thread(target=ingest, name="cluster", daemon=True).start()
    while not run.stop.wait(0.1):
        if run.failure:
            raise run.failure
        if timer.polled_at and time.monotonic() - timer.polled_at > _STALLED_AFTER:
            raise InputError("The cluster has stalled: a process is frozen or cut off. Start them all again.")
