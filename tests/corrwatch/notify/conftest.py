import threading
import time
from itertools import count

import pytest

from corrwatch.archive import Archive
from corrwatch.clock import DAY, MINUTE
from corrwatch.notify.sender import NotificationSender
from corrwatch.records import Alert, Reading, Record
from flows.service.delivery import Senders, receivers_of
from tests.support.receivers import JsonReceiver, MailServer
from tests.support.simulated import view_of

FIRST_DAY = 19_787  # 2024-03-05
WATCHES = {"book": {"market": "fx"}, "banks": {"market": "equity"}}


class Desk:
    """A started service, but for its flows: the test raises the alerts and says when to send."""

    def __init__(self, archive, **tables):
        self.archive, self._days = archive, count(FIRST_DAY)
        self.restart(**tables)

    def restart(self, **tables):
        self.view = view_of(self.archive, "fx", "equity", watches=WATCHES, **tables)
        self.part = Senders(self.view)
        self._senders = [NotificationSender(self.view, one) for one in receivers_of(self.view.settings)]

    def send(self):
        return [sender.attempt(threading.Event()) for sender in self._senders]

    def store(self, watch, day, reading, severity=None):
        stored = self.view.archive_of(self.view.settings.watch(watch))
        record = Record(day, (day + 1) * DAY, True, reading)
        with stored.transaction():
            stored.records.put(record)
            stored.alerts.revise(record, lambda *_: severity, time.time_ns(), 0)

    def notice(self, watch="fx", summary="EUR moved.", *, severity="critical", day=None, escalates=False):
        day = day or next(self._days)
        at = day * DAY + 90 * MINUTE
        name = "equity_stress" if watch in ("equity", "banks") else "fx_volatility_shock"
        alert = Alert(name, at, 9, 5, summary, episode=at - escalates * DAY)
        self.store(watch, day, Reading(alerts=(alert,)), severity)

    def trouble(self, name, watch, market=None):
        alert = Alert(name, time.time_ns(), 1, 0, f"{name} in {watch}.")
        self.archive.alerts.raise_operational(market or watch, watch, alert, "warning")

    def clear_all(self):
        for logged in self.archive.alerts.up():
            self.archive.alerts.clear(logged, time.time_ns())


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """`desk(**tables)`, with Apprise's pause between messages taken out."""
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    with Archive(tmp_path / "data", writable=True) as archive:
        yield lambda **tables: Desk(archive, **tables)


@pytest.fixture
def hook(servers):
    return servers(JsonReceiver())


@pytest.fixture
def other_hook(servers):
    return servers(JsonReceiver())


@pytest.fixture
def mail(servers):
    return servers(MailServer())
