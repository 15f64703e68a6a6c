"""From a day's five-minute prices to its log returns, across holes and bad prints."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats, Indices
from analytics.fx.rules import Rules


@dataclass(frozen=True)
class Bars:
    """One UTC day's last mids, (288, pairs), with NaN for an empty bar. An open day has fewer rows."""

    day: int
    pairs: tuple[str, ...]
    prices: Floats

    def first(self, bars: int) -> "Bars":
        """The day as it stood when so many bars had ended."""
        return Bars(self.day, self.pairs, self.prices[:bars])


class LastPrice(NamedTuple):
    """All that one day hands to the next about a pair."""

    log_price: float
    """The last accepted one."""
    day: int
    doubted: bool
    """Whether a bad print followed it. If none did, it is also the last quoted price."""


@dataclass(frozen=True)
class BarReturns:
    """Log returns, (bars, pairs): 0 wherever `quoted` is false."""

    pairs: tuple[str, ...]
    values: Floats
    quoted: Flags

    @classmethod
    def silence(cls, bars: int) -> "BarReturns":
        return cls((), np.zeros((bars, 0)), np.zeros((bars, 0), bool))

    def on(self, pairs: Sequence[str]) -> "BarReturns":
        """The same bars for other pairs; one that is new is never quoted."""
        place = {pair: column for column, pair in enumerate(self.pairs)}
        columns = [place.get(pair, -1) for pair in pairs]
        spare = ((0, 0), (0, 1))
        return BarReturns(
            tuple(pairs), np.pad(self.values, spare)[:, columns], np.pad(self.quoted, spare)[:, columns]
        )

    def rows(self, chosen: Flags) -> "BarReturns":
        return BarReturns(self.pairs, self.values[chosen], self.quoted[chosen])

    def last(self, bars: int) -> "BarReturns":
        return self.rows(np.arange(len(self.values)) >= len(self.values) - bars)


def concatenate(parts: Iterable[BarReturns]) -> BarReturns:
    """One run of bars after another, for every pair in any of them."""
    runs = list(parts)
    pairs = tuple(sorted({pair for run in runs for pair in run.pairs}))
    runs = [run if run.pairs == pairs else run.on(pairs) for run in runs]
    return BarReturns(pairs, np.vstack([run.values for run in runs]), np.vstack([run.quoted for run in runs]))


@dataclass(frozen=True)
class Cleaned:
    returns: BarReturns
    bad_prints: Flags
    resumed: Flags
    """Marks a return that spans a whole business day without a quote."""
    last: dict[str, LastPrice]


def clean(bars: Bars, last: Mapping[str, LastPrice], rules: Rules) -> Cleaned:
    """A day's returns, the first against each pair's `last` price (Barnes et al., equations 4.2 to 4.4).

    A price is carried across empty bars. One that is more than `bad_print` from the previous quoted bar
    counts as empty, unless that bar did: so a real jump arrives one bar late, and a lone spike never.

    >>> prices = np.exp([[0.0], [0.01], [4.6], [0.02], [np.nan], [0.5], [0.5]])
    >>> clean(Bars(0, ("EUR/USD",), prices), {}, Rules()).returns.values.ravel().round(2).tolist()
    [0.0, 0.01, 0.0, 0.01, 0.0, 0.0, 0.48]
    """
    before = [last.get(pair, LastPrice(np.nan, bars.day, False)) for pair in bars.pairs]
    logs = np.vstack([[price.log_price for price in before], np.log(bars.prices)])
    bad = _bad_prints(logs, [price.doubted for price in before], rules.bad_print)
    accepted = ~np.isnan(logs) & ~bad
    newest = _latest(accepted)
    carried = np.take_along_axis(logs, newest, axis=0)
    returns = BarReturns(bars.pairs, np.nan_to_num(np.diff(carried, axis=0)), accepted[1:])

    silent = np.array([price.day for price in before]) < rules.week.previous_business_day(bars.day)
    doubted = np.take_along_axis(bad, _latest(~np.isnan(logs))[-1:], axis=0)[0]
    after = {
        pair: LastPrice(float(carried[-1, i]), bars.day if newest[-1, i] else before[i].day, bool(doubted[i]))
        for i, pair in enumerate(bars.pairs)
        if not np.isnan(carried[-1, i])
    }
    return Cleaned(returns, bad[1:], accepted[1:] & (newest[:-1] == 0) & silent, {**last, **after})


def _bad_prints(logs: Floats, doubted: list[bool], limit: float) -> Flags:
    previous = _latest(~np.isnan(logs))[:-1]
    jumps = np.abs(logs[1:] - np.take_along_axis(logs, previous, axis=0)) > limit
    bad = np.zeros(logs.shape, bool)
    bad[0] = doubted
    for bar, pair in np.argwhere(jumps):
        bad[bar + 1, pair] = not bad[previous[bar, pair], pair]
    return bad


def _latest(present: Flags) -> Indices:
    """For each row, the latest row so far that is present; row 0 if there is none."""
    return np.maximum.accumulate(present * np.arange(len(present))[:, None], axis=0)
