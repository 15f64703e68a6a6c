"""The way by which the morning brief reaches the receivers."""

import time

from corrwatch.archive.outbox import MarkdownMessage
from corrwatch.notify.messages import one_line
from corrwatch.view import ServiceView


def queue_brief(view: ServiceView, title: str, markdown: str) -> int:
    """Queue a message for the receivers that have `brief = true`, and return how many those are.

    It joins the caller's transaction, so a note that today's is done can be stored with it. The title is
    plain text. In the Markdown, the caller escapes names and sentences, as `text_to_markdown` of
    `apprise.conversion` does.
    """
    receivers = [name for name, _, route in view.settings.notify.receivers() if route.brief]
    view.archive.outbox.add(MarkdownMessage(one_line(title), markdown), time.time_ns(), receivers)
    return len(receivers)
