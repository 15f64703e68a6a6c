"""Deleting old facts, for those who set `keep_facts_days`. Their readings stay, and can no longer change."""

import logging
from collections.abc import Sequence

from corrwatch.archive import Archive
from corrwatch.clock import to_date
from corrwatch.settings.watches import Market, Watch
from flows.markets import method_of

log = logging.getLogger(__name__)


def prune(archive: Archive, market: Market, watches: Sequence[Watch]) -> None:
    """Freeze the old days that every watch has measured, and delete the facts that no other day reads."""
    if (keep := market.settings.keep_facts_days) is None:
        return
    stored, measured = archive.market(market.name), [archive.watch(one.name, market.name) for one in watches]
    newest = max((latest.day for one in measured if (latest := one.records.latest())), default=None)
    if newest is None or newest - keep <= stored.facts.frozen_before():
        return
    with archive.transaction():
        horizon = min([newest - keep, *(day for one in measured for day, _ in one.worklist.waiting(limit=1))])
        if horizon > stored.facts.frozen_before():
            reach = max(method_of(market.kind).fact_reach(watch.settings) for watch in watches)
            stored.facts.freeze_before(horizon)
            stored.forget_through(last := horizon - reach - 1)
            log.info("The %s facts up to %s are deleted, as keep_facts_days asks", market.name, to_date(last))
