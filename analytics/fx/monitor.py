"""The monitor, one day at a time: a day's bars and the summaries of the days before it give its scores.

No score depends on a threshold, so stored days can be judged again under other quantiles.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx.calendar import BAR_MINUTES, BARS_PER_DAY
from analytics.fx.cleaning import Cleaned, LastPrice, SuspectJump, clean
from analytics.fx.correlation import DailyMatrix, daily_matrix
from analytics.fx.holes import LOOKBACK, is_holed, lacking
from analytics.fx.nowcast import Nowcasts, nowcasts
from analytics.fx.returns import BarReturns, Bars, concatenate
from analytics.fx.rules import Rules
from analytics.fx.score import AnomalyScore, Baseline, Cause
from analytics.fx.stalls import has_stalled
from analytics.fx.turbulence import DailyMoments, Turbulence, turbulence
from analytics.fx.volatility import LEAST_SD, shock_ratios, usual
from analytics.fx.windows import WindowScorer

HABIT_DAYS = 5
"""A pair that stalled on most of so many counted days does so by habit, as one with trading hours does."""


class DayReturns(NamedTuple):
    day: int
    cleaned: Cleaned
    """Of the whole market."""
    returns: BarReturns
    """Of the basket, as the matrix is."""
    matrix: DailyMatrix | None
    bar_sds: dict[str, float]


class Anomaly(NamedTuple):
    """A day's score as its threshold judges it."""

    distance: float
    cause: Cause


@dataclass(frozen=True)
class DaySummary:
    """What is kept of a day: all that later days and the alerts need. What does not exist is None."""

    day: int
    returns: BarReturns
    """Of the basket, in single precision. Its length is that of the day so far."""
    last_prices: dict[str, LastPrice]
    suspects: tuple[SuspectJump, ...]
    turbulence: Turbulence | None
    nowcasts: Nowcasts
    shock_peak: float | None

    # Only a counted day has the rest.
    bar_sds: dict[str, float]
    """The root mean square return of each pair of the market that counts."""
    matrix: DailyMatrix | None
    moments: DailyMoments | None
    mahalanobis: float | None
    anomaly: Anomaly | None
    """None also where holes leave too little of the day to judge."""

    @property
    def holed(self) -> bool:
        return self.mahalanobis is not None and self.anomaly is None

    @cached_property
    def stalled_pairs(self) -> tuple[str, ...]:
        return tuple(compress(self.returns.pairs, map(np.any, has_stalled(self.returns).T)))

    @cached_property
    def turbulence_peak(self) -> float | None:
        return float(self.turbulence.scores.max()) if self.turbulence else None


@dataclass(frozen=True)
class MeasuredDay(DaySummary):
    """All that the monitor knows of a day."""

    score: AnomalyScore | None
    threshold: float | None
    turbulence_threshold: float | None
    volatility_ratios: dict[str, float]
    shock_ratios: Floats
    bad_prints: dict[str, int]
    """How many bars of each pair were held back."""

    @property
    def volatility_ratio(self) -> float | None:
        return max(self.volatility_ratios.values(), default=None)

    @property
    def anomalous(self) -> bool:
        return bool(self.anomaly and self.threshold is not None and self.anomaly.distance > self.threshold)


def read(
    bars: Bars, earlier: Sequence[DaySummary], rules: Rules, basket: Collection[str] = ()
) -> MeasuredDay:
    """The reading of a day, after the `earlier` days with quotes, oldest first.

    A day of fewer than 288 bars is still open: it has its scores for each bar so far, and no matrix.
    With a `basket`, the other pairs serve only to tell a real jump from a lone one.
    """
    earlier = earlier[-rules.memory :]
    return measure(day_returns(bars, earlier, rules, basket), earlier, rules)


def day_returns(
    bars: Bars, earlier: Sequence[DaySummary], rules: Rules, basket: Collection[str] = ()
) -> DayReturns:
    """The first half of `read`: the day's returns without its bad prints, and its matrix."""
    medians = usual(
        bars.pairs, [day.bar_sds for day in earlier[-rules.score_memory :]], rules.volatility_days
    )
    usual_sd = {pair: max(sd, LEAST_SD) for pair, sd in medians.items()}
    cleaned = clean(bars, earlier[-1].last_prices if earlier else {}, usual_sd, rules)
    returns = cleaned.returns.on([pair for pair in bars.pairs if not basket or pair in basket])

    counts = len(bars.prices) == BARS_PER_DAY and rules.week.is_business_day(bars.day)
    if not (counts and (of_market := daily_matrix(bars.day, cleaned.returns, rules))):
        return DayReturns(bars.day, cleaned, returns, None, {})
    sds = np.sqrt((cleaned.returns.on(of_market.pairs).values ** 2).mean(axis=0))
    matrix = of_market if returns.pairs == bars.pairs else daily_matrix(bars.day, returns, rules)
    return DayReturns(
        bars.day, cleaned, returns, matrix, dict(zip(of_market.pairs, sds.tolist(), strict=True))
    )


def measure(today: DayReturns, earlier: Sequence[DaySummary], rules: Rules) -> MeasuredDay:
    """The second half of `read`: the scores."""
    day, cleaned, returns, matrix, bar_sds = today
    history = counted_days(earlier, rules)
    baseline_for = cache(lambda pairs: Baseline.fit(pairs, history, rules))
    is_open = rules.week.open_bars(day)[: len(returns.values)]
    before = _open_bars_before(day, earlier, rules)
    window = concatenate([before, returns.rows(is_open)])
    step = rules.bar_minutes // BAR_MINUTES
    scorer = WindowScorer(window, baseline_for, step, _habitual_stalls(earlier, rules))

    scored = anomaly = None
    if matrix and (baseline := baseline_for(matrix.pairs)):
        scored = baseline.score(matrix)
        lacks = lacking(window.on(matrix.pairs), int(is_open.sum()), step)[-1]
        whole_day = concatenate([before, returns]).on(matrix.pairs)
        anomaly = _anomaly(scored, baseline, replace(scorer, returns=whole_day), lacks)

    volatility = usual(returns.pairs, [counted.volatilities for counted in history], rules.volatility_days)
    ratios = shock_ratios(_shock_returns(day, cleaned, earlier, rules), volatility, rules.shock_bars)
    realized = matrix.volatilities if matrix else {}
    held = dict(zip(cleaned.returns.pairs, cleaned.held.sum(axis=0).tolist(), strict=True))
    return MeasuredDay(
        day=day,
        returns=returns.rounded(),
        last_prices=cleaned.last,
        suspects=tuple(jump for jump in cleaned.suspects if jump.pair in returns.pairs),
        turbulence=_turbulence(day, cleaned.per_bar, earlier, rules),
        nowcasts=nowcasts(scorer, is_open, rules),
        shock_peak=float(ratios.max()) if len(ratios) else None,
        bar_sds=bar_sds,
        matrix=matrix,
        moments=DailyMoments.of(cleaned.per_bar.on(matrix.pairs)) if matrix else None,
        mahalanobis=scored.mahalanobis if scored else None,
        anomaly=anomaly,
        score=scored,
        threshold=threshold(
            (before.mahalanobis for before in reversed(earlier)), rules.anomaly_quantile, rules
        ),
        turbulence_threshold=threshold(
            (before.turbulence_peak for before in reversed(earlier) if before.matrix),
            rules.shock_quantile,
            rules,
        ),
        volatility_ratios={pair: realized[pair] / rv for pair, rv in volatility.items() if pair in realized},
        shock_ratios=ratios,
        bad_prints={pair: held[pair] for pair in returns.pairs if held[pair]},
    )


def readings(days: Iterable[Bars], rules: Rules, basket: Collection[str] = ()) -> list[MeasuredDay]:
    """The monitor over a whole history, oldest day first."""
    found: list[MeasuredDay] = []
    for bars in days:
        found.append(read(bars, found, rules, basket))
    return found


def threshold(latest_first: Iterable[float | None], quantile: float, rules: Rules) -> float | None:
    """The linear quantile of the latest scores that exist; None while they are too few.

    >>> threshold([4.0, None, 1.0, 2.0, 9.0], 0.75, Rules(threshold_days=3, min_threshold_days=3))
    3.0
    """
    return ranked_threshold(sorted(islice(filter(None, latest_first), rules.threshold_days)), quantile, rules)


def ranked_threshold(scores: Sequence[float], quantile: float, rules: Rules) -> float | None:
    """The same, of scores that are in order already. A backtest calls it for each day and setting."""
    if len(scores) < rules.min_threshold_days:
        return None
    below, part = divmod(quantile * (len(scores) - 1), 1)
    low, high = scores[int(below)], scores[min(int(below) + 1, len(scores) - 1)]
    return low + part * (high - low)


def counted_days(earlier: Sequence[DaySummary], rules: Rules) -> list[DailyMatrix]:
    """The latest matrices, as many as any baseline needs, oldest first."""
    days = _counted(earlier, max(rules.baseline_days, rules.volatility_days), rules)
    return [day.matrix for day in days if day.matrix]


def _counted(earlier: Sequence[DaySummary], days: int, rules: Rules) -> list[DaySummary]:
    return [day for day in earlier[-rules.score_memory :] if day.matrix][-days:]


def _turbulence(
    day: int, returns: BarReturns, earlier: Sequence[DaySummary], rules: Rules
) -> Turbulence | None:
    baseline = [
        counted.moments for counted in _counted(earlier, rules.turbulence_days, rules) if counted.moments
    ]
    before = earlier[-1].turbulence if earlier else None
    return turbulence(day, returns, baseline, before.last if before else None, rules)


def _habitual_stalls(earlier: Sequence[DaySummary], rules: Rules) -> set[str]:
    stalls = Counter(pair for day in _counted(earlier, HABIT_DAYS, rules) for pair in day.stalled_pairs)
    return {pair for pair, days in stalls.items() if 2 * days > HABIT_DAYS}


def _anomaly(own: AnomalyScore, baseline: Baseline, day: WindowScorer, lacks: Flags) -> Anomaly | None:
    """The day's score, with the faults of the feed treated as a nowcast treats them."""
    ends, counts = np.array([len(day.returns.values)]), np.ones((1, len(lacks)), bool)
    holed = is_holed(counts, lacks[None])
    if holed.item() or not (found := day.scores(ends, counts, lacks[None], holed).get(0)):
        return None
    if found.baseline is baseline and not (found.without_doubts or found.stalled.any()):
        return Anomaly(own.mahalanobis, own.cause)  # To the last bit.
    return Anomaly(found.distance, found.cause)


def _returns_before(day: int, earlier: Sequence[DaySummary]) -> Iterator[tuple[int, BarReturns]]:
    """Each calendar day before `day` with its returns, latest first and without end."""
    known = {summary.day: summary.returns for summary in earlier[-7:]}
    while True:
        day -= 1
        yield day, known.get(day) or BarReturns.silence(BARS_PER_DAY)


def _open_bars_before(day: int, earlier: Sequence[DaySummary], rules: Rules) -> BarReturns:
    parts: list[BarReturns] = []
    for before, returns in _returns_before(day, earlier):
        parts.insert(0, returns.rows(rules.week.open_bars(before)))
        if sum(len(part.values) for part in parts) >= LOOKBACK:
            break
    return concatenate(parts).last(LOOKBACK)


def _shock_returns(day: int, cleaned: Cleaned, earlier: Sequence[DaySummary], rules: Rules) -> BarReturns:
    """The day's returns after the end of the day before.

    A pair that comes back after a whole business day makes up days of drift in one bar, which is no shock.
    """
    today, (_, yesterday) = cleaned.returns, next(_returns_before(day, earlier))
    without_drift = BarReturns(today.pairs, today.values * ~cleaned.resumed, today.quoted)
    return concatenate([yesterday.last(rules.shock_bars - 1), without_drift])
