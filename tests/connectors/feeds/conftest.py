import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
import yfinance
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from yfinance.data import YfData
from yfinance.exceptions import YFRateLimitError

from connectors.feeds import runner
from connectors.feeds.history import HistoryLoader
from connectors.feeds.publisher import CheckpointedPublisher
from connectors.feeds.retries import Retries
from corrwatch.feed_sources import make_feed
from corrwatch.settings.feeds import FeedSettings
from tests.connectors.feeds.equity_vendors import SYMBOLS, YahooServer
from tests.connectors.feeds.fx_vendors import PAIRS
from tests.support.product import Corrwatch
from tests.support.servers import wait_until


class Rig:
    """A feed between a stand-in for its vendor and a fresh topic."""

    def __init__(self, vendor, broker, topic, folder):
        self.vendor, self.topic, self.folder = vendor, topic, folder
        self.since = vendor.clock()
        self.kafka = {"bootstrap.servers": broker.address}
        self.instruments = {"pair": PAIRS, "symbol": SYMBOLS}
        self.messages = []
        self.consumer = Consumer(self.kafka | {"group.id": "rig", "log_level": 0, "fetch.wait.max.ms": 20})
        self.consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in range(4)])
        self._running = None

    def settings(self, timeout_seconds=0.3, **changes):
        table = self.vendor.settings() | {
            "history_days": self.vendor.history_days,
            "requests_per_second": 500,
        }
        files = {}
        for column, names in self.instruments.items():
            files[f"{column}s_file"] = path = self.folder / f"{column}s.csv"
            path.write_text("\n".join([column, *names]))
        return {
            self.vendor.name: table | changes,
            "timeout_seconds": timeout_seconds,
            "retry_seconds": 0.005,
            **files,
        }

    def feed(self, **changes):
        feed = make_feed(self.vendor.name, FeedSettings(**self.settings(**changes)), self.vendor.clock)
        feed.poll_seconds = 0.05
        return feed

    @contextmanager
    def running(self, reload=False, **changes):
        feed = self.feed(**changes)
        with (
            CheckpointedPublisher(self.kafka, self.topic, feed, reload=reload) as publisher,
            ThreadPoolExecutor() as pool,
        ):
            running = runner.FeedRunner(feed, publisher, retry_seconds=0.005)
            self._running = pool.submit(running.run)
            try:
                yield publisher
            finally:
                running.stop.set()
                finished, self._running = self._running, None
                finished.result()

    def fill(self, reload=False, **changes):
        """A whole run with one round of history and no stream. Returns the number of rows."""
        feed = self.feed(**changes)
        with CheckpointedPublisher(self.kafka, self.topic, feed, reload=reload) as publisher:
            return HistoryLoader(feed, publisher, Retries(feed, 0.005, threading.Event())).fill()

    def wait_for(self, condition):
        """Also ends, with its error, if the feed does."""
        wait_until(lambda: (self._running and self._running.done()) or condition(), interval=0.1)

    def facts(self):
        """The topic so far, as the service's decoder reads it."""
        while batch := self.consumer.consume(10_000, 0.05):
            self.messages += [message.value() for message in batch]
            if len(batch) < 10_000:
                break
        market = import_module(f"connectors.decoding.{self.vendor.kind}")
        decoded = market.decode(market.reader().read(self.messages, str), now=time.time_ns())
        assert not decoded.tally.samples
        return decoded.facts

    def lacking(self, facts=None):
        found = self.vendor.found(self.facts() if facts is None else facts)
        return {key for key, value in self.vendor.expected(self.since).items() if found.get(key) != value}

    def wait_for_everything(self):
        self.wait_for(lambda: not self.lacking())


def divert_yfinance(vendor, monkeypatch):
    """All of yfinance runs, but for the method that fetches Yahoo's cookie and sends each request."""

    def request(_, url, request_method, *, timeout, params=None, **__):
        response = request_method(vendor.url + urlsplit(url).path, params=dict(params), timeout=timeout)
        if response.status_code == 429:
            raise YFRateLimitError
        return response

    monkeypatch.setattr(YfData, "_make_request", request)
    monkeypatch.setattr(yfinance.cache, "get_tz_cache", lambda: Mock(lookup=lambda _: None))  # Not on disk.
    YfData.cache_get.cache_clear()


@pytest.fixture
def rig(servers, broker, topic, tmp_path, monkeypatch):
    """`rig(vendor)` starts the stand-in. No feed is ever given a real vendor's address."""
    monkeypatch.setattr(YfData, "_make_request", None)
    monkeypatch.setattr(runner, "COMMIT_SECONDS", 0.05)
    rigs = []

    def start(vendor, on=None):
        if isinstance(vendor, YahooServer):
            divert_yfinance(vendor, monkeypatch)
        name = topic()
        if on:
            on.create_topic(name)
        rigs.append(Rig(servers(vendor), on or broker, name, tmp_path))
        return rigs[-1]

    yield start
    for used in rigs:
        used.consumer.close()


@pytest.fixture
def command(broker, servers, tmp_path_factory):
    """`command(*arguments, **settings)` starts corrwatch in a folder of its own."""

    def start(*arguments, **settings):
        settings = {"kafka__brokers": broker.address, **settings}
        return servers(Corrwatch(tmp_path_factory.mktemp("corrwatch"), **settings).start(*arguments))

    return start
