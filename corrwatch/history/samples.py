"""The archive's readings as the samples that Prometheus would have scraped, one a day."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from msgspec import structs
from prometheus_client import Metric

from corrwatch.archive import Archive
from corrwatch.clock import DAY, HOUR, SECOND
from corrwatch.history.store import Point
from corrwatch.metrics.alerts import ALERT_LABELS, score_families
from corrwatch.metrics.family import family
from corrwatch.metrics.operations import watch_family
from corrwatch.metrics.readings import gauge_families, timestamp_family
from corrwatch.settings.watches import Watch

# A block that reaches into Prometheus's last three hours makes its next restart drop scraped samples.
MARGIN = 3 * HOUR
# A reading is repeated daily until the next, over weekends and a weekly step. A longer gap stays a gap.
HOLD = 7 * DAY


def past_samples(archive: Archive, watch: Watch, now: int) -> set[Point]:
    end = now - MARGIN
    return {*_readings(archive, watch, end), *_alerts(archive, watch, end)}


def _alerts(archive: Archive, watch: Watch, end: int) -> Iterator[Point]:
    for logged in archive.watch(watch.name).alerts.between():
        alert = logged.alert
        if logged.status != "retracted" and alert.time < end:
            row = logged.market, watch.name, alert.name, alert.time / SECOND
            event = family("alert_event_timestamp_seconds", "", ALERT_LABELS, [row])
            yield from _stamped([event], [alert.time])


def _readings(archive: Archive, watch: Watch, end: int) -> Iterator[Point]:
    # Labelled gauges are rankings of the present, and would each add a series for every name that ever led.
    gauges = [gauge for gauge in watch.kind.presentation.gauges if not gauge.label]
    days, owner = archive.watch(watch.name).records.readings(), (watch.market.name, watch.name)
    for day, following in zip_longest(days, days[1:]):
        families = [
            *gauge_families(watch.kind.name, gauges, {watch.name: structs.replace(day.reading, live={})}),
            *score_families({(*owner, alert): score for alert, score in day.reading.scores.items()}),
            timestamp_family({owner: day}),
            watch_family([watch]),
        ]
        last = min(end, day.until + HOLD, following.until if following else end)
        yield from _stamped(families, range(day.until, last, DAY))


def _stamped(families: Iterable[Metric], times: Iterable[int]) -> Iterator[Point]:
    seconds = [time // SECOND for time in times if time >= 0]  # promtool drops what lies before 1970.
    for metric in families:
        for sample in metric.samples:
            labels = tuple(sorted(sample.labels.items()))
            yield from (Point(sample.name, labels, second, float(sample.value)) for second in seconds)
