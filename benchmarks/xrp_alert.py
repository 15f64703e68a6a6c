"""The rate and delay of `xrp_rho_drop` on the simulator, through the real flows."""

import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import typer

from connectors.rows import Rows
from connectors.simulator import Planted
from connectors.simulator.xrp import BROKEN, simulate
from corrwatch.archive import Archive
from corrwatch.clock import to_date
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.records import Reading
from corrwatch.settings.loading import settings_from
from corrwatch.settings.service import Settings
from corrwatch.status import MarketStatus
from flows import backfill
from flows.markets import KINDS

FIRST = date(2020, 1, 6)
FOUND_WITHIN = timedelta(weeks=5)


def armed_readings(
    settings: Settings, weeks: int, seed: int
) -> tuple[dict[date, Reading], tuple[Planted, ...]]:
    """Backfill so many simulated weeks. Returns the readings that could have fired, and what was planted."""
    days = [FIRST + timedelta(day) for day in range(7 * weeks)]
    simulation = simulate(days[0], days[-1], seed=seed)
    market, stop = settings.market("xrp"), threading.Event()
    with tempfile.TemporaryDirectory() as folder, Archive(Path(folder), writable=True) as archive:
        backfill.load(market, (Rows(simulation.rows(day), str) for day in days), archive, settings, stop)
        backfill.measure(market, archive, settings, MarketStatus(), stop)
        readings = archive.watch(market.name).records.readings()
    armed = {to_date(one.day): one.reading for one in readings if one.reading.scores[RHO_DROP].threshold}
    return armed, simulation.planted


def outcomes(readings: dict[date, Reading], planted: tuple[Planted, ...]) -> Iterator[str]:
    """What became of each planted event, and of each reading that no event touches."""
    for event in planted:
        fired = [
            day for day, one in readings.items() if one.alerts and event.day <= day < event.day + FOUND_WITHIN
        ]
        if not fired:
            yield "event missed"
            continue
        yield f"event found after {(fired[0] - event.day).days + 1:2} days"
        for driver in readings[fired[0]].alerts[0].drivers:
            yield "driver right" if driver.name in event.drivers else "driver wrong"
    for day, reading in readings.items():
        if not any(event.day <= day < event.day + BROKEN + FOUND_WITHIN for event in planted):
            opens = any(alert.episode == alert.time for alert in reading.alerts)
            yield "calm reading, opens an episode" if opens else "calm reading, opens none"


def main(seeds: int = 4, first_seed: int = 0, weeks: int = 58, members: int = 3, step_days: int = 7) -> None:
    settings = settings_from(KINDS, xrp={"members": members, "step_days": step_days}, pool_processes=1)
    counts = Counter(
        one
        for seed in range(first_seed, first_seed + seeds)
        for one in outcomes(*armed_readings(settings, weeks, seed))
    )
    for outcome, count in sorted(counts.items()):
        print(f"{count:5}  {outcome}")


if __name__ == "__main__":
    typer.run(main)
