"""The loop that empties a queue into one receiver, and the sender of notifications."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING

from connectors.errors import InputError
from corrwatch.archive.database import ArchiveError
from corrwatch.archive.outbox import Queued
from corrwatch.archive.receivers import StoredReceiver
from corrwatch.clock import SECOND
from corrwatch.notify.messages import Notification
from corrwatch.notify.routing import sort_outbox
from corrwatch.view import ServiceView

if TYPE_CHECKING:
    from corrwatch.notify.receiver import Receiver

log = logging.getLogger(__name__)

_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 300.0
_PASS_OVER_AFTER = 3


class Sender(ABC):
    """Sleeps until there is something to send, and tries until the receiver has taken it."""

    def __init__(self, view: ServiceView, receiver: StoredReceiver, wake: threading.Event) -> None:
        self._view, self.receiver, self.wake = view, receiver, wake

    @abstractmethod
    def send_due(self, stop: threading.Event) -> float:
        """Returns in how many seconds to look again unasked. Raises if the receiver fails."""

    def run(self, stop: threading.Event) -> None:
        """After `stop`, set `wake` too."""
        while True:
            self.wake.clear()
            if stop.is_set():
                return
            self.wake.wait(min(self.attempt(stop), threading.TIMEOUT_MAX))

    def attempt(self, stop: threading.Event) -> float:
        """Returns the pause before the next. After a failure, that is a tenth of the outage so far."""
        receivers, name = self._view.archive.receivers, self.receiver.name
        try:
            pause = self.send_due(stop)
        except ArchiveError:
            raise
        except Exception as failure:
            expected, now = isinstance(failure, ConnectionError | InputError), time.time_ns()
            cause = str(failure) if expected else "an unexpected error, which is in the log"
            if (since := receivers.note_failure(name, cause, now)) == now:
                title = self.receiver.title
                log.warning(
                    "Sending to %s fails, and is tried again: %s", title, cause, exc_info=not expected
                )
            return min(max((now - since) / SECOND / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        finally:
            self._view.delivery.sending_since.pop(name, None)
        if not stop.is_set() and receivers.is_failing(name):
            receivers.note_success(name)
            log.info("Sending to %s works again", self.receiver.title)
        return pause

    def _note_sending(self) -> None:
        """So that the watchdog sees a receiver that neither takes a message nor refuses it."""
        self._view.delivery.sending_since[self.receiver.name] = time.time_ns()


class NotificationSender(Sender):
    def __init__(self, view: ServiceView, receiver: "Receiver") -> None:
        stored = StoredReceiver(receiver.name, receiver.service)
        super().__init__(view, stored, view.archive.outbox.arrivals())
        self._receiver, self._refusals = receiver, 0

    def send_due(self, stop: threading.Event) -> float:
        dispatch = sort_outbox(self._view, self._receiver.name, self._receiver.route, time.time_ns())
        if dispatch.unwanted:
            self._view.archive.outbox.remove(dispatch.unwanted)
        for index, message in enumerate(dispatch.due):
            if stop.is_set():
                return inf
            try:
                self._send(*message)
            except ConnectionError:
                self._refusals += 1
                if self._refusals >= _PASS_OVER_AFTER:
                    self._pass_over(dispatch.due[index + 1 :])
                raise
            self._refusals = 0
        return dispatch.look_again

    def _pass_over(self, later: list[tuple[Notification, list[Queued]]]) -> None:
        """Perhaps it refuses only some messages, and those must not hold up the others.

        The newest go first. Those behind a refused one take turns, so a dead receiver is not tried with all.
        """
        with suppress(ConnectionError):
            while later:
                self._send(*later.pop())
        if later:
            self._send(*later[self._refusals % len(later)])

    def _send(self, notification: Notification, entries: list[Queued]) -> None:
        self._note_sending()
        self._receiver.send(notification)
        self._view.archive.outbox.remove(entries)
