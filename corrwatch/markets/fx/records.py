"""A day of the monitor as the service publishes and stores it."""

from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest

from analytics.fx import monitor
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.monitor import Trace, counted_days, earlier_peaks, earlier_scores
from analytics.fx.rules import Rules
from analytics.fx.score import baseline_of
from corrwatch.clock import to_date
from corrwatch.markets.fx.alerts import findings, listing
from corrwatch.markets.fx.catalogue import ANOMALY, SHOCK
from corrwatch.markets.fx.events import News
from corrwatch.records import MOST_DRIVERS, Alert, Driver, Need, Reading, Score


def published(
    day: monitor.MeasuredDay,
    nowcast: float | None,
    earlier: Sequence[Trace],
    rules: Rules,
    news: News,
    *,
    closed: bool,
) -> Reading:
    """The values, alerts and warm-up of a day that follows the `earlier` ones."""
    ratios = day.shocks.ratios
    # A ratio of 0 means that no price came for the whole window, which measures nothing.
    measured = ratios[ratios > 0].tolist()
    live = {"nowcast": nowcast, "shock_ratio": measured[-1] if measured and ratios[-1] else None}
    scores = {SHOCK: Score(measured[-1], day.shocks.threshold)} if measured else {}
    if day.score:
        scores[ANOMALY] = Score(day.score.mahalanobis, day.threshold, _drivers(day.score.drivers))
    loudest = dict(nlargest(MOST_DRIVERS, day.volatility_ratios.items(), key=lambda item: item[1]))
    return Reading(
        values={key: value for key, value in _values(day) if value is not None},
        series={"pair_volatility_ratio": loudest} if loudest else {},
        live={key: value for key, value in live.items() if value is not None},
        scores=scores,
        alerts=tuple(
            Alert(
                f.alert,
                f.time,
                f.value,
                f.threshold,
                f.summary,
                _drivers(f.drivers),
                f.event.title if f.event else None,
            )
            for f in findings(day, rules, news)
        ),
        needs=_needs([*earlier, day], rules),
        notes=tuple(_notes(day, earlier, rules, closed)),
        flagged={"bad_print": sum(day.bad_prints.values())} if day.bad_prints else {},
    )


def _drivers(sizes: Mapping[str, float]) -> tuple[Driver, ...]:
    return tuple(Driver(*item) for item in sizes.items())


def _values(day: monitor.MeasuredDay) -> Iterator[tuple[str, float | int | str | None]]:
    if day.matrix:
        yield "pairs", len(day.matrix.pairs)
        yield "mean_correlation", day.matrix.mean_correlation
        yield "volatility_ratio", day.volatility_ratio
        yield "shock_peak", day.shock_peak
        yield "shock_threshold", day.shocks.threshold
    if score := day.score:
        similar_day, distance = next(iter(score.similar.items()))
        yield "mahalanobis", score.mahalanobis
        yield "threshold", day.threshold
        yield "fit_error", score.fit_error
        yield "similar_date", to_date(similar_day).isoformat()
        yield "similar_distance", distance
        yield from ((f"model_{name}", getattr(score.model, name)) for name in ("mu", "v0", "vh", "v2"))


def _needs(days: Sequence[Trace], rules: Rules) -> tuple[Need, ...]:
    """Each goal counts every day that it waits for, so that what is missing is the time to go."""
    history = counted_days(days, rules)
    baseline = baseline_of(history[-1], history, rules) if history else None
    pairs = len(baseline.pairs if baseline else days[-1].last_prices)
    complete = min(len(baseline.days), rules.min_baseline_days) if baseline and pairs >= LEAST_PAIRS else 0
    is_scoring = next((day.mahalanobis is not None for day in reversed(days) if day.matrix), False)
    scores = min(len(earlier_scores(days, rules)), rules.min_threshold_days + 1)
    peaks = min(len(earlier_peaks(days, rules)), rules.min_threshold_days)
    volatilities = min(len(history), rules.volatility_days)
    return (
        Need("reading", complete + is_scoring, rules.min_baseline_days + 1, "complete days")
        if pairs >= LEAST_PAIRS
        else Need("reading", pairs, LEAST_PAIRS, "pairs"),
        Need(
            ANOMALY,
            complete + scores,
            rules.min_baseline_days + rules.min_threshold_days + 1,
            "complete days",
        ),
        Need(SHOCK, volatilities + peaks, rules.volatility_days + rules.min_threshold_days, "counted days"),
    )


def _notes(day: monitor.MeasuredDay, earlier: Sequence[Trace], rules: Rules, closed: bool) -> Iterator[str]:
    if day.bad_prints:
        counts = [f"{count} in {pair}" for pair, count in day.bad_prints.items()]
        yield f"Bad prints were left out: {listing(counts)}."
    enough = f"moving quotes in {rules.min_coverage:.0%} of the bars"
    if closed and not day.matrix and rules.week.is_business_day(day.day):
        yield f"The day does not count: fewer than {LEAST_PAIRS} pairs had {enough}."
    previous = next((trace.matrix for trace in reversed(earlier) if trace.matrix), None)
    if day.matrix and previous and (gone := sorted(set(previous.pairs) - set(day.matrix.pairs))):
        yield f"Left out for lack of {enough}: {listing(gone)}."
