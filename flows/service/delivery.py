"""The part of the service that sends: a thread for each receiver, so that none waits for another."""

import logging
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from connectors.errors import InputError
from corrwatch.archive.outbox import AlertEvent
from corrwatch.clock import DAY, SECOND
from corrwatch.notify.output import OutputSender
from corrwatch.notify.sender import NotificationSender, Sender
from corrwatch.settings.service import Settings
from corrwatch.view import ServiceView
from flows.ingest.topics import topics_of
from flows.service.checks import Check

if TYPE_CHECKING:
    from corrwatch.notify.receiver import Receiver

log = logging.getLogger(__name__)

_KEEP_UNADDRESSED = 7 * DAY
_STOP_SECONDS = 6.0
_STUCK_AFTER = 60 * SECOND


class Senders:
    """Make it before anything can raise an alert, since it tells the archive whom to queue for."""

    def __init__(self, view: ServiceView) -> None:
        self._view, settings = view, view.settings
        self._senders: list[Sender] = [NotificationSender(view, one) for one in receivers_of(settings)]
        if topic := output_topic_of(settings):
            self._senders.append(OutputSender(view, topic))
        with view.archive.transaction():
            self._register(time.time_ns())

    def run(self, stop: threading.Event) -> None:
        """A message under way gets a few seconds after `stop`. If that is too few, it is sent again."""
        failures: list[Exception] = []

        def send(sender: Sender) -> None:
            try:
                sender.run(stop)
            except Exception as failure:
                failures.append(failure)
                stop.set()

        threads = [
            threading.Thread(target=send, args=[one], name=one.receiver.name, daemon=True)
            for one in self._senders
        ]
        for thread in threads:
            thread.start()
        stop.wait()
        for sender in self._senders:
            sender.wake.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if failures:
            raise failures[0]

    def _register(self, now: int) -> None:
        archive, receivers = self._view.archive, [sender.receiver for sender in self._senders]
        topics_before = {one.topic for one in archive.receivers.all()} - {None}
        new = [one.name for one in archive.receivers.replace(receivers) if not one.topic]
        if topics_before != {one.topic for one in receivers} - {None}:
            archive.output.start_over()

        # A new receiver is told what is up, unless it is back and has that waiting still.
        archive.outbox.forget_unaddressed(now - _KEEP_UNADDRESSED)
        waiting = archive.outbox.counts()
        for logged in (active.logged for active in self._view.active_alerts()):
            if logged.raised_at and now - logged.raised_at < DAY and logged.alert.name != "test":
                event = AlertEvent(logged.watch, logged.alert.name, logged.alert.time)
                archive.outbox.add(event, logged.raised_at, [name for name in new if name not in waiting])
        for name in waiting.keys() - {one.name for one in receivers}:
            log.warning("%d notifications wait for %s, which is not in the settings", waiting[name], name)


def receivers_of(settings: Settings) -> list["Receiver"]:
    """Raises `InputError` for an address that cannot be used. It connects to none."""
    if not (addresses := list(settings.notify.receivers())):
        return []
    from corrwatch.notify.receiver import Receiver  # Apprise takes about 20 MB.

    return [Receiver(*address) for address in addresses]


def output_topic_of(settings: Settings) -> str | None:
    topic = settings.kafka.output_topic
    for name, market in settings.markets.items():
        if topic in topics_of(market.settings):
            raise InputError(f"kafka.output_topic: {name} reads {topic}, so choose another topic.")
    return topic


def delivery_checks(view: ServiceView, now: int) -> Iterator[Check]:
    """The rule of `delivery_failing`. It clears only when every receiver works."""
    limit, sending = view.settings.notify.failing_seconds, view.delivery.sending_since.copy()
    failing: list[tuple[int, str]] = []
    for one in view.archive.receivers.all():
        if not one.trouble and now - sending.get(one.name, now) > _STUCK_AFTER:
            one = one._replace(failing_since=sending[one.name], cause="it does not finish its answer")
        if one.failing_since and one.trouble:
            failing.append((one.failing_since, one.trouble))
    seconds = max((max(now - since, 0) / SECOND for since, _ in failing), default=0.0)
    firing = (seconds >= limit or None) if failing else False
    yield Check("delivery_failing", seconds, limit, firing, " ".join(sentence for _, sentence in failing))
