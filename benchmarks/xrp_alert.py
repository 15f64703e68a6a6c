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
from corrwatch.status import MarketStatus
from flows import backfill
from flows.markets import KINDS
from flows.xrp import MARKET

FIRST = date(2020, 1, 6)
FOUND_WITHIN = timedelta(weeks=5)


def armed_readings(
    settings: Settings, weeks: int, seed: int, merger: bool = True
) -> tuple[dict[date, Reading], tuple[Planted, ...]]:
    """Backfill so many simulated weeks. Returns the readings that could have fired, and what was planted."""
    days = [FIRST + timedelta(day) for day in range(7 * weeks)]
    market, stop = simulate(days[0], days[-1], seed=seed, merger=merger), threading.Event()
    with tempfile.TemporaryDirectory() as folder, Archive(Path(folder), writable=True) as archive:
        backfill.load(MARKET, (Rows(market.rows(day), str) for day in days), archive, settings, stop)
        backfill.measure(MARKET, archive, settings, MarketStatus(), stop)
        readings = archive.records.readings(MARKET.name)
    armed = {to_date(one.day): one.reading for one in readings if one.reading.scores[RHO_DROP].threshold}
    return armed, market.planted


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
            yield "calm reading, false alert" if reading.alerts else "calm reading, no alert"


def main(seeds: int = 4, weeks: int = 58, members: int = 3, step_days: int = 7, merger: bool = True) -> None:
    settings = settings_from(KINDS, xrp={"members": members, "step_days": step_days})
    counts = Counter(
        one for seed in range(seeds) for one in outcomes(*armed_readings(settings, weeks, seed, merger))
    )
    for outcome, count in sorted(counts.items()):
        print(f"{count:5}  {outcome}")


if __name__ == "__main__":
    typer.run(main)
