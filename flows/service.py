"""The running service: one ingest flow, a measuring flow for each market, the watchdog and the listener."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial

from bytewax.dataflow import Dataflow

from connectors.errors import InputError
from connectors.kafka.group import GroupOffsets
from connectors.rows import Tally
from corrwatch.archive import Archive
from corrwatch.listener import listening
from corrwatch.revision import adopt_settings, reload_notices
from corrwatch.settings import Settings
from corrwatch.status import MarketStatus
from corrwatch.view import ServiceView
from flows.agenda import Mode
from flows.cluster import run_clustered
from flows.engine import Cluster, Stopped, run_flow
from flows.gate import Gate
from flows.ingest import Inlet, Pace, kafka_flow
from flows.market import Context, Market
from flows.measure import measure_flow
from flows.muster import receive_peers, terms_of
from flows.pool import ProcessPool
from flows.topics import watch_topics
from flows.watchdog import Watchdog

log = logging.getLogger(__name__)

_WATCH_EVERY = 2.0
_RETRY_AFTER = 60.0


def serve(
    markets: Sequence[Market],
    archive: Archive,
    settings: Settings,
    stop: threading.Event,
    *,
    replay: bool = False,
    simulated: bool = False,
    cluster: Cluster = Cluster(),  # noqa: B008 (frozen)
) -> dict[str, Tally]:
    """Run until `stop` is set, and return each market's account of the rows read."""
    status = {market.name: MarketStatus() for market in markets}
    view = ServiceView(archive, settings, {m.name: m.info for m in markets}, status, simulated, replay)
    for name in status:
        if archive.worklist.newest_day(name) is None:
            log.info("The archive in %s has no %s history yet", settings.data_dir, name)
        adopt_settings(archive, settings, name)
        status[name].notices += reload_notices(archive, settings, name)
        for notice in status[name].notices:
            log.warning("%s", notice)

    with ExitStack() as running:
        running.enter_context(listening(view))
        context = Context(
            settings, archive, running.enter_context(ProcessPool(settings.pool_processes, stop))
        )
        poller = running.enter_context(closing(watch_topics(markets, settings)))
        group = running.enter_context(
            closing(GroupOffsets(settings.kafka.client_config(), settings.kafka.group))
        )
        gates = {
            m.name: Gate(
                m,
                archive,
                settings,
                status[m.name],
                readers=cluster.readers,
                replay=replay,
                on_commit=group.copy,
            )
            for m in markets
        }
        offsets = {name: archive.intake.positions(name) for name in status}
        inlets = [Inlet(m, offsets[m.name], gates[m.name].write) for m in markets]
        pace = Pace(len(markets))
        flow = kafka_flow(inlets, settings, poller, pace, stop)

        def lead_cluster() -> Dataflow:
            receive_peers(cluster, terms_of(markets, settings, cluster), offsets)
            return flow

        def ingest() -> None:
            if cluster.addresses:
                run_clustered(lead_cluster, cluster, pace, stop)
            else:
                run_flow(flow, cluster)
                for gate in gates.values():
                    gate.commit()

        mode = Mode.REPLAY if replay else Mode.LIVE
        watchdog = Watchdog(view, {m.name: m.schedule(settings) for m in markets}, time.time_ns())
        parts = {m.name: partial(_keep_measuring, m, context, status[m.name], mode, stop) for m in markets}
        _run_together({**parts, "ingest": ingest, "watchdog": partial(_keep_watch, watchdog, stop)}, stop)
    return {name: gate.depositor.total for name, gate in gates.items()}


def _keep_watch(watchdog: Watchdog, stop: threading.Event) -> None:
    while not stop.is_set():
        watchdog.look(time.time_ns())
        stop.wait(_WATCH_EVERY)


def _keep_measuring(
    market: Market, context: Context, status: MarketStatus, mode: Mode, stop: threading.Event
) -> None:
    """A fault in one market's mathematics leaves ingest and the other markets running."""
    while not stop.is_set():
        try:
            run_flow(measure_flow(market, context, status, mode, stop))
        except (InputError, Stopped):
            raise
        except Exception:
            log.exception("Measuring %s failed, and is tried again in a minute", market.name)
            status.failed = True
            stop.wait(_RETRY_AFTER)


def _run_together(parts: Mapping[str, Callable[[], None]], stop: threading.Event) -> None:
    """Each part in a thread. When one ends, all are stopped, and the first failure is raised."""
    failures: list[BaseException] = []

    def run(part: Callable[[], None]) -> None:
        try:
            part()
        except Stopped:
            pass
        except BaseException as failure:
            failures.append(failure)
        stop.set()

    threads = [
        threading.Thread(target=run, args=[part], name=name, daemon=True) for name, part in parts.items()
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(1)  # A signal's handler runs only when this thread does.
    if failures:
        raise failures[0]
