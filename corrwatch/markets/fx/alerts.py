"""What a reading has to tell the analyst: which alert, how large, what moved, and after which news."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import expm1

from analytics.fx.calendar import BAR_MINUTES, BAR_NS
from analytics.fx.monitor import MeasuredDay
from analytics.fx.rules import Rules
from corrwatch.clock import DAY
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.events import Event, News


@dataclass(frozen=True)
class Finding:
    alert: str
    time: int
    """The end of the day or the bar, in ns."""
    value: float
    threshold: float
    drivers: dict[str, float]
    story: str
    event: Event | None

    @property
    def summary(self) -> str:
        return f"{self.story}, after scheduled news: {self.event.title}." if self.event else f"{self.story}."


def findings(reading: MeasuredDay, rules: Rules, news: News) -> Iterator[Finding]:
    """A day's alerts, in time order."""
    for shock in reading.shocks.shocks:
        first, *others = shock.drivers
        story = (
            f"{first} moved {expm1(shock.move):+.2%} in the last {rules.shock_bars * BAR_MINUTES} minutes, "
            f"at {shock.ratio:.1f} times its usual volatility"
        )
        story += f", along with {listing(others)}" if others else ""
        end = shock.end * BAR_NS
        event = news.behind(end - news.reach, end, shock.drivers)
        yield Finding(SHOCK, end, shock.ratio, shock.threshold, shock.drivers, story, event)

    if reading.anomalous and reading.score and reading.threshold is not None:
        score, link = reading.score, reading.score.link
        story = (
            f"Correlations were unusual, most of all those of {listing(list(score.drivers))}: "
            f"{link.first} with {link.second} was {link.today:+.2f} against a usual {link.usual:+.2f}"
        )
        start, end = (reading.day * DAY, (reading.day + 1) * DAY)
        event = news.behind(start, end, score.drivers)
        yield Finding(ANOMALY, end, score.mahalanobis, reading.threshold, score.drivers, story, event)


def listing(names: list[str]) -> str:
    """
    >>> listing(["A"]), listing(["A", "B", "C"])
    ('A', 'A, B and C')
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
