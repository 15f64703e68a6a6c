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

_SHORT = re.compile(r"^\((.*)\)$|^(.*)-$|^−(.*)$")
_MOST_LEVERAGE = 3
_LEAST_CAPITAL = 1000
"""Weights that add up to more than this are amounts."""


def read_weights(path: Path) -> dict[str, float]:
    """Each instrument's share of the capital, negative for a short. Rows of one instrument are added up.

    Amounts are divided by the sum of their sizes. A row `Cash` is capital, and one `Total` is left out.
    """
    cells = read_table(path, _SYMBOL | _SIZES, optional=_SIZES)
    column = next((name for name in _SIZES if cells[name].null_count < len(cells)), None)
    if column is None:
        raise InputError(
            f"{path}: has no column weight, percent or amount. A count of shares says too little."
        )
    texts = cells[column].to_pylist()
    if any("%" in text for text in texts if text):
        column = "percent"
        if bare := [text for text in texts if text and "%" not in text]:
            raise InputError(f"{path}: {bare[0]!r} has no % and other weights have; write them all alike")
    sizes = _numbers(path, texts, have_thousands=column != "percent")
    rows = _without_total(path, list(zip(cells["symbol"].to_pylist(), sizes, strict=True)))
    capital = _capital(path, column, [size for _, size in rows])
    positions: dict[str, float] = defaultdict(float)
    for name, size in rows:
        if name not in ("Cash", "cash"):  # CASH is a ticker.
            positions[name] += size / capital
    return dict(positions)


def _numbers(path: Path, texts: list[str | None], *, have_thousands: bool) -> list[float | None]:
    """Accountants write a short as (5) or 5-, and spreadsheets as −5."""
    digits = [text and _SHORT.sub(r"-\1\2\3", re.sub("[%$€£¥]", "", text).strip()) for text in texts]
    decimal = decimal_mark([*filter(None, digits)], "," if have_thousands else ";", path)
    numbers = floats(plain_numbers(pa.array(digits, pa.string()), decimal)).tolist()
    for text, number in zip(texts, numbers, strict=True):
        if text and not isfinite(number):
            raise InputError(f"{path}: cannot read {text[:60]!r} as a weight")
    return [number if text else None for text, number in zip(texts, numbers, strict=True)]


def _without_total(path: Path, rows: list[tuple[str | None, float | None]]) -> list[tuple[str, float]]:
    whole = fsum(size or 0 for _, size in rows)
    kept = []
    for name, size in rows:
        is_total = size is not None and isclose(2 * size, whole, rel_tol=0.005)
        if (name or "total").lower() in ("total", "sum") and (is_total or size is None):
            continue
        if name is None or size is None:
            raise InputError(f"{path}: {name} has no weight" if name else f"{path}: {size:g} has no symbol")
        kept.append((name, size))
    return kept


def _capital(path: Path, column: str, sizes: list[float]) -> float:
    """What the sizes are shares of."""
    gross = fsum(map(abs, sizes))
    if not gross:
        raise InputError(f"{path}: the weights are all 0")
    if column == "percent":
        return 100
    if column == "amount" or gross > _LEAST_CAPITAL or set(map(abs, sizes)) == {1}:
        return gross
    if gross <= _MOST_LEVERAGE:
        return 1
    if any(isclose(total, 100, rel_tol=0.05) for total in (gross, fsum(sizes))):
        return 100
    raise InputError(
        f"{path}: the weights add up to {gross:g}, so they may be percentages or amounts. "
        "Call the column percent or amount."
    )
