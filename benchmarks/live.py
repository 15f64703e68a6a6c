"""The running service: its cost when idle, and how soon it notifies and answers a scrape under load."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta
from unittest import mock

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.json import encode

from benchmarks.files import PAIRS
from benchmarks.harness import ROOT, Comparison, timed, within
from benchmarks.hurried import Clock
from benchmarks.service import MARKETS, Installation, cpu_of, new_site
from benchmarks.xrp import payments
from connectors.simulator import equity, fx, xrp
from connectors.units import BAR
from corrwatch.clock import DAY, HOUR, SECOND, to_day
from tests.support import product
from tests.support.product import Corrwatch, Service, fetchers_of
from tests.support.servers import Webhook

TODAY = date(2024, 3, 6)
"""A Wednesday, by the service's clock."""
RATE = 20_000
SCRAPE_EVERY = 15
FX_BOOKS, EQUITY_BOOKS = 11, 6
WATCHES = len(MARKETS) + FX_BOOKS + EQUITY_BOOKS
SHOCKED = "NZD", "CAD"
"""They jump in turn, and each FX book leaves out one. So every bar opens a shock in half the books."""
JUMP = 1.01
START = to_day(TODAY) * DAY + 14 * HOUR
"""Late in the day, since a bar's measuring covers all the day's bars before it."""


def rows(bars: int = 60, idle_seconds: int = 30) -> Iterator[Comparison]:
    with new_site() as site:
        topics = {market: site.topic() for market in MARKETS}
        corrwatch = site.install(**topics)
        _add_watches(corrwatch)
        today = _load_history(corrwatch)
        yield idle(corrwatch, idle_seconds)
        _send_weeks_to_embed(site, topics["xrp"])
        yield from under_load(site, corrwatch, topics["fx"], today, bars)


def _add_watches(corrwatch: Corrwatch) -> None:
    """Books of ten stocks or eight pairs. An FX book forgets a shock at once, to tell of the next."""
    symbols, books = list(equity.SECTORS), {}
    for first in range(EQUITY_BOOKS):
        books[f"stocks{first}"] = {"market": "equity", "include": ",".join(symbols[first : first + 10])}
    for first in range(FX_BOOKS):
        unseen = [pair for pair in PAIRS if SHOCKED[first % 2] in pair]
        books[f"pairs{first}"] = {
            "market": "fx",
            "include": ",".join([pair for pair in PAIRS if pair not in unseen][first : first + 8]),
            "exclude": ",".join(unseen),
            "half_life_bars": 0.1,
            "shock_cooldown_hours": 0,
        }
    for name, book in books.items():
        corrwatch.settings |= {f"watches__{name}__{key}": value for key, value in book.items()}


def idle(corrwatch: Corrwatch, seconds: int) -> Comparison:
    with corrwatch.start("run") as service:
        service.wait_for(lambda: service.value("broker_up") == len(MARKETS), "the broker")
        time.sleep(3)
        before = cpu_of(service)
        for second in range(seconds):
            if second % SCRAPE_EVERY == 0:
                service.get("/metrics")
            time.sleep(1)
        share = 100 * (cpu_of(service) - before) / seconds
        process = psutil.Process(service.process.pid)
        memory = process.memory_info().rss + sum(one.memory_full_info().uss for one in fetchers_of(process))
    note = f"scraped every {SCRAPE_EVERY} s; {memory / 1e6:.0f} MB"
    return within(2, f"Idle service, {WATCHES} watches", share, "% of a core", note)


def under_load(
    site: Installation, corrwatch: Corrwatch, topic: str, today: pa.Table, bars: int
) -> Iterator[Comparison]:
    with site.publisher(topic) as publisher:
        publisher.send_table(today.slice(0, START % DAY // BAR * len(PAIRS)), rows_per_message=100)
    mids = _with_jumps(today["close"].to_numpy().reshape(-1, len(PAIRS)))
    clock, done = Clock(time.time_ns() // SECOND * SECOND, START), threading.Event()
    hurried = sys.executable, "-m", "benchmarks.hurried", *map(str, clock)
    with (
        Webhook() as webhook,
        mock.patch.dict(corrwatch.settings, notify__urls=webhook.url.replace("http", "json")),
        mock.patch.object(product, "COMMAND", hurried),
        mock.patch.dict(os.environ, PYTHONPATH=str(ROOT)),
        corrwatch.start("run") as service,
        ThreadPoolExecutor(1) as feed,
    ):
        rate = feed.submit(_send_quotes, site, topic, clock, mids, done)
        try:
            service.wait_for(lambda: _pool_cpu(service) > 8 and len(_shocks(webhook)) > 3, "the first shocks")
            pool_cpu, first = _pool_cpu(service), clock.now() // BAR * BAR + BAR
            ends = range(first, first + bars * BAR, BAR)
            run = timed(lambda: service.wait_for(lambda: ends[-1] in _shocks(webhook), "the last shock", 600))
            cores = (_pool_cpu(service) - pool_cpu) / run.wall
            scrapes = _scrape_while_viewed(service, 5 * bars)
            assert service.value("waiting_periods", market="xrp"), "the embeddings ended too soon"
        finally:
            done.set()
    assert rate.result() > 0.99 * RATE

    told = _shocks(webhook)
    delays = [(told[end] - clock.really(end)) / SECOND for end in ends]
    load = f"{FX_BOOKS + 1} of them FX, at {RATE:,} messages/s, while embeddings use {cores:.1f} cores"
    note = (
        f"{bars} shocks; {WATCHES} watches, {load}; median {np.median(delays):.2f} s, of which 1 s is grace"
    )
    yield within(1.5, "FX bar's end to its notification, 99th percentile", _p99(delays), "s", note)
    viewed = "under that load, while a client pages through the days"
    note = f"{len(scrapes)} scrapes {viewed}; median {1000 * np.median(scrapes):.0f} ms"
    yield within(100, "`/metrics`, 99th percentile", 1000 * _p99(scrapes), "ms", note)


def _p99(samples: list[float]) -> float:
    return float(np.quantile(samples, 0.99, method="higher"))


def _shocks(webhook: Webhook) -> dict[int, int]:
    """By the end of its bar, when the last notification of a shock came."""
    return {
        int(datetime.fromisoformat(f"{found[1]}Z").timestamp()) * SECOND: came
        for body, came in zip(webhook.received, webhook.times, strict=False)
        if "volatility shock" in body["title"] and (found := re.search("As of (.*?) UTC", body["message"]))
    }


def _with_jumps(mids: np.ndarray) -> np.ndarray:
    """Each of `SHOCKED` jumps at every other bar, up and down in turn."""
    for turn, currency in enumerate(SHOCKED):
        is_up = (np.arange(len(mids)) + turn) // 2 % 2
        sides = [pair.startswith(currency) - pair.endswith(currency) for pair in PAIRS]
        mids = mids * JUMP ** np.outer(is_up, sides)
    return mids


def _scrape_while_viewed(service: Service, count: int) -> list[float]:
    """The seconds of each scrape, while the service is always building another day's page."""

    def scrape() -> float:
        time.sleep(0.05)
        return timed(lambda: service.get("/metrics")).wall

    with ThreadPoolExecutor(1) as scraper:
        scrapes, day = scraper.submit(lambda: [scrape() for _ in range(count)]), "latest"
        while not scrapes.done():
            previous = re.search(r'rel="prev" href="(.*?)"', service.get(f"/day/fx/{day}"))
            day = previous[1] if previous else "latest"
        return scrapes.result()


def _pool_cpu(service: Service) -> float:
    process = psutil.Process(service.process.pid)
    return sum(child.cpu_times().user for child in {*process.children()} - {*fetchers_of(process)})


def _send_quotes(
    site: Installation, topic: str, clock: Clock, mids: np.ndarray, done: threading.Event
) -> float:
    """One quote a message, stamped by the service's clock. Returns how many it sent a second."""
    started, sent = time.monotonic(), 0
    with site.publisher(topic) as publisher:
        while not done.wait(0.01):
            now = clock.now()
            prices = zip(PAIRS, mids[now % DAY // BAR].tolist(), strict=True)
            quotes = [
                (encode({"time": now, "pair": pair, "bid": mid, "ask": mid}), pair) for pair, mid in prices
            ]
            while sent < RATE * (time.monotonic() - started):
                for quote in quotes:
                    publisher.send(*quote)
                sent += len(quotes)
        return sent / (time.monotonic() - started)


def _load_history(corrwatch: Corrwatch) -> pa.Table:
    """Enough for full baselines. Returns the FX bars of `TODAY`, which is left out."""
    first = TODAY - timedelta(420)
    currencies = fx.simulate(first, TODAY, pairs=PAIRS)
    histories = {
        "fx": (currencies, 420),
        "equity": (equity.simulate(first, TODAY), 420),
        "xrp": (xrp.simulate(first, TODAY), 30),
    }
    for market, (simulation, days) in histories.items():
        table = pa.concat_tables(simulation.rows(TODAY - timedelta(back)) for back in range(days, 0, -1))
        pq.write_table(table, corrwatch.folder / "history.parquet")
        corrwatch("backfill", market, "history.parquet")
    return currencies.rows(TODAY)


def _send_weeks_to_embed(site: Installation, topic: str) -> None:
    """Five weeks of 20,000 wallets with long walks, whose 100 embeddings outlast the benchmark."""
    week, rng = payments(20_000, "long"), np.random.default_rng(0)
    with site.publisher(topic) as publisher:
        for back in range(5, 0, -1):
            times = (to_day(TODAY) - 7 * back) * DAY + np.sort(rng.integers(7 * DAY, size=len(week)))
            publisher.send_table(week.append_column("time", [times]), rows_per_message=100)
