"""The wording of notifications. An alert's message is plain text."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from corrwatch.alerts.catalogue import SERVICE, SEVERITIES, Severity
from corrwatch.archive.alerts import Logged
from corrwatch.clock import MINUTE, to_date, to_datetime
from corrwatch.view import ServiceView

_LATE_AFTER = 5 * MINUTE
_MOST_IN_TITLE = 3


class Notification(NamedTuple):
    title: str
    body: str
    level: Severity | Literal["cleared"] = "info"
    links: Sequence[str] = ()
    """The lines of a plain body that are links."""
    is_markdown: bool = False


def raised_notification(view: ServiceView, alerts: Sequence[Logged], now: int) -> Notification:
    """One message for an operational alert, or for one market's simultaneous notices, the gravest first."""
    ranked = sorted(alerts, key=lambda logged: -SEVERITIES.index(severity_of(logged)))
    first = ranked[0]
    title = f"{severity_of(first).capitalize()}: {_headline(view, first, ranked)}"
    if others := sum(logged.alert.name != first.alert.name for logged in ranked):
        title += f", and {others} more"
    parts = []
    for logged in ranked:
        heading = [f"{_headline(view, logged)}, {severity_of(logged)}"] if len(ranked) > 1 else []
        retracted = ["A correction has since retracted this."] if logged.status == "retracted" else []
        parts.append("\n".join([*heading, one_line(logged.alert.summary), *retracted, _link(view, logged)]))
    closing = f"As of {_clock(first.alert.time)}."
    if first.raised_at and now - first.raised_at > _LATE_AFTER:
        closing += f" This message is late: it was due at {_clock(first.raised_at)}."
    if first.day is None:
        closing += f" What to do: {view.settings.catalogue[first.alert.name].action}"
    links = [_link(view, logged) for logged in ranked]
    return Notification(_marked(view, title), "\n\n".join([*parts, closing]), severity_of(first), links)


def cleared_notification(view: ServiceView, logged: Logged, cleared_at: int) -> Notification:
    body = (
        f"This was up from {_clock(logged.alert.time)} to {_clock(cleared_at)}, and said: "
        f"{one_line(logged.alert.summary)}\n{_link(view, logged)}"
    )
    return Notification(
        _marked(view, f"Cleared: {_headline(view, logged)}"), body, "cleared", [_link(view, logged)]
    )


def severity_of(logged: Logged) -> Severity:
    return logged.severity or "warning"  # Format 1 did not store it.


def one_line(text: str) -> str:
    r"""Text from a feed must not forge a line, a mail header or the reading direction.

    >>> one_line("a\r\nBcc: b\u202e")
    'a Bcc: b'
    """
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _headline(view: ServiceView, logged: Logged, beside: Sequence[Logged] = ()) -> str:
    """The alert's title, with each watch that has it."""
    alike = [one for one in beside if one.alert.name == logged.alert.name] or [logged]
    title = view.settings.catalogue[logged.alert.name].title
    if all(one.escalates for one in alike):
        title += ", escalated"
    watches = [one.watch for one in alike if one.watch != SERVICE]
    more = f" and {len(watches) - _MOST_IN_TITLE} more" if len(watches) > _MOST_IN_TITLE else ""
    return f"{title} ({', '.join(watches[:_MOST_IN_TITLE])}{more})" if watches else title


def _link(view: ServiceView, logged: Logged) -> str:
    page = view.settings.page_url()
    if logged.watch not in view.watches:
        return f"{page}/"
    if logged.day is None:
        return f"{page}/#{logged.watch}"
    return f"{page}/day/{logged.watch}/{to_date(logged.day)}"


def _marked(view: ServiceView, title: str) -> str:
    """A rehearsal must not pass for the present."""
    return f"[Replay] {title}" if view.replay else title


def _clock(time: int) -> str:
    return f"{to_datetime(time):%Y-%m-%d %H:%M} UTC"
