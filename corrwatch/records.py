"""What measuring a day takes, and what it leaves behind."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from corrwatch.alerts.catalogue import Severity

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

MOST_DRIVERS = 5

_MOST_EXPLAINED = 1.5
"""Scheduled news explains a score up to so many times its threshold."""


class Period(NamedTuple):
    """A day to measure, as far as `until`."""

    day: int
    until: int
    closed: bool


class DayFacts(NamedTuple):
    period: Period
    facts: "pa.Table"
    """All of the market's, whatever the basket. On an open day they can run past `period.until`."""


class Driver(msgspec.Struct, frozen=True):
    """A pair, sector or wallet that moved, and by how much."""

    name: str
    value: float


class Alert(msgspec.Struct, frozen=True):
    """A notice: an alert opens or escalates. Whether that pages anybody is for the archive to say."""

    name: str
    time: int
    """The end of the bar, day or session."""
    value: float
    threshold: float
    summary: str
    drivers: tuple[Driver, ...] = ()
    news: str | None = None
    """The scheduled event that came before it."""
    episode: int | None = None
    """The time of the notice that opened its episode; None for an alert of the watchdog."""
    provisional: bool = False
    """Measuring the day again cannot give it back."""

    def lowered(self, severity: Severity) -> Severity:
        """Scheduled news lowers a modest opening by one level, and never an escalation."""
        if self.news and self.episode in (None, self.time) and self.value < _MOST_EXPLAINED * self.threshold:
            return "warning" if severity == "critical" else "info"
        return severity


class Episode(msgspec.Struct, frozen=True):
    """An alert's time up, as far as it has come."""

    alert: str
    opened: int
    told_at: int
    """The time of its last notice."""
    told: float
    """The score that an escalation is measured against."""
    leader: str | None
    """The first driver at the opening, for as long as another one would escalate."""
    last_past: int
    """The last time at which the score was past the threshold."""
    calm_steps: int
    """The steps of a counted clearing time since then."""
    ends: int
    """When it ended, or will unless a later observation keeps it up."""


class Score(msgspec.Struct, frozen=True):
    """Where an alert's rule stands, whether or not it fires."""

    value: float
    threshold: float | None = None
    """None until the alert is armed."""
    drivers: tuple[Driver, ...] = ()


class Need(msgspec.Struct, frozen=True):
    """How far warm-up has come towards the watch's `reading`, or towards an alert, by its name."""

    goal: str
    have: int
    need: int
    unit: str
    """What is counted, in the plural, such as `complete days`."""

    @property
    def met(self) -> bool:
        return self.have >= self.need


class Reading(msgspec.Struct, frozen=True):
    """The published side of a day. A value that does not exist is left out; none is NaN or a numpy type."""

    values: dict[str, float | int | str] = {}
    """The day's reading, by export column and gauge key. Empty on an open day or one that does not count.
    Text is an ISO date, which a gauge shows as a Unix time."""
    series: dict[str, dict[str, float]] = {}
    """The reading's labelled gauges: gauge key, then label value. Keep the labels few."""
    live: dict[str, float] = {}
    """Values between closes, as of `Record.until`. They are served from the newest day alone."""
    scores: dict[str, Score] = {}
    """By alert name; the newest day that has one is served."""
    alerts: tuple[Alert, ...] = ()
    """The day's notices."""
    episodes: tuple[Episode, ...] = ()
    """Those that were up at any time since the record before."""
    needs: tuple[Need, ...] = ()
    """Warm-up, met needs included; the newest day that has any is served."""
    notes: tuple[str, ...] = ()
    """Sentences on the day's data: a suspected split, a hole in the ledgers."""
    flagged: dict[str, int] = {}
    """How many facts the indicator set aside that day, by fixed reason, such as `bad_print`."""


@dataclass(frozen=True, eq=False)
class Record:
    """One measured day: its reading, and the state that later days build on.

    Every day with facts has one, Sundays too. It must be a function of the facts and the settings alone:
    the days after it are measured again exactly when its bytes change.
    """

    day: int
    until: int
    """The facts before this time were read: the day's end once it is closed."""
    closed: bool
    reading: Reading
    names: tuple[str, ...] = ()
    """The instruments along the axes of `arrays`."""
    arrays: "dict[str, NDArray[Any]]" = field(default_factory=dict)
    """Numeric or fixed-width text arrays. They come back read-only."""
