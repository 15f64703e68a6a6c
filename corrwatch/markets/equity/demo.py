"""Stocks in the demo: the whole market, and a book in two of its sectors."""

import csv
from pathlib import Path

from connectors.simulator.equity import SECTORS, simulate
from corrwatch.markets.demo import Demo


def _settings(folder: Path) -> dict[str, Path]:
    sectors = folder / "sectors.csv"
    with sectors.open("w", newline="") as file:
        csv.writer(file).writerows([("symbol", "sector"), *SECTORS.items()])
    return {"sectors": sectors}


_BOOK = [symbol for symbol, sector in SECTORS.items() if sector in ("Energy", "Financials")]

DEMO = Demo(
    simulate,
    first_day=lambda start: start.replace(year=start.year - 2),
    settings=_settings,
    watches={"book": {"positions": dict.fromkeys(_BOOK, 1 / len(_BOOK)), "states": 3}},
)
