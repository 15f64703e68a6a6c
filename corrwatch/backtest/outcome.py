"""What an alert did while it was armed: its notices, its time up, and the events that it caught."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from corrwatch.alerts.episodes import LONGEST_UNOBSERVED
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.kind import CatchWindow
from corrwatch.backtest.spans import Span, Spans
from corrwatch.clock import DAY
from corrwatch.records import Alert, Episode, Record

YEAR = 365.25 * DAY


class Catch(NamedTuple):
    event: ListedEvent
    delay: int | None
    """How long after the event the alert was first up, in ns; None if it missed the event."""
    notice_delay: int | None
    """The same for the first notice in the event's window. It differs if the alert was up from before."""


@dataclass(frozen=True)
class Outcome:
    armed: Spans
    notices: Sequence[Alert]
    up: Spans
    catches: Sequence[Catch]
    """Of the events that fell in its armed time."""

    @classmethod
    def of(
        cls,
        armed: Spans,
        notices: Iterable[Alert],
        episodes: Iterable[Episode],
        events: Mapping[ListedEvent, CatchWindow],
    ) -> "Outcome":
        """An episode may come several times, and its last state counts."""
        counted = [notice for notice in notices if armed.reaches(notice.time)]
        # An episode that is over at once is up at the moment of its notice.
        up = Spans({one.opened: (one.opened, max(one.ends, one.opened + 1)) for one in episodes}.values())
        told = Spans((notice.time, notice.time + 1) for notice in counted)
        catches = []
        for event, (first, due, last) in events.items():
            if armed.reaches(due + 1):
                moments = up.first(first, last), told.first(first, last)
                catches.append(Catch(event, *(None if at is None else max(at - due, 0) for at in moments)))
        return cls(armed, counted, up, catches)

    @property
    def years(self) -> float:
        return self.armed.length / YEAR

    @property
    def notices_per_year(self) -> float | None:
        """None if the alert was never armed, as is `share_up`."""
        return len(self.notices) / self.years if self.years else None

    @property
    def share_up(self) -> float | None:
        return self.up.within(self.armed).length / self.armed.length if self.years else None

    @property
    def delays(self) -> list[int]:
        """One for each event that was caught."""
        return [catch.delay for catch in self.catches if catch.delay is not None]

    @property
    def median_delay(self) -> float | None:
        return median(self.delays) if self.delays else None


def outcome_of(
    alert: str, records: Sequence[Record], period: Span, events: Mapping[ListedEvent, CatchWindow]
) -> Outcome:
    """What these judged records say of an alert, within the `period`."""
    return Outcome.of(
        armed_time(alert, records).within(Spans([period])),
        (notice for record in records for notice in record.reading.alerts if notice.name == alert),
        (episode for record in records for episode in record.reading.episodes if episode.alert == alert),
        events,
    )


def armed_time(alert: str, records: Iterable[Record]) -> Spans:
    """The days on which the alert had a threshold, and the weekends, holidays and short gaps between them."""
    spans: list[Span] = []
    for record in records:
        if (score := record.reading.scores.get(alert)) and score.threshold is not None:
            start = record.day * DAY
            if spans and record.until - spans[-1][1] <= LONGEST_UNOBSERVED:
                start, _ = spans.pop()
            spans.append((start, record.until))
    return Spans(spans)
