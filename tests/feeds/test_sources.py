"""From settings to a feed. Making one opens no connection."""

import re

import pandas as pd
import pytest
from pydantic import ValidationError

from connectors.decoding.fx import canonical_pair
from connectors.errors import InputError
from corrwatch.feed_sources import make_feed
from corrwatch.settings.feeds import PAIRS, STOCKS, FeedSettings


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
