"""The test alert: asking the running service for one, and finding out where it arrives.

All of that comes from the archive, since the command may lack the service's settings and secrets.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from connectors.errors import InputError
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive import Archive
from corrwatch.archive.alerts import Logged
from corrwatch.archive.outbox import AlertEvent
from corrwatch.archive.receivers import StoredReceiver
from corrwatch.clock import MINUTE, SECOND, iso
from corrwatch.view import ServiceView

Found = TypeVar("Found")

TEST_FILE = "test-alert"
"""`check --test-alert` touches this in the data directory, since only the service writes the archive."""

_TEST_FOR = 3 * MINUTE
_RAISE_SECONDS = 10
_DELIVER_SECONDS = 30


class TrialOutcome(NamedTuple):
    sentences: list[str]
    passed: bool
    """No receiver failed, and the test has some way out of the service."""


def answer_request(view: ServiceView, now: int) -> bool:
    """The service's side: whether a test is asked for. If so, it notes who reads its metrics."""
    with suppress(FileNotFoundError):
        if now - (view.settings.data_dir / TEST_FILE).stat().st_mtime_ns < _TEST_FOR:
            view.archive.memos(SERVICE).put("scraped", (view.delivery.started_at, view.delivery.scraped_at))
            return True
    return False


def run_trial(data_dir: Path) -> TrialOutcome:
    with Archive(data_dir) as archive:
        test = _raise_test(archive, data_dir / TEST_FILE)
        _wait(lambda: all(took is not None for took in _taken(archive, test).values()), _DELIVER_SECONDS)
        taken = _taken(archive, test)
        started_at, scraped_at = archive.memos(SERVICE).get("scraped")

    sentences = ["The service has raised the alert `test`, which clears in three minutes."]
    for receiver, took in taken.items():
        cause = receiver.cause or f"it has not answered in {_DELIVER_SECONDS} s"
        failed = f"did not take it: {cause}. The service keeps trying."
        sentences.append(f"{receiver.title} {'took it.' if took else failed}")
    if not taken:
        sentences.append("The service has no receivers of its own; `notify.urls` gives it some.")
    age = time.time_ns() - scraped_at
    if scraped := age < _TEST_FOR:
        sentences.append(
            f"Something read /metrics {age / SECOND:.0f} s ago. If that is Prometheus, and Grafana or "
            "Alertmanager has the rules and a channel, the test arrives there within two minutes."
        )
    else:
        since = iso(scraped_at) if scraped_at else f"the service started at {iso(started_at)}"
        sentences.append(
            f"Nothing has read /metrics since {since}, so Grafana and Alertmanager do not see it."
        )
    if not scraped and not any(taken.values()):
        sentences.append("The test has arrived nowhere, and a real alert would show only on the page.")
    return TrialOutcome(sentences, all(taken.values()) and (scraped or bool(taken)))


def _raise_test(archive: Archive, request: Path) -> Logged:
    """A test that is still up is ended first, so that this one is sent afresh."""

    def up() -> Logged | None:
        return next((logged for logged in archive.alerts.up() if logged.alert.name == "test"), None)

    try:
        request.unlink(missing_ok=True)
        if _wait(lambda: not up(), _RAISE_SECONDS):
            request.touch()
            if test := _wait(up, _RAISE_SECONDS):
                return test
            request.unlink()
    except OSError as error:
        raise InputError(f"{request} cannot be written: {error.strerror}.") from None
    raise InputError(f"No service raised the alert. Is one running on {request.parent}, with `test` on?")


def _taken(archive: Archive, test: Logged) -> dict[StoredReceiver, bool | None]:
    """Whether each receiver took the test; None if it has yet to be tried."""
    event, taken = AlertEvent(SERVICE, "test", test.alert.time), {}
    for receiver in archive.receivers.all():
        if not receiver.topic:
            waits = any(queued.content == event for queued in archive.outbox.waiting(receiver.name))
            failed = (receiver.failed_at or 0) > event.time
            taken[receiver] = (False if failed else None) if waits else True
    return taken


def _wait(find: Callable[[], Found], seconds: float) -> Found | None:
    return Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(seconds),
        wait=wait_fixed(0.1),
        retry_error_callback=lambda _: None,
    )(find)
