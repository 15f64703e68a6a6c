"""Trades, daily closes and splits into facts: what each symbol did in each session."""

import re
from collections.abc import Collection, Mapping
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding.checks import RowChecks, is_price
from connectors.decoding.columns import (
    UNREADABLE,
    Floats,
    Integers,
    Labels,
    Mask,
    floats,
    mask,
    plain,
    present,
)
from connectors.decoding.conditions import CLOSING_PRINT, conditions
from connectors.decoding.messages import MessageReader
from connectors.decoding.revisions import completed
from connectors.decoding.sessions import Sessions, sessions
from connectors.decoding.times import UTC_TIME, dates, times
from connectors.decoding.winners import winners
from connectors.rows import Decoded, Indices, Rows
from connectors.units import DAY, MINUTE

COLUMNS = (
    *("time", "symbol", "price", "size", "conditions"),
    *("date", "adj_close", "close", "open", "previous_close", "split", "revised"),
)
SCHEMA = pa.schema(
    {
        "day": pa.int32(),
        "time": pa.int64(),
        "symbol": pa.string(),
        "kind": pa.int8(),
        "price": pa.float64(),
        "open": pa.float64(),
        "previous_close": pa.float64(),
        "revision": pa.int64(),
    }
)
AUCTION_GRACE = 5 * MINUTE
"""How long after the close, in ns, the closing auction may print."""

reader = partial(MessageReader, COLUMNS, textual={"symbol", "conditions", "date"})

_TICKER = re.compile(r"[\w^][-\w./ ^=]*", re.ASCII)
_SHARE_CLASS = re.compile(r"([A-Z]{1,5})[-/_ ]([A-Z])")
_PREFERRED = re.compile(r"([A-Z]+)p([A-Z])|([A-Z]{2,})p")
_LAST_DAY = 100_000
"""In 2243; a later date would overflow a time in ns."""


class PriceKind(IntEnum):
    OPEN = 0
    """The first eligible trade."""
    LAST = 1
    """The last eligible trade of regular hours."""
    AUCTION = 2
    """The closing auction's print."""
    RAW = 3
    ADJUSTED = 4
    SPLIT = 5
    """Its price is the ratio: new shares for each old one."""
    FORMER_RAW = 6
    """An overruled close with its previous close, from which `restatements` learns what was changed."""
    FORMER_ADJUSTED = 7


CLOSES = PriceKind.RAW, PriceKind.ADJUSTED
FORMER = PriceKind.FORMER_RAW - PriceKind.RAW
"""From the kind of a close to that of its overruled versions."""
_MOST_VERSIONS = 3
"""How many different versions of one close are kept, of those that have a previous close."""


class _Candidates(NamedTuple):
    """Facts that have yet to be reduced, as arrays. `row` points into the batch's symbols."""

    row: Indices
    day: Integers
    time: Integers
    kind: Integers
    price: Floats
    open: Floats
    previous_close: Floats
    revision: Integers


@lru_cache(maxsize=65_536)
def canonical_symbol(spelling: str) -> str:
    """A ticker in capitals, with a dot before its share class. Other text stays as it is.

    >>> [canonical_symbol(text) for text in ["brk-b", "BRK/B", "BRK-B.US", "aapl", "<script>"]]
    ['BRK.B', 'BRK.B', 'BRK.B', 'AAPL', '<script>']
    """
    if not _TICKER.fullmatch(spelling):
        return spelling
    if preferred := _PREFERRED.fullmatch(spelling):  # The tape's `BCpC` is not the company BCPC.
        return f"{preferred[1] or preferred[3]}.PR{preferred[2] or ''}"
    ticker = re.sub(r"(\s|\.US)+$", "", spelling.upper())
    return f"{match[1]}.{match[2]}" if (match := _SHARE_CLASS.fullmatch(ticker)) else ticker


def decode(
    rows: Rows,
    *,
    now: int,
    timezone: str = "UTC",
    aliases: Mapping[str, str] = {},
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    exchange: str = "XNYS",
) -> Decoded:
    """Trades, days and splits, in any mix. A day is stamped at its close, so it must not come earlier."""
    checks, calendar = RowChecks(rows), sessions(exchange)
    aliases = {canonical_symbol(theirs): canonical_symbol(ours) for theirs, ours in aliases.items()}
    symbols = Labels.of(checks["symbol"]).renamed(canonical_symbol).aliased(aliases)
    checks.reject(symbols.where(lambda symbol: not symbol), "bad_symbol")

    dated = present(checks["date"])
    if dated.any():
        dated &= ~(present(checks["time"]) & present(checks["price"]))
    time = times(checks["time"], timezone)
    if dated.any():
        days = _Days(checks, dated, calendar)
        time = np.where(dated, days.time, time)
    checks.check_times(time, now)
    checks.check_revised(now, timezone)
    checks.check_included(symbols, include, exclude, canonical_symbol)

    found = _trades(checks, ~dated, time, symbols, calendar) + (days.candidates() if dated.any() else [])
    return checks.finish(_reduced(_Candidates(*map(np.concatenate, zip(*found, strict=True))), symbols), time)


def reduce(facts: pa.Table) -> pa.Table:
    """One row per session, symbol and kind, in that order, and then the overruled versions of closes.

    Of day rows and splits the later revision wins. Then the later time does, or for `OPEN` the earlier; then
    a row that has a previous close; then the higher values.
    """
    facts = completed(facts, SCHEMA)
    columns = (facts[name].to_numpy() for name in _Candidates._fields[1:])
    return _reduced(_Candidates(np.arange(len(facts)), *columns), Labels.of(plain(facts["symbol"])))


def values(facts: pa.Table) -> pa.Table:
    """The `key` and `value` of each fact in force."""
    keys = pc.binary_join_element_wise(facts["symbol"], facts["kind"].cast(pa.string()), " ")
    return pa.table({"key": keys, "value": facts["price"]})


def standing(facts: pa.Table) -> pa.Table:
    """The facts without the overruled versions of closes."""
    former = facts["kind"].to_numpy() >= PriceKind.FORMER_RAW
    return facts.filter(~former) if former.any() else facts


def day_rows(facts: pa.Table) -> pa.Table:
    """The closes in force, and the splits."""
    kind = facts["kind"].to_numpy()
    return facts.filter((kind >= PriceKind.RAW) & (kind <= PriceKind.SPLIT))


def outranked(facts: pa.Table, stored: pa.Table) -> Mask:
    """Which of a session's facts are raw closes that differ from a stored adjusted one."""
    raw: Mask = facts["kind"].to_numpy() == PriceKind.RAW
    if not raw.any():
        return raw
    adjusted = stored.filter(stored["kind"].to_numpy() == PriceKind.ADJUSTED)
    rivals = adjusted["price"].take(pc.index_in(facts["symbol"], adjusted["symbol"]))
    return raw & mask(pc.not_equal(rivals, facts["price"]))


def as_rows(facts: pa.Table) -> pa.Table:
    """Rows that give the same readings as these facts in force."""
    facts = standing(facts)
    kind, price = facts["kind"].to_numpy(), facts["price"].to_numpy()
    trade = kind <= PriceKind.AUCTION
    return pa.table(
        {
            "date": pa.array(facts["day"].to_numpy(), pa.date32(), mask=trade),
            "time": pa.array(facts["time"].to_numpy(), UTC_TIME, mask=~trade),
            "symbol": facts["symbol"],
            "price": pa.array(price, mask=~trade),
            "conditions": pa.array(
                np.full(len(kind), CLOSING_PRINT), pa.string(), mask=kind != PriceKind.AUCTION
            ),
            "open": pa.array(facts["open"].to_numpy(), from_pandas=True),
            "close": pa.array(price, mask=kind != PriceKind.RAW),
            "adj_close": pa.array(price, mask=kind != PriceKind.ADJUSTED),
            "previous_close": pa.array(facts["previous_close"].to_numpy(), from_pandas=True),
            "split": pa.array(price, mask=kind != PriceKind.SPLIT),
        }
    )


def _trades(
    checks: RowChecks, trade: Mask, time: Integers, symbols: Labels, calendar: Sessions
) -> list[_Candidates]:
    price = floats(checks["price"])
    checks.reject(trade & ~is_price(price), "bad_price")

    session = calendar.opened_by(time)
    close = calendar.closes[session]
    ineligible, closing = conditions(checks["conditions"])
    auction = closing & (time >= close) & (time <= close + AUCTION_GRACE)
    checks.ignore(trade & ~auction & ((time < calendar.opens[session]) | (time > close)), "outside_hours")
    checks.ignore(trade & ineligible, "sale_condition")

    groups, eligible = symbols.within(session), trade & checks.kept
    chosen = {
        PriceKind.OPEN: winners(groups, -time, -price, checks.revisions, among=eligible & ~auction),
        PriceKind.LAST: winners(groups, time, price, checks.revisions, among=eligible & ~auction),
        PriceKind.AUCTION: winners(groups, time, price, checks.revisions, among=eligible & auction),
    }
    return [
        _priced(checks, rows, calendar.days[session[rows]].astype(np.int64), time[rows], kind, price[rows])
        for kind, rows in chosen.items()
    ]


class _Days:
    """The rows that carry a date: a day's close, a split, or both."""

    def __init__(self, checks: RowChecks, dated: Mask, calendar: Sessions) -> None:
        self._checks, self._dated = checks, dated
        self._adjusted, self._split = present(checks["adj_close"]), present(checks["split"])
        self._closed = self._adjusted | present(checks["close"]) | ~self._split
        self._day = dates(checks["date"])
        session = np.minimum(calendar.days.searchsorted(self._day), len(calendar.days) - 1)
        self._in_session = calendar.days[session] == self._day
        self._midnight = np.where(self._day == UNREADABLE, UNREADABLE, self._day.clip(0, _LAST_DAY) * DAY)
        self.time = np.where(self._closed & self._in_session, calendar.closes[session], self._midnight)

    def candidates(self) -> list[_Candidates]:
        checks, dated, closed = self._checks, self._dated, self._closed
        close = np.where(self._adjusted, floats(checks["adj_close"]), floats(checks["close"]))
        opening, previous, ratio = (floats(checks[name]) for name in ("open", "previous_close", "split"))
        # Beside a close, vendors write 0 or 1 for "no split". On its own, 1 says that a gap was real.
        split = self._split & ~(closed & np.isin(ratio, (0, 1)))

        checks.reject(dated & ~self._in_session, "not_a_session")
        bad_previous = present(checks["previous_close"]) & ~is_price(previous)
        checks.reject(dated & closed & (~is_price(close) | bad_previous), "bad_price")
        checks.reject(dated & split & ~is_price(ratio), "bad_split")

        days, splits = ((dated & checks.kept & chosen).nonzero()[0] for chosen in (closed, split))
        kind = np.where(self._adjusted[days], PriceKind.ADJUSTED, PriceKind.RAW)
        opening, previous = (
            np.where(is_price(values), values, np.nan)[days] for values in (opening, previous)
        )
        return [
            _Candidates(
                days,
                self._day[days],
                self.time[days],
                kind,
                close[days],
                opening,
                previous,
                checks.revisions(days),
            ),
            _priced(
                checks, splits, self._day[splits], self._midnight[splits], PriceKind.SPLIT, ratio[splits]
            ),
        ]


def _priced(
    checks: RowChecks, rows: Indices, day: Integers, time: Integers, kind: PriceKind, price: Floats
) -> _Candidates:
    none = np.full(len(rows), np.nan)
    return _Candidates(rows, day, time, np.full(len(rows), kind), price, none, none, checks.revisions(rows))


def _reduced(found: _Candidates, symbols: Labels) -> pa.Table:
    kind = np.where(found.kind >= PriceKind.FORMER_RAW, found.kind - FORMER, found.kind)
    groups = symbols[found.row].within(found.day) * (PriceKind.SPLIT + 1) + kind
    sign = np.where(kind == PriceKind.OPEN, -1, 1)
    previous, opening = np.fmax(found.previous_close, 0), np.fmax(found.open, 0)
    restated = np.where(kind >= PriceKind.RAW, found.revision, 0)
    criteria = restated, sign * found.time, np.sign(previous), sign * found.price, previous, opening
    best = winners(groups, *criteria, found.revision)

    # The winner among the rows that have a previous close is one of the versions that are kept.
    versions, left = [best[:0]], (previous > 0) & (len(best) < len(groups))
    while left.any() and len(versions) <= _MOST_VERSIONS:
        versions.append(newest := winners(groups, *criteria, among=left))
        rows = np.flatnonzero(left)
        rival = newest[groups[newest].searchsorted(groups[rows])]
        left[rows] = (found.price[rows] != found.price[rival]) | (previous[rows] != previous[rival])
    former = np.setdiff1d(np.concatenate(versions), best, assume_unique=True)
    former = former[groups[former].argsort(kind="stable")]

    rows, kinds = np.concatenate([best, former]), np.concatenate([kind[best], kind[former] + FORMER])
    day, time, _, *rest = (column[rows] for column in found[1:])
    return pa.table(
        [day.astype(np.int32), time, symbols.take(found.row[rows]), kinds.astype(np.int8), *rest],
        schema=SCHEMA,
    )
