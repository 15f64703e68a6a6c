"""What an alert is, and the service's own alerts. Each kind of market declares its own in the same way.

The service, the rules for Grafana and Prometheus, and the runbook all read these entries.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, get_args

from corrwatch.clock import DAY, MINUTE

Severity = Literal["info", "warning", "critical"]
Level = Severity | Literal["off"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""The mildest first."""

SERVICE = "service"
"""The `market` and `watch` of an alert that concerns no single market."""


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    severity: Severity
    rule: str
    meaning: str
    action: str
    kind: str | None = None
    """The kind of market whose readings raise it; None if the watchdog does."""
    scope: Literal["watch", "market", "service"] = "watch"
    """What it is about. One about a market stands under that market's default watch."""
    operational: bool = False
    """It is about the data or the service, and not about the market."""
    intraday: bool = False
    """Judged at each bar, not at the close."""
    added_severity: Severity | None = None
    """Its severity for a watch other than a market's default one, if that differs."""

    def applies_to(self, kind: str) -> bool:
        """Whether each watch of this kind of market has it."""
        return self.scope == "watch" and self.kind in (None, kind)

    @property
    def fresh_for(self) -> int:
        """A reading older than this raises nothing."""
        return 30 * MINUTE if self.intraday else DAY


_operational = partial(Entry, operational=True)

OPERATIONAL = (
    _operational(
        "service_down",
        "corrwatch is down",
        "critical",
        scope="service",
        rule="Prometheus cannot scrape the service. This is the one alert that the service does not compute.",
        meaning="No market is being watched, so silence from the other alerts means nothing.",
        action="Read the last line of the service's log, run `corrwatch check`, and start it again. It "
        "resumes where it stopped, as long as Kafka still holds the messages.",
    ),
    _operational(
        "watch_blind",
        "A watch is blind",
        "warning",
        rule="An armed watch is 10 minutes behind: rows that were due have not come, or their period has "
        "not closed, has not been measured or gave an alert no score. Or its mathematics fails.",
        meaning="The watch could not raise a market alert now, so its silence does not mean calm.",
        action="The summary names the cause, and the page and `corrwatch check` give the present one. If "
        "your feed is always this late, declare that in `feed_delay_seconds`. It clears by itself.",
    ),
    _operational(
        "feed_silent",
        "A feed is silent",
        "warning",
        scope="market",
        rule="No current row has come for `silence_seconds` of open market, in a market that gets more than "
        "daily rows.",
        meaning="The market is open but its rows are not arriving, so its readings are going stale.",
        action="Check the producer or `corrwatch feed`, then the broker with `corrwatch check`. Rows that "
        "come late still count, and correct the readings.",
    ),
    _operational(
        "consumer_lag",
        "corrwatch is behind Kafka",
        "warning",
        scope="market",
        rule="More than `alerts.lag_messages` messages have been unread for `alerts.lag_seconds`.",
        meaning="Messages wait in Kafka, so periods close late, and a late reading raises nothing.",
        action="If history is being loaded, wait. If the lag keeps growing, give the service more CPU or "
        "more workers before retention deletes what it has not read.",
    ),
    _operational(
        "rejected_rows",
        "Rows are being rejected",
        "warning",
        scope="market",
        rule="Over 15 minutes, at least 10 rows and more than `alerts.rejected_share` of all were rejected.",
        meaning="A producer sends rows that cannot be used, so the readings rest on less data.",
        action="Read the samples on the page or with `corrwatch check`, mend the producer or the mapping, "
        "and send those rows again.",
    ),
    _operational(
        "messages_lost",
        "Messages in Kafka were lost unread",
        "warning",
        scope="market",
        rule="In the last 24 hours, retention or compaction passed the saved offset, a topic was "
        "recreated, or a batch was refused.",
        meaning="Some messages were never read, so the readings around that time may be wrong or missing.",
        action="The summary says which messages. Send that span again with `corrwatch publish`. Then "
        "lengthen the topic's retention, switch its compaction off, or mend the producer of the batch.",
    ),
    _operational(
        "reading_overdue",
        "A reading is overdue",
        "warning",
        rule="A watch that has had readings lacks one `alerts.overdue_seconds` after a close.",
        meaning="The numbers on the dashboards are older than they should be.",
        action="See on the page what the watch lacks. If it has its data, look at lag and compute time.",
    ),
    _operational(
        "disk_nearly_full",
        "The disk is nearly full",
        "warning",
        scope="service",
        rule="The archive's disk has less than `alerts.disk_free_bytes` free.",
        meaning="When the disk fills, the service stops.",
        action="Free some space, or set `keep_facts_days` so that old facts are deleted.",
    ),
    _operational(
        "delivery_failing",
        "Messages are not being delivered",
        "warning",
        scope="service",
        rule="A receiver under `notify`, or the output topic, has failed for `notify.failing_seconds`.",
        meaning="That receiver hears nothing, so its silence does not mean calm. Its messages are kept.",
        action="Mend the receiver, or mend its address in the settings and start the service again. "
        "`corrwatch check --test-alert` tries every receiver at once.",
    ),
    _operational(
        "pool_unavailable",
        "Dask takes no jobs",
        "warning",
        scope="service",
        rule="For 30 s, the scheduler at `pool_address` has not answered, or has had no worker that fits.",
        meaning="No embedding or refit can be made. A watch that needs one goes blind, and the others go on.",
        action="The summary names the cause, and `corrwatch check` names each worker that is left out. Start "
        "or mend the scheduler or its workers. Measuring goes on by itself within a minute.",
    ),
    _operational(
        "test",
        "Test notification",
        "warning",
        scope="service",
        rule="Somebody ran `corrwatch check --test-alert` in the last three minutes.",
        meaning="The route from corrwatch to you works.",
        action="Nothing. It clears by itself.",
    ),
)


def catalogue_of(kinds: Iterable[Iterable[Entry]]) -> dict[str, Entry]:
    """Every alert by name: those that the kinds declare, and then the service's own."""
    return {entry.name: entry for entry in chain(*kinds, OPERATIONAL)}
