"""What columns are called, and how each vendor's files differ from ours: a module for each kind of market.

Names are compared in lower case, without spaces or punctuation, so `<DATE>` is `date`. Besides a market's
own columns there are three helpers: `clock` is a time of day that goes with `date`, `delivered` overrules
`drops` where it is filled, and `unadjusted` is the close on whose scale `open` is given.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Era(NamedTuple):
    """From the start of a year on, a file's clock runs so many hours behind a zone's."""

    zone: str
    hours_behind: int = 0
    since: int = 1970
    assumed: bool = False
    """Whether nobody stated it, so that the user should be told."""


class Keep(NamedTuple):
    """Where a file has this column, rows that do not match the pattern are ignored."""

    column: str
    pattern: str
    reason: str


@dataclass(frozen=True)
class Layout:
    name: str
    header: str = ""
    """The names that mark the layout or, without a header, all its columns in order."""
    first_row: str = ""
    """For a file without a header: how a row starts, with `|` between its cells."""
    only_if: str = ""
    """A pattern that the file's name or one of its first rows must show."""
    columns: dict[str, str] = field(default_factory=dict)
    """The file's name for a column, and ours, where `FileFormat.spellings` would say otherwise."""
    clock: tuple[Era, ...] = ()
    day_first: bool | None = None
    """Settles dates that do not show their order."""
    keep: tuple[Keep, ...] = ()
    unchanged_if_empty: tuple[str, ...] = ()
    longest_bar: int | None = None
    """In ns. The vendor stamps a bar with its start, so a longer one would put its close too early."""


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
    stacked: Layout | None = None
    """Of yfinance's header, which has a row of fields and a row of tickers."""
    are_instruments: Callable[[Sequence[str]], bool] = lambda names: False
    """Whether these names in a header are instruments."""
    instruments_in: Callable[[str], set[str]] = lambda stem: set()
    """Those that a file's name shows."""


DECIMALS = ("bid", "ask", "price", "open", "close", "adj_close", "unadjusted", "previous_close", "split")
WHOLE = ("drops", "delivered", "ledger")

UTC = (Era("UTC"),)
ASSUMED_UTC = (Era("UTC", assumed=True),)

OHLC = "open high low close"
TIME_NAMES = "timeutc utctime timestamp datetime gmttime timegmt localtime timeeet dt ts eventtime"

PLAIN = Layout("no vendor")
LIKE_MESSAGES = replace(PLAIN, clock=ASSUMED_UTC)
"""Rows that a topic could hold as they are, which must then be read as a topic's would."""
