"""A backtest's results, as data for `--json` and as the tables that the terminal and the HTML file share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from corrwatch.backtest.events import ListedEvent
from corrwatch.backtest.grid import Combination
from corrwatch.backtest.outcome import Catch, Outcome
from corrwatch.backtest.trials import Trial
from corrwatch.clock import DAY, HOUR, MINUTE, SECOND, iso, to_date, to_datetime
from corrwatch.records import Alert
from corrwatch.settings.watches import Watch
from corrwatch.visual.tables import Table

VOLATILITY = "volatility rule"


@dataclass(frozen=True)
class Results:
    watch: Watch
    trials: Sequence[Trial]
    """In the order of the grid, and within a combination in that of the kind's alerts."""
    events: Sequence[ListedEvent]

    def by_combination(self) -> list[tuple[Combination, list[Trial]]]:
        return [(one, list(own)) for one, own in groupby(self.trials, key=lambda trial: trial.combination)]

    def data(self) -> list[dict[str, Any]]:
        return [
            {
                "settings": trial.combination.values,
                "alert": trial.entry.name,
                "severity": trial.severity or "off",
                "armed_years": trial.outcome.years,
                **self._figures(trial.outcome),
                "notice_details": [_notice_data(trial, notice) for notice in trial.outcome.notices],
                "volatility_rule": trial.volatility and self._figures(trial.volatility),
            }
            for trial in self.trials
        ]

    def remarks(self) -> Iterator[str]:
        """How to read the tables, a sentence at a time."""
        kind = self.watch.kind.backtesting
        armed = [moment for trial in self.trials for span in trial.outcome.armed for moment in span]
        if not armed:
            yield f"No alert of {self.watch.name} was armed in this history. `corrwatch check` says why."
            return
        yield (
            f"The alerts of {self.watch.name} were tried from {to_date(min(armed) // DAY)} to "
            f"{to_date((max(armed) - 1) // DAY)}. Each rate is over the time in which its alert was armed."
        )
        if self.events:
            yield f"An event is caught if the alert is up {kind.catch_rule}."
        if left_out := len(self.events) - len(self._judged_events()):
            yield f"No alert was armed at {left_out:,} of the {len(self.events):,} events."
        yield (
            f"The {VOLATILITY}'s score is {kind.volatility_rule}. Its level is set with hindsight, to give "
            "about as many notices as the alert above it. The alerts have no hindsight."
        )

    def summary(self) -> Table:
        """For each alert, a row for each combination, and under it one for the volatility rule."""
        keys, rows = self.trials[0].combination.keys, []
        for alert in self.watch.kind.backtesting.alerts:
            trials = [trial for trial in self.trials if trial.entry.name == alert]
            pairs = [[self._cells(outcome) for _, outcome in named_outcomes(trial)] for trial in trials]
            alike = len(trials) > 1 and all(pair == pairs[0] for pair in pairs)
            for trial, (own, *plain) in zip(trials[:1] if alike else trials, pairs, strict=False):
                values = ["any" if alike else shown(value) for value in trial.combination.values.values()]
                rows.append([alert if trial.severity else f"{alert} (off)", *values, *own])
                rows += [[f"vs {VOLATILITY}", *[""] * len(keys), *cells] for cells in plain]
        columns = ["alert", *keys, "years armed", "notices a year", "time up"]
        columns += ["caught", "median delay"] if self.events else []
        formats = {"years armed": ".1f", "notices a year": ".1f", "time up": ".1%"}
        return Table("The alerts", columns, rows, formats=formats, hindsight=True)

    def catches(self, trials: Sequence[Trial]) -> Table:
        """A row for each event, and a column for each alert of one combination."""
        outcomes = [(name, outcome) for trial in trials for name, outcome in named_outcomes(trial)]
        cells = [{catch.event: _verdict(catch) for catch in outcome.catches} for _, outcome in outcomes]
        rows = [
            [_when(event), event.title, *(column.get(event, "not armed") for column in cells)]
            for event in self._judged_events()
        ]
        caption = 'The delay of each catch. "Still up" is a catch by an episode that opened before the event.'
        return Table("The events", ["when (UTC)", "event", *(name for name, _ in outcomes)], rows, caption)

    def notices(self, trials: Sequence[Trial]) -> Table:
        """Those of one combination, in time order."""
        rows = [
            (
                to_datetime(notice.time),
                notice.name,
                _severity(trial, notice),
                "opens" if notice.episode == notice.time else "escalates",
                notice.summary,
            )
            for trial in trials
            for notice in trial.outcome.notices
        ]
        return Table("The notices", ["when (UTC)", "alert", "severity", "episode", "sentence"], sorted(rows))

    def _judged_events(self) -> list[ListedEvent]:
        return sorted({catch.event for trial in self.trials for catch in trial.outcome.catches})

    def _cells(self, outcome: Outcome) -> list[object]:
        cells: list[object] = [outcome.years, outcome.notices_per_year, outcome.share_up]
        if self.events:
            delay = outcome.median_delay
            cells += [
                f"{len(outcome.delays)} of {len(outcome.catches)}",
                None if delay is None else _lasting(delay),
            ]
        return cells

    def _figures(self, outcome: Outcome) -> dict[str, Any]:
        figures = {
            "notices_per_year": outcome.notices_per_year,
            "share_up": outcome.share_up,
            "notices": [iso(notice.time) for notice in outcome.notices],
        }
        if not self.events:
            return figures
        judged = {catch.event for catch in outcome.catches}
        return figures | {
            "caught": len(outcome.delays),
            "missed": [catch.event.when for catch in outcome.catches if catch.delay is None],
            "median_delay_seconds": _seconds(outcome.median_delay),
            "not_armed": [event.when for event in self.events if event not in judged],
            "event_details": [
                {
                    "time": event.when,
                    "event": event.title,
                    "delay_seconds": _seconds(delay),
                    "notice_delay_seconds": _seconds(told),
                }
                for event, delay, told in outcome.catches
            ],
        }


def named_outcomes(trial: Trial) -> Iterator[tuple[str, Outcome]]:
    yield trial.entry.name, trial.outcome
    if trial.volatility:
        yield VOLATILITY, trial.volatility


def shown(value: object) -> str:
    """A setting's value as `--set` takes it."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _severity(trial: Trial, notice: Alert) -> str:
    return notice.lowered(trial.severity) if trial.severity else "off"


def _notice_data(trial: Trial, notice: Alert) -> dict[str, Any]:
    return {
        "time": iso(notice.time),
        "episode": iso(notice.episode or notice.time),
        "severity": _severity(trial, notice),
        "value": notice.value,
        "threshold": notice.threshold,
        "summary": notice.summary,
    }


def _when(event: ListedEvent) -> object:
    return to_date(event.time // DAY) if event.whole_day else to_datetime(event.time)


def _verdict(catch: Catch) -> str:
    if catch.delay is None:
        return "missed"
    if catch.notice_delay is None:
        return "still up"
    told = _lasting(catch.notice_delay)
    return told if catch.notice_delay == catch.delay else f"still up, told {told}"


def _seconds(delay: float | None) -> float | None:
    return None if delay is None else delay / SECOND


def _lasting(delay: float) -> str:
    """
    >>> [_lasting(delay) for delay in (0, 95 * MINUTE, 150 * MINUTE, 3 * DAY + HOUR)]
    ['at once', '95 min', '2.5 h', '3 d']
    """
    if delay < 2 * HOUR:
        return f"{delay / MINUTE:.0f} min" if delay else "at once"
    return f"{delay / HOUR:.1f} h" if delay < DAY - HOUR else f"{delay / DAY:.0f} d"
