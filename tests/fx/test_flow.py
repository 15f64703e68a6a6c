"""The FX market as the shared dataflows call it, over a real archive."""

from datetime import date

import numpy as np
import pytest

from analytics.fx.monitor import readings
from analytics.fx.rules import Rules
from connectors.errors import InputError
from connectors.rows import Rows
from corrwatch.archive import Archive
from corrwatch.clock import DAY, HOUR, MINUTE
from corrwatch.markets.fx.load import load
from corrwatch.markets.fx.report.build import build
from corrwatch.settings.loading import settings_from
from corrwatch.visual.rendering import render_report
from corrwatch.visual.report import ReportRequest
from flows.fx import MARKET
from flows.kind import Context, Period
from flows.markets import KINDS
from tests.fx.support import number, simulated_days, simulated_rows

SHOCK_DAY, BREAK_DAY = number("2021-05-12"), number("2021-06-16")


def monitor(archive, **fx):
    return MARKET.monitor(Context(settings_from(KINDS, fx=fx), archive, pool=None))


def measure(archive, day, until=DAY, facts=None, **fx):
    """One day by a monitor that has just started."""
    fresh = monitor(archive, **fx)
    facts = archive.market("fx").facts.read(day, MARKET.reduce) if facts is None else facts
    earlier = archive.watch("fx").records.before(day, fresh.memory)
    return fresh.measure(Period(day, day * DAY + until, closed=until == DAY), facts, earlier)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    facts = MARKET.decode(Rows(simulated_rows(), str), settings_from(KINDS), 2**62).facts
    with Archive(tmp_path_factory.mktemp("fx"), writable=True) as archive:
        running, records = monitor(archive), []
        for day in np.unique(facts["day"]).tolist():
            today = facts.filter(facts["day"].to_numpy() == day)
            archive.market("fx").facts.add(day, today, MARKET.reduce)
            records.append(running.measure(Period(day, (day + 1) * DAY, closed=True), today, records))
            archive.watch("fx").records.put(records[-1])
        yield archive


def test_records_carry_the_monitor_bit_for_bit(archive):
    stored = [day.reading.values.get("mahalanobis") for day in archive.watch("fx").records.readings()]
    assert stored == [day.mahalanobis for day in readings(simulated_days(), Rules()) if day.matrix]


@pytest.mark.parametrize("day", [SHOCK_DAY, SHOCK_DAY + 1, BREAK_DAY, BREAK_DAY + 4, BREAK_DAY + 5])
def test_a_restart_measures_the_same_bytes(archive, day):
    assert not archive.watch("fx").records.put(measure(archive, day))


def test_every_published_value_has_a_gauge(archive):
    reading = archive.watch("fx").records.get(BREAK_DAY).reading
    assert {*reading.values, *reading.series, *reading.live} == {gauge.key for gauge in MARKET.info.gauges}


def test_a_shock_is_reported_when_its_bar_ends_and_not_before(archive):
    before, after = (measure(archive, SHOCK_DAY, 13 * HOUR + n * MINUTE).reading for n in (30, 35))
    assert before.alerts == ()
    assert after.alerts == archive.watch("fx").records.get(SHOCK_DAY).reading.alerts[:1]
    assert before.live["shock_ratio"] < after.alerts[0].threshold < after.live["shock_ratio"]
    assert after.values == {}


def test_the_nowcast_sees_a_break_before_its_day_ends(archive):
    morning, evening = (measure(archive, BREAK_DAY, hour * HOUR).reading.live for hour in (0, 23))
    threshold = archive.watch("fx").records.get(BREAK_DAY).reading.values["threshold"]
    assert morning["nowcast"] < threshold < evening["nowcast"]


def test_a_silent_feed_has_no_live_values(archive):
    nothing = archive.market("fx").facts.read(BREAK_DAY, MARKET.reduce).slice(0, 0)
    assert measure(archive, BREAK_DAY, 12 * HOUR, nothing).reading.live == {}


def test_a_bad_print_is_flagged_and_noted(archive):
    facts = archive.market("fx").facts.read(BREAK_DAY - 1, MARKET.reduce)
    prices = facts["price"].to_numpy() * np.where(np.arange(len(facts)) == 1200, 100, 1)
    reading = measure(archive, BREAK_DAY - 1, facts=facts.set_column(3, "price", [prices])).reading
    assert (reading.flagged, reading.alerts) == ({"bad_print": 1}, ())
    assert reading.notes == ("Bad prints were left out: 1 in AUD/NZD.",)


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
    days = [day.reading for day in archive.watch("fx").records.readings()]
    for goal, key, lag in [
        ("reading", "mahalanobis", 0),
        ("fx_anomaly", "threshold", 0),
        ("fx_volatility_shock", "shock_threshold", 1),
    ]:
        needs = [next(need for need in day.needs if need.goal == goal) for day in days]
        first = [key in day.values for day in days].index(True) - lag
        assert [need.need - need.have for need in needs[: first + 1]] == list(range(first, -1, -1))
        assert all(need.met for need in needs[first:])


def test_too_few_pairs_are_what_warm_up_lacks(archive):
    day = number("2021-01-04")
    reading = measure(
        archive, day, facts=archive.market("fx").facts.read(day, MARKET.reduce).slice(0, 3)
    ).reading
    assert (reading.needs[0].have, reading.needs[0].need, reading.needs[0].unit) == (3, 4, "pairs")
    assert "does not count" in reading.notes[0]


def test_the_day_view_shows_what_moved(archive):
    view = MARKET.info.view_day(archive, settings_from(KINDS), BREAK_DAY)
    first, second = map(view.labels.index, ["GBP/JPY", "GBP/USD"])
    assert view.matrix[first, second] - view.baseline[first, second] > 0.3
    assert "GBP" in view.movers[0].name
    assert set(view.coverage.values()) == {1.0}
    assert view.similar[0][1] == archive.watch("fx").records.get(BREAK_DAY).reading.values["similar_distance"]
    assert MARKET.info.view_day(archive, settings_from(KINDS), number("2021-01-04")).baseline is None
    assert MARKET.info.view_day(archive, settings_from(KINDS), number("2021-01-10")) is None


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
    assert (
        MARKET.schedule(settings_from(KINDS)).is_open(int(np.datetime64(time, "ns").astype(int))) == is_open
    )


def test_the_notebook_call_takes_a_range_and_settings(archive):
    june = (archive.database.path.parent, date(2021, 6, 1), "2021-06-30")
    days = load(*june)
    assert days.matrices().shape == (21, 12, 12)
    np.testing.assert_array_equal(
        days.days[11].matrix, archive.watch("fx").records.get(BREAK_DAY).arrays["matrix"]
    )
    assert 0.01 < np.abs(load(*june, bar_minutes=15).matrices() - days.matrices()).mean() < 0.1


def test_the_report_follows_the_settings_and_keeps_event_names_text(archive, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("time,event\n2021-05-12T13:30Z,<b>Rates</b>\n")
    settings = settings_from(KINDS).changed("fx", ["observables=ij,ik,jk ij,ij,ij", "bar_minutes=15"])
    report = build(archive, settings, ReportRequest(start=date(2021, 3, 1), events=events))
    assert (report.data["days"], report.data["features"]) == (151, ["ij,ik,jk", "ij,ij,ij"])
    assert report.data["alert_rates"]["fx_volatility_shock"].median_delay_minutes == 5
    page = render_report(report)
    assert "&lt;b&gt;Rates" in page and "<b>Rates" not in page


def test_a_report_of_too_few_days_says_so(archive):
    with pytest.raises(InputError, match="needs 20 complete days of 4 pairs, and there are 5 days"):
        build(archive, settings_from(KINDS), ReportRequest(end=date(2021, 1, 8)))
    with pytest.raises(InputError, match="No FX day counts, of 5 with quotes of 3 pairs"):
        load(archive.database.path.parent, end="2021-01-08", include="EURUSD,GBPUSD,USDJPY")


def test_a_narrowed_include_applies_to_stored_quotes(archive):
    include, pairs = "eur_usd,GBPUSD,JPY/USD,USD/CHF", ("EUR/USD", "GBP/USD", "USD/CHF", "USD/JPY")
    assert measure(archive, BREAK_DAY, include=include).names == pairs
    assert load(archive.database.path.parent, end="2021-01-08", include=include).pairs == pairs


def test_a_calendar_that_misses_part_of_the_range_is_said_to(archive, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("date\n2021-01-08\n2021-01-28\n")
    short, long = (
        build(archive, settings_from(KINDS), ReportRequest(end=end, events=events)).caveats
        for end in (date(2021, 2, 26), date(2021, 3, 5))
    )
    assert short == []
    assert "2021-01-08 to 2021-01-28. 5 of the 43 days" in long[0]


@pytest.mark.parametrize(
    "assignment",
    ["bar_minutes=7", "observables=ii", "baseline_days=59", "events=nowhere.csv", "include=EURO"],
)
def test_impossible_settings_are_refused_by_name(assignment):
    with pytest.raises(InputError, match=assignment.partition("=")[0]):
        settings_from(KINDS).changed("fx", [assignment])
