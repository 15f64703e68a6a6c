import gzip
import html
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from werkzeug.test import Client

from corrwatch.clock import DAY, HOUR
from corrwatch.listener import listening
from corrwatch.notify.mutes import Mute, set_mute
from corrwatch.page.app import make_app
from corrwatch.records import Reading, Record
from grafana.catalogue import CATALOGUE
from tests.corrwatch.page.service import (
    FIRST,
    SCRIPT,
    StandIn,
    get,
    measure,
    raise_alert,
    reject_row,
    service_view,
    with_books,
    words,
)
from tests.support.servers import free_port


@pytest.mark.parametrize("path", ["/", "/day/fx/latest", "/runbook"])
def test_only_simulated_data_gets_the_banner(view, path):
    assert "Simulated data" in get(replace(view, simulated=True), path).text
    assert "Simulated data" not in get(view, path).text


@pytest.mark.parametrize("path", ["/watch/FX", "/history/Fx", "/day/Fx/2020-03-09"])
def test_a_watch_s_name_takes_any_case(view, path):
    response = get(view, path)
    assert response.status_code == 200
    assert words(response) == words(get(view, path.lower()))


def test_previous_and_next_skip_days_without_a_reading(view):
    def neighbours(day):
        return dict(re.findall(r'rel="(prev|next)" href="(.*?)"', get(view, f"/day/fx/{day}").text))

    assert neighbours("2020-03-09") == {"prev": "2020-03-06", "next": "2020-03-10"}
    assert neighbours("2020-03-08") == {"prev": "2020-03-06", "next": "2020-03-09"}
    assert neighbours("latest") == {"prev": "2020-03-26"}
    assert neighbours("0001-01-01") == {"next": "2020-03-02"}

    raise_alert(view, FIRST + 6)
    assert neighbours("2020-03-06")["next"] == neighbours("2020-03-09")["prev"] == "2020-03-08"
    view.archive.watch("fx").records.put(Record(FIRST + 28, (FIRST + 28) * DAY + HOUR, False, Reading()))
    assert neighbours("latest")["next"] == "2020-03-30"


def test_a_day_words_its_scores_as_its_kind_declares(view):
    measure(view, FIRST + 28, 30.0004, state=5)
    shown = words(get(view, "/day/fx/latest"))
    assert "State5 of 5stress" in shown and "Anomaly30.0004above its threshold of 30" in shown


def test_a_daily_alert_is_found_under_the_date_that_it_shows(view):
    raise_alert(view, FIRST + 15)
    for path in ("/", "/watch/fx", "/day/fx/2020-03-17", "/alerts?from=2020-03-17&to=2020-03-17"):
        assert "2020-03-17 24:00" in get(view, path).text and "2020-03-18 00:00" not in get(view, path).text


def test_the_record_is_filtered_paged_and_downloaded_whole(view):
    view = with_books(view, 1)
    for day in range(FIRST - 120, FIRST):
        raise_alert(view, day, live=False)
    raise_alert(view, FIRST - 400, "fx_volatility_shock", watch="book0", live=False)

    def days(query):
        return re.findall(r'href="day/(\w+/[\d-]+)"', get(view, f"/alerts?{query}").text)

    assert len(days("")) == 100 and days("page=2")[-2:] == ["fx/2019-11-03", "book0/2019-01-27"]
    assert days("watch=BOOK0&alert=&from=&to=") == days("alert=fx_volatility_shock") == ["book0/2019-01-27"]
    assert days("from=2020-02-29") == ["fx/2020-03-01", "fx/2020-02-29"]
    download = re.search(r'href="([^"]*)" download', get(view, "/alerts?watch=fx&page=2").text)[1]
    assert len(get(view, f"/{html.unescape(download)}").text.splitlines()) == 1 + 120
    assert "Last alert 2019-01-27" in words(get(view))


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("/alerts?wach=fx", "no parameter wach"),
        ("/alerts?page=x", "a number from 1 up"),
        ("/alerts?from=2020-03-02&to=2020-01-01", "after its end"),
        ("/watch/fx?from=March", "as dates"),
    ],
)
def test_a_wrong_filter_is_explained(view, path, why):
    response = get(view, path)
    assert response.status_code == 400
    assert why in response.text


def test_the_front_page_opens_no_day_and_loads_no_plots(view, monkeypatch):
    monkeypatch.setattr(StandIn, "view_day", None)
    front = get(with_books(view, 19)).text
    assert len(re.findall(r'<li id="', front)) == 20
    assert not re.search("plotly|data-figure|data-part", front)


def test_the_book_and_the_context_show_wherever_their_watch_does(view, monkeypatch):
    monkeypatch.setattr("corrwatch.page.app._CONTEXT_SECONDS", 60)
    for day in range(28, 58):
        measure(view, FIRST + day, 10.0, basket_return=0.01, basket_volatility=0.2)
    measure(view, FIRST, 10.0, basket_return=0.01, basket_volatility=0.2)
    book = {"portfolio_volatility": 0.31, "usual_portfolio_volatility": 0.12, "correlation_effect": 0.07}
    measure(view, FIRST + 58, 25.0, **book)
    for path in ("/", "/watch/fx", "/day/fx/latest"):
        shown = words(get(view, path))
        assert "31.0%" in shown and "12.0%" in shown and "the highest on record" in shown
    for path in ("/history/fx", "/day/fx/latest"):
        assert "5 days 1 +5.1% (+5.1%) 20.0% (20.0%)" in words(get(view, path))
    assert "on record" not in get(view, "/day/fx/2020-04-28").text


def test_the_verdict_is_never_held_back_to_save_work(view, monkeypatch):
    monkeypatch.setattr("corrwatch.page.cache.REST_FACTOR", 1e9)
    client = Client(make_app(view))
    assert "No alert is up" in client.get("/").text
    raise_alert(view, FIRST + 25)
    time.sleep(1)
    assert "No alert is up" not in client.get("/").text


def test_a_mute_shows_wherever_its_watch_does(view):
    now = time.time_ns()
    set_mute(view.settings.data_dir, Mute("fx", "fx_anomaly", now, now + HOUR, SCRIPT))
    for path in ("/", "/watch/fx", "/day/fx/latest"):
        assert f"for fx_anomaly: {SCRIPT}" in words(get(view, path))


def test_the_runbook_has_an_anchor_for_every_alert(view):
    assert set(re.findall(r'<article id="(\w+)"', get(view, "/runbook").text)) == set(CATALOGUE)


@pytest.mark.parametrize(
    ("path", "why"),
    [
        ("/watch/gold", "nothing called gold"),
        ("/alerts?alert=fx_anomly", "Did you mean fx_anomaly"),
        ("/day/gold/latest", "nothing called gold"),
        ("/day/fx/2020-02-30", "2020-02-30 is not a date"),
        ("/day/fx/latest?date=//elsewhere.invalid", "is not a date"),
        ("/day/fx/<script>", "&lt;script&gt; is not a date"),
        ("/static/../app.py", "not found"),
    ],
)
def test_a_wrong_address_is_explained(view, path, why):
    response = get(view, path)
    assert response.status_code == 404
    assert why in response.text


def test_the_page_only_reads(view):
    assert Client(make_app(view)).post("/").status_code == 405


@pytest.mark.parametrize("path", ["/", "/watch/fx", "/alerts", "/history/fx", "/day/fx/latest"])
def test_names_from_a_feed_are_escaped(view, path):
    raise_alert(view, FIRST + 25)
    reject_row(view)
    response = get(view, path)
    assert "alert(1)" in response.text and SCRIPT not in response.text
    assert "script-src 'self';" in response.headers["Content-Security-Policy"]


def test_scripts_are_compressed_and_cached_for_good(view):
    address = re.search(r'src="../(static/plotly.js.*?)"', get(view, "/watch/fx").text)[1]
    response = get(view, f"/{address}", headers={"Accept-Encoding": "gzip"})
    assert "immutable" in response.headers["Cache-Control"]
    assert gzip.decompress(response.data) == get(view, f"/{address}").data


def test_plots_are_neither_built_nor_sent_again_until_the_archive_changes(view, monkeypatch):
    monkeypatch.setattr("corrwatch.page.cache.REST_FACTOR", 0)
    opened = []
    monkeypatch.setattr(StandIn, "view_day", lambda _, archive, settings, day: opened.append(day))
    client = Client(make_app(view))
    known = {"If-None-Match": client.get("/history/fx").headers["ETag"]}
    assert client.get("/history/fx", headers=known).status_code == 304
    measure(view, FIRST + 28, 77.25)
    assert "77.25" in client.get("/history/fx", headers=known).text
    assert opened == [FIRST + 25, FIRST + 28]


def test_scrapes_and_the_front_page_do_not_wait_for_a_day_that_is_being_opened(view, monkeypatch):
    opening, proceed = threading.Event(), threading.Event()

    def slowly(archive, settings, day):
        opening.set()
        proceed.wait()

    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setattr(StandIn, "view_day", staticmethod(slowly))
    view = service_view(view.archive, replay=True, listen=address)
    client = httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False)
    with listening(view), client, ThreadPoolExecutor() as viewer:
        day = viewer.submit(client.get, "/day/fx/latest")
        try:
            assert opening.wait(60)
            assert "corrwatch_reading_timestamp_seconds{" in client.get("/metrics").text
            assert "No alert is up" in client.get("/").text
        finally:
            proceed.set()
        assert "2020-03-27" in day.result().text


def test_the_api_s_readings_follow_the_archive_at_once(view):
    client, address = Client(make_app(view)), "/api/v1/watches/fx/readings"
    before = client.get(address).json
    measure(view, FIRST + 100, 12.5)
    *same, new = client.get(address).json
    assert (same, new["score"]) == (before, 12.5)
    assert client.get(f"{address}?from={new['date']}").json == [new]
