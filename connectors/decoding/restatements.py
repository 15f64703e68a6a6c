"""What a restated close means for the two returns that it is part of.

A return is a close over its `previous_close`. Vendors rescale whole downloads, which changes no return, and
they correct single closes, which changes two. The versions that a close overruled tell these apart.
"""

from collections.abc import Callable
from math import isnan, log
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from connectors.decoding import equity
from connectors.decoding.columns import Mask, mask
from connectors.decoding.equity import CLOSES, FORMER, PriceKind
from connectors.decoding.sessions import sessions

Read = Callable[[int], pa.Table | None]
"""Gives a day's stored facts."""

_SAME_SHIFT = 0.25
"""Two prices were rescaled if their log changes differ by less than this share, which allows for rounding."""
_JUMP = log(1.4)
"""A restatement that takes back a larger move is a correction, however much it looks like rescaling."""


class _Version(NamedTuple):
    close: float
    previous: float
    revision: int

    @property
    def is_linked(self) -> bool:
        return not isnan(self.previous)


_Versions = list[_Version]
"""Those of one close: the one in force, and then those that it overruled, newest first."""


def in_force(day: int, facts: pa.Table, read: Read, exchange: str) -> pa.Table:
    """A session's facts without overruled versions, and with the previous closes that restatements imply."""
    standing = equity.standing(facts)
    if np.isnan(facts["previous_close"].to_numpy()).all():
        return standing
    earlier, later = neighbours(day, exchange)
    before = read(earlier)
    has_later = (
        before is not None and before["revision"].to_numpy().max() > facts["revision"].to_numpy().min()
    )
    if standing is facts and not has_later:
        return facts
    previous = standing["previous_close"].to_numpy().copy()
    for kind in CLOSES:
        rows = np.flatnonzero(_restated(standing, facts, before, kind))
        if len(rows):
            symbols = standing["symbol"].take(rows)
            around = (_versions(table, kind, symbols) for table in (before, facts, read(later)))
            previous[rows] = list(map(_previous_close, *around))
    return standing.set_column(standing.column_names.index("previous_close"), "previous_close", [previous])


def dependent_days(day: int, read: Read, exchange: str) -> list[int]:
    """The sessions beside this one whose previous closes rest on its facts."""
    earlier, later = neighbours(day, exchange)
    found = []
    if (before := read(earlier)) is not None and any(
        _lost_link(before, before, kind).any() for kind in CLOSES
    ):
        found.append(earlier)
    if (after := read(later)) is not None:
        today = read(day)
        if any(_restated(after, after, today, kind).any() for kind in CLOSES):
            found.append(later)
    return found


def _previous_close(before: _Versions, today: _Versions, after: _Versions) -> float:
    standing, link = today[0], next(version for version in today if version.is_linked)
    previous = link.previous * _correction(before, link)
    if standing.is_linked or _takes_back_a_jump(link.close / previous, standing.close / previous):
        return previous
    is_rescaled = _starts_a_rescaled_download(standing, link, after)
    return previous * (standing.close / link.close) if is_rescaled else previous


def _correction(before: _Versions, link: _Version) -> float:
    """The factor by which the close that `link` starts from was corrected since."""
    if not before or before[0].revision <= link.revision or before[0].close == link.previous:
        return 1.0
    standing, *former = before
    known = next((version for version in former if version.close == link.previous), next(iter(former), None))
    factor, move = standing.close / (known.close if known else link.previous), link.close / link.previous
    looks_rescaled = standing.is_linked and (known is None or _is_rescaled(standing, known))
    return 1.0 if looks_rescaled and not _takes_back_a_jump(move, move / factor) else factor


def _takes_back_a_jump(stored: float, corrected: float) -> bool:
    """Of a close over the one before, as it was and as a correction would make it."""
    jump = abs(log(stored))
    return jump > _JUMP and abs(log(corrected)) < _SAME_SHIFT * jump


def _starts_a_rescaled_download(first: _Version, overruled: _Version, after: _Versions) -> bool:
    """A download's first row has no previous close, and neither has a lone correction."""
    second = next((version for version in after if version.previous == first.close), None)
    if second is None:
        return False
    older = [version for version in after if version.is_linked and version.revision < first.revision]
    if not older:
        return second.revision == first.revision
    return _is_rescaled(second, next((one for one in older if one.previous == overruled.close), older[0]))


def _is_rescaled(new: _Version, old: _Version) -> bool:
    shift = log(new.previous / old.previous)
    return abs(log(new.close / old.close) - shift) < _SAME_SHIFT * abs(shift)


def _restated(standing: pa.Table, facts: pa.Table, before: pa.Table | None, kind: PriceKind) -> Mask:
    return _lost_link(standing, facts, kind) | _outdated_link(standing, before, kind)


def _lost_link(standing: pa.Table, facts: pa.Table, kind: PriceKind) -> Mask:
    """The closes that have no previous close, and overruled one that had."""
    bare: Mask = (standing["kind"].to_numpy() == kind) & np.isnan(standing["previous_close"].to_numpy())
    if not bare.any():
        return bare
    return bare & mask(pc.is_in(standing["symbol"], _of_kind(facts, kind + FORMER)["symbol"]))


def _outdated_link(standing: pa.Table, before: pa.Table | None, kind: PriceKind) -> Mask:
    """The closes whose previous close is not the one that a later revision gives."""
    previous = standing["previous_close"].to_numpy()
    linked: Mask = (standing["kind"].to_numpy() == kind) & ~np.isnan(previous)
    if before is None or not linked.any():
        return np.zeros(len(standing), np.bool_)
    closes = _of_kind(before, kind)
    closes = closes.select(["price", "revision"]).take(pc.index_in(standing["symbol"], closes["symbol"]))
    is_later = mask(pc.greater(closes["revision"], standing["revision"]))
    return linked & is_later & mask(pc.not_equal(closes["price"], standing["previous_close"]))


def _versions(facts: pa.Table | None, kind: PriceKind, symbols: pa.ChunkedArray) -> list[_Versions]:
    found: dict[str, _Versions] = {symbol: [] for symbol in symbols.to_pylist()}
    if facts is not None:
        wanted = np.isin(facts["kind"].to_numpy(), (kind, kind + FORMER))
        rows = facts.filter(wanted & mask(pc.is_in(facts["symbol"], symbols)))
        columns = (rows[name].to_pylist() for name in ("symbol", "price", "previous_close", "revision"))
        for symbol, *version in zip(*columns, strict=True):
            found[symbol].append(_Version(*version))
    return list(found.values())


def _of_kind(facts: pa.Table, kind: int) -> pa.Table:
    return facts.filter(facts["kind"].to_numpy() == kind)


def neighbours(day: int, exchange: str) -> tuple[int, int]:
    """The sessions before and after a day. Where the calendar ends, a day that has no facts."""
    days = sessions(exchange).days
    first, after = days.searchsorted(day), days.searchsorted(day, side="right")
    return int(days[first - 1]) if first else -1, int(days[after]) if after < len(days) else -1
