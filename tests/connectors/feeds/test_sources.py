"""From settings to a feed. Making one opens no connection."""

import re
import tomllib

import pandas as pd
import pytest
from pydantic import ValidationError

from connectors.decoding.fx import canonical_pair
from connectors.errors import InputError
from corrwatch.feed_sources import make_feed, market_to_feed, settings_to_raise
from corrwatch.settings.feeds import PAIRS, STOCKS, FeedSettings
from corrwatch.settings.loading import load_settings, settings_from
from flows.markets import KINDS


def test_the_default_pairs_are_the_papers(shared):
    appendix = re.findall(r"^\| \d+ \| (\w{3}/\w{3}) \|$", (shared / "papers/fx-pigm.txt").read_text(), re.M)
    assert list(PAIRS) == appendix == list(map(canonical_pair, PAIRS))


def test_the_default_stocks_are_four_from_each_sector(shared):
    sectors = pd.read_csv(shared / "data/equity/sp500_gics_sectors.csv", index_col=0)
    assert sectors.loc[list(STOCKS), "gics_sector"].value_counts().tolist() == [4] * 11


@pytest.mark.parametrize(
    "content",
    [
        b"symbol\nAAPL\nBRK.B\n",
        b"aapl\nbrk-b\nAAPL\n",
        b"Tickers\nAapl\nBrk.B\n",
        b"\xef\xbb\xbfMy list\r\nName;TICKER;Weight\r\nApple;aapl;0,6\r\n\r\nBerkshire; BRK/B ;0,4\r\n",
    ],
)
def test_a_symbols_file_replaces_the_default(tmp_path, content):
    path = tmp_path / "symbols.csv"
    path.write_bytes(content)
    assert make_feed("yahoo", FeedSettings(symbols_file=path)).instruments == ["AAPL", "BRK.B"]


@pytest.mark.parametrize(
    ("feed", "content", "cause"),
    [
        ("yahoo", "symbol\n", "lists 0 symbols"),
        ("yahoo", "symbol\nApple Inc\n", "'Apple Inc' is not a US ticker"),
        ("yahoo", "KO\nTech\nAAPL\n", "'Tech' looks like a heading"),
        ("yahoo", "ENERGY\nXOM\n", "'ENERGY' is not a US ticker"),
        ("yahoo", "name,sector\nApple,Technology\n", "no column named symbol"),
        ("dukascopy", "pair\nEUR/USD\nEURO\n", "'EURO' is not a currency pair"),
    ],
)
def test_a_faulty_list_is_refused_with_its_cause(tmp_path, feed, content, cause):
    path = tmp_path / "list.csv"
    path.write_text(content)
    with pytest.raises(InputError, match=f"list.csv.*{cause}"):
        make_feed(feed, FeedSettings(symbols_file=path, pairs_file=path))


@pytest.mark.parametrize("feed", ["oanda", "alpaca"])
def test_a_missing_key_names_its_variable(feed):
    with pytest.raises(InputError, match=f"CORRWATCH_FEEDS__{feed.upper()}__"):
        make_feed(feed, FeedSettings())


def test_keys_do_not_print():
    assert "s3cret" not in repr(FeedSettings(oanda={"token": "s3cret\n"}))
    with pytest.raises(ValidationError, match="printable ASCII") as raised:
        FeedSettings(oanda={"token": "s3cret\nand more"})
    assert "s3cret" not in str(raised.value)


MARKETS = {
    "coins": {"kind": "fx", "calendar": "24/7"},
    "desk": {"kind": "fx"},
    "london": {"kind": "equity", "exchange": "XLON"},
    "nasdaq": {"kind": "equity", "exchange": "XNAS"},
}


def market_of(feed, name=None, **tables):
    return market_to_feed(settings_from(KINDS, **tables), make_feed(feed, FeedSettings()), name)


@pytest.mark.parametrize(
    ("feed", "name", "fed"),
    [
        ("dukascopy", None, "fx"),
        ("yahoo", None, "equity"),
        ("xrpl", None, "xrp"),
        ("dukascopy", "Desk", "desk"),
        ("yahoo", "nasdaq", "nasdaq"),
        ("crypto", "coins", "coins"),
    ],
)
def test_a_feed_goes_to_its_usual_market_or_the_named_one(feed, name, fed):
    assert market_of(feed, name, markets=MARKETS).name == fed


@pytest.mark.parametrize(
    ("feed", "name", "cause"),
    [
        ("crypto", "fx", 'fx has kind = "fx", calendar = "24/5", but .* calendar = "24/7"'),
        ("dukascopy", "coins", 'calendar = "24/7", but .* calendar = "24/5"'),
        ("yahoo", "london", 'exchange = "XLON", but .* exchange = "XNYS"'),
        ("xrpl", "equity", 'needs kind = "xrp"'),
        ("crypto", "coin", "no market coin.*coins"),
        ("crypto", None, "Give --market coins, or add"),
    ],
)
def test_a_market_of_another_kind_or_calendar_is_refused(feed, name, cause):
    with pytest.raises(InputError, match=cause):
        market_of(feed, name, markets=MARKETS)


def test_the_line_that_a_missing_crypto_market_asks_for_is_all_that_it_needs():
    with pytest.raises(InputError) as raised:
        market_of("crypto")
    market = market_of("crypto", **tomllib.loads(str(raised.value).partition(": ")[2]))
    assert market.settings.native_topic == "crypto.quotes"
    assert not settings_to_raise(market, make_feed("crypto", FeedSettings()))


def test_the_variables_that_a_slow_feed_asks_for_are_all_that_it_needs(monkeypatch, tmp_path):
    file, feed = tmp_path / "corrwatch.toml", make_feed("crypto", FeedSettings())
    file.write_text('[markets.coins]\nkind = "fx"\ncalendar = "24/7"')
    asked = settings_to_raise(load_settings(KINDS, file).market("coins"), feed)
    for variable in asked:
        monkeypatch.setenv(*variable.split("="))
    assert asked and not settings_to_raise(load_settings(KINDS, file).market("coins"), feed)
