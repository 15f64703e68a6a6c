"""The demo: simulated history through `backfill`'s flows, and then a simulated present through Kafka."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from connectors.errors import InputError
from connectors.kafka.embedded import embedded_broker
from connectors.kafka.producer import DeliveryError, Publisher
from connectors.rows import Rows, Tally
from connectors.simulator import Simulation
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive import Archive
from corrwatch.clock import DAY, SECOND, to_date, to_day
from corrwatch.settings.loading import settings_from
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market
from corrwatch.status import MarketStatus
from flows import backfill
from flows.engine import Stopped
from flows.markets import KINDS
from flows.service.startup import serve
from flows.service.supervision import run_together

log = logging.getLogger(__name__)

_SLICES = 6
"""A simulated day is published in so many parts."""
_DELIVERY_SECONDS = 10


def run_demo(
    given: Settings, folder: Path, stop: threading.Event, *, day_seconds: float, seed: int
) -> dict[str, Tally]:
    """A folder that holds an earlier demo goes on from where that stopped."""
    # The broker is new each time, so its topics must not be taken for those of the run before.
    topics = {name: f"demo-{time.time_ns()}.{name}" for name in KINDS}
    with Archive(folder, writable=True) as archive, embedded_broker(topics.values()) as broker:
        start, seed = _plan(archive, folder, seed)
        settings, last = _settings(given, folder, broker, topics), start.replace(year=start.year + 6)
        streams = {
            name: kind.demo.simulate(kind.demo.first_day(start), last, seed=seed)
            for name, kind in KINDS.items()
        }
        try:
            for name, simulation in streams.items():
                _warm_up(settings.markets[name], simulation, start, archive, settings, stop)
        except Stopped:
            return {}
        resume = max(to_day(start), min(archive.market(name).facts.newest_day() or 0 for name in KINDS))
        tallies: dict[str, Tally] = {}
        parts: dict[str, Callable[[], None]] = {
            "player": partial(_play, streams, resume, day_seconds, settings, stop),
            "service": lambda: tallies.update(serve(archive, settings, stop, replay=True, simulated=True)),
        }
        run_together(parts, stop)
        return tallies


def _plan(archive: Archive, folder: Path, seed: int) -> tuple[date, int]:
    """The first day after the history, and the seed. It lies three years back, so there is much to play."""
    plan = archive.demo_plan()
    if plan is None:
        if any(archive.market(one.market).facts.newest_day() for one in archive.stored_watches().values()):
            raise InputError(f"{folder} holds real data. Give the demo a folder of its own.")
        plan = to_day(date(datetime.now(UTC).year - 3, 3, 8)), seed
        archive.memos(SERVICE).put("demo", plan)
    return to_date(plan[0]), plan[1]


def _settings(given: Settings, folder: Path, broker: str, topics: Mapping[str, str]) -> Settings:
    """The user's own listener and alert settings, and none of their brokers, markets or watches."""
    return settings_from(
        KINDS,
        **given.model_dump(include={"listen", "hosts", "pool_processes"}),
        data_dir=folder,
        kafka={"brokers": broker},
        alerts=given.alerts.model_copy(update={"hold_seconds": min(given.alerts.hold_seconds, 60)}),
        watches={
            name: {"market": kind.name, **table}
            for kind in KINDS.values()
            for name, table in kind.demo.watches.items()
        },
        **{
            name: {"native_topic": topics[name], **kind.demo.settings(folder)} for name, kind in KINDS.items()
        },
    )


def _warm_up(
    market: Market,
    simulation: Simulation,
    start: date,
    archive: Archive,
    settings: Settings,
    stop: threading.Event,
) -> None:
    first, memos = market.kind.demo.first_day(start), archive.memos(market.name)

    def history() -> Iterator[Rows]:
        days = [simulation.rows(to_date(day)) for day in range(to_day(first), to_day(start))]
        yield Rows(pa.concat_tables(days), lambda row: f"simulated row {row}")

    if memos.get("warmed_up") is None:
        log.info("Warming %s up on simulated history from %s", market.name, first)
        backfill.load(market, history(), archive, settings, stop)
        backfill.measure(market, archive, settings, MarketStatus(), stop)
        memos.put("warmed_up", True)


def _play(
    streams: Mapping[str, Simulation],
    first: int,
    day_seconds: float,
    settings: Settings,
    stop: threading.Event,
) -> None:
    """Publish day after day, but never ahead of the wall clock."""
    # The broker keeps the last 5 MiB of each partition in memory, so all of a market's rows go to one.
    config = settings.kafka.client_config() | {"partitioner": "consistent"}
    with ExitStack() as stack:
        publishers = {
            name: stack.enter_context(
                closing(Publisher(config, settings.markets[name].settings.native_topic))
            )
            for name in streams
        }
        for day in range(first, to_day(date.max)):
            for name, simulation in streams.items():
                for planted in simulation.planted:
                    if planted.day == to_date(day):
                        log.info("Planted in %s on %s: %s", name, planted.day, planted.story)
            parts = {
                name: _sliced(simulation.rows(to_date(day)), day) for name, simulation in streams.items()
            }
            for index in range(_SLICES):
                end = day * DAY + (index + 1) * DAY // _SLICES
                if stop.wait(max(day_seconds / _SLICES, (end - time.time_ns()) / SECOND)):
                    return
                for name, publisher in publishers.items():
                    _publish(publisher, parts[name][index], stop)


def _publish(publisher: Publisher, rows: pa.Table, stop: threading.Event) -> None:
    """The client keeps even delivered messages in memory until it is flushed."""
    publisher.send_table(rows)
    try:
        publisher.flush(_DELIVERY_SECONDS)
    except DeliveryError as error:
        if stop.is_set():
            raise Stopped from error
        raise InputError(f"The demo's own broker is gone ({error}). Start the demo again.") from error


def _sliced(rows: pa.Table, day: int) -> list[pa.Table]:
    """A row that has a date and no time comes last."""
    times = rows["time"].cast(pa.timestamp("ns", "UTC")).cast(pa.int64()).fill_null((day + 1) * DAY - 1)
    index = (np.asarray(times) - day * DAY) * _SLICES // DAY
    return [rows.filter(index == part) for part in range(_SLICES)]
