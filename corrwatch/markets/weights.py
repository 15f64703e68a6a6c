"""A book's positions from the user's file, as shares of capital."""

import re
from collections import defaultdict
from math import fsum, isclose, isfinite
from pathlib import Path

import pyarrow as pa

from connectors.decoding.columns import floats
from connectors.errors import InputError
from connectors.files.numbers import decimal_mark, plain_numbers
from connectors.files.tables import read_table

_SYMBOL = {"symbol": ["ticker", "pair", "instrument"]}
_SIZES = {
    "weight": ["weights", "share", "allocation", "fraction"],
    "percent": ["percentage", "pct", "weight_pct", "weight_percent", "of_portfolio", "of_net_assets"],
    "amount": ["market_value", "value", "exposure", "notional"],
}
"""In order of preference."""
_SIDE = {"side": ["direction", "long_short", "l_s"]}
_SIGNS = {"long": 1, "l": 1, "buy": 1, "b": 1, "short": -1, "s": -1, "sell": -1}

_SHORT = re.compile(r"^\((.*)\)$|^(.*)-$|^−(.*)$")
_TOTAL = re.compile(r"(?i:\b(sub)?totals?\b)|^[Ss]um\b")  # SUM and CASH are tickers.
_CASH = re.compile(r"\b[Cc]ash\b|^CASH\W+\w{3}|\w{3}\W+CASH$")
_CURRENCY = re.compile("[$€£¥]")
_MOST_LEVERAGE = 3
_LEAST_CAPITAL = 1000
"""Weights that add up to more than this are amounts."""


def read_weights(path: Path) -> dict[str, float]:
    """Each instrument's share of the capital, negative for a short. Rows of one instrument are added up.

    Amounts are divided by the net asset value if the file gives the cash, and else by the sum of their sizes.
    """
    cells = read_table(path, _SYMBOL | _SIZES | _SIDE, optional=_SIZES | _SIDE)
    column = next((name for name in _SIZES if cells[name].null_count < len(cells)), None)
    if column is None:
        raise InputError(
            f"{path}: has no column weight, percent or amount. A count of shares says too little."
        )
    texts = cells[column].to_pylist()
    if has_percent_signs := any("%" in text for text in texts if text):
        column = "percent"
        if bare := [text for text in texts if text and "%" not in text]:
            raise InputError(f"{path}: {bare[0]!r} has no % and other weights have; write them all alike")
    sizes = _numbers(path, texts, have_thousands=column != "percent")
    if column == "amount" or fsum(abs(size or 0) for size in sizes) > _LEAST_CAPITAL:
        _check_points(path, texts, sizes)
    sizes = [_signed(path, *row) for row in zip(sizes, cells["side"].to_pylist(), strict=True)]
    rows = _without_total(path, list(zip(cells["symbol"].to_pylist(), sizes, strict=True)))
    held = [(name, size) for name, size in rows if not _CASH.search(name)]
    if not any(size for _, size in held):
        raise InputError(f"{path}: the weights are all 0")
    cash = fsum(size for name, size in rows if _CASH.search(name))
    capital = 100 if has_percent_signs else _capital(path, column, [size for _, size in held], cash)
    positions: dict[str, float] = defaultdict(float)
    for name, size in held:
        positions[name] += size / capital
    return dict(positions)


def _numbers(path: Path, texts: list[str | None], *, have_thousands: bool) -> list[float | None]:
    """Accountants write a short as (5) or 5-, and spreadsheets as −5."""
    if len(signs := sorted({sign for text in texts for sign in _CURRENCY.findall(text or "")})) > 1:
        raise InputError(f"{path}: has amounts in {' and '.join(signs)}; give them all in one currency")
    bare = (text and _CURRENCY.sub("", text).replace("%", "").strip() for text in texts)
    digits = [text and _SHORT.sub(r"-\1\2\3", text) for text in bare]
    decimal = decimal_mark([*filter(None, digits)], "," if have_thousands else ";", path)
    numbers = floats(plain_numbers(pa.array(digits, pa.string()), decimal)).tolist()
    for text, number in zip(texts, numbers, strict=True):
        if text and not isfinite(number):
            raise InputError(f"{path}: cannot read {text[:60]!r} as a weight")
    return [number if text else None for text, number in zip(texts, numbers, strict=True)]


def _check_points(path: Path, texts: list[str | None], sizes: list[float | None]) -> None:
    """Amounts of 1.500 and 750 may be in either style, and their shares depend on which."""
    cells = [re.sub(r"[^\d.,]", "", text) for text, size in zip(texts, sizes, strict=True) if text and size]
    pointed = [cell for cell in cells if "." in cell]
    if 0 < len(pointed) < len(cells) and all(re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})?", cell) for cell in cells):
        raise InputError(
            f"{path}: the point in {pointed[0]} may mark decimals or thousands; "
            "save the amounts without marks between thousands, or with two decimals"
        )


def _signed(path: Path, size: float | None, side: str | None) -> float | None:
    """A short may be written with its side, its sign or both."""
    if size is None or side is None:
        return size
    if (sign := _SIGNS.get(side.lower())) is None:
        raise InputError(f"{path}: cannot read {side[:60]!r} as a side; write long or short")
    if sign > 0 > size:
        raise InputError(f"{path}: {size:g} is negative, and its side is {side}")
    return sign * abs(size)


def _without_total(path: Path, rows: list[tuple[str | None, float | None]]) -> list[tuple[str, float]]:
    whole = fsum(size or 0 for _, size in rows)
    kept = []
    for name, size in rows:
        is_total = size is not None and isclose(2 * size, whole, rel_tol=0.005)
        if _TOTAL.search(name or "") or (name in (None, "SUM") and (is_total or size is None)):
            continue
        if name is None or size is None:
            raise InputError(f"{path}: {name} has no weight" if name else f"{path}: {size:g} has no symbol")
        kept.append((name, size))
    return kept


def _capital(path: Path, column: str, sizes: list[float], cash: float) -> float:
    """What the sizes are shares of. Cash that is borrowed is negative."""
    gross = fsum(map(abs, sizes))

    def add_up_to(whole: float) -> bool:
        return any(isclose(total + cash, whole, rel_tol=0.05) for total in (gross, fsum(sizes)))

    if column == "percent":
        if gross + cash > _MOST_LEVERAGE:
            return 100
        if add_up_to(1):  # A spreadsheet shows 0.4 as 40%.
            return 1
        raise InputError(
            f"{path}: the percentages add up to {gross:g}, so they may be shares of 1. "
            "End each in %, or call the column weight."
        )
    if column == "amount" or gross + cash > _LEAST_CAPITAL or (set(map(abs, sizes)) == {1} and not cash):
        if (capital := fsum(sizes) + cash if cash else gross) <= 0:
            raise InputError(f"{path}: more is borrowed than the positions are worth")
        return capital
    if max(gross, gross + cash) <= _MOST_LEVERAGE:
        return 1
    if add_up_to(100):
        return 100
    raise InputError(
        f"{path}: the weights add up to {gross:g}, so they may be percentages or amounts. "
        "Call the column percent or amount."
    )
