"""How unusual a reading is, and what followed days like it. Nothing here looks past the reading's own day."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from analytics.arrays import Floats
from corrwatch.archive.records import Dated
from corrwatch.clock import to_date
from corrwatch.markets.presentation import Presentation

HORIZONS = (5, 20)

_LEAST_EARLIER = 20
_NOTEWORTHY = 20
"""A value is the highest or lowest "since" only if it has been so for this many readings."""


@dataclass(frozen=True)
class Standing:
    """Where one of a reading's values stands among the earlier ones."""

    key: str
    name: str
    value: float
    percentile: float | None
    """The share of the earlier readings that were lower, with ties as half. None while those are few."""
    extreme: str | None
    """Such as `the highest since 2018-02-05`."""

    @property
    def rank(self) -> int | None:
        """The percentile from 0 to 100, rounded down so that only a record is the 100th."""
        return None if self.percentile is None else int(100 * self.percentile)

    @property
    def sentence(self) -> str:
        """
        >>> Standing("x", "turbulence", 3.214, 0.997, "the highest since 2018-02-05").sentence
        'turbulence 3.21 (percentile 99, the highest since 2018-02-05)'
        """
        rank = None if self.rank is None else f"percentile {self.rank}"
        remarks = ", ".join(filter(None, [rank, self.extreme]))
        return f"{self.name} {self.value:.3g}" + (f" ({remarks})" if remarks else "")


@dataclass(frozen=True)
class Aftermath:
    """The basket over so many trading days after similar days, beside all earlier stretches of that length.

    The figures are medians. A volatility is over a year, and a basket of currency pairs has no return.
    """

    days: int
    cases: int
    gain: float | None
    usual_gain: float | None
    volatility: float
    usual_volatility: float

    @property
    def sentence(self) -> str:
        gain = (
            "" if self.gain is None else f"a return of {self.gain:+.1%} (usually {self.usual_gain:+.1%}) and "
        )
        cases = (
            "the most similar day"
            if self.cases == 1
            else f"the {self.cases} most similar days, at the median,"
        )
        swings = f"a volatility of {self.volatility:.0%} (usually {self.usual_volatility:.0%})"
        return f"The {self.days} trading days after {cases} had {gain}{swings}."


def standings(presentation: Presentation, readings: Sequence[Dated], day: int) -> list[Standing]:
    """Those of the kind's headline values that this day has. `readings` are the watch's, oldest first."""
    place = bisect_left(readings, day, key=attrgetter("day"))
    if place == len(readings) or readings[place].day != day:
        return []
    return [
        _standing(key, name, readings[: place + 1])
        for key, name in presentation.headlines.items()
        if key in readings[place].reading.values
    ]


def aftermaths(readings: Sequence[Dated], day: int, similar: Iterable[int]) -> list[Aftermath]:
    """What followed the `similar` days, as far as that was known on this day. Empty if nothing was."""
    known = [one for one in readings if one.day <= day and "basket_volatility" in one.reading.values]
    places = np.flatnonzero(np.isin([one.day for one in known], list(similar)))
    variances, gains = _column(known, "basket_volatility") ** 2, _column(known, "basket_return")
    found = []
    for days in HORIZONS:
        if len(cases := places[places + days < len(known)]):
            # Row i holds the days after day i.
            after = np.arange(1, len(known) - days + 1)[:, None] + np.arange(days)
            volatility, gain = np.sqrt(variances[after].mean(axis=1)), np.prod(1 + gains[after], axis=1) - 1
            medians = [float(np.median(one)) for one in (gain[cases], gain, volatility[cases], volatility)]
            median_gain, usual_gain = (None, None) if np.isnan(gain).any() else medians[:2]
            found.append(Aftermath(days, len(cases), median_gain, usual_gain, *medians[2:]))
    return found


def _column(readings: Sequence[Dated], key: str) -> Floats:
    return np.array([one.reading.values.get(key) for one in readings], float)


def _standing(key: str, name: str, readings: Sequence[Dated]) -> Standing:
    column = _column(readings, key)
    (places,) = np.isfinite(column[:-1]).nonzero()
    earlier, value = column[places], float(column[-1])
    if len(earlier) < _LEAST_EARLIER:
        return Standing(key, name, value, None, None)
    extreme = None
    for word, beyond in (("highest", earlier >= value), ("lowest", earlier <= value)):
        if not beyond.any():
            extreme = f"the {word} on record, which begins {to_date(readings[places[0]].day)}"
        elif not beyond[-_NOTEWORTHY:].any():
            extreme = f"the {word} since {to_date(readings[places[beyond][-1]].day)}"
    return Standing(
        key, name, value, float(np.mean(earlier < value) + np.mean(earlier == value) / 2), extreme
    )
