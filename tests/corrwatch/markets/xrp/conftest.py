from collections import Counter
from datetime import date, timedelta

import pyarrow as pa
import pytest

from connectors.rows import Rows
from connectors.simulator.xrp import simulate
from corrwatch.archive import Archive
from corrwatch.clock import DAY
from corrwatch.markets.xrp.monitor import XrpMonitor
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.records import DayFacts, Period
from flows.xrp import FACTS

QUICK = {"step_days": 7, "members": 2, "dimensions": 8, "rounds": 3, "walk_length": 20}


class Bench:
    """A watch's archive and the XRP monitor, with a pool that runs in this process and counts its jobs."""

    monday = date(2024, 1, 1)

    def __init__(self, archive):
        self.folder, self.archive = archive.database.path.parent, archive.watch("xrp")
        self.jobs, self.jobs_until_crash = Counter(), -1
        self.configure()

    def configure(self, **changes):
        self.settings = XrpSettings(**QUICK | changes)

    def simulated(self, days):
        market = simulate(self.monday, self.monday + timedelta(days))
        return pa.concat_tables(market.rows(self.monday + timedelta(day)) for day in range(days))

    def add(self, rows):
        facts = FACTS.decode(Rows(rows, str), self.settings, 2**62).facts
        for day in set(facts["day"].to_pylist()):
            self.archive.facts.add(day, facts.filter(facts["day"].to_numpy() == day), FACTS.reduce)

    def measure(self, days=None):
        """Measure as a service that has just started would, and return the days that have a reading."""
        self.jobs.clear()
        monitor = XrpMonitor(self.settings, self.archive, self.map)
        for day in days or self.archive.facts.days():
            facts = self.archive.facts.read(day, FACTS.reduce)
            earlier = self.archive.records.before(day, monitor.memory)
            value = DayFacts(Period(day, (day + 1) * DAY, True), facts)
            for step in ("payments", "embeddings", "regular_nodes", "tensor", "episodes"):
                value = getattr(monitor, step)(value, earlier)
            self.archive.records.put(value)
        return self.archive.records.readings()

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
