"""Files of stocks' daily prices and trades."""

import re

from connectors.files.layouts import FIELD_WORDS, FILE_WORDS, OHLC, TIME_NAMES, FileFormat, Keep, Layout
from connectors.units import DAY

_TICKER = re.compile(r"(\w+:)?[\^.]?[A-Z0-9&]{1,12}([-./][A-Z]{1,5}|\.\d{6})*(=[A-Z]| \w\w EQUITY| INDEX)?")
_STOOQ_NAME = re.compile(r"([a-z]{1,5}(?:-[a-z])?)[._]us(?:_d|$)", re.I)
_LOWER_CASE_NAME = re.compile(r"[a-z]{1,5}([-.][a-z])?|[-a-z0-9&]+\.[a-z]{1,2}")
_EXCHANGE = "AX|BO|HK|JP|K[QS]|NS|S[HSZ]|TO|TWO?|HKEX|KRX|SH[EG]|XETRA|XSH[EG]|(?:KL|L|S|SZ|T|TW)SE"
_LEADING_WORDS = re.compile(rf"^((?=.[a-z])(?i:{FILE_WORDS.pattern})[-_. ])+(?=[A-Z])(?!({_EXCHANGE})\b)")
_IN_NAME = re.compile(
    rf"""(?<![A-Za-z0-9]) (?!(?<=\.)[A-Z][A-Z]?\b)  # A suffix alone is no ticker.
    (?: (?:{_EXCHANGE}) [-._ ] (?!20[0-3]\d)\d{{3,6}} | (?!19|20)\d{{4,6}} [-_ ] (?:{_EXCHANGE}|T)
      | [A-Z0-9&]+ (?:-[A-Z]+)? (?:\.[A-Z][A-Z]? | [._](?:{_EXCHANGE}))
      | [A-Z][A-Z&]{{0,11}} (?:[-_][A-Z])? ) (?![A-Za-z0-9]) (?<!-EQ)""",
    re.X,
)

_SHARES = "EQ|BE|BZ|SM|ST|SZ"
_UNCORRECTED = tuple(Keep(column, "[0.,]*", "corrected_trade") for column in ("corr", "correction"))
_SERIES = (Keep("series", _SHARES, "not_a_share"),)
_LAYOUTS = (
    Layout("yfinance history", f"{OHLC} dividends stocksplits", adjusted=True),
    Layout("Nasdaq.com", "date closelast", adjusted=True, day_first=False),
    Layout("Stooq bulk", f"ticker per {OHLC} openint", adjusted=True, keep=(Keep("per", "D", "not_daily"),)),
    Layout("Stooq", f"date {OHLC}", file_name=r"stooq|_us_d\b|\.us\.txt|(?-i:^[^A-Z]+_d\b)", adjusted=True),
    Layout("CRSP", "permno", signed=True),
    Layout("NSE bhavcopy", "symbol series", last_column=_SHARES, keep=_SERIES),
    *(Layout("NSE bhavcopy", f"series {volume}", keep=_SERIES) for volume in ("tottrdqty", "ttltrdqnty")),
    Layout("UDiFF bhavcopy", "tckrsymb", keep=(Keep("sctysrs", f"{_SHARES}|[A-Z]T?", "not_a_share"),)),
    Layout("TAQ", "price corr", keep=_UNCORRECTED),
    Layout("Polygon trades", "siptimestamp price", numbered_conditions=True, keep=_UNCORRECTED),
)


def _ticker_named(name: str) -> str | None:
    is_field = len(name) > 3 and FIELD_WORDS.fullmatch(name)
    return name if _TICKER.fullmatch(name.upper()) and not is_field else None


def _tickers_in(stem: str) -> set[str]:
    if stooq := _STOOQ_NAME.search(stem):
        return {stooq[1].upper()}
    undated = re.sub(r"\d{4}-?\d\d-?\d\d[._]?", " ", _LEADING_WORDS.sub("", stem))
    words = _IN_NAME.findall(undated.upper() if _LOWER_CASE_NAME.fullmatch(undated) else undated)
    return {re.sub("[_ ]", ".", word) for word in words if not FILE_WORDS.fullmatch(word.split(".")[0])}


FILES = FileFormat(
    instrument="symbol",
    needs=("price", "close", "adj_close", "split"),
    spellings={
        "time": f"{TIME_NAMES} timem siptimestamp windowstart dt ts",
        "date": "tradedate tradingdate traddt dlycaldt datadate date1 dtyyyymmdd pricedate datum day",
        "symbol": "ticker tickersymbol tckrsymb tscode symroot stocksymbol stockcode sym tic ric",
        "price": "tradeprice last",
        "conditions": "cond condition trscond",
        "open": "openprice opnpric openprc pxopen",
        "close": "closeprice closingprice closelast priceclose clspric dlyprc prc prccd pxlast schlusskurs",
        "adj_close": "adjustedclose closeadj closeadjusted adjustedcloseprice adjusted",
        "previous_close": "prevclose preclose prvsclsgpric",
        "split": "splitcoefficient stocksplits splitratio splitfactor",
    },
    layouts=_LAYOUTS,
    wide="adj_close",
    longest_bar=4 * DAY,  # A long weekend.
    instrument_named=_ticker_named,
    instruments_in=_tickers_in,
)
