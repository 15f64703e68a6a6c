"""The return and the risk of a basket of pairs, from the day's realized covariance."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from analytics.fx.correlation import DailyMatrix
from corrwatch.markets.book import Moments, with_book, with_values
from corrwatch.markets.fx.settings import FxSettings
from corrwatch.markets.fx.summaries import summary_of
from corrwatch.records import Record

_USUAL_DAYS, _LEAST_USUAL_DAYS = 250, 20


def with_basket_risk(record: Record, earlier: Sequence[Record], settings: FxSettings) -> Record:
    """Without weights the basket has a volatility, which is its pairs' root mean square.

    It has a return only where all pairs are coins as quoted, since a mean of currency pairs means nothing.
    """
    day, positions = summary_of(record), settings.book()
    if (today := day.matrix) is None:
        return record
    moves = dict(
        zip(day.returns.pairs, np.expm1(day.returns.values.sum(axis=0, dtype=float)).tolist(), strict=True)
    )
    if not positions:
        values = {"basket_volatility": float(np.sqrt(settings.days_a_year * np.mean(today.volatility**2)))}
        if settings.as_quoted:
            values["basket_return"] = float(np.mean([moves[pair] for pair in today.pairs]))
        return with_values(record, values)

    priced = tuple(pair for pair in today.pairs if pair in positions)
    before = (summary_of(one).matrix for one in reversed(earlier))
    counted = islice(filter(None, before), _USUAL_DAYS)
    complete = [one for one in counted if one.place.keys() >= set(priced)]
    usual = _moments(complete, priced) if len(complete) >= _LEAST_USUAL_DAYS else None
    record = with_book(
        record, positions, priced, _moments([today], priced), usual, None, settings.days_a_year
    )
    if "portfolio_volatility" not in record.reading.values:
        return record
    gained = sum(positions[pair] * moves[pair] for pair in priced)
    return with_values(
        record,
        {"basket_return": gained, "basket_volatility": float(record.reading.values["portfolio_volatility"])},
    )


def _moments(days: Sequence[DailyMatrix], pairs: tuple[str, ...]) -> Moments:
    """Of the mean of these days' realized covariances."""
    volatilities = np.array([[day.volatilities[pair] for pair in pairs] for day in days])
    matrices = np.array([day.on(pairs) for day in days]) + np.eye(len(pairs))
    covariance = np.einsum("di,dij,dj->ij", volatilities, matrices, volatilities) / len(days)
    sds = np.sqrt(covariance.diagonal())
    return Moments(sds, covariance / np.outer(sds, sds))
