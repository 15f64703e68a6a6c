"""Files of currency quotes and bars."""

import re
from collections.abc import Sequence

from connectors.decoding.times import MINUTE
from connectors.files.layouts import OHLC, TIME_NAMES, UTC, Era, FileFormat, Keep, Layout

_CURRENCY = (
    "AUD|BRL|BTC|CAD|CHF|CNH|CNY|CZK|DKK|ETH|EUR|GBP|HKD|HUF|ILS|INR|JPY|KRW|MXN|NOK|NZD|PLN|RON|RUB|SEK|SGD|"
    "THB|TRY|USD|XAG|XAU|XPD|XPT|ZAR"
)
_PAIR_IN_NAME = re.compile(rf"({_CURRENCY})[-_. ]?({_CURRENCY})")
_PAIR = re.compile(rf"(?=.*({_CURRENCY}))[A-Z]{{3}}[-/_. ]?[A-Z]{{3}}(=X)?", re.I)

# HistData says EST all year. Its files follow New York, and since 2019 change on Europe's dates.
HISTDATA = (Era("America/New_York"), Era("Europe/Athens", hours_behind=7, since=2019))
FX_BAR = 5 * MINUTE
_TRADED = (Keep("volume", r".*[1-9].*", "filler_bar"),)

BARS = Layout("bars", OHLC, longest_bar=FX_BAR)
_LAYOUTS = (
    Layout("TrueFX", "pair time bid ask", r"[A-Z]{3}/[A-Z]{3}\|\d{8} \d\d:", clock=UTC),
    Layout("HistData ticks", "time bid ask volume", r"\d{8} \d{9}\|", clock=HISTDATA),
    Layout("HistData bars", f"time {OHLC} volume", r"\d{8} \d{6}\|", clock=HISTDATA),
    Layout(
        "HistData bars for MetaTrader",
        f"date time {OHLC} volume",
        r"\d{4}\.\d\d\.\d\d\|\d\d:\d\d\|",
        only_if=r"^(DAT|HISTDATA_COM)_MT_",
        clock=HISTDATA,
    ),
    Layout("MetaTrader 4", f"date time {OHLC} volume", r"\d{4}\.\d\d\.\d\d\|\d\d?:\d\d", longest_bar=FX_BAR),
    Layout("MetaTrader 5 bars", f"date {OHLC} tickvol", longest_bar=FX_BAR),
    Layout(
        "MetaTrader 5 ticks",
        "date time bid ask last",
        columns={"last": ""},
        unchanged_if_empty=("bid", "ask"),
    ),
    Layout("Dukascopy ticks", "time ask bid askvolume bidvolume", clock=UTC, day_first=True),
    Layout("Dukascopy bars", f"gmttime {OHLC} volume", day_first=True, keep=_TRADED, longest_bar=FX_BAR),
    Layout(
        "Dukascopy local bars", f"localtime {OHLC} volume", day_first=True, keep=_TRADED, longest_bar=FX_BAR
    ),
    BARS,
)


def _are_pairs(names: Sequence[str]) -> bool:
    return all(map(_PAIR.fullmatch, names))


def _pairs_in(stem: str) -> set[str]:
    """
    >>> _pairs_in("DAT_ASCII_EURUSD_M1_2017")
    {'EUR/USD'}
    """
    return {"/".join(pair) for pair in _PAIR_IN_NAME.findall(stem.upper())}


FILES = FileFormat(
    instrument="pair",
    needs=("bid ask", "price", "close"),
    wide="close",
    spellings={
        "time": TIME_NAMES,
        "pair": "symbol instrument ticker currencypair",
        "bid": "bidprice",
        "ask": "askprice offer",
        "price": "mid rate last",
    },
    layouts=_LAYOUTS,
    stacked=BARS,
    are_instruments=_are_pairs,
    instruments_in=_pairs_in,
)
