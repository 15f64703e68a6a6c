"""The kinds' own gauges, for each watch."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from msgspec import structs
from prometheus_client import Metric

from corrwatch.archive.records import Dated
from corrwatch.clock import DAY, SECOND, to_day
from corrwatch.markets.presentation import Gauge
from corrwatch.metrics.family import Row, family
from corrwatch.records import Reading
from corrwatch.settings.watches import Watch
from corrwatch.view import Current


def reading_families(watches: Mapping[str, Watch], current: Mapping[str, Current]) -> Iterator[Metric]:
    for kind in dict.fromkeys(watch.kind for watch in watches.values()):
        shown = {
            name: structs.replace(now.latest.reading if now.latest else Reading(), live=now.live)
            for name, now in current.items()
            if watches[name].kind == kind
        }
        yield from gauge_families(kind.name, kind.presentation.gauges, shown)
    yield timestamp_family({(watches[name].market.name, name): now.latest for name, now in current.items()})


def gauge_families(kind: str, gauges: Sequence[Gauge], readings: Mapping[str, Reading]) -> Iterator[Metric]:
    """`readings` are by watch."""
    for gauge in gauges:
        rows: list[Row] = [(watch, *row) for watch, one in readings.items() for row in _rows(gauge, one)]
        yield family(f"{kind}_{gauge.suffix or gauge.key}", gauge.help, f"watch {gauge.label or ''}", rows)


def timestamp_family(latest: Mapping[tuple[str, str], Dated | None]) -> Metric:
    """`latest` is by market and watch."""
    rows = [(*owner, day.until / SECOND) for owner, day in latest.items() if day]
    return family(
        "reading_timestamp_seconds", "The end of the day of the latest reading.", "market watch", rows
    )


def _rows(gauge: Gauge, reading: Reading) -> list[Row]:
    if gauge.label:
        return list(reading.series.get(gauge.key, {}).items())
    value = reading.live.get(gauge.key, reading.values.get(gauge.key))
    return [(to_day(date.fromisoformat(value)) * DAY / SECOND if isinstance(value, str) else value,)]
