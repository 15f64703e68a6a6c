"""An epoch's spectrum, and its state in the quarter's model."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from analytics.arrays import Array
from analytics.equity.epochs import factor, mean_correlation, present
from analytics.equity.spectrum import spectrum
from analytics.equity.states import MIN_SYMBOLS
from analytics.equity.transitions import days_in_state, latest_change, new_state, transition_matrix
from corrwatch.clock import to_date
from corrwatch.markets.equity.catalogue import STRESS, TRANSITION
from corrwatch.markets.equity.closes import Symbols, align
from corrwatch.markets.equity.models import QuarterModel
from corrwatch.markets.equity.returns import DatedReturns, ReturnHistory, between, first_return
from corrwatch.markets.equity.schedule import Exchange, quarter_start
from corrwatch.markets.equity.sectors import grouped
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.records import MOST_DRIVERS, Driver, Need, Reading, Record, Score


class StateReading(NamedTuple):
    reading: Reading
    left: int | None = None
    """The state that was left, if this close makes a change that is worth an alert."""


class EpochStates:
    def __init__(self, settings: EquitySettings, sectors: Mapping[str, str]) -> None:
        self._settings, self._exchange, self._sectors = settings, Exchange(settings.exchange), sectors
        self._grouped = lru_cache(maxsize=1)(partial(grouped, sectors=sectors))

    def read(
        self, today: DatedReturns, earlier: Sequence[Record], model: QuarterModel | None
    ) -> StateReading:
        q, day = self._settings.epoch, today.day
        start = self._exchange.earlier(day, q - 1)
        known = [*map(DatedReturns.of, between(earlier, start, day)), today]
        epoch = ReturnHistory.of(known, self._exchange.days(start, day))
        f = factor(epoch.values, self._settings.max_missing)

        begun = first_return(map(DatedReturns.of, earlier)) or first_return([today]) or day + 1
        have = len(self._exchange.days(max(start, begun), day))
        if have == q and (symbols := int(present(f).sum())) < MIN_SYMBOLS:
            return StateReading(self._too_few_symbols(epoch, symbols))
        needs = self._needs(Need("reading", have, q, "sessions"), begun, day, model)
        if have < q:
            return StateReading(Reading(needs=needs))
        reading = replace(self._spectral(f, epoch.symbols), needs=needs)
        return (
            self._placed(reading, day, f, epoch.symbols, earlier, model) if model else StateReading(reading)
        )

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
    ) -> StateReading:
        f = np.nan_to_num(align(f, symbols, model.symbols), copy=False)
        if (placed := model.states.place(f)) is None:
            why = f"No state: under {MIN_SYMBOLS} of the model's symbols are present."
            return StateReading(replace(reading, notes=(why,)))
        quarter = quarter_start(day)
        # The fit has labelled every close before this quarter, and the same model those since.
        since = (record.reading.values.get("state") for record in between(earlier, quarter, day))
        history = np.append(model.states.labels, [*map(int, filter(None, since)), placed.state])
        odds = transition_matrix(history, self._settings.states)[placed.state - 1]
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
        k, hold = self._settings.states, self._settings.hold_closes
        closes = 0 if placed.state == k else new_state(history, hold)[1]
        scores = {STRESS: Score(placed.state, k), TRANSITION: Score(closes, hold)}
        if change := latest_change(history, k, hold):
            alert = STRESS if change.kind == "stress" else TRANSITION
            scores[alert] = replace(scores[alert], drivers=self._drivers(f, model, change.left))
        reading = replace(
            reading, values=reading.values | values, series=reading.series | series, scores=scores
        )
        return StateReading(reading, change.left if change else None)

    def _drivers(self, f: Array, model: QuarterModel, left: int) -> tuple[Driver, ...]:
        """The sectors, or else the symbols, whose mean correlation moved furthest from the state `left`."""
        names, moves = model.symbols, model.states.departures(f, left)
        if len((groups := grouped(names, self._sectors)).names) > 1:
            names, moves = groups.names, groups.means(moves)
        largest = np.argsort(-np.abs(moves), kind="stable")[:MOST_DRIVERS]
        return tuple(Driver(names[i], round(float(moves[i]), 4)) for i in largest if not np.isnan(moves[i]))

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
