"""What the FX report's figures alone would not show."""

from collections import Counter
from collections.abc import Iterator

from connectors.decoding.pairs import KNOWN
from corrwatch.clock import to_date
from corrwatch.markets.fx.events import News
from corrwatch.markets.fx.report.analysis import FxAnalysis

_MOST_NAMED = 30


def caveats(analysis: FxAnalysis, news: News, min_presence: float) -> Iterator[str]:
    yield from _left_out(analysis, min_presence)
    for alert, rate in analysis.rates.items():
        if not rate.armed_days:
            yield f"{alert} lacked the history to be armed on these days, so its silence means nothing."
    if news.events:
        yield from _unknown_currencies(news, analysis.study.panel.pairs)
        yield from _calendar(analysis)


def _left_out(analysis: FxAnalysis, min_presence: float) -> Iterator[str]:
    if not (dropped := analysis.pairs_left_out):
        return
    counted = [reading.matrix for reading in analysis.readings if reading.matrix]
    most = max(len(day.pairs) for day in counted)
    fullest = [day.day for day in counted if len(day.pairs) == most]
    kept = len(analysis.study.panel.pairs)
    caveat = (
        f"{len(dropped)} of the {kept + len(dropped)} pairs are left out of the paper's analysis, since they "
        f"count on under {min_presence:.0%} of the days (min_presence): {_named(dropped)}."
    )
    if most > kept:
        caveat += f" For {most} pairs, use --from {to_date(fullest[0])} --to {to_date(fullest[-1])}."
    yield caveat


def _unknown_currencies(news: News, pairs: tuple[str, ...]) -> Iterator[str]:
    unknown = Counter(
        event.currency
        for event in news.events
        if event.currency not in KNOWN and not event.is_global and not event.concerns(pairs)
    )
    if unknown:
        yield (
            f"{unknown.total():,} of the calendar's {len(news.events):,} events are ignored, since they name "
            f"no known currency or country: {_named([name for name, _ in unknown.most_common()])}. "
            "Write codes such as USD."
        )


def _calendar(analysis: FxAnalysis) -> Iterator[str]:
    days, outside = len(analysis.study.panel.days), analysis.days_outside_calendar
    if len(outside) == days:
        yield "The calendar has no news for these pairs on or near these dates, so no odds ratio is measured."
    elif outside:
        yield (
            f"The calendar is silent around {len(outside):,} of the {days:,} days, the first {outside[0]} "
            f"and the last {outside[-1]}. They are left out of the odds ratios."
        )
    if analysis.news_share in (0, 1):
        yield (
            f"{'Every' if analysis.news_share else 'No'} day within the calendar has news, so the odds "
            "ratios have nothing to compare. The calendar should hold the major events, and only those."
        )


def _named(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)
