"""A service's view of a made-up archive. The page knows no market, so one small stand-in serves."""

import html
import re
from datetime import date

import numpy as np
from werkzeug.test import Client

from connectors.rows import Tally
from corrwatch.clock import DAY, to_day
from corrwatch.markets.kind import Kind
from corrwatch.markets.presentation import Chart, DayView, Gauge, Mover, Presentation
from corrwatch.page.app import make_app
from corrwatch.records import Alert, Driver, Episode, Need, Reading, Record, Score
from corrwatch.settings.loading import settings_from
from corrwatch.status import Readiness, State
from corrwatch.view import ServiceView
from flows.markets import KINDS

SCRIPT = "<script>alert(1)</script>"
PAIRS = ["EUR/USD", "GBP/USD", "USD/JPY", "USD/CHF"]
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
        headlines={"score": "anomaly"},
        gauges=(Gauge("nowcast", "The score so far."),),
        charts=(
            Chart("Anomaly", {"score": "score", "threshold": "threshold"}, alert="fx_anomaly"),
            Chart("State", {"state": "state"}, states=True, alert="fx_volatility_shock"),
        ),
    )
    view_day = staticmethod(view_day)


def service_view(archive, *, replay=False, **tables):
    kinds = {**KINDS, "fx": StandIn("fx", "FX")}
    settings = settings_from(kinds, data_dir=archive.database.path.parent, **tables).only(["fx"])
    view = ServiceView.of(archive, settings, replay=replay)
    view.markets["fx"].broker_up, view.markets["fx"].lag = True, 0
    for status in view.watches.values():
        status.readiness = Readiness(State.WATCHING)
    return view


def with_books(view, count):
    """The same archive with so many more watches, each of which has one calm reading."""
    books = {f"book{number}": {"market": "fx", "include": PAIRS} for number in range(count)}
    view = service_view(view.archive, replay=True, watches=books)
    for name in books:
        measure(view, FIRST + 25, 10.0, watch=name)
    return view


def measure(view, day, score=None, *, state=1, have=60, unit="complete days", watch="fx", **more):
    """Store a day: with a reading if it has a score, and otherwise as one of warm-up."""
    needs = (Need("reading", have, 60, unit),)
    reading = Reading(needs=needs)
    if score is not None:
        values = {"score": score, "threshold": 30.0, "state": state, **more}
        scores = {"fx_anomaly": Score(score, 30.0), "fx_volatility_shock": Score(state, 5)}
        reading = Reading(values, scores=scores, needs=needs, notes=(SCRIPT,))
    view.archive.watch(watch, "fx").records.put(Record(day, (day + 1) * DAY, True, reading))
    view.watches[watch].version += 1


def raise_alert(view, day, name="fx_anomaly", *, watch="fx", opened=None, lasts=0, live=True):
    """A notice at the end of a day, of an episode from the day `opened` that `lasts` so many days more."""
    time, episode = (day + 1) * DAY, ((opened or day) + 1) * DAY
    alert = Alert(name, time, 41.5, 30.0, f"{SCRIPT} moved most.", (Driver(SCRIPT, 1.1),), episode=episode)
    stored = view.archive.watch(watch, "fx").alerts
    if name.startswith("fx"):
        others = [logged.alert for logged in stored.between(day, day)]
        episodes = (Episode(name, episode, time, 41.5, None, time, 0, time + lasts * DAY),)
        record = Record(day, time, True, Reading(alerts=(*others, alert), episodes=episodes))
        stored.revise(record, lambda *_: "warning" if live else None, time, 0)
    else:
        view.archive.alerts.raise_operational("fx", watch, alert, "warning")
    view.watches[watch].version += 1


def reject_row(view):
    tally = Tally()
    tally.reject("bad_price", f"{SCRIPT}.csv line 2", SCRIPT)
    view.archive.market("fx").intake.add_tally(tally, FIRST * DAY)


def get(view, path="/", **options):
    return Client(make_app(view)).get(path, **options)


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())
