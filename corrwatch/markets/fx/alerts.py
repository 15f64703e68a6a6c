"""The FX alerts: a stored day's scores against their thresholds, as notices and episodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from analytics.fx.cleaning import SUSPECT_JUMP
from analytics.fx.monitor import DaySummary, MeasuredDay, ranked_threshold
from analytics.fx.rules import Rules
from corrwatch.alerts.episodes import EpisodeRule, Observation, Story, with_episodes
from corrwatch.alerts.steps import telling_steps
from corrwatch.clock import DAY, HOUR
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK, SUSPECT_PRICES
from corrwatch.markets.fx.events import News
from corrwatch.markets.fx.records import COMPLETE_DAYS, record_of
from corrwatch.markets.fx.stories import anomaly_story, drivers, shock_story, suspect_story
from corrwatch.markets.fx.summaries import summary_of
from corrwatch.markets.fx.trailing import TrailingScores
from corrwatch.records import Need, Record, Score

ESCALATION = 1.5

_THRESHOLDS = {
    "mahalanobis": "threshold",
    "turbulence": "turbulence_threshold",
    "shock_peak": "shock_threshold",
}


def _is_much_worse(value: float, told: float) -> bool:
    return value >= ESCALATION * told


ANOMALY_RULE = EpisodeRule(ANOMALY, clears_after=BARS_PER_DAY, counted=True)
_SUSPECT_RULE = EpisodeRule(SUSPECT_PRICES, clears_after=2 * HOUR, is_worse=_is_much_worse)


def shock_rule(rules: Rules) -> EpisodeRule:
    # An episode must outlast its bar, or each bar above the threshold would open another.
    clears_after = max(round(rules.shock_cooldown_hours * HOUR), BAR_NS)
    return EpisodeRule(SHOCK, clears_after, is_worse=_is_much_worse, settles_for=HOUR)


class FxAlerts:
    """Judges a watch's records. It reads no facts and computes no score."""

    def __init__(self, rules: Rules, news: News) -> None:
        self._rules, self._news, self._shock_rule = rules, news, shock_rule(rules)
        self._past = TrailingScores(_THRESHOLDS, rules.threshold_days)

    def judged(self, record: Record, earlier: Sequence[Record]) -> Record:
        """The record with its thresholds, its alerts' warm-up, its notices and its episodes."""
        rules, reading, day = self._rules, record.reading, summary_of(record)
        (past := self._past).slide_to(earlier)
        quantiles = rules.anomaly_quantile, rules.shock_quantile, rules.shock_quantile
        limits = {
            key: ranked_threshold(past.ranked[key], q, rules)
            for key, q in zip(_THRESHOLDS, quantiles, strict=True)
        }

        values = {key: value for key, value in reading.values.items() if key not in _THRESHOLDS.values()}
        values |= {_THRESHOLDS[key]: limit for key, limit in limits.items() if limit and key in values}
        so_far = {key: past.counts[key] + (key in values) for key in _THRESHOLDS}
        reading = structs.replace(
            reading,
            values=values,
            scores=dict(_scores(day, limits["mahalanobis"], limits["turbulence"])),
            needs=self._needs(reading.needs[0], past.counted_days + bool(values), so_far),
        )
        before = earlier[-1] if earlier else None
        observed = {
            self._shock_rule: self._shocks(day, before, limits["turbulence"]),
            ANOMALY_RULE: self._anomalies(day, before, limits["mahalanobis"]),
            _SUSPECT_RULE: _suspects(day, limits["turbulence"]),
        }
        return with_episodes(replace(record, reading=reading), before, observed)

    def _needs(self, reading: Need, counted_days: int, scores: Mapping[str, int]) -> tuple[Need, ...]:
        """Each goal counts every day that it waits for, so that what is missing is the time to go."""
        rules, least = self._rules, self._rules.min_threshold_days
        complete = min(reading.have, rules.min_baseline_days) if reading.unit == COMPLETE_DAYS else 0
        anomaly = complete + min(scores["mahalanobis"], least + 1), rules.min_baseline_days + least + 1
        baseline = min(counted_days, rules.min_turbulence_days)
        shock = baseline + min(scores["turbulence"], least), rules.min_turbulence_days + least
        return reading, Need(ANOMALY, *anomaly, COMPLETE_DAYS), Need(SHOCK, *shock, "counted days")

    def _shocks(self, day: DaySummary, before: Record | None, limit: float | None) -> Iterator[Observation]:
        """The bars above the threshold. The clock clears this alert, so it needs no others."""
        if not (limit and (turbulence := day.turbulence)):
            return

        def story(bar: int, time: int) -> Story:
            yesterday = [summary_of(before).returns] if before and before.day == day.day - 1 else []
            today = day.returns.rows(np.arange(len(turbulence.scores)) <= bar)
            return shock_story(turbulence, bar, limit, [*yesterday, today], time, self._news)

        for bar in np.flatnonzero(turbulence.scores > limit).tolist():
            time, leader = _end(day, bar), turbulence.currencies[turbulence.leaders[bar, 0]]
            score = float(turbulence.scores[bar])
            yield Observation(time, score, limit, True, partial(story, bar, time), leader=leader)

    def _anomalies(
        self, day: DaySummary, before: Record | None, limit: float | None
    ) -> Iterator[Observation]:
        """The open bars, with the day's own score at midnight; nothing on a day that cannot matter."""
        limit, nowcasts, week = limit or np.inf, day.nowcasts, self._rules.week
        early_limit = self._rules.nowcast_factor * limit
        past = (nowcasts.scores > early_limit) & ~nowcasts.holed
        closing = day.anomaly if day.anomaly and day.anomaly.distance > limit else None
        carried = before.reading.episodes if before else ()
        up = next((one for one in reversed(carried) if one.alert == ANOMALY), None)
        calm = 0
        if before and up and up.ends > before.until:
            # Days without quotes count towards the clearing time too.
            if unseen := week.open_bars_between(before.until // BAR_NS, day.day):
                yield Observation(day.day * DAY, 0, limit, False, lambda: Story(""), steps=unseen)
            calm = up.calm_steps + unseen
        elif not (closing or past.any()):
            return

        def story(bar: int, time: int) -> Story:
            cause = nowcasts.causes[max(high for high in nowcasts.causes if high <= bar)]
            return anomaly_story(cause, True, time, self._news)

        bars = np.flatnonzero(week.open_bars(day.day)[: len(past) - bool(closing)])
        for step, gone in telling_steps(ANOMALY_RULE, past[bars], calm, also=[len(bars) - 1]):
            time = _end(day, bar := int(bars[step]))
            score, told = float(nowcasts.scores[bar]), partial(story, bar, time)
            yield Observation(time, score, early_limit, bool(past[bar]), told, steps=gone)
        if closing:
            time = (day.day + 1) * DAY
            told = partial(anomaly_story, closing.cause, False, time, self._news)
            yield Observation(time, closing.distance, limit, True, told)


def judged(days: Sequence[MeasuredDay], rules: Rules, news: News) -> list[Record]:
    """The records that the service would have of these days, oldest first."""
    alerts, records = FxAlerts(rules, news), list[Record]()
    for index, day in enumerate(days):
        first = max(index - rules.memory, 0)
        records.append(alerts.judged(record_of(day, days[first:index], rules), records[first:]))
    return records


def _suspects(day: DaySummary, limit: float | None) -> Iterator[Observation]:
    """An accepted jump is no suspect if it takes turbulence above its threshold: the shock tells of it."""
    for jump in day.suspects:
        is_shock = limit and day.turbulence and day.turbulence.scores[(jump.end - 1) % BARS_PER_DAY] > limit
        if not (jump.outcome == "accepted" and is_shock):
            yield Observation(jump.end * BAR_NS, jump.size, SUSPECT_JUMP, True, partial(suspect_story, jump))


def _scores(day: DaySummary, anomaly: float | None, shock: float | None) -> Iterator[tuple[str, Score]]:
    if day.turbulence:
        yield SHOCK, Score(float(day.turbulence.scores[-1]), shock, drivers(day.turbulence.drivers(-1)))
    if day.mahalanobis is not None:
        yield (
            ANOMALY,
            Score(day.mahalanobis, anomaly, drivers(day.anomaly.cause.drivers) if day.anomaly else ()),
        )


def _end(day: DaySummary, bar: int) -> int:
    return day.day * DAY + (bar + 1) * BAR_NS
