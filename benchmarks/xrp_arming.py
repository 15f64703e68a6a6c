"""From 91 days of a busy ledger to an armed XRP alert: one week through the real flows, multiplied.

`python -m benchmarks.xrp_arming` embeds that week with all its members, which takes several minutes.
"""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa

from analytics.xrp.embedding import Member
from analytics.xrp.panel import WEEK_DAYS, week_days
from benchmarks.harness import Comparison, timed, within
from benchmarks.table import table
from benchmarks.xrp_weeks import walk_length
from connectors.decoding.times import UTC_TIME
from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.clock import DAY
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.settings.loading import settings_from
from corrwatch.status import MarketStatus
from flows import backfill
from flows.markets import KINDS
from flows.measure.scheduler import Mode
from flows.measure.watches import Watches
from flows.service.pool import ProcessPool

WEEKS_TO_ARM = 17
"""Of 91 days, as tests/flows/test_catch_up.py counts them."""
SUNDAY = 19_400
_CORES, _ROWS_AT_ONCE = 2, 100_000


def arming(wallets: int, payments: int, members: int = _CORES) -> Iterator[Comparison]:
    """The members cost the same and run two at a time, so two can stand for all."""
    settings = settings_from(KINDS, xrp={"members": members, "step_days": WEEK_DAYS})
    market, stop, status = settings.market("xrp"), threading.Event(), MarketStatus()
    status.watermark, embedded = (SUNDAY + 1) * DAY, []

    def run(work: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        jobs = list(jobs)
        results = timed(lambda: list(pool.map(work, jobs)))
        if work is Member.vectors:
            embedded.append((jobs[0].network, results.wall))
        return iter(results.answer)

    with tempfile.TemporaryDirectory() as folder, Archive(Path(folder), writable=True) as archive:
        with _memory_watched() as memory, ProcessPool(_CORES, stop) as pool:
            rows = (Rows(part, str) for part in busy_ledger(wallets, payments))
            loading = timed(lambda: backfill.load(market, rows, archive, settings, stop)).wall
            whole = timed(Watches(market, archive, settings, status, run, Mode.BACKFILL, stop).measure).wall
        assert archive.watch("xrp").records.readings(), status.watches["xrp"].failure

    network, seconds = embedded[-1]
    embedding, rest = seconds * XrpSettings().members / members, whole - sum(wall for _, wall in embedded)
    work = f"91 days of {payments:,} payments to an armed alert"
    note = (
        f"{WEEKS_TO_ARM} times one week of {network.nodes:,} wallets, {network.links:,} links and "
        f"{walk_length(network):.1f} nodes a walk: {embedding:.0f} s for the members, of which {members} "
        f"were timed, and {rest:.0f} s for the rest. Loading that week took {loading:.0f} s more"
    )
    yield within(60, work, WEEKS_TO_ARM * (embedding + rest) / 60, "min", note)
    yield within(2000, f"{work}: peak memory", max(memory) / 1e6, "MB", "with the pool, over that one week")


def busy_ledger(wallets: int, payments: int) -> Iterator[pa.Table]:
    """A panel's days. Those of its last week have so many payments each, and the others a few.

    Both ends of a payment are drawn by Zipf's law, so about half of a week's payments make a link of their
    own. A quarter of the wallets only receive, which ends a walk. The busiest one in 250 all pay.
    """
    rng, ranks = np.random.default_rng(0), np.arange(wallets)
    halves = rng.integers(1 << 63, size=(wallets, 2)).tolist()
    addresses = pa.array([f"r{high:016x}{low:016x}" for high, low in halves])
    pays = (ranks < wallets // 250) | (rng.random(wallets) > 0.25)
    chances = [weights / weights.sum() for weights in (pays / (1 + ranks), 1 / (1 + ranks))]
    for day in week_days(SUNDAY, XrpSettings().weeks):
        count = payments if day in week_days(SUNDAY) else 100
        for times in np.split(
            np.sort(rng.integers(DAY, size=count)), range(_ROWS_AT_ONCE, count, _ROWS_AT_ONCE)
        ):
            source, destination = (addresses.take(rng.choice(wallets, len(times), p=one)) for one in chances)
            yield pa.table(
                {
                    "time": pa.array(day * DAY + times, UTC_TIME),
                    "source": source,
                    "destination": destination,
                    "drops": 10_000 + rng.lognormal(19, 2, len(times)).astype(np.int64),
                }
            )


@contextmanager
def _memory_watched() -> Iterator[list[int]]:
    """The resident bytes of this process and its children together, ten times a second."""
    samples: list[int] = []
    own, done = psutil.Process(), threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(one.memory_info().rss for one in (own, *own.children(recursive=True))))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


if __name__ == "__main__":
    print(table(arming(209_000, 1_500_000, XrpSettings().members)))
