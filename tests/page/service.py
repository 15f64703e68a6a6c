"""A service's view of a made-up archive. The page knows no market, so one small stand-in serves."""

from datetime import date

import numpy as np

from connectors.rows import Tally
from corrwatch.clock import DAY, to_day
from corrwatch.markets.presentation import Chart, DayView, Gauge, MarketInfo, Mover
from corrwatch.records import Alert, Driver, Need, Reading, Record, Score
from corrwatch.settings.loading import settings_from
from corrwatch.status import MarketStatus
from corrwatch.view import ServiceView
from flows.markets import KINDS

SCRIPT = "<script>alert(1)</script>"
FIRST = to_day(date(2020, 3, 2))


def view_day(archive, settings, day):
    record = archive.watch("fx").records.get(day)
    if not record.reading.values:
        return None
    hours = np.datetime64(day, "D") + np.arange(24).astype("timedelta64[h]")
    return DayView(
        labels=(SCRIPT, "EUR/USD"),
        matrix=np.array([[1, -0.8], [-0.8, 1]]),
        matrix_title="Correlations",
        baseline=np.array([[1, 0.3], [0.3, 1]]),
        baseline_title="Baseline",
        movers=(Mover(SCRIPT, SCRIPT, hours, np.linspace(1, 2, 24)),),
        mover_unit="price",
        coverage={"EUR/USD": 1.0, SCRIPT: 0.75},
        similar=((FIRST, 1.5),),
    )


INFO = MarketInfo(
    name="fx",
    title="FX",
    columns=("score",),
    gauges=(Gauge("nowcast", "The score so far."),),
    charts=(Chart("Anomaly", {"score": "score", "threshold": "threshold"}),),
    view_day=view_day,
)


def service_view(archive, **options):
    return ServiceView(archive, settings_from(KINDS), {"fx": INFO}, {"fx": MarketStatus(lag=0)}, **options)


def measure(view, day, score=None, *, have=60):
    """Store a day: with a reading if it has a score, and otherwise as one of warm-up."""
    needs = (Need("reading", have, 60, "complete days"),)
    reading = Reading(needs=needs)
    if score is not None:
        values = {"score": score, "threshold": 30.0}
        reading = Reading(values, scores={"fx_anomaly": Score(score, 30.0)}, needs=needs, notes=(SCRIPT,))
    view.archive.watch("fx").records.put(Record(day, (day + 1) * DAY, True, reading))
    view.status["fx"].revision += 1


def raise_alert(view, day, name="fx_anomaly"):
    alert = Alert(name, (day + 1) * DAY, 41.5, 30.0, f"{SCRIPT} moved most.", (Driver(SCRIPT, 1.1),))
    view.archive.alerts.add("fx", alert, day if name.startswith("fx") else None, raised_at=alert.time)
    view.status["fx"].revision += 1


def reject_row(view):
    tally = Tally()
    tally.reject("bad_price", f"{SCRIPT}.csv line 2", SCRIPT)
    view.archive.market("fx").intake.add_tally(tally, FIRST * DAY)
