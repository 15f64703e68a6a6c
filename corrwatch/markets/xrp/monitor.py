"""The steps that measure an XRP watch's day."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile

import numpy as np
from msgspec.structs import replace

from analytics.digest import digest_of
from analytics.xrp.communities import spread
from analytics.xrp.ensemble import Rho, ensemble_rho
from analytics.xrp.ledgers import missing_ledgers
from analytics.xrp.panel import LEAST_REGULAR_NODES, WEEK_DAYS, regular_nodes, week_days, week_ends
from corrwatch.archive import WatchArchive
from corrwatch.markets.stored import Map, from_arrays, to_arrays
from corrwatch.markets.xrp.alerts import DropRule
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.days import PaymentDay, read_days
from corrwatch.markets.xrp.schedule import XrpSchedule
from corrwatch.markets.xrp.settings import XrpSettings
from corrwatch.markets.xrp.weeks import FactsGoneError, Week, WeekStore, panel_vectors
from corrwatch.records import DayFacts, Need, Reading, Record


class XrpMonitor:
    def __init__(self, settings: XrpSettings, archive: WatchArchive, pool_map: Map) -> None:
        self._settings, self._archive, self._map = settings, archive, pool_map
        self._schedule = XrpSchedule(settings)
        self._weeks = WeekStore(self._archive, self._settings, self._map)

    @property
    def memory(self) -> int:
        own = self._settings
        return max(WEEK_DAYS * own.weeks, WEEK_DAYS * own.alert_baseline_weeks, own.alert_quiet_days)

    def rho(self, given: DayFacts, earlier: Sequence[Record]) -> Record:
        period, facts = given
        record = partial(Record, period.day, period.until, period.closed)
        if not period.closed:
            return record(Reading())
        today = PaymentDay.of(facts, self._settings)
        arrays = today.pack(self._settings)
        days = read_days(self._archive, self._settings, week_days(period.day, self._settings.weeks)[:-1])
        days[period.day] = today
        rule = DropRule(self._settings, period.day, earlier)
        streak = len(list(takewhile(lambda day: day.payments, reversed(days.values()))))
        needs = Need("reading", streak, len(days), "adjacent days with payments"), rule.need
        if streak < len(days) or not self._schedule.reading_due(period.day):
            return record(Reading(needs=needs), arrays=arrays)

        try:
            weeks = [self._week(day, days) for day in week_ends(period.day, self._settings.weeks)]
            wallets = regular_nodes([week.counterparties for week in weeks], self._settings.regular_nodes)
            if len(wallets) < LEAST_REGULAR_NODES:
                few = Need("reading", len(wallets), LEAST_REGULAR_NODES, "wallets active in every week")
                return record(Reading(needs=(few, rule.need)), arrays=arrays)
            rho = self._rho(weeks, wallets)
        except FactsGoneError as error:
            return record(Reading(needs=needs, notes=(str(error),)), arrays=arrays)

        missing = missing_ledgers([day.ledgers for day in days.values()], self._settings.quiet_ledgers)
        reading = self._reading(weeks[-1], wallets, rho, missing, rule)
        arrays |= {
            "wallet_ratios": rho.wallet_ratios,
            "correlations": rho.correlations.astype(np.float32),
            "communities": np.array([weeks[-1].communities[wallet] for wallet in wallets]),
        }
        return record(replace(reading, needs=needs), tuple(wallets), arrays)

    def _week(self, day: int, days: Mapping[int, PaymentDay]) -> Week:
        return self._weeks.cached(day, days) or self._weeks.embed(day)[0]

    def _rho(self, weeks: Sequence[Week], wallets: list[str]) -> Rho:
        """Cached too, since one late row has half a year of days measured again for their alerts."""
        day, cache = weeks[-1].day, self._archive.cache
        key = (
            f"rho/{day}",
            digest_of([week.digest for week in weeks], wallets, self._settings.members),
        )
        arrays = cache.get(*key)
        if arrays is None:
            panels = panel_vectors(((week, self._weeks.vectors(week)) for week in weeks), wallets)
            (rho,) = self._map(partial(ensemble_rho, day=day), [panels])
            arrays = to_arrays(**vars(rho))
            cache.put(*key, arrays, day)
        return Rho(**from_arrays(arrays))

    def _reading(self, week: Week, wallets: list[str], rho: Rho, missing: int, rule: DropRule) -> Reading:
        counts = spread(week.communities[wallet] for wallet in wallets)
        values: dict[str, float | int | str] = {
            "nodes": week.nodes,
            "links": week.links,
            "regular_nodes": len(wallets),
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
        small = len(wallets) < self._settings.alert_least_nodes
        remarks = {
            f"{week.left_out:,} of the week's least busy wallets were not embedded.": week.left_out,
            f"The panel's weeks lack {missing:,} ledgers, so it takes no part in the alert.": missing,
            f"A panel of {len(wallets)} wallets is too small to take part in the alert.": small,
        }
        reading = Reading(values, notes=tuple(remark for remark, applies in remarks.items() if applies))
        if missing or small:
            return reading
        score = rule.score(wallets, rho)
        return replace(reading, scores={RHO_DROP: score}, alerts=rule.alerts(score))
