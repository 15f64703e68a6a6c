"""From settings to a feed that is ready to run."""

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from connectors.decoding.equity import canonical_symbol
from connectors.decoding.fx import canonical_pair
from connectors.errors import InputError
from connectors.feeds.alpaca import Alpaca
from connectors.feeds.crypto import Crypto
from connectors.feeds.dukascopy import Dukascopy
from connectors.feeds.feed import Clock, Feed
from connectors.feeds.oanda import Oanda
from connectors.feeds.xrpl import Xrpl
from connectors.feeds.yahoo import Yahoo
from connectors.files.tables import read_table
from corrwatch.settings.feeds import PAIRS, STOCKS, FeedSettings
from corrwatch.settings.market import MarketSettings

MOST_INSTRUMENTS = 3_000

_FEEDS: dict[str, Callable[..., Feed]] = {"crypto": Crypto} | {
    feed.name: feed for feed in (Xrpl, Dukascopy, Oanda, Yahoo, Alpaca)
}
_HEADERS = ("symbol", "ticker", "instrument", "symbols", "tickers", "instruments", "pairs")
_US_TICKER = re.compile(r"[A-Z]{1,5}(\.[A-Z]{1,3})?")


def make_feed(name: str, settings: FeedSettings, clock: Clock = time.time) -> Feed:
    """A feed's arguments are named as the settings in its table are."""
    arguments = _plain(getattr(settings, name))
    if name in (Dukascopy.name, Oanda.name):
        arguments["pairs"] = _instruments(settings.pairs_file, "pair", canonical_pair) or PAIRS
    elif name in (Yahoo.name, Alpaca.name):
        arguments["symbols"] = _instruments(settings.symbols_file, "symbol", _us_ticker) or STOCKS
    return _FEEDS[name](**arguments, timeout=settings.timeout_seconds, clock=clock)


def settings_to_raise(market: MarketSettings, feed: Feed) -> list[str]:
    """The settings, as variables, without which the service would not wait for this feed's rows."""
    return [
        f"CORRWATCH_{feed.market}__{name}={getattr(feed, name)}".upper()
        for name in ("feed_delay_seconds", "silence_seconds")
        if getattr(market, name) < getattr(feed, name)
    ]


def _plain(table: BaseModel) -> dict[str, Any]:
    secrets = {name: value.get_secret_value() for name, value in table if isinstance(value, SecretStr)}
    return table.model_dump(mode="json") | secrets


def _instruments(path: Path | None, column: str, canonical: Callable[[str], str]) -> Sequence[str]:
    if path is None:
        return ()
    table = read_table(path.expanduser(), {column: _HEADERS}, bare_list=True)
    spellings = table[column].drop_null().to_pylist()
    words = [name for name in spellings if name.istitle() and not name.isupper()]
    if words and any(len(name) > 1 for name in set(spellings) - set(words)):
        raise InputError(f"{path}: {words[0]!r} looks like a heading; remove it, or write it in capitals")
    try:
        names = list(dict.fromkeys(map(canonical, spellings)))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not 0 < len(names) <= MOST_INSTRUMENTS:
        raise InputError(
            f"{path}: lists {len(names):,} {column}s, but a feed takes 1 to {MOST_INSTRUMENTS:,}"
        )
    return names


def _us_ticker(spelling: str) -> str:
    if _US_TICKER.fullmatch(symbol := canonical_symbol(spelling)):
        return symbol
    raise ValueError(f"{spelling!r} is not a US ticker such as AAPL or BRK.B")
