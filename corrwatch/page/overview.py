"""The front page's question: is anything wrong, for which watch, and since when?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from corrwatch.page.cards import Concern, Finding, WatchCard, alert_finding, watch_card
from corrwatch.page.history import ReadingHistory
from corrwatch.page.wording import Tone, gravest, gravity
from corrwatch.view import ServiceView

_MOST_NAMED = 3


class Verdict(NamedTuple):
    tone: Tone
    text: str


class Group(NamedTuple):
    """The watches of which the same is to be said."""

    tone: Tone
    label: str
    cards: Sequence[WatchCard]


@dataclass(frozen=True)
class Overview:
    verdict: Verdict
    groups: Sequence[Group]
    service: Sequence[Finding]
    """The alerts of the service itself."""
    cards: Sequence[WatchCard]
    """The gravest first."""


def overview(view: ServiceView, histories: Mapping[str, ReadingHistory]) -> Overview:
    active = view.active_alerts()
    cards = [
        watch_card(view, watch, histories[name], active) for name, watch in view.settings.watches.items()
    ]
    cards.sort(key=lambda card: (-gravity(card.tone) if card.findings else 0, not card.is_armed))
    service = [alert_finding(one) for one in active if one.entry.scope == "service"]
    return Overview(_verdict(cards, service), list(_groups(cards)), service, cards)


def _verdict(cards: Sequence[WatchCard], service: Sequence[Finding]) -> Verdict:
    """It is green only if every watch is armed, calm and current."""
    tones = [*(card.tone for card in cards), *(finding.tone for finding in service)]
    tone = gravest(tones)
    stressed = [card for card in cards if card.has(Concern.ALERT) or card.has(Concern.STRESS)]
    blind = [card for card in cards if card.has(Concern.BLIND)]
    grave = [card for card in stressed if card.tone != "info"]
    parts = [finding.text for finding in service]
    if len(shown := grave or stressed) == 1:
        first = next(one for one in shown[0].findings if one.concern in (Concern.ALERT, Concern.STRESS))
        title = shown[0].watch.title
        parts.append(first.text if first.text.startswith(f"{title} ") else f"{title}: {first.text}")
    elif shown:
        parts.append(f"{_named(shown, cards)} {'need attention' if grave else 'have changed'}")
    if blind:
        parts.append(f"{_named(blind, cards)} {'is' if len(blind) == 1 else 'are'} blind")
    if parts:
        return Verdict(tone, "; ".join(parts))
    if any(card.has(Concern.DATA) for card in cards):
        return Verdict(tone, "No alert, but check the data")
    if behind := [card for card in cards if card.has(Concern.BACKLOG)]:
        verb = "is" if len(behind) == 1 else "are"
        return Verdict(tone, f"No alert so far; {_named(behind, cards)} {verb} catching up")
    if unarmed := [card for card in cards if not card.is_armed]:
        if len(unarmed) == len(cards):
            return Verdict(tone, "Warming up" if any(card.current.needs for card in cards) else "No data yet")
        verb = "is" if len(unarmed) == 1 else "are"
        return Verdict(tone, f"No alert is up, but {_named(unarmed, cards)} {verb} not armed yet")
    return Verdict(tone, "No alert is up")


def _named(some: Sequence[WatchCard], cards: Sequence[WatchCard]) -> str:
    if len(some) > _MOST_NAMED:
        return (
            f"All {len(cards)} watches" if len(some) == len(cards) else f"{len(some)} of {len(cards)} watches"
        )
    *others, last = (card.watch.title for card in some)
    return f"{', '.join(others)} and {last}" if others else last


def _groups(cards: Sequence[WatchCard]) -> Iterator[Group]:
    # Information is not worth a second mention of a watch that has something graver.
    found = [
        (one, card) for card in cards for one in card.findings if one.tone != "info" or card.tone == "info"
    ]
    found.sort(key=lambda pair: pair[0].rank)
    for label in dict.fromkeys(one.label for one, _ in found):
        alike = [(one, card) for one, card in found if one.label == label]
        named = {card.watch.name: card for _, card in alike}
        yield Group(alike[0][0].tone, label.capitalize(), list(named.values()))
    if muted := [card for card in cards if card.mutes]:
        yield Group("waiting", "Muted", muted)
    if unarmed := [card for card in cards if not card.is_armed]:
        yield Group("waiting", "Not armed yet", unarmed)
