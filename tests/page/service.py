"""A service's view of a made-up archive. The page knows no market, so one small stand-in serves."""

from datetime import date

import numpy as np

from connectors.rows import Tally
from corrwatch.clock import DAY, to_day
from corrwatch.markets.kind import Kind
from corrwatch.markets.presentation import Chart, DayView, Gauge, Mover, Presentation
from corrwatch.records import Alert, Driver, Need, Reading, Record, Score
from corrwatch.settings.loading import settings_from
from corrwatch.view import ServiceView
from flows.markets import KINDS

SCRIPT = "<script>alert(1)</script>"
FIRST = to_day(date(2020, 3, 2))


def view_day(archive, settings, day):
    record = archive.records.get(day)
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


class StandIn(Kind):
    presentation = Presentation(
        columns=("score",),
        gauges=(Gauge("nowcast", "The score so far."),),
        charts=(Chart("Anomaly", {"score": "score", "threshold": "threshold"}),),
    )
    view_day = staticmethod(view_day)


def service_view(archive, *, replay=False, **tables):
    kinds = {**KINDS, "fx": StandIn("fx", "FX")}
    settings = settings_from(kinds, data_dir=archive.database.path.parent, **tables).only(["fx"])
    view = ServiceView.of(archive, settings, replay=replay)
    view.markets["fx"].lag = 0
    return view


def measure(view, day, score=None, *, have=60):
    """Store a day: with a reading if it has a score, and otherwise as one of warm-up."""
    needs = (Need("reading", have, 60, "complete days"),)
    reading = Reading(needs=needs)
    if score is not None:
        values = {"score": score, "threshold": 30.0}
        reading = Reading(values, scores={"fx_anomaly": Score(score, 30.0)}, needs=needs, notes=(SCRIPT,))
    view.archive.watch("fx").records.put(Record(day, (day + 1) * DAY, True, reading))
    view.watches["fx"].version += 1


def raise_alert(view, day, name="fx_anomaly"):
    alert = Alert(name, (day + 1) * DAY, 41.5, 30.0, f"{SCRIPT} moved most.", (Driver(SCRIPT, 1.1),))
    stored = view.archive.watch("fx").alerts
    if name.startswith("fx"):
        others = [logged.alert for logged in stored.between(day, day)]
        record = Record(day, alert.time, True, Reading(alerts=(*others, alert)))
        stored.revise(record, lambda *_: "warning", alert.time, 0)
    else:
        view.archive.alerts.raise_operational("fx", "fx", alert, "warning")
    view.watches["fx"].version += 1


def reject_row(view):
    tally = Tally()
    tally.reject("bad_price", f"{SCRIPT}.csv line 2", SCRIPT)
    view.archive.market("fx").intake.add_tally(tally, FIRST * DAY)
