"""`corrwatch report fx`: the paper's analysis of the archive."""

from collections.abc import Iterator
from functools import partial

from analytics.fx.correlation import DailyMatrices
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.clock import DAY, to_date
from corrwatch.markets.fx.alerts import judged
from corrwatch.markets.fx.events import News, read_news
from corrwatch.markets.fx.load import complete_days, replay
from corrwatch.markets.fx.report.analysis import analyse
from corrwatch.markets.fx.report.sections import sections
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.stored import day_range
from corrwatch.visual.report import Report, ReportRequest
from corrwatch.visual.tables import Stat

_NEWS_GAP = 31
"""A calendar that goes on is not silent for more days than this."""


def build(archive: WatchArchive, settings: FxSettings, request: ReportRequest) -> Report:
    rules = settings.rules
    news = read_news(request.options.get("events") or settings.events, settings.news_hours)
    replayed = replay(archive, settings, end=request.end)
    first, _ = day_range(request.start, request.end)
    readings = [reading for reading in replayed if reading.day >= first]
    records = [record for record in judged(replayed, rules, news) if record.day >= first]
    panel = complete_days(readings, settings)
    try:
        analysis = analyse(readings, records, panel, rules, news)
    except ValueError as error:
        raise InputError(f"No FX report: {error}. Load more history, or widen the dates.") from error
    dates, study = panel.dates, analysis.study
    return Report(
        title="FX correlations",
        summary=f"The daily correlation matrices of {len(panel.pairs)} currency pairs, from "
        f"{rules.bar_minutes}-minute returns, on {len(dates)} complete days from {dates[0]} to {dates[-1]}.",
        data=analysis.data(),
        sections=partial(sections, analysis),
        highlights=[
            Stat("Complete days", len(dates), f"of {sum(bool(r.matrix) for r in readings)} that count"),
            Stat("Mean normalised error", study.errors.mean(), "0.42 in the paper"),
            Stat("Errors over 1", int((study.errors > 1).sum()), "of 31; 4 in the paper"),
            Stat("Notices", len(analysis.notices), "under these settings"),
        ],
        source="Barnes, Ramgoolam and Stephanou, “Permutation invariant Gaussian matrix models for "
        "financial correlation matrices”",
        caveats=list(_caveats(panel, news)),
    )


def _caveats(panel: DailyMatrices, news: News) -> Iterator[str]:
    if not news.events:
        return
    first, last = news.events[0].start // DAY, news.events[-1].end // DAY
    outside = sum(not first - _NEWS_GAP <= day.day <= last + _NEWS_GAP for day in panel.days)
    if outside:
        yield (
            f"The calendar runs from {to_date(first)} to {to_date(last)}. {outside} of the {len(panel.days)} "
            "days lie well outside it and count as days without news, which distorts the odds ratios. "
            "Choose the range with --from and --to."
        )
