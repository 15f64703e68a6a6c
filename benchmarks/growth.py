"""Each command and address on a usual input and on ten times that, with start-up taken off.

Start-up is the same work on a small input. The table gets the worst case of each row, and the log all.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pyarrow.parquet as pq

from benchmarks.harness import Comparison, timed
from benchmarks.inputs import INPUTS
from benchmarks.table import figure
from connectors.kafka.embedded import embedded_broker
from connectors.kafka.producer import Publisher
from corrwatch.archive import Archive
from flows.markets import KINDS, facts_of
from tests.support.product import Corrwatch, Service
from tests.support.servers import wait_until

NOISE = 0.05
"""CPU-seconds by which two starts differ. A usual run is taken to cost at least this."""
TARGET = 0.7
"""Sorting and caches may cost the larger input this much of its speed."""
RECENT_DAYS = 5

Cost = tuple[str, float]
"""A piece of work and its CPU-seconds."""


@dataclass(frozen=True)
class Trial:
    """One market at one size."""

    market: str
    size: int
    corrwatch: Corrwatch

    @property
    def has_readings(self) -> bool:
        return self.market != "xrp"


def rows(times_usual: int = 10) -> Iterator[Comparison]:
    grown, recent, oldest = [], [], []
    for market, given in INPUTS.items():
        sizes, topic = (given.small, given.usual, times_usual * given.usual), _topic(market)
        with TemporaryDirectory() as folder, embedded_broker([topic]) as broker:
            trials = [
                Trial(market, size, Corrwatch(Path(folder, str(size)), kafka__brokers=broker))
                for size in sizes
            ]
            small, usual, large = (dict([*_commands(trial), *_addresses(trial)]) for trial in trials)
            with trials[-1].corrwatch.start("run", market) as service:
                days, _ = _late_row(trials[-1], service, -RECENT_DAYS)
                measured, cpu = _late_row(trials[-1], service, 0)

        of = f"{market}, {sizes[-1]:,} {given.unit}"
        for work, start in small.items():
            print(f"{of}: {work}: {start:.2f}, {usual[work]:.2f}, {large[work]:.2f} CPU s", file=sys.stderr)
            linear = (sizes[2] - sizes[0]) / (sizes[1] - sizes[0]) * max(usual[work] - start, NOISE)
            grown.append(
                Comparison(
                    *(f"The work that grows most, at {times_usual} times its input", "linear growth"),
                    *(max(large[work] - start, NOISE), linear, TARGET),
                    note=f"{work}; {of}",
                )
            )
        work = "One late row for the fifth day from the end"
        recent.append(Comparison(work, "that day and those after it", days, RECENT_DAYS, 1, "days", of))
        work, again = "One late row for the oldest day", large["`backfill`"] - small["`backfill`"]
        oldest.append(Comparison(work, "loading all anew", cpu, again, 1, note=f"{of}; {measured} days"))
        print(f"{of}: late rows: {days} days; {measured} days, {figure(cpu)} CPU s", file=sys.stderr)
    yield from (min(found, key=attrgetter("ratio")) for found in (grown, recent, oldest))


def _topic(market: str) -> str:
    return str(KINDS[market].settings.model_fields["native_topic"].default)


def _commands(trial: Trial) -> Iterator[Cost]:
    corrwatch, market = trial.corrwatch, trial.market
    table, bad = INPUTS[market].rows(trial.size)
    pq.write_table(table, corrwatch.folder / "rows.parquet")
    backfill = timed(lambda: corrwatch("backfill", market, "rows.parquet"))
    assert f"{bad:,} rejected" in backfill.answer.stdout, backfill.answer.stdout
    yield "`backfill`", backfill.cpu
    commands = {
        "backfill --dry-run": ["backfill", market, "rows.parquet", "--dry-run"],
        "export --facts": ["export", market, "--facts", "--output", "facts.parquet"],
        "check": ["check", market],
        "backup": ["backup", "backup.sqlite3"],
    }
    if trial.has_readings:
        name = table[facts_of(KINDS[market]).instrument][0].as_py()
        commands |= {
            "export": ["export", market],
            "brief": ["brief"],
            "report": ["report", market],
            "backtest": ["backtest", market],
            "remove": ["remove", market, "--symbol", name],
            "undo": ["undo", 2],
            "rename": ["rename", market, name, f"{name[:-3]}SEK"],  # A new name for a pair or a stock.
            "export alerts": ["export", "alerts"],
            "export changes": ["export", "changes"],
            "mute": ["mute", market, "--for", "2h"],
        }
    for work, arguments in commands.items():
        yield f"`{work}`", timed(partial(corrwatch, *arguments)).cpu
    yield "`publish`", _publish(trial)


def _publish(trial: Trial) -> float:
    """To a broker of its own, so that the service does not get the rows again."""
    with embedded_broker([_topic(trial.market)]) as broker:
        corrwatch = Corrwatch(trial.corrwatch.folder, kafka__brokers=broker)
        return timed(lambda: corrwatch("publish", trial.market, "rows.parquet")).cpu


def _addresses(trial: Trial) -> Iterator[Cost]:
    market = trial.market
    paths = ["/", f"/watch/{market}", f"/history/{market}", f"/day/{market}/latest", "/alerts", "/metrics"]
    paths += ["/api/v1/watches", f"/api/v1/watches/{market}/readings", "/api/v1/alerts"]
    with trial.corrwatch.start("run", market) as service:
        service.wait_for(lambda: service.value("broker_up"), "the broker")
        service.get("/runbook")  # The first view loads the plotting library.
        for path in paths:
            before = _cpu_with_pool(service)
            service.get(path)
            yield f"`{path}`", _cpu_with_pool(service) - before


def _late_row(trial: Trial, service: Service, place: int) -> tuple[int, float]:
    """Correct the day at this place in the archive. Returns the days measured again, and the CPU-seconds."""
    market = facts_of(KINDS[trial.market])
    value = "price" if trial.market == "fx" else INPUTS[trial.market].value
    service.wait_for(lambda: service.value("broker_up"), "the broker")
    with Archive(trial.corrwatch.data_dir) as archive:
        facts, worklist = archive.market(trial.market).facts, archive.watch(trial.market).worklist
        day = facts.days()[place]
        late = market.as_rows(facts.read(day, market.reduce)[-1:])
        # Of two prices for one time the higher wins, and a payment of another amount is another payment.
        higher = (late[value].to_numpy() * 1.001).astype(late[value].to_numpy().dtype)
        days, cpu, stored = service.value("measured_periods_total"), _cpu_with_pool(service), facts.versions()
        brokers = {"bootstrap.servers": trial.corrwatch.settings["kafka__brokers"]}
        with Publisher(brokers, _topic(trial.market)) as publisher:
            publisher.send_table(late.drop_columns(value).append_column(value, [higher]))
        # Asked of the archive, since scrapes would add to what is being timed.
        wait_until(lambda: facts.versions() != stored and not worklist.waiting(), 600, "the correction")
        cpu = _cpu_with_pool(service) - cpu
        assert higher[0] in market.as_rows(facts.read(day, market.reduce))[value].to_numpy()
    return round(service.value("measured_periods_total") - days), cpu


def _cpu_with_pool(service: Service) -> float:
    process = psutil.Process(service.process.pid)
    return float(sum(sum(one.cpu_times()[:4]) for one in (process, *process.children())))
