"""A watch's book: its risk in a reading, and in a sentence. A kind with prices supplies the moments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import sqrt
from typing import NamedTuple

import numpy as np
from msgspec import structs

from analytics.arrays import Array, Floats
from analytics.portfolio import risk, volatility
from corrwatch.clock import to_date
from corrwatch.markets.presentation import Chart, Gauge
from corrwatch.records import MOST_DRIVERS, Reading, Record

GAUGES = (
    Gauge("portfolio_volatility", "The book's volatility over a year, as a share of its capital."),
    Gauge("usual_portfolio_volatility", "The same with the SDs and correlations of the 250 days before."),
    Gauge("correlation_effect", "The book's volatility less what it would be with those days' correlations."),
    Gauge("diversification_ratio", "The sum of the positions' volatilities over the book's."),
    Gauge("unpriced_share", "The share of the book's weights that had no prices, and so adds no risk here."),
    Gauge("risk_contribution", "The largest shares of the book's variance.", label="position"),
)
CHART = Chart(
    "The book's volatility",
    {
        "portfolio_volatility": "now",
        "usual_portfolio_volatility": "usual",
        "stressed_volatility": "in stress",
    },
    "Over a year, as a share of capital.",
    format=".1%",
)

_NAMED = 3
_LOOKED_BACK = 5


class Moments(NamedTuple):
    """Of one day's returns."""

    sds: Floats
    correlations: Array


def with_book(
    record: Record,
    positions: Mapping[str, float],
    priced: Sequence[str],
    now: Moments,
    usual: Moments | None,
    stressed: Array | None,
    days_a_year: int,
) -> Record:
    """The record with the risk of the `priced` positions, along which the moments and correlations run."""
    weights, year = np.array([positions[name] for name in priced]), sqrt(days_a_year)
    unpriced = sum(abs(positions[name]) for name in sorted(positions.keys() - set(priced)))
    values = {"unpriced_share": unpriced / sum(map(abs, positions.values()))}
    series = {}
    if found := risk(weights, *now):
        values["portfolio_volatility"] = year * found.volatility
        values["diversification_ratio"] = found.diversification_ratio
        largest = np.argsort(-found.contributions, kind="stable")[:MOST_DRIVERS]
        series["risk_contribution"] = {priced[index]: float(found.contributions[index]) for index in largest}
        if usual:
            values["usual_portfolio_volatility"] = year * volatility(weights, *usual)
            values["correlation_effect"] = year * (
                found.volatility - volatility(weights, now.sds, usual.correlations)
            )
        if stressed is not None:
            values["stressed_volatility"] = year * volatility(weights, now.sds, stressed)
    return with_values(record, values, series)


def with_values(
    record: Record, values: Mapping[str, float], series: Mapping[str, dict[str, float]] = {}
) -> Record:
    had = record.reading
    return replace(
        record, reading=structs.replace(had, values={**had.values, **values}, series={**had.series, **series})
    )


def risk_sentence(reading: Reading, subject: str = "The book's volatility is") -> str | None:
    """None for a reading without a book.

    >>> values = {"portfolio_volatility": 0.31, "usual_portfolio_volatility": 0.12}
    >>> risk_sentence(Reading(values | {"correlation_effect": 0.07}))
    "The book's volatility is 31.0% a year, against a usual 12.0%; correlations add 7.0 points."
    """
    values = {key: value for key, value in reading.values.items() if not isinstance(value, str)}
    if "portfolio_volatility" not in values:
        return "No position of the book had prices." if values.get("unpriced_share") == 1 else None
    text = f"{subject} {values['portfolio_volatility']:.1%} a year"
    if (effect := values.get("correlation_effect")) is not None:
        text += f", against a usual {values['usual_portfolio_volatility']:.1%}; correlations "
        text += f"{'add' if effect >= 0 else 'take off'} {100 * abs(effect):.1f} points"
    if "stressed_volatility" in values:
        text += f". With the stress state's correlations it would be {values['stressed_volatility']:.1%}"
    if largest := list(reading.series.get("risk_contribution", {}).items())[:_NAMED]:
        text += ". The largest shares of risk: " + ", ".join(f"{name} {share:.0%}" for name, share in largest)
    if share := values.get("unpriced_share"):
        text += f". {share:.1%} of the weights had no prices"
    return f"{text}."


def without_risk(summary: str) -> str:
    """A notice's own sentence."""
    return re.split(r" (?:The|On \S+ the) book's volatility | No position of the book ", summary)[0]


def with_risk_told(record: Record, earlier: Sequence[Record], alerts: Sequence[str], *, own: bool) -> Record:
    """The record with the book's risk after the sentence of each notice of these `alerts`.

    That is the record's `own`, or else the last close's, which is all that a notice within the day can know.
    """
    if not record.reading.alerts:
        return record
    recent = [*earlier[-_LOOKED_BACK:], *([record] if own else [])]
    source = next((one for one in reversed(recent) if one.reading.values), record)
    if source is record and not own:
        return record
    subject = (
        "The book's volatility is"
        if source is record
        else f"On {to_date(source.day)} the book's volatility was"
    )
    if (sentence := risk_sentence(source.reading, subject)) is None:
        return record
    told = tuple(
        structs.replace(alert, summary=f"{alert.summary} {sentence}") if alert.name in alerts else alert
        for alert in record.reading.alerts
    )
    return replace(record, reading=structs.replace(record.reading, alerts=told))
