"""An XRP watch that is far behind arms its alert first, and ends where oldest first would."""

import threading
import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pyarrow as pa
import pytest

from analytics.xrp.embedding import Member
from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.clock import DAY, HOUR, to_day
from corrwatch.markets.early_notices import revise_out_of_turn
from corrwatch.markets.xrp.catalogue import RHO_DROP
from corrwatch.markets.xrp.metrics import THRESHOLD
from corrwatch.records import Alert, Episode, Reading, Record
from flows import backfill, xrp
from flows.measure.scheduler import Mode
from flows.measure.watch import MeasuredWatch
from flows.measure.watches import Watches
from flows.service.readiness import ReadinessCheck
from tests.support.simulated import SPANS, days_of, results, view_of

FIRST = to_day(SPANS["xrp"][0])
"""A Monday."""
SMALL = {"step_days": 1, "dimensions": 4, "walk_length": 10}


class Service:
    """A live XRP flow that runs until nothing waits, and notes how things stood after each day."""

    def __init__(self, archive, monkeypatch, **settings):
        self.view, self.monkeypatch = view_of(archive, "xrp", xrp=SMALL | settings), monkeypatch
        self.archive, self.market = archive.watch("xrp"), self.view.settings.market("xrp")
        self.readiness = ReadinessCheck(self.view, self.view.settings.watch("xrp"))
        self.embedded, self.measured, self.states, self.stop = Counter(), [], [], threading.Event()

    def load(self, first, last):
        rows = Rows(pa.concat_tables(days_of("xrp")[first:last]), str)
        backfill.load(self.market, [rows], self.view.archive, self.view.settings, self.stop)

    def measure(self, after_each=lambda: None):
        status, store = self.view.markets["xrp"], MeasuredWatch.store
        status.watermark = now = (self.archive.facts.newest_day() + 1) * DAY + HOUR

        def noted(watch, record):
            store(watch, record)
            self.measured.append(record.day - FIRST)
            self.states.append((self.readiness.at(now).state, len(self.embedded)))
            after_each()
            if not self.archive.worklist.waiting():
                self.stop.set()

        with self.monkeypatch.context() as patch:
            patch.setattr(MeasuredWatch, "store", noted)
            patch.setattr(self.readiness, "_not_read", lambda *_: None)  # No rows of the open day come.
            Watches(
                self.market, self.view.archive, self.view.settings, status, self.map, Mode.LIVE, self.stop
            ).measure()
        self.stop.clear()

    def map(self, work, jobs):
        self.embedded.update(job.day for job in jobs if isinstance(job, Member))
        return map(work, jobs)

    @property
    def weeks_until_armed(self):
        """It must then stay armed while the other days are measured."""
        states = [state for state, _ in self.states]
        armed = states.index("watching")
        assert (set(states[:armed]), set(states[armed:])) == ({"warming up"}, {"watching"})
        return self.states[armed][1]

    def threshold(self):
        return self.archive.records.latest().reading.values.get(THRESHOLD)


@pytest.fixture
def archive(tmp_path):
    with Archive(tmp_path / "data", writable=True) as opened:
        yield opened


@pytest.mark.parametrize(("first", "weeks"), [(0, 13), (3, 17)], ids=["to a Sunday", "to a Wednesday"])
def test_91_days_arm_the_alert_after_17_weeks_at_most(archive, monkeypatch, first, weeks):
    service, thresholds = Service(archive, monkeypatch), set()
    service.load(first, first + 91)
    service.measure(lambda: thresholds.add(service.threshold()))
    assert service.weeks_until_armed == weeks
    assert (len(service.embedded), set(service.embedded.values())) == (85, {2})
    assert thresholds == {None, service.threshold()}
    assert len(service.measured) <= 91 + 16


def test_it_ends_as_oldest_first_does(archive, monkeypatch, tmp_path):
    """The history ends within a break-up, and is longer than the baseline."""
    settings = {"alert_baseline_weeks": 4, "alert_least_weeks": 3, "alert_quantile": 0.3}
    ahead = Service(archive, monkeypatch, **settings)
    ahead.load(40, 115)
    ahead.measure()

    monkeypatch.setattr(xrp, "METHOD", replace(xrp.METHOD, baseline_days=None))
    with Archive(tmp_path / "plain", writable=True) as plain:
        in_turn = Service(plain, monkeypatch, **settings)
        in_turn.load(40, 115)
        in_turn.measure()
        assert in_turn.archive.records.readings() == ahead.archive.records.readings()
    assert in_turn.measured == list(range(40, 115))
    assert ahead.measured == [114, 111, 104, 97, 90, 114, *in_turn.measured]
    readings, alerts = results(tmp_path / "data", "xrp")
    assert alerts
    assert (readings, alerts) == results(tmp_path / "plain", "xrp")


def test_history_that_is_loaded_into_a_running_service_goes_the_same_way(archive, monkeypatch):
    service = Service(archive, monkeypatch)
    service.load(92, 94)
    service.measure(lambda: service.measured == [93] and service.load(3, 92))
    assert service.weeks_until_armed == 17


def test_changed_settings_go_the_same_way(archive, monkeypatch):
    for dimensions in (4, 3):
        service = Service(archive, monkeypatch, dimensions=dimensions)
        service.load(3, 94)
        service.measure()
    assert service.weeks_until_armed == 17


def test_an_episode_that_proves_older_than_its_first_notice_is_told_once(archive, monkeypatch):
    service = Service(archive, monkeypatch, alert_baseline_weeks=4, alert_least_weeks=3, alert_quantile=0.3)

    def an_hour_after_the_newest_day():
        return service.view.markets["xrp"].watermark

    clock = SimpleNamespace(time_ns=an_hour_after_the_newest_day, perf_counter=time.perf_counter)
    monkeypatch.setattr("flows.measure.watch.time", clock)
    for first, last in (40, 96), (96, 97):
        service.load(first, last)
        service.measure()
        reading = service.archive.records.latest().reading
        (episode,), (told,) = reading.episodes, [one for one in archive.alerts.between() if one.raised_at]
        assert episode.told_at < told.alert.time == (FIRST + 96) * DAY <= episode.last_past
        assert (told.status, told.episode, told.ends) == ("raised", episode.opened, episode.ends)
        assert not told.escalates  # That would get through a mute.


def test_a_first_notice_is_retracted_if_its_day_is_not_low_after_all(archive):
    alerts, until = archive.watch("xrp", "xrp").alerts, (FIRST + 1) * DAY
    notice = Alert(RHO_DROP, until, 1.0, 1.1, "It fell.", episode=until)
    older = Episode(RHO_DROP, until - 2 * DAY, until - 2 * DAY, 1.0, None, until - DAY, 0, until + DAY)
    for reading in Reading(alerts=(notice,)), Reading(episodes=(older,)):
        revise_out_of_turn(alerts, Record(FIRST, until, True, reading), lambda *_: "warning", until, until)
    assert [one.status for one in alerts.between()] == ["retracted"]
