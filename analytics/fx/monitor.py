"""The monitor, one day at a time: a day's bars and the readings before it give that day's reading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.correlation import DailyMatrix, daily_matrix
from analytics.fx.returns import BarReturns, Bars, Cleaned, LastPrice, clean, concatenate
from analytics.fx.rules import Rules
from analytics.fx.score import AnomalyScore, score
from analytics.fx.shocks import ShockRatios, find_shocks
from analytics.fx.volatility import usual_volatility

NOWCAST_REACH = 4
"""Early on a Monday after the clocks change, 288 open bars reach back into Thursday."""


@dataclass(frozen=True)
class Trace:
    """What later days need of a day. A value that does not exist is None."""

    day: int
    matrix: DailyMatrix | None
    """Only a counted day has one."""
    mahalanobis: float | None
    shock_peak: float | None
    last_shock: int | None
    """The end of the latest shock, on this day or an earlier one, in bars since 1970."""
    last_prices: dict[str, LastPrice]
    last_returns: BarReturns
    """The bars that the next day's first shock windows reach back to."""


@dataclass(frozen=True)
class MeasuredDay(Trace):
    """All that the monitor knows of a day."""

    score: AnomalyScore | None
    threshold: float | None
    volatility_ratios: dict[str, float]
    shocks: ShockRatios
    bad_prints: dict[str, int]

    @property
    def volatility_ratio(self) -> float | None:
        return max(self.volatility_ratios.values(), default=None)

    @property
    def anomalous(self) -> bool:
        return self.threshold is not None and (self.mahalanobis or 0) > self.threshold


def read(bars: Bars, earlier: Sequence[Trace], rules: Rules) -> MeasuredDay:
    """The reading of a day, after the `earlier` days with quotes, oldest first.

    A day of fewer than 288 bars is still open: it has its shocks so far, and no matrix.
    """
    earlier = earlier[-rules.memory :]
    last_prices, last_shock = (earlier[-1].last_prices, earlier[-1].last_shock) if earlier else ({}, None)
    cleaned = clean(bars, last_prices, rules)
    history = counted_days(earlier, rules)

    counts = len(bars.prices) == BARS_PER_DAY and rules.week.is_business_day(bars.day)
    matrix = daily_matrix(bars.day, cleaned.returns, rules) if counts else None
    scored = score(matrix, history, rules) if matrix else None

    recent = _shock_returns(bars.day, cleaned, earlier, rules)
    usual = usual_volatility(recent.pairs, history, rules.volatility_days)
    shock_threshold = _threshold(earlier_peaks(earlier, rules), rules.shock_quantile, rules)
    watched = find_shocks(bars.day, recent, usual, shock_threshold, last_shock, rules)

    bad_prints = zip(bars.pairs, cleaned.bad_prints.sum(axis=0).tolist(), strict=True)
    return MeasuredDay(
        day=bars.day,
        matrix=matrix,
        mahalanobis=scored.mahalanobis if scored else None,
        shock_peak=float(watched.ratios.max()) if len(watched.ratios) else None,
        last_shock=watched.shocks[-1].end if watched.shocks else last_shock,
        last_prices=cleaned.last,
        last_returns=recent.last(rules.shock_bars - 1),
        score=scored,
        threshold=_threshold(earlier_scores(earlier, rules), rules.anomaly_quantile, rules),
        volatility_ratios=_volatility_ratios(matrix, usual) if matrix else {},
        shocks=watched,
        bad_prints={pair: count for pair, count in bad_prints if count},
    )


def readings(days: Iterable[Bars], rules: Rules) -> list[MeasuredDay]:
    """The monitor over a whole history, oldest day first."""
    found: list[MeasuredDay] = []
    for bars in days:
        found.append(read(bars, found, rules))
    return found


def nowcast(days: Sequence[Bars], earlier: Sequence[Trace], rules: Rules) -> AnomalyScore | None:
    """The score of the last 288 bars of open market.

    `days` are the open day and the `NOWCAST_REACH` days before it. `earlier` ends with the last closed day.
    """
    before = next((trace for trace in reversed(earlier) if trace.day < days[0].day), None)
    window = concatenate(_open_market(days, before.last_prices if before else {}, rules)).last(BARS_PER_DAY)
    matrix = daily_matrix(days[-1].day, window, rules) if len(window.values) == BARS_PER_DAY else None
    return score(matrix, counted_days(earlier, rules), rules) if matrix else None


def counted_days(earlier: Sequence[Trace], rules: Rules) -> list[DailyMatrix]:
    """The latest matrices, as many as any baseline needs, oldest first."""
    matrices = (trace.matrix for trace in reversed(earlier) if trace.matrix)
    return list(islice(matrices, max(rules.baseline_days, rules.volatility_days)))[::-1]


def earlier_scores(earlier: Sequence[Trace], rules: Rules) -> list[float]:
    """The scores whose quantile is the anomaly threshold."""
    scores = (trace.mahalanobis for trace in reversed(earlier) if trace.mahalanobis is not None)
    return list(islice(scores, rules.threshold_days))


def earlier_peaks(earlier: Sequence[Trace], rules: Rules) -> list[float]:
    """The counted days' largest shock ratios, whose quantile is the shock threshold."""
    peaks = (trace.shock_peak for trace in reversed(earlier) if trace.matrix)
    return [peak for peak in islice(peaks, rules.threshold_days) if peak is not None]


def _threshold(values: list[float], quantile: float, rules: Rules) -> float | None:
    return float(np.quantile(values, quantile)) if len(values) >= rules.min_threshold_days else None


def _volatility_ratios(matrix: DailyMatrix, usual: dict[str, float]) -> dict[str, float]:
    today = zip(matrix.pairs, matrix.volatility.tolist(), strict=True)
    return {pair: volatility / usual[pair] for pair, volatility in today if pair in usual}


def _shock_returns(day: int, cleaned: Cleaned, earlier: Sequence[Trace], rules: Rules) -> BarReturns:
    """The day's returns after the end of the day before.

    A pair that comes back after a whole business day makes up days of drift in one bar, which is no shock.
    """
    today = cleaned.returns
    follows = earlier and earlier[-1].day == day - 1
    before = earlier[-1].last_returns if follows else BarReturns.silence(rules.shock_bars - 1)
    return concatenate([before, BarReturns(today.pairs, today.values * ~cleaned.resumed, today.quoted)])


def _open_market(days: Sequence[Bars], last: dict[str, LastPrice], rules: Rules) -> Iterator[BarReturns]:
    for bars in days:
        cleaned = clean(bars, last, rules)
        last = cleaned.last
        yield cleaned.returns.rows(rules.week.open_bars(bars.day)[: len(bars.prices)])
