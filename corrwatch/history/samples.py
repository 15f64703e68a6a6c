"""The archive's readings as the samples that Prometheus would have scraped, one a day."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from prometheus_client import Metric

from corrwatch.archive import Archive
from corrwatch.clock import DAY, HOUR, SECOND
from corrwatch.history.store import Point
from corrwatch.market_info import MarketInfo
from corrwatch.metrics.alerts import score_families
from corrwatch.metrics.family import family
from corrwatch.metrics.readings import gauge_families, timestamp_family

# A block that reaches into Prometheus's last three hours makes its next restart drop scraped samples.
MARGIN = 3 * HOUR
# A reading is repeated daily until the next, over weekends and a weekly step. A longer gap stays a gap.
HOLD = 7 * DAY


def past_samples(archive: Archive, markets: Iterable[MarketInfo], now: int) -> set[Point]:
    end = now - MARGIN
    samples = {sample for info in markets for sample in _readings(archive, info, end)}
    for logged in archive.alerts.between():
        alert = logged.alert
        if logged.day is not None and logged.status != "retracted" and alert.time < end:
            row = logged.market, alert.name, alert.time / SECOND
            event = family("alert_event_timestamp_seconds", "", "market alert", [row])
            samples.update(_stamped([event], [alert.time]))
    return samples


def _readings(archive: Archive, info: MarketInfo, end: int) -> Iterator[Point]:
    # Labelled gauges are rankings of the present, and would each add a series for every name that ever led.
    info = replace(info, gauges=tuple(gauge for gauge in info.gauges if not gauge.label))
    days = archive.records.readings(info.name)
    for day, following in zip_longest(days, days[1:]):
        families = [
            *gauge_families(info, day.reading, {}),
            *score_families({(info.name, alert): score for alert, score in day.reading.scores.items()}),
            timestamp_family({info.name: day}),
        ]
        last = min(end, day.until + HOLD, following.until if following else end)
        yield from _stamped(families, range(day.until, last, DAY))


def _stamped(families: Iterable[Metric], times: Iterable[int]) -> Iterator[Point]:
    seconds = [time // SECOND for time in times if time >= 0]  # promtool drops what lies before 1970.
    for metric in families:
        for sample in metric.samples:
            labels = tuple(sorted(sample.labels.items()))
            yield from (Point(sample.name, labels, second, float(sample.value)) for second in seconds)
