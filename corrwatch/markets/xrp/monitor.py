"""The steps that measure an XRP watch's day."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, Self

import numpy as np
from msgspec import structs

from analytics.digest import digest_of
from analytics.xrp.communities import spread
from analytics.xrp.ensemble import Rho, ensemble_rho
from analytics.xrp.ledgers import missing_ledgers
from analytics.xrp.panel import LEAST_REGULAR_NODES, WEEK_DAYS, regular_nodes, week_days, week_ends
from corrwatch.archive import WatchArchive
from corrwatch.archive.facts import FIRST_DAY
from corrwatch.markets.stored import Map, from_arrays, to_arrays
from corrwatch.markets.xrp.alerts import DropRule
from corrwatch.markets.xrp.days import PaymentDay, read_days
from corrwatch.markets.xrp.named_wallets import note_named_wallets
from corrwatch.markets.xrp.provenance import Provenance, settings_digest
from corrwatch.markets.xrp.schedule import XrpSchedule
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.markets.xrp.weeks import FactsGoneError, Week, WeekStore, panel_vectors
from corrwatch.records import DayFacts, Need, Reading, Record

log = logging.getLogger(__name__)

_ROUNDS_BEFORE_UPGRADE = 10


@dataclass(frozen=True)
class PanelDraft:
    """A day's panel, as far as the steps have built it. It stays empty if the day gets no reading."""

    record: Record
    """The day's record, without a reading."""
    days: Mapping[int, PaymentDay] = field(default_factory=dict)
    weeks: Sequence[Week] = ()
    wallets: list[str] = field(default_factory=list)

    def given_up(self, **why: Any) -> Self:
        """An empty panel, whose record has these `needs` or `notes`."""
        return type(self)(replace(self.record, reading=structs.replace(self.record.reading, **why)))


class XrpMonitor:
    def __init__(self, settings: XrpSettings, archive: WatchArchive, pool_map: Map) -> None:
        self._settings, self._archive, self._map = settings, archive, pool_map
        self._schedule, self._rule = XrpSchedule(settings), DropRule(settings)
        self._weeks = WeekStore(archive, settings, pool_map)

    @property
    def memory(self) -> int:
        return WEEK_DAYS * max(self._settings.weeks, self._settings.alert_baseline_weeks)

    def payments(self, given: DayFacts, earlier: Sequence[Record]) -> PanelDraft:
        """The panel's days, if a reading is due and each of them has payments."""
        period, facts = given
        note_named_wallets(self._archive, self._settings.basket, facts)
        days = read_days(self._archive, self._settings, week_days(period.day, self._settings.weeks)[:-1])
        today = days[period.day] = PaymentDay.of(facts, self._settings)
        streak = len(list(takewhile(lambda day: day.payments, reversed(days.values()))))
        need = Need("reading", streak, len(days), "adjacent days with payments")
        arrays = today.pack(self._settings) | self._provenance.pack()
        record = Record(*period, Reading(needs=(need,)), arrays=arrays)
        return PanelDraft(record, days if need.met and self._schedule.reading_due(period.day) else {})

    def embeddings(self, panel: PanelDraft, earlier: Sequence[Record]) -> PanelDraft:
        """Each week's network of payments, embedded by every member. The vectors stay in the cache."""
        if not panel.days:
            return panel
        ends = week_ends(panel.record.day, self._settings.weeks)
        try:
            weeks = [self._weeks.cached(day, panel.days) or self._weeks.embed(day)[0] for day in ends]
        except FactsGoneError as error:
            return panel.given_up(notes=(str(error),))
        return replace(panel, weeks=weeks)

    def regular_nodes(self, panel: PanelDraft, earlier: Sequence[Record]) -> PanelDraft:
        """The busiest of the wallets that are active in every week."""
        if not panel.weeks:
            return panel
        wallets = self._regular_nodes(panel.weeks)
        need = Need("reading", len(wallets), LEAST_REGULAR_NODES, "wallets active in every week")
        return replace(panel, wallets=wallets) if need.met else panel.given_up(needs=(need,))

    def tensor(self, panel: PanelDraft, earlier: Sequence[Record]) -> Record:
        """The day's record, with the singular values of the regular nodes' correlation tensor."""
        if not panel.wallets:
            return panel.record
        try:
            rho = self._rho(panel.weeks, panel.wallets)
        except FactsGoneError as error:
            return panel.given_up(notes=(str(error),)).record
        arrays = to_arrays(
            ratio_error=rho.ratio_error,
            wallet_ratios=rho.wallet_ratios,
            correlations=rho.correlations.astype(np.float32),
            communities=[panel.weeks[-1].communities[wallet] for wallet in panel.wallets],
        )
        reading, names = self._reading(panel, rho), tuple(panel.wallets)
        return replace(panel.record, reading=reading, names=names, arrays=panel.record.arrays | arrays)

    def episodes(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The record with the threshold, notices and episodes of `xrp_rho_drop`."""
        return self._rule.judged(record, earlier)

    def _regular_nodes(self, weeks: Sequence[Week]) -> list[str]:
        return regular_nodes([week.counterparties for week in weeks], self._settings.regular_nodes)

    def _rho(self, weeks: Sequence[Week], wallets: list[str]) -> Rho:
        """Cached too, since one late row has half a year of days measured again for their alerts."""
        day, key = weeks[-1].day, self._rho_key(weeks, wallets)
        arrays = self._archive.cache.get(*key)
        if arrays is None:
            panels = panel_vectors(((week, self._weeks.vectors(week)) for week in weeks), wallets)
            (rho,) = self._map(partial(ensemble_rho, day=day), [panels])
            arrays = to_arrays(**vars(rho))
            self._archive.cache.put(*key, arrays, day)
        return Rho(**from_arrays(arrays))

    def _rho_key(self, weeks: Sequence[Week], wallets: list[str]) -> tuple[str, str]:
        digest = digest_of([week.digest for week in weeks], wallets, self._settings.members)
        return f"rho/{weeks[-1].day}", digest

    @cached_property
    def _provenance(self) -> Provenance:
        """Settled before the first day is measured again, while the cache still shows what 0.1.0 did."""
        cache, digest = self._archive.cache, settings_digest(self._settings)
        latest = self._archive.records.latest()
        record = self._archive.records.get(latest.day) if latest else None
        if record and Provenance.of(record).settings is None:
            self._note_settings_before_upgrade(record)
        return Provenance(digest, cache.get("before_upgrade", digest) is not None)

    def _note_settings_before_upgrade(self, latest: Record) -> None:
        """They may be today's with the rounds that 0.1.0 took by default, to which the user can go back."""
        for settings in self._settings, self._settings.changed({"rounds": _ROUNDS_BEFORE_UPGRADE}):
            if XrpMonitor(settings, self._archive, self._map)._reproduces(latest):
                self._archive.cache.put("before_upgrade", settings_digest(settings), {})
                if (
                    settings.rounds != self._settings.rounds
                    and self._archive.facts.frozen_before() > FIRST_DAY
                ):
                    log.warning(
                        "The pruned readings of %s were made with rounds = %d, and its alert's baseline now "
                        "leaves them out. To keep them in, set that for it again.",
                        *(self._archive.name, settings.rounds),
                    )
                return

    def _reproduces(self, record: Record) -> bool:
        """Whether these settings lead, through the cache alone, to a stored reading."""
        days = read_days(self._archive, self._settings, week_days(record.day, self._settings.weeks))
        ends = week_ends(record.day, self._settings.weeks)
        weeks = [week for day in ends if (week := self._weeks.cached(day, days))]
        if len(weeks) < len(ends):
            return False
        arrays = self._archive.cache.get(*self._rho_key(weeks, self._regular_nodes(weeks)))
        return arrays is not None and float(arrays["ratio"]) == record.reading.values["rho_ratio"]

    def _reading(self, panel: PanelDraft, rho: Rho) -> Reading:
        week = panel.weeks[-1]
        counts = spread(week.communities[wallet] for wallet in panel.wallets)
        missing = missing_ledgers([day.ledgers for day in panel.days.values()], self._settings.quiet_ledgers)
        values: dict[str, float | int | str] = {
            "nodes": week.nodes,
            "links": week.links,
            "regular_nodes": len(panel.wallets),
            "rho_1_1": rho.rho_1_1,
            "rho_2_1": rho.rho_2_1,
            "rho_1_1_null": rho.rho_1_1_null,
            "rho_1_1_sd": rho.rho_1_1_sd,
            "rho_ratio": rho.ratio,
            "spectral_gap": rho.rho_1_1 - rho.rho_2_1,
            "communities": counts.communities,
            "largest_community": counts.largest,
            "volume": week.volume,
            "missing_ledgers": missing,
        }
        remarks = {
            f"{week.left_out:,} of the week's least busy wallets were not embedded.": week.left_out,
            f"The panel's weeks lack {missing:,} ledgers, so it takes no part in the alert.": missing,
        }
        notes = tuple(remark for remark, applies in remarks.items() if applies)
        return Reading(values, needs=panel.record.reading.needs, notes=notes)
