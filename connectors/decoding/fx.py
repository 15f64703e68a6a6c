"""FX quotes and bars into facts: the last mid of each pair in each five-minute bar."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from connectors.decoding.checks import RowChecks, is_price
from connectors.decoding.columns import Floats, Integers, Labels, Mask, floats, plain, present
from connectors.decoding.messages import MessageReader
from connectors.decoding.times import DAY, MINUTE, UTC_TIME, times
from connectors.decoding.winners import winners
from connectors.rows import Decoded, Rows

COLUMNS = ("time", "pair", "bid", "ask", "price", "close")
SCHEMA = pa.schema({"day": pa.int32(), "time": pa.int64(), "pair": pa.string(), "price": pa.float64()})
BAR = 5 * MINUTE

reader = partial(MessageReader, COLUMNS, textual={"pair"})

# By market convention the earlier of two currencies is the base. Others follow by name, and the yen is last.
_SENIORITY = (
    "XAU",
    "XAG",
    "XPT",
    "XPD",
    "BTC",
    "ETH",
    "EUR",
    "GBP",
    "AUD",
    "NZD",
    "USD",
    "CAD",
    "CHF",
    "SGD",
)
_PAIR = re.compile(r"(?:\w+:)?([A-Z]{3})[-/_. ]?([A-Z]{3})(?:=X)?")


def canonical_pair(spelling: str) -> str:
    """The pair as the market quotes it. Raises `ValueError` if the text names no pair.

    >>> {canonical_pair(text) for text in ["EUR/USD", "EURUSD", "eur_usd", "USD/EUR", "EURUSD=X"]}
    {'EUR/USD'}
    """
    if pair := _pair(spelling):
        return pair
    raise ValueError(f"{spelling!r} is not a currency pair such as EUR/USD")


def decode(
    rows: Rows,
    *,
    now: int,
    timezone: str = "UTC",
    aliases: Mapping[str, str] = {},
    include: Collection[str] = (),
) -> Decoded:
    """Quotes (`bid` and `ask`, or `price`) and bars (`close`), in any mix. Inverted pairs are turned."""
    checks = RowChecks(rows)
    time = times(checks["time"], timezone)
    checks.check_times(time, now)

    spellings = Labels.of(checks["pair"]).aliased(aliases)
    pairs = spellings.renamed(_pair)
    checks.reject(pairs.where(lambda pair: not pair), "bad_pair")
    checks.check_included(pairs, include, _pair)

    price = _mids(checks)
    if any(map(_is_inverted, spellings.values)):
        price = np.divide(1.0, price, out=price.copy(), where=spellings.where(_is_inverted) & checks.kept)
    return checks.finish(_last_in_each_bar(time, pairs, price, checks.kept), time)


def reduce(facts: pa.Table) -> pa.Table:
    """One row per bar and pair, in that order. The later time wins, and then the higher price."""
    pairs = Labels.of(plain(facts["pair"]))
    return _last_in_each_bar(facts["time"].to_numpy(), pairs, facts["price"].to_numpy())


def as_rows(facts: pa.Table) -> pa.Table:
    """Rows that decode to these facts."""
    return pa.table({"time": facts["time"].cast(UTC_TIME), "pair": facts["pair"], "price": facts["price"]})


def _mids(checks: RowChecks) -> Floats:
    quoted = present(checks["bid"]) & present(checks["ask"])
    if quoted.any():
        bid, ask = floats(checks["bid"]), floats(checks["ask"])
        checks.reject(quoted & ~(is_price(bid) & is_price(ask)), "bad_price")
        checks.reject(quoted & (bid > ask), "crossed_quote")
        with np.errstate(all="ignore"):  # Rejected rows may hold anything.
            mid = (bid + ask) / 2
        if quoted.all():
            return mid
    price = np.where(present(checks["price"]), floats(checks["price"]), floats(checks["close"]))
    checks.reject(~quoted & ~is_price(price), "bad_price")
    return np.where(quoted, mid, price) if quoted.any() else price


def _last_in_each_bar(time: Integers, pairs: Labels, price: Floats, among: Mask | None = None) -> pa.Table:
    rows = winners(pairs.within(time // BAR), time, price, among=among)
    day = (time[rows] // DAY).astype(np.int32)
    return pa.table([day, time[rows], pairs.take(rows), price[rows]], schema=SCHEMA)


@lru_cache(maxsize=4096)
def _currencies(spelling: str) -> tuple[str, ...]:
    """Base and quote as they are written; nothing if the text is no pair."""
    match = _PAIR.fullmatch(spelling.strip().upper())
    return match.groups() if match and match[1] != match[2] else ()


@lru_cache(maxsize=4096)
def _pair(spelling: str) -> str:
    def seniority(code: str) -> tuple[int, bool, str]:
        return _SENIORITY.index(code) if code in _SENIORITY else len(_SENIORITY), code == "JPY", code

    return "/".join(sorted(_currencies(spelling), key=seniority))


def _is_inverted(spelling: str) -> bool:
    return "/".join(_currencies(spelling)) != _pair(spelling)
