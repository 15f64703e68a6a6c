import logging
from datetime import date

import pytest

from connectors.decoding.equity import PriceKind
from connectors.errors import InputError
from tests.connectors.feeds.equity_vendors import LIVE_PRICE, SYMBOLS, AlpacaServer, YahooServer
from tests.connectors.feeds.vendor import at

FRIDAY = at("2024-06-07T15:02:30")
both = pytest.mark.parametrize("kind", [YahooServer, AlpacaServer])


def last_prices(rig):
    return {row["symbol"]: row["price"] for row in rig.facts().to_pylist() if row["kind"] == PriceKind.LAST}


@both
def test_live_prices_arrive_under_the_canonical_symbols(rig, kind):
    rig = rig(kind(FRIDAY))
    rig.instruments["symbol"] = ["nvda", "BRK-B", "KO"]
    with rig.running():
        rig.wait_for(lambda: len(last_prices(rig)) == 3)
    assert last_prices(rig) == dict.fromkeys(SYMBOLS, LIVE_PRICE)


@both
def test_a_day_is_published_only_once_it_is_final(rig, kind):
    rig = rig(kind(FRIDAY))
    rig.fill()
    rig.vendor.now = at("2024-06-07T20:10")
    assert rig.fill() == 0
    rig.vendor.now = at("2024-06-07T21:00")
    assert rig.fill() == 3
    rig.wait_for_everything()


@both
def test_a_missing_session_makes_no_two_day_return_and_is_asked_for_again(rig, kind):
    rig = rig(kind(FRIDAY))
    closes, hole = rig.vendor.closes, date(2024, 6, 5)
    rig.vendor.closes = lambda *request: {
        day: close for day, close in closes(*request).items() if day != hole
    }
    feed = rig.feed()
    assert feed.fetch("KO", feed.wanted()).rows[-1]["previous_close"] is None
    rig.fill()
    rig.vendor.closes = closes
    assert rig.fill() == 2 * 3
    rig.wait_for_everything()


@both
def test_an_unknown_symbol_is_named_and_spares_the_others(rig, kind, caplog):
    rig = rig(kind(FRIDAY))
    rig.instruments["symbol"] = ["NOPE", *SYMBOLS]
    rig.fill()
    rig.wait_for_everything()
    (warning,) = caplog.messages
    assert warning.startswith("NOPE from 2024-05-08") and "delisted" in warning


@both
def test_silence_is_no_stall_while_the_market_is_shut(rig, kind):
    rig = rig(kind(at("2024-06-08T15:00")))
    rig.vendor.stream_faults.append("stall")
    stream = rig.feed().listen()
    idle = 0
    while idle < 10:
        idle = 0 if next(stream).rows else idle + 1
    assert rig.vendor.streams == 1


def test_yahoos_error_page_is_not_remembered(rig):
    rig = rig(YahooServer(FRIDAY))
    rig.vendor.faults.append("garbage")
    rig.fill()
    rig.wait_for_everything()


def test_a_wrong_key_stops_the_feed(rig):
    rig = rig(AlpacaServer(FRIDAY))
    with pytest.raises(InputError, match=r"check feeds\.alpaca\.key"), rig.running(secret="mistyped"):
        rig.wait_for(lambda: False)
    with pytest.raises(InputError, match="402 auth failed"):
        next(rig.feed(secret="mistyped").listen())


def test_too_many_trade_symbols_stop_the_feed_and_no_log_has_the_keys(rig, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.INFO, "websockets.server")
    caplog.handler.setLevel(logging.DEBUG)
    rig = rig(AlpacaServer(FRIDAY))
    with pytest.raises(InputError, match=r"lower .*trade_symbols"), rig.running(trade_symbols=3):
        rig.wait_for(lambda: False)
    assert "History" in caplog.text
    assert rig.vendor.key not in caplog.text and rig.vendor.secret not in caplog.text
