"""The front page's two questions: is anything unusual now, and can I trust that?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from connectors.rows import Tally
from corrwatch.adoption import advice
from corrwatch.alerts.catalogue import Severity
from corrwatch.archive.intake import Reject
from corrwatch.clock import DAY, to_date
from corrwatch.page.history import ReadingHistory
from corrwatch.page.sparkline import Stroke, sparkline
from corrwatch.records import Need
from corrwatch.settings.watches import Watch
from corrwatch.status import MarketStatus, State
from corrwatch.view import Active, Current, ServiceView

Tone = Literal["good", "waiting"] | Severity

_STALE_AFTER = 10 * DAY  # Longer than a weekly step, or any run of holidays.
_DAYS_BEHIND = 2


class Remark(NamedTuple):
    """A few words, and the colour to say them in."""

    tone: Tone
    text: str


@dataclass(frozen=True)
class WatchCard:
    watch: Watch
    current: Current
    status: MarketStatus
    state: Remark
    doubts: Sequence[str]
    """Why this watch's silence might mean nothing."""
    lacks: Sequence[Need]
    strokes: Sequence[Stroke]
    tally: Tally
    rejects: Sequence[Reject]


@dataclass(frozen=True)
class Overview:
    verdict: Remark
    trust: Sequence[Remark]
    active: Sequence[Active]
    """The gravest first."""
    cards: Sequence[WatchCard]


def overview(view: ServiceView, histories: dict[str, ReadingHistory], now: int) -> Overview:
    active = sorted(view.active_alerts(), key=lambda one: -get_args(Severity).index(one.severity))
    cards = [
        _card(view, view.settings.watches[name], history, active, now) for name, history in histories.items()
    ]
    doubts = [Remark("warning", f"{card.watch.title}: {doubt}") for card in cards for doubt in card.doubts]
    warming = [
        Remark("waiting", f"{card.watch.title}: {'warming up' if card.current.needs else 'no data yet'}.")
        for card in cards
        if card.lacks or not card.current.latest
    ]
    trust = [*doubts, *warming] or [Remark("good", "Every watch is warmed up, and its readings are current.")]
    return Overview(_verdict(active, cards), trust, active, cards)


def _verdict(active: Sequence[Active], cards: Sequence[WatchCard]) -> Remark:
    if len(active) == 1:
        return Remark(active[0].severity, active[0].entry.title)
    if active:
        return Remark(active[0].severity, f"{len(active)} alerts are up")
    if not any(_is_armed(card.current) for card in cards):
        return Remark("waiting", "Warming up")
    if any(card.doubts for card in cards):
        return Remark("warning", "No alert, but check the data")
    return Remark("good", "No alert is up")


def _is_armed(current: Current) -> bool:
    return any(score.threshold is not None for score in current.scores.values())


def _card(
    view: ServiceView, watch: Watch, history: ReadingHistory, active: Sequence[Active], now: int
) -> WatchCard:
    current = view.current(watch)
    own = [one for one in active if one.concerns(watch)]
    doubts = list(_doubts(view, watch, current, own, now))
    if alarm := next((one for one in own if not one.entry.operational), None):
        state = Remark(alarm.severity, "alert")
    elif doubts:
        state = Remark("warning", "check the data")
    elif _is_armed(current):
        state = Remark("good", "watching")
    else:
        state = Remark("waiting", "warming up" if current.needs else "no data yet")
    intake = view.archive.market(watch.market.name).intake
    return WatchCard(
        watch,
        current,
        view.markets[watch.market.name],
        state,
        doubts,
        lacks=[need for need in current.needs if not need.met],
        strokes=sparkline(watch.kind.presentation.charts[0], history),
        tally=intake.tally(),
        rejects=intake.rejects(),
    )


def _doubts(
    view: ServiceView, watch: Watch, current: Current, own: Sequence[Active], now: int
) -> Iterator[str]:
    status = view.watches[watch.name]
    market = view.markets[watch.market.name]
    if status.readiness and status.readiness.state is State.BLIND:
        yield f"it is blind. {status.readiness.cause}"
    elif status.failure:
        yield "measuring fails; the service's log says why."
    elif market.lag is None:
        yield market.trouble or "the broker is not answering."
    if status.waiting_periods() >= _DAYS_BEHIND:
        yield f"{status.waiting_periods():,} days are still to be measured."
    elif current.latest and not view.replay and now - current.latest.until > _STALE_AFTER:
        yield f"the newest reading is of {to_date(current.latest.day)}."
    yield from (
        f"{one.entry.title}." for one in own if one.entry.operational and one.entry.name != "watch_blind"
    )
    for entry in watch.kind.alerts:
        if watch.severity(entry) is None:
            yield f"{entry.name} is switched off."
    yield from advice(view.archive, watch)
