"""FX quotes and bars into facts: the last mid of each pair in each five-minute bar."""

from collections.abc import Collection, Mapping
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from connectors.decoding.checks import RowChecks, is_price
from connectors.decoding.columns import Floats, Integers, Labels, Mask, floats, plain, present
from connectors.decoding.messages import MessageReader
from connectors.decoding.pairs import is_inverted, tokens
from connectors.decoding.times import DAY, MINUTE, UTC_TIME, times
from connectors.decoding.winners import winners
from connectors.rows import Decoded, Rows

COLUMNS = ("time", "pair", "bid", "ask", "price", "close")
SCHEMA = pa.schema({"day": pa.int32(), "time": pa.int64(), "pair": pa.string(), "price": pa.float64()})
BAR = 5 * MINUTE

reader = partial(MessageReader, COLUMNS, textual={"pair"})


def canonical_pair(spelling: str, as_quoted: bool = False) -> str:
    """The pair as the market quotes it, or `as_quoted`. Raises `ValueError` if the text names no pair.

    >>> {canonical_pair(text) for text in ["EUR/USD", "EURUSD", "eur_usd", "USD/EUR", "EURUSD=X"]}
    {'EUR/USD'}
    >>> canonical_pair("SOLUSD"), canonical_pair("usd-eur", as_quoted=True)
    ('SOL/USD', 'USD/EUR')
    """
    if pair := _pair(spelling, as_quoted):
        return pair
    raise ValueError(f"{spelling!r} is not a currency pair such as EUR/USD or BTC/USDT")


def decode(
    rows: Rows,
    *,
    now: int,
    timezone: str = "UTC",
    aliases: Mapping[str, str] = {},
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    as_quoted: bool = False,
) -> Decoded:
    """Quotes (`bid` and `ask`, or `price`) and bars (`close`), in any mix.

    A pair of currencies that the market quotes the other way round is turned, unless `as_quoted`.
    """
    checks = RowChecks(rows)
    time = times(checks["time"], timezone)
    checks.check_times(time, now)

    spellings = Labels.of(checks["pair"]).aliased(aliases)
    spell = partial(_pair, as_quoted=as_quoted)
    pairs = spellings.renamed(spell)
    checks.reject(pairs.where(lambda pair: not pair), "bad_pair")
    checks.check_included(pairs, include, exclude, spell)

    price = _mids(checks)
    if not as_quoted and any(map(_is_inverted, spellings.values)):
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
def _pair(spelling: str, as_quoted: bool) -> str:
    written = tokens(spelling, as_quoted)
    return "/".join(written[::-1] if not as_quoted and _is_inverted(spelling) else written)


@lru_cache(maxsize=4096)
def _is_inverted(spelling: str) -> bool:
    written = tokens(spelling)
    return bool(written) and is_inverted(*written)
