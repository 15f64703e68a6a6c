"""Trying combinations of settings on a watch's history."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from corrwatch.alerts.catalogue import Entry, Severity
from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.grid import Combination
from corrwatch.backtest.kind import CatchWindow
from corrwatch.backtest.outcome import Outcome, outcome_of
from corrwatch.backtest.spans import Span
from corrwatch.backtest.volatility import VolatilityRule
from corrwatch.records import Record
from corrwatch.settings.watches import Watch

Judge = Callable[[Watch, Sequence[Record]], Sequence[Record]]
"""Gives records again, with the thresholds, notices and episodes of this watch's settings."""


@dataclass(frozen=True)
class Trial:
    """One alert under one combination of settings."""

    combination: Combination
    entry: Entry
    outcome: Outcome
    volatility: Outcome | None
    """That of the volatility rule at the same rate, where the kind compares the two."""

    @property
    def severity(self) -> Severity | None:
        """None if the watch has the alert switched off."""
        return self.combination.watch.severity(self.entry)


@dataclass(frozen=True)
class ScoredHistory:
    """A watch's records, on which any combination that has the same scores can be tried."""

    watch: Watch
    records: Sequence[Record]
    judge: Judge
    period: Span
    events: Sequence[ListedEvent]

    def outcomes(self, combination: Combination) -> dict[str, Outcome]:
        """By alert."""
        judged = self.judge(combination.watch, self.records)
        alerts = self.watch.kind.backtesting.alerts
        return {alert: outcome_of(alert, judged, self.period, self._windows) for alert in alerts}

    def trials(self, combination: Combination) -> list[Trial]:
        kind, outcomes = self.watch.kind, self.outcomes(combination)
        entries = {entry.name: entry for entry in kind.alerts}
        compared = {
            rule.alert: self._volatility.beside(outcomes[rule.alert], rule, self._windows)
            for rule in kind.backtesting.compared(combination.watch.settings)
        }
        return [
            Trial(combination, entries[alert], outcome, compared.get(alert))
            for alert, outcome in outcomes.items()
        ]

    @cached_property
    def _windows(self) -> Mapping[ListedEvent, CatchWindow]:
        window = self.watch.kind.backtesting.catch_window
        return {event: window(self.watch.settings, event) for event in self.events}

    @cached_property
    def _volatility(self) -> VolatilityRule:
        return VolatilityRule(self.watch.kind.backtesting.volatility(self.watch.settings, self.records))
