"""A day's scores as the service publishes and stores them, before any threshold judges them."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np

from analytics.fx.calendar import BAR_NS, BARS_PER_DAY
from analytics.fx.holes import HOLE
from analytics.fx.model import LEAST_PAIRS
from analytics.fx.monitor import DaySummary, MeasuredDay, counted_days
from analytics.fx.rules import Rules
from analytics.fx.score import baseline_of
from corrwatch.clock import DAY, to_date
from corrwatch.markets.fx.stories import listing
from corrwatch.markets.fx.summaries import arrays_of
from corrwatch.records import MOST_DRIVERS, Need, Reading, Record

COMPLETE_DAYS = "complete days"


def record_of(day: MeasuredDay, earlier: Sequence[DaySummary], rules: Rules) -> Record:
    """The values, warm-up and notes of a day that follows the `earlier` ones."""
    bars = len(day.returns.values)
    closed = bars == BARS_PER_DAY
    loudest = dict(nlargest(MOST_DRIVERS, day.volatility_ratios.items(), key=lambda item: item[1]))
    flagged = {"bad_print": sum(day.bad_prints.values()), "hole": int(_is_holed(day))}
    reading = Reading(
        values={key: value for key, value in _values(day) if value is not None},
        series={"pair_volatility_ratio": loudest} if loudest else {},
        live=dict(_live(day)),
        needs=(_need([*earlier, day], rules),),
        notes=tuple(_notes(day, earlier, rules, closed)),
        flagged={reason: count for reason, count in flagged.items() if count},
    )
    pairs = day.matrix.pairs if day.matrix else ()
    return Record(day.day, day.day * DAY + bars * BAR_NS, closed, reading, pairs, arrays_of(day))


def _values(day: MeasuredDay) -> Iterator[tuple[str, float | int | str | None]]:
    if day.matrix:
        yield "pairs", len(day.matrix.pairs)
        yield "mean_correlation", day.matrix.mean_correlation
        yield "volatility_ratio", day.volatility_ratio
        yield "shock_peak", day.shock_peak
    if day.matrix and day.turbulence:
        yield "turbulence", day.turbulence_peak
        yield "turbulence_first_share", float(day.turbulence.first_share[day.turbulence.scores.argmax()])
    if score := day.score:
        similar_day, distance = next(iter(score.similar.items()))
        yield "mahalanobis", score.mahalanobis
        yield "fit_error", score.fit_error
        yield "similar_date", to_date(similar_day).isoformat()
        yield "similar_distance", distance
        yield from ((f"model_{name}", getattr(score.model, name)) for name in ("mu", "v0", "vh", "v2"))


def _live(day: MeasuredDay) -> Iterator[tuple[str, float]]:
    """The values at the last bar. If no price has come for a while, nothing is being measured."""
    if len(day.shock_ratios) and day.shock_ratios[-1]:
        yield "shock_ratio", float(day.shock_ratios[-1])
        if day.turbulence:
            yield "turbulence_now", float(day.turbulence.scores[-1])
    if (bar := day.nowcasts.latest) is not None:
        yield "nowcast", float(day.nowcasts.scores[bar])


def _need(days: Sequence[DaySummary], rules: Rules) -> Need:
    """It counts every day that the first score waits for, so that what is missing is the time to go."""
    history = counted_days(days, rules)
    baseline = baseline_of(history[-1].pairs, history, rules) if history else None
    pairs = len(baseline.pairs if baseline else days[-1].returns.pairs)
    if pairs < LEAST_PAIRS:
        return Need("reading", pairs, LEAST_PAIRS, "pairs")
    complete = min(len(baseline.days), rules.min_baseline_days) if baseline else 0
    is_scoring = next((day.mahalanobis is not None for day in reversed(days) if day.matrix), False)
    return Need("reading", complete + is_scoring, rules.min_baseline_days + 1, COMPLETE_DAYS)


def _is_holed(day: DaySummary) -> bool:
    return day.holed or bool((day.nowcasts.holed & ~np.isnan(day.nowcasts.scores)).any())


def _notes(day: MeasuredDay, earlier: Sequence[DaySummary], rules: Rules, closed: bool) -> Iterator[str]:
    if day.bad_prints:
        counts = [f"{count} in {pair}" for pair, count in day.bad_prints.items()]
        yield f"Bad prints and lone jumps were held back: {listing(counts)}."
    if _is_holed(day):
        what = "The day's score was" if day.holed else "Some of the day's nowcasts were"
        yield f"{what} not judged, since too many pairs lacked over {HOLE:.0%} of their bars."
    enough = f"moving quotes in {rules.min_coverage:.0%} of the bars"
    if closed and not day.matrix and rules.week.is_business_day(day.day):
        yield f"The day does not count: fewer than {LEAST_PAIRS} pairs had {enough}."
    previous = next((before.matrix for before in reversed(earlier) if before.matrix), None)
    if day.matrix and previous and (gone := sorted(set(previous.pairs) - set(day.matrix.pairs))):
        yield f"Left out for lack of {enough}: {listing(gone)}."
