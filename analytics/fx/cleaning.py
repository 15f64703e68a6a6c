"""From a day's five-minute prices to its log returns, across gaps and bad prints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Literal, NamedTuple

import numpy as np

from analytics.arrays import Flags, Floats
from analytics.fx.calendar import BARS_PER_DAY
from analytics.fx.returns import STALLED_BARS, BarReturns, Bars, latest
from analytics.fx.rules import Rules

MOST_HELD = 2
"""The quoted bars for which a lone jump is held back. A bad print by the `bad_print` rule is held for one."""

SHARED_JUMP, SHARED_PART = 4.0, 0.2
"""A related pair shares a jump if it moves by so many of its own SDs, and by this part of the jump."""

CHANGE_OF_UNITS = log(5)
SUSPECT_JUMP = 25.0


class LastPrice(NamedTuple):
    """All that one day hands to the next about a pair."""

    log_price: float
    """The last accepted one."""
    bar: int
    """Its bar, in bars since 1970."""
    unchanged: int = 0
    """For how many open bars the price had stood still by then."""
    held: int = 0
    """How many quoted bars have been held back since."""
    held_move: float = 0.0
    held_size: float = 0.0
    """The largest of their jumps, in usual SDs over √g. `held_move` is its log return."""


class SuspectJump(NamedTuple):
    """A very large jump that was held back, and what became of it."""

    pair: str
    end: int
    """The end of the bar that settled it, in bars since 1970."""
    move: float
    """As a log return."""
    size: float
    """In usual SDs, over √g."""
    outcome: Literal["taken back", "accepted", "change of units"]


@dataclass(frozen=True)
class Cleaned:
    returns: BarReturns
    per_bar: BarReturns
    """The same, with a return that spans g bars of open market divided by √g. Only a pair that has
    stood still for an hour, or has had no quote yet that day, counts as unquoted."""
    held: Flags
    resumed: Flags
    """Marks a return that spans a whole business day without a quote."""
    suspects: tuple[SuspectJump, ...]
    last: dict[str, LastPrice]


def clean(bars: Bars, last: Mapping[str, LastPrice], usual_sd: Mapping[str, float], rules: Rules) -> Cleaned:
    """A day's returns, the first against each pair's `last` price (Barnes et al., equations 4.2 to 4.4).

    A price is carried across empty bars. A jump that no related pair shares counts as empty, for two quoted
    bars at most: so a real one arrives ten minutes late, and a bad print never.

    >>> prices = np.exp([[0.0], [0.001], [4.6], [4.6], [0.002], [0.5], [np.nan], [0.5], [0.5]])
    >>> cleaned = clean(Bars(0, ("EUR/USD",), prices), {}, {"EUR/USD": 0.001}, Rules())
    >>> cleaned.returns.values.ravel().round(3).tolist()
    [0.0, 0.001, 0.0, 0.0, 0.001, 0.0, 0.0, 0.0, 0.498]
    """
    start = bars.day * BARS_PER_DAY
    before = [last.get(pair, LastPrice(np.nan, start - 1)) for pair in bars.pairs]
    sd = np.array([usual_sd.get(pair, np.nan) for pair in bars.pairs])
    # Row 0 of these arrays is the time before midnight.
    logs = np.vstack([[price.log_price for price in before], np.log(bars.prices)])
    held, rescaled = _lone_jumps(bars.pairs, logs, [price.held for price in before], sd, rules)
    accepted = ~np.isnan(logs) & ~held
    newest = latest(accepted)
    carried = np.take_along_axis(logs, newest, axis=0)
    moves = logs[1:] - carried[:-1]
    values = np.where(accepted[1:] & ~rescaled[1:], np.nan_to_num(moves), 0.0)
    spans, unchanged = _spans(bars.day, before, accepted[1:], held[1:], moves, rules)

    after, suspects = dict(last), []
    for i in np.flatnonzero(~np.isnan(carried[-1])).tolist():
        pair, price, row = bars.pairs[i], before[i], int(newest[-1, i])
        if price.held or held[:, i].any():
            quotes = _quotes(moves[:, i], spans[:, i], sd[i], held[1:, i], rescaled[1:, i])
            price, settled = _follow_held(pair, price, start, quotes)
            suspects += settled
        bar = start + row - 1 if row else price.bar
        after[pair] = price._replace(log_price=float(carried[-1, i]), bar=bar, unchanged=int(unchanged[i]))

    # An open day has no column for a pair that is not quoted yet, and must give what the whole day will.
    is_alive = ((spans < STALLED_BARS) | (values != 0)) & np.logical_or.accumulate(~np.isnan(bars.prices))
    days = np.array([price.bar // BARS_PER_DAY for price in before])
    silent = days < rules.week.previous_business_day(bars.day)
    return Cleaned(
        BarReturns(bars.pairs, values, accepted[1:]),
        BarReturns(bars.pairs, values / np.sqrt(spans), is_alive),
        held[1:],
        accepted[1:] & (newest[:-1] == 0) & silent,
        tuple(sorted(suspects, key=lambda jump: jump.end)),
        after,
    )


def is_taken_back(jump: float, left: float) -> bool:
    """Whether less than half of a jump is left, both as log returns from the price before it."""
    return left / jump < 1 / 2


def _lone_jumps(
    pairs: Sequence[str], logs: Floats, held_before: list[int], sd: Floats, rules: Rules
) -> tuple[Flags, Flags]:
    """Which bars are held back, and which are accepted as a change of units."""
    by_sd = ~np.isnan(sd) & (rules.lone_jump > 0)
    limit, most = np.where(by_sd, rules.lone_jump * sd, rules.bad_print), np.where(by_sd, MOST_HELD, 1)
    quoted = ~np.isnan(logs)
    previous = np.take_along_axis(logs, latest(quoted)[:-1], axis=0)
    # While nothing is held, the previous quote is the last accepted price, so only these bars need a look.
    jumpy = (np.abs(logs[1:] - previous) > limit).sum(axis=1).tolist()

    held, rescaled = np.zeros(logs.shape, bool), np.zeros(logs.shape, bool)
    run, accepted, holding = np.array(held_before, int), logs[0], any(held_before)
    for row, jumps in enumerate(jumpy, start=1):
        if not (jumps or holding):
            continue
        accepted = np.where(run > 0, accepted, previous[row - 1])
        distance = np.abs(logs[row] - accepted)
        lone = distance > limit
        for i in np.flatnonzero(lone & by_sd).tolist():
            lone[i] = not _is_shared(i, pairs, distance / sd)
        held[row] = lone & (run < most)
        rescaled[row] = lone & ~held[row] & (distance > CHANGE_OF_UNITS)
        run = np.where(quoted[row], (run + 1) * held[row], run)
        holding = bool(run.any())
    return held, rescaled


def _is_shared(jumper: int, pairs: Sequence[str], jumps: Floats) -> bool:
    currencies = set(pairs[jumper].split("/"))
    large = np.flatnonzero(jumps >= max(SHARED_JUMP, SHARED_PART * jumps[jumper])).tolist()
    return any(other != jumper and currencies.intersection(pairs[other].split("/")) for other in large)


def _spans(
    day: int, before: Sequence[LastPrice], accepted: Flags, held: Flags, moves: Floats, rules: Rules
) -> tuple[Floats, Floats]:
    """g for each bar: the open bars since the last accepted price, but for those that were held.

    A price that is repeated for an hour has stalled, and the next move spans all that time. So the second
    result is for how many bars each pair's last accepted price had stood still.
    """
    week = rules.week
    gaps = {bar: week.open_bars_between(bar + 1, day) for bar in {price.bar for price in before}}
    elapsed = np.cumsum(week.open_bars(day)[: len(held), None] & ~held, axis=0)
    first = np.array([-max(gaps[price.bar] - price.held, 0) for price in before])

    def time_of_latest(happened: Flags, overnight: Floats) -> Floats:
        rows = latest(np.vstack([np.ones(len(before), bool), happened]))
        return np.take_along_axis(np.vstack([overnight, elapsed]), rows, axis=0)

    priced = time_of_latest(accepted, first)
    unchanged = priced - time_of_latest(accepted & (moves != 0), first - [p.unchanged for p in before])
    spans = elapsed + held - priced[:-1] + np.where(unchanged[:-1] >= STALLED_BARS, unchanged[:-1], 0)
    return np.maximum(spans, 1), unchanged[-1]


class _Quote(NamedTuple):
    bar: int
    move: float
    size: float
    held: bool
    rescaled: bool


def _quotes(moves: Floats, spans: Floats, sd: float, held: Flags, rescaled: Flags) -> Iterator[_Quote]:
    for bar in np.flatnonzero(~np.isnan(moves)).tolist():
        move = float(moves[bar])
        yield _Quote(bar, move, float(abs(move) / sd / sqrt(spans[bar])), held[bar], rescaled[bar])


def _follow_held(
    pair: str, price: LastPrice, start: int, quotes: Iterator[_Quote]
) -> tuple[LastPrice, list[SuspectJump]]:
    """The pair's held jumps that the day settled, and what is still held at its end."""
    suspects = []
    for quote in quotes:
        if quote.held:
            price = price._replace(held=price.held + 1)
            if quote.size > price.held_size:
                price = price._replace(held_move=quote.move, held_size=quote.size)
        elif price.held:
            if price.held_size > SUSPECT_JUMP:
                jump = SuspectJump(pair, start + quote.bar + 1, price.held_move, price.held_size, "accepted")
                if quote.rescaled:
                    jump = jump._replace(outcome="change of units")
                elif is_taken_back(price.held_move, quote.move):
                    jump = jump._replace(outcome="taken back")
                suspects.append(jump)
            price = LastPrice(price.log_price, price.bar)
    return price, suspects
