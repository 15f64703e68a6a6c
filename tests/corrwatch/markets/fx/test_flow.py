"""The FX market as the shared dataflows call it, over a real archive."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from analytics.fx.monitor import readings
from analytics.fx.rules import Rules
from connectors.decoding.fx import in_force, reduce
from connectors.errors import InputError
from corrwatch.clock import DAY, HOUR, MINUTE
from corrwatch.markets import book
from corrwatch.markets.fx.day_view import view_day
from corrwatch.markets.fx.load import load
from corrwatch.markets.fx.metrics import PRESENTATION
from corrwatch.markets.fx.monitor import FxMonitor
from corrwatch.markets.fx.report.build import build
from corrwatch.markets.fx.schedule import schedule
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.records import DayFacts, Period, Reading, Record
from corrwatch.settings.loading import settings_from
from corrwatch.visual.rendering import render_report
from corrwatch.visual.report import ReportRequest
from flows.markets import KINDS
from tests.analytics.fx.support import backfilled, number, simulated_days, simulated_rows

SHOCK_DAY, BREAK_DAY = number("2021-05-12"), number("2021-06-16")


def stored_facts(archive, day):
    return in_force(archive.facts.read(day, reduce))


def measure(archive, day, until=DAY, facts=None, earlier=None, **fx):
    """One day by a monitor that has just started."""
    fresh = FxMonitor(FxSettings(**fx), archive, map)
    facts = stored_facts(archive, day) if facts is None else facts
    earlier = archive.records.before(day, fresh.memory) if earlier is None else earlier
    returns = fresh.matrix(DayFacts(Period(day, day * DAY + until, closed=until == DAY), facts), earlier)
    return fresh.episodes(fresh.risk(fresh.score(returns, earlier), earlier), earlier)


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("fx")


@pytest.fixture(scope="module")
def archive(data_dir):
    with backfilled(data_dir, simulated_rows()) as whole:
        yield whole.watch("fx")


def test_records_carry_the_monitor_bit_for_bit(archive):
    keys = "mahalanobis", "threshold", "turbulence", "turbulence_threshold"
    stored = [[day.reading.values.get(key) for key in keys] for day in archive.records.readings()]
    assert stored == [
        [day.mahalanobis, day.threshold, day.turbulence_peak, day.turbulence_threshold]
        for day in readings(simulated_days(), Rules())
        if day.matrix
    ]


@pytest.mark.parametrize("day", [SHOCK_DAY, SHOCK_DAY + 1, BREAK_DAY, BREAK_DAY + 4, BREAK_DAY + 5])
def test_a_restart_measures_the_same_bytes(archive, day):
    assert not archive.records.put(measure(archive, day))


@pytest.mark.parametrize(
    "judging",
    [{}, {"shock_quantile": 0.6, "anomaly_quantile": 0.5, "threshold_days": 40}, {"min_threshold_days": 200}],
)
def test_a_stored_day_is_judged_again_as_if_it_were_measured_so(archive, judging):
    monitor = FxMonitor(FxSettings(**judging), archive, map)
    for day in (SHOCK_DAY - 1, BREAK_DAY):
        again = monitor.episodes(archive.records.get(day), archive.records.before(day, monitor.memory))
        assert again.reading == measure(archive, day, **judging).reading


def test_every_published_value_has_a_gauge(archive):
    reading = archive.records.get(BREAK_DAY).reading
    served = {*reading.values, *reading.series, *reading.live} - {"basket_volatility"}
    assert served == {gauge.key for gauge in PRESENTATION.gauges if gauge not in book.GAUGES}


@pytest.mark.parametrize(("day", "alert"), [(SHOCK_DAY, "fx_volatility_shock"), (BREAK_DAY, "fx_anomaly")])
def test_an_open_day_has_the_closed_day_s_notices_as_their_bars_end(archive, day, alert):
    notices, earlier = archive.records.get(day).reading.alerts, archive.records.before(day, 530)
    first = next(notice.time for notice in notices if notice.name == alert) - day * DAY
    assert first < 23 * HOUR
    for until in (first - 5 * MINUTE, first, *range(0, DAY, 95 * MINUTE)):
        reading = measure(archive, day, until, earlier=earlier).reading
        assert reading.alerts == tuple(notice for notice in notices if notice.time <= day * DAY + until)
        assert reading.values == {}


def test_a_shock_s_live_value_passes_its_threshold_with_its_bar(archive):
    before, after = (measure(archive, SHOCK_DAY, 13 * HOUR + n * MINUTE).reading for n in (30, 35))
    [notice] = [notice for notice in after.alerts if notice.name == "fx_volatility_shock"]
    assert before.live["turbulence_now"] < notice.threshold < after.live["turbulence_now"] == notice.value
    assert notice.summary.startswith("CHF moved -1.00% against the other currencies")


def as_first_method(record, bars):
    """The record as version 0.1.0 stored it."""
    values = {key: value for key, value in record.reading.values.items() if "turbulence" not in key}
    closes = np.log(pd.DataFrame(bars.prices).ffill().to_numpy()[-1])
    arrays = {
        "priced_pairs": np.array(bars.pairs),
        "last_prices": np.array([(close, bars.day, False) for close in closes], float),
        "returns_pairs": np.array(bars.pairs),
        "returns": np.zeros((11, len(bars.pairs))),
        "quoted": np.ones((11, len(bars.pairs)), bool),
        **{name: record.arrays[name] for name in ("matrix", "volatility") if record.names},
        **{name: np.array([values[name]]) for name in ("mahalanobis", "shock_peak") if name in values},
    }
    return Record(record.day, record.until, True, Reading(values), record.names, arrays)


def test_the_monitor_goes_on_from_records_of_the_first_method(archive):
    day = BREAK_DAY + 14
    records = archive.records.before(day, 530)
    earlier = [as_first_method(*both) for both in zip(records, simulated_days(), strict=False)]
    found, expected = measure(archive, day, earlier=earlier).reading, archive.records.get(day).reading
    for key in ("mahalanobis", "threshold", "volatility_ratio"):
        assert found.values[key] == expected.values[key]
    assert found.values["turbulence"] == pytest.approx(expected.values["turbulence"], rel=0.02)
    assert [(need.goal, need.need - need.have) for need in found.needs if not need.met] == [
        ("fx_volatility_shock", 29)
    ]


def test_a_silent_feed_has_no_live_values(archive):
    nothing = stored_facts(archive, BREAK_DAY).slice(0, 0)
    assert measure(archive, BREAK_DAY, 12 * HOUR, nothing).reading.live == {}


def test_a_bad_print_is_flagged_and_noted(archive):
    facts = stored_facts(archive, BREAK_DAY - 1)
    prices = facts["price"].to_numpy() * np.where(np.arange(len(facts)) == 1200, 100, 1)
    reading = measure(
        archive, BREAK_DAY - 1, facts=facts.set_column(facts.column_names.index("price"), "price", [prices])
    ).reading
    assert reading.flagged == {"bad_print": 1}
    assert [notice.name for notice in reading.alerts] == ["suspect_prices"]
    assert reading.notes == ("Bad prints and lone jumps were held back: 1 in AUD/NZD.",)


def test_scheduled_news_is_named_and_marks_the_alert(archive, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("time,currency,event\n2021-05-12T13:30Z,CHF,Policy rate\n2021-06-16T09:00Z,CAD,Jobs\n")
    shock, anomaly = (
        measure(archive, day, events=events).reading.alerts[0] for day in (SHOCK_DAY, BREAK_DAY)
    )
    assert shock.news == "Policy rate (CHF)" and shock.summary.endswith(
        "after scheduled news: Policy rate (CHF)."
    )
    assert anomaly.news is None


def test_warm_up_counts_down_to_each_first_value(archive):
    days = [day.reading for day in archive.records.readings()]
    for goal, key, lag in [
        ("reading", "mahalanobis", 0),
        ("fx_anomaly", "threshold", 0),
        ("fx_volatility_shock", "turbulence_threshold", 1),
    ]:
        needs = [next(need for need in day.needs if need.goal == goal) for day in days]
        first = [key in day.values for day in days].index(True) - lag
        assert [need.need - need.have for need in needs[: first + 1]] == list(range(first, -1, -1))
        assert all(need.met for need in needs[first:])


def test_too_few_pairs_are_what_warm_up_lacks(archive):
    day = number("2021-01-04")
    reading = measure(archive, day, facts=stored_facts(archive, day).slice(0, 3)).reading
    assert (reading.needs[0].have, reading.needs[0].need, reading.needs[0].unit) == (3, 4, "pairs")
    assert "does not count" in reading.notes[0]


def test_the_day_view_shows_what_moved(archive):
    view = view_day(archive, FxSettings(), BREAK_DAY)
    first, second = map(view.labels.index, ["GBP/JPY", "GBP/USD"])
    assert view.matrix[first, second] - view.baseline[first, second] > 0.3
    assert "GBP" in view.movers[0].name
    assert set(view.coverage.values()) == {1.0}
    assert view.similar[0][1] == archive.records.get(BREAK_DAY).reading.values["similar_distance"]
    assert view_day(archive, FxSettings(), number("2021-01-04")).baseline is None
    assert view_day(archive, FxSettings(), number("2021-01-09")) is None


def test_the_day_view_shows_a_shock_s_currency_and_a_day_that_does_not_count(archive):
    franc = view_day(archive, FxSettings(), SHOCK_DAY).movers[0]
    assert (franc.name, np.diff(franc.path).min()) == ("CHF", pytest.approx(-0.9, abs=0.1))
    sunday = view_day(archive, FxSettings(), BREAK_DAY + 4)
    assert sunday.matrix.shape == sunday.baseline.shape == (12, 12)
    assert (set(sunday.coverage.values()), sunday.similar) == ({1.0}, ())


@pytest.mark.parametrize(
    ("time", "is_open"),
    [
        ("2021-01-08T21:59", True),
        ("2021-01-08T22:00", False),
        ("2021-07-11T21:00", True),
        ("2020-12-25T12:00", False),
    ],
)
def test_opening_hours_follow_new_york(time, is_open):
    assert schedule(FxSettings()).is_open(int(np.datetime64(time, "ns").astype(int))) == is_open


def test_the_notebook_call_takes_a_range_and_settings(archive, data_dir):
    june = (data_dir, date(2021, 6, 1), "2021-06-30")
    days = load(*june)
    assert days.matrices().shape == (21, 12, 12)
    np.testing.assert_array_equal(days.days[11].matrix, archive.records.get(BREAK_DAY).arrays["matrix"])
    assert 0.01 < np.abs(load(*june, bar_minutes=15).matrices() - days.matrices()).mean() < 0.1


def test_the_report_follows_the_settings_and_keeps_event_names_text(archive, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("time,event\n2021-05-12T13:30Z,<b>Rates</b>\n")
    settings = (
        settings_from(KINDS)
        .watches["fx"]
        .changed(["observables=ij,ik,jk ij,ij,ij", "bar_minutes=15"])
        .settings
    )
    report = build(archive, settings, ReportRequest(start=date(2021, 3, 1), options={"events": events}))
    assert (report.data["days"], report.data["features"]) == (151, ["ij,ik,jk", "ij,ij,ij"])
    assert report.data["alert_rates"]["fx_volatility_shock"].median_delay_minutes == 5
    assert next(iter(report.data["turbulence_peaks"][0].drivers)) in ("CHF", "AUD")
    page = render_report(report)
    assert "&lt;b&gt;Rates" in page and "<b>Rates" not in page


def test_a_report_of_too_few_days_says_so(archive, data_dir):
    with pytest.raises(InputError, match="needs 20 complete days of 4 pairs, and there are 5 days"):
        build(archive, FxSettings(), ReportRequest(end=date(2021, 1, 8)))
    with pytest.raises(InputError, match="No FX day counts, of 5 with quotes of 3 pairs"):
        load(data_dir, end="2021-01-08", include="EURUSD,GBPUSD,USDJPY")


def test_a_narrowed_include_applies_to_stored_quotes(archive, data_dir):
    include, pairs = "eur_usd,GBPUSD,JPY/USD,USD/CHF", ("EUR/USD", "GBP/USD", "USD/CHF", "USD/JPY")
    assert measure(archive, BREAK_DAY, include=include).names == pairs
    assert load(data_dir, end="2021-01-08", include=include).pairs == pairs


def test_a_calendar_that_misses_part_of_the_range_is_said_to(archive, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("date\n2021-01-08\n2021-01-28\n")
    short, long = (
        build(archive, FxSettings(), ReportRequest(end=end, options={"events": events})).caveats
        for end in (date(2021, 2, 17), date(2021, 3, 5))  # Its two events lie 20 days apart.
    )
    assert "The calendar is silent" not in " ".join(short)
    assert "The calendar is silent around 12 of the 43 days, the first 2021-02-18" in " ".join(long)


@pytest.mark.parametrize(
    "assignment",
    [
        "bar_minutes=7",
        "observables=ii",
        "baseline_days=59",
        "events=nowhere.csv",
        "lone_jump=-1",
        "turbulence_days=19",
    ],
)
def test_impossible_settings_are_refused_by_name(assignment):
    with pytest.raises(InputError, match=assignment.partition("=")[0]):
        settings_from(KINDS).watches["fx"].changed([assignment])
