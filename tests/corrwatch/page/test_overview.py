"""The first screen: is anything wrong, for which watch, and since when?"""

import re
import time

import pytest

from corrwatch.brief import brief_of, markdown
from corrwatch.records import Score
from corrwatch.status import Readiness, State
from flows.markets import KINDS
from tests.corrwatch.page.service import FIRST, get, measure, raise_alert, service_view, with_books, words

LAST = FIRST + 25


def verdict(view):
    tone, text = re.search(r'<h1><span class="dot (\w+)"></span> (.*)</h1>', get(view).text).groups()
    return tone, text


def is_green_anywhere(view):
    return any("good" in get(view, path).text for path in ("/", "/watch/fx"))


def test_an_empty_service_says_where_it_waits_for_rows(empty):
    empty.watches["fx"].readiness = Readiness(State.NO_DATA)
    assert verdict(empty) == ("waiting", "No data yet")
    assert "No row has come on fx.quotes. Send some" in words(get(empty))
    assert "Nothing has been measured" in get(empty, "/day/fx/latest").text
    assert "data-figure" not in get(empty, "/history/fx").text


def test_without_a_broker_it_says_so_and_does_not_ask_for_rows(empty):
    empty.watches["fx"].readiness = Readiness(State.NO_DATA)
    empty.markets["fx"].broker_up = False
    vars(empty.markets["fx"]).update(lag=None, trouble="Kafka at localhost:9092 does not answer.")
    assert verdict(empty) == ("warning", "No alert, but check the data")
    for path in ("/", "/watch/fx"):
        assert "9092 does not answer. Start it, or set CORRWATCH_KAFKA__BROKERS." in get(empty, path).text
        assert "Send some" not in get(empty, path).text


def test_warm_up_says_what_it_lacks(empty):
    empty.watches["fx"].readiness = Readiness(State.WARMING_UP)
    measure(empty, FIRST, have=1, unit="symbols")
    assert verdict(empty) == ("waiting", "Warming up")
    assert "1 of 60 symbols" in get(empty).text and "1 of 60 symbols" in get(empty, "/watch/fx").text


def test_a_closed_market_is_calm_and_one_unarmed_watch_is_named(view):
    view = with_books(view, 1)
    view.watches["fx"].readiness = Readiness(State.CLOSED)
    assert verdict(view) == ("good", "No alert is up") and "Its market is closed." in get(view).text
    view.watches["book0"].readiness = Readiness(State.WARMING_UP)
    assert verdict(view) == ("waiting", "No alert is up, but book0 is not armed yet")


def test_an_episode_is_dated_by_its_opening(view):
    raise_alert(view, LAST - 2, lasts=9)
    raise_alert(view, LAST, opened=LAST - 2, lasts=9)
    assert verdict(view) == ("warning", "FX correlations are unusual")
    assert "unusual since 2020-03-25 24:00" in words(get(view))
    assert not is_green_anywhere(view)


def test_an_episode_from_loaded_history_is_up_until_it_ends(view):
    raise_alert(view, LAST - 1, lasts=3, live=False)
    assert verdict(view)[0] == "warning" and "since 2020-03-26 24:00" in words(get(view))
    measure(view, LAST + 3, 10.0)
    assert verdict(view) == ("good", "No alert is up")


@pytest.mark.parametrize("days", [2, 400])
def test_the_top_state_is_stress_without_any_alert(view, days):
    for day in range(days):
        measure(view, LAST + 1 + day, 10.0, state=5)
    assert verdict(view) == ("warning", "FX: State 5 of 5, stress")
    assert "stress since 2020-03-28" in words(get(view))
    assert not is_green_anywhere(view)


def test_blindness_is_told_beside_alerts_with_its_present_cause(view):
    view = with_books(view, 19)
    raise_alert(view, LAST, "watch_blind", watch="book7")
    view.watches["book7"].readiness = Readiness(State.BLIND, "Rows arrive 35 minutes late.")
    assert verdict(view) == ("warning", "book7 is blind")
    assert "35 minutes late. since 2020-03-27 24:00" in words(get(view))
    for name in ("book3", "book7"):
        raise_alert(view, LAST, "fx_volatility_shock", watch=name)
    assert verdict(view) == ("critical", "book3 and book7 need attention; book7 is blind")
    assert re.findall(r'<li id="(\w+)"', get(view).text)[:3] == ["book3", "book7", "fx"]


@pytest.mark.parametrize(
    ("market", "watch", "options", "reason"),
    [
        ({"lag": None}, {}, {}, "The broker does not answer"),
        ({}, {"failure": ZeroDivisionError()}, {}, "Measuring fails"),
        ({"lag": None}, {"waiting_periods": lambda: 40}, {}, "40 days are still to be measured"),
        ({}, {}, {"fx": {"include": ["EUR/USD", "EUR/PLN"]}}, "names EUR/PLN, for which fx has no facts"),
        ({}, {}, {"replay": False}, "The newest reading is of 2020-03-27"),
        ({}, {}, {"alerts": {"severity": {"fx_anomaly": "off"}}}, "fx_anomaly is switched off"),
    ],
)
def test_silence_that_cannot_be_trusted_is_not_shown_as_calm(view, market, watch, options, reason):
    view = service_view(view.archive, **{"replay": True, **options})
    view.archive.memos("fx").put("roster", {"EUR/USD": FIRST})
    vars(view.markets["fx"]).update(market)
    vars(view.watches["fx"]).update(watch)
    assert verdict(view) == ("warning", "No alert, but check the data")
    assert reason in get(view).text


def test_a_backlog_is_neither_calm_nor_a_fault_of_the_data(view):
    view.watches["fx"].waiting_periods = lambda: 40
    assert verdict(view) == ("waiting", "No alert so far; FX is catching up")
    for path in ("/", "/watch/fx"):
        text = get(view, path).text
        assert "40 days are still to be measured" in text and "check the data" not in text.lower()
    assert not is_green_anywhere(view)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_kind_charts_the_score_of_each_grave_alert_at_the_close(kind):
    grave = {one.name for one in kind.alerts if one.severity != "info" and not one.intraday}
    assert grave <= kind.presentation.indicators.keys() <= {one.name for one in kind.alerts}


def test_for_xrp_lower_is_worse():
    chart = KINDS["xrp"].presentation.main_chart
    assert chart.is_past(Score(1.4, 1.5)) and not chart.is_past(Score(1.6, 1.5))


@pytest.fixture
def brief(monkeypatch):
    """`brief(view)`, with the fx kind's own schedule."""
    monkeypatch.setattr("corrwatch.settings.watches.Watch.schedule", lambda watch: schedule)
    schedule = KINDS["fx"].schedule(KINDS["fx"].settings())
    return lambda view, day=None: brief_of(
        view.archive, view.settings, list(view.settings.watches.values()), time.time_ns(), day
    )


def test_the_brief_tells_of_any_score_past_its_threshold_as_the_page_does(view, brief):
    assert "stress" not in brief(view).verdict
    measure(view, LAST + 3, 31.0)
    said = "Anomaly 31, above its threshold of 30"
    assert verdict(view) == ("warning", f"FX: {said}")
    assert "In stress: fx." in brief(view).verdict and said in markdown(brief(view))


def test_the_brief_keeps_an_alert_until_the_service_clears_it(view, brief):
    raise_alert(view, LAST - 1, lasts=1)
    raise_alert(view, LAST, opened=LAST - 1, lasts=1)
    assert verdict(view)[0] != "good"
    assert [(one.since[:10], one.escalated[:10]) for one in brief(view).alerts] == [
        ("2020-03-26", "2020-03-27")
    ]
    assert brief(view, LAST).alerts and not brief(view, LAST + 2).alerts
    for logged in view.archive.alerts.up():
        view.archive.alerts.clear(logged, time.time_ns())
    assert not brief(view).alerts


def test_the_brief_misses_neither_a_book_without_data_nor_an_alert_that_is_off(view, brief):
    view = service_view(
        view.archive, watches={"book": {"market": "fx"}}, alerts={"severity": {"fx_anomaly": "off"}}
    )
    assert "**book**: It has no reading yet. fx_anomaly is switched off." in markdown(brief(view))


def test_the_brief_names_a_blind_watch_and_one_that_the_service_does_not_run(view, brief):
    view = with_books(view, 1)
    view.archive.memos("service").put("alive_at", time.time_ns())
    view.archive.memos("book0").put("readiness", Readiness(State.BLIND, "No rows come."))
    view.archive.memos("fx").put("readiness", Readiness(State.WATCHING))
    assert "Blind: book0." in brief(view).verdict and not brief(view).troubles
    view = with_books(view, 2)
    assert brief(view).troubles == ["The service that is running does not watch book1."]


def test_the_api_lists_an_episode_that_opened_in_loaded_history(view):
    raise_alert(view, LAST, lasts=2, live=False)
    assert list(get(view, "/api/v1/watches").json[0]["alerts"]) == ["fx_anomaly"]
