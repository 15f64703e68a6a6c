from collections import Counter
from datetime import date, timedelta

import pyarrow as pa
import pytest

from connectors.rows import Rows
from connectors.simulator.xrp import simulate
from corrwatch.archive import Archive
from corrwatch.clock import DAY
from corrwatch.settings.loading import settings_from
from flows.kind import Context, Period
from flows.markets import KINDS
from flows.xrp import MARKET

QUICK = {"step_days": 7, "members": 2, "dimensions": 8, "rounds": 3, "walk_length": 20}


class Bench:
    """An archive and the XRP monitor, with a pool that runs in this process and counts its jobs."""

    monday = date(2024, 1, 1)

    def __init__(self, archive):
        self.archive, self.jobs, self.jobs_until_crash = archive, Counter(), -1
        self.configure()

    def configure(self, **changes):
        self.settings = settings_from(KINDS, xrp=QUICK | changes)

    def simulated(self, days):
        market = simulate(self.monday, self.monday + timedelta(days))
        return pa.concat_tables(market.rows(self.monday + timedelta(day)) for day in range(days))

    def add(self, rows):
        facts = MARKET.decode(Rows(rows, str), self.settings, 2**62).facts
        for day in set(facts["day"].to_pylist()):
            self.archive.market("xrp").facts.add(
                day, facts.filter(facts["day"].to_numpy() == day), MARKET.reduce
            )

    def measure(self, days=None):
        """Measure as a service that has just started would, and return the days that have a reading."""
        self.jobs.clear()
        monitor = MARKET.monitor(Context(self.settings, self.archive, self))
        for day in days or self.archive.market("xrp").facts.days():
            facts = self.archive.market("xrp").facts.read(day, MARKET.reduce)
            earlier = self.archive.watch("xrp").records.before(day, monitor.memory)
            self.archive.watch("xrp").records.put(
                monitor.measure(Period(day, (day + 1) * DAY, True), facts, earlier)
            )
        return self.archive.watch("xrp").records.readings()

    def map(self, work, jobs):
        for job in jobs:
            if self.jobs.total() == self.jobs_until_crash:
                raise KeyboardInterrupt
            self.jobs[type(job).__name__] += 1
            yield work(job)


@pytest.fixture
def bench(tmp_path):
    with Archive(tmp_path / "data", writable=True) as archive:
        yield Bench(archive)


@pytest.fixture
def other_bench(tmp_path):
    with Archive(tmp_path / "other", writable=True) as archive:
        yield Bench(archive)
