"""Putting the service together: one ingest flow, a measuring flow for each market, and the other parts."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from bytewax.dataflow import Dataflow

from connectors.kafka.group import GroupOffsets
from connectors.rows import Tally
from corrwatch.adoption import adopt_settings, advice
from corrwatch.archive import Archive
from corrwatch.listener import listening
from corrwatch.notify.brief import send_briefs
from corrwatch.settings.service import Settings
from corrwatch.tuning import keep_releasing_memory
from corrwatch.view import ServiceView
from flows.changes.inbox import Inbox
from flows.engine import Cluster, FlowRun
from flows.ingest.committer import Committer
from flows.ingest.kafka import KafkaInput, PollTimer, kafka_flow
from flows.ingest.topics import poll_offsets
from flows.kind import Monitor
from flows.measure.scheduler import Mode
from flows.measure.watches import Watches
from flows.service.cluster import run_clustered
from flows.service.delivery import Senders
from flows.service.handshake import receive_peers, terms_of
from flows.service.pool import ProcessPool, open_dask_pool
from flows.service.supervision import run_together
from flows.service.watchdog import Watchdog

log = logging.getLogger(__name__)


def serve(
    archive: Archive,
    settings: Settings,
    stop: threading.Event,
    *,
    replay: bool = False,
    simulated: bool = False,
    cluster: Cluster = Cluster(),  # noqa: B008 (frozen)
) -> dict[str, Tally]:
    """Run until `stop` is set, and return each market's account of the rows read."""
    _adopt(archive, settings)
    view = ServiceView.of(archive, settings, simulated=simulated, replay=replay)
    with ExitStack() as running:
        parts: dict[str, Callable[[], None]] = {"delivery": partial(Senders(view).run, stop)}
        dask = (
            running.enter_context(open_dask_pool(address, stop))
            if (address := settings.pool_address)
            else None
        )
        for name, market in settings.markets.items():
            # Processes for each market, so that no refit waits for another market's embedding.
            pool = dask or running.enter_context(ProcessPool(settings.pool_processes, stop))
            mode = Mode.REPLAY if replay else Mode.LIVE
            watches = Watches[Monitor](market, archive, settings, view.markets[name], pool.map, mode, stop)
            parts[f"measure {name}"] = watches.measure

        running.enter_context(listening(view))
        poller = running.enter_context(closing(poll_offsets(settings)))
        group = running.enter_context(
            closing(GroupOffsets(settings.kafka.client_config(), settings.kafka.group))
        )
        committers = {
            name: Committer(
                market,
                archive.market(name),
                view.markets[name],
                readers=cluster.readers,
                replay=replay,
                on_commit=group.copy,
            )
            for name, market in settings.markets.items()
        }
        offsets = {name: archive.market(name).intake.positions() for name in settings.markets}
        inputs = [
            KafkaInput(market, offsets[name], committers[name].write, archive.market(name).changes.cuts)
            for name, market in settings.markets.items()
        ]
        timer, run = PollTimer(len(inputs)), FlowRun(stop)
        flow = kafka_flow(inputs, settings.kafka, poller, timer, run)

        def lead_cluster() -> Dataflow:
            cuts = {one.market.name: list(one.cuts()) for one in inputs}
            receive_peers(cluster, terms_of(settings, cluster), offsets, cuts)
            return flow

        def ingest() -> None:
            if cluster.addresses:
                run_clustered(lead_cluster, cluster, timer, run)
            else:
                run.run(flow, cluster)
                for committer in committers.values():
                    committer.commit()

        parts["brief"] = partial(send_briefs, view, stop)
        parts["memory"] = partial(keep_releasing_memory, stop)
        parts["changes"] = Inbox(archive, settings, view.markets, stop).run
        watchdog = Watchdog(view, dask.outage if dask else None)
        run_together({**parts, "ingest": ingest, "watchdog": partial(watchdog.run, stop)}, stop)
    return {name: committer.writer.total for name, committer in committers.items()}


def _adopt(archive: Archive, settings: Settings) -> None:
    for market in settings.markets.values():
        if archive.market(market.name).facts.newest_day() is None:
            log.info("The archive in %s has no %s history yet", settings.data_dir, market.name)
        adopt_settings(archive, settings, market)
    for line in dict.fromkeys(line for watch in settings.watches.values() for line in advice(archive, watch)):
        log.warning("%s", line)
