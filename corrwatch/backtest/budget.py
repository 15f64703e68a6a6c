"""The quantiles at which a watch keeps within a budget of notices."""

import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import cache

import msgspec

from connectors.errors import InputError
from corrwatch.backtest.grid import Combination
from corrwatch.backtest.outcome import Outcome
from corrwatch.settings.watches import Watch

_PER_YEAR = {"year": 1, "quarter": 4, "month": 12, "week": 365.25 / 7}
_BUDGET = re.compile(rf"(\d+\.?\d*|\.\d+) *(?:(?:/|per|a) *({'|'.join(_PER_YEAR)}))?")

_DOUBLING = 8
_FACTORS = [2 ** (step / _DOUBLING) for step in range(-5 * _DOUBLING, 3 * _DOUBLING + 1)]
"""By which the share of scores beyond each default quantile is multiplied: from 1/32 to 8."""
USUAL_TRIES = 10
BUDGETED = ("warning", "critical")
"""The severities that ask for somebody's attention."""


def notices_a_year(budget: str) -> float:
    """
    >>> notices_a_year("12/year"), notices_a_year("0.5 per month"), notices_a_year("3")
    (12.0, 6.0, 3.0)
    """
    if not (found := _BUDGET.fullmatch(budget.strip().lower())):
        *others, last = _PER_YEAR
        raise InputError(f"--budget {budget}: write it like 12/year, with {', '.join(others)} or {last}.")
    return float(found[1]) * _PER_YEAR[found[2] or "year"]


def within_budget(
    budget: float, given: Combination, outcomes: Callable[[Combination], Mapping[str, Outcome]]
) -> Combination:
    """The loosest quantiles at which the `BUDGETED` alerts together give at most `budget` notices a year.

    The quantiles move in step, but for those that are `given`.
    """
    watch = given.watch
    counted = {entry.name for entry in watch.kind.alerts if watch.severity(entry) in BUDGETED}
    moved = [
        setting
        for alert, setting in watch.kind.backtesting.quantiles.items()
        if alert in counted and setting not in given.keys
    ]
    if not moved:
        raise InputError(
            "--budget has no quantile to move: --set holds them, or their alerts are info or off."
        )

    def combination(step: int) -> Combination:
        defaults = watch.kind.settings.model_fields
        return given.changed({name: _loosened(defaults[name].default, _FACTORS[step]) for name in moved})

    @cache
    def rates(step: int) -> dict[str, float]:
        found = {alert: one.notices_per_year for alert, one in outcomes(combination(step)).items()}
        return {alert: rate for alert, rate in found.items() if alert in counted and rate is not None}

    def total(step: int) -> float:
        return sum(rates(step).values())

    if unarmed := [
        a for a, name in watch.kind.backtesting.quantiles.items() if name in moved and a not in rates(0)
    ]:
        raise InputError(
            f"--budget: {unarmed[0]} was never armed, so its rate is not known. Load more history."
        )
    if total(0) > budget:
        each = ", ".join(f"{alert} {rate:.1f}" for alert, rate in rates(0).items())
        raise InputError(
            f"No quantile keeps {watch.name} within {budget:g} notices a year. The strictest give "
            f'{total(0):.1f}: {each}. Raise the budget, or lower an alert to "info".'
        )
    # From the strictest on, since at loose thresholds the episodes merge and the notices become few again.
    over = next((step for step in range(0, len(_FACTORS), _DOUBLING) if total(step) > budget), None)
    if over is None:
        return combination(len(_FACTORS) - 1)
    return combination(bisect_right(range(over), budget, lo=over - _DOUBLING + 1, key=total) - 1)


def toml_of(combination: Combination) -> str:
    """The combination's settings, under the table in which its watch is set."""
    lines = (f"{key} = {msgspec.json.encode(value).decode()}" for key, value in combination.values.items())
    return "\n".join([f"[{_table(combination.watch)}]", *lines])


def _table(watch: Watch) -> str:
    if watch.name == watch.kind.name:
        return watch.name
    return f"{'markets' if watch.is_default else 'watches'}.{watch.name}"


def _loosened(quantile: float, factor: float) -> float:
    """The quantile beyond which `factor` times as many scores lie, to two digits of that share.

    >>> _loosened(0.98, 2), _loosened(0.05, 1 / 3)
    (0.96, 0.017)
    """
    share = float(f"{factor * min(quantile, 1 - quantile):.2g}")
    return share if quantile < 0.5 else round(1 - share, 10)
