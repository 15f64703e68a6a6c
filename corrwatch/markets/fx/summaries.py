"""A day's summary, to and from the arrays of its record."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.cleaning import LastPrice, SuspectJump
from analytics.fx.correlation import DailyMatrix
from analytics.fx.monitor import Anomaly, DaySummary
from analytics.fx.nowcast import Nowcasts
from analytics.fx.returns import BarReturns
from analytics.fx.score import Cause
from analytics.fx.turbulence import DailyMoments, Turbulence, WeightedMeans
from corrwatch.records import Record

# A summary remembers its observables, for as long as its record stays in a window.
_DECODED: WeakKeyDictionary[Record, DaySummary] = WeakKeyDictionary()


class _Details(msgspec.Struct):
    """All of a summary that is no array."""

    pairs: tuple[str, ...]
    last_prices: dict[str, LastPrice]
    suspects: tuple[SuspectJump, ...]
    weighted_means: WeightedMeans | None
    causes: dict[int, Cause]
    shock_peak: float | None
    bar_sds: dict[str, float]
    mahalanobis: float | None
    anomaly: Anomaly | None


def arrays_of(day: DaySummary) -> dict[str, NDArray[Any]]:
    """The record's `names` are to be the matrix's pairs."""
    details = _Details(
        day.returns.pairs,
        day.last_prices,
        day.suspects,
        day.turbulence.last if day.turbulence else None,
        day.nowcasts.causes,
        day.shock_peak,
        day.bar_sds,
        day.mahalanobis,
        day.anomaly,
    )
    arrays: dict[str, NDArray[Any]] = {
        "details": np.frombuffer(msgspec.msgpack.encode(details), np.uint8),
        "returns": day.returns.values,
        "quoted": np.packbits(day.returns.quoted, axis=0),
        "nowcasts": day.nowcasts.scores,
        "holed": day.nowcasts.holed,
    }
    if found := day.turbulence:
        arrays |= {"turbulence": found.scores, "first_share": found.first_share}
        arrays |= {"leaders": found.leaders.astype(np.int16), "shares": found.shares}
    if day.matrix and day.moments:
        arrays |= {"matrix": day.matrix.matrix, "volatility": day.matrix.volatility}
        arrays |= {"moments": day.moments.values}
    return arrays


def summary_of(record: Record) -> DaySummary:
    if (summary := _DECODED.get(record)) is None:
        decode = _decoded if "details" in record.arrays else _of_first_method
        summary = _DECODED[record] = decode(record, record.arrays)
    return summary


def _decoded(record: Record, arrays: Mapping[str, NDArray[Any]]) -> DaySummary:
    details = msgspec.msgpack.decode(arrays["details"].data, type=_Details)
    quoted = np.unpackbits(arrays["quoted"], axis=0, count=len(arrays["returns"])).view(bool)
    turbulence = None
    if means := details.weighted_means:
        by_bar = (arrays[name] for name in ("turbulence", "first_share", "leaders", "shares"))
        scores, first_share, leaders, shares = by_bar
        turbulence = Turbulence(scores, first_share, leaders, shares, means)
    return DaySummary(
        day=record.day,
        returns=BarReturns(details.pairs, arrays["returns"], quoted),
        last_prices=details.last_prices,
        suspects=details.suspects,
        turbulence=turbulence,
        nowcasts=Nowcasts(arrays["nowcasts"], arrays["holed"], details.causes),
        shock_peak=details.shock_peak,
        bar_sds=details.bar_sds,
        matrix=_matrix(record),
        moments=DailyMoments(record.names, arrays["moments"]) if record.names else None,
        mahalanobis=details.mahalanobis,
        anomaly=details.anomaly,
    )


def _of_first_method(record: Record, arrays: Mapping[str, NDArray[Any]]) -> DaySummary:
    """A record of method version 1, which stays for good once its facts are pruned.

    Its matrix and volatilities give the moments that turbulence needs. It has nothing for each bar.
    """
    moments, bar_sds = None, {}
    if matrix := _matrix(record):
        sds = matrix.volatility / np.sqrt(BARS_PER_DAY)
        moments = DailyMoments(matrix.pairs, (matrix.matrix + np.eye(len(sds))) * np.outer(sds, sds))
        bar_sds = dict(zip(matrix.pairs, sds.tolist(), strict=True))
    prices = zip(arrays["priced_pairs"].tolist(), arrays["last_prices"].tolist(), strict=True)
    return DaySummary(
        day=record.day,
        returns=BarReturns.silence(BARS_PER_DAY),
        last_prices={
            pair: LastPrice(price, (int(day) + 1) * BARS_PER_DAY - 1, held=int(doubted))
            for pair, (price, day, doubted) in prices
        },
        suspects=(),
        turbulence=None,
        nowcasts=Nowcasts.none(BARS_PER_DAY),
        shock_peak=arrays["shock_peak"].item() if "shock_peak" in arrays else None,
        bar_sds=bar_sds,
        matrix=matrix,
        moments=moments,
        mahalanobis=arrays["mahalanobis"].item() if "mahalanobis" in arrays else None,
        anomaly=None,
    )


def _matrix(record: Record) -> DailyMatrix | None:
    if not record.names:
        return None
    # Copies are aligned in memory, as the originals were, so that sums over them keep their last bits.
    matrix, volatility = (np.array(record.arrays[name]) for name in ("matrix", "volatility"))
    return DailyMatrix(record.day, record.names, matrix, volatility)
