import pytest

from connectors.decoding import fx
from tests.support.decoding import NOW, decode, listed, ns, outcomes

QUOTE = {"time": "2024-03-01T10:01:00Z", "pair": "EUR/USD", "bid": 1.0, "ask": 1.5}


def test_each_bar_keeps_its_last_mid_whatever_the_kind_and_spelling():
    decoded = decode(
        fx,
        {"time": "2024-03-01T10:04:59.999Z", "pair": "usd_eur", "price": "0.5"},
        QUOTE,
        {"time": 1709287500, "pair": "EURUSD", "close": 1.1},
        {**QUOTE, "pair": "JPY/USD"},
    )
    assert listed(decoded.facts, "time", "pair", "price") == [
        (ns("2024-03-01T10:04:59.999Z"), "EUR/USD", 2.0),
        (ns("2024-03-01T10:01:00Z"), "USD/JPY", 0.8),
        (ns("2024-03-01T10:05:00Z"), "EUR/USD", 1.1),
    ]
    assert outcomes(decoded) == {"used": 4}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"bid": float("nan")}, "bad_price"),
        ({"bid": 0}, "bad_price"),
        ({"bid": -1}, "bad_price"),
        ({"bid": True}, "bad_price"),
        ({"ask": float("inf")}, "bad_price"),
        ({"ask": {"value": 2}}, "bad_price"),
        ({"ask": None}, "bad_price"),
        ({"bid": 1.6}, "crossed_quote"),
        ({"time": NOW + 31 * 10**9}, "future_time"),
        ({"time": 20240301}, "too_old"),
        ({"time": "yesterday"}, "bad_time"),
        ({"time": 10**30}, "bad_time"),
        ({"pair": "USD/USD"}, "bad_pair"),
        ({"pair": 7}, "bad_pair"),
    ],
)
@pytest.mark.parametrize("in_one_message", [False, True])
def test_a_fault_costs_its_own_row(fault, reason, in_one_message):
    rows = [QUOTE, {**QUOTE, "pair": "GBP/USD", **fault}, {**QUOTE, "pair": "USD/CHF"}]
    decoded = decode(fx, rows) if in_one_message else decode(fx, *rows)
    assert outcomes(decoded) == {"used": 2, f"rejected {reason}": 1}
    assert listed(decoded.facts, "pair", "price") == [("EUR/USD", 1.25), ("USD/CHF", 1.25)]
    assert decoded.times.tolist() == [ns(QUOTE["time"]), 0, ns(QUOTE["time"])]
    [sample] = decoded.tally.samples
    assert (sample.reason, sample.place) == (reason, "offset 0" if in_one_message else "offset 1")
    assert '"time"' in sample.text


def test_a_clock_may_run_a_little_ahead():
    assert outcomes(decode(fx, {**QUOTE, "time": NOW + 29 * 10**9})) == {"used": 1}


def test_aliases_and_include():
    decoded = decode(fx, QUOTE, {**QUOTE, "pair": "cable"}, aliases={"cable": "GBPUSD"}, include=["usd/gbp"])
    assert listed(decoded.facts, "pair") == [("GBP/USD",)]
    assert outcomes(decoded) == {"used": 1, "ignored not_included": 1}


@pytest.mark.parametrize(
    "pair", ["EUR/GBP", "AUD/NZD", "NZD/CAD", "CAD/CHF", "ZAR/JPY", "USD/MXN", "XAU/USD"]
)
def test_market_convention(pair):
    assert fx.canonical_pair(pair[4:] + pair[:3]) == pair


def test_what_is_no_pair():
    with pytest.raises(ValueError, match="'euro' is not a currency pair"):
        fx.canonical_pair("euro")


@pytest.mark.parametrize("as_quoted", [False, True])
@pytest.mark.parametrize(
    ("spelling", "pair"),
    [
        *[(pair, pair) for pair in ("SOL/USD", "XRP/USD", "DOGE/USD", "ETH/BTC", "USD/BTC", "DOGE/SHIB")],
        *[("1INCH-USDT", "1INCH/USDT"), ("btcusdt", "BTC/USDT"), ("OPUSDT", "OP/USDT"), ("S_USDT", "S/USDT")],
        *[("DOTUSD", "DOT/USD"), ("BNBUSD", "BNB/USD"), ("SHIBUSD", "SHIB/USD"), ("BTCBUSD", "BTC/BUSD")],
        *[("X:AVAXEUR", "AVAX/EUR"), ("USDTUSD", "USDT/USD"), ("EURUSDT", "EUR/USDT")],
    ],
)
def test_a_coin_stays_as_quoted_in_every_market(spelling, pair, as_quoted):
    decoded = decode(fx, {**QUOTE, "pair": spelling}, as_quoted=as_quoted, include=[pair])
    assert listed(decoded.facts, "pair", "price") == [(pair, 1.25)]


def test_as_quoted_inverts_no_currency():
    decoded = decode(fx, {**QUOTE, "pair": "JPYUSD"}, QUOTE, as_quoted=True, include=["jpy-usd"])
    assert listed(decoded.facts, "pair", "price") == [("JPY/USD", 1.25)]


@pytest.mark.parametrize(
    "junk",
    [
        *("EURO/USD", "EUR/US", "EURRUSD", "EURUSDm", "EURUSD.pro", "EUR/", "USD", "USDT", "N/A", "12/31"),
        *("BRK-B", "no data", "EUR/USD/JPY", "AAPL", "<b>/USD", "123456"),
    ],
)
def test_junk_is_no_pair_in_a_currency_market(junk):
    assert outcomes(decode(fx, {**QUOTE, "pair": junk})) == {"rejected bad_pair": 1}
