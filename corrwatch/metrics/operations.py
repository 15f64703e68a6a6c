"""How the service itself is doing."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import version

from prometheus_client import Metric

from corrwatch.clock import SECOND
from corrwatch.metrics.family import family
from corrwatch.settings.watches import Watch
from corrwatch.status import MarketStatus, State, WatchStatus
from corrwatch.view import Current, ServiceView

_VERSION = version("corrwatch")

_OF_MARKET: tuple[tuple[str, str, Callable[[MarketStatus], float | None]], ...] = (
    ("broker_up", "1 while Kafka answers for all of the market's partitions.", lambda s: s.broker_up),
    ("lag_messages", "Unread messages in Kafka; absent while the market is held up.", lambda s: s.lag),
    ("watermark_timestamp_seconds", "Periods up to here are closed.", lambda s: s.watermark / SECOND or None),
    ("event_timestamp_seconds", "The newest event time read.", lambda s: s.newest_event / SECOND or None),
)
_OF_WATCH: tuple[tuple[str, str, Callable[[WatchStatus], float]], ...] = (
    (
        "waiting_periods",
        "Periods that are due but not yet measured.",
        lambda status: status.waiting_periods(),
    ),
    ("measured_periods_total", "Periods measured, corrections included.", lambda s: s.measured_periods),
    ("measure_seconds_total", "Time spent measuring, the pool's included.", lambda s: s.measure_seconds),
    ("measure_failing", "1 while measuring meets a fault.", lambda status: status.failure is not None),
)


def operation_families(view: ServiceView, current: Mapping[str, Current]) -> Iterator[Metric]:
    archive = view.archive
    flags = (str(view.simulated).lower(), str(view.replay).lower())
    yield family("info", "The running service.", "version simulated replay", [(_VERSION, *flags, 1)])
    owners = {name: (watch.market.name, name) for name, watch in view.settings.watches.items()}
    yield watch_family(view.settings.watches.values())
    yield family(
        "watch_state",
        f"1 for the state that the watch is in: {', '.join(State)}. Only the last is a fault.",
        "market watch state",
        [(*owners[name], one.readiness.state, 1) for name, one in view.watches.items() if one.readiness],
    )
    yield family(
        "rows_total",
        "Rows offered to the archive: used, ignored as not wanted, or rejected as faulty.",
        "market outcome reason",
        [
            (name, outcome, reason, rows)
            for name in view.markets
            for (outcome, reason), rows in {
                ("used", ""): 0,
                **archive.market(name).intake.tally().counts,
            }.items()
        ],
    )
    yield family(
        "lost_messages_total",
        "Messages that Kafka deleted or compacted before they were read, or whose batch was refused.",
        "market",
        [(name, archive.memos(name).get("lost_messages", 0)) for name in view.markets],
    )
    yield family(
        "flagged_facts",
        "Facts that the indicator set aside on the day of the latest reading.",
        "market watch reason",
        [
            (*owners[name], *item)
            for name, now in current.items()
            if now.latest
            for item in now.latest.reading.flagged.items()
        ],
    )
    yield family(
        "warmup_ratio",
        "How far warm-up has come towards a watch's reading, or an alert; 1 when done.",
        "market watch goal",
        [(*owners[name], *item) for name, now in current.items() for item in _warmup(now).items()],
    )
    for name, help, of_market in _OF_MARKET:
        yield family(name, help, "market", [(market, of_market(one)) for market, one in view.markets.items()])
    for name, help, of_watch in _OF_WATCH:
        rows = [(*owners[watch], of_watch(one)) for watch, one in view.watches.items()]
        yield family(name, help, "market watch", rows)
    yield family("archive_bytes", "The size of the archive.", "", [(archive.database.size(),)])
    free = shutil.disk_usage(view.settings.data_dir).free
    yield family("disk_free_bytes", "Free space on the archive's disk.", "", [(free,)])


def watch_family(watches: Iterable[Watch]) -> Metric:
    rows = [(watch.market.name, watch.name, watch.kind.name, 1) for watch in watches]
    return family("watch_info", "1 for each watch.", "market watch kind", rows)


def _warmup(current: Current) -> dict[str, float]:
    progress = {} if current.needs else {"reading": 0.0}
    for need in current.needs:
        progress[need.goal] = min(progress.get(need.goal, 1), 1 if need.met else need.have / need.need)
    return progress
