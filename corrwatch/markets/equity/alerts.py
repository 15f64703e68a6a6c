"""The equity alerts: thresholds and episodes, from the scores that a record holds."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from analytics.arrays import Floats
from corrwatch.alerts.episodes import EpisodeRule, Observation, with_episodes
from corrwatch.clock import MINUTE
from corrwatch.markets.equity import stories
from corrwatch.markets.equity.catalogue import PROVISIONAL, STRESS, TRANSITION, TURBULENCE
from corrwatch.markets.equity.schedule import Exchange
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.equity.turbulence import TurbulenceScores
from corrwatch.records import Need, Reading, Record

# Each transition is a notice, which is up until the next close.
_TRANSITIONS = EpisodeRule(TRANSITION, 1, counted=True, is_worse=lambda closes, told: True)
# Prices that hover at the level must not give a notice every few minutes.
_LOOKS = EpisodeRule(PROVISIONAL, 30 * MINUTE, provisional=True)


def turbulence_rule(settings: EquitySettings) -> EpisodeRule:
    return EpisodeRule(
        TURBULENCE,
        settings.turbulence_clear_sessions,
        counted=True,
        is_worse=lambda score, told: score >= settings.turbulence_escalation * told,
    )


def stress_rule(settings: EquitySettings) -> EpisodeRule:
    return EpisodeRule(STRESS, settings.stress_clear_sessions, counted=True)


class AlertRules:
    def __init__(self, settings: EquitySettings, scores: TurbulenceScores) -> None:
        self._settings, self._scores, self._exchange = settings, scores, Exchange(settings.exchange)
        self._turbulence, self._stress = turbulence_rule(settings), stress_rule(settings)

    def judged(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The record with its thresholds, warm-up and episodes, in place of any that it had."""
        record = dataclasses.replace(record, reading=self._with_threshold(record, earlier))
        observed = {
            self._turbulence: self._turbulent(record, earlier),
            self._stress: self._changed(STRESS, record, earlier),
            _TRANSITIONS: self._changed(TRANSITION, record, earlier),
            _LOOKS: self._looks(record),
        }
        return with_episodes(record, earlier[-1] if earlier else None, observed)

    def _with_threshold(self, record: Record, earlier: Sequence[Record]) -> Reading:
        settings, reading = self._settings, record.reading
        past = self._scores.before(record.day, earlier)
        armed = len(past) >= settings.min_threshold_sessions
        threshold = _quantile(past, settings.turbulence_quantile) if armed else None

        values = {key: value for key, value in reading.values.items() if key != "turbulence_threshold"}
        scores = dict(reading.scores)
        for alert, factor in (TURBULENCE, 1), (PROVISIONAL, settings.provisional_factor):
            if alert in scores:
                scores[alert] = replace(scores[alert], threshold=threshold and factor * threshold)
        if TURBULENCE in scores and threshold is not None:
            values["turbulence_threshold"] = threshold
        needs = tuple(need for need in reading.needs if need.goal != TURBULENCE)
        if needs:
            needs += (self._need(record, earlier, len(past)),)
        return replace(reading, values=values, scores=scores, needs=needs)

    def _need(self, record: Record, earlier: Sequence[Record], scores: int) -> Need:
        """A baseline, and then the scores for a threshold; or else symbols, if the reading lacks those."""
        baseline, least = self._settings.turbulence_sessions, self._settings.min_threshold_sessions
        if not scores and (lack := record.reading.needs[0]).unit == "symbols":
            return replace(lack, goal=TURBULENCE)
        have = baseline if scores else min(self._scores.sessions_before(record.day, earlier), baseline)
        return Need(TURBULENCE, have + min(scores, least), baseline + least, "sessions")

    def _turbulent(self, record: Record, earlier: Sequence[Record]) -> Iterator[Observation]:
        if (score := record.reading.scores.get(TURBULENCE)) and score.threshold is not None:
            yield Observation(
                *(self._exchange.close(record.day), score.value, score.threshold),
                past=score.value > score.threshold,
                story=partial(stories.turbulence, record, TURBULENCE),
                steps=self._sessions_since(TURBULENCE, record, earlier),
            )

    def _changed(self, alert: str, record: Record, earlier: Sequence[Record]) -> Iterator[Observation]:
        """Only a change of state under one model opens either alert, so a refit opens nothing."""
        if (score := record.reading.scores.get(alert)) and score.threshold is not None:
            yield Observation(
                *(self._exchange.close(record.day), score.value, score.threshold),
                past=score.value >= score.threshold,
                story=partial(stories.change_of_state, record, alert),
                may_open="state_left" in record.arrays,
                steps=self._sessions_since(alert, record, earlier),
            )

    def _looks(self, record: Record) -> Iterator[Observation]:
        """All of the open session's, since its record is made anew at each."""
        if (score := record.reading.scores.get(PROVISIONAL)) and score.threshold is not None:
            story, before = partial(stories.turbulence, record, PROVISIONAL), False
            times, looks = record.arrays["look_times"].tolist(), record.arrays["looks"].tolist()
            for time, look in zip(times, looks, strict=True):
                above = look > score.threshold
                yield Observation(time, look, score.threshold, above, story, may_open=before)
                before = above

    def _sessions_since(self, alert: str, record: Record, earlier: Sequence[Record]) -> int:
        """Since the last one that gave this alert a score."""
        last = next((one.day for one in reversed(earlier) if alert in one.reading.scores), record.day)
        return self._exchange.session(record.day) - self._exchange.session(last)


def _quantile(scores: Floats, quantile: float) -> float:
    """`np.quantile` without its overhead, which would be most of a backtest.

    >>> _quantile(np.array([4.0, 1, 2]), 0.75)
    3.0
    """
    return float(np.interp(quantile * (len(scores) - 1), np.arange(len(scores)), np.sort(scores)))
