"""One session's reading, from its facts and the sessions before it."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from analytics.arrays import Array
from analytics.equity.epochs import factor, mean_correlation, present
from analytics.equity.spectrum import spectrum
from analytics.equity.states import MIN_SYMBOLS
from analytics.equity.transitions import days_in_state, transition_matrix
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.equity.alerts import judge
from corrwatch.markets.equity.catalogue import STRESS, TRANSITION
from corrwatch.markets.equity.closes import NO_SESSION, Session, Symbols, align, note
from corrwatch.markets.equity.method import limits
from corrwatch.markets.equity.models import Models, QuarterModel
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, between, first_return
from corrwatch.markets.equity.schedule import Exchange, quarter_start
from corrwatch.markets.equity.sectors import grouped, read_sectors
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.stored import Map
from corrwatch.records import DayFacts, Need, Reading, Record

MOST_NOTES = 50
_PROVISIONAL = ("state", "novelty", "mean_correlation")


class EquityMonitor:
    """The steps that measure a watch's session. It keeps nothing between sessions but the model in force."""

    def __init__(self, settings: EquitySettings, archive: WatchArchive, pool_map: Map) -> None:
        self._settings, self._basket = settings, settings.basket
        self._models = Models(settings, archive.cache, pool_map)
        self._exchange, self._sectors = Exchange(settings.exchange), read_sectors(settings.sectors)
        self._grouped = lru_cache(maxsize=1)(partial(grouped, sectors=self._sectors))
        # A quarter's last session must still reach the first epoch of its model.
        self.memory = self._exchange.most_sessions(366 * settings.fit_years + 92) + settings.epoch

    def returns(self, today: DayFacts, earlier: Sequence[Record]) -> Record:
        """The session's closes and returns. An open session takes the latest prices as its closes."""
        session = Session.of(today.facts, self._basket)
        follows = earlier and earlier[-1].day == self._exchange.earlier(today.period.day)
        before = Session.stored(earlier[-1]) if follows else NO_SESSION
        returns, doubts = session.returns(before, limits(self._settings))

        notes = [note(session.symbols[doubt.symbol], doubt) for doubt in doubts[:MOST_NOTES]]
        if len(doubts) > MOST_NOTES:
            notes.append(f"The same goes for {len(doubts) - MOST_NOTES} more symbols.")
        reading = Reading(notes=tuple(notes), flagged=dict(Counter[str](doubt.kind for doubt in doubts)))
        return Record(*today.period, reading, session.symbols, session.arrays() | {"returns": returns})

    def state(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The epoch's spectrum and state. An open session publishes only provisional values."""
        digest, model = self._models.in_force(record.day, earlier)
        priced = not np.isnan(record.arrays["close"]).all()
        reading = self._reading(DatedReturns.of(record), earlier, model) if priced else Reading()
        if not record.closed:
            known = {key: reading.values[key] for key in _PROVISIONAL if key in reading.values}
            reading = Reading(live={f"provisional_{key}": float(value) for key, value in known.items()})
        doubted = record.reading
        reading = replace(reading, notes=(*doubted.notes, *reading.notes), flagged=doubted.flagged)
        return dataclasses.replace(
            record, reading=reading, arrays=record.arrays | {"model": np.array(digest)}
        )

    def _reading(self, today: DatedReturns, earlier: Sequence[Record], model: QuarterModel | None) -> Reading:
        q, day = self._settings.epoch, today.day
        start = self._exchange.earlier(day, q - 1)
        known = [*map(DatedReturns.of, between(earlier, start, day)), today]
        epoch = ReturnHistory.of(known, self._exchange.days(start, day))
        f = factor(epoch.values, self._settings.max_missing)

        begun = first_return(map(DatedReturns.of, earlier)) or first_return([today]) or day + 1
        have = len(self._exchange.days(max(start, begun), day))
        if have == q and (symbols := int(present(f).sum())) < MIN_SYMBOLS:
            return self._too_few_symbols(epoch, symbols)
        needs = self._needs(Need("reading", have, q, "sessions"), begun, day, model)
        if have < q:
            return Reading(needs=needs)
        reading = replace(self._spectral(f, epoch.symbols), needs=needs)
        return self._placed(reading, day, f, epoch.symbols, earlier, model) if model else reading

    def _too_few_symbols(self, epoch: ReturnHistory, symbols: int) -> Reading:
        """The alerts wait for the same, since no number of such sessions would arm them."""
        needs = tuple(Need(goal, symbols, MIN_SYMBOLS, "symbols") for goal in ("reading", STRESS, TRANSITION))
        lost = epoch.dates[np.isnan(epoch.values).all(axis=1)]
        if len(lost) <= self._settings.max_missing:
            return Reading(needs=needs)
        why = f"No reading: {len(lost)} of the epoch's sessions have no returns, the first on {lost[0]}."
        return Reading(needs=needs, notes=(f"{why} Load the missing closes.",))

    def _spectral(self, f: Array, symbols: Symbols) -> Reading:
        found = spectrum(f)
        values: dict[str, float | int | str] = {
            "symbols": int(present(f).sum()),
            "mean_correlation": float(mean_correlation(f)),
            **{f"eigenvalue_{rank + 1}": float(found.eigenvalues[rank]) for rank in range(3)},
            "participation_ratio": found.participation_ratio,
        }
        if not self._sectors:
            return Reading(values)
        groups = self._grouped(symbols)
        weights = dict(zip(groups.names, groups.sums(found.weights).tolist(), strict=True))
        return Reading(values, {"sector_weight": weights})

    def _placed(
        self,
        reading: Reading,
        day: int,
        f: Array,
        symbols: Symbols,
        earlier: Sequence[Record],
        model: QuarterModel,
    ) -> Reading:
        f = np.nan_to_num(align(f, symbols, model.symbols), copy=False)
        if (placed := model.states.place(f)) is None:
            return replace(
                reading, notes=(f"No state: under {MIN_SYMBOLS} of the model's symbols are present.",)
            )
        quarter = quarter_start(day)
        # The fit has labelled every close before this quarter, and the same model those since.
        since = (record.reading.values.get("state") for record in between(earlier, quarter, day))
        history = np.append(model.states.labels, [*map(int, filter(None, since)), placed.state])
        odds = transition_matrix(history, self._settings.states)[placed.state - 1]
        scores, alerts = judge(
            history, f, model, self._sectors, hold=self._settings.hold_closes, time=self._exchange.close(day)
        )
        values: dict[str, float | int | str] = {
            "state": placed.state,
            "novelty": placed.novelty,
            "model_date": str(to_date(quarter)),
            "days_in_state": days_in_state(history),
        }
        series = {
            "next_state_probability": _by_state(odds),
            "state_mean_correlation": _by_state(model.states.mean_correlations),
        }
        return replace(
            reading,
            values=reading.values | values,
            series=reading.series | series,
            scores=scores,
            alerts=alerts,
        )

    def _needs(self, reading: Need, begun: int, day: int, model: QuarterModel | None) -> tuple[Need, ...]:
        """Without a model, the alerts wait for the first quarter that starts with enough epochs behind it."""
        have = need = least = self._settings.min_epochs + self._settings.epoch - 1
        if model is None:
            enough = self._exchange.day(self._exchange.session(begun) + least - 1)
            armed = quarter_start(max(enough, day), 1)
            have, need = len(self._exchange.days(begun, day)), len(self._exchange.days(begun, armed - 1)) + 1
        return reading, *(Need(alert, have, need, "sessions") for alert in (STRESS, TRANSITION))


def _by_state(values: Array) -> dict[str, float]:
    return {str(state): float(value) for state, value in enumerate(values, 1) if not np.isnan(value)}
