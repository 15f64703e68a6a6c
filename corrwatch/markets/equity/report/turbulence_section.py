"""The turbulence that the monitor found in a range. None of it uses hindsight."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.equity.catalogue import TURBULENCE
from corrwatch.markets.equity.report.figures import notice_rate
from corrwatch.visual.plots import Series, lines
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Stat, Table

_MOST_LISTED = 15


@dataclass(frozen=True)
class ScoredSession:
    date: date
    turbulence: float
    threshold: float | None
    first_share: float
    drivers: list[str]
    notice: bool
    """Whether it opened or escalated an episode."""


def scored_sessions(archive: WatchArchive, first: int, last: int) -> list[ScoredSession]:
    return [
        ScoredSession(
            *(to_date(one.day), score.value, score.threshold),
            first_share=float(one.reading.values["turbulence_first_share"]),
            drivers=[driver.name for driver in score.drivers],
            notice=any(alert.name == TURBULENCE for alert in one.reading.alerts),
        )
        for one in archive.records.readings(first, last)
        if (score := one.reading.scores.get(TURBULENCE))
    ]


def turbulence_section(sessions: list[ScoredSession]) -> Section:
    if not sessions:
        return Section("Turbulence", "No session in this range has a score, which needs a year of returns.")
    dates, highest = [one.date for one in sessions], sorted(sessions, key=lambda one: -one.turbulence)
    stats = [Stat("Highest turbulence", highest[0].turbulence, f"on {highest[0].date}")]
    if armed := sum(one.threshold is not None for one in sessions):
        stats.append(notice_rate(TURBULENCE, sum(one.notice for one in sessions), armed))
    series = [
        Series("turbulence", dates, [one.turbulence for one in sessions]),
        Series("threshold", dates, np.array([one.threshold for one in sessions], float), "threshold"),
    ]
    rows = [
        [one.date, one.turbulence, one.threshold, one.first_share, ", ".join(one.drivers[:3])]
        for one in highest[:_MOST_LISTED]
    ]
    return Section(
        "Turbulence",
        "How far each close's returns lay from what the correlations of the year before allow, after "
        "Kritzman and Li (2010). Most days are under 1. These are the stored readings, so --set and "
        "--sectors do not change them.",
        stats=stats,
        figures=[lines("Turbulence at each close", series)],
        tables=[
            Table(
                "The most turbulent sessions",
                ["Date", "Turbulence", "Threshold", "Moving together", "Largest parts"],
                rows,
                caption="What is not everything moving together is rotation: groups that went opposite ways.",
                formats={"Turbulence": ".2f", "Threshold": ".2f", "Moving together": ".0%"},
            )
        ],
    )
