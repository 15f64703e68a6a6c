"""`brief`, the pages and the API on thirty years of 500 stocks, with a book of 30 of them."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.harness import Comparison, timed, within
from benchmarks.inputs import equity_closes
from benchmarks.table import figure
from connectors.kafka.embedded import embedded_broker
from tests.support.product import Corrwatch

ADDRESSES = (
    *("/", "/alerts", "/runbook", "/metrics", "/api/v1/watches", "/api/v1/alerts"),
    *(
        path.format(watch)
        for watch in ("equity", "book")
        for path in ("/watch/{}", "/history/{}", "/day/{}/latest", "/api/v1/watches/{}/readings")
    ),
    "/api/v1/watches/book/readings?format=csv",
)


def rows(years: int = 30, symbols: int = 500) -> Iterator[Comparison]:
    size = f"{years} years of {symbols} stocks"
    with TemporaryDirectory() as folder, embedded_broker(["equity.ticks"]) as broker:
        # Short fits give models of the same size, and only spare time in filling the archive.
        settings = {"equity__fit_years": 2, "watches__book__market": "equity"}
        corrwatch = Corrwatch(
            Path(folder), kafka__brokers=broker, watches__book__weights="book.csv", **settings
        )
        held = "".join(f"S{number:04},{1 / 30}\n" for number in range(30))
        Path(folder, "book.csv").write_text(f"symbol,weight\n{held}")
        pq.write_table(equity_closes(symbols, 252 * years), Path(folder, "closes.parquet"))
        corrwatch("backfill", "equity", "closes.parquet")
        yield _brief(corrwatch, size)
        yield _addresses(corrwatch, size)


def _brief(corrwatch: Corrwatch, size: str) -> Comparison:
    """On a day with an alert up, since it then also looks for similar days."""
    notices = corrwatch.export("alerts")
    days = [
        {one["time"][:10] for one in notices if one["watch"] == watch and one["severity"] != "info"}
        for watch in ("equity", "book")
    ]
    brief = timed(partial(corrwatch, "brief", "--date", max(days[0] & days[1])), repeat=3)
    assert brief.answer.stdout.count("most similar days") == len(days), brief.answer.stdout
    return within(1, f"`brief`, {size}", brief.wall, "s", "with alerts up for both watches")


def _addresses(corrwatch: Corrwatch, size: str) -> Comparison:
    cold, warm = {}, {}
    with corrwatch.start("run", "equity") as service:
        service.wait_for(lambda: service.value("broker_up"), "the broker")
        for path in ADDRESSES:
            cold[path], *later = (timed(partial(service.get, path)).wall for _ in range(4))
            warm[path] = sorted(later)[1]
            print(f"{path}: {cold[path]:.3f} s at first, then {warm[path]:.3f} s", file=sys.stderr)
    slowest = max(warm, key=warm.__getitem__)
    note = f"`{slowest}`; {figure(max(cold.values()))} s for the slowest first view"
    return within(0.3, f"The slowest warm page or API address, {size}", warm[slowest], "s", note)
