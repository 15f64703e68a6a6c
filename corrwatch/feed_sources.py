"""From settings to a feed that is ready to run, and to the market that it feeds."""

import json
import re
import time
from collections.abc import Callable, Mapping, Sequence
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
from corrwatch.settings.service import Settings
from corrwatch.settings.watches import Market

MOST_INSTRUMENTS = 3_000

_FEEDS: dict[str, Callable[..., Feed]] = {
    feed.__name__.lower(): feed for feed in (Crypto, Xrpl, Dukascopy, Oanda, Yahoo, Alpaca)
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


def market_to_feed(settings: Settings, feed: Feed, name: str | None) -> Market:
    """The named market, or else the feed's usual one. It must be of the feed's kind and calendar."""
    needs = {"kind": feed.kind, **feed.calendar}
    if name is None and feed.market not in {*settings.watches, *settings.switched_off}:
        table = _assignments(needs | {"feed_delay_seconds": feed.feed_delay_seconds})
        fitting = [market.name for market in settings.markets.values() if _fits(market, feed)]
        choice = f"Give --market {' or '.join(fitting)}, or add" if fitting else "Add"
        raise InputError(
            f"There is no market {feed.market}. {choice} this as the first line of corrwatch.toml, "
            f"and restart the service: markets.{feed.market} = {{ {table} }}"
        )
    market = settings.market(name or feed.market)
    if not _fits(market, feed):
        has = _assignments({"kind": market.kind.name, **_calendar(market)})
        raise InputError(
            f"{market.name} has {has}, but this feed needs {_assignments(needs)}. Name another with --market."
        )
    return market


def settings_to_raise(market: Market, feed: Feed) -> list[str]:
    """The settings, as variables, without which the service would not wait for this feed's rows."""
    table = market.name if market.name == market.kind.name else f"markets__{market.name}"
    return [
        f"CORRWATCH_{table}__{name}={getattr(feed, name)}".upper()
        for name in ("feed_delay_seconds", "silence_seconds")
        if getattr(market.settings, name) < getattr(feed, name)
    ]


def _fits(market: Market, feed: Feed) -> bool:
    return market.kind.name == feed.kind and feed.keeps_to(_calendar(market))


def _calendar(market: Market) -> dict[str, str]:
    return {name: getattr(market.settings, name) for name in market.settings.calendar_fields}


def _assignments(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {json.dumps(value)}" for name, value in values.items())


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
