"""Sending the brief each morning."""

import dataclasses
import logging
import threading
import time

from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive.database import ArchiveError
from corrwatch.archive.outbox import MarkdownMessage
from corrwatch.brief import brief_of, markdown
from corrwatch.clock import to_datetime
from corrwatch.view import ServiceView

log = logging.getLogger(__name__)

_LOOK_EVERY = 20.0


def send_briefs(view: ServiceView, stop: threading.Event) -> None:
    """The first look comes after the watchdog's, so that a brief that is late knows each watch's state."""
    while not stop.wait(_LOOK_EVERY):
        try:
            queue_brief_if_due(view, time.time_ns())
        except ArchiveError:
            raise
        except Exception:
            log.exception("The brief could not be written, and is tried again in an hour")
            stop.wait(3600)


def queue_brief_if_due(view: ServiceView, now: int) -> None:
    """Once a day from `notify.brief_at` on, so a service that was down then sends it when it is back."""
    settings, memos = view.settings, view.archive.memos(SERVICE)
    local = to_datetime(now).astimezone(settings.notify.brief_timezone)
    receivers = [(name, route) for name, _, route in settings.notify.receivers() if route.brief]
    today = local.date().isoformat()
    if view.replay or not receivers or local.time() < settings.notify.brief_at or memos.get("brief") == today:
        return
    messages = {}
    for chosen in {route.watches for _, route in receivers}:
        watches = [watch for name, watch in settings.watches.items() if name in chosen or not chosen]
        note = dataclasses.replace(brief_of(view.archive, settings, watches, now, None), date=local.date())
        messages[chosen] = MarkdownMessage(note.title, markdown(note))
    with view.archive.transaction():
        for chosen, message in messages.items():
            view.archive.outbox.add(
                message, now, [name for name, route in receivers if route.watches == chosen]
            )
        memos.put("brief", today)
