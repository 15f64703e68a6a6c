"""The crypto feed, through ccxt's own Binance and Kraken classes."""

import json
import sys
from urllib.parse import urlsplit

import ccxt
import pytest
import requests

from connectors.errors import InputError
from connectors.feeds.feed import TemporaryFailure
from corrwatch.feed_sources import make_feed
from corrwatch.settings.feeds import FeedSettings
from tests.connectors.feeds.crypto_vendors import BinanceServer, KrakenServer
from tests.connectors.feeds.vendor import at

SATURDAY = at("2024-06-08T15:02:30")
LAST_BAR = range(int(SATURDAY) - 450, int(SATURDAY) - 150)


def test_candles_go_out_as_bar_rows_on_a_saturday_too(rig):
    rig = rig(BinanceServer(SATURDAY))
    assert rig.fill(pairs="btcusdt,DOGE-USDT") == len(rig.vendor.expected(rig.since))
    rig.wait_for_everything()
    rows = [json.loads(line) for message in rig.messages for line in message.splitlines()]
    start = LAST_BAR.start
    assert {"time": start, "pair": "DOGE/USDT", "close": rig.vendor.close("DOGE/USDT", start)} in rows


def test_a_new_bar_costs_one_request_for_each_pair(rig):
    rig = rig(BinanceServer(SATURDAY))
    rig.fill()
    rig.vendor.requests.clear()
    rig.vendor.now += 155
    assert (rig.fill(), len(rig.vendor.requests)) == (2, 2)


def test_by_default_only_binance_s_market_data_host_would_be_asked(monkeypatch):
    asked = []

    def send(_, request, **__):
        asked.append(request.url)
        raise requests.ConnectionError

    monkeypatch.setattr(requests.Session, "send", send)
    with pytest.raises(TemporaryFailure):
        make_feed("crypto", FeedSettings()).fetch("BTC/USDT", LAST_BAR)
    assert [urlsplit(url)[:3] for url in asked] == [
        ("https", "data-api.binance.vision", "/api/v3/exchangeInfo")
    ]


def test_short_replies_and_an_outage_leave_no_gap_and_are_not_asked_for_again(rig):
    rig = rig(BinanceServer(SATURDAY))
    rig.vendor.most = 250
    rig.vendor.shut = range(int(at("2024-06-05T12:40")), int(at("2024-06-05T14:00")))
    rig.fill()
    rig.wait_for_everything()
    rig.vendor.requests.clear()
    assert (rig.fill(), rig.vendor.requests) == (0, [])


def test_a_clock_that_is_ahead_publishes_no_unfinished_candle(rig):
    rig = rig(BinanceServer(at("2024-06-08T15:00:10")))
    rig.vendor.lag = 20
    rig.fill()
    rig.wait_for(lambda: {bar for _, bar in rig.lacking()} == {at("2024-06-08T14:55")})
    rig.vendor.now += 20
    assert rig.fill() == 2
    rig.wait_for_everything()


def test_an_exchange_with_little_history_is_named_as_the_cause(rig, caplog):
    rig = rig(KrakenServer(SATURDAY))
    rig.vendor.pairs = ["ETH/USD"]
    assert rig.fill(history_days=180) == 719
    assert caplog.messages == ["ETH/USD: kraken gives no bars from 2023-12-11 00:00 to 2024-06-06 03:05"]
    assert len(rig.vendor.requests) <= 3


def test_an_unknown_pair_is_named_once_and_spares_the_others(rig, caplog):
    rig = rig(BinanceServer(SATURDAY))
    rig.fill(pairs=["NOPE/USDT", *rig.vendor.pairs])
    rig.wait_for_everything()
    [warning] = caplog.messages
    assert "does not have market symbol NOPE/USDT" in warning


@pytest.mark.parametrize("status", [429, 418])
def test_a_rate_limit_is_waited_out(rig, status):
    rig = rig(BinanceServer(SATURDAY))
    rig.vendor.faults.append((status, {"Retry-After": "120"}))
    with pytest.raises(TemporaryFailure) as raised:
        rig.feed().fetch("BTC/USDT", LAST_BAR)
    assert raised.value.wait == 120


def test_a_refused_region_stops_the_feed(rig):
    rig = rig(BinanceServer(SATURDAY))
    rig.vendor.faults.append((451, {}))
    with pytest.raises(InputError, match=r"feeds\.crypto\.exchange: binance answers 451"):
        rig.fill()


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b"[]", b'[["x"]]', b"[[1717858500000]]"])
def test_a_reply_that_is_not_the_exchange_s_is_tried_again(rig, body):
    rig = rig(BinanceServer(SATURDAY))
    spoilt, answer = {"/api/v3/exchangeInfo", "/api/v3/klines"}, rig.vendor.answer

    def spoil_each_route_once(request):
        if request.route not in spoilt:
            return answer(request)
        spoilt.remove(request.route)
        return request.reply(200, body)

    rig.vendor.answer = spoil_each_route_once
    with rig.running():
        rig.wait_for_everything()


def test_each_of_ccxt_s_exchanges_is_taken_or_refused_in_a_line():
    taken = set()
    for name in [*ccxt.exchanges, "Exchange", "errors"]:
        try:
            make_feed("crypto", FeedSettings(crypto={"exchange": name, "url": "http://127.0.0.1:1"}))
            taken.add(name)
        except InputError as error:
            assert str(error).startswith("feeds.crypto.exchange: ")
    assert {"binance", "okx", "coinbase"} < taken < set(ccxt.exchanges)


def test_a_missing_package_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ccxt", None)
    with pytest.raises(InputError, match=r"pip install .*\[crypto\]"):
        make_feed("crypto", FeedSettings())
