"""What becomes of an entry in a receiver's outbox: it is sent, alone or with others, held, or dropped."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from corrwatch.alerts.catalogue import SEVERITIES
from corrwatch.archive.alerts import Logged
from corrwatch.archive.outbox import AlertEvent, MarkdownMessage, Queued
from corrwatch.clock import SECOND
from corrwatch.notify.messages import Notification, cleared_notification, raised_notification, severity_of
from corrwatch.notify.mutes import read_mutes
from corrwatch.settings.notify import Route
from corrwatch.view import ServiceView

_GATHER_INTRADAY = 2 * SECOND
_GATHER_DAILY = 20 * SECOND
"""The longest that a notice waits for its market's other watches, which are measured in turn."""
_LOOK_WHILE_GATHERING = 0.02
_LOOK_WHILE_MUTED = 2.0


@dataclass
class Dispatch:
    """One receiver's outbox, sorted."""

    due: list[tuple[Notification, list[Queued]]] = field(default_factory=list)
    """Each message with the entries that it settles, oldest first."""
    unwanted: list[Queued] = field(default_factory=list)
    look_again: float = inf
    """In how many seconds something that is held back may be due."""


def sort_outbox(view: ServiceView, receiver: str, route: Route, now: int) -> Dispatch:
    dispatch, mutes = Dispatch(), read_mutes(view.settings.data_dir)
    outbox = view.archive.outbox
    waiting = outbox.waiting(receiver)
    notices: dict[tuple[str, int], list[tuple[Logged, Queued]]] = defaultdict(list)

    def is_muted(logged: Logged, at: int) -> bool:
        return any(mute.covers(logged, at) for mute in mutes)

    for queued in waiting:
        if isinstance(content := queued.content, MarkdownMessage):
            dispatch.due.append((Notification(content.title, content.markdown, is_markdown=True), [queued]))
            continue
        logged = view.archive.alerts.get(content.watch, content.alert, content.time)
        if logged is None or not _is_wanted(view, route, logged, content):
            dispatch.unwanted.append(queued)
        elif is_muted(logged, queued.queued_at) and (
            logged.day is not None or is_muted(logged, logged.cleared_at or now)
        ):
            # Trouble that outlasts its mute is told then, or the silence would pass for health.
            if logged.day is None and not logged.cleared_at:
                dispatch.look_again = _LOOK_WHILE_MUTED
            else:
                dispatch.unwanted.append(queued)
        elif content.cleared:
            dispatch.due.append((cleared_notification(view, logged, queued.queued_at), [queued]))
        elif logged.day is None:
            dispatch.due.append((raised_notification(view, [logged], now), [queued]))
        else:
            notices[logged.market, logged.alert.time].append((logged, queued))

    for group in notices.values():
        alerts, entries = [logged for logged, _ in group], [queued for _, queued in group]
        intraday = any(view.settings.catalogue[one.alert.name].intraday for one in alerts)
        may_wait = now - entries[0].queued_at < (_GATHER_INTRADAY if intraday else _GATHER_DAILY)
        # A watch that has finished since the outbox was read may have added to it.
        if may_wait and (_others_are_due(view, alerts[0]) or outbox.waiting(receiver) != waiting):
            dispatch.look_again = _LOOK_WHILE_GATHERING
        else:
            dispatch.due.append((raised_notification(view, alerts, now), entries))
    dispatch.due.sort(key=lambda message: message[1][0].id)
    return dispatch


def _is_wanted(view: ServiceView, route: Route, logged: Logged, event: AlertEvent) -> bool:
    """A route that names watches also hears of trouble with their markets and with the service."""
    if event.alert == "test":
        return not event.cleared
    entry, watches = view.settings.catalogue.get(event.alert), view.settings.watches
    if entry is None or SEVERITIES.index(severity_of(logged)) < SEVERITIES.index(route.severity):
        return False
    if not route.watches or entry.scope == "service":
        return True
    if entry.scope == "market":
        return any(watches[name].market.name == logged.market for name in route.watches if name in watches)
    return logged.watch in route.watches


def _others_are_due(view: ServiceView, notice: Logged) -> bool:
    """Whether a watch of the notice's market is about to measure the same period."""
    for watch in view.settings.watches_of(notice.market):
        status = view.watches[watch.name]
        if not status.failure and status.waiting_periods():
            newest = view.archive_of(watch).records.newest(1)
            if not newest or newest[0].until < notice.alert.time:
                return True
    return False
