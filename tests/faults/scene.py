"""An installation with topics of its own, and the measure that every fault is held to."""

import time
from collections import Counter
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import psutil

from connectors.kafka.producer import Publisher
from corrwatch.archive import Archive
from tests.support.product import COMMAND, Corrwatch, crashed
from tests.support.servers import wait_until
from tests.support.simulated import QUICK_ENVIRONMENT, results, rows_of


class Scene:
    def __init__(self, folder, broker, topics, **settings):
        self.broker, self.topics, self.sent = broker, topics, Counter()
        named = {f"{market}__native_topic": topic for market, topic in topics.items()}
        defaults = {"kafka__brokers": broker.address, "pool_processes": 1, **named, **QUICK_ENVIRONMENT}
        self.corrwatch = Corrwatch(folder, **defaults | settings)
        self.data_dir, self.command = self.corrwatch.data_dir, COMMAND

    def send(self, market, table):
        scattering = {"bootstrap.servers": self.broker.address, "sticky.partitioning.linger.ms": "0"}
        with Publisher(scattering, self.topics[market]) as publisher:
            publisher.send_table(table, rows_per_message=50)
        self.sent[market] += len(table)

    def run(self, *options):
        with patch("tests.support.product.COMMAND", self.command):
            return self.corrwatch.start("run", *self.topics, *options)

    def refusal(self, *arguments):
        """The one line with which a command stops."""
        done = self.corrwatch(*arguments, check=False)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr.splitlines()[-1]

    def read_all(self, service):
        for market, rows in self.sent.items():
            service.wait_for(
                lambda: (service.value("rows_total", market=market) or 0) >= rows,  # noqa: B023
                f"{rows} {market} rows",
                timeout=90,
            )

    def settle(self, service):
        for market, rows in self.sent.items():
            service.wait_until_measured(market, rows, time.time() - 60)

    def assert_undisturbed(self, reference):
        """Each row was counted once, and the results are those of a run without faults."""
        for market, rows in self.sent.items():
            with Archive(self.data_dir) as archive:
                assert archive.market(market).intake.tally().total() == rows
            assert results(self.data_dir, market) == results(reference(market), market)


def parts_of(market, count):
    """The market's rows in order, cut anywhere."""
    rows = rows_of(market)
    edges = np.linspace(0, len(rows), count + 1).astype(int)
    return [rows[start:stop] for start, stop in pairwise(edges)]


def last_words(service):
    """The line with which a service stops by itself."""
    assert service.process.wait(90) == 1, service.log
    assert not crashed(service.log), service.log
    return service.log.splitlines()[-1]


def pool_of(service):
    children = psutil.Process(service.process.pid).children()
    return [child for child in children if is_alive(child) and "--multiprocessing-fork" in child.cmdline()]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill(service):
    """kill -9, and see that no child outlives it."""
    assert service.process.poll() is None, service.log
    children = psutil.Process(service.process.pid).children(recursive=True)
    service.process.kill()
    service.process.wait()
    wait_until(lambda: not any(map(is_alive, children)), 30, "the children to end")
