"""Partial sessions: how many of a session's closes have come, and whether that is enough."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from analytics.arrays import Floats
from connectors.decoding.equity import reduce
from corrwatch.archive import WatchArchive
from corrwatch.clock import MINUTE, to_date
from corrwatch.markets.equity.closes import Session, Symbols, align
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.records import Record

_WHOLE = 0.99
_SPARED = 2
"""So many closes may be missing from any watch, however small."""
_SESSIONS_SEARCHED = 10


class Coverage(NamedTuple):
    """Of the symbols with a close in the session before, those that have one now."""

    came: int
    expected: int

    @classmethod
    def of(cls, symbols: Symbols, closes: Floats, earlier: Sequence[Record]) -> Self:
        """A session without any close is passed over, or the one after it would lack nothing."""
        for before in reversed(earlier[-_SESSIONS_SEARCHED:]):
            if (expected := ~np.isnan(before.arrays["close"])).any():
                came = expected & ~np.isnan(align(closes, symbols, before.names))
                return cls(int(came.sum()), int(expected.sum()))
        return cls(0, 0)

    @property
    def missing(self) -> int:
        return self.expected - self.came

    @property
    def share(self) -> float:
        return self.came / self.expected if self.expected else 1.0

    def suffices(self, least: float) -> bool:
        """Whether the session may have a reading.

        >>> [Coverage(came, 30).suffices(0.9) for came in (26, 27)], Coverage(4, 6).suffices(0.9)
        ([False, True], True)
        """
        return self.share >= least or self.missing <= _SPARED


class AwaitedCloses:
    """The closes for which a live session waits."""

    def __init__(self, settings: EquitySettings, archive: WatchArchive) -> None:
        self._basket, self._archive = settings.basket, archive
        self.patience = round(settings.closes_wait_minutes * MINUTE)

    def lacking(self, day: int) -> str | None:
        """A session without any close does not wait, so that the wait counts from its first."""
        if (facts := self._archive.facts.read(day, reduce)) is None:
            return None
        session = Session.of(facts, self._basket)
        earlier = self._archive.records.before(day, _SESSIONS_SEARCHED)
        coverage = Coverage.of(session.symbols, session.closes.close, earlier)
        if coverage.share >= _WHOLE or not coverage.came:
            return None
        closes = f"{coverage.missing:,} of {coverage.expected:,} closes"
        return f"The session of {to_date(day)} waits for {closes}."
