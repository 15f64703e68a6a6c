"""What a change of settings means for an archive that was filled under others."""

import logging
from collections.abc import Iterator, Set
from pathlib import Path

import msgspec

from corrwatch.archive import Archive, MarketArchive, WatchArchive
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.clock import to_date
from corrwatch.settings.errors import did_you_mean
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market, Watch

log = logging.getLogger(__name__)

_MOST_NAMED = 10


def is_outdated(archive: WatchArchive, watch: Watch) -> bool:
    """Whether the stored readings were made under other settings, or by another version of the method."""
    return archive.memos.get("method") not in (None, _method(watch))


def adopt_settings(archive: Archive, settings: Settings, market: Market) -> None:
    """Enter a market and its watches in the archive, and note what would have to be reloaded.

    A watch that is new, or whose method changed, gets every day on its worklist. The others get none.
    """
    stored = archive.market(market.name)
    with archive.transaction():
        stored.register(market.kind.name)
        stored.memos.put("reload", _reloads(stored, market))
        stored.memos.put("filters", market.settings.filters())
        for watch in settings.watches_of(market.name):
            _adopt_watch(archive.watch(watch.name, market.name), watch)


def note_reloaded(archive: MarketArchive, first: int, last: int) -> None:
    """Days from `first` to `last` were loaded again, which settles the requests that they cover."""
    left = [
        [cause, last + 1 if first <= start <= last else start, first - 1 if first <= end <= last else end]
        for cause, start, end in archive.memos.get("reload", [])
        if start < first or end > last
    ]
    archive.memos.put("reload", left)


def advice(archive: Archive, watch: Watch) -> Iterator[str]:
    """What the user should do or know about the facts behind a watch, each as a sentence."""
    market, stored = watch.market, archive.market(watch.market.name)
    for cause, first, last in _reloads(stored, market):
        calendar = cause in market.settings.calendar_fields
        why = "has changed since these rows were read" if calendar else "now admits rows that were not kept"
        yield (
            f"{market.name}.{cause} {why}. "
            f"Load {to_date(first)} to {to_date(last)} again with `corrwatch backfill {market.name}`."
        )
    if frozen := archive.memos(watch.name).get("old_method_before"):
        yield (
            f"The readings of {watch.name} before {to_date(frozen)} stay as they were first computed: "
            "their facts are pruned. To compute them again, load that history into a new data directory."
        )
    if lacking := lacking_facts(archive, watch):
        yield lacking
    if left_out := _left_out(stored, watch):
        yield left_out
    roster = stored.memos.get("roster", {})
    for former, name in market.settings.former_names().items():
        if former in roster:
            yield (
                f"{market.name}.aliases turns {former} into {name}, but facts are stored as {former}. "
                f"Join them with `corrwatch rename {market.name} {former} {name}`."
            )


def lacking_facts(archive: Archive, watch: Watch) -> str | None:
    """A sentence on the instruments that a watch names and its market has never seen, or on too few left."""
    known = archive.memos(watch.market.name).get("roster", {})
    basket = watch.settings.basket
    named = basket.include | basket.exclude - watch.market.settings.basket.exclude
    if not (unknown := sorted(named - known.keys() if known else named & _not_found(archive, watch))):
        return _too_few_left(known.keys(), watch)
    hint = did_you_mean(unknown[0], known.keys() - named, cutoff=0.75) if len(unknown) == 1 else ""
    return f"{watch.name} names {_listed(unknown)}, for which {watch.market.name} has no facts.{hint}"


def archive_caveats(archive: Archive, watch: Watch) -> list[str]:
    """What an analysis of the stored facts under a watch's settings lacks."""
    caveats, facts = list(advice(archive, watch)), archive.market(watch.market.name).facts
    if facts.frozen_before() > FIRST_DAY and (days := facts.days()):
        caveats.append(
            f"keep_facts_days prunes this archive. The report knows nothing before {to_date(days[0])}, so "
            "its figures can differ from the monitor's."
        )
    return caveats


def _not_found(archive: Archive, watch: Watch) -> set[str]:
    """Without a roster, the names that the watch's monitor has looked for in every finished day, in vain."""
    measured = archive.watch(watch.name, watch.market.name)
    missed = {name for name, is_found in measured.memos.get("names_found", {}).items() if not is_found}
    newest = measured.facts.newest_day()
    return missed if newest and not measured.worklist.waiting(last=newest - 1, limit=1) else set()


def _too_few_left(known: Set[str], watch: Watch) -> str | None:
    """Only the facts show what `exclude` leaves of a whole market."""
    settings = watch.settings
    left = len(known - settings.basket.exclude)
    if settings.include or not left < settings.least_basket <= len(known):
        return None
    return (
        f"After its exclude, {watch.name} has {left} of the {len(known):,} {settings.instruments} of "
        f"{watch.market.name}, and a watch needs {settings.least_basket}."
    )


def _left_out(archive: MarketArchive, watch: Watch) -> str | None:
    basket, market = watch.settings.basket, watch.market.name
    since = {
        name: day
        for name, day in archive.memos.get("left_out", {}).items()
        if name in (basket.include or [name]) and name not in basket.exclude
    }
    if not since:
        return None
    return (
        f"{market}.max_instruments left out {_listed(sorted(since))}, so the readings depend on which "
        f"names came first. Raise it and load them again from {to_date(min(since.values()))}, or give them "
        f"up with {market}.include, {market}.exclude or `corrwatch remove`."
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _adopt_watch(archive: WatchArchive, watch: Watch) -> None:
    # Side files are left out, since a notebook that asks for these settings runs in another folder.
    method = {name: value for name, value in watch.settings.method().items() if not isinstance(value, Path)}
    archive.register(msgspec.json.encode(method).decode())
    if is_outdated(archive, watch):
        log.info(
            "The settings or the method of %s have changed, so its readings are computed again", watch.name
        )
        archive.worklist.reopen_after(FIRST_DAY)
        archive.memos.put("armed", {})
        if archive.records.readings(last=(frozen := archive.facts.frozen_before()) - 1):
            archive.memos.put("old_method_before", frozen)
    archive.memos.put("method", _method(watch))


def _method(watch: Watch) -> str:
    return f"{watch.settings.method_digest()}:{watch.market.name}"


def _reloads(archive: MarketArchive, market: Market) -> list[tuple[str, int, int]]:
    """Each setting that was loosened, with the first and last day that was stored before that."""
    reloads: list[tuple[str, int, int]] = archive.memos.get("reload", [])
    before = archive.memos.get("filters")
    if before and (causes := market.settings.looser_than(before)) and (days := archive.facts.days()):
        reloads += [(cause, days[0], days[-1]) for cause in causes]
    return reloads
