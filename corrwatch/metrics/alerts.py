"""Alerts as gauges, so that a rule is a one-line test and a notification can name values and drivers."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from prometheus_client import Metric

from corrwatch.alerts.catalogue import SERVICE
from corrwatch.clock import SECOND, iso, to_date
from corrwatch.metrics.family import Row, family
from corrwatch.records import MOST_DRIVERS, Alert, Driver, Score
from corrwatch.settings.service import Settings
from corrwatch.view import Active, Current, ServiceView

ALERT_LABELS = "market watch alert"
Key = tuple[str, str, str]
"""The values of those labels."""

_OF_RAISED: tuple[tuple[str, str, Callable[[Alert], float]], ...] = (
    ("alert_raised_value", "The score that raised an alert that is up.", lambda alert: alert.value),
    ("alert_raised_threshold", "The threshold that it passed.", lambda alert: alert.threshold),
    ("alert_event_timestamp_seconds", "The end of the period that raised it.", lambda a: a.time / SECOND),
)


def alert_families(view: ServiceView, current: Mapping[str, Current]) -> Iterator[Metric]:
    settings, notices = view.settings, view.notices()
    active = {_key(up): up for up in notices}
    yield family(
        "alert_active",
        "1 while the alert is up, which is for its whole episode, else 0.",
        f"{ALERT_LABELS} severity",
        [
            (*key, active[key].severity, 1) if key in active else (*key, severity, 0)
            for key in _keys(settings)
            if (severity := settings.severity(*key[1:]))
        ],
    )
    since = time.time_ns() - round(settings.alerts.hold_seconds * SECOND)
    yield family(
        "alert_notice",
        "1 for `alerts.hold_seconds` after an episode opens or escalates. `notice` is its event time, "
        "and `day` its day on the page.",
        f"{ALERT_LABELS} severity notice day summary",
        _notice_rows(notices, since),
    )

    markets = {name: watch.market.name for name, watch in settings.watches.items()} | {SERVICE: SERVICE}
    scores = {
        (markets[name], name, alert): score
        for name, now in current.items()
        for alert, score in now.scores.items()
    }
    yield from score_families(
        scores | {(markets[key[0]], *key): one for key, one in view.checks.copy().items()}
    )
    yield _drivers(
        "score_driver", "What moves an alert's score most now.", {k: s.drivers for k, s in scores.items()}
    )

    raised = {key: up.logged.alert for key, up in active.items()}
    for name, help, value in _OF_RAISED:
        yield family(name, help, ALERT_LABELS, [(*key, value(alert)) for key, alert in raised.items()])
    yield _drivers(
        "alert_driver", "What drove an alert that is up.", {k: a.drivers for k, a in raised.items()}
    )
    said = [(*key, alert.summary, 1) for key, alert in raised.items()]
    yield family("alert_sentence", "The sentence of an alert that is up.", f"{ALERT_LABELS} summary", said)
    news = [(*key, alert.news, 1) for key, alert in raised.items() if alert.news]
    yield family(
        "alert_news", "The scheduled event behind an alert that is up.", f"{ALERT_LABELS} event", news
    )


def score_families(scores: Mapping[Key, Score]) -> Iterator[Metric]:
    values = [(*key, score.value) for key, score in scores.items()]
    yield family("alert_score", "The number that an alert's rule judges.", ALERT_LABELS, values)
    thresholds = [(*key, score.threshold) for key, score in scores.items()]
    yield family(
        "alert_threshold", "An alert's threshold; absent until it is armed.", ALERT_LABELS, thresholds
    )


def _notice_rows(notices: Sequence[Active], since: float) -> Iterator[Row]:
    for up in notices:
        alert, day = up.logged.alert, up.logged.day
        if day is not None and (up.logged.raised_at or 0) > since:
            yield *_key(up), up.severity, iso(alert.time), str(to_date(day)), alert.summary, 1


def _key(up: Active) -> Key:
    return up.logged.market, up.logged.watch, up.entry.name


def _keys(settings: Settings) -> Iterator[Key]:
    for entry in settings.catalogue.values():
        if entry.scope == "service" and entry.name != "service_down":
            yield SERVICE, SERVICE, entry.name
        for watch in settings.watches.values():
            if entry.applies_to(watch.kind.name) or (entry.scope == "market" and watch.is_default):
                yield watch.market.name, watch.name, entry.name


def _drivers(name: str, help: str, drivers: Mapping[Key, Sequence[Driver]]) -> Metric:
    rows: list[Row] = [
        (*key, str(rank), driver.name, driver.value)
        for key, ranked in drivers.items()
        for rank, driver in enumerate(ranked[:MOST_DRIVERS], start=1)
    ]
    return family(name, help, f"{ALERT_LABELS} rank driver", rows)
