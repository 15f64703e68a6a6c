"""The state of a market and its watches in the archive, in sentences."""

import time
from collections.abc import Iterator

from corrwatch.adoption import advice, is_outdated
from corrwatch.alerts.catalogue import SERVICE
from corrwatch.archive import Archive
from corrwatch.clock import SECOND, to_date
from corrwatch.records import Need
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market, Watch
from corrwatch.status import Readiness, State
from corrwatch.view import recent_needs

ALIVE_EVERY = 20 * SECOND
"""How often a running service notes in the archive that it is there."""


def stored_readiness(archive: Archive, watch: Watch) -> Readiness | None:
    """What the running service says of a watch. None if no service is running it."""
    alive_at, stored = archive.memos(SERVICE).get("alive_at", 0), archive.memos(watch.name).get("readiness")
    if stored is None or time.time_ns() - alive_at > 3 * ALIVE_EVERY:
        return None
    return Readiness(State(stored[0]), stored[1])


def describe_market(archive: Archive, settings: Settings, market: Market) -> Iterator[str]:
    """What is stored, and for each watch what warm-up lacks and when each alert will be armed."""
    if not (days := archive.market(market.name).facts.days()):
        yield f"No facts yet. Load history with `corrwatch backfill {market.name} FILE` or `corrwatch feed`."
        return
    yield f"Facts on {len(days):,} days, from {to_date(days[0])} to {to_date(days[-1])}."
    said: set[str] = set()
    for watch in settings.watches_of(market.name):
        lines = [
            *_describe_watch(archive, watch),
            *(one for one in advice(archive, watch) if one not in said),
        ]
        said.update(lines)
        yield from lines if watch.is_default else [f"The watch {watch.name}:", *(f"  {one}" for one in lines)]


def _describe_watch(archive: Archive, watch: Watch) -> Iterator[str]:
    stored = archive.watch(watch.name, watch.market.name)
    if stored.memos.get("method") is None:
        yield "It is new, and the next `run` or `backfill` computes its readings."
        return
    if latest := stored.records.latest():
        yield f"The latest reading is of {to_date(latest.day)}."
    needs = recent_needs(stored)
    switched_off = {entry.name for entry in watch.kind.alerts if watch.severity(entry) is None}
    for goal in ("reading", *(entry.name for entry in watch.kind.alerts)):
        lacking = [need for need in needs if need.goal == goal and not need.met]
        if goal in switched_off:
            yield f"{goal} is switched off."
        elif lacking:
            subject = "The indicator starts" if goal == "reading" else f"{goal} will be armed"
            yield f"{subject} after {' and '.join(map(_lack, lacking))}."
        elif goal != "reading" and any(need.goal == goal for need in needs):
            yield f"{goal} is armed."
    if is_outdated(stored, watch):
        yield "The settings or the method have changed, so the next `run` or `backfill` computes it again."


def _lack(need: Need) -> str:
    return f"{need.need - need.have:,} more {need.unit} (it has {need.have:,} of {need.need:,})"
