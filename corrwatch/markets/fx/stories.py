"""What each FX notice says: what moved, by how much, and after which news."""

from collections.abc import Iterable, Mapping
from math import expm1

import numpy as np

from analytics.fx.calendar import BARS_PER_HOUR
from analytics.fx.cleaning import SuspectJump
from analytics.fx.returns import BarReturns, concatenate
from analytics.fx.score import Cause
from analytics.fx.turbulence import Turbulence, currency_returns
from corrwatch.alerts.episodes import Story
from corrwatch.alerts.wording import told_apart
from corrwatch.clock import DAY
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.events import Event, News
from corrwatch.records import Driver

_OUTCOMES = {
    "taken back": "The jump was taken back, so it was left out as a bad print.",
    "accepted": "The new price stood and was accepted, and no shock opened.",
    "change of units": "The new price stood, so it was taken for a change of units and gave no return.",
}


def shock_story(
    turbulence: Turbulence, bar: int, threshold: float, returns: Iterable[BarReturns], time: int, news: News
) -> Story:
    """`returns` are those up to the bar, two hours of them at least where there are so many."""
    shares = turbulence.drivers(bar)
    first, *others = shares
    together = float(turbulence.first_share[bar])
    score, limit = told_apart(float(turbulence.scores[bar]), threshold)
    text = (
        f"{leading_move(first, concatenate(returns))}"
        f"{f', followed by {listing(others)}' if others else ''}. Turbulence is "
        f"{score} against a threshold of {limit}: {together:.0%} from the pairs "
        f"moving together, and {1 - together:.0%} from a rotation"
    )
    return _after_news(text, shares, news_behind(news, SHOCK, time, shares))


def leading_move(currency: str, returns: BarReturns) -> str:
    """The last hour's move, or the largest of the last two hours if that one is over twice its size.

    Turbulence adds up squared returns, so a move that was taken back, or came earlier, counts as well.
    """
    recent = returns.last(2 * BARS_PER_HOUR)
    levels = np.pad(recent.values, ((1, 0), (0, 0))).cumsum(axis=0)
    hour = largest = 0.0
    if any(currency in pair.split("/") for pair in recent.pairs):
        currencies, moves = currency_returns(recent.pairs, levels - levels[:, None])
        spans = np.triu(moves[..., currencies.index(currency)])  # From a row's time to a column's.
        hour, largest = spans[-BARS_PER_HOUR - 1 :][0, -1], spans.flat[np.abs(spans).argmax()]
    if abs(largest) > 2 * abs(hour):
        move, period = f"swung by as much as {expm1(largest):+.2%}", "two hours"
    else:
        move, period = f"moved {expm1(hour):+.2%}", "hour"
    return f"{currency} {move} against the other currencies in the last {period}"


def anomaly_story(cause: Cause, is_nowcast: bool, time: int, news: News) -> Story:
    link, when = cause.link, " in the last 24 hours of trading" if is_nowcast else ""
    text = (
        f"Correlations were unusual{when}, most of all those of {listing(list(cause.drivers))}: "
        f"{link.first} with {link.second} was {link.today:+.2f} against a usual {link.usual:+.2f}"
    )
    return _after_news(text, cause.drivers, news_behind(news, ANOMALY, time, cause.drivers))


def suspect_story(jump: SuspectJump) -> Story:
    text = f"{jump.pair} jumped by {expm1(jump.move):+,.2%}, or {jump.size:,.0f} usual SDs, on its own."
    return Story(f"{text} {_OUTCOMES[jump.outcome]}", drivers({jump.pair: jump.size}))


def news_behind(news: News, alert: str, time: int, names: Iterable[str]) -> Event | None:
    """The event shortly before a shock, or in the day before an anomaly, that concerns its drivers."""
    return news.behind(time - (news.reach if alert == SHOCK else DAY), time, names)


def drivers(sizes: Mapping[str, float]) -> tuple[Driver, ...]:
    return tuple(Driver(*item) for item in sizes.items())


def listing(names: list[str]) -> str:
    """
    >>> listing(["A"]), listing(["A", "B", "C"])
    ('A', 'A, B and C')
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _after_news(text: str, sizes: Mapping[str, float], event: Event | None) -> Story:
    if event:
        return Story(f"{text}, after scheduled news: {event.title}.", drivers(sizes), event.title)
    return Story(f"{text}.", drivers(sizes))
