"""Close-to-close log returns of one session, with the rules for splits, seams and bad closes."""

from dataclasses import dataclass, fields
from typing import Literal, NamedTuple, Self

import numpy as np

from analytics.arrays import Flags, Floats

SMALLEST_VISIBLE_SPLIT = 1.1
"""An ordinary night can hide a smaller one, so raw prices are taken to have it."""


@dataclass(frozen=True)
class Closes:
    """What is known of one session. Each array has shape (N,), with NaN for what is not known."""

    close: Floats
    open: Floats
    previous_close: Floats
    """The close of the session before, from the same file or download as `close`."""
    split: Floats
    """New shares per old share, if a split took effect this session; 1 says that the move is real."""
    adjusted: Flags

    @classmethod
    def of(cls, close: Floats, *, adjusted: bool = False, **known: Floats) -> Self:
        """Closes of one kind, with any of `open`, `previous_close` and `split`."""
        arrays = {field.name: np.full(len(close), np.nan) for field in fields(cls)[:-1]}
        arrays |= {name: np.asarray(values, float) for name, values in {"close": close, **known}.items()}
        return cls(**arrays, adjusted=np.full(len(close), adjusted))


@dataclass(frozen=True)
class Limits:
    """Where a move stops being believable."""

    split_tolerance: float = 0.05
    largest_split: int = 50
    raw_move: float = 5.0
    adjusted_move: float = 20.0


class Doubt(NamedTuple):
    """A move that was not taken at face value."""

    symbol: int
    kind: Literal["suspected_split", "dropped_move"]
    factor: float
    """The suspected number of new shares per old share, or the dropped close over the one before."""


@dataclass(frozen=True)
class SessionReturns:
    values: Floats
    doubts: tuple[Doubt, ...]


def session_returns(today: Closes, before: Closes, limits: Limits = Limits()) -> SessionReturns:
    """r = ln(close / the close of the session before), for the same N symbols in both sessions.

    Vendors restate adjusted prices, so the divisor is `previous_close` where there is one. Adjusted closes
    come from *one source* if today's has a `previous_close`, or if neither has. A known split is applied if
    the overnight gap shows it, which within one source it must do plainly, or if the close does so plainly.
    On raw prices, and across a *seam* between sources, any other gap near a whole ratio is left out.
    A move that is still beyond its limit is missing, unless `split` is 1.

    A known 4-for-1 split, an unannounced 2-for-1 and a close that is off by 100:

    >>> before = Closes.of([400.0, 200.0, 100.0])
    >>> returns = session_returns(Closes.of([101.0, 101.0, 1.01], split=[4, np.nan, np.nan]), before)
    >>> np.exp(returns.values).round(2)
    array([1.01, 1.01,  nan])
    >>> [(doubt.symbol, doubt.kind) for doubt in returns.doubts]
    [(1, 'suspected_split'), (2, 'dropped_move')]
    """
    linked = ~np.isnan(today.previous_close)
    base = np.where(linked, today.previous_close, before.close)
    base_adjusted = np.where(linked, today.adjusted, before.adjusted)
    one_source = today.adjusted & base_adjusted & (linked | np.isnan(before.previous_close))
    limit = np.log(np.where(one_source, limits.adjusted_move, limits.raw_move))

    move = np.log(today.close / base)
    opened = ~np.isnan(today.open)
    gap = np.where(opened, np.log(today.open / base), move)

    # Vendors list splits beside prices that they have adjusted, and beside some that they forgot to adjust.
    split = np.log(today.split)
    size, left = np.abs(split), np.abs(gap + split)
    visible = size >= np.log(SMALLEST_VISIBLE_SPLIT)
    plain = (visible & (left < size / 4)) | (np.abs(move) > limit)
    shown = (left < np.abs(gap)) & (plain | ~one_source)
    shown |= visible & (np.abs(move + split) < size / 4)  # An open may only repeat the old close.
    applied = shown | ((size < np.log(SMALLEST_VISIBLE_SPLIT)) & ~base_adjusted)
    known = applied | (today.split == 1)
    values = move + np.where(applied, split, 0.0)

    ratio = np.exp(np.abs(gap))
    whole = np.clip(np.rint(ratio), 2, limits.largest_split)
    suspected = ~one_source & ~known & (np.abs(ratio / whole - 1) <= limits.split_tolerance)
    # Without an open, the day's own move cannot be told from the gap, so only the whole ratio goes.
    guess = -np.sign(gap) * np.log(whole)
    values = np.where(suspected, move + np.where(opened, -gap, guess), values)

    dropped = (np.abs(values) > limit) & (today.split != 1)
    doubts = [Doubt(int(i), "suspected_split", float(np.exp(guess[i]))) for i in np.flatnonzero(suspected)]
    doubts += [Doubt(int(i), "dropped_move", float(np.exp(move[i]))) for i in np.flatnonzero(dropped)]
    return SessionReturns(np.where(dropped, np.nan, values), tuple(doubts))
