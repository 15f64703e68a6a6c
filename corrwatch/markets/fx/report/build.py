"""`corrwatch report fx`: the paper's analysis of the archive."""

from functools import partial

from analytics.fx.model import LEAST_PAIRS
from analytics.fx.study import LEAST_DAYS
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.markets.fx.alerts import judged
from corrwatch.markets.fx.events import read_news
from corrwatch.markets.fx.load import complete_days, replay
from corrwatch.markets.fx.report.analysis import analyse
from corrwatch.markets.fx.report.caveats import caveats
from corrwatch.markets.fx.report.sections import sections
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.report_range import check_range
from corrwatch.markets.stored import day_range
from corrwatch.visual.report import Report, ReportRequest
from corrwatch.visual.tables import Stat


def build(archive: WatchArchive, settings: FxSettings, request: ReportRequest) -> Report:
    rules = settings.rules
    news = read_news(request.options.get("events") or settings.events, settings.news_hours)
    check_range(archive, request.start, request.end)
    replayed = replay(archive, settings, end=request.end)
    first, _ = day_range(request.start, request.end)
    readings = [reading for reading in replayed if reading.day >= first]
    records = [record for record in judged(replayed, rules, news) if record.day >= first]
    panel = complete_days(readings, settings)
    try:
        analysis = analyse(readings, records, panel, rules, news)
    except ValueError as error:
        counted = sum(bool(reading.matrix) for reading in readings)
        advice = "Load more history, or widen the dates."
        if counted >= LEAST_DAYS > len(panel.days) or len(panel.pairs) < LEAST_PAIRS:
            advice = (
                f"The {counted} days that count have different pairs. Choose dates that have the same "
                "ones, or name the pairs with --set include=PAIR,PAIR."
            )
        raise InputError(f"No FX report: {error}. {advice}") from error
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
        caveats=list(caveats(analysis, news, settings.min_presence)),
    )
