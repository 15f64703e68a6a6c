"""The names of pairs: which two tokens a spelling means, and which way round the market quotes them."""

import re
from difflib import get_close_matches

# ISO 4217, with offshore yuan and the codes withdrawn since the euro came. The list is kept here because it
# decides which way round a pair is stored, which an update of a library must never change.
_CURRENCIES = frozenset(
    """
    AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD
    CDF CHF CLF CLP CNH CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD
    GNF GTQ GYD HKD HNL HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK
    LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR
    PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP
    SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XCG XDR XOF XPF YER
    ZAR ZMW ZWG
    ATS BEF BYR CYP DEM EEK ESP FIM FRF GRD HRK IEP ITL LTL LUF LVL MRO MTL NLG PTE ROL SIT SKK SLL STD TRL
    VEF ZMK ZWL
    XAG XAU XPD XPT
    """.split()  # noqa: SIM905
)
# By market convention the earlier of two currencies is the base. Others follow by name, and the yen is last.
_SENIORITY = ("XAU", "XAG", "XPT", "XPD", "EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF", "SGD")
_MAJORS = ("EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF", "JPY")
# What coins are priced in. A name without a separator tries them in this order: SHIBUSD is no SHI/BUSD.
QUOTES = (
    *("USDT", "USDC", "FDUSD", "USD", "BUSD", "TUSD", "BTC", "XBT", "ETH", "BNB", "DAI"),
    *("EUR", "GBP", "JPY", "AUD", "CAD", "CHF", "KRW", "TRY", "BRL"),
)
KNOWN = _CURRENCIES.union(QUOTES)

_SPELLING = re.compile(r"(?:\w+:)?([A-Z0-9]{1,24})(?:([-/_. ])([A-Z0-9]{2,12}))?(?:=X)?")


def tokens(spelling: str, as_quoted: bool = False) -> tuple[str, ...]:
    """Base and quote as they are written; nothing if the text is no pair.

    Unless pairs are taken `as_quoted`, a major currency with a letter too many or too few is a misspelling.

    >>> tokens("eur_usd"), tokens("1INCH-USDT"), tokens("BINANCE:OPUSDT"), tokens("EURO/USD"), tokens("BRK-B")
    (('EUR', 'USD'), ('1INCH', 'USDT'), ('OP', 'USDT'), (), ())
    """
    if not (match := _SPELLING.fullmatch(spelling.strip().upper())):
        return ()
    base, separator, quote = match.groups()
    if not separator:
        base, quote = _split(base)
    # Many names that are no pair have a dash, a dot or a space in them.
    is_marked = separator == "/" or (as_quoted and separator in ("-", "_"))
    is_pair = is_marked or quote in KNOWN or _are_codes(base, quote)
    if not is_pair or base == quote or base.isdigit() or quote.isdigit():
        return ()
    return () if not as_quoted and any(map(_is_misspelt, (base, quote))) else (base, quote)


def is_inverted(base: str, quote: str) -> bool:
    """Whether the market quotes two currencies or metals the other way round. A coin is never inverted.

    >>> is_inverted("JPY", "USD"), is_inverted("USD", "JPY"), is_inverted("SOL", "USD")
    (True, False, False)
    """
    return _CURRENCIES.issuperset((base, quote)) and _seniority(base) > _seniority(quote)


def are_inverse(one: str, other: str) -> bool:
    """Whether two spellings name one pair, from either side.

    >>> are_inverse("jpyusd", "USD/JPY"), are_inverse("usdjpy", "USD/JPY")
    (True, False)
    """
    written = tokens(one, as_quoted=True)
    return bool(written) and written[::-1] == tokens(other, as_quoted=True)


def _split(joined: str) -> tuple[str, str]:
    splits = [(base, quote) for quote in QUOTES if (base := joined.removesuffix(quote)) not in (joined, "")]
    halves = joined[:3], joined[3:]
    if _are_codes(*halves) and (halves[1] in KNOWN or not splits):
        return halves
    return max(splits, key=lambda split: split[0] in KNOWN, default=(joined, ""))


def _are_codes(base: str, quote: str) -> bool:
    return len(base) == len(quote) == 3 and (base + quote).isalpha()


def _is_misspelt(token: str) -> bool:
    return token not in KNOWN and bool(get_close_matches(token, _MAJORS, cutoff=0.8))


def _seniority(code: str) -> tuple[int, bool, str]:
    return _SENIORITY.index(code) if code in _SENIORITY else len(_SENIORITY), code == "JPY", code
