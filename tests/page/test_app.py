import gzip
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx
import pytest
from werkzeug.test import Client

from corrwatch.listener import listening
from corrwatch.page.app import make_app
from grafana.catalogue import CATALOGUE
from tests.page.service import FIRST, SCRIPT, StandIn, measure, raise_alert, reject_row, service_view
from tests.support.servers import free_port


def get(view, path="/", **options):
    return Client(make_app(view)).get(path, **options)


def verdict(view):
    tone, text = re.search(r'<h1><span class="dot (\w+)"></span> (.*)</h1>', get(view).text).groups()
    return tone, text


def test_an_empty_service_says_where_it_waits_for_rows(empty):
    assert verdict(empty) == ("waiting", "Warming up")
    assert "fx.quotes" in get(empty).text
    assert "Nothing has been measured" in get(empty, "/day/fx/latest").text
    assert "data-figure" not in get(empty, "/history/fx").text


def test_warm_up_says_what_it_lacks_and_shows_no_number(empty):
    measure(empty, FIRST, have=12)
    assert verdict(empty) == ("waiting", "Warming up")
    assert "12 of 60 complete days" in get(empty).text
    assert "<strong>0" not in get(empty).text


def test_the_verdict_follows_the_gravest_alert(view):
    assert verdict(view) == ("good", "No alert is up")
    raise_alert(view, FIRST + 25)
    assert verdict(view) == ("warning", "FX correlations are unusual")
    raise_alert(view, FIRST + 25, "fx_volatility_shock")
    assert verdict(view) == ("critical", "2 alerts are up")


@pytest.mark.parametrize(
    ("market", "watch", "options", "reason"),
    [
        ({"lag": None}, {}, {}, "the broker is not answering"),
        ({}, {"failure": ZeroDivisionError()}, {}, "measuring fails"),
        ({}, {"waiting_periods": lambda: 40}, {}, "40 days are still to be measured"),
        ({}, {}, {"fx": {"include": ["EUR/USD", "EUR/PLN"]}}, "names EUR/PLN, for which fx has no facts"),
        ({}, {}, {"replay": False}, "the newest reading is of 2020-03-27"),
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


@pytest.mark.parametrize("path", ["/", "/day/fx/latest", "/runbook"])
def test_only_simulated_data_gets_the_banner(view, path):
    assert "Simulated data" in get(replace(view, simulated=True), path).text
    assert "Simulated data" not in get(view, path).text


def test_previous_and_next_skip_days_without_a_reading(view):
    def neighbours(day):
        return dict(re.findall(r'rel="(prev|next)" href="(.*?)"', get(view, f"/day/fx/{day}").text))

    assert neighbours("2020-03-09") == {"prev": "2020-03-06", "next": "2020-03-10"}
    assert neighbours("2020-03-08") == {"prev": "2020-03-06", "next": "2020-03-09"}
    assert neighbours("latest") == {"prev": "2020-03-26"}
    assert neighbours("0001-01-01") == {"next": "2020-03-02"}


def test_the_runbook_has_an_anchor_for_every_alert(view):
    assert set(re.findall(r'<article id="(\w+)"', get(view, "/runbook").text)) == set(CATALOGUE)


@pytest.mark.parametrize(
    ("path", "why"),
    [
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


@pytest.mark.parametrize("path", ["/", "/history/fx", "/day/fx/latest"])
def test_names_from_a_feed_are_escaped(view, path):
    raise_alert(view, FIRST + 25)
    reject_row(view)
    response = get(view, path)
    assert "alert(1)" in response.text and SCRIPT not in response.text
    assert "script-src 'self';" in response.headers["Content-Security-Policy"]


def test_scripts_are_compressed_and_cached_for_good(view):
    address = re.search(r'src="(static/plotly.js.*?)"', get(view).text)[1]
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
