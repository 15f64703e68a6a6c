"""Notices that were raised for a day that was measured ahead of the days before it.

Such a day seems to open an episode, which the earlier days may then show to have opened sooner. The user
has been told of that episode, so the notice stands for it, and the earlier ones page nobody.
"""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import structs

from corrwatch.alerts.catalogue import Severity
from corrwatch.archive.alerts import Raising, WatchAlerts
from corrwatch.records import Alert, Record


def revise_out_of_turn(
    alerts: WatchAlerts, record: Record, raising: Raising, now: int, watermark: int
) -> list[Alert]:
    """`WatchAlerts.revise`, for a watch whose newest day can go first. The stored record is not touched."""

    def unless_told(alert: Alert, seen_at: int) -> Severity | None:
        if not (severity := raising(alert, seen_at)):
            return None
        told = (one.alert for one in alerts.between() if one.status == "raised")
        return None if any(one.name == alert.name and one.time > alert.time for one in told) else severity

    notices = *record.reading.alerts, *_still_standing(alerts, record)
    reading = structs.replace(record.reading, alerts=notices)
    return alerts.revise(replace(record, reading=reading), unless_told, now, watermark)


def _still_standing(alerts: WatchAlerts, record: Record) -> Iterator[Alert]:
    """The day's raised openings whose score is still past its threshold, but in an older episode."""
    older = {
        (one.alert, one.last_past): one for one in record.reading.episodes if one.told_at < one.last_past
    }
    for logged in alerts.between(record.day, record.day):
        episode = older.get((logged.alert.name, logged.alert.time))
        if episode and logged.status == "raised" and not logged.escalates:
            yield structs.replace(logged.alert, episode=episode.opened)
