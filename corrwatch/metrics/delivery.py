"""What the service sends by itself, and what is muted."""

from collections.abc import Iterator

from prometheus_client import Metric

from corrwatch.clock import SECOND
from corrwatch.metrics.family import family
from corrwatch.view import ServiceView


def delivery_families(view: ServiceView) -> Iterator[Metric]:
    archive = view.archive
    receivers, waiting = archive.receivers.all(), archive.outbox.counts()
    yield family(
        "receiver_failing",
        "1 while the last try to send to a receiver, or to the output topic, has failed.",
        "receiver",
        [(one.name, one.failing_since is not None) for one in receivers],
    )
    yield family(
        "outbox_messages",
        "Notifications, or results for the output topic, that wait to be sent.",
        "receiver",
        [(one.name, archive.output.count() if one.topic else waiting.get(one.name, 0)) for one in receivers],
    )
    yield family(
        "muted_until_timestamp_seconds",
        "When a mute that is in force ends. `alert` is empty if it names none.",
        "watch alert",
        [(mute.watch, mute.alert or "", mute.until / SECOND) for mute in view.mutes()],
    )
