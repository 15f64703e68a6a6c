"""Files of stocks' daily prices and trades."""

import re
from collections.abc import Sequence

from connectors.decoding.times import DAY
from connectors.files.layouts import OHLC, TIME_NAMES, FileFormat, Keep, Layout

_TICKER = re.compile(r"\^?[A-Z0-9]{1,6}([-./][A-Z]{1,3})*(=[A-Z])?", re.I)
_STOOQ_NAME = re.compile(r"([a-z]{1,5}(?:-[a-z])?)[._]us(?:_d|$)", re.I)
_CAPITALS = re.compile(r"(?<![A-Za-z0-9])[A-Z]{1,5}(?:[-._][A-Z])?(?![A-Za-z0-9])")
_NOT_TICKERS = re.compile(
    r"(BAR|BOOK|CLEAN|CLOSE|COPY|CSV|DAILY|DATA|DAY|DUMP|EOD|FACT|FILE|INPUT|NYSE|OHLC|OHLCV|OUT|PRICE|QUOTE|"
    r"RAW|ROW|SHEET|STOCK|STOOQ|TABLE|TAQ|TEMP|TEST|TICK|TMP|TRADE|US|USD|UTC|YAHOO)S?"
)

LONG_WEEKEND = 4 * DAY
_ADJUSTED = {"close": "adj_close"}
_BOTH_CLOSES = {"close": "unadjusted"}

_LAYOUTS = (
    Layout("Yahoo", f"date {OHLC} adjclose", columns=_BOTH_CLOSES, longest_bar=LONG_WEEKEND),
    Layout(
        "yfinance history", f"date {OHLC} dividends stocksplits", columns=_ADJUSTED, longest_bar=LONG_WEEKEND
    ),
    Layout("Alpha Vantage", f"timestamp {OHLC} adjustedclose", columns=_BOTH_CLOSES),
    Layout("Nasdaq.com", "date closelast", columns={"closelast": "adj_close"}, day_first=False),
    Layout(
        "Stooq bulk",
        f"ticker per date time {OHLC}",
        columns=_ADJUSTED,
        keep=(Keep("per", "D", "not_daily"),),
    ),
    # Raw prices come under this header too. Only Stooq has such names, and adjusts volumes into fractions.
    Layout(
        "Stooq",
        f"date {OHLC}",
        only_if=r"stooq|_d\.csv$|\.us\.|(^|\|)\d{6,}[.,]\d*[1-9]",
        columns=_ADJUSTED,
    ),
    Layout("TAQ", "price corr", keep=(Keep("corr", r"[0.,]*", "corrected_trade"),)),
)
YFINANCE = Layout("yfinance", columns=_ADJUSTED, longest_bar=LONG_WEEKEND)
"""Its header has a row of fields and a row of tickers. With `Adj Close` among them, it is Yahoo's."""


def _are_tickers(names: Sequence[str]) -> bool:
    return all(map(_TICKER.fullmatch, names)) and (len(names) > 2 or all(map(str.isupper, names)))


def _tickers_in(stem: str) -> set[str]:
    """
    >>> [_tickers_in(stem) for stem in ["BRK-B (1)", "aapl_us_d", "daily_IBM", "msft", "data"]]
    [{'BRK-B'}, {'AAPL'}, {'IBM'}, {'MSFT'}, set()]
    """
    if stooq := _STOOQ_NAME.search(stem):
        return {stooq[1].upper()}
    words = _CAPITALS.findall(stem.upper() if re.fullmatch(r"[a-z]{1,5}([-.][a-z])?", stem) else stem)
    return {word for word in words if not _NOT_TICKERS.fullmatch(word)}


FILES = FileFormat(
    instrument="symbol",
    needs=("price", "close", "adj_close", "split"),
    wide="adj_close",
    spellings={
        "time": f"{TIME_NAMES} timem",
        "date": "day tradedate",
        "symbol": "ticker sym symroot",
        "price": "tradeprice last",
        "conditions": "cond condition trscond",
        "adj_close": "adjustedclose",
        "previous_close": "prevclose",
        "split": "splitcoefficient stocksplits splitratio",
    },
    layouts=_LAYOUTS,
    stacked=YFINANCE,
    are_instruments=_are_tickers,
    instruments_in=_tickers_in,
)
