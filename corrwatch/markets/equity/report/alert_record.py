"""How often the monitor's alerts fired in a range, and how soon. The alerts themselves use no hindsight."""

from dataclasses import dataclass
from datetime import date
from statistics import median

import numpy as np

from analytics.equity.track_record import spells
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.equity.catalogue import STRESS, TRANSITION
from corrwatch.markets.equity.report.analysis import SESSIONS_A_YEAR, EquityAnalysis
from corrwatch.markets.equity.report.figures import notice_rate
from corrwatch.visual.plots import timeline
from corrwatch.visual.report import Section
from corrwatch.visual.tables import Stat, Table, display


@dataclass(frozen=True)
class Stress:
    """A week or more in the top state of the fit over the whole range."""

    start: date
    sessions: int
    caught: bool
    delay: int | None


@dataclass(frozen=True)
class AlertRecord:
    states: dict[date, int]
    """By the model in force on each day."""
    fired: list[tuple[date, str, str]]
    a_year: dict[str, float]
    novel_share: float
    stresses: list[Stress]
    caught: int
    median_delay: float | None


def alert_record(archive: WatchArchive, analysis: EquityAnalysis) -> AlertRecord | None:
    """From the stored readings, which the live settings made. None if no day of the range has a state."""
    days = analysis.dates.astype(int)
    stored = archive.records.readings(int(days[0]), int(days[-1]))
    armed = {one.day: one.reading for one in stored if "state" in one.reading.values}
    if not armed:
        return None
    fired = [(to_date(one.day), alert.name, alert.summary) for one in stored for alert in one.reading.alerts]
    top = [
        day
        for day, reading in armed.items()
        if reading.scores[STRESS].value == reading.scores[STRESS].threshold
    ]
    has_state = np.isin(days, list(armed))
    days, stressed = days[has_state], analysis.study.states.labels[has_state] == analysis.states[-1]
    stresses = [
        Stress(to_date(int(days[one.start])), *one[1:]) for one in spells(stressed, np.isin(days, top))
    ]
    delays = [one.delay for one in stresses if one.delay is not None]
    years = len(armed) / SESSIONS_A_YEAR
    return AlertRecord(
        states={to_date(day): int(reading.values["state"]) for day, reading in armed.items()},
        fired=fired,
        a_year={alert: sum(name == alert for _, name, _ in fired) / years for alert in (STRESS, TRANSITION)},
        novel_share=sum(float(reading.values["novelty"]) > 1 for reading in armed.values()) / len(armed),
        stresses=stresses,
        caught=sum(one.caught for one in stresses),
        median_delay=median(delays) if delays else None,
    )


def alerts_section(record: AlertRecord | None) -> Section:
    title = "What the monitor said at the time"
    if record is None:
        return Section(
            title, "The monitor had no model in this range: it needs over a year of earlier closes."
        )
    return Section(
        title,
        "These are the stored readings, so --set does not change them. Each day's state comes from a "
        "model that was fitted before its quarter began.",
        stats=[
            *(
                notice_rate(alert, sum(name == alert for _, name, _ in record.fired), len(record.states))
                for alert in record.a_year
            ),
            Stat("Novelty above 1", display(record.novel_share, ".0%"), f"of {len(record.states):,} days"),
        ],
        figures=[timeline("The monitor's state", list(record.states), list(record.states.values()))],
        tables=[
            Table("Alerts", ["Date", "Alert", "Summary"], record.fired[::-1]),
            Table(
                "Stress, as hindsight dates it",
                ["From", "Sessions", "Caught", "The monitor's delay"],
                [[one.start, one.sessions, one.caught, one.delay] for one in record.stresses],
                caption="Each stay of five sessions or more in this report's top state. The delay is "
                "in sessions: negative if the monitor got there first. It is not known if the stay, or "
                "the monitor's, was under way on the first day. "
                "A calm range has a top state too, which the monitor rightly ignores.",
                size="half",
                hindsight=True,
            ),
        ],
    )
