"""FX quotes and bars into facts: each pair's last quote and latest bar row in each five-minute bar."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.checks import RowChecks, is_price
from connectors.decoding.columns import Floats, Integers, Labels, Mask, floats, mask, plain, present
from connectors.decoding.messages import MessageReader
from connectors.decoding.pairs import is_inverted, tokens
from connectors.decoding.revisions import NO_REVISION, completed
from connectors.decoding.times import UTC_TIME, times
from connectors.decoding.winners import winners
from connectors.rows import Decoded, Indices, Rows
from connectors.units import BAR, DAY

COLUMNS = ("time", "pair", "bid", "ask", "price", "close", "revised")
SCHEMA = pa.schema(
    {
        "day": pa.int32(),
        "time": pa.int64(),
        "pair": pa.string(),
        "price": pa.float64(),
        "is_bar": pa.bool_(),
        "revision": pa.int64(),
    }
)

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
    checks.check_revised(now, timezone)

    spellings = Labels.of(checks["pair"]).aliased(aliases)
    spell = partial(_pair, as_quoted=as_quoted)
    pairs = spellings.renamed(spell)
    checks.reject(pairs.where(lambda pair: not pair), "bad_pair")
    checks.check_included(pairs, include, exclude, spell)

    price, is_bar = _mids(checks)
    if not as_quoted and any(map(_is_inverted, spellings.values)):
        price = np.divide(1.0, price, out=price.copy(), where=spellings.where(_is_inverted) & checks.kept)
    return checks.finish(_reduced(time, pairs, price, is_bar, checks.revisions, checks.kept), time)


def reduce(facts: pa.Table) -> pa.Table:
    """For each bar and pair, in that order, its last quote and its latest bar row. The one in force is last.

    Of two quotes the later time wins, and then the higher price. Of two bar rows the later revision wins, and
    then the same. A bar row outranks a quote of an earlier revision, and otherwise competes as a quote.
    """
    facts = completed(facts, SCHEMA)
    time, price, revision = (facts[name].to_numpy() for name in ("time", "price", "revision"))
    pairs, is_bar = Labels.of(plain(facts["pair"])), mask(plain(facts["is_bar"]))
    return _reduced(time, pairs, price, is_bar, revision.take, np.ones(len(facts), np.bool_))


def in_force(facts: pa.Table) -> pa.Table:
    """Of reduced facts, the one that counts for each bar and pair."""
    if not 0 < np.count_nonzero(mask(plain(facts["is_bar"]))) < len(facts):
        return facts
    groups = Labels.of(plain(facts["pair"])).within(facts["time"].to_numpy() // BAR)
    return facts.filter(np.append(groups[1:] != groups[:-1], True))


def values(facts: pa.Table) -> pa.Table:
    """The `key` and `value` of each fact in force."""
    bars = pa.array(facts["time"].to_numpy() // BAR).cast(pa.string())
    return pa.table({"key": pc.binary_join_element_wise(facts["pair"], bars, " "), "value": facts["price"]})


def as_rows(facts: pa.Table) -> pa.Table:
    """Quotes that give the same readings as these facts in force."""
    return pa.table({"time": facts["time"].cast(UTC_TIME), "pair": facts["pair"], "price": facts["price"]})


def _mids(checks: RowChecks) -> tuple[Floats, Mask]:
    """Each row's price, and whether the row is a bar."""
    quoted = present(checks["bid"]) & present(checks["ask"])
    if quoted.any():
        bid, ask = floats(checks["bid"]), floats(checks["ask"])
        checks.reject(quoted & ~(is_price(bid) & is_price(ask)), "bad_price")
        checks.reject(quoted & (bid > ask), "crossed_quote")
        with np.errstate(all="ignore"):  # Rejected rows may hold anything.
            mid = (bid + ask) / 2
        if quoted.all():
            return mid, ~quoted
    priced = present(checks["price"])
    price = np.where(priced, floats(checks["price"]), floats(checks["close"]))
    checks.reject(~quoted & ~is_price(price), "bad_price")
    return np.where(quoted, mid, price) if quoted.any() else price, ~(quoted | priced)


def _reduced(
    time: Integers,
    pairs: Labels,
    price: Floats,
    is_bar: Mask,
    revisions: Callable[[Indices], Integers],
    among: Mask,
) -> pa.Table:
    def has_revision(rows: Indices) -> Integers:
        return np.sign(revisions(rows) - NO_REVISION)

    groups = pairs.within(time // BAR)
    quotes = winners(groups, time, has_revision, price, revisions, among=among & ~is_bar)
    bars = winners(groups, revisions, time, price, among=among & is_bar)
    rows = np.concatenate([quotes, bars])
    revision = revisions(rows)
    if len(quotes) and len(bars):
        _, quote, bar = np.intersect1d(groups[quotes], groups[bars], assume_unique=True, return_indices=True)
        outranks = np.zeros(len(rows), np.bool_)
        outranks[len(quotes) + bar] = revision[len(quotes) + bar] > revision[quote]
        order = np.lexsort((price[rows], time[rows], outranks, groups[rows]))
        rows, revision = rows[order], revision[order]
    day = (time[rows] // DAY).astype(np.int32)
    return pa.table([day, time[rows], pairs.take(rows), price[rows], is_bar[rows], revision], schema=SCHEMA)


@lru_cache(maxsize=4096)
def _pair(spelling: str, as_quoted: bool) -> str:
    written = tokens(spelling, as_quoted)
    return "/".join(written[::-1] if not as_quoted and _is_inverted(spelling) else written)


@lru_cache(maxsize=4096)
def _is_inverted(spelling: str) -> bool:
    written = tokens(spelling)
    return bool(written) and is_inverted(*written)
