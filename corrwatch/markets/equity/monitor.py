"""One session's record, step by step, from its facts and the sessions before it."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from corrwatch.archive import WatchArchive
from corrwatch.markets.book import with_risk_told
from corrwatch.markets.equity.alerts import AlertRules
from corrwatch.markets.equity.book import BasketRisk
from corrwatch.markets.equity.catalogue import PROVISIONAL, STRESS, TRANSITION, TURBULENCE
from corrwatch.markets.equity.closes import NO_SESSION, Session, note
from corrwatch.markets.equity.coverage import Coverage
from corrwatch.markets.equity.method import limits
from corrwatch.markets.equity.models import Models
from corrwatch.markets.equity.returns import DatedReturns
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.sectors import read_sectors
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.equity.states import EpochStates, StateReading
from corrwatch.markets.equity.turbulence import TurbulenceScores, largest_parts
from corrwatch.markets.stored import Map
from corrwatch.records import DayFacts, Reading, Record, Score

MOST_NOTES = 50
_PROVISIONAL_VALUES = ("state", "novelty", "mean_correlation")


class EquityMonitor:
    """The steps that measure a watch's session. An open one takes the latest prices as its closes."""

    def __init__(self, settings: EquitySettings, archive: WatchArchive, pool_map: Map) -> None:
        self._settings, self._basket, self._records = settings, settings.basket, archive.records
        self._exchange, self._sectors = Exchange(settings.exchange), read_sectors(settings.sectors)
        self._models = Models(settings, archive, pool_map)
        self._states, self._scores = EpochStates(settings, self._sectors), TurbulenceScores(settings)
        self._risk = BasketRisk(settings)
        self._rules = AlertRules(settings, self._scores)
        # A quarter's last session must still reach the first epoch of its model.
        fitted = self._exchange.most_sessions(366 * settings.fit_years + 92) + settings.epoch
        self.memory = max(fitted, self._scores.memory)

    def returns(self, today: DayFacts, earlier: Sequence[Record]) -> Record:
        """The session's closes and returns."""
        session = Session.of(today.facts, self._basket)
        follows = earlier and earlier[-1].day == self._exchange.earlier(today.period.day)
        before = Session.stored(earlier[-1]) if follows else NO_SESSION
        returns, doubts = session.returns(before, limits(self._settings))

        notes = [note(session.symbols[doubt.symbol], doubt) for doubt in doubts[:MOST_NOTES]]
        if len(doubts) > MOST_NOTES:
            notes.append(f"The same goes for {len(doubts) - MOST_NOTES} more symbols.")
        reading = Reading(notes=tuple(notes), flagged=dict(Counter[str](doubt.kind for doubt in doubts)))
        return Record(*today.period, reading, session.symbols, session.arrays() | {"returns": returns})

    def turbulence(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The score and its drivers. Its threshold is left to `episodes`."""
        found = self._scores.of(record, earlier)
        arrays = {"turbulence": np.array(found.score if found else np.nan)}
        if not record.closed:
            arrays |= self._looks(record, float(arrays["turbulence"]))
        if found is None:
            return _extended(record, Reading(), arrays)
        score = Score(found.score, None, largest_parts(found.parts, record.names, self._sectors))
        if record.closed:
            shown = {"turbulence": found.score, "turbulence_first_share": found.first_share}
            reading = Reading(dict(shown), scores={TURBULENCE: score})
        else:
            reading = Reading(live={"provisional_turbulence": found.score}, scores={PROVISIONAL: score})
        return _extended(record, reading, arrays | {"first_share": np.array(found.first_share)})

    def state(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The epoch's spectrum and state, if enough of the session's closes have come."""
        digest, model = self._models.in_force(record.day, earlier)
        closes, arrays = record.arrays["close"], {"model": np.array(digest)}
        coverage = Coverage.of(record.names, closes, earlier)
        if coverage.suffices(self._settings.min_coverage) and not np.isnan(closes).all():
            reading, left = self._states.read(DatedReturns.of(record), earlier, model)
        else:
            why = f"No reading: {coverage.missing:,} of {coverage.expected:,} closes are missing. Load them."
            reading, left = StateReading(Reading(notes=(why,) if coverage.missing else ()))

        if not record.closed:
            known = {key: reading.values[key] for key in _PROVISIONAL_VALUES if key in reading.values}
            live = {f"provisional_{key}": float(value) for key, value in known.items()}
            return _extended(record, Reading(live=live), arrays)
        if reading.values or record.reading.values:
            reading = replace(reading, values=reading.values | {"coverage": coverage.share})
        if reading.values and not record.reading.values and self._scores.has_baseline(record.day, earlier):
            why = "No turbulence: too few symbols have a return both today and in 90% of the baseline."
            reading = replace(reading, notes=(*reading.notes, why))
        return _extended(record, reading, arrays | ({"state_left": np.array(left)} if left else {}))

    def risk(self, record: Record, earlier: Sequence[Record]) -> Record:
        """What the session did to the basket, and a book's volatility."""
        return self._risk.added(record, earlier, lambda: self._models.in_force(record.day, earlier).model)

    def episodes(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The threshold of turbulence, and each alert's notices and episodes."""
        judged = self._rules.judged(record, earlier)
        return with_risk_told(judged, earlier, (TURBULENCE, PROVISIONAL, STRESS, TRANSITION), own=True)

    def _looks(self, record: Record, score: float) -> dict[str, NDArray[Any]]:
        """The open session's scores so far. Its facts keep only the latest prices, so its record has them."""
        last = self._records.get(record.day)
        kept = last.arrays if last else {}
        times, looks = kept.get("look_times", np.empty(0, np.int64)), kept.get("looks", np.empty(0))
        before = times < record.until
        return {
            "look_times": np.append(times[before], record.until),
            "looks": np.append(looks[before], score),
        }


def _extended(record: Record, more: Reading, arrays: dict[str, NDArray[Any]]) -> Record:
    """A record with what one more step has found."""
    had = record.reading
    reading = Reading(
        values=had.values | more.values,
        series=had.series | more.series,
        live=had.live | more.live,
        scores=had.scores | more.scores,
        needs=had.needs + more.needs,
        notes=had.notes + more.notes,
        flagged=had.flagged | more.flagged,
    )
    return dataclasses.replace(record, reading=reading, arrays=record.arrays | arrays)
