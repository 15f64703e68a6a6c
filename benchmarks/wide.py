"""Each command, the page and `/metrics` on a small input, a usual one and ten times that."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Comparison, timed, within
from benchmarks.inputs import INPUTS
from benchmarks.service import Installation, cpu_of, cpu_to_archive, new_site
from benchmarks.table import figure
from corrwatch.archive import Archive
from flows.markets import KINDS, facts_of
from tests.support.product import Corrwatch, Service

QUADRATIC = {"fx: each page once"}
"""Work that is of the square of the width, since it draws every entry of the matrices."""

Cost = tuple[str, float]
"""A piece of work and its CPU-seconds."""


@dataclass(frozen=True)
class Trial:
    """One market at one width."""

    site: Installation
    market: str
    rows: pa.Table
    bad: int
    topic: str
    corrwatch: Corrwatch

    @property
    def has_readings(self) -> bool:
        return self.market != "xrp"


def rows(times_usual: int = 10) -> Iterator[Comparison]:
    with new_site() as site:
        corrwatch = site.install()
        yield within(0.3, "`--help`", timed(lambda: corrwatch("--help"), repeat=5).wall, "s")
        for market, given in INPUTS.items():
            widths = [given.small, given.usual, times_usual * given.usual]
            costs = defaultdict(list)
            for width in widths:
                topic = site.topic()
                trial = Trial(site, market, *given.rows(width), topic, site.install(**{market: topic}))
                for work, cpu in _commands(trial):
                    costs[work].append(cpu)
                with trial.corrwatch.start("run", market) as service:
                    for work, cpu in _pages(trial, service):
                        costs[work].append(cpu)
                    if width == widths[-1]:
                        yield _late_row(trial, service)
                for work, cpu in _through_kafka(trial):
                    costs[work].append(cpu)
            yield from (_growth(f"{market}: {work}", widths, given.unit, cpu) for work, cpu in costs.items())


def _growth(work: str, widths: list[int], unit: str, costs: list[float]) -> Comparison:
    small, usual, large = costs
    times = (widths[2] // widths[1]) ** (2 if work in QUADRATIC else 1)
    note = f"{figure(small)} s for {widths[0]:,} and {figure(usual)} s for {widths[1]:,}"
    return Comparison(
        f"{work}, {widths[2]:,} {unit}", f"{times} usual runs", large, times * usual, 1, note=note
    )


def _commands(trial: Trial) -> Iterator[Cost]:
    corrwatch, market = trial.corrwatch, trial.market
    pq.write_table(trial.rows, corrwatch.folder / "rows.parquet")
    backfill = timed(lambda: corrwatch("backfill", market, "rows.parquet"))
    assert f"{trial.bad:,} rejected" in backfill.answer.stdout, backfill.answer.stdout
    yield "`backfill`", backfill.cpu
    commands = {
        "export": ["export", market],
        "export --facts": ["export", market, "--facts"],
        "check": ["check", market],
        "backup": ["backup", "backup.sqlite3"],
    }
    if trial.has_readings:
        commands["report"] = ["report", market]
    for name, arguments in commands.items():
        yield f"`{name}`", timed(partial(corrwatch, *arguments)).cpu


def _pages(trial: Trial, service: Service) -> Iterator[Cost]:
    service.wait_for(lambda: service.value("broker_up"), "the broker")
    service.get("/runbook")  # The first view loads the plotting library.
    before = cpu_of(service)
    day = [f"/day/{trial.market}/latest"] if trial.has_readings else []
    for path in ("/", f"/history/{trial.market}", *day):
        service.get(path)
    yield "each page once", max(cpu_of(service) - before, 0.01)
    before = cpu_of(service)
    for _ in range(100):
        service.get("/metrics")
    yield "100 scrapes", cpu_of(service) - before


def _through_kafka(trial: Trial) -> Iterator[Cost]:
    market, topic = trial.market, trial.site.topic()
    publisher = trial.site.install(**{market: topic})
    yield (
        "`publish`",
        timed(lambda: publisher("publish", market, trial.corrwatch.folder / "rows.parquet")).cpu,
    )
    # `publish` holds bad rows back, so the service gets its share of them here.
    with trial.site.publisher(topic) as spoiler:
        spoiler.send_table(trial.rows.filter(trial.rows[INPUTS[market].value].to_numpy() < 0))
    for workers in (1, 2):
        corrwatch = trial.site.install(**{market: topic})
        yield (
            f"`run --workers {workers}`",
            cpu_to_archive(corrwatch, market, len(trial.rows), "--workers", workers),
        )


def _late_row(trial: Trial, service: Service) -> Comparison:
    """A correction for the fifth day from the end may have those five measured again, and no others."""
    market = facts_of(KINDS[trial.market])
    value = "price" if trial.market == "fx" else INPUTS[trial.market].value
    with Archive(trial.corrwatch.data_dir) as archive:
        days = archive.market(trial.market).facts.days()
        facts = archive.market(trial.market).facts.read(days[-5], market.reduce)
        late = market.as_rows(facts[-1:])
        # Of two prices for one time the higher wins, and a payment of another amount is another payment.
        higher = (late[value].to_numpy() * 1.001).astype(late[value].to_numpy().dtype)
        before = cpu_of(service)
        with trial.site.publisher(trial.topic) as publisher:
            publisher.send_table(late.drop_columns(value).append_column(value, [higher]))
        service.wait_for(lambda: service.value("measured_periods_total"), "the correction")
        service.wait_for(lambda: service.value("waiting_periods") == 0, "the days after it")
        note = f"of {len(days)} in the largest archive; {figure(cpu_of(service) - before)} CPU s"
        assert (
            higher[0]
            in market.as_rows(archive.market(trial.market).facts.read(days[-5], market.reduce))[
                value
            ].to_numpy()
        )
    measured = service.value("measured_periods_total")
    return Comparison(
        f"{trial.market}: one late row", "its day and those after it", measured, 5, 1, "days", note
    )
