"""What later days need of a day, to and from the arrays of its record."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analytics.fx.correlation import DailyMatrix
from analytics.fx.monitor import Trace
from analytics.fx.returns import BarReturns, LastPrice
from corrwatch.records import Record


def arrays_of(trace: Trace) -> dict[str, NDArray[Any]]:
    """A number that does not exist is left out. The record's `names` are to be the matrix's pairs."""
    pairs = sorted(trace.last_prices)
    arrays: dict[str, Any] = {
        "priced_pairs": np.array(pairs, str),
        "last_prices": np.array([trace.last_prices[pair] for pair in pairs], float),
        "returns_pairs": np.array(trace.last_returns.pairs, str),
        "returns": trace.last_returns.values,
        "quoted": trace.last_returns.quoted,
    }
    if trace.matrix:
        arrays |= {"matrix": trace.matrix.matrix, "volatility": trace.matrix.volatility}
    numbers = {
        "mahalanobis": trace.mahalanobis,
        "shock_peak": trace.shock_peak,
        "last_shock": trace.last_shock,
    }
    return arrays | {name: np.array([value]) for name, value in numbers.items() if value is not None}


def trace_of(record: Record) -> Trace:
    # Copies are aligned in memory, as the originals were, so that sums over them keep their last bits.
    arrays = {name: np.array(array) for name, array in record.arrays.items()}

    def number(name: str) -> Any:
        return arrays[name].item() if name in arrays else None

    prices = zip(arrays["priced_pairs"].tolist(), arrays["last_prices"].tolist(), strict=True)
    return Trace(
        record.day,
        DailyMatrix(record.day, record.names, arrays["matrix"], arrays["volatility"])
        if record.names
        else None,
        number("mahalanobis"),
        number("shock_peak"),
        number("last_shock"),
        {pair: LastPrice(price, int(day), bool(doubted)) for pair, (price, day, doubted) in prices},
        BarReturns(tuple(arrays["returns_pairs"].tolist()), arrays["returns"], arrays["quoted"]),
    )
