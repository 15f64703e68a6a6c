"""What columns are called, and what vendors' files leave unsaid: a module for each kind of market.

Names are compared in lower case, without spaces or punctuation, so `<DATE>` is `date`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

DECIMALS = ("bid", "ask", "price", "open", "close", "adj_close", "previous_close", "split")
WHOLE = ("drops", "delivered", "ledger")
OHLC = "open high low close"
TIME_NAMES = "unix unixtime unixtimestamp opentime timeopen timestamp datetime localtime timeeet eventtime"
# Only the shortest of these may be a column's ticker. No word of either list is one in a file's name.
FIELD_WORDS = re.compile(
    r"(ADJ|ADJUSTED|AMOUNT|CHANGE|CLOSE|DATE|DIVIDEND|HIGH|INDEX|MARKETCAP|OPENINT|PERMNO|PRICE|QTY|RET|RETURN"
    r"|SHARE|SHROUT|SPREAD|TOTAL|TURNOVER|VALUE|VOL|VOLUME|VWAP|WEIGHT)S?",
    re.I,
)
FILE_WORDS = re.compile(
    rf"{FIELD_WORDS.pattern}|(ASCII|BAR|BOOK|BSE|CLEAN|COPY|CSV|DAILY|DATA|DAY|DUMP|EOD|EQUITY|EXPORT|FACT"
    r"|FILE|FOREX|FX|HISTORICAL|HISTORY|INPUT|NASDAQ|NSE|NYSE|OHLC|OHLCV|OUT|OUTPUT|PERP|QUOTE|RATE|RAW|ROW"
    r"|SAMPLE|SHEET|STOCK|STOOQ|TABLE|TAQ|TEMP|TEST|TICK|TMP|TRADE|US|USD|UTC|YAHOO|[DHM]\d+"
    r"|BINANCE|BITSTAMP|COINBASE|KRAKEN)S?"
)


class Keep(NamedTuple):
    """Where a file has this column, rows that do not match the pattern are ignored."""

    column: str
    pattern: str
    reason: str


@dataclass(frozen=True)
class Layout:
    """How a vendor's files are recognised, and what they do not say themselves."""

    name: str
    header: str = ""
    """The names that mark the layout or, without a header, all its columns in order."""
    first_row: str = ""
    """For a file without a header: how a row starts, with `|` between its cells."""
    file_name: str = ""
    """A pattern that the file's name must show as well."""
    last_column: str = ""
    """A pattern that one of the first cells must match, in the last column of `header`."""
    columns: dict[str, str] = field(default_factory=dict)
    """Names that only this vendor uses so, each with ours; `delivered` overrules `drops` if it is filled."""
    zone: str | None = None
    states_zone: bool = False
    """Whether the header itself says `zone`."""
    has_bars: bool = False
    day_first: bool | None = None
    adjusted: bool = False
    """Whether `close` is adjusted, in a file that has no `adj_close`."""
    signed: bool = False
    """Whether a minus before a close is only a mark."""
    numbered_conditions: bool = False
    local_unix: bool = False
    """Whether its Unix times count the seconds of a local clock."""
    stamped_late: int = 0
    """How long after a bar's start it is stamped, in ns."""
    keep: tuple[Keep, ...] = ()
    unchanged_if_empty: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileFormat:
    """All that is particular to the files of one kind of market."""

    instrument: str | None
    """The column that says what a row is about."""
    needs: tuple[str, ...]
    """Besides a time or a date, a file needs all the columns of one of these sets."""
    spellings: dict[str, str]
    """Each column's other names, in order of preference."""
    layouts: tuple[Layout, ...]
    wide: str | None = None
    """What the cells hold in a table with a column for each instrument."""
    longest_bar: int = 0
    """In ns. A bar is stamped with its start, so a longer one would put its close too early."""
    instrument_named: Callable[[str], str | None] = lambda name: None
    """The instrument that a column's name or a cell stands for, if any."""
    instruments_in: Callable[[str], set[str]] = lambda stem: set()
    """Those that a file's name shows."""
