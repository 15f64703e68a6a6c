"""The currencies that an economic calendar means by a code, a currency's name or a country."""

import re
from datetime import date
from functools import cache

from babel import Locale
from babel.numbers import get_territory_currencies

from connectors.decoding.pairs import KNOWN
from connectors.files.header import simplified

EVERY_CURRENCY = "ALL"

# What calendars write and the Unicode CLDR, from which Babel has its names, does not.
_USUAL_NAMES = {
    EVERY_CURRENCY: "global, world, worldwide",
    "USD": "usa, united states of america, dollar, united states dollar",
    "EUR": "ea, ez, emu, euro area, euro zone, european monetary union",
    "GBP": "uk, britain, great britain, pound, sterling, pound sterling",
    "JPY": "yen",
    "CHF": "franc",
    "CNY": "rmb, renminbi, yuan",
    "HKD": "hong kong",
    "KRW": "korea",
    "TRY": "turkey",
    "CZK": "czech republic",
}


def currencies_named(text: str, day: date) -> list[str]:
    """The codes in a calendar's cell. A name that is not known, such as a coin's, is only put in capitals.

    >>> [currencies_named(text, date(2024, 3, 7)) for text in ("US Dollar", "Germany", "uk, JP", "Doge")]
    [['USD'], ['EUR'], ['GBP', 'JPY'], ['DOGE']]
    """
    if code := _code(text, day):
        return [code]
    parts = (part.strip() for part in re.split("[,;/]", text))
    return [_code(part, day) or part.upper() for part in parts if part] or [EVERY_CURRENCY]


def _code(text: str, day: date) -> str | None:
    name = simplified(text)
    if name.upper() in KNOWN:
        return name.upper()
    if code := _currencies().get(name) or _currencies().get(name.removesuffix("s")):
        return code
    country = _countries().get(name)
    return next(iter(get_territory_currencies(country, day)), None) if country else None


@cache
def _currencies() -> dict[str, str]:
    official = {simplified(name): code for code, name in Locale("en").currencies.items() if code in KNOWN}
    usual = {simplified(name): code for code, names in _USUAL_NAMES.items() for name in names.split(",")}
    return official | usual


@cache
def _countries() -> dict[str, str]:
    return {
        simplified(text): code for code, name in Locale("en").territories.items() for text in (code, name)
    }
