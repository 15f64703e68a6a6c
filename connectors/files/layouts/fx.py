"""Files of quotes and bars, for currencies and coins."""

import re

from connectors.decoding.pairs import KNOWN, QUOTES, tokens
from connectors.decoding.times import HISTDATA
from connectors.files.layouts import FIELD_WORDS, FILE_WORDS, OHLC, TIME_NAMES, FileFormat, Keep, Layout
from connectors.units import BAR, MINUTE

_CODE = "|".join([r"USD[TC](?![A-Z])", *sorted(KNOWN - {"ALL", "TOP", "USDT", "USDC", "BUSD", "TUSD"})])
_MAY_BE_STABLECOIN = r"(?:BTC|XBT|ETH|BNB)[-_. ]?USD(?:[TC][A-Z]|[DEPS](?![A-Z]))"
_KNOWN_PAIR = re.compile(rf"(?<![A-Z])(?!{_MAY_BE_STABLECOIN})({_CODE})[-_. ]?({_CODE})")
_COIN_PAIR = re.compile(rf"(?<![A-Z0-9])[A-Z0-9]+?[-_ ]?(?:{'|'.join(QUOTES)})(?![A-Z])")

_CELL = r"[^|]*\|"
_BARS, _COMPACT = f"time {OHLC} volume", r"\d{8} \d{6}\|"
_MT4 = f"date {_BARS}", r"\d{4}\.\d\d\.\d\d\|\d\d?:\d\d"
_TRADED = (Keep("volume", r".*[1-9].*", "filler_bar"),)
_LAYOUTS = (
    Layout("TrueFX", "pair time bid ask", r"[A-Z]{3}/[A-Z]{3}\|\d{8} \d\d:", zone="UTC"),
    Layout("NinjaTrader", _BARS, _COMPACT, r"\.(Last|Bid|Ask)\.txt$", zone="UTC", stamped_late=MINUTE),
    Layout("HistData ticks", "time bid ask volume", r"\d{8} \d{9}\|", zone=HISTDATA),
    Layout("HistData bars", _BARS, rf"{_COMPACT}({_CELL}){{4}}[0.,]+(\||$)", zone=HISTDATA),
    Layout("bars without a header", _BARS, _COMPACT),
    Layout("HistData bars for MetaTrader", *_MT4, r"^(DAT|HISTDATA_COM)_MT_", zone=HISTDATA),
    Layout("MetaTrader 4", *_MT4),
    Layout("Binance klines", f"{_BARS} end", rf"\d{{10,13}}000\|({_CELL}){{5}}\d{{10,13}}999\b"),
    Layout("Binance trades", "id price qty cost time", rf"\d+\|({_CELL}){{3}}\d{{13,16}}\|(true|false)"),
    Layout("Binance aggTrades", "id price qty a b time", rf"\d+\|({_CELL}){{4}}\d{{13,16}}\|(true|false)"),
    Layout("MetaTrader 5 bars", f"date {OHLC} tickvol"),
    Layout("MetaTrader 5 bars from Python", "time tickvolume", local_unix=True),
    Layout("MetaTrader 5 ticks from Python", "timemsc flags", columns={"timemsc": "time"}, local_unix=True),
    Layout("MetaTrader 5 ticks", "date time bid ask last", unchanged_if_empty=("bid", "ask")),
    Layout("Dukascopy ticks", "time ask bid askvolume bidvolume", zone="UTC", day_first=True),
    Layout("Dukascopy bars", f"gmttime {OHLC} volume", day_first=True, keep=_TRADED),
    Layout("Dukascopy bars", f"localtime {OHLC} volume", day_first=True, keep=_TRADED),
    Layout("bars of bids and asks", "bidclose askclose"),
    Layout("bars", OHLC),
)


def _pair_named(name: str) -> str | None:
    """Yahoo leaves the dollar out of `JPY=X`. Six letters alone, as in `spread`, make no pair."""
    pair = tokens(re.sub(r"(?i)^(?=[A-Z]{3}=X$)", "USD", name), as_quoted=True)
    is_pair = pair and ("/" in name or KNOWN.intersection(pair)) and not any(map(FIELD_WORDS.fullmatch, pair))
    return "/".join(pair) if is_pair else None


def _pairs_in(stem: str) -> set[str]:
    stem = re.sub("PERP(ETUAL)?|SWAP|FUTURES|SPOT", " + ", stem.upper())
    if known := _KNOWN_PAIR.findall(stem):
        return set(map("/".join, known))
    pairs = filter(None, map(_pair_named, _COIN_PAIR.findall(stem) + re.findall(r"\b[A-Z]{3}=X", stem)))
    return {pair for pair in pairs if pair.startswith("USD/") or not FILE_WORDS.fullmatch(pair.split("/")[0])}


FILES = FileFormat(
    instrument="pair",
    needs=("bid ask", "price", "close"),
    spellings={
        "time": f"{TIME_NAMES} ratedatetime transacttime dt ts",
        "date": "dtyyyymmdd",
        "pair": "symbol instrument ticker currencypair ccypair",
        "bid": "bidprice ratebid bidclose closebid",
        "ask": "askprice offer rateask askclose closeask",
        "price": "mid rate last",
        "close": "closeprice priceclose midclose midc c",
    },
    layouts=_LAYOUTS,
    wide="close",
    longest_bar=BAR,
    instrument_named=_pair_named,
    instruments_in=_pairs_in,
)
